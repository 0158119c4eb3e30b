//! The library in a host that unloads what it has loaded.

#![cfg(target_os = "linux")]

use std::ptr::{null, null_mut};

use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

fn while_loaded<T>(work: impl FnOnce(&cl_icd_dispatch) -> T) -> T {
    type GetPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    let path = std::env::current_exe().unwrap().with_file_name("liboclair_icd.so");
    // SAFETY: `cl_khr_icd` gives the function's type, and says that a handle leads to the table.
    unsafe {
        let (library, mut platform) = (Library::new(path).unwrap(), null_mut());
        library.get::<GetPlatforms>("clIcdGetPlatformIDsKHR").unwrap()(1, &mut platform, null_mut());
        work(*platform.cast())
    }
}

#[test]
fn the_driver_keeps_its_state_when_it_is_unloaded_and_loaded_again() {
    // SAFETY: the calls follow the specification.
    let host = || unsafe {
        let context = while_loaded(|cl| {
            cl.clCreateContextFromType.unwrap()(null(), CL_DEVICE_TYPE_GPU, None, null_mut(), null_mut())
        });
        while_loaded(|cl| {
            let mut source = c"kernel void k() {}".as_ptr();
            let program = cl.clCreateProgramWithSource.unwrap()(context, 1, &mut source, null(), null_mut());
            cl.clBuildProgram.unwrap()(program, 0, null(), null(), None, null_mut())
        })
    };
    // As a thread ends, it runs the destructors that the library has left with it.
    assert_eq!(std::thread::spawn(host).join().unwrap(), CL_SUCCESS);
}
