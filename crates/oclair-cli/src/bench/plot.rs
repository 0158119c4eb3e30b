//! A report as an SVG picture, with one panel for each test.

use anyhow::Result;
use clap::ValueEnum;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::kernels::WIDTHS;
use super::report::rounded;
use super::{Report, Row, Test};

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FONT: &str = "sans-serif";
const PANEL_SIZE: (u32, u32) = (600, 340);
const TITLE_HEIGHT: u32 = 40;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    BLACK,
];

pub fn plot(report: &Report) -> Result<String> {
    let tests = Test::value_variants().iter().map(|&test| (test, report.series(test)));
    let tests: Vec<_> = tests.filter(|(_, series)| !series.is_empty()).collect();
    let (rows, columns) = (tests.len().div_ceil(2), 2);
    let size = (PANEL_SIZE.0 * columns as u32, PANEL_SIZE.1 * rows as u32 + TITLE_HEIGHT);
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let body = page.titled(&report.title(), (FONT, 24))?;
        for (panel, (test, series)) in body.split_evenly((rows, columns)).iter().zip(&tests) {
            draw(panel, *test, series)?;
        }
        page.present()?;
    }
    Ok(svg)
}

/// Draws a line over the widths for each subject, or a bar if the test has no widths.
fn draw(panel: &Panel<'_>, test: Test, series: &[&[Row]]) -> Result<()> {
    let has_widths = series[0][0].width.is_some();
    let labels: Vec<_> = if has_widths {
        WIDTHS.iter().map(usize::to_string).collect()
    } else {
        series.iter().map(|rows| rows[0].subject.clone()).collect()
    };
    let highest = series.iter().copied().flatten().filter_map(Row::median).reduce(f64::max).unwrap_or(1.0);
    let legend_room = if has_widths { 1.0 } else { 0.0 };
    let mut chart = ChartBuilder::on(panel)
        .caption(format!("{test}, {}", test.unit()), (FONT, 20))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(-0.5..labels.len() as f64 - 0.5 + legend_room, 0.0..highest * 1.12)?;
    let label = |x: &f64| labels.get(x.round() as usize).cloned();
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .label_style((FONT, 15))
        .x_desc(if has_widths { "vector width" } else { "" })
        .x_labels(labels.len() + 1)
        .x_label_formatter(&|x| label(x).unwrap_or_default())
        .y_labels(6)
        .draw()?;
    for (index, (rows, colour)) in series.iter().zip(COLOURS).enumerate() {
        if has_widths {
            let points = rows.iter().enumerate().filter_map(|(x, row)| Some((x as f64, row.median()?)));
            if points.clone().next().is_some() {
                chart
                    .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?
                    .label(&rows[0].subject)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(3)));
            }
        } else {
            let (x, median) = (index as f64, rows[0].median());
            let (top, text) = median.map_or((0.0, rows[0].outcome.to_string()), |top| (top, rounded(top)));
            let above = TextStyle::from((FONT, 15)).pos(Pos::new(HPos::Center, VPos::Bottom));
            chart.draw_series([Rectangle::new([(x - 0.3, 0.0), (x + 0.3, top)], colour.filled())])?;
            chart.draw_series([Text::new(text, (x, top + highest * 0.01), above)])?;
        }
    }
    if has_widths {
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::MiddleRight).background_style(WHITE).label_font((FONT, 15));
        legend.draw()?;
    }
    Ok(())
}
