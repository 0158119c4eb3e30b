//! Expressions. Each has exactly the type asked for, no side effect, and can be followed by a swizzle.

use super::types::{Family, Number};
use super::{Generator, Uniformity};

const ROUNDINGS: [&str; 6] = ["", "", "_rte", "_rtz", "_rtp", "_rtn"];
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

/// What an expression may be made of.
#[derive(Clone, Copy)]
pub struct Limits {
    pub uniformity: Uniformity,
    pub depth: u32,
}

impl Limits {
    pub fn inner(self) -> Limits {
        Limits { depth: self.depth.saturating_sub(1), ..self }
    }
}

impl Generator {
    /// Limits for a whole expression, often more uniform than it needs to be.
    pub(super) fn limits(&mut self, most: Uniformity) -> Limits {
        let extra = if self.vector_percent == 0 { self.extra_depth } else { 0 };
        Limits { uniformity: self.uniformity().min(most), depth: self.pick(&[0, 1, 1, 2, 2, 3]) + extra }
    }

    pub(super) fn expression(&mut self, ty: Number, limits: Limits) -> String {
        // The optimiser has many rules for 64-bit arithmetic on what was 32 bits wide.
        if (ty.bits, ty.width, ty.is_float()) == (64, 1, false) && self.chance(25) {
            let narrow = self.pick(&[Number::INT, Number::UINT]);
            return format!("(({ty}){})", self.expression(narrow, limits));
        }
        if limits.depth == 0 || self.chance(10) {
            return self.leaf(ty, limits);
        }
        let inner = limits.inner();
        match self.rng.u32(..20) {
            0..3 => {
                let from = if self.chance(70) { self.number_of(ty.width) } else { self.number() };
                let value = self.expression(from, inner);
                self.convert(&value, from, ty)
            }
            3 => format!(
                "(({ty})({} ? {} : {}))",
                self.condition(inner),
                self.expression(ty, inner),
                self.expression(ty, inner)
            ),
            4..7 if ty.width > 1 => self.vector_operation(ty, inner),
            _ if ty.is_float() => self.float_operation(ty, inner),
            7..10 => self.integer_builtin(ty, inner),
            _ => format!("(({ty})({}))", self.integer_operation(ty, inner)),
        }
    }

    fn leaf(&mut self, ty: Number, limits: Limits) -> String {
        let (value, from) = match self.rng.u32(..12) {
            0 => return self.constant(ty),
            1 => self.input(ty, limits),
            2 => (self.work_item_query(limits.uniformity), Number::ULONG),
            _ => match self.readable(ty, limits) {
                Some(read) => read,
                None => return self.constant(ty),
            },
        };
        self.convert(&value, from, ty)
    }

    fn work_item_query(&mut self, uniformity: Uniformity) -> String {
        let name = if uniformity == Uniformity::Any {
            self.pick(&["global_id", "local_id"])
        } else {
            self.pick(&["group_id", "local_size", "global_size", "num_groups", "global_offset"])
        };
        format!("((ulong)get_{name}({}))", self.rng.u32(..self.range.dimensions))
    }

    pub(super) fn constant(&mut self, ty: Number) -> String {
        let count = if self.chance(50) { 1 } else { ty.width };
        format!("(({ty})({}))", self.list(count, |this| this.literal(ty.with_width(1))).join(", "))
    }

    fn literal(&mut self, ty: Number) -> String {
        if ty.is_float() {
            let edges = [
                "0.0f",
                "-0.0f",
                "0.5f",
                "-2.5f",
                "0x1p31f",
                "0x1p-140f",
                "0x1.fffffep127f",
                "INFINITY",
                "NAN",
            ];
            let any = format!("{}.{}f", self.rng.i32(-99..99), self.rng.u32(..999));
            return format!("({ty}){}", if self.chance(30) { self.pick(&edges) } else { &any });
        }
        let power = 1u64 << self.pick(&[ty.bits - 1, 31, 32, 1, 2, 3, 4, 7, 8, 16]);
        let choices = [
            self.rng.u64(..3),
            self.rng.u64(..70),
            self.rng.u64(..),
            power,
            power - 1,
            power.wrapping_neg(),
            !0,
        ];
        format!("({ty}){:#x}", self.pick(&choices) & (u64::MAX >> (64 - ty.bits)))
    }

    /// A swizzle that takes any `count` of `width` components.
    fn swizzle(&mut self, width: u32, count: u32) -> String {
        match self.rng.bool() {
            true if width.next_power_of_two() == count * 2 => {
                self.pick(if width == 3 { &["lo", "even"] } else { &["lo", "hi", "even", "odd"] }).into()
            }
            true if width <= 4 && count <= 4 => {
                self.list(count, |this| this.pick(&["x", "y", "z", "w"][..width as usize])).concat()
            }
            _ => format!("s{}", self.list(count, |this| format!("{:x}", this.rng.u32(..width))).concat()),
        }
    }

    pub(super) fn convert(&mut self, value: &str, from: Number, to: Number) -> String {
        if from.width == 1 && to.width > 1 {
            return format!("(({to})({}))", self.convert(value, from, to.with_width(1)));
        }
        if from.width != to.width {
            let swizzled = format!("{value}.{}", self.swizzle(from.width, to.width));
            return self.convert(&swizzled, from.with_width(to.width), to);
        }
        match (from.is_float(), to.is_float()) {
            _ if from == to => value.into(),
            (true, false) => format!("convert_{to}_sat{}({value})", self.pick(&ROUNDINGS)),
            (false, false) if self.chance(10) => format!("convert_{to}_sat({value})"),
            _ if to.width == 1 => format!("(({to}){value})"),
            _ => format!("convert_{to}({value})"),
        }
    }

    /// A scalar that is often true and often false.
    pub(super) fn condition(&mut self, limits: Limits) -> String {
        if let Some((flag, uniformity)) = self.rng.choice(&self.function.flags).cloned()
            && uniformity <= limits.uniformity
            && self.chance(25)
        {
            return flag;
        }
        let (ty, inner) = (self.number(), limits.inner());
        let integer = self.integer(1);
        match self.rng.u32(..10) {
            0..2 if limits.depth > 0 => {
                format!(
                    "({} {} {})",
                    self.condition(inner),
                    self.pick(&["&&", "||", "^", "&", "=="]),
                    self.condition(inner)
                )
            }
            2 if limits.depth > 0 => format!("(!{})", self.condition(inner)),
            3..6 => format!(
                "({} % {} {} 1)",
                self.expression(Number::UINT, inner),
                self.rng.u32(2..6),
                self.pick(&COMPARISONS)
            ),
            6 => format!("({} & {})", self.expression(integer, inner), 1 << self.rng.u32(..6)),
            7 => format!(
                "({} {} {})",
                self.expression(integer, inner),
                self.pick(&COMPARISONS),
                self.constant(integer)
            ),
            _ if ty.width == 1 => self.comparison(ty, inner),
            _ => format!("{}({})", self.pick(&["any", "all"]), self.comparison(ty, inner)),
        }
    }

    fn comparison(&mut self, ty: Number, limits: Limits) -> String {
        // Scalars of two types go through the usual conversions.
        let other = if ty.width == 1 && self.chance(40) { self.number_of(1) } else { ty };
        format!(
            "({} {} {})",
            self.expression(ty, limits),
            self.pick(&COMPARISONS),
            self.expression(other, limits)
        )
    }

    fn call(&mut self, name: &str, count: u32, ty: Number, limits: Limits) -> String {
        format!("{name}({})", self.list(count, |this| this.expression(ty, limits)).join(", "))
    }

    fn vector_operation(&mut self, ty: Number, limits: Limits) -> String {
        match self.rng.u32(..4) {
            0 => {
                let condition = self.comparison(ty, limits);
                format!("({condition} ? {} : {})", self.expression(ty, limits), self.expression(ty, limits))
            }
            1 => {
                let (a, b) = (self.expression(ty, limits), self.expression(ty, limits));
                format!("select({a}, {b}, {})", self.expression(ty.of(Family::Signed), limits))
            }
            2 if ty.width != 3 => {
                let from = ty.with_width(self.pick(&[2, 4, 8]));
                format!(
                    "shuffle({}, {})",
                    self.expression(from, limits),
                    self.expression(ty.of(Family::Unsigned), limits)
                )
            }
            _ => {
                let parts = [ty.width / 2, ty.width.div_ceil(2)]
                    .map(|width| self.expression(ty.with_width(width), limits));
                format!("(({ty})({}))", parts.join(", "))
            }
        }
    }

    /// Only what the specification makes exact. The bits of a NaN are never looked at.
    fn float_operation(&mut self, ty: Number, limits: Limits) -> String {
        let a = self.expression(ty, limits);
        match self.rng.u32(..12) {
            0 => format!("(-{a})"),
            1..3 => format!("{}({a})", self.pick(&["fabs", "floor", "ceil", "trunc", "rint"])),
            3 => format!("fma({a}, {}, {})", self.expression(ty, limits), self.expression(ty, limits)),
            // Adding zero hides which of two zeros was chosen.
            4 => format!("({}({a}, {}) + 0)", self.pick(&["fmin", "fmax"]), self.expression(ty, limits)),
            5 if ty.bits == 64 => format!("sqrt({a})"),
            6 if ty.bits == 64 => format!("({a} / {})", self.expression(ty, limits)),
            _ => format!("({a} {} {})", self.pick(&["+", "-", "*"]), self.expression(ty, limits)),
        }
    }

    /// A scalar's result may have been promoted.
    fn integer_operation(&mut self, ty: Number, limits: Limits) -> String {
        let a = self.expression(ty, limits);
        let b = if self.chance(40) { self.constant(ty) } else { self.expression(ty, limits) };
        let unsigned = ty.of(Family::Unsigned);
        let wrapping = |operator| match ty.width {
            1 if ty.bits < 32 => format!("(uint){a} {operator} {b}"),
            _ if ty == unsigned => format!("{a} {operator} {b}"),
            _ => format!("as_{ty}(as_{unsigned}({a}) {operator} as_{unsigned}({b}))"),
        };
        match self.rng.u32(..16) {
            0..7 => wrapping(self.pick(&["+", "+", "+", "-", "-", "*", "*", "<<"])),
            7..11 => format!("{a} {} {b}", self.pick(&["&", "|", "^", ">>"])),
            11 => format!("~{a}"),
            12 if ty.width == 1 => self.condition(limits),
            12 => format!("as_{ty}({a} {} {b})", self.pick(&["<", ">=", "==", "&&", "||"])),
            _ => format!("{a} {} {}", self.pick(&["/", "%"]), self.divisor(ty, &b)),
        }
    }

    /// Neither 0 nor -1.
    fn divisor(&mut self, ty: Number, any: &str) -> String {
        match self.rng.u32(..3) {
            _ if self.injects_defect() => format!("({any} & ({ty})(3))"),
            0 => format!("(({any} & ({ty})(~2)) | ({ty})(1))"),
            _ => format!("({ty})({})", self.pick(&[1, 2, 3, 4, 7, 8, 10, 64, 100, -2, -8, -128])),
        }
    }

    fn integer_builtin(&mut self, ty: Number, limits: Limits) -> String {
        match self.rng.u32(..12) {
            0 => {
                let name = self.pick(&["clz", "popcount"]);
                self.call(name, 1, ty, limits)
            }
            1 => {
                let name = self.pick(&["bitselect", "mad_sat"]);
                self.call(name, 3, ty, limits)
            }
            2 if ty.family == Family::Unsigned => {
                let (name, count) = self.pick(&[("abs", 1), ("abs_diff", 2)]);
                self.call(name, count, ty.of(Family::Signed), limits)
            }
            3 if ty.bits > 8 => {
                let half = Number { bits: ty.bits / 2, ..ty };
                format!(
                    "upsample({}, {})",
                    self.expression(half, limits),
                    self.expression(half.of(Family::Unsigned), limits)
                )
            }
            4 => format!("clamp({}, ({ty})(3), ({ty})(100))", self.expression(ty, limits)),
            5 if ty.width != 3 && ty.size() <= 16 => {
                let element = self.integer(1);
                let bits = element.bits.min(ty.size() * 8);
                let from = Number { bits, width: ty.size() * 8 / bits, ..element };
                format!("as_{ty}({})", self.expression(from, limits))
            }
            _ => {
                let name = self.pick(&[
                    "min", "max", "min", "max", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate",
                ]);
                self.call(name, 2, ty, limits)
            }
        }
    }
}
