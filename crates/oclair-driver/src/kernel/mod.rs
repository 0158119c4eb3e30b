//! Kernel objects, and what can be asked of them.

mod argument;
mod indirect;
mod launch;
mod launcher;
mod native;
mod range;
mod sub_group;

use std::sync::Arc;

use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::process::Locked;
use oclair_api::{
    Answer, ArgumentValue, KernelApi, NativeKernel, RawHandle, Result, WorkSizes, ensure, error,
};
use oclair_ir::{self as ir, Access, AddressSpace, Type};
use opencl_sys::*;

use self::argument::BoundArgument;
use self::indirect::IndirectAccess;
pub(crate) use self::launcher::Launcher;
use crate::VirtualDriver;
use crate::command::Command;
use crate::memory::Memory;
use crate::program::{self, KernelAttachment, Program};
use crate::queue::Queue;

pub(crate) struct Kernel {
    handle: Handle,
    attachment: KernelAttachment,
    /// Its code for each of the program's devices.
    code: Vec<Option<oclair_launch::Kernel>>,
    /// Any one of those, since they agree on the parameters.
    any_code: oclair_launch::Kernel,
    arguments: Locked<Vec<Option<BoundArgument>>>,
    indirect: Locked<IndirectAccess>,
    /// What the host library has told of its launches.
    pub launcher: Locked<Option<Launcher>>,
}

impl Object for Kernel {
    fn kind() -> Kind {
        Kind::Kernel
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self.program().context.clone()
    }

    fn describe(&self) -> Option<String> {
        Some(format!("the kernel `{}`", self.any_code.signature().name))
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
        let any_code = code.iter().flatten().next().cloned();
        let any_code =
            any_code.ok_or_else(|| error!(CL_INVALID_KERNEL_NAME, "the program has no kernel `{name}`"))?;
        let alike =
            code.iter().flatten().filter(|it| parameter_types(it).eq(parameter_types(&any_code))).count();
        ensure!(
            alike == built,
            CL_INVALID_KERNEL_DEFINITION,
            "`{name}` differs between the program's devices"
        );
        let arguments = Locked::new(vec![None; any_code.signature().parameters.len()]);
        Ok(Self {
            handle: Handle::new(),
            attachment,
            code,
            any_code,
            arguments,
            indirect: Locked::default(),
            launcher: Locked::default(),
        })
    }

    fn program(&self) -> &Arc<Program> {
        &self.attachment.program
    }

    fn code_for(&self, device: RawHandle) -> Option<&oclair_launch::Kernel> {
        self.code[self.program().position(device).ok()?].as_ref()
    }

    /// A query may leave out the device if there is only one.
    fn code_for_query(&self, device: RawHandle) -> Result<&oclair_launch::Kernel> {
        let code = match self.code.iter().flatten().count() {
            1 if device.is_null() => Some(&self.any_code),
            _ => self.code_for(device),
        };
        code.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the kernel's"))
    }

    fn types(&self) -> &ir::Types {
        &self.any_code.program().module().types
    }

    fn parameter(&self, index: cl_uint) -> Result<&ir::KernelParameter> {
        let ir::Kernel { name, parameters, .. } = self.any_code.signature();
        let count = parameters.len();
        let beyond =
            || error!(CL_INVALID_ARG_INDEX, "`{name}` has {count} parameters, and none at index {index}");
        parameters.get(index as usize).ok_or_else(beyond)
    }
}

/// What the host must know of each parameter: its name in the source, and its size.
fn parameter_types(kernel: &oclair_launch::Kernel) -> impl Iterator<Item = (&str, u64)> {
    let types = &kernel.program().module().types;
    kernel.signature().parameters.iter().map(|it| (it.type_name.as_str(), types.layout(it.ty).size))
}

/// The local memory that a launch with these arguments needs.
fn local_memory(code: &oclair_launch::Kernel, arguments: &[Option<BoundArgument>]) -> u64 {
    arguments
        .iter()
        .flatten()
        .map(BoundArgument::local_bytes)
        .fold(code.local_memory_size(), u64::saturating_add)
}

impl KernelApi for VirtualDriver {
    fn create_kernel(program: Arc<Program>, name: &str) -> Result<Arc<Kernel>> {
        Kernel::new(program, name).map(Arc::new)
    }

    fn create_kernels(program: Arc<Program>) -> Result<Vec<Arc<Kernel>>> {
        let names = program.kernel_names()?;
        Ok(names.iter().filter_map(|name| Self::create_kernel(program.clone(), name).ok()).collect())
    }

    fn clone_kernel(original: Arc<Kernel>) -> Result<Arc<Kernel>> {
        let mut kernel = Kernel::new(original.program().clone(), &original.any_code.signature().symbol)?;
        *kernel.arguments.get_mut() = original.arguments.with(|arguments| arguments.clone());
        *kernel.indirect.get_mut() = original.indirect.with(|indirect| indirect.clone());
        Ok(Arc::new(kernel))
    }

    fn kernel_info(kernel: Arc<Kernel>, name: cl_kernel_info, answer: Answer) -> Result {
        let signature = kernel.any_code.signature();
        match name {
            CL_KERNEL_FUNCTION_NAME => answer.text(&signature.symbol),
            CL_KERNEL_NUM_ARGS => answer.uint(signature.parameters.len() as cl_uint),
            CL_KERNEL_REFERENCE_COUNT => answer.uint(kernel.handle.references()),
            CL_KERNEL_CONTEXT => answer.handle(kernel.program().context.handle().raw()),
            CL_KERNEL_PROGRAM => answer.handle(kernel.program().handle().raw()),
            CL_KERNEL_ATTRIBUTES => answer.text(signature.attributes.join(" ")),
            _ => answer.unknown(name),
        }
    }

    fn argument_info(
        kernel: Arc<Kernel>,
        index: cl_uint,
        name: cl_kernel_arg_info,
        answer: Answer,
    ) -> Result {
        let parameter = kernel.parameter(index)?;
        let is_there = kernel.program().has_argument_info();
        ensure!(
            is_there,
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
            "the program was built without -cl-kernel-arg-info"
        );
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
                answer.ulong(
                    qualifiers.into_iter().filter_map(|(has, bit)| has.then_some(u64::from(bit))).sum(),
                )
            }
            _ => answer.unknown(name),
        }
    }

    fn work_group_info(
        kernel: Arc<Kernel>,
        device: RawHandle,
        name: cl_kernel_work_group_info,
        answer: Answer,
    ) -> Result {
        let (code, description) = (kernel.code_for_query(device)?, kernel.program().context.description());
        match name {
            CL_KERNEL_WORK_GROUP_SIZE => {
                // Clients launch with this size, so it is the required one if there is one.
                let required = code.signature().required_local_size;
                let required = required.map(|sides| sides.into_iter().fold(1, u64::saturating_mul));
                let most = required.unwrap_or(description.kernel_group_size());
                answer.size(most.min(description.limits.work_group_size) as usize)
            }
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => answer
                .list(&code.signature().required_local_size.unwrap_or_default().map(|size| size as usize)),
            CL_KERNEL_LOCAL_MEM_SIZE => {
                answer.ulong(local_memory(code, &kernel.arguments.with(|all| all.clone())))
            }
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                answer.size(description.kernel_group_multiple() as usize)
            }
            CL_KERNEL_SPILL_MEM_SIZE_INTEL if description.target.has("cl_intel_required_subgroup_size") => {
                answer.ulong(0)
            }
            CL_KERNEL_PRIVATE_MEM_SIZE => answer.ulong(code.private_memory_size()),
            _ => answer.unknown(name),
        }
    }

    fn sub_group_info(
        kernel: Arc<Kernel>,
        device: RawHandle,
        name: cl_kernel_sub_group_info,
        input: Option<&[u8]>,
        answer: Answer,
    ) -> Result {
        sub_group::info(&kernel, device, name, input, answer)
    }

    fn suggested_local_size(queue: Arc<Queue>, kernel: Arc<Kernel>, sizes: WorkSizes) -> Result<[usize; 3]> {
        queue.context.check_owns(&kernel.program().context, "the kernel")?;
        let signature = kernel.code_for(queue.device.raw()).ok_or_else(program::not_built)?.signature();
        let unset = kernel.arguments.with(|arguments| arguments.iter().position(Option::is_none));
        unset.map_or(Ok(()), |index| Err(argument::not_set(signature, index)))?;
        let range = range::resolve(&sizes, signature, &queue.context.description().limits)?;
        let range =
            range.ok_or_else(|| error!(CL_INVALID_GLOBAL_WORK_SIZE, "the global size is NULL or has a 0"))?;
        Ok(range.local.map(|side| side as usize))
    }

    fn set_argument(kernel: Arc<Kernel>, index: cl_uint, value: ArgumentValue) -> Result {
        argument::set(&kernel, index, value)
    }

    fn set_svm_argument(kernel: Arc<Kernel>, index: cl_uint, address: usize) -> Result {
        argument::set_svm(&kernel, index, address)
    }

    fn set_usm_argument(kernel: Arc<Kernel>, index: cl_uint, address: usize) -> Result {
        argument::set_usm(&kernel, index, address)
    }

    fn set_exec_info(kernel: Arc<Kernel>, name: cl_kernel_exec_info, value: Option<&[u8]>) -> Result {
        let mut indirect = kernel.indirect.with(|indirect| indirect.clone());
        indirect.set(&kernel.program().context, name, value)?;
        kernel.indirect.with(|kept| *kept = indirect);
        Ok(())
    }

    fn enqueue_kernel(
        command: Command,
        kind: cl_command_type,
        kernel: Arc<Kernel>,
        sizes: WorkSizes,
    ) -> Result {
        launch::enqueue(command, kind, kernel, sizes)
    }

    fn enqueue_native_kernel(
        command: Command,
        kernel: NativeKernel,
        buffers: Vec<Option<Arc<Memory>>>,
    ) -> Result {
        native::enqueue(command, kernel, buffers)
    }
}
