//! Sizes and alignments, by the rules of 64-bit OpenCL devices. Every crate computes them here.

use crate::Scalar;

/// The size and alignment of a type, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The size, with trailing padding.
    pub size: u64,
    /// The alignment, a power of two.
    pub align: u64,
}

impl Layout {
    /// Pointers, and handles such as images and events.
    pub const POINTER: Layout = Layout { size: 8, align: 8 };

    /// A scalar (`width` 1) or a vector. Three components take the room of four.
    pub fn vector(scalar: Scalar, width: u8) -> Layout {
        let size = u64::from(scalar.bytes()) * u64::from(width.next_power_of_two());
        Layout { size, align: size }
    }

    /// `length` elements in a row. The size saturates, so that a limit on sizes catches overflow.
    pub fn repeat(self, length: u64) -> Layout {
        Layout { size: self.size.saturating_mul(length), align: self.align }
    }
}

/// Places the members of a struct or union, one after another.
#[derive(Clone, Copy, Debug)]
pub struct RecordLayout {
    is_union: bool,
    so_far: Layout,
}

impl RecordLayout {
    /// Starts an empty record.
    pub fn new(is_union: bool) -> Self {
        Self { is_union, so_far: Layout { size: 0, align: 1 } }
    }

    /// Adds a member and returns its offset. Attributes are already applied to `member.align`.
    pub fn place(&mut self, member: Layout) -> u64 {
        let offset = if self.is_union { 0 } else { round_up(self.so_far.size, member.align) };
        self.so_far.size = self.so_far.size.max(offset.saturating_add(member.size));
        self.so_far.align = self.so_far.align.max(member.align);
        offset
    }

    /// The record's layout, aligned to at least `min_align`.
    pub fn finish(self, min_align: u64) -> Layout {
        let align = self.so_far.align.max(min_align);
        Layout { size: round_up(self.so_far.size, align), align }
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}
