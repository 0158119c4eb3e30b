//! The one platform, and its devices.

mod device;
pub(crate) mod limits;

use oclair_api::handle::Handle;
use oclair_api::{Answer, Dispatch, PlatformApi, RawHandle, Result, ensure, error};
use oclair_clc::Target;
use opencl_sys::*;

pub(crate) use self::device::{Device, handles};
use crate::VirtualDriver;
use crate::clock;
use crate::settings::Settings;

const NAME: &str = "oclair";
const PROFILE: &str = "FULL_PROFILE";
const VERSION: &str = concat!("OpenCL 3.0 oclair ", env!("CARGO_PKG_VERSION"));
const NUMERIC_VERSION: cl_version = make_version(3, 0, 0);
const EXTENSIONS: [&str; 2] = ["cl_khr_icd", oclair_observe::extension::NAME];

pub(crate) struct Platform {
    handle: Handle,
    devices: Vec<Device>,
    /// The language of every device.
    pub target: Target,
}

impl Platform {
    pub fn new(dispatch: &'static Dispatch) -> Self {
        let devices = (0..Settings::global().devices).map(|index| Device::new(index, dispatch)).collect();
        Self { handle: Handle::uncounted(dispatch), devices, target: Target::default() }
    }

    pub fn raw(&self) -> RawHandle {
        self.handle.raw()
    }

    /// The device behind a handle.
    pub fn device(&self, raw: RawHandle) -> Result<&Device> {
        let found = self.devices.iter().find(|device| device.raw() == raw);
        found.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of this platform"))
    }

    pub fn devices_of_type(&self, wanted: cl_device_type) -> Result<&[Device]> {
        const KNOWN: cl_device_type = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
        // Old headers and bindings widen `CL_DEVICE_TYPE_ALL` with its sign.
        let all = wanted & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
        let known = all || wanted != 0 && wanted & !KNOWN == 0;
        ensure!(known, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
        match wanted {
            _ if wanted & CL_DEVICE_TYPE_GPU != 0 => Ok(&self.devices),
            _ if wanted & CL_DEVICE_TYPE_DEFAULT != 0 => Ok(&self.devices[..1]),
            _ => Err(error!(CL_DEVICE_NOT_FOUND, "the virtual device is of type CL_DEVICE_TYPE_GPU")),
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
        match name {
            CL_PLATFORM_PROFILE => answer.text(PROFILE),
            CL_PLATFORM_VERSION => answer.text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => answer.uint(NUMERIC_VERSION),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => answer.text(NAME),
            CL_PLATFORM_EXTENSIONS => answer.text(EXTENSIONS.join(" ")),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer.versioned(EXTENSIONS.map(device::with_version)),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => answer.ulong(1),
            CL_PLATFORM_ICD_SUFFIX_KHR => answer.text("OCLAIR"),
            _ => answer.unknown(name),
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
