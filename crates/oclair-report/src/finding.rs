//! One defect, with all that is needed to show it.

use std::collections::BTreeSet;

use oclair_ir::{Position, SourceKind, Sources, Span};
use serde::{Deserialize, Serialize};

/// What sort of defect a [`Finding`] is. It displays as it is spelled in reports.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
    strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// An access outside the buffer, array, member array or row that the pointer came from.
    OutOfBounds,
    /// An access through a null pointer.
    NullPointer,
    /// An access at an address that is not a multiple of its type's alignment.
    Misaligned,
    /// A write to a read-only buffer, or a read from a write-only one.
    AccessFlags,
    /// An integer division or remainder by zero.
    DivisionByZero,
    /// Two accesses to one place, one of them a write, that nothing orders.
    DataRace,
    /// A barrier that only part of a work-group reaches.
    BarrierDivergence,
    /// A group copy with differing arguments, never waited for, or whose data is touched too early.
    AsyncCopy,
    /// An uninitialised value decides a branch or an address, or is stored to global memory.
    Uninitialized,
    /// A wrong use of the host API.
    ApiMisuse,
    /// An object that was never released.
    Leak,
    /// A launch that ran past the time limit.
    Timeout,
    /// Signed integer overflow, or a conversion from floating point that does not fit.
    Overflow,
    /// A built-in function that is called outside the conditions that the specification gives it.
    BuiltinMisuse,
    /// A use of a variable after its block or function has ended.
    DanglingPointer,
    /// A NaN or an infinity that is made from finite values.
    Nan,
    /// A kernel that was to be checked did not run.
    Unchecked,
    /// A failed assertion in a kernel, a trap, or code that is marked as unreachable.
    Assertion,
}

/// Whether a [`Finding`] fails the run.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// What is implementation-defined, or usually harmless.
    Warning,
    /// What is undefined, or wrong on some device.
    #[default]
    Error,
}

impl Severity {
    /// Whether a finding of this severity fails the run.
    pub fn fails(self, deny_warnings: bool) -> bool {
        self == Self::Error || deny_warnings
    }
}

/// A defect. Repeats at one place are one finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What sort of defect it is.
    pub kind: Kind,
    /// Reports from before this field existed have only errors.
    #[serde(default)]
    pub severity: Severity,
    /// One line that says what happened.
    pub message: String,
    /// The kernel's name; empty for a defect of the host program.
    pub kernel: String,
    /// The kernels of other names that have it too, in [variants](crate::Variants) of the program.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub other_kernels: BTreeSet<String>,
    /// Tells the programs of one run apart. Reports leave it out, since generated source can differ between runs.
    #[serde(default, skip_serializing)]
    pub program: Option<u64>,
    /// The named threads that launched the kernel. Rust's test harness names a thread after its test.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub threads: BTreeSet<String>,
    /// How many times it happened.
    pub count: u64,
    /// Where it happened, the main place first.
    pub locations: Vec<Location>,
    /// The global id of the lowest work-item that it happened to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work_item: Option<[u64; 3]>,
    /// More facts, such as the calls that led there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A likely remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Finding {
    /// An error that happened once, at no place yet.
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            message: message.into(),
            kernel: String::new(),
            other_kernels: BTreeSet::new(),
            program: None,
            threads: BTreeSet::new(),
            count: 1,
            locations: Vec::new(),
            work_item: None,
            notes: Vec::new(),
            help: None,
        }
    }

    /// Rewords a write to a read-only buffer, if that is `parameter` and Rust passed it by `&`.
    pub fn blame_shared_reference(&mut self, parameter: &str) {
        if self.kind == Kind::AccessFlags
            && self.message.ends_with(&format!("read-only buffer `{parameter}`"))
            && let Some(place) = self.locations.first_mut()
        {
            place.label = format!("`{parameter}` was passed by `&`");
            self.help = Some("declare the parameter without `const`, and pass `&mut`".into());
        }
    }

    /// Whether one of its places is in a kernel's source.
    pub fn is_in_kernel_source(&self) -> bool {
        self.locations.iter().any(|at| !at.host)
    }
}

/// A range of one source line. It carries the line's text, so a finding can be shown without its program.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// The line, counted from 1. It is 0 for code without debug information, whose file is its executable,
    /// library or SPIR-V module.
    pub line: u32,
    /// The first character, counted from 1.
    pub column: u32,
    /// One past the last character.
    pub end_column: u32,
    /// The text of the line or, if that is very long, of the part around the range.
    pub source: String,
    /// How many characters of the line come before `source`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub source_offset: u32,
    /// The label to show under the range.
    pub label: String,
    /// Whether it is a call in the host program.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub host: bool,
    /// The function that it is in, if its line is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Where it is in the text that the compiler got, if `#line` or a recognised file makes that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiled_as: Option<CompiledPlace>,
}

/// A position in the text that the compiler got.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CompiledPlace {
    /// The text's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// A program that is all on one line would otherwise be copied into each of its findings.
const MAX_SOURCE_CHARS: usize = 1536;

/// The part of a line that a location keeps, and how many characters come before it. Near columns mostly get the same.
fn part_around(line: &str, column: u32) -> (&str, u32) {
    const STEP: usize = MAX_SOURCE_CHARS / 3;
    fn after(text: &str, count: usize) -> &str {
        let mut rest = text.chars();
        count.checked_sub(1).map(|last| rest.nth(last));
        rest.as_str()
    }
    if after(line, MAX_SOURCE_CHARS).is_empty() {
        return (line, 0);
    }
    let skipped = (column as usize / STEP).saturating_sub(1) * STEP;
    let rest = after(line, skipped);
    (&rest[..rest.len() - after(rest, MAX_SOURCE_CHARS).len()], skipped as u32)
}

impl Location {
    /// The place of `span`, cut off at the end of its first line.
    pub fn new(sources: &Sources, span: Span, label: impl Into<String>) -> Self {
        let file = &sources[span.file];
        let (place, own) = (file.presumed(span.start..span.end), file.position(span.start));
        let compiled = || CompiledPlace { file: file.name.clone(), line: own.line, column: own.column };
        let (source, source_offset) = part_around(place.text, place.start.column);
        let function =
            if let SourceKind::WithoutLines(name) = &file.kind { Some(name.clone()) } else { None };
        let is_moved = function.is_none() && (place.file, place.start) != (&file.name, own);
        Self {
            file: place.file.into(),
            line: place.start.line,
            column: place.start.column,
            end_column: place.end_column,
            source: source.into(),
            source_offset,
            label: label.into(),
            compiled_as: is_moved.then(compiled),
            function,
            ..Self::default()
        }
    }

    /// The characters of `source` that come before a column.
    pub(crate) fn source_before(&self, column: u32) -> impl Iterator<Item = char> {
        self.source.chars().take(column.saturating_sub(self.source_offset).saturating_sub(1) as usize)
    }

    /// The file and the position in the text that the compiler got.
    pub fn as_compiled(&self) -> (&str, Position) {
        match &self.compiled_as {
            Some(at) => (&at.file, Position { line: at.line, column: at.column }),
            None => (&self.file, Position { line: self.line, column: self.column }),
        }
    }
}
