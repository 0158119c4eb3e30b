//! Reads `oclair.toml`, which holds a project's options for the command and the language server.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! The file comes with a checkout, which may not be trusted. So it can set only the options that are listed here, and
//! name only files within its own folder.

#![forbid(unsafe_code)]

mod confine;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use oclair_clc::BuildOptions;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const FILE_NAME: &str = "oclair.toml";

/// The version of the format, which a file may state.
const VERSION: &str = "1";

/// The options whose value is a file or a folder.
pub const PATHS: &[&str] =
    &["capture", "coverage", "log", "profile-html", "profile-json", "report", "sarif", "suppressions"];

/// The other options of the command that a project may set.
pub const VALUES: &[&str] = &[
    "assume-lockstep",
    "build-options",
    "capture-kernel",
    "check-api",
    "check-nan",
    "checks",
    "compute-units",
    "constant-mem-size",
    "deny-warnings",
    "devices",
    "error-exitcode",
    "explore",
    "global-mem-size",
    "inst-counts",
    "leaks",
    "like",
    "local-mem-size",
    "max-errors",
    "max-wgsize",
    "num-threads",
    "profile",
    "quick",
    "require-kernel",
    "seed",
    "sub-group-size",
    "summary",
    "timeout",
    "uniform-writes",
    "warp-size",
];

/// A project's options.
#[derive(Clone, Debug)]
pub struct Config {
    path: PathBuf,
    /// Each as the text of its flag, with its line.
    options: BTreeMap<String, (String, usize)>,
    /// The compiler's arguments for `include` and `define`.
    preprocessor: Vec<String>,
}

/// What is wrong with the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1, unless the file could not be read.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.path.display(), self.message)
    }
}

impl std::error::Error for Error {}

impl Config {
    /// Reads the nearest file in this folder or above it.
    pub fn find(folder: &Path) -> Result<Option<Self>, Error> {
        let mut candidates = folder.ancestors().map(|folder| folder.join(FILE_NAME));
        candidates.find(|path| path.is_file()).map(Self::read).transpose()
    }

    /// The file that it came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An option by its flag's name, as the text that the flag would take. Paths are absolute.
    pub fn option(&self, name: &str) -> Option<String> {
        self.options.get(name).map(|(text, _)| text.clone())
    }

    /// An error at the line that sets an option.
    pub fn error(&self, name: &str, cause: &str) -> Error {
        let line = self.options.get(name).map(|&(_, line)| line);
        Error { path: self.path.clone(), line, message: format!("`{name}`: {cause}") }
    }

    /// All arguments for the compiler.
    pub fn build_options(&self) -> Vec<String> {
        let others =
            BuildOptions::split(&self.option("build-options").unwrap_or_default()).unwrap_or_default();
        [self.preprocessor.clone(), others].concat()
    }

    /// The arguments for the compiler that `include` and `define` make, as one string of options.
    pub fn preprocessor_options(&self) -> String {
        BuildOptions::join(&self.preprocessor)
    }

    fn read(path: PathBuf) -> Result<Self, Error> {
        let fail = |line, message| Error { path: path.clone(), line, message };
        let unreadable = |error: std::io::Error| fail(None, error.to_string());
        let text = oclair_clc::files::read_source(&path).map_err(unreadable)?;
        let folder = path.parent().unwrap_or(&path).canonicalize().map_err(unreadable)?;
        let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let table = DeTable::parse(&text)
            .map_err(|error| fail(error.span().map(|span| line_at(span.start)), error.message().into()))?;
        let mut config = Self { path: path.clone(), options: BTreeMap::new(), preprocessor: Vec::new() };
        for (key, value) in table.get_ref() {
            let (name, line) = (key.get_ref(), line_at(key.span().start));
            config
                .set(name, value.get_ref(), line, &folder)
                .map_err(|cause| fail(Some(line), format!("`{name}`: {cause}")))?;
        }
        Ok(config)
    }

    fn set(&mut self, name: &str, value: &DeValue, line: usize, folder: &Path) -> Result<(), String> {
        let text = match name {
            "version" if scalar(value)? == VERSION => return Ok(()),
            "version" => return Err(format!("this oclair reads version {VERSION} of the format")),
            "include" => {
                for include in list(value)? {
                    self.preprocessor.push(format!("-I{}", confine::resolve(folder, &include)?));
                }
                return Ok(());
            }
            "define" => {
                for (name, body) in value.as_table().ok_or("expected a table, such as { N = 4 }")? {
                    self.preprocessor.push(definition(name.get_ref(), body.get_ref())?);
                }
                return Ok(());
            }
            "build-options" => check_build_options(list(value)?.join(" "))?,
            "like" => {
                // A preset's name has neither.
                let device = scalar(value)?;
                if device.contains(['.', '/', '\\']) {
                    confine::resolve(folder, &device)?
                } else {
                    preset(device)?
                }
            }
            "plugins" => return Err("a project may not load plugins; pass --plugins instead".into()),
            _ if PATHS.contains(&name) => confine::resolve(folder, &scalar(value)?)?,
            _ if VALUES.contains(&name) => list(value)?.join(","),
            _ => return Err("this is not an option that a project can set".into()),
        };
        self.options.insert(name.into(), (text, line));
        Ok(())
    }
}

/// The names that `--like` does not take for a file.
pub const PRESETS: [&str; 4] = ["minimum", "h100", "intel-cpu", "pocl"];

fn preset(name: String) -> Result<String, String> {
    if PRESETS.contains(&name.as_str()) {
        return Ok(name);
    }
    Err(format!("expected {}, or a file such as `./{name}`", PRESETS.join(", ")))
}

fn scalar(value: &DeValue) -> Result<String, String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Boolean(is_on) => Ok(u8::from(*is_on).to_string()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map(|it| it.to_string())
            .map_err(|error| error.to_string()),
        DeValue::Float(number) => Ok(number.as_str().into()),
        _ => Err(format!("expected a string, a number or a boolean, found {}", value.type_str())),
    }
}

/// One value, or an array of them.
fn list(value: &DeValue) -> Result<Vec<String>, String> {
    match value {
        DeValue::Array(items) => items.iter().map(Spanned::get_ref).map(scalar).collect(),
        _ => Ok(vec![scalar(value)?]),
    }
}

fn definition(name: &str, body: &DeValue) -> Result<String, String> {
    let argument = format!("-D{name}={}", scalar(body)?);
    if argument.contains(['\n', '\r']) || argument.ends_with('\\') {
        return Err(format!("the macro `{name}` is not one whole line"));
    }
    Ok(argument)
}

/// Refuses those that name a file. A vendor's own options may, and so may clang's `-Wp,` and `-Wl,`.
fn check_build_options(text: String) -> Result<String, String> {
    let options = BuildOptions::parse(&text).map_err(|error| error.to_string())?;
    if !options.include_dirs.is_empty() {
        return Err("list the folders of `-I` under the key `include`".into());
    }
    match options.warnings.iter().find(|warning| warning.contains(',')) {
        Some(warning) => Err(format!("`-W{warning}` is not a warning")),
        None => Ok(text),
    }
}
