//! The one platform, and its devices.

mod device;

use oclair_api::handle::Handle;
use oclair_api::process::Locked;
use oclair_api::{Answer, Dispatch, Error, PlatformApi, RawHandle, Result, ensure, error};
use oclair_device::{Description, Exceeded};
use opencl_sys::*;

pub(crate) use self::device::{Device, handles};
use crate::VirtualDriver;
use crate::clock;
use crate::settings::Settings;

/// What the platform and the devices that it lists are like.
fn description() -> &'static Description {
    &Settings::global().device
}

/// The error of a call that exceeds a limit of the device.
pub(crate) fn refusal(exceeded: Exceeded) -> Error {
    match exceeded {
        Exceeded::WorkItems(reason) => error!(CL_INVALID_WORK_ITEM_SIZE, "{reason}"),
        Exceeded::WorkGroup(reason) => error!(CL_INVALID_WORK_GROUP_SIZE, "{reason}"),
        Exceeded::Resources(reason) => error!(CL_OUT_OF_RESOURCES, "{reason}"),
    }
}

pub(crate) struct Platform {
    handle: Handle,
    devices: Vec<Device>,
    /// Those that clients have made.
    unlisted: Locked<Vec<&'static Device>>,
    dispatch: &'static Dispatch,
}

impl Platform {
    pub fn new(dispatch: &'static Dispatch) -> Self {
        description().notes.iter().for_each(|note| crate::output::warn(format_args!("{note}")));
        let devices = (0..Settings::global().devices)
            .map(|index| Device::new(index, Settings::global(), dispatch))
            .collect();
        Self { handle: Handle::uncounted(dispatch), devices, unlisted: Locked::default(), dispatch }
    }

    /// Makes a device that is not listed. Like the others, it lasts as long as the process.
    pub fn add_device(&self, settings: Settings) -> &'static Device {
        let device = &*Box::leak(Box::new(Device::new(0, Box::leak(Box::new(settings)), self.dispatch)));
        self.unlisted.with(|unlisted| unlisted.push(device));
        device
    }

    pub fn raw(&self) -> RawHandle {
        self.handle.raw()
    }

    /// The device behind a handle.
    pub fn device(&self, raw: RawHandle) -> Result<&Device> {
        let found = self.devices.iter().find(|device| device.raw() == raw);
        let unlisted = || self.unlisted.with(|all| all.iter().copied().find(|device| device.raw() == raw));
        found
            .or_else(unlisted)
            .ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of this platform"))
    }

    pub fn devices_of_type(&self, wanted: cl_device_type) -> Result<&[Device]> {
        const KNOWN: cl_device_type = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
        // Old headers and bindings widen `CL_DEVICE_TYPE_ALL` with its sign.
        let all = wanted & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
        let known = all || wanted != 0 && wanted & !KNOWN == 0;
        ensure!(known, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
        let own = description().device_type() & !CL_DEVICE_TYPE_DEFAULT;
        let name = match own {
            _ if own & CL_DEVICE_TYPE_GPU != 0 => "GPU",
            _ if own & CL_DEVICE_TYPE_CPU != 0 => "CPU",
            _ if own & CL_DEVICE_TYPE_CUSTOM != 0 => "CUSTOM",
            _ => "ACCELERATOR",
        };
        match wanted {
            _ if all || wanted & own != 0 => Ok(&self.devices),
            _ if wanted & CL_DEVICE_TYPE_DEFAULT != 0 => Ok(&self.devices[..1]),
            _ => Err(error!(CL_DEVICE_NOT_FOUND, "the virtual device is of type CL_DEVICE_TYPE_{name}")),
        }
    }
}

/// The specification leaves a null platform to us, and here it means the only one.
fn platform_or_default(raw: RawHandle) -> Result<&'static Platform> {
    if !raw.is_null() {
        VirtualDriver::check_platform(raw)?;
    }
    Ok(VirtualDriver::platform())
}

impl PlatformApi for VirtualDriver {
    fn platforms() -> Vec<RawHandle> {
        vec![Self::platform().raw()]
    }

    fn check_platform(platform: RawHandle) -> Result {
        ensure!(platform == Self::platform().raw(), CL_INVALID_PLATFORM, "the platform is not oclair's");
        Ok(())
    }

    fn platform_info(platform: RawHandle, name: cl_platform_info, answer: Answer) -> Result {
        platform_or_default(platform)?;
        match description().platform_info(name) {
            Some(bytes) => answer.list(&bytes),
            None => answer.unknown(name),
        }
    }

    fn devices(platform: RawHandle, wanted: cl_device_type) -> Result<Vec<RawHandle>> {
        Ok(platform_or_default(platform)?.devices_of_type(wanted)?.iter().map(Device::raw).collect())
    }

    fn check_device(device: RawHandle) -> Result {
        Self::platform().device(device).map(drop)
    }

    fn device_info(device: RawHandle, name: cl_device_info, answer: Answer) -> Result {
        device::info(Self::platform(), Self::platform().device(device)?, name, answer)
    }

    fn device_and_host_timer(device: RawHandle) -> Result<[cl_ulong; 2]> {
        Self::check_device(device).map(|()| [clock::now(); 2])
    }
}
