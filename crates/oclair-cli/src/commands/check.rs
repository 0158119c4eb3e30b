//! `oclair check`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use oclair_clc::files::{FileSystem, read_source};
use oclair_clc::{BuildOptions, Target};
use oclair_driver::settings::{Settings, Topic};
use oclair_sim::Program;

use crate::flags::{self, Flags};
use crate::output;

#[derive(Args)]
#[command(after_help = "Example: oclair check --build-options '-D N=4 -I include' blur.cl")]
#[command(args = flags::listing(&[Topic::Build]).filter(|flag| !flag.is_hide_set()))]
pub struct Check {
    #[command(flatten)]
    flags: Flags,
    /// The files, each a program of its own
    #[arg(required = true, value_name = "FILE.cl")]
    files: Vec<PathBuf>,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let settings = self.flags.settings()?;
        let mut status = ExitCode::SUCCESS;
        for error in self.files.iter().filter_map(|file| build(file, &settings).err()) {
            output::show_error(&error);
            status = crate::FAILURE.into();
        }
        Ok(status)
    }
}

/// Builds a source file for the virtual device. Errors and warnings go to standard error.
pub fn build(path: &Path, settings: &Settings) -> Result<Program> {
    let name = path.to_string_lossy();
    if let Some(format) = binary_format(path) {
        bail!("{name} is {format}, which oclair does not read; give the OpenCL C source instead");
    }
    let source = read_source(path).with_context(|| format!("cannot read {name}"))?;
    let options = BuildOptions::parse(&settings.build_options)?;
    let built = oclair_clc::build(&name, &source, &options, &Target::default(), &mut FileSystem);
    output::to_stderr(&built.log);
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
