//! Devices, and what they say about themselves.

use std::sync::LazyLock;

use oclair_api::handle::Handle;
use oclair_api::{Answer, Dispatch, RawHandle, Result};
use oclair_spirv::support;
use opencl_sys::*;

use super::Platform;
use crate::settings::Settings;

pub(crate) struct Device {
    handle: Handle,
    /// Its place in the platform's list, or 0 if it is not listed.
    index: usize,
    /// What its contexts start with.
    pub settings: &'static Settings,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Device {
    pub(super) fn new(index: usize, settings: &'static Settings, dispatch: &'static Dispatch) -> Self {
        Self { handle: Handle::uncounted(dispatch), index, settings }
    }

    pub fn raw(&self) -> RawHandle {
        self.handle.raw()
    }
}

pub(crate) fn handles(devices: &[&'static Device]) -> Vec<RawHandle> {
    devices.iter().map(|device| device.raw()).collect()
}

/// The addresses of C strings with the names of the instruction sets and of the extensions. Clients keep them.
static SPIRV_NAMES: LazyLock<[Vec<usize>; 2]> = LazyLock::new(|| {
    let address = |name: &&str| format!("{name}\0").leak().as_ptr().expose_provenance();
    [support::INSTRUCTION_SETS, support::EXTENSIONS].map(|names| names.iter().map(address).collect())
});

pub(super) fn info(platform: &Platform, device: &Device, name: cl_device_info, answer: Answer) -> Result {
    let description = &device.settings.device;
    let has_spirv_queries = || description.has_extension("cl_khr_spirv_queries");
    match name {
        // Cards of one model share their name.
        CL_DEVICE_NAME if device.index > 0 && device.settings.like.is_none() => {
            answer.text(format!("{} {}", description.name(), device.index + 1))
        }
        CL_DEVICE_UUID
            if let Some(uuid) = description.device_info(name).and_then(|it| it.try_into().ok()) =>
        {
            answer.list(&(u128::from_be_bytes(uuid) ^ device.index as u128).to_be_bytes())
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS if has_spirv_queries() => answer.list(&SPIRV_NAMES[0]),
        CL_DEVICE_SPIRV_EXTENSIONS if has_spirv_queries() => answer.list(&SPIRV_NAMES[1]),
        CL_DEVICE_SPIRV_CAPABILITIES if has_spirv_queries() => answer.list(support::CAPABILITIES),
        CL_DEVICE_PLATFORM => answer.handle(platform.raw()),
        CL_DEVICE_PARENT_DEVICE => answer.null(),
        CL_DEVICE_PARTITION_TYPE => answer.list::<cl_device_partition_property>(&[0]),
        CL_DEVICE_REFERENCE_COUNT => answer.uint(1),
        // Six flags, for the forms that have hardware of their own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED
            if description.target.has("cl_khr_integer_dot_product") =>
        {
            answer.list(&[CL_FALSE; 6])
        }
        _ => match description.device_info(name) {
            Some(bytes) => answer.list(&bytes),
            None => answer.unknown(name),
        },
    }
}
