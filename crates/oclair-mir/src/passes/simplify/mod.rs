//! Constant folding, branch folding, algebraic simplification and global value numbering, in one sweep.

mod rules;

use rustc_hash::FxHashMap;

use super::simplify_cfg::unique_value;
use crate::Specialisation;
use crate::analysis::KnownBits;
use crate::ssa::{
    Aliases, Block, BlockId, Cfg, Mir, NodeId, Op, Operands, Primitive, SideTable, Terminator, ValueKind,
    access_operand,
};

/// Says whether control flow or a loop-carried value changed, so that another pass may find more.
pub fn simplify(mir: &mut Mir, cfg: &Cfg, spec: &Specialisation) -> bool {
    let mut simplifier = Simplifier {
        mir,
        cfg,
        known_bits: KnownBits::new(spec),
        block: Mir::PROLOGUE,
        available: FxHashMap::default(),
        aliases: Aliases::default(),
        depth: 0,
    };
    let mut is_reached = SideTable::<Block, bool>::default();
    is_reached[Mir::PROLOGUE] = true;
    let mut changed = false;
    for &block in &cfg.order {
        if is_reached[block] {
            simplifier.block = block;
            changed |= simplifier.parameters(&is_reached);
            for node in std::mem::take(&mut simplifier.mir.blocks[block].nodes) {
                simplifier.node(node);
            }
            changed |= simplifier.terminator();
            simplifier.mir.blocks[block]
                .terminator
                .successors()
                .iter()
                .for_each(|&next| is_reached[next] = true);
        }
    }
    changed
}

struct Simplifier<'a> {
    mir: &'a mut Mir,
    known_bits: KnownBits<'a>,
    cfg: &'a Cfg,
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
    fn make(&mut self, primitive: Primitive, operands: &[NodeId]) -> NodeId {
        let kind = primitive.at(self.mir[operands[operands.len() - 1]].kind).signature().result;
        self.value(Op::Primitive(primitive), kind, operands.into(), None)
    }

    /// `a primitive constant`.
    fn make_with(&mut self, primitive: Primitive, a: NodeId, constant: u64) -> NodeId {
        let constant = self.mir.constant(self.mir[a].kind, constant);
        self.make(primitive, &[a, constant])
    }

    fn parameters(&mut self, is_reached: &SideTable<Block, bool>) -> bool {
        if self.cfg.latches(self.block).next().is_some() {
            return false;
        }
        let mut changed = false;
        for (position, &parameter) in self.mir.blocks[self.block].parameters.iter().enumerate() {
            let reached = self.cfg.predecessors(self.block).iter().filter(|&&from| is_reached[from]);
            if let Some(value) =
                unique_value(reached.map(|&from| self.mir.blocks[from].terminator.operands()[position]))
            {
                self.aliases.insert(parameter, value);
                changed = true;
            }
        }
        changed
    }

    fn node(&mut self, id: NodeId) {
        let node = &mut self.mir.nodes[id];
        node.operands.iter_mut().for_each(|operand| *operand = self.aliases.resolve(*operand));
        let (op, kind, operands) = (node.op, node.kind, node.operands.clone());
        let is_false = |mir: &Mir, position: usize| mir.as_constant(operands[position]) == Some(0);
        let same = match op {
            Op::BranchUse(_) if self.mir.as_constant(operands[0]).is_some() => return,
            Op::Check(..) if is_false(self.mir, 0) => return,
            _ if op.is_pure() => self.value(op, kind, operands, Some(id)),
            _ => {
                if op.access().is_some() && is_false(self.mir, access_operand::LEAVES_SUBOBJECT) {
                    let unconfined = self.mir.constant(ValueKind::Bits64, 0);
                    self.mir.nodes[id].operands[access_operand::SUBOBJECT..access_operand::LEN]
                        .fill(unconfined);
                }
                self.mir.blocks[self.block].nodes.push(id);
                return self.known_bits.infer(self.mir, id);
            }
        };
        if same != id {
            self.aliases.insert(id, same);
        }
    }

    /// The simplest node for a pure operation. If that is the operation itself, `original` is reused for it.
    fn value(&mut self, op: Op, kind: ValueKind, mut operands: Operands, original: Option<NodeId>) -> NodeId {
        if let Some(bits) = self.fold(op, &operands) {
            return self.mir.constant(kind, bits);
        }
        if let Op::Primitive(primitive) = op
            && primitive.is_commutative()
        {
            operands.sort_unstable_by_key(|&operand| (self.mir.as_constant(operand).is_some(), operand));
        }
        if self.depth < Self::MAX_DEPTH {
            self.depth += 1;
            let rewritten = self.rewrite(op, kind, &operands);
            self.depth -= 1;
            if let Some(node) = rewritten {
                return node;
            }
        }
        let expression = (op, operands);
        if let Some(&node) = self.available.get(&expression)
            && self.cfg.dominates(self.mir[node].block, self.block)
        {
            return node;
        }
        let node = match original {
            Some(node) => {
                self.mir.nodes[node].operands.clone_from(&expression.1);
                self.mir.blocks[self.block].nodes.push(node);
                node
            }
            None => self.mir.append(self.block, op, kind, &expression.1),
        };
        self.known_bits.infer(self.mir, node);
        self.available.insert(expression, node);
        node
    }

    fn fold(&self, op: Op, operands: &[NodeId]) -> Option<u64> {
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            *bits = self.mir.as_constant(operand)?;
        }
        Some(self.mir.function(op, operands)?.evaluate(bits))
    }

    fn terminator(&mut self) -> bool {
        let mut terminator = std::mem::take(&mut self.mir.blocks[self.block].terminator);
        let mut changed = false;
        let is_back_edge = terminator
            .successors()
            .iter()
            .any(|&next| self.cfg.position(next) <= self.cfg.position(self.block));
        for operand in terminator.operands_mut() {
            let simpler = self.aliases.resolve(*operand);
            changed |= std::mem::replace(operand, simpler) != simpler && is_back_edge;
        }
        if let Terminator::Branch(condition, [then, otherwise]) = terminator {
            if let Some(bits) = self.mir.as_constant(condition) {
                terminator = Terminator::jump(if bits != 0 { then } else { otherwise });
                changed = true;
            } else if let Some((opposite, _)) = self.mir.as_with_constant(condition, Primitive::Xor) {
                terminator = Terminator::Branch(opposite, [otherwise, then]);
            }
        }
        self.mir.blocks[self.block].terminator = terminator;
        changed
    }
}
