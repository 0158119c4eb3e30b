//! What the device offers, and so which language a unit is written in.

use oclair_ir::Scalar;

use crate::{BuildOptions, Vendor, Version};

/// The optional parts of OpenCL C that a device has. Every target is little-endian with 64-bit addresses.
/// The default is the virtual device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// The value of `__OPENCL_VERSION__`, such as 300.
    pub opencl_version: u32,
    /// Extensions, such as `cl_khr_fp64`. Each is defined as a macro.
    pub extensions: Vec<String>,
    /// Features, such as `__opencl_c_images`. Each is defined as a macro from OpenCL C 2.0 on.
    pub features: Vec<String>,
    /// What `-cl-std=` can name, oldest first.
    pub versions: Vec<Version>,
    /// The language without that option.
    pub default_version: Version,
    /// Whether the last work-group may be smaller than the others, from OpenCL C 2.0 on.
    pub non_uniform_groups: bool,
    /// Further macros with their bodies, in place of the usual ones. One without a body is not defined.
    pub macros: Vec<(String, Option<String>)>,
    /// Whose own build options are accepted, and whose choices are followed where the language leaves one.
    pub vendor: Option<Vendor>,
}

const EXTENSIONS: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_3d_image_writes",
    "cl_khr_image2d_from_buffer",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroups",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_rotate",
    "cl_khr_work_group_uniform_arithmetic",
    "cl_khr_extended_bit_ops",
    "cl_ext_float_atomics",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_short",
    "cl_intel_subgroups_long",
    "cl_intel_subgroup_local_block_io",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
];

const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

impl Default for Target {
    fn default() -> Self {
        Self {
            opencl_version: 310,
            extensions: EXTENSIONS.iter().map(|&name| name.into()).collect(),
            features: FEATURES.iter().map(|&name| name.into()).collect(),
            versions: Version::ALL.into(),
            default_version: Version::default(),
            non_uniform_groups: true,
            macros: Vec::new(),
            vendor: None,
        }
    }
}

impl Target {
    /// Whether `ilogb` of a NaN is `INT_MIN`, and not `INT_MAX`.
    pub(crate) fn has_negative_ilogb_of_nan(&self) -> bool {
        self.vendor == Some(Vendor::Nvidia)
    }

    /// Whether the target has the extension or feature of this name.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|known| known == name)
    }
}

/// The language of one build: what its options and its target allow together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect<'a> {
    pub options: &'a BuildOptions,
    pub target: &'a Target,
    pub version: Version,
    pub fp16: bool,
    pub fp64: bool,
    pub images: bool,
    pub image_3d_writes: bool,
    pub read_write_images: bool,
    /// Whether a pointer without an address space is generic.
    pub generic_address_space: bool,
    /// Whether program-scope and `static` variables may live in global memory.
    pub program_scope_variables: bool,
    pub work_group_functions: bool,
    pub sub_groups: bool,
    pub integer_dot_product: bool,
    /// Whether `atom_add` and its kin take 64-bit integers.
    pub int64_base_atomics: bool,
    /// Whether `atom_min`, `atom_max` and the bitwise ones do.
    pub int64_extended_atomics: bool,
    pub atomic_order_seq_cst: bool,
    pub atomic_scope_device: bool,
    pub atomic_scope_all_devices: bool,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    /// Whether to note what each name means, for an editor.
    pub is_indexed: bool,
}

impl<'a> Dialect<'a> {
    pub fn new(options: &'a BuildOptions, target: &'a Target) -> Self {
        let version = options.version.unwrap_or(target.default_version);
        let since_2_0 = |feature| version == Version::V2_0 || version > Version::V2_0 && target.has(feature);
        Self {
            options,
            target,
            version,
            fp16: target.has("cl_khr_fp16"),
            fp64: target.has("cl_khr_fp64"),
            images: target.has("__opencl_c_images"),
            image_3d_writes: target.has("cl_khr_3d_image_writes"),
            read_write_images: since_2_0("__opencl_c_read_write_images"),
            generic_address_space: since_2_0("__opencl_c_generic_address_space"),
            program_scope_variables: since_2_0("__opencl_c_program_scope_global_variables"),
            work_group_functions: since_2_0("__opencl_c_work_group_collective_functions"),
            sub_groups: target.has("cl_khr_subgroups")
                || target.has("cl_intel_subgroups")
                || version >= Version::V2_0 && target.has("__opencl_c_subgroups"),
            integer_dot_product: target.has("cl_khr_integer_dot_product"),
            int64_base_atomics: target.has("cl_khr_int64_base_atomics"),
            int64_extended_atomics: target.has("cl_khr_int64_extended_atomics"),
            atomic_order_seq_cst: since_2_0("__opencl_c_atomic_order_seq_cst"),
            atomic_scope_device: since_2_0("__opencl_c_atomic_scope_device"),
            atomic_scope_all_devices: since_2_0("__opencl_c_atomic_scope_all_devices"),
            uniform_groups: version < Version::V2_0
                || version > Version::V2_0 && !target.non_uniform_groups
                || options.uniform_work_group_size,
            is_indexed: false,
        }
    }

    /// Whether there is arithmetic on this type.
    pub fn has_scalar(&self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::Half => self.fp16,
            Scalar::Double => self.fp64,
            _ => true,
        }
    }
}
