//! The severity and the wording of each misuse of a built-in function.

use oclair_ir::{Misuse, Scalar, eval, memory_order, memory_scope, sampler};

use crate::finding::Severity;

/// What a finding says about a call that breaks a condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MisuseText {
    /// The finding's message.
    pub message: &'static str,
    /// What to show under the call.
    pub label: String,
    /// The remedy.
    pub help: &'static str,
}

impl Severity {
    /// A misuse is only a warning if its result is left to the implementation, or if it is usually harmless.
    pub fn of_misuse(misuse: Misuse) -> Self {
        use Misuse::*;
        match misuse {
            WideFactor | SignedColour | UnsignedColour | WorkItemScope | EmptyFence | PrintfFormat => {
                Self::Warning
            }
            _ => Self::Error,
        }
    }
}

impl MisuseText {
    /// `operands` are the bits of the values that come with the misuse, which have the type `ty`.
    pub fn new(misuse: Misuse, ty: Scalar, operands: [u64; 4]) -> Self {
        let [a, b, c, _] = operands.map(|bits| number(ty, bits));
        let [first, second, ..] = operands.map(|bits| bits as u32);
        let (message, label, help) = match misuse {
            Misuse::WideFactor => (
                "a factor of `mul24` or `mad24` does not fit in 24 bits",
                format!(
                    "{a} is outside {}",
                    if ty.is_signed() { "-8388608 to 8388607" } else { "0 to 16777215" }
                ),
                "some devices drop the upper bits and others keep them; multiply with `*`",
            ),
            Misuse::ClampBounds => (
                "the minimum of `clamp` is greater than its maximum",
                format!("the minimum is {a}, and the maximum is {b}"),
                "the arguments are the value, the minimum and the maximum; for a range that may be empty, use `min` and `max`",
            ),
            Misuse::Smoothstep => (
                "`smoothstep` is undefined for these arguments",
                format!("the edges are {a} and {b}, and the value is {c}"),
                "the first edge must be less than the second, and no argument may be a NaN",
            ),
            Misuse::LargeAngle => (
                "the angle is too large for a `half_` function",
                format!("{a} is outside -65536 to 65536"),
                "use `sin`, `cos` or `tan`, which take any angle",
            ),
            Misuse::LongVector => (
                "the vector is too long for `fast_normalize`",
                "the sum of its squares is greater than `FLT_MAX`".into(),
                "use `normalize`, which takes any vector",
            ),
            Misuse::FilteredIntegers => (
                "integer colours are read with a linear filter",
                "the sampler has `CLK_FILTER_LINEAR`, so the result is undefined".into(),
                "use `CLK_FILTER_NEAREST`, or `read_imagef` on an image with a normalised format",
            ),
            Misuse::IntegerCoordinates => (
                "the sampler does not allow integer coordinates",
                format!("it has `{}`, so the result is undefined", mode_for_floats(first)),
                "pass `float` coordinates, or use a sampler that does not normalise, filter or repeat",
            ),
            Misuse::UnnormalisedRepeat => (
                "the sampler repeats coordinates that are not normalised",
                format!(
                    "it has `{}`, so the result is undefined",
                    mode_for_floats(first & sampler::ADDRESS_MASK)
                ),
                "use `CLK_NORMALIZED_COORDS_TRUE`, and divide the coordinates by the image's size",
            ),
            Misuse::NonFiniteCoordinate => (
                "an image is read at a coordinate that is not finite",
                format!("a coordinate is {a}, so the result is undefined"),
                "`--check-nan` shows where such a value is made",
            ),
            Misuse::SignedColour => (
                "signed access to an image of unsigned integers",
                "the specification leaves the result undefined".into(),
                "use `read_imageui` and `write_imageui`",
            ),
            Misuse::UnsignedColour => (
                "unsigned access to an image of signed integers",
                "the specification leaves the result undefined".into(),
                "use `read_imagei` and `write_imagei`",
            ),
            Misuse::BroadcastSources => (
                "the work-items of a group name different sources for a broadcast",
                format!("this work-item names {a}, but the group's first names {b}"),
                "all must pass the same id; to exchange values, go through local memory",
            ),
            Misuse::NonUniformArgument => (
                "an argument that must be uniform differs within a sub-group",
                format!("this work-item passes {a}, but the first active one passes {b}"),
                "all must pass the same value; `sub_group_shuffle` takes a different index in each work-item",
            ),
            Misuse::ClusterSize => (
                "a sub-group cannot have clusters of this size",
                format!("the cluster size is {a}, and sub-groups have up to {b} work-items"),
                "the cluster size must be a power of two that is no greater than the size of a sub-group",
            ),
            Misuse::BlockAlignment => (
                "a sub-group block read or write is misaligned",
                format!("it starts at an offset of {a} from a multiple of {b} bytes"),
                "a block read from global memory needs an alignment of 4 bytes, and a block write needs 16",
            ),
            Misuse::PartialBlock => (
                "a partial sub-group makes a block read or write",
                format!("it has {a} of {b} work-items, so the result is undefined"),
                "make the local size a multiple of the sub-group size",
            ),
            Misuse::BitField => (
                "a bit field lies outside its integer",
                format!("the offset is {a} and the count is {b}, but there are {c} bits"),
                "the offset and the count together must not pass the width of the type",
            ),
            Misuse::LoadOrder => (
                "an atomic load cannot have this memory order",
                format!("the order is {}", order(first)),
                "a load can be `memory_order_relaxed`, `memory_order_acquire` or `memory_order_seq_cst`",
            ),
            Misuse::StoreOrder => (
                "an atomic store cannot have this memory order",
                format!("the order is {}", order(first)),
                "a store can be `memory_order_relaxed`, `memory_order_release` or `memory_order_seq_cst`",
            ),
            Misuse::FailureOrder => (
                "a compare-and-swap cannot have this memory order on failure",
                format!("the order is {} on failure, and {} on success", order(first), order(second)),
                "the order on failure must not release, or be stronger than the order on success",
            ),
            Misuse::UnknownOrder => (
                "there is no such memory order",
                format!("the order is {a}"),
                "pass a `memory_order_` constant",
            ),
            Misuse::UnknownScope => (
                "there is no such memory scope",
                format!("the scope is {a}"),
                "pass a `memory_scope_` constant",
            ),
            Misuse::WorkItemScope => (
                "`memory_scope_work_item` is only for fences on images",
                "this orders nothing for other work-items".into(),
                "use `memory_scope_work_group` or a wider scope",
            ),
            Misuse::ImageBarrierScope => (
                "a barrier for images cannot have this memory scope",
                format!("the scope is {}", scope(first)),
                "use `memory_scope_work_group` with `CLK_IMAGE_MEM_FENCE`",
            ),
            Misuse::UnknownFlags => {
                ("there is no such fence flag", format!("the flags are {first:#x}"), FLAGS)
            }
            Misuse::EmptyFence => {
                ("the fence names no address space", "its flags are 0, so it orders nothing".into(), FLAGS)
            }
            Misuse::PrintfFormat => (
                "the format of `printf` is invalid, or does not match the arguments",
                "the output stops at the conversion that is wrong".into(),
                "a vector needs a size and a length, as in `%v4hlf`, and a 64-bit integer needs `%ld` or `%lu`",
            ),
            Misuse::ZeroStride => (
                "an asynchronous copy has a stride of zero",
                "the result is undefined".into(),
                "the stride counts elements, and is 1 for adjacent ones",
            ),
        };
        Self { message, label, help }
    }
}

const FLAGS: &str =
    "combine `CLK_LOCAL_MEM_FENCE`, `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE` with `|`";

fn number(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Double => format!("{:?}", f64::from_bits(bits)),
        _ if ty.is_float() => format!("{:?}", eval::float_value(ty, bits) as f32),
        _ => eval::integer_value(ty, bits).to_string(),
    }
}

/// A mode of a sampler that has no meaning for integer coordinates.
fn mode_for_floats(bits: u32) -> &'static str {
    match bits & sampler::ADDRESS_MASK {
        sampler::ADDRESS_REPEAT => "CLK_ADDRESS_REPEAT",
        sampler::ADDRESS_MIRRORED_REPEAT => "CLK_ADDRESS_MIRRORED_REPEAT",
        _ if bits & sampler::FILTER_LINEAR != 0 => "CLK_FILTER_LINEAR",
        _ => "CLK_NORMALIZED_COORDS_TRUE",
    }
}

fn order(order: u32) -> String {
    let name = match order {
        memory_order::RELAXED => "relaxed",
        memory_order::ACQUIRE => "acquire",
        memory_order::RELEASE => "release",
        memory_order::ACQ_REL => "acq_rel",
        memory_order::SEQ_CST => "seq_cst",
        _ => return order.to_string(),
    };
    format!("`memory_order_{name}`")
}

fn scope(scope: u32) -> String {
    let name = match scope {
        memory_scope::WORK_ITEM => "work_item",
        memory_scope::SUB_GROUP => "sub_group",
        memory_scope::ALL_DEVICES => "all_devices",
        _ => return scope.to_string(),
    };
    format!("`memory_scope_{name}`")
}
