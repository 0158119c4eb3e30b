//! What is known of each integer value: how large it can be, and what it is a multiple of.

use crate::Specialisation;
use crate::ssa::{Cfg, Input, Mir, Node, NodeId, Op, Primitive, SideTable, ValueKind};

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The greatest value, read as unsigned.
    pub max: u64,
    /// How many low bits are zero.
    pub zeros: u8,
}

pub struct KnownBits<'a> {
    spec: &'a Specialisation,
    known: SideTable<Node, Option<Bounds>>,
}

impl<'a> KnownBits<'a> {
    pub fn new(spec: &'a Specialisation) -> Self {
        Self { spec, known: SideTable::default() }
    }

    pub fn of(mir: &Mir, cfg: &Cfg, spec: &'a Specialisation) -> Self {
        let mut known_bits = Self::new(spec);
        mir.nodes_in(cfg).for_each(|node| known_bits.infer(mir, node));
        known_bits
    }

    pub fn get(&self, mir: &Mir, node: NodeId) -> Bounds {
        match mir[node].op {
            Op::Constant(bits) => Bounds { max: bits, zeros: bits.trailing_zeros() as u8 },
            _ => self.known[node].unwrap_or(Bounds { max: mir[node].kind.ones(), zeros: 0 }),
        }
    }

    /// Whether the sign bit is known to be clear.
    pub fn is_non_negative(&self, mir: &Mir, node: NodeId) -> bool {
        self.get(mir, node).max <= mir[node].kind.ones() / 2
    }

    /// The greatest result of `Add` or `Mul` on these operands, if it cannot wrap.
    pub fn exact_max(&self, mir: &Mir, primitive: Primitive, a: NodeId, b: NodeId) -> Option<u64> {
        let (x, y) = (self.get(mir, a).max, self.get(mir, b).max);
        let max = if primitive == Primitive::Add { x.checked_add(y) } else { x.checked_mul(y) };
        max.filter(|&max| max <= mir[a].kind.ones())
    }

    /// Infers a node's bounds from those of its operands.
    pub fn infer(&mut self, mir: &Mir, id: NodeId) {
        let node = &mir[id];
        let bounded = |max: u64| Bounds { max, zeros: 0 };
        let bounds = match node.op {
            Op::LocalId(axis) => bounded(u64::from(self.spec.local[usize::from(axis)]) - 1),
            Op::GroupId(axis) if self.spec.has_small_ids => {
                let size = u64::from(self.spec.enqueued[usize::from(axis)]);
                bounded((1 << 31) / size - 1)
            }
            Op::Input(Input::Argument { size, .. }) => bounded(u64::MAX >> (64 - 8 * size)),
            Op::Input(_) if node.kind == ValueKind::Bits32 => bounded(i32::MAX as u64),
            Op::Component(_) => bounded(
                mir[node.operands[0]].op.access().map_or(u64::MAX, |load| u64::MAX >> (64 - 8 * load.size)),
            ),
            Op::LiveOut | Op::Splat => self.get(mir, node.operands[0]),
            Op::Primitive(primitive) => self.of_primitive(mir, primitive, &node.operands),
            _ => return,
        };
        self.known[id] = Some(Bounds { max: bounds.max.min(node.kind.ones()), zeros: bounds.zeros.min(64) });
    }

    fn of_primitive(&self, mir: &Mir, primitive: Primitive, operands: &[NodeId]) -> Bounds {
        use Primitive::*;
        const ANY: u64 = u64::MAX;
        let (first, last) = (operands[usize::from(primitive == Select)], operands[operands.len() - 1]);
        let (a, b) = (self.get(mir, first), self.get(mir, last));
        let common_zeros = a.zeros.min(b.zeros);
        let constant = mir.as_constant(mir.unsplat(last));
        let count =
            constant.map(|count| (count % u64::from(mir[first].kind.ones().count_ones().max(1))) as u8);
        let (max, zeros) = match primitive {
            Add => (self.exact_max(mir, Add, first, last).unwrap_or(ANY), common_zeros),
            Sub => (ANY, common_zeros),
            Mul => (self.exact_max(mir, Mul, first, last).unwrap_or(ANY), a.zeros + b.zeros),
            UnsignedDiv => (a.max / constant.unwrap_or(1).max(1), 0),
            UnsignedRem => (a.max.min(b.max.saturating_sub(1)), 0),
            And => (a.max.min(b.max), a.zeros.max(b.zeros)),
            Or | Xor => (ANY.checked_shr((a.max | b.max).leading_zeros()).unwrap_or(0), common_zeros),
            Shl => (
                count.and_then(|count| a.max.checked_mul(1 << count)).unwrap_or(ANY),
                a.zeros + count.unwrap_or(0),
            ),
            UnsignedShr => (a.max >> count.unwrap_or(0), 0),
            UnsignedMin => (a.max.min(b.max), common_zeros),
            Select | SignedMin | SignedMax | UnsignedMax => (a.max.max(b.max), common_zeros),
            ZeroExtend | Truncate => (a.max, a.zeros),
            SignExtend => (ANY, a.zeros),
            _ => (ANY, 0),
        };
        Bounds { max, zeros }
    }
}
