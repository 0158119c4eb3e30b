//! Where the client called the driver.
//!
//! Noting a call takes only return addresses. They are looked up if a finding needs them.

mod python;
mod stack;
mod symbols;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use oclair_api::process::{Locked, fork};
use oclair_report::Location;

pub use self::stack::file_containing;
use crate::workspace;

/// One call of the client's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallSite {
    /// Innermost first.
    return_addresses: Arc<[usize]>,
    /// The file and the line, if this thread runs Python.
    script: Option<(Arc<str>, u32)>,
}

impl CallSite {
    /// The call that this thread is in, seen from near its entry point. It takes no lock.
    pub fn here() -> Self {
        Self::within(stack::FEW_FRAMES)
    }

    /// The location of the call that this thread is in, seen from any depth.
    pub fn current_location() -> Location {
        Self::within(stack::MAX_FRAMES).location("")
    }

    fn within(frames: usize) -> Self {
        Self { return_addresses: stack::return_addresses(frames), script: python::current_line() }
    }

    /// The call's line or, without debug information, its function. It takes the global lock, and the first
    /// time it reads files.
    pub fn location(&self, label: &str) -> Location {
        static KNOWN: Locked<BTreeMap<CallSite, Location>> = Locked::new(BTreeMap::new());
        let location = KNOWN.with(|known| known.get(self).cloned()).unwrap_or_else(|| {
            // The symboliser has a lock of its own.
            let location = fork::inhibit(|| self.resolve());
            KNOWN.with(|known| known.insert(self.clone(), location.clone()));
            location
        });
        Location { label: label.into(), ..location }
    }

    fn resolve(&self) -> Location {
        let frame = symbols::client_frame(&self.return_addresses).unwrap_or_default();
        let script = self.script.as_ref().map(|(file, line)| (Path::new(&**file), *line));
        // An extension or the interpreter may have debug information too, but only the user's own has its source.
        let native = frame.line.as_ref().map(|(file, line)| (file.as_path(), *line));
        match native.filter(|(file, _)| script.is_none() || file.is_file()).or(script) {
            Some((file, line)) => line_of(file, line),
            None => {
                let module = frame.module.or_else(|| std::env::current_exe().ok()).unwrap_or_default();
                let file = workspace::name_of(&module);
                Location { file, function: frame.function, host: true, ..Location::default() }
            }
        }
    }
}

/// All of a line but its indentation. Compilers disagree on which column stands for a call.
fn line_of(file: &Path, line: u32) -> Location {
    let text =
        file.is_file().then(|| oclair_clc::files::read_source(file).ok()).flatten().unwrap_or_default();
    let source = text.lines().nth(line as usize - 1).unwrap_or_default().trim_end();
    let length = |text: &str| text.chars().count() as u32;
    Location {
        file: workspace::name_of(file),
        line,
        column: length(source) - length(source.trim_start()) + 1,
        end_column: length(source) + 1,
        source: source.into(),
        host: true,
        ..Location::default()
    }
}
