//! `oclair run`

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueHint};
use oclair_runtime::output::WriteError;
use oclair_runtime::reporter::summary::Summary;
use oclair_runtime::reporter::{Sink, journal, profiles};
use oclair_runtime::settings::Topic::{Build, Device, Host, Identity, Launch, RealDevice, Report, Tool};
use oclair_runtime::settings::{Key, Settings, Variable};

use crate::flags::{self, ErrorExitCode, Flags};
use crate::{child, output, project, real_device, redirect};

/// How long a finding may wait in the journal before it is shown.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Args)]
#[command(args = flags::listing(&[Build, Launch, Host, RealDevice, Identity, Device, Report, Tool]))]
pub struct Run {
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    exit_code: ErrorExitCode,
    /// Fail unless a kernel of this name is launched (with * and ?; may be repeated)
    #[arg(long, value_name = "PATTERN", env = flags::unless_empty("OCLAIR_REQUIRE_KERNEL"), hide_env = true)]
    #[arg(value_delimiter = ',', value_parser = NonEmptyStringValueParser::new(), help_heading = "Checking")]
    #[arg(default_value = project::option("require-kernel").map(|list| &*list.leak()))]
    require_kernel: Vec<String>,
    /// Oclgrind's users take any text on standard error for a defect.
    #[arg(skip)]
    pub accepts_no_launch: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let mut settings = self.flags.settings()?;
        settings.real.found = real_device::find(&settings)?;
        let mut sink = Sink::for_parent(&settings.reports);
        sink.start()?;
        profiles::prepare(&settings.tools)?;
        let mut summary = Summary::default();
        let (status, written) = self.supervise(&mut sink, &mut summary, &settings)?;
        let missing = summary.missing_kernels(&self.require_kernel, self.command[0].as_ref());
        let written = written.and(sink.add(&missing)).and(sink.finish()).map_err(anyhow::Error::from);
        for thread in sink.failed_threads() {
            output::to_stderr(format_args!("oclair: `{thread}` has findings\n"));
        }
        if settings.summary {
            output::to_stderr(summary.table());
        }
        if summary.launched().next().is_none() && missing.is_empty() && !self.accepts_no_launch {
            output::to_stderr(format_args!(
                "warning: no kernel was launched, so none was checked: {}\n",
                summary.progress()
            ));
        }
        if status.success() {
            return written.map(|()| self.exit_code.status(sink.has_failed()));
        }
        // The program's own failure wins.
        if let Err(error) = written {
            output::show_error(&error);
        }
        Ok(child::exit_like(status))
    }

    /// Runs the program, and moves its findings to `sink` as they come. Its counts are published at the end.
    fn supervise(
        &self,
        sink: &mut Sink,
        summary: &mut Summary,
        settings: &Settings,
    ) -> Result<(ExitStatus, Result<(), WriteError>)> {
        let tools = &settings.tools;
        let scratch = tempfile::Builder::new().prefix("oclair-").tempdir();
        let scratch = scratch.context("cannot create a temporary folder")?;
        let journal = scratch.path().join("findings.jsonl");
        for file in [&journal, &journal::of_shown(&journal)] {
            std::fs::write(file, "").with_context(|| format!("cannot write {}", file.display()))?;
        }

        let (program, arguments) = self.command.split_first().context("there is no program to run")?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .envs(self.flags.variables(settings, scratch.path())?)
            .env(Key::Journal.variable().to_string(), &journal)
            .envs(
                std::env::current_dir()
                    .ok()
                    .map(|folder| (Key::WorkingFolder.variable().to_string(), folder)),
            );
        if !tools.plugins.is_empty() {
            // These paths are absolute, and the program may change its directory.
            command
                .env(Key::Plugins.variable().to_string(), std::env::join_paths(&tools.plugins)?)
                .env_remove(Variable::Oclgrind(Key::Plugins).to_string());
        }
        let vendor_device = Key::VendorDevice.variable().to_string();
        match &settings.real.found {
            Some(found) => command.env(vendor_device, serde_json::to_string(found)?),
            None => command.env_remove(vendor_device),
        };
        redirect::to_driver(&mut command, scratch.path())?;

        let mut written = Ok(());
        let status = std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel();
            scope.spawn(|| written = drain_until_ended(&journal, sink, summary, ended));
            child::run(&mut command)
        });
        let status = status.map_err(|cause| not_started(program.as_ref(), &cause))?;
        Ok((status, written.and(profiles::publish(tools, &profiles::from_children(&journal)))))
    }
}

/// Says why a program did not start, and what was probably meant.
fn not_started(program: &Path, cause: &io::Error) -> anyhow::Error {
    let name = program.display();
    let help = match program.extension().and_then(OsStr::to_str) {
        Some("sim") => "; `oclair sim` runs a .sim file".into(),
        Some("cl") => "; `oclair check` builds a kernel, and `oclair sim` runs one".into(),
        _ if program.parent() == Some("".as_ref()) && program.is_file() => {
            format!("; did you mean `./{name}`?")
        }
        _ => String::new(),
    };
    anyhow!("cannot run `{name}`: {cause}{help}")
}

/// Empties the journal again and again, a last time when `ended` hangs up. It returns the first failure.
fn drain_until_ended(
    journal: &Path,
    sink: &mut Sink,
    summary: &mut Summary,
    ended: Receiver<()>,
) -> Result<(), WriteError> {
    let mut written = Ok(());
    loop {
        let is_last = ended.recv_timeout(POLL_INTERVAL) != Err(RecvTimeoutError::Timeout);
        written = written.and(journal::drain(journal).and_then(|findings| sink.add(&findings)));
        written =
            written.and(journal::drain(&journal::of_shown(journal)).and_then(|shown| sink.add_shown(&shown)));
        summary.drain(journal);
        if is_last {
            return written;
        }
    }
}
