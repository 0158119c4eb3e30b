//! What a kernel's parameters are, and whether an argument fits one.

use std::fmt;

use opencl_sys::*;

use super::arg::{Arg, Contents, Value as Given};
use crate::element::is_built_in;
use crate::program::is_alias;
use crate::sys::{Api, RawHandle, query};
use crate::{ElementType, Kernel, Program, Quirk, Result};

/// One parameter of a [`Kernel`](crate::Kernel). It displays as its type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// How it is passed.
    pub kind: ParameterKind,
    /// Its type, or the one that it points to, such as `float4` or a typedef's name.
    pub type_name: String,
    /// Whether the kernel may write to the memory that it names.
    pub is_written: bool,
    /// How to write the type that it holds or points to, if there is a way.
    pub(crate) element: Option<String>,
}

/// How a [`Parameter`] is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A number, a vector or a struct.
    Value,
    /// A pointer to global memory.
    Global,
    /// A pointer to constant memory.
    Constant,
    /// A pointer to local memory.
    Local,
    /// An image.
    Image,
    /// A sampler.
    Sampler,
}

impl Parameter {
    /// `spelled` is its type as `clGetKernelArgInfo` gives it.
    pub(crate) fn new(name: &str, kind: ParameterKind, spelled: &str, is_written: bool) -> Self {
        let type_name = spelled.strip_suffix('*').unwrap_or(spelled).trim();
        let is_plain = type_name.chars().all(|c| c.is_alphanumeric() || "_$ *".contains(c))
            && !matches!(type_name, "struct" | "union" | "enum");
        let element = match kind {
            _ if !is_plain => None,
            ParameterKind::Image | ParameterKind::Sampler => None,
            ParameterKind::Value => Some(type_name.into()),
            _ if spelled.ends_with('*') => Some(type_name.into()),
            // A typedef of the pointer itself.
            _ => Some(format!("__typeof__(*({type_name})0)")),
        };
        Self { name: name.into(), kind, type_name: type_name.into(), is_written, element }
    }

    /// # Safety
    /// `kernel` is a live kernel of this table's.
    pub(super) unsafe fn query(api: &Api, kernel: RawHandle, index: u32) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        let ask = |name| unsafe { query!(api, clGetKernelArgInfo(kernel, index, name)) };
        let spelled = ask(CL_KERNEL_ARG_TYPE_NAME)?.text();
        let access = ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.number() as u32;
        let is_const = ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.number() & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        let (kind, is_written) = match ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.number() as u32 {
            _ if access != CL_KERNEL_ARG_ACCESS_NONE && !spelled.ends_with('*') => {
                (ParameterKind::Image, access != CL_KERNEL_ARG_ACCESS_READ_ONLY)
            }
            _ if spelled == "sampler_t" => (ParameterKind::Sampler, false),
            CL_KERNEL_ARG_ADDRESS_GLOBAL => (ParameterKind::Global, !is_const),
            CL_KERNEL_ARG_ADDRESS_CONSTANT => (ParameterKind::Constant, false),
            CL_KERNEL_ARG_ADDRESS_LOCAL => (ParameterKind::Local, !is_const),
            _ => (ParameterKind::Value, false),
        };
        Ok(Self::new(&ask(CL_KERNEL_ARG_NAME)?.text(), kind, &spelled, is_written))
    }

    /// A driver describes a typedef of `sampler_t` as it does any other typedef.
    fn may_be_sampler(&self) -> bool {
        self.kind == ParameterKind::Value && !is_built_in(&self.type_name) && !self.type_name.contains(' ')
    }

    fn is_image_typedef(&self) -> bool {
        let shape = self.type_name.strip_prefix("image").and_then(|it| it.strip_suffix("_t"));
        self.kind == ParameterKind::Image
            && !shape.is_some_and(|it| ["1d", "2d", "3d"].iter().any(|start| it.starts_with(start)))
    }

    /// Finds out what the typedefs of images and samplers stand for, which a driver does not say.
    pub(super) fn resolve_handles(parameters: &mut [Self], kernel: &str, program: &Program) {
        // Each question about a sampler takes a build, so it is only asked where there is an image to sample.
        let has_image = parameters.iter().any(|parameter| parameter.kind == ParameterKind::Image);
        for parameter in parameters.iter_mut().filter(|_| has_image) {
            if parameter.may_be_sampler() && program.is_sampler(&parameter.type_name) == Some(true) {
                parameter.kind = ParameterKind::Sampler;
            } else if parameter.is_image_typedef() {
                let mut in_source = program.parameters_in_source(kernel).into_iter().flatten();
                if let Some(same) =
                    in_source.find(|it| (&it.name, it.kind) == (&parameter.name, parameter.kind))
                {
                    parameter.type_name.clone_from(&same.type_name);
                }
            }
        }
    }

    /// Why the driver cannot take a sampler for this parameter, which is one.
    pub(crate) fn sampler_problem(&self, program: &Program) -> Option<String> {
        let crashes = self.type_name != "sampler_t"
            && !program.is_guarded()
            && program.queue().info().quirks.contains(&Quirk::SamplerTypedef);
        crashes.then(|| {
            format!("is `{self}`, and this driver crashes on a typedef of `sampler_t`; use that type itself")
        })
    }

    /// What is wrong with passing `arg`, if anything.
    pub(super) fn problem(&self, arg: &Arg, kernel: &Kernel) -> Result<Option<String>> {
        use ParameterKind::*;
        let program = kernel.program();
        let fits = match (self.kind, &arg.0) {
            (Value, Given::Bytes(bytes, element)) => {
                bytes.len() == element.size && self.holds(element, kernel)?
            }
            (Local, Given::Local(_, element))
            | (Global | Constant, Given::Memory { contents: Contents::Elements(element), .. }) => {
                self.holds(element, kernel)?
            }
            (Global | Constant, Given::Memory { contents: Contents::Anything, .. }) => true,
            (_, Given::Memory { contents: Contents::Pixels(name), .. }) => self.is_image(name),
            (_, Given::Sampler(_)) => self.is_sampler(program),
            _ => false,
        };
        Ok(match arg.0 {
            _ if !fits => Some(format!("is `{self}`, but the argument is {arg:?}")),
            Given::Sampler(_) => self.sampler_problem(program),
            Given::Memory { writes: false, .. } if self.is_written => {
                Some(format!("is `{self}`, which the kernel may write; pass `&mut`, or declare it read-only"))
            }
            _ => None,
        })
    }

    /// Whether it holds or points to this type.
    pub(crate) fn holds(&self, element: &ElementType, kernel: &Kernel) -> Result<bool> {
        match (self.element.as_deref(), element.built_in) {
            (None | Some("void"), _) => Ok(true),
            (Some(name), Some(built_in)) if name == built_in || is_alias(name, built_in) => Ok(true),
            (Some(name), _) if is_built_in(name) => Ok(false),
            (Some(name), _) => kernel.program().type_matches(&kernel.info().name, name, element),
        }
    }

    /// Whether it is an image, and is not known to be another than this.
    pub(crate) fn is_image(&self, type_name: &str) -> bool {
        self.kind == ParameterKind::Image && (self.type_name == type_name || self.is_image_typedef())
    }

    /// Whether it is a sampler, or may be one.
    pub(crate) fn is_sampler(&self, program: &Program) -> bool {
        self.kind == ParameterKind::Sampler
            || self.may_be_sampler() && program.is_sampler(&self.type_name) != Some(false)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, constness) = (&self.type_name, if self.is_written { "" } else { "const " });
        match self.kind {
            ParameterKind::Value | ParameterKind::Image | ParameterKind::Sampler => f.write_str(name),
            ParameterKind::Global => write!(f, "{constness}global {name} *"),
            ParameterKind::Constant => write!(f, "constant {name} *"),
            ParameterKind::Local => write!(f, "local {name} *"),
        }
    }
}
