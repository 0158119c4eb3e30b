//! `oclair info`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use oclair::{DeviceInfo, Problem, Property, Selector};
use oclair_runtime::settings::Topic;
use serde_json::{Value, json};

use crate::flags::{self, Flags};
use crate::output::{self, Format};
use crate::{probe, project};

const JSON_VERSION: u32 = 1;

#[derive(Args)]
#[command(args = flags::listing(&[Topic::Identity, Topic::Device]).filter(|flag| !flag.is_hide_set()))]
pub struct Info {
    #[command(flatten)]
    flags: Flags,
    /// Also print the answer to every query of each device and its platform
    #[arg(long)]
    all: bool,
    /// How to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Info {
    pub fn execute(self) -> Result<ExitCode> {
        let has_options = self.flags.any_given() || project::config()?.is_some();
        let _scratch = has_options.then(|| self.set_up_virtual_device()).transpose()?;
        let default = Selector::from_env().unwrap_or(Selector::Fastest).find();
        let default = default.inspect_err(|error| output::to_stderr(format_args!("warning: {error}\n")));
        let default = default.ok().map(|device| device.index);
        let problems = oclair::diagnose();
        let devices: Vec<_> = oclair::devices().iter().map(|device| self.describe(device, default)).collect();
        let data = json!({ "version": JSON_VERSION, "devices": devices, "problems": problems });
        self.format.print(&data, |out| {
            write_table(out, default)?;
            if self.all {
                oclair::devices().iter().try_for_each(|device| write_queries(out, device))?;
            }
            problems.iter().try_for_each(|problem| write_problem(out, problem))
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// The driver is in this process, and reads the environment when it starts. It needs the folder until then.
    fn set_up_virtual_device(&self) -> Result<tempfile::TempDir> {
        let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
        for (name, value) in self.flags.variables(&self.flags.settings()?, scratch.path())? {
            // SAFETY: no driver has been loaded, so this is the only thread.
            unsafe { std::env::set_var(name, value) };
        }
        Ok(scratch)
    }

    fn describe(&self, device: &'static DeviceInfo, default: Option<usize>) -> Value {
        let mut facts = json!({
            "index": device.index,
            "default": default == Some(device.index),
            "name": device.name,
            "type": device.kind.to_string().to_lowercase(),
            "platform": device.platform.name,
            "driver": device.driver_version,
            "opencl": device.version.to_string(),
            "opencl_c": device.c_version.to_string(),
            "compute_units": device.compute_units,
            "clock_mhz": device.clock_mhz,
            "memory_bytes": device.global_memory,
            "tflops": device.flops / 1e12,
            "fp16": device.fp16,
            "fp64": device.fp64,
        });
        if self.all {
            let queries: BTreeMap<_, _> = queries(device).map(|query| (query.name, query.value)).collect();
            facts["queries"] = json!(queries);
        }
        if self.all && matches!(self.format, Format::Json) {
            let name = &device.name;
            if let Err(error) = probe::add_to(&mut facts, device) {
                output::to_stderr(format_args!("warning: cannot probe {name}: {error}\n"));
            }
        }
        facts
    }
}

fn queries(device: &DeviceInfo) -> impl Iterator<Item = Property> {
    device.platform.properties().into_iter().chain(device.properties())
}

fn write_table(out: &mut dyn Write, default: Option<usize>) -> io::Result<()> {
    let yes_or_no = |yes| if yes { "yes" } else { "no" };
    writeln!(out, "  #\tDevice\tType\tDriver\tOpenCL C\tUnits\tMHz\tGiB\tTFLOPS\tfp16\tfp64")?;
    for device in oclair::devices() {
        let DeviceInfo { index, name, kind, driver_version, c_version, compute_units, clock_mhz, .. } =
            device;
        writeln!(
            out,
            "{} {index}\t{name}\t{kind}\t{} {driver_version}\t{c_version}\t{compute_units}\t{clock_mhz}\t\
             {:.1}\t{:.2}\t{}\t{}",
            if default == Some(*index) { '*' } else { ' ' },
            device.platform.name,
            device.global_memory as f64 / f64::from(1 << 30),
            device.flops / 1e12,
            yes_or_no(device.fp16),
            yes_or_no(device.fp64),
        )?;
    }
    writeln!(out, "\n* marks the default, which OCLAIR_DEVICE changes. TFLOPS is an estimate.")
}

fn write_queries(out: &mut dyn Write, device: &DeviceInfo) -> io::Result<()> {
    writeln!(out, "\nDevice {}: {}", device.index, device.name)?;
    queries(device).try_for_each(|query| writeln!(out, "  {}\t{}", query.name, query.value))
}

fn write_problem(out: &mut dyn Write, problem: &Problem) -> io::Result<()> {
    writeln!(out, "\nproblem: {}\n remedy: {}", problem.message, problem.remedy)
}
