//! What a kernel's parameters are, and whether an argument fits one.

use std::fmt;

use opencl_sys::*;

use super::arg::{Arg, Contents, Value as Given};
use crate::element::is_built_in;
use crate::sys::{Api, RawHandle, query};
use crate::{ElementType, Program, Quirk, Result};

/// One parameter of a [`Kernel`](crate::Kernel), as the driver describes it. It displays as its type.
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
        let type_name = spelled.strip_suffix('*').unwrap_or(&spelled).trim().into();
        Ok(Self { name: ask(CL_KERNEL_ARG_NAME)?.text(), kind, type_name, is_written })
    }

    /// A driver describes a typedef of `sampler_t` as it does any other typedef.
    pub(crate) fn may_be_sampler(&self) -> bool {
        self.kind == ParameterKind::Value && !is_built_in(&self.type_name) && !self.type_name.contains(' ')
    }

    /// Asks the compiler which typedefs are samplers. Each takes a build, so it is only done where there is an image
    /// to sample.
    pub(super) fn find_samplers(parameters: &mut [Self], program: &Program) {
        if parameters.iter().any(|parameter| parameter.kind == ParameterKind::Image) {
            for parameter in parameters.iter_mut().filter(|parameter| parameter.may_be_sampler()) {
                if program.is_sampler(&parameter.type_name) == Some(true) {
                    parameter.kind = ParameterKind::Sampler;
                }
            }
        }
    }

    /// Why the driver cannot take a sampler for this parameter, which is one.
    pub(crate) fn sampler_problem(&self, program: &Program) -> Option<String> {
        let crashes =
            self.type_name != "sampler_t" && program.queue().info().quirks.contains(&Quirk::SamplerTypedef);
        crashes.then(|| {
            format!("is `{self}`, and this driver crashes on a typedef of `sampler_t`; use that type itself")
        })
    }

    /// What is wrong with passing `arg`, if anything.
    pub(super) fn problem(&self, arg: &Arg, program: &Program) -> Result<Option<String>> {
        use ParameterKind::*;
        let fits = match (self.kind, &arg.0) {
            (Value, Given::Bytes(_, element)) | (Local, Given::Local(_, element)) => {
                self.is(element, program)?
            }
            (Global | Constant, Given::Memory { contents: Contents::Elements(element), .. }) => {
                self.is(element, program)?
            }
            (Global | Constant, Given::Memory { contents: Contents::Anything, .. }) => true,
            (Image, Given::Memory { contents: Contents::Pixels(name), .. }) => {
                self.type_name == *name
                    || !self.type_name.starts_with("image")
                    || !self.type_name.ends_with("_t")
            }
            (Sampler, Given::Sampler(_)) => true,
            (Value, Given::Sampler(_)) => {
                self.may_be_sampler() && program.is_sampler(&self.type_name) != Some(false)
            }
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

    fn is(&self, element: &ElementType, program: &Program) -> Result<bool> {
        let name = self
            .type_name
            .strip_prefix("atomic_")
            .filter(|name| is_built_in(name))
            .unwrap_or(&self.type_name);
        match name {
            "void" => Ok(true),
            _ if is_built_in(name) => Ok(element.built_in == Some(name)),
            _ => program.type_matches(name, element),
        }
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
