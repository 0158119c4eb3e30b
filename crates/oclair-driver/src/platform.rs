//! The one platform, and the finding of its devices.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Instant;

use oclair_clc::Target;
use opencl_sys::*;

use crate::api::client::Out;
use crate::api::{Answer, DISPATCH, Dispatch};
use crate::device::{self, Device};
use crate::error::Result;
use crate::reporter::Reporter;
use crate::settings::Settings;
use crate::{exit, extension};

pub(crate) const NAME: &str = "oclair";
pub(crate) const PROFILE: &str = "FULL_PROFILE";
pub(crate) const VERSION: &str = concat!("OpenCL 3.0 oclair ", env!("CARGO_PKG_VERSION"));
pub(crate) const NUMERIC_VERSION: cl_version = make_version(3, 0, 0);
const EXTENSIONS: [&str; 2] = ["cl_khr_icd", extension::NAME];

#[repr(C)]
pub(crate) struct Platform {
    /// The ICD loader reads this through the handle.
    dispatch: &'static Dispatch,
    pub devices: Vec<Device>,
    /// The language of every device.
    pub target: Target,
    epoch: Instant,
}

impl Platform {
    pub fn get() -> &'static Platform {
        static PLATFORM: OnceLock<Platform> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            let settings = Settings::global();
            // A clean run leaves empty reports, not those of an earlier run.
            Reporter::global();
            #[cfg(unix)]
            crate::shared::watch_forks();
            if settings.leaks {
                exit::watch();
            }
            let devices = (0..settings.devices).map(Device::new).collect();
            Platform { dispatch: &DISPATCH, devices, target: Target::default(), epoch: Instant::now() }
        })
    }

    pub fn raw(&'static self) -> cl_platform_id {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// The platform behind a handle. The specification leaves NULL to us, and here it means the only one.
    pub fn behind(raw: cl_platform_id) -> Result<&'static Platform> {
        if raw.is_null() { Ok(Self::get()) } else { Self::exactly(raw) }
    }

    pub fn exactly(raw: cl_platform_id) -> Result<&'static Platform> {
        ensure!(raw == Self::get().raw(), CL_INVALID_PLATFORM, "the platform is not oclair's");
        Ok(Self::get())
    }

    pub fn devices_of_type(&'static self, wanted: cl_device_type) -> Result<&'static [Device]> {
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

/// The clock of the host and of every device, in nanoseconds. It is never 0, which clients take for no time.
pub(crate) fn now() -> u64 {
    Platform::get().epoch.elapsed().as_nanos() as u64 + 1
}

pub(crate) fn list(platforms: Out<cl_platform_id>, count: Out<cl_uint>) -> Result {
    platforms.enumerate(&[Platform::get().raw()], &count)
}

pub(crate) fn list_devices(
    platform: cl_platform_id,
    wanted: cl_device_type,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result {
    let found = Platform::behind(platform)?.devices_of_type(wanted);
    let handles: Vec<_> = found.iter().copied().flatten().map(Device::raw).collect();
    devices.enumerate(&handles, &count)?;
    found.map(drop)
}

pub(crate) fn info(platform: cl_platform_id, name: cl_platform_info, answer: Answer) -> Result {
    Platform::behind(platform)?;
    match name {
        CL_PLATFORM_PROFILE => answer.text(PROFILE),
        CL_PLATFORM_VERSION => answer.text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => answer.uint(NUMERIC_VERSION),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => answer.text(NAME),
        CL_PLATFORM_EXTENSIONS => answer.text(EXTENSIONS.join(" ")),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer.versioned(extensions().map(device::with_version)),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => answer.ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => answer.text("OCLAIR"),
        _ => answer.unknown(name),
    }
}

pub(crate) fn extensions() -> impl Iterator<Item = &'static str> {
    EXTENSIONS.into_iter()
}

/// The compiler is part of the driver, so there is nothing to unload.
pub(crate) fn unload_compiler(platform: cl_platform_id) -> Result {
    Platform::exactly(platform).map(drop)
}

pub(crate) fn function_address(platform: cl_platform_id, name: Option<&str>) -> Result<*mut c_void> {
    Platform::exactly(platform)?;
    Ok(name.and_then(crate::api::extension_function).unwrap_or_default())
}
