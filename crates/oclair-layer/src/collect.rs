//! Collects the faults of launches: when the client waits, when it releases a queue, and when it exits.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use oclair_guard::Refusal;
use oclair_report::{Finding, Kind, Severity};
use oclair_runtime::reporter::Reporter;
use oclair_runtime::settings::Settings;
use smallvec::SmallVec;

use crate::fault_buffer::{FaultBuffer, FaultBuffers, marker};
use crate::queue::Queue;
use crate::vendor::{Handle, Returned, call, lock};
use crate::{deferred, usage};

/// How long a wait is prolonged for the rest of a queue in which there has been a fault, or that is being released.
const PATIENCE: Duration = Duration::from_millis(100);
/// How long the end of the process is put off for launches that are still running.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(10);
/// A buffer is retired when it keeps so many kernels alive, in a client that never waits for a whole queue.
const MAX_KERNELS: usize = 1024;

/// The queues whose [`FaultBuffers::is_pending`] is set.
static PENDING: Mutex<Vec<Arc<Queue>>> = Mutex::new(Vec::new());

/// What the client waits for.
#[derive(Clone, Copy)]
pub(crate) enum Awaited {
    /// All that is in this queue.
    Queue(Handle),
    /// A command that it puts in this queue.
    Command(Handle),
    Events,
}

impl Awaited {
    fn empties(self, queue: &Queue) -> bool {
        match self {
            Self::Queue(handle) => handle == queue.handle,
            Self::Command(handle) => handle == queue.handle && queue.is_in_order,
            Self::Events => false,
        }
    }
}

/// Enqueues a launch with the queue's fault buffer.
#[inline]
pub(crate) fn with_buffer(
    queue: &Arc<Queue>,
    launch: impl FnOnce(&mut FaultBuffer) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let faults = &mut *lock(&queue.faults);
    let buffer = match &mut faults.current {
        Some(buffer) => buffer,
        None => {
            let spare = faults.take_spare(queue.context, queue.devices[0])?;
            faults.current.insert(spare)
        }
    };
    launch(buffer)?;
    faults.launches += 1;
    if !std::mem::replace(&mut faults.is_pending, true) {
        lock(&PENDING).push(queue.clone());
    }
    Ok(())
}

/// Makes a call that waits, and reports what is known afterwards.
pub(crate) fn around<R: Returned>(awaited: Awaited, wait: impl FnOnce() -> R) -> R {
    // Another queue's lock may be held by a thread that is stuck in the driver until this one goes on.
    let buffers = |queue| buffers_of(queue, awaited);
    let pending = SmallVec::<[_; 4]>::from_iter(lock(&PENDING).iter().cloned());
    let mut launches_before = None;
    for queue in &pending {
        let Some(mut faults) = buffers(queue) else { continue };
        launches_before = launches_before.or(awaited.empties(queue).then_some(faults.launches));
        // The client's wait then covers the reading too.
        if faults
            .current
            .as_ref()
            .is_some_and(|buffer| buffer.peek().is_none() || buffer.kernels() > MAX_KERNELS)
        {
            retire_current(queue, &mut faults, Duration::ZERO);
        }
    }
    let returned = wait();
    for queue in &pending {
        let Some(mut faults) = buffers(queue) else { continue };
        let has_ended =
            returned.is_success() && awaited.empties(queue) && launches_before == Some(faults.launches);
        match &mut faults.current {
            Some(buffer) if buffer.peek() == Some(true) => retire_current(queue, &mut faults, PATIENCE),
            Some(buffer) if has_ended => {
                buffer.forget_launches();
                settle(queue, &mut faults);
            }
            _ => {}
        }
    }
    deferred::run(None);
    if usage::is_wanted() {
        usage::update(false);
    }
    returned
}

fn buffers_of(queue: &Queue, awaited: Awaited) -> Option<MutexGuard<'_, FaultBuffers>> {
    if awaited.empties(queue) { Some(lock(&queue.faults)) } else { queue.faults.try_lock().ok() }
}

/// Call it before the queue is released.
pub(crate) fn close(queue: &Arc<Queue>) {
    retire_current(queue, &mut lock(&queue.faults), PATIENCE);
    deferred::run(None);
    if usage::is_wanted() {
        usage::update(true);
    }
}

/// Gives whether it was pending.
fn settle(queue: &Arc<Queue>, faults: &mut FaultBuffers) -> bool {
    let was_pending = std::mem::take(&mut faults.is_pending);
    if was_pending {
        lock(&PENDING).retain(|other| !Arc::ptr_eq(other, queue));
    }
    was_pending
}

/// Later launches get another buffer, and this one is looked at when the queue has got past here.
pub(crate) fn retire_current(queue: &Arc<Queue>, faults: &mut FaultBuffers, patience: Duration) {
    if settle(queue, faults)
        && let Some(buffer) = faults.current.take()
    {
        let last = (!queue.is_in_order).then(|| marker(queue.handle).ok()).flatten();
        retire(queue, buffer, last.as_deref().copied(), patience, |_| {});
    }
}

/// Reports a buffer's findings once `last` has ended, and then passes them to `then` if that went well.
pub(crate) fn retire(
    queue: &Arc<Queue>,
    mut buffer: FaultBuffer,
    last: Option<Handle>,
    patience: Duration,
    then: impl FnOnce(&[Finding]) + Send + 'static,
) {
    let event = match buffer.after(queue.handle, last) {
        Ok(event) => event,
        Err(cause) => {
            // A launch may still write to it.
            std::mem::forget(buffer);
            return report_lost(format_args!("the faults of some launches could not be read: {cause}"));
        }
    };
    // SAFETY: the queue is alive.
    let _ = unsafe { call!(clFlush(queue.handle.raw())) };
    let owner = Arc::downgrade(queue);
    deferred::after(event, patience, move |is_complete| {
        if !is_complete && buffer.peek().is_none() {
            return report_lost(format_args!(
                "the faults of some launches could not be read, because a command failed"
            ));
        }
        let findings = match buffer.take_findings(Settings::global().launch.checks) {
            Ok(findings) => findings,
            Err(cause) => {
                return report_lost(format_args!("some launches had faults that could not be read: {cause}"));
            }
        };
        Reporter::global().report(&findings);
        if is_complete {
            owner
                .upgrade()
                .inspect(|queue| _ = queue.faults.try_lock().map(|mut faults| faults.spare.push(buffer)));
            then(&findings);
        } else {
            // A command that fails does not wait for those before it.
            std::mem::forget(buffer);
        }
    });
}

fn report_lost(message: std::fmt::Arguments) {
    Reporter::global().report(&[Finding::new(Kind::Unchecked, message.to_string())]);
}

/// Has the rest collected at exit. It is called after a launch, and so runs before the driver's own handlers.
#[inline]
pub(crate) fn expect_exit() {
    static PROCESS: OnceLock<u32> = OnceLock::new();
    extern "C" fn at_exit() {
        // A forked child cannot use the driver.
        if PROCESS.get() == Some(&std::process::id()) {
            let _ = std::panic::catch_unwind(collect_all);
        }
    }
    PROCESS.get_or_init(|| {
        oclair_api::process::exit::add_early_handler(at_exit);
        std::process::id()
    });
}

fn collect_all() {
    let pending = lock(&PENDING).clone();
    let retire = |queue: &Arc<Queue>| {
        queue.faults.try_lock().map(|mut faults| retire_current(queue, &mut faults, Duration::ZERO)).is_ok()
    };
    let busy = pending.iter().filter(|queue| !retire(queue)).count();
    if busy + deferred::finish(Instant::now() + PATIENCE_AT_EXIT) > 0 {
        let message = "the program ended with launches still running, whose faults are not known";
        Reporter::global()
            .report(&[Finding { severity: Severity::Warning, ..Finding::new(Kind::Unchecked, message) }]);
    }
    if usage::is_wanted() {
        usage::update(true);
    }
}
