//! An OpenGL context that needs no display. A program with a window gets one from its toolkit instead.

use std::error::Error;

use khronos_egl as egl;

const PLATFORM_SURFACELESS: egl::Enum = 0x31DD;

/// Makes a context current on this thread, where it stays. `api` is `egl::OPENGL_API` or `egl::OPENGL_ES_API`.
pub fn make_current(api: egl::Enum) -> Result<glow::Context, Box<dyn Error>> {
    // SAFETY: this loads the system's EGL, and leaks it so that it stays loaded. The platform takes no native display.
    unsafe {
        let library = Box::leak(Box::new(egl::DynamicInstance::<egl::EGL1_5>::load_required()?));
        let display =
            library.get_platform_display(PLATFORM_SURFACELESS, egl::DEFAULT_DISPLAY, &[egl::ATTRIB_NONE])?;
        library.initialize(display)?;
        library.bind_api(api)?;
        let no_config = egl::Config::from_ptr(std::ptr::null_mut());
        let context =
            library.create_context(display, no_config, None, &[egl::CONTEXT_MAJOR_VERSION, 3, egl::NONE])?;
        library.make_current(display, None, None, Some(context))?;
        Ok(glow::Context::from_loader_function(|name| {
            library.get_proc_address(name).map_or(std::ptr::null(), |function| function as _)
        }))
    }
}
