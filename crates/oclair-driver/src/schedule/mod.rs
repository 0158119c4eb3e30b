//! Runs commands. The driver has no thread of its own: a command runs on the thread that makes it ready,
//! which is nearly always the one that enqueues it. So it ends even if the host only polls, and a launch
//! costs no hand-off.

mod graph;
mod hazards;
mod order;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use opencl_sys::*;

pub(crate) use self::graph::Placement;
use self::graph::{Graph, Job};
pub(crate) use self::hazards::{Hazards, Transfer};
pub(crate) use self::order::Order;
use self::order::{Clock, Stamp};
use crate::api::{self, callback};
use crate::error::{self, Result};
use crate::event::Listener;
use crate::platform;
use crate::queue::Queue;
use crate::shared::Shared;

/// What a command does. It owns what it needs, so that the client may release that at once. It is
/// called once, and dropped only when the command has ended, since a destructor's callback may wait for that.
pub(crate) type Work = Box<dyn FnMut(&Order) -> Result + Send>;

/// How far a command, or a user event, has come.
pub(crate) struct Progress {
    stamp: Stamp,
    status: AtomicI32,
    /// When it was enqueued, started and ended, if its queue profiles.
    times: Option<[AtomicU64; 3]>,
    /// Once it has ended: itself and all that it followed.
    past: OnceLock<Clock>,
}

impl Progress {
    fn new(stamp: Stamp, profiled: bool) -> Self {
        let times = profiled.then(|| [platform::now(); 3].map(AtomicU64::new));
        Self { stamp, status: AtomicI32::new(CL_SUBMITTED), times, past: OnceLock::new() }
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    pub fn has_failed(&self) -> bool {
        self.status() < 0
    }

    /// When it was enqueued, started and ended, if it was profiled and is complete.
    pub fn times(&self) -> Option<[u64; 3]> {
        let times = self.times.as_ref().filter(|_| self.status() == CL_COMPLETE)?;
        Some(times.each_ref().map(|time| time.load(Ordering::Relaxed)))
    }

    fn advance(&self, status: cl_int) {
        if let Some([_, start, end]) = &self.times {
            let time = if status == CL_RUNNING { start } else { end };
            time.store(platform::now(), Ordering::Relaxed);
        }
        self.status.store(status, Ordering::Release);
    }
}

/// The commands of one context.
#[derive(Default)]
pub(crate) struct Schedule(Shared<Graph>);

impl Schedule {
    pub fn open_queue(&self) -> u64 {
        self.0.with(Graph::open_queue)
    }

    pub fn close_queue(&self, queue: u64) {
        self.0.with(|graph| graph.close_queue(queue));
    }

    pub fn add_user_event(&self) -> Arc<Progress> {
        self.0.with(Graph::add_user_event)
    }

    pub fn forget_user_event(&self, progress: &Progress) {
        self.0.with(|graph| graph.forget_unawaited(progress.stamp));
    }

    /// Adds a command, and runs it if it is ready. If it then fails, so does this call.
    pub fn submit(
        &self,
        queue: &Arc<Queue>,
        placement: Placement,
        wait_list: &[Arc<Progress>],
        work: Work,
    ) -> Result<Arc<Progress>> {
        let (progress, job) = self.0.with(|graph| graph.add(queue, placement, wait_list, work));
        if let Some(job) = job {
            let (outcome, more) = self.run(job);
            if more {
                self.run_ready();
            }
            outcome?;
        }
        Ok(progress)
    }

    /// Ends a user event and runs what waited for it. It is false if the event had ended before.
    pub fn end_user_event(&self, progress: &Progress, status: cl_int) -> bool {
        let ended = self.finish(progress.stamp, status).is_some();
        self.run_ready();
        ended
    }

    /// Calls a listener when its status is reached, which may be now.
    pub fn listen(&self, progress: &Progress, listener: Listener) {
        if let Some(due) = self.0.with(|graph| graph.listen(progress, listener)) {
            due.notify();
        }
    }

    /// A command's status, for the host, which may act on it from then on.
    pub fn poll(&self, progress: &Progress) -> cl_int {
        self.0.with(|graph| {
            graph.observe(progress);
            progress.status()
        })
    }

    /// Like [`Self::poll`], for a host that may ask until the command has ended.
    pub fn poll_and_help(&self, progress: &Progress) -> cl_int {
        if progress.status() > CL_COMPLETE {
            self.abandon_orphans();
            // What a callback's event has set free would otherwise run only after that callback.
            if callback::is_under_way() {
                self.run_ready();
            }
        }
        self.poll(progress)
    }

    /// Returns when a command has ended. It is an error if the command failed.
    pub fn wait(&self, progress: &Progress) -> Result {
        self.wait_until(|graph| graph.observe(progress));
        let status = progress.status();
        ensure!(
            status >= 0,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with status {status}"
        );
        Ok(())
    }

    /// Returns when the commands that a queue has now have ended.
    pub fn drain(&self, queue: u64) {
        let mut end = None;
        self.wait_until(|graph| {
            let end = *end.get_or_insert_with(|| graph.end_of(queue));
            graph.observe_until(end)
        });
    }

    /// A waiting thread runs ready commands too, because the thread that should may be this very one,
    /// further up its stack.
    fn wait_until(&self, mut is_over: impl FnMut(&mut Graph) -> bool) {
        loop {
            callback::catch_up();
            let is_over = self.0.wait_for(|graph| {
                let is_over = is_over(graph);
                (is_over || graph.has_ready() || graph.orphan().is_some()).then_some(is_over)
            });
            if is_over {
                return;
            }
            self.abandon_orphans();
            self.run_ready();
        }
    }

    fn abandon_orphans(&self) {
        while let Some(stamp) = self.0.with(|graph| graph.orphan()) {
            self.finish(stamp, CL_OUT_OF_RESOURCES);
            self.run_ready();
        }
    }

    fn run_ready(&self) {
        while let Some(job) = self.0.with(Graph::start_next) {
            let queue = job.queue.clone();
            // The call that enqueued it has returned, so no status can tell of a failure.
            if let (Err(error), _) = self.run(job) {
                api::explain(queue.map(|queue| queue.context.clone()), "a command ended with", &error);
            }
        }
    }

    /// Runs a command. Gives its outcome, and whether others are ready now.
    fn run(&self, job: Job) -> (Result, bool) {
        let Job { mut work, doomed, order, listeners, .. } = job;
        listeners.into_iter().for_each(Listener::notify);
        let outcome =
            work.as_mut().filter(|_| !doomed).map_or(Ok(()), |work| error::contain(|| work(&order)));
        let status = match &outcome {
            Ok(()) if doomed => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            Ok(()) => CL_COMPLETE,
            Err(error) => error.status,
        };
        (outcome, self.finish(order.stamp, status) == Some(true))
    }

    /// Ends a command unless it has ended already, and says whether others are ready now.
    fn finish(&self, stamp: Stamp, status: cl_int) -> Option<bool> {
        let (node, more) = self.0.announce(|graph| (graph.finish(stamp, status), graph.has_ready()));
        node?.listeners.into_iter().for_each(Listener::notify);
        Some(more)
    }
}
