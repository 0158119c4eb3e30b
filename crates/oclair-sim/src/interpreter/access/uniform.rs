//! Uniform loads and stores: those that are the same in every lane, and so are made once.

use super::Word;
use crate::interpreter::code::{AccessCode, AddressCode, Instruction};
use crate::interpreter::machine::Machine;
use crate::interpreter::region::{Memory, Regions, Storage};

/// What `one_word` needs to know of an access, worked out once for a run.
#[derive(Clone, Copy)]
pub struct FastPath<'a> {
    storage: Storage<'a>,
    /// Offsets below this are in bounds. It is zero if the access must always take the general path.
    limit: u64,
    constant: u64,
    scale: u64,
    flip: u32,
    low_bits: u32,
}

impl<'a> FastPath<'a> {
    pub fn new(code: &AccessCode, regions: &Regions<'a>) -> Self {
        let region = regions.for_access(code, only_region(code).unwrap_or(0).into());
        let (AddressCode { constant, scale, flip, .. }, align) = (code.offset, code.access.align);
        let is_allowed = region.allows(code.action.writes()) && region.address.is_multiple_of(align.into());
        let limit = if is_allowed { (region.size + 1).saturating_sub(code.access.bytes()) as u64 } else { 0 };
        Self { storage: region.storage, limit, constant, scale, flip, low_bits: align - 1 }
    }
}

fn only_region(code: &AccessCode) -> Option<u32> {
    code.info.has_constant_region.then_some(*code.info.targets.as_ref()?.first()?)
}

/// Whether [`one_word`] can make an access.
pub fn is_one_word(code: &AccessCode) -> bool {
    code.access.count == 1
        && code.components.len() == 1
        && code.leaves_subobject.is_none()
        && only_region(code).is_some()
}

/// The fast path. The instruction's operands are those of the address, and its result register holds the
/// word.
pub fn one_word<W: Word, const STORES: bool, const WIDE: bool>(
    machine: &mut Machine<'_>,
    instruction: &Instruction,
    pc: usize,
) -> usize {
    let (fast_path, registers) =
        (&machine.run.regions.fast_paths[instruction.detail as usize], &machine.registers);
    let operand = |position: usize| registers.scalar(instruction.operands[position]).get();
    let index = if WIDE {
        operand(1)
    } else {
        (operand(1) as u32).wrapping_add(operand(2) as u32).wrapping_add(fast_path.flip).into()
    };
    let offset =
        operand(0).wrapping_add(fast_path.constant).wrapping_add(index.wrapping_mul(fast_path.scale));
    if offset >= fast_path.limit
        || offset as u32 & fast_path.low_bits != 0
        || machine.pack_observers.want_access(instruction.detail as usize)
    {
        return general::<W, STORES>(machine, instruction, pc);
    }
    // A uniform access to these is made only by a batch of one group, or of one work-item.
    let (bytes, at) = match fast_path.storage {
        Storage::Shared(bytes) => (bytes, offset as usize),
        Storage::Local(start) => (machine.local.bytes(), start + offset as usize),
        Storage::Private(start) => (machine.private.bytes(), start + offset as usize),
    };
    let word = registers.scalar(instruction.result);
    if STORES {
        _ = W::store(bytes, at, word.get())
    } else {
        word.set(W::load(bytes, at).unwrap_or(0))
    }
    pc + 1
}

#[inline(never)]
pub fn general<W: Word, const STORES: bool>(
    machine: &mut Machine<'_>,
    instruction: &Instruction,
    pc: usize,
) -> usize {
    let code = &machine.code.accesses[instruction.detail as usize];
    let registers = &machine.registers;
    let region = machine.run.regions.for_access(code, registers.get(code.region, 0));
    let offset = code.offset.of_lane(registers, 0);
    let bytes = match machine.memory(region) {
        Memory::Linear(memory) => memory.of_group(0).range(offset as usize, code.access.bytes()),
        Memory::Interleaved(_) => None,
    };
    for component in &code.components {
        let register = registers.scalar(component.register.index);
        if STORES {
            bytes.and_then(|bytes| W::store(bytes, component.at as usize, register.get()));
        } else {
            register.set(bytes.and_then(|bytes| W::load(bytes, component.at as usize)).unwrap_or(0));
        }
    }
    let may_fault = bytes.is_none()
        || !region.allows(STORES)
        || region.address.wrapping_add(offset) & u64::from(code.access.align - 1) != 0
        || code.leaves_subobject.is_some_and(|leaves_subobject| registers.get(leaves_subobject, 0) != 0);
    machine.finish_access(code, region, &machine.active, may_fault);
    pc + 1
}
