//! `cl_khr_gl_sharing`.

use std::sync::Arc;

use oclair_api::{Answer, GlApi, GlObject, Properties, Result, ensure, error, shares_nothing};
use opencl_sys::*;

use super::{allocate, check_access, copy_in, copy_out};
use crate::command::Command;
use crate::context::{Context, check_properties};
use crate::memory::Memory;
use crate::opengl::{Layout, Session, ShareGroup};
use crate::storage::{GraphicsLink, GraphicsObject};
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
        check_access(flags)?;
        let layout = group.with(|session| session.layout(object))?;
        let image_type = match layout.kind {
            CL_GL_OBJECT_TEXTURE1D => CL_MEM_OBJECT_IMAGE1D,
            CL_GL_OBJECT_TEXTURE_BUFFER => CL_MEM_OBJECT_IMAGE1D_BUFFER,
            CL_GL_OBJECT_TEXTURE1D_ARRAY => CL_MEM_OBJECT_IMAGE1D_ARRAY,
            CL_GL_OBJECT_TEXTURE2D_ARRAY => CL_MEM_OBJECT_IMAGE2D_ARRAY,
            CL_GL_OBJECT_TEXTURE3D => CL_MEM_OBJECT_IMAGE3D,
            _ => CL_MEM_OBJECT_IMAGE2D,
        };
        let image = layout.format.map(|format| (image_type, format.image));
        allocate(&context, flags, image, layout.size, GraphicsObject::Gl(object, layout))
    }

    fn gl_object(memory: Arc<Memory>) -> Option<(GlObject, cl_gl_object_type)> {
        link(&memory).ok().map(|(_, object, layout)| (object, layout.kind))
    }

    fn acquire_gl(command: Command, objects: Vec<Arc<Memory>>) -> Result {
        hand_over(command, CL_COMMAND_ACQUIRE_GL_OBJECTS, objects, acquire)
    }

    fn release_gl(command: Command, objects: Vec<Arc<Memory>>) -> Result {
        hand_over(command, CL_COMMAND_RELEASE_GL_OBJECTS, objects, release)
    }
}

fn share_group(context: &Context) -> Result<&ShareGroup> {
    context.share_group.as_ref().ok_or_else(shares_nothing)
}

fn link(memory: &Memory) -> Result<(&GraphicsLink, GlObject, &Layout)> {
    let link = memory.storage.graphics.get();
    link.and_then(|link| link.gl().map(|(object, layout)| (link, object, layout)))
        .ok_or_else(|| error!(CL_INVALID_GL_OBJECT, "a memory object was not made from an OpenGL object"))
}

type Direction = fn(&mut Transfer, &Session, &Memory) -> Result;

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
        context.report(
            objects.iter().filter_map(|memory| memory.storage.graphics.get()?.check_released()).collect(),
        );
    }
    // A second acquire must not undo OpenCL's writes, nor a second release OpenGL's.
    objects.retain(|memory| link(memory).is_ok_and(|(link, ..)| link.hand_over(is_acquire)));
    objects.iter().for_each(|memory| command.keeps_busy(&memory.storage));
    command.submit_transfer(kind, move |transfer| {
        share_group(&context)?.with(|session| {
            for memory in &objects {
                let (link, ..) = link(memory)?;
                copy(transfer, session, memory).inspect_err(|error| {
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

fn acquire(transfer: &mut Transfer, session: &Session, memory: &Memory) -> Result {
    let (link, object, layout) = link(memory)?;
    let bytes = session.read(object, layout)?;
    link.remember(&bytes);
    copy_in(transfer, memory, &bytes)
}

fn release(transfer: &mut Transfer, session: &Session, memory: &Memory) -> Result {
    let (link, object, layout) = link(memory)?;
    let mut bytes = session.read(object, layout)?;
    link.check_unchanged(&bytes).into_iter().for_each(|finding| transfer.report(finding));
    copy_out(transfer, memory, &mut bytes)?;
    session.write(object, layout, &bytes)
}
