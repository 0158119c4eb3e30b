//! The contract between the interpreter and compiled code: the pointers that it is given, and what lies behind them.

/// The most lanes in a batch.
pub const MAX_LANES: usize = 256;

/// A scalar register. A value of 32 bits is extended with zeros, and a truth value is 0 or 1.
pub const SCALAR_BYTES: usize = 8;

/// A mask register, which has a bit for each lane, lowest first.
pub const MASK_BYTES: usize = MAX_LANES / 8;

/// The lane registers are allocated in cache lines. A register's lanes lie side by side, and a splat has one line
/// of them, or two if they have 64 bits.
pub const LINE_BYTES: usize = 64;

/// What compiled code is entered with. Each field is a [`Base`].
#[derive(Clone, Copy)]
pub struct Pointers {
    pub state: *mut (),
    pub scalars: *const (),
    pub lanes: *const (),
    pub masks: *const (),
    pub frame: *mut (),
}

/// The offsets of the fields of the interpreter's state that compiled code uses.
#[derive(Clone, Copy, Debug)]
pub struct StateLayout {
    /// The mask of the active lanes.
    pub active: usize,
    /// A `u32`: how many more loop iterations may run before the interpreter looks at the clock.
    pub fuel: usize,
    /// A `u64`: the earliest instruction at which diverged lanes wait.
    pub next_waiting: usize,
}

/// One of the [`Pointers`], or a temporary that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    State,
    Scalars,
    Lanes,
    Masks,
    Frame,
    Temporary(Temporary),
}

/// A general-purpose register of the processor, for values that live for a few instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Temporary {
    A,
    B,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
}

impl Address {
    pub fn new(base: Base, offset: usize) -> Self {
        Self { base, offset: offset as i64 }
    }

    pub fn scalar(index: u32) -> Self {
        Self::new(Base::Scalars, index as usize * SCALAR_BYTES)
    }

    pub fn mask(index: u32) -> Self {
        Self::new(Base::Masks, index as usize * MASK_BYTES)
    }

    pub fn line(index: u32) -> Self {
        Self::new(Base::Lanes, index as usize * LINE_BYTES)
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i64, ..self }
    }
}
