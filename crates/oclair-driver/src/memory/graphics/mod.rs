//! Sharing with OpenGL and Direct3D. A shared object has memory of its own: an acquire copies the other API's bytes
//! there, and a release copies them back. So a program that leaves either out gets the wrong data, as it may on a GPU.

mod direct3d;
mod gl;

use std::sync::Arc;

use oclair_api::{BufferApi, Properties, Result, ensure};
use oclair_sim::image::Format;
use opencl_sys::*;

use super::{EventKind, Memory};
use crate::VirtualDriver;
use crate::context::Context;
use crate::region::{Usage, out_of_range};
use crate::storage::{GraphicsLink, GraphicsObject};
use crate::transfer::Transfer;

fn check_access(flags: cl_mem_flags) -> Result {
    let is_access = matches!(flags, 0 | CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
    ensure!(is_access, CL_INVALID_VALUE, "the flags {flags:#x} are more than one kind of access for kernels");
    Ok(())
}

/// An image of this type and format, or else a buffer. An array's layers come after its last dimension.
fn allocate(
    context: &Arc<Context>,
    flags: cl_mem_flags,
    image: Option<(cl_mem_object_type, Format)>,
    [width, height, depth]: [usize; 3],
    object: GraphicsObject,
) -> Result<Arc<Memory>> {
    let memory = match image {
        None => VirtualDriver::create_buffer(context.clone(), Properties::default(), flags, width, None)?,
        Some((image_type, format)) => {
            let description = cl_image_desc {
                image_type,
                image_width: width,
                image_height: height,
                image_depth: depth,
                image_array_size: match image_type {
                    CL_MEM_OBJECT_IMAGE1D_ARRAY => height,
                    CL_MEM_OBJECT_IMAGE2D_ARRAY => depth,
                    _ => 0,
                },
                image_row_pitch: 0,
                image_slice_pitch: 0,
                num_mip_levels: 0,
                num_samples: 0,
                buffer: std::ptr::null_mut(),
            };
            super::image::create_alone(context.clone(), flags, format, &description)?
        }
    };
    // The first use is reported if it has no acquire. Its values need no second finding.
    memory.buffer.mark_written(0, memory.buffer.size()).map_err(out_of_range)?;
    _ = memory.storage.graphics.set(GraphicsLink::new(object));
    Ok(memory)
}

fn copy_in(transfer: &mut Transfer, memory: &Memory, bytes: &[u8]) -> Result {
    let whole = &memory.storage.device;
    memory.context.emit(EventKind::HostWrite, whole, 0);
    transfer.uses(whole, std::iter::once(0..whole.size()), Usage::Write);
    whole.write(0, bytes).map_err(out_of_range)
}

fn copy_out(transfer: &mut Transfer, memory: &Memory, bytes: &mut [u8]) -> Result {
    let whole = &memory.storage.device;
    memory.context.emit(EventKind::HostRead, whole, 0);
    // The other API may write as soon as this ends, so it races with any other use.
    transfer.uses(whole, std::iter::once(0..whole.size()), Usage::Write);
    whole.read(0, bytes).map_err(out_of_range)
}
