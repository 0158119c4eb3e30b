//! Reads and writes the client's OpenGL objects.
//!
//! It does so in an OpenGL context of its own, which shares objects with the client's. So it works on any thread, and
//! the client's bindings, pixel storage and error state are neither in its way nor changed.

#![allow(unsafe_code)]

mod formats;
mod functions;
mod objects;
mod window_system;

use std::sync::{Mutex, PoisonError};

use oclair_api::{Properties, Result};
use opencl_sys::cl_context_properties;

use self::functions::Functions;
pub(crate) use self::objects::{Layout, Session};
use self::window_system::OwnContext;
pub(crate) use self::window_system::is_property;

/// The objects that a client's OpenGL context can use.
pub(crate) struct ShareGroup {
    /// It can be current on only one thread.
    context: Mutex<OwnContext>,
    functions: Functions,
}

impl ShareGroup {
    /// That of the OpenGL context which the properties name, if they name one.
    pub fn from_properties(properties: &Properties<cl_context_properties>) -> Result<Option<Self>> {
        let Some(context) = OwnContext::sharing_with(properties)? else { return Ok(None) };
        Ok(Some(Self { functions: Functions::load(&context)?, context: Mutex::new(context) }))
    }

    /// Runs `work` with the objects. OpenGL has finished its commands when this returns.
    pub fn with<T>(&self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: it only runs while a context of the client's is current.
        let _current = context.make_current(|| unsafe { (self.functions.glFinish)() })?;
        // SAFETY: our context is current until after the session is dropped.
        let session = unsafe { Session::new(&self.functions) };
        work(&session)
    }
}
