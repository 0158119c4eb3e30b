//! The memory that each batch keeps for its compiled code.
//!
//! Addresses count from the [`Header`]. Spill slots follow it. Before it lie constants, scratch space, and the values
//! that are computed once for a launch, such as the bounds of each access.

use std::rc::Rc;

use bytemuck::{Pod, Zeroable};
use oclair_mir::scalar::ScalarFunction;
use rustc_hash::FxHashMap;

use crate::abi::{Address, Base, LINE_BYTES, MASK_BYTES, Region, SCALAR_BYTES, Width};

/// The bytes of one of the processor's vector registers.
pub const VECTOR_BYTES: usize = 32;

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
    pub(crate) scalars: [u64; 18],
    pub(crate) vectors: [[u8; VECTOR_BYTES]; 17],
}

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
    Constant([u32; VECTOR_BYTES / 4]),
    Broadcast(Width, Source),
    Apply(ScalarFunction, [Source; 3]),
    Region { number: usize, is_shadow: bool, field: usize },
}

/// Hands out the places in a [`Frame`].
#[derive(Debug, Default)]
pub struct FrameLayout {
    bytes_before_header: usize,
    spill_bytes: usize,
    /// Each reads only the slots before it.
    slots: Vec<(Address, Initialiser)>,
    known: FxHashMap<Initialiser, Address>,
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

    pub fn slot(&mut self, initialiser: Initialiser) -> Address {
        if let Some(&address) = self.known.get(&initialiser) {
            return address;
        }
        let is_vector = matches!(initialiser, Initialiser::Constant(_) | Initialiser::Broadcast(..));
        let address = self.allocate(if is_vector { VECTOR_BYTES } else { SCALAR_BYTES });
        self.slots.push((address, initialiser));
        self.known.insert(initialiser, address);
        address
    }

    /// The address of the spill slot at an offset. Every fragment uses the same space.
    pub fn spill_slot(&mut self, offset: usize) -> Address {
        self.spill_bytes = self.spill_bytes.max(offset + VECTOR_BYTES);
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
        for &(address, initialiser) in &self.slots {
            let mut read = |source| match source {
                Source::Immediate(bits) => bits,
                Source::At(Address { base: Base::Scalars, offset, .. }) => {
                    scalar((offset as usize / SCALAR_BYTES) as u32)
                }
                Source::At(address) => *frame.at(address),
            };
            match initialiser {
                Initialiser::Constant(words) => *frame.at(address) = words,
                Initialiser::Broadcast(Width::Narrow, from) => {
                    *frame.at(address) = [read(from) as u32; VECTOR_BYTES / 4]
                }
                Initialiser::Broadcast(Width::Wide, from) => {
                    *frame.at(address) = [read(from); VECTOR_BYTES / 8]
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
        let start = self.origin.wrapping_add_signed(address.offset as isize);
        bytemuck::from_bytes_mut(&mut bytemuck::cast_slice_mut(&mut self.lines)[start..][..size_of::<T>()])
    }
}
