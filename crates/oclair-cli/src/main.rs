//! The `oclair` command.
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `output` | Standard output and standard error |
//! | `child` | Runs a child process, and forwards its signals and exit status |
//! | `icd` | Unpacks the embedded driver library |
//! | `redirect` | Redirects a program's OpenCL calls to the driver |
//! | `project` | The project's `oclair.toml` |
//! | `flags` | The flags that set the virtual device's options |
//! | `real_device` | Finds the device of `--on` |
//! | `probe` | Finds what no query tells of a device, for `--like` |
//! | `bench` | The device benchmark |
//! | `dap` | The debug adapter |
//! | `commands` | The arguments and the main function of each subcommand |
//! | `oclgrind` | Behaves as Oclgrind's commands do, when it is run under their names |

mod bench;
mod child;
mod commands;
mod dap;
mod flags;
mod icd;
mod oclgrind;
mod output;
mod probe;
mod project;
mod real_device;
mod redirect;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// The status for bad usage, bad input or a failed build.
const FAILURE: u8 = 2;

/// Runs OpenCL programs and kernels on a virtual device that finds their bugs
#[derive(Parser)]
#[command(name = "oclair", version, args_override_self = true)]
struct Oclair {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program with the virtual device as its only OpenCL platform
    Run(commands::Run),
    /// Run one kernel, as a .sim file describes
    Sim(commands::Sim),
    /// Build OpenCL C files without running them
    Check(commands::Check),
    /// Be a debug adapter for an editor, on standard input and output
    Dap,
    /// Be a language server for an editor, on standard input and output
    Lsp(commands::Lsp),
    /// List the OpenCL devices, and diagnose the set-up
    Info(commands::Info),
    /// Measure a device's bandwidth, arithmetic, transfers and launch latency
    Bench(commands::Bench),
    /// Print the path of the driver library, or register it with the OpenCL loader
    Driver(commands::Driver),
    /// Print a shell's completion script
    Completions(commands::Completions),
    /// Write the manual pages
    Manual(commands::Manual),
    #[command(hide = true)]
    Triage(commands::Triage),
}

impl Command {
    fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => command.execute(),
            Self::Sim(command) => command.execute(),
            Self::Check(command) => command.execute(),
            Self::Dap => dap::serve().map(|()| ExitCode::SUCCESS),
            Self::Lsp(command) => command.execute(),
            Self::Info(command) => command.execute(),
            Self::Bench(command) => command.execute(),
            Self::Driver(command) => command.execute(),
            Self::Completions(command) => command.execute(),
            Self::Manual(command) => command.execute(),
            Self::Triage(command) => command.execute(),
        }
    }
}

fn main() -> ExitCode {
    oclgrind::run_if_called_as_oclgrind()
        .unwrap_or_else(|| report_outcome(Oclair::try_parse().map(|it| it.command.execute()), FAILURE))
}

/// Shows the help or the error that parsing or running a command led to, and gives the exit status.
fn report_outcome(outcome: Result<Result<ExitCode>, clap::Error>, failure: u8) -> ExitCode {
    let status = outcome.unwrap_or_else(|message| match message.print() {
        _ if message.use_stderr() => Ok(failure.into()),
        printed => output::check_stdout(printed).map(|()| ExitCode::SUCCESS),
    });
    status.inspect_err(output::show_error).unwrap_or(failure.into())
}
