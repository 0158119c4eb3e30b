//! Source text, and places in it.

use std::ops::Range;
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
    /// Whose code it is.
    pub kind: SourceKind,
    line_starts: OnceLock<Vec<u32>>,
    /// Sorted by offset.
    line_directives: Vec<LineDirective>,
    /// For a text that is no file itself. Clones share the result of the search.
    excerpts: Option<(FindExcerpts, Arc<OnceLock<Vec<Excerpt>>>)>,
}

/// Whose code a [`SourceFile`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// The user's own.
    User,
    /// A library's header. A finding in it is shown at the user's call.
    Library,
    /// It stands for this function, which was compiled without lines. Its text is blank, and its places are on
    /// line 0, with a column for each instruction.
    WithoutLines(String),
}

/// What a `#line` says about the lines after it.
#[derive(Clone, Debug)]
pub struct LineDirective {
    /// Where the directive ends.
    pub offset: u32,
    /// What to add to the number of a line.
    pub shift: i64,
    /// The file's name, if this directive or an earlier one gave it.
    pub name: Option<String>,
}

/// A part of a text that was copied from a file.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// Its bytes in the text.
    pub range: Range<u32>,
    /// The file.
    pub original: Arc<SourceFile>,
    /// Where it starts in the file.
    pub offset: u32,
}

/// Finds the excerpts in a text, in order.
pub type FindExcerpts = fn(&str) -> Vec<Excerpt>;

/// A range of one line as its author knows it: by what `#line` says, or in the file that it was copied from.
#[derive(Clone, Copy, Debug)]
pub struct PresumedPlace<'a> {
    /// The file's name.
    pub file: &'a str,
    /// The first character.
    pub start: Position,
    /// One past the last character.
    pub end_column: u32,
    /// The text of the line.
    pub text: &'a str,
    /// The file that has this very line, unless `#line` has made up its name or its number.
    pub source: Option<&'a SourceFile>,
}

impl SourceFile {
    /// Wraps a file's text.
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        let (name, text) = (name.into(), text.into());
        let (kind, line_starts) = (SourceKind::User, OnceLock::new());
        Self { name, text, kind, line_starts, line_directives: Vec::new(), excerpts: None }
    }

    /// Has `find` say where the text came from, once a place in it is to be shown.
    pub fn find_excerpts_with(&mut self, find: FindExcerpts) {
        self.excerpts = Some((find, Arc::default()));
    }

    /// Records a `#line`. Of several readings of one header, the first counts.
    pub fn add_line_directive(&mut self, directive: LineDirective) {
        if let Err(at) = self.line_directives.binary_search_by_key(&directive.offset, |known| known.offset) {
            self.line_directives.insert(at, directive);
        }
    }

    /// The place to show for a range of bytes, cut off at the end of its first line.
    pub fn presumed(&self, range: Range<u32>) -> PresumedPlace<'_> {
        if let SourceKind::WithoutLines(_) = self.kind {
            let start = Position { line: 0, column: range.start + 1 };
            return PresumedPlace {
                file: &self.name,
                start,
                end_column: start.column,
                text: "",
                source: None,
            };
        }
        let directive = self.directive_before(range.start);
        let name = directive.and_then(|directive| directive.name.as_deref());
        let excerpt = if name.is_none() { self.excerpt_at(range.start) } else { None };
        let shifted = |place: PresumedPlace<'_>| {
            let line = directive.map(|directive| directive.apply(self.line_at(range.start)));
            Position { line: line.unwrap_or(place.start.line), ..place.start }
        };
        let Some(excerpt) = excerpt else {
            let place = self.physical(range.clone());
            let source = place.source.filter(|_| directive.is_none());
            return PresumedPlace {
                file: name.unwrap_or(&self.name),
                start: shifted(place),
                source,
                ..place
            };
        };
        let in_original = |offset: u32| {
            let other = self.excerpt_at(offset).filter(|it| Arc::ptr_eq(&it.original, &excerpt.original))?;
            Some(other.offset + (offset - other.range.start))
        };
        let start = excerpt.offset + (range.start - excerpt.range.start);
        let last = range.end.checked_sub(1).filter(|&last| last >= range.start).and_then(in_original);
        let place = excerpt.original.physical(start..last.map_or(start, |last| start.max(last + 1)));
        // A `#line` that the host put before the file only tries to restore the file's own numbers.
        match directive.and_then(|directive| self.last_word_before(directive.offset)).and_then(in_original) {
            Some(_) => PresumedPlace { start: shifted(place), source: None, ..place },
            None => place,
        }
    }

    /// Each line for which a `#line` has named a file: its own number, that file, and its number there.
    pub fn renamed_lines(&self) -> impl Iterator<Item = (u32, &str, u32)> {
        let starts = if self.line_directives.is_empty() { &[] } else { self.line_starts() };
        (1..).zip(starts).filter_map(|(line, &start)| {
            let directive = self.directive_before(start)?;
            Some((line, directive.name.as_deref()?, directive.apply(line)))
        })
    }

    fn physical(&self, range: Range<u32>) -> PresumedPlace<'_> {
        let (start, end) = (self.position(range.start), self.position(range.end));
        let text = self.line(start.line).unwrap_or_default();
        let end_column = if end.line == start.line { end.column } else { text.chars().count() as u32 + 1 };
        PresumedPlace { file: &self.name, start, end_column, text, source: Some(self) }
    }

    fn directive_before(&self, offset: u32) -> Option<&LineDirective> {
        self.line_directives[..self.line_directives.partition_point(|it| it.offset < offset)].last()
    }

    fn last_word_before(&self, offset: u32) -> Option<u32> {
        (self.text.get(..offset as usize)?.trim_end().len() as u32).checked_sub(1)
    }

    fn excerpt_at(&self, offset: u32) -> Option<&Excerpt> {
        let (find, found) = self.excerpts.as_ref()?;
        // Not `get_or_init`, whose lock a forked child could inherit held.
        if found.get().is_none() {
            let _ = found.set(find(&self.text));
        }
        let all = found.get()?;
        all.get(all.partition_point(|it| it.range.end <= offset)).filter(|it| it.range.contains(&offset))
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

    /// The offset of a line, counted from 1.
    pub fn line_start(&self, line: u32) -> Option<u32> {
        self.line_starts().get(line.checked_sub(1)? as usize).copied()
    }

    /// The text of a line, counted from 1, without its line break.
    pub fn line(&self, line: u32) -> Option<&str> {
        let start = self.line_start(line)?;
        let end = self.line_starts().get(line as usize).map_or(self.text.len(), |&next| next as usize);
        Some(self.text[start as usize..end].trim_end_matches(['\n', '\r']))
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

impl LineDirective {
    fn apply(&self, line: u32) -> u32 {
        (i64::from(line) + self.shift).clamp(1, i32::MAX.into()) as u32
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
