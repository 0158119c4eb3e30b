//! Gives every cycle one header, with one way in and one way back.

use oclair_ir::Scalar;

use crate::graph::{Block, BlockId, Builder, Emit, Exit, Flow, Graph, Table};

/// Runs before SSA form, while jumps pass no values.
pub fn tidy(graph: &mut Graph) {
    let mut flow = Flow::of(graph);
    while let Some(header) = flow.irreducible {
        *graph = close_side_doors(std::mem::replace(graph, Graph::new()), &flow, header);
        flow = Flow::of(graph);
    }
    for (id, header) in flow.loops.iter().map(|(id, it)| (id, it.header)) {
        let (back, entering): (Vec<_>, Vec<_>) =
            flow.predecessors(header).iter().partition(|&&from| flow.holds(id, from));
        for sources in [back, entering].into_iter().filter(|sources| sources.len() > 1) {
            let site = graph.blocks[sources[0]].site;
            let funnel = graph.blocks.push(Block { exit: Exit::jump(header), site, ..Block::default() });
            sources.into_iter().for_each(|source: BlockId| graph.blocks[source].exit = Exit::jump(funnel));
        }
    }
}

/// Puts a new header before the cycle through `header`. Each way in notes where it was going, and the new
/// header sends it there.
fn close_side_doors(graph: Graph, flow: &Flow, header: BlockId) -> Graph {
    let mut is_member = Table::<Block, bool>::default();
    let mut members = vec![header];
    is_member[header] = true;
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        next += 1;
        for &from in flow.predecessors(member) {
            if flow.position(from) > flow.position(header) && !std::mem::replace(&mut is_member[from], true) {
                members.push(from);
            }
        }
    }

    let mut build = Builder { graph, block: header };
    let zero = build.bits(Scalar::UInt, 0);
    let destination = build.variable(zero.node);
    let dispatcher = build.graph.add_block();
    let mut doors = Vec::new();
    for (&member, number) in members.iter().zip(0..) {
        for &from in flow.predecessors(member).iter().filter(|&&from| member == header || !is_member[from]) {
            build.block = from;
            let value = build.bits(Scalar::UInt, number);
            build.set(destination, value.node);
            build.graph.blocks[from].exit = Exit::jump(dispatcher);
            doors.push((number, member));
        }
    }
    doors.dedup();
    build.block = dispatcher;
    let selector = build.get(destination, Scalar::UInt);
    build.switch(selector, &doors[1..], header, build.graph.blocks[header].site);
    build.graph
}
