//! Where the client called the driver.
//!
//! Noting a call takes only return addresses. They are looked up if a finding needs them.

#![allow(dead_code)]

mod stack;
mod symbols;

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_api::process::{Locked, fork};
use oclair_report::Location;

/// One call of the client's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallSite {
    /// Innermost first.
    return_addresses: Arc<[usize]>,
}

impl CallSite {
    /// The call that this thread is in. It takes no lock.
    pub fn here() -> Self {
        Self { return_addresses: stack::return_addresses() }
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
        let Some((path, line)) = frame.line else {
            let module = frame.module.or_else(|| std::env::current_exe().ok()).unwrap_or_default();
            let file = module.to_string_lossy().into();
            return Location { file, function: frame.function, host: true, ..Location::default() };
        };
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let source = text.lines().nth(line as usize - 1).unwrap_or_default();
        let column = |text: &str| text.chars().count() as u32 + 1;
        Location {
            file: path.to_string_lossy().into(),
            line,
            column: column(source) + 1 - column(source.trim_start()),
            end_column: column(source.trim_end()),
            source: source.into(),
            host: true,
            ..Location::default()
        }
    }
}
