//! Values of the kernel's types, as text and as trees.

use std::fmt::{Display, LowerExp};
use std::sync::Arc;

use crate::stepping::{Byte, WorkItem};
use oclair_ir::{Scalar, Type, TypeId, Types};

use crate::error::Result;

/// The most numbers in the text of one value.
const MAX_NUMBERS: usize = 256;

/// Children that lie deeper than this are left out of the text.
const MAX_DEPTH: usize = 32;

const UNINITIALISED: &str = "<uninitialised>";

#[derive(Clone)]
pub struct Value {
    /// The program's types, and those that an expression has added.
    pub types: Arc<Types>,
    pub ty: TypeId,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    InMemory(u64),
    Bytes(Vec<Byte>),
}

/// A member or an element of a value.
pub struct Child {
    pub label: String,
    /// What leads to it from its parent, in an expression.
    pub suffix: String,
    pub value: Value,
}

/// A work-item's id or a size, as Oclgrind writes it.
pub fn format_xyz([x, y, z]: [u64; 3]) -> String {
    format!("({x},{y},{z})")
}

/// The number that little-endian bytes hold, unless one is uninitialised.
pub fn bits(bytes: &[Byte]) -> Option<u64> {
    bytes.iter().rev().try_fold(0, |bits, &byte| Some(bits << 8 | u64::from(byte?)))
}

impl Value {
    pub fn size(&self) -> usize {
        self.types.layout(self.ty).size as usize
    }

    /// Fails if its first byte is outside every allocation.
    pub fn check_readable(&self, item: WorkItem<'_, '_>) -> Result<()> {
        match self.content {
            Content::InMemory(address) => item.read(address, self.size().min(1)).map(drop),
            Content::Bytes(_) => Ok(()),
        }
    }

    fn read(&self, item: WorkItem<'_, '_>, size: usize) -> Result<Vec<Byte>> {
        match &self.content {
            Content::InMemory(address) => item.read(*address, size),
            Content::Bytes(bytes) => Ok(bytes.iter().copied().take(size).collect()),
        }
    }

    fn subvalue(&self, ty: TypeId, offset: u64) -> Value {
        let content = match &self.content {
            Content::InMemory(address) => Content::InMemory(address.wrapping_add(offset)),
            Content::Bytes(bytes) => {
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                Content::Bytes(rest.iter().copied().take(self.types.layout(ty).size as usize).collect())
            }
        };
        Value { types: self.types.clone(), ty, content }
    }

    /// The first element of an array, or what a pointer points to; and how many there are from there on.
    pub fn elements(&self, item: WorkItem<'_, '_>) -> Option<(Value, u64)> {
        match self.types[self.ty] {
            Type::Array { element, length } => Some((self.subvalue(element, 0), length)),
            Type::Pointer { pointee, .. } if self.types[pointee] != Type::Void => {
                let address = bits(&self.read(item, self.size()).ok()?)?;
                let allocation = item.allocation_at(address).filter(|it| it.addresses.contains(&address))?;
                let first =
                    Value { types: self.types.clone(), ty: pointee, content: Content::InMemory(address) };
                let count = (allocation.addresses.end - address).checked_div(first.size() as u64)?;
                Some((first, count))
            }
            _ => None,
        }
    }

    /// Its members, or its elements from `start` on.
    pub fn children(&self, item: WorkItem<'_, '_>, start: u64) -> Box<dyn Iterator<Item = Child> + '_> {
        if let Type::Record(record) = self.types[self.ty] {
            return Box::new(self.types.records[record].members.iter().map(|member| Child {
                label: member.name.clone().unwrap_or_default(),
                suffix: member.name.as_ref().map(|name| format!(".{name}")).unwrap_or_default(),
                value: self.subvalue(member.ty, member.offset),
            }));
        }
        let Some((first, count)) = self.elements(item) else { return Box::new(std::iter::empty()) };
        let whole =
            if matches!(self.types[self.ty], Type::Array { .. }) { self.clone() } else { first.clone() };
        Box::new((start..count).map(move |index| {
            let (label, value) =
                (format!("[{index}]"), whole.subvalue(first.ty, index * first.size() as u64));
            Child { suffix: label.clone(), label, value }
        }))
    }

    pub fn show(&self, item: WorkItem<'_, '_>) -> String {
        self.show_within(item, &mut MAX_NUMBERS.clone(), 0)
    }

    fn show_within(&self, item: WorkItem<'_, '_>, budget: &mut usize, depth: usize) -> String {
        if !matches!(self.types[self.ty], Type::Array { .. } | Type::Record(_)) {
            return self.show_leaf(item).unwrap_or_else(|error| format!("<{error}>"));
        }
        let mut texts = Vec::new();
        for Child { label, suffix, value } in self.children(item, 0) {
            if *budget == 0 || depth == MAX_DEPTH || value.check_readable(item).is_err() {
                texts.push("...".into());
                break;
            }
            *budget -= 1;
            let text = value.show_within(item, budget, depth + 1);
            texts.push(if suffix.starts_with('.') { format!("{label} = {text}") } else { text });
        }
        format!("{{{}}}", texts.join(", "))
    }

    fn show_leaf(&self, item: WorkItem<'_, '_>) -> Result<String> {
        let word = |show: &dyn Fn(u64) -> String| {
            Ok(bits(&self.read(item, self.size())?).map_or(UNINITIALISED.into(), show))
        };
        match self.types[self.ty] {
            Type::Numeric(scalar, width) => {
                let bytes = self.read(item, usize::from(scalar.bytes()) * usize::from(width))?;
                let show =
                    |bytes| bits(bytes).map_or(UNINITIALISED.into(), |bits| format_number(scalar, bits));
                let text = bytes.chunks(scalar.bytes().into()).map(show).collect::<Vec<_>>().join(", ");
                Ok(if width == 1 { text } else { format!("({text})") })
            }
            Type::Pointer { .. } => word(&|address| format_pointer(item, address)),
            Type::Sampler | Type::Event => word(&|bits| format!("{bits:#x}")),
            _ => Ok(self.types.name(self.ty)),
        }
    }
}

/// An address, with the object that it belongs to and the bytes from the start of that.
fn format_pointer(item: WorkItem<'_, '_>, address: u64) -> String {
    let Some(object) = item.allocation_at(address) else {
        return if address == 0 { "NULL".into() } else { format!("{address:#x}") };
    };
    let name = object.name.trim_matches('`');
    match address.wrapping_sub(object.addresses.start).cast_signed() {
        0 => format!("{address:#x} <{name}>"),
        offset => format!("{address:#x} <{name}{offset:+}>"),
    }
}

fn format_number(scalar: Scalar, bits: u64) -> String {
    let unused = 64 - scalar.bits();
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Half => format_float(half::f16::from_bits(bits as u16).to_f32()),
        Scalar::Float => format_float(f32::from_bits(bits as u32)),
        Scalar::Double => format_float(f64::from_bits(bits)),
        _ if scalar.is_signed() => ((bits << unused).cast_signed() >> unused).to_string(),
        _ => bits.to_string(),
    }
}

/// The shortest text that reads back as the same number.
fn format_float(value: impl Display + LowerExp + Into<f64> + Copy) -> String {
    let size = value.into().abs();
    if size == 0.0 || (1e-5..1e16).contains(&size) {
        value.to_string()
    } else {
        format!("{value:e}").to_lowercase()
    }
}
