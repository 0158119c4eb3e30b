//! The flags of a memory object.

use oclair_api::{Result, ensure};
use oclair_ir::Access;
use opencl_sys::*;

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const STORAGE: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Flags that agree with each other.
#[derive(Clone, Copy)]
pub(crate) struct Flags(cl_mem_flags);

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let unknown = bits & !(KERNEL_ACCESS | HOST_ACCESS | STORAGE);
        ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} are not memory flags");
        let exclusive = [
            KERNEL_ACCESS,
            HOST_ACCESS,
            CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
            CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
        ];
        let agree = exclusive.iter().all(|group| (bits & group).count_ones() <= 1);
        ensure!(agree, CL_INVALID_VALUE, "the memory flags {bits:#x} contradict each other");
        Ok(Self(bits))
    }

    /// The flags of an object made from `parent`: it inherits what it leaves open, and may not allow more.
    pub fn inherit_from(self, parent: Flags) -> Result<Self> {
        ensure!(!self.any(STORAGE), CL_INVALID_VALUE, "the ..._HOST_PTR flags are inherited, not given");
        let inherit = |group| if self.any(group) { self.0 & group } else { parent.0 & group };
        let flags = Self(inherit(KERNEL_ACCESS) | inherit(HOST_ACCESS) | inherit(STORAGE));
        let allows_more = ![Access::ReadWrite, flags.access()].contains(&parent.access())
            || flags.host_may_read() && !parent.host_may_read()
            || flags.host_may_write() && !parent.host_may_write();
        ensure!(!allows_more, CL_INVALID_VALUE, "the flags allow access that the parent buffer forbids");
        Ok(flags)
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    pub fn any(self, bits: cl_mem_flags) -> bool {
        self.0 & bits != 0
    }

    /// What kernels may do.
    pub fn access(self) -> Access {
        match self.0 & KERNEL_ACCESS {
            CL_MEM_READ_ONLY => Access::ReadOnly,
            CL_MEM_WRITE_ONLY => Access::WriteOnly,
            _ => Access::ReadWrite,
        }
    }

    pub fn check_host_pointer(self, is_given: bool) -> Result {
        ensure!(
            is_given == self.any(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR),
            CL_INVALID_HOST_PTR,
            "`host_ptr` must be given with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them"
        );
        Ok(())
    }

    pub fn check_host_read(self) -> Result {
        ensure!(self.host_may_read(), CL_INVALID_OPERATION, "the buffer's flags forbid the host to read it");
        Ok(())
    }

    pub fn check_host_write(self) -> Result {
        ensure!(
            self.host_may_write(),
            CL_INVALID_OPERATION,
            "the buffer's flags forbid the host to write it"
        );
        Ok(())
    }

    fn host_may_read(self) -> bool {
        !self.any(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    fn host_may_write(self) -> bool {
        !self.any(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
    }
}
