//! The command under the names `oclgrind` and `oclgrind-kernel`, with their defaults and exit statuses.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgAction, Args, Command};
use oclair_runtime::settings::{Key, Topic, Variable};

use crate::commands::{Run, Sim};
use crate::flags::Flags;

/// Oclgrind's status for every failure of its own.
const FAILURE: u8 = 1;

const VERSION: &str = concat!("(oclair ", env!("CARGO_PKG_VERSION"), "), in place of Oclgrind 26.03.1");

/// Where Oclgrind's defaults are not ours. They stand in for its variables, so ours still win.
const DEFAULTS: [(Key, &str); 5] = [
    (Key::DataRaces, "0"),
    (Key::Uninitialized, "0"),
    (Key::ComputeUnits, "1"),
    (Key::GlobalMemSize, "134217728"),
    (Key::LocalMemSize, "32768"),
];

/// Does the work of the Oclgrind command by whose name this one was called, if it was.
pub fn run_if_called_as_oclgrind() -> Option<ExitCode> {
    let called = std::env::args_os().next()?;
    Some(match Path::new(&called).file_stem()?.to_str()? {
        "oclgrind" => execute(
            "oclgrind",
            |run: &mut Run| &mut run.flags,
            |mut run| {
                run.accepts_no_launch = true;
                run.execute()
            },
        ),
        "oclgrind-kernel" => execute("oclgrind-kernel", |sim: &mut Sim| &mut sim.flags, Sim::execute),
        _ => return None,
    })
}

fn execute<C: Args>(
    name: &'static str,
    flags: fn(&mut C) -> &mut Flags,
    execute: fn(C) -> Result<ExitCode>,
) -> ExitCode {
    let version =
        Arg::new("version").short('v').long("version").help("Print version").action(ArgAction::Version);
    let parser = C::augment_args(Command::new(name).arg(version))
        .version(VERSION)
        .disable_version_flag(true)
        .args_override_self(true)
        .mut_arg("error_exitcode", |flag| flag.default_value("0"))
        .mut_arg(Key::Checks.name(), |flag| {
            flag.help("Run these checkers [default: memory,barriers,arithmetic,host]")
        })
        .mut_arg(Key::DataRaces.name(), |flag| flag.help("Check for data races").hide(false))
        .mut_arg(Key::Uninitialized.name(), |flag| {
            flag.help("Check for uses of uninitialised values").hide(false)
        });
    let command = parser.try_get_matches().and_then(|matches| C::from_arg_matches(&matches));
    let outcome = command.map(|mut command| {
        for (key, value) in DEFAULTS {
            let flags = flags(&mut command);
            if key.spec().topic != Topic::Device || !flags.has_like() {
                flags.set_default(Variable::Oclgrind(key), value);
            }
        }
        execute(command)
    });
    crate::report_outcome(outcome, FAILURE)
}
