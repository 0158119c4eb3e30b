//! Making an OpenGL context through EGL or GLX, and making it current for a while.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

use libloading::Library;
use oclair_api::{Error, Properties, Result, ensure, error};
use opencl_sys::*;

type Pointer = *mut c_void;

/// Declares a table of C functions, with a `load` that finds each by its name.
macro_rules! function_table {
    ($table:ident { $($name:ident($($parameter:ty),*) $(-> $returned:ty)?;)+ }) => {
        #[allow(non_snake_case)]
        pub(super) struct $table {
            $(pub $name: unsafe extern "system" fn($($parameter),*) $(-> $returned)?,)+
        }

        impl $table {
            /// # Safety
            /// `find` gives null, or the function of that name, which stays loaded.
            unsafe fn from_names(find: impl Fn(&std::ffi::CStr) -> *mut std::ffi::c_void) -> oclair_api::Result<Self> {
                Ok(Self {$($name: {
                    let name = std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes());
                    let address = name.map_or(std::ptr::null_mut(), &find);
                    oclair_api::ensure!(!address.is_null(), CL_INVALID_OPERATION, "OpenGL has no `{}`", stringify!($name));
                    // SAFETY: the caller's promise, and the type is the one in the function's specification.
                    unsafe {
                        std::mem::transmute::<*mut std::ffi::c_void, unsafe extern "system" fn($($parameter),*) $(-> $returned)?>(address)
                    }
                },)+})
            }
        }
    };
}

pub(super) use function_table;

function_table!(Egl {
    eglGetProcAddress(*const c_char) -> Pointer;
    eglQueryAPI() -> u32;
    eglBindAPI(u32) -> u32;
    eglCreateContext(Pointer, Pointer, Pointer, *const i32) -> Pointer;
    eglGetCurrentContext() -> Pointer;
    eglGetCurrentDisplay() -> Pointer;
    eglGetCurrentSurface(i32) -> Pointer;
    eglMakeCurrent(Pointer, Pointer, Pointer, Pointer) -> u32;
});

const EGL_OPENGL_API: u32 = 0x30A2;
const EGL_DRAW: i32 = 0x3059;
const EGL_READ: i32 = 0x305A;

function_table!(Glx {
    glXGetProcAddress(*const c_char) -> Pointer;
    glXQueryContext(Pointer, Pointer, c_int, *mut c_int) -> c_int;
    glXChooseFBConfig(Pointer, c_int, *const c_int, *mut c_int) -> *mut Pointer;
    glXCreateContextAttribsARB(Pointer, Pointer, Pointer, c_int, *const c_int) -> Pointer;
    glXGetCurrentContext() -> Pointer;
    glXGetCurrentDisplay() -> Pointer;
    glXGetCurrentDrawable() -> c_ulong;
    glXGetCurrentReadDrawable() -> c_ulong;
    glXMakeContextCurrent(Pointer, c_ulong, c_ulong, Pointer) -> c_int;
});

const GLX_SCREEN: c_int = 0x800C;
/// A context of version 3 or later can be current without a drawable.
const GLX_VERSION_3: [c_int; 3] = [0x2091, 3, 0];

enum System {
    Egl(Egl),
    Glx(Glx),
}

/// Our context. It is never destroyed, since a client may close its display before it releases its OpenCL context.
/// Closing the display frees it.
pub(super) struct OwnContext {
    system: System,
    display: Pointer,
    context: Pointer,
}

// SAFETY: a context may be made current on any thread on which no other has it, and `ShareGroup` locks for that.
unsafe impl Send for OwnContext {}

/// What was current on a thread. Dropping it makes that current again.
pub(super) struct Previous<'a> {
    own: &'a OwnContext,
    display: Pointer,
    context: Pointer,
    surfaces: [usize; 2],
    /// EGL's choice between OpenGL and OpenGL ES.
    api: u32,
}

const DISPLAYS: [cl_context_properties; 4] =
    [CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR, CL_CGL_SHAREGROUP_KHR];

/// Whether a context's property is one that describes an OpenGL context.
pub(crate) fn is_property(name: cl_context_properties) -> bool {
    name == CL_GL_CONTEXT_KHR || DISPLAYS.contains(&name)
}

fn refused(reason: &str) -> Error {
    error!(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "{reason}")
}

/// Finds a library's functions. It is never unloaded, which OpenGL drivers do not survive.
fn open(name: &str) -> Result<impl Fn(&CStr) -> Pointer> {
    // SAFETY: the client uses this library already.
    let library =
        ManuallyDrop::new(unsafe { Library::new(name) }.map_err(|_| refused(&format!("{name} is missing")))?);
    // SAFETY: only the address is taken.
    Ok(move |name: &CStr| unsafe { library.get::<Pointer>(name) }.map_or(null_mut(), |symbol| *symbol))
}

impl OwnContext {
    pub fn sharing_with(properties: &Properties<cl_context_properties>) -> Result<Option<Self>> {
        // A value of 0 is the default, which is to share nothing.
        let given = |wanted| {
            let pair = properties.pairs().find(|&(name, value)| name == wanted && value != 0)?;
            Some(std::ptr::with_exposed_provenance_mut::<c_void>(pair.1 as usize))
        };
        let displays = Vec::from_iter(DISPLAYS.into_iter().filter_map(|name| Some((name, given(name)?))));
        ensure!(displays.len() <= 1, CL_INVALID_OPERATION, "the properties name more than one window system");
        // SAFETY: the client promises that the display and the context are valid.
        let (system, display, context) = unsafe {
            match (displays.first(), given(CL_GL_CONTEXT_KHR)) {
                (None, None) => return Ok(None),
                (Some(&(CL_EGL_DISPLAY_KHR, display)), Some(shared)) => Self::through_egl(display, shared)?,
                (Some(&(CL_GLX_DISPLAY_KHR, display)), Some(shared)) => Self::through_glx(display, shared)?,
                (Some((CL_WGL_HDC_KHR | CL_CGL_SHAREGROUP_KHR, _)), _) => {
                    return Err(error!(
                        CL_INVALID_OPERATION,
                        "the virtual device shares only through EGL and GLX"
                    ));
                }
                _ => return Err(refused("sharing needs both CL_GL_CONTEXT_KHR and its display")),
            }
        };
        if context.is_null() {
            return Err(refused("no context can share with CL_GL_CONTEXT_KHR; is it one of that display?"));
        }
        Ok(Some(Self { system, display, context }))
    }

    /// # Safety
    /// The display and the context are EGL's.
    unsafe fn through_egl(display: Pointer, shared: Pointer) -> Result<(System, Pointer, Pointer)> {
        // SAFETY: the caller's promise. The null configuration is `EGL_NO_CONFIG_KHR`.
        unsafe {
            let egl = Egl::from_names(open("libEGL.so.1")?)?;
            let api = (egl.eglQueryAPI)();
            // OpenGL ES cannot read a texture back.
            (egl.eglBindAPI)(EGL_OPENGL_API);
            let context = (egl.eglCreateContext)(display, null_mut(), shared, null());
            (egl.eglBindAPI)(api);
            Ok((System::Egl(egl), display, context))
        }
    }

    /// # Safety
    /// The display and the context are GLX's.
    unsafe fn through_glx(display: Pointer, shared: Pointer) -> Result<(System, Pointer, Pointer)> {
        // SAFETY: the caller's promise. The list of configurations is the caller's to free.
        unsafe {
            let find = open("libGL.so.1")?;
            let glx = Glx::from_names(&find)?;
            let (mut screen, mut count) = (0, 0);
            (glx.glXQueryContext)(display, shared, GLX_SCREEN, &mut screen);
            let configurations = (glx.glXChooseFBConfig)(display, screen, [0].as_ptr(), &mut count);
            let context = match count {
                1.. => (glx.glXCreateContextAttribsARB)(
                    display,
                    *configurations,
                    shared,
                    1,
                    GLX_VERSION_3.as_ptr(),
                ),
                _ => null_mut(),
            };
            libc::free(configurations.cast());
            Ok((System::Glx(glx), display, context))
        }
    }

    /// The address of an OpenGL function.
    pub fn find(&self, name: &CStr) -> Pointer {
        // SAFETY: the name ends in a zero.
        unsafe {
            match &self.system {
                System::Egl(egl) => (egl.eglGetProcAddress)(name.as_ptr()),
                System::Glx(glx) => (glx.glXGetProcAddress)(name.as_ptr()),
            }
        }
    }

    /// Makes this current. If the thread has a context, `finish` runs in that one first.
    pub fn make_current(&self, finish: impl FnOnce()) -> Result<Previous<'_>> {
        // SAFETY: these only ask about this thread.
        let previous = unsafe {
            match &self.system {
                System::Egl(egl) => Previous {
                    own: self,
                    display: (egl.eglGetCurrentDisplay)(),
                    context: (egl.eglGetCurrentContext)(),
                    surfaces: [EGL_DRAW, EGL_READ]
                        .map(|which| (egl.eglGetCurrentSurface)(which).expose_provenance()),
                    api: (egl.eglQueryAPI)(),
                },
                System::Glx(glx) => Previous {
                    own: self,
                    display: (glx.glXGetCurrentDisplay)(),
                    context: (glx.glXGetCurrentContext)(),
                    surfaces: [
                        (glx.glXGetCurrentDrawable)() as usize,
                        (glx.glXGetCurrentReadDrawable)() as usize,
                    ],
                    api: 0,
                },
            }
        };
        if !previous.context.is_null() {
            finish();
        }
        // SAFETY: the client keeps its display while it uses shared objects.
        let is_current = unsafe { self.switch(self.display, [0; 2], self.context, EGL_OPENGL_API) };
        ensure!(
            is_current,
            CL_INVALID_GL_OBJECT,
            "the OpenGL context cannot be used; is its display closed?"
        );
        Ok(previous)
    }

    /// # Safety
    /// The arguments are null or alive.
    unsafe fn switch(&self, display: Pointer, [draw, read]: [usize; 2], context: Pointer, api: u32) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.system {
                System::Egl(egl) => {
                    let [draw, read] = [draw, read].map(std::ptr::with_exposed_provenance_mut);
                    (egl.eglBindAPI)(api);
                    (egl.eglMakeCurrent)(display, draw, read, context) != 0
                }
                System::Glx(glx) => {
                    (glx.glXMakeContextCurrent)(display, draw as c_ulong, read as c_ulong, context) != 0
                }
            }
        }
    }
}

impl Drop for Previous<'_> {
    fn drop(&mut self) {
        let display = if self.display.is_null() { self.own.display } else { self.display };
        // SAFETY: they were current on this thread a moment ago.
        unsafe { self.own.switch(display, self.surfaces, self.context, self.api) };
    }
}
