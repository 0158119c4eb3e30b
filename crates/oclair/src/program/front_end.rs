//! oclair's own compiler, set up to see a source as a device would.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use oclair_clc::files::FileSystem;
use oclair_clc::{Compilation, CompilerInfo, Includes};
use oclair_ir::{Access, AddressSpace, KernelParameter, Module, Type};
use opencl_sys::*;

use super::compiler::Compiler;
use super::reflection::Signature;
use super::{Unit, guarded};
use crate::sys::lock;
use crate::{DeviceInfo, DeviceKind, Error, Parameter, ParameterKind, Queue, Result};

/// Compiles a unit, with `trailer` after it. It gives the module and the log.
pub(super) fn compile(unit: &Unit, queue: &Queue, trailer: &str) -> Result<(Module, String)> {
    let (info, device, (text, headers)) = (queue.info(), device(unit, queue)?, unit.as_separate_files()?);
    // The compiler tries the `-I` folders before a bare name, so headers pose as the first of those.
    let options = device.parse_options(&format!("-I . {}", unit.all_options(info)));
    let options = options.map_err(|error| failure(info, format!("error: {error}")))?;
    let mut includes =
        |path: &str| match headers.iter().find(|(name, _)| *name == path.trim_start_matches("./")) {
            Some((_, text)) => Ok(Some(text.to_string())),
            None => FileSystem.read(path),
        };
    finished(
        info,
        oclair_clc::compile("input.cl", &(text + trailer), &options, device.target(), &mut includes),
    )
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

/// A queue's device as the compiler has to know it. The first time, that takes a build, which goes to the unit's cache.
pub(super) fn device(unit: &Unit, queue: &Queue) -> Result<Arc<oclair_guard::Device>> {
    static KNOWN: Mutex<BTreeMap<usize, Arc<oclair_guard::Device>>> = Mutex::new(BTreeMap::new());
    let (info, mut known) = (queue.info(), lock(&KNOWN));
    if let Some(device) = known.get(&info.as_raw().addr()) {
        return Ok(device.clone());
    }
    let mut device =
        oclair_guard::Device::new(answers(info)).map_err(|refusal| guarded::refused(queue, &refusal))?;
    // The virtual device would list the probe's kernels in its summary.
    if info.kind != DeviceKind::Virtual {
        let (probe, _) = unit.build_text(queue, &device.macro_probe(), "")?;
        device.learn_macros(&Compiler(queue).ask(&probe, CL_PROGRAM_KERNEL_NAMES)?.text());
    }
    Ok(known.entry(info.as_raw().addr()).or_insert(Arc::new(device)).clone())
}

fn answers(info: &DeviceInfo) -> oclair_guard::DeviceInfo {
    let ask = |name| info.ask(name).unwrap_or_default();
    let versions = ask(CL_DEVICE_OPENCL_C_ALL_VERSIONS).named_versions().into_iter();
    let compiler = CompilerInfo {
        platform_vendor: info.platform.vendor.clone(),
        version: ask(CL_DEVICE_VERSION).text(),
        profile: ask(CL_DEVICE_PROFILE).text(),
        c_version: ask(CL_DEVICE_OPENCL_C_VERSION).text(),
        c_versions: versions.map(|(_, version)| make_version(version.major, version.minor, 0)).collect(),
        features: ask(CL_DEVICE_OPENCL_C_FEATURES)
            .named_versions()
            .into_iter()
            .map(|(name, _)| name)
            .collect(),
        extensions: ask(CL_DEVICE_EXTENSIONS).text(),
        has_images: info.images,
        has_non_uniform_groups: ask(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT).is_true(),
        macros: Vec::new(),
    };
    oclair_guard::DeviceInfo {
        compiler,
        name: ask(CL_DEVICE_NAME).text(),
        is_cpu: info.kind == DeviceKind::Cpu,
        address_bits: ask(CL_DEVICE_ADDRESS_BITS).number() as u32,
        is_little_endian: ask(CL_DEVICE_ENDIAN_LITTLE).is_true(),
        max_parameter_size: ask(CL_DEVICE_MAX_PARAMETER_SIZE).number(),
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
