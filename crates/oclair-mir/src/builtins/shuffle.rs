//! `shuffle` and `shuffle2`, as trees of selections that fold away when the mask is constant.

use oclair_ir::BinaryOp;

use super::Components;
use super::convert::is_nonzero;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(emit: &mut dyn ScalarBuilder, arguments: &[Components]) -> Components {
    let (sources, mask) = arguments.split_at(arguments.len() - 1);
    let choices: Components = sources.iter().flatten().copied().collect();
    mask[0].iter().map(|&index| pick(emit, &choices, index)).collect()
}

/// Picks one of a power of two of choices by the low bits of `index`.
fn pick(emit: &mut dyn ScalarBuilder, choices: &[TypedValue], index: TypedValue) -> TypedValue {
    if let [only] = *choices {
        return only;
    }
    let (lower, upper) = choices.split_at(choices.len() / 2);
    let bit = emit.bits(index.ty, lower.len() as u64);
    let masked = emit.binary(BinaryOp::And, index, bit);
    let is_upper = is_nonzero(emit, masked);
    let (lower, upper) = (pick(emit, lower, index), pick(emit, upper, index));
    emit.select(is_upper, upper, lower)
}
