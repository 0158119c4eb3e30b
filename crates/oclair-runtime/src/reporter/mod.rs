//! Takes findings to where the user asked for them.
//!
//! The driver calls [`Reporter::report`] after each launch. That feeds a [`Sink`], which merges repeats and
//! writes the text and the reports. Under `oclair run` it feeds a [`journal`] instead, and the parent has the
//! sink. Either way the findings have left the process when the call returns, so a crash loses none.

pub mod journal;
pub mod profile_accumulator;
pub mod profiles;
mod sink;
pub mod summary;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, OnceLock, PoisonError};

use oclair_report::Finding;

use crate::output::{WriteError, warn};
use crate::settings::{Reports, Settings};
pub use sink::Sink;

/// The findings of a client process. No failure to write them reaches the client: the first is named on
/// standard error.
#[derive(Debug)]
pub struct Reporter {
    reports: Reports,
    first: Process,
}

/// A forked child inherits its parent's lock, perhaps held by a thread that the child does not have. So it
/// leaves that state alone, and appends its own to the chain.
#[derive(Debug)]
struct Process {
    id: u32,
    state: Mutex<State>,
    child: OnceLock<Box<Process>>,
}

#[derive(Debug)]
struct State {
    sink: Sink,
    /// Stands in for a parent whose journal cannot be reached.
    fallback: Sink,
    warned: bool,
}

impl Reporter {
    /// The reporter of this process, made from [`Settings::global`] on first use.
    pub fn global() -> &'static Reporter {
        static REPORTER: OnceLock<Reporter> = OnceLock::new();
        REPORTER.get_or_init(|| Self::new(Settings::global().reports.clone()))
    }

    /// Starts the report files, empty.
    pub fn new(reports: Reports) -> Self {
        let first = Process::new(&reports, Sink::start);
        Self { reports, first }
    }

    /// Reports the findings of one launch or call, except those that are suppressed.
    pub fn report(&self, findings: &[Finding]) {
        if findings.is_empty() {
            return;
        }
        let mut state = self.process().state.lock().unwrap_or_else(PoisonError::into_inner);
        let written = state.sink.add(findings);
        state.warn_once(written);
        let tests = self.reports.test_journal.as_ref().filter(|file| file.exists());
        if let Some(Err(error)) =
            tests.or(self.reports.journal.as_ref()).map(|to| journal::append(to, findings))
        {
            let shown = state.fallback.add(findings);
            state.warn_once(shown.and(Err(error)));
        }
    }

    fn process(&self) -> &Process {
        let mut process = &self.first;
        while process.id != std::process::id() {
            process =
                process.child.get_or_init(|| Box::new(Process::new(&self.reports, Sink::start_after_fork)));
        }
        process
    }
}

impl Process {
    fn new(reports: &Reports, begin: fn(&Sink) -> Result<(), WriteError>) -> Self {
        let sink = if reports.journal.is_some() { Sink::for_child(reports) } else { Sink::new(reports) };
        let fallback = Sink::new(&Reports { log: None, json_lines: None, sarif: None, ..reports.clone() });
        let mut state = State { sink, fallback, warned: false };
        state.warn_once(begin(&state.sink));
        Self { id: std::process::id(), state: Mutex::new(state), child: OnceLock::new() }
    }
}

impl State {
    fn warn_once(&mut self, result: Result<(), WriteError>) {
        if let Err(error) = result
            && !std::mem::replace(&mut self.warned, true)
        {
            warn(error);
        }
    }
}
