//! Inserts trace points, if the launch is traced.

use oclair_ir as ir;

use super::Lowerer;
use crate::ssa::{BlockId, Op, Site};
use crate::ssa::{TracePoint, TracedBlock};

impl Lowerer<'_> {
    pub(super) fn trace(&mut self, trace: TracePoint) {
        if self.spec.is_traced {
            self.builder.effect(Op::Trace(trace), &[]);
        }
    }

    /// Traces the traced block that starts at a position in a block, if one does.
    pub(super) fn trace_block(&mut self, function: ir::FunctionId, block: ir::BlockId, position: usize) {
        if self.spec.is_traced
            && let Some(traced) = TracedBlock::starting(self.module, function, block, position)
        {
            self.trace(TracePoint::TracedBlock(traced));
        }
    }

    /// Traces the end of a block. Each edge of a branch or a switch gets a block that traces it.
    pub(super) fn trace_terminator(
        &mut self,
        function: ir::FunctionId,
        block: ir::BlockId,
        targets: &mut [BlockId],
    ) {
        let source = &self.module.functions[function].blocks[block];
        self.trace_block(function, block, source.instructions.len());
        if let ir::Terminator::Unreachable = source.terminator {
            self.trace(TracePoint::End);
        }
        if !self.spec.is_traced || targets.len() < 2 {
            return;
        }
        let from = self.builder.block;
        let site = self.builder.mir.sites.push(Site { span: source.span, function, caller: None });
        for (target, arm) in targets.iter_mut().zip(0..) {
            self.builder.block = self.builder.mir.add_block();
            let onward = std::mem::replace(target, self.builder.block);
            self.trace(TracePoint::Arm(function, block, arm));
            self.builder.jump(onward, Some(site));
        }
        self.builder.block = from;
    }
}
