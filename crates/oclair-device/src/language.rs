//! The OpenCL C that a device compiles.

use oclair_clc::{CompilerInfo, Target};
use opencl_sys::*;

use crate::merge::is_api_extension;
use crate::own;
use crate::record::Record;

pub(crate) fn target(Record { answers, probed }: &Record) -> Target {
    let info = CompilerInfo {
        platform_vendor: answers.text(CL_PLATFORM_VENDOR).into(),
        version: answers.text(CL_DEVICE_VERSION).into(),
        profile: answers.text(CL_DEVICE_PROFILE).into(),
        c_version: answers.text(CL_DEVICE_OPENCL_C_VERSION).into(),
        c_versions: answers.versioned(CL_DEVICE_OPENCL_C_ALL_VERSIONS).iter().map(|it| it.1).collect(),
        features: answers.versioned(CL_DEVICE_OPENCL_C_FEATURES).iter().map(|it| it.0.clone()).collect(),
        extensions: answers.text(CL_DEVICE_EXTENSIONS).into(),
        has_images: answers.number(CL_DEVICE_IMAGE_SUPPORT) != 0,
        has_non_uniform_groups: answers.number(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0,
        macros: probed.macros.clone().unwrap_or_default().into_iter().collect(),
    };
    let mut target = info.target();
    let is_of_the_api = |name: &str| own::EXTENSIONS.contains(&name) || is_api_extension(name);
    target.extensions.retain(|name| !is_of_the_api(name));
    target
}
