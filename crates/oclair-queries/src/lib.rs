//! The names and types of OpenCL's platform and device queries, and the names of image formats. The host library
//! asks a device by these tables, and the virtual device answers by them.
//!
//! This crate is internal to oclair and has no stable interface.

#![forbid(unsafe_code)]

use opencl_sys::*;

/// One `param_name`.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// Its number.
    pub code: cl_uint,
    /// Its name in the C API.
    pub name: &'static str,
    /// The type of its answer.
    pub encoding: Encoding,
    /// Who answers it.
    pub requirement: Requirement,
}

/// The type of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// A `cl_bool`.
    Bool,
    /// A `cl_uint`.
    Uint,
    /// A `cl_ulong`.
    Ulong,
    /// A `size_t`.
    Size,
    /// An array of `size_t`.
    Sizes,
    /// A string.
    Text,
    /// A string of names.
    Words,
    /// So many bytes.
    Hex(usize),
    /// A `cl_version`.
    Packed,
    /// An array of `cl_name_version`.
    NamedVersions,
    /// A bit field, with the name of each bit, lowest first. A bit that means nothing has an empty name.
    Flags(&'static [&'static str]),
    /// A `cl_uint`, with the name of each value, from 0.
    Choice(&'static [&'static str]),
}

/// What a platform or a device must have to know a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// A version of OpenCL, such as 120, or a later one.
    Since(u32),
    /// An extension.
    Extension(&'static str),
}

macro_rules! queries {
    ($($requirement:expr, $encoding:expr => $($name:ident)+;)+) => {{
        use {Encoding::*, Requirement::*};
        &[$($(Query { code: $name, name: stringify!($name), encoding: $encoding, requirement: $requirement },)+)+]
    }};
}

const FLOAT_FLAGS: &[&str] = &[
    "denormals",
    "infinity and NaN",
    "round to nearest",
    "round to zero",
    "round to infinity",
    "fma",
    "in software",
    "correctly rounded divide and sqrt",
];
const ATOMIC_FLAGS: &[&str] =
    &["relaxed", "acquire and release", "sequential", "work-item", "work-group", "device", "all devices"];
const USM_FLAGS: &[&str] = &["access", "atomic access", "concurrent access", "concurrent atomic access"];
#[rustfmt::skip]
const FLOAT_ATOMIC_FLAGS: &[&str] = &[
    "global load and store", "global add", "global min and max", "", "", "", "", "", "", "", "", "", "", "", "", "",
    "local load and store", "local add", "local min and max",
];
const QUEUE_FLAGS: &[&str] = &["out of order", "profiling"];

// The bindings lack these.
/// The atomic operations on `float`.
pub const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4231;
/// The atomic operations on `double`.
pub const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4232;
/// The atomic operations on `half`.
pub const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4233;
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: cl_uint = 0x4007;
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_uint = 0x400A;

const NVIDIA: Requirement = Requirement::Extension("cl_nv_device_attribute_query");
const AMD: Requirement = Requirement::Extension("cl_amd_device_attribute_query");
const INTEL: Requirement = Requirement::Extension("cl_intel_device_attribute_query");
const UUID: Requirement = Requirement::Extension("cl_khr_device_uuid");
const DOT: Requirement = Requirement::Extension("cl_khr_integer_dot_product");

/// The queries of `clGetPlatformInfo`.
pub const PLATFORM: &[Query] = queries! {
    Since(100), Text => CL_PLATFORM_NAME CL_PLATFORM_VENDOR CL_PLATFORM_VERSION CL_PLATFORM_PROFILE
        CL_PLATFORM_ICD_SUFFIX_KHR;
    Since(300), Packed => CL_PLATFORM_NUMERIC_VERSION;
    Since(210), Ulong => CL_PLATFORM_HOST_TIMER_RESOLUTION;
    Since(100), Words => CL_PLATFORM_EXTENSIONS;
    Since(300), NamedVersions => CL_PLATFORM_EXTENSIONS_WITH_VERSION;
};

/// The queries of `clGetDeviceInfo` whose answers describe a device, and so are not handles.
pub const DEVICE: &[Query] = queries! {
    Since(100), Text => CL_DEVICE_NAME CL_DEVICE_VENDOR CL_DEVICE_VERSION CL_DRIVER_VERSION CL_DEVICE_OPENCL_C_VERSION
        CL_DEVICE_PROFILE;
    Since(300), Text => CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED;
    Since(100), Flags(&["default", "CPU", "GPU", "accelerator", "custom"]) => CL_DEVICE_TYPE;
    Since(300), Packed => CL_DEVICE_NUMERIC_VERSION;
    Since(100), Bool => CL_DEVICE_AVAILABLE CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_LINKER_AVAILABLE
        CL_DEVICE_ENDIAN_LITTLE;
    Since(100), Uint => CL_DEVICE_VENDOR_ID CL_DEVICE_ADDRESS_BITS CL_DEVICE_MAX_COMPUTE_UNITS
        CL_DEVICE_MAX_CLOCK_FREQUENCY CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS;
    Since(100), Size => CL_DEVICE_MAX_WORK_GROUP_SIZE;
    Since(300), Size => CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
    Since(210), Uint => CL_DEVICE_MAX_NUM_SUB_GROUPS;
    Since(100), Sizes => CL_DEVICE_MAX_WORK_ITEM_SIZES;
    Since(300), Bool => CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT;
    Since(210), Bool => CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS;
    Since(100), Uint => CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT CL_DEVICE_NATIVE_VECTOR_WIDTH_INT CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE;
    Since(100), Flags(FLOAT_FLAGS) => CL_DEVICE_HALF_FP_CONFIG CL_DEVICE_SINGLE_FP_CONFIG CL_DEVICE_DOUBLE_FP_CONFIG;
    Since(100), Ulong => CL_DEVICE_GLOBAL_MEM_SIZE CL_DEVICE_MAX_MEM_ALLOC_SIZE CL_DEVICE_GLOBAL_MEM_CACHE_SIZE
        CL_DEVICE_LOCAL_MEM_SIZE CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE;
    Since(100), Uint => CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE CL_DEVICE_MAX_CONSTANT_ARGS CL_DEVICE_MEM_BASE_ADDR_ALIGN
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE;
    Since(100), Size => CL_DEVICE_MAX_PARAMETER_SIZE;
    Since(120), Size => CL_DEVICE_PRINTF_BUFFER_SIZE;
    Since(200), Size => CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE;
    Since(100), Choice(&["none", "read-only", "read and write"]) => CL_DEVICE_GLOBAL_MEM_CACHE_TYPE;
    Since(100), Choice(&["none", "local", "global"]) => CL_DEVICE_LOCAL_MEM_TYPE;
    Since(100), Bool => CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_ERROR_CORRECTION_SUPPORT;
    Since(200), Flags(&["coarse buffer", "fine buffer", "fine system", "atomics"]) => CL_DEVICE_SVM_CAPABILITIES;
    Since(300), Flags(ATOMIC_FLAGS) => CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES CL_DEVICE_ATOMIC_FENCE_CAPABILITIES;
    Since(200), Uint => CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT;
    Since(100), Bool => CL_DEVICE_IMAGE_SUPPORT;
    Since(100), Size => CL_DEVICE_IMAGE2D_MAX_WIDTH CL_DEVICE_IMAGE2D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_WIDTH
        CL_DEVICE_IMAGE3D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_DEPTH;
    Since(120), Size => CL_DEVICE_IMAGE_MAX_BUFFER_SIZE CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
    Since(200), Uint => CL_DEVICE_IMAGE_PITCH_ALIGNMENT CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS;
    Since(100), Uint => CL_DEVICE_MAX_READ_IMAGE_ARGS CL_DEVICE_MAX_WRITE_IMAGE_ARGS CL_DEVICE_MAX_SAMPLERS;
    Since(300), Bool => CL_DEVICE_PIPE_SUPPORT;
    Since(200), Uint => CL_DEVICE_MAX_PIPE_ARGS CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS CL_DEVICE_PIPE_MAX_PACKET_SIZE;
    Since(100), Flags(QUEUE_FLAGS) => CL_DEVICE_QUEUE_ON_HOST_PROPERTIES;
    Since(200), Flags(QUEUE_FLAGS) => CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES;
    Since(300), Flags(&["supported", "replaceable default"]) => CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES;
    Since(100), Flags(&["kernels", "native kernels"]) => CL_DEVICE_EXECUTION_CAPABILITIES;
    Since(200), Uint => CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        CL_DEVICE_MAX_ON_DEVICE_QUEUES CL_DEVICE_MAX_ON_DEVICE_EVENTS;
    Since(100), Size => CL_DEVICE_PROFILING_TIMER_RESOLUTION;
    Since(120), Uint => CL_DEVICE_PARTITION_MAX_SUB_DEVICES;
    Since(120), Sizes => CL_DEVICE_PARTITION_PROPERTIES;
    Since(120), Flags(&["NUMA", "L4", "L3", "L2", "L1", "next"]) => CL_DEVICE_PARTITION_AFFINITY_DOMAIN;
    Since(120), Bool => CL_DEVICE_PREFERRED_INTEROP_USER_SYNC;
    Since(210), Words => CL_DEVICE_IL_VERSION;
    Since(120), Words => CL_DEVICE_BUILT_IN_KERNELS;
    Since(100), Words => CL_DEVICE_EXTENSIONS;
    Since(300), NamedVersions => CL_DEVICE_OPENCL_C_ALL_VERSIONS CL_DEVICE_OPENCL_C_FEATURES CL_DEVICE_ILS_WITH_VERSION
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION CL_DEVICE_EXTENSIONS_WITH_VERSION;

    DOT, Flags(&["4x8-bit packed", "4x8-bit"]) => CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR;
    UUID, Hex(16) => CL_DEVICE_UUID_KHR CL_DRIVER_UUID_KHR;
    UUID, Bool => CL_DEVICE_LUID_VALID_KHR;
    UUID, Hex(8) => CL_DEVICE_LUID_KHR;
    UUID, Uint => CL_DEVICE_NODE_MASK_KHR;
    Extension("cl_ext_float_atomics"), Flags(FLOAT_ATOMIC_FLAGS) => CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT;
    Extension("cl_khr_pci_bus_info"), Hex(16) => CL_DEVICE_PCI_BUS_INFO_KHR;
    NVIDIA, Uint => CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV CL_DEVICE_WARP_SIZE_NV
        CL_DEVICE_REGISTERS_PER_BLOCK_NV CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV CL_DEVICE_PCI_BUS_ID_NV
        CL_DEVICE_PCI_SLOT_ID_NV CL_DEVICE_PCI_DOMAIN_ID_NV;
    NVIDIA, Bool => CL_DEVICE_GPU_OVERLAP_NV CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV CL_DEVICE_INTEGRATED_MEMORY_NV;
    AMD, Text => CL_DEVICE_BOARD_NAME_AMD;
    AMD, Uint => CL_DEVICE_WAVEFRONT_WIDTH_AMD CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD CL_DEVICE_SIMD_WIDTH_AMD
        CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD
        CL_DEVICE_LOCAL_MEM_BANKS_AMD CL_DEVICE_GFXIP_MAJOR_AMD CL_DEVICE_GFXIP_MINOR_AMD
        CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD CL_DEVICE_PCIE_ID_AMD;
    AMD, Size => CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD
        CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD;
    AMD, Ulong => CL_DEVICE_PROFILING_TIMER_OFFSET_AMD;
    AMD, Sizes => CL_DEVICE_GLOBAL_FREE_MEMORY_AMD;
    AMD, Bool => CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD;
    AMD, Hex(24) => CL_DEVICE_TOPOLOGY_AMD;
    INTEL, Uint => CL_DEVICE_IP_VERSION_INTEL CL_DEVICE_ID_INTEL CL_DEVICE_NUM_SLICES_INTEL
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL
        CL_DEVICE_NUM_THREADS_PER_EU_INTEL;
    INTEL, Flags(&["dp4a", "dpas"]) => CL_DEVICE_FEATURE_CAPABILITIES_INTEL;
    Extension("cl_intel_required_subgroup_size"), Sizes => CL_DEVICE_SUB_GROUP_SIZES_INTEL;
    Extension("cl_intel_unified_shared_memory"), Flags(USM_FLAGS) => CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL;
};

/// Constants with their names in the C API.
pub type Names<T> = &'static [(T, &'static str)];

macro_rules! names {
    ($($name:ident)+) => { &[$(($name, stringify!($name))),+] };
}

/// The uses of an image for which a device lists formats.
pub const IMAGE_ACCESSES: Names<cl_mem_flags> =
    names!(CL_MEM_READ_ONLY CL_MEM_WRITE_ONLY CL_MEM_READ_WRITE CL_MEM_KERNEL_READ_AND_WRITE);

/// The channel orders of images.
pub const CHANNEL_ORDERS: Names<cl_channel_order> = names! {
    CL_R CL_A CL_RG CL_RA CL_RGB CL_RGBA CL_BGRA CL_ARGB CL_INTENSITY CL_LUMINANCE CL_Rx CL_RGx CL_RGBx CL_DEPTH
    CL_sRGB CL_sRGBx CL_sRGBA CL_sBGRA CL_ABGR
};

/// The channel types of images.
pub const CHANNEL_TYPES: Names<cl_channel_type> = names! {
    CL_SNORM_INT8 CL_SNORM_INT16 CL_UNORM_INT8 CL_UNORM_INT16 CL_UNORM_SHORT_565 CL_UNORM_SHORT_555
    CL_UNORM_INT_101010 CL_SIGNED_INT8 CL_SIGNED_INT16 CL_SIGNED_INT32 CL_UNSIGNED_INT8 CL_UNSIGNED_INT16
    CL_UNSIGNED_INT32 CL_HALF_FLOAT CL_FLOAT CL_UNORM_INT_101010_2
};

/// The name of a constant, if it is in the list.
pub fn name_of<T: PartialEq>(names: Names<T>, constant: T) -> Option<&'static str> {
    names.iter().find(|(known, _)| *known == constant).map(|&(_, name)| name)
}
