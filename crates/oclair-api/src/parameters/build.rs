//! The parameters that building, compiling and linking share.

use std::ffi::{c_char, c_void};

use opencl_sys::{cl_device_id, cl_uint};

use super::{list, text};
use crate::callback::{Callback, ObjectFn};
use crate::dispatch::RawHandle;
use crate::error::Result;

/// A request to build, compile or link.
pub struct BuildRequest<'a> {
    /// The devices to build for. It is empty for all.
    pub devices: &'a [RawHandle],
    /// The options for the compiler or the linker.
    pub options: String,
    /// To be called when the build has ended, whether or not it succeeded.
    pub callback: Option<Callback<ObjectFn>>,
}

impl BuildRequest<'_> {
    /// # Safety
    /// As for [`list`], [`text`] and [`Callback::optional`].
    pub(crate) unsafe fn new(
        count: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        notify: Option<ObjectFn>,
        user_data: *mut c_void,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let devices = list("device_list", count, devices.cast())?;
            let callback = Callback::optional(notify, user_data)?;
            Ok(Self { devices, options: text(options).unwrap_or_default().into(), callback })
        }
    }
}
