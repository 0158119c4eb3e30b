//! Types and constants. A vector of `bool`s is one of `int`s that are 0 or -1, and on a device without `half`
//! arithmetic a `half` is the `ushort` of its bits.

use oclair_ir::{Scalar, ValueType, eval};

use super::Unit;

/// The type of a scalar or a vector, as OpenCL C spells it.
pub fn spell(scalar: Scalar, width: u8) -> String {
    ValueType::Numeric(scalar, width).to_string()
}

/// The widest unsigned type whose size divides `bytes`, a multiple of a power of two.
pub fn unit_of(bytes: u64) -> (String, u64) {
    let size = 1 << bytes.trailing_zeros().min(7);
    let name = match size {
        1 => "uchar".into(),
        2 => "ushort".into(),
        4 => "uint".into(),
        128 => "ulong16".into(),
        _ => spell(Scalar::UInt, size as u8 / 4),
    };
    (name, size)
}

/// One component of an expression that has `width` of them.
pub fn component(vector: &str, width: u8, at: u8) -> String {
    if width == 1 { vector.into() } else { format!("{vector}.s{at:x}") }
}

impl Unit<'_> {
    pub(super) fn has_half(&self) -> bool {
        self.device.target().has("cl_khr_fp16")
    }

    /// What holds a component in memory.
    pub(super) fn stored_scalar(&self, scalar: Scalar) -> Scalar {
        match scalar {
            Scalar::Bool => Scalar::UChar,
            Scalar::Half if !self.has_half() => Scalar::UShort,
            _ => scalar,
        }
    }

    pub(super) fn type_name(&self, ty: ValueType) -> String {
        match ty {
            ValueType::Numeric(Scalar::Bool, 1) | ValueType::Void | ValueType::Pointer => ty.to_string(),
            ValueType::Numeric(Scalar::Bool, width) => spell(Scalar::Int, width),
            ValueType::Numeric(scalar, width) => spell(self.stored_scalar(scalar), width),
        }
    }

    /// A primary or postfix expression of exactly this type.
    pub(super) fn constant(&self, bits: u64, ty: ValueType) -> String {
        let scalar = match ty.scalar() {
            Some(Scalar::Bool) if ty.width() > 1 => format!("-{bits}"),
            Some(Scalar::Bool) => (bits != 0).to_string(),
            Some(Scalar::Half) if self.has_half() => format!("as_half((ushort){bits:#x})"),
            Some(Scalar::Float) => format!("as_float({bits:#x}u)"),
            Some(Scalar::Double) => format!("as_double({bits:#x}ul)"),
            Some(Scalar::UInt) => format!("{bits}u"),
            Some(Scalar::ULong) | None => format!("{bits}ul"),
            Some(scalar) => {
                match (self.stored_scalar(scalar), eval::integer_value(self.stored_scalar(scalar), bits)) {
                    (Scalar::Int, 0..) => bits.to_string(),
                    (Scalar::Long, 0..) => format!("{bits}l"),
                    (scalar, _) => format!("(({scalar}){bits:#x}ul)"),
                }
            }
        };
        if ty.width() > 1 { format!("(({})({scalar}))", self.type_name(ty)) } else { scalar }
    }

    /// A name for a type through which any object may be accessed. The IR does not say which accesses go through a union.
    pub(super) fn aliasing(&mut self, ty: &str) -> String {
        self.define(format!("oclair_{ty}"), |_, name| {
            format!("typedef {ty} __attribute__((may_alias)) {name};\n")
        })
    }

    /// A struct whose member `value` has less alignment than its type.
    pub(super) fn packed(&mut self, ty: &str, align: u32) -> String {
        self.define(format!("oclair_{ty}_by_{align}"), |_, name| {
            format!("typedef struct __attribute__((packed, aligned({align}), may_alias)) {{ {ty} value; }} {name};\n")
        })
    }

    /// A struct of bytes, whose size is a multiple of its alignment.
    pub(super) fn bytes(&mut self, size: u64, align: u64) -> String {
        let align = 1 << (size | align).trailing_zeros();
        self.define(format!("oclair_{size}_bytes_by_{align}"), |_, name| {
            format!("typedef struct __attribute__((aligned({align}), may_alias)) {{ uchar bytes[{size}]; }} {name};\n")
        })
    }
}
