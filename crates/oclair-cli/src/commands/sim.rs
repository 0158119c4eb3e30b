//! `oclair sim`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use oclair_driver::reporter::Sink;
use oclair_driver::settings::Topic::{Build, Launch, Report};

use crate::flags::{self, Flags, Verdict};
use crate::sim_file::Simulation;

#[derive(Args)]
#[command(args = flags::listing(&[Build, Launch, Report]))]
pub struct Sim {
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    verdict: Verdict,
    /// Print all global memory at the end
    #[arg(short, long)]
    global_mem: bool,
    /// The file that names the kernel, its sizes and its arguments
    #[arg(value_name = "FILE.sim")]
    file: PathBuf,
}

impl Sim {
    pub fn execute(self) -> Result<ExitCode> {
        let settings = self.flags.settings()?;
        let simulation = Simulation::load(&self.file, |program| super::check::build(program, &settings))?;
        let mut sink = Sink::new(&settings.reports);
        sink.start()?;
        let outcome = simulation.run(&settings.launch).with_context(|| self.file.display().to_string())?;
        let reported = sink.add(&outcome.findings).and(sink.finish());
        crate::to_stdout(|out| {
            out.write_all(&outcome.printed)?;
            simulation.dump_arguments(out)?;
            if self.global_mem { simulation.dump_global_memory(out) } else { Ok(()) }
        })?;
        reported?;
        Ok(self.verdict.status(sink.has_findings()))
    }
}
