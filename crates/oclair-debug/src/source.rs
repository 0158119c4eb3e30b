//! Finds the statements that a user means by a line or a function.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::stepping::Frame;
use oclair_ir::{FileId, Module, Op, SourceFile, Span, Terminator};

/// A file as the user knows it. A host program passes its source as a string, so only the text can tell that
/// `input.cl` is this file.
#[derive(Clone, Debug, PartialEq)]
pub struct UserFile {
    pub path: PathBuf,
    text: Option<Arc<str>>,
    /// Whether it was taken from a program. It then matches only a source with exactly its text.
    is_program_source: bool,
}

/// Where a breakpoint is.
#[derive(Clone, Debug)]
pub enum Location {
    Line(UserFile, u32),
    Function(String),
}

impl UserFile {
    pub fn on_disk(path: &Path) -> Self {
        let text = path.is_file().then(|| oclair_clc::files::read_source(path).ok()).flatten();
        Self { path: path.into(), text: text.map(Arc::from), is_program_source: false }
    }

    pub fn of_program(source: &SourceFile) -> Self {
        Self { path: source.name.clone().into(), text: Some(source.text.clone()), is_program_source: true }
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// What to add to a line of this file to get the line of `source`, if one holds the other: a program may put
    /// text around a file, or have its kernel in a string.
    pub fn line_offset_in(&self, source: &SourceFile) -> Option<i64> {
        let text = self.text.as_ref()?;
        if self.is_program_source {
            return (*text == source.text).then_some(0);
        }
        let lines_before = |part: &str, whole: &str| {
            let count = |text: &str| text.matches('\n').count() as i64;
            let start = whole.find(Some(part.trim()).filter(|it| !it.is_empty())?)?;
            Some(count(&whole[..start]) - count(&part[..part.len() - part.trim_start().len()]))
        };
        let [ours, theirs] = [text, &source.text].map(|text| text.replace("\r\n", "\n"));
        // PyOpenCL adds a declaration of its own, after the last function.
        let functions = theirs.rfind('}').map_or(&theirs[..], |end| &theirs[..=end]);
        lines_before(&ours, &theirs).or_else(|| lines_before(functions, &ours).map(|lines| -lines))
    }
}

impl Location {
    /// The line that a `#line` has given this file and number.
    pub fn renamed_line(module: &Module, name: &str, number: u32) -> Option<Self> {
        module.sources.values().find_map(|source| {
            // A `#line` is itself the last line of what comes before it, so a later match is better.
            let lines = source.renamed_lines().filter(|it| it.2 == number && Path::new(it.1).ends_with(name));
            Some(Self::Line(UserFile::of_program(source), lines.last()?.0))
        })
    }

    /// The first statement of the place in each function that has one. A line without a statement stands for the
    /// next one in its function, or for the closing brace.
    pub fn statements(&self, module: &Module) -> Vec<Frame> {
        match self {
            Location::Function(name) => first_statements(module, |function, _| function.name == *name),
            Location::Line(file, line) => {
                let lines = module.sources.iter().filter_map(|(id, source)| {
                    Some((id, u32::try_from(i64::from(*line) + file.line_offset_in(source)?).ok()?))
                });
                lines.flat_map(|(id, line)| statements_from(module, id, line)).collect()
            }
        }
    }
}

fn statements_from(module: &Module, file: FileId, line: u32) -> Vec<Frame> {
    first_statements(module, |function, span| {
        span.file == file && (line_of(module, function.span)..=line_of(module, span)).contains(&line)
    })
}

fn first_statements(module: &Module, is_wanted: impl Fn(&oclair_ir::Function, Span) -> bool) -> Vec<Frame> {
    let first = module.functions.iter().filter_map(|(id, function)| {
        let marks = function.instructions.values().filter(|it| matches!(it.op, Op::Statement));
        let ends = function.blocks.values().filter(|it| matches!(it.terminator, Terminator::Return(_)));
        let span = marks
            .map(|it| it.span)
            .chain(ends.map(|it| it.span))
            .filter(|&span| is_wanted(function, span))
            .min()?;
        Some(Frame { function: id, span })
    });
    first.collect()
}

pub fn line_of(module: &Module, span: Span) -> u32 {
    module.sources[span.file].position(span.start).line
}
