//! `oclair check`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use oclair_runtime::settings::Topic;

use crate::flags::{self, Flags};
use crate::output;

#[derive(Args)]
#[command(after_help = "Example: oclair check --build-options '-D N=4 -I include' blur.cl")]
#[command(args = flags::listing(&[Topic::Build, Topic::Identity]).filter(|flag| !flag.is_hide_set()))]
pub struct Check {
    #[command(flatten)]
    flags: Flags,
    /// The files of OpenCL C or SPIR-V, each a program of its own
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let settings = self.flags.settings()?;
        let like = settings.like.as_ref().map(|_| &*settings.device);
        let mut status = ExitCode::SUCCESS;
        let build = |file: &PathBuf| {
            oclair_replay::build_file(file, &settings.build_options, like, &mut |log| output::to_stderr(log))
        };
        for error in self.files.iter().filter_map(|file| build(file).err()) {
            output::show_error(&error);
            status = crate::FAILURE.into();
        }
        Ok(status)
    }
}
