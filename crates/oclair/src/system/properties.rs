//! Every query of a platform or a device, with a typed answer.

use std::fmt;

use opencl_sys::*;

use super::Version;
use crate::Result;
use crate::sys::InfoBytes;

/// A query and its answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Property {
    /// The query's name in the C API, such as `CL_DEVICE_MAX_SAMPLERS`.
    pub name: &'static str,
    /// The answer.
    pub value: Value,
}

/// The answer to a query.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Yes or no.
    Bool(bool),
    /// A count, or a size in the unit that the specification gives.
    Number(u64),
    /// Several of those.
    Numbers(Vec<u64>),
    /// Text, a version, or the name of one choice.
    Text(String),
    /// Names, such as extensions or the flags that are set.
    Names(Vec<String>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
            Self::Number(number) => number.to_string(),
            Self::Numbers(numbers) => numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(", "),
            Self::Text(text) => text.clone(),
            Self::Names(names) => names.join(", "),
        })
    }
}

/// How to read an answer.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Bool,
    Number,
    Sizes,
    Text,
    Words,
    Hex,
    Packed,
    NamedVersions,
    /// The name of each bit, lowest first.
    Flags(&'static [&'static str]),
    /// The name of each value, from 0.
    Choice(&'static [&'static str]),
}

type Table = &'static [(u32, &'static str, Encoding)];

macro_rules! table {
    ($($encoding:expr => $($name:ident)+;)+) => {{
        use Encoding::*;
        &[$($(($name, stringify!($name), $encoding),)+)+]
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

pub(super) const PLATFORM: Table = table! {
    Text => CL_PLATFORM_NAME CL_PLATFORM_VENDOR CL_PLATFORM_VERSION CL_PLATFORM_PROFILE CL_PLATFORM_ICD_SUFFIX_KHR;
    Packed => CL_PLATFORM_NUMERIC_VERSION;
    Number => CL_PLATFORM_HOST_TIMER_RESOLUTION;
    Words => CL_PLATFORM_EXTENSIONS;
    NamedVersions => CL_PLATFORM_EXTENSIONS_WITH_VERSION;
};

pub(super) const DEVICE: Table = table! {
    Text => CL_DEVICE_NAME CL_DEVICE_BOARD_NAME_AMD CL_DEVICE_VENDOR CL_DEVICE_VERSION CL_DRIVER_VERSION
        CL_DEVICE_OPENCL_C_VERSION CL_DEVICE_PROFILE CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED;
    Flags(&["default", "CPU", "GPU", "accelerator", "custom"]) => CL_DEVICE_TYPE;
    Packed => CL_DEVICE_NUMERIC_VERSION;
    Hex => CL_DEVICE_UUID_KHR CL_DRIVER_UUID_KHR;
    Bool => CL_DEVICE_AVAILABLE CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_LINKER_AVAILABLE CL_DEVICE_ENDIAN_LITTLE;
    Number => CL_DEVICE_VENDOR_ID CL_DEVICE_ADDRESS_BITS CL_DEVICE_MAX_COMPUTE_UNITS CL_DEVICE_MAX_CLOCK_FREQUENCY
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS CL_DEVICE_MAX_WORK_GROUP_SIZE
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE CL_DEVICE_MAX_NUM_SUB_GROUPS;
    Sizes => CL_DEVICE_MAX_WORK_ITEM_SIZES CL_DEVICE_SUB_GROUP_SIZES_INTEL;
    Bool => CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT;
    Number => CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT CL_DEVICE_NATIVE_VECTOR_WIDTH_INT CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE;
    Flags(FLOAT_FLAGS) => CL_DEVICE_HALF_FP_CONFIG CL_DEVICE_SINGLE_FP_CONFIG CL_DEVICE_DOUBLE_FP_CONFIG;
    Flags(&["4x8-bit packed", "4x8-bit"]) => CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR;
    Number => CL_DEVICE_GLOBAL_MEM_SIZE CL_DEVICE_MAX_MEM_ALLOC_SIZE CL_DEVICE_GLOBAL_MEM_CACHE_SIZE
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE CL_DEVICE_LOCAL_MEM_SIZE CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE
        CL_DEVICE_MAX_CONSTANT_ARGS CL_DEVICE_MAX_PARAMETER_SIZE CL_DEVICE_MEM_BASE_ADDR_ALIGN
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE CL_DEVICE_PRINTF_BUFFER_SIZE;
    Choice(&["none", "read-only", "read and write"]) => CL_DEVICE_GLOBAL_MEM_CACHE_TYPE;
    Choice(&["none", "local", "global"]) => CL_DEVICE_LOCAL_MEM_TYPE;
    Bool => CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_ERROR_CORRECTION_SUPPORT;
    Flags(&["coarse buffer", "fine buffer", "fine system", "atomics"]) => CL_DEVICE_SVM_CAPABILITIES;
    Flags(ATOMIC_FLAGS) => CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES CL_DEVICE_ATOMIC_FENCE_CAPABILITIES;
    Number => CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT;
    Bool => CL_DEVICE_IMAGE_SUPPORT;
    Number => CL_DEVICE_IMAGE2D_MAX_WIDTH CL_DEVICE_IMAGE2D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_WIDTH
        CL_DEVICE_IMAGE3D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_DEPTH CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE CL_DEVICE_IMAGE_PITCH_ALIGNMENT CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        CL_DEVICE_MAX_READ_IMAGE_ARGS CL_DEVICE_MAX_WRITE_IMAGE_ARGS CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        CL_DEVICE_MAX_SAMPLERS;
    Bool => CL_DEVICE_PIPE_SUPPORT;
    Number => CL_DEVICE_MAX_PIPE_ARGS CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS CL_DEVICE_PIPE_MAX_PACKET_SIZE;
    Flags(&["out of order", "profiling"]) => CL_DEVICE_QUEUE_ON_HOST_PROPERTIES CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES;
    Flags(&["supported", "replaceable default"]) => CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES;
    Flags(&["kernels", "native kernels"]) => CL_DEVICE_EXECUTION_CAPABILITIES;
    Number => CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        CL_DEVICE_MAX_ON_DEVICE_QUEUES CL_DEVICE_MAX_ON_DEVICE_EVENTS CL_DEVICE_PROFILING_TIMER_RESOLUTION
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES;
    Sizes => CL_DEVICE_PARTITION_PROPERTIES;
    Flags(&["NUMA", "L4", "L3", "L2", "L1", "next"]) => CL_DEVICE_PARTITION_AFFINITY_DOMAIN;
    Bool => CL_DEVICE_PREFERRED_INTEROP_USER_SYNC;
    Number => CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV CL_DEVICE_WARP_SIZE_NV
        CL_DEVICE_REGISTERS_PER_BLOCK_NV CL_DEVICE_WAVEFRONT_WIDTH_AMD CL_DEVICE_IP_VERSION_INTEL;
    Bool => CL_DEVICE_GPU_OVERLAP_NV CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV CL_DEVICE_INTEGRATED_MEMORY_NV;
    Words => CL_DEVICE_IL_VERSION CL_DEVICE_BUILT_IN_KERNELS CL_DEVICE_EXTENSIONS;
    NamedVersions => CL_DEVICE_OPENCL_C_ALL_VERSIONS CL_DEVICE_OPENCL_C_FEATURES CL_DEVICE_ILS_WITH_VERSION
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION CL_DEVICE_EXTENSIONS_WITH_VERSION;
};

/// Asks every question of a table, and leaves out those that fail.
pub(super) fn collect(table: Table, ask: impl Fn(u32) -> Result<InfoBytes>) -> Vec<Property> {
    let property =
        |&(query, name, encoding)| Some(Property { name, value: decode(encoding, &ask(query).ok()?) });
    table.iter().filter_map(property).collect()
}

fn decode(encoding: Encoding, answer: &InfoBytes) -> Value {
    match encoding {
        Encoding::Bool => Value::Bool(answer.is_true()),
        Encoding::Number => Value::Number(answer.number()),
        Encoding::Sizes => {
            Value::Numbers(answer.list::<usize>().into_iter().map(|size| size as u64).collect())
        }
        Encoding::Text => Value::Text(answer.text()),
        Encoding::Words => Value::Names(answer.words()),
        Encoding::Hex => Value::Text(answer.0.iter().map(|byte| format!("{byte:02x}")).collect()),
        Encoding::Packed => Value::Text(Version::unpack(answer.number() as u32).to_string()),
        Encoding::NamedVersions => Value::Names(
            answer.named_versions().iter().map(|(name, version)| format!("{name} {version}")).collect(),
        ),
        Encoding::Flags(names) => {
            let set = names.iter().enumerate().filter(|(bit, _)| answer.number() >> bit & 1 == 1);
            Value::Names(set.map(|(_, name)| name.to_string()).collect())
        }
        Encoding::Choice(names) => names
            .get(answer.size())
            .map_or(Value::Number(answer.number()), |name| Value::Text(name.to_string())),
    }
}
