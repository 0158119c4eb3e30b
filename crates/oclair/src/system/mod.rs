//! The platforms and devices of this machine, discovered once.

mod diagnose;
mod estimate;
mod info;
mod loader;
mod platform;
mod properties;
mod quirks;
mod select;

use std::ptr::null_mut;
use std::sync::OnceLock;

pub use diagnose::{Problem, ProblemKind, diagnose};
pub use info::{DeviceInfo, DeviceKind, Vendor, Version};
pub(crate) use loader::open_library;
use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_ALL, CL_PLATFORM_NOT_FOUND_KHR};
pub use platform::Platform;
pub use properties::{Property, Value};
pub use quirks::{Quirk, lift_allocation_limits};
pub use select::Selector;

use crate::sys::{Api, RawHandle, call};
use crate::{Result, virtual_device};

/// Every device of every working platform. The order is the drivers' own, with the virtual device last.
///
/// The first call asks the drivers, and other threads wait for it. With no driver it returns at once.
///
/// ```
/// for device in oclair::devices() {
///     println!("{}: {} ({:.1} TFLOPS)", device.index, device.name, device.flops / 1e12);
/// }
/// ```
pub fn devices() -> &'static [DeviceInfo] {
    &system().devices
}

/// Every platform that answers, including those without a device.
pub fn platforms() -> &'static [&'static Platform] {
    &system().platforms
}

/// Whether the loader shows the virtual device and nothing else, as it does under `oclair run`.
pub(crate) fn only_virtual_is_loaded() -> bool {
    system().only_virtual_is_loaded
}

struct Table(Api);

// SAFETY: the table is never written, and its only raw pointers stand for functions.
unsafe impl Send for Table {}
// SAFETY: as for `Send`.
unsafe impl Sync for Table {}

#[derive(Default)]
struct System {
    platforms: Vec<&'static Platform>,
    devices: Vec<DeviceInfo>,
    /// What went wrong during discovery.
    problems: Vec<Problem>,
    only_virtual_is_loaded: bool,
}

fn system() -> &'static System {
    static SYSTEM: OnceLock<System> = OnceLock::new();
    SYSTEM.get_or_init(System::discover)
}

impl System {
    fn discover() -> Self {
        static LOADER: OnceLock<Table> = OnceLock::new();
        let mut system = Self::default();
        let mut loaded = Vec::new();
        match loader::open() {
            Ok(api) => loaded = system.platforms_of(&LOADER.get_or_init(|| Table(api)).0),
            Err(tried) => system.problems.push(Problem::no_loader(&tried)),
        }
        let (virtual_ones, real): (Vec<_>, Vec<_>) = loaded.into_iter().partition(Platform::is_virtual);
        system.only_virtual_is_loaded = real.is_empty() && !virtual_ones.is_empty();
        let virtual_one =
            virtual_ones.into_iter().next().or_else(|| system.platforms_of(virtual_device::linked()?).pop());
        for platform in real.into_iter().chain(virtual_one) {
            system.add(Box::leak(Box::new(platform)));
        }
        system
    }

    fn platforms_of(&mut self, api: &'static Api) -> Vec<Platform> {
        // SAFETY: `list` passes room for as many handles as it says.
        let ids = list(|room, ids, count| unsafe { call!(api, clGetPlatformIDs(room, ids, count)) });
        let ids = self.note("the OpenCL loader", ids).unwrap_or_default();
        ids.into_iter().filter_map(|id| self.note("a platform", Platform::new(api, id))).collect()
    }

    fn add(&mut self, platform: &'static Platform) {
        self.platforms.push(platform);
        // SAFETY: the platform came from this table, and `list` passes room for as many handles as it says.
        let ids = list(|room, ids, count| unsafe {
            call!(platform.api, clGetDeviceIDs(platform.as_raw(), CL_DEVICE_TYPE_ALL, room, ids, count))
        });
        let Some(ids) = self.note(&platform.name, ids) else { return };
        if ids.is_empty() {
            self.problems.push(Problem::empty_platform(&platform.name));
        }
        for id in ids {
            let device = DeviceInfo::new(platform, id, self.devices.len());
            let device = self.note(&format!("a device of {}", platform.name), device);
            self.devices.extend(device);
        }
    }

    fn note<T>(&mut self, who: &str, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.problems.push(Problem::broken_driver(who, &error))).ok()
    }
}

/// Calls a `clGet...IDs` function for the count, and then for the handles.
fn list(ask: impl Fn(u32, *mut RawHandle, *mut u32) -> Result<()>) -> Result<Vec<RawHandle>> {
    let mut count = 0;
    match ask(0, null_mut(), &mut count) {
        Err(error) if error.is_status(CL_PLATFORM_NOT_FOUND_KHR) || error.is_status(CL_DEVICE_NOT_FOUND) => {
            return Ok(Vec::new());
        }
        outcome => outcome?,
    }
    let mut ids = vec![null_mut(); count as usize];
    if count > 0 {
        ask(count, ids.as_mut_ptr(), null_mut())?;
    }
    Ok(ids)
}
