//! The signatures of every built-in function, by family.

mod arithmetic;
mod bits;
mod memory;
mod sub_groups;
mod work_items;

use std::sync::LazyLock;

use oclair_ir::{Builtin, Scalar, ValueType};
use rustc_hash::FxHashMap;

use super::ArgType;
use super::emit::Lowering;
use super::signature::{Element, Signature, TypePattern, Width};
use crate::Version;
use crate::target::Dialect;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    arithmetic::add_to(&mut table);
    bits::add_to(&mut table);
    memory::add_to(&mut table);
    work_items::add_to(&mut table);
    sub_groups::add_to(&mut table);
    table
});

pub(super) fn signatures<'a>(name: &str, dialect: &'a Dialect) -> impl Iterator<Item = &'a Signature> {
    let is_available = |signature: &&Signature| {
        (signature.is_available)(dialect) && signature.extension.is_none_or(|name| dialect.target.has(name))
    };
    TABLE.functions.get(name).into_iter().flatten().filter(is_available)
}

/// The extension that a function comes from, unless some of its overloads need none.
pub(super) fn extension(name: &str) -> Option<&'static str> {
    let signatures = TABLE.functions.get(name)?;
    signatures.first()?.extension.filter(|_| signatures.iter().all(|signature| signature.extension.is_some()))
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    TABLE.functions.keys().map(String::as_str)
}

/// The type that an `as_` function gives.
pub(super) fn reinterpretation(name: &str, dialect: &Dialect) -> Option<(Scalar, u8)> {
    match name.strip_prefix("as_")? {
        "size_t" | "uintptr_t" => Some((Scalar::ULong, 1)),
        "ptrdiff_t" | "intptr_t" => Some((Scalar::Long, 1)),
        name => TABLE.types.get(name).copied().filter(|&(scalar, _)| dialect.has_scalar(scalar)),
    }
}

/// The part of OpenCL C 2.0 that a function or a type belongs to, if no target here has that part.
pub(super) fn absent_feature(name: &str) -> Option<&'static str> {
    let of_one = name.strip_prefix("work_group_").or(name.strip_prefix("sub_group_")).unwrap_or(name);
    match of_one {
        "reserve_id_t"
        | "read_pipe"
        | "write_pipe"
        | "reserve_read_pipe"
        | "reserve_write_pipe"
        | "commit_read_pipe"
        | "commit_write_pipe"
        | "is_valid_reserve_id"
        | "get_pipe_num_packets"
        | "get_pipe_max_packets" => Some("pipes"),
        "queue_t"
        | "clk_event_t"
        | "ndrange_t"
        | "enqueue_kernel"
        | "enqueue_marker"
        | "get_default_queue"
        | "get_kernel_work_group_size"
        | "get_kernel_preferred_work_group_size_multiple"
        | "ndrange_1D"
        | "ndrange_2D"
        | "ndrange_3D"
        | "create_user_event"
        | "retain_event"
        | "release_event"
        | "is_valid_event"
        | "set_user_event_status"
        | "capture_event_profiling_info" => Some("device-side enqueue"),
        _ => None,
    }
}

#[derive(Default)]
struct Table {
    functions: FxHashMap<String, Vec<Signature>>,
    /// The scalar and vector types by name.
    types: FxHashMap<String, (Scalar, u8)>,
}

impl Table {
    /// Starts the signatures of a function that is one built-in of the IR, and comes from an extension.
    fn extension(&mut self, builtin: Builtin, extension: &'static str) -> Entry<'_> {
        self.function(builtin, Lowering::Direct(builtin)).needs(extension)
    }

    /// Starts the signatures of a function.
    fn function(&mut self, name: impl ToString, lowering: Lowering) -> Entry<'_> {
        let signatures = self.functions.entry(name.to_string()).or_default();
        Entry { signatures, lowering, is_available: |_| true, extension: None }
    }
}

struct Entry<'a> {
    signatures: &'a mut Vec<Signature>,
    lowering: Lowering,
    is_available: fn(&Dialect) -> bool,
    extension: Option<&'static str>,
}

impl Entry<'_> {
    /// Limits the signatures that follow to some dialects.
    fn when(self, is_available: fn(&Dialect) -> bool) -> Self {
        Self { is_available, ..self }
    }

    /// Limits the signatures that follow to the targets with an extension or a feature.
    fn needs(self, extension: &'static str) -> Self {
        Self { extension: Some(extension), ..self }
    }

    /// Adds an overload for each `T` of these scalars and widths.
    fn over(
        self,
        scalars: &'static [Scalar],
        widths: &'static [u8],
        parameters: &[TypePattern],
        result: TypePattern,
    ) -> Self {
        let Self { lowering, is_available, extension, .. } = self;
        let parameters = parameters.into();
        self.signatures.push(Signature {
            scalars,
            widths,
            result,
            parameters,
            lowering,
            is_available,
            extension,
        });
        self
    }

    /// Adds one overload.
    fn takes(self, parameters: &[TypePattern], result: TypePattern) -> Self {
        self.over(&[Scalar::Int], SCALAR, parameters, result)
    }
}

fn since_2_0(dialect: &Dialect) -> bool {
    dialect.version >= Version::V2_0
}

/// Every scalar and vector type, with its name.
pub(super) fn numeric_types() -> impl Iterator<Item = (String, Scalar, u8)> {
    let pairs = NUMBERS.iter().flat_map(|&scalar| ANY_WIDTH.iter().map(move |&width| (scalar, width)));
    pairs.map(|(scalar, width)| (ValueType::Numeric(scalar, width).to_string(), scalar, width))
}

const NUMBERS: &[Scalar] = {
    use Scalar::*;
    &[Float, Double, Half, Int, UInt, Long, ULong, Char, UChar, Short, UShort]
};
const FLOATS: &[Scalar] = NUMBERS.split_at(3).0;
const INTEGERS: &[Scalar] = NUMBERS.split_at(3).1;
const INTEGERS_32: &[Scalar] = INTEGERS.split_at(2).0;
const INTEGERS_32_64: &[Scalar] = INTEGERS.split_at(4).0;

const ANY_WIDTH: &[u8] = &[1, 2, 3, 4, 8, 16];
const SCALAR: &[u8] = &[1];
const VECTOR: &[u8] = ANY_WIDTH.split_at(1).1;

const T: TypePattern = TypePattern::Number(Element::Same, Width::Same);
/// One component of `T`.
const S: TypePattern = TypePattern::Number(Element::Same, Width::Is(1));

const VOID: TypePattern = TypePattern::Exactly(ArgType::Void);
const INT: TypePattern = vector(Scalar::Int, 1);
/// Also fence flags, memory orders and scopes.
const UINT: TypePattern = vector(Scalar::UInt, 1);
const SIZE: TypePattern = vector(Scalar::ULong, 1);

const fn vector(scalar: Scalar, width: u8) -> TypePattern {
    TypePattern::Exactly(ArgType::Numeric(scalar, width))
}
