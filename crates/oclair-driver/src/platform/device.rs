//! Devices, and what they say about themselves.

use oclair_api::handle::Handle;
use oclair_api::{Answer, Dispatch, RawHandle, Result};
use oclair_clc::Target;
use opencl_sys::*;

use super::limits::*;
use super::{EXTENSIONS, NAME, NUMERIC_VERSION, PROFILE, Platform, VERSION};
use crate::settings::Settings;

const ARITHMETIC: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

pub(crate) struct Device {
    handle: Handle,
    index: usize,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Device {
    pub(super) fn new(index: usize, dispatch: &'static Dispatch) -> Self {
        Self { handle: Handle::uncounted(dispatch), index }
    }

    pub fn raw(&self) -> RawHandle {
        self.handle.raw()
    }
}

pub(crate) fn handles(devices: &[&'static Device]) -> Vec<RawHandle> {
    devices.iter().map(|device| device.raw()).collect()
}

pub(super) fn with_version(extension: &str) -> (&str, cl_version) {
    (extension, make_version(if extension == "cl_khr_integer_dot_product" { 2 } else { 1 }, 0, 0))
}

pub(super) fn info(platform: &Platform, device: &Device, name: cl_device_info, answer: Answer) -> Result {
    match name {
        CL_DEVICE_NAME if device.index == 0 => answer.text("oclair virtual device"),
        CL_DEVICE_NAME => answer.text(format!("oclair virtual device {}", device.index + 1)),
        CL_DEVICE_TYPE => answer.ulong(CL_DEVICE_TYPE_GPU),
        CL_DEVICE_VENDOR => answer.text(NAME),
        CL_DEVICE_VENDOR_ID => answer.uint(0),
        CL_DEVICE_PLATFORM => answer.handle(platform.raw()),
        CL_DEVICE_PROFILE => answer.text(PROFILE),
        CL_DEVICE_VERSION => answer.text(VERSION),
        CL_DEVICE_NUMERIC_VERSION => answer.uint(NUMERIC_VERSION),
        CL_DRIVER_VERSION => answer.text(env!("CARGO_PKG_VERSION")),
        // The date of no version of the conformance tests.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer.text("v0000-01-01-00"),
        CL_DEVICE_REFERENCE_COUNT => answer.uint(1),
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.boolean(true),
        _ => language_info(&platform.target, name, answer),
    }
}

fn language_info(target: &Target, name: cl_device_info, answer: Answer) -> Result {
    let extensions = || target.extensions.iter().map(String::as_str).chain(EXTENSIONS);
    let if_has = |name, bits| if target.has(name) { bits } else { 0 };
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | if_has("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | if_has("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | if_has("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | if_has("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    match name {
        CL_DEVICE_OPENCL_C_VERSION => answer.text("OpenCL C 1.2 oclair"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => answer.versioned(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| ("OpenCL C", make_version(major, minor, 0))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => {
            answer.versioned(target.features.iter().map(|name| (name.as_str(), make_version(3, 0, 0))))
        }
        CL_DEVICE_EXTENSIONS => answer.text(extensions().collect::<Vec<_>>().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => answer.versioned(extensions().map(with_version)),
        CL_DEVICE_SINGLE_FP_CONFIG => answer.ulong(ARITHMETIC | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => answer.ulong(if_has("cl_khr_fp64", ARITHMETIC)),
        CL_DEVICE_HALF_FP_CONFIG => answer.ulong(if_has("cl_khr_fp16", ARITHMETIC)),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer.ulong(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            answer.ulong(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            answer.boolean(target.has("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer.boolean(target.has("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => answer.ulong(if_has(
            "cl_khr_integer_dot_product",
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        )),
        // Six flags, for the forms that have hardware of their own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            answer.list(&[CL_FALSE; 6])
        }
        _ => execution_info(name, answer),
    }
}

fn execution_info(name: cl_device_info, answer: Answer) -> Result {
    let Settings { limits, launch, .. } = Settings::global();
    let group_size = limits.work_group_size as usize;
    match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => {
            answer.uint(limits.compute_units.unwrap_or(launch.threads.get() as u32))
        }
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer.uint(1000),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.size(group_size),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer.list(&[group_size; 3]),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer.size(preferred_group_multiple()),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => answer.uint((group_size as u32).div_ceil(launch.sub_group_size)),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            answer.boolean(true)
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer.ulong(QUEUE_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.size(1),
        // The engine puts work-items side by side, so vectors within one gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => answer.uint(1),
        _ => memory_info(name, answer),
    }
}

fn memory_info(name: cl_device_info, answer: Answer) -> Result {
    let limits = &Settings::global().limits;
    match name {
        CL_DEVICE_ADDRESS_BITS => answer.uint(64),
        CL_DEVICE_GLOBAL_MEM_SIZE | CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.ulong(limits.global_memory),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            answer.size(limits.global_memory.min(1 << 20) as usize)
        }
        CL_DEVICE_SVM_CAPABILITIES => answer.ulong(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer.uint(CL_NONE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.ulong(0),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer.ulong(limits.constant_memory),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer.uint(512),
        CL_DEVICE_LOCAL_MEM_TYPE => answer.uint(CL_LOCAL),
        CL_DEVICE_LOCAL_MEM_SIZE => answer.ulong(limits.local_memory),
        CL_DEVICE_MAX_PARAMETER_SIZE => answer.size(4096),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.size(1 << 20),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.uint(BASE_ALIGNMENT as u32 * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.uint(BASE_ALIGNMENT as u32),
        // Zero means that of the type.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => {
            answer.uint(0)
        }
        // Programs should take the path that they take on a card with its own memory.
        CL_DEVICE_HOST_UNIFIED_MEMORY | CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer.boolean(false),
        _ => image_info(name, answer),
    }
}

fn image_info(name: cl_device_info, answer: Answer) -> Result {
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer.boolean(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => answer.uint(128),
        CL_DEVICE_MAX_SAMPLERS => answer.uint(32),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer.uint(1),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.size(MAX_IMAGE_SIDE),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => answer.size(MAX_3D_IMAGE_SIDE),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer.size(MAX_IMAGE_BUFFER_TEXELS),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.size(MAX_IMAGE_LAYERS),
        _ => unsupported_info(name, answer),
    }
}

/// The answers that the specification asks for about optional features that a device lacks.
fn unsupported_info(name: cl_device_info, answer: Answer) -> Result {
    match name {
        CL_DEVICE_PIPE_SUPPORT => answer.boolean(false),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PIPE_MAX_PACKET_SIZE => answer.uint(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => answer.ulong(0),
        CL_DEVICE_PARENT_DEVICE => answer.null(),
        CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => {
            answer.list::<cl_device_partition_property>(&[0])
        }
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION => answer.nothing(),
        _ => answer.unknown(name),
    }
}
