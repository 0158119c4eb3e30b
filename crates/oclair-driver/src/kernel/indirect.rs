//! What `clSetKernelExecInfo` says of the memory that a kernel reaches through pointers other than its arguments.

use oclair_api::{ObjectTypes, Result, ensure, error};
use opencl_sys::*;

use crate::VirtualDriver;
use crate::context::Context;

#[derive(Clone, Default)]
pub(super) struct IndirectAccess {
    svm: Vec<usize>,
    usm: Vec<usize>,
    /// The kinds of USM of which it may use any allocation.
    pub kinds: Vec<cl_unified_shared_memory_type_intel>,
}

impl IndirectAccess {
    /// Addresses in the allocations that are listed.
    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        self.svm.iter().chain(&self.usm).copied()
    }

    pub fn set(&mut self, context: &Context, name: cl_kernel_exec_info, value: Option<&[u8]>) -> Result {
        let invalid = || error!(CL_INVALID_VALUE, "{name:#x} is not a `param_name` that takes this value");
        let flag = || value.filter(|bytes| bytes.len() == 4).map(|bytes| bytes != [0; 4]).ok_or_else(invalid);
        let addresses = || -> Result<Vec<usize>> {
            let bytes =
                value.filter(|bytes| bytes.len().is_multiple_of(size_of::<usize>())).ok_or_else(invalid)?;
            Ok(bytes.chunks(size_of::<usize>()).map(bytemuck::pod_read_unaligned).collect())
        };
        let (kind, query) = match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS => {
                let addresses = addresses()?;
                if let Some(stray) =
                    addresses.iter().find(|&&it| it != 0 && context.allocations.find_svm(it).is_none())
                {
                    return Err(error!(
                        CL_INVALID_VALUE,
                        "{stray:#x} is not in an SVM allocation of the context"
                    ));
                }
                self.svm = addresses;
                return Ok(());
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                return if flag()? { VirtualDriver::unsupported("fine-grained system SVM") } else { Ok(()) };
            }
            CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => (None, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => {
                (Some(CL_MEM_TYPE_HOST_INTEL), CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL)
            }
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => {
                (Some(CL_MEM_TYPE_DEVICE_INTEL), CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)
            }
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                (Some(CL_MEM_TYPE_SHARED_INTEL), CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL)
            }
            _ => return Err(invalid()),
        };
        ensure!(
            context.description().capabilities(query) != 0,
            CL_INVALID_OPERATION,
            "the device lacks that kind of USM"
        );
        match kind {
            Some(kind) => {
                let is_allowed = flag()?;
                self.kinds.retain(|&other| other != kind);
                self.kinds.extend(is_allowed.then_some(kind));
            }
            None => self.usm = addresses()?,
        }
        Ok(())
    }
}
