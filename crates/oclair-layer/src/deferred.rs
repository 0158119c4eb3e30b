//! Work that follows a command's end. It is done on the client's threads, when they have waited anyway.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use opencl_sys::*;

use crate::vendor::{Handle, Owned, functions, lock};

struct Task {
    event: Owned,
    /// Until when a thread waits for it. No wait is endless, since the command may depend on an event that the
    /// waiting thread has yet to set.
    deadline: Instant,
    work: Box<dyn FnOnce(bool) + Send>,
}

static TASKS: Mutex<Vec<Task>> = Mutex::new(Vec::new());
/// Is held for reading while tasks are off the list, so that the process does not end meanwhile.
static RUNNING: RwLock<()> = RwLock::new(());

/// Has `work` done once `event` has ended, and tells it whether that went well. [`run`] waits for it for `patience`.
pub(crate) fn after(event: Owned, patience: Duration, work: impl FnOnce(bool) + Send + 'static) {
    lock(&TASKS).push(Task { event, deadline: Instant::now() + patience, work: Box::new(work) });
}

/// Whether the command succeeded, if it has ended.
pub(crate) fn outcome(event: Handle) -> Option<bool> {
    let status: cl_int = event.get(functions().clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS);
    (status <= CL_COMPLETE).then_some(status == CL_COMPLETE)
}

/// Like [`outcome`], once the command has ended or `patience` has run out.
pub(crate) fn outcome_within(event: Handle, patience: Duration) -> Option<bool> {
    let deadline = Instant::now() + patience;
    while outcome(event).is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
    outcome(event)
}

/// Does the work whose commands have ended, in order, and gives how much is left. It waits for each until
/// its own deadline, or until `deadline` if that is later.
pub(crate) fn run(deadline: Option<Instant>) -> usize {
    if lock(&TASKS).is_empty() {
        return 0;
    }
    let _running = RUNNING.try_read();
    let mut tasks = std::mem::take(&mut *lock(&TASKS));
    let mut pause = Duration::from_micros(20);
    loop {
        let mut left = Vec::new();
        for task in tasks {
            match outcome(*task.event) {
                Some(is_complete) => _ = catch_unwind(AssertUnwindSafe(|| (task.work)(is_complete))),
                None => left.push(task),
            }
        }
        // Work may lead to more.
        left.append(&mut lock(&TASKS));
        tasks = left;
        if !tasks.iter().any(|task| Some(Instant::now()) < deadline.max(Some(task.deadline))) {
            break;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(2));
    }
    let mut all = lock(&TASKS);
    all.splice(..0, tasks);
    all.len()
}

/// Like [`run`], at the end of the process.
pub(crate) fn finish(deadline: Instant) -> usize {
    drop(RUNNING.write().unwrap_or_else(PoisonError::into_inner));
    run(Some(deadline))
}
