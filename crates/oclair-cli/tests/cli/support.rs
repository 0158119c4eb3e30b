//! Runs the command in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde_json::Value;

pub const OCLAIR: &str = env!("CARGO_BIN_EXE_oclair");

/// The system's Python, which sees the system's packages.
pub const PYTHON: &str = "/usr/bin/python3";

/// A file or folder under `tests/`.
pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// The `.sim` file of a case in the defect corpus.
pub fn defect_case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../oclair-replay/tests/defects/{name}.sim"))
}

/// The `.sim` files of a folder under `tests/`.
pub fn sim_files(folder: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(data(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "sim")).collect();
    assert!(!paths.is_empty());
    paths.sort();
    paths
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("t\u{e9}st folder").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The findings of a JSON Lines report.
    pub fn report(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A program that runs here, untouched by the user's settings and leaving the user's cache alone.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.path("cache"));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OCL")) {
            command.env_remove(name);
        }
        command
    }

    pub fn oclair(&self, arguments: &[&str]) -> Ran {
        run(self.command(OCLAIR).args(arguments))
    }

    /// The command under another name.
    #[cfg(unix)]
    pub fn linked_as(&self, name: &str) -> Command {
        if !self.path(name).exists() {
            std::os::unix::fs::symlink(OCLAIR, self.path(name)).unwrap();
        }
        self.command(self.path(name))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Ran { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// The values in what `oclair sim` has dumped.
pub fn dumped_values(dump: &str) -> Vec<&str> {
    dump.lines().filter_map(|line| Some(line.split_once(" = ")?.1)).collect()
}

impl Ran {
    /// Asserts status 0 and nothing on standard error, and returns standard output.
    #[track_caller]
    pub fn clean(self) -> String {
        assert!(self.status.success() && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    /// Asserts status 0 and only the warning that no kernel was launched, and returns standard output.
    #[track_caller]
    #[cfg(target_os = "linux")]
    pub fn unchecked(self, cause: &str) -> String {
        let is_warning =
            self.stderr.starts_with("warning: no kernel was launched") && self.stderr.lines().count() == 1;
        assert!(is_warning, "{self:#?}");
        self.ends(0, cause).stdout
    }

    /// Asserts the status, and that standard error holds `message`.
    #[track_caller]
    pub fn ends(self, status: i32, message: &str) -> Self {
        assert!(
            self.status.code() == Some(status) && self.stderr.contains(message),
            "no {message:?} in {self:#?}"
        );
        self
    }
}

/// Whether a command that the test needs works.
pub fn has(command: &[&str]) -> bool {
    let works = Command::new(command[0]).args(&command[1..]).output().is_ok_and(|ran| ran.status.success());
    if !works {
        assert!(std::env::var_os("OCLAIR_TEST_NO_SKIP").is_none(), "{command:?} does not work");
        eprintln!("skipped: {command:?} does not work");
    }
    works
}
