//! Chapter 6: a kernel that is compute-bound, once its operands are in fast enough memory.

use anyhow::{Result, ensure};
use oclair::{Element, Launch, Source, args, f16};

use crate::lab::{Lab, Sides, Work, random};

const TILE: usize = 16;
/// The elements that a work-group of `blocked` computes, and those of one of its work-items: rows, then columns.
const BLOCK: [usize; 2] = [128, 128];
const ITEM: [usize; 2] = [16, 8];
const DEPTH: usize = 8;
const STRIP: usize = 8;
const GROUP: usize = BLOCK[0] / ITEM[0] * (BLOCK[1] / ITEM[1]);

/// A type that the matrices are stored in.
trait Real: Element + Into<f64> {
    const NAME: &str;
    /// The most that storing a result changes it, as a fraction.
    const ROUNDING: f64;
    fn nearest(value: f32) -> Self;
}

impl Real for f32 {
    const NAME: &str = "float";
    const ROUNDING: f64 = f32::EPSILON as f64;
    fn nearest(value: f32) -> Self {
        value
    }
}

impl Real for f16 {
    const NAME: &str = "half";
    const ROUNDING: f64 = f16::EPSILON.to_f64_const();
    fn nearest(value: f32) -> Self {
        f16::from_f32(value)
    }
}

pub fn run(lab: &Lab) -> Result<()> {
    // A macro changes the parameters' types, so this source takes the untyped path instead of `kernels!`.
    let source = Source::new(include_str!("../kernels/matmul.cl"))
        .define("TILE", TILE)
        .define("BLOCK_M", BLOCK[0])
        .define("BLOCK_N", BLOCK[1])
        .define("ITEM_M", ITEM[0])
        .define("ITEM_N", ITEM[1])
        .define("DEPTH", DEPTH)
        .define("STRIP", STRIP);
    multiply::<f32>(lab, source.clone())?;
    multiply::<f16>(lab, source.define("HALF", 1))
}

fn multiply<T: Real>(lab: &Lab, source: Source) -> Result<()> {
    // SAFETY: the buffers are n x n, every tile divides n, and each launch covers `c` exactly.
    let program = unsafe { lab.device.build(source) }?;
    let n = lab.side(Sides { gpu: 4096, cpu: 512, unit: 128 });
    let [a, b] = [1, 2].map(|seed| random(seed, n * n, |rng| T::nearest(2.0 * rng.f32() - 1.0)));
    let (a_buffer, b_buffer) = (lab.device.buffer_from(&a)?, lab.device.buffer_from(&b)?);

    let each_element = Launch::new([n, n]).local([TILE, TILE]);
    let each_block = Launch::new([n / BLOCK[1] * GROUP, n / BLOCK[0]]).local([GROUP, 1]);
    for (name, launch) in [("naive", each_element), ("tiled", each_element), ("blocked", each_block)] {
        let (kernel, name) = (program.kernel(name)?, format!("{name}, {}", T::NAME));
        let mut c = lab.device.buffer::<T>(n * n)?;
        let work = Work::Flops(2 * (n as u64).pow(3));
        lab.time(&name, work, || kernel.launch(launch, args![&a_buffer, &b_buffer, &mut c, n as u32]))?;
        ensure!(is_product(&a, &b, &c.to_vec()?, n), "{name}: the product is wrong");
    }
    Ok(())
}

/// Freivalds' test: if c = a b, then c v = a (b v) for a random v. It covers every element in n² steps.
fn is_product<T: Real>(a: &[T], b: &[T], c: &[T], n: usize) -> bool {
    let times = |matrix: &[T], vector: &[f64]| -> Vec<f64> {
        matrix.chunks(n).map(|row| row.iter().zip(vector).map(|(&m, v)| m.into() * v).sum()).collect()
    };
    let signs = random(3, n, |rng| if rng.bool() { 1.0 } else { -1.0 });
    // Rounding errors add up like a random walk: over the n terms of an element, whose size is about √n / 3,
    // and then over the n elements of a row. This allows several times as much.
    let tolerance = n as f64 * (T::ROUNDING + (n as f64).sqrt() * f32::ROUNDING);
    let (found, expected) = (times(c, &signs), times(a, &times(b, &signs)));
    found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance)
}
