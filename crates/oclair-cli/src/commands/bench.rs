//! `oclair bench`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use oclair::{Device, Selector};

use crate::bench::{self, Plan, Scalar, Test};
use crate::output::Format;

#[derive(Args)]
pub struct Bench {
    /// gpu, cpu, accelerator, virtual, an index or part of a name [default: OCLAIR_DEVICE, or the fastest]
    #[arg(short, long)]
    device: Option<String>,
    /// The tests to run [default: all]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "LIST")]
    tests: Vec<Test>,
    /// The types to read, copy and compute with [default: all]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "LIST")]
    types: Vec<Scalar>,
    /// The size of a buffer: a power of two, such as 64M [default: chosen by the device's speed and cache]
    #[arg(long, value_name = "BYTES", value_parser = buffer_size)]
    size: Option<usize>,
    /// The most timed runs for one figure
    #[arg(long, value_name = "N", default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// Start no measurement after this many seconds
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// How to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also draw the results
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

impl Bench {
    pub fn execute(self) -> Result<ExitCode> {
        let device = match &self.device {
            Some(wanted) => Device::open(Selector::from(wanted.as_str()).find()?)?,
            None => Device::fastest()?,
        };
        let plan = Plan {
            tests: self.tests,
            types: self.types,
            bytes: self.size,
            samples: self.samples.into(),
            time: Duration::from_secs(self.seconds.into()),
        };
        let report = bench::run(&device, &plan)?;
        let printed = self.format.print(&report, |out| bench::write_tables(out, &report));
        if let Some(path) = &self.plot {
            let svg = bench::plot(&report)?;
            std::fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))?;
        }
        printed?;
        Ok(if report.has_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn buffer_size(text: &str) -> Result<usize> {
    let bytes = usize::try_from(parse_size::Config::new().with_binary().parse_size(text)?)?;
    let least = bench::MIN_BUFFER_BYTES;
    ensure!(bytes.is_power_of_two() && bytes >= least, "it must be a power of two, {least} or more");
    Ok(bytes)
}
