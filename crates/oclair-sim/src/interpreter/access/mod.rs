//! Loads and stores.
//!
//! An access looks up its region once per batch. Each chunk of lanes is then one copy if its addresses are
//! contiguous, one read if they are uniform, and otherwise a gather or scatter. Out-of-bounds stores are
//! dropped and loads read zero. Lanes are diagnosed one by one only if a cheap test shows that one may have
//! faulted.

mod linear;
mod offsets;
mod private;
mod uniform;

use std::marker::PhantomData;

use bytemuck::Pod;
use oclair_mir::scalar::Lane;

pub use self::offsets::{Index, Offsets, Pattern};
pub use self::uniform::FastPath;
use super::code::{AccessCode, Action, Handler, Instruction, Variants};
use super::lanes::{HandlerBody, variants};
use super::machine::Machine;
use super::mask::Mask;
use super::observe::AccessEvent;
use super::region::{Memory, Region};
use super::registers::Operand;
use crate::memory::raw::{Bytes, Isa};

/// An unsigned integer of a size that memory is accessed in.
pub trait Word: Lane + Pod {
    const SIZE: usize = size_of::<Self>();

    fn load(from: Bytes<'_>, offset: usize) -> Option<u64>;
    fn store(to: Bytes<'_>, offset: usize, bits: u64) -> Option<()>;
    fn update(bytes: Bytes<'_>, offset: usize, change: impl Fn(u64) -> u64) -> Option<u64>;
}

macro_rules! words {
    ($($ty:ty),+) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn load(from: Bytes<'_>, offset: usize) -> Option<u64> {
                from.load::<{ size_of::<$ty>() }>(offset)
            }

            #[inline(always)]
            fn store(to: Bytes<'_>, offset: usize, bits: u64) -> Option<()> {
                to.store::<{ size_of::<$ty>() }>(offset, bits)
            }

            #[inline(always)]
            fn update(bytes: Bytes<'_>, offset: usize, change: impl Fn(u64) -> u64) -> Option<u64> {
                bytes.update::<{ size_of::<$ty>() }>(offset, change)
            }
        }
    )+};
}

words!(u8, u16, u32, u64);

/// Evaluates `$choice` with `W` as the word of an access and `STORES` as whether it is a store.
macro_rules! by_word {
    ($code:expr, $choice:expr) => {
        by_word!($code, $choice, 1 u8, 2 u16, 4 u32, _ u64)
    };
    ($code:expr, $choice:expr, $($size:tt $word:ty),+) => {
        match ($code.access.size, &$code.action) {$(
            ($size, Action::Load) => {
                type W = $word;
                const STORES: bool = false;
                $choice
            }
            ($size, _) => {
                type W = $word;
                const STORES: bool = true;
                $choice
            }
        )+}
    };
}

/// The instruction for an access that is the same in every lane.
pub fn uniform(code: &AccessCode) -> Instruction {
    let handler: Handler = match (uniform::is_one_word(code), code.offset.is_wide) {
        (true, true) => by_word!(code, uniform::one_word::<W, STORES, true>),
        (true, false) => by_word!(code, uniform::one_word::<W, STORES, false>),
        (false, _) => by_word!(code, uniform::general::<W, STORES>),
    };
    let operands = [Operand::Scalar(code.offset.base), code.offset.index, Operand::Scalar(code.offset.bias)]
        .map(Operand::register);
    Instruction::new(
        handler,
        code.components.first().map(|component| component.register).unwrap_or_default(),
        &operands,
    )
}

/// The handler for any other load or store.
pub fn varying(code: &AccessCode) -> Variants {
    if code.offset.has_wide_lanes() {
        by_word!(code, variants::<ByLanes<W, u64, STORES>>())
    } else {
        by_word!(code, variants::<ByLanes<W, u32, STORES>>())
    }
}

struct ByLanes<W, I, const STORES: bool>(PhantomData<(W, I)>);

impl<W: Word, I: Index, const STORES: bool> HandlerBody for ByLanes<W, I, STORES> {
    #[inline(always)]
    fn run(isa: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        let machine = &*machine;
        let code = &machine.code.accesses[instruction.detail as usize];
        let offsets = Offsets::<I>::new(&code.offset, &machine.registers);
        for (region, lanes) in machine.regions_of(code) {
            let lanes = RegionLanes { mask: lanes, owns_chunks: lanes == machine.active };
            let all_inside = match (machine.memory(region), STORES) {
                (Memory::Linear(memory), false) => {
                    linear::load::<W, I>(isa, machine, code, memory, &offsets, &lanes)
                }
                (Memory::Linear(memory), true) => {
                    linear::store::<W, I>(isa, machine, code, memory, &offsets, &lanes)
                }
                (Memory::Interleaved(memory), false) => {
                    private::load::<W, I>(isa, machine, code, memory, &offsets, &lanes)
                }
                (Memory::Interleaved(memory), true) => {
                    private::store::<W, I>(isa, machine, code, memory, &offsets, &lanes)
                }
            };
            let may_fault = !all_inside
                || !region.allows(STORES)
                || offsets.may_be_misaligned(region.address, code, machine.chunks)
                || code.leaves_subobject.is_some_and(|leaves_subobject| {
                    !machine.registers.where_true(leaves_subobject, lanes.mask).is_empty()
                });
            machine.finish_access(code, region, &lanes.mask, may_fault);
        }
        pc + 1
    }
}

/// The lanes that access one region.
struct RegionLanes {
    mask: Mask,
    /// Whether a load may write the other lanes of their chunks.
    owns_chunks: bool,
}

impl Region<'_> {
    #[inline(always)]
    pub fn allows(&self, writing: bool) -> bool {
        self.access != if writing { oclair_ir::Access::ReadOnly } else { oclair_ir::Access::WriteOnly }
    }
}

impl<'a> Machine<'a> {
    /// Each region that the active lanes access, with its lanes. Nearly always there is one.
    #[inline(always)]
    pub fn regions_of<'m>(&'m self, code: &'m AccessCode) -> RegionsOf<'m, 'a> {
        RegionsOf { machine: self, code, left: Some(self.active) }
    }

    /// Records the faults of an access that has been made, and notifies observers of the valid lanes.
    #[inline(always)]
    pub fn finish_access(&self, code: &AccessCode, region: &Region<'_>, lanes: &Mask, may_fault: bool) {
        if may_fault || self.pack_observers.want_access(code.index) {
            self.diagnose_and_notify(code, region, *lanes, may_fault);
        }
    }

    #[inline(never)]
    fn diagnose_and_notify(&self, code: &AccessCode, region: &Region<'_>, lanes: Mask, may_fault: bool) {
        let lanes = if may_fault && !code.is_internal() { self.diagnose(code, region, lanes) } else { lanes };
        if self.pack_observers.want_access(code.index) {
            self.pack_observers
                .notify(|pack_observer| pack_observer.access(self, &AccessEvent { code, region, lanes }));
        }
    }
}

pub struct RegionsOf<'m, 'a> {
    machine: &'m Machine<'a>,
    code: &'m AccessCode,
    left: Option<Mask>,
}

impl<'a> Iterator for RegionsOf<'_, 'a> {
    type Item = (&'a Region<'a>, Mask);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (left, registers) = (self.left.take()?, &self.machine.registers);
        let (number, lanes) = match self.code.region {
            Operand::Scalar(register) => (registers.scalar(register).get(), left),
            Operand::Lanes(..) => {
                let (number, lanes) = registers.first_value(self.code.region, left)?;
                self.left = Some(left - lanes);
                (number, lanes)
            }
        };
        Some((self.machine.run.regions.for_access(self.code, number), lanes))
    }
}
