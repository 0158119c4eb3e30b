//! Removes needless parameters, and joins blocks that always follow each other.

use crate::graph::{Aliases, BlockId, Exit, Flow, Graph, NodeId};

/// Gives the flow of the cleaned graph.
pub fn clean(graph: &mut Graph) -> Flow {
    let flow = Flow::of(graph);
    let mut aliases = Aliases::default();
    while remove_trivial_parameters(graph, &flow, &mut aliases) {}
    for &block in &flow.order {
        graph.replace_operands(block, |operand| aliases.resolve(operand));
    }
    for &block in &flow.order[1..] {
        while let Exit::Jump(next, _) = graph.blocks[block].exit
            && flow.predecessors(next).len() == 1
        {
            let next = std::mem::take(&mut graph.blocks[next]);
            next.nodes.iter().for_each(|&node| graph.nodes[node].block = block);
            let joined = &mut graph.blocks[block];
            joined.nodes.extend(next.nodes);
            (joined.exit, joined.site) = (next.exit, next.site);
        }
    }
    Flow::of(graph)
}

/// Removes the parameters that only ever get one other value, and says whether there were any.
fn remove_trivial_parameters(graph: &mut Graph, flow: &Flow, aliases: &mut Aliases) -> bool {
    let mut changed = false;
    for &block in &flow.order {
        for (position, &parameter) in graph.blocks[block].parameters.iter().enumerate() {
            let passed = flow
                .predecessors(block)
                .iter()
                .map(|&from| aliases.resolve(graph.blocks[from].exit.operands()[position]));
            if let Some(value) = the_only(passed.filter(|&value| value != parameter)) {
                aliases.insert(parameter, value);
                changed = true;
            }
        }
        retain_parameters(graph, flow, block, |parameter| aliases.resolve(parameter) == parameter);
    }
    changed
}

/// The value that all of `values` are, if there is one.
pub fn the_only(mut values: impl Iterator<Item = NodeId>) -> Option<NodeId> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

/// Drops parameters of a block, and what its predecessors pass for them.
pub fn retain_parameters(graph: &mut Graph, flow: &Flow, block: BlockId, is_kept: impl Fn(NodeId) -> bool) {
    if graph.blocks[block].parameters.iter().all(|&parameter| is_kept(parameter)) {
        return;
    }
    let parameters = std::mem::take(&mut graph.blocks[block].parameters);
    for &from in flow.predecessors(block) {
        if let Exit::Jump(_, arguments) = &mut graph.blocks[from].exit {
            let mut parameters = parameters.iter();
            arguments.retain(|_| parameters.next().is_some_and(|&parameter| is_kept(parameter)));
        }
    }
    graph.blocks[block].parameters = parameters.into_iter().filter(|&parameter| is_kept(parameter)).collect();
}
