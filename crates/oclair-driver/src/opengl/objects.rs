//! Measuring OpenGL's objects, and copying their bytes.

use std::cell::Cell;
use std::ffi::c_void;

use oclair_api::{GlObject, Result, ensure, error};
use opencl_sys::*;

use super::formats::PixelFormat;
use super::functions::*;

/// What an object is like, and where its bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub kind: cl_gl_object_type,
    /// A buffer has none.
    pub format: Option<PixelFormat>,
    /// In pixels, with the layers of an array after its last dimension. A buffer's is in bytes.
    pub size: [usize; 3],
    store: Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Store {
    Buffer { offset: isize },
    Texture { target: u32, level: i32 },
    Renderbuffer { name: u32 },
}

impl Layout {
    pub fn bytes(&self) -> usize {
        self.size.into_iter().fold(self.format.map_or(1, |it| it.image.texel_size()), usize::saturating_mul)
    }
}

/// The time for which our OpenGL context is current. Every `unsafe` call of OpenGL here relies on that.
pub(crate) struct Session<'a> {
    gl: &'a Functions,
    /// The texture target that has an object bound.
    bound: Cell<u32>,
}

impl<'a> Session<'a> {
    /// # Safety
    /// Our context is current on this thread until this is dropped.
    pub(super) unsafe fn new(gl: &'a Functions) -> Self {
        // SAFETY: the caller's promise.
        [PACK_ALIGNMENT, UNPACK_ALIGNMENT]
            .into_iter()
            .for_each(|which| unsafe { (gl.glPixelStorei)(which, 1) });
        Self { gl, bound: TEXTURE_2D.into() }
    }

    /// Also binds the object, for the transfers below.
    pub fn layout(&self, object: GlObject) -> Result<Layout> {
        let layout = match object {
            GlObject::Buffer(name) => {
                let size = [self.bind_buffer(name)?, 1, 1];
                Layout { kind: CL_GL_OBJECT_BUFFER, format: None, size, store: Store::Buffer { offset: 0 } }
            }
            GlObject::Renderbuffer(name) => self.renderbuffer_layout(name)?,
            GlObject::Texture { target, level, name } => self.texture_layout(target, level, name)?,
        };
        ensure!(layout.bytes() > 0, CL_INVALID_GL_OBJECT, "the OpenGL object has no storage yet");
        Ok(layout)
    }

    /// All bytes of an object, whose layout must still be the `expected` one.
    pub fn read(&self, object: GlObject, expected: &Layout) -> Result<Vec<u8>> {
        self.bind_unchanged(object, expected)?;
        let mut bytes = bytemuck::try_zeroed_vec::<u8>(expected.bytes()).map_err(|()| {
            error!(CL_OUT_OF_HOST_MEMORY, "there is no room for a copy of the OpenGL object")
        })?;
        let (gl, into) = (self.gl, bytes.as_mut_ptr().cast::<c_void>());
        let (format, ty) = expected.format.map(|it| it.transfer).unwrap_or_default();
        // SAFETY: the object is bound, and was just seen to have as many bytes as there is room for.
        unsafe {
            match expected.store {
                Store::Buffer { offset } => {
                    (gl.glGetBufferSubData)(COPY_WRITE_BUFFER, offset, bytes.len() as isize, into)
                }
                Store::Texture { target, level } => (gl.glGetTexImage)(target, level, format, ty, into),
                Store::Renderbuffer { name } => self.with_texture_like(expected, |texture| {
                    self.copy_image((name, RENDERBUFFER), (texture, TEXTURE_2D), expected);
                    (gl.glGetTexImage)(TEXTURE_2D, 0, format, ty, into);
                }),
            }
        }
        self.check_copy().map(|()| bytes)
    }

    /// The reverse of [`Self::read`].
    pub fn write(&self, object: GlObject, expected: &Layout, bytes: &[u8]) -> Result {
        self.bind_unchanged(object, expected)?;
        ensure!(bytes.len() == expected.bytes(), CL_INVALID_GL_OBJECT, "the OpenGL object has another size");
        let (gl, from, [width, height, depth]) =
            (self.gl, bytes.as_ptr().cast(), expected.size.map(|side| side as i32));
        let (format, ty) = expected.format.map(|it| it.transfer).unwrap_or_default();
        // SAFETY: the object is bound, and `bytes` are as many as it has.
        unsafe {
            match expected.store {
                // A buffer with immutable storage takes copies from another, but no upload.
                Store::Buffer { offset } => {
                    let mut staging = 0;
                    (gl.glGenBuffers)(1, &mut staging);
                    (gl.glBindBuffer)(COPY_READ_BUFFER, staging);
                    (gl.glBufferData)(COPY_READ_BUFFER, bytes.len() as isize, from, STREAM_COPY);
                    (gl.glCopyBufferSubData)(
                        COPY_READ_BUFFER,
                        COPY_WRITE_BUFFER,
                        0,
                        offset,
                        bytes.len() as isize,
                    );
                    (gl.glDeleteBuffers)(1, &staging);
                }
                Store::Texture { target: TEXTURE_1D, level } => {
                    (gl.glTexSubImage1D)(TEXTURE_1D, level, 0, width, format, ty, from)
                }
                Store::Texture { target: target @ (TEXTURE_3D | TEXTURE_2D_ARRAY), level } => {
                    (gl.glTexSubImage3D)(target, level, 0, 0, 0, width, height, depth, format, ty, from);
                }
                Store::Texture { target, level } => {
                    (gl.glTexSubImage2D)(target, level, 0, 0, width, height, format, ty, from)
                }
                Store::Renderbuffer { name } => self.with_texture_like(expected, |texture| {
                    (gl.glTexSubImage2D)(TEXTURE_2D, 0, 0, 0, width, height, format, ty, from);
                    self.copy_image((texture, TEXTURE_2D), (name, RENDERBUFFER), expected);
                }),
            }
        }
        self.check_copy()
    }

    fn bind_unchanged(&self, object: GlObject, expected: &Layout) -> Result {
        let is_unchanged = self.layout(object).is_ok_and(|layout| layout == *expected);
        ensure!(
            is_unchanged,
            CL_INVALID_GL_OBJECT,
            "OpenGL has deleted the object, or changed its size or format"
        );
        Ok(())
    }

    /// Gives its size.
    fn bind_buffer(&self, name: u32) -> Result<usize> {
        let mut size = 0;
        // SAFETY: there is room for one number.
        unsafe {
            ensure!((self.gl.glIsBuffer)(name) != 0, CL_INVALID_GL_OBJECT, "OpenGL has no buffer {name}");
            (self.gl.glBindBuffer)(COPY_WRITE_BUFFER, name);
            (self.gl.glGetBufferParameteri64v)(COPY_WRITE_BUFFER, BUFFER_SIZE, &mut size);
        }
        Ok(size as usize)
    }

    fn renderbuffer_layout(&self, name: u32) -> Result<Layout> {
        // SAFETY: these take no pointer.
        unsafe {
            ensure!(
                (self.gl.glIsRenderbuffer)(name) != 0,
                CL_INVALID_GL_OBJECT,
                "OpenGL has no renderbuffer {name}"
            );
            (self.gl.glBindRenderbuffer)(RENDERBUFFER, name);
        }
        // SAFETY: each query gives one number.
        let ask =
            |what| number(|into| unsafe { (self.gl.glGetRenderbufferParameteriv)(RENDERBUFFER, what, into) });
        ensure!(ask(RENDERBUFFER_SAMPLES) == 0, CL_INVALID_OPERATION, "the renderbuffer is multisampled");
        Ok(Layout {
            kind: CL_GL_OBJECT_RENDERBUFFER,
            format: Some(pixel_format(ask(RENDERBUFFER_INTERNAL_FORMAT))?),
            size: [ask(RENDERBUFFER_WIDTH) as usize, ask(RENDERBUFFER_HEIGHT) as usize, 1],
            store: Store::Renderbuffer { name },
        })
    }

    fn texture_layout(&self, target: u32, level: i32, name: u32) -> Result<Layout> {
        // The last is the number of dimensions that each mipmap halves.
        let (kind, binding, halved) = match target {
            TEXTURE_1D => (CL_GL_OBJECT_TEXTURE1D, target, 1),
            TEXTURE_1D_ARRAY => (CL_GL_OBJECT_TEXTURE1D_ARRAY, target, 1),
            TEXTURE_BUFFER => (CL_GL_OBJECT_TEXTURE_BUFFER, target, 0),
            TEXTURE_2D => (CL_GL_OBJECT_TEXTURE2D, target, 2),
            TEXTURE_RECTANGLE => (CL_GL_OBJECT_TEXTURE2D, target, 0),
            FIRST_CUBE_MAP_FACE..=LAST_CUBE_MAP_FACE => (CL_GL_OBJECT_TEXTURE2D, TEXTURE_CUBE_MAP, 2),
            TEXTURE_2D_ARRAY => (CL_GL_OBJECT_TEXTURE2D_ARRAY, target, 2),
            TEXTURE_3D => (CL_GL_OBJECT_TEXTURE3D, target, 3),
            _ => {
                return Err(error!(
                    CL_INVALID_VALUE,
                    "{target:#x} is not a texture target that can be shared"
                ));
            }
        };
        // SAFETY: it takes no pointer.
        let exists = unsafe { (self.gl.glIsTexture)(name) } != 0;
        ensure!(exists, CL_INVALID_GL_OBJECT, "OpenGL has no texture {name}");
        self.bind_texture(binding, name);
        ensure!(self.take_error() == 0, CL_INVALID_GL_OBJECT, "the texture {name} has another target");
        let ask = |level, what| {
            // SAFETY: each query gives one number.
            number(|into| unsafe { (self.gl.glGetTexLevelParameteriv)(target, level, what, into) })
        };
        // SAFETY: as above.
        let setting = |what| number(|into| unsafe { (self.gl.glGetTexParameteriv)(binding, what, into) });
        let size_of =
            |level| [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH].map(|what| ask(level, what) as usize);

        let (base, most) =
            if halved == 0 { (0, 0) } else { (setting(TEXTURE_BASE_LEVEL), setting(TEXTURE_MAX_LEVEL)) };
        let longest = size_of(base).into_iter().take(halved).fold(1, usize::max);
        let last = most.min(base.saturating_add(longest.ilog2() as i32));
        ensure!(
            (base..=last).contains(&level),
            CL_INVALID_MIP_LEVEL,
            "the texture has the levels {base} to {last}, not {level}"
        );
        let size = size_of(level);
        ensure!(size[0] > 0, CL_INVALID_GL_OBJECT, "level {level} of the texture has no storage yet");
        let lacks_mipmaps = (base..=last).any(|level| size_of(level)[0] == 0)
            && !matches!(setting(TEXTURE_MIN_FILTER), NEAREST | LINEAR)
            && setting(TEXTURE_IMMUTABLE_FORMAT) == 0;
        ensure!(
            !lacks_mipmaps,
            CL_INVALID_GL_OBJECT,
            "the texture is incomplete; give it mipmaps, or set GL_TEXTURE_MIN_FILTER to GL_NEAREST or GL_LINEAR"
        );
        let store = if target == TEXTURE_BUFFER {
            self.bind_buffer(ask(0, TEXTURE_BUFFER_DATA_STORE_BINDING) as u32)?;
            Store::Buffer { offset: ask(0, TEXTURE_BUFFER_OFFSET) as isize }
        } else {
            Store::Texture { target, level }
        };
        Ok(Layout { kind, format: Some(pixel_format(ask(level, TEXTURE_INTERNAL_FORMAT))?), size, store })
    }

    fn bind_texture(&self, target: u32, name: u32) {
        // SAFETY: these take no pointer.
        unsafe {
            (self.gl.glBindTexture)(self.bound.replace(target), 0);
            (self.gl.glBindTexture)(target, name);
        }
    }

    /// Runs `work` with a new texture bound, since a renderbuffer has no transfers of its own.
    fn with_texture_like(&self, layout: &Layout, work: impl FnOnce(u32)) {
        let (mut texture, [width, height, _]) = (0, layout.size.map(|side| side as i32));
        // SAFETY: there is room for one name.
        unsafe {
            (self.gl.glGenTextures)(1, &mut texture);
            self.bind_texture(TEXTURE_2D, texture);
            (self.gl.glTexStorage2D)(TEXTURE_2D, 1, layout.format.map_or(0, |it| it.internal), width, height);
            work(texture);
            (self.gl.glDeleteTextures)(1, &texture);
        }
    }

    /// Each side is a name and its target.
    fn copy_image(&self, from: (u32, u32), to: (u32, u32), layout: &Layout) {
        let [width, height, _] = layout.size.map(|side| side as i32);
        // SAFETY: it takes no pointer.
        unsafe {
            (self.gl.glCopyImageSubData)(from.0, from.1, 0, 0, 0, 0, to.0, to.1, 0, 0, 0, 0, width, height, 1)
        };
    }

    fn check_copy(&self) -> Result {
        let code = self.take_error();
        ensure!(
            code == 0,
            CL_INVALID_GL_OBJECT,
            "OpenGL refuses to copy the object, with error {code:#x}; is it mapped?"
        );
        Ok(())
    }

    fn take_error(&self) -> u32 {
        // SAFETY: it takes no pointer.
        unsafe { (self.gl.glGetError)() }
    }
}

impl Drop for Session<'_> {
    /// An object that stayed bound here would keep its memory when the client deletes it.
    fn drop(&mut self) {
        self.bind_texture(TEXTURE_2D, 0);
        // SAFETY: these take no pointer.
        unsafe {
            (self.gl.glBindBuffer)(COPY_WRITE_BUFFER, 0);
            (self.gl.glBindRenderbuffer)(RENDERBUFFER, 0);
            (self.gl.glFinish)();
        }
        self.take_error();
    }
}

fn number(ask: impl FnOnce(&mut i32)) -> i32 {
    let mut answer = 0;
    ask(&mut answer);
    answer
}

fn pixel_format(internal: i32) -> Result<PixelFormat> {
    PixelFormat::from_internal(internal as u32).ok_or_else(|| {
        error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "OpenCL has no image format like OpenGL's {internal:#x}")
    })
}
