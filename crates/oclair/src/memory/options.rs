//! Who may use a buffer, and where it lives.

use opencl_sys::*;

use crate::{Error, Result};

const KERNELS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
const HOST: cl_mem_flags = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;

/// How a [`Buffer`](crate::Buffer) will be used, which lets a driver choose its place. By default kernels and the
/// host may read and write it. Of several restrictions on kernels, or on the host, the last applies; fills
/// and copies are always allowed.
///
/// A read, a write or a map that the host's restriction forbids is an error. A kernel that breaks its own is
/// a finding on the virtual device, and elsewhere breaks the promise of
/// [`Device::build`](crate::Device::build).
///
/// ```
/// use oclair::{BufferOptions, Device};
///
/// let device = Device::fastest()?;
/// let table = device.buffer_from_with(&[1, 4, 9], BufferOptions::new().kernels_read_only().host_no_access())?;
/// assert!(table.to_vec().is_err());
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct BufferOptions(pub(crate) cl_mem_flags);

impl BufferOptions {
    /// The default.
    pub fn new() -> Self {
        Self(CL_MEM_READ_WRITE)
    }

    /// Kernels only read it.
    pub fn kernels_read_only(self) -> Self {
        self.choose(KERNELS, CL_MEM_READ_ONLY)
    }

    /// Kernels only write it.
    pub fn kernels_write_only(self) -> Self {
        self.choose(KERNELS, CL_MEM_WRITE_ONLY)
    }

    /// The host only reads it.
    pub fn host_read_only(self) -> Self {
        self.choose(HOST, CL_MEM_HOST_READ_ONLY)
    }

    /// The host only writes it. Of the maps, that leaves [`map_overwrite`](crate::Buffer::map_overwrite).
    pub fn host_write_only(self) -> Self {
        self.choose(HOST, CL_MEM_HOST_WRITE_ONLY)
    }

    /// The host neither reads nor writes it.
    pub fn host_no_access(self) -> Self {
        self.choose(HOST, CL_MEM_HOST_NO_ACCESS)
    }

    /// It lives in memory that the host can reach, which makes [`map`](crate::Buffer::map) cheap. On a discrete
    /// GPU, kernels may be slower to use it.
    pub fn mappable(self) -> Self {
        Self(self.0 | CL_MEM_ALLOC_HOST_PTR)
    }

    fn choose(self, group: cl_mem_flags, flag: cl_mem_flags) -> Self {
        Self(self.0 & !group | flag)
    }

    #[cfg(feature = "guard")]
    pub(crate) fn kernel_access(self) -> oclair_ir::Access {
        match self.0 & KERNELS {
            CL_MEM_READ_ONLY => oclair_ir::Access::ReadOnly,
            CL_MEM_WRITE_ONLY => oclair_ir::Access::WriteOnly,
            _ => oclair_ir::Access::ReadWrite,
        }
    }

    /// Checks a map with these flags, or the transfer that does the same. Not every driver does.
    pub(crate) fn check_host(self, wanted: cl_map_flags) -> Result<()> {
        let (verb, limit) = match self.0 & HOST {
            CL_MEM_HOST_READ_ONLY if wanted != CL_MAP_READ => ("write", "host_read_only"),
            CL_MEM_HOST_WRITE_ONLY if wanted & CL_MAP_READ != 0 => ("read", "host_write_only"),
            CL_MEM_HOST_NO_ACCESS => ("reach", "host_no_access"),
            _ => return Ok(()),
        };
        let problem = format!("it was made with `BufferOptions::{limit}`");
        Err(Error::invalid(format!("{verb} this buffer from the host"), problem))
    }
}

impl Default for BufferOptions {
    fn default() -> Self {
        Self::new()
    }
}
