//! The sources that a file of version 2 lists.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use oclair_clc::files::{FileSystem, read_source};
use oclair_clc::{BuildOptions, Compilation, Includes, LinkOptions, Target};
use oclair_driver::settings::Settings;
use oclair_sim::Program;

pub struct Source {
    /// What messages and findings call it.
    pub name: String,
    pub text: String,
    pub options: String,
    /// The text at each path. If there is any, `#include` finds nothing else.
    pub includes: BTreeMap<String, String>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let text = read_source(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, text, options: String::new(), includes: BTreeMap::new() })
    }
}

/// Compiles and links the sources. Errors and warnings go to standard error.
pub fn build(sources: Vec<Source>, settings: &Settings) -> Result<Program> {
    const FAILED: &str = "could not build the program";
    let module = |compiled: Compilation| {
        crate::output::to_stderr(&compiled.log);
        compiled.module.context(FAILED)
    };
    let compile = |mut source: Source| {
        let options = BuildOptions::parse(&format!("{} {}", source.options, settings.build_options))?;
        let includes: &mut dyn Includes =
            if source.includes.is_empty() { &mut FileSystem } else { &mut source.includes };
        module(oclair_clc::compile(&source.name, &source.text, &options, &Target::default(), includes))
    };
    let modules = sources.into_iter().map(compile).collect::<Result<_>>()?;
    Program::new(module(oclair_clc::link(modules, &LinkOptions::default()))?).context(FAILED)
}
