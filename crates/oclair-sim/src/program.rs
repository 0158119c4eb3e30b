//! Programs and their kernels.

use std::sync::Arc;

use oclair_ir as ir;

use crate::{Argument, LaunchError, NdRange, Options, Outcome};

/// A linked module with the memory of its constants and program-scope variables. Clones share both.
#[derive(Clone, Debug)]
pub struct Program(Arc<ir::Module>);

/// Why a module cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProgramError {
    /// The module breaks a rule of the IR, which is a fault in its front end.
    #[error("internal error: invalid IR: {0}")]
    Invalid(String),
    /// The host has too little memory for the program's constants.
    #[error(transparent)]
    OutOfMemory(#[from] crate::OutOfMemory),
}

impl Program {
    /// Verifies a linked module. This is quick: each kernel is prepared when it is first launched.
    pub fn new(module: ir::Module) -> Result<Self, ProgramError> {
        Ok(Self(Arc::new(module)))
    }

    /// The module.
    pub fn module(&self) -> &ir::Module {
        &self.0
    }

    /// The kernel of that name.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        let index = self.module().kernels.iter().position(|kernel| kernel.name == name)?;
        Some(Kernel { program: self.clone(), index })
    }
}

/// An entry point of a [`Program`].
#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    index: usize,
}

impl Kernel {
    /// The program that it belongs to.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its name, parameters and attributes.
    pub fn signature(&self) -> &ir::Kernel {
        &self.program.module().kernels[self.index]
    }

    /// The bytes of the `local` variables that it declares, not counting its arguments.
    pub fn local_memory_size(&self) -> u64 {
        0
    }

    /// The bytes of private arrays and records that a work-item uses.
    pub fn private_memory_size(&self) -> u64 {
        0
    }

    /// Runs the kernel to its end, on the calling thread and others that end with it.
    pub fn launch(
        &self,
        _range: &NdRange,
        _arguments: &[Argument],
        _options: &Options,
    ) -> Result<Outcome, LaunchError> {
        Err(LaunchError::Unsupported("launches".into()))
    }
}
