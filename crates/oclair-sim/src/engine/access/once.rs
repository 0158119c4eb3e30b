//! Loads and stores that are the same in every lane, and so are made once.

use super::Word;
use crate::engine::code::{AccessCode, Instruction};
use crate::engine::machine::Machine;
use crate::engine::region::Memory;
use crate::memory::raw::Block;

/// Whether [`one_word`] can make an access.
pub fn is_one_word(code: &AccessCode) -> bool {
    code.access.count == 1
        && code.parts.len() == 1
        && code.strays.is_none()
        && code.access.align as usize <= Block::ALIGN
}

/// The usual case in a few steps. Its operands are the region, the base and the index, and its result is the word.
pub fn one_word<W: Word, const STORES: bool>(
    machine: &mut Machine<'_>,
    instruction: &Instruction,
    pc: usize,
) -> usize {
    let (code, registers) = (&machine.code.accesses[instruction.detail as usize], &machine.registers);
    let [region, base, index] = instruction.operands;
    let [region, base, index] =
        [registers.scalar(region).get(), registers.scalar(base).get(), registers.scalar(index).get()];
    let offset = code.offset.evaluate(registers, base, index);
    let (bytes, word) = (
        machine.run.regions.for_access(code, region).open[usize::from(STORES)],
        registers.scalar(instruction.result),
    );
    if offset & u64::from(code.access.align - 1) == 0 && !machine.watchers.want_access(code.index) {
        let done = if STORES {
            W::store(bytes, offset as usize, word.get())
        } else {
            W::load(bytes, offset as usize).map(|bits| word.set(bits))
        };
        if done.is_some() {
            return pc + 1;
        }
    }
    any::<W, STORES>(machine, instruction, pc)
}

#[inline(never)]
pub fn any<W: Word, const STORES: bool>(
    machine: &mut Machine<'_>,
    instruction: &Instruction,
    pc: usize,
) -> usize {
    let code = &machine.code.accesses[instruction.detail as usize];
    let registers = &machine.registers;
    let [region, base, index] = instruction.operands;
    let region = machine.run.regions.for_access(code, registers.scalar(region).get());
    let offset = code.offset.evaluate(registers, registers.scalar(base).get(), registers.scalar(index).get());
    let bytes = match machine.memory(region) {
        Memory::Linear(memory) => memory.of_group(0).range(offset as usize, code.access.bytes()),
        Memory::Interleaved(_) => None,
    };
    for part in &code.parts {
        let register = registers.scalar(part.register.index);
        if STORES {
            bytes.and_then(|bytes| W::store(bytes, part.at as usize, register.get()));
        } else {
            register.set(bytes.and_then(|bytes| W::load(bytes, part.at as usize)).unwrap_or(0));
        }
    }
    let is_doubtful = bytes.is_none()
        || !region.allows(STORES)
        || region.address.wrapping_add(offset) & u64::from(code.access.align - 1) != 0
        || code.strays.is_some_and(|strays| registers.get(strays, 0) != 0);
    machine.finish_access(code, region, &machine.active, is_doubtful);
    pc + 1
}
