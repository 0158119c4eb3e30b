//! Native kernels: functions of the host, run as commands.

use std::sync::Arc;

use oclair_api::{NativeKernel, Result};
use opencl_sys::CL_COMMAND_NATIVE_KERNEL;

use crate::command::Command;
use crate::memory::Memory;
use crate::region::Usage;

/// A null buffer becomes a null pointer.
pub(super) fn enqueue(
    mut command: Command,
    mut kernel: NativeKernel,
    buffers: Vec<Option<Arc<Memory>>>,
) -> Result {
    for (index, memory) in buffers.iter().enumerate() {
        if let Some(memory) = memory {
            memory.check_is_buffer()?;
            command.queue.context.check_owns(&memory.context, "a buffer")?;
            command.uses(&memory.storage, Usage::Write);
        }
        let address = memory.as_ref().map_or(0, |it| it.buffer.host_pointer().expose_provenance().get());
        kernel.set_buffer_address(index, address)?;
    }
    command.submit_host_code(CL_COMMAND_NATIVE_KERNEL, move || {
        kernel.run();
        buffers.iter().flatten().for_each(|memory| _ = memory.buffer.mark_written(0, memory.buffer.size()));
    })
}
