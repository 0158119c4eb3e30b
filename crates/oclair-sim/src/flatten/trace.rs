//! Leaves traces of the source in the graph, if the launch is traced.

use oclair_ir as ir;

use super::Flattener;
use crate::graph::{BlockId, Op, Site};
use crate::trace::{Stretch, Trace};

impl Flattener<'_> {
    pub(super) fn trace(&mut self, trace: Trace) {
        if self.shape.is_traced {
            self.build.effect(Op::Trace(trace), &[]);
        }
    }

    /// Traces the stretch that starts at a position in a block, if one does.
    pub(super) fn trace_stretch(&mut self, function: ir::FunctionId, block: ir::BlockId, position: usize) {
        if self.shape.is_traced
            && let Some(stretch) = Stretch::starting(self.module, function, block, position)
        {
            self.trace(Trace::Stretch(stretch));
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
            self.trace(Trace::End);
        }
        if !self.shape.is_traced || targets.len() < 2 {
            return;
        }
        let from = self.build.block;
        let site = self.build.graph.sites.push(Site { span: source.span, function, caller: None });
        for (target, arm) in targets.iter_mut().zip(0..) {
            self.build.block = self.build.graph.add_block();
            let onward = std::mem::replace(target, self.build.block);
            self.trace(Trace::Arm(function, block, arm));
            self.build.jump(onward, Some(site));
        }
        self.build.block = from;
    }
}
