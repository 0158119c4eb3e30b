//! Merges findings, and keeps the text and the report files up to date.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use oclair_report::{Colors, Finding, Findings, Severity, Suppressions, Variants, json_lines, sarif};

use super::journal::read_findings;
use crate::output::{self, WriteError, is_stream, rewrite, to_stderr};
use crate::settings::Reports;
use crate::workspace::name_in_repository;

/// Where findings end up: standard error, and the report files.
#[derive(Debug)]
pub struct Sink {
    files: Vec<Output>,
    prints: bool,
    suppressions: Suppressions,
    max_errors: usize,
    deny_warnings: bool,
    variants: Variants,
    kept: Findings,
    /// Each severity that has occurred. It has the whole limit to itself, so warnings cannot crowd out an error.
    tallies: BTreeMap<Severity, Tally>,
}

#[derive(Debug, Default)]
struct Tally {
    kept: usize,
    overflowed: bool,
}

#[derive(Debug)]
struct Output {
    format: Format,
    path: PathBuf,
    /// Whether its name had `%p`.
    per_process: bool,
    /// Whether it is a pipe or a device, which cannot be rewritten.
    is_stream: bool,
    /// Keeps the reader of a named pipe waiting for more. Nothing is written through it.
    open_pipe: OnceLock<File>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Text,
    JsonLines,
    Sarif,
}

/// What one call of [`Sink::add`] brings.
#[derive(Default)]
struct Batch<'a> {
    /// All that are to be reported, repeats included.
    kept: Vec<Cow<'a, Finding>>,
    new: Vec<Cow<'a, Finding>>,
    /// The lines that say that `--max-errors` has been reached, if this batch reached it.
    limit_notice: String,
}

impl Sink {
    /// A sink for everything that `reports` asks for. It touches no file yet.
    pub fn new(reports: &Reports) -> Self {
        let named = [
            (Format::Text, &reports.log),
            (Format::JsonLines, &reports.json_lines),
            (Format::Sarif, &reports.sarif),
        ];
        Self {
            files: named
                .iter()
                .filter_map(|(format, name)| Some(Output::new(*format, name.as_ref()?)))
                .collect(),
            prints: reports.log.is_none(),
            suppressions: reports.suppressions.clone(),
            max_errors: reports.max_errors,
            deny_warnings: reports.deny_warnings,
            variants: Variants::default(),
            kept: Findings::default(),
            tallies: BTreeMap::new(),
        }
    }

    /// The sink of `oclair run`, which leaves the files with `%p` in their names to its children.
    pub fn for_parent(reports: &Reports) -> Self {
        let mut sink = Self::new(reports);
        sink.files.retain(|file| !file.per_process);
        sink
    }

    /// The sink of a program under `oclair run`, which writes only the files with `%p` in their names.
    pub(super) fn for_child(reports: &Reports) -> Self {
        let mut sink = Self { prints: false, ..Self::new(reports) };
        sink.files.retain(|file| file.per_process);
        sink
    }

    /// Makes each file the report of a clean run.
    pub fn start(&self) -> Result<(), WriteError> {
        self.each_file(Output::clear)
    }

    /// Starts the files of a forked process, and leaves those that it shares with its parent.
    pub(super) fn start_after_fork(&self) -> Result<(), WriteError> {
        self.each_file(|file| if file.per_process { file.clear() } else { Ok(()) })
    }

    /// Shows the findings that are new, and adds the counts of the others. A file that cannot be written does
    /// not keep them from the rest.
    pub fn add(&mut self, findings: &[Finding]) -> Result<(), WriteError> {
        self.add_printing(findings, self.prints)
    }

    /// Like [`add`](Self::add), for findings that the user has seen.
    pub fn add_shown(&mut self, findings: &[Finding]) -> Result<(), WriteError> {
        self.add_printing(findings, false)
    }

    fn add_printing(&mut self, findings: &[Finding], prints: bool) -> Result<(), WriteError> {
        let batch = self.admit(findings);
        if batch.kept.is_empty() && batch.limit_notice.is_empty() {
            return Ok(());
        }
        if prints {
            batch.print();
        }
        self.each_file(|file| file.update(&batch, &self.kept))
    }

    /// Whether there was a finding that fails the run and is not suppressed, shown or not.
    pub fn has_failed(&self) -> bool {
        self.tallies.keys().any(|severity| severity.fails(self.deny_warnings))
    }

    /// The named threads, such as tests, that launched a kernel with a finding that fails the run.
    pub fn failed_threads(&self) -> BTreeSet<&str> {
        let failing = self.kept.iter().filter(|finding| finding.severity.fails(self.deny_warnings));
        failing.flat_map(|finding| &finding.threads).map(String::as_str).collect()
    }

    /// Writes what can be written only once: SARIF that goes to a pipe.
    pub fn finish(&self) -> Result<(), WriteError> {
        self.each_file(|file| match file.format {
            Format::Sarif if file.is_stream => file.append(&sarif::render(&self.kept, name_in_repository)),
            _ => Ok(()),
        })
    }

    fn admit<'a>(&mut self, findings: &'a [Finding]) -> Batch<'a> {
        let mut batch = Batch::default();
        for finding in findings.iter().filter(|finding| !self.suppressions.cover(finding)) {
            let finding = self.variants.resolve(finding);
            let tally = self.tallies.entry(finding.severity).or_default();
            if !self.kept.contains(&finding) {
                if tally.kept >= self.max_errors {
                    if !std::mem::replace(&mut tally.overflowed, true) {
                        let what =
                            if finding.severity == Severity::Warning { "warnings" } else { "findings" };
                        batch.limit_notice +=
                            &format!("oclair: more {what} than --max-errors {} allows\n", self.max_errors);
                    }
                    continue;
                }
                tally.kept += 1;
                batch.new.push(finding.clone());
            }
            self.kept.add(Finding::clone(&finding));
            batch.kept.push(finding);
        }
        batch
    }

    /// Visits every file, and returns the first failure.
    fn each_file(&self, visit: impl Fn(&Output) -> Result<(), WriteError>) -> Result<(), WriteError> {
        let results: Vec<_> = self.files.iter().map(visit).collect();
        results.into_iter().collect()
    }
}

impl Batch<'_> {
    fn text(&self, colors: Colors) -> String {
        self.new.iter().map(|finding| finding.render(colors) + "\n\n").collect::<String>()
            + &self.limit_notice
    }

    fn print(&self) {
        let colored =
            io::stderr().is_terminal() && anstyle_query::term_supports_color() && !anstyle_query::no_color();
        to_stderr(&self.text(if colored { Colors::On } else { Colors::Off }));
    }
}

impl Output {
    fn new(format: Format, name: &Path) -> Self {
        let pattern = name.to_str().filter(|name| name.contains("%p"));
        let path = pattern
            .map_or(name.into(), |name| PathBuf::from(name.replace("%p", &std::process::id().to_string())));
        let is_stream = is_stream(&path);
        Self { format, path, per_process: pattern.is_some(), is_stream, open_pipe: OnceLock::new() }
    }

    fn clear(&self) -> Result<(), WriteError> {
        match self.format {
            // The reader of a named pipe must see even a clean run end, but it may come later.
            _ if self.is_stream => self.append("").or(Ok(())),
            Format::Sarif => {
                rewrite(&self.path, |_| Ok(sarif::render(&Findings::default(), name_in_repository)))
            }
            Format::Text | Format::JsonLines => rewrite(&self.path, |_| Ok(String::new())),
        }
    }

    fn update(&self, batch: &Batch<'_>, all: &Findings) -> Result<(), WriteError> {
        match (self.format, self.is_stream) {
            (Format::Text, _) => self.append(&batch.text(Colors::Off)).inspect_err(|_| batch.print()),
            (Format::JsonLines, true) => self.append(&json_lines::render(batch.new.iter().map(Cow::as_ref))),
            // Forked processes share the file, so it may hold more than `all`.
            (Format::JsonLines, false) => rewrite(&self.path, |file| {
                let added = batch.kept.iter().cloned().map(Cow::into_owned);
                let merged: Findings = read_findings(file)?.into_iter().chain(added).collect();
                Ok(json_lines::render(merged.iter()))
            }),
            (Format::Sarif, true) => Ok(()),
            (Format::Sarif, false) => rewrite(&self.path, |_| Ok(sarif::render(all, name_in_repository))),
        }
    }

    fn append(&self, text: &str) -> Result<(), WriteError> {
        if let Some(pipe) = output::append(&self.path, text)? {
            self.open_pipe.get_or_init(|| pipe);
        }
        Ok(())
    }
}
