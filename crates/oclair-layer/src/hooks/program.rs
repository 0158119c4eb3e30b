//! Making and building programs, and their binaries.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::sync::Arc;

use oclair_api::types::{Handles, ObjectFn, SizeList};
use oclair_api::{Answer, Out};
use oclair_runtime::program::{Binary, Headers, source_text};
use oclair_runtime::settings::Settings;
use opencl_sys::*;

use super::{answer, then};
use crate::program::{Origin, PROGRAMS, Program, Step};
use crate::store;
use crate::vendor::{Any, Handle, functions, lock};

/// The client's wish to hear of a build's end. We call it ourselves, once the program is guarded.
struct Notification {
    function: Option<ObjectFn>,
    data: Any,
}

impl Notification {
    /// What to give the driver with no function. It refuses data without one.
    fn stray_data(&self) -> Any {
        if self.function.is_none() { self.data } else { null_mut() }
    }

    /// Follows a step if the driver has got as far as trying it, and gives the status for the client. `failure` is the
    /// status of a step that fails.
    fn follow(
        self,
        program: Handle,
        [status, failure]: [cl_int; 2],
        follow: impl FnOnce(&Program) -> bool,
    ) -> cl_int {
        if status != CL_SUCCESS && status != failure {
            return status;
        }
        let has_failed = PROGRAMS.get(program).is_some_and(|state| follow(&state));
        if let Some(function) = self.function {
            // SAFETY: the client gave the function for this.
            unsafe { function(program.raw(), self.data) };
        }
        if has_failed { failure } else { status }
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
unsafe fn remember_binaries(program: Handle, state: &Program, places: *const *const u8) {
    let query = functions().clGetProgramInfo;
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

/// For a program with stubs. The vendor's binary of those would do nothing, and without oclair it should be refused.
fn own_binaries(program: Handle, state: &Program) -> Vec<Vec<u8>> {
    let devices = program.all_related(functions().clGetProgramInfo, CL_PROGRAM_DEVICES);
    devices
        .into_iter()
        .map(|device| state.sources(device).map(|it| it.encode()).unwrap_or_default())
        .collect()
}

hooks! { forward, original;
    fn clCreateProgramWithSource(
        context: Any, count: cl_uint, starts: *mut *const c_char, lengths: SizeList, status: *mut cl_int
    ) -> Any {
        then(forward(), |program| {
            let bytes = oclair_api::strings("strings", count, starts, lengths).unwrap_or_default().concat();
            PROGRAMS.insert(Handle::new(program), Program::new(Origin::Source(source_text(&bytes)), false));
        })
    }

    fn clCreateProgramWithBinary(
        context: Any, count: cl_uint, devices: Handles, lengths: SizeList, starts: *mut *const u8, statuses: *mut cl_int,
        status: *mut cl_int
    ) -> Any {
        let given = oclair_api::binaries(count, starts, lengths).unwrap_or_default();
        let origin = |sources: Vec<_>| Origin::Binaries(Handle::slice(count, devices).iter().copied().zip(sources).collect());
        let own = Vec::from_iter(given.iter().map(|binary| Binary::decode(binary).ok().map(Arc::new)));
        if let Some(Some(first)) = own.first().filter(|_| !devices.is_null() && own.iter().all(Option::is_some)).cloned() {
            (0..own.len()).filter(|_| !statuses.is_null()).for_each(|index| statuses.add(index).write(CL_SUCCESS));
            return super::spirv::create_with_stubs(Handle::new(context), &first, origin(own), status);
        }
        then(forward(), |program| {
            let sources = given.into_iter().map(store::recall).collect();
            PROGRAMS.insert(Handle::new(program), Program::new(origin(sources), false));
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
        let (program, devices) = (Handle::new(program), Handle::slice(count, devices));
        end.follow(program, [status, CL_BUILD_PROGRAM_FAILURE], |state| {
            state.follow(program, devices, &options.to_string_lossy(), &Step::Build)
        })
    }

    fn clCompileProgram(
        program: Any, count: cl_uint, devices: Handles, options: *const c_char, header_count: cl_uint, programs: Handles,
        names: *mut *const c_char, function: Option<ObjectFn>, data: Any
    ) -> cl_int {
        let (options, end) = (with_extra(options, &Settings::global().build_options), Notification { function, data });
        let status = original(program, count, devices, options.as_ptr(), header_count, programs, names, None, end.stray_data());
        let (program, devices) = (Handle::new(program), Handle::slice(count, devices));
        end.follow(program, [status, CL_COMPILE_PROGRAM_FAILURE], |state| {
            let headers = headers(header_count, programs, names);
            state.follow(program, devices, &options.to_string_lossy(), &Step::Compile(&headers))
        })
    }

    fn clLinkProgram(
        context: Any, count: cl_uint, devices: Handles, options: *const c_char, input_count: cl_uint, inputs: Handles,
        function: Option<ObjectFn>, data: Any, status: *mut cl_int
    ) -> Any {
        let (end, mut own) = (Notification { function, data }, CL_SUCCESS);
        let program = original(context, count, devices, options, input_count, inputs, None, end.stray_data(), &mut own);
        if !program.is_null() {
            let (program, devices) = (Handle::new(program), Handle::slice(count, devices));
            let inputs = Vec::from_iter(Handle::slice(input_count, inputs).iter().map(|&input| PROGRAMS.get(input)));
            PROGRAMS.insert(program, Program::new(Origin::Linker, inputs.iter().flatten().any(|input| input.has_stubs)));
            own = end.follow(program, [own, CL_LINK_PROGRAM_FAILURE], |state| {
                state.follow(program, devices, &with_extra(options, "").to_string_lossy(), &Step::Link(&inputs))
            });
        }
        Out::one(status).set(own);
        program
    }

    fn clGetProgramInfo(program: Any, name: cl_program_info, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        let program = Handle::new(program);
        let Some(state) = PROGRAMS.get(program) else { return forward() };
        match (name, state.has_stubs) {
            (CL_PROGRAM_SOURCE, true) => answer(b"\0", capacity, value, size),
            (CL_PROGRAM_IL, true) => {
                let bytes = state.spirv().map(|spirv| lock(spirv).bytes.clone()).unwrap_or_default();
                answer(&bytes, capacity, value, size)
            }
            (CL_PROGRAM_BINARY_SIZES, true) => {
                answer(&Vec::from_iter(own_binaries(program, &state).iter().map(Vec::len)), capacity, value, size)
            }
            (CL_PROGRAM_BINARIES, true) => {
                let answered = Answer::new(capacity, value, size).binaries(&own_binaries(program, &state));
                answered.map_or_else(|error| error.status, |()| CL_SUCCESS)
            }
            (CL_PROGRAM_BINARIES, _) if !value.is_null() => {
                then(forward(), |_| remember_binaries(program, &state, value.cast()))
            }
            _ => forward(),
        }
    }

    fn clGetProgramBuildInfo(
        program: Any, device: Any, name: cl_program_build_info, capacity: usize, value: Any, size: *mut usize
    ) -> cl_int {
        match (PROGRAMS.get(Handle::new(program)).and_then(|state| state.failure(Handle::new(device))), name) {
            (Some(_), CL_PROGRAM_BUILD_STATUS) => answer(&[CL_BUILD_ERROR], capacity, value, size),
            (Some(why), CL_PROGRAM_BUILD_LOG) => {
                let log = format!("error: oclair cannot give this SPIR-V to the device, because {why}\n\0");
                answer(log.as_bytes(), capacity, value, size)
            }
            _ => forward(),
        }
    }
}
