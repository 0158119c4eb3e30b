//! Memory that OpenCL and a graphics API use in turns.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use opencl_sys::*;

use crate::image::{Image, Shape};
use crate::memory::Allocation;
use crate::queue::{Command, EnqueueArgs, Usage};
use crate::sys::{Handle, RawHandle, check, debug_with, query};
use crate::{Buffer, Device, Dimensions, Element, Error, Queue, Result};

/// A [`Buffer`] or an [`Image`] whose memory belongs to [OpenGL](crate::gl) or [Direct3D](crate::d3d11). OpenCL can use
/// it only inside [`acquire`](Self::acquire), and the graphics API only outside.
#[derive(Debug)]
pub struct GraphicsMemory<M> {
    memory: M,
    turns: Turns,
}

/// The signature of the functions that acquire and release.
pub(crate) type HandOver =
    unsafe extern "C" fn(RawHandle, u32, *const RawHandle, u32, *const RawHandle, *mut RawHandle) -> cl_int;

/// How objects pass to and from a graphics API. Each function comes with its name.
pub(crate) struct Protocol {
    /// Waits for the graphics API's commands, if an acquire does not.
    pub finish: fn(),
    pub acquire: (&'static str, HandOver),
    pub release: (&'static str, HandOver),
}

impl<T: Element> GraphicsMemory<Buffer<T>> {
    /// # Safety
    /// The handle is an initialised buffer of the device, which the protocol can acquire.
    pub(crate) unsafe fn of_buffer(device: &Device, handle: Handle, protocol: Protocol) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        let memory = unsafe { Buffer::from_raw(device, handle.raw()) }?;
        let turns =
            Turns { allocation: memory.untyped.allocation.clone(), queue: device.queue.clone(), protocol };
        Ok(Self { memory, turns })
    }
}

impl<S: Shape> GraphicsMemory<Image<S>> {
    /// # Safety
    /// The handle is an initialised image of the device, which the protocol can acquire.
    pub(crate) unsafe fn of_image(device: &Device, handle: Handle, protocol: Protocol) -> Result<Self> {
        let api = device.queue.api();
        // SAFETY: the image is alive.
        let shape = unsafe { query!(api, clGetMemObjectInfo(handle.raw(), CL_MEM_TYPE)) }?.number();
        if shape != u64::from(S::CODE) {
            let action = format!("share this texture as an `{}`", S::NAME);
            return Err(Error::invalid(action, "its target has another shape"));
        }
        // SAFETY: as above.
        let side =
            |name| unsafe { query!(api, clGetImageInfo(handle.raw(), name)) }.map(|answer| answer.size());
        let sides = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE].map(side);
        // A side that the shape lacks is 0.
        let mut sides = sides.into_iter().collect::<Result<Vec<_>>>()?.into_iter().filter(|&side| side > 0);
        let size = S::Size::from_padded(std::array::from_fn(|_| sides.next().unwrap_or(1)));
        // SAFETY: it has this shape and size, and the caller guarantees the rest.
        let memory = unsafe { Image::from_raw(device, handle.raw(), size) }?;
        let turns = Turns { allocation: memory.memory.clone(), queue: device.queue.clone(), protocol };
        Ok(Self { memory, turns })
    }
}

impl<M> GraphicsMemory<M> {
    /// Lends the memory to OpenCL while `work` runs. Nest the calls to use several objects at once.
    ///
    /// It first waits for Direct3D, or for the OpenGL context that is current on this thread. At the end it waits for
    /// the commands that use the memory. So each side sees all that the other wrote.
    pub fn acquire<T>(&mut self, work: impl FnOnce(&mut M) -> Result<T>) -> Result<T> {
        /// Releases the object if `work` panics.
        struct Turn<'a>(&'a Turns);

        impl Drop for Turn<'_> {
            fn drop(&mut self) {
                self.0.queue.context().defer(self.0.release());
            }
        }

        self.turns.acquire()?;
        let turn = Turn(&self.turns);
        let outcome = work(&mut self.memory);
        let released = ManuallyDrop::new(turn).0.release();
        outcome.and_then(|value| released.map(|()| value))
    }
}

/// Hands an object from one API to the other.
struct Turns {
    allocation: Arc<Allocation>,
    queue: Queue,
    protocol: Protocol,
}

impl Turns {
    fn acquire(&self) -> Result<()> {
        (self.protocol.finish)();
        let outcome = self.command()?.submit(|at| self.enqueue(self.protocol.acquire, at));
        // A finding may explain a failure.
        outcome.or_else(|error| self.queue.context().after_wait(Err(error)))
    }

    fn release(&self) -> Result<()> {
        self.command()?.submit_for_event(|at| self.enqueue(self.protocol.release, at))?.wait()
    }

    fn command(&self) -> Result<Command<'_>> {
        Command::using(&self.queue, &[(&self.allocation.tracker, Usage::Write)])
    }

    fn enqueue(&self, (name, function): (&'static str, HandOver), at: EnqueueArgs) -> Result<()> {
        // SAFETY: the object is alive, and was made for this protocol.
        check(name, unsafe { function(at.queue, 1, &self.allocation.raw(), at.count, at.waits, at.event) })
    }
}

debug_with!([] Turns, "Turns", |_this| {});
