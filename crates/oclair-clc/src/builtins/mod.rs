//! The built-in functions: which exist, which overload a call means, and the instructions for it.
//!
//! A call is translated in three steps: [`resolve`] it, convert each argument to its parameter's type, and
//! [`Overload::emit`] it. The `__builtin_*` functions and `vec_step` are not here.

mod describe;
mod emit;
mod overload;
mod signature;
mod table;
#[cfg(test)]
mod tests;

use std::fmt;

use oclair_ir::{Access, AddressSpace, ImageShape, Layout, Scalar, ValueType};
use smallvec::{SmallVec, smallvec};

pub use describe::Prototype;
pub(crate) use describe::{names, prototypes};
pub(crate) use emit::Emitter;
use emit::Lowering;

use crate::Version;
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
    /// `atomic_int` and the like. `atomic_flag` is an `atomic_int`.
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
    /// The call's type. A pointer (from `to_global` and the like) points to the first argument's pointee type.
    pub result: ArgType,
    /// A warning to give at the call.
    pub warning: Option<String>,
    /// Its name, if it is lowered as another function, which a real device computes differently or may lack.
    pub alias: Option<String>,
    lowering: Lowering,
}

/// Whether a call of `name` goes to [`resolve`] when the program declares no such function.
pub(crate) fn is_builtin(name: &str, dialect: &Dialect) -> bool {
    table::signatures(name, dialect).next().is_some()
        || table::reinterpretation(name, dialect).is_some()
        || missing_feature_error(name, dialect).is_some()
}

/// Whether a function comes from an extension. A program may well use its name for something else.
pub(crate) fn is_of_an_extension(name: &str) -> bool {
    table::extension(name).is_some()
}

/// The error for a function or a type that belongs to a feature that the device lacks.
pub(crate) fn missing_feature_error(name: &str, dialect: &Dialect) -> Option<String> {
    let absent = table::absent_feature(name).filter(|_| dialect.version >= Version::V2_0);
    let feature = absent
        .or_else(|| table::extension(name).filter(|_| table::signatures(name, dialect).next().is_none()))?;
    Some(format!("`{name}` needs {feature}, which this device does not support"))
}

/// Chooses the overload for a call as clang does, or gives the text of the error.
pub(crate) fn resolve(name: &str, arguments: &[ArgType], dialect: &Dialect) -> Result<Overload, String> {
    if let Some((scalar, width)) = table::reinterpretation(name, dialect) {
        return reinterpret(name, scalar, width, arguments);
    }
    let is_alias = ["native_", "half_", "intel_"].iter().any(|prefix| name.starts_with(prefix));
    let chosen = overload::choose(table::signatures(name, dialect), arguments, dialect);
    chosen.map(|overload| Overload { alias: is_alias.then(|| name.into()), ..overload }).map_err(|failure| {
        let types = arguments.iter().map(ArgType::to_string).collect::<Vec<_>>().join(", ");
        match (missing_feature_error(name, dialect), failure) {
            (Some(message), _) => message,
            (None, overload::Failure::NoMatch) => {
                format!("no matching function for call to `{name}({types})`")
            }
            (None, overload::Failure::Ambiguous) => format!("call to `{name}({types})` is ambiguous"),
        }
    })
}

/// An `as_` function has no overloads: it takes whatever has the size of its result.
fn reinterpret(name: &str, scalar: Scalar, width: u8, arguments: &[ArgType]) -> Result<Overload, String> {
    let &[argument] = arguments else { return Err(format!("`{name}` takes one argument")) };
    let parameter = match argument {
        ArgType::Zero => ArgType::Numeric(Scalar::Int, 1),
        ArgType::Numeric(Scalar::Bool, width) => ArgType::Numeric(Scalar::UChar, width),
        other => other,
    };
    let size = match parameter {
        ArgType::Numeric(scalar, width) => Some(Layout::vector(scalar, width).size),
        ArgType::Pointer(_) => Some(Layout::POINTER.size),
        _ => None,
    };
    let result = ArgType::Numeric(scalar, width);
    if size != Some(Layout::vector(scalar, width).size) {
        return Err(format!("invalid reinterpretation: the sizes of `{result}` and `{argument}` must match"));
    }
    Ok(Overload {
        parameters: smallvec![parameter],
        result,
        warning: None,
        alias: None,
        lowering: Lowering::Reinterpret,
    })
}

impl fmt::Display for ArgType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Numeric(scalar, width) => ValueType::Numeric(scalar, width).fmt(f),
            Self::Zero => f.write_str("int"),
            Self::Pointer(PointerType { pointee, space, is_const, is_volatile }) => {
                let constness = if is_const { "const " } else { "" };
                let volatility = if is_volatile { "volatile " } else { "" };
                write!(f, "{constness}{volatility}{space} {pointee}*")
            }
            Self::Image(shape, access) => write!(f, "{access} {shape}"),
            Self::Sampler => f.write_str("sampler_t"),
            Self::Event => f.write_str("event_t"),
            Self::Other => f.write_str("..."),
        }
    }
}

impl fmt::Display for Pointee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => ArgType::Void.fmt(f),
            Self::Numeric(scalar, width) => ArgType::Numeric(scalar, width).fmt(f),
            Self::Atomic(scalar) => write!(f, "atomic_{scalar}"),
            Self::Event => ArgType::Event.fmt(f),
            Self::Other => ArgType::Other.fmt(f),
        }
    }
}
