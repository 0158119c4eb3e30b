//! `oclair sim`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use oclair_replay::{Outcome, Simulation};
use oclair_runtime::plugins;
use oclair_runtime::reporter::{Sink, profiles};
use oclair_runtime::settings::Topic::{Build, Identity, Launch, RealDevice, Report, Tool};

use crate::flags::{self, ErrorExitCode, Flags};
use crate::{output, real_device};

#[derive(Args)]
#[command(args = flags::listing(&[Build, Launch, RealDevice, Identity, Report, Tool]))]
pub struct Sim {
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    exit_code: ErrorExitCode,
    /// Print all global memory at the end
    #[arg(short, long)]
    global_mem: bool,
    /// The file that names the kernel, its sizes and its arguments
    #[arg(value_name = "FILE.sim")]
    file: PathBuf,
}

impl Sim {
    pub fn execute(self) -> Result<ExitCode> {
        let mut settings = self.flags.settings()?;
        let mut log = |log: &str| output::to_stderr(log);
        let (simulation, of_real_device) = match real_device::find(&settings)? {
            Some(device) => {
                let (simulation, findings) = oclair_layer::replay(&device, &self.file, &settings, &mut log)?;
                (simulation, Some(Outcome { findings, ..Outcome::default() }))
            }
            None => {
                let (options, like) = (&settings.build_options, settings.like.as_deref());
                (Simulation::load_like(&self.file, options, like, settings.sizes, &mut log)?, None)
            }
        };
        let mut sink = Sink::new(&settings.reports);
        sink.start()?;
        profiles::prepare(&settings.tools)?;
        settings.launch.observers = plugins::start(&settings.tools.plugins)?;
        let outcome = of_real_device.map_or_else(|| simulation.run(&settings.launch_options()), Ok);
        let outcome = outcome.with_context(|| self.file.display().to_string())?;
        let wanted = outcome.findings.iter().filter(|finding| !settings.reports.suppressions.cover(finding));
        wanted.for_each(|finding| settings.launch.observers.notify_finding(finding));
        let profile = outcome.profile.unwrap_or_default();
        let reported = sink.add(&outcome.findings).and(sink.finish());
        let printed = output::to_stdout(|out| {
            out.write_all(&outcome.printed)?;
            if settings.tools.histogram {
                out.write_all(profile.histogram().as_bytes())?;
            }
            simulation.dump_arguments(out)?;
            if self.global_mem { simulation.dump_global_memory(out) } else { Ok(()) }
        });
        // One output that fails does not keep the others from being written.
        reported.and(profiles::publish(&settings.tools, &profile))?;
        printed?;
        Ok(self.exit_code.status(sink.has_failed()))
    }
}
