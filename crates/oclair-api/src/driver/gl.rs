//! Sharing with OpenGL.

use std::sync::Arc;

use opencl_sys::*;

use super::ObjectTypes;
use crate::error::{Error, Result};
use crate::parameters::{Answer, Properties};

/// The OpenGL object behind a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlObject {
    /// A buffer of this name.
    Buffer(u32),
    /// A renderbuffer of this name.
    Renderbuffer(u32),
    /// One level of a texture, or of a face of a cube map.
    Texture {
        /// Such as `GL_TEXTURE_2D`.
        target: u32,
        /// The mipmap level.
        level: i32,
        /// The texture's name.
        name: u32,
    },
}

/// The extension `cl_khr_gl_sharing`.
pub trait GlApi: ObjectTypes {
    /// `clGetGLContextInfoKHR`.
    fn gl_context_info(
        properties: Properties<cl_context_properties>,
        name: cl_gl_context_info,
        answer: Answer,
    ) -> Result {
        Self::unsupported("sharing with OpenGL")
    }

    /// `clCreateFromGLBuffer`, `clCreateFromGLRenderbuffer` and `clCreateFromGLTexture`.
    fn create_from_gl(
        context: Arc<Self::Context>,
        flags: cl_mem_flags,
        object: GlObject,
    ) -> Result<Arc<Self::Memory>> {
        Err(shares_nothing())
    }

    /// What `clGetGLObjectInfo` and `clGetGLTextureInfo` ask about, with its `cl_gl_object_type`.
    fn gl_object(memory: Arc<Self::Memory>) -> Option<(GlObject, cl_gl_object_type)> {
        None
    }

    /// `clEnqueueAcquireGLObjects`.
    fn acquire_gl(command: Self::Command, objects: Vec<Arc<Self::Memory>>) -> Result {
        Err(shares_nothing())
    }

    /// `clEnqueueReleaseGLObjects`.
    fn release_gl(command: Self::Command, objects: Vec<Arc<Self::Memory>>) -> Result {
        Err(shares_nothing())
    }
}

/// The refusal of a call that needs a context which shares objects with a graphics API.
pub fn shares_nothing() -> Error {
    error!(CL_INVALID_CONTEXT, "the context was not created to share objects with this graphics API")
}
