//! Compiling the source, for one element type if it is generic.

use std::collections::BTreeMap;

use oclair_clc::{BuildOptions, Compilation, MacroOption, NamedConstant, Target};
use oclair_ir::{Kernel, Module, Scalar};

use crate::branches::{self, Branch};
use crate::bundle::Bundle;
use crate::input::Generic;

/// Each takes a compilation or two, and more would hold up the build.
const MAX_BRANCHES: usize = 64;

pub struct Instance {
    pub element: Option<Scalar>,
    /// The program, and then what it becomes in other branches of its `#if`s.
    pub modules: Vec<Module>,
    pub constants: Vec<NamedConstant>,
    /// The compiler's warnings.
    pub log: String,
    options: BuildOptions,
}

/// A kernel of an [`Instance`].
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    /// Whether it is in a branch that is not taken.
    pub is_guessed: bool,
}

/// An instance for each element type, or else only one. An error is the compiler's log.
pub fn compile_all(
    bundle: &Bundle,
    options: &BuildOptions,
    generic: Option<&Generic>,
) -> Result<Vec<Instance>, String> {
    let mut instances = match generic {
        None => vec![Instance::compile(bundle, options.clone(), None)?],
        Some(generic) => generic
            .types
            .iter()
            .map(|&it| Instance::of_element(bundle, options, generic, it))
            .collect::<Result<_, _>>()?,
    };
    let mut others = branches::with_kernels(&bundle.files);
    others.retain(|branch| !instances.iter().any(|it| has_kernel_in(&it.modules[0], bundle, branch)));
    for instance in &mut instances {
        for branch in others.iter().take(MAX_BRANCHES) {
            if !instance.modules.iter().any(|module| has_kernel_in(module, bundle, branch)) {
                instance.modules.extend(instance.take(bundle, branch));
            }
        }
    }
    Ok(instances)
}

fn has_kernel_in(module: &Module, bundle: &Bundle, branch: &Branch) -> bool {
    module.kernels.iter().any(|kernel| {
        let file = &module.sources[kernel.span.file];
        let is = |index: &usize| bundle.files[*index].name == file.name;
        branch.includes.iter().any(is)
            || is(&branch.file) && branch.lines.contains(&(file.line_at(kernel.span.start) as usize - 1))
    })
}

impl Instance {
    /// It has the macros that `oclair::Source` defines when the program runs.
    fn of_element(
        bundle: &Bundle,
        options: &BuildOptions,
        generic: &Generic,
        element: Scalar,
    ) -> Result<Self, String> {
        let (mut options, name, ty) = (options.clone(), generic.name.to_string(), element.to_string());
        options.macros.extend([define(&format!("{name}_IS_{}", ty.to_uppercase()), "1"), define(&name, &ty)]);
        Self::compile(bundle, options, Some(element))
            .map_err(|log| format!("{}\nnote: `{name}` is `{ty}` here", log.trim_end()))
    }

    fn compile(bundle: &Bundle, options: BuildOptions, element: Option<Scalar>) -> Result<Self, String> {
        let (main, mut parts) = (main_text(bundle, element), BTreeMap::from_iter(bundle.parts()));
        let Compilation { module, log, .. } =
            oclair_clc::build(MAIN, &main, &options, &Target::default(), &mut parts);
        let Some(module) = module else { return Err(log) };
        let constants = oclair_clc::constants(MAIN, &main, &options, &Target::default(), &mut parts);
        Ok(Self { element, modules: vec![module], constants, log, options })
    }

    /// The program with a branch taken, if that compiles. The macros that the branch asks for may enable code that it
    /// needs, or may be in its way.
    fn take(&self, bundle: &Bundle, branch: &Branch) -> Option<Module> {
        let (mut parts, file) = (BTreeMap::from_iter(bundle.parts()), &bundle.files[branch.file]);
        parts.insert(file.name.clone(), branch.taken(&file.text));
        [&branch.macros[..], &[]].into_iter().find_map(|macros| {
            let mut options = self.options.clone();
            options.macros.splice(..0, macros.iter().map(|name| define(name, "1")));
            oclair_clc::build(
                MAIN,
                &main_text(bundle, self.element),
                &options,
                &Target::default(),
                &mut parts,
            )
            .module
        })
    }

    /// A name may come more than once.
    pub fn kernels(&self) -> impl Iterator<Item = Found<'_>> {
        self.modules.iter().enumerate().flat_map(|(index, module)| {
            module.kernels.iter().map(move |kernel| Found { module, kernel, is_guessed: index > 0 })
        })
    }
}

const MAIN: &str = "<kernels!>";

fn main_text(bundle: &Bundle, element: Option<Scalar>) -> String {
    let half =
        if element == Some(Scalar::Half) { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" } else { "" };
    format!("{half}#include \"{}\"\n", bundle.files[0].name)
}

fn define(name: &str, value: &str) -> MacroOption {
    MacroOption::Define { name: name.into(), value: value.into() }
}
