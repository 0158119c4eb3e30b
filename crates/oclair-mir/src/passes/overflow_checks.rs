//! Removes the tests for signed overflow that value ranges prove false, and turns others into comparisons.

use crate::Specialisation;
use crate::analysis::{Range, ValueRanges};
use crate::ssa::Primitive::{self, *};
use crate::ssa::{Aliases, BlockId, Cfg, Mir, NodeId, Op, ValueKind};

/// Says whether it changed any. It leaves dead code, and constants to fold.
pub fn reduce_overflow_checks(mir: &mut Mir, cfg: &Cfg, spec: &Specialisation) -> bool {
    let tested = |mir: &Mir, node: NodeId| match mir[node].op {
        Op::Primitive(primitive) => primitive.tested_for_overflow(),
        _ => None,
    };
    if !mir.nodes_in(cfg).any(|node| tested(mir, node).is_some()) {
        return false;
    }
    let ranges = ValueRanges::of(mir, cfg, spec);
    let (mut aliases, mut changed) = (Aliases::default(), false);
    for &block in &cfg.order[1..] {
        for node in std::mem::take(&mut mir.blocks[block].nodes) {
            let cheaper = tested(mir, node).and_then(|operation| {
                let operands = [0, 1].map(|position| mir[node].operands[position]);
                let known = operands.map(|operand| ranges.at(mir, operand, block));
                Rewriter { kind: mir[operands[0]].kind, mir, block }.test(operation, operands, known)
            });
            match cheaper {
                Some(cheaper) => aliases.insert(node, cheaper),
                None => mir.blocks[block].nodes.push(node),
            }
            changed |= cheaper.is_some();
        }
    }
    cfg.order.iter().for_each(|&block| mir.replace_operands(block, |operand| aliases.resolve(operand)));
    changed
}

struct Rewriter<'a> {
    mir: &'a mut Mir,
    block: BlockId,
    kind: ValueKind,
}

impl Rewriter<'_> {
    /// A cheaper condition for whether `a operation b` overflows. `x` and `y` are the operands' ranges.
    fn test(&mut self, operation: Primitive, [a, b]: [NodeId; 2], [x, y]: [Range; 2]) -> Option<NodeId> {
        let all @ Range { min, max } = Range::all(self.kind);
        if all.contains(Range::exact(operation, x, y)) {
            return Some(self.mir.constant(ValueKind::Bool, 0));
        }
        Some(match (operation, x.as_constant(), y.as_constant()) {
            (Add, _, Some(c)) => self.is_outside(a, x, min - c, max - c),
            (Sub, _, Some(c)) => self.is_outside(a, x, min + c, max + c),
            (Sub, Some(c), _) => self.is_outside(b, y, c - max, c - min),
            (Mul, _, Some(c @ 1..)) => self.is_outside(a, x, min / c, max / c),
            (Mul, _, Some(c @ ..=-1)) => self.is_outside(a, x, max / c, min / c),
            (Mul, ..) if a == b => self.is_outside(a, x, -max.isqrt(), max.isqrt()),
            (Add, ..) if x.min >= 0 || y.min >= 0 => {
                let sum = self.make(Add, self.kind, a, b);
                self.make(SignedLess, ValueKind::Bool, sum, if y.min >= 0 { a } else { b })
            }
            (Sub, ..) if y.min >= 0 => {
                let difference = self.make(Sub, self.kind, a, b);
                self.make(SignedLess, ValueKind::Bool, a, difference)
            }
            _ => return None,
        })
    }

    /// Whether `value`, which lies in `known`, is below `least` or above `greatest`.
    fn is_outside(&mut self, value: NodeId, known: Range, least: i128, greatest: i128) -> NodeId {
        let (lesser, greater) = match (known.min < least, known.max > greatest) {
            (false, false) => return self.mir.constant(ValueKind::Bool, 0),
            (true, false) => (value, self.constant(least)),
            (false, true) => (self.constant(greatest), value),
            (true, true) => {
                // Moving `least` to the bottom of the type wraps what is below it to the top.
                let distance = Range::all(self.kind).min - least;
                let shift = self.constant(distance);
                (self.constant(greatest + distance), self.make(Add, self.kind, value, shift))
            }
        };
        self.make(SignedLess, ValueKind::Bool, lesser, greater)
    }

    fn constant(&mut self, value: i128) -> NodeId {
        self.mir.constant(self.kind, value as u64)
    }

    fn make(&mut self, primitive: Primitive, kind: ValueKind, a: NodeId, b: NodeId) -> NodeId {
        self.mir.append(self.block, Op::Primitive(primitive), kind, &[a, b])
    }
}
