//! Compiles programs for the simulator.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use oclair_clc::files::{FileSystem, read_source};
use oclair_clc::{BuildOptions, Compilation, Includes, LinkOptions, Target};
use oclair_sim::Program;
use oclair_simfile::Source;

/// Builds a source file. `log` gets the compiler's errors and warnings.
pub fn build_file(path: &Path, options: &str, log: &mut dyn FnMut(&str)) -> Result<Program> {
    let name = path.to_string_lossy();
    if let Some(format) = binary_format(path) {
        bail!("{name} is {format}, which oclair does not read; give the OpenCL C source instead");
    }
    let source = read_source(path).with_context(|| format!("cannot read {name}"))?;
    let options = BuildOptions::parse(options)?;
    let built = oclair_clc::build(&name, &source, &options, &Target::default(), &mut FileSystem);
    log(&built.log);
    let failed = || format!("could not build {name}");
    Program::new(built.module.with_context(failed)?).with_context(failed)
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
pub fn build_sources(sources: &[Source], options: &str, log: &mut dyn FnMut(&str)) -> Result<Program> {
    const FAILED: &str = "could not build the program";
    let mut module = |compiled: Compilation| {
        log(&compiled.log);
        compiled.module.context(FAILED)
    };
    let compile = |source: &Source| {
        let options = BuildOptions::parse(&format!("{} {options}", source.options))?;
        let includes: &mut dyn Includes =
            if source.includes.is_empty() { &mut FileSystem } else { &mut source.includes.clone() };
        module(oclair_clc::compile(&source.name, &source.text, &options, &Target::default(), includes))
    };
    let modules = sources.iter().map(compile).collect::<Result<_>>()?;
    Program::new(module(oclair_clc::link(modules, &LinkOptions::default()))?).context(FAILED)
}
