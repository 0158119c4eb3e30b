//! A guarded program.

use std::sync::Arc;

use oclair_clc::{BuildOptions, Vendor, Version};
use oclair_ir::{self as ir, Module, Type};

use crate::abi::Hidden;
use crate::body::Body;
use crate::kernel::allocate_keys;
use crate::print::{KernelCode, Unit};
use crate::proof::Proofs;
use crate::{Device, Kernel, Options, Refusal, passes};

/// What to give a vendor's compiler in the place of a program. The same module, device and options always give the
/// same source, so a binary that the vendor made of it can be used with a later `Program`.
#[derive(Clone, Debug)]
pub struct Program {
    /// The OpenCL C that comes before any kernel.
    pub prelude: String,
    /// The kernels' OpenCL C. Each part can be built with only the prelude, so a host need not wait for kernels that it never
    /// uses. A program that has variables is one part.
    pub parts: Vec<String>,
    /// The options to build it with.
    pub build_options: String,
    /// The options of a second build, for launches that give `CL_OUT_OF_RESOURCES`. NVIDIA's compiler takes as many
    /// registers as it likes, and checks may take it past what a large group leaves for each work-item.
    pub options_for_large_groups: Option<String>,
    /// One for each of the module's kernels, in their order.
    pub kernels: Vec<Arc<Kernel>>,
}

impl Program {
    /// All of it, as OpenCL C that needs no other file.
    pub fn source(&self) -> String {
        self.prelude.clone() + &self.parts.concat()
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Option<&Arc<Kernel>> {
        self.kernels.iter().find(|kernel| kernel.declaration().symbol == name)
    }
}

/// Options that make a NaN or an infinity undefined, so that a compiler may drop a test of one.
const ASSUMING_FINITE: [&str; 3] = ["-cl-fast-relaxed-math", "-cl-finite-math-only", "-Ofast"];

/// Guards every kernel of a linked module. A call of a function that the module only declares, and that takes no
/// pointer, is left to the vendor's compiler.
pub fn guard(module: Arc<Module>, device: &Device, options: &Options) -> Result<Program, Refusal> {
    ir::verify(&module).map_err(|error| Refusal::new(format!("its module is malformed: {error}")))?;
    let (version, build_options) = vendor_options(device, options)?;
    let (mut unit, mut kernels) = (Unit::new(&module, device, options, version), Vec::new());
    for (position, kernel) in module.kernels.iter().enumerate() {
        let (body, cfg) = passes::lower(&module, kernel, options)?;
        let proofs = Proofs::of(&body, &cfg, kernel.required_local_size, options.is_strict);
        let hidden = hidden_arguments(&module, kernel, &body, device, options)?;
        let (entry_points, part) =
            unit.add(&KernelCode { kernel, body: &body, cfg: &cfg, proofs: &proofs, hidden: &hidden })?;
        let (module, conditions, first_key) = (module.clone(), proofs.conditions, allocate_keys(&body));
        let Options { is_strict, has_signal, .. } = *options;
        kernels.push(Arc::new(Kernel {
            module,
            position,
            entry_points,
            part,
            body,
            cfg,
            hidden,
            conditions,
            root_causes: Default::default(),
            first_key,
            is_strict,
            has_signal,
        }));
    }
    let options_for_large_groups = (device.target().vendor == Some(Vendor::Nvidia)
        && !module.has_variables())
    .then(|| format!("{build_options} -cl-nv-maxrregcount=64"));
    let (prelude, parts) = unit.finish();
    Ok(Program { prelude, parts, build_options, options_for_large_groups, kernels })
}

/// The vendors' options that the strict mode passes on. Others might change what the printed code means.
const HARMLESS_VENDOR_OPTIONS: [&str; 5] = [
    "-cl-nv-maxrregcount",
    "-cl-nv-opt-level",
    "-cl-nv-verbose",
    "-cl-intel-256-GRF-per-thread",
    "-cl-intel-greater-than-4GB-buffer-required",
];

/// A word may have had quotes, and so be several options to a driver.
fn is_harmless(word: &str) -> bool {
    let (flag, value) = word.split_once('=').unwrap_or((word, ""));
    let is_standard = || BuildOptions::parse(word).is_ok() && word != "-cl-strict-aliasing";
    value.bytes().all(|byte| byte.is_ascii_digit())
        && flag.starts_with('-')
        && !flag.contains(char::is_whitespace)
        && (HARMLESS_VENDOR_OPTIONS.contains(&flag) || is_standard())
}

/// The version of the language to print, and the options for the vendor.
fn vendor_options(device: &Device, options: &Options) -> Result<(Version, String), Refusal> {
    let refusal = |error| Refusal::new(format!("its build options cannot be read: {error}"));
    let asked = device.parse_options(&options.build_options).map_err(refusal)?.version;
    let mut words = BuildOptions::for_code_generation(&options.build_options).map_err(refusal)?;
    words.retain(|word| !word.starts_with("-cl-std="));
    if options.is_strict {
        words.retain(|word| is_harmless(word));
    }
    if options.is_strict || options.checks_nan {
        let is_relaxed = words.iter().any(|word| word == ASSUMING_FINITE[0]);
        words.retain(|word| !ASSUMING_FINITE.contains(&word.as_str()));
        words.extend(is_relaxed.then(|| "-cl-unsafe-math-optimizations".into()));
    }
    // The printed code needs OpenCL C 1.2.
    let version = asked.unwrap_or(device.target().default_version).max(Version::V1_2);
    if !device.target().versions.contains(&version) {
        return Err(Refusal::new(format!("the device does not support OpenCL C {version}")));
    }
    words.extend(asked.map(|_| format!("-cl-std=CL{version}")));
    words.push("-w".into());
    Ok((version, words.join(" ")))
}

fn hidden_arguments(
    module: &Module,
    kernel: &ir::Kernel,
    body: &Body,
    device: &Device,
    options: &Options,
) -> Result<Hidden, Refusal> {
    let mut own = ir::RecordLayout::new(false);
    kernel.parameters.iter().for_each(|parameter| _ = own.place(module.types.layout(parameter.ty)));
    let room =
        device.info.max_parameter_size.saturating_sub(own.finish(8).size + 8 * u64::from(options.has_signal));
    let samplers = (0..).zip(&kernel.parameters).filter(|(_, it)| module.types[it.ty] == Type::Sampler);
    Hidden::new(body, samplers.map(|(position, _)| position), room).ok_or_else(|| {
        Refusal::at(&module.sources, kernel.span, "a kernel's parameters leave no room for the hidden ones")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strict_mode_passes_on_only_options_that_it_knows() {
        let words = [
            "-cl-mad-enable",
            "-cl-nv-maxrregcount=64",
            "-cl-nv-verbose -include a.h",
            "-cl-intel-no-prera",
            "sm_20",
        ];
        assert_eq!(words.map(is_harmless), [true, true, false, false, false]);
    }
}
