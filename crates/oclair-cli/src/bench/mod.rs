//! Measures a device within a time limit, through the public host library alone.

mod host;
mod kernels;
mod plot;
mod report;
mod table;

use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use host::{LaunchMode, Memory};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub use kernels::MIN_BUFFER_BYTES;
use kernels::{Buffers, Kernels, WIDTHS};
use oclair::{Device, DeviceInfo, QueueOptions};
pub use plot::plot;
pub use report::Test;
use report::{Measurement, Outcome, Report, Row};
use strum::VariantArray;
pub use table::write_tables;

const MIB: u64 = 1 << 20;

/// In the order of measurement, so that the time runs out on the least wanted.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Float,
    Double,
    Half,
    Int,
    Long,
    Short,
    Char,
}

impl Scalar {
    fn size(self) -> usize {
        match self {
            Self::Char => 1,
            Self::Short | Self::Half => 2,
            Self::Int | Self::Float => 4,
            Self::Long | Self::Double => 8,
        }
    }
}

/// What to measure. An empty list stands for all.
pub struct Plan {
    pub tests: Vec<Test>,
    pub types: Vec<Scalar>,
    pub bytes: Option<usize>,
    pub samples: usize,
    pub time: Duration,
}

impl Plan {
    /// A launch this long is timed well, and about a thousand of them make a whole benchmark.
    fn launch_time(&self) -> Duration {
        (self.time / 1000).min(Duration::from_millis(25))
    }

    /// The cases of one type follow each other, since they share a build and the buffers' contents.
    fn cases(&self) -> Vec<Case> {
        let mut cases: Vec<_> = LaunchMode::VARIANTS.iter().copied().map(Case::Launch).collect();
        cases.extend(
            Memory::VARIANTS.iter().flat_map(|&memory| [Case::Upload(memory), Case::Download(memory)]),
        );
        for &scalar in Scalar::value_variants().iter().filter(|scalar| is_chosen(&self.types, scalar)) {
            cases.push(Case::Arithmetic(scalar));
            cases.extend(WIDTHS.map(|width| Case::Read(scalar, width)));
            cases.extend(WIDTHS.map(|width| Case::Copy(scalar, width)));
        }
        cases.retain(|case| is_chosen(&self.tests, &case.test()));
        cases
    }
}

fn is_chosen<T: PartialEq>(list: &[T], item: &T) -> bool {
    list.is_empty() || list.contains(item)
}

/// One figure to measure.
#[derive(Clone, Copy)]
enum Case {
    Read(Scalar, usize),
    Copy(Scalar, usize),
    Arithmetic(Scalar),
    Upload(Memory),
    Download(Memory),
    Launch(LaunchMode),
}

impl Case {
    fn test(self) -> Test {
        match self {
            Self::Read(..) => Test::Read,
            Self::Copy(..) => Test::Copy,
            Self::Arithmetic(_) => Test::Arithmetic,
            Self::Upload(_) => Test::Upload,
            Self::Download(_) => Test::Download,
            Self::Launch(_) => Test::Launch,
        }
    }

    fn works_on(self, device: &DeviceInfo) -> bool {
        match self {
            Self::Arithmetic(Scalar::Half) => device.fp16,
            Self::Read(scalar, _) | Self::Copy(scalar, _) | Self::Arithmetic(scalar) => {
                scalar != Scalar::Double || device.fp64
            }
            _ => true,
        }
    }

    fn row(self, outcome: Outcome) -> Row {
        let (subject, width): (&dyn Display, _) = match &self {
            Self::Read(scalar, width) | Self::Copy(scalar, width) => (scalar, Some(*width)),
            Self::Arithmetic(scalar) => (scalar, None),
            Self::Upload(memory) | Self::Download(memory) => (memory, None),
            Self::Launch(mode) => (mode, None),
        };
        Row { test: self.test(), subject: subject.to_string(), width, unit: self.test().unit(), outcome }
    }
}

/// Repeats one measurement for its share of the time.
struct Sampler {
    max_samples: usize,
    deadline: Instant,
    launch_time: Duration,
}

impl Sampler {
    /// Fewer give no useful interquartile range.
    const MIN_SAMPLES: usize = 3;

    fn sample(&self, mut measure: impl FnMut() -> oclair::Result<Duration>) -> Result<Vec<Duration>> {
        let mut times = vec![measure()?];
        while times.len() < self.max_samples
            && (times.len() < Self::MIN_SAMPLES || Instant::now() < self.deadline)
        {
            times.push(measure()?);
        }
        Ok(times)
    }

    fn warm_up_and_sample(
        &self,
        mut measure: impl FnMut() -> oclair::Result<Duration>,
    ) -> Result<Vec<Duration>> {
        measure()?;
        self.sample(measure)
    }
}

/// What the cases share.
struct Fixture {
    device: Device,
    buffers: Buffers,
    /// The type that the buffers hold, and its kernels or why there are none.
    loaded: Option<(Scalar, Result<Kernels>)>,
}

impl Fixture {
    fn transfer_bytes(&self) -> usize {
        self.buffers.bytes().min(256 * MIB as usize)
    }

    fn load(&mut self, scalar: Scalar) -> Result<(&Kernels, &mut Buffers)> {
        self.loaded.take_if(|(loaded, _)| *loaded != scalar);
        let (_, kernels) = self.loaded.get_or_insert_with(|| {
            let kernels = Kernels::build(&self.device, scalar);
            (scalar, kernels.and_then(|kernels| kernels.set_pattern(&mut self.buffers).map(|()| kernels)))
        });
        Ok((kernels.as_ref().map_err(|error| anyhow!("{error:#}"))?, &mut self.buffers))
    }

    fn measure(&mut self, case: Case, sampler: &Sampler) -> Result<Measurement> {
        match case {
            Case::Read(scalar, width) => self.load(scalar).and_then(|(k, data)| k.read(data, width, sampler)),
            Case::Copy(scalar, width) => self.load(scalar).and_then(|(k, data)| k.copy(data, width, sampler)),
            Case::Arithmetic(scalar) => self.load(scalar).and_then(|(k, data)| k.arithmetic(data, sampler)),
            Case::Upload(memory) => host::upload(&self.device, memory, self.transfer_bytes(), sampler),
            Case::Download(memory) => host::download(&self.device, memory, self.transfer_bytes(), sampler),
            Case::Launch(mode) => host::launch(&self.device, mode, sampler),
        }
    }
}

/// Doubles the buffers until they dwarf the cache and a launch's fixed cost, or the device is too slow or small.
fn choose_buffers(device: &Device, launch_time: Duration) -> Result<Buffers> {
    let info = device.info();
    // Drivers often report only an inner cache.
    let uncached = info.global_cache.saturating_mul(4).max(256 * MIB);
    let most = info.max_allocation.min(info.global_memory / 8).min(4096 * MIB).min(isize::MAX as u64);
    let kernels = Kernels::build(device, Scalar::Float)?;
    let mut bytes = MIB / 16;
    loop {
        let mut buffers = Buffers::new(device, bytes as usize)?;
        kernels.set_pattern(&mut buffers)?;
        let long_enough = match bytes {
            _ if bytes <= info.global_cache => launch_time * 2,
            _ if bytes < uncached => launch_time,
            _ => launch_time / 12,
        };
        bytes *= 2;
        if bytes > most || kernels.time_copy(&mut buffers)? >= long_enough {
            return Ok(buffers);
        }
    }
}

/// Measures, with a progress bar if standard error is a terminal.
pub fn run(device: &Device, plan: &Plan) -> Result<Report> {
    let (end, info, cases) = (Instant::now() + plan.time, device.info(), plan.cases());
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}")?;
    let progress =
        ProgressBar::new(cases.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    progress.set_message("preparing");
    let device = device.new_queue(QueueOptions::new().profiling())?.device();
    let buffers = match plan.bytes {
        Some(bytes) => Buffers::new(&device, bytes),
        None => choose_buffers(&device, plan.launch_time()),
    }?;
    let mut fixture = Fixture { device, buffers, loaded: None };
    let mut results = Vec::new();
    for (done, &case) in cases.iter().enumerate() {
        progress.set_message(case.test().to_string());
        let now = Instant::now();
        let outcome = if !case.works_on(info) {
            Outcome::Unsupported
        } else if now >= end {
            Outcome::OutOfTime
        } else {
            // Half a fair share, which leaves time for builds and for cases that overrun.
            let deadline = now + (end - now) / (2 * (cases.len() - done) as u32);
            let sampler = Sampler { max_samples: plan.samples, deadline, launch_time: plan.launch_time() };
            let failed = |error| Outcome::Failed { error: format!("{error:#}") };
            fixture.measure(case, &sampler).map_or_else(failed, Outcome::Measured)
        };
        results.push(case.row(outcome));
        progress.inc(1);
    }
    results.sort_by_key(|row| row.test as u8);
    Ok(Report {
        version: report::JSON_VERSION,
        device: &info.name,
        platform: &info.platform.name,
        driver: &info.driver_version,
        buffer_bytes: fixture.buffers.bytes(),
        cache_bytes: info.global_cache,
        transfer_bytes: fixture.transfer_bytes(),
        results,
    })
}
