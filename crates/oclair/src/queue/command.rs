//! The steps that every command goes through: find what it must wait for, enqueue it, and record what it uses.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::{Event, Queue, Tracker, Usage, record};
use crate::sys::{Api, Handle, RawHandle, enqueue};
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
}

impl<'a> Command<'a> {
    #[inline]
    pub fn new(queue: &'a Queue) -> Self {
        Self { queue, waits: Vec::new(), uses: Vec::new() }
    }

    pub fn using(queue: &'a Queue, uses: &[(&'a Tracker, Usage)]) -> Result<Self> {
        let mut command = Self::new(queue);
        uses.iter().try_for_each(|&(tracker, how)| command.uses(tracker, how))?;
        Ok(command)
    }

    #[inline]
    pub fn uses(&mut self, tracker: &'a Tracker, how: Usage) -> Result<()> {
        if !tracker.needs_no_tracking(self.queue, how) {
            tracker.add_waits(self.queue, how, &mut self.waits)?;
            self.uses.push((tracker, how));
        }
        Ok(())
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
    pub fn submit(self, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<()> {
        if !self.queue.is_in_order() || record::is_active() {
            return self.submit_for_event(enqueue).map(drop);
        }
        self.enqueue(null_mut(), enqueue)?;
        self.uses.iter().for_each(|&(tracker, how)| tracker.record_use(self.queue, how, None));
        Ok(())
    }

    /// For a command that was enqueued as blocking.
    pub fn submit_blocking(self, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<()> {
        let context = self.queue.context();
        context.after_wait(self.submit(enqueue))
    }

    pub fn submit_for_event(self, enqueue: impl FnOnce(EnqueueArgs) -> Result<()>) -> Result<Event> {
        let mut raw = null_mut();
        self.enqueue(&mut raw, enqueue)?;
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
            return enqueue(EnqueueArgs { api, queue, count: 0, waits: null(), event });
        }
        let mut waits: Vec<_> = self.waits.iter().map(Event::as_raw).collect();
        waits.sort_unstable();
        waits.dedup();
        enqueue(EnqueueArgs { api, queue, count: waits.len() as u32, waits: waits.as_ptr(), event })
    }
}
