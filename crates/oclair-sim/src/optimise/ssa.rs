//! Turns variables into values and block parameters, by dominance frontiers (Cytron et al., 1991).

use smallvec::SmallVec;

use crate::graph::{Aliases, Block, BlockId, Exit, Flow, Graph, NodeId, Op, Table, Variable, VariableId};

pub fn construct(graph: &mut Graph, flow: &Flow) {
    let meeting = place_parameters(graph, flow);
    let mut current = Table::<Variable, Option<NodeId>>::default();
    let mut aliases = Aliases::default();
    // What to put back on leaving each block of the dominator tree.
    let mut undo: Vec<(BlockId, VariableId, Option<NodeId>)> = Vec::new();
    for block in flow.dominator_preorder() {
        while let Some((_, variable, before)) = undo.pop_if(|(set_in, ..)| !flow.dominates(*set_in, block)) {
            current[variable] = before;
        }
        for &(variable, parameter) in &meeting[block] {
            undo.push((block, variable, current[variable].replace(parameter)));
        }
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&node| {
            match graph[node].op {
                Op::Get(variable) => {
                    aliases.insert(node, current[variable].unwrap_or(graph.variables[variable].initial))
                }
                Op::Set(variable) => {
                    undo.push((
                        block,
                        variable,
                        current[variable].replace(aliases.resolve(graph[node].operands[0])),
                    ));
                }
                _ => return true,
            }
            false
        });
        graph.blocks[block].nodes = nodes;
        graph.replace_operands(block, |operand| aliases.resolve(operand));
        if let Exit::Jump(target, arguments) = &mut graph.blocks[block].exit {
            let value = |&(variable, _): &(VariableId, _)| {
                current[variable].unwrap_or(graph.variables[variable].initial)
            };
            arguments.extend(meeting[*target].iter().map(value));
        }
    }
}

/// Adds a parameter wherever two values of a variable meet, and says which.
fn place_parameters(graph: &mut Graph, flow: &Flow) -> Table<Block, Vec<(VariableId, NodeId)>> {
    let mut set_in = Table::<Variable, SmallVec<[BlockId; 2]>>::default();
    let mut crosses_blocks = Table::<Variable, bool>::default();
    for &block in &flow.order {
        for &node in &graph.blocks[block].nodes {
            match graph[node].op {
                Op::Get(variable) => crosses_blocks[variable] |= set_in[variable].last() != Some(&block),
                Op::Set(variable) if set_in[variable].last() != Some(&block) => set_in[variable].push(block),
                _ => {}
            }
        }
    }

    let frontiers = flow.frontiers();
    let mut meeting = Table::<Block, Vec<(VariableId, NodeId)>>::default();
    for variable in graph.variables.ids().filter(|&variable| crosses_blocks[variable]) {
        let kind = graph[graph.variables[variable].initial].kind;
        let mut pending = std::mem::take(&mut set_in[variable]);
        while let Some(block) = pending.pop() {
            for &frontier in &frontiers[block] {
                if meeting[frontier].last().is_none_or(|&(last, _)| last != variable) {
                    meeting[frontier].push((variable, graph.add_parameter(frontier, kind)));
                    pending.push(frontier);
                }
            }
        }
    }
    meeting
}
