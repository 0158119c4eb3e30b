//! Algebra on integers and booleans. Every rule is exact, wrapping included; floats are left alone.
//!
//! The canonical form has a constant as the last operand, adds it last, and multiplies instead of shifting
//! left.

use super::Simplifier;
use crate::ssa::Primitive::{self, *};
use crate::ssa::{Mir, NodeId, Op, ValueKind};

impl Simplifier<'_> {
    /// A simpler node with the value of this operation.
    pub(super) fn rewrite(&mut self, op: Op, kind: ValueKind, operands: &[NodeId]) -> Option<NodeId> {
        match (op, operands) {
            (Op::RegionAddress, &[region]) => {
                (self.mir[region].op == Op::Region(Mir::NULL)).then(|| self.mir.constant(kind, 0))
            }
            (Op::RegionIsIn(space), &[region]) => match self.mir[region].op {
                Op::Region(id) => Some(self.mir.constant(kind, (self.mir.regions[id].space == space).into())),
                _ => None,
            },
            (Op::FindRegion, &[address]) => self.find_region(address),
            (Op::Primitive(Equal), &[a, b])
                if let (Op::Region(a), Op::Region(b)) = (self.mir[a].op, self.mir[b].op) =>
            {
                Some(self.boolean(a == b))
            }
            (Op::Primitive(Select), &[condition, a, b]) => self.select(condition, a, b),
            (Op::Primitive(primitive), &[a]) => self.resize(primitive, a),
            (Op::Primitive(primitive), &[a, b]) => {
                let by_constant =
                    self.mir.as_constant(b).and_then(|bits| self.with_constant(primitive, a, bits));
                by_constant
                    .or_else(|| self.binary(primitive, a, b))
                    .or_else(|| self.in_32_bits(primitive, a, b))
            }
            _ => None,
        }
    }

    fn max(&self, node: NodeId) -> u64 {
        self.known_bits.get(self.mir, node).max
    }

    fn is_non_negative(&self, node: NodeId) -> bool {
        self.known_bits.is_non_negative(self.mir, node)
    }

    fn boolean(&mut self, value: bool) -> NodeId {
        self.mir.constant(ValueKind::Bool, value.into())
    }

    fn not(&mut self, condition: NodeId) -> NodeId {
        self.make_with(Xor, condition, 1)
    }

    fn with_constant(&mut self, primitive: Primitive, a: NodeId, constant: u64) -> Option<NodeId> {
        let kind = self.mir[a].kind;
        let (ones, max) = (kind.ones(), self.max(a));
        let count = constant % u64::from(ones.count_ones());
        if let Some([condition, x, y]) = self.mir.as_primitive(a, Select)
            && [x, y].iter().all(|&arm| self.mir.as_constant(arm).is_some())
        {
            let [x, y] = [x, y].map(|arm| self.make_with(primitive, arm, constant));
            return Some(self.make(Select, &[condition, x, y]));
        }
        if matches!(primitive, Add | Mul | And | Or | Xor)
            && let Some([x, inner]) = self.mir.as_primitive(a, primitive)
            && self.mir.as_constant(inner).is_some()
        {
            let both = self.make_with(primitive, inner, constant);
            return Some(self.make(primitive, &[x, both]));
        }
        Some(match (primitive, constant) {
            (Add | Or | Xor | UnsignedMax, 0) | (Mul | SignedDiv | UnsignedDiv, 1) => a,
            (Shl | SignedShr | UnsignedShr, _) if count == 0 => a,
            (Mul | And, 0) | (SignedRem | UnsignedRem, 1) => self.mir.constant(kind, 0),
            (And, _) if u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0) & !constant == 0 => a,
            (Or, _) if constant == ones => self.mir.constant(kind, ones),
            (Xor, _) if kind == ValueKind::Bool => return self.inverse(a),
            (Sub, _) => self.make_with(Add, a, constant.wrapping_neg()),
            (Shl, _) => self.make_with(Mul, a, 1 << count),
            (UnsignedShr, _) if max >> count == 0 => self.mir.constant(kind, 0),
            (UnsignedDiv, _) if max < constant => self.mir.constant(kind, 0),
            (UnsignedRem, _) | (UnsignedMin, _) if max < constant => a,
            (UnsignedDiv, _) if constant.is_power_of_two() => {
                self.make_with(UnsignedShr, a, constant.ilog2().into())
            }
            (UnsignedRem, _) if constant.is_power_of_two() => self.make_with(And, a, constant - 1),
            (SignedDiv | SignedRem, _)
                if constant.is_power_of_two() && constant <= ones / 2 && !self.is_non_negative(a) =>
            {
                // Shifting rounds down, so a negative dividend is first raised to round towards zero.
                let sign = self.make_with(SignedShr, a, u64::from(ones.count_ones()) - 1);
                let bias = self.make_with(And, sign, constant - 1);
                let raised = self.make(Add, &[a, bias]);
                if primitive == SignedDiv {
                    return Some(self.make_with(SignedShr, raised, constant.ilog2().into()));
                }
                let multiple = self.make_with(And, raised, constant.wrapping_neg());
                self.make(Sub, &[a, multiple])
            }
            (UnsignedLess, 0) => self.boolean(false),
            (Equal | NotEqual, _) if max < constant => self.boolean(primitive == NotEqual),
            (UnsignedLess, _) if max < constant => self.boolean(true),
            (UnsignedLessEqual, _) if max <= constant => self.boolean(true),
            _ => return None,
        })
    }

    /// The integer comparison that holds where `condition` does not.
    fn inverse(&mut self, condition: NodeId) -> Option<NodeId> {
        let (Op::Primitive(comparison), &[a, b]) =
            (self.mir[condition].op, &self.mir[condition].operands[..])
        else {
            return None;
        };
        let swapped = match comparison {
            Equal => NotEqual,
            NotEqual => Equal,
            SignedLess => SignedLessEqual,
            SignedLessEqual => SignedLess,
            UnsignedLess => UnsignedLessEqual,
            UnsignedLessEqual => UnsignedLess,
            _ => return None,
        };
        Some(self.make(swapped, &[b, a]))
    }

    fn binary(&mut self, primitive: Primitive, a: NodeId, b: NodeId) -> Option<NodeId> {
        let kind = self.mir[a].kind;
        let unsigned = match primitive {
            SignedDiv => Some(UnsignedDiv),
            SignedRem => Some(UnsignedRem),
            SignedShr => Some(UnsignedShr),
            SignedMin => Some(UnsignedMin),
            SignedMax => Some(UnsignedMax),
            SignedLess => Some(UnsignedLess),
            SignedLessEqual => Some(UnsignedLessEqual),
            _ => None,
        };
        if let Some(unsigned) = unsigned.filter(|_| self.is_non_negative(a) && self.is_non_negative(b)) {
            return Some(self.make(unsigned, &[a, b]));
        }
        Some(match (primitive, self.mir.as_constant(a)) {
            (And | Or | SignedMin | SignedMax | UnsignedMin | UnsignedMax, _) if a == b => a,
            (Sub | Xor, _) if a == b => self.mir.constant(kind, 0),
            (Equal | SignedLessEqual | UnsignedLessEqual, _) if a == b => self.boolean(true),
            (NotEqual | SignedLess | UnsignedLess, _) if a == b => self.boolean(false),
            (UnsignedLessEqual, Some(0)) => self.boolean(true),
            (UnsignedLess, Some(least)) if self.max(b) <= least => self.boolean(false),
            (UnsignedLessEqual, Some(least)) if self.max(b) < least => self.boolean(false),
            (UnsignedLessEqual, Some(least)) if kind == ValueKind::Bits64 => {
                return self.index_at_least(b, least);
            }
            (Add, _) if kind == ValueKind::Bits64 && self.mir.as_constant(b).is_none() => {
                let ((x, constant), y) = [(a, b), (b, a)]
                    .iter()
                    .find_map(|&(sum, y)| Some((self.mir.as_with_constant(sum, Add)?, y)))?;
                let sum = self.make(Add, &[x, y]);
                self.make_with(Add, sum, constant)
            }
            (Sub, _) => return self.difference(a, b),
            _ => return None,
        })
    }

    /// Cancels a term that `a` and `b` share, as the addresses of two pointers into one object do.
    fn difference(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        if let Some((x, constant)) = self.mir.as_with_constant(a, Add) {
            let rest = self.make(Sub, &[x, b]);
            return Some(self.make_with(Add, rest, constant));
        }
        let [x, y] = self.mir.as_primitive(a, Add)?;
        for (shared, rest) in [(x, y), (y, x)] {
            match self.mir.as_primitive(b, Add) {
                _ if shared == b => return Some(rest),
                Some([first, other] | [other, first]) if first == shared => {
                    return Some(self.make(Sub, &[rest, other]));
                }
                _ => {}
            }
        }
        None
    }

    /// `least <= index * size + inside` as a comparison of the 32-bit index, for checks of inner arrays.
    fn index_at_least(&mut self, offset: NodeId, least: u64) -> Option<NodeId> {
        let (scaled, inside) = self.mir.as_with_constant(offset, Add).unwrap_or((offset, 0));
        let (index, size) = self.mir.as_with_constant(scaled, Mul).unwrap_or((scaled, 1));
        let [index] =
            self.mir.as_primitive(index, SignExtend).or(self.mir.as_primitive(index, ZeroExtend))?;
        if inside >= size || size.max(least) >= 1 << 31 {
            return None;
        }
        let least = self.mir.constant(ValueKind::Bits32, least.saturating_sub(inside).div_ceil(size));
        Some(self.make(UnsignedLessEqual, &[least, index]))
    }

    /// Does a 64-bit operation in 32 bits where that gives the same.
    fn in_32_bits(&mut self, primitive: Primitive, a: NodeId, b: NodeId) -> Option<NodeId> {
        const LIMIT: u64 = u32::MAX as u64;
        let is_extended = |node, by| self.mir.as_primitive::<1>(node, by).is_some();
        let is_unsigned = |node| {
            is_extended(node, ZeroExtend) || self.mir.as_constant(node).is_some_and(|bits| bits <= LIMIT)
        };
        let is_signed = |node| {
            let is_small = |bits| i32::try_from(bits as i64).is_ok();
            is_extended(node, SignExtend)
                || is_unsigned(node) && self.max(node) <= LIMIT / 2
                || self.mir.as_constant(node).is_some_and(is_small)
        };
        let are_unsigned = is_unsigned(a) && is_unsigned(b);
        let fits = self.mir[a].kind == ValueKind::Bits64
            && match primitive {
                Add | Mul => {
                    are_unsigned
                        && self
                            .known_bits
                            .exact_max(self.mir, primitive, a, b)
                            .is_some_and(|max| max <= LIMIT)
                }
                And => is_unsigned(a) || is_unsigned(b) && self.mir.as_constant(b).is_none(),
                Or | Xor | UnsignedDiv | UnsignedRem | UnsignedMin | UnsignedMax => are_unsigned,
                UnsignedShr => are_unsigned && self.max(b) < 32,
                Equal | NotEqual | UnsignedLess | UnsignedLessEqual => {
                    are_unsigned || is_signed(a) && is_signed(b)
                }
                SignedLess | SignedLessEqual => is_signed(a) && is_signed(b),
                _ => false,
            };
        if !fits {
            return None;
        }
        let operands = [a, b].map(|operand| self.make(Truncate, &[operand]));
        let narrow = self.make(primitive, &operands);
        Some(if self.mir[narrow].kind == ValueKind::Bool { narrow } else { self.make(ZeroExtend, &[narrow]) })
    }

    fn resize(&mut self, primitive: Primitive, a: NodeId) -> Option<NodeId> {
        let Op::Primitive(inner) = self.mir[a].op else {
            return (primitive == SignExtend && self.is_non_negative(a)).then(|| self.make(ZeroExtend, &[a]));
        };
        let operands = self.mir[a].operands.clone();
        let is_narrow =
            |node| matches!(self.mir[node].op, Op::Constant(_) | Op::Primitive(SignExtend | ZeroExtend));
        Some(match (primitive, inner, &operands[..]) {
            (SignExtend, ..) if self.is_non_negative(a) => self.make(ZeroExtend, &[a]),
            (Truncate, SignExtend | ZeroExtend, &[x]) => x,
            (Truncate, Add | Sub | Mul | And | Or | Xor, &[x, y]) if is_narrow(x) || is_narrow(y) => {
                let operands = [x, y].map(|operand| self.make(Truncate, &[operand]));
                self.make(inner, &operands)
            }
            _ => return None,
        })
    }

    fn select(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> Option<NodeId> {
        if let Some(bits) = self.mir.as_constant(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some((inverse, _)) = self.mir.as_with_constant(condition, Xor) {
            return Some(self.make(Select, &[inverse, b, a]));
        }
        if self.mir[a].kind != ValueKind::Bool {
            return None;
        }
        Some(match (self.mir.as_constant(a), self.mir.as_constant(b)) {
            (_, Some(0)) => self.make(And, &[condition, a]),
            (Some(1), _) => self.make(Or, &[condition, b]),
            (Some(_), _) => {
                let inverse = self.not(condition);
                self.make(And, &[inverse, b])
            }
            (_, Some(_)) => {
                let inverse = self.not(condition);
                self.make(Or, &[inverse, a])
            }
            (None, None) => return None,
        })
    }

    /// An address that is provably near the start of a region belongs to that region.
    fn find_region(&mut self, address: NodeId) -> Option<NodeId> {
        let is_near = |node| {
            let (index, scale) = self.mir.as_with_constant(node, Mul).unwrap_or((node, 1));
            let is_32_bits = matches!(self.mir[index].op, Op::Primitive(SignExtend | ZeroExtend));
            is_32_bits && scale <= 128 || self.max(node) <= u32::MAX.into()
        };
        if self.mir.as_constant(address) == Some(0) {
            return Some(self.mir.leaf(Op::Region(Mir::NULL), ValueKind::Bits32));
        }
        let mut start = address;
        for _ in 0..4 {
            match self.mir.as_primitive(start, Add) {
                Some([rest, near] | [near, rest]) if is_near(near) => start = rest,
                _ => break,
            }
        }
        (self.mir[start].op == Op::RegionAddress).then(|| self.mir[start].operands[0])
    }
}
