//! Starts what is to be debugged, as `oclair sim` or `oclair run`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use oclair_debug::Address;
use serde::Deserialize;

use super::News;
use crate::child;

/// How long a program has to end by itself, before it is killed.
const GRACE: Duration = Duration::from_secs(2);

/// The arguments of the `launch` request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    program: PathBuf,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Flags for `oclair`.
    #[serde(default)]
    options: Vec<String>,
    #[serde(default)]
    pub stop_on_entry: bool,
    #[serde(default)]
    no_debug: bool,
}

impl Configuration {
    fn is_simulation(&self) -> bool {
        self.program.extension().is_some_and(|extension| extension == "sim")
    }

    pub fn check(&self) -> Result<()> {
        let folder = self.cwd.clone().unwrap_or_else(|| ".".into());
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        ensure!(
            !self.is_simulation() || folder.join(&self.program).exists(),
            "there is no file {}",
            self.program.display()
        );
        Ok(())
    }

    /// Its output comes as news, with one [`News::OutputClosed`] for each of the two streams.
    pub fn start(&self, address: Address, news: &Sender<News>) -> Result<Debuggee> {
        let mut command = Command::new(std::env::current_exe().context("cannot find the oclair command")?);
        command.arg(if self.is_simulation() { "sim" } else { "run" }).args(&self.options);
        command.arg("--").arg(&self.program).args(&self.args).envs(&self.env);
        command.envs((!self.no_debug).then(|| ("OCLAIR_DEBUG_ADAPTER", address.to_string())));
        self.cwd.iter().for_each(|folder| _ = command.current_dir(folder));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start oclair")?;
        relay(child.stdout.take().context("there is no pipe")?, "stdout", news.clone());
        relay(child.stderr.take().context("there is no pipe")?, "stderr", news.clone());
        Ok(Debuggee { child, open_outputs: 2 })
    }
}

/// The running command, which ends when this is dropped.
pub struct Debuggee {
    child: Child,
    open_outputs: u32,
}

impl Debuggee {
    /// Takes note of a [`News::OutputClosed`]. After the last, it gives the exit code.
    pub fn output_closed(&mut self) -> Result<Option<i32>> {
        self.open_outputs -= 1;
        Ok(if self.open_outputs == 0 { Some(self.child.wait()?.code().unwrap_or(-1)) } else { None })
    }

    /// It asks first: an `oclair run` that is killed leaves its temporary folder behind, and writes no profile.
    pub fn end(&mut self) {
        let is_running = |child: &mut Child| matches!(child.try_wait(), Ok(None));
        if is_running(&mut self.child) {
            child::ask_to_end(&mut self.child);
        }
        let deadline = Instant::now() + GRACE;
        while is_running(&mut self.child) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = self.child.kill();
    }
}

impl Drop for Debuggee {
    fn drop(&mut self) {
        self.end();
    }
}

fn relay(stream: impl Read + Send + 'static, category: &'static str, news: Sender<News>) {
    std::thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
            let _ = news.send(News::Output(category, format!("{}\n", String::from_utf8_lossy(&line))));
        }
        let _ = news.send(News::OutputClosed);
    });
}
