//! For tests that need a process of their own.

use std::process::{Command, Output};

const MARK: &str = "OCLAIR_TEST_CHILD";

/// Runs the calling test again in a new process, where it does `scenario`. In that process it gives `None`.
pub fn run_in_child(prepare: impl FnOnce(&mut Command), scenario: impl FnOnce()) -> Option<Output> {
    if std::env::var_os(MARK).is_some() {
        scenario();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(MARK, "1");
    prepare(&mut command);
    Some(command.output().unwrap())
}

/// Like [`run_in_child`], for a scenario that must pass. It gives standard output and standard error.
pub fn in_child(variables: &[(&str, &str)], scenario: impl FnOnce()) -> Option<(String, String)> {
    let output = run_in_child(|command| _ = command.envs(variables.iter().copied()), scenario)?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && stdout.contains("1 passed"), "{}\n{stdout}{stderr}", output.status);
    Some((stdout, stderr))
}
