//! The tests that run `kernels.cl`: reading, copying and arithmetic.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, ensure};
use oclair::{Buffer, Device, Kernel, Launch, Program, Source, Value, args};

use super::{Measurement, Sampler, Scalar};

pub const WIDTHS: [usize; 5] = [1, 2, 4, 8, 16];
/// What one work-item reads at the widest type.
pub const MIN_BUFFER_BYTES: usize = READS * size_of::<[f64; 16]>();

/// The elements that a work-item reads, and that it copies.
const READS: usize = 16;
const COPIES: usize = 4;
/// Spreads an index over the high bits of a `uint`.
const HASH_MULTIPLIER: u32 = 0x9E37_79B1;
/// The chains of multiply-adds in a work-item, and the steps of each in one round.
const CHAINS: usize = 8;
const STEPS: usize = 32;
/// A chain counts its steps, and `half` counts exactly up to 2048.
const MAX_ROUNDS: usize = 63;
const MAX_GROUPS: usize = 1 << 18;
const GROUP_SIZE: usize = 256;
/// How many results are checked in one place.
const WINDOW: usize = 256;

/// The buffers that all types share.
pub struct Buffers {
    input: Buffer<u32>,
    output: Buffer<u32>,
}

impl Buffers {
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        let len = bytes / size_of::<u32>();
        Ok(Self { input: device.buffer(len)?, output: device.buffer(len)? })
    }

    pub fn bytes(&self) -> usize {
        self.input.len() * size_of::<u32>()
    }
}

/// The kernels for one type.
pub struct Kernels {
    device: Device,
    program: Program,
    scalar: Scalar,
    native_width: usize,
}

impl Kernels {
    pub fn build(device: &Device, scalar: Scalar) -> Result<Self> {
        let native_width = native_width(device, scalar);
        let source = Source::new(include_str!("kernels.cl"))
            // PoCL prints its warnings, such as those about passing wide vectors, over the progress bar.
            .option("-w")
            .define("NATIVE", native_width)
            .define("READS", READS)
            .define("COPIES", COPIES)
            .define("CHAINS", CHAINS)
            .define("STEPS", STEPS)
            .define("HASH_MULTIPLIER", format!("{HASH_MULTIPLIER}u"));
        let source = match scalar {
            Scalar::Half if device.info().fp16 => source.define("T", scalar).define("EXTENSION_FP16", 1),
            // This includes NVIDIA's unlisted `half`, since its compiler fails on these vectors.
            Scalar::Half => source.define("T", "ushort").define("STORED_HALF", 1),
            Scalar::Float => source.define("T", scalar),
            Scalar::Double => source.define("T", scalar).define("EXTENSION_FP64", 1),
            // Signed overflow is undefined.
            Scalar::Long => source.define("T", "ulong").define("WIDE_INTEGER", 1),
            _ => source.define("T", format!("u{scalar}")),
        };
        // SAFETY: each launch below takes its size from the buffers, whose sizes are powers of two from
        // `MIN_BUFFER_BYTES` up, and no two work-items write one element.
        let program = unsafe { device.build(source) }?;
        Ok(Self { device: device.clone(), program, scalar, native_width })
    }

    /// Fills the input with [`pattern`], which the tests expect there.
    pub fn set_pattern(&self, buffers: &mut Buffers) -> Result<()> {
        let kernel = self.program.kernel("set_pattern")?;
        let items = self.items(buffers, READS);
        Ok(kernel.launch(launch(&kernel, items), args![&mut buffers.input])?)
    }

    pub fn read(&self, buffers: &mut Buffers, width: usize, sampler: &Sampler) -> Result<Measurement> {
        let kernel = self.program.kernel(&format!("read{width}"))?;
        let (items, bytes) = (self.items(buffers, READS * width), buffers.bytes());
        let Buffers { input, output } = buffers;
        let read = |output: &mut Buffer<u32>, least: u32| {
            kernel.launch(launch(&kernel, items), args![&*input, output, least])
        };
        let group = group_size(&kernel, items);
        let total = |item: usize| {
            let places = (0..READS).map(|k| (item / group * READS + k) * group + item % group);
            places.flat_map(|place| place * width..(place + 1) * width).map(pattern).sum()
        };
        check(output, items, |output| read(output, 0), |window| Ok(window.map(total).collect()))?;
        Ok(Measurement::rate(bytes as f64, &sampler.sample(|| oclair::time(|| read(output, u32::MAX)))?))
    }

    pub fn copy(&self, buffers: &mut Buffers, width: usize, sampler: &Sampler) -> Result<Measurement> {
        let kernel = self.program.kernel(&format!("copy{width}"))?;
        let (items, bytes) = (self.items(buffers, COPIES * width), buffers.bytes());
        let Buffers { input, output } = buffers;
        let copy = |output: &mut Buffer<u32>| kernel.launch(launch(&kernel, items), args![&*input, output]);
        check(output, input.len(), copy, |window| input.view(window)?.to_vec())?;
        Ok(Measurement::rate(2.0 * bytes as f64, &sampler.sample(|| oclair::time(|| copy(output)))?))
    }

    /// The time of one scalar copy, after one to warm up.
    pub fn time_copy(&self, buffers: &mut Buffers) -> Result<Duration> {
        let kernel = self.program.kernel("copy1")?;
        let launch = launch(&kernel, self.items(buffers, COPIES));
        let mut copy = || kernel.launch(launch, args![&buffers.input, &mut buffers.output]);
        copy()?;
        Ok(oclair::time(copy)?)
    }

    /// Doubles the work until a launch is long enough to time: first the rounds, and then the work-groups.
    pub fn arithmetic(&self, buffers: &Buffers, sampler: &Sampler) -> Result<Measurement> {
        let kernel = self.program.kernel("arithmetic")?;
        let run = |output: &mut Buffer<u32>, rounds: usize| {
            let launch = launch(&kernel, output.len());
            kernel.launch(launch, args![&buffers.input, output, 1i32, 1i32, rounds as u32])
        };
        let (mut output, mut rounds) = (self.device.buffer(GROUP_SIZE)?, 1);
        run(&mut output, rounds)?;
        while oclair::time(|| run(&mut output, rounds))? < sampler.launch_time {
            match rounds {
                ..MAX_ROUNDS => rounds = 2 * rounds + 1,
                _ if output.len() < MAX_GROUPS * GROUP_SIZE => {
                    output = self.device.buffer(2 * output.len())?
                }
                _ => break,
            }
        }
        let (items, lanes, steps) = (output.len(), CHAINS * self.native_width, rounds * STEPS);
        let mask = if self.scalar == Scalar::Char { 0xff } else { u32::MAX };
        let total = |item: usize| {
            let first = item % 2 * self.native_width;
            (first..first + lanes).map(|index| (pattern(index) + steps as u32) & mask).sum()
        };
        check(&mut output, items, |output| run(output, rounds), |window| Ok(window.map(total).collect()))?;
        let operations = 2.0 * items as f64 * (lanes * steps) as f64;
        Ok(Measurement::rate(operations, &sampler.sample(|| oclair::time(|| run(&mut output, rounds)))?))
    }

    /// The work-items that cover a buffer when each takes this many scalars.
    fn items(&self, buffers: &Buffers, scalars: usize) -> usize {
        buffers.bytes() / self.scalar.size() / scalars
    }
}

/// What `set_pattern` stores at an index.
fn pattern(index: usize) -> u32 {
    (index as u32).wrapping_mul(HASH_MULTIPLIER) >> 29
}

/// The vector width that fills the device's registers. It is at least 2, which GPUs need for `half`.
fn native_width(device: &Device, scalar: Scalar) -> usize {
    let name = format!("CL_DEVICE_NATIVE_VECTOR_WIDTH_{scalar}").to_uppercase();
    match device.info().properties().into_iter().find(|query| query.name == name).map(|query| query.value) {
        Some(Value::Number(width)) => width.clamp(2, 16).next_power_of_two() as usize,
        _ => 2,
    }
}

/// A power of two, so it divides `items`.
fn group_size(kernel: &Kernel, items: usize) -> usize {
    1 << kernel.info().max_group_size.clamp(1, GROUP_SIZE).min(items).ilog2()
}

fn launch(kernel: &Kernel, items: usize) -> Launch<'static> {
    Launch::new(items).local(group_size(kernel, items))
}

/// Runs a kernel once, which also warms it up, and compares the start, middle and end of its `len` results.
fn check(
    output: &mut Buffer<u32>,
    len: usize,
    run: impl FnOnce(&mut Buffer<u32>) -> oclair::Result<()>,
    expected: impl Fn(Range<usize>) -> oclair::Result<Vec<u32>>,
) -> Result<()> {
    let windows = [0, len / 2, len.saturating_sub(WINDOW)].map(|start| start..len.min(start + WINDOW));
    for window in windows.clone() {
        // An earlier kernel may have left the right answer.
        output.view_mut(window)?.fill(u32::MAX)?;
    }
    run(output)?;
    for window in windows {
        let is_right = output.view(window.clone())?.to_vec()? == expected(window.clone())?;
        ensure!(is_right, "the device gave a wrong result among the words {window:?}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_is_no_figure() {
        let device = oclair::VirtualDevice::new().unwrap();
        let mut output = device.buffer_from(&[7; 2048]).unwrap();
        let sevens = |window: Range<usize>| Ok(vec![7; window.len()]);
        check(&mut output, 2048, |output| output.fill(7), sevens).unwrap();
        let error = check(&mut output, 2048, |output| output.view_mut(..2047)?.fill(7), sevens).unwrap_err();
        assert_eq!(error.to_string(), "the device gave a wrong result among the words 1792..2048");
    }
}
