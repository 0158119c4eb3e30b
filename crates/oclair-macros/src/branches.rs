//! The branches of `#if`s that have kernels, and how to make a compiler take each.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::bundle::File;
use crate::lines::{Line, lines};

pub struct Branch {
    /// Its place among the files.
    pub file: usize,
    /// Its lines, counted from 0.
    pub lines: Range<usize>,
    /// The files with kernels that it includes.
    pub includes: Vec<usize>,
    /// The conditions on the way to it, by their line, each with the value that it needs.
    conditions: Vec<(usize, bool)>,
    /// The macros that those conditions ask for.
    pub macros: Vec<String>,
}

/// A branch while it is read.
#[derive(Default)]
struct Open {
    start: usize,
    /// The lines of its `#if` and `#elif`s so far.
    conditions: Vec<(usize, bool)>,
    macros: Vec<String>,
    is_disabled: bool,
    has_kernel: bool,
    includes: Vec<usize>,
}

impl Branch {
    /// The text of its file, with the conditions replaced.
    pub fn taken(&self, text: &str) -> String {
        let replace = |(number, line): (usize, Line)| match self.conditions.iter().find(|it| it.0 == number) {
            Some(&(_, value)) => {
                let is_first = line.directive().is_some_and(|(word, _)| word.starts_with("if"));
                format!("#{} {} //{}", if is_first { "if" } else { "elif" }, u8::from(value), line.text)
            }
            None => line.text.into(),
        };
        lines(text).enumerate().map(replace).collect()
    }
}

/// The branches that seem to define a kernel or to include one, but for those of `#if 0`.
pub fn with_kernels(files: &[File]) -> Vec<Branch> {
    let markers = kernel_markers(files);
    let has_marker = |line: &Line| words(line.text).any(|word| markers.contains(word));
    let has_kernels =
        |file: &File| lines(&file.text).any(|line| has_marker(&line) || line.included().is_some());
    let mut found = Vec::new();
    for (file, File { text, .. }) in files.iter().enumerate() {
        let mut open = Vec::<Open>::new();
        for (number, line) in lines(text).enumerate() {
            let (word, rest) = line.directive().unwrap_or_default();
            if matches!(word, "elif" | "else" | "endif") {
                found.extend(finish(&open, file, number));
            }
            match (word, open.last_mut()) {
                ("if" | "ifdef" | "ifndef", _) => open.push(Open::after(&[], number, word, rest)),
                ("elif" | "else", Some(last)) => *last = Open::after(&last.conditions, number, word, rest),
                ("endif", _) => drop(open.pop()),
                ("include", Some(last)) => {
                    let is_included = |file: &File| line.included() == Some(&format!("<{}>", file.name));
                    last.includes
                        .extend(files.iter().position(|file| is_included(file) && has_kernels(file)));
                }
                ("", Some(last)) => last.has_kernel |= !line.is_continuation && has_marker(&line),
                _ => {}
            }
        }
    }
    found
}

impl Open {
    /// The branch that starts with this directive, after those that have the `earlier` conditions.
    fn after(earlier: &[(usize, bool)], line: usize, word: &str, condition: &str) -> Self {
        let own = (word != "else").then_some((line, true));
        let is_name = |name: &&str| *name != "defined" && !name.starts_with(|c: char| c.is_ascii_digit());
        let wanted = condition
            .split(['&', '|'])
            .filter(|term| word != "ifndef" && !term.trim_start().starts_with('!'));
        Self {
            start: line,
            conditions: earlier.iter().map(|&(line, _)| (line, false)).chain(own).collect(),
            macros: wanted.flat_map(words).filter(is_name).map(String::from).collect(),
            is_disabled: own.is_some() && words(condition).eq(["0"]),
            ..Self::default()
        }
    }
}

/// The innermost of the open branches, which ends at the line `end`.
fn finish(open: &[Open], file: usize, end: usize) -> Option<Branch> {
    let own = open.last().filter(|own| own.has_kernel || !own.includes.is_empty())?;
    open.iter().all(|it| !it.is_disabled).then(|| Branch {
        file,
        lines: own.start..end,
        includes: own.includes.clone(),
        conditions: open.iter().flat_map(|it| it.conditions.clone()).collect(),
        macros: open.iter().flat_map(|it| it.macros.clone()).collect(),
    })
}

/// The keyword of a kernel, and the macros that lead to it.
fn kernel_markers(files: &[File]) -> BTreeSet<&str> {
    let (mut markers, mut known) = (BTreeSet::from(["kernel", "__kernel"]), 0);
    while known < markers.len() {
        known = markers.len();
        let mut defining = None;
        for line in files.iter().flat_map(|file| lines(&file.text)) {
            if !line.is_continuation {
                defining = line
                    .directive()
                    .filter(|(word, _)| *word == "define")
                    .and_then(|(_, it)| words(it).next());
            }
            markers.extend(defining.filter(|_| words(line.text).any(|word| markers.contains(word))));
        }
    }
    markers
}

/// The words of a line before any comment.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let code = ["//", "/*"].iter().fold(line, |code, start| code.split(start).next().unwrap_or_default());
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
