//! What the host and the printed code must agree on. `print/runtime.cl` has the device's side.

use oclair_ir::Access;

use crate::body::{Body, ObjectKind};
use crate::launch::Extent;

/// How many distinct faults a fault buffer counts. Each slot has four `uint`s: its key, the low and the high half of
/// its count, and the complement of the lowest linear id that has had the fault.
pub const SLOTS: usize = 512;

/// A fault is recorded when its slot is first taken, and again in the log whenever a lower work-item has it.
pub const LOG_RECORDS: usize = 2048;

/// The `ulong`s of a record: its key with its sequence number above that, a global id, and five details.
pub const RECORD_WORDS: usize = 9;

/// Two `uint`s come first: how many records have been begun, and whether a fault has found no slot.
pub const SLOTS_START: usize = 16;
pub const RECORDS_START: usize = SLOTS_START + SLOTS * 16;

/// The size of a fault buffer.
pub const FAULT_BUFFER_BYTES: usize = RECORDS_START + (SLOTS + LOG_RECORDS) * RECORD_WORDS * 8;

/// How many bytes at the start of a fault buffer stay zero until there is a fault.
pub const FAULT_FLAG_BYTES: usize = 4;

/// A fault's key is the kernel's first key, plus this many for each earlier instruction, plus its error.
pub const KEYS_PER_INSTRUCTION: u32 = 4;

/// The errors of an access, most serious first. Any other fault has the first number.
pub mod error {
    pub const NULL_POINTER: u32 = 0;
    pub const OUT_OF_BOUNDS: u32 = 1;
    pub const FORBIDDEN: u32 = 2;
    pub const MISALIGNED: u32 = 3;
}

/// The bits of an *extent*, a word that holds the bytes from a pointer to the end of its object.
pub mod extent {
    pub const SIZE: u64 = (1 << 60) - 1;
    pub const UNREADABLE: u64 = 1 << 60;
    pub const UNWRITABLE: u64 = 1 << 61;
    pub const IS_NULL: u64 = 1 << 62;
    /// The object is constant memory, so a write cannot be carried out.
    pub const IS_CONSTANT: u64 = 1 << 63;
}

/// The bits of a *shape*, a `uint` that describes an access. Below them, a byte each holds its size and its alignment.
pub mod shape {
    pub const READS: u32 = 1 << 16;
    pub const WRITES: u32 = 1 << 17;
    /// Only in a record: the access leaves its inner array.
    pub const LEAVES_INNER: u32 = 1 << 18;
}

pub fn extent_word(size: u64, access: Access) -> u64 {
    let flags = match access {
        Access::ReadOnly => extent::UNWRITABLE,
        Access::WriteOnly => extent::UNREADABLE,
        Access::ReadWrite => 0,
    };
    size.min(extent::SIZE) | flags
}

/// One of the `ulong`s that the host passes, about the argument at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// The kernel's first key.
    Key,
    Extent(u32),
    /// The bytes of its allocation before a pointer to shared virtual memory.
    Lead(u32),
    Sampler(u32),
}

impl Word {
    pub fn of_pointer(self, extent: Option<Extent>) -> u64 {
        match (self, extent) {
            (Self::Extent(_), Some(Extent { after, access, .. })) => extent_word(after, access),
            (Self::Extent(_), None) => extent::IS_NULL,
            (_, extent) => extent.map_or(0, |extent| extent.before.min(extent::SIZE)),
        }
    }
}

/// The hidden arguments are the fault buffer, a struct of words, and for some kernels a *table* of words in a buffer.
#[derive(Clone, Debug)]
pub struct Hidden {
    pub words: Vec<Word>,
    /// How many of them are in the struct. The table starts with the others.
    pub by_value: usize,
    /// Whether the table then has a count of allocations, and the address and the extent of each, by address.
    pub lists_allocations: bool,
}

impl Hidden {
    /// `None` if the kernel's own parameters leave too little of `room`, the bytes that the device has for more.
    pub fn new(body: &Body, samplers: impl Iterator<Item = u32>, room: u64) -> Option<Self> {
        let mut words = vec![Word::Key];
        for object in body.objects.values() {
            if let (ObjectKind::Parameter(position), None) = (object.kind, object.size) {
                words.push(Word::Extent(position));
                words
                    .extend((object.space != oclair_ir::AddressSpace::Local).then_some(Word::Lead(position)));
            }
        }
        words.extend(samplers.map(Word::Sampler));
        let by_value = words.len().min((room / 8).checked_sub(2).filter(|&it| it > 0)? as usize);
        let lists_allocations = body.objects.values().any(|object| object.kind == ObjectKind::Indirect);
        Some(Self { words, by_value, lists_allocations })
    }

    pub fn has_table(&self) -> bool {
        self.lists_allocations || self.by_value < self.words.len()
    }
}
