//! Finding, entering and leaving files.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use oclair_ir::{FileId, SourceFile, Sources};

use super::lexer::Lexer;
use super::{PreprocessError, Preprocessor, error_at};
use crate::sema::{Meaning, Resolved};
use crate::token::{Location, Punct, Symbol, Token, TokenKind};
use crate::{IncludedFile, limits};

/// A file that has been read.
pub(super) struct File {
    pub id: FileId,
    /// Whether it has `#pragma once`.
    pub once: bool,
    /// The macro that, when defined, makes the whole file empty.
    guard: Option<Symbol>,
}

impl File {
    pub fn new(name: &str, text: &str, sources: &mut Sources) -> Self {
        Self { id: sources.push(SourceFile::new(name, text)), once: false, guard: None }
    }
}

/// How far a file has kept to the shape `#ifndef X ... #endif`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IncludeGuard {
    NothingYet,
    Open(Symbol),
    Closed(Symbol),
    Unguarded,
}

/// One reading of a file.
pub(super) struct IncludeFrame {
    pub lexer: Lexer<Arc<str>>,
    /// The index in [`Preprocessor::files`]; `None` for the definitions that come before the main file.
    pub file: Option<usize>,
    /// How many conditionals were open at its start.
    pub outer_conditionals: usize,
    pub guard: IncludeGuard,
    /// What `#line` adds to line numbers.
    pub line_shift: i64,
    /// The string with which `#line` renamed the file.
    pub presumed_name: Option<Symbol>,
}

impl IncludeFrame {
    pub fn new(text: Arc<str>, id: FileId, file: Option<usize>, outer_conditionals: usize) -> Self {
        let lexer = Lexer::new(text, id);
        Self {
            lexer,
            file,
            outer_conditionals,
            guard: IncludeGuard::NothingYet,
            line_shift: 0,
            presumed_name: None,
        }
    }

    /// Notes a token, or a directive other than the guard's own.
    pub fn saw_content(&mut self) {
        if !matches!(self.guard, IncludeGuard::Open(_)) {
            self.guard = IncludeGuard::Unguarded;
        }
    }
}

/// The operand of `#include`.
pub(super) struct Header {
    name: String,
    is_quoted: bool,
    location: Location,
}

impl Header {
    /// `spelling` has its quotes or brackets.
    fn new(spelling: &str, location: Location) -> Self {
        Self { name: spelling[1..spelling.len() - 1].into(), is_quoted: spelling.starts_with('"'), location }
    }
}

impl Preprocessor<'_> {
    /// The next token of the files, after any directives.
    pub(super) fn next_from_file(&mut self) -> Token {
        loop {
            let starts_line = self.frame.lexer.starts_line;
            let token = self.next_in_line();
            match token.kind {
                TokenKind::End if self.frame.lexer.next_line() || self.leave_file() => {}
                TokenKind::End => return token,
                TokenKind::Punct(Punct::Hash) if starts_line => {
                    let for_parser = self.directive();
                    if self.diagnostics.should_stop() {
                        return super::end_token(token.location);
                    } else if let Some(token) = for_parser {
                        return token;
                    }
                }
                _ => {
                    self.frame.saw_content();
                    return token;
                }
            }
        }
    }

    pub(super) fn next_in_line(&mut self) -> Token {
        self.frame.lexer.next(&mut self.unit.symbols)
    }

    /// Goes back to the including file, if there is one.
    fn leave_file(&mut self) -> bool {
        if let Some(start) = self.frame.lexer.unclosed_comment.take() {
            self.diagnostics.fatal(start, "unterminated `/*` comment");
        }
        for open in self.conditionals.drain(self.frame.outer_conditionals..) {
            self.diagnostics.error(open.location, "unterminated conditional directive");
        }
        if let (IncludeGuard::Closed(name), Some(file)) = (self.frame.guard, self.frame.file) {
            self.files[file].guard = Some(name);
        }
        self.outer_frames.pop().map(|outer| self.frame = outer).is_some()
    }

    /// Handles `#include`, or with `skips_own_file` `#include_next`.
    pub(super) fn include(&mut self, skips_own_file: bool) -> Result<(), PreprocessError> {
        let header = match self.frame.lexer.header_name() {
            Some((spelling, span)) => {
                self.expect_end_of_directive("include");
                Header::new(&spelling, span.into())
            }
            None => self.with_rest_of_line(Self::header_from_tokens)?,
        };
        self.frame.lexer.skip_line();
        match self.find(&header, skips_own_file) {
            Some(file) => {
                let meaning = Meaning::Header(self.files[file].id);
                let resolved = Resolved { name: None, declared: None, meaning };
                self.unit.uses.extend(self.dialect.is_indexed.then_some((header.location, resolved)));
                self.enter(file, header.location);
            }
            None => {
                self.diagnostics.error(header.location, format!("`{}` file not found", header.name));
                self.diagnostics.stop_reporting();
            }
        }
        Ok(())
    }

    /// Reads a header's name from tokens that macros may have made.
    pub(super) fn header_from_tokens(&mut self) -> Result<Header, PreprocessError> {
        const EXPECTED: &str = "expected \"FILENAME\" or <FILENAME>";
        let mut token = self.next();
        let start = token.location;
        let mut spelling = self.spelling(&token).to_owned();
        if token.is(Punct::Less) {
            while !token.is(Punct::Greater) {
                token = self.next();
                if token.kind == TokenKind::End {
                    return error_at(&token, EXPECTED);
                }
                spelling.extend([if token.has_leading_space { " " } else { "" }, self.spelling(&token)]);
            }
        } else if !matches!(token.kind, TokenKind::String(_)) || !spelling.starts_with('"') {
            return error_at(&token, EXPECTED);
        }
        Ok(Header::new(&spelling, start.to(token.location)))
    }

    /// The index in `files` of the header, which is read if it is new.
    pub(super) fn find(&mut self, header: &Header, skips_own_file: bool) -> Option<usize> {
        let own_name = self.unit.sources[self.frame.lexer.here().file].name.clone();
        let own_folder = Path::new(&own_name).parent().filter(|_| header.is_quoted && !skips_own_file);
        let given = self.dialect.options.include_dirs.iter().map(Path::new);
        let paths = own_folder.into_iter().chain(given).chain([Path::new("")]);
        let mut paths: Vec<_> = paths.map(|folder| joined(folder, &header.name)).collect();
        if skips_own_file
            && let Some(own) = paths.iter().position(|path| Path::new(path) == Path::new(&own_name))
        {
            paths.drain(..=own);
        }
        paths.iter().find_map(|path| self.load(path, header))
    }

    fn load(&mut self, path: &str, header: &Header) -> Option<usize> {
        if let Some(&known) = self.paths.get(path) {
            return known;
        }
        let text = self.includes.read(path).unwrap_or_else(|error| {
            self.diagnostics.fatal(header.location, format!("cannot read `{path}`: {error}"));
            None
        });
        let file = text.map(|text| {
            let file = self.file_at(path, &text);
            let text = self.unit.sources[self.files[file].id].text.clone();
            self.unit.included.push(IncludedFile { name: header.name.clone(), path: path.into(), text });
            file
        });
        self.paths.insert(path.into(), file);
        file
    }

    /// The index of a file, which may have been read under another spelling of `path`. `#pragma once` must see
    /// through that.
    fn file_at(&mut self, path: &str, text: &str) -> usize {
        let alike = self.files_by_normal_path.entry(normalized(path)).or_default();
        let known = alike.iter().copied().find(|&file| &*self.unit.sources[self.files[file].id].text == text);
        known.unwrap_or_else(|| {
            alike.push(self.files.len());
            self.files.push(File::new(path, text, &mut self.unit.sources));
            self.files.len() - 1
        })
    }

    fn enter(&mut self, index: usize, location: Location) {
        let file = &self.files[index];
        if file.once || file.guard.is_some_and(|name| self.definition(name).is_some()) {
            return;
        }
        let (id, text) = (file.id, self.unit.sources[file.id].text.clone());
        self.usage.inclusions += 1;
        if self.outer_frames.len() == limits::INCLUDE_DEPTH {
            let message = format!("`#include` nests deeper than the limit of {}", limits::INCLUDE_DEPTH);
            return self.diagnostics.fatal(location, message);
        } else if self.usage.inclusions > limits::INCLUSIONS {
            let message = format!("files are included more than the limit of {} times", limits::INCLUSIONS);
            return self.diagnostics.fatal(location, message);
        }
        self.charge_source_bytes(text.len(), location);
        let inner = IncludeFrame::new(text, id, Some(index), self.conditionals.len());
        self.outer_frames.push(std::mem::replace(&mut self.frame, inner));
    }

    pub(super) fn charge_source_bytes(&mut self, bytes: usize, location: Location) {
        self.usage.source_bytes += bytes;
        if self.usage.source_bytes > limits::SOURCE_BYTES {
            let message =
                format!("the source is larger than the limit of {} MiB", limits::SOURCE_BYTES >> 20);
            self.diagnostics.fatal(location, message);
        }
    }
}

/// The path without its `.` and `..` steps.
pub(super) fn normalized(path: &str) -> PathBuf {
    let mut result = PathBuf::new();
    for step in Path::new(path).components().filter(|&step| step != Component::CurDir) {
        if step == Component::ParentDir && result.file_name().is_some() {
            result.pop();
        } else {
            result.push(step);
        }
    }
    result
}

/// With `/` on every system, since the headers that a client hands over in memory are found by their exact names.
fn joined(folder: &Path, name: &str) -> String {
    if folder.as_os_str().is_empty() {
        return name.into();
    }
    folder.join(name).to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
