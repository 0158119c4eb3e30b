//! Lets the barrier checker tell one iteration of a loop from another.

use oclair_ir::{BinaryOp, Scalar};

use crate::ssa::{Builder, Cfg, Loop, Mir, Op, ScalarBuilder, SideTable, VariableId};

/// Gives each collective one more operand for each enclosing loop, outermost first: its iteration count.
/// Runs before SSA form, on canonical loops.
pub fn count_iterations(mir: &mut Mir, cfg: &Cfg) {
    let collectives: Vec<_> =
        mir.nodes_in(cfg).filter(|&node| matches!(mir[node].op, Op::Collective(..))).collect();
    let mut builder = Builder { mir: std::mem::take(mir), block: Mir::PROLOGUE };
    let mut counters = SideTable::<Loop, Option<VariableId>>::default();
    for collective in collectives {
        let block = builder.mir[collective].block;
        for around in cfg.loops_around(block).collect::<Vec<_>>().into_iter().rev() {
            let counter = *counters[around].get_or_insert_with(|| {
                let zero = builder.bits(Scalar::UInt, 0);
                let counter = builder.variable(zero.node);
                builder.block = cfg.preheader(around);
                builder.set(counter, zero.node);
                builder.block = cfg.latch(around);
                let count = builder.get(counter, Scalar::UInt);
                let next = builder.with_constant(BinaryOp::Add, count, 1);
                builder.set(counter, next.node);
                counter
            });
            builder.block = block;
            let count = builder.get(counter, Scalar::UInt).node;
            builder.mir.blocks[block].nodes.rotate_right(1);
            builder.mir.nodes[collective].operands.push(count);
        }
    }
    *mir = builder.mir;
}
