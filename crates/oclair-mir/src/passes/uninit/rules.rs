//! The shadow of each operation's result, in terms of the shadows of its operands.

use oclair_ir::{Reduction, Scalar};

use super::taint::is_bitwise;
use crate::lower::PADDING_SHADOW;
use crate::scalar::Intrinsic;
use crate::ssa::Primitive::{self, *};
use crate::ssa::{Builder, Mir, NodeId, Op, SubGroupOp, ValueKind};

/// What is known of one value. Its users each need only some of this, and the rest is dropped as dead code.
#[derive(Clone, Copy)]
pub struct Shadow {
    /// Whether any of it is uninitialised. Most operations need only this, which for a whole batch is one
    /// mask.
    pub any: NodeId,
    /// Which bits are.
    pub bits: NodeId,
    /// The region that it came from, if it is uninitialised.
    pub origin: NodeId,
    /// Whether nothing initialised has been merged into it.
    pub is_whole: NodeId,
    /// Whether it was read from global memory and not changed since.
    pub is_copy: NodeId,
}

impl Shadow {
    pub fn fields(self) -> [NodeId; 5] {
        [self.any, self.bits, self.origin, self.is_whole, self.is_copy]
    }

    pub fn from_fields([any, bits, origin, is_whole, is_copy]: [NodeId; 5]) -> Shadow {
        Shadow { any, bits, origin, is_whole, is_copy }
    }

    pub fn kinds(value: ValueKind) -> [ValueKind; 5] {
        [ValueKind::Bool, value, ValueKind::Bits32, ValueKind::Bool, ValueKind::Bool]
    }
}

impl Builder {
    pub(super) fn apply(&mut self, primitive: Primitive, operands: &[NodeId]) -> NodeId {
        let kind = primitive.at(self.mir[operands[operands.len() - 1]].kind).signature().result;
        self.node(Op::Primitive(primitive), kind, operands)
    }

    pub(super) fn apply_with(&mut self, primitive: Primitive, a: NodeId, constant: u64) -> NodeId {
        let constant = self.mir.constant(self.mir[a].kind, constant);
        self.apply(primitive, &[a, constant])
    }

    pub(super) fn boolean(&mut self, value: bool) -> NodeId {
        self.mir.constant(ValueKind::Bool, value.into())
    }

    pub(super) fn invert(&mut self, a: NodeId) -> NodeId {
        self.apply_with(Xor, a, u64::MAX)
    }

    /// The shadow of an initialised value. Its origin says nothing, so any will do.
    pub(super) fn clean_shadow(&mut self, kind: ValueKind, origin: NodeId) -> Shadow {
        let no = self.boolean(false);
        Shadow { any: no, bits: self.mir.constant(kind, 0), origin, is_whole: no, is_copy: no }
    }

    /// The shadow of a value that is all uninitialised, or all initialised.
    pub(super) fn whole_shadow(&mut self, kind: ValueKind, any: NodeId, origin: NodeId) -> Shadow {
        let [ones, zeros] = [u64::MAX, 0].map(|bits| self.mir.constant(kind, bits));
        Shadow {
            any,
            bits: self.apply(Select, &[any, ones, zeros]),
            origin,
            is_whole: any,
            is_copy: self.boolean(false),
        }
    }

    /// Whether each of the first `size` bytes has a bit that is uninitialised, and they are not padding.
    pub(super) fn is_uninit_in_every_byte(&mut self, bits: NodeId, size: u8) -> NodeId {
        let intrinsic = match size {
            1 => Intrinsic::NoZeroByteIn1,
            2 => Intrinsic::NoZeroByteIn2,
            4 => Intrinsic::NoZeroByteIn4,
            _ => Intrinsic::NoZeroByteIn8,
        };
        let in_every_byte = self.node(Op::Intrinsic(intrinsic), Scalar::Bool.into(), &[bits]);
        if size > 1 {
            return in_every_byte;
        }
        let byte = self.apply_with(And, bits, u8::MAX.into());
        let is_not_padding = self.apply_with(NotEqual, byte, PADDING_SHADOW);
        self.apply(And, &[in_every_byte, is_not_padding])
    }

    /// Whether any of some values is uninitialised, and the origin of the first that is. There is at least
    /// one.
    pub(super) fn merge(&mut self, shadows: &[Shadow]) -> (NodeId, NodeId) {
        let last = shadows[shadows.len() - 1];
        shadows.iter().rev().skip(1).fold((last.any, last.origin), |(any, origin), shadow| {
            (self.apply(Or, &[shadow.any, any]), self.apply(Select, &[shadow.any, shadow.origin, origin]))
        })
    }

    /// The shadow of a pure node, given that of each operand that can be uninitialised.
    pub(super) fn shadow_of(&mut self, id: NodeId, operand_shadows: &[Option<Shadow>]) -> Shadow {
        let (op, kind, operands) = (self.mir[id].op, self.mir[id].kind, self.mir[id].operands.clone());
        let tainted: Vec<_> = operand_shadows.iter().flatten().copied().collect();
        let (any, origin) = self.merge(&tainted);
        let shadow = |(shadow, &operand): (&Option<Shadow>, &NodeId)| {
            shadow.unwrap_or_else(|| self.clean_shadow(self.mir[operand].kind, origin))
        };
        let shadows: Vec<_> = operand_shadows.iter().zip(&operands).map(shadow).collect();
        match (op, &shadows[..]) {
            (Op::Primitive(Select), &[condition, a, b]) => {
                let (a, b, unknown) = (
                    a.fields(),
                    b.fields(),
                    self.whole_shadow(kind, condition.any, condition.origin).fields(),
                );
                Shadow::from_fields(std::array::from_fn(|k| {
                    let chosen = match (k, operand_shadows[1], operand_shadows[2]) {
                        // The origin of a side that is always initialised says nothing.
                        (2, Some(only), None) | (2, None, Some(only)) => only.origin,
                        _ => self.apply(Select, &[operands[0], a[k], b[k]]),
                    };
                    self.apply(Select, &[condition.any, unknown[k], chosen])
                }))
            }
            (Op::Primitive(primitive @ (And | Or)), &[a, b]) if kind == ValueKind::Bool => {
                let any = self.masked_bits(primitive, [operands[0], operands[1]], [a.any, b.any]);
                self.whole_shadow(kind, any, origin)
            }
            (Op::Primitive(primitive), &[a, ref rest @ ..]) if is_bitwise(&self.mir, id) => {
                let (bits, is_whole) = match (primitive, rest) {
                    (And | Or, [b]) => {
                        let extracts = primitive == And && is_extracting_mask(&self.mir, operands[1]);
                        let bits = self.masked_bits(primitive, [operands[0], operands[1]], [a.bits, b.bits]);
                        (bits, if extracts { a.is_whole } else { self.boolean(false) })
                    }
                    (Xor, [b]) => {
                        (self.apply(Or, &[a.bits, b.bits]), self.apply(Or, &[a.is_whole, b.is_whole]))
                    }
                    (_, [count]) => {
                        let (shifted, unknown) = (
                            self.apply(primitive, &[a.bits, operands[1]]),
                            self.whole_shadow(kind, count.any, origin),
                        );
                        (self.apply(Or, &[shifted, unknown.bits]), self.apply(Or, &[a.is_whole, count.any]))
                    }
                    _ => (self.apply(primitive, &[a.bits]), a.is_whole),
                };
                let any = self.apply_with(NotEqual, bits, 0);
                Shadow {
                    any,
                    bits,
                    origin,
                    is_whole: self.apply(And, &[is_whole, any]),
                    is_copy: self.boolean(false),
                }
            }
            _ => self.whole_shadow(kind, any, origin),
        }
    }

    /// The shadow of a sub-group operation. That of its first operand goes the way that its value does.
    pub(super) fn shadow_across_lanes(
        &mut self,
        id: NodeId,
        op: SubGroupOp,
        operand_shadows: &[Option<Shadow>],
    ) -> Shadow {
        let (kind, operands) = (self.mir[id].kind, self.mir[id].operands.clone());
        let mut shadows = Vec::from_iter(operand_shadows[1..].iter().flatten().copied());
        shadows.extend(operand_shadows[0].map(|value| {
            if op == SubGroupOp::Shuffle {
                let moved = value
                    .fields()
                    .map(|field| self.node(Op::SubGroup(op), self.mir[field].kind, &[field, operands[1]]));
                return Shadow::from_fields(moved);
            }
            // The greatest of these is an origin, plus one, or zero if all the values are initialised.
            let [zero, all] = [0, u32::MAX.into()].map(|bits| self.mir.constant(ValueKind::Bits32, bits));
            let mark = self.apply_with(Add, value.origin, 1);
            let mark = self.apply(Select, &[value.any, mark, zero]);
            let (greatest, marks) = match op {
                SubGroupOp::Reduce(..) => {
                    (SubGroupOp::Reduce(Reduction::Max, Scalar::UInt), &[mark, operands[1]][..])
                }
                SubGroupOp::InclusiveScan(..) => {
                    (SubGroupOp::InclusiveScan(Reduction::Max, Scalar::UInt), &[mark][..])
                }
                SubGroupOp::ExclusiveScan(..) => {
                    (SubGroupOp::ExclusiveScan(Reduction::Max, Scalar::UInt), &[mark, zero][..])
                }
                _ => (SubGroupOp::Reduce(Reduction::Max, Scalar::UInt), &[mark, all][..]),
            };
            let mark = self.node(Op::SubGroup(greatest), ValueKind::Bits32, marks);
            let origin = self.apply_with(Sub, mark, 1);
            if let SubGroupOp::Ballot(_) = op {
                let (bits, no) = (self.node(Op::SubGroup(op), kind, &[value.any]), self.boolean(false));
                return Shadow {
                    any: self.apply_with(NotEqual, bits, 0),
                    bits,
                    origin,
                    is_whole: no,
                    is_copy: no,
                };
            }
            let any = self.apply_with(NotEqual, mark, 0);
            self.whole_shadow(kind, any, origin)
        }));
        match (operand_shadows[0], &shadows[..]) {
            (Some(_), &[only]) => only,
            _ => {
                let (any, origin) = self.merge(&shadows);
                self.whole_shadow(kind, any, origin)
            }
        }
    }

    /// A bit of `And` is initialised where either operand has an initialised zero, and of `Or` where either
    /// has a one.
    fn masked_bits(&mut self, primitive: Primitive, values: [NodeId; 2], uninit: [NodeId; 2]) -> NodeId {
        let [open_a, open_b] = [0, 1].map(|k| {
            let lets_through = if primitive == And { values[k] } else { self.invert(values[k]) };
            self.apply(Or, &[lets_through, uninit[k]])
        });
        let [from_a, from_b] =
            [(uninit[0], open_b), (uninit[1], open_a)].map(|(uninit, open)| self.apply(And, &[uninit, open]));
        self.apply(Or, &[from_a, from_b])
    }
}

/// Whether a constant picks a field out of a value, and does not clear one to make room.
fn is_extracting_mask(mir: &Mir, mask: NodeId) -> bool {
    mir.as_constant(mask).is_some_and(|bits| bits.count_ones() * 2 <= mir[mask].kind.ones().count_ones())
}
