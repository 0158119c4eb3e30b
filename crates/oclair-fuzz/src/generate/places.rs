//! Objects, their members and elements, and pointers.

use super::expressions::Limits;
use super::launch::INPUT_BYTES;
use super::types::{Number, Type};
use super::{Generator, Mode, Uniformity};

/// An object in scope, or a part of one.
#[derive(Clone)]
pub struct Object {
    /// The expression that names it.
    pub text: String,
    pub ty: Type,
    pub space: &'static str,
    pub uniformity: Uniformity,
    pub is_writable: bool,
    /// Whether it outlives every pointer of the function, and lies in no union.
    pub is_addressable: bool,
    /// Whether going past its arrays has the same outcome on every engine.
    pub may_overrun: bool,
}

impl Object {
    pub fn private(text: &str, ty: Type, uniformity: Uniformity) -> Object {
        Object {
            text: text.into(),
            may_overrun: ty.is_dense(),
            ty,
            space: "private",
            uniformity,
            is_writable: true,
            is_addressable: uniformity == Uniformity::Any,
        }
    }

    pub fn read_only(self) -> Object {
        Object { is_writable: false, is_addressable: false, ..self }
    }

    /// The same in memory that other work-items use too.
    pub fn within(self, space: &'static str) -> Object {
        Object { space, may_overrun: false, ..self }
    }
}

/// A pointer that always has `length` writable elements before it.
#[derive(Clone)]
pub struct Pointer {
    pub text: String,
    pub space: &'static str,
    pub element: Type,
    pub length: u32,
}

impl Pointer {
    pub fn declare(&self, declarator: &str) -> String {
        format!("{} {}", self.space, self.element.declare(&format!("(*{declarator})")))
    }

    /// What it points at.
    pub fn target(&self) -> Object {
        let (text, ty) = match self.length {
            1 => (format!("(*{})", self.text), self.element.clone()),
            length => (self.text.clone(), self.element.clone().array(length)),
        };
        let may_overrun = self.space == "private";
        Object { space: self.space, may_overrun, ..Object::private(&text, ty, Uniformity::Any) }
    }
}

impl Generator {
    pub(super) fn index(&mut self, length: u32, may_overrun: bool, limits: Limits) -> String {
        let is_bad = may_overrun && self.injects_defect();
        let (length, shift) =
            if is_bad { self.pick(&[(length + 1, ""), (length + 2, " - 1")]) } else { (length, "") };
        if self.chance(if limits.depth == 0 { 70 } else { 30 }) {
            return format!("{}{shift}", self.rng.u32(..length));
        }
        let value = self.expression(Number::UINT, limits.inner());
        match self.rng.u32(..6) {
            0 => format!("(int)min({value}, {}u){shift}", length - 1),
            1 => format!("(long)({value} & {}){shift}", length - 1),
            _ if shift.is_empty() && self.rng.bool() => format!("{value} % {length}"),
            _ => format!("(int)({value} % {length}){shift}"),
        }
    }

    /// An index that steps evenly from one work-item to the next, as most real ones do.
    fn strided_index(&mut self, length: u32) -> String {
        let (id, count) = self.pick(&[("ITEM", self.items()), ("SLOT", self.group_size())]);
        let (ty, stride) = (self.pick(&["int", "uint", "long", "size_t"]), self.rng.u32(1..4));
        let shift = self.index(8, false, Limits { uniformity: Uniformity::Path, depth: 1 });
        match self.rng.u32(..4) {
            _ if self.injects_defect() => format!("({ty}){id} + {}", self.pick(&[-3, length as i32 - 40])),
            _ if count * stride + 8 > length => format!("({id} + ({shift})) % {length}"),
            0 => format!("{} - ({ty}){id} * {stride}", length - 1),
            1 => format!("(({ty}){id} - 5) * {stride} + {}", 5 * stride),
            _ => format!("({ty}){id} * {stride} + ({shift})"),
        }
    }

    /// An element or member, unless the object is a number.
    fn part(&mut self, object: &Object, limits: Limits) -> Option<Object> {
        let mut part = object.clone();
        match &object.ty {
            Type::Number(_) => return None,
            Type::Array(element, length) => {
                part.text += &format!("[{}]", self.index(*length, object.may_overrun, limits));
                part.ty = Type::clone(element);
            }
            Type::Record(record) => {
                let member = self.rng.usize(..record.members.len());
                part.text += &format!(".m{member}");
                part.ty = record.members[member].clone();
                part.is_addressable &= !record.is_union;
            }
        }
        Some(part)
    }

    /// Tries a few objects, and parts of them, for one that `fits`.
    pub(super) fn find(&mut self, limits: Limits, fits: impl Fn(&Object) -> bool) -> Option<Object> {
        for _ in 0..12 {
            let mut next = self
                .rng
                .choice(&self.function.objects)
                .filter(|it| it.uniformity <= limits.uniformity)
                .cloned();
            while let Some(object) = next {
                if fits(&object) {
                    return Some(object);
                }
                next = self.part(
                    &object,
                    Limits {
                        uniformity: limits.uniformity.min(object.uniformity.max(Uniformity::Path)),
                        ..limits
                    },
                );
            }
        }
        None
    }

    /// A number that can be read, often of the type `wanted`.
    pub(super) fn readable(&mut self, wanted: Number, limits: Limits) -> Option<(String, Number)> {
        let is_choosy = self.chance(30);
        let object =
            self.find(limits, |it| matches!(it.ty, Type::Number(ty) if !is_choosy || ty == wanted))?;
        let Type::Number(ty) = object.ty else { return None };
        Some((object.text, ty))
    }

    /// A read of the input buffer, as any integer type.
    pub(super) fn input(&mut self, wanted: Number, limits: Limits) -> (String, Number) {
        let ty = self.integer(wanted.width);
        let length = INPUT_BYTES / ty.size();
        let index = if limits.uniformity == Uniformity::Any && self.rng.bool() {
            self.strided_index(length)
        } else {
            self.index(length, true, limits)
        };
        let start = match self.rng.bool() {
            _ if !self.injects_defect() => "in".into(),
            true => format!("(in + {})", self.index(9, false, limits)),
            false => format!("({} ? in : 0)", self.condition(limits.inner())),
        };
        if ty.width > 1 && self.rng.bool() {
            return (format!("vload{}({index}, (global const {} *){start})", ty.width, ty.with_width(1)), ty);
        }
        (format!("((global const {ty} *){start})[{index}]"), ty)
    }

    fn can_point_at(mode: Mode, object: &Object) -> bool {
        // An injected overrun through a private pointer must stay within dense bytes.
        object.is_addressable && (mode == Mode::Defined || object.may_overrun || object.space != "private")
    }

    /// A new kind of pointer, whose text is a value for it.
    pub(super) fn any_pointer(&mut self) -> Option<Pointer> {
        let (mode, limits, wants_array) = (self.mode, self.limits(Uniformity::Any), self.rng.bool());
        let fits =
            |it: &Object| Self::can_point_at(mode, it) && matches!(it.ty, Type::Array(..)) == wants_array;
        let Object { text, ty, space, .. } = self.find(limits, fits)?;
        Some(match ty {
            Type::Array(element, length) => {
                Pointer { text, space, element: Type::clone(&element), length: self.rng.u32(1..=length) }
            }
            element => Pointer { text: format!("&{text}"), space, element, length: 1 },
        })
    }

    /// A value for a pointer.
    pub(super) fn address(&mut self, pointer: &Pointer) -> Option<String> {
        let (mode, limits) = (self.mode, self.limits(Uniformity::Any));
        let spare = |ty: &Type| match ty {
            Type::Array(element, length) if **element == pointer.element => {
                length.checked_sub(pointer.length)
            }
            _ => None,
        };
        let object = self.find(limits, |it| {
            Self::can_point_at(mode, it)
                && it.space == pointer.space
                && (spare(&it.ty).is_some() || pointer.length == 1 && it.ty == pointer.element)
        })?;
        let address = match spare(&object.ty) {
            Some(spare) if self.rng.bool() => {
                format!("({} + ({}))", object.text, self.index(spare + 1, false, limits))
            }
            Some(spare) => format!("&{}[{}]", object.text, self.index(spare + 1, false, limits)),
            None => format!("&{}", object.text),
        };
        Some(match self.rng.u32(..8) {
            0 => format!("({})(uintptr_t){address}", pointer.declare("")),
            1 => format!("({})(((uintptr_t){address} ^ a0) ^ a0)", pointer.declare("")),
            2..5 => match self.address(pointer) {
                Some(other) => format!("({} ? {address} : {other})", self.condition(limits)),
                None => address,
            },
            _ => address,
        })
    }

    /// What may follow `=` in a declaration. Some elements are left to be zero.
    pub(super) fn initializer(&mut self, ty: &Type, limits: Limits) -> String {
        let leaves = Limits { depth: 0, ..limits };
        let parts: Vec<_> = match ty {
            Type::Number(number) => return self.expression(*number, limits),
            Type::Array(element, length) => {
                let count = self.rng.u32(1..=*length.min(&3));
                self.list(count, |this| this.initializer(element, leaves))
            }
            Type::Record(record) => {
                let count = if record.is_union { 1 } else { self.rng.usize(1..=record.members.len()) };
                record.members[..count].iter().map(|member| self.initializer(member, leaves)).collect()
            }
        };
        format!("{{{}}}", parts.join(", "))
    }

    /// An expression of a number or record type.
    pub(super) fn value(&mut self, ty: &Type, limits: Limits) -> String {
        if let Type::Number(number) = ty {
            return self.expression(*number, limits);
        }
        match self.find(limits, |it| it.ty == *ty) {
            Some(object) => object.text,
            None => format!("({}){}", ty.declare(""), self.initializer(ty, limits)),
        }
    }
}
