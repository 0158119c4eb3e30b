//! Drives the compiler and the linker, and keeps their log.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use oclair_clc::files::{FileSystem, read_if_regular};
use oclair_clc::{BuildOptions, Compilation, Includes, LinkOptions, Target};
use oclair_ir::Module;

use super::binary::{Binary, BinaryType, Code, SOURCE_NAME, SPIRV_NAME, Spirv, TranslationUnit};
use crate::workspace;

/// Named texts that `#include` finds before any file.
pub type Headers = BTreeMap<String, Arc<str>>;

/// The text of a client's strings. Clients often count the terminating zero in a length, or pad a file's bytes with zeros.
pub fn source_text(bytes: &[u8]) -> Arc<str> {
    oclair_clc::files::decode_source(bytes).replace('\0', "").into()
}

/// The step that failed. The log says why.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Reading the options.
    Options,
    /// Compiling or linking.
    Source,
    /// Getting memory from the host.
    Memory,
}

/// What a build made.
#[derive(Clone)]
pub struct Artifact {
    /// What went into it.
    pub binary: Arc<Binary>,
    /// The linked program, if it is an executable.
    pub executable: Option<Module>,
}

/// The includes of a source that the client passed as a string.
struct FromString<'a>(&'a mut dyn Includes);

impl Includes for FromString<'_> {
    fn read(&mut self, path: &str) -> std::io::Result<Option<String>> {
        self.0.read(path)
    }

    #[cfg(feature = "host-places")]
    fn excerpt_finder(&self) -> Option<oclair_ir::FindExcerpts> {
        Some(workspace::find_excerpts)
    }
}

/// The compiler and the linker for one device.
pub struct Toolchain<'a> {
    /// The language that the device takes.
    pub target: &'a Target,
    /// The errors and warnings so far.
    pub log: String,
    /// The [`Compilation::tested_macros`] so far. The first answer for a name stays.
    pub tested_macros: BTreeMap<String, bool>,
}

impl<'a> Toolchain<'a> {
    /// One that has done nothing yet.
    pub fn new(target: &'a Target) -> Self {
        Self { target, log: String::new(), tested_macros: BTreeMap::new() }
    }

    /// Compiles a source to an object.
    pub fn compile(
        &mut self,
        source: &Arc<str>,
        options: &str,
        headers: &Headers,
    ) -> Result<Artifact, Failure> {
        // The compiler tries the `-I` folders before a bare name, so headers pose as the first of those.
        let options = if headers.is_empty() { options.into() } else { format!("-I . {options}") };
        let mut includes = |path: &str| match headers.get(path.trim_start_matches("./")) {
            Some(text) => Ok(Some(text.to_string())),
            None => FileSystem.read(path),
        };
        let unit = self.unit(source, options, &mut includes)?;
        Ok(Artifact {
            binary: Arc::new(Binary { kind: BinaryType::Object, units: vec![unit] }),
            executable: None,
        })
    }

    /// Compiles a source, and links it alone.
    pub fn build(&mut self, source: &Arc<str>, options: &str) -> Result<Artifact, Failure> {
        let unit = self.unit(source, options.into(), &mut FileSystem)?;
        self.link_units(vec![unit], &LinkOptions::default())
    }

    /// Translates a SPIR-V module to an object.
    pub fn compile_spirv(&mut self, spirv: &Spirv, options: &str) -> Result<Artifact, Failure> {
        let units = vec![self.spirv_unit(spirv, options.into(), &read_if_regular)?];
        Ok(Artifact { binary: Arc::new(Binary { kind: BinaryType::Object, units }), executable: None })
    }

    /// Translates a SPIR-V module, and links it alone.
    pub fn build_spirv(&mut self, spirv: &Spirv, options: &str) -> Result<Artifact, Failure> {
        let unit = self.spirv_unit(spirv, options.into(), &read_if_regular)?;
        self.link_units(vec![unit], &LinkOptions::default())
    }

    /// Builds a binary. Options can change nothing in it, but must still be valid.
    pub fn rebuild(&mut self, binary: &Binary, options: &str) -> Result<Artifact, Failure> {
        self.logged(BuildOptions::parse_for(options, self.target.vendor), Failure::Options)?;
        self.link_units(binary.units.clone(), &LinkOptions::default())
    }

    /// Links objects and libraries.
    pub fn link(&mut self, inputs: &[Arc<Binary>], options: &LinkOptions) -> Result<Artifact, Failure> {
        self.link_units(inputs.iter().flat_map(|input| input.units.clone()).collect(), options)
    }

    fn unit(
        &mut self,
        source: &Arc<str>,
        options: String,
        includes: &mut dyn Includes,
    ) -> Result<TranslationUnit, Failure> {
        let parsed = self.logged(BuildOptions::parse_for(&options, self.target.vendor), Failure::Options)?;
        let mut compiled =
            oclair_clc::compile(SOURCE_NAME, source, &parsed, self.target, &mut FromString(includes));
        let includes = compiled.included.drain(..).map(|file| (file.path, file.text)).collect();
        Ok(TranslationUnit {
            code: Code::Source(source.clone()),
            options,
            includes,
            module: Some(self.module(compiled)?.into()),
        })
    }

    fn spirv_unit(
        &mut self,
        spirv: &Spirv,
        options: String,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Result<TranslationUnit, Failure> {
        let parsed = self.logged(BuildOptions::parse_for(&options, self.target.vendor), Failure::Options)?;
        let translation = oclair_spirv::Options {
            name: SPIRV_NAME,
            working_folder: &workspace::root(),
            specialisations: &spirv.specialisations.iter().copied().collect(),
            flushes_denormals: parsed.denorms_are_zero,
            uniform_groups: parsed.uniform_work_group_size,
        };
        let mut includes = BTreeMap::new();
        let mut read =
            |path: &str| read(path).inspect(|text| _ = includes.insert(path.into(), text.as_str().into()));
        let module =
            oclair_spirv::Module::parse(&spirv.bytes).and_then(|it| it.translate(translation, &mut read));
        let module = Some(self.logged(module, Failure::Source)?.into());
        Ok(TranslationUnit { code: Code::Spirv(spirv.clone()), options, includes, module })
    }

    fn link_units(
        &mut self,
        mut units: Vec<TranslationUnit>,
        options: &LinkOptions,
    ) -> Result<Artifact, Failure> {
        let mut modules = Vec::new();
        for unit in &mut units {
            if unit.module.is_none() {
                let recorded = |path: &str| unit.includes.get(path).map(|text| text.to_string());
                let again = match &unit.code {
                    Code::Source(text) => {
                        self.unit(text, unit.options.clone(), &mut |path: &str| Ok(recorded(path)))
                    }
                    Code::Spirv(spirv) => self.spirv_unit(spirv, unit.options.clone(), &recorded),
                };
                unit.module = again?.module;
            }
            let module = if options.create_library { unit.module.clone() } else { unit.module.take() };
            modules.extend(module.map(Arc::unwrap_or_clone));
        }
        let module = self.module(oclair_clc::link(modules, options))?;
        let (kind, executable) = if options.create_library {
            (BinaryType::Library, None)
        } else {
            (BinaryType::Executable, Some(module))
        };
        Ok(Artifact { binary: Arc::new(Binary { kind, units }), executable })
    }

    fn module(&mut self, compilation: Compilation) -> Result<Module, Failure> {
        self.log.push_str(&compilation.log);
        for (name, is_defined) in compilation.tested_macros {
            self.tested_macros.entry(name).or_insert(is_defined);
        }
        compilation.module.ok_or(if compilation.is_out_of_memory { Failure::Memory } else { Failure::Source })
    }

    /// Logs an error, as a failure of that step.
    pub fn logged<T>(&mut self, outcome: Result<T, impl Display>, failure: Failure) -> Result<T, Failure> {
        outcome.map_err(|cause| {
            self.log.push_str(&format!("error: {cause}\n"));
            failure
        })
    }
}
