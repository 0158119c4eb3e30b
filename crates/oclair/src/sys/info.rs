//! The bytes that a `clGet...Info` function gives.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;

use super::RawHandle;
use crate::{Result, Version};

/// A result of unknown type. One of the wrong size reads as zeros, because some drivers return those.
#[derive(Debug, Default)]
pub(crate) struct InfoBytes(pub Vec<u8>);

impl InfoBytes {
    pub fn fetch(ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Self> {
        let mut size = 0;
        ask(0, null_mut(), &mut size)?;
        let mut words = vec![0u64; size.div_ceil(8)];
        if size > 0 {
            ask(size, words.as_mut_ptr().cast(), null_mut())?;
        }
        Ok(Self(bytemuck::cast_slice(&words)[..size].to_vec()))
    }

    pub fn list<T: Pod>(&self) -> Vec<T> {
        self.0.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// A `cl_uint`, `cl_ulong` or `size_t`.
    pub fn number(&self) -> u64 {
        let narrow = bytemuck::try_pod_read_unaligned::<u32>(&self.0).map(u64::from);
        narrow.or_else(|_| bytemuck::try_pod_read_unaligned(&self.0)).unwrap_or(0)
    }

    pub fn size(&self) -> usize {
        usize::try_from(self.number()).unwrap_or(usize::MAX)
    }

    pub fn is_true(&self) -> bool {
        self.number() != 0
    }

    pub fn handle(&self) -> RawHandle {
        std::ptr::with_exposed_provenance_mut(self.size())
    }

    /// A C string, without the spaces that some drivers pad it with.
    pub fn text(&self) -> String {
        text(&self.0)
    }

    /// The items of a string that spaces or semicolons divide.
    pub fn words(&self) -> Vec<String> {
        self.text().split([' ', ';']).filter(|word| !word.is_empty()).map(String::from).collect()
    }

    /// An array of `cl_name_version`.
    pub fn named_versions(&self) -> Vec<(String, Version)> {
        let entry =
            |bytes: &[u8]| (text(&bytes[4..]), Version::unpack(bytemuck::pod_read_unaligned(&bytes[..4])));
        self.0.chunks_exact(size_of::<opencl_sys::cl_name_version>()).map(entry).collect()
    }
}

fn text(bytes: &[u8]) -> String {
    let until_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(until_nul).trim().into()
}
