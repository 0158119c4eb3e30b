//! The functions of the API that a device lacks.

use std::collections::BTreeMap;

use opencl_sys::*;

use crate::own;
use crate::record::Answers;

const SVM: &str =
    "clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMap clEnqueueSVMMemcpy clEnqueueSVMMemFill
    clEnqueueSVMMigrateMem clEnqueueSVMUnmap clSetKernelArgSVMPointer";

const USM: &str = "clDeviceMemAllocINTEL clEnqueueMemAdviseINTEL clEnqueueMemFillINTEL clEnqueueMemcpyINTEL
    clEnqueueMemsetINTEL clEnqueueMigrateMemINTEL clGetMemAllocInfoINTEL clHostMemAllocINTEL clMemBlockingFreeINTEL
    clMemFreeINTEL clSetKernelArgMemPointerINTEL clSharedMemAllocINTEL";

const SPIRV: &str = "clCreateProgramWithIL clSetProgramSpecializationConstant";

const IMAGES: &str =
    "clCreateImage clCreateImage2D clCreateImage3D clCreateImageWithProperties clCreateSampler
    clCreateSamplerWithProperties";

const OPENGL: &str =
    "clCreateFromGLBuffer clCreateFromGLRenderbuffer clCreateFromGLTexture clCreateFromGLTexture2D
    clCreateFromGLTexture3D clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR";

const DIRECT3D: &str =
    "clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR clCreateFromD3D11Texture3DKHR
    clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR clGetDeviceIDsFromD3D11KHR";

const OPENCL_1_2: &str = "clCompileProgram clCreateImage clEnqueueBarrierWithWaitList clEnqueueFillBuffer
    clEnqueueFillImage clEnqueueMarkerWithWaitList clEnqueueMigrateMemObjects clGetKernelArgInfo clLinkProgram
    clUnloadPlatformCompiler";

const OPENCL_2_0: &str = "clCreateCommandQueueWithProperties clCreateSamplerWithProperties";

const OPENCL_2_1: &str = "clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem clGetKernelSubGroupInfo";

const OPENCL_3_0: &str =
    "clCreateBufferWithProperties clCreateImageWithProperties clSetContextDestructorCallback";

/// Each function that the device lacks, with the feature that it belongs to.
pub(crate) fn missing(answers: &Answers) -> BTreeMap<&'static str, &'static str> {
    let (version, has) = (answers.version(CL_PLATFORM_VERSION), |code| answers.number(code) != 0);
    let features = [
        ("OpenCL 1.2", version >= 120, OPENCL_1_2),
        ("OpenCL 2.0", version >= 200, OPENCL_2_0),
        ("OpenCL 2.1", version >= 210, OPENCL_2_1),
        ("OpenCL 3.0", version >= 300, OPENCL_3_0),
        ("OpenCL 3.1", version >= 310, "clGetKernelSuggestedLocalWorkSize"),
        (
            "`cl_khr_suggested_local_work_size`",
            answers.has_extension("cl_khr_suggested_local_work_size"),
            "clGetKernelSuggestedLocalWorkSizeKHR",
        ),
        ("shared virtual memory", has(CL_DEVICE_SVM_CAPABILITIES), SVM),
        (
            "shared virtual memory",
            has(CL_DEVICE_SVM_CAPABILITIES) || answers.has_extension(own::USM),
            "clSetKernelExecInfo",
        ),
        ("unified shared memory", answers.has_extension(own::USM), USM),
        ("SPIR-V", !answers.text(CL_DEVICE_IL_VERSION).is_empty(), SPIRV),
        ("`cl_khr_il_program`", answers.has_extension("cl_khr_il_program"), "clCreateProgramWithILKHR"),
        ("images", has(CL_DEVICE_IMAGE_SUPPORT), IMAGES),
        (
            "sub-groups",
            has(CL_DEVICE_MAX_NUM_SUB_GROUPS) || answers.has_extension("cl_khr_subgroups"),
            "clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR",
        ),
        ("sharing with OpenGL", answers.has_extension("cl_khr_gl_sharing"), OPENGL),
        ("sharing with Direct3D 11", answers.has_extension("cl_khr_d3d11_sharing"), DIRECT3D),
        ("a host timer", has(CL_PLATFORM_HOST_TIMER_RESOLUTION), "clGetDeviceAndHostTimer clGetHostTimer"),
        (
            "native kernels",
            answers.number(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL != 0,
            "clEnqueueNativeKernel",
        ),
    ];
    let lacking = features.into_iter().filter(|&(_, is_there, _)| !is_there);
    lacking
        .flat_map(|(feature, _, names)| names.split_whitespace().map(move |name| (name, feature)))
        .collect()
}
