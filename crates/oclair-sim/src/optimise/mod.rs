//! Passes over the graph. None adds, moves or drops a defect, a barrier, or an access that others can see.

mod blocks;
mod dead;
mod facts;
mod hoist;
mod loops;
mod promote;
mod rules;
mod select;
mod simplify;
mod ssa;
mod unroll;

use oclair_ir as ir;

pub use self::dead::remove_dead_nodes;
pub use self::facts::Facts;
pub use self::hoist::hoist;
use crate::graph::{Flow, Graph};
use crate::shape::Shape;
use crate::{Engine, checks};

/// Each round can open the way for another; real kernels settle in two or three, and as many for each level
/// of loops that is unrolled.
const MAX_ROUNDS: usize = 24;

/// Puts a new graph in SSA form with tidy loops, and unless it is for the reference engine, makes it fast.
pub fn optimise(graph: &mut Graph, module: &ir::Module, shape: &Shape) {
    loops::tidy(graph);
    if shape.checks.barriers {
        checks::barriers::count_turns(graph);
    }
    ssa::construct(graph, &Flow::of(graph));
    // A traced launch shows its private accesses too.
    improve(graph, module, shape, !shape.is_traced, shape.checks.uninitialized);
    // Shadows come once there is little left to shadow, and then get the same treatment.
    if shape.checks.uninitialized {
        checks::unset::instrument(graph, shape);
        improve(graph, module, shape, false, false);
    }
}

fn improve(graph: &mut Graph, module: &ir::Module, shape: &Shape, promotes: bool, awaits_shadows: bool) {
    remove_dead_nodes(graph, &Flow::of(graph));
    if shape.engine == Engine::Reference {
        return;
    }
    let mut room = unroll::MAX_GROWTH;
    for _ in 0..MAX_ROUNDS {
        let flow = blocks::clean(graph);
        graph.compact(&flow);
        let mut changed = simplify::simplify(graph, &flow, shape);
        let flow = Flow::of(graph);
        remove_dead_nodes(graph, &flow);
        if promotes && promote::promote(graph, &flow, module) {
            ssa::construct(graph, &flow);
            changed = true;
        }
        changed |= select::form_selects(graph, &flow, awaits_shadows);
        if promotes && !changed && unroll::unroll(graph, &Flow::of(graph), &mut room) {
            ssa::construct(graph, &Flow::of(graph));
            changed = true;
        }
        if !changed {
            break;
        }
    }
    blocks::clean(graph);
}
