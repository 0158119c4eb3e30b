//! The language of a real device, from its answers to queries.

use crate::{Target, Vendor, Version};

/// What a device and its platform say about their compiler. A query that the device lacks leaves its field empty.
#[derive(Clone, Debug, Default)]
pub struct CompilerInfo {
    /// `CL_PLATFORM_VENDOR`.
    pub platform_vendor: String,
    /// `CL_DEVICE_VERSION`.
    pub version: String,
    /// `CL_DEVICE_PROFILE`.
    pub profile: String,
    /// `CL_DEVICE_OPENCL_C_VERSION`.
    pub c_version: String,
    /// The packed versions in `CL_DEVICE_OPENCL_C_ALL_VERSIONS`.
    pub c_versions: Vec<u32>,
    /// The names in `CL_DEVICE_OPENCL_C_FEATURES`.
    pub features: Vec<String>,
    /// `CL_DEVICE_EXTENSIONS`.
    pub extensions: String,
    /// `CL_DEVICE_IMAGE_SUPPORT`.
    pub has_images: bool,
    /// `CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT`.
    pub has_non_uniform_groups: bool,
    /// Macros that the compiler is known to define, with their bodies, or known not to.
    pub macros: Vec<(String, Option<String>)>,
}

/// OpenCL cannot list a compiler's macros, so these are tried: those by which kernels tell devices apart.
pub const TELLING_MACROS: &str = "__OPENCL_C_VERSION__ CL_VERSION_1_1 CL_VERSION_1_2 CL_VERSION_2_0
    CL_VERSION_3_0 __EMBEDDED_PROFILE__ FP_FAST_FMA FP_FAST_FMAF FP_FAST_FMA_HALF
    __clang__ __clang_major__ __clang_minor__ __clang_patchlevel__ __llvm__ __GNUC__ __APPLE__
    __NV_CL_C_VERSION __NV_CL_C_VERSION_1_0 __NV_CL_C_VERSION_1_1 __NV_CL_C_VERSION_1_2 __NV_CL_C_VERSION_2_0
    __NVPTX__ __PTX__ __CUDA_ARCH__ __AMD__ __AMDGPU__ __AMDGCN__ __AMDGCN_WAVEFRONT_SIZE __GPU__ __CPU__
    __SPIR__ __SPIR32__ __SPIR64__ __SPIRV__ __SPIRV32__ __SPIRV64__ POCL_DEVICE_ADDRESS_BITS";

impl CompilerInfo {
    /// The language that the device compiles.
    pub fn target(&self) -> Target {
        let (opencl_version, named) = (version_in(&self.version), version_in(&self.c_version));
        let (features, vendor) = (self.all_features(opencl_version), self.vendor());
        let listed =
            Vec::from_iter(self.c_versions.iter().map(|it| (it >> 22) * 100 + (it >> 12 & 0x3ff) * 10));
        // OpenCL 3.0 devices seldom list 2.0, but take it if they have its address spaces. So does NVIDIA's.
        let takes_2_0 = listed.contains(&300)
            && (features.iter().any(|name| name == "__opencl_c_generic_address_space")
                || vendor == Some(Vendor::Nvidia));
        let takes = |&version: &Version| {
            version as u32 <= named
                || listed.contains(&(version as u32))
                || version == Version::V2_0 && takes_2_0
        };
        let versions = Vec::from_iter(Version::ALL.into_iter().filter(takes));

        let mut macros = std::collections::BTreeMap::from_iter(self.macros.iter().cloned());
        // The specification says 1.2 at most, but NVIDIA's compiler and PoCL take their newest.
        let probed_default =
            macros.remove("__OPENCL_C_VERSION__").flatten().and_then(|body| body.parse().ok());
        let default = probed_default.unwrap_or(named.min(120));
        if self.profile == "EMBEDDED_PROFILE" {
            macros.insert("__EMBEDDED_PROFILE__".into(), Some("1".into()));
        }
        Target {
            opencl_version,
            extensions: self.extensions.split_whitespace().map(String::from).collect(),
            features,
            default_version: versions.iter().copied().rfind(|&it| it as u32 <= default).unwrap_or_default(),
            versions,
            non_uniform_groups: opencl_version < 300 || self.has_non_uniform_groups,
            macros: macros.into_iter().collect(),
            vendor,
        }
    }

    /// Before OpenCL 3.0 a device has no list of features. It has those that its version and its extensions imply.
    fn all_features(&self, version: u32) -> Vec<String> {
        let has_extension = |name: &str| self.extensions.split_whitespace().any(|it| it == name);
        let has = |name: &String| match name.trim_start_matches("__opencl_c_") {
            "images" => self.has_images,
            "fp64" => has_extension("cl_khr_fp64"),
            _ if version >= 300 => self.features.contains(name),
            "int64" => true,
            "3d_image_writes" => has_extension("cl_khr_3d_image_writes"),
            "subgroups" => has_extension("cl_khr_subgroups"),
            "read_write_images" => self.has_images && version >= 200,
            name if name.starts_with("ext_") => false,
            name if name.starts_with("integer_dot_product") => has_extension("cl_khr_integer_dot_product"),
            _ => version >= 200,
        };
        Target::default().features.into_iter().filter(has).collect()
    }

    /// Who made the compiler, which is the platform's maker: PoCL runs on others' devices.
    fn vendor(&self) -> Option<Vendor> {
        let name = self.platform_vendor.to_lowercase();
        let known = [
            ("nvidia", Vendor::Nvidia),
            ("intel", Vendor::Intel),
            ("advanced micro devices", Vendor::Amd),
            ("arm", Vendor::Arm),
            ("qualcomm", Vendor::Qualcomm),
        ];
        known.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, vendor)| vendor)
    }
}

/// 120 for `OpenCL C 1.2 PoCL`.
fn version_in(text: &str) -> u32 {
    let number = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some(u32::from(major.parse::<u8>().ok()?) * 100 + u32::from(minor.parse::<u8>().ok()?) * 10)
    };
    text.split_whitespace().find_map(number).unwrap_or(0)
}
