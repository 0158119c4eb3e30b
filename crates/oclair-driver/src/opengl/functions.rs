//! The few functions and constants of OpenGL that copying needs.

use std::ffi::c_void;

use oclair_api::Result;

use super::window_system::{OwnContext, function_table};

function_table!(Functions {
    glFinish();
    glGetError() -> u32;
    glPixelStorei(u32, i32);

    glIsBuffer(u32) -> u8;
    glBindBuffer(u32, u32);
    glGetBufferParameteri64v(u32, u32, *mut i64);
    glGetBufferSubData(u32, isize, isize, *mut c_void);
    glBufferData(u32, isize, *const c_void, u32);
    glCopyBufferSubData(u32, u32, isize, isize, isize);
    glGenBuffers(i32, *mut u32);
    glDeleteBuffers(i32, *const u32);

    glIsTexture(u32) -> u8;
    glBindTexture(u32, u32);
    glGetTexParameteriv(u32, u32, *mut i32);
    glGetTexLevelParameteriv(u32, i32, u32, *mut i32);
    glGetTexImage(u32, i32, u32, u32, *mut c_void);
    glTexSubImage1D(u32, i32, i32, i32, u32, u32, *const c_void);
    glTexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    glTexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    glTexStorage2D(u32, i32, u32, i32, i32);
    glGenTextures(i32, *mut u32);
    glDeleteTextures(i32, *const u32);

    glIsRenderbuffer(u32) -> u8;
    glBindRenderbuffer(u32, u32);
    glGetRenderbufferParameteriv(u32, u32, *mut i32);
    glCopyImageSubData(u32, u32, i32, i32, i32, i32, u32, u32, i32, i32, i32, i32, i32, i32, i32);
});

impl Functions {
    pub fn load(context: &OwnContext) -> Result<Self> {
        // SAFETY: the window system gives the function of each name, and stays loaded.
        unsafe { Self::from_names(|name| context.find(name)) }
    }
}

pub const UNPACK_ALIGNMENT: u32 = 0x0CF5;
pub const PACK_ALIGNMENT: u32 = 0x0D05;

pub const COPY_READ_BUFFER: u32 = 0x8F36;
pub const COPY_WRITE_BUFFER: u32 = 0x8F37;
pub const BUFFER_SIZE: u32 = 0x8764;
pub const STREAM_COPY: u32 = 0x88E2;

pub const TEXTURE_1D: u32 = 0x0DE0;
pub const TEXTURE_2D: u32 = 0x0DE1;
pub const TEXTURE_3D: u32 = 0x806F;
pub const TEXTURE_RECTANGLE: u32 = 0x84F5;
pub const TEXTURE_CUBE_MAP: u32 = 0x8513;
pub const FIRST_CUBE_MAP_FACE: u32 = 0x8515;
pub const LAST_CUBE_MAP_FACE: u32 = 0x851A;
pub const TEXTURE_1D_ARRAY: u32 = 0x8C18;
pub const TEXTURE_2D_ARRAY: u32 = 0x8C1A;
pub const TEXTURE_BUFFER: u32 = 0x8C2A;

pub const TEXTURE_WIDTH: u32 = 0x1000;
pub const TEXTURE_HEIGHT: u32 = 0x1001;
pub const TEXTURE_DEPTH: u32 = 0x8071;
pub const TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
pub const TEXTURE_BUFFER_DATA_STORE_BINDING: u32 = 0x8C2D;
pub const TEXTURE_BUFFER_OFFSET: u32 = 0x919D;
pub const TEXTURE_BASE_LEVEL: u32 = 0x813C;
pub const TEXTURE_MAX_LEVEL: u32 = 0x813D;
pub const TEXTURE_IMMUTABLE_FORMAT: u32 = 0x912F;
pub const TEXTURE_MIN_FILTER: u32 = 0x2801;
pub const NEAREST: i32 = 0x2600;
pub const LINEAR: i32 = 0x2601;

pub const RENDERBUFFER: u32 = 0x8D41;
pub const RENDERBUFFER_WIDTH: u32 = 0x8D42;
pub const RENDERBUFFER_HEIGHT: u32 = 0x8D43;
pub const RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8D44;
pub const RENDERBUFFER_SAMPLES: u32 = 0x8CAB;
