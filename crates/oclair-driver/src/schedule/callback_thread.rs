//! The thread that makes event callbacks, some time after they are due.
//!
//! A callback that came at once would order commands that nothing orders on a real device. So it waits until the
//! host thread that set it off has had the chance to enqueue more, and has not. The thread ends when it has no work.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use oclair_api::callback::Call;
use oclair_api::process::thread::{self, Watched};
use oclair_api::process::{Locked, exit, fork};

/// How long a host thread must have enqueued nothing.
const QUIET: Duration = Duration::from_millis(2);
/// On a busy machine that time may pass while the thread waits for a processor. So it must also sleep, or have run
/// this long.
const CHANCE: Duration = Duration::from_millis(1);
/// No callback waits longer, whatever the host does.
const LONGEST_DELAY: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_micros(250);
/// How long the end of a context or of the process waits for callbacks. One may need a lock that the host holds.
const GRACE: Duration = Duration::from_millis(500);

static STATE: Locked<State> = Locked::new(State::new(0));

struct State {
    /// The [`fork::generation`] of the process that it is true of.
    generation: u32,
    waiting: Vec<Backlog>,
    due: VecDeque<Posted>,
    /// Whether a thread will get round to them.
    has_worker: bool,
    /// How many callbacks are being made.
    running: usize,
}

struct Posted {
    call: Call,
    /// Where its `user_data` points.
    data: usize,
    at: Instant,
}

/// The callbacks that one host thread has set off.
struct Backlog {
    host: Arc<HostThread>,
    calls: VecDeque<Posted>,
    /// The thread's activity when last looked at, and since when and what processor time it has had that.
    last_seen: Option<(u64, Instant, Duration)>,
}

struct HostThread {
    thread: Watched,
    /// Counts its calls that enqueue or post.
    activity: AtomicU64,
    /// How many of those it is inside.
    depth: AtomicUsize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Host,
    Worker,
    /// A worker whose callback blocks, and that has left the others to a new one.
    Retired,
}

thread_local! {
    static HOST: OnceCell<Arc<HostThread>> = const { OnceCell::new() };
    static ROLE: Cell<Role> = const { Cell::new(Role::Host) };
}

impl State {
    const fn new(generation: u32) -> Self {
        Self { generation, waiting: Vec::new(), due: VecDeque::new(), has_worker: false, running: 0 }
    }

    /// Changes the state, and then sees to it that a thread serves it.
    fn with<T>(access: impl FnOnce(&mut Self) -> T) -> T {
        let (outcome, needs_worker) = STATE.with(|state| {
            // The parent of a forked child makes the callbacks that it had set off.
            if state.generation != fork::generation() {
                std::mem::forget(std::mem::replace(state, Self::new(fork::generation())));
            }
            let outcome = access(state);
            let needs_worker = !state.has_worker && !state.is_empty();
            state.has_worker |= needs_worker;
            (outcome, needs_worker)
        });
        if needs_worker && thread::spawn("oclair callbacks", work).is_err() {
            STATE.with(|state| state.make_due(|_| true));
            work();
        }
        outcome
    }

    fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.due.is_empty()
    }

    fn make_due(&mut self, mut is_due: impl FnMut(&Backlog) -> bool) {
        self.due
            .extend(self.waiting.extract_if(.., |backlog| is_due(backlog)).flat_map(|backlog| backlog.calls));
    }

    /// The next callback to make, if its time has come.
    fn next(&mut self) -> Option<Call> {
        if self.due.is_empty() {
            for backlog in &mut self.waiting {
                let is_quiet = backlog.is_host_quiet();
                let is_due = |posted: &&Posted| is_quiet || posted.at.elapsed() >= LONGEST_DELAY;
                self.due.extend(backlog.calls.drain(..backlog.calls.iter().take_while(is_due).count()));
            }
            self.waiting.retain(|backlog| !backlog.calls.is_empty());
        }
        self.due.pop_front().map(|posted| posted.call)
    }
}

impl Backlog {
    fn is_host_quiet(&mut self) -> bool {
        let HostThread { thread, activity, depth } = &*self.host;
        let (is_inside, activity) = (depth.load(Ordering::SeqCst) > 0, activity.load(Ordering::SeqCst));
        match self.last_seen.filter(|seen| seen.0 == activity && !is_inside) {
            Some((_, since, used)) => {
                since.elapsed() >= QUIET
                    && (thread.processor_time() >= used + CHANCE || !thread.is_runnable())
            }
            None => {
                self.last_seen = Some((activity, Instant::now(), thread.processor_time()));
                false
            }
        }
    }
}

fn work() {
    let role = ROLE.replace(Role::Worker);
    while ROLE.get() == Role::Worker {
        let (call, goes_on) = STATE.with(|state| {
            let call = state.next();
            state.running += usize::from(call.is_some());
            state.has_worker = call.is_some() || !state.is_empty();
            (call, state.has_worker)
        });
        match call {
            Some(call) => {
                _ = oclair_api::catch_panic(|| {
                    call();
                    Ok(())
                });
                State::with(|state| state.running = state.running.saturating_sub(1));
            }
            None if goes_on => std::thread::sleep(TICK),
            None => break,
        }
    }
    ROLE.set(role);
}

/// Has a call made later, by another thread.
pub(crate) fn post(call: Call, data: usize) {
    static AT_EXIT: std::sync::Once = std::sync::Once::new();
    AT_EXIT.call_once(|| exit::add_early_handler(at_exit));
    let posted = Posted { call, data, at: Instant::now() };
    let new = || Arc::new(HostThread { thread: Watched::current(), activity: 0.into(), depth: 0.into() });
    // What a callback sets off cannot be overtaken by the host, which does not know when that happens.
    let host = HOST.try_with(|host| host.get_or_init(new).clone()).ok().filter(|_| ROLE.get() == Role::Host);
    State::with(|state| {
        let Some(host) = host else { return state.due.push_back(posted) };
        host.activity.fetch_add(1, Ordering::SeqCst);
        match state.waiting.iter_mut().find(|backlog| Arc::ptr_eq(&backlog.host, &host)) {
            Some(backlog) => backlog.calls.push_back(posted),
            None => state.waiting.push(Backlog { host, calls: [posted].into(), last_seen: None }),
        }
    });
}

fn this_host() -> Option<Arc<HostThread>> {
    HOST.try_with(|host| host.get().cloned()).ok().flatten()
}

/// Runs a call that enqueues, which puts off the callbacks that this thread has set off.
pub(super) fn postponing<T>(call: impl FnOnce() -> T) -> T {
    let Some(host) = this_host() else { return call() };
    host.depth.fetch_add(1, Ordering::SeqCst);
    let outcome = call();
    host.activity.fetch_add(1, Ordering::SeqCst);
    host.depth.fetch_sub(1, Ordering::SeqCst);
    outcome
}

/// Says that this thread is about to block. If it makes callbacks, a later one may be what it waits for.
pub(super) fn hand_over() {
    if ROLE.get() == Role::Worker {
        ROLE.set(Role::Retired);
        State::with(|state| state.has_worker = false);
    }
}

/// Makes the callbacks that this thread has set off, since it is about to tear down what they may use.
pub(crate) fn hurry() {
    let Some(host) = this_host() else { return };
    State::with(|state| state.make_due(|backlog| Arc::ptr_eq(&backlog.host, &host)));
    wait_for_due();
}

extern "C" fn at_exit() {
    // `main` may have returned, and a write to one of its variables would hit the frames of `exit`.
    let stack = thread::stack();
    State::with(|state| {
        state.make_due(|_| true);
        let (dead, live) =
            std::mem::take(&mut state.due).into_iter().partition(|it| stack.contains(&it.data));
        state.due = live;
        std::mem::forget::<VecDeque<_>>(dead);
    });
    wait_for_due();
}

fn wait_for_due() {
    hand_over();
    let (start, own) = (Instant::now(), usize::from(ROLE.get() != Role::Host));
    while State::with(|state| !state.due.is_empty() || state.running > own) && start.elapsed() < GRACE {
        std::thread::sleep(TICK);
    }
}
