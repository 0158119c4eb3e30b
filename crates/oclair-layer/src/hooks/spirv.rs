//! Programs from SPIR-V. These functions are there even if the vendor's are not.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use oclair_api::Out;
use oclair_runtime::program::{Binary, BinaryType, Code, Spirv, TranslationUnit};
use opencl_sys::*;

use super::then;
use crate::program::{Origin, PROGRAMS, Program};
use crate::stubs;
use crate::vendor::{self, Any, Functions, Handle, forward, lock};

pub(super) fn patch(table: &mut Functions) {
    table.clCreateProgramWithIL = Some(clCreateProgramWithIL);
    table.clSetProgramSpecializationConstant = Some(clSetProgramSpecializationConstant);
}

/// The function of `cl_khr_il_program`.
pub(super) fn extension(name: &str) -> Option<Any> {
    (name == "clCreateProgramWithILKHR").then_some(clCreateProgramWithIL as Any)
}

/// Has the vendor make a program of the stubs of `sources`.
///
/// # Safety
/// `status` is null, or has room for one.
pub(super) unsafe fn create_with_stubs(
    context: Handle,
    sources: &Arc<Binary>,
    origin: Origin,
    status: *mut cl_int,
) -> Any {
    let source = CString::new(stubs::source(context, sources)).unwrap_or_default();
    // SAFETY: the caller's promise, and the driver copies the source.
    unsafe {
        then(
            forward!(clCreateProgramWithSource(context.raw(), 1, &mut source.as_ptr(), null(), status)),
            |program| {
                if matches!(origin, Origin::Binaries(_)) && sources.kind != BinaryType::Executable {
                    // The client may link it at once.
                    let _: cl_int = forward!(clCompileProgram(
                        program,
                        0,
                        null(),
                        c"".as_ptr(),
                        0,
                        null(),
                        null_mut(),
                        None,
                        null_mut()
                    ));
                }
                PROGRAMS.insert(Handle::new(program), Program::new(origin, true));
            },
        )
    }
}

unsafe extern "C" fn clCreateProgramWithIL(
    context: Any,
    code: *const c_void,
    length: usize,
    status: *mut cl_int,
) -> Any {
    type Create = unsafe extern "C" fn(Any, *const c_void, usize, *mut cl_int) -> Any;
    // SAFETY: the client passes what the specification says, and the extension gives its function this type.
    unsafe {
        let bytes = if code.is_null() { &[] } else { std::slice::from_raw_parts(code.cast(), length) };
        let spirv = Spirv { bytes: bytes.into(), specialisations: Vec::new() };
        let origin = Origin::Spirv(Mutex::new(spirv.clone()));
        let refuse = |error| {
            Out::one(status).set(error);
            null_mut()
        };
        if !stubs::are_needed(Handle::new(context)) {
            let own = vendor::extension!(clCreateProgramWithILKHR: Create)
                .or(vendor::functions().clCreateProgramWithIL);
            let Some(own) = own else { return refuse(CL_INVALID_CONTEXT) };
            return then(own(context, code, length, status), |program| {
                PROGRAMS.insert(Handle::new(program), Program::new(origin, false))
            });
        }
        if oclair_spirv::Module::parse(bytes).is_err() {
            return refuse(CL_INVALID_VALUE);
        }
        let unit = TranslationUnit {
            code: Code::Spirv(spirv),
            options: String::new(),
            includes: Default::default(),
            module: None,
        };
        create_with_stubs(
            Handle::new(context),
            &Arc::new(Binary { kind: BinaryType::Object, units: vec![unit] }),
            origin,
            status,
        )
    }
}

unsafe extern "C" fn clSetProgramSpecializationConstant(
    program: Any,
    id: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    // SAFETY: the client passes what the specification says.
    unsafe {
        let state = PROGRAMS.get(Handle::new(program));
        let forward = || forward!(clSetProgramSpecializationConstant(program, id, size, value));
        let Some((state, spirv)) = state.as_deref().and_then(|state| Some((state, state.spirv()?))) else {
            return forward();
        };
        let expected =
            || oclair_spirv::Module::parse(&lock(spirv).bytes).ok()?.specialisation_constant_size(id);
        let status = match state.has_stubs.then(expected) {
            None => forward(),
            Some(None) => CL_INVALID_SPEC_ID,
            Some(Some(expected)) if expected != size || value.is_null() => CL_INVALID_VALUE,
            Some(Some(_)) => CL_SUCCESS,
        };
        then(status, |_| lock(spirv).specialise(id, std::slice::from_raw_parts(value.cast(), size)))
    }
}
