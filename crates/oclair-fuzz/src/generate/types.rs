//! The types of generated code.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Signed,
    Unsigned,
    Float,
}

/// A scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number {
    pub family: Family,
    pub bits: u32,
    pub width: u32,
}

impl Number {
    pub const INT: Number = Number { family: Family::Signed, bits: 32, width: 1 };
    pub const UINT: Number = Number::INT.of(Family::Unsigned);
    pub const ULONG: Number = Number { bits: 64, ..Number::UINT };

    pub const fn of(self, family: Family) -> Number {
        Number { family, ..self }
    }

    pub fn with_width(self, width: u32) -> Number {
        Number { width, ..self }
    }

    pub fn is_float(self) -> bool {
        self.family == Family::Float
    }

    pub fn size(self) -> u32 {
        self.bits / 8 * self.width.next_power_of_two()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.family == Family::Unsigned { "u" } else { "" };
        let name = match (self.is_float(), self.bits) {
            (true, 32) => "float",
            (true, _) => "double",
            (_, 8) => "char",
            (_, 16) => "short",
            (_, 32) => "int",
            _ => "long",
        };
        write!(f, "{sign}{name}")?;
        if self.width > 1 { write!(f, "{}", self.width) } else { Ok(()) }
    }
}

/// A struct or union, whose members are called `m0`, `m1` and so on. A union's are integers of one size.
#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    pub members: Vec<Type>,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Number(Number),
    Array(Rc<Type>, u32),
    Record(Rc<Record>),
}

impl Type {
    pub fn array(self, length: u32) -> Type {
        Type::Array(Rc::new(self), length)
    }

    /// Declares `declarator` with this type.
    pub fn declare(&self, declarator: &str) -> String {
        match self {
            Type::Number(number) => format!("{number} {declarator}"),
            Type::Array(element, length) => element.declare(&format!("{declarator}[{length}]")),
            Type::Record(record) => format!("{} {declarator}", record.name),
        }
    }

    fn alignment(&self) -> u32 {
        match self {
            Type::Number(number) => number.size(),
            Type::Array(element, _) => element.alignment(),
            Type::Record(record) => record.members.iter().map(Type::alignment).max().unwrap_or(1),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Type::Number(number) => number.size(),
            Type::Array(element, length) => element.size() * length,
            Type::Record(record) if record.is_union => record.members[0].size(),
            Type::Record(record) => {
                let append =
                    |end: u32, member: &Type| end.next_multiple_of(member.alignment()) + member.size();
                record.members.iter().fold(0, append).next_multiple_of(self.alignment())
            }
        }
    }

    /// Whether every byte belongs to an integer, so that any part can be read as any other.
    pub fn is_dense(&self) -> bool {
        match self {
            Type::Number(number) => !number.is_float() && number.width != 3,
            Type::Array(element, _) => element.is_dense(),
            Type::Record(record) => {
                record.members.iter().all(Type::is_dense)
                    && (record.is_union || record.members.iter().map(Type::size).sum::<u32>() == self.size())
            }
        }
    }
}

impl From<Number> for Type {
    fn from(number: Number) -> Type {
        Type::Number(number)
    }
}
