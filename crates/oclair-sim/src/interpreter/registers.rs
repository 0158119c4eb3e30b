//! The registers of a batch.
//!
//! There are three register files: scalars for uniform values, masks for varying booleans, and cache lines
//! for varying numbers. They are `Cell`s, so an instruction may write a register that it reads.

use std::cell::Cell;

use oclair_jit::abi::RegisterFiles;
use oclair_mir::scalar::Lane;
use oclair_mir::ssa::ValueKind;

use super::mask::{CHUNK, CHUNKS, LANES, Mask, movemask};
use crate::memory::{OutOfMemory, zeros};

/// A chunk of 32-bit lanes, or half a chunk of 64-bit ones.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub struct CacheLine(pub Cell<[u32; CHUNK]>);

/// Where a value is: an index into the file that its kind and uniformity choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Register {
    pub index: u32,
    /// ANDed with a chunk's number. It is all ones, or zero for a splat, whose one chunk serves for all.
    pub chunk_mask: u8,
}

impl Register {
    /// A splat that nothing writes.
    pub const ZEROS: Register = Register { index: 0, chunk_mask: 0 };
}

/// An operand: a register of any file, for instructions that work lane by lane.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Scalar(u32),
    Lanes(ValueKind, Register),
}

impl Operand {
    pub fn register(self) -> Register {
        match self {
            Operand::Scalar(index) => Register { index, chunk_mask: 0 },
            Operand::Lanes(_, register) => register,
        }
    }
}

/// How many of each kind of register some code uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegisterCounts {
    pub scalars: u32,
    pub masks: u32,
    pub lines: u32,
}

impl RegisterCounts {
    /// Room for [`Register::ZEROS`], and a cache line between the other files and whatever other threads may be reading.
    /// As much is left after them.
    pub const RESERVED: RegisterCounts = RegisterCounts { scalars: 8, masks: 2, lines: 2 };
}

#[derive(Clone, Debug, Default)]
pub struct Registers {
    scalars: Box<[Cell<u64>]>,
    masks: Box<[Cell<[u16; CHUNKS]>]>,
    lines: Box<[CacheLine]>,
}

/// A view spans the most lines that a register can have, so that indexing it needs no bounds check.
const VIEW_LINES: usize = 2 * CHUNKS;

impl Registers {
    pub fn new(counts: RegisterCounts) -> Result<Self, OutOfMemory> {
        Ok(Self {
            scalars: zeros((counts.scalars + RegisterCounts::RESERVED.scalars).into())?.into(),
            masks: zeros((counts.masks + RegisterCounts::RESERVED.masks).into())?.into(),
            lines: zeros(u64::from(counts.lines) + VIEW_LINES as u64)?.into(),
        })
    }

    #[inline(always)]
    pub fn files(&self) -> RegisterFiles {
        RegisterFiles {
            scalars: self.scalars.as_ptr().cast_mut().cast(),
            lanes: self.lines.as_ptr().cast_mut().cast(),
            masks: self.masks.as_ptr().cast_mut().cast(),
        }
    }

    #[inline(always)]
    pub fn scalar(&self, index: u32) -> &Cell<u64> {
        &self.scalars[index as usize]
    }

    #[inline(always)]
    pub fn mask(&self, index: u32) -> Mask {
        Mask(self.masks[index as usize].get())
    }

    #[inline(always)]
    pub fn set_mask(&self, index: u32, mask: Mask) {
        self.masks[index as usize].set(mask.0);
    }

    #[inline(always)]
    pub fn get(&self, operand: Operand, lane: usize) -> u64 {
        match operand {
            Operand::Scalar(index) => self.scalar(index).get(),
            Operand::Lanes(kind, register) => self.view(kind, register).get(lane / CHUNK, lane),
        }
    }

    #[inline(always)]
    pub fn set(&self, target: Operand, lane: usize, bits: u64) {
        match target {
            Operand::Scalar(index) => self.scalar(index).set(bits),
            Operand::Lanes(kind, register) => self.view(kind, register).set(lane / CHUNK, lane, bits),
        }
    }

    /// Those of `lanes` in which a truth value holds.
    #[inline(always)]
    pub fn where_true(&self, condition: Operand, lanes: Mask) -> Mask {
        match condition {
            Operand::Scalar(index) if self.scalar(index).get() == 0 => Mask::NONE,
            Operand::Scalar(_) => lanes,
            Operand::Lanes(_, register) => self.mask(register.index) & lanes,
        }
    }

    /// The value in the first of `lanes`, and those of them that have it.
    pub fn first_value(&self, operand: Operand, mut lanes: Mask) -> Option<(u64, Mask)> {
        let value = self.get(operand, lanes.lanes().next()?);
        if let Operand::Lanes(kind, register) = operand {
            let view = self.view(kind, register);
            for chunk in lanes.chunks() {
                lanes.0[chunk] &= match view {
                    RegisterView::Narrow(..) => {
                        movemask(view.chunk::<u32>(chunk).map(|bits| bits == value as u32))
                    }
                    _ => movemask(view.chunk::<u64>(chunk).map(|bits| bits == value)),
                };
            }
        }
        Some((value, lanes))
    }

    /// Each value that some of the lanes hold, with those lanes.
    pub fn by_value(&self, operand: Operand, mut rest: Mask) -> impl Iterator<Item = (u64, Mask)> {
        std::iter::from_fn(move || self.first_value(operand, rest).inspect(|&(_, lanes)| rest = rest - lanes))
    }

    /// Each set of the lanes that agree on all of some operands, after the first lane of the set.
    pub fn by_values(&self, operands: &[Operand], mut rest: Mask) -> impl Iterator<Item = (usize, Mask)> {
        std::iter::from_fn(move || {
            let lane = rest.lanes().next()?;
            let varying = operands.iter().filter(|it| matches!(it, Operand::Lanes(..)));
            let lanes = varying.fold(rest, |lanes, &it| self.first_value(it, lanes).map_or(lanes, |it| it.1));
            rest = rest - lanes;
            Some((lane, lanes))
        })
    }

    /// The lanes of a varying number or a splat, for loops that go one lane at a time.
    #[inline(always)]
    pub fn flat(&self, register: Register) -> FlatLanes<'_> {
        let lines = self.lines_from(register.index);
        // SAFETY: a line is 16 words in a cell with no padding, and cells of arrays are arrays of cells.
        let words = unsafe { &*std::ptr::from_ref(lines).cast::<[Cell<u32>; VIEW_LINES * CHUNK]>() };
        FlatLanes { words, lane_mask: (usize::from(register.chunk_mask) * CHUNK + CHUNK - 1) % LANES }
    }

    #[inline(always)]
    fn lines_from(&self, index: u32) -> &[CacheLine; VIEW_LINES] {
        self.lines[index as usize..]
            .first_chunk()
            .unwrap_or_else(|| unreachable!("the file has a view to spare"))
    }

    /// The lanes of a varying value or a splat.
    #[inline(always)]
    pub fn view(&self, kind: ValueKind, register: Register) -> RegisterView<'_> {
        let index = register.index as usize;
        if kind == ValueKind::Bool {
            return RegisterView::Mask(self.masks[index].as_array_of_cells());
        }
        let lines = self.lines_from(register.index);
        let chunk_mask = usize::from(register.chunk_mask) % CHUNKS;
        if kind == ValueKind::Bits64 {
            RegisterView::Wide(lines, chunk_mask)
        } else {
            RegisterView::Narrow(lines, chunk_mask)
        }
    }
}

#[derive(Clone, Copy)]
pub struct FlatLanes<'a> {
    words: &'a [Cell<u32>; VIEW_LINES * CHUNK],
    /// ANDed with a lane's number, so that a splat repeats its one chunk.
    lane_mask: usize,
}

impl FlatLanes<'_> {
    #[inline(always)]
    pub fn get<T: Lane>(self, lane: usize) -> u64 {
        let lane = lane & self.lane_mask;
        match T::KIND {
            ValueKind::Bits64 => {
                bytemuck::cast([self.words[lane % LANES * 2].get(), self.words[lane % LANES * 2 + 1].get()])
            }
            _ => self.words[lane % LANES].get().into(),
        }
    }

    #[inline(always)]
    pub fn set<T: Lane>(self, lane: usize, bits: u64) {
        if T::KIND != ValueKind::Bits64 {
            return self.words[lane % LANES].set(bits as u32);
        }
        let [first, second]: [u32; 2] = bytemuck::cast(bits);
        self.words[lane % LANES * 2].set(first);
        self.words[lane % LANES * 2 + 1].set(second);
    }
}

/// The lanes of one register. Its variant is a constant wherever speed matters.
#[derive(Clone, Copy)]
pub enum RegisterView<'a> {
    Mask(&'a [Cell<u16>; CHUNKS]),
    Narrow(&'a [CacheLine; VIEW_LINES], usize),
    Wide(&'a [CacheLine; VIEW_LINES], usize),
}

// These loops index on purpose: unlike `array::map`, they are sure to be compiled into their caller, with
// the caller's vector instructions.
#[allow(clippy::needless_range_loop)]
impl RegisterView<'_> {
    #[inline(always)]
    pub fn chunk<T: Lane>(self, chunk: usize) -> [T; CHUNK] {
        let mut values = [T::from_bits(0); CHUNK];
        match self {
            RegisterView::Mask(words) => {
                let word = u32::from(words[chunk % CHUNKS].get());
                for lane in 0..CHUNK {
                    values[lane] = T::from_bits(u64::from(word & (1 << lane) != 0));
                }
            }
            RegisterView::Narrow(lines, chunk_mask) => {
                let words = lines[chunk & chunk_mask].0.get();
                for lane in 0..CHUNK {
                    values[lane] = T::from_bits(words[lane].into());
                }
            }
            RegisterView::Wide(lines, chunk_mask) => {
                let first = 2 * (chunk & chunk_mask);
                let words: [u64; CHUNK] = bytemuck::cast([lines[first].0.get(), lines[first + 1].0.get()]);
                for lane in 0..CHUNK {
                    values[lane] = T::from_bits(words[lane]);
                }
            }
        }
        values
    }

    #[inline(always)]
    pub fn set_chunk<T: Lane>(self, chunk: usize, values: [T; CHUNK]) {
        let chunk = chunk % CHUNKS;
        match self {
            RegisterView::Mask(words) => {
                let mut flags = [false; CHUNK];
                for lane in 0..CHUNK {
                    flags[lane] = values[lane].to_bits() != 0;
                }
                words[chunk].set(movemask(flags));
            }
            RegisterView::Narrow(lines, _) => {
                let mut words = [0; CHUNK];
                for lane in 0..CHUNK {
                    words[lane] = values[lane].to_bits() as u32;
                }
                lines[chunk].0.set(words);
            }
            RegisterView::Wide(lines, _) => {
                let mut words = [0; CHUNK];
                for lane in 0..CHUNK {
                    words[lane] = values[lane].to_bits();
                }
                let [low, high]: [[u32; CHUNK]; 2] = bytemuck::cast(words);
                lines[2 * chunk].0.set(low);
                lines[2 * chunk + 1].0.set(high);
            }
        }
    }

    /// The bits of one lane of a chunk.
    #[inline(always)]
    pub fn get(self, chunk: usize, lane: usize) -> u64 {
        let lane = lane % CHUNK;
        match self {
            RegisterView::Mask(words) => (words[chunk % CHUNKS].get() >> lane & 1).into(),
            RegisterView::Narrow(lines, chunk_mask) => {
                lines[chunk & chunk_mask].0.as_array_of_cells()[lane].get().into()
            }
            RegisterView::Wide(lines, chunk_mask) => {
                let words = lines[2 * (chunk & chunk_mask) + lane / 8].0.as_array_of_cells();
                bytemuck::cast([words[lane % 8 * 2].get(), words[lane % 8 * 2 + 1].get()])
            }
        }
    }

    #[inline(always)]
    pub fn set(self, chunk: usize, lane: usize, bits: u64) {
        let (chunk, lane) = (chunk % CHUNKS, lane % CHUNK);
        match self {
            RegisterView::Mask(words) => {
                words[chunk].update(|word| word & !(1 << lane) | (bits as u16) << lane)
            }
            RegisterView::Narrow(lines, _) => lines[chunk].0.as_array_of_cells()[lane].set(bits as u32),
            RegisterView::Wide(lines, _) => {
                let words = lines[2 * chunk + lane / 8].0.as_array_of_cells();
                let [first, second]: [u32; 2] = bytemuck::cast(bits);
                words[lane % 8 * 2].set(first);
                words[lane % 8 * 2 + 1].set(second);
            }
        }
    }
}
