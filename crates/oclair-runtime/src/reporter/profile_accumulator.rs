//! Adds up the counts of a client's launches, and flushes them to the files or to `oclair run`.
//!
//! They are flushed after each launch, so that a crash loses none. That rewrites whole files, so a program
//! with very many small launches has them flushed less often, and the rest when it exits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use oclair_api::process::{Locked, exit, fork};
use oclair_report::profile::Profile;

use super::profiles;
use crate::output::warn;
use crate::settings::Settings;

/// Writing may take this long in all, plus the time since the first launch divided by [`WRITE_BUDGET_DIVISOR`].
const BASE_WRITE_BUDGET: Duration = Duration::from_secs(1);
const WRITE_BUDGET_DIVISOR: u32 = 5;

static PROFILE: Locked<Option<ProfileAccumulator>> = Locked::new(None);

struct ProfileAccumulator {
    /// A forked child leaves what its parent counted to its parent.
    generation: u32,
    /// What has not been flushed yet.
    pending: Profile,
    /// Everything, if this process has no parent to show it.
    total: Profile,
    opened: Instant,
    spent_writing: Duration,
}

fn with_profile<R>(access: impl FnOnce(&mut ProfileAccumulator) -> R) -> R {
    PROFILE.with(|accumulator| {
        let generation = fork::generation();
        accumulator.take_if(|accumulator| accumulator.generation != generation);
        access(accumulator.get_or_insert_with(|| ProfileAccumulator {
            generation,
            pending: Profile::default(),
            total: Profile::default(),
            opened: Instant::now(),
            spent_writing: Duration::ZERO,
        }))
    })
}

/// Adds the counts of a launch.
pub fn record(profile: Profile) {
    let Settings { tools, reports, .. } = Settings::global();
    if !tools.needs_totals() {
        return;
    }
    exit::enable_handlers();
    let has_time = with_profile(|accumulator| {
        if reports.journal.is_none() {
            accumulator.total.merge(profile.clone());
        }
        accumulator.pending.merge(profile);
        accumulator.spent_writing < BASE_WRITE_BUDGET + accumulator.opened.elapsed() / WRITE_BUDGET_DIVISOR
    });
    if has_time {
        flush();
    }
}

fn flush() {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let Settings { tools, reports, .. } = Settings::global();
    let (pending, started) =
        (with_profile(|accumulator| std::mem::take(&mut accumulator.pending)), Instant::now());
    if pending.is_empty() {
        return;
    }
    let written = match &reports.journal {
        Some(journal) => profiles::add_for_parent(journal, &pending),
        None => profiles::add_to_files(tools, &pending),
    };
    if let Err(error) = written
        && !WARNED.swap(true, Ordering::Relaxed)
    {
        warn(error);
    }
    with_profile(|accumulator| accumulator.spent_writing += started.elapsed());
}

/// Flushes the rest, and shows what can be shown only once.
pub fn finish() {
    flush();
    let total = with_profile(|accumulator| std::mem::take(&mut accumulator.total));
    if !total.is_empty() {
        profiles::show(&Settings::global().tools, &total).unwrap_or_else(warn);
    }
}
