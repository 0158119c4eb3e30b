//! The points of the source that a traced launch reports.

use oclair_ir as ir;

/// A point that lanes pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TracePoint {
    Begin,
    End,
    TracedBlock(TracedBlock),
    /// A block is left for the successor at this position.
    Arm(ir::FunctionId, ir::BlockId, u32),
}

/// Instructions that run together: a block, cut before each statement and after each call. The block's
/// terminator counts as its last instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TracedBlock {
    pub function: ir::FunctionId,
    pub block: ir::BlockId,
    pub start: u32,
}

impl TracedBlock {
    /// The traced block that starts at a position in a block, if one does.
    pub fn starting(
        module: &ir::Module,
        function: ir::FunctionId,
        block: ir::BlockId,
        position: usize,
    ) -> Option<Self> {
        let traced = Self { function, block, start: position as u32 };
        let op = |position| traced.instruction(module, position).map(|it| &it.op);
        let starts = position == 0
            || matches!(op(position), Some(ir::Op::Statement))
            || matches!(op(position - 1), Some(ir::Op::Call(..)));
        starts.then_some(traced)
    }

    pub fn instruction(self, module: &ir::Module, position: usize) -> Option<&ir::Instruction> {
        let function = &module.functions[self.function];
        function.blocks[self.block].instructions.get(position).map(|&value| &function.instructions[value])
    }

    /// The statement that it starts, if it starts one.
    pub fn statement(self, module: &ir::Module) -> Option<ir::Span> {
        let first = self.instruction(module, self.start as usize)?;
        matches!(first.op, ir::Op::Statement).then_some(first.span)
    }
}
