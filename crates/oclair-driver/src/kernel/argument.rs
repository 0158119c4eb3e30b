//! Setting a kernel's arguments.

use std::sync::{Arc, Weak};

use oclair_api::{ArgumentValue, Error, RawHandle, Result, ensure, error, handle};
use oclair_ir::{self as ir, AddressSpace, KernelParameter, Type};
use oclair_report::{Finding, Kind, Severity};
use opencl_sys::*;

use super::Kernel;
use crate::memory::Memory;
use crate::sampler::Sampler;

/// What the client has set an argument to.
#[derive(Clone)]
pub(super) enum BoundArgument {
    Value(Vec<u8>),
    /// The specification forbids a kernel to retain its arguments.
    Memory(Weak<Memory>),
    /// An address in shared virtual memory.
    Svm(usize),
    /// Any address, which the kernel may use only if it is in USM or SVM.
    Usm(usize),
    Null,
    Local(u64),
}

impl BoundArgument {
    pub fn local_bytes(&self) -> u64 {
        if let Self::Local(bytes) = self { *bytes } else { 0 }
    }
}

pub(super) fn set(kernel: &Kernel, index: cl_uint, value: ArgumentValue) -> Result {
    set_with(kernel, index, |parameter| interpret(kernel, parameter, value))
}

pub(super) fn set_svm(kernel: &Kernel, index: cl_uint, address: usize) -> Result {
    set_pointer(kernel, index, address, "an SVM", || {
        let is_svm = kernel.program().context.allocations.find_svm(address).is_some();
        ensure!(is_svm, CL_INVALID_ARG_VALUE, "{address:#x} is not in an SVM allocation of the context");
        Ok(BoundArgument::Svm(address))
    })
}

pub(super) fn set_usm(kernel: &Kernel, index: cl_uint, address: usize) -> Result {
    set_pointer(kernel, index, address, "a USM", || Ok(BoundArgument::Usm(address)))
}

fn set_pointer(
    kernel: &Kernel,
    index: cl_uint,
    address: usize,
    kind: &str,
    bind: impl FnOnce() -> Result<BoundArgument>,
) -> Result {
    set_with(kernel, index, |parameter| {
        let ty = kernel.types()[parameter.ty];
        let takes_one = matches!(ty, Type::Pointer { space, .. } if space != AddressSpace::Local);
        ensure!(takes_one, CL_INVALID_ARG_VALUE, "{kind} pointer is not a `{}`", parameter.type_name);
        if address == 0 { Ok(BoundArgument::Null) } else { bind() }
    })
}

fn set_with(
    kernel: &Kernel,
    index: cl_uint,
    interpret: impl FnOnce(&KernelParameter) -> Result<BoundArgument>,
) -> Result {
    let parameter = kernel.parameter(index)?;
    let argument = interpret(parameter).map_err(|mut error| {
        let kernel = &kernel.any_code.signature().name;
        error.reason = format!("for `{}` of `{kernel}`, {}", parameter.name, error.reason);
        error.about(RawHandle::NULL)
    })?;
    kernel.arguments.with(|arguments| arguments[index as usize] = Some(argument));
    Ok(())
}

fn interpret(kernel: &Kernel, parameter: &KernelParameter, value: ArgumentValue) -> Result<BoundArgument> {
    let (ty, size) = (kernel.types()[parameter.ty], value.size());
    let expected = match ty {
        Type::Pointer { space: AddressSpace::Local, .. } => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "`arg_value` must be NULL for local memory");
            if size == 0 {
                check_no_local_memory(kernel, parameter)?;
            }
            return Ok(BoundArgument::Local(size as u64));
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
    match (ty, value.bytes()) {
        (Type::Pointer { .. }, _) if value.handle().is_null() => Ok(BoundArgument::Null),
        (Type::Pointer { .. }, _) => memory(kernel, value.handle(), Memory::check_is_buffer),
        (Type::Sampler, None) => Err(error!(CL_INVALID_SAMPLER, "`arg_value` is NULL")),
        (_, None) => Err(error!(CL_INVALID_ARG_VALUE, "`arg_value` is NULL")),
        (Type::Image(shape, access), _) => {
            memory(kernel, value.handle(), |it| it.check_is_image(shape, access))
        }
        (Type::Sampler, _) => {
            let sampler = handle::get::<Sampler>(value.handle())?;
            let same_context = Arc::ptr_eq(&sampler.context, &kernel.program().context);
            ensure!(same_context, CL_INVALID_SAMPLER, "the sampler belongs to another context");
            Ok(BoundArgument::Value(sampler.bits.to_le_bytes().into()))
        }
        (_, Some(bytes)) => Ok(BoundArgument::Value(bytes.to_vec())),
    }
}

/// OpenCL 3.1 allows it, and most drivers are older.
fn check_no_local_memory(kernel: &Kernel, parameter: &KernelParameter) -> Result {
    let context = &kernel.program().context;
    let is_allowed = context.description().target.opencl_version >= 310;
    ensure!(is_allowed, CL_INVALID_ARG_SIZE, "the size of local memory is 0");
    if context.checks_host() {
        let message = format!("the local memory for `{}` has the size 0", parameter.name);
        let mut finding = Finding::new(Kind::ApiMisuse, message);
        finding.severity = Severity::Warning;
        finding.notes.push("a driver before OpenCL 3.1 refuses that with CL_INVALID_ARG_SIZE".into());
        finding.help = Some("give it at least one element".into());
        context.report(vec![finding]);
    }
    Ok(())
}

pub(super) fn not_set(kernel: &ir::Kernel, index: usize) -> Error {
    let (kernel, name) = (&kernel.name, &kernel.parameters[index].name);
    error!(CL_INVALID_KERNEL_ARGS, "argument {index} of `{kernel}`, `{name}`, is not set")
}

fn memory(kernel: &Kernel, raw: RawHandle, check: impl FnOnce(&Memory) -> Result) -> Result<BoundArgument> {
    let memory = handle::get::<Memory>(raw)?;
    let same_context = Arc::ptr_eq(&memory.context, &kernel.program().context);
    ensure!(same_context, CL_INVALID_MEM_OBJECT, "the memory object belongs to another context");
    check(&memory)?;
    Ok(BoundArgument::Memory(Arc::downgrade(&memory)))
}
