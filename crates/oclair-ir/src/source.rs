//! Source text, and places in it.

use std::sync::{Arc, OnceLock};

use crate::{Arena, Id};

/// Names a file in [`Sources`].
pub type FileId = Id<SourceFile>;

/// Every file that a module was built from.
pub type Sources = Arena<SourceFile>;

/// A range of bytes in one file. Code from a macro's body has the span of the macro's use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The smallest span that covers both, or `self` if they lie in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// A line and a column, both counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// One file's name and text.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The name to show to the user.
    pub name: String,
    /// The text as written.
    pub text: Arc<str>,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// Wraps a file's text.
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() }
    }

    /// The line and column of the byte at `offset`.
    pub fn position(&self, offset: u32) -> Position {
        let line = self.line_at(offset);
        let before = self
            .text
            .get(self.line_starts()[line as usize - 1] as usize..offset as usize)
            .unwrap_or_default();
        Position { line, column: before.chars().count() as u32 + 1 }
    }

    /// The line of that position, without the cost of counting the characters before it.
    pub fn line_at(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The text of a line, counted from 1, without its line break.
    pub fn line(&self, line: u32) -> Option<&str> {
        let start = *self.line_starts().get(line.checked_sub(1)? as usize)?;
        self.text[start as usize..].split(['\n', '\r']).next()
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line =
                |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
            std::iter::once(0).chain((0..bytes.len()).filter(ends_line).map(|at| at as u32 + 1)).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_break_ends_one_line() {
        let file = SourceFile::new("a.cl", "a\nb\r\nc\r\u{e9}d");
        assert_eq!([1, 2, 3, 4].map(|line| file.line(line)), ["a", "b", "c", "\u{e9}d"].map(Some));
        assert_eq!(file.position(9), Position { line: 4, column: 2 });
        assert_eq!(file.line(5), None);
    }
}
