//! `cl_khr_d3d11_sharing`. Direct3D's calls that follow a release must see its bytes, so a release waits.

use std::sync::{Arc, mpsc};

use oclair_api::{ComObject, Direct3dApi, Result, ensure, error, shares_nothing};
use opencl_sys::cl_d3d11::*;
use opencl_sys::*;

use super::{allocate, check_access, copy_in, copy_out};
use crate::VirtualDriver;
use crate::command::Command;
use crate::context::Context;
use crate::direct3d::Subresource;
use crate::memory::Memory;
use crate::storage::{GraphicsLink, GraphicsObject};

impl Direct3dApi for VirtualDriver {
    fn create_from_direct3d(
        context: Arc<Context>,
        flags: cl_mem_flags,
        kind: cl_mem_object_type,
        resource: Option<ComObject>,
        subresource: u32,
    ) -> Result<Arc<Memory>> {
        let device = context.direct3d.as_ref().ok_or_else(shares_nothing)?;
        check_access(flags)?;
        let resource =
            resource.ok_or_else(|| error!(CL_INVALID_D3D11_RESOURCE_KHR, "the resource is NULL"))?;
        device.share(kind, resource, subresource).and_then(|(subresource, layout)| {
            let image = layout.format.map(|format| (kind, format));
            allocate(&context, flags, image, layout.size, GraphicsObject::Direct3d(subresource))
        })
    }

    fn acquire_direct3d(mut command: Command, objects: Vec<Arc<Memory>>) -> Result {
        let mut contents = read_all(&mut command, &objects, true)?;
        let (links, kept) = (links(&objects)?, objects.clone());
        links.iter().zip(&contents).for_each(|((link, _), bytes)| link.remember(bytes));
        command.submit_transfer(CL_COMMAND_ACQUIRE_D3D11_OBJECTS_KHR, move |transfer| {
            kept.iter()
                .zip(contents.drain(..))
                .try_for_each(|(memory, bytes)| copy_in(transfer, memory, &bytes))
        })?;
        links.iter().for_each(|(link, _)| _ = link.hand_over(true));
        Ok(())
    }

    fn release_direct3d(mut command: Command, objects: Vec<Arc<Memory>>) -> Result {
        let mut contents = read_all(&mut command, &objects, false)?;
        let (links, kept, (sender, results)) = (links(&objects)?, objects.clone(), mpsc::channel());
        links.iter().for_each(|(link, _)| _ = link.hand_over(false));
        command.blocking(true).submit_transfer(CL_COMMAND_RELEASE_D3D11_OBJECTS_KHR, move |transfer| {
            for (memory, mut bytes) in kept.iter().zip(contents.drain(..)) {
                let changed = memory.storage.graphics.get().and_then(|link| link.check_unchanged(&bytes));
                changed.into_iter().for_each(|finding| transfer.report(finding));
                copy_out(transfer, memory, &mut bytes)?;
                _ = sender.send(bytes);
            }
            Ok(())
        })?;
        links
            .iter()
            .zip(results.try_iter())
            .try_for_each(|((_, subresource), bytes)| subresource.write(&bytes))
    }
}

impl Memory {
    /// The subresource that it was made from.
    pub(in crate::memory) fn direct3d(&self) -> Result<&Subresource> {
        let subresource = self.storage.graphics.get().and_then(GraphicsLink::direct3d);
        subresource.filter(|_| self.parent.is_none()).ok_or_else(|| {
            error!(
                CL_INVALID_D3D11_RESOURCE_KHR,
                "the memory object was not made from a resource of Direct3D"
            )
        })
    }
}

fn links(objects: &[Arc<Memory>]) -> Result<Vec<(&GraphicsLink, &Subresource)>> {
    let links = objects.iter().map(|memory| memory.storage.graphics.get().zip(memory.direct3d().ok()));
    links.collect::<Option<_>>().ok_or_else(|| {
        error!(CL_INVALID_MEM_OBJECT, "a memory object was not made from a resource of Direct3D")
    })
}

/// Checks that it is the objects' turn to be acquired or released, and gives the bytes that Direct3D has now.
fn read_all(command: &mut Command, objects: &[Arc<Memory>], is_acquire: bool) -> Result<Vec<Vec<u8>>> {
    let (context, links) = (command.queue.context.clone(), links(objects)?);
    context.direct3d.as_ref().ok_or_else(shares_nothing)?;
    for (memory, (link, _)) in objects.iter().zip(&links) {
        context.check_owns(&memory.context, "a memory object")?;
        match is_acquire {
            true => ensure!(
                !link.is_acquired(),
                CL_D3D11_RESOURCE_ALREADY_ACQUIRED_KHR,
                "a memory object is acquired already"
            ),
            false => ensure!(
                link.is_acquired(),
                CL_D3D11_RESOURCE_NOT_ACQUIRED_KHR,
                "a memory object is not acquired"
            ),
        }
        command.keeps_busy(&memory.storage);
    }
    links.iter().map(|(_, subresource)| subresource.read()).collect()
}
