//! One page that needs no other file and runs no script, with the source as a heat map.

use html_escape::encode_safe as escape;

use super::columns::{self, Column};
use super::{KernelCounts, LineCounts, Profile, SourceCoverage, WorkCounts, ratio};

/// How many lines are shown around those that ran. Longer gaps are left out.
const CONTEXT: u32 = 4;

impl Profile {
    /// The page.
    pub fn to_html(&self) -> String {
        let link = |(number, kernel): (usize, &KernelCounts)| {
            format!("<a href=\"#kernel{number}\">{}</a>\n", escape(&kernel.name))
        };
        let kernels = self.kernels.iter().enumerate();
        let links: String = kernels.clone().map(link).collect();
        let sections: String = kernels.map(|(number, kernel)| self.section(number, kernel)).collect();
        let model = escape(columns::MODEL);
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            model = model,
            links = links,
            sections = sections
        )
    }

    fn section(&self, number: usize, kernel: &KernelCounts) -> String {
        let total = kernel.total();
        let table = Table {
            columns: Column::used_by(&total),
            hottest: kernel.lines.iter().map(|line| heat(&line.work)).max().unwrap_or(0),
        };
        let headings: String = table.columns.iter().map(|it| format!("<th>{}</th>", it.heading)).collect();
        let files: String =
            self.sources_of(kernel).map(|(source, lines)| table.file(source, lines)).collect();
        format!(
            "<section id=\"kernel{number}\">\n<h2>{}</h2>\n<p>{}</p>\n<table>\n\
             <thead><tr>{headings}<th>line</th><th></th></tr></thead>\n{files}\
             <tfoot><tr>{}<td>total</td><td></td></tr></tfoot>\n</table>\n</section>\n",
            escape(&kernel.name),
            columns::summary(kernel, &total),
            table.cells(&total),
        )
    }
}

/// The operations and accesses of a line.
fn heat(work: &WorkCounts) -> u64 {
    work.operations + work.memory.iter().map(|traffic| traffic.accesses).sum::<u64>()
}

struct Table {
    columns: Vec<&'static Column>,
    hottest: u64,
}

impl Table {
    fn cells(&self, work: &WorkCounts) -> String {
        self.columns.iter().map(|column| format!("<td>{}</td>", column.cell(work))).collect()
    }

    fn file(&self, source: &SourceCoverage, lines: &[LineCounts]) -> String {
        let span = self.columns.len() + 2;
        let mut html =
            format!("<tbody><tr><th class=\"file\" colspan=\"{span}\">{}</th></tr>\n", escape(&source.name));
        let (idle, mut last_shown) = (WorkCounts::default(), None);
        for (text, number) in source.lines().zip(1..) {
            let near = &lines[lines.partition_point(|it| it.line.saturating_add(CONTEXT) < number)..];
            let mut near = near.iter().take_while(|it| it.line <= number + CONTEXT).peekable();
            if near.peek().is_none() {
                continue;
            }
            if last_shown.replace(number).is_some_and(|last| last + 1 < number) {
                html += &format!("<tr><td class=\"gap\" colspan=\"{span}\"></td></tr>\n");
            }
            html += &self.row(number, text, near.find(|it| it.line == number).map_or(&idle, |it| &it.work));
        }
        html + "</tbody>\n"
    }

    fn row(&self, number: u32, text: &str, work: &WorkCounts) -> String {
        let marks: String = work.marks().iter().map(|mark| format!("<mark>{mark}</mark>")).collect();
        format!(
            "<tr>{}<td class=\"line\">{number}</td><td class=\"source\" style=\"--heat: {:.2}\"><code>{}</code>{marks}</td></tr>\n",
            self.cells(work),
            ratio(heat(work), self.hottest).unwrap_or(0.0),
            escape(text),
        )
    }
}
