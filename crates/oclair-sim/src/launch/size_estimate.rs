//! How large a kernel may be, and a quick look at a program that tells if one is larger. `docs/limits.md`
//! states the limits.

use oclair_ir::{self as ir, AddressSpace, Op};
use oclair_mir::lower::MAX_OPERATIONS;
use oclair_mir::ssa::{SideTable, reverse_postorder};

use super::program::Kernel;
use crate::config::limits::{LimitError, MAX_CALL_DEPTH, MAX_LOCAL_BYTES, MAX_PRIVATE_BYTES};

/// What a function comes to with all that it calls.
#[derive(Clone, Copy, Default)]
struct Extent {
    operations: usize,
    call_depth: usize,
}

/// What is known of a whole module, so that many kernels which share functions cost no more than one.
pub struct Survey {
    extents: SideTable<ir::Function, Extent>,
    /// The sizes of the variables of all kernels together.
    private_bytes: u64,
    local_bytes: u64,
}

impl Survey {
    pub fn of(module: &ir::Module) -> Self {
        // The id after the last function's stands for the host, which calls the kernels.
        let host = ir::FunctionId::new(module.functions.len());
        let callees = |caller| -> Vec<_> {
            if caller == host {
                return module.kernels.iter().map(|kernel| kernel.function).collect();
            }
            module.functions[caller].instructions.values().filter_map(callee).collect()
        };
        let mut extents = SideTable::default();
        for &function in reverse_postorder(host, callees)[1..].iter().rev() {
            extents[function] = extent(&module.functions[function], &extents);
        }
        let size = |ty| module.types.layout(ty).size;
        let private = module.functions.values().flat_map(|function| function.variables.values());
        let local = module.globals.values().filter(|global| global.space == AddressSpace::Local);
        Self {
            extents,
            private_bytes: private.map(|variable| size(variable.ty)).fold(0, u64::saturating_add),
            local_bytes: local.map(|global| size(global.ty)).fold(0, u64::saturating_add),
        }
    }

    /// The count of operations is an estimate, which is low for built-in functions, so a launch checks again.
    pub fn limit_error(&self, kernel: &Kernel) -> Option<LimitError> {
        let extent = self.extents[kernel.signature().function];
        if extent.call_depth > MAX_CALL_DEPTH {
            Some(LimitError::CallDepth)
        } else if extent.operations > MAX_OPERATIONS {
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

fn extent(function: &ir::Function, extents: &SideTable<ir::Function, Extent>) -> Extent {
    let mut total = Extent::default();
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
                    total.call_depth = total.call_depth.max(extents[callee].call_depth + 1);
                    extents[callee].operations
                }
                _ => instruction.ty.width().max(1).into(),
            };
            total.operations = total.operations.saturating_add(own);
        }
        total.operations = total.operations.saturating_add(1);
    }
    total
}
