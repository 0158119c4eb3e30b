//! Renumbers the nodes densely, if a third or more are no longer in use. On a large kernel, cache misses
//! dominate the passes' time.

use oclair_ir::Arena;

use crate::ssa::{Block, Cfg, Mir, Node, NodeId, SideTable};

/// Needs SSA form, since it drops the variables.
pub fn compact(mir: &mut Mir, cfg: &Cfg) {
    let blocks = cfg.order.iter().map(|&block| &mir.blocks[block]);
    let used = blocks.flat_map(|block| block.parameters.iter().chain(&block.nodes));
    if 3 * used.clone().count() > 2 * mir.nodes.len() {
        return;
    }
    let (mut nodes, mut numbers) = (Arena::default(), SideTable::<Node, Option<NodeId>>::default());
    used.for_each(|&node| numbers[node] = Some(nodes.push(mir.nodes[node].clone())));
    (mir.nodes, mir.variables) = (nodes, Arena::default());
    let renumber = |node| numbers[node].expect("a node that is used is in a block");
    mir.renumber_leaves(renumber);
    for &block in &cfg.order {
        let Block { parameters, nodes, .. } = &mut mir.blocks[block];
        parameters.iter_mut().chain(nodes).for_each(|node| *node = renumber(*node));
        mir.replace_operands(block, renumber);
    }
}
