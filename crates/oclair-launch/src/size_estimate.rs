//! A quick estimate of each kernel's size, so that one past the limits is refused when its program is built.

use oclair_ir::{self as ir, AddressSpace, Op};
use oclair_mir::lower::MAX_OPERATIONS;
use oclair_mir::ssa::{SideTable, reverse_postorder};

use crate::program::Kernel;
use oclair_sim::limits::{LimitError, MAX_CALL_DEPTH, MAX_LOCAL_BYTES, MAX_PRIVATE_BYTES};

/// The size of a function once all its calls are inlined.
#[derive(Clone, Copy, Default)]
struct InlinedSize {
    operations: usize,
    call_depth: usize,
}

/// Computed once for a module, so that kernels that share functions do not repeat the work.
pub struct SizeEstimates {
    inlined_sizes: SideTable<ir::Function, InlinedSize>,
    /// The sizes of the variables of all kernels together.
    private_bytes: u64,
    local_bytes: u64,
}

impl SizeEstimates {
    pub fn of(module: &ir::Module) -> Self {
        // The id after the last function's stands for the host, which calls the kernels.
        let host = ir::FunctionId::new(module.functions.len());
        let callees = |caller| -> Vec<_> {
            if caller == host {
                return module.kernels.iter().map(|kernel| kernel.function).collect();
            }
            module.functions[caller].instructions.values().filter_map(callee).collect()
        };
        let mut inlined_sizes = SideTable::default();
        for &function in reverse_postorder(host, callees)[1..].iter().rev() {
            inlined_sizes[function] = inlined_size(&module.functions[function], &inlined_sizes);
        }
        let size = |ty| module.types.layout(ty).size;
        let private = module.functions.values().flat_map(|function| function.variables.values());
        let local = module.globals.values().filter(|global| global.space == AddressSpace::Local);
        Self {
            inlined_sizes,
            private_bytes: private.map(|variable| size(variable.ty)).fold(0, u64::saturating_add),
            local_bytes: local.map(|global| size(global.ty)).fold(0, u64::saturating_add),
        }
    }

    /// The count of operations is an estimate, which is low for built-in functions, so a launch checks again.
    pub fn limit_error(&self, kernel: &Kernel) -> Option<LimitError> {
        let inlined_size = self.inlined_sizes[kernel.signature().function];
        if inlined_size.call_depth > MAX_CALL_DEPTH {
            Some(LimitError::CallDepth)
        } else if inlined_size.operations > MAX_OPERATIONS {
            Some(LimitError::Operations)
        } else if self.private_bytes > MAX_PRIVATE_BYTES && kernel.private_memory_size() > MAX_PRIVATE_BYTES {
            Some(LimitError::PrivateMemory)
        } else if self.local_bytes > MAX_LOCAL_BYTES && kernel.local_memory_size() > MAX_LOCAL_BYTES {
            Some(LimitError::LocalMemory)
        } else {
            None
        }
    }
}

fn callee(instruction: &ir::Instruction) -> Option<ir::FunctionId> {
    if let Op::Call(callee, _) = instruction.op { Some(callee) } else { None }
}

fn inlined_size(
    function: &ir::Function,
    inlined_sizes: &SideTable<ir::Function, InlinedSize>,
) -> InlinedSize {
    let mut total = InlinedSize::default();
    if function.blocks.is_empty() {
        return total;
    }
    let reached =
        reverse_postorder(ir::Function::ENTRY, |block| function.blocks[block].terminator.successors());
    for block in reached.into_iter().map(|block| &function.blocks[block]) {
        for instruction in block.instructions.iter().map(|&value| &function.instructions[value]) {
            let own = match instruction.op {
                Op::Statement
                | Op::VariableAddress(_)
                | Op::Constant(_)
                | Op::Parameter(_)
                | Op::Swizzle(..)
                | Op::Compose(_) => 0,
                Op::Call(callee, _) => {
                    total.call_depth = total.call_depth.max(inlined_sizes[callee].call_depth + 1);
                    inlined_sizes[callee].operations
                }
                _ => instruction.ty.width().max(1).into(),
            };
            total.operations = total.operations.saturating_add(own);
        }
        total.operations = total.operations.saturating_add(1);
    }
    total
}
