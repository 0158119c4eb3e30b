//! A value as a small expression over what is known when a launch starts, the work-item's ids and the turns of
//! counted loops, with the conditions under which it is used.

use super::{BlockId, Exit, Flow, Graph, Kind, LoopId, NodeId, Op, Primitive};

/// Larger expressions are seldom simple enough to be of use.
const MAX_VISITS: usize = 128;

/// Guards lie close to what they guard.
const MAX_DOMINATORS: usize = 16;

#[derive(Clone, Debug)]
pub struct Formula {
    /// Each comes after its operands, which it names by position.
    pub terms: Vec<Term>,
    pub value: usize,
    pub guards: Vec<Guard<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// A constant, an input or an id.
    Leaf(Op, Kind),
    /// On its first and its last operand, which has this kind.
    Apply(Primitive, Kind, [usize; 2]),
    /// How often a loop has turned. It goes on only while `start + turns * step` stands in this relation to both limits.
    Turns { kind: Kind, start: usize, step: usize, relation: Relation, limits: [usize; 2] },
}

/// A comparison that holds, if both sides are small enough for their signs not to matter.
#[derive(Clone, Copy, Debug)]
pub struct Guard<T> {
    pub relation: Relation,
    pub kind: Kind,
    pub sides: [T; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    LessEqual,
    Equal,
}

impl Formula {
    /// The value as the block `place` sees it. Gives `None` if it depends on memory or on other control flow.
    pub fn of(graph: &Graph, flow: &Flow, value: NodeId, place: BlockId) -> Option<Formula> {
        let mut builder = Builder {
            graph,
            flow,
            place,
            terms: Vec::new(),
            are_turning: Vec::new(),
            nodes: Vec::new(),
            loops: Vec::new(),
            visits: 0,
        };
        let value = builder.add(value)?;
        let dominators =
            std::iter::successors(Some(place), |&block| flow.dominator(block)).take(MAX_DOMINATORS);
        let guards = dominators.flat_map(|block| guards_on_entry(graph, flow, block));
        let guards = guards.filter_map(|Guard { relation, kind, sides: [a, b] }| {
            Some(Guard { relation, kind, sides: [builder.add(a)?, builder.add(b)?] })
        });
        let guards = guards.collect();
        Some(Formula { terms: builder.terms, value, guards })
    }
}

/// What holds in a block because a branch chose it.
fn guards_on_entry(graph: &Graph, flow: &Flow, block: BlockId) -> Vec<Guard<NodeId>> {
    use Primitive::*;
    let (mut guards, mut pending) = (Vec::new(), Vec::new());
    if let &[from] = flow.predecessors(block)
        && let Exit::Branch(condition, [then, _]) = graph.blocks[from].exit
    {
        pending.push((condition, block == then));
    }
    for _ in 0..MAX_VISITS {
        let Some((condition, holds)) = pending.pop() else { break };
        let (Op::Primitive(primitive), &[a, b]) = (graph[condition].op, &graph[condition].operands[..])
        else {
            continue;
        };
        let (relation, sides) = match (primitive, holds) {
            (And, true) | (Or, false) => {
                pending.extend([(a, holds), (b, holds)]);
                continue;
            }
            (Equal, true) | (NotEqual, false) => (Relation::Equal, [a, b]),
            (SignedLess | UnsignedLess, true) => (Relation::Less, [a, b]),
            (SignedLess | UnsignedLess, false) => (Relation::LessEqual, [b, a]),
            (SignedLessEqual | UnsignedLessEqual, true) => (Relation::LessEqual, [a, b]),
            (SignedLessEqual | UnsignedLessEqual, false) => (Relation::Less, [b, a]),
            _ => continue,
        };
        guards.push(Guard { relation, kind: graph[a].kind, sides });
    }
    guards
}

struct Builder<'a> {
    graph: &'a Graph,
    flow: &'a Flow,
    place: BlockId,
    terms: Vec<Term>,
    /// For each term, whether it depends on the turns of a loop.
    are_turning: Vec<bool>,
    /// The terms for nodes, and for the turns of loops.
    nodes: Vec<(NodeId, usize)>,
    loops: Vec<(LoopId, usize)>,
    visits: usize,
}

/// A parameter of a loop's header that gains the same in each turn.
struct Counter {
    of: LoopId,
    start: NodeId,
    step: NodeId,
}

impl Builder<'_> {
    fn add(&mut self, id: NodeId) -> Option<usize> {
        if let Some(&(_, known)) = self.nodes.iter().find(|&&(node, _)| node == id) {
            return Some(known);
        }
        self.visits += 1;
        let node = &self.graph[id];
        let term = match (node.op, &node.operands[..]) {
            _ if self.visits > MAX_VISITS => return None,
            (Op::Constant(_) | Op::Input(_) | Op::LocalId(_) | Op::GroupId(_), _) => {
                Term::Leaf(node.op, node.kind)
            }
            (Op::Primitive(primitive), &[a]) => Term::Apply(primitive, self.graph[a].kind, [self.add(a)?; 2]),
            (Op::Primitive(primitive), &[a, b]) => {
                Term::Apply(primitive, self.graph[b].kind, [self.add(a)?, self.add(b)?])
            }
            (Op::Parameter, _) => {
                let Counter { of, start, step } = self.counter(id)?;
                let gain = Term::Apply(Primitive::Mul, node.kind, [self.turns(of)?, self.add_step(step)?]);
                Term::Apply(Primitive::Add, node.kind, [self.add(start)?, self.push(gain)])
            }
            _ => return None,
        };
        let position = self.push(term);
        self.nodes.push((id, position));
        Some(position)
    }

    /// A step comes by the way back, where an inner loop's counter has gone past the turns that its term counts.
    fn add_step(&mut self, step: NodeId) -> Option<usize> {
        self.add(step).filter(|&term| !self.are_turning[term])
    }

    fn push(&mut self, term: Term) -> usize {
        self.are_turning.push(match term {
            Term::Leaf(..) => false,
            Term::Apply(.., operands) => operands.iter().any(|&operand| self.are_turning[operand]),
            Term::Turns { .. } => true,
        });
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn counter(&self, parameter: NodeId) -> Option<Counter> {
        let (graph, flow, header) = (self.graph, self.flow, self.graph[parameter].block);
        let of = flow
            .loops_around(header)
            .next()
            .filter(|&it| flow.loops[it].header == header && graph[parameter].op == Op::Parameter)?;
        let mut passed = graph.passed_for(flow, parameter);
        // Predecessors stand in the order of the blocks, so the way in comes before the way back.
        let (start, next, None) = (passed.next()?, passed.next()?, passed.next()) else { return None };
        match graph.as_primitive(next, Primitive::Add)? {
            [same, step] | [step, same] if same == parameter => Some(Counter { of, start, step }),
            _ => None,
        }
    }

    /// The turns are bounded only past the test in the loop's header.
    fn turns(&mut self, id: LoopId) -> Option<usize> {
        if let Some(&(_, known)) = self.loops.iter().find(|&&(known, _)| known == id) {
            return Some(known);
        }
        let (graph, flow, header) = (self.graph, self.flow, self.flow.loops[id].header);
        let Exit::Branch(_, [then, otherwise]) = graph.blocks[header].exit else { return None };
        if !flow.holds(id, self.place)
            || self.place == header
            || flow.holds(id, then) == flow.holds(id, otherwise)
        {
            return None;
        }
        let body = if flow.holds(id, then) { then } else { otherwise };
        let term = guards_on_entry(graph, flow, body).into_iter().find_map(
            |Guard { relation, sides: [tested, limit], .. }| {
                let extends =
                    matches!(graph[tested].op, Op::Primitive(Primitive::SignExtend | Primitive::ZeroExtend));
                let tested = if extends { graph[tested].operands[0] } else { tested };
                let Counter { start, step, .. } =
                    self.counter(tested).filter(|it| it.of == id && relation != Relation::Equal)?;
                let least = [Primitive::SignedMin, Primitive::UnsignedMin]
                    .into_iter()
                    .find_map(|it| graph.as_primitive(limit, it));
                let [first, second] = least.unwrap_or([limit; 2]);
                let (start, step, limits) =
                    (self.add(start)?, self.add_step(step)?, [self.add(first)?, self.add(second)?]);
                Some(Term::Turns { kind: graph[tested].kind, start, step, relation, limits })
            },
        )?;
        let position = self.push(term);
        self.loops.push((id, position));
        Some(position)
    }
}
