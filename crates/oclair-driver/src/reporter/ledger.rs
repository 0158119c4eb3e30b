//! Adds up the counts of a client's launches, and hands them on.
//!
//! They are handed on after each launch, so that a crash loses none. That rewrites whole files, so a program
//! with very many small launches has them handed on less often, and the rest when it exits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use oclair_report::profile::Profile;

use super::{profiles, warn};
use crate::exit;
use crate::settings::Settings;
use crate::shared::{self, Shared};

/// Writing may take this long, and beyond that one part in [`SHARE`] of the time since the first launch.
const ALLOWANCE: Duration = Duration::from_secs(1);
const SHARE: u32 = 5;

static LEDGER: Shared<Option<Ledger>> = Shared::new(None);

struct Ledger {
    /// A forked child leaves what its parent counted to its parent.
    generation: u32,
    /// What has not been handed on yet.
    pending: Profile,
    /// Everything, if this process has no parent to show it.
    total: Profile,
    opened: Instant,
    spent_writing: Duration,
}

fn with_ledger<R>(access: impl FnOnce(&mut Ledger) -> R) -> R {
    LEDGER.with(|ledger| {
        let generation = shared::generation();
        ledger.take_if(|ledger| ledger.generation != generation);
        access(ledger.get_or_insert_with(|| Ledger {
            generation,
            pending: Profile::default(),
            total: Profile::default(),
            opened: Instant::now(),
            spent_writing: Duration::ZERO,
        }))
    })
}

/// Adds the counts of a launch.
pub(crate) fn record(profile: Profile) {
    let Settings { tools, reports, .. } = Settings::global();
    if !tools.keep_counts() {
        return;
    }
    exit::watch();
    let has_time = with_ledger(|ledger| {
        if reports.journal.is_none() {
            ledger.total.merge(profile.clone());
        }
        ledger.pending.merge(profile);
        ledger.spent_writing < ALLOWANCE + ledger.opened.elapsed() / SHARE
    });
    if has_time {
        hand_on();
    }
}

fn hand_on() {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let Settings { tools, reports, .. } = Settings::global();
    let (pending, started) = (with_ledger(|ledger| std::mem::take(&mut ledger.pending)), Instant::now());
    if pending.is_empty() {
        return;
    }
    let written = match &reports.journal {
        Some(journal) => profiles::add_beside(journal, &pending),
        None => profiles::add_to_files(tools, &pending),
    };
    if let Err(error) = written
        && !WARNED.swap(true, Ordering::Relaxed)
    {
        warn(error);
    }
    with_ledger(|ledger| ledger.spent_writing += started.elapsed());
}

/// Hands on the rest, and shows what can be shown only once.
pub(crate) fn close() {
    hand_on();
    let total = with_ledger(|ledger| std::mem::take(&mut ledger.total));
    if !total.is_empty() {
        profiles::show(&Settings::global().tools, &total).unwrap_or_else(warn);
    }
}
