//! The untyped core of buffers and views.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use opencl_sys::{CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region};

use super::Allocation;
use crate::queue::Tracker;
use crate::sys::{Handle, RawHandle, create};
use crate::{Error, Queue, Result};

/// A buffer without its types: a range of an allocation's bytes, and the queue for commands on it.
pub(crate) struct UntypedBuffer {
    pub allocation: Arc<Allocation>,
    pub offset: usize,
    pub bytes: usize,
    pub queue: Queue,
    /// Made when a kernel first needs it. Transfers use offsets, which need no alignment.
    sub_buffer: OnceLock<Handle>,
}

impl UntypedBuffer {
    pub fn new(allocation: Arc<Allocation>, bytes: Range<usize>, queue: &Queue) -> Self {
        Self {
            allocation,
            offset: bytes.start,
            bytes: bytes.len(),
            queue: queue.clone(),
            sub_buffer: OnceLock::new(),
        }
    }

    pub fn whole(allocation: Arc<Allocation>, queue: &Queue) -> Self {
        let bytes = allocation.bytes;
        Self::new(allocation, 0..bytes, queue)
    }

    pub fn narrow(&self, bytes: Range<usize>) -> Self {
        Self::new(self.allocation.clone(), self.offset + bytes.start..self.offset + bytes.end, &self.queue)
    }

    #[inline]
    pub fn tracker(&self) -> &Tracker {
        &self.allocation.tracker
    }

    /// A `cl_mem` of exactly these bytes; null if there are none.
    #[inline]
    pub fn handle(&self) -> Result<RawHandle> {
        match self.bytes {
            0 => Ok(std::ptr::null_mut()),
            bytes if bytes == self.allocation.bytes => Ok(self.allocation.raw()),
            _ => self.sub_buffer(),
        }
    }

    fn sub_buffer(&self) -> Result<RawHandle> {
        if let Some(handle) = self.sub_buffer.get() {
            return Ok(handle.raw());
        }
        let (origin, alignment) = (self.offset, self.queue.info().view_alignment);
        if !origin.is_multiple_of(alignment) {
            let problem = format!(
                "it starts at byte {origin}, and this device needs a multiple of {alignment}; pass the whole \
                 buffer and an offset"
            );
            return Err(Error::invalid("give this view to a kernel", problem));
        }
        let region = cl_buffer_region { origin, size: self.bytes };
        // SAFETY: the allocation is alive and is no sub-buffer, and the region lies inside it.
        let handle = unsafe {
            create!(
                self.tracker().context().api(),
                clCreateSubBuffer(
                    self.allocation.raw(),
                    0,
                    CL_BUFFER_CREATE_TYPE_REGION,
                    (&raw const region).cast()
                ),
                clReleaseMemObject
            )
        }?;
        Ok(self.sub_buffer.get_or_init(|| handle).raw())
    }

    /// The virtual device's new memory is zero already, and a fill would make it count as initialised.
    pub fn zeroed(self) -> Result<Self> {
        if !self.queue.context().is_virtual() {
            self.fill(&[0])?;
        }
        Ok(self)
    }
}
