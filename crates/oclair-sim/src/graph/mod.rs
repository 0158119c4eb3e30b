//! A kernel as one graph of scalar operations.

mod arithmetic;
mod primitive;

pub use arithmetic::{Emit, Number};
pub use primitive::Primitive;

/// The class of register that a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// No value.
    Void,
    Bool,
    /// A number of up to 32 bits, extended with zeros.
    Bits32,
    Bits64,
}

impl From<oclair_ir::Scalar> for Kind {
    fn from(scalar: oclair_ir::Scalar) -> Self {
        match scalar {
            oclair_ir::Scalar::Bool => Kind::Bool,
            _ if scalar.bytes() == 8 => Kind::Bits64,
            _ => Kind::Bits32,
        }
    }
}

pub type NodeId = oclair_ir::Id<Node>;

pub struct Node;
