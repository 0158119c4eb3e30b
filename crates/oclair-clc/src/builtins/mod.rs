//! The built-in functions: which exist, which overload a call means, and the instructions for it.
//!
//! A call is translated in three steps: [`resolve`] it, convert each argument to its parameter's type, and
//! [`Overload::emit`] it. The `__builtin_*` functions and `vec_step` are not here.

mod emit;

use oclair_ir::{Access, AddressSpace, ImageShape, Scalar};
use smallvec::SmallVec;

#[allow(unused_imports)]
pub(crate) use emit::Emitter;
use emit::Lowering;

use crate::target::Dialect;

/// As much of a C type as choosing an overload needs. Arrays have decayed, and an enumeration is its integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgType {
    /// Only as a result.
    Void,
    /// A scalar if the width is 1, else a vector.
    Numeric(Scalar, u8),
    /// Only as an argument: an `int` constant 0, which can also be an event or a null pointer.
    Zero,
    Pointer(PointerType),
    Image(ImageShape, Access),
    /// As a parameter it also takes an integer.
    Sampler,
    Event,
    /// Only as an argument: something that no built-in takes, such as a struct.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PointerType {
    pub pointee: Pointee,
    pub space: AddressSpace,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pointee {
    Void,
    Numeric(Scalar, u8),
    /// `atomic_int` and its kin. `atomic_flag` is an `atomic_int`.
    Atomic(Scalar),
    Event,
    Other,
}

/// The function that a call means.
#[derive(Clone, Debug)]
pub(crate) struct Overload {
    /// What to convert each argument to; the conversion is known to be allowed. A scalar may have to be
    /// converted and then splatted, and a pointer needs no instruction. Only `printf` has more arguments than
    /// parameters, and those get C's default promotions.
    pub parameters: SmallVec<[ArgType; 6]>,
    /// The call's type. A pointer (from `to_global` and its kin) points to the first argument's pointee type.
    pub result: ArgType,
    /// A warning to give at the call.
    pub warning: Option<String>,
    lowering: Lowering,
}

/// Whether a call of `name` goes to [`resolve`] when the program declares no such function.
pub(crate) fn is_builtin(_name: &str, _dialect: &Dialect) -> bool {
    false
}

/// Chooses the overload for a call as clang does, or gives the text of the error.
pub(crate) fn resolve(name: &str, _arguments: &[ArgType], _dialect: &Dialect) -> Result<Overload, String> {
    Err(format!("no matching function for call to `{name}`"))
}
