//! Leaves traces of the source in the MIR, if the launch is traced.

use oclair_ir as ir;

use super::Lowerer;
use crate::ssa::{BlockId, Op, Site};
use crate::ssa::{TracePoint, TracedBlock};

impl Lowerer<'_> {
    pub(super) fn trace(&mut self, trace: TracePoint) {
        if self.key.is_traced {
            self.build.effect(Op::Trace(trace), &[]);
        }
    }

    /// Traces the stretch that starts at a position in a block, if one does.
    pub(super) fn trace_stretch(&mut self, function: ir::FunctionId, block: ir::BlockId, position: usize) {
        if self.key.is_traced
            && let Some(stretch) = TracedBlock::starting(self.module, function, block, position)
        {
            self.trace(TracePoint::TracedBlock(stretch));
        }
    }

    /// Traces the end of a block. Where there is a choice, each target becomes a block that says it was chosen.
    pub(super) fn trace_exit(
        &mut self,
        function: ir::FunctionId,
        block: ir::BlockId,
        targets: &mut [BlockId],
    ) {
        let source = &self.module.functions[function].blocks[block];
        self.trace_stretch(function, block, source.instructions.len());
        if let ir::Terminator::Unreachable = source.terminator {
            self.trace(TracePoint::End);
        }
        if !self.key.is_traced || targets.len() < 2 {
            return;
        }
        let from = self.build.block;
        let site = self.build.mir.sites.push(Site { span: source.span, function, caller: None });
        for (target, arm) in targets.iter_mut().zip(0..) {
            self.build.block = self.build.mir.add_block();
            let onward = std::mem::replace(target, self.build.block);
            self.trace(TracePoint::Arm(function, block, arm));
            self.build.jump(onward, Some(site));
        }
        self.build.block = from;
    }
}
