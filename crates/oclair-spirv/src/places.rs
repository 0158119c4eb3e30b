//! Lines and columns, and the spans that they become.
//!
//! A span needs its file's text, and which files matter is known only at the end. Until then a span holds two
//! positions in a table of places, and [`Places::finish`] rewrites it.

use std::path::{Component, Path, PathBuf};

use oclair_ir::{Arena, FileId, Module, SourceFile, SourceKind, Span};
use rustc_hash::FxHashMap;

use crate::error::{Result, ensure};

/// A file that cannot be read gets blank lines instead. This limits them all, against a damaged module.
const MAX_BLANK_BYTES: usize = 64 << 20;

/// Greater numbers are taken to be unknown.
const MAX_LINE: u32 = 1 << 22;
const MAX_COLUMN: u32 = 1 << 12;

struct File {
    /// As the module spells it; empty for the stand-in of a function without lines.
    path: String,
    name: String,
    kind: SourceKind,
    text: Option<String>,
    /// The greatest column of each line that is used.
    widths: FxHashMap<u32, u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    file: FileId,
    line: u32,
    column: u32,
}

#[derive(Default)]
pub struct Places {
    files: Vec<File>,
    by_path: FxHashMap<PathBuf, FileId>,
    places: Vec<Place>,
    main_files: Vec<PathBuf>,
    working_folder: PathBuf,
}

impl Places {
    pub fn new(main_files: impl Iterator<Item = String>, working_folder: &Path) -> Self {
        let main_files = main_files.map(|path| normalised(&working_folder.join(path))).collect();
        Self { main_files, working_folder: working_folder.into(), ..Self::default() }
    }

    /// `text` is the file's text, if the module has it.
    pub fn file(&mut self, path: &str, text: Option<&String>) -> FileId {
        let whole = normalised(&self.working_folder.join(path));
        if let Some(&known) = self.by_path.get(&whole) {
            return known;
        }
        let kind = if self.is_library(&whole) { SourceKind::Library } else { SourceKind::User };
        let name = whole.strip_prefix(&self.working_folder).unwrap_or(&whole).to_string_lossy().into_owned();
        let id = self.add(File {
            path: path.into(),
            name,
            kind,
            text: text.cloned(),
            widths: FxHashMap::default(),
        });
        self.by_path.insert(whole, id);
        id
    }

    /// What stands for the source of a function without lines. Its columns only tell instructions apart.
    pub fn stand_in(&mut self, module: &str, function: &str) -> FileId {
        let kind = SourceKind::WithoutLines(function.into());
        self.add(File {
            path: String::new(),
            name: module.into(),
            kind,
            text: None,
            widths: FxHashMap::default(),
        })
    }

    fn add(&mut self, file: File) -> FileId {
        self.files.push(file);
        FileId::new(self.files.len() - 1)
    }

    /// Debug information does not mark system headers. A library's are in an `include` folder, and the user's own
    /// `include` folder is in one that also holds the file that was compiled.
    fn is_library(&self, path: &Path) -> bool {
        let Some(root) = path.ancestors().find(|it| it.ends_with("include")).and_then(Path::parent) else {
            return false;
        };
        let is_system = root.ends_with("usr") || root.ends_with("usr/local");
        !self.main_files.iter().any(|main| main == path || main.starts_with(root) && !is_system)
    }

    pub fn is_users(&self, file: FileId) -> bool {
        self.files[file.index()].kind == SourceKind::User
    }

    pub fn rename_stand_in(&mut self, file: FileId, function: &str) {
        if let SourceKind::WithoutLines(name) = &mut self.files[file.index()].kind {
            function.clone_into(name);
        }
    }

    pub fn is_stand_in(&self, file: FileId) -> bool {
        matches!(self.files[file.index()].kind, SourceKind::WithoutLines(_))
    }

    /// The span of what starts at a place, or for column 0 of its line. Line 0 has none.
    pub fn span(&mut self, file: FileId, line: u32, column: u32) -> Option<Span> {
        let column = if column > MAX_COLUMN { 0 } else { column };
        (1..=MAX_LINE).contains(&line).then(|| self.push(Place { file, line, column }))
    }

    /// The span of the next instruction in a stand-in.
    pub fn next_in(&mut self, file: FileId) -> Span {
        let column = self.files[file.index()].widths.get(&1).map_or(1, |last| last + 1);
        self.push(Place { file, line: 1, column })
    }

    fn push(&mut self, place: Place) -> Span {
        let width = self.files[place.file.index()].widths.entry(place.line).or_default();
        *width = place.column.max(*width);
        self.places.push(place);
        let at = self.places.len() as u32 - 1;
        Span { file: place.file, start: at, end: at }
    }

    pub fn line_of(&self, span: Span) -> (FileId, u32) {
        (span.file, self.places[span.start as usize].line)
    }

    /// `span`, extended to the end of `other` if that is later in the same file.
    pub fn extended(&self, span: Span, other: Span) -> Span {
        let end = |span: Span| (self.places[span.end as usize].line, self.places[span.end as usize].column);
        if span.file == other.file && end(other) > end(span) { Span { end: other.end, ..span } } else { span }
    }

    /// Gives the module its sources, and turns its spans into ranges of them.
    pub fn finish(self, module: &mut Module, read: &mut dyn FnMut(&str) -> Option<String>) -> Result {
        let (mut sources, mut blank_bytes) = (Arena::default(), 0);
        for File { path, name, kind, text, widths } in self.files {
            let is_wanted = !path.is_empty() && !widths.is_empty();
            let mut text = text.or_else(|| is_wanted.then(|| read(&path))?).unwrap_or_default();
            if !text.is_empty() && !text.ends_with(['\n', '\r']) {
                text.push('\n');
            }
            let first_blank = SourceFile::new("", text.as_str()).line_at(text.len() as u32);
            for line in first_blank..=widths.keys().copied().max().unwrap_or(0) {
                let width = widths.get(&line).map_or(0, |&width| width.max(1) as usize);
                blank_bytes += width + 1;
                ensure!(blank_bytes <= MAX_BLANK_BYTES, "its line numbers are too large");
                text.extend(std::iter::repeat_n(' ', width).chain(['\n']));
            }
            let id = sources.push(SourceFile::new(name, text));
            sources[id].kind = kind;
        }
        let range = |&Place { file, line, column }: &Place| {
            let (start, text) =
                sources[file].line_start(line).zip(sources[file].line(line)).unwrap_or_default();
            let (from, to) = underlined(text, column);
            (start + from as u32, start + to as u32)
        };
        let ranges: Vec<_> = self.places.iter().map(range).collect();
        module.for_each_span(|span| {
            (span.start, span.end) = (ranges[span.start as usize].0, ranges[span.end as usize].1);
            span.end = span.end.max(span.start);
        });
        module.sources = sources;
        Ok(())
    }
}

/// The path without `.` and `..`.
fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            Component::CurDir => {}
            other => result.push(other),
        }
    }
    result
}

/// The bytes to underline for a column: an operator, or a name with its subscripts, arguments and members.
fn underlined(line: &str, column: u32) -> (usize, usize) {
    let Some(column) = (column as usize).checked_sub(1) else {
        let start = line.len() - line.trim_start().len();
        return if start == line.len() { (0, start.min(1)) } else { (start, line.trim_end().len()) };
    };
    let start = line.floor_char_boundary(column);
    let rest = &line[start..];
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if !rest.starts_with(is_word) {
        let operator = rest.len() - rest.trim_start_matches(|c| "+-*/%<>=!&|^".contains(c)).len();
        return (start, start + operator.max(rest.chars().next().map_or(0, char::len_utf8)));
    }
    let (mut depth, mut end) = (0, 0);
    for (at, character) in rest.char_indices() {
        let joins =
            matches!(character, '.' | ':') || rest[at..].starts_with("->") || rest[..at].ends_with('-');
        match character {
            '[' | '(' => depth += 1,
            ']' | ')' if depth > 0 => depth -= 1,
            _ if depth == 0 && joins => continue,
            _ if depth == 0 && !is_word(character) => break,
            _ => {}
        }
        if depth == 0 {
            end = at + character.len_utf8();
        }
    }
    (start, start + end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_underlines_what_starts_there() {
        let line = "  out[f(i)].x += p->é[k - 1] * g(a,";
        for (column, text) in
            [(0, line.trim()), (3, "out[f(i)].x"), (15, "+="), (18, "p->é[k - 1]"), (33, "g")]
        {
            let (start, end) = underlined(line, column);
            assert_eq!(&line[start..end], text);
        }
    }

    #[test]
    fn headers_of_libraries_are_told_from_the_users() {
        let places = Places::new(["../src/main.cpp".into()].into_iter(), Path::new("/app/build"));
        for (path, is_library) in [
            ("/app/src/blur.hpp", false),
            ("/app/include/app/blur.hpp", false),
            ("/app/.env/include/sycl/accessor.hpp", true),
            ("/usr/include/c++/14/array", true),
        ] {
            assert_eq!(places.is_library(Path::new(path)), is_library, "{path}");
        }
    }
}
