//! Devices, and what they say about themselves.

use oclair_api::handle::Handle;
use oclair_api::{Answer, Dispatch, RawHandle, Result};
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

pub(super) fn info(platform: &Platform, device: &Device, name: cl_device_info, answer: Answer) -> Result {
    let description = &device.settings.device;
    match name {
        // Cards of one model share their name.
        CL_DEVICE_NAME if device.index > 0 && device.settings.like.is_none() => {
            answer.text(format!("{} {}", description.name(), device.index + 1))
        }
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
