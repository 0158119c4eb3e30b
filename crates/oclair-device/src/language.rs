//! The OpenCL C that a device compiles.

use oclair_clc::{Target, Vendor, Version};
use opencl_sys::*;

use crate::merge::API_EXTENSIONS;
use crate::own;
use crate::record::{Answers, Record, decimal};

pub(crate) fn target(Record { answers, probed }: &Record) -> Target {
    let opencl_version = answers.version(CL_DEVICE_VERSION);
    let extensions = answers.text(CL_DEVICE_EXTENSIONS).split_whitespace();
    let extensions =
        extensions.filter(|name| !own::EXTENSIONS.contains(name) && !API_EXTENSIONS.contains(name));
    let features = features(answers, opencl_version);
    let vendor = vendor(answers);

    let named = answers.version(CL_DEVICE_OPENCL_C_VERSION);
    let listed =
        Vec::from_iter(answers.versioned(CL_DEVICE_OPENCL_C_ALL_VERSIONS).iter().map(|it| decimal(it.1)));
    // OpenCL 3.0 devices seldom list 2.0, but take it if they have its address spaces. So does NVIDIA's.
    let takes_2_0 = listed.contains(&300)
        && (features.iter().any(|name| name == "__opencl_c_generic_address_space")
            || vendor == Some(Vendor::Nvidia));
    let takes = |&version: &Version| {
        version as u32 <= named || listed.contains(&(version as u32)) || version == Version::V2_0 && takes_2_0
    };
    let versions = Vec::from_iter(Version::ALL.into_iter().filter(takes));

    let mut macros = probed.macros.clone().unwrap_or_default();
    // The specification says 1.2 at most, but NVIDIA's compiler and PoCL take their newest.
    let probed_default = macros.remove("__OPENCL_C_VERSION__").flatten().and_then(|body| body.parse().ok());
    let default = probed_default.unwrap_or(named.min(120));
    if answers.text(CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" {
        macros.insert("__EMBEDDED_PROFILE__".into(), Some("1".into()));
    }
    Target {
        opencl_version,
        extensions: extensions.map(String::from).collect(),
        features,
        default_version: versions.iter().copied().rfind(|&it| it as u32 <= default).unwrap_or_default(),
        versions,
        non_uniform_groups: opencl_version < 300
            || answers.number(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0,
        macros: macros.into_iter().collect(),
        vendor,
    }
}

/// Before OpenCL 3.0 a device has no list of features. It has those that its version and its extensions imply.
fn features(answers: &Answers, version: u32) -> Vec<String> {
    let has_images = answers.number(CL_DEVICE_IMAGE_SUPPORT) != 0;
    let listed = answers.versioned(CL_DEVICE_OPENCL_C_FEATURES);
    let has = |name: &String| match name.trim_start_matches("__opencl_c_") {
        "images" => has_images,
        "fp64" => answers.has_extension("cl_khr_fp64"),
        _ if version >= 300 => listed.iter().any(|(known, _)| known == name),
        "int64" => true,
        "3d_image_writes" => answers.has_extension("cl_khr_3d_image_writes"),
        "subgroups" => answers.has_extension("cl_khr_subgroups"),
        "read_write_images" => has_images && version >= 200,
        name if name.starts_with("integer_dot_product") => {
            answers.has_extension("cl_khr_integer_dot_product")
        }
        _ => version >= 200,
    };
    Target::default().features.into_iter().filter(has).collect()
}

/// Who made the compiler, which is the platform's maker: PoCL runs on others' devices.
fn vendor(answers: &Answers) -> Option<Vendor> {
    let name = answers.text(CL_PLATFORM_VENDOR).to_lowercase();
    let known = [
        ("nvidia", Vendor::Nvidia),
        ("intel", Vendor::Intel),
        ("advanced micro devices", Vendor::Amd),
        ("arm", Vendor::Arm),
        ("qualcomm", Vendor::Qualcomm),
    ];
    known.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, vendor)| vendor)
}
