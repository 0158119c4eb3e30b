//! Programs, their kernels, and the cache of code for each specialisation key.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use oclair_ir::{self as ir, Access, AddressSpace};
use oclair_mir::lower::StopPoints;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::size_estimate::SizeEstimates;
use oclair_sim::interpreter::code::Code;
use oclair_sim::interpreter::specialisation::SpecialisationKey;
use oclair_sim::memory::Buffer;
use oclair_sim::{LaunchError, ProgramError};

/// A linked module with the memory of its constants and program-scope variables. Clones share both.
#[derive(Clone, Debug)]
pub struct Program(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    module: Arc<ir::Module>,
    /// The memory of each global that is not `local`.
    globals: Vec<Option<Buffer>>,
    /// Cached for each kernel, since every launch asks for it.
    local_memory_sizes: Vec<OnceLock<u64>>,
    codes: Mutex<FxHashMap<(usize, SpecialisationKey), Arc<Code>>>,
}

impl Program {
    /// Verifies a linked module, and the limits on its kernels. This is quick: each kernel is prepared when it is first launched.
    pub fn new(module: ir::Module) -> Result<Self, ProgramError> {
        ir::verify(&module).map_err(|error| ProgramError::Invalid(error.to_string()))?;
        let allocate = |global: &ir::Global| {
            let access =
                if global.space == AddressSpace::Constant { Access::ReadOnly } else { Access::ReadWrite };
            (global.space != AddressSpace::Local)
                .then(|| Buffer::new(module.types.layout(global.ty).size, access))
                .transpose()
        };
        let globals = module.globals.values().map(allocate).collect::<Result<Vec<_>, _>>()?;
        for (global, buffer) in module
            .globals
            .values()
            .zip(&globals)
            .filter_map(|(global, buffer)| Some((global, buffer.as_ref()?)))
        {
            let mut written = buffer.write(0, &global.bytes).and(buffer.mark_written(0, buffer.size()));
            for relocation in &global.relocations {
                let target = globals[relocation.target.index()].as_ref().map_or(0, Buffer::address);
                written = written.and(buffer.write(
                    relocation.at as usize,
                    &target.wrapping_add_signed(relocation.offset).to_le_bytes(),
                ));
            }
            written.map_err(|_| {
                ProgramError::Invalid(format!("the value of `{}` is larger than its type", global.name))
            })?;
        }
        let local_memory_sizes = vec![OnceLock::new(); module.kernels.len()];
        Self(Arc::new(Loaded { module: module.into(), globals, local_memory_sizes, codes: Mutex::default() }))
            .within_limits()
    }

    fn within_limits(self) -> Result<Self, ProgramError> {
        let estimates = SizeEstimates::of(self.module());
        for (index, signature) in self.module().kernels.iter().enumerate() {
            if let Some(size) =
                signature.required_sub_group_size.filter(|&size| !Options::is_sub_group_size(size))
            {
                return Err(ProgramError::SubGroupSize(signature.name.clone(), size));
            }
            if let Some(limit_error) = estimates.limit_error(&Kernel { program: self.clone(), index }) {
                return Err(ProgramError::Limit(signature.name.clone(), limit_error));
            }
        }
        Ok(self)
    }

    /// The module.
    pub fn module(&self) -> &ir::Module {
        &self.0.module
    }

    pub(super) fn shared_module(&self) -> &Arc<ir::Module> {
        &self.0.module
    }

    /// The kernel that the host calls by this name.
    pub fn kernel(&self, symbol: &str) -> Option<Kernel> {
        let index = self.module().kernels.iter().position(|kernel| kernel.symbol == symbol)?;
        Some(Kernel { program: self.clone(), index })
    }

    /// The names and the memory of the variables in global memory, except those that start with pointers in them.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &Buffer)> {
        let globals = self.module().globals.values().zip(&self.0.globals);
        let variables = globals.filter(|(it, _)| {
            it.space == AddressSpace::Global && it.relocations.is_empty() && !it.name.is_empty()
        });
        variables.filter_map(|(global, buffer)| Some((global.name.as_str(), buffer.as_ref()?)))
    }

    pub(crate) fn global(&self, global: ir::GlobalId) -> Option<&Buffer> {
        self.0.globals[global.index()].as_ref()
    }
}

/// An entry point of a [`Program`].
#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    index: usize,
}

impl Kernel {
    /// A program that tries many local sizes must not fill the memory with their code.
    const MAX_KEPT_CODES: usize = 256;

    /// The program that it belongs to.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its name, parameters and attributes.
    pub fn signature(&self) -> &ir::Kernel {
        &self.program.module().kernels[self.index]
    }

    /// The work-items in each of its full sub-groups. Its attribute overrides the options.
    pub fn sub_group_size(&self, options: &Options) -> u32 {
        self.signature().required_sub_group_size.unwrap_or(options.sub_group_size)
    }

    /// The bytes of the `local` variables that it declares, not counting its arguments.
    pub fn local_memory_size(&self) -> u64 {
        *self.program.0.local_memory_sizes[self.index].get_or_init(|| self.sum_local_variables())
    }

    fn sum_local_variables(&self) -> u64 {
        let module = self.program.module();
        let instructions = self.functions().flat_map(|function| function.instructions.values());
        let named = instructions
            .filter_map(|it| if let ir::Op::GlobalAddress(global) = it.op { Some(global) } else { None });
        let globals = named.collect::<FxHashSet<_>>().into_iter().map(|global| &module.globals[global]);
        self.total_size(globals.filter(|global| global.space == AddressSpace::Local).map(|global| global.ty))
    }

    /// The bytes of private arrays and records that a work-item uses.
    pub fn private_memory_size(&self) -> u64 {
        let types =
            self.functions().flat_map(|function| function.variables.values()).map(|variable| variable.ty);
        self.total_size(types.filter(|&ty| self.program.module().types.value_type(ty).is_none()))
    }

    fn total_size(&self, types: impl Iterator<Item = ir::TypeId>) -> u64 {
        types.map(|ty| self.program.module().types.layout(ty).size).fold(0, u64::saturating_add)
    }

    /// Its own function, and all that it calls.
    fn functions(&self) -> impl Iterator<Item = &ir::Function> {
        let functions = &self.program.module().functions;
        let callees = |function: ir::FunctionId| {
            functions[function]
                .instructions
                .values()
                .filter_map(|it| if let ir::Op::Call(callee, _) = it.op { Some(callee) } else { None })
        };
        oclair_mir::ssa::reverse_postorder(self.signature().function, callees)
            .into_iter()
            .map(|function| &functions[function])
    }

    /// `module` is the program's own, or one that adds to it.
    #[doc(hidden)]
    pub fn compile(
        &self,
        module: &ir::Module,
        key: &SpecialisationKey,
        stop_points: StopPoints<'_>,
        deadline: Option<Instant>,
    ) -> Result<Code, LaunchError> {
        let mir = oclair_mir::pipeline::build(module, self.signature(), &key.mir, stop_points, deadline)?;
        oclair_sim::codegen::generate(mir, module, key, deadline)
    }

    pub(crate) fn code(
        &self,
        key: SpecialisationKey,
        deadline: Option<Instant>,
    ) -> Result<Arc<Code>, LaunchError> {
        let codes = || self.program.0.codes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = codes().get(&(self.index, key)) {
            return Ok(code.clone());
        }
        let code = Arc::new(self.compile(self.program.module(), &key, StopPoints::None, deadline)?);
        let mut codes = codes();
        if codes.len() >= Self::MAX_KEPT_CODES {
            codes.clear();
        }
        codes.insert((self.index, key), code.clone());
        Ok(code)
    }
}
