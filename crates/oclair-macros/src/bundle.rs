//! A source and every file that it may include, whichever way a device's `#if`s go.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use oclair_clc::files::{FileSystem, read_source};
use oclair_clc::{BuildOptions, Includes, Target};
use proc_macro2::TokenStream;
use quote::quote;

use crate::inline;
use crate::input::Source;
use crate::lines::{Line, lines};

#[derive(Default)]
pub struct Bundle {
    /// The main file comes first.
    pub files: Vec<File>,
    /// The names that an `#include MACRO` may give, each with its place in `files`.
    named_by_macros: BTreeMap<String, usize>,
    /// How many of `files` have had their includes resolved.
    resolved: usize,
    /// The folder of the crate's manifest.
    root: PathBuf,
    include_folders: Vec<String>,
}

pub struct File {
    /// Its path from the root, so that the binary does not depend on where it was built.
    pub name: String,
    /// Its text, where each `#include` of a known file has been given that file's `name`. That is in brackets,
    /// so that a file of the same name beside the includer is not taken for it.
    pub text: String,
    is_on_disk: bool,
}

impl Bundle {
    pub fn gather(
        sources: &[Source],
        root: PathBuf,
        include_folders: Vec<String>,
        options: &BuildOptions,
    ) -> Result<Self, String> {
        let mut bundle = Self { root, include_folders, ..Self::default() };
        if let [source] = sources {
            bundle.files.push(bundle.read(source)?);
        } else {
            bundle.join(sources)?;
        }
        bundle.resolve_new_files()?;
        bundle.gather_for_macros(options)?;
        Ok(bundle)
    }

    fn read(&self, source: &Source) -> Result<File, String> {
        let inline =
            |text| File { name: normalize(Path::new(&source.span().file())), text, is_on_disk: false };
        Ok(match source {
            Source::String(literal) => inline(inline::from_string(literal)),
            Source::Computed(text, span) => inline(inline::from_computed(text, *span)),
            Source::Tokens(block) => inline(inline::from_tokens(block)),
            Source::File(path, _) => {
                let path = self.root.join(path);
                let text = read_source(&path).map_err(|error| {
                    let help = "paths start at the crate's Cargo.toml; for OpenCL C in a string, write `source(\"...\")`";
                    format!("cannot read {}: {error}\nhelp: {help}", path.display())
                })?;
                File {
                    name: normalize(path.strip_prefix(&self.root).unwrap_or(&path)),
                    text,
                    is_on_disk: true,
                }
            }
        })
    }

    /// Makes a main file that has each source in turn.
    fn join(&mut self, sources: &[Source]) -> Result<(), String> {
        self.files.push(File {
            name: normalize(Path::new(&sources[0].span().file())),
            text: String::new(),
            is_on_disk: false,
        });
        for source in sources {
            let file = self.read(source)?;
            if !file.is_on_disk {
                self.files[0].text += &format!("#line 1\n{}\n\n", file.text);
                continue;
            }
            self.files[0].text += &format!("#include <{}>\n", file.name);
            if self.files.iter().all(|known| known.name != file.name) {
                self.files.push(file);
            }
        }
        Ok(())
    }

    /// The names and texts that a build from the separate files needs, the main one first.
    pub fn parts(&self) -> impl Iterator<Item = (String, String)> {
        let is_new = |(name, _): &(&String, &usize)| self.files.iter().all(|file| file.name != **name);
        let forward = |(name, &index): (&String, &usize)| {
            (name.clone(), format!("#include <{}>\n", self.files[index].name))
        };
        let files = self.files.iter().map(|file| (file.name.clone(), file.text.clone()));
        files.chain(self.named_by_macros.iter().filter(is_new).map(forward))
    }

    /// The names and texts that a build from the flattened main file needs.
    pub fn headers(&self) -> impl Iterator<Item = (String, String)> {
        self.named_by_macros.iter().map(|(name, &index)| (name.clone(), self.flatten(index)))
    }

    /// Items that make cargo rebuild when a file changes.
    pub fn rebuild_triggers(&self) -> TokenStream {
        let on_disk = self.files.iter().filter(|file| file.is_on_disk);
        let paths = on_disk.map(|file| self.root.join(&file.name).to_string_lossy().into_owned());
        quote!(#(const _: &[::core::primitive::u8] = ::core::include_bytes!(#paths);)*)
    }

    /// One file with its includes in place, since drivers differ in how they take headers.
    pub fn flatten(&self, index: usize) -> String {
        let mut text = String::new();
        self.append(index, &mut Vec::new(), &mut text);
        text
    }

    fn resolve_new_files(&mut self) -> Result<(), String> {
        while self.resolved < self.files.len() {
            let index = self.resolved;
            self.files[index].text = self.resolve_includes(index)?;
            self.resolved += 1;
        }
        Ok(())
    }

    /// Only a preprocessor can tell what an `#include MACRO` names, and the device's may decide otherwise than
    /// ours. So those lines stay, and the files that they may ask for go along.
    fn gather_for_macros(&mut self, options: &BuildOptions) -> Result<(), String> {
        if self.macro_includes().is_empty() {
            return Ok(());
        }
        // Whatever the flattened text still includes is named by a macro. The real build reports its errors.
        let text = self.flatten(0);
        let mut supply = |name: &str| {
            let found = self.find_for_macro(name).map_err(std::io::Error::other)?;
            Ok(found.map(|index| self.flatten(index)))
        };
        oclair_clc::compile("", &text, options, &Target::default(), &mut supply);

        let macros = self.macro_includes();
        let defined =
            self.files.iter().flat_map(|file| lines(&file.text)).filter_map(|line| line.defined_header());
        let included = defined.filter(|(name, _)| macros.iter().any(|(_, known)| known == name));
        let names: Vec<_> = included.map(|(_, spelled)| strip_delimiters(spelled).to_owned()).collect();
        names.iter().try_for_each(|name| self.find_for_macro(name).map(drop))
    }

    /// The file and the macro of each `#include MACRO`.
    fn macro_includes(&self) -> Vec<(usize, String)> {
        let all = self.files.iter().enumerate().flat_map(|(index, file)| {
            lines(&file.text).filter_map(move |line| Some((index, line.including_macro()?.into())))
        });
        all.collect()
    }

    fn find_for_macro(&mut self, name: &str) -> Result<Option<usize>, String> {
        for (includer, _) in self.macro_includes() {
            if let Some(index) = self.find(&format!("\"{name}\""), includer)? {
                self.named_by_macros.insert(name.into(), index);
                self.resolve_new_files()?;
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn resolve_includes(&mut self, index: usize) -> Result<String, String> {
        let (original, mut text) = (self.files[index].text.clone(), String::new());
        for line in lines(&original) {
            let found =
                line.included().map(|name| Ok::<_, String>((name, self.find(name, index)?))).transpose()?;
            match found {
                Some((spelled, Some(file))) => {
                    text += &line.text.replacen(spelled, &format!("<{}>", self.files[file].name), 1)
                }
                _ => text += line.text,
            }
        }
        Ok(text)
    }

    /// The file that `spelled`, with its quotes or brackets, stands for. It is read if it is new.
    fn find(&mut self, spelled: &str, includer: usize) -> Result<Option<usize>, String> {
        let includer = &self.files[includer];
        let beside =
            Path::new(&includer.name).parent().filter(|_| includer.is_on_disk && spelled.starts_with('"'));
        let folders =
            beside.into_iter().chain(self.include_folders.iter().map(Path::new)).chain([Path::new("")]);
        let names: Vec<_> =
            folders.map(|folder| normalize(&folder.join(strip_delimiters(spelled)))).collect();
        // The main file of a list names its parts exactly.
        let exact = strip_delimiters(spelled).to_owned();
        let is_part = !includer.is_on_disk
            && spelled.starts_with('<')
            && self.files.iter().any(|file| file.name == exact);
        for name in is_part.then_some(exact).into_iter().chain(names) {
            if let Some(known) = self.files.iter().position(|file| file.name == name) {
                return Ok(Some(known));
            }
            let read = FileSystem.read(&self.root.join(&name).to_string_lossy());
            if let Some(text) = read.map_err(|error| format!("cannot read {name}: {error}"))? {
                self.files.push(File { name, text, is_on_disk: true });
                return Ok(Some(self.files.len() - 1));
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
            let wanted = line.included().map(strip_delimiters);
            if let Some(included) = self.files.iter().position(|file| Some(&*file.name) == wanted) {
                if !open.contains(&included) {
                    self.append(included, open, out);
                }
                // What follows the name can open a comment.
                *out += line.text.split_once('>').unwrap_or_default().1;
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

/// Without its quotes or brackets.
fn strip_delimiters(spelled: &str) -> &str {
    &spelled[1..spelled.len() - 1]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flattening_keeps_line_numbers_in_every_branch() {
        let file = |name: &str, text: &str| File { name: name.into(), text: text.into(), is_on_disk: true };
        let files = vec![
            file("a.cl", "#if X\n#include <b.h>\n#endif\nafter"),
            file("b.h", "#pragma once\n#include <a.cl>\nb"),
        ];
        let text = Bundle { files, ..Bundle::default() }.flatten(0);
        let expected = "#line 1 \"a.cl\"|#if X|#ifndef OCLAIR_ONCE_1|#define OCLAIR_ONCE_1|#line 1 \"b.h\"|#line 3 \"b.h\"|b|\
                        #endif|#line 3 \"a.cl\"|#endif|#line 4 \"a.cl\"|after";
        assert_eq!(text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("|"), expected);
    }
}
