//! Compiles programs for the simulator.

use std::path::Path;

use anyhow::{Context, Result};
use oclair_clc::files::{FileSystem, read_if_regular};
use oclair_clc::{BuildOptions, Compilation, Includes, LinkOptions, Target};
use oclair_device::Description;
use oclair_launch::Program;
use oclair_simfile::{Code, Source};

/// Builds a file of OpenCL C or SPIR-V, for the device to pose as if there is one. `log` gets the compiler's errors and warnings.
pub fn build_file(
    path: &Path,
    options: &str,
    like: Option<&Description>,
    log: &mut dyn FnMut(&str),
) -> Result<Program> {
    let source = Source::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    build(&[source], options, like, log, &format!("could not build {}", path.display()))
}

/// Compiles each source with its own options and then `options`, and links them.
pub fn build_sources(
    sources: &[Source],
    options: &str,
    like: Option<&Description>,
    log: &mut dyn FnMut(&str),
) -> Result<Program> {
    build(sources, options, like, log, "could not build the program")
}

fn build(
    sources: &[Source],
    options: &str,
    like: Option<&Description>,
    log: &mut dyn FnMut(&str),
    failure: &str,
) -> Result<Program> {
    let failed = || failure.to_owned();
    let target = like.map_or_else(Target::default, |device| device.target.clone());
    let mut module = |compiled: Compilation| {
        log(&compiled.log);
        compiled.module.with_context(failed)
    };
    let compile = |source: &Source| {
        let options = BuildOptions::parse_for(&format!("{} {options}", source.options), target.vendor)?;
        match &source.code {
            Code::Text(text) => {
                let includes: &mut dyn Includes =
                    if source.includes.is_empty() { &mut FileSystem } else { &mut source.includes.clone() };
                module(oclair_clc::compile(&source.name, text, &options, &target, includes))
            }
            Code::Spirv(bytes, specialisations) => {
                let options = oclair_spirv::Options {
                    name: &source.name,
                    working_folder: &std::env::current_dir().unwrap_or_default(),
                    specialisations,
                    flushes_denormals: options.denorms_are_zero,
                    uniform_groups: options.uniform_work_group_size,
                };
                let mut read =
                    |path: &str| source.includes.get(path).cloned().or_else(|| read_if_regular(path));
                oclair_spirv::Module::parse(bytes)
                    .and_then(|it| it.translate(options, &mut read))
                    .with_context(failed)
            }
        }
    };
    let modules = sources.iter().map(compile).collect::<Result<_>>()?;
    let module = module(oclair_clc::link(modules, &LinkOptions::default()))?;
    like.map_or(Ok(()), |device| device.limits.check_program(&module)).with_context(failed)?;
    Program::new(module).with_context(failed)
}
