//! What the virtual device answers when it poses as no other.

use oclair_clc::Target;
use oclair_queries::{
    CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT, CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT,
};
use opencl_sys::*;

use crate::record::{Answers, Value};

/// Loaders need the first, and our library and tools know the device by the second, whatever it poses as.
pub(crate) const EXTENSIONS: [&str; 2] = ["cl_khr_icd", oclair_observe::extension::NAME];

pub(crate) const USM: &str = "cl_intel_unified_shared_memory";

/// Its extensions that kernels cannot see.
pub(crate) const API_EXTENSIONS: &[&str] = &[
    USM,
    "cl_intel_spirv_subgroups",
    #[cfg(windows)]
    "cl_khr_d3d11_sharing",
    "cl_khr_device_uuid",
    "cl_khr_gl_sharing",
    "cl_khr_il_program",
    "cl_khr_spirv_extended_debug_info",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
];

const VERSION: &str = concat!("OpenCL 3.1 oclair ", env!("CARGO_PKG_VERSION"));

/// They must be the same in every process and every release.
const UUIDS: [(cl_uint, u128); 2] = [
    (CL_DEVICE_UUID, 0x8df488e2_a0ff4001_b6782e17_00000000),
    (CL_DRIVER_UUID, 0x70de3acd_d6d1441c_bc385aa8_00000000),
];

/// Those of real GPUs. A kernel may require others too, but programs that choose from the list know only these.
pub(crate) const SUB_GROUP_SIZES: [u64; 4] = [8, 16, 32, 64];

const ARITHMETIC: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

const ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

/// Addition, minimum and maximum, in global and in local memory. Loads and stores are only listed for `half`.
const FLOAT_ATOMICS: cl_bitfield = 0b110 | 0b110 << 16;

const TEXTS: &[(&[cl_uint], &str)] = &[
    (&[CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_DEVICE_VENDOR], "oclair"),
    (&[CL_PLATFORM_PROFILE, CL_DEVICE_PROFILE], "FULL_PROFILE"),
    (&[CL_PLATFORM_VERSION, CL_DEVICE_VERSION], VERSION),
    (&[CL_PLATFORM_ICD_SUFFIX_KHR], "OCLAIR"),
    (&[CL_DEVICE_NAME], "oclair virtual device"),
    (&[CL_DRIVER_VERSION], env!("CARGO_PKG_VERSION")),
    (&[CL_DEVICE_OPENCL_C_VERSION], "OpenCL C 1.2 oclair"),
    // The date of no version of the conformance tests.
    (&[CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED], "v0000-01-01-00"),
];

/// The others are zero. That includes `CL_DEVICE_HOST_UNIFIED_MEMORY`, so that programs take the path that they take
/// on a card with its own memory.
const NUMBERS: &[(&[cl_uint], u64)] = &[
    (&[CL_DEVICE_TYPE], CL_DEVICE_TYPE_GPU),
    (&[CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_LINKER_AVAILABLE], 1),
    (&[CL_DEVICE_ENDIAN_LITTLE, CL_DEVICE_PREFERRED_INTEROP_USER_SYNC], 1),
    (&[CL_DEVICE_ADDRESS_BITS], 64),
    (&[CL_PLATFORM_HOST_TIMER_RESOLUTION, CL_DEVICE_PROFILING_TIMER_RESOLUTION], 1),
    (&[CL_DEVICE_EXECUTION_CAPABILITIES], CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
    (
        &[CL_DEVICE_QUEUE_ON_HOST_PROPERTIES],
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE,
    ),
    // The language.
    (&[CL_DEVICE_SINGLE_FP_CONFIG], ARITHMETIC | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    (&[CL_DEVICE_DOUBLE_FP_CONFIG, CL_DEVICE_HALF_FP_CONFIG], ARITHMETIC),
    (&[CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES], ATOMICS),
    (&[CL_DEVICE_ATOMIC_FENCE_CAPABILITIES], ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
    (
        &[CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT, CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT],
        FLOAT_ATOMICS,
    ),
    (&[CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT], 1),
    (
        &[CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES],
        CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
    ),
    // Work-items.
    (&[CL_DEVICE_MAX_COMPUTE_UNITS], 1),
    (&[CL_DEVICE_MAX_CLOCK_FREQUENCY], 1000),
    (&[CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS], 3),
    (&[CL_DEVICE_MAX_WORK_GROUP_SIZE], 1024),
    (&[CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_DEVICE_MAX_NUM_SUB_GROUPS], 32),
    (&[CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS], 1),
    // Memory.
    (&[CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE], 4 << 30),
    (&[CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE], 1 << 20),
    (&[CL_DEVICE_SVM_CAPABILITIES], CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
    (
        &[
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        ],
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL,
    ),
    (&[CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE], 64),
    (&[CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE], 64 << 20),
    (&[CL_DEVICE_MAX_CONSTANT_ARGS], 512),
    (&[CL_DEVICE_LOCAL_MEM_TYPE], CL_LOCAL as u64),
    (&[CL_DEVICE_LOCAL_MEM_SIZE], 64 << 10),
    (&[CL_DEVICE_MAX_PARAMETER_SIZE], 4096),
    (&[CL_DEVICE_PRINTF_BUFFER_SIZE], 1 << 20),
    // The size of `long16`, in bits and in bytes.
    (&[CL_DEVICE_MEM_BASE_ADDR_ALIGN], 1024),
    (&[CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE], 128),
    // Images.
    (&[CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_IMAGE_PITCH_ALIGNMENT, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT], 1),
    (
        &[CL_DEVICE_MAX_READ_IMAGE_ARGS, CL_DEVICE_MAX_WRITE_IMAGE_ARGS, CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS],
        128,
    ),
    (&[CL_DEVICE_MAX_SAMPLERS], 32),
    (&[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT], 16384),
    (&[CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH], 2048),
    (&[CL_DEVICE_IMAGE_MAX_BUFFER_SIZE], 1 << 28),
    (&[CL_DEVICE_IMAGE_MAX_ARRAY_SIZE], 2048),
];

pub(crate) fn answers() -> Answers {
    let mut answers = Answers::default();
    let mut set =
        |codes: &[cl_uint], value: Value| answers.0.extend(codes.iter().map(|&code| (code, value.clone())));
    TEXTS.iter().for_each(|&(codes, text)| set(codes, Value::Text(text.into())));
    NUMBERS.iter().for_each(|&(codes, number)| set(codes, Value::Number(number)));
    // The engine puts work-items side by side, so vectors within one gain nothing.
    let widths = (CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE)
        .chain([CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF])
        .chain(CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF);
    set(&Vec::from_iter(widths), Value::Number(1));
    set(&[CL_DEVICE_MAX_WORK_ITEM_SIZES], Value::Numbers(vec![1024; 3]));
    set(&[CL_DEVICE_SUB_GROUP_SIZES_INTEL], Value::Numbers(SUB_GROUP_SIZES.into()));
    UUIDS.iter().for_each(|&(code, uuid)| set(&[code], Value::Bytes(uuid.to_be_bytes().into())));
    set(&[CL_DEVICE_PARTITION_PROPERTIES], Value::Numbers(vec![0]));

    let spirv = oclair_spirv::support::VERSIONS.iter();
    let names = Vec::from_iter(spirv.clone().map(|(major, minor)| format!("SPIR-V_{major}.{minor}")));
    set(&[CL_DEVICE_IL_VERSION], Value::Text(names.join(" ")));
    let versions = spirv.map(|&(major, minor)| ("SPIR-V".into(), make_version(major, minor, 0)));
    set(&[CL_DEVICE_ILS_WITH_VERSION], Value::Versioned(versions.collect()));

    let Target { extensions, features, .. } = Target::default();
    set(
        &[CL_DEVICE_EXTENSIONS, CL_PLATFORM_EXTENSIONS],
        Value::Text([extensions.join(" "), API_EXTENSIONS.join(" ")].join(" ")),
    );
    let features = features.into_iter().map(|name| (name, make_version(3, 0, 0)));
    set(&[CL_DEVICE_OPENCL_C_FEATURES], Value::Versioned(features.collect()));
    let languages = [(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)]
        .map(|(major, minor)| ("OpenCL C".into(), make_version(major, minor, 0)));
    set(&[CL_DEVICE_OPENCL_C_ALL_VERSIONS], Value::Versioned(languages.into()));
    answers
}
