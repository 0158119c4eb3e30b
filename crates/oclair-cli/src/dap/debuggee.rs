//! Starts the program to be debugged, through `oclair sim` or `oclair run`.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use oclair_debug::link::Address;
use oclair_debug::protocol::{LaunchArguments, OutputCategory};
use oclair_runtime::settings::Key;

use crate::child;

/// How long a program has to end by itself, before it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// What comes from the program's standard output or standard error.
pub enum Output {
    Line(OutputCategory, String),
    /// One of the two streams has ended.
    Closed,
}

fn is_sim_file(configuration: &LaunchArguments) -> bool {
    configuration.program.extension().is_some_and(|extension| extension == "sim")
}

/// Finds the mistakes in a configuration that show before the program starts.
pub fn check(configuration: &LaunchArguments) -> Result<()> {
    let (folder, program) = (configuration.cwd.clone().unwrap_or_else(|| ".".into()), &configuration.program);
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    ensure!(
        !is_sim_file(configuration) || folder.join(program).exists(),
        "there is no file {}",
        program.display()
    );
    Ok(())
}

/// The running command, which ends when this is dropped.
pub struct Debuggee {
    child: Child,
    open_outputs: u32,
}

impl Debuggee {
    /// Its kernels connect to `address`. Other threads call `on_output`.
    pub fn start(
        configuration: &LaunchArguments,
        address: Address,
        on_output: impl Fn(Output) + Clone + Send + 'static,
    ) -> Result<Self> {
        let LaunchArguments { program, args, cwd, env, options, no_debug, .. } = configuration;
        let mut command = Command::new(std::env::current_exe().context("cannot find the oclair command")?);
        command.arg(if is_sim_file(configuration) { "sim" } else { "run" }).args(options);
        command.arg("--").arg(program).args(args).envs(env);
        command.envs((!no_debug).then(|| (Key::DebugAdapter.variable().to_string(), address.to_string())));
        cwd.iter().for_each(|folder| _ = command.current_dir(folder));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start oclair")?;
        relay(child.stdout.take().context("there is no pipe")?, OutputCategory::Stdout, on_output.clone());
        relay(child.stderr.take().context("there is no pipe")?, OutputCategory::Stderr, on_output);
        Ok(Self { child, open_outputs: 2 })
    }

    /// Counts an [`Output::Closed`]. After the last, it gives the exit code.
    pub fn output_closed(&mut self) -> Result<Option<i32>> {
        self.open_outputs -= 1;
        Ok(if self.open_outputs == 0 { Some(self.child.wait()?.code().unwrap_or(-1)) } else { None })
    }

    /// It asks first: an `oclair run` that is killed leaves its temporary folder behind, and writes no profile.
    pub fn terminate(&mut self) {
        let is_running = |child: &mut Child| matches!(child.try_wait(), Ok(None));
        if is_running(&mut self.child) {
            child::terminate(&mut self.child);
        }
        let deadline = Instant::now() + GRACE_PERIOD;
        while is_running(&mut self.child) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = self.child.kill();
    }
}

impl Drop for Debuggee {
    fn drop(&mut self) {
        self.terminate();
    }
}

fn relay(
    stream: impl Read + Send + 'static,
    category: OutputCategory,
    on_output: impl Fn(Output) + Send + 'static,
) {
    std::thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
            on_output(Output::Line(category, format!("{}\n", String::from_utf8_lossy(&line))));
        }
        on_output(Output::Closed);
    });
}
