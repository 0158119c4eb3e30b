//! Describes the objects that a process never released.

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_report::{Finding, Kind};

use crate::handle::{self, Object};

/// The most descriptions under one finding.
const NOTES: usize = 10;

/// One finding for each kind of object.
pub(crate) fn findings(unreleased: &[(handle::Kind, Arc<dyn Object>)]) -> Vec<Finding> {
    let mut kinds = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (kind, object) in unreleased {
        *kinds.entry(*kind).or_default().entry(object.describe()).or_default() += 1;
    }
    let finding = |(kind, descriptions): (handle::Kind, BTreeMap<Option<String>, u64>)| {
        let count = descriptions.values().sum();
        let subject = if count == 1 { format!("1 {kind} was") } else { format!("{count} {kind}s were") };
        let mut finding = Finding::new(Kind::Leak, format!("{subject} never released"));
        finding.count = count;
        let notes = descriptions.into_iter().filter_map(|(description, count)| match count {
            1 => description,
            _ => Some(format!("{}, {count} times", description?)),
        });
        finding.notes = notes.take(NOTES).collect();
        finding
    };
    kinds.into_iter().map(finding).collect()
}
