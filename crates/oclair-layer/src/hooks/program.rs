//! Making and building programs, and their binaries.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

use oclair_api::types::{Handles, ObjectFn, SizeList};
use oclair_runtime::program::Headers;
use oclair_runtime::settings::Settings;
use opencl_sys::*;

use super::then;
use crate::program::{Origin, PROGRAMS, Program, Step};
use crate::store;
use crate::vendor::{Any, Handle, functions};

/// The client's wish to hear of a build's end. We call it ourselves, once the guarded twin is there too.
struct Notification {
    function: Option<ObjectFn>,
    data: Any,
}

impl Notification {
    /// What to give the driver with no function. It refuses data without one.
    fn stray_data(&self) -> Any {
        if self.function.is_none() { self.data } else { null_mut() }
    }

    /// Follows a step if the driver has got as far as trying it.
    fn follow(
        self,
        program: Handle,
        status: cl_int,
        devices: &[Handle],
        options: &CStr,
        step: impl FnOnce(&dyn Fn(&Step)),
    ) {
        if !matches!(
            status,
            CL_SUCCESS | CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE
        ) {
            return;
        }
        if let Some(state) = PROGRAMS.get(program) {
            step(&|step| state.follow(program, devices, &options.to_string_lossy(), step));
        }
        // SAFETY: the client gave the function for this.
        self.function.map(|function| unsafe { function(program.raw(), self.data) });
    }
}

/// # Safety
/// `options` is null or a string.
unsafe fn with_extra(options: *const c_char, extra: &str) -> CString {
    // SAFETY: the caller's promise.
    let given = if options.is_null() { c"" } else { unsafe { CStr::from_ptr(options) } };
    let separator: &[u8] = if extra.is_empty() { b"" } else { b" " };
    CString::new([given.to_bytes(), separator, extra.as_bytes()].concat()).unwrap_or_else(|_| given.into())
}

/// # Safety
/// The driver has accepted the lists.
unsafe fn headers(count: cl_uint, programs: Handles, names: *mut *const c_char) -> Headers {
    let mut headers = Headers::new();
    // SAFETY: the caller's promise.
    for (index, &program) in unsafe { Handle::slice(count, programs) }.iter().enumerate() {
        // SAFETY: as above.
        let name = unsafe { CStr::from_ptr(*names.add(index)) }.to_string_lossy();
        if let Some(text) = PROGRAMS.get(program).as_deref().and_then(Program::source) {
            // Of two headers with one name, the first counts.
            headers.entry(name.trim_start_matches("./").into()).or_insert(text.clone());
        }
    }
    headers
}

/// # Safety
/// The driver has just written the program's binaries to `places`.
unsafe fn remember_binaries(program: Handle, places: *const *const u8) {
    let (Some(state), query) = (PROGRAMS.get(program), functions().clGetProgramInfo) else { return };
    let sizes: Vec<usize> = program.list(query, CL_PROGRAM_BINARY_SIZES);
    for (index, (device, size)) in
        program.all_related(query, CL_PROGRAM_DEVICES).into_iter().zip(sizes).enumerate()
    {
        // SAFETY: there is a place for each device, which is null or has that many bytes.
        let binary = unsafe {
            places.add(index).read_unaligned().as_ref().map(|start| std::slice::from_raw_parts(start, size))
        };
        if let (Some(binary @ [_, ..]), Ok(sources)) = (binary, state.sources(device)) {
            store::remember(binary, &sources);
        }
    }
}

hooks! { forward, original;
    fn clCreateProgramWithSource(
        context: Any, count: cl_uint, starts: *mut *const c_char, lengths: SizeList, status: *mut cl_int
    ) -> Any {
        then(forward(), |program| {
            let bytes = oclair_api::strings("strings", count, starts, lengths).unwrap_or_default().concat();
            PROGRAMS.insert(Handle::new(program), Program::new(Origin::Source(oclair_runtime::program::source_text(&bytes))));
        })
    }

    fn clCreateProgramWithBinary(
        context: Any, count: cl_uint, devices: Handles, lengths: SizeList, starts: *mut *const u8, statuses: *mut cl_int,
        status: *mut cl_int
    ) -> Any {
        then(forward(), |program| {
            let sources = oclair_api::binaries(count, starts, lengths).into_iter().flatten().map(store::recall);
            let binaries = Handle::slice(count, devices).iter().copied().zip(sources).collect();
            PROGRAMS.insert(Handle::new(program), Program::new(Origin::Binaries(binaries)));
        })
    }

    fn clRetainProgram(program: Any) -> cl_int {
        then(forward(), |_| PROGRAMS.retain(Handle::new(program)))
    }

    fn clReleaseProgram(program: Any) -> cl_int {
        drop(PROGRAMS.release(Handle::new(program)));
        forward()
    }

    fn clBuildProgram(
        program: Any, count: cl_uint, devices: Handles, options: *const c_char, function: Option<ObjectFn>, data: Any
    ) -> cl_int {
        let (options, end) = (with_extra(options, &Settings::global().build_options), Notification { function, data });
        let status = original(program, count, devices, options.as_ptr(), None, end.stray_data());
        end.follow(Handle::new(program), status, Handle::slice(count, devices), &options, |follow| follow(&Step::Build));
        status
    }

    fn clCompileProgram(
        program: Any, count: cl_uint, devices: Handles, options: *const c_char, header_count: cl_uint, programs: Handles,
        names: *mut *const c_char, function: Option<ObjectFn>, data: Any
    ) -> cl_int {
        let (options, end) = (with_extra(options, &Settings::global().build_options), Notification { function, data });
        let status = original(program, count, devices, options.as_ptr(), header_count, programs, names, None, end.stray_data());
        end.follow(Handle::new(program), status, Handle::slice(count, devices), &options, |follow| {
            follow(&Step::Compile(&headers(header_count, programs, names)));
        });
        status
    }

    fn clLinkProgram(
        context: Any, count: cl_uint, devices: Handles, options: *const c_char, input_count: cl_uint, inputs: Handles,
        function: Option<ObjectFn>, data: Any, status: *mut cl_int
    ) -> Any {
        let (end, mut own) = (Notification { function, data }, CL_SUCCESS);
        let program = original(context, count, devices, options, input_count, inputs, None, end.stray_data(), &mut own);
        oclair_api::Out::one(status).set(own);
        then(program, |program| {
            PROGRAMS.insert(Handle::new(program), Program::new(Origin::Linker));
            end.follow(Handle::new(program), own, Handle::slice(count, devices), &with_extra(options, ""), |follow| {
                let inputs = Handle::slice(input_count, inputs).iter().map(|&input| PROGRAMS.get(input));
                follow(&Step::Link(&Vec::from_iter(inputs)));
            });
        })
    }

    fn clGetProgramInfo(program: Any, name: cl_program_info, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        then(forward(), |_| {
            if name == CL_PROGRAM_BINARIES && !value.is_null() {
                remember_binaries(Handle::new(program), value.cast());
            }
        })
    }
}
