//! Other systems than Windows have no Direct3D, so these types have no values there.

use std::ffi::c_void;

use oclair_api::{ComObject, Properties, Result};
use opencl_sys::*;

use super::Layout;

pub(crate) enum Device {}

impl Device {
    pub fn from_properties(_: &Properties<cl_context_properties>) -> Result<Option<Self>> {
        Ok(None)
    }

    pub fn share(&self, _: cl_mem_object_type, _: ComObject, _: u32) -> Result<(Subresource, Layout)> {
        match *self {}
    }
}

pub(crate) enum Subresource {}

impl Subresource {
    pub fn name(&self) -> (*mut c_void, u32) {
        match *self {}
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        match *self {}
    }

    pub fn write(&self, _: &[u8]) -> Result {
        match *self {}
    }

    pub fn stop_sharing(&self) {
        match *self {}
    }
}
