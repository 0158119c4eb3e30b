//! The C API's steps from text or a binary to an executable.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::sys::{Handle, InfoBytes, call, check, create, entry, query};
use crate::{Error, Queue, Result};

/// The compiler of a queue's device.
#[derive(Clone, Copy)]
pub(super) struct Compiler<'a>(pub &'a Queue);

impl Compiler<'_> {
    pub fn text(self, text: &str) -> Result<Handle> {
        // A length of 0 would mean "up to the first NUL".
        let text = if text.is_empty() { "\n" } else { text };
        let (context, mut start) = (self.0.context().handle.raw(), text.as_ptr().cast());
        // SAFETY: there is one string, of that length, which the driver copies.
        unsafe {
            create!(
                self.0.api(),
                clCreateProgramWithSource(context, 1, &mut start, &text.len()),
                clReleaseProgram
            )
        }
    }

    /// # Safety
    /// Drivers trust binaries, so it must be one that this driver made.
    pub unsafe fn binary(self, binary: &[u8]) -> Result<Handle> {
        let (context, device) = (self.0.context().handle.raw(), self.0.info().as_raw());
        // SAFETY: there is one binary, of that length, for one device of the context.
        unsafe {
            create!(
                self.0.api(),
                clCreateProgramWithBinary(
                    context,
                    1,
                    &device,
                    &binary.len(),
                    &mut binary.as_ptr(),
                    null_mut()
                ),
                clReleaseProgram
            )
        }
    }

    /// # Safety
    /// Drivers trust modules, so it must be valid SPIR-V.
    pub unsafe fn spirv(self, module: &[u8]) -> Result<Handle> {
        let info = self.0.info();
        let has_spirv = info.intermediate_languages.iter().any(|name| name.starts_with("SPIR-V"));
        info.require(has_spirv && info.version >= crate::Version::new(2, 1), "SPIR-V")?;
        let context = self.0.context().handle.raw();
        // SAFETY: the module has that length.
        unsafe {
            create!(
                self.0.api(),
                clCreateProgramWithIL(context, module.as_ptr().cast(), module.len()),
                clReleaseProgram
            )
        }
    }

    pub fn build(self, program: Handle, options: &str) -> Result<Handle> {
        let (device, options) = (self.0.info().as_raw(), c_string(options)?);
        // SAFETY: the program is alive, and without a callback the call returns when it is done.
        let outcome = unsafe {
            call!(self.0.api(), clBuildProgram(program.raw(), 1, &device, options.as_ptr(), None, null_mut()))
        };
        self.with_log(program, outcome)
    }

    pub fn compile(self, text: &str, headers: &[(&str, &str)], options: &str) -> Result<Handle> {
        let (program, device, options) = (self.text(text)?, self.0.info().as_raw(), c_string(options)?);
        let names = headers.iter().map(|(name, _)| c_string(name)).collect::<Result<Vec<_>>>()?;
        let headers = headers.iter().map(|(_, text)| self.text(text)).collect::<Result<Vec<_>>>()?;
        let mut raw_names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let raw_headers: Vec<_> = headers.iter().map(Handle::raw).collect();
        let lists = if headers.is_empty() {
            (null(), null_mut())
        } else {
            (raw_headers.as_ptr(), raw_names.as_mut_ptr())
        };
        // SAFETY: as for `build`, with as many names as headers.
        let outcome = unsafe {
            call!(
                self.0.api(),
                clCompileProgram(
                    program.raw(),
                    1,
                    &device,
                    options.as_ptr(),
                    headers.len() as u32,
                    lists.0,
                    lists.1,
                    None,
                    null_mut(),
                )
            )
        };
        self.with_log(program, outcome)
    }

    pub fn link(self, objects: &[&Handle], options: &str) -> Result<Handle> {
        let (api, context, device) = (self.0.api(), self.0.context().handle.raw(), self.0.info().as_raw());
        let (link, options, mut status) = (entry!(api, clLinkProgram)?, c_string(options)?, CL_SUCCESS);
        let objects: Vec<_> = objects.iter().map(|object| object.raw()).collect();
        let count = objects.len() as u32;
        // SAFETY: as for `build`.
        let raw = unsafe {
            link(
                context,
                1,
                &device,
                options.as_ptr(),
                count,
                objects.as_ptr(),
                None,
                null_mut(),
                &mut status,
            )
        };
        let outcome = check("clLinkProgram", status);
        if raw.is_null() {
            let error = outcome.err().map_or_else(String::new, |error| error.to_string());
            return Err(
                self.failure(format!("the driver gave no log; look for an undefined function ({error})"))
            );
        }
        // SAFETY: a failed link gives a program too, for its log.
        self.with_log(unsafe { Handle::new(raw, api.clReleaseProgram) }, outcome)
    }

    pub fn ask(self, program: &Handle, name: cl_program_info) -> Result<InfoBytes> {
        // SAFETY: the program is alive.
        unsafe { query!(self.0.api(), clGetProgramInfo(program.raw(), name)) }
    }

    pub fn log(self, program: &Handle) -> Result<String> {
        let device = self.0.info().as_raw();
        // SAFETY: the program is alive.
        Ok(unsafe {
            query!(self.0.api(), clGetProgramBuildInfo(program.raw(), device, CL_PROGRAM_BUILD_LOG))
        }?
        .text())
    }

    pub fn binary_of(self, program: &Handle) -> Result<Vec<u8>> {
        // Every device gets room, because some drivers do not skip a null pointer.
        let sizes = self.ask(program, CL_PROGRAM_BINARY_SIZES)?.list::<usize>();
        let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
        let mut starts: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        // SAFETY: there is a pointer for each device, to as many bytes as the driver asked for.
        unsafe {
            call!(
                self.0.api(),
                clGetProgramInfo(
                    program.raw(),
                    CL_PROGRAM_BINARIES,
                    size_of_val(&starts[..]),
                    starts.as_mut_ptr().cast(),
                    null_mut(),
                )
            )
        }?;
        let devices = self.ask(program, CL_PROGRAM_DEVICES)?.list::<usize>();
        let ours =
            devices.into_iter().zip(binaries).find(|(device, _)| *device == self.0.info().as_raw().addr());
        let binary = ours.map(|(_, binary)| binary).unwrap_or_default();
        self.0.info().require(!binary.is_empty(), "saving a binary").map(|()| binary)
    }

    fn with_log(self, program: Handle, outcome: Result<()>) -> Result<Handle> {
        let Err(error) = outcome else { return Ok(program) };
        let log = self.log(&program).unwrap_or_default();
        Err(if log.is_empty() { error } else { self.failure(log) })
    }

    fn failure(self, log: String) -> Error {
        Error::Build { device: self.0.info().name.clone(), log }
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid(format!("pass {text:?} to the compiler"), "it holds a NUL"))
}
