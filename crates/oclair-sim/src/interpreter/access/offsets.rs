//! The offsets that the lanes of an access use, and the patterns that they form.

use std::ops::{BitOr, BitXor};

use oclair_mir::scalar::Lane;

use crate::interpreter::code::{AccessCode, AddressCode};
use crate::interpreter::lanes::vectorised;
use crate::interpreter::mask::{CHUNK, Mask, SetBits, movemask};
use crate::interpreter::registers::{FlatLanes, Operand, Register, RegisterView, Registers};

impl AddressCode {
    /// Whether its [`Index`] is a `u64`.
    pub fn has_wide_lanes(&self) -> bool {
        self.is_wide && matches!(self.index, Operand::Lanes(..))
    }

    #[inline(always)]
    pub fn of_lane(&self, registers: &Registers, lane: usize) -> u64 {
        let index = registers.get(self.index, lane);
        let index =
            if self.is_wide { index } else { (index as u32).wrapping_add(self.bias(registers)).into() };
        self.start(registers).wrapping_add(index.wrapping_mul(self.scale))
    }

    /// Those of some lanes whose offsets, plus `origin`, pass a test.
    pub fn lanes_where(
        &self,
        registers: &Registers,
        lanes: Mask,
        origin: u64,
        test: impl Fn(u64) -> bool,
    ) -> Mask {
        #[inline(always)]
        fn filter<I: Index>(
            offsets: Offsets<'_, I>,
            mut lanes: Mask,
            origin: u64,
            test: impl Fn(u64) -> bool,
        ) -> Mask {
            for chunk in lanes.chunks() {
                let (addresses, mut passes) = (offsets.of_chunk(chunk, origin), [false; CHUNK]);
                for lane in 0..CHUNK {
                    passes[lane] = test(addresses[lane]);
                }
                lanes.0[chunk] &= movemask(passes);
            }
            lanes
        }
        vectorised(
            #[inline(always)]
            || match self.has_wide_lanes() {
                true => filter::<u64>(Offsets::new(self, registers), lanes, origin, test),
                false => filter::<u32>(Offsets::new(self, registers), lanes, origin, test),
            },
        )
    }

    #[inline(always)]
    fn start(&self, registers: &Registers) -> u64 {
        registers.scalar(self.base).get().wrapping_add(self.constant)
    }

    #[inline(always)]
    fn bias(&self, registers: &Registers) -> u32 {
        (registers.scalar(self.bias).get() as u32).wrapping_add(self.flip)
    }
}

/// The type of a varying index.
pub trait Index: Lane + Eq + BitOr<Output = Self> + BitXor<Output = Self> {
    fn plus(self, other: Self) -> Self;
}

impl Index for u32 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

impl Index for u64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

/// `start + (index + bias) * scale` for each lane.
pub struct Offsets<'r, I> {
    start: u64,
    index: RegisterView<'r>,
    flat: FlatLanes<'r>,
    bias: I,
    scale: u64,
}

/// The pattern of a chunk's offsets, including those of inactive lanes.
#[derive(Clone, Copy)]
pub enum Pattern {
    /// Each lane's word follows the last one's, from this offset.
    Contiguous(u64),
    Uniform(u64),
    Scattered,
}

/// By how much each lane's index exceeds the first lane's in a [`Pattern::Contiguous`].
pub struct Ramp<I>([I; CHUNK]);

impl<'r, I: Index> Offsets<'r, I> {
    #[inline(always)]
    pub fn new(address: &AddressCode, registers: &'r Registers) -> Self {
        let (start, index, bias, scale) = match address.index {
            Operand::Scalar(_) => (address.of_lane(registers, 0), Register::ZEROS, 0, 0),
            Operand::Lanes(_, index) => {
                (address.start(registers), index, address.bias(registers), address.scale)
            }
        };
        Self {
            start,
            index: registers.view(I::KIND, index),
            flat: registers.flat(index),
            bias: I::from_bits(bias.into()),
            scale,
        }
    }

    #[inline(always)]
    fn at(&self, index: I) -> u64 {
        self.start.wrapping_add(index.plus(self.bias).to_bits().wrapping_mul(self.scale))
    }

    #[inline(always)]
    pub fn of_lane(&self, lane: usize) -> u64 {
        self.at(I::from_bits(self.flat.get::<I>(lane)))
    }

    /// Visits each lane of a chunk with its offset, until a visit fails.
    #[inline(always)]
    pub fn each_in(&self, chunk: usize, mut visit: impl FnMut(usize, u64) -> Option<()>) -> Option<()> {
        for (lane, index) in self.index.chunk::<I>(chunk).into_iter().enumerate() {
            visit(lane, self.at(index))?;
        }
        Some(())
    }

    /// The ramp for words of `size` bytes, unless no step of the index leads from one word to the next.
    #[inline(always)]
    pub fn ramp(&self, size: usize) -> Option<Ramp<I>> {
        let step = match self.scale {
            scale if scale.is_power_of_two() && size as u64 & (scale - 1) == 0 => {
                size as u32 >> scale.ilog2()
            }
            scale if scale == size as u64 => 1,
            _ => return None,
        };
        let mut ramp = [I::from_bits(0); CHUNK];
        for (lane, delta) in ramp.iter_mut().enumerate() {
            *delta = I::from_bits((lane as u32 * step).into());
        }
        Some(Ramp(ramp))
    }

    #[inline(always)]
    pub fn pattern(&self, chunk: usize, ramp: Option<&Ramp<I>>) -> Pattern {
        let indices = self.index.chunk::<I>(chunk);
        let (first, zero) = (I::from_bits(self.index.get(chunk, 0)), I::from_bits(0));
        if let Some(Ramp(ramp)) = ramp {
            let mut differences = zero;
            for lane in 0..CHUNK {
                differences = differences | (indices[lane] ^ first.plus(ramp[lane]));
            }
            if differences == zero && self.does_not_wrap(first, ramp) {
                return Pattern::Contiguous(self.at(first));
            }
        }
        let mut differences = zero;
        for index in indices {
            differences = differences | (index ^ first);
        }
        if differences == zero { Pattern::Uniform(self.at(first)) } else { Pattern::Scattered }
    }

    /// Whether an index goes up a ramp without wrapping.
    #[inline(always)]
    fn does_not_wrap(&self, first: I, ramp: &[I; CHUNK]) -> bool {
        let lowest = first.plus(self.bias);
        lowest.plus(ramp[CHUNK - 1]).to_bits() > lowest.to_bits()
    }

    /// The offset of each lane of a chunk, plus `origin`.
    #[inline(always)]
    pub fn of_chunk(&self, chunk: usize, origin: u64) -> [u64; CHUNK] {
        let (indices, mut offsets) = (self.index.chunk::<I>(chunk), [0; CHUNK]);
        for lane in 0..CHUNK {
            offsets[lane] = origin.wrapping_add(self.at(indices[lane]));
        }
        offsets
    }

    /// The low 32 bits of [`Self::of_chunk`] in units of `1 << shift` bytes, to which those are aligned. They are right
    /// if they fit 32 bits in units of that or of the scale, whichever is smaller.
    #[inline(always)]
    pub fn in_units(&self, chunk: usize, origin: u64, shift: u32) -> [u32; CHUNK] {
        let (indices, early, mut offsets) =
            (self.index.chunk::<I>(chunk), shift.min(self.scale.trailing_zeros()), [0; CHUNK]);
        let (start, scale) =
            ((self.start.wrapping_add(origin) >> early) as u32, (self.scale >> early) as u32);
        let start = start.wrapping_add((self.bias.to_bits() as u32).wrapping_mul(scale));
        for lane in 0..CHUNK {
            offsets[lane] =
                (indices[lane].to_bits() as u32).wrapping_mul(scale).wrapping_add(start) >> (shift - early);
        }
        offsets
    }

    /// A conservative test: always true if an active lane's address is misaligned.
    #[inline(always)]
    pub fn may_be_misaligned(&self, address: u64, code: &AccessCode, chunks: SetBits) -> bool {
        let start = address.wrapping_add(self.start) as u32;
        let mut low_bits = start;
        if u32::from(code.offset.zeros) < code.access.align.trailing_zeros() {
            let mut each = [0; CHUNK];
            for chunk in chunks {
                let indices = self.index.chunk::<I>(chunk);
                for lane in 0..CHUNK {
                    each[lane] |= start.wrapping_add(
                        (indices[lane].plus(self.bias).to_bits() as u32).wrapping_mul(self.scale as u32),
                    );
                }
            }
            low_bits = each.into_iter().fold(0, u32::bitor);
        }
        low_bits & (code.access.align - 1) != 0
    }
}
