//! `shuffle` and `shuffle2`, as trees of selections that fold away when the mask is constant.

use oclair_ir::BinaryOp;

use super::Components;
use super::convert::is_nonzero;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(builder: &mut dyn ScalarBuilder, arguments: &[Components]) -> Components {
    let (sources, mask) = arguments.split_at(arguments.len() - 1);
    let choices: Components = sources.iter().flatten().copied().collect();
    mask[0].iter().map(|&index| pick(builder, &choices, index)).collect()
}

/// Picks one of a power of two of choices by the low bits of `index`.
fn pick(builder: &mut dyn ScalarBuilder, choices: &[TypedValue], index: TypedValue) -> TypedValue {
    if let [only] = *choices {
        return only;
    }
    let (lower, upper) = choices.split_at(choices.len() / 2);
    let bit = builder.bits(index.ty, lower.len() as u64);
    let masked = builder.binary(BinaryOp::And, index, bit);
    let is_upper = is_nonzero(builder, masked);
    let (lower, upper) = (pick(builder, lower, index), pick(builder, upper, index));
    builder.select(is_upper, upper, lower)
}
