//! A source and every file that it may include, whichever way a device's `#if`s go.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use oclair_clc::Includes;
use oclair_clc::files::{FileSystem, read_source};
use proc_macro2::TokenStream;
use quote::quote;

use crate::inline;
use crate::input::Source;

pub struct Bundle {
    /// The main file comes first.
    pub files: Vec<File>,
    /// The folder of the crate's manifest.
    root: PathBuf,
    include_folders: Vec<String>,
}

pub struct File {
    /// Its path from the root, so that the binary does not depend on where it was built.
    pub name: String,
    /// Its text, where each `#include` of a known file has been given that file's `name`.
    pub text: String,
    is_on_disk: bool,
}

impl Bundle {
    pub fn gather(source: &Source, root: PathBuf, include_folders: Vec<String>) -> Result<Self, String> {
        let inline =
            |text| File { name: normalize(Path::new(&source.span().file())), text, is_on_disk: false };
        let main = match source {
            Source::String(literal) => inline(inline::from_string(literal)),
            Source::Tokens(block) => inline(inline::from_tokens(block)),
            Source::File(path) => {
                let (name, path) = (normalize(Path::new(&path.value())), root.join(path.value()));
                let text = read_source(&path).map_err(|error| {
                    let help = "paths start at the crate's Cargo.toml; for OpenCL C in a string, write `source(\"...\")`";
                    format!("cannot read {}: {error}\nhelp: {help}", path.display())
                })?;
                File { name, text, is_on_disk: true }
            }
        };
        let mut bundle = Self { files: vec![main], root, include_folders };
        let mut next = 0;
        while next < bundle.files.len() {
            bundle.files[next].text = bundle.resolve_includes(next)?;
            next += 1;
        }
        Ok(bundle)
    }

    pub fn by_name(&self) -> BTreeMap<String, String> {
        self.files.iter().map(|file| (file.name.clone(), file.text.clone())).collect()
    }

    /// Items that make cargo rebuild when a file changes.
    pub fn watch(&self) -> TokenStream {
        let on_disk = self.files.iter().filter(|file| file.is_on_disk);
        let paths = on_disk.map(|file| self.root.join(&file.name).to_string_lossy().into_owned());
        quote!(#(const _: &[::core::primitive::u8] = ::core::include_bytes!(#paths);)*)
    }

    /// One text with the includes in place, since drivers differ in how they take headers.
    pub fn flatten(&self) -> String {
        let mut text = String::new();
        self.append(0, &mut Vec::new(), &mut text);
        text
    }

    fn resolve_includes(&mut self, index: usize) -> Result<String, String> {
        let (original, mut text) = (self.files[index].text.clone(), String::new());
        for line in lines(&original) {
            let found =
                line.included().map(|name| Ok::<_, String>((name, self.find(name, index)?))).transpose()?;
            match found {
                Some((spelled, Some(name))) => {
                    text += &line.text.replacen(spelled, &format!("\"{name}\""), 1)
                }
                _ => text += line.text,
            }
        }
        Ok(text)
    }

    /// The name of the file that `spelled`, with its quotes or brackets, stands for. It is read if it is new.
    fn find(&mut self, spelled: &str, includer: usize) -> Result<Option<String>, String> {
        let includer = &self.files[includer];
        let beside =
            Path::new(&includer.name).parent().filter(|_| includer.is_on_disk && spelled.starts_with('"'));
        let folders =
            beside.into_iter().chain(self.include_folders.iter().map(Path::new)).chain([Path::new("")]);
        let names: Vec<_> =
            folders.map(|folder| normalize(&folder.join(&spelled[1..spelled.len() - 1]))).collect();
        for name in names {
            if self.files.iter().any(|file| file.name == name) {
                return Ok(Some(name));
            }
            let read = FileSystem.read(&self.root.join(&name).to_string_lossy());
            if let Some(text) = read.map_err(|error| format!("cannot read {name}: {error}"))? {
                self.files.push(File { name: name.clone(), text, is_on_disk: true });
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// `open` holds the files that are being appended. One that includes itself must have a guard, or it would
    /// not have compiled, so it is left out.
    fn append(&self, index: usize, open: &mut Vec<usize>, out: &mut String) {
        let File { name, text, .. } = &self.files[index];
        let is_once = |line: &Line| {
            line.directive().is_some_and(|(word, rest)| word == "pragma" && rest.starts_with("once"))
        };
        let has_once = lines(text).any(|line| is_once(&line));
        if has_once {
            let _ = writeln!(out, "#ifndef OCLAIR_ONCE_{index}\n#define OCLAIR_ONCE_{index}");
        }
        open.push(index);
        // A `#line` in a branch that is skipped does not count, so each branch after an include needs its own.
        let (mut needs_number, mut has_included) = (true, false);
        for (number, line) in (1..).zip(lines(text)) {
            if needs_number && !line.is_continuation {
                let _ = writeln!(out, "#line {number} \"{name}\"");
                needs_number = false;
            }
            let quoted = line.included().map(|spelled| &spelled[1..spelled.len() - 1]);
            if let Some(included) = self.files.iter().position(|file| Some(&*file.name) == quoted) {
                if !open.contains(&included) {
                    self.append(included, open, out);
                }
                // What follows the name can open a comment.
                *out += line.text.splitn(3, '"').last().unwrap_or_default();
                (needs_number, has_included) = (true, true);
            } else {
                *out += if is_once(&line) {
                    line.text.split_once("once").unwrap_or_default().1
                } else {
                    line.text
                };
                needs_number |= has_included
                    && line.directive().is_some_and(|(word, _)| matches!(word, "else" | "elif" | "endif"));
            }
        }
        open.pop();
        *out += if has_once { "\n\n#endif\n" } else { "\n\n" };
    }
}

/// With `/` on every system, and without `.` and needless `..`.
fn normalize(path: &Path) -> String {
    let mut parts = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if parts.file_name().is_some() => drop(parts.pop()),
            other => parts.push(other),
        }
    }
    parts.to_string_lossy().replace('\\', "/")
}

struct Line<'a> {
    /// With its line break.
    text: &'a str,
    /// Whether it starts in a comment or after a `\`.
    is_continuation: bool,
}

impl<'a> Line<'a> {
    /// The word after `#`, and what follows it.
    fn directive(&self) -> Option<(&'a str, &'a str)> {
        let rest = self.text.trim_start().strip_prefix('#').filter(|_| !self.is_continuation)?.trim_start();
        let (word, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        Some((word, rest.trim_start()))
    }

    /// What it includes, with the quotes or brackets.
    fn included(&self) -> Option<&'a str> {
        let (_, rest) = self.directive().filter(|(word, _)| *word == "include")?;
        let close = if rest.starts_with('<') { '>' } else { rest.starts_with('"').then_some('"')? };
        Some(&rest[..rest[1..].find(close)? + 2])
    }
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut in_comment, mut is_spliced) = (false, false);
    text.split_inclusive('\n').map(move |text| {
        let line = Line { text, is_continuation: in_comment || is_spliced };
        (in_comment, is_spliced) = (ends_in_comment(text, in_comment), text.trim_end().ends_with('\\'));
        line
    })
}

fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let (mut chars, mut quote) = (line.chars().peekable(), None);
    while let Some(c) = chars.next() {
        match (c, quote) {
            _ if in_comment => in_comment = c != '*' || chars.next_if_eq(&'/').is_none(),
            ('\\', Some(_)) => drop(chars.next()),
            (_, Some(open)) => quote = (c != open).then_some(open),
            ('"' | '\'', None) => quote = Some(c),
            ('/', None) if chars.peek() == Some(&'/') => break,
            ('/', None) => in_comment = chars.next_if_eq(&'*').is_some(),
            _ => {}
        }
    }
    in_comment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_includes_count() {
        let text = "/* a\n#include \"no.h\"\n*/ char *s = \"/*\";\n  # include <yes.h> // /*\n#include\"too.h\"\r\n#include NAME";
        assert_eq!(
            lines(text).filter_map(|line| line.included()).collect::<Vec<_>>(),
            ["<yes.h>", "\"too.h\""]
        );
    }

    #[test]
    fn flattening_keeps_line_numbers_in_every_branch() {
        let file = |name: &str, text: &str| File { name: name.into(), text: text.into(), is_on_disk: true };
        let files = vec![
            file("a.cl", "#if X\n#include \"b.h\"\n#endif\nafter"),
            file("b.h", "#pragma once\n#include \"a.cl\"\nb"),
        ];
        let text = Bundle { files, root: PathBuf::new(), include_folders: Vec::new() }.flatten();
        let expected = "#line 1 \"a.cl\"|#if X|#ifndef OCLAIR_ONCE_1|#define OCLAIR_ONCE_1|#line 1 \"b.h\"|#line 3 \"b.h\"|b|\
                        #endif|#line 3 \"a.cl\"|#endif|#line 4 \"a.cl\"|after";
        assert_eq!(text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("|"), expected);
    }
}
