//! What the chapters share: a device, sizes that suit it, a stopwatch and a check.

use std::fmt::Debug;
use std::iter::repeat_with;

use anyhow::{Result, bail, ensure};
use oclair::{Device, DeviceKind, QueueOptions};

/// The side of a chapter's square of data, by kind of device.
pub struct Sides {
    pub gpu: usize,
    pub cpu: usize,
    /// The virtual device's. Any side is rounded up to a multiple of it, which the kernels rely on.
    pub unit: usize,
}

/// For memory-bound kernels: on a GPU 1 GiB of words, which no cache can hold.
pub const PAST_THE_CACHE: Sides = Sides { gpu: 16384, cpu: 4096, unit: 128 };

/// What one run of a kernel has to do, at the least.
#[derive(Clone, Copy)]
pub enum Work {
    Bytes(usize),
    Flops(u64),
}

pub struct Lab {
    /// Its queue records times.
    pub device: Device,
    size: Option<usize>,
}

impl Lab {
    pub fn open(size: Option<usize>) -> Result<Self> {
        Ok(Self { device: Device::fastest()?.new_queue(QueueOptions::new().profiling())?.device(), size })
    }

    pub fn side(&self, sides: Sides) -> usize {
        let info = self.device.info();
        let wanted = match info.kind {
            DeviceKind::Virtual => sides.unit,
            DeviceKind::Gpu if !info.zero_copy => sides.gpu,
            _ => sides.cpu,
        };
        // A square of words takes at most an eighth of the memory.
        let words = info.max_allocation.min(info.global_memory / 8) / 4;
        let fitting = wanted.min(1 << words.isqrt().max(1).ilog2());
        self.size.unwrap_or(fitting).next_multiple_of(sides.unit)
    }

    /// Prints the median of the times that `commands` take on the device's clock, and their rate.
    pub fn time(
        &self,
        name: &str,
        work: Work,
        mut commands: impl FnMut() -> oclair::Result<()>,
    ) -> Result<()> {
        let (warm_ups, runs) = match self.device.info().kind {
            DeviceKind::Virtual => (0, 1),
            DeviceKind::Gpu => (3, 21),
            _ => (1, 3),
        };
        (0..warm_ups).try_for_each(|_| commands())?;
        let mut times =
            repeat_with(|| oclair::time(&mut commands)).take(runs).collect::<Result<Vec<_>, _>>()?;
        times.sort();
        let seconds = times[runs / 2].as_secs_f64();
        let (amount, unit) = match work {
            Work::Bytes(bytes) => (bytes as f64, "GB/s"),
            Work::Flops(flops) => (flops as f64, "GFLOP/s"),
        };
        println!("{name:<24} {:>10.3} ms {:>10.2} {unit}", seconds * 1e3, amount / seconds / 1e9);
        Ok(())
    }
}

/// Values that are the same in every run. Zeros would hide wrong indices, and can run faster than real data.
pub fn random<T>(seed: u64, len: usize, mut draw: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| draw(&mut rng)).collect()
}

/// Fails at the first element that is not the expected one.
pub fn check<T: PartialEq + Debug>(name: &str, found: &[T], expected: &[T]) -> Result<()> {
    ensure!(found.len() == expected.len(), "{name}: {} elements, not {}", found.len(), expected.len());
    match found.iter().zip(expected).position(|(found, expected)| found != expected) {
        Some(i) => bail!("{name}: element {i} is {:?}, not {:?}", found[i], expected[i]),
        None => Ok(()),
    }
}
