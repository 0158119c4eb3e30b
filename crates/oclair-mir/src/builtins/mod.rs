//! The pure built-in functions and the conversions, by family, as scalar operations.

mod bit;
mod bitcast;
mod common;
mod convert;
pub(crate) mod float;
mod geometric;
mod integer;
mod math;
mod media;
mod relational;
mod shuffle;
#[cfg(test)]
mod tests;

use oclair_ir::{Builtin, MathOutputFn, Scalar};
use smallvec::SmallVec;

pub use bitcast::bitcast;
pub use convert::convert;
pub use float::fabs;

use crate::ssa::{ScalarBuilder, TypedValue};

/// The components of a scalar or a vector.
pub type Components = SmallVec<[TypedValue; 4]>;

/// Expands a pure built-in whose result has components of type `result`; `None` for any other built-in.
pub fn expand(
    builder: &mut dyn ScalarBuilder,
    builtin: Builtin,
    arguments: &[Components],
    result: Scalar,
) -> Option<Components> {
    let each = by_component(arguments);
    Some(match builtin {
        Builtin::Math(function) => each.map(|x| math::expand(builder, function, &x, result)).collect(),
        Builtin::Integer(function) => each.map(|x| integer::expand(builder, function, &x, result)).collect(),
        Builtin::Bit(function) => bit::expand(builder, function, arguments, result),
        Builtin::Media(function) => media::expand(builder, function, arguments, result),
        Builtin::Common(function) => each.map(|x| common::expand(builder, function, &x)).collect(),
        Builtin::Geometric(function) => geometric::expand(builder, function, arguments),
        Builtin::Relational(function) => relational::expand(builder, function, arguments, result),
        Builtin::Shuffle => shuffle::expand(builder, arguments),
        _ => return None,
    })
}

/// Expands a function with an output pointer, given its other arguments: its result, and what it stores.
pub fn expand_with_output(
    builder: &mut dyn ScalarBuilder,
    function: MathOutputFn,
    arguments: &[Components],
) -> (Components, Components) {
    by_component(arguments).map(|operands| math::expand_with_output(builder, function, &operands)).unzip()
}

/// The first component of every argument, then the second of every argument, and so on.
fn by_component(arguments: &[Components]) -> impl Iterator<Item = Components> {
    let width = arguments.first().map_or(0, Components::len);
    (0..width).map(move |position| arguments.iter().map(|argument| argument[position]).collect())
}
