//! Users' observers.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use oclair_observe::abi::Kinds;
use oclair_observe::{Event, Kind, Observer, Space};
use oclair_report::{Finding, Severity};

/// Observers, each with the kinds of event that it wants. Clones share them.
#[derive(Clone, Default)]
pub struct Observers(Vec<(Kinds, Arc<Mutex<dyn Observer>>)>);

impl Observers {
    /// Adds one, which is dropped with the last clone.
    pub fn add(&mut self, observer: impl Observer + 'static) {
        self.0.push((Kinds::of(&observer), Arc::new(Mutex::new(observer))));
    }

    /// Whether any wants events of a kind.
    pub fn want(&self, kind: Kind) -> bool {
        self.0.iter().any(|(kinds, _)| kinds.contains(kind))
    }

    pub(crate) fn want_kernel_events(&self) -> bool {
        use Kind::*;
        [GroupBegin, GroupEnd, WorkItemBegin, WorkItemEnd, Statement, Operation, Barrier, Load, Store, Atomic]
            .into_iter()
            .any(|kind| self.want(kind))
    }

    pub(crate) fn notify(&self, event: &Event<'_>) {
        for (_, observer) in self.0.iter().filter(|(kinds, _)| kinds.contains(event.kind)) {
            observer.lock().unwrap_or_else(PoisonError::into_inner).observe(event);
        }
    }

    /// Sends an event for a host operation on the `size` bytes at a device address.
    pub fn notify_host_event(&self, kind: Kind, address: u64, size: usize, flags: u32) {
        let mut event = Event::new(kind);
        (event.space, event.address, event.size, event.flags) =
            (Some(Space::Global), address, size as u64, flags);
        self.notify(&event);
    }

    /// Sends an event for a finding.
    pub fn notify_finding(&self, finding: &Finding) {
        let (mut event, kind) = (Event::new(Kind::Finding), finding.kind.to_string());
        (event.kernel, event.name, event.message) = (&finding.kernel, &kind, &finding.message);
        (event.work_item, event.size) = (finding.work_item.unwrap_or_default(), finding.count);
        event.flags = (finding.severity == Severity::Warning).into();
        if let Some(place) = finding.locations.first() {
            (event.file, event.line, event.column) = (&place.file, place.line, place.column);
        }
        self.notify(&event);
    }
}

impl PartialEq for Observers {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| Arc::ptr_eq(&a.1, &b.1))
    }
}

impl fmt::Debug for Observers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(kinds, _)| kinds)).finish()
    }
}
