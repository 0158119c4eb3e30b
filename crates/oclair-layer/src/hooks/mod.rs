//! The functions that take the place of the vendor's. Each passes the client's call on, and then acts on what the
//! driver has accepted. So the driver alone judges arguments, and the client gets its status codes.

#![allow(non_snake_case)]

/// Defines functions with C's types. In each body `$forward()` makes the client's own call, and `$original` is the
/// driver's function.
macro_rules! define {
    ($forward:ident, $original:ident, $lookup:expr, $name:ident($($parameter:ident: $type:ty),*) -> $returned:ty, $body:block) => {
        #[allow(unused_variables, reason = "each body uses one of the two")]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $returned {
            // SAFETY: the client passes what the specification says. A body reads through no pointer, and uses no
            // handle, that the driver has yet to accept, other than as the driver would.
            unsafe {
                let found: Option<unsafe extern "C" fn($($type),*) -> $returned> = $lookup;
                let Some($original) = found else { return $crate::vendor::Returned::MISSING };
                let $forward = || $original($($parameter),*);
                $body
            }
        }
    };
}

/// Defines functions of the dispatch table, and `patch`, which puts them there.
macro_rules! hooks {
    ($forward:ident, $original:ident; $(fn $name:ident $parameters:tt -> $returned:ty $body:block)*) => {
        $(define!($forward, $original, $crate::vendor::functions().$name, $name $parameters -> $returned, $body);)*

        pub(super) fn patch(table: &mut $crate::vendor::Functions) {
            $(table.$name = table.$name.and(Some($name));)*
        }
    };
}

/// Defines functions of extensions, and `extension`, which gives one by its name.
macro_rules! extension_hooks {
    ($forward:ident, $original:ident; $(fn $name:ident($($parameter:ident: $type:ty),*) -> $returned:ty $body:block)*) => {
        $(define!($forward, $original, $crate::vendor::extension!($name: unsafe extern "C" fn($($type),*) -> $returned), $name($($parameter: $type),*) -> $returned, $body);)*

        pub(super) fn extension(name: &str) -> Option<Any> {
            match name {
                $(stringify!($name) => Some($name as Any),)*
                _ => None,
            }
        }
    };
}

mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod spirv;
mod transfer;

use oclair_api::Answer;
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::vendor::{Any, Functions, Returned};

/// Puts all of them in a table, in place of those that it has.
pub(crate) fn patch(table: &mut Functions) {
    for patch in [
        kernel::patch,
        memory::patch,
        platform::patch,
        program::patch,
        queue::patch,
        spirv::patch,
        transfer::patch,
    ] {
        patch(table);
    }
    // No loader calls the first, but a driver of `cl_khr_icd` 2.0 marks itself there.
    table.clGetPlatformIDs = Some(platform::clGetPlatformIDs);
    table.clGetExtensionFunctionAddress = Some(platform::clGetExtensionFunctionAddress);
}

/// Does something if a call has succeeded, and gives what that returned.
#[inline]
fn then<R: Returned>(returned: R, work: impl FnOnce(R)) -> R {
    if returned.is_success() {
        work(returned);
    }
    returned
}

/// Answers a query ourselves.
///
/// # Safety
/// As for [`Answer::new`].
unsafe fn answer<T: Copy>(values: &[T], capacity: usize, value: Any, size: *mut usize) -> cl_int {
    // SAFETY: the caller's promise.
    unsafe { Answer::new(capacity, value, size) }
        .list(values)
        .map_or_else(|error| error.status, |()| CL_SUCCESS)
}
