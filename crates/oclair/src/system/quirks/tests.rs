//! Devices that no test machine has, described by the answers that they give.

use super::*;
use crate::sys::InfoBytes;
use crate::system::Platform;

const GIB: u64 = 1 << 30;

fn gpu(vendor_id: u64, numbers: &[(u32, u64)], texts: &[(u32, &str)]) -> DeviceInfo {
    let common = [
        (CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU),
        (CL_DEVICE_VENDOR_ID, vendor_id),
        (CL_DEVICE_MAX_CLOCK_FREQUENCY, 2000),
    ];
    let ask = |name| {
        let number =
            numbers.iter().chain(&common).find(|row| row.0 == name).map(|row| row.1.to_ne_bytes().into());
        let text = texts.iter().find(|row| row.0 == name).map(|row| row.1.into());
        InfoBytes(number.or(text).unwrap_or_default())
    };
    DeviceInfo::from_answers(
        Box::leak(Box::new(Platform::without_functions())),
        std::ptr::null_mut(),
        0,
        &ask,
    )
}

#[test]
fn a_recent_amd_gpu_gets_its_board_name_and_all_its_units() {
    let texts = [
        (CL_DEVICE_NAME, "gfx1100  "),
        (CL_DEVICE_BOARD_NAME_AMD, "Radeon RX 7900 XTX"),
        (CL_DEVICE_PROFILE, "FULL_PROFILE"),
    ];
    let info = gpu(0x1002, &[(CL_DEVICE_MAX_COMPUTE_UNITS, 48)], &texts);
    assert_eq!((info.name.as_str(), info.compute_units, info.cores), ("Radeon RX 7900 XTX", 96, 6144));
    assert_eq!(info.flops, 6144.0 * 4.0 * 2e9);
}

#[test]
fn nvidia_gets_half_only_on_request() {
    let numbers = [(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 9), (CL_DEVICE_MAX_COMPUTE_UNITS, 132)];
    let info = gpu(0x10DE, &numbers, &[(CL_DRIVER_VERSION, "580.65.06")]);
    assert_eq!((info.cores, info.dp4a, info.fp16), (132 * 128, true, false));
    assert_eq!(info.remedies(&[Quirk::SlowFma]), ["-Dcl_nv_compute_capability=90"]);
    assert_eq!(info.remedies(&[Quirk::UnlistedHalf]), ["-Dcl_nv_compute_capability=90", "-Dcl_khr_fp16"]);
}

#[test]
fn a_discrete_intel_gpu_takes_large_buffers() {
    let numbers = [
        (CL_DEVICE_IP_VERSION_INTEL, 12 << 22 | 55 << 14),
        (CL_DEVICE_GLOBAL_MEM_SIZE, 19 * GIB),
        (CL_DEVICE_MAX_MEM_ALLOC_SIZE, 4 * GIB),
    ];
    let info = gpu(0x8086, &numbers, &[]);
    assert!(info.global_memory > 19 * GIB);
    assert_eq!(info.max_allocation, 19 * GIB);
    let options = ["-cl-intel-greater-than-4GB-buffer-required", "-Dcl_intel_compute_capability=1205500"];
    assert_eq!(info.remedies(&[]), options);
    assert_eq!([true, false].map(|is_link| info.remedies_without_source(is_link)), [options[0]; 2]);
}

#[test]
fn arm_is_copied_to_and_keeps_its_fma_unless_asked() {
    let numbers = [(CL_DEVICE_HOST_UNIFIED_MEMORY, 1), (CL_DEVICE_MAX_MEM_ALLOC_SIZE, GIB)];
    let info = gpu(0x13B5, &numbers, &[(CL_DEVICE_EXTENSIONS, "cl_khr_integer_dot_product")]);
    assert_eq!((info.zero_copy, info.dp4a, info.max_allocation), (false, false, 0));
    assert!(info.remedies(&[]).is_empty());
    assert_eq!(info.remedies(&[Quirk::SlowFma]).len(), 1);
}

#[test]
fn a_missing_entry_point_is_an_error_and_not_a_call() {
    let error = gpu(0, &[], &[]).query(CL_DEVICE_NAME).unwrap_err();
    assert!(matches!(&error, crate::Error::Unsupported { feature, .. } if feature == "`clGetDeviceInfo`"));
}

#[test]
fn a_device_older_than_opencl_1_2_does_not_open() {
    let old = Box::leak(Box::new(gpu(0, &[], &[(CL_DEVICE_VERSION, "OpenCL 1.1 Mesa")])));
    assert!(crate::Device::open(old).unwrap_err().to_string().starts_with("OpenCL 1.2 is not supported"));
}
