//! The threads that help with a run. They wait a while for the next, since starting them costs more than a short launch.
//!
//! They form a tree under the thread that launches, and each wakes its own children. So no lock is shared that a forked
//! child could inherit, and the waking stops as soon as the work is done.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SendError, Sender};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

/// Waking a thread takes its waker a few microseconds, and the thread itself ten times that.
const CHILDREN: u64 = 16;

/// How long a thread polls before it sleeps.
const POLLING: Duration = Duration::from_micros(200);

/// A worker that has had no work for so long ends.
const LIFETIME: Duration = Duration::from_secs(1);

/// Runs `lead` on this thread, and gives its result and the workers'. Once `lead` calls what it is given, up to
/// `workers` other threads run `work`. Those that have not begun when `lead` ends are not waited for.
pub fn share<T: Send>(
    workers: u64,
    work: impl Fn() -> Option<T> + Sync,
    lead: impl FnOnce(&dyn Fn()) -> T,
) -> (T, Vec<T>) {
    let results = Mutex::new(Vec::new());
    let work: &(dyn Fn() + Sync) = &|| {
        // Workers end at nearly the same time, so those with nothing to give keep off the lock.
        if let Some(result) = catch_unwind(AssertUnwindSafe(&work)).transpose() {
            results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
        }
    };
    // SAFETY: workers use it only under the job's lock, and `loan` takes it out under that lock before this returns.
    let work = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    let loan = Loan(Arc::new(Job { work: RwLock::new(Some(work)), is_over: false.into() }));
    let own = lead(&|| call_children(&loan.0, workers));
    drop(loan);
    let results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    (own, results.into_iter().map(|result| result.unwrap_or_else(|panic| resume_unwind(panic))).collect())
}

struct Job {
    work: RwLock<Option<&'static (dyn Fn() + Sync)>>,
    is_over: AtomicBool,
}

/// Waits for the workers when it is dropped.
struct Loan(Arc<Job>);

impl Drop for Loan {
    fn drop(&mut self) {
        let Job { work, is_over } = &*self.0;
        is_over.store(true, Ordering::Relaxed);
        let work = poll(|| work.try_write().ok()).map_or_else(|| work.write(), Ok);
        *work.unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// A job, and how many more threads its receiver is to find for it.
type Call = (Arc<Job>, u64);

#[derive(Default)]
struct Children {
    process: u32,
    senders: [Option<Sender<Call>>; CHILDREN as usize],
}

impl Drop for Children {
    fn drop(&mut self) {
        // A forked process has none of the threads, and one may have held its channel's lock.
        if self.process != std::process::id() {
            std::mem::forget(std::mem::take(&mut self.senders));
        }
    }
}

/// A thread that cannot be started only leaves more for the others.
fn call_children(job: &Arc<Job>, workers: u64) {
    thread_local!(static OWN: Cell<Option<Children>> = const { Cell::new(None) });
    let process = std::process::id();
    let known = OWN.try_with(Cell::take).ok().flatten().filter(|it| it.process == process);
    let mut children = known.unwrap_or_else(|| Children { process, senders: Default::default() });
    for (position, child) in (0..workers.min(CHILDREN)).zip(&mut children.senders) {
        let call = (job.clone(), (workers - position - 1) / CHILDREN);
        let sent = match child {
            Some(sender) => sender.send(call),
            None => Err(SendError(call)),
        };
        if let Err(SendError(call)) = sent {
            let (sender, receiver) = mpsc::channel();
            let thread = std::thread::Builder::new().name("oclair".into());
            *child = thread.spawn(move || serve(call, &receiver)).ok().map(|_| sender);
        }
    }
    _ = OWN.try_with(|own| own.set(Some(children)));
}

fn serve(first: Call, calls: &Receiver<Call>) {
    // It outlives the launch, and must not take a signal that the program's own threads wait for.
    #[cfg(unix)]
    {
        use nix::sys::signal::Signal::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
        let mut blocked = nix::sys::signal::SigSet::all();
        [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP].into_iter().for_each(|own| blocked.remove(own));
        _ = blocked.thread_block();
    }
    let next = || poll(|| calls.try_recv().ok()).or_else(|| calls.recv_timeout(LIFETIME).ok());
    for (job, workers) in std::iter::once(first).chain(std::iter::from_fn(next)) {
        if !job.is_over.load(Ordering::Relaxed) {
            call_children(&job, workers);
            if let Ok(Some(work)) = job.work.try_read().as_deref() {
                work();
            }
        }
    }
}

fn poll<T>(attempt: impl Fn() -> Option<T>) -> Option<T> {
    attempt().or_else(|| {
        let start = Instant::now();
        std::iter::repeat_with(std::thread::yield_now)
            .take_while(|()| start.elapsed() < POLLING)
            .find_map(|()| attempt())
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn as_many_workers_as_are_asked_for_run_at_once_and_only_when_called() {
        for workers in [1, 15, 16, 17, 40, 2] {
            let meeting = Barrier::new(workers as usize + 1);
            let work = || (meeting.wait(), std::thread::current().id()).1;
            let (own, others) = share(workers, || Some(work()), |call| (call(), work()).1);
            assert_eq!(others.iter().chain([&own]).collect::<HashSet<_>>().len() as u64, workers + 1);
            assert_eq!(share(workers, || Some(1), |_| 0), (0, Vec::new()));
        }
    }
}
