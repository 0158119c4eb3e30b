//! Which kinds of access conflict with each other.

use oclair_ir::AtomicOp;

use crate::interpreter::code::{AccessCode, Action};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessClass {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl AccessClass {
    pub fn of(code: &AccessCode) -> AccessClass {
        match &code.action {
            Action::Store => AccessClass::Write,
            Action::Load if code.info.feeds_compare_exchange => AccessClass::AtomicRead,
            Action::Load => AccessClass::Read,
            Action::Atomic(atomic) if atomic.op == AtomicOp::Load => AccessClass::AtomicRead,
            Action::Atomic(_) => AccessClass::AtomicWrite,
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, AccessClass::Write | AccessClass::AtomicWrite)
    }

    /// Its bits in a set of classes. Each class has two, one for each epoch that shadow memory keeps for it.
    pub const fn bits(self) -> u8 {
        0b11 << (2 * self as u8)
    }

    /// Whether two accesses from a set of classes can race.
    pub fn has_conflict(classes: u8) -> bool {
        [AccessClass::Write, AccessClass::Read]
            .iter()
            .any(|class| classes & class.bits() != 0 && classes & class.conflicting() != 0)
    }

    /// The set of classes that it conflicts with.
    pub const fn conflicting(self) -> u8 {
        match self {
            AccessClass::Write => u8::MAX,
            AccessClass::Read => AccessClass::Write.bits() | AccessClass::AtomicWrite.bits(),
            AccessClass::AtomicWrite => AccessClass::Write.bits() | AccessClass::Read.bits(),
            AccessClass::AtomicRead => AccessClass::Write.bits(),
        }
    }
}
