//! The pure built-in functions and the conversions, by family, as scalar operations.

use oclair_ir::{Builtin, MathOutputFn, Rounding, Scalar};
use smallvec::SmallVec;

use crate::graph::{Emit, Number};

/// The components of a scalar or a vector.
pub type Components = SmallVec<[Number; 4]>;

/// Expands a pure built-in whose result has components of type `result`; `None` for any other built-in.
pub fn expand(
    _emit: &mut dyn Emit,
    _builtin: Builtin,
    _arguments: &[Components],
    _result: Scalar,
) -> Option<Components> {
    None
}

/// Expands a function with an output pointer, given its other arguments: its result, and what it stores.
pub fn expand_with_output(
    _emit: &mut dyn Emit,
    _function: MathOutputFn,
    arguments: &[Components],
) -> (Components, Components) {
    (arguments[0].clone(), arguments[0].clone())
}

/// One component of [`oclair_ir::Op::Convert`].
pub fn convert(
    emit: &mut dyn Emit,
    value: Number,
    to: Scalar,
    _rounding: Rounding,
    _saturate: bool,
) -> Number {
    emit.resize(value, to)
}

/// [`oclair_ir::Op::Bitcast`].
pub fn bitcast(_emit: &mut dyn Emit, value: &[Number], to: Scalar, _width: u8) -> Components {
    value.iter().map(|component| component.retype(to)).collect()
}

/// One argument of `printf`: the bits of each component. A pointer is its address, as a `ulong`.
pub struct PrintfArgument<'a> {
    pub ty: Scalar,
    pub components: &'a [u64],
}

/// Appends what one work-item's `printf` prints, and says whether the format and the arguments fit.
/// `string_at` reads the text at a device address, without its terminator.
pub fn printf(
    _out: &mut Vec<u8>,
    _format: &[u8],
    _arguments: &[PrintfArgument<'_>],
    _string_at: &mut dyn FnMut(u64) -> Option<Vec<u8>>,
) -> bool {
    false
}
