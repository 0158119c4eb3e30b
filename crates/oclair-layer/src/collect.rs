//! Collects the faults of launches: when the client waits, when it releases a queue, and when it exits. A thread of
//! ours also looks now and then, for a client whose wait never ends.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use oclair_api::process::{exit, thread};
use oclair_guard::Refusal;
use oclair_report::{Finding, Kind, Severity};
use oclair_runtime::reporter::Reporter;
use smallvec::SmallVec;

use crate::fault_buffer::{FaultBuffer, FaultBuffers, marker};
use crate::queue::Queue;
use crate::vendor::{Handle, Returned, lock};
use crate::{deferred, retired, usage};

/// How long a wait is prolonged for the rest of a queue in which there has been a fault.
const PATIENCE: Duration = Duration::from_millis(100);
/// How long it is prolonged for the read of a flag, on a device whose flags the host cannot see.
const PATIENCE_FOR_FLAG: Duration = Duration::from_micros(200);
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// How long the end of the process is put off for launches that are still running.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(10);
/// A buffer is retired when it keeps so many kernels alive, in a client that never waits for a whole queue.
const MAX_KERNELS: usize = 1024;

/// The queues whose [`FaultBuffers::is_pending`] is set.
static PENDING: Mutex<Vec<Arc<Queue>>> = Mutex::new(Vec::new());
/// Until when the end of the process is put off, once it has begun. Our thread holds this while it uses the driver.
static EXIT_DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);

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
    let (mut launches_before, mut reads_flag) = (None, false);
    for queue in &pending {
        let Some(mut faults) = buffers(queue) else { continue };
        launches_before = launches_before.or(awaited.empties(queue).then_some(faults.launches));
        // The client's wait then covers the reading too.
        if let Some(buffer) = &faults.current
            && (buffer.peek().is_none() || buffer.kernels() > MAX_KERNELS)
        {
            reads_flag = true;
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
    deferred::run(reads_flag.then(|| Instant::now() + PATIENCE_FOR_FLAG));
    retired::report_so_far();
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
    retire_current(queue, &mut lock(&queue.faults), Duration::ZERO);
    deferred::run(Some(Instant::now() + PATIENCE_FOR_FLAG));
    retired::report_so_far();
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
        retired::retire(queue, buffer, last.as_deref().copied(), patience, |_| {});
    }
}

/// Has the rest collected at exit, and watches meanwhile. It is called after a command, so that its handler runs before
/// those that the driver has made so far.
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
        exit::add_early_handler(at_exit);
        // Without the thread, faults are still reported at each wait.
        let _ = thread::spawn("oclair watcher", watch);
        std::process::id()
    });
    // A driver that is still compiling makes more handlers, which would free what it needs to finish.
    exit::add_main_thread_handler(at_exit);
}

fn watch() {
    loop {
        std::thread::sleep(WATCH_INTERVAL);
        let deadline = lock(&EXIT_DEADLINE);
        if deadline.is_some() {
            return;
        }
        retire_pending(|buffer| buffer.peek() == Some(true));
        retired::report_so_far();
    }
}

/// Gives how many queues were in another thread's hands.
fn retire_pending(is_due: impl Fn(&FaultBuffer) -> bool) -> usize {
    let retire = |queue: &Arc<Queue>| {
        let mut faults = queue.faults.try_lock().ok()?;
        if faults.current.as_ref().is_some_and(&is_due) {
            retire_current(queue, &mut faults, Duration::ZERO);
        }
        Some(())
    };
    let pending = lock(&PENDING).clone();
    pending.iter().filter(|queue| retire(queue).is_none()).count()
}

fn collect_all() {
    let mut known = lock(&EXIT_DEADLINE);
    let (is_first, deadline) = (known.is_none(), *known.get_or_insert(Instant::now() + PATIENCE_AT_EXIT));
    let left = retire_pending(|_| true) + deferred::finish(deadline);
    retired::report_so_far();
    if left > 0 && is_first {
        let message = "the program ended with launches still running, whose faults may not all be known";
        Reporter::global()
            .report(&[Finding { severity: Severity::Warning, ..Finding::new(Kind::Unchecked, message) }]);
    }
    if usage::is_wanted() {
        usage::update(true);
    }
}
