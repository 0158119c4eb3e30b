//! Atomic accesses. Lanes take their turns lowest first.

use oclair_ir::{AtomicOp, Scalar};

use super::access::Word;
use super::code::{AccessCode, Action, AtomicCode, Instruction};
use super::machine::Machine;
use super::mask::Mask;
use super::region::{Region, Storage};
use super::registers::Source;

pub fn atomic(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let code = &machine.code.accesses[instruction.detail as usize];
    let Action::Atomic(atomic) = &code.action else { return pc + 1 };
    for (region, lanes) in machine.regions_of(code) {
        let is_sound = match code.access.size {
            4 => apply::<u32>(machine, code, atomic, region, lanes),
            _ => apply::<u64>(machine, code, atomic, region, lanes),
        };
        let is_doubtful = !is_sound
            || region.access != oclair_ir::Access::ReadWrite
            || code.strays.is_some_and(|strays| !machine.registers.where_true(strays, lanes).is_empty());
        machine.finish_access(code, region, lanes, is_doubtful);
    }
    pc + 1
}

/// Says whether every lane was inside the region and aligned.
fn apply<W: Word>(
    machine: &Machine<'_>,
    code: &AccessCode,
    atomic: &AtomicCode,
    region: &Region<'_>,
    lanes: Mask,
) -> bool {
    let registers = &machine.registers;
    let take_turn = |old: u64, lane: usize| {
        registers.set(atomic.result, lane, old);
        W::from_bits(combine(atomic, old, |position| registers.get(atomic.operands[position], lane)))
            .to_bits()
    };
    let is_aligned = |offset: u64| region.address.wrapping_add(offset).is_multiple_of(W::SIZE as u64);

    // Lanes that share an address take their turns on a copy, which then replaces the word in one step.
    if let (Storage::Shared(bytes), Source::Scalar(_)) = (region.storage, code.offset.index) {
        let offset = code.offset.of_lane(registers, 0);
        if W::update(bytes, offset as usize, |old| lanes.lanes().fold(old, take_turn)).is_some() {
            return is_aligned(offset);
        }
    }
    let (memory, mut is_sound) = (machine.memory(region), true);
    lanes.lanes().for_each(|lane| {
        let offset = code.offset.of_lane(registers, lane);
        let done = match region.storage {
            Storage::Shared(bytes) => W::update(bytes, offset as usize, |old| take_turn(old, lane)).map(drop),
            // No other thread can see this memory.
            _ => machine
                .load::<W>(memory, offset, lane)
                .and_then(|old| machine.store::<W>(memory, offset, lane, take_turn(old, lane))),
        };
        if done.is_none() {
            registers.set(atomic.result, lane, 0);
        }
        is_sound &= done.is_some() && is_aligned(offset);
    });
    is_sound
}

/// The new value of a word, before it is cut to size.
#[inline(always)]
fn combine(atomic: &AtomicCode, old: u64, operand: impl Fn(usize) -> u64) -> u64 {
    let given = operand(0);
    let key = |bits: u64| if atomic.ty.is_signed() { bits ^ 1 << (atomic.ty.bits() - 1) } else { bits };
    let floats = |apply: fn(f64, f64) -> f64| match atomic.ty {
        Scalar::Float => (apply(f32::from_bits(old as u32).into(), f32::from_bits(given as u32).into())
            as f32)
            .to_bits()
            .into(),
        _ => apply(f64::from_bits(old), f64::from_bits(given)).to_bits(),
    };
    match (atomic.op, atomic.ty.is_float()) {
        (AtomicOp::Load, _) => old,
        (AtomicOp::Store | AtomicOp::Exchange, _) => given,
        (AtomicOp::CompareExchange, _) if old == given => operand(1),
        (AtomicOp::CompareExchange, _) => old,
        (AtomicOp::Add, false) => old.wrapping_add(given),
        (AtomicOp::Sub, false) => old.wrapping_sub(given),
        (AtomicOp::Min, false) => std::cmp::min_by_key(old, given, |&bits| key(bits)),
        (AtomicOp::Max, false) => std::cmp::max_by_key(old, given, |&bits| key(bits)),
        (AtomicOp::And, _) => old & given,
        (AtomicOp::Or, _) => old | given,
        (AtomicOp::Xor, _) => old ^ given,
        (AtomicOp::Add, true) => floats(|a, b| a + b),
        (AtomicOp::Sub, true) => floats(|a, b| a - b),
        (AtomicOp::Min, true) => floats(f64::min),
        (AtomicOp::Max, true) => floats(f64::max),
    }
}
