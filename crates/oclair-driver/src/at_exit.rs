//! What is left to report when the process ends: findings that nobody took, leaks, the profile and the summary.

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_api::RawHandle;
use oclair_api::handle::{self, Object};
use oclair_api::process::{Locked, exit};
use oclair_report::{Finding, Kind, Location};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::call_site::CallSite;
use crate::context::Context;
use crate::reporter::{Reporter, profile_accumulator, summary};
use crate::settings::Settings;

/// The most descriptions under one finding of leaks.
const MAX_NOTES: usize = 10;

/// The call that last made each handle, with `--leaks`.
static CREATORS: Locked<FxHashMap<RawHandle, CallSite>> = Locked::new(FxHashMap::with_hasher(FxBuildHasher));

pub(crate) fn install() {
    exit::add_handler(report);
    if Settings::global().leaks {
        exit::enable_handlers();
        handle::on_creation(|raw| {
            let call = CallSite::here();
            CREATORS.with(|creators| creators.insert(raw, call));
        });
    }
}

fn report() {
    let mut unreleased = handle::unreleased();
    let mut contexts = BTreeMap::new();
    // Another driver in this process reports its own objects.
    unreleased.retain(|(_, object)| {
        let context = handle::downcast::<Context>(object.clone().context());
        context.map(|context| contexts.insert(context.scheduler.context, context)).is_some()
    });
    contexts.values().for_each(|context| context.report_remaining());
    if Settings::global().leaks {
        Reporter::global().report(&leaks(&unreleased));
    }
    profile_accumulator::finish();
    summary::finish();
}

/// One finding for each kind of object and each place that makes it.
fn leaks(unreleased: &[(handle::Kind, Arc<dyn Object>)]) -> Vec<Finding> {
    let mut kinds = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (kind, object) in unreleased {
        let call = CREATORS.with(|creators| creators.get(&object.handle().raw()).cloned());
        let place = call.map(|call| call.location("created here"));
        *kinds.entry((*kind, place)).or_default().entry(object.describe()).or_default() += 1;
    }
    let finding = |((kind, place), descriptions): ((_, Option<Location>), BTreeMap<Option<String>, u64>)| {
        let count = descriptions.values().sum();
        let subject = if count == 1 { format!("1 {kind} was") } else { format!("{count} {kind}s were") };
        let mut finding = Finding::new(Kind::Leak, format!("{subject} never released"));
        (finding.count, finding.locations) = (count, Vec::from_iter(place));
        let notes = descriptions.into_iter().filter_map(|(description, count)| match count {
            1 => description,
            _ => Some(format!("{}, {count} times", description?)),
        });
        finding.notes = notes.take(MAX_NOTES).collect();
        finding
    };
    kinds.into_iter().map(finding).collect()
}
