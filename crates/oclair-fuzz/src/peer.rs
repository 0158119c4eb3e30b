//! Runs cases on another OpenCL implementation. It calls it through no code of oclair's, so that it shares no fault.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use oclair_guard::{CompilerInfo, DeviceInfo};
use oclair_sim::NdRange;
use opencl_sys::cl_function_types::*;
use opencl_sys::*;

use crate::generate::Bytes;
use crate::{Case, Results};

/// Calls a function of the loader with the type that the specification gives it.
macro_rules! call {
    ($library:expr, $name:ident: $ty:ty, $($argument:expr),*) => {{
        // SAFETY: the type is that of the named function. Each use passes live handles, and pointers that are
        // valid for the sizes beside them.
        unsafe { $library.get::<$ty>(stringify!($name))?.context("a null function")?($($argument),*) }
    }};
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("an OpenCL call gave status {0}")]
pub(crate) struct Status(pub cl_int);

fn check(status: cl_int) -> Result<()> {
    ensure!(status == CL_SUCCESS, Status(status));
    Ok(())
}

/// A platform's first device. Its objects are never released, as each process serves a few cases only.
pub struct Peer {
    library: &'static Library,
    vendor: String,
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
}

/// Cases that a [`Peer`] has built.
pub struct Built<'a> {
    peer: &'a Peer,
    program: cl_program,
}

impl Peer {
    /// Opens the platform whose name contains `name`.
    pub fn open(name: &str) -> Result<Peer> {
        // SAFETY: the system's loader is sound to load, and is never unloaded.
        let library = &*Box::leak(Box::new(unsafe { Library::new("libOpenCL.so.1") }?));
        let (mut platforms, mut count) = ([null_mut(); 16], 0);
        check(call!(library, clGetPlatformIDs: clGetPlatformIDs_t, 16, platforms.as_mut_ptr(), &mut count))?;
        for &platform in platforms.iter().take(count as usize) {
            let text = |query| {
                let mut bytes = [0u8; 256];
                let into = bytes.as_mut_ptr().cast();
                check(
                    call!(library, clGetPlatformInfo: clGetPlatformInfo_t, platform, query, 256, into, null_mut()),
                )?;
                anyhow::Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
            };
            if !text(CL_PLATFORM_NAME)?.contains(name) {
                continue;
            }
            let (mut device, mut status) = (null_mut(), 0);
            check(
                call!(library, clGetDeviceIDs: clGetDeviceIDs_t, platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()),
            )?;
            let context = call!(library, clCreateContext: clCreateContext_t, null(), 1, &device, None, null_mut(), &mut status);
            check(status)?;
            let queue =
                call!(library, clCreateCommandQueue: clCreateCommandQueue_t, context, device, 0, &mut status);
            check(status)?;
            return Ok(Peer { library, vendor: text(CL_PLATFORM_VENDOR)?, device, context, queue });
        }
        bail!("no OpenCL platform is called `{name}`")
    }

    /// Builds the cases as one program.
    pub fn build(&self, cases: &[Case], options: &str) -> Result<Built<'_>> {
        self.build_source(&cases.iter().map(|case| case.source.as_str()).collect::<String>(), options)
    }

    /// What the guard needs to know of it, as far as generated kernels use that.
    pub(crate) fn info(&self) -> Result<DeviceInfo> {
        let answer = |query| {
            let (mut bytes, mut length) = (vec![0u8; 1 << 14], 0);
            let into = bytes.as_mut_ptr().cast();
            check(
                call!(self.library, clGetDeviceInfo: clGetDeviceInfo_t, self.device, query, bytes.len(), into, &mut length),
            )?;
            anyhow::Ok(bytes[..length].to_vec())
        };
        let text = |query| anyhow::Ok(String::from_utf8(answer(query)?)?.trim_end_matches('\0').to_owned());
        let number =
            |query| anyhow::Ok(answer(query)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)));
        Ok(DeviceInfo {
            compiler: CompilerInfo {
                platform_vendor: self.vendor.clone(),
                version: text(CL_DEVICE_VERSION)?,
                c_version: text(CL_DEVICE_OPENCL_C_VERSION)?,
                extensions: text(CL_DEVICE_EXTENSIONS)?,
                ..CompilerInfo::default()
            },
            name: text(CL_DEVICE_NAME)?,
            is_cpu: number(CL_DEVICE_TYPE)? & CL_DEVICE_TYPE_CPU != 0,
            address_bits: number(CL_DEVICE_ADDRESS_BITS)? as u32,
            is_little_endian: number(CL_DEVICE_ENDIAN_LITTLE)? != 0,
            max_parameter_size: number(CL_DEVICE_MAX_PARAMETER_SIZE)?,
        })
    }

    pub(crate) fn build_source(&self, source: &str, options: &str) -> Result<Built<'_>> {
        let (&Peer { library, device, context, .. }, source) = (self, CString::new(source)?);
        let (options, mut status) = (CString::new(format!("-w {options}"))?, 0);
        let program = call!(library, clCreateProgramWithSource: clCreateProgramWithSource_t, context, 1, &mut source.as_ptr(), null(), &mut status);
        check(status)?;
        if call!(library, clBuildProgram: clBuildProgram_t, program, 1, &device, options.as_ptr(), None, null_mut())
            != CL_SUCCESS
        {
            let (mut log, mut length) = (vec![0u8; 1 << 20], 0);
            let into = log.as_mut_ptr().cast();
            check(
                call!(library, clGetProgramBuildInfo: clGetProgramBuildInfo_t, program, device, CL_PROGRAM_BUILD_LOG, log.len(), into, &mut length),
            )?;
            bail!("the peer refuses the program: {}", String::from_utf8_lossy(&log[..length]));
        }
        Ok(Built { peer: self, program })
    }
}

impl Built<'_> {
    /// Runs one of the cases.
    pub fn run(&self, case: &Case) -> Result<Results> {
        let mut arguments = case.arguments();
        self.launch(&case.name, &case.range, &mut arguments)?;
        Ok(Results::of(arguments))
    }

    /// Leaves in each buffer what the launch did.
    pub(crate) fn launch(&self, name: &str, range: &NdRange, arguments: &mut [Bytes]) -> Result<()> {
        let Peer { library, context, queue, .. } = *self.peer;
        let (name, mut status) = (CString::new(name)?, 0);
        let kernel =
            call!(library, clCreateKernel: clCreateKernel_t, self.program, name.as_ptr(), &mut status);
        check(status)?;
        let mut buffers = Vec::new();
        for (argument, position) in arguments.iter_mut().zip(0..) {
            let buffer;
            let (size, value): (_, *const c_void) = match argument {
                Bytes::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Bytes::Buffer(bytes) => {
                    let from = bytes.as_mut_ptr().cast();
                    buffer = call!(library, clCreateBuffer: clCreateBuffer_t, context, CL_MEM_COPY_HOST_PTR, bytes.len(), from, &mut status);
                    check(status)?;
                    buffers.push((buffer, bytes));
                    (size_of::<cl_mem>(), std::ptr::from_ref(&buffer).cast())
                }
            };
            check(call!(library, clSetKernelArg: clSetKernelArg_t, kernel, position, size, value))?;
        }

        let sizes = [range.offset, range.global, range.local].map(|sizes| sizes.map(|size| size as usize));
        let [offset, global, local] = sizes.each_ref().map(|sizes| sizes.as_ptr());
        check(
            call!(library, clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t, queue, kernel, range.dimensions, offset, global, local, 0, null(), null_mut()),
        )?;
        for (buffer, bytes) in buffers {
            let into = bytes.as_mut_ptr().cast();
            check(
                call!(library, clEnqueueReadBuffer: clEnqueueReadBuffer_t, queue, buffer, CL_TRUE, 0, bytes.len(), into, 0, null(), null_mut()),
            )?;
        }
        Ok(())
    }
}
