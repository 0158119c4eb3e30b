//! Sharing buffers, textures and renderbuffers with OpenGL, so that it can draw what a kernel computed.
//!
//! ```no_run
//! use oclair::Device;
//! use oclair::gl::GlContext;
//!
//! # let vertex_buffer = 1;
//! // SAFETY: the OpenGL context outlives the device, and OpenGL leaves the buffer alone inside `acquire`.
//! let device = unsafe { Device::for_gl(GlContext::current()?) }?;
//! let mut vertices = unsafe { device.gl_buffer::<f32>(vertex_buffer) }?;
//! vertices.acquire(|vertices| vertices.fill(1.0))?;
//! // OpenGL can draw them now.
//! # oclair::Result::<()>::Ok(())
//! ```
//!
//! Any OpenGL binding will do, since objects are passed by their names. The example `draw` is a whole program.

mod context;

use std::mem::ManuallyDrop;
use std::sync::Arc;

pub use context::GlContext;
use opencl_sys::*;

use crate::context::Context;
use crate::image::{D2, Image, Shape};
use crate::memory::Allocation;
use crate::queue::{Command, Usage};
use crate::sys::{Handle, RawHandle, create, debug_with, enqueue, query};
use crate::{Buffer, Device, DeviceInfo, Dimensions, Element, Error, Queue, QueueOptions, Result, Selector};

const EXTENSION: &str = "cl_khr_gl_sharing";

/// A [`Buffer`] or an [`Image`] whose memory is an OpenGL object's. OpenCL can use it only inside
/// [`acquire`](Self::acquire), and OpenGL only outside.
#[derive(Debug)]
pub struct GlMemory<M> {
    memory: M,
    turns: Turns,
}

impl Device {
    /// Opens the best device that can share objects with this OpenGL context. As a rule that is the GPU which the
    /// context draws with. The virtual device can share with any, by copying.
    ///
    /// # Safety
    /// The OpenGL context must stay alive until the device and all that was made from it are dropped.
    pub unsafe fn for_gl(context: GlContext) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        Self::select_with(Selector::Fastest, |info| unsafe { Self::open_for_gl(info, context) })
    }

    /// Like [`for_gl`](Self::for_gl), for exactly this one of [`devices`](crate::devices).
    ///
    /// # Safety
    /// As for [`for_gl`](Self::for_gl).
    pub unsafe fn open_for_gl(info: &'static DeviceInfo, context: GlContext) -> Result<Self> {
        info.require(info.has_extension(EXTENSION), &format!("sharing with OpenGL (`{EXTENSION}`)"))?;
        // SAFETY: the caller guarantees this.
        let context =
            unsafe { Context::with_properties(&[info], &context.properties()) }.map_err(|error| {
                let problem = format!("on {}, {error}", info.name);
                Error::invalid("share with this OpenGL context", problem)
            })?;
        Ok(Queue::new(&context, info, QueueOptions::new())?.device())
    }

    /// Shares the OpenGL buffer of this name, as many elements as fit in it.
    ///
    /// # Safety
    /// - The object must be initialised, and keep its storage for as long as the result lives.
    /// - While [`acquire`](GlMemory::acquire) runs, nothing else may use the object, and no OpenGL command on it may
    ///   be outstanding in a context other than the calling thread's.
    /// - The closure must not move the memory out, as [`std::mem::swap`] could.
    pub unsafe fn gl_buffer<T: Element>(&self, name: u32) -> Result<GlMemory<Buffer<T>>> {
        let (api, context) = (self.queue.api(), self.as_raw_context());
        // SAFETY: the context is alive, and the caller guarantees the rest.
        unsafe {
            let handle =
                create!(api, clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, name), clReleaseMemObject);
            let memory = Buffer::from_raw(self, self.explain_gl(handle)?.raw())?;
            Ok(GlMemory { turns: Turns::new(&memory.untyped.allocation, self), memory })
        }
    }

    /// Shares one mipmap level of the OpenGL texture of this name. `target` is OpenGL's, such as `GL_TEXTURE_2D` or a
    /// face of a cube map, and must suit the shape `S`. The texture must be complete.
    ///
    /// # Safety
    /// As for [`gl_buffer`](Self::gl_buffer).
    pub unsafe fn gl_texture<S: Shape>(
        &self,
        target: u32,
        level: u16,
        name: u32,
    ) -> Result<GlMemory<Image<S>>> {
        let (api, context) = (self.queue.api(), self.as_raw_context());
        // SAFETY: the context is alive, and the caller guarantees the rest.
        unsafe {
            self.gl_image(create!(
                api,
                clCreateFromGLTexture(context, CL_MEM_READ_WRITE, target, level.into(), name),
                clReleaseMemObject
            ))
        }
    }

    /// Shares the OpenGL renderbuffer of this name.
    ///
    /// # Safety
    /// As for [`gl_buffer`](Self::gl_buffer).
    pub unsafe fn gl_renderbuffer(&self, name: u32) -> Result<GlMemory<Image<D2>>> {
        let (api, context) = (self.queue.api(), self.as_raw_context());
        // SAFETY: the context is alive, and the caller guarantees the rest.
        unsafe {
            self.gl_image(create!(
                api,
                clCreateFromGLRenderbuffer(context, CL_MEM_READ_WRITE, name),
                clReleaseMemObject
            ))
        }
    }

    /// # Safety
    /// As for [`gl_buffer`](Self::gl_buffer).
    unsafe fn gl_image<S: Shape>(&self, handle: Result<Handle>) -> Result<GlMemory<Image<S>>> {
        let (api, handle) = (self.queue.api(), self.explain_gl(handle)?);
        // SAFETY: the image is alive.
        if unsafe { query!(api, clGetMemObjectInfo(handle.raw(), CL_MEM_TYPE)) }?.number()
            != u64::from(S::CODE)
        {
            return Err(Error::invalid(
                format!("share this texture as an `{}`", S::NAME),
                "its target has another shape",
            ));
        }
        // SAFETY: as above.
        let side =
            |name| unsafe { query!(api, clGetImageInfo(handle.raw(), name)) }.map(|answer| answer.size());
        let sides = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE].map(side);
        // A side that the shape lacks is 0.
        let mut sides = sides.into_iter().collect::<Result<Vec<_>>>()?.into_iter().filter(|&side| side > 0);
        let size = S::Size::from_padded(std::array::from_fn(|_| sides.next().unwrap_or(1)));
        // SAFETY: it has this shape and size, and the caller guarantees the rest.
        let memory = unsafe { Image::from_raw(self, handle.raw(), size) }?;
        Ok(GlMemory { turns: Turns::new(&memory.memory, self), memory })
    }

    fn explain_gl(&self, handle: Result<Handle>) -> Result<Handle> {
        handle.map_err(|error| {
            let problem = match &error {
                Error::Call { status, .. } if status.0 == CL_INVALID_CONTEXT => "the device was not opened with `Device::for_gl`",
                Error::Call { status, .. } if status.0 == CL_INVALID_GL_OBJECT => {
                    "OpenGL has no such object, or it has no storage, or it is a texture without the mipmaps that its filter needs"
                }
                _ => return error,
            };
            Error::invalid("share this OpenGL object", problem)
        })
    }
}

impl<M> GlMemory<M> {
    /// Lends the memory to OpenCL while `work` runs. Nest the calls to use several objects at once.
    ///
    /// It first waits for the OpenGL context that is current on this thread, and at the end for the commands that use
    /// the memory. So each side sees all that the other wrote.
    pub fn acquire<T>(&mut self, work: impl FnOnce(&mut M) -> Result<T>) -> Result<T> {
        /// Releases the object if `work` panics.
        struct Turn<'a>(&'a Turns);

        impl Drop for Turn<'_> {
            fn drop(&mut self) {
                self.0.queue.context().defer(self.0.release());
            }
        }

        context::finish_current();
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
}

impl Turns {
    fn new(allocation: &Arc<Allocation>, device: &Device) -> Self {
        Self { allocation: allocation.clone(), queue: device.queue.clone() }
    }

    fn acquire(&self) -> Result<()> {
        let (command, raw) = self.command()?;
        // SAFETY: the object is alive, and was made from one of OpenGL's.
        let outcome = command.submit(|at| unsafe { enqueue!(at, clEnqueueAcquireGLObjects(1, &raw)) });
        // A finding may explain a failure.
        outcome.or_else(|error| self.queue.context().after_wait(Err(error)))
    }

    fn release(&self) -> Result<()> {
        let (command, raw) = self.command()?;
        // SAFETY: as above.
        command.submit_for_event(|at| unsafe { enqueue!(at, clEnqueueReleaseGLObjects(1, &raw)) })?.wait()
    }

    fn command(&self) -> Result<(Command<'_>, RawHandle)> {
        Ok((Command::using(&self.queue, &[(&self.allocation.tracker, Usage::Write)])?, self.allocation.raw()))
    }
}

debug_with!([] Turns, "Turns", |_this| {});
