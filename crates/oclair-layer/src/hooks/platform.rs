//! The platform, its devices and contexts, and the addresses of extensions' functions.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use oclair_api::Out;
use oclair_api::types::ContextFn;
use oclair_runtime::settings::Settings;
use opencl_sys::*;

use super::answer;
use crate::device;
use crate::vendor::{self, Any, Handle, forward, functions};

/// The vendor's devices of a type, with the chosen one first, if that is another order than the vendor's.
fn reordered(wanted: cl_device_type) -> Option<Vec<Handle>> {
    let position = Settings::global().real.found.as_ref()?.position;
    let chosen = *device::list(CL_DEVICE_TYPE_ALL).get(position).filter(|_| position > 0)?;
    if wanted == CL_DEVICE_TYPE_DEFAULT {
        return Some(vec![chosen]);
    }
    let mut devices = device::list(wanted);
    let position = devices.iter().position(|&device| device == chosen)?;
    devices[..=position].rotate_right(1);
    Some(devices)
}

pub(super) unsafe extern "C" fn clGetPlatformIDs(
    room: cl_uint,
    platforms: *mut Any,
    count: *mut cl_uint,
) -> cl_int {
    if platforms.is_null() && count.is_null() || !platforms.is_null() && room == 0 {
        return CL_INVALID_VALUE;
    }
    let platform = vendor::platform();
    // SAFETY: the client has room for what it asks for.
    unsafe {
        Out::one(count).set((platform != Handle::NULL).into());
        Out::one(platforms).set(platform.raw());
    }
    if platform == Handle::NULL { CL_PLATFORM_NOT_FOUND_KHR } else { CL_SUCCESS }
}

pub(super) unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> Any {
    // SAFETY: the name is null or a string, and the platform is the driver's.
    unsafe {
        match (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes()) {
            None => null_mut(),
            Some(b"clIcdGetPlatformIDsKHR") => clGetPlatformIDs as Any,
            // Loaders ask for this one before they trust the table.
            Some(b"clGetPlatformInfo") => functions().clGetPlatformInfo.map_or(null_mut(), |it| it as Any),
            // With those of version 2, a loader would make a table of its own from the vendor's functions.
            Some(other) if other.starts_with(b"clIcd") => null_mut(),
            Some(_) => clGetExtensionFunctionAddressForPlatform(vendor::platform().raw(), name),
        }
    }
}

hooks! { forward, original;
    fn clGetExtensionFunctionAddressForPlatform(platform: Any, name: *const c_char) -> Any {
        let own = forward();
        let Some(name) = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy()) else { return own };
        if let Some(ours) = super::spirv::extension(&name).filter(|_| Handle::new(platform) == vendor::platform()) {
            return ours;
        }
        if own.is_null() {
            return own;
        }
        if name.starts_with("clCommand") {
            crate::memory::expect_unseen_writes();
        }
        let modules = [super::kernel::extension, super::memory::extension, super::queue::extension, super::transfer::extension];
        modules.into_iter().find_map(|extension| extension(&name)).unwrap_or(own)
    }

    fn clGetDeviceIDs(platform: Any, wanted: cl_device_type, room: cl_uint, devices: *mut Any, count: *mut cl_uint) -> cl_int {
        super::then(forward(), |_| {
            for (index, device) in reordered(wanted).iter().flatten().enumerate().take(room as usize) {
                (!devices.is_null()).then(|| devices.add(index).write(device.raw()));
            }
        })
    }

    fn clCreateContextFromType(
        properties: *const cl_context_properties, wanted: cl_device_type, notify: Option<ContextFn>, data: Any,
        status: *mut cl_int
    ) -> Any {
        let Some(devices) = reordered(wanted) else { return forward() };
        let (count, devices) = vendor::raw_list(&devices);
        forward!(clCreateContext(properties, count, devices, notify, data, status))
    }

    fn clGetContextInfo(context: Any, name: cl_context_info, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        super::then(forward(), |_| {
            if name == CL_CONTEXT_REFERENCE_COUNT && !value.is_null() {
                let (count, ours) = (value.cast::<cl_uint>(), vendor::hidden_references(Handle::new(context)));
                count.write_unaligned(count.read_unaligned().saturating_sub(ours).max(1));
            }
        })
    }

    fn clGetDeviceInfo(device: Any, name: cl_device_info, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        match device::changed_answer(Handle::new(device), name) {
            Some(bytes) => answer(&bytes, capacity, value, size),
            None => forward(),
        }
    }
}
