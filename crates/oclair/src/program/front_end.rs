//! oclair's own compiler, set up to see a source as a device would.

use oclair_clc::files::FileSystem;
use oclair_clc::{BuildOptions, Compilation, Includes, Target, Vendor, Version};
use oclair_ir::{Access, AddressSpace, KernelParameter, Module, Type};
use opencl_sys::{CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, CL_DEVICE_OPENCL_C_FEATURES};

use super::{Signature, Unit};
use crate::{DeviceInfo, Error, Parameter, ParameterKind, Result};

/// Compiles a unit, with `trailer` after it. It gives the module and the log.
pub(super) fn compile(unit: &Unit, device: &DeviceInfo, trailer: &str) -> Result<(Module, String)> {
    let (target, (text, headers)) = (target(device), unit.as_separate_files()?);
    // The compiler tries the `-I` folders before a bare name, so headers pose as the first of those.
    let options = BuildOptions::parse_for(&format!("-I . {}", unit.all_options(device)), target.vendor);
    let options = options.map_err(|error| failure(device, format!("error: {error}")))?;
    let mut includes =
        |path: &str| match headers.iter().find(|(name, _)| *name == path.trim_start_matches("./")) {
            Some((_, text)) => Ok(Some(text.to_string())),
            None => FileSystem.read(path),
        };
    finished(device, oclair_clc::compile("input.cl", &(text + trailer), &options, &target, &mut includes))
}

pub(super) fn finished(
    device: &DeviceInfo,
    Compilation { module, log, .. }: Compilation,
) -> Result<(Module, String)> {
    match module {
        Some(module) => Ok((module, log)),
        None => Err(failure(device, log)),
    }
}

pub(super) fn failure(device: &DeviceInfo, log: String) -> Error {
    Error::Build { device: device.name.clone(), log }
}

fn target(device: &DeviceInfo) -> Target {
    let version = 100 * device.version.major + 10 * device.version.minor;
    let listed = device.ask(CL_DEVICE_OPENCL_C_FEATURES).unwrap_or_default().named_versions();
    // Before OpenCL 3.0 a device has the features that its version implies.
    let has = |name: &String| match name.trim_start_matches("__opencl_c_") {
        "images" => device.images,
        "fp64" => device.fp64,
        _ if version >= 300 => listed.iter().any(|(known, _)| known == name),
        "int64" => true,
        "subgroups" => device.has_extension("cl_khr_subgroups"),
        _ => version >= 200 && !name.contains("dot_product"),
    };
    let newest = 100 * device.c_version.major + 10 * device.c_version.minor;
    let maker = device.platform.vendor.to_lowercase();
    let vendors = [
        ("nvidia", Vendor::Nvidia),
        ("intel", Vendor::Intel),
        ("advanced micro", Vendor::Amd),
        ("arm", Vendor::Arm),
        ("qualcomm", Vendor::Qualcomm),
    ];
    Target {
        opencl_version: version,
        extensions: device.extensions.clone(),
        features: Target::default().features.into_iter().filter(has).collect(),
        versions: Version::ALL.into_iter().filter(|&it| it as u32 <= newest.max(120)).collect(),
        non_uniform_groups: version < 300
            || device.ask(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT).is_ok_and(|it| it.is_true()),
        vendor: vendors.into_iter().find(|(start, _)| maker.starts_with(start)).map(|(_, vendor)| vendor),
        ..Target::default()
    }
}

/// The kernels of the unit that has this index in its program.
pub(super) fn signatures(module: &Module, unit: usize) -> impl Iterator<Item = Signature> {
    module.kernels.iter().map(move |kernel| Signature {
        name: kernel.name.clone(),
        parameters: kernel.parameters.iter().map(|it| parameter(it, module)).collect(),
        unit,
    })
}

fn parameter(parameter: &KernelParameter, module: &Module) -> Parameter {
    let KernelParameter { name, ty, type_name, is_const, .. } = parameter;
    let (kind, is_written) = match module.types[*ty] {
        Type::Image(shape, access) => {
            return Parameter::new(
                name,
                ParameterKind::Image,
                &shape.to_string(),
                access != Access::ReadOnly,
            );
        }
        Type::Pointer { space: AddressSpace::Local, .. } => (ParameterKind::Local, !is_const),
        Type::Pointer { space: AddressSpace::Constant, .. } => (ParameterKind::Constant, false),
        Type::Pointer { .. } => (ParameterKind::Global, !is_const),
        Type::Sampler => (ParameterKind::Sampler, false),
        _ => (ParameterKind::Value, false),
    };
    Parameter::new(name, kind, type_name, is_written)
}
