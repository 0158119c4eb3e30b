//! What is known of each integer value: how large it can be, and what it is a multiple of.

use crate::graph::{Flow, Graph, Input, Kind, Node, NodeId, Op, Primitive, Table};
use crate::shape::Shape;

#[derive(Clone, Copy, Debug)]
pub struct Fact {
    /// The greatest value, read as unsigned.
    pub max: u64,
    /// How many low bits are zero.
    pub zeros: u8,
}

pub struct Facts<'a> {
    shape: &'a Shape,
    known: Table<Node, Option<Fact>>,
}

impl<'a> Facts<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        Self { shape, known: Table::default() }
    }

    pub fn of(graph: &Graph, flow: &Flow, shape: &'a Shape) -> Self {
        let mut facts = Self::new(shape);
        graph.nodes_in(flow).for_each(|node| facts.learn(graph, node));
        facts
    }

    pub fn get(&self, graph: &Graph, node: NodeId) -> Fact {
        match graph[node].op {
            Op::Constant(bits) => Fact { max: bits, zeros: bits.trailing_zeros() as u8 },
            _ => self.known[node].unwrap_or(Fact { max: graph[node].kind.ones(), zeros: 0 }),
        }
    }

    /// Whether the sign bit is known to be clear.
    pub fn is_non_negative(&self, graph: &Graph, node: NodeId) -> bool {
        self.get(graph, node).max <= graph[node].kind.ones() / 2
    }

    /// The greatest result of `Add` or `Mul` on these operands, if it cannot wrap.
    pub fn exact_max(&self, graph: &Graph, primitive: Primitive, a: NodeId, b: NodeId) -> Option<u64> {
        let (x, y) = (self.get(graph, a).max, self.get(graph, b).max);
        let max = if primitive == Primitive::Add { x.checked_add(y) } else { x.checked_mul(y) };
        max.filter(|&max| max <= graph[a].kind.ones())
    }

    /// Works out a node's fact from those of its operands.
    pub fn learn(&mut self, graph: &Graph, id: NodeId) {
        let node = &graph[id];
        let bounded = |max: u64| Fact { max, zeros: 0 };
        let fact = match node.op {
            Op::LocalId(axis) => bounded(u64::from(self.shape.local[usize::from(axis)]) - 1),
            Op::GroupId(axis) if self.shape.has_small_ids => {
                let size = u64::from(self.shape.enqueued[usize::from(axis)]);
                bounded((1 << 31) / size - 1)
            }
            Op::Input(Input::Argument { size, .. }) => bounded(u64::MAX >> (64 - 8 * size)),
            Op::Input(_) if node.kind == Kind::Bits32 => bounded(i32::MAX as u64),
            Op::Part(_) => bounded(
                graph[node.operands[0]].op.access().map_or(u64::MAX, |load| u64::MAX >> (64 - 8 * load.size)),
            ),
            Op::Keep => self.get(graph, node.operands[0]),
            Op::Primitive(primitive) => self.of_primitive(graph, primitive, &node.operands),
            _ => return,
        };
        self.known[id] = Some(Fact { max: fact.max.min(node.kind.ones()), zeros: fact.zeros.min(64) });
    }

    fn of_primitive(&self, graph: &Graph, primitive: Primitive, operands: &[NodeId]) -> Fact {
        use Primitive::*;
        const ANY: u64 = u64::MAX;
        let (first, last) = (operands[usize::from(primitive == Select)], operands[operands.len() - 1]);
        let (a, b) = (self.get(graph, first), self.get(graph, last));
        let common_zeros = a.zeros.min(b.zeros);
        let (max, zeros) = match primitive {
            Add => (self.exact_max(graph, Add, first, last).unwrap_or(ANY), common_zeros),
            Sub => (ANY, common_zeros),
            Mul => (self.exact_max(graph, Mul, first, last).unwrap_or(ANY), a.zeros + b.zeros),
            UnsignedDiv => (a.max / graph.as_constant(last).unwrap_or(1).max(1), 0),
            UnsignedRem => (a.max.min(b.max.saturating_sub(1)), 0),
            And => (a.max.min(b.max), a.zeros.max(b.zeros)),
            Or | Xor => (ANY.checked_shr((a.max | b.max).leading_zeros()).unwrap_or(0), common_zeros),
            Shl => (ANY, a.zeros),
            UnsignedShr => (
                a.max
                    >> graph
                        .as_constant(last)
                        .map_or(0, |count| count % u64::from(graph[first].kind.ones().count_ones())),
                0,
            ),
            UnsignedMin => (a.max.min(b.max), common_zeros),
            Select | SignedMin | SignedMax | UnsignedMax => (a.max.max(b.max), common_zeros),
            ZeroExtend | Truncate => (a.max, a.zeros),
            SignExtend => (ANY, a.zeros),
            _ => (ANY, 0),
        };
        Fact { max, zeros }
    }
}
