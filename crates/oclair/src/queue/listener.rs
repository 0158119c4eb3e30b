//! Running code when an event completes or fails.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::CL_COMPLETE;

use super::Event;
use super::callback::WorkerThread;
use super::event::status_of;
use crate::sys::{Handle, RawHandle, call, lock, retain};
use crate::{Platform, Result};

type Job = Box<dyn FnOnce(Result<()>) + Send>;

/// It does not hold the context, which would keep the user's last handle from waiting for the device.
struct Listener {
    platform: &'static Platform,
    event: Handle,
    worker: &'static WorkerThread,
    /// `None` once it has run.
    job: Mutex<Option<Job>>,
}

impl Listener {
    fn outcome(&self) -> Result<()> {
        status_of(self.platform.api, &self.event).map(drop)
    }

    fn fire(self: Arc<Self>) {
        self.worker.run(move || {
            let (job, outcome) = (lock(&self.job).take(), self.outcome());
            drop(self);
            if let Some(job) = job {
                job(outcome);
            }
        });
    }
}

/// The listeners of a context. Those that have fired are gone.
#[derive(Default)]
pub(crate) struct Listeners(Mutex<Vec<Weak<Listener>>>);

impl Listeners {
    fn add(&self, listener: &Arc<Listener>) {
        let mut all = lock(&self.0);
        if all.len() == all.capacity() {
            all.retain(|known| known.strong_count() > 0);
        }
        all.push(Arc::downgrade(listener));
    }

    /// PoCL does not call back for the commands that a failed user event ends.
    pub(super) fn fire_failed(&self) {
        let all: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        all.into_iter().filter(|listener| listener.outcome().is_err()).for_each(Listener::fire);
    }
}

impl Event {
    /// Has `worker` run `job` once the event has completed or failed.
    pub(super) fn add_listener(
        &self,
        worker: &'static WorkerThread,
        job: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        unsafe extern "C" fn notify(_: RawHandle, _: i32, listener: *mut c_void) {
            // SAFETY: the driver calls once, with the reference that it was given.
            unsafe { Arc::from_raw(listener.cast::<Listener>()) }.fire();
        }
        worker.start()?;
        let (platform, raw) = (self.context().platform, self.as_raw());
        // SAFETY: the event is alive.
        let event = unsafe { retain!(platform.api, clRetainEvent(raw), clReleaseEvent) }?;
        let listener = Arc::new(Listener { platform, event, worker, job: Mutex::new(Some(Box::new(job))) });
        self.context().listeners.add(&listener);
        let data = Arc::into_raw(listener).cast_mut();
        // SAFETY: `notify` takes the reference over, unless the driver refuses the callback.
        unsafe {
            call!(platform.api, clSetEventCallback(raw, CL_COMPLETE, Some(notify), data.cast()))
                .inspect_err(|_| drop(Arc::from_raw(data)))?;
        }
        self.flush()
    }
}
