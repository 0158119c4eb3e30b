//! Folds constants and branches, applies the [rules](super::rules), and shares equal values.

use rustc_hash::FxHashMap;

use super::Facts;
use super::blocks::the_only;
use crate::graph::{
    Aliases, Block, BlockId, Exit, Flow, Graph, Kind, NodeId, Op, Operands, Primitive, Table, place,
};
use crate::shape::Shape;

/// Says whether the flow or a value that goes round a loop changed, so that another pass may find more.
pub fn simplify(graph: &mut Graph, flow: &Flow, shape: &Shape) -> bool {
    let mut simplifier = Simplifier {
        graph,
        flow,
        facts: Facts::new(shape),
        block: Graph::PROLOGUE,
        available: FxHashMap::default(),
        aliases: Aliases::default(),
        depth: 0,
    };
    let mut is_reached = Table::<Block, bool>::default();
    is_reached[Graph::PROLOGUE] = true;
    let mut changed = false;
    for &block in &flow.order {
        if is_reached[block] {
            simplifier.block = block;
            changed |= simplifier.parameters(&is_reached);
            for node in std::mem::take(&mut simplifier.graph.blocks[block].nodes) {
                simplifier.node(node);
            }
            changed |= simplifier.exit();
            simplifier.graph.blocks[block].exit.successors().iter().for_each(|&next| is_reached[next] = true);
        }
    }
    changed
}

pub(super) struct Simplifier<'a> {
    pub graph: &'a mut Graph,
    pub facts: Facts<'a>,
    flow: &'a Flow,
    block: BlockId,
    /// The latest node for each pure operation.
    available: FxHashMap<(Op, Operands), NodeId>,
    aliases: Aliases,
    /// How deeply rules are applying rules.
    depth: u32,
}

impl Simplifier<'_> {
    const MAX_DEPTH: u32 = 8;

    /// The value of a primitive on these operands, which it makes if need be.
    pub fn make(&mut self, primitive: Primitive, operands: &[NodeId]) -> NodeId {
        let kind = primitive.routine(self.graph[operands[operands.len() - 1]].kind).result;
        self.value(Op::Primitive(primitive), kind, operands.into(), None)
    }

    /// `a primitive constant`.
    pub fn make_with(&mut self, primitive: Primitive, a: NodeId, constant: u64) -> NodeId {
        let constant = self.graph.constant(self.graph[a].kind, constant);
        self.make(primitive, &[a, constant])
    }

    fn parameters(&mut self, is_reached: &Table<Block, bool>) -> bool {
        if self.flow.latches(self.block).next().is_some() {
            return false;
        }
        let mut changed = false;
        for (position, &parameter) in self.graph.blocks[self.block].parameters.iter().enumerate() {
            let reached = self.flow.predecessors(self.block).iter().filter(|&&from| is_reached[from]);
            if let Some(value) =
                the_only(reached.map(|&from| self.graph.blocks[from].exit.operands()[position]))
            {
                self.aliases.insert(parameter, value);
                changed = true;
            }
        }
        changed
    }

    fn node(&mut self, id: NodeId) {
        let node = &mut self.graph.nodes[id];
        node.operands.iter_mut().for_each(|operand| *operand = self.aliases.resolve(*operand));
        let (op, kind, operands) = (node.op, node.kind, node.operands.clone());
        let is_false = |graph: &Graph, position: usize| graph.as_constant(operands[position]) == Some(0);
        let same = match op {
            Op::Decide(_) if self.graph.as_constant(operands[0]).is_some() => return,
            Op::Check(..) if is_false(self.graph, 0) => return,
            _ if op.is_pure() => self.value(op, kind, operands, Some(id)),
            _ => {
                if op.access().is_some() && is_false(self.graph, place::STRAYS) {
                    let unconfined = self.graph.constant(Kind::Bits64, 0);
                    self.graph.nodes[id].operands[place::WINDOW..place::LEN].fill(unconfined);
                }
                self.graph.blocks[self.block].nodes.push(id);
                return self.facts.learn(self.graph, id);
            }
        };
        if same != id {
            self.aliases.insert(id, same);
        }
    }

    /// The simplest node for a pure operation. If that is the operation itself, `spare` is used for it.
    fn value(&mut self, op: Op, kind: Kind, mut operands: Operands, spare: Option<NodeId>) -> NodeId {
        if let Some(bits) = self.fold(op, &operands) {
            return self.graph.constant(kind, bits);
        }
        if let Op::Primitive(primitive) = op
            && primitive.is_commutative()
        {
            operands.sort_unstable_by_key(|&operand| (self.graph.as_constant(operand).is_some(), operand));
        }
        if self.depth < Self::MAX_DEPTH {
            self.depth += 1;
            let rewritten = self.rewrite(op, kind, &operands);
            self.depth -= 1;
            if let Some(node) = rewritten {
                return node;
            }
        }
        let key = (op, operands);
        if let Some(&node) = self.available.get(&key)
            && self.flow.dominates(self.graph[node].block, self.block)
        {
            return node;
        }
        let node = match spare {
            Some(node) => {
                self.graph.nodes[node].operands.clone_from(&key.1);
                self.graph.blocks[self.block].nodes.push(node);
                node
            }
            None => self.graph.append(self.block, op, kind, &key.1),
        };
        self.facts.learn(self.graph, node);
        self.available.insert(key, node);
        node
    }

    fn fold(&self, op: Op, operands: &[NodeId]) -> Option<u64> {
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            *bits = self.graph.as_constant(operand)?;
        }
        let routine = match op {
            Op::Primitive(primitive) => primitive.routine(self.graph[*operands.last()?].kind),
            Op::Call(routine) => routine,
            _ => return None,
        };
        Some((routine.evaluate)(bits))
    }

    fn exit(&mut self) -> bool {
        let mut exit = std::mem::take(&mut self.graph.blocks[self.block].exit);
        let mut changed = false;
        let goes_back =
            exit.successors().iter().any(|&next| self.flow.position(next) <= self.flow.position(self.block));
        for operand in exit.operands_mut() {
            let simpler = self.aliases.resolve(*operand);
            changed |= std::mem::replace(operand, simpler) != simpler && goes_back;
        }
        if let Exit::Branch(condition, [then, otherwise]) = exit {
            if let Some(bits) = self.graph.as_constant(condition) {
                exit = Exit::jump(if bits != 0 { then } else { otherwise });
                changed = true;
            } else if let Some((opposite, _)) = self.graph.as_with_constant(condition, Primitive::Xor) {
                exit = Exit::Branch(opposite, [otherwise, then]);
            }
        }
        self.graph.blocks[self.block].exit = exit;
        changed
    }
}
