//! Running code when an event completes.
//!
//! A driver calls back on a thread where most OpenCL calls are undefined. So all that happens there is a
//! message to a thread of ours, which runs the code.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

use opencl_sys::CL_COMPLETE;

use super::Event;
use crate::sys::{RawHandle, call};
use crate::{Error, Result};

type Job = Box<dyn FnOnce() + Send>;

/// A job, and the way to the thread that runs it.
pub(crate) struct Deferred {
    job: Job,
    runner: &'static Sender<Job>,
}

impl Deferred {
    /// Boxes a job as a callback's `user_data`, and gives it to `register`. If that fails, the job is dropped.
    pub fn register(job: Job, register: impl FnOnce(*mut c_void) -> Result<()>) -> Result<()> {
        let data = Box::into_raw(Box::new(Self { job, runner: runner()? }));
        // SAFETY: a driver that refused the callback does not keep the pointer.
        register(data.cast()).inspect_err(|_| drop(unsafe { Box::from_raw(data) }))
    }

    /// # Safety
    /// `data` came from `register`, and is used only this once.
    pub unsafe fn run(data: *mut c_void) {
        // SAFETY: the caller's promise.
        let Self { job, runner } = *unsafe { Box::from_raw(data.cast::<Self>()) };
        // The runner never stops, so this cannot fail.
        let _ = runner.send(job);
    }
}

fn runner() -> Result<&'static Sender<Job>> {
    static RUNNER: OnceLock<std::io::Result<Sender<Job>>> = OnceLock::new();
    let start = || {
        let (sender, jobs) = channel::<Job>();
        // The panic hook has reported a job's panic, and the other jobs still have to run.
        let run = move || jobs.into_iter().for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))));
        std::thread::Builder::new().name("oclair-callbacks".into()).spawn(run).map(|_| sender)
    };
    RUNNER.get_or_init(start).as_ref().map_err(|error| Error::invalid("start a thread", error.to_string()))
}

impl Event {
    /// Runs `job` once the event has completed or failed.
    pub(super) fn then(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        unsafe extern "C" fn notify(_: RawHandle, _: i32, data: *mut c_void) {
            // SAFETY: the driver calls once, with the pointer that it was given.
            unsafe { Deferred::run(data) }
        }
        // SAFETY: the event is alive, and `notify` takes over `data`.
        Deferred::register(Box::new(job), |data| unsafe {
            call!(self.context().api(), clSetEventCallback(self.as_raw(), CL_COMPLETE, Some(notify), data))
        })?;
        self.flush()
    }
}
