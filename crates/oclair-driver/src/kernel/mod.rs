//! Kernel objects, and what can be asked of them.

pub(crate) mod argument;
pub(crate) mod launch;
pub(crate) mod native;
mod printf;
pub(crate) mod range;
pub(crate) mod sub_group;

use std::sync::Arc;

use oclair_ir::{self as ir, Access, AddressSpace, Type};
use opencl_sys::*;

use self::argument::Setting;
use crate::api::Answer;
use crate::api::client::Out;
use crate::context::Context;
use crate::error::Result;
use crate::handle::{self, Handle, Kind, Object};
use crate::program::{self, Attachment, Program};
use crate::settings::Settings;
use crate::shared::Shared;

pub(crate) struct Kernel {
    handle: Handle,
    attachment: Attachment,
    /// Its code for each of the program's devices.
    code: Vec<Option<oclair_sim::Kernel>>,
    /// Any one of those, since they agree on the parameters.
    model: oclair_sim::Kernel,
    arguments: Shared<Vec<Option<Setting>>>,
}

impl Object for Kernel {
    fn kind() -> Kind {
        Kind::Kernel
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<Context> {
        self.program().context.clone()
    }

    fn describe(&self) -> Option<String> {
        Some(format!("the kernel `{}`", self.model.signature().name))
    }
}

impl Kernel {
    fn new(program: Arc<Program>, name: &str) -> Result<Self> {
        let attachment = program.attach();
        let built = attachment.executables.iter().flatten().count();
        if built == 0 {
            return Err(program::not_built());
        }
        let code: Vec<_> = attachment.executables.iter().map(|it| it.as_ref()?.kernel(name)).collect();
        let model = code.iter().flatten().next().cloned();
        let model =
            model.ok_or_else(|| error!(CL_INVALID_KERNEL_NAME, "the program has no kernel `{name}`"))?;
        let alike =
            code.iter().flatten().filter(|it| parameter_types(it).eq(parameter_types(&model))).count();
        ensure!(
            alike == built,
            CL_INVALID_KERNEL_DEFINITION,
            "`{name}` differs between the program's devices"
        );
        let arguments = Shared::new(vec![None; model.signature().parameters.len()]);
        Ok(Self { handle: Handle::new(), attachment, code, model, arguments })
    }

    fn program(&self) -> &Arc<Program> {
        &self.attachment.program
    }

    fn code_for(&self, device: cl_device_id) -> Option<&oclair_sim::Kernel> {
        self.code[self.program().position(device).ok()?].as_ref()
    }

    /// A query may leave out the device if there is only one.
    fn code_for_query(&self, device: cl_device_id) -> Result<&oclair_sim::Kernel> {
        let code = match self.code.iter().flatten().count() {
            1 if device.is_null() => Some(&self.model),
            _ => self.code_for(device),
        };
        code.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the kernel's"))
    }

    fn types(&self) -> &ir::Types {
        &self.model.program().module().types
    }

    fn parameter(&self, index: cl_uint) -> Result<&ir::KernelParameter> {
        let ir::Kernel { name, parameters, .. } = self.model.signature();
        let count = parameters.len();
        let beyond =
            || error!(CL_INVALID_ARG_INDEX, "`{name}` has {count} parameters, and none at index {index}");
        parameters.get(index as usize).ok_or_else(beyond)
    }
}

/// What the host must know of each parameter: its name in the source, and its size.
fn parameter_types(kernel: &oclair_sim::Kernel) -> impl Iterator<Item = (&str, u64)> {
    let types = &kernel.program().module().types;
    kernel.signature().parameters.iter().map(|it| (it.type_name.as_str(), types.layout(it.ty).size))
}

/// The local memory that a launch with these arguments needs.
fn local_memory(code: &oclair_sim::Kernel, arguments: &[Option<Setting>]) -> u64 {
    arguments.iter().flatten().map(Setting::local_bytes).fold(code.local_memory_size(), u64::saturating_add)
}

/// Groups of a multiple of this size fill the engine's vector instructions.
pub(crate) fn preferred_multiple() -> usize {
    Settings::global().limits.work_group_size.min(32) as usize
}

pub(crate) fn create(program: Arc<Program>, name: Option<&str>) -> Result<cl_kernel> {
    let name = name.ok_or_else(|| error!(CL_INVALID_VALUE, "`kernel_name` is NULL"))?;
    Kernel::new(program, name).map(handle::publish::<Kernel>)
}

pub(crate) fn create_all(program: Arc<Program>, handles: Out<cl_kernel>, count: Out<cl_uint>) -> Result {
    let names = program.kernel_names()?;
    let kernels: Vec<_> = names.iter().filter_map(|name| Kernel::new(program.clone(), name).ok()).collect();
    let found = kernels.len();
    if let Some(room) = handles.capacity() {
        ensure!(
            room >= found,
            CL_INVALID_VALUE,
            "there is room for {room} kernels, but the program has {found}"
        );
        handles.fill(&kernels.into_iter().map(handle::publish::<Kernel>).collect::<Vec<_>>());
    }
    count.set(found as cl_uint);
    Ok(())
}

pub(crate) fn clone(original: Arc<Kernel>) -> Result<cl_kernel> {
    let mut kernel = Kernel::new(original.program().clone(), &original.model.signature().name)?;
    *kernel.arguments.get_mut() = original.arguments.with(|arguments| arguments.clone());
    Ok(handle::publish::<Kernel>(kernel))
}

pub(crate) fn info(kernel: Arc<Kernel>, name: cl_kernel_info, answer: Answer) -> Result {
    let signature = kernel.model.signature();
    match name {
        CL_KERNEL_FUNCTION_NAME => answer.text(&signature.name),
        CL_KERNEL_NUM_ARGS => answer.uint(signature.parameters.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => answer.uint(kernel.handle.references()),
        CL_KERNEL_CONTEXT => answer.pointer(kernel.program().context.handle().raw()),
        CL_KERNEL_PROGRAM => answer.pointer(kernel.program().handle().raw()),
        CL_KERNEL_ATTRIBUTES => answer.text(signature.attributes.join(" ")),
        _ => answer.unknown(name),
    }
}

pub(crate) fn work_group_info(
    kernel: Arc<Kernel>,
    device: cl_device_id,
    name: cl_kernel_work_group_info,
    answer: Answer,
) -> Result {
    let code = kernel.code_for_query(device)?;
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => {
            // Clients launch with this size, so it is the required one if there is one.
            let required = code.signature().required_local_size.unwrap_or([u64::MAX; 3]);
            let most = required.into_iter().fold(1, u64::saturating_mul);
            answer.size(most.min(Settings::global().limits.work_group_size) as usize)
        }
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            answer.list(&code.signature().required_local_size.unwrap_or_default().map(|size| size as usize))
        }
        CL_KERNEL_LOCAL_MEM_SIZE => {
            answer.ulong(local_memory(code, &kernel.arguments.with(|all| all.clone())))
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer.size(preferred_multiple()),
        CL_KERNEL_PRIVATE_MEM_SIZE => answer.ulong(code.private_memory_size()),
        _ => answer.unknown(name),
    }
}

pub(crate) fn parameter_info(
    kernel: Arc<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    answer: Answer,
) -> Result {
    let parameter = kernel.parameter(index)?;
    let is_there = kernel.program().describes_parameters();
    ensure!(is_there, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without -cl-kernel-arg-info");
    let ty = kernel.types()[parameter.ty];
    match name {
        CL_KERNEL_ARG_NAME => answer.text(&parameter.name),
        CL_KERNEL_ARG_TYPE_NAME => answer.text(&parameter.type_name),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer.uint(match ty {
            Type::Pointer { space: AddressSpace::Local, .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
            Type::Pointer { space: AddressSpace::Constant, .. } => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            Type::Pointer { .. } | Type::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => answer.uint(match ty {
            Type::Image(_, Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            Type::Image(_, Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            Type::Image(_, Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let is_constant = matches!(ty, Type::Pointer { space: AddressSpace::Constant, .. });
            let qualifiers = [
                (parameter.is_const || is_constant, CL_KERNEL_ARG_TYPE_CONST),
                (parameter.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                (parameter.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
            ];
            answer.ulong(qualifiers.into_iter().filter_map(|(has, bit)| has.then_some(u64::from(bit))).sum())
        }
        _ => answer.unknown(name),
    }
}
