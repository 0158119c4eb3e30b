//! The commands of queues that have been dropped.
//!
//! CPU drivers crash if the process exits under a running command. Waiting when a queue is dropped could be
//! endless, since a user event may hold its commands back. So the wait is left to the end of the context, which
//! outlives its user events.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use super::event::is_over;
use crate::Result;
use crate::sys::{Api, Handle, call, lock};

/// A marker from the end of each such queue.
#[derive(Default)]
pub(crate) struct OrphanedCommands(Mutex<Vec<Handle>>);

impl OrphanedCommands {
    pub(super) fn add(&self, api: &Api, queue: &Handle) -> Result<()> {
        let mut marker = null_mut();
        // SAFETY: the queue is alive, and gives us a reference to the event.
        let marker = unsafe {
            call!(api, clEnqueueMarkerWithWaitList(queue.raw(), 0, null(), &mut marker))?;
            Handle::new(marker, api.clReleaseEvent)
        };
        let mut markers = lock(&self.0);
        markers.retain(|known| !is_over(api, known));
        markers.push(marker);
        // SAFETY: the queue is alive.
        unsafe { call!(api, clFlush(queue.raw())) }
    }

    pub fn wait(&self, api: &Api) {
        for marker in lock(&self.0).drain(..) {
            // SAFETY: the event is alive. A command that has failed is over too.
            let _ = unsafe { call!(api, clWaitForEvents(1, &marker.raw())) };
        }
    }
}
