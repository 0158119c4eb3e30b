//! Prints a kernel's MIR after lowering, and after each pass that changes it.
//!
//! `cargo run -p oclair-mir --example passes -- kernel.cl`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_mir::Specialisation;
use oclair_mir::image::Format;
use oclair_mir::lower::{StopPoints, lower};
use oclair_mir::pipeline::{Pass, PassManager};
use oclair_mir::ssa::{Mir, Stage};

/// Prints a kernel's MIR after lowering, and after each pass that changes it.
#[derive(Parser)]
struct Arguments {
    /// An OpenCL C file.
    file: PathBuf,
    /// The kernel to show, if not the first.
    #[arg(long)]
    kernel: Option<String>,
    /// Build options, such as "-cl-std=CL3.0".
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// The work-group size.
    #[arg(long, default_value = "64", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=1024))]
    local: Vec<u32>,
    /// Compile in the checks for barriers, arithmetic and uninitialised values.
    #[arg(long)]
    checks: bool,
}

fn main() -> Result<()> {
    let Arguments { file, kernel, options, local, checks } = Arguments::parse();
    let name = file.display().to_string();
    let source = std::fs::read_to_string(&file).with_context(|| format!("cannot read {name}"))?;
    let built = oclair_clc::build(
        &name,
        &source,
        &BuildOptions::parse(&options)?,
        &Target::default(),
        &mut NoIncludes,
    );
    let module = built.module.context(built.log)?;
    let is_chosen = |name: &String| kernel.as_ref().is_none_or(|wanted| wanted == name);
    let kernel = module.kernels.iter().find(|it| is_chosen(&it.name)).context("there is no such kernel")?;
    let spec = Specialisation {
        counts_iterations: checks,
        keeps_rewrites: checks,
        tracks_uninit: checks,
        checks_arithmetic: checks,
        // One format is enough to show an image access.
        image_formats: Format::all().take(1).collect(),
        ..Specialisation::with_local_size([0, 1, 2].map(|axis| local.get(axis).copied().unwrap_or(1)))
    };

    let mut mir =
        lower(&module, kernel, &spec, StopPoints::None, None).map_err(|error| anyhow!("{error:?}"))?;
    let mut shown = mir.to_string();
    println!("; after lowering\n{shown}");
    let mut show = |pass: Pass, mir: &Mir| {
        let text = mir.to_string();
        if text != shown {
            println!("; after {pass}\n{text}");
            shown = text;
        }
    };
    let mut passes = PassManager::new(&mut mir, &spec, Stage::Lowered).with_observer(&mut show);
    passes.optimise();
    passes.vectorise().map_err(|error| anyhow!("{error:?}"))?;
    Ok(())
}
