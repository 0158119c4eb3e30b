//! What is left to report when the process ends: findings that nobody took, leaks, and the profile.

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_api::handle::{self, Object};
use oclair_api::process::exit;
use oclair_report::{Finding, Kind};

use crate::context::Context;
use crate::reporter::{Reporter, profile_accumulator};
use crate::settings::Settings;

/// The most descriptions under one finding of leaks.
const MAX_NOTES: usize = 10;

pub(crate) fn install() {
    exit::add_handler(report);
    if Settings::global().leaks {
        exit::enable_handlers();
    }
}

fn report() {
    let mut unreleased = handle::unreleased();
    // Another driver in this process reports its own objects.
    unreleased.retain(|(_, object)| {
        handle::downcast::<Context>(object.clone().context()).inspect(|it| it.report_remaining()).is_some()
    });
    if Settings::global().leaks {
        Reporter::global().report(&leaks(&unreleased));
    }
    profile_accumulator::finish();
}

/// One finding for each kind of object.
fn leaks(unreleased: &[(handle::Kind, Arc<dyn Object>)]) -> Vec<Finding> {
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
        finding.notes = notes.take(MAX_NOTES).collect();
        finding
    };
    kinds.into_iter().map(finding).collect()
}
