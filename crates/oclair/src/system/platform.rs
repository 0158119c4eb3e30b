//! One vendor's driver.

use std::ffi::{CString, c_void};
use std::ptr::NonNull;

use opencl_sys::*;

use super::{Property, Version, properties};
use crate::Result;
use crate::sys::{Api, DriverPointer, InfoBytes, RawHandle, debug_with, query};

/// One vendor's driver. [`platforms`](crate::platforms) lists them.
pub struct Platform {
    /// Its name.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// The version of OpenCL that it implements.
    pub version: Version,
    /// The extensions that all its devices have.
    pub extensions: Vec<String>,
    pub(crate) api: &'static Api,
    id: DriverPointer,
}

// SAFETY: the table is never written, and its only raw pointers stand for functions.
unsafe impl Send for Platform {}
// SAFETY: as for `Send`.
unsafe impl Sync for Platform {}

impl Platform {
    pub(super) fn new(api: &'static Api, id: RawHandle) -> Result<Self> {
        // SAFETY: the handle came from this table.
        let ask = |name| unsafe { query!(api, clGetPlatformInfo(id, name)) };
        Ok(Self {
            name: ask(CL_PLATFORM_NAME)?.text(),
            vendor: ask(CL_PLATFORM_VENDOR)?.text(),
            version: Version::find_in(&ask(CL_PLATFORM_VERSION)?.text()),
            extensions: ask(CL_PLATFORM_EXTENSIONS)?.words(),
            api,
            id: DriverPointer(id),
        })
    }

    #[cfg(test)]
    pub(super) fn without_functions() -> Self {
        Self {
            name: String::new(),
            vendor: String::new(),
            version: Version::OLDEST,
            extensions: Vec::new(),
            api: Box::leak(Box::new(super::loader::empty_table())),
            id: DriverPointer(std::ptr::null_mut()),
        }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.extensions.iter().any(|name| name == oclair_observe::extension::NAME)
    }

    pub(crate) fn ask(&self, name: u32) -> Result<InfoBytes> {
        // SAFETY: platforms live as long as the process.
        unsafe { query!(self.api, clGetPlatformInfo(self.id.0, name)) }
    }

    /// The answer to every standard query that the platform knows.
    pub fn properties(&self) -> Vec<Property> {
        properties::collect(oclair_queries::PLATFORM, |name| self.ask(name))
    }

    /// The address of an extension's function, if the platform has it.
    pub fn extension_function(&self, name: &str) -> Option<NonNull<c_void>> {
        let (find, name) = (self.api.clGetExtensionFunctionAddressForPlatform?, CString::new(name).ok()?);
        // SAFETY: the platform is alive, and has this function from OpenCL 1.2 on.
        (self.version >= Version::OLDEST).then(|| NonNull::new(unsafe { find(self.id.0, name.as_ptr()) }))?
    }

    /// The `cl_platform_id`.
    pub fn as_raw(&self) -> RawHandle {
        self.id.0
    }
}

debug_with!([] Platform, "Platform", |this| { name: this.name, version: this.version });
