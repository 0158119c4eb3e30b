//! `cl_khr_gl_sharing`. A shared object has memory of its own: an acquire copies OpenGL's bytes there, and a release
//! copies them back. So a program that leaves either out gets the wrong data, as it may on a GPU.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_api::{Answer, BufferApi, GlApi, GlObject, Properties, Result, ensure, error, shares_nothing};
use opencl_sys::*;

use super::{EventKind, Memory};
use crate::command::Command;
use crate::context::{Context, check_properties};
use crate::opengl::{Layout, Session, ShareGroup};
use crate::region::{Usage, out_of_range};
use crate::storage::GlLink;
use crate::transfer::Transfer;
use crate::{VirtualDriver, platform};

impl GlApi for VirtualDriver {
    fn gl_context_info(
        properties: Properties<cl_context_properties>,
        name: cl_uint,
        answer: Answer,
    ) -> Result {
        check_properties(&properties)?;
        let is_named = properties.pairs().any(|(name, value)| name == CL_GL_CONTEXT_KHR && value != 0);
        ensure!(is_named, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the properties name no OpenGL context");
        let all = platform::handles(&Vec::from_iter(Self::platform().devices_of_type(CL_DEVICE_TYPE_ALL)?));
        match name {
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => answer.list(&all[..1]),
            CL_DEVICES_FOR_GL_CONTEXT_KHR => answer.list(&all),
            _ => answer.unknown(name),
        }
    }

    fn create_from_gl(context: Arc<Context>, flags: cl_mem_flags, object: GlObject) -> Result<Arc<Memory>> {
        let group = share_group(&context)?;
        let is_access = matches!(flags, 0 | CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
        ensure!(
            is_access,
            CL_INVALID_VALUE,
            "the flags {flags:#x} are more than one kind of access for kernels"
        );
        let layout = group.with(|session| session.layout(object))?;
        let memory = allocate(&context, flags, &layout)?;
        // The first use is reported if it has no acquire. Its values need no second finding.
        memory.buffer.mark_written(0, memory.buffer.size()).map_err(out_of_range)?;
        _ = memory.storage.gl.set(GlLink::new(object, layout));
        Ok(memory)
    }

    fn gl_object(memory: Arc<Memory>) -> Option<(GlObject, cl_gl_object_type)> {
        memory.storage.gl.get().map(|link| (link.object, link.layout.kind))
    }

    fn acquire_gl(command: Command, objects: Vec<Arc<Memory>>) -> Result {
        hand_over(command, CL_COMMAND_ACQUIRE_GL_OBJECTS, objects, copy_in)
    }

    fn release_gl(command: Command, objects: Vec<Arc<Memory>>) -> Result {
        hand_over(command, CL_COMMAND_RELEASE_GL_OBJECTS, objects, copy_out)
    }
}

fn share_group(context: &Context) -> Result<&ShareGroup> {
    context.share_group.as_ref().ok_or_else(shares_nothing)
}

fn link(memory: &Memory) -> Result<&GlLink> {
    let link = memory.storage.gl.get();
    link.ok_or_else(|| error!(CL_INVALID_GL_OBJECT, "a memory object was not made from an OpenGL object"))
}

fn allocate(context: &Arc<Context>, flags: cl_mem_flags, layout: &Layout) -> Result<Arc<Memory>> {
    let Some(format) = layout.format else {
        return VirtualDriver::create_buffer(
            context.clone(),
            Properties::default(),
            flags,
            layout.bytes(),
            None,
        );
    };
    let [width, height, depth] = layout.size;
    let (image_type, layers) = match layout.kind {
        CL_GL_OBJECT_TEXTURE1D => (CL_MEM_OBJECT_IMAGE1D, 0),
        CL_GL_OBJECT_TEXTURE_BUFFER => (CL_MEM_OBJECT_IMAGE1D_BUFFER, 0),
        CL_GL_OBJECT_TEXTURE1D_ARRAY => (CL_MEM_OBJECT_IMAGE1D_ARRAY, height),
        CL_GL_OBJECT_TEXTURE2D_ARRAY => (CL_MEM_OBJECT_IMAGE2D_ARRAY, depth),
        CL_GL_OBJECT_TEXTURE3D => (CL_MEM_OBJECT_IMAGE3D, 0),
        _ => (CL_MEM_OBJECT_IMAGE2D, 0),
    };
    let description = cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: layers,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    super::image::create_alone(context.clone(), flags, format.image, &description)
}

type Direction = fn(&mut Transfer, &Session, &Memory, &GlLink) -> Result;

fn hand_over(
    mut command: Command,
    kind: cl_command_type,
    mut objects: Vec<Arc<Memory>>,
    copy: Direction,
) -> Result {
    let (context, is_acquire) = (command.queue.context.clone(), kind == CL_COMMAND_ACQUIRE_GL_OBJECTS);
    share_group(&context)?;
    for memory in &objects {
        context.check_owns(&memory.context, "a memory object")?;
        link(memory)?;
    }
    if is_acquire {
        context
            .report(objects.iter().filter_map(|memory| memory.storage.gl.get()?.check_released()).collect());
    }
    // A second acquire must not undo OpenCL's writes, nor a second release OpenGL's.
    objects.retain(|memory| link(memory).is_ok_and(|link| link.hand_over(is_acquire)));
    objects.iter().for_each(|memory| command.keeps_busy(&memory.storage));
    command.submit_transfer(kind, move |transfer| {
        share_group(&context)?.with(|session| {
            for memory in &objects {
                let link = link(memory)?;
                copy(transfer, session, memory, link).inspect_err(|error| {
                    link.hand_over(false);
                    transfer.report(link.finding(
                        &error.reason,
                        "release the memory object first, and create it again afterwards",
                    ));
                })?;
            }
            Ok(())
        })
    })
}

fn copy_in(transfer: &mut Transfer, session: &Session, memory: &Memory, link: &GlLink) -> Result {
    let (bytes, whole) = (session.read(link.object, &link.layout)?, &memory.storage.device);
    link.checksum.store(crc32fast::hash(&bytes), Ordering::Relaxed);
    memory.context.emit(EventKind::HostWrite, whole, 0);
    transfer.uses(whole, std::iter::once(0..whole.size()), Usage::Write);
    whole.write(0, &bytes).map_err(out_of_range)
}

fn copy_out(transfer: &mut Transfer, session: &Session, memory: &Memory, link: &GlLink) -> Result {
    let (mut bytes, whole) = (session.read(link.object, &link.layout)?, &memory.storage.device);
    if crc32fast::hash(&bytes) != link.checksum.load(Ordering::Relaxed) {
        let help = "let OpenGL write to it only after `clEnqueueReleaseGLObjects` has ended";
        transfer.report(link.finding("OpenGL changed an object while OpenCL had acquired it", help));
    }
    memory.context.emit(EventKind::HostRead, whole, 0);
    // OpenGL may write as soon as this ends, so it races with any other use.
    transfer.uses(whole, std::iter::once(0..whole.size()), Usage::Write);
    whole.read(0, &mut bytes).map_err(out_of_range)?;
    session.write(link.object, &link.layout, &bytes)
}
