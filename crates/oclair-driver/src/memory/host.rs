//! Copies between buffers and the host's memory. A [`HostMemory`] covers the bytes that its call names, so each
//! offset and size here must come from that call.

#![allow(unsafe_code)]

use std::borrow::Cow;

use oclair_api::{HostMemory, Result};
use oclair_ir::Access;
use oclair_sim::Buffer;

use super::{out_of_memory, out_of_range};
use crate::context::Context;

/// A buffer of the host's own bytes. If they are shared virtual memory, it is a view of their allocation.
pub(super) fn as_buffer(host: HostMemory, context: &Context, size: usize, access: Access) -> Result<Buffer> {
    match context.allocations.svm_view(host.address(), size, access)? {
        Some(view) => Ok(view),
        // SAFETY: the client leaves these bytes to the buffer.
        None => unsafe { Buffer::over_host_memory(host.pointer(), size, access) }.map_err(out_of_memory),
    }
}

/// Copies `size` bytes from `offset` in `buffer` to `at` in `host`.
pub(super) fn copy_to(host: HostMemory, at: usize, buffer: &Buffer, offset: usize, size: usize) -> Result {
    let start = host.pointer().as_ptr().wrapping_add(at);
    if is_same_place(buffer, offset, start) {
        return Ok(());
    }
    if overlaps(buffer, start, size) {
        let mut staged = vec![0; size];
        buffer.read(offset, &mut staged).map_err(out_of_range)?;
        // SAFETY: the client leaves these bytes to the command.
        unsafe { start.copy_from(staged.as_ptr(), size) };
        return Ok(());
    }
    // SAFETY: as above, and the bytes are not the buffer's own.
    buffer.read(offset, unsafe { std::slice::from_raw_parts_mut(start, size) }).map_err(out_of_range)
}

/// Copies `size` bytes from `at` in `host` to `offset` in `buffer`.
pub(super) fn copy_from(host: HostMemory, at: usize, buffer: &Buffer, offset: usize, size: usize) -> Result {
    let start = host.pointer().as_ptr().wrapping_add(at);
    if is_same_place(buffer, offset, start) {
        return buffer.mark_written(offset, size).map_err(out_of_range);
    }
    // SAFETY: the client leaves these bytes to the command. If they are the buffer's own, the slice ends before
    // they change.
    let mut bytes = Cow::from(unsafe { std::slice::from_raw_parts(start, size) });
    if overlaps(buffer, start, size) {
        bytes.to_mut();
    }
    buffer.write(offset, &bytes).map_err(out_of_range)
}

/// Whether there is nothing to copy, as when a client reads a buffer into its `CL_MEM_USE_HOST_PTR` memory.
fn is_same_place(buffer: &Buffer, offset: usize, start: *const u8) -> bool {
    buffer.host_pointer().as_ptr().wrapping_add(offset).cast_const() == start
}

/// Whether some of the host's bytes are also a buffer's.
fn overlaps(buffer: &Buffer, start: *const u8, size: usize) -> bool {
    let own = buffer.host_pointer().addr().get();
    start.addr() < own + buffer.size() && own < start.addr().saturating_add(size)
}
