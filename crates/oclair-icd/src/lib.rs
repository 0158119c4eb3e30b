//! The virtual device as a shared library. An ICD loader can load it, and since it exports every `cl*`
//! function it can also stand in for `libOpenCL` itself.
//!
//! This crate is internal to oclair. Its only interface is the OpenCL API. It has no modules: a macro makes each
//! export from the list of entry points in `oclair-api`, and each calls into the table of `oclair-driver`. Under
//! `oclair run --on` it is the table of `oclair-layer`, which leads to a vendor's platform instead.

#![allow(non_snake_case)]

use oclair_api::types::*;
use opencl_sys::*;

/// Exports one function of the driver's table. The driver calls none of these itself, so it does not matter
/// if another library in the process has the same names.
macro_rules! export {
    ($name:ident($($parameter:ident: $type:ty),*) -> $returned:ty, $($errcode:ident)?, $body:expr) => {
        export!($name as $name($($parameter: $type),*) -> $returned);
    };
    ($function:ident as $name:ident($($parameter:ident: $type:ty),*) -> $returned:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $returned {
            let function = oclair_layer::functions().unwrap_or_else(oclair_driver::functions).$function;
            // SAFETY: the arguments are the client's promise.
            function.map_or(oclair_layer::Returned::MISSING, |function| unsafe { function($($parameter),*) })
        }
    };
}

macro_rules! export_all {
    ($($form:ident $name:ident $parameters:tt => $body:expr;)*) => {
        $(oclair_api::expand_entry_point!(export, $form $name $parameters => ());)*
    };
}

oclair_api::entry_points!(export_all);

export!(clGetPlatformIDs as clIcdGetPlatformIDsKHR(
    room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint
) -> cl_int);
