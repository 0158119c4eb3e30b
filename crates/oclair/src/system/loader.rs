//! Opens the system's OpenCL loader at run time.

use std::ffi::OsString;
use std::mem::ManuallyDrop;

use libloading::Library;

use crate::sys::Api;

/// Names one library to open in place of the system's loader.
const OVERRIDE: &str = "OCLAIR_LOADER";

/// The versioned name comes first, since the plain one is only there with development packages.
const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_vendor = "apple") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL", "libOpenCL.1.dylib"]
} else if cfg!(target_os = "android") {
    &[
        "libOpenCL.so",
        "/vendor/lib64/libOpenCL.so",
        "/system/vendor/lib64/libOpenCL.so",
        "/vendor/lib64/egl/libGLES_mali.so",
        "/vendor/lib/libOpenCL.so",
        "libPVROCL.so",
    ]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// The loader's functions, or else why each name failed.
pub(super) fn open() -> Result<Api, Vec<String>> {
    let names = match std::env::var_os(OVERRIDE).filter(|name| !name.is_empty()) {
        Some(name) => vec![name],
        None => NAMES.iter().map(OsString::from).collect(),
    };
    let mut failures = Vec::new();
    for name in names {
        match open_library(&name).and_then(|library| functions(&library)) {
            Ok(api) => return Ok(api),
            Err(reason) => failures.push(format!("{} ({reason})", name.display())),
        }
    }
    Err(failures)
}

/// Loads a library and never unloads it: drivers start threads, and do not survive being unloaded.
pub(crate) fn open_library(name: &std::ffi::OsStr) -> Result<ManuallyDrop<Library>, String> {
    // SAFETY: this runs the initialisers of an OpenCL library that the system or the user has set up.
    match unsafe { Library::new(name) } {
        Ok(library) => Ok(ManuallyDrop::new(library)),
        Err(error) => Err(std::error::Error::source(&error).unwrap_or(&error).to_string()),
    }
}

pub(super) fn empty_table() -> Api {
    // SAFETY: the table holds only optional function pointers and raw pointers, for which zero is "none".
    unsafe { std::mem::zeroed() }
}

fn functions(library: &ManuallyDrop<Library>) -> Result<Api, String> {
    let mut api = empty_table();
    macro_rules! fill {
        ($($name:ident)+) => {$(
            // SAFETY: the field has the type that the specification gives to the function of its name.
            api.$name = unsafe { library.get(stringify!($name)) }.ok().map(|symbol| *symbol);
        )+};
    }
    fill! {
        clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo
        clGetExtensionFunctionAddressForPlatform clCreateContext clRetainContext clReleaseContext
        clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clFlush clFinish
        clCreateBuffer clCreateSubBuffer clCreateImage clRetainMemObject clReleaseMemObject clGetMemObjectInfo
        clGetImageInfo clSetMemObjectDestructorCallback clGetSupportedImageFormats clCreateSampler
        clReleaseSampler clSVMAlloc clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithIL
        clBuildProgram clCompileProgram clLinkProgram clRetainProgram clReleaseProgram clGetProgramInfo
        clGetProgramBuildInfo clCreateKernel clReleaseKernel clSetKernelArg clSetKernelArgSVMPointer
        clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo clWaitForEvents clGetEventInfo
        clGetEventProfilingInfo clCreateUserEvent clSetUserEventStatus clSetEventCallback clRetainEvent
        clReleaseEvent clEnqueueNDRangeKernel clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer clEnqueueReadBufferRect
        clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueMapBuffer clEnqueueUnmapMemObject
        clEnqueueMigrateMemObjects clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueFillImage
        clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueMapImage clEnqueueSVMFree
        clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
        clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLRenderbuffer clEnqueueAcquireGLObjects
        clEnqueueReleaseGLObjects
    }
    if api.clGetPlatformIDs.is_none() {
        return Err("it has no `clGetPlatformIDs`".into());
    }
    Ok(api)
}
