//! The `oclair` command.

mod bench;
mod child;
mod commands;
mod dap;
mod flags;
mod icd;
mod oclgrind;
mod output;
mod sim_file;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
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
    Dap(commands::Dap),
    /// List the OpenCL devices, and diagnose the set-up
    Info(commands::Info),
    /// Measure a device's bandwidth, arithmetic, transfers and launch latency
    Bench(commands::Bench),
    /// Print the path of the driver library, or register it with the OpenCL loader
    Driver(commands::Driver),
    /// Print a shell's completion script
    Completions(commands::Completions),
}

fn main() -> ExitCode {
    if let Some(status) = oclgrind::stand_in() {
        return status;
    }
    let status = match Oclair::parse().command {
        Command::Run(command) => command.execute(),
        Command::Sim(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Dap(command) => command.execute(),
        Command::Info(command) => command.execute(),
        Command::Bench(command) => command.execute(),
        Command::Driver(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    };
    status.unwrap_or_else(|error| fail(&error, FAILURE))
}

fn fail(error: &anyhow::Error, status: u8) -> ExitCode {
    to_stderr(format_args!("error: {error:#}\n"));
    status.into()
}

/// Unlike `eprint!`, this does not panic when standard error is closed.
fn to_stderr(text: impl std::fmt::Display) {
    let _ = write!(io::stderr(), "{text}");
}

/// Writes to standard output. A reader that stops early, as `head` does, is no failure.
fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
