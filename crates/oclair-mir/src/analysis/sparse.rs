//! Sparse propagation, for the analyses that otherwise make passes over all the code.
//!
//! A pass takes a fact once round each loop. That is nearly always enough after two or three, but a loop that shifts
//! thousands of variables along would take a pass for each.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::ssa::{Cfg, Mir, Node, NodeId, SideTable};

/// The passes after which it pays to list the users of each value.
pub const DENSE_PASSES: usize = 4;

/// Calls `update` on each block parameter, and then on the users of each value for which it returns `true`, until
/// nothing changes. It also gets a parameter's position in its block.
pub fn settle(mir: &Mir, cfg: &Cfg, mut update: impl FnMut(NodeId, Option<usize>) -> bool) {
    let mut users = SideTable::<Node, SmallVec<[NodeId; 2]>>::default();
    let (mut positions, mut is_pending) =
        (SideTable::<Node, _>::default(), SideTable::<Node, bool>::default());
    let mut pending = VecDeque::new();
    for &block in &cfg.order {
        for (position, &parameter) in mir.blocks[block].parameters.iter().enumerate() {
            mir.passed_to(cfg, block, position).for_each(|value| users[value].push(parameter));
            (positions[parameter], is_pending[parameter]) = (Some(position as u32), true);
            pending.push_back(parameter);
        }
        for &node in &mir.blocks[block].nodes {
            mir[node].operands.iter().for_each(|&operand| users[operand].push(node));
        }
    }
    while let Some(node) = pending.pop_front() {
        is_pending[node] = false;
        if update(node, positions[node].map(|it| it as usize)) {
            pending.extend(users[node].iter().filter(|&&it| !std::mem::replace(&mut is_pending[it], true)));
        }
    }
}
