//! What the virtual device or the guard has found.

use std::fmt::{self, Display};

use serde::Deserialize;

use super::ThreadTag;

/// What the virtual device or the guard has found since the last call that waited. It displays with the source lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// At least one.
    pub findings: Vec<Finding>,
}

/// A defect. Repeats at one place are one finding. It displays with its source lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind as reports spell it, such as `out-of-bounds`, `data-race` or `uninitialized`.
    pub kind: String,
    /// A warning is only in a report if the option `deny-warnings` is set.
    pub severity: Severity,
    /// One line that says what happened.
    pub message: String,
    /// The kernel's name.
    pub kernel: String,
    /// How many times it happened.
    pub count: u64,
    /// Where it happened, the main place first.
    pub locations: Vec<Location>,
    /// The global id of the lowest work-item that it happened to.
    pub work_item: Option<[u64; 3]>,
    text: String,
}

/// How serious a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// What is implementation-defined, or usually harmless.
    Warning,
    /// What is undefined, or wrong on some device.
    Error,
}

/// A place in a kernel's source, or a call in the host program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's name. For source inside `kernels!` it is the Rust file.
    pub file: String,
    /// The line, from 1. It is 0 for a call without debug information, whose file is the executable.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl Report {
    pub(super) fn of(findings: impl Iterator<Item = Finding>) -> Option<Self> {
        Some(Self { findings: findings.collect() }).filter(|report| !report.findings.is_empty())
    }
}

impl Finding {
    pub(super) fn repeats(&self, other: &Self) -> bool {
        (&self.kind, self.severity, &self.kernel, &self.locations, &self.message)
            == (&other.kind, other.severity, &other.kernel, &other.locations, &other.message)
    }

    /// A driver of another version may send other fields; its text still shows the finding.
    pub(crate) fn parse(json: &[u8], text: String) -> (ThreadTag, Self) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Fields {
            kind: String,
            severity: String,
            message: String,
            kernel: String,
            count: u64,
            locations: Vec<Place>,
            work_item: Option<[u64; 3]>,
            tag: u64,
        }
        #[derive(Deserialize)]
        struct Place {
            file: String,
            line: u32,
            column: u32,
        }
        let Fields { kind, severity, message, kernel, count, locations, work_item, tag } =
            serde_json::from_slice(json).unwrap_or_default();
        let locations =
            locations.into_iter().map(|Place { file, line, column }| Location { file, line, column });
        let severity = if severity == "warning" { Severity::Warning } else { Severity::Error };
        let locations = locations.collect();
        (ThreadTag(tag), Self { kind, severity, message, kernel, count, locations, work_item, text })
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.findings.iter().map(|finding| &*finding.text).collect::<Vec<_>>().join("\n\n"))
    }
}
