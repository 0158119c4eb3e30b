//! Compiles programs for the simulator.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use oclair_clc::files::{FileSystem, read_source};
use oclair_clc::{BuildOptions, Compilation, Includes, LinkOptions, Target};
use oclair_device::Description;
use oclair_ir::Module;
use oclair_launch::Program;
use oclair_simfile::Source;

/// Builds a source file, for the device to pose as if there is one. `log` gets the compiler's errors and warnings.
pub fn build_file(
    path: &Path,
    options: &str,
    like: Option<&Description>,
    log: &mut dyn FnMut(&str),
) -> Result<Program> {
    let name = path.to_string_lossy();
    if let Some(format) = binary_format(path) {
        bail!("{name} is {format}, which oclair does not read; give the OpenCL C source instead");
    }
    let source = read_source(path).with_context(|| format!("cannot read {name}"))?;
    let target = target(like);
    let options = BuildOptions::parse_for(options, target.vendor)?;
    let built = oclair_clc::build(&name, &source, &options, &target, &mut FileSystem);
    log(&built.log);
    let failed = || format!("could not build {name}");
    load(built.module.with_context(failed)?, like).with_context(failed)
}

fn target(like: Option<&Description>) -> Target {
    like.map_or_else(Target::default, |device| device.target.clone())
}

fn load(module: Module, like: Option<&Description>) -> Result<Program> {
    like.map_or(Ok(()), |device| device.limits.check_program(&module))?;
    Ok(Program::new(module)?)
}

/// What the file is, if it is a compiled program.
fn binary_format(path: &Path) -> Option<&'static str> {
    let mut magic = [0; 4];
    // A pipe would lose the bytes.
    path.is_file().then(|| File::open(path)?.read_exact(&mut magic))?.ok()?;
    match &magic {
        b"BC\xc0\xde" | b"\xde\xc0\x17\x0b" => Some("LLVM bitcode"),
        b"\x03\x02\x23\x07" => Some("SPIR-V"),
        _ => None,
    }
}

/// Compiles each source with its own options and then `options`, and links them.
pub fn build_sources(
    sources: &[Source],
    options: &str,
    like: Option<&Description>,
    log: &mut dyn FnMut(&str),
) -> Result<Program> {
    const FAILED: &str = "could not build the program";
    let target = target(like);
    let mut module = |compiled: Compilation| {
        log(&compiled.log);
        compiled.module.context(FAILED)
    };
    let compile = |source: &Source| {
        let options = BuildOptions::parse_for(&format!("{} {options}", source.options), target.vendor)?;
        let includes: &mut dyn Includes =
            if source.includes.is_empty() { &mut FileSystem } else { &mut source.includes.clone() };
        module(oclair_clc::compile(&source.name, &source.text, &options, &target, includes))
    };
    let modules = sources.iter().map(compile).collect::<Result<_>>()?;
    load(module(oclair_clc::link(modules, &LinkOptions::default()))?, like).context(FAILED)
}
