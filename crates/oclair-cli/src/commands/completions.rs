//! `oclair completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;

#[derive(Args)]
pub struct Completions {
    /// The shell to complete for
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        let all = crate::Oclair::command();
        let listed = all.get_subcommands().filter(|command| !command.is_hide_set()).map(without_hidden_flags);
        let mut command = Command::new("oclair").version(env!("CARGO_PKG_VERSION")).subcommands(listed);
        clap_complete::generate(self.shell, &mut command, "oclair", &mut script);
        crate::output::to_stdout(|out| out.write_all(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The generators would offer them too.
fn without_hidden_flags(command: &Command) -> Command {
    let name: &str = command.get_name().to_owned().leak();
    Command::new(name)
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|flag| !flag.is_hide_set()))
}
