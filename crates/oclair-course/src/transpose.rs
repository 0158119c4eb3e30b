//! Chapter 4: local memory turns scattered accesses into consecutive ones.

use anyhow::Result;
use fastrand::Rng;
use oclair::{Buffer, Launch};

use crate::lab::{Lab, PAST_THE_CACHE, Work, check, random};

oclair::kernels!(mod transpose = "kernels/transpose.cl", define(TILE = 32), define(ROWS = 8), define(PADDING = 0));

pub fn run(lab: &Lab) -> Result<()> {
    let n = lab.side(PAST_THE_CACHE);
    let values = random(1, n * n, Rng::f32);
    let expected: Vec<f32> = (0..n * n).map(|i| values[i % n * n + i / n]).collect();
    let input = lab.device.buffer_from(&values)?;

    let measure = |name, transpose: &dyn Fn(&mut Buffer<f32>) -> oclair::Result<()>| {
        let mut output = lab.device.buffer(n * n)?;
        lab.time(name, Work::Bytes(8 * n * n), || transpose(&mut output))?;
        check(name, &output.to_vec()?, &expected)
    };
    let build = |tile: usize, rows: usize, padding: usize| {
        let source = transpose::source().define("TILE", tile).define("ROWS", rows).define("PADDING", padding);
        // SAFETY: the buffers are n x n, and a launch has a work-item for each element or a group for each tile.
        unsafe { lab.device.build(source) }
    };

    let kernels = build(32, 8, 0)?;
    measure("naive", &|output| kernels.naive(Launch::new([n, n]).local([32, 8]), &input, output, n as u32))?;
    for (name, tile, rows, padding) in [("tiled", 32, 8, 0), ("padded", 32, 8, 1), ("large tiles", 64, 8, 1)]
    {
        // Some devices have no groups of 512.
        let rows = if tile * rows > lab.device.info().max_group_size { rows / 2 } else { rows };
        let kernels = build(tile, rows, padding)?;
        let launch = Launch::new([n, n / tile * rows]).local([tile, rows]);
        measure(name, &|output| kernels.tiled(launch, &input, output, n as u32))?;
    }
    Ok(())
}
