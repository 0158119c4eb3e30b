//! What is computed once for each function, however often it is inlined.

use oclair_ir::{self as ir, Op};

use crate::ssa::{SideTable, reverse_postorder};

pub struct FunctionInfo {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<ir::BlockId>,
    /// Whether a variable's address escapes: whether it is used for more than loading and storing all of it.
    pub is_in_memory: SideTable<ir::Variable, bool>,
    /// The variables in memory that become new objects in each block, with the positions where they do.
    pub entries: SideTable<ir::Block, Vec<(usize, ir::VariableId)>>,
}

impl FunctionInfo {
    pub fn new(module: &ir::Module, function: &ir::Function) -> FunctionInfo {
        let order =
            reverse_postorder(ir::Function::ENTRY, |block| function.blocks[block].terminator.successors());
        let mut is_in_memory = SideTable::<ir::Variable, bool>::default();
        let mut note_use = |value: ir::Value, accessed_as: Option<ir::ValueType>| {
            if let Op::VariableAddress(variable) = function.instructions[value].op {
                is_in_memory[variable] |=
                    accessed_as != module.types.value_type(function.variables[variable].ty);
            }
        };
        for block in order.iter().map(|&block| &function.blocks[block]) {
            for instruction in block.instructions.iter().map(|&value| &function.instructions[value]) {
                match instruction.op {
                    Op::Load { pointer, .. } => note_use(pointer, Some(instruction.ty)),
                    Op::Store { pointer, value, .. } => {
                        note_use(pointer, Some(function.instructions[value].ty));
                        note_use(value, None);
                    }
                    ref op => op.operands().into_iter().for_each(|operand| note_use(operand, None)),
                }
            }
            block.terminator.operand().into_iter().for_each(|operand| note_use(operand, None));
        }
        let mut entries = SideTable::<ir::Block, Vec<_>>::default();
        for (id, variable) in function.variables.iter().filter(|&(id, _)| is_in_memory[id]) {
            let entry = variable.lifetime.as_ref().map_or(Some((ir::Function::ENTRY, 0)), |it| it.entry);
            entry.into_iter().for_each(|(block, position)| entries[block].push((position, id)));
        }
        FunctionInfo { order, is_in_memory, entries }
    }
}
