//! Chapter 7: images, a sampler, and a separable filter, which splits into two cheaper passes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use oclair::image::{ChannelType, Channels, D2, Format};

use crate::lab::{Lab, Sides, Work};

oclair::kernels!(mod filter = "kernels/filter.cl", define(RADIUS = 1));

const RADIUS: usize = 4;

type Pixel = [u8; 4];

pub fn run(lab: &Lab, output: &Path) -> Result<()> {
    ensure!(lab.device.info().images, "this device has no images; try OCLAIR_DEVICE=virtual");
    // SAFETY: the kernels are launched with one work-item for each pixel of `to`.
    let kernels = unsafe { lab.device.build(filter::source().define("RADIUS", RADIUS)) }?;
    let n = lab.side(Sides { gpu: 2048, cpu: 512, unit: 32 });
    let picture = rings(n);
    let expected: Vec<Pixel> = (0..n * n).map(|i| mean_around(&picture, n, i % n, i / n)).collect();

    let new_image = || lab.device.image::<D2>([n, n], Format::new(Channels::Rgba, ChannelType::Unorm8));
    let (mut sharp, mut smeared) = (new_image()?, new_image()?);
    let (mut in_one_pass, mut in_two_passes) = (new_image()?, new_image()?);
    sharp.write(sharp.whole(), &picture)?;

    let work = Work::Bytes(8 * n * n);
    lab.time("one pass", work, || kernels.blur_square([n, n], &sharp, &mut in_one_pass))?;
    ensure!(is_close(&in_one_pass.to_vec()?, &expected), "one pass: the image is wrong");
    lab.time("two passes", work, || {
        kernels.blur_line([n, n], &sharp, &mut smeared, [1, 0].into())?;
        kernels.blur_line([n, n], &smeared, &mut in_two_passes, [0, 1].into())
    })?;
    let blurred = in_two_passes.to_vec()?;
    ensure!(is_close(&blurred, &expected), "two passes: the image is wrong");

    let png = side_by_side(&picture, &blurred, n)?;
    std::fs::write(output, png).with_context(|| format!("cannot write {}", output.display()))?;
    println!("Wrote {}", output.display());
    Ok(())
}

/// Rings that narrow towards the edge, so that a blur wipes out the outer ones and keeps the inner ones.
fn rings(n: usize) -> Vec<Pixel> {
    let pixel = |x: usize, y: usize| {
        let ring = (x.abs_diff(n / 2).pow(2) + y.abs_diff(n / 2).pow(2)) / (4 * n);
        if ring.is_multiple_of(2) {
            [255, (255 * x / n) as u8, (255 * y / n) as u8, 255]
        } else {
            [16, 24, 64, 255]
        }
    };
    (0..n * n).map(|i| pixel(i % n, i / n)).collect()
}

fn mean_around(picture: &[Pixel], n: usize, x: usize, y: usize) -> Pixel {
    let near = |centre: usize| (centre..=centre + 2 * RADIUS).map(|at| at.saturating_sub(RADIUS).min(n - 1));
    let area = (2 * RADIUS + 1).pow(2);
    std::array::from_fn(|channel| {
        let square = near(y).flat_map(|y| near(x).map(move |x| usize::from(picture[y * n + x][channel])));
        ((square.sum::<usize>() + area / 2) / area) as u8
    })
}

/// Each pass rounds to 8 bits, so a channel may be off by one.
fn is_close(found: &[Pixel], expected: &[Pixel]) -> bool {
    found
        .as_flattened()
        .iter()
        .zip(expected.as_flattened())
        .all(|(found, &expected)| found.abs_diff(expected) <= 1)
}

/// A PNG of two n x n pictures.
fn side_by_side(left: &[Pixel], right: &[Pixel], n: usize) -> Result<Vec<u8>> {
    let rows: Vec<&[Pixel]> = left.chunks(n).zip(right.chunks(n)).flat_map(<[_; 2]>::from).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2 * n as u32, n as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rows.concat().as_flattened())?;
    writer.finish()?;
    Ok(file)
}
