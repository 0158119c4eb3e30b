//! Chapter 2: launches in one and two dimensions, and the order in which they touch memory.

use anyhow::Result;
use fastrand::Rng;
use oclair::{Buffer, Launch};

use crate::lab::{Lab, Sides, Work, check, random};

oclair::kernels!(mod add = "kernels/add.cl");

pub fn run(lab: &Lab) -> Result<()> {
    // SAFETY: every buffer has n x n elements, and the kernels guard against work-items past them.
    let kernels = unsafe { add::load(&lab.device) }?;
    let n = lab.side(Sides { gpu: 8000, cpu: 2000, unit: 50 });
    let (a, b) = (random(1, n * n, Rng::f32), random(2, n * n, Rng::f32));
    let expected: Vec<f32> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
    let (a, b) = (lab.device.buffer_from(&a)?, lab.device.buffer_from(&b)?);

    let measure = |name, add: &dyn Fn(&mut Buffer<f32>) -> oclair::Result<()>| {
        let mut sum = lab.device.buffer(n * n)?;
        lab.time(name, Work::Bytes(12 * n * n), || add(&mut sum))?;
        check(name, &sum.to_vec()?, &expected)
    };
    let line = Launch::new(n * n).local(256).rounded_up();
    let square = Launch::new([n, n]).local([32, 8]).rounded_up();
    measure("vectors", &|sum| kernels.add_vectors(line, &a, &b, sum, (n * n) as u32))?;
    measure("matrices by columns", &|sum| kernels.add_by_columns(square, &a, &b, sum, n as u32))?;
    measure("matrices by rows", &|sum| kernels.add_by_rows(square, &a, &b, sum, n as u32))
}
