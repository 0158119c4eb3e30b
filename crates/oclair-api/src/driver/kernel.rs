//! Programs and kernels.

use std::sync::Arc;

use opencl_sys::*;

use super::ObjectTypes;
use crate::dispatch::RawHandle;
use crate::error::Result;
use crate::parameters::{Answer, ArgumentValue, BuildRequest, NativeKernel, Out, WorkSizes};

/// Programs.
pub trait ProgramApi: ObjectTypes {
    /// `clCreateProgramWithSource`.
    fn create_program_with_source(
        context: Arc<Self::Context>,
        strings: Vec<&[u8]>,
    ) -> Result<Arc<Self::Program>> {
        Self::unsupported("programs")
    }

    /// `clCreateProgramWithBinary`. A binary that is null comes as an empty one.
    fn create_program_with_binaries(
        context: Arc<Self::Context>,
        devices: &[RawHandle],
        binaries: Option<Vec<&[u8]>>,
        statuses: Out<cl_int>,
    ) -> Result<Arc<Self::Program>> {
        Self::unsupported("programs")
    }

    /// `clCreateProgramWithBuiltInKernels`.
    fn create_program_with_built_in_kernels(
        context: Arc<Self::Context>,
        devices: &[RawHandle],
        names: Option<&str>,
    ) -> Result<Arc<Self::Program>> {
        Self::unsupported("built-in kernels")
    }

    /// `clCreateProgramWithIL`.
    fn create_program_with_il(
        context: Arc<Self::Context>,
        code: Option<&[u8]>,
    ) -> Result<Arc<Self::Program>> {
        Self::unsupported("SPIR-V")
    }

    /// `clSetProgramSpecializationConstant`.
    fn set_specialisation_constant(program: Arc<Self::Program>, id: cl_uint, value: Option<&[u8]>) -> Result {
        Self::unsupported("SPIR-V")
    }

    /// `clBuildProgram`.
    fn build_program(program: Arc<Self::Program>, request: BuildRequest) -> Result {
        Self::unsupported("programs")
    }

    /// `clCompileProgram`. Each header is the handle of a program, and has a name.
    fn compile_program(
        program: Arc<Self::Program>,
        request: BuildRequest,
        headers: &[RawHandle],
        names: Vec<&[u8]>,
    ) -> Result {
        Self::unsupported("programs")
    }

    /// `clLinkProgram`. `publish` hands the new program to the client, and must come before the request's
    /// callback. The client keeps the program even if the link then fails, so that it can read the log.
    fn link_program(
        context: Arc<Self::Context>,
        request: BuildRequest,
        inputs: &[RawHandle],
        publish: impl FnOnce(Arc<Self::Program>),
    ) -> Result {
        Self::unsupported("programs")
    }

    /// `clGetProgramInfo`.
    fn program_info(program: Arc<Self::Program>, name: cl_program_info, answer: Answer) -> Result {
        Self::unsupported("programs")
    }

    /// `clGetProgramBuildInfo`.
    fn program_build_info(
        program: Arc<Self::Program>,
        device: RawHandle,
        name: cl_program_build_info,
        answer: Answer,
    ) -> Result {
        Self::unsupported("programs")
    }
}

/// Kernels, and their launches.
pub trait KernelApi: ObjectTypes {
    /// `clCreateKernel`.
    fn create_kernel(program: Arc<Self::Program>, name: &str) -> Result<Arc<Self::Kernel>> {
        Self::unsupported("kernels")
    }

    /// `clCreateKernelsInProgram`.
    fn create_kernels(program: Arc<Self::Program>) -> Result<Vec<Arc<Self::Kernel>>> {
        Self::unsupported("kernels")
    }

    /// `clCloneKernel`.
    fn clone_kernel(original: Arc<Self::Kernel>) -> Result<Arc<Self::Kernel>> {
        Self::unsupported("kernels")
    }

    /// `clSetKernelArg`.
    fn set_argument(kernel: Arc<Self::Kernel>, index: cl_uint, value: ArgumentValue) -> Result {
        Self::unsupported("kernels")
    }

    /// `clSetKernelArgSVMPointer`.
    fn set_svm_argument(kernel: Arc<Self::Kernel>, index: cl_uint, address: usize) -> Result {
        Self::unsupported("SVM")
    }

    /// `clSetKernelArgMemPointerINTEL`.
    fn set_usm_argument(kernel: Arc<Self::Kernel>, index: cl_uint, address: usize) -> Result {
        Self::unsupported("USM")
    }

    /// `clSetKernelExecInfo`. A value of size 0 comes as an empty one, even if it is null.
    fn set_exec_info(kernel: Arc<Self::Kernel>, name: cl_kernel_exec_info, value: Option<&[u8]>) -> Result {
        Self::unsupported("SVM")
    }

    /// `clGetKernelInfo`.
    fn kernel_info(kernel: Arc<Self::Kernel>, name: cl_kernel_info, answer: Answer) -> Result {
        Self::unsupported("kernels")
    }

    /// `clGetKernelArgInfo`.
    fn argument_info(
        kernel: Arc<Self::Kernel>,
        index: cl_uint,
        name: cl_kernel_arg_info,
        answer: Answer,
    ) -> Result {
        Self::unsupported("kernels")
    }

    /// `clGetKernelWorkGroupInfo`.
    fn work_group_info(
        kernel: Arc<Self::Kernel>,
        device: RawHandle,
        name: cl_kernel_work_group_info,
        answer: Answer,
    ) -> Result {
        Self::unsupported("kernels")
    }

    /// `clGetKernelSubGroupInfo`.
    fn sub_group_info(
        kernel: Arc<Self::Kernel>,
        device: RawHandle,
        name: cl_kernel_sub_group_info,
        input: Option<&[u8]>,
        answer: Answer,
    ) -> Result {
        Self::unsupported("sub-groups")
    }

    /// `clGetKernelSuggestedLocalWorkSize`. `sizes` has no local size.
    fn suggested_local_size(
        queue: Arc<Self::Queue>,
        kernel: Arc<Self::Kernel>,
        sizes: WorkSizes,
    ) -> Result<[usize; 3]> {
        Self::unsupported("suggesting a local size")
    }

    /// `clEnqueueNDRangeKernel`, or `clEnqueueTask` if `kind` is `CL_COMMAND_TASK`.
    fn enqueue_kernel(
        command: Self::Command,
        kind: cl_command_type,
        kernel: Arc<Self::Kernel>,
        sizes: WorkSizes,
    ) -> Result {
        Self::unsupported("kernels")
    }

    /// `clEnqueueNativeKernel`. A null buffer comes as `None`.
    fn enqueue_native_kernel(
        command: Self::Command,
        kernel: NativeKernel,
        buffers: Vec<Option<Arc<Self::Memory>>>,
    ) -> Result {
        Self::unsupported("native kernels")
    }
}
