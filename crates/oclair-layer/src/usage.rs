//! Counts launches, their time on the device and the bytes transferred, for `oclair run` and its `--summary`.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use oclair_runtime::reporter::summary::{self, Direction, Usage};
use oclair_runtime::settings::Settings;
use opencl_sys::*;

use crate::deferred::outcome;
use crate::vendor::{Owned, functions, lock};

/// Passing the counts on costs more than a launch, so it is done no more often than this.
const INTERVAL: Duration = Duration::from_millis(100);
/// A client that never waits has the events of its launches looked at each time that there are so many more.
const BATCH: usize = 1024;

#[derive(Default)]
struct State {
    unrecorded: Usage,
    recorded_at: Option<Instant>,
    launched: BTreeSet<Arc<str>>,
    /// The launches whose time is not known yet, oldest first.
    running: VecDeque<(Arc<str>, Owned)>,
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

#[inline]
pub(crate) fn is_wanted() -> bool {
    Settings::global().summary
}

pub(crate) fn transferred(direction: Direction, bytes: usize) {
    let sum = &mut lock(&STATE).unrecorded.transferred[direction as usize];
    *sum = sum.saturating_add(bytes as u64);
}

/// Counts a launch. A kernel's first is passed on at once, so that it is known even after a crash.
pub(crate) fn launched(kernel: &Arc<str>, event: Option<Owned>) {
    let mut state = lock(&STATE);
    let is_first = !state.launched.contains(kernel) && state.launched.insert(kernel.clone());
    if !is_first && !is_wanted() {
        return;
    }
    state.unrecorded.kernels.entry(kernel.to_string()).or_default().0 += 1;
    state.running.extend(event.map(|event| (kernel.clone(), event)));
    let is_due = state.running.len() % BATCH == BATCH - 1;
    drop(state);
    if is_first || is_due {
        update(is_first);
    }
}

/// Adds the times of the launches that have ended, and passes the counts on if that is due or `is_urgent`.
pub(crate) fn update(is_urgent: bool) {
    let mut running = std::mem::take(&mut lock(&STATE).running);
    let mut times = Vec::new();
    // Asking about a long backlog at every wait would take quadratic time.
    let mut misses = 0;
    running.retain(|(kernel, event)| {
        let has_ended = (is_urgent || misses < 16) && outcome(**event).is_some();
        misses += usize::from(!has_ended);
        if has_ended {
            let [start, end] = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
                .map(|name| event.get::<cl_ulong>(functions().clGetEventProfilingInfo, name));
            times.push((kernel.to_string(), Duration::from_nanos(end.saturating_sub(start))));
        }
        !has_ended
    });
    let mut state = lock(&STATE);
    running.append(&mut state.running);
    state.running = running;
    times
        .into_iter()
        .for_each(|(kernel, time)| state.unrecorded.kernels.entry(kernel).or_default().1 += time);
    if is_urgent || state.recorded_at.is_none_or(|at| at.elapsed() >= INTERVAL) {
        state.recorded_at = Some(Instant::now());
        summary::used(std::mem::take(&mut state.unrecorded));
    }
}
