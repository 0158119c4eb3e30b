//! Starts what is to be debugged, as `oclair sim` or `oclair run`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result, ensure};
use oclair_debug::Address;
use serde::Deserialize;

use super::News;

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
    pub fn start(&self, address: Address, news: &Sender<News>) -> Result<Child> {
        let mut command = Command::new(std::env::current_exe().context("cannot find the oclair command")?);
        command.arg(if self.is_simulation() { "sim" } else { "run" }).args(&self.options);
        command.arg("--").arg(&self.program).args(&self.args).envs(&self.env);
        command.envs((!self.no_debug).then(|| ("OCLAIR_DEBUG_ADAPTER", address.to_string())));
        self.cwd.iter().for_each(|folder| _ = command.current_dir(folder));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start oclair")?;
        relay(child.stdout.take().context("there is no pipe")?, "stdout", news.clone());
        relay(child.stderr.take().context("there is no pipe")?, "stderr", news.clone());
        Ok(child)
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
