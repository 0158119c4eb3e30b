//! Copies the inputs of a launch from the device, by commands that run just before it. Nothing here waits.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use oclair_ir::{ImageShape, Module, Type};
use oclair_sim::image::{ChannelOrder, ChannelType, Format};
use oclair_simfile::{self as simfile, Contents, ImageFormat, ImageLayout, Value, View};
use opencl_sys::*;

use crate::argument::Argument;
use crate::pinned::{Pinned, SpareBlocks};
use crate::queue::Queue;
use crate::vendor::{self, Any, Handle, Owned, create, enqueue, functions};
use crate::{deferred, memory};

/// The bytes in all snapshots.
static BYTES_HELD: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn bytes_held() -> usize {
    BYTES_HELD.load(Ordering::Relaxed)
}

/// The arguments of a launch. The driver writes to their memory until [`Self::last_read`] has ended.
#[derive(Default)]
pub(crate) struct Snapshot {
    arguments: Vec<simfile::Argument>,
    /// Each with the block that holds its bytes meanwhile.
    allocations: Vec<(Contents, Pinned)>,
    spare_blocks: Weak<SpareBlocks>,
    last_read: Option<Owned>,
    bytes: usize,
}

/// What a copy is made from. Arguments that share one are saved together, so that they still overlap in a replay.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Buffer(Handle),
    Image(Handle, [u32; 3]),
    Pointer { start: usize, is_unified: bool },
}

impl Snapshot {
    pub fn take(
        module: &Module,
        kernel: &oclair_ir::Kernel,
        arguments: &[Argument],
        queue: &Queue,
        after: &[Handle],
    ) -> Result<Self> {
        let mut origins = Vec::<(Origin, Range<usize>)>::new();
        let mut view = |origin, start: usize, size: usize, access| {
            let allocation = origins.iter().position(|known| known.0 == origin).unwrap_or_else(|| {
                origins.push((origin, start..start));
                origins.len() - 1
            });
            let range = &mut origins[allocation].1;
            *range = range.start.min(start)..range.end.max(start + size);
            View { allocation, offset: start as u64, size: size as u64, access }
        };
        let mut snapshot = Self::default();
        snapshot.spare_blocks = Arc::downgrade(&queue.spare_blocks);
        // Its launch has a fault buffer to itself.
        snapshot.hold(oclair_guard::FAULT_BUFFER_BYTES);
        for (parameter, argument) in kernel.parameters.iter().zip(arguments) {
            let (ty, name) = (module.types[parameter.ty], &parameter.name);
            let value = match (argument, ty) {
                (Argument::Unset, _) => anyhow::bail!("`{name}` is not set"),
                (Argument::Null | Argument::Pointer { address: 0, .. }, _) => Value::Null,
                (&Argument::Local(size), _) => Value::Local(size as u64),
                (Argument::Value(bytes), _) => Value::from_bytes(ty, bytes.to_vec()),
                (Argument::Object(_, oclair_guard::Argument::Sampler(bits)), _) => {
                    Value::from_bytes(ty, bits.to_le_bytes().into())
                }
                (&Argument::Object(image, _), Type::Image(shape, _)) => {
                    let (layout, size) = image_layout(image, shape)
                        .with_context(|| format!("the virtual device lacks the format of `{name}`"))?;
                    let access = memory::access(memory::flags(image));
                    Value::Image(view(Origin::Image(image, layout.size), 0, size, access), layout)
                }
                (&Argument::Object(buffer, _), _) => {
                    let ((root, start), access) =
                        (memory::root(buffer), memory::access(memory::flags(buffer)));
                    Value::Buffer(view(Origin::Buffer(root), start, memory::size(buffer), access))
                }
                (&Argument::Pointer { address, .. } | &Argument::Bounded(address, _), _) => {
                    let memory::Allocation { start, size, access, is_unified } =
                        memory::allocation_at(address).with_context(|| {
                            format!("`{name}` points to memory that OpenCL did not allocate")
                        })?;
                    Value::Inside(
                        view(Origin::Pointer { start, is_unified }, 0, size, access),
                        (address - start) as u64,
                    )
                }
            };
            snapshot.arguments.push(simfile::Argument { name: name.clone(), value, dump: None });
        }
        for argument in &mut snapshot.arguments {
            if let Value::Buffer(view) = &mut argument.value {
                view.offset -= origins[view.allocation].1.start as u64;
            }
        }
        origins.into_iter().try_for_each(|(origin, range)| snapshot.copy(origin, range, queue, after))?;
        Ok(snapshot)
    }

    /// What the launch must wait for.
    pub fn last_read(&self) -> Option<Handle> {
        self.last_read.as_deref().copied()
    }

    /// It fails unless [`Self::last_read`] has completed.
    pub fn into_parts(mut self) -> Result<(Vec<simfile::Argument>, Vec<Contents>)> {
        // A driver may tell of the launch's end before that of the read.
        let is_complete = self
            .last_read()
            .is_none_or(|read| deferred::outcome_within(read, Duration::from_secs(1)) == Some(true));
        anyhow::ensure!(is_complete, "its inputs could not be read");
        let filled = |(contents, block): (Contents, Pinned)| {
            // SAFETY: each read has waited for the one before it, and the last has completed.
            let read = unsafe { block.bytes() };
            let mut bytes = oclair_sim::zeros(read.len() as u64)?;
            bytes.copy_from_slice(read);
            Ok(Contents { bytes, ..contents })
        };
        let allocations = self.allocations.drain(..).map(filled).collect::<Result<_>>()?;
        Ok((std::mem::take(&mut self.arguments), allocations))
    }

    fn copy(&mut self, origin: Origin, range: Range<usize>, queue: &Queue, after: &[Handle]) -> Result<()> {
        let (size, mut contents) = (range.len(), Contents::default());
        if let Origin::Buffer(root) = origin {
            let written = memory::written(root);
            let [start, end] =
                [written.start, written.end].map(|it| it.clamp(range.start, range.end) - range.start);
            if end - start < size {
                contents.uninitialised = oclair_sim::zeros(size as u64)?;
                contents.uninitialised[..start].fill(u8::MAX);
                contents.uninitialised[end..].fill(u8::MAX);
            }
        }
        let last = self.last_read();
        let spare = queue.spare_blocks.take(size);
        let block = spare.map_or_else(|| Pinned::new(queue.context, queue.devices[0], size), Ok)?;
        let after = [if last.is_some() { last.as_slice() } else { after }, &[*block.mapped]].concat();
        // SAFETY: the block has that size, and is kept until the event has ended.
        self.last_read = Some(unsafe { read(origin, range, block.address(), queue, &after) }?);
        self.allocations.push((contents, block));
        self.hold(size);
        Ok(())
    }

    fn hold(&mut self, bytes: usize) {
        self.bytes += bytes;
        BYTES_HELD.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        BYTES_HELD.fetch_sub(self.bytes, Ordering::Relaxed);
        let Some(event) = self.last_read.take() else { return };
        let blocks = Vec::from_iter(self.allocations.drain(..).map(|(_, block)| block));
        let spare = self.spare_blocks.clone();
        let recycle =
            move |is_complete| _ = spare.upgrade().filter(|_| is_complete).map(|it| it.keep(blocks));
        match deferred::outcome(*event) {
            Some(is_complete) => recycle(is_complete),
            None => deferred::after(event, Duration::ZERO, recycle),
        }
    }
}

/// # Safety
/// `to` has room for the range until the event has ended.
unsafe fn read(
    origin: Origin,
    range: Range<usize>,
    to: Any,
    queue: &Queue,
    after: &[Handle],
) -> vendor::Result<Owned> {
    let (start, size, context, queue) = (range.start, range.len(), queue.context.raw(), queue.handle);
    // SAFETY: the caller's promise. Each range lies in its object, and the driver keeps a buffer that a command uses.
    unsafe {
        let staging =
            || create!(clCreateBuffer(context, CL_MEM_READ_WRITE, size, null_mut()), clReleaseMemObject);
        let (staging, copied) = match origin {
            Origin::Buffer(root)
                if memory::flags(root) & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0 =>
            {
                return enqueue!(clEnqueueReadBuffer(queue, root.raw(), CL_FALSE, start, size, to), after);
            }
            Origin::Pointer { start, is_unified: false } => {
                return enqueue!(clEnqueueSVMMemcpy(queue, CL_FALSE, to, start as Any, size), after);
            }
            Origin::Pointer { start, is_unified: true } => {
                type Copy = unsafe extern "C" fn(
                    Any,
                    cl_bool,
                    Any,
                    Any,
                    usize,
                    cl_uint,
                    *const Any,
                    *mut Any,
                ) -> cl_int;
                let ((count, events), mut event) = (vendor::raw_list(after), null_mut());
                let status = vendor::extension!(clEnqueueMemcpyINTEL: Copy)
                    .map_or(CL_INVALID_OPERATION, |copy| {
                        copy(queue.raw(), CL_FALSE, to, start as Any, size, count, events, &mut event)
                    });
                return vendor::check("clEnqueueMemcpyINTEL", status)
                    .map(|()| Owned::new(event, functions().clReleaseEvent));
            }
            Origin::Buffer(root) => {
                let staging = staging()?;
                let copied =
                    enqueue!(clEnqueueCopyBuffer(queue, root.raw(), staging.raw(), start, 0, size), after)?;
                (staging, copied)
            }
            Origin::Image(image, sizes) => {
                let (staging, origin, region) = (staging()?, [0; 3], sizes.map(|side| side as usize));
                let copied = enqueue!(
                    clEnqueueCopyImageToBuffer(
                        queue,
                        image.raw(),
                        staging.raw(),
                        origin.as_ptr(),
                        region.as_ptr(),
                        0
                    ),
                    after
                )?;
                (staging, copied)
            }
        };
        enqueue!(clEnqueueReadBuffer(queue, staging.raw(), CL_FALSE, 0, size, to), &[*copied])
    }
}

/// The layout of a copy without padding, and its size in bytes.
fn image_layout(image: Handle, shape: ImageShape) -> Option<(ImageLayout, usize)> {
    let query = functions().clGetImageInfo;
    let [order, ty]: [cl_uint; 2] = image.get(query, CL_IMAGE_FORMAT);
    let format = Format::new(ChannelOrder::from_repr(order)?, ChannelType::from_repr(ty)?)?;
    let [width, height, depth, layers] =
        [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE]
            .map(|name| image.get::<usize>(query, name) as u32);
    let size = match shape {
        ImageShape::D1 | ImageShape::D1Buffer => [width, 1, 1],
        ImageShape::D1Array => [width, layers, 1],
        ImageShape::D2 => [width, height, 1],
        ImageShape::D2Array => [width, height, layers],
        ImageShape::D3 => [width, height, depth],
    };
    let bytes = size.iter().map(|&side| side as usize).product::<usize>() * format.texel_size();
    let format =
        ImageFormat { channel_order: format.order().to_string(), channel_type: format.ty().to_string() };
    Some((ImageLayout { shape, format, size, pitches: [size[0], size[0].checked_mul(size[1])?] }, bytes))
}
