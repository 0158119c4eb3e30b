//! A device's generation and peak speed, which OpenCL has no query for.

use opencl_sys::{
    CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, CL_DEVICE_IP_VERSION_INTEL,
};

use super::info::InfoQuery;
use super::{DeviceInfo, DeviceKind, Vendor, Version};

pub(super) fn architecture(vendor: Vendor, kind: DeviceKind, ask: InfoQuery) -> Option<Version> {
    let number = |name| ask(name).number() as u32;
    let version = match (vendor, kind) {
        (Vendor::Nvidia, DeviceKind::Gpu) => Version::new(
            number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
            number(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV),
        ),
        (Vendor::Intel, DeviceKind::Gpu) => {
            let packed = number(CL_DEVICE_IP_VERSION_INTEL);
            Version::new(packed >> 22, packed >> 14 & 0xff)
        }
        _ => return None,
    };
    (version.major > 0).then_some(version)
}

/// `chip` is the name that the driver gives, which for AMD is a code such as `gfx1100`.
pub(super) fn cores_and_flops(info: &DeviceInfo, chip: &str) -> (u32, f64) {
    let (lanes_per_unit, operations_per_cycle) = match (info.kind, info.vendor) {
        (DeviceKind::Gpu, Vendor::Amd) => {
            let issues_two = ["gfx11", "gfx12", "gfx942", "gfx950"].iter().any(|code| chip.contains(code));
            (64.0, if issues_two { 4.0 } else { 2.0 })
        }
        (DeviceKind::Gpu, vendor) => (gpu_lanes(vendor, info.architecture.unwrap_or_default()), 2.0),
        // An x86 driver counts two threads for each core.
        (DeviceKind::Cpu, Vendor::Amd | Vendor::Intel) => (0.5, 32.0),
        (DeviceKind::Cpu, _) => (1.0, 32.0),
        (DeviceKind::Accelerator | DeviceKind::Virtual, _) => (1.0, 2.0),
    };
    let cores = f64::from(info.compute_units) * lanes_per_unit;
    (cores.ceil() as u32, cores * operations_per_cycle * f64::from(info.clock_mhz) * 1e6)
}

fn gpu_lanes(vendor: Vendor, architecture: Version) -> f64 {
    match (vendor, architecture.major, architecture.minor) {
        (Vendor::Intel, 12, 60..70) | (Vendor::Intel, 20.., _) => 16.0,
        (Vendor::Intel | Vendor::Arm, ..) => 8.0,
        (Vendor::Nvidia, 1..3, _) => 32.0,
        (Vendor::Nvidia, 3, _) => 192.0,
        (Vendor::Nvidia, 6 | 8, 0) | (Vendor::Nvidia, 7, _) => 64.0,
        (Vendor::Nvidia | Vendor::Apple, ..) => 128.0,
        _ => 1.0,
    }
}
