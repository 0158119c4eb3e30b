//! Native kernels: functions of the host, run as commands.

use std::ffi::c_void;

use opencl_sys::*;

use crate::api::callback::{Callback, NativeFn};
use crate::error::Result;
use crate::handle;
use crate::memory::Memory;
use crate::queue::Command;

/// `arguments` is `None` for a null pointer, and `places` are the addresses of the `buffers` within it. A
/// null buffer becomes a null pointer.
pub(crate) fn enqueue(
    command: Command,
    function: Callback<NativeFn>,
    arguments: Option<&[u8]>,
    size: usize,
    buffers: &[cl_mem],
    places: &[*const c_void],
) -> Result {
    ensure!(
        arguments.is_some() == (size != 0),
        CL_INVALID_VALUE,
        "`args` must be NULL just if `cb_args` is 0"
    );
    let arguments = arguments.unwrap_or_default();
    let buffers = buffers.iter().map(|&raw| (!raw.is_null()).then(|| handle::get::<Memory>(raw)).transpose());
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    // Aligned as `malloc` would have it.
    let mut copy = vec![0u128; size.div_ceil(size_of::<u128>())];
    let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut copy)[..size];
    bytes.copy_from_slice(arguments);
    for (memory, place) in buffers.iter().zip(places) {
        if let Some(memory) = memory {
            memory.check_is_buffer()?;
            command.queue.context.owns(&memory.context, "a buffer")?;
        }
        let address = memory.as_ref().map_or(0, |it| it.buffer.host_pointer().expose_provenance().get());
        let offset = place.addr().wrapping_sub(arguments.as_ptr().addr());
        let slot = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut);
        *slot.ok_or_else(|| {
            error!(CL_INVALID_VALUE, "an element of `args_mem_loc` does not lie in `args`")
        })? = address.to_ne_bytes();
    }
    command.submit(CL_COMMAND_NATIVE_KERNEL, move |_| {
        function.call(if size == 0 { std::ptr::null_mut() } else { copy.as_mut_ptr().cast() });
        buffers
            .iter()
            .flatten()
            .try_for_each(|memory| Ok(memory.buffer.mark_written(0, memory.buffer.size())?))
    })
}
