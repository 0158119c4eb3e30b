//! `oclair completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

#[derive(Args)]
pub struct Completions {
    /// The shell to complete for
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Oclair::command(), "oclair", &mut script);
        crate::to_stdout(|out| out.write_all(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
