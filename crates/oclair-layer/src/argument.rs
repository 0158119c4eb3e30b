//! What the client has set a kernel's parameters to.

use oclair_guard as guard;
use oclair_ir::{AddressSpace, Type, sampler};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::memory;
use crate::vendor::{self, Any, Handle, call, functions};

#[derive(Clone, Default)]
pub(crate) enum Argument {
    #[default]
    Unset,
    Value(SmallVec<[u8; 16]>),
    Local(usize),
    Null,
    /// A buffer, an image or a sampler, and what the guard must know of it.
    Object(Handle, guard::Argument<'static>),
    /// An address in shared virtual memory, or in Intel's unified shared memory.
    Pointer {
        address: usize,
        is_unified: bool,
    },
    /// An address in shared virtual memory with bounds of its own, which stands for a sub-buffer.
    Bounded(usize, memory::Allocation),
}

/// Each addressing mode, as the API and as a kernel has it.
pub(crate) const ADDRESSING_MODES: [(cl_addressing_mode, u32); 5] = [
    (CL_ADDRESS_NONE, sampler::ADDRESS_NONE),
    (CL_ADDRESS_CLAMP_TO_EDGE, sampler::ADDRESS_CLAMP_TO_EDGE),
    (CL_ADDRESS_CLAMP, sampler::ADDRESS_CLAMP),
    (CL_ADDRESS_REPEAT, sampler::ADDRESS_REPEAT),
    (CL_ADDRESS_MIRRORED_REPEAT, sampler::ADDRESS_MIRRORED_REPEAT),
];

impl Argument {
    /// # Safety
    /// The driver has accepted these arguments of `clSetKernelArg` for a parameter of this type.
    pub unsafe fn new(ty: Type, size: usize, value: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            match ty {
                Type::Pointer { space: AddressSpace::Local, .. } => Self::Local(size),
                _ if value.is_null() => Self::Null,
                Type::Pointer { .. } | Type::Image(..) | Type::Sampler if size == size_of::<Any>() => {
                    Self::object(ty, Handle::new(value.cast::<Any>().read_unaligned()))
                }
                _ => Self::Value(SmallVec::from_slice(std::slice::from_raw_parts(value, size))),
            }
        }
    }

    pub fn object(ty: Type, object: Handle) -> Self {
        let facts = match ty {
            _ if object == Handle::NULL => return Self::Null,
            Type::Image(..) => guard::Argument::Image,
            Type::Sampler => guard::Argument::Sampler(sampler_bits(object)),
            _ => {
                let flags = memory::flags(object);
                let host_address =
                    || object.get::<usize>(functions().clGetMemObjectInfo, CL_MEM_HOST_PTR) as u64;
                guard::Argument::Buffer {
                    size: memory::size(object) as u64,
                    access: memory::access(flags),
                    host_address: (flags & CL_MEM_USE_HOST_PTR != 0).then(host_address),
                }
            }
        };
        Self::Object(object, facts)
    }

    /// Sets it on a kernel of ours.
    pub fn set_on(&self, kernel: Handle, index: cl_uint) -> vendor::Result {
        type SetUnified = unsafe extern "C" fn(Any, cl_uint, Any) -> cl_int;
        const SET_UNIFIED: &str = "clSetKernelArgMemPointerINTEL";
        let kernel = kernel.raw();
        // SAFETY: the kernel is alive, each value has the size that goes with it, and the extension has that function.
        unsafe {
            let set = |size, value: *const u8| call!(clSetKernelArg(kernel, index, size, value.cast()));
            match *self {
                Self::Unset => Ok(()),
                Self::Value(ref bytes) => set(bytes.len(), bytes.as_ptr()),
                Self::Local(size) => set(size, std::ptr::null()),
                Self::Null => set(size_of::<Any>(), std::ptr::from_ref(&Handle::NULL).cast()),
                Self::Object(ref object, _) => set(size_of::<Any>(), std::ptr::from_ref(object).cast()),
                Self::Pointer { address, is_unified: false } | Self::Bounded(address, _) => {
                    call!(clSetKernelArgSVMPointer(kernel, index, address as Any))
                }
                Self::Pointer { address, is_unified: true } => {
                    let set = vendor::extension!(clSetKernelArgMemPointerINTEL: SetUnified);
                    vendor::check(
                        SET_UNIFIED,
                        set.map_or(CL_INVALID_OPERATION, |set| set(kernel, index, address as Any)),
                    )
                }
            }
        }
    }

    /// What the guard must know of it now. An address in no allocation is in bounds only if `shares_all_memory`.
    #[inline]
    pub fn for_guard(&self, shares_all_memory: bool) -> Option<guard::Argument<'_>> {
        Some(match *self {
            Self::Unset => return None,
            Self::Value(ref bytes) => guard::Argument::Value(bytes),
            Self::Local(size) => guard::Argument::Local(size as u64),
            Self::Null | Self::Pointer { address: 0, .. } => guard::Argument::Null,
            Self::Object(_, facts) => facts,
            Self::Bounded(address, bounds) => {
                guard::Argument::Svm { pointer: address as u64, allocation: bounds.for_guard() }
            }
            Self::Pointer { address, .. } => {
                let allocation = match memory::allocation_at(address) {
                    Some(allocation) => allocation.for_guard(),
                    None if shares_all_memory => guard::Allocation::EVERYTHING,
                    None => guard::Allocation {
                        address: address as u64,
                        size: 0,
                        access: oclair_ir::Access::ReadWrite,
                    },
                };
                guard::Argument::Svm { pointer: address as u64, allocation }
            }
        })
    }
}

fn sampler_bits(sampler: Handle) -> u32 {
    let [normalised, addressing, filter] =
        [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE]
            .map(|name| sampler.get::<cl_uint>(functions().clGetSamplerInfo, name));
    let addressing = ADDRESSING_MODES.iter().find(|mode| mode.0 == addressing).map_or(0, |mode| mode.1);
    let filter = if filter == CL_FILTER_LINEAR { sampler::FILTER_LINEAR } else { sampler::FILTER_NEAREST };
    (u32::from(normalised != 0) * sampler::NORMALIZED_COORDS) | addressing | filter
}
