//! Replaces a branch round a little arithmetic by doing both sides and choosing, which needs no masks.

use crate::checks::unset::decided;
use crate::graph::{Exit, Flow, Graph, Kind, Op, Primitive};

/// The most operations and choices that cost less than parting the lanes and joining them again.
const MAX_COST: usize = 8;

/// Says whether it replaced any. `awaits_shadows` is for a graph that is yet to be checked for unset values.
pub fn form_selects(graph: &mut Graph, flow: &Flow, awaits_shadows: bool) -> bool {
    let mut changed = false;
    for &block in &flow.order {
        let Exit::Branch(condition, sides) = graph.blocks[block].exit else { continue };
        let [then, otherwise] = sides.map(|side| &graph.blocks[side]);
        let (Exit::Jump(target, if_true), Exit::Jump(other, if_false)) = (&then.exit, &otherwise.exit) else {
            continue;
        };
        let nodes = then.nodes.iter().chain(&otherwise.nodes);
        let work = nodes.clone().filter(|&&node| !matches!(graph[node].op, Op::Decide(_)));
        let cost = work.clone().count() + if_true.iter().zip(if_false).filter(|(a, b)| a != b).count();
        if target != other || cost > MAX_COST || !work.clone().all(|&node| graph[node].op.is_cheap()) {
            continue;
        }
        let (target, nodes): (_, Vec<_>) = (*target, nodes.copied().collect());
        let choices: Vec<_> = if_true.iter().copied().zip(if_false.iter().copied()).collect();
        for node in nodes {
            // A decision still counts only in the lanes that would have come to it.
            if let Op::Decide(_) = graph[node].op {
                let (guard, never) = (graph[node].operands[1], graph.constant(Kind::Bool, 0));
                let guards = if graph[node].block == sides[0] {
                    [condition, guard, never]
                } else {
                    [condition, never, guard]
                };
                graph.nodes[node].operands[1] =
                    graph.append(block, Op::Primitive(Primitive::Select), Kind::Bool, &guards);
            }
            graph.nodes[node].block = block;
            graph.blocks[block].nodes.push(node);
        }
        let condition =
            if awaits_shadows { graph.append(block, decided(), Kind::Bool, &[condition]) } else { condition };
        let choose = |(a, b)| {
            if a == b {
                a
            } else {
                graph.append(block, Op::Primitive(Primitive::Select), graph[a].kind, &[condition, a, b])
            }
        };
        let arguments = choices.into_iter().map(choose).collect();
        graph.blocks[block].exit = Exit::Jump(target, arguments);
        changed = true;
    }
    changed
}
