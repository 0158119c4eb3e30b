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

pub use context::GlContext;
use opencl_sys::*;

use crate::context::Context;
use crate::graphics::{GraphicsMemory, Protocol};
use crate::image::{D2, Image, Shape};
use crate::sys::{Handle, create, entry};
use crate::{Buffer, Device, DeviceInfo, Element, Error, Queue, QueueOptions, Result, Selector};

const EXTENSION: &str = "cl_khr_gl_sharing";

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
    /// - While [`acquire`](GraphicsMemory::acquire) runs, nothing else may use the object, and no OpenGL command on it may
    ///   be outstanding in a context other than the calling thread's.
    /// - The closure must not move the memory out, as [`std::mem::swap`] could.
    pub unsafe fn gl_buffer<T: Element>(&self, name: u32) -> Result<GraphicsMemory<Buffer<T>>> {
        let (api, context) = (self.queue.api(), self.as_raw_context());
        // SAFETY: the context is alive, and the caller guarantees the rest.
        unsafe {
            let handle =
                create!(api, clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, name), clReleaseMemObject);
            GraphicsMemory::of_buffer(self, self.explain_gl(handle)?, self.gl_protocol()?)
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
    ) -> Result<GraphicsMemory<Image<S>>> {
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
    pub unsafe fn gl_renderbuffer(&self, name: u32) -> Result<GraphicsMemory<Image<D2>>> {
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
    unsafe fn gl_image<S: Shape>(&self, handle: Result<Handle>) -> Result<GraphicsMemory<Image<S>>> {
        // SAFETY: the caller guarantees this.
        unsafe { GraphicsMemory::of_image(self, self.explain_gl(handle)?, self.gl_protocol()?) }
    }

    fn gl_protocol(&self) -> Result<Protocol> {
        let api = self.queue.api();
        Ok(Protocol {
            finish: context::finish_current,
            acquire: ("clEnqueueAcquireGLObjects", entry!(api, clEnqueueAcquireGLObjects)?),
            release: ("clEnqueueReleaseGLObjects", entry!(api, clEnqueueReleaseGLObjects)?),
        })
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
