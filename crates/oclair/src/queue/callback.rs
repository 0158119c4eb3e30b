//! Running code when a driver calls back.
//!
//! A driver calls back on a thread where most OpenCL calls are undefined. So all that happens there is a
//! message to a thread of ours, which runs the code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

use crate::{Error, Result};

type Job = Box<dyn FnOnce() + Send>;

/// Runs the user's callbacks and destructors, which may block.
pub(crate) static CALLBACKS: WorkerThread = WorkerThread::new("oclair-callbacks");

/// Wakes futures. It is a separate thread, so that a callback can wait for one.
pub(super) static WAKERS: WorkerThread = WorkerThread::new("oclair-wakers");

/// A thread that runs jobs in turn, from its start for as long as the process lives.
pub(crate) struct WorkerThread {
    name: &'static str,
    jobs: OnceLock<std::io::Result<Sender<Job>>>,
}

impl WorkerThread {
    const fn new(name: &'static str) -> Self {
        Self { name, jobs: OnceLock::new() }
    }

    /// Call this before a driver's callback may need [`run`](Self::run), while an error can still be returned.
    pub fn start(&self) -> Result<()> {
        let start = || {
            let (sender, jobs) = channel::<Job>();
            // The panic hook has reported a job's panic, and the other jobs still have to run.
            let run = move || jobs.into_iter().for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))));
            std::thread::Builder::new().name(self.name.into()).spawn(run).map(|_| sender)
        };
        let jobs = self.jobs.get_or_init(start).as_ref();
        jobs.map(drop).map_err(|error| Error::invalid("start a thread", error.to_string()))
    }

    pub fn is_current(&self) -> bool {
        std::thread::current().name() == Some(self.name)
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        if let Some(Ok(jobs)) = self.jobs.get() {
            // The thread never stops, so this cannot fail.
            let _ = jobs.send(Box::new(job));
        }
    }
}
