//! Setting a kernel's arguments.

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use oclair_ir::{AddressSpace, KernelParameter, Type};
use opencl_sys::*;

use super::Kernel;
use crate::error::{Error, Result};
use crate::handle;
use crate::memory::Memory;
use crate::sampler::Sampler;

/// What the client has set an argument to.
#[derive(Clone)]
pub(super) enum Setting {
    Value(Vec<u8>),
    /// The specification forbids a kernel to retain its arguments.
    Memory(Weak<Memory>),
    /// An address in shared virtual memory.
    Shared(usize),
    Null,
    Local(u64),
}

impl Setting {
    pub fn local_bytes(&self) -> u64 {
        if let Self::Local(bytes) = self { *bytes } else { 0 }
    }
}

/// `read` gives the first so many bytes of the value, or `None` if that is NULL. It is asked for no more than
/// `size`, and only once `size` is known to be right.
pub(crate) fn set<'a>(
    kernel: Arc<Kernel>,
    index: cl_uint,
    size: usize,
    read: impl FnOnce(usize) -> Option<&'a [u8]>,
) -> Result {
    set_with(&kernel, index, |parameter| interpret(&kernel, parameter, size, read))
}

pub(crate) fn set_shared(kernel: Arc<Kernel>, index: cl_uint, address: usize) -> Result {
    set_with(&kernel, index, |parameter| {
        let ty = kernel.types()[parameter.ty];
        let takes_one = matches!(ty, Type::Pointer { space, .. } if space != AddressSpace::Local);
        ensure!(takes_one, CL_INVALID_ARG_VALUE, "an SVM pointer is not a `{}`", parameter.type_name);
        if address == 0 {
            return Ok(Setting::Null);
        }
        let is_shared = kernel.program().context.allocations.find(address).is_some();
        ensure!(is_shared, CL_INVALID_ARG_VALUE, "{address:#x} is not in an SVM allocation of the context");
        Ok(Setting::Shared(address))
    })
}

fn set_with(
    kernel: &Kernel,
    index: cl_uint,
    interpret: impl FnOnce(&KernelParameter) -> Result<Setting>,
) -> Result {
    let parameter = kernel.parameter(index)?;
    let setting = interpret(parameter).map_err(|cause| Error {
        reason: format!("for `{}` of `{}`, {}", parameter.name, kernel.model.signature().name, cause.reason),
        subject: None,
        ..cause
    })?;
    kernel.arguments.with(|arguments| arguments[index as usize] = Some(setting));
    Ok(())
}

fn interpret<'a>(
    kernel: &Kernel,
    parameter: &KernelParameter,
    size: usize,
    read: impl FnOnce(usize) -> Option<&'a [u8]>,
) -> Result<Setting> {
    let ty = kernel.types()[parameter.ty];
    let expected = match ty {
        Type::Pointer { space: AddressSpace::Local, .. } => {
            ensure!(read(0).is_none(), CL_INVALID_ARG_VALUE, "`arg_value` must be NULL for local memory");
            ensure!(size != 0, CL_INVALID_ARG_SIZE, "the size of local memory is 0");
            return Ok(Setting::Local(size as u64));
        }
        Type::Pointer { .. } | Type::Image(..) | Type::Sampler => size_of::<cl_mem>(),
        _ => kernel.types().layout(parameter.ty).size as usize,
    };
    let type_name = &parameter.type_name;
    ensure!(
        size == expected,
        CL_INVALID_ARG_SIZE,
        "`arg_size` is {size}, but `{type_name}` takes {expected}"
    );
    match (ty, read(size)) {
        (Type::Pointer { .. }, value) => match value.map(handle_in).filter(|raw| !raw.is_null()) {
            Some(raw) => memory(kernel, raw, Memory::check_is_buffer),
            None => Ok(Setting::Null),
        },
        (_, None) => Err(error!(CL_INVALID_ARG_VALUE, "`arg_value` is NULL")),
        (Type::Image(shape, access), Some(bytes)) => {
            memory(kernel, handle_in(bytes), |it| it.check_is_image(shape, access))
        }
        (Type::Sampler, Some(bytes)) => {
            let sampler = handle::get::<Sampler>(handle_in(bytes))?;
            let at_home = Arc::ptr_eq(&sampler.context, &kernel.program().context);
            ensure!(at_home, CL_INVALID_SAMPLER, "the sampler belongs to another context");
            Ok(Setting::Value(sampler.bits.to_le_bytes().into()))
        }
        (_, Some(bytes)) => Ok(Setting::Value(bytes.to_vec())),
    }
}

fn handle_in(bytes: &[u8]) -> *mut c_void {
    std::ptr::without_provenance_mut(bytes.first_chunk().map_or(0, |bytes| usize::from_ne_bytes(*bytes)))
}

fn memory(kernel: &Kernel, raw: cl_mem, check: impl FnOnce(&Memory) -> Result) -> Result<Setting> {
    let memory = handle::get::<Memory>(raw)?;
    let at_home = Arc::ptr_eq(&memory.context, &kernel.program().context);
    ensure!(at_home, CL_INVALID_MEM_OBJECT, "the memory object belongs to another context");
    check(&memory)?;
    Ok(Setting::Memory(Arc::downgrade(&memory)))
}
