//! Matching nodes against patterns.

use super::{Mir, NodeId, Op, Primitive};
use crate::scalar::ScalarFunction;

impl Mir {
    pub fn as_constant(&self, node: NodeId) -> Option<u64> {
        if let Op::Constant(bits) = self[node].op { Some(bits) } else { None }
    }

    /// The pure function that a node applies, if it is a primitive or an intrinsic.
    pub fn function_of(&self, node: NodeId) -> Option<ScalarFunction> {
        self.function(self[node].op, &self[node].operands)
    }

    /// The pure function that an operation is when it has these operands.
    pub fn function(&self, op: Op, operands: &[NodeId]) -> Option<ScalarFunction> {
        match op {
            Op::Primitive(it) => Some(ScalarFunction::Primitive(it, self[*operands.last()?].kind)),
            Op::Intrinsic(it) => Some(ScalarFunction::Intrinsic(it, self[*operands.first()?].kind)),
            _ => None,
        }
    }

    /// Whether a node is pure, and cheap enough to run where its result may not be needed.
    pub fn is_cheap(&self, node: NodeId) -> bool {
        use Primitive::*;
        match self[node].op {
            Op::Primitive(SignedDiv | UnsignedDiv | SignedRem | UnsignedRem) | Op::FindRegion => false,
            Op::Intrinsic(_) => self.function_of(node).is_some_and(|it| it.signature().is_branch_free),
            op => op.is_pure(),
        }
    }

    /// The uniform value that `node` repeats, or else `node` itself.
    pub fn unsplat(&self, node: NodeId) -> NodeId {
        if self[node].op == Op::Splat { self[node].operands[0] } else { node }
    }

    /// The operands of `node`, if it is this primitive.
    pub fn as_primitive<const N: usize>(&self, node: NodeId, primitive: Primitive) -> Option<[NodeId; N]> {
        (self[node].op == Op::Primitive(primitive)).then(|| self[node].operands[..].try_into().ok())?
    }

    /// The first operand of `node` and the bits of its second, if it is this primitive with a constant.
    pub fn as_with_constant(&self, node: NodeId, primitive: Primitive) -> Option<(NodeId, u64)> {
        let [a, b] = self.as_primitive(node, primitive)?;
        Some((a, self.as_constant(b)?))
    }
}
