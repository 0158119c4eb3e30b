//! Lets the barrier checker tell one iteration of a loop from another.

use oclair_ir::{BinaryOp, Scalar};

use crate::ssa::{Builder, Cfg, Loop, Mir, Op, ScalarBuilder, SideTable, VariableId};

/// Gives each meeting one more operand for each loop around it, outermost first: how often that has turned.
/// Runs before SSA form, on tidy loops.
pub fn count_iterations(mir: &mut Mir) {
    let cfg = Cfg::of(mir);
    let meets: Vec<_> =
        mir.nodes_in(&cfg).filter(|&node| matches!(mir[node].op, Op::Collective(..))).collect();
    let mut build = Builder { mir: std::mem::replace(mir, Mir::new()), block: Mir::PROLOGUE };
    let mut counters = SideTable::<Loop, Option<VariableId>>::default();
    for meet in meets {
        let block = build.mir[meet].block;
        for around in cfg.loops_around(block).collect::<Vec<_>>().into_iter().rev() {
            let counter = *counters[around].get_or_insert_with(|| {
                let zero = build.bits(Scalar::UInt, 0);
                let counter = build.variable(zero.node);
                build.block = cfg.preheader(around);
                build.set(counter, zero.node);
                build.block = cfg.latch(around);
                let turns = build.get(counter, Scalar::UInt);
                let next = build.with_constant(BinaryOp::Add, turns, 1);
                build.set(counter, next.node);
                counter
            });
            build.block = block;
            let turns = build.get(counter, Scalar::UInt).node;
            build.mir.blocks[block].nodes.rotate_right(1);
            build.mir.nodes[meet].operands.push(turns);
        }
    }
    *mir = build.mir;
}
