//! Sets of lanes.

use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Not, Sub};

/// Lanes are processed in chunks of this many: one cache line of 32-bit values.
pub const CHUNK: usize = 16;

/// The most chunks in a batch.
pub const CHUNKS: usize = 16;

/// The most lanes in a batch.
pub const LANES: usize = CHUNK * CHUNKS;

/// A set of lanes: one word for each chunk, one bit for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Mask(pub [u16; CHUNKS]);

impl Mask {
    pub const NONE: Mask = Mask([0; CHUNKS]);
    pub const ALL: Mask = Mask([u16::MAX; CHUNKS]);

    /// The lanes below `count`.
    pub fn first(count: usize) -> Mask {
        Mask(std::array::from_fn(|chunk| {
            ((1u32 << count.saturating_sub(chunk * CHUNK).min(CHUNK)) - 1) as u16
        }))
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn insert(&mut self, lane: usize) {
        self.0[lane / CHUNK % CHUNKS] |= 1 << (lane % CHUNK);
    }

    #[inline(always)]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / CHUNK % CHUNKS] >> (lane % CHUNK) & 1 != 0
    }

    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The chunks that hold a lane of the set.
    #[inline(always)]
    pub fn chunks(self) -> SetBits {
        let mut used = [false; CHUNKS];
        for (used, word) in used.iter_mut().zip(self.0) {
            *used = word != 0;
        }
        SetBits(movemask(used))
    }

    /// The chunks whose lanes are all in the set.
    #[inline(always)]
    pub fn full_chunks(self) -> SetBits {
        SetBits(!(Mask::ALL - self).chunks().0)
    }

    /// Its lanes in some chunks.
    #[inline(always)]
    pub fn within(mut self, chunks: SetBits) -> Mask {
        for (chunk, word) in self.0.iter_mut().enumerate() {
            *word = if chunks.0 & (1 << chunk) != 0 { *word } else { 0 };
        }
        self
    }

    /// Like [`Self::lanes`], in few and long loops, whose ends the processor seldom has to guess.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        for (words, first) in self.0.as_chunks::<4>().0.iter().zip((0..).step_by(64)) {
            let mut bits = words.iter().rev().fold(0, |bits, &word| bits << CHUNK | u64::from(word));
            while bits != 0 {
                visit(first + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// The lanes, lowest first.
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        self.chunks().flat_map(move |chunk| SetBits(self.0[chunk]).map(move |lane| chunk * CHUNK + lane))
    }

    #[inline(always)]
    fn zip(mut self, other: Mask, combine: impl Fn(u16, u16) -> u16) -> Mask {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word = combine(*word, other);
        }
        self
    }
}

macro_rules! set_operation {
    ($name:ident, $method:ident, $combine:expr) => {
        impl $name for Mask {
            type Output = Mask;

            #[inline(always)]
            fn $method(self, other: Mask) -> Mask {
                self.zip(other, $combine)
            }
        }
    };
}

set_operation!(BitAnd, bitand, u16::bitand);
set_operation!(BitOr, bitor, u16::bitor);
set_operation!(BitXor, bitxor, u16::bitxor);
set_operation!(Sub, sub, |a, b| a.bitand(b.not()));

impl BitOrAssign for Mask {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Mask) {
        *self = *self | other;
    }
}

impl FromIterator<usize> for Mask {
    fn from_iter<I: IntoIterator<Item = usize>>(lanes: I) -> Self {
        let mut mask = Mask::NONE;
        lanes.into_iter().for_each(|lane| mask.insert(lane));
        mask
    }
}

/// The positions of the set bits of a word, lowest first.
#[derive(Clone, Copy, Debug, Default)]
pub struct SetBits(pub u16);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let position = std::num::NonZeroU16::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(position as usize)
    }
}

/// One bit for each flag, lowest first.
#[inline(always)]
pub fn movemask(flags: [bool; CHUNK]) -> u16 {
    #[cfg(target_arch = "x86_64")]
    {
        // The compiler does not find this one instruction by itself.
        let mut bytes = [0i8; CHUNK];
        for (byte, flag) in bytes.iter_mut().zip(flags) {
            *byte = -i8::from(flag);
        }
        // SAFETY: every x86-64 processor has SSE2.
        unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(bytes)) as u16 }
    }
    #[cfg(not(target_arch = "x86_64"))]
    flags.iter().enumerate().fold(0, |bits, (lane, &flag)| bits | u16::from(flag) << lane)
}
