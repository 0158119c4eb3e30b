//! What the front end accepts, as a device reports it.

use spirv::Capability::{self, *};

/// The versions of SPIR-V, as major and minor numbers. Later ones add nothing for kernels, and are read too.
pub const VERSIONS: &[(u32, u32)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4)];

/// The extended instruction sets. Any other whose name starts with `NonSemantic.` is ignored.
pub const INSTRUCTION_SETS: &[&str] = &[
    "OpenCL.std",
    "OpenCL.DebugInfo.100",
    "NonSemantic.Shader.DebugInfo.100",
    "NonSemantic.Shader.DebugInfo.200",
];

/// The extensions of SPIR-V.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_arithmetic_fence",
    "SPV_EXT_optnone",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_long_composites",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_relaxed_extended_instruction",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
    "SPV_KHR_untyped_pointers",
];

/// The numbers of the capabilities.
pub const CAPABILITIES: &[u32] = &numbers([
    Addresses,
    Linkage,
    Kernel,
    Vector16,
    Float16Buffer,
    Float16,
    Float64,
    Int64,
    Int64Atomics,
    ImageBasic,
    ImageReadWrite,
    Groups,
    LiteralSampler,
    Int16,
    GenericPointer,
    Int8,
    Sampled1D,
    Image1D,
    SampledBuffer,
    ImageBuffer,
    SubgroupDispatch,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformClustered,
    UntypedPointersKHR,
    SubgroupShuffleINTEL,
    SubgroupBufferBlockIOINTEL,
    SubgroupImageBlockIOINTEL,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    ExpectAssumeKHR,
    FPFastMathModeINTEL,
    UnstructuredLoopControlsINTEL,
    MemoryAccessAliasingINTEL,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    DotProduct,
    BitInstructions,
    GroupNonUniformRotateKHR,
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    LongCompositesINTEL,
    OptNoneEXT,
    ArithmeticFenceEXT,
    GroupUniformArithmeticKHR,
]);

const fn numbers<const N: usize>(capabilities: [Capability; N]) -> [u32; N] {
    let (mut numbers, mut at) = ([0; N], 0);
    while at < N {
        numbers[at] = capabilities[at] as u32;
        at += 1;
    }
    numbers
}
