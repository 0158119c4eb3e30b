//! Host memory for our reads that do not block. NVIDIA's driver can deadlock in such a read to memory that is not pinned,
//! if another thread allocates meanwhile.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::*;

use crate::device::own_queue;
use crate::vendor::{self, Any, Handle, Owned, call, create, enqueue, forward, functions, lock};

/// Pinning takes longer than reading, so a queue keeps blocks for later launches: at most so many, and so many bytes.
const MAX_SPARE_BLOCKS: usize = 64;
const MAX_SPARE_BYTES: usize = 1 << 30;

/// A mapped buffer. Drop it only when no command writes to it.
pub(crate) struct Pinned {
    start: usize,
    size: usize,
    /// What a read to it must wait for.
    pub mapped: Owned,
    buffer: Owned,
    /// The client's may be busy or gone.
    pub queue: Owned,
}

impl Pinned {
    /// It does not block, since this may be a callback on the thread that would carry the map out.
    pub fn new(context: Handle, device: Handle, size: usize) -> vendor::Result<Self> {
        let (queue, mut start) = (own_queue(context, device)?, 0);
        // SAFETY: the objects are alive, and the map is of the whole buffer.
        unsafe {
            let buffer = Owned::hidden(context, || {
                create!(
                    clCreateBuffer(context.raw(), CL_MEM_ALLOC_HOST_PTR, size, null_mut()),
                    clReleaseMemObject
                )
            })?;
            let mapped = Owned::hidden(context, || {
                let (flags, mut event, mut status) =
                    (CL_MAP_READ | CL_MAP_WRITE, null_mut(), CL_INVALID_OPERATION);
                let (queue, buffer) = (queue.raw(), buffer.raw());
                start = forward!(clEnqueueMapBuffer(
                    queue,
                    buffer,
                    CL_FALSE,
                    flags,
                    0,
                    size,
                    0,
                    null(),
                    &mut event,
                    &mut status
                )) as usize;
                vendor::check("clEnqueueMapBuffer", status)
                    .map(|()| Owned::new(event, functions().clReleaseEvent))
            })?;
            _ = call!(clFlush(queue.raw()));
            Ok(Self { start, size, mapped, buffer, queue })
        }
    }

    pub fn address(&self) -> Any {
        self.start as Any
    }

    /// # Safety
    /// A read to all of it has completed.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.address().cast(), self.size) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this is the address that the map gave.
        _ = unsafe { enqueue!(clEnqueueUnmapMemObject(self.queue, self.buffer.raw(), self.address()), &[]) };
    }
}

/// The blocks that no read uses, oldest first.
#[derive(Default)]
pub(crate) struct SpareBlocks(Mutex<Vec<Pinned>>);

impl SpareBlocks {
    pub fn take(&self, size: usize) -> Option<Pinned> {
        let mut blocks = lock(&self.0);
        let exact = blocks.iter().rposition(|block| block.size == size)?;
        Some(blocks.remove(exact))
    }

    pub fn keep(&self, more: Vec<Pinned>) {
        let (mut blocks, mut bytes) = (lock(&self.0), 0);
        blocks.extend(more);
        let fits = |block: &&Pinned| {
            bytes += block.size;
            bytes <= MAX_SPARE_BYTES
        };
        let excess = blocks.len() - blocks.iter().rev().take(MAX_SPARE_BLOCKS).take_while(fits).count();
        let freed = Vec::from_iter(blocks.drain(..excess));
        // Freeing may wait for the device.
        drop((blocks, freed));
    }
}
