//! The memory that each batch keeps for its compiled code.
//!
//! Addresses count from the [`Header`]. Spill slots follow it. Before it lie constants, scratch space, and the values
//! that are computed once for a launch, such as the bounds of each access.

use std::rc::Rc;

use bytemuck::{Pod, Zeroable};
use oclair_mir::scalar::ScalarFunction;
use rustc_hash::FxHashMap;

use crate::abi::{Address, Base, LINE_BYTES, MASK_BYTES, Region, SCALAR_BYTES, Width};

/// The bytes of the largest vector register of any target.
pub const MAX_VECTOR_BYTES: usize = 64;

/// A vector's 32-bit words. A smaller vector has only the first ones.
pub type Words = [u32; MAX_VECTOR_BYTES / 4];

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; LINE_BYTES]);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The mask of the batch's active lanes.
    pub active: [u8; MASK_BYTES],
    /// How many more back edges may be taken before the interpreter looks at the clock. It is never zero on entry.
    pub fuel: u64,
    /// The earliest position at which diverged lanes wait.
    pub next_waiting: u64,
    /// The address of the mask registers.
    pub(crate) masks: u64,
    /// The address of the table of regions, and the number of its last row, which is empty.
    pub(crate) regions: u64,
    pub(crate) last_region: u64,
    /// This and the rest hold the processor's registers during a call to the interpreter.
    pub(crate) lane: u64,
    pub(crate) scalars: [u64; 14],
    pub(crate) mask_registers: [u64; 8],
    pub(crate) vectors: [Words; 32],
}

const _: () = assert!(size_of::<Header>().is_multiple_of(MAX_VECTOR_BYTES));

/// The address of a field of the [`Header`].
macro_rules! header {
    ($field:ident) => {
        $crate::abi::Address::in_frame(std::mem::offset_of!($crate::frame::Header, $field) as i64)
    };
}
pub(crate) use header;

/// A scalar that is known when a launch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Immediate(u64),
    At(Address),
}

/// How a slot gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Initialiser {
    Constant(Words),
    Broadcast(Width, Source),
    Apply(ScalarFunction, [Source; 3]),
    Region { number: usize, is_shadow: bool, field: usize },
}

/// Hands out the places in a [`Frame`].
#[derive(Debug, Default)]
pub struct FrameLayout {
    bytes_before_header: usize,
    spill_bytes: usize,
    /// Each reads only the slots before it, and has so many bytes.
    slots: Vec<(Address, Initialiser, usize)>,
    known: FxHashMap<(Initialiser, usize), Address>,
    scratch: FxHashMap<usize, Address>,
}

impl FrameLayout {
    /// Zeros, which nothing else uses.
    pub fn allocate(&mut self, bytes: usize) -> Address {
        let align = bytes.next_power_of_two().min(LINE_BYTES);
        self.bytes_before_header = (self.bytes_before_header + bytes).next_multiple_of(align);
        Address::in_frame(-(self.bytes_before_header as i64))
    }

    /// Space that all who ask for the same size share.
    pub fn scratch(&mut self, bytes: usize) -> Address {
        let known = self.scratch.get(&bytes).copied();
        let address = known.unwrap_or_else(|| self.allocate(bytes));
        *self.scratch.entry(bytes).or_insert(address)
    }

    pub fn slot(&mut self, initialiser: Initialiser, bytes: usize) -> Address {
        if let Some(&address) = self.known.get(&(initialiser, bytes)) {
            return address;
        }
        let address = self.allocate(bytes);
        self.slots.push((address, initialiser, bytes));
        self.known.insert((initialiser, bytes), address);
        address
    }

    /// The address of the spill slot at an offset. Every fragment uses the same space.
    pub fn spill_slot(&mut self, offset: usize) -> Address {
        self.spill_bytes = self.spill_bytes.max(offset + MAX_VECTOR_BYTES);
        Address::in_frame((size_of::<Header>() + offset) as i64)
    }

    /// `regions` has each region and its shadow, and `scalar` reads a register once the prologue has run.
    pub fn frame(&self, regions: impl Iterator<Item = [Region; 2]>, scalar: impl Fn(u32) -> u64) -> Frame {
        let regions: Rc<[[Region; 2]]> = regions.chain([Default::default()]).collect();
        let origin = self.bytes_before_header.next_multiple_of(LINE_BYTES);
        let lines = (origin + size_of::<Header>() + self.spill_bytes).div_ceil(LINE_BYTES);
        let mut frame = Frame { lines: vec![CacheLine::zeroed(); lines].into(), origin, regions };
        let (table, last_region) = (frame.regions.as_ptr().expose_provenance(), frame.regions.len() - 1);
        (frame.header().regions, frame.header().last_region) = (table as u64, last_region as u64);
        for &(address, initialiser, bytes) in &self.slots {
            let mut read = |source| match source {
                Source::Immediate(bits) => bits,
                Source::At(Address { base: Base::Scalars, offset, .. }) => {
                    scalar((offset as usize / SCALAR_BYTES) as u32)
                }
                Source::At(address) => *frame.at(address),
            };
            match initialiser {
                Initialiser::Constant(words) => frame.set_vector(address, bytes, words),
                Initialiser::Broadcast(width, from) => {
                    let words = repeat(width, read(from));
                    frame.set_vector(address, bytes, words)
                }
                Initialiser::Apply(function, operands) => {
                    *frame.at(address) = function.evaluate(operands.map(read))
                }
                Initialiser::Region { number, is_shadow, field } => {
                    *frame.at(address) =
                        frame.regions[number.min(last_region)][usize::from(is_shadow)].fields()[field]
                }
            }
        }
        frame
    }
}

/// A vector with the same bits in each lane.
pub fn repeat(width: Width, bits: u64) -> Words {
    width.pick([[bits as u32; _], bytemuck::cast([bits; MAX_VECTOR_BYTES / 8])])
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    lines: Box<[CacheLine]>,
    /// The offset of the header.
    origin: usize,
    regions: Rc<[[Region; 2]]>,
}

impl Frame {
    /// What [`Base::Frame`] stands for.
    #[inline(always)]
    pub(crate) fn origin(&mut self) -> *mut u8 {
        self.lines.as_mut_ptr().cast::<u8>().wrapping_add(self.origin)
    }

    #[inline(always)]
    pub fn header(&mut self) -> &mut Header {
        self.at(Address::in_frame(0))
    }

    #[inline(always)]
    pub fn at<T: Pod>(&mut self, address: Address) -> &mut T {
        bytemuck::from_bytes_mut(self.bytes(address, size_of::<T>()))
    }

    #[inline(always)]
    fn bytes(&mut self, address: Address, len: usize) -> &mut [u8] {
        let start = self.origin.wrapping_add_signed(address.offset as isize);
        &mut bytemuck::cast_slice_mut(&mut self.lines)[start..][..len]
    }

    fn set_vector(&mut self, address: Address, len: usize, words: Words) {
        self.bytes(address, len).copy_from_slice(&bytemuck::bytes_of(&words)[..len]);
    }
}
