//! Temporary buffers.

use std::sync::{Arc, Mutex};

use crate::memory::{Allocation, UntypedBuffer, byte_size};
use crate::sys::lock;
use crate::{Buffer, BufferOptions, Element, Queue, Result};

/// Unlike a [`Pool`](crate::Pool) it lends whole allocations, since a new sub-buffer costs more than a small reduction
/// on NVIDIA's driver. It holds no more of them than were ever in use at once.
#[derive(Default)]
pub(super) struct Scratch {
    /// From the smallest up. One that nothing else refers to is free.
    allocations: Mutex<Vec<Arc<Allocation>>>,
}

impl Scratch {
    /// A buffer of at least `len` elements, whose contents are unspecified.
    pub fn take<T: Element>(&self, queue: &Queue, len: usize) -> Result<Buffer<T>> {
        let bytes = byte_size::<T>(len);
        // Fresh memory lets the virtual device check bounds and initialisation.
        if queue.context().is_virtual() {
            return queue.device().buffer(len);
        }
        let mut all = lock(&self.allocations);
        let is_free = |one: &Arc<Allocation>| Arc::strong_count(one) == 1;
        let allocation = match all.iter().find(|one| is_free(one) && one.bytes >= bytes) {
            Some(found) => found.clone(),
            None => {
                if let Some(largest_free) = all.iter().rposition(is_free) {
                    all.remove(largest_free);
                }
                let new = Allocation::uninitialised(queue, bytes, BufferOptions::new())?;
                let place = all.partition_point(|one| one.bytes < bytes);
                all.insert(place, new.clone());
                new
            }
        };
        Ok(Buffer::new(UntypedBuffer::whole(allocation, queue)))
    }
}
