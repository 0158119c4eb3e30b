//! Naming an OpenGL context, and finding the current one.

use std::ffi::{CStr, OsStr, c_char};
use std::sync::LazyLock;

use opencl_sys::*;

use crate::sys::RawHandle;
use crate::system::open_library;
use crate::{Error, Result};

/// An OpenGL context, as its window system knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the window system's handles of those names")]
pub enum GlContext {
    /// One from EGL, as on Wayland, on Android, or without a display.
    Egl { display: RawHandle, context: RawHandle },
    /// One from GLX, on X11.
    Glx { display: RawHandle, context: RawHandle },
    /// One from WGL, on Windows.
    Wgl { device_context: RawHandle, context: RawHandle },
}

type Getter = unsafe extern "system" fn() -> RawHandle;
type Finish = unsafe extern "system" fn();

/// A window system's functions.
struct WindowSystem {
    current_display: Getter,
    current_context: Getter,
    finish: Finish,
    name: fn(RawHandle, RawHandle) -> GlContext,
}

impl WindowSystem {
    /// `getters` give the current display and context.
    fn load(library: &str, getters: [&CStr; 2], name: fn(RawHandle, RawHandle) -> GlContext) -> Option<Self> {
        let library = open_library(OsStr::new(library)).ok()?;
        // SAFETY: each function has the type of its specification, and the library is never unloaded.
        unsafe {
            // EGL's library exports no function of OpenGL itself.
            let finish = match library
                .get::<unsafe extern "system" fn(*const c_char) -> Option<Finish>>(c"eglGetProcAddress")
            {
                Ok(find) => find(c"glFinish".as_ptr())?,
                Err(_) => *library.get(c"glFinish").ok()?,
            };
            let [display, context] =
                getters.map(|name| library.get::<Getter>(name).ok().map(|symbol| *symbol));
            Some(Self { current_display: display?, current_context: context?, finish, name })
        }
    }
}

/// The context that is current on this thread, with its window system.
fn current() -> Option<(GlContext, &'static WindowSystem)> {
    static SYSTEMS: LazyLock<[Option<WindowSystem>; 3]> = LazyLock::new(|| {
        let egl = if cfg!(target_os = "android") { "libEGL.so" } else { "libEGL.so.1" };
        [
            WindowSystem::load(
                egl,
                [c"eglGetCurrentDisplay", c"eglGetCurrentContext"],
                |display, context| GlContext::Egl { display, context },
            ),
            WindowSystem::load(
                "libGL.so.1",
                [c"glXGetCurrentDisplay", c"glXGetCurrentContext"],
                |display, context| GlContext::Glx { display, context },
            ),
            WindowSystem::load(
                "opengl32.dll",
                [c"wglGetCurrentDC", c"wglGetCurrentContext"],
                |device_context, context| GlContext::Wgl { device_context, context },
            ),
        ]
    });
    SYSTEMS.iter().flatten().find_map(|system| {
        // SAFETY: these only ask about this thread.
        let (display, context) = unsafe { ((system.current_display)(), (system.current_context)()) };
        (!context.is_null()).then(|| ((system.name)(display, context), system))
    })
}

/// Waits for the commands of this thread's OpenGL context, if it has one.
pub(super) fn finish_current() {
    if let Some((_, system)) = current() {
        // SAFETY: a context is current.
        unsafe { (system.finish)() };
    }
}

impl GlContext {
    /// The context that is current on this thread.
    pub fn current() -> Result<Self> {
        let missing =
            || Error::invalid("find the OpenGL context", "none of EGL, GLX or WGL is current on this thread");
        current().map(|(context, _)| context).ok_or_else(missing)
    }

    /// As `clCreateContext` takes it.
    pub(super) fn properties(self) -> [isize; 4] {
        let (name, display, context) = match self {
            Self::Egl { display, context } => (CL_EGL_DISPLAY_KHR, display, context),
            Self::Glx { display, context } => (CL_GLX_DISPLAY_KHR, display, context),
            Self::Wgl { device_context, context } => (CL_WGL_HDC_KHR, device_context, context),
        };
        [CL_GL_CONTEXT_KHR, context as isize, name, display as isize]
    }
}
