//! Setting a kernel's arguments.

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use oclair_ir::{AddressSpace, KernelParameter, Type};
use opencl_sys::*;

use super::Kernel;
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::{handle, image};

/// What the client has set an argument to.
#[derive(Clone)]
pub(super) enum Setting {
    Value(Vec<u8>),
    /// The specification forbids a kernel to retain its arguments.
    Buffer(Weak<Memory>),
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
    let parameter = kernel.parameter(index)?;
    let setting = interpret(&kernel, parameter, size, read).map_err(|cause| Error {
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
        (Type::Pointer { .. }, value) => buffer(kernel, value.map_or(std::ptr::null_mut(), handle_in)),
        (_, None) => Err(error!(CL_INVALID_ARG_VALUE, "`arg_value` is NULL")),
        (Type::Image(..), _) => Err(image::not_an_image()),
        (Type::Sampler, _) => Err(image::not_a_sampler()),
        (_, Some(bytes)) => Ok(Setting::Value(bytes.to_vec())),
    }
}

fn handle_in(bytes: &[u8]) -> *mut c_void {
    std::ptr::without_provenance_mut(bytes.first_chunk().map_or(0, |bytes| usize::from_ne_bytes(*bytes)))
}

fn buffer(kernel: &Kernel, raw: cl_mem) -> Result<Setting> {
    if raw.is_null() {
        return Ok(Setting::Null);
    }
    let memory = handle::get::<Memory>(raw)?;
    let at_home = Arc::ptr_eq(&memory.context, &kernel.program().context);
    ensure!(at_home, CL_INVALID_MEM_OBJECT, "the buffer belongs to another context");
    Ok(Setting::Buffer(Arc::downgrade(&memory)))
}
