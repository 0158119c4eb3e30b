//! The steps that every command goes through: find what it must wait for, enqueue it, and record what it uses.

use std::ptr::{null, null_mut};
use std::sync::{Arc, MutexGuard};

use opencl_sys::{CL_FALSE, CL_TRUE, cl_bool};

use super::{Event, Queue, Tracker, Usage, record};
use crate::sys::{Api, Handle, RawHandle, enqueue, lock};
use crate::{Error, Result};

/// The arguments that all `clEnqueue...` functions have in common.
#[derive(Clone, Copy)]
pub(crate) struct EnqueueArgs {
    pub api: &'static Api,
    pub queue: RawHandle,
    pub count: u32,
    pub waits: *const RawHandle,
    /// Null unless an event is wanted.
    pub event: *mut RawHandle,
    /// For a transfer: whether the call is to wait.
    pub blocking: cl_bool,
}

impl EnqueueArgs {
    /// Also stands in for a command of no size, which the C API refuses.
    pub fn enqueue_marker(self) -> Result<()> {
        // SAFETY: only `Command` makes an `EnqueueArgs`, from a live queue and live events.
        unsafe { enqueue!(self, clEnqueueMarkerWithWaitList()) }
    }
}

/// A command that is about to be enqueued. While its memory stays on one in-order queue, it allocates nothing
/// and makes no event.
pub(crate) struct Command<'a> {
    queue: &'a Queue,
    waits: Vec<Event>,
    /// The trackers of the memory that this command uses.
    uses: Vec<(&'a Tracker, Usage)>,
    /// Whether one of those is split. What to wait for is then found under a lock, as the command is enqueued.
    is_split: bool,
}

impl<'a> Command<'a> {
    #[inline]
    pub fn new(queue: &'a Queue) -> Self {
        Self { queue, waits: Vec::new(), uses: Vec::new(), is_split: false }
    }

    pub fn using(queue: &'a Queue, uses: &[(&'a Tracker, Usage)]) -> Result<Self> {
        let mut command = Self::new(queue);
        uses.iter().try_for_each(|&(tracker, how)| command.uses(tracker, how))?;
        Ok(command)
    }

    #[inline]
    pub fn uses(&mut self, tracker: &'a Tracker, how: Usage) -> Result<()> {
        tracker.inherit_findings();
        if tracker.needs_no_tracking(self.queue, how) { Ok(()) } else { self.track(tracker, how) }
    }

    fn track(&mut self, tracker: &'a Tracker, how: Usage) -> Result<()> {
        if !Arc::ptr_eq(tracker.context(), self.queue.context()) {
            return Err(Error::foreign("memory"));
        }
        if tracker.is_split() {
            self.is_split = true;
        } else {
            tracker.add_waits(self.queue, how, &mut self.waits)?;
        }
        self.uses.push((tracker, how));
        Ok(())
    }

    /// The lock is to be held until the command is recorded.
    #[inline]
    fn lock_split_buffers(&mut self) -> Result<Option<MutexGuard<'a, ()>>> {
        if !self.is_split {
            return Ok(None);
        }
        let exclusive = lock(&self.queue.context().split_buffers);
        for &(tracker, how) in self.uses.iter().filter(|(tracker, _)| tracker.is_split()) {
            tracker.add_waits(self.queue, how, &mut self.waits)?;
        }
        Ok(Some(exclusive))
    }

    #[inline]
    pub fn after(&mut self, events: &[Event]) -> Result<()> {
        for event in events {
            if !Arc::ptr_eq(event.context(), self.queue.context()) {
                return Err(Error::foreign("event"));
            }
            event.flush()?;
            self.waits.push(event.clone());
        }
        Ok(())
    }

    #[inline]
    pub fn submit(mut self, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<()> {
        if !self.queue.is_in_order() || record::is_active() {
            return self.submit_for_event(enqueue).map(drop);
        }
        let _exclusive = self.lock_split_buffers()?;
        self.enqueue(null_mut(), enqueue)?;
        self.uses.iter().for_each(|&(tracker, how)| tracker.record_use(self.queue, how, None));
        Ok(())
    }

    /// For a transfer, which has to block if [`EnqueueArgs::blocking`] says so. The host's memory is free afterwards.
    pub fn submit_blocking(self, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<()> {
        if self.is_split {
            // Blocking under the lock could hold up the thread that this command waits for.
            return self.submit_for_event(enqueue)?.wait();
        }
        let context = self.queue.context();
        context.end_batches();
        context.after_wait(self.submit(|at| enqueue(EnqueueArgs { blocking: CL_TRUE, ..at })))
    }

    pub fn submit_for_event(mut self, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<Event> {
        let (mut raw, _exclusive) = (null_mut(), self.lock_split_buffers()?);
        self.queue.context().end_batches();
        self.enqueue(&mut raw, enqueue)?;
        // The command may itself be a guarded launch, whose batch later ones must not join.
        self.queue.context().end_batches();
        // SAFETY: a command that was enqueued gives us a reference to its event.
        let handle = unsafe { Handle::new(raw, self.queue.api().clReleaseEvent) };
        let event = Event::new(handle, self.queue.context(), Some(self.queue));
        self.uses.iter().for_each(|&(tracker, how)| tracker.record_use(self.queue, how, Some(&event)));
        record::push(&event);
        Ok(event)
    }

    #[inline]
    fn enqueue(&self, event: *mut RawHandle, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<()> {
        let (api, queue) = (self.queue.api(), self.queue.as_raw());
        if self.waits.is_empty() {
            return enqueue(EnqueueArgs { api, queue, count: 0, waits: null(), event, blocking: CL_FALSE });
        }
        let mut waits: Vec<_> = self.waits.iter().map(Event::as_raw).collect();
        waits.sort_unstable();
        waits.dedup();
        enqueue(EnqueueArgs {
            api,
            queue,
            count: waits.len() as u32,
            waits: waits.as_ptr(),
            event,
            blocking: CL_FALSE,
        })
    }
}
