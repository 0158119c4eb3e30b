//! The contract between the interpreter and compiled code: the pointers that it is given, and what lies behind them.

use oclair_mir::scalar::ValueKind;

/// The most lanes in a batch.
pub const MAX_LANES: usize = 256;

/// A scalar register. A value of 32 bits is extended with zeros, and a truth value is 0 or 1.
pub const SCALAR_BYTES: usize = 8;

/// A mask register, which has a bit for each lane, lowest first.
pub const MASK_BYTES: usize = MAX_LANES / 8;

/// The lane registers are allocated in cache lines. A register's lanes lie side by side, and a splat has one line
/// of them, or two if they have 64 bits.
pub const LINE_BYTES: usize = 64;

/// Where the interpreter's three register files start.
#[derive(Clone, Copy)]
pub struct RegisterFiles {
    pub scalars: *mut u8,
    pub lanes: *mut u8,
    pub masks: *mut u8,
}

/// One of the interpreter's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// A uniform value.
    Scalar(u32),
    /// A truth value for each lane.
    Mask(u32),
    /// A number for each lane, starting at this cache line.
    Lanes(Width, u32),
    /// A uniform number that is repeated as if for each lane, starting at this cache line.
    Splat(Width, u32),
}

/// 32 bits or 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Narrow,
    Wide,
}

impl Width {
    pub fn of(kind: ValueKind) -> Width {
        if kind == ValueKind::Bits64 { Width::Wide } else { Width::Narrow }
    }

    /// How many 32-bit words a value has.
    pub fn words(self) -> usize {
        self as usize + 1
    }

    pub fn bytes(self) -> usize {
        4 * self.words()
    }

    pub fn bits(self) -> u8 {
        32 << self as u8
    }

    /// The first for a narrow value, and the second for a wide one.
    pub fn pick<T: Copy>(self, choices: [T; 2]) -> T {
        choices[self as usize]
    }
}

/// What compiled code always has a pointer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Frame,
    Scalars,
    Lanes,
}

/// `base + offset`, plus `bytes_per_lane` for each lane before the current vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
    pub bytes_per_lane: u8,
}

impl Address {
    #[inline]
    pub fn in_frame(offset: i64) -> Self {
        Self { base: Base::Frame, offset, bytes_per_lane: 0 }
    }

    pub fn scalar(index: u32) -> Self {
        Self { base: Base::Scalars, offset: i64::from(index) * SCALAR_BYTES as i64, bytes_per_lane: 0 }
    }

    pub fn splat(line: u32) -> Self {
        Self { base: Base::Lanes, offset: i64::from(line) * LINE_BYTES as i64, bytes_per_lane: 0 }
    }

    /// The current vector's lanes of a register.
    pub fn lanes(width: Width, line: u32) -> Self {
        Self { bytes_per_lane: width.bytes() as u8, ..Self::splat(line) }
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i64, ..self }
    }
}

/// A memory region as one batch sees it. Compiled code touches only `start..start + size`, for each work-item,
/// and only if the access has none of the `obstacles`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Region {
    pub start: u64,
    pub size: u64,
    /// The bytes from one work-group's copy to the next, or zero if they share it.
    pub group_stride: u64,
    /// The flags below, and the low half of its address on the device, which decides what is aligned.
    pub obstacles: u64,
}

impl Region {
    pub const NOT_READABLE: u64 = 1 << 32;
    pub const NOT_WRITABLE: u64 = 1 << 33;
    pub const IS_LINEAR: u64 = 1 << 34;
    /// Each 32-bit word has a copy for each lane, side by side.
    pub const IS_INTERLEAVED: u64 = 1 << 35;
    /// The host's own memory can lie at any address, and the interpreter takes a lock for an atomic on it.
    pub const IS_MISALIGNED_ON_HOST: u64 = 1 << 36;

    /// Its fields, in their order in memory.
    pub fn fields(&self) -> [u64; 4] {
        [self.start, self.size, self.group_stride, self.obstacles]
    }
}
