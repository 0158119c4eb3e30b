//! Atomic accesses. Lanes are applied in order, lowest first.

use std::sync::Mutex;

use oclair_ir::{AtomicOp, Scalar};

use super::access::{Index, Offsets, Word};
use super::code::{AccessCode, Action, AtomicCode, Instruction};
use super::machine::Machine;
use super::mask::{CHUNK, Mask, SetBits, movemask};
use super::region::{Memory, Region, Storage};
use super::registers::{Operand, Register};

pub fn atomic(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let code = &machine.code.accesses[instruction.detail as usize];
    let Action::Atomic(atomic) = &code.action else { return pc + 1 };
    for (region, lanes) in machine.regions_of(code) {
        let is_ordered =
            matches!(region.storage, Storage::Shared(_)) && machine.pack_observers.want_access(code.index);
        let _in_order = machine.pack_observers.atomic_order.filter(|_| is_ordered).map(Mutex::lock);
        let is_valid = match (code.access.size, code.offset.has_wide_lanes()) {
            (4, false) => apply::<u32, u32>(machine, code, atomic, region, lanes),
            (4, true) => apply::<u32, u64>(machine, code, atomic, region, lanes),
            (_, false) => apply::<u64, u32>(machine, code, atomic, region, lanes),
            (_, true) => apply::<u64, u64>(machine, code, atomic, region, lanes),
        };
        let may_fault = !is_valid
            || region.access != oclair_ir::Access::ReadWrite
            || code.leaves_subobject.is_some_and(|leaves_subobject| {
                !machine.registers.where_true(leaves_subobject, lanes).is_empty()
            });
        machine.finish_access(code, region, &lanes, may_fault);
    }
    pc + 1
}

/// Returns whether every lane was in bounds and aligned.
fn apply<W: Word, I: Index>(
    machine: &Machine<'_>,
    code: &AccessCode,
    atomic: &AtomicCode,
    region: &Region<'_>,
    lanes: Mask,
) -> bool {
    // What locks and retry loops repeat has a loop of its own.
    macro_rules! with {
        ($combine:expr) => {
            apply_with::<W, I>(machine, code, atomic, region, lanes, $combine)
        };
    }
    match atomic.op {
        AtomicOp::Add if !atomic.ty.is_float() => with!(|old, operand, _| old.wrapping_add(operand)),
        AtomicOp::Store | AtomicOp::Exchange => with!(|_, operand, _| operand),
        AtomicOp::CompareExchange => with!(|old, expected, new| if old == expected { new } else { old }),
        _ => with!(|old, operand, replacement| combine(atomic, old, operand, replacement)),
    }
}

#[inline(never)]
fn apply_with<W: Word, I: Index>(
    machine: &Machine<'_>,
    code: &AccessCode,
    atomic: &AtomicCode,
    region: &Region<'_>,
    lanes: Mask,
    combine: impl Fn(u64, u64, u64) -> u64 + Copy,
) -> bool {
    let registers = &machine.registers;
    let (offsets, memory) = (Offsets::<I>::new(&code.offset, registers), machine.memory(region));
    // Observers tell from the result whether a compare-and-swap has failed.
    let has_result = code.info.is_result_used || atomic.op == AtomicOp::CompareExchange;
    let (result, operands) = (has_result.then_some(atomic.result), [atomic.operands[0], atomic.operands[1]]);
    // A uniform operand is its bits, or-ed with lanes of zeros.
    let source = |operand| match operand {
        Operand::Scalar(index) => (registers.flat(Register::ZEROS), registers.scalar(index).get()),
        Operand::Lanes(_, register) => (registers.flat(register), 0),
    };
    let (first, second) = (source(operands[0]), source(operands[1]));
    let result_lanes = if let Some(Operand::Lanes(_, it)) = result { Some(registers.flat(it)) } else { None };
    let uniform_result =
        if let Some(Operand::Scalar(it)) = result { Some(registers.scalar(it)) } else { None };
    let update_lane = move |old: u64, lane: usize| {
        let new = combine(old, first.0.get::<W>(lane) | first.1, second.0.get::<W>(lane) | second.1);
        match (result_lanes, uniform_result) {
            (Some(lanes), _) => lanes.set::<W>(lane, old),
            (_, Some(result)) => result.set(old),
            _ => {}
        }
        W::from_bits(new).to_bits()
    };
    let expects = |old: u64, chunk: usize| match operands[0] {
        Operand::Scalar(_) => registers.get(operands[0], 0) == old,
        Operand::Lanes(kind, register) => {
            movemask(registers.view(kind, register).chunk::<W>(chunk).map(|it| it.to_bits() == old))
                & lanes.0[chunk]
                != 0
        }
    };
    let update_chunk = |old: u64, chunk: usize| match (atomic.op, result) {
        // In a contended compare-and-swap loop, one lane succeeds per iteration, so whole chunks fail.
        (AtomicOp::CompareExchange, Some(Operand::Lanes(kind, result)))
            if lanes.0[chunk] == machine.active.0[chunk] && !expects(old, chunk) =>
        {
            registers.view(kind, result).set_chunk(chunk, [W::from_bits(old); CHUNK]);
            old
        }
        _ => SetBits(lanes.0[chunk]).map(|lane| chunk * CHUNK + lane).fold(old, update_lane),
    };
    let is_valid = !offsets.may_be_misaligned(region.address, code, machine.chunks);

    // Lanes that share an address update a copy in order, which then replaces the word in one atomic step.
    if let (Storage::Shared(bytes), Operand::Scalar(_)) = (region.storage, code.offset.index)
        && W::update(bytes, offsets.of_lane(0) as usize, |old| lanes.chunks().fold(old, update_chunk))
            .is_some()
    {
        return is_valid;
    }
    let mut failed = Mask::NONE;
    match (region.storage, memory) {
        (Storage::Shared(bytes), _) => lanes.for_each(
            #[inline(always)]
            |lane| {
                if W::update(bytes, offsets.of_lane(lane) as usize, move |old| update_lane(old, lane))
                    .is_none()
                {
                    failed.insert(lane);
                }
            },
        ),
        // No other thread can see the rest.
        (_, Memory::Linear(memory)) => {
            for chunk in lanes.chunks() {
                let bytes = memory.of_group(machine.group_of_chunk(chunk));
                if let (Operand::Scalar(_), offset) = (code.offset.index, offsets.of_lane(0) as usize)
                    && let Some(old) = W::load(bytes, offset)
                {
                    W::store(bytes, offset, update_chunk(old, chunk));
                    continue;
                }
                for lane in SetBits(lanes.0[chunk]).map(|lane| chunk * CHUNK + lane) {
                    let offset = offsets.of_lane(lane) as usize;
                    match W::load(bytes, offset) {
                        Some(old) => _ = W::store(bytes, offset, update_lane(old, lane)),
                        None => failed.insert(lane),
                    }
                }
            }
        }
        (_, Memory::Interleaved(memory)) => lanes.for_each(|lane| {
            let offset = offsets.of_lane(lane);
            if !memory.holds(offset, W::SIZE) {
                return failed.insert(lane);
            }
            memory.store::<W>(
                offset as usize,
                lane,
                update_lane(memory.load::<W>(offset as usize, lane), lane),
            );
        }),
    }
    if !failed.is_empty() {
        failed.for_each(|lane| registers.set(atomic.result, lane, 0));
    }
    is_valid && failed.is_empty()
}

/// The new value of a word, before truncation.
#[inline(always)]
pub fn combine(atomic: &AtomicCode, old: u64, operand: u64, replacement: u64) -> u64 {
    let key = |bits: u64| if atomic.ty.is_signed() { bits ^ 1 << (atomic.ty.bits() - 1) } else { bits };
    let floats = |apply: fn(f64, f64) -> f64| match atomic.ty {
        Scalar::Float => (apply(f32::from_bits(old as u32).into(), f32::from_bits(operand as u32).into())
            as f32)
            .to_bits()
            .into(),
        _ => apply(f64::from_bits(old), f64::from_bits(operand)).to_bits(),
    };
    match (atomic.op, atomic.ty.is_float()) {
        (AtomicOp::Load, _) => old,
        (AtomicOp::Store | AtomicOp::Exchange, _) => operand,
        (AtomicOp::CompareExchange, _) if old == operand => replacement,
        (AtomicOp::CompareExchange, _) => old,
        (AtomicOp::Add, false) => old.wrapping_add(operand),
        (AtomicOp::Sub, false) => old.wrapping_sub(operand),
        (AtomicOp::Min, false) => std::cmp::min_by_key(old, operand, |&bits| key(bits)),
        (AtomicOp::Max, false) => std::cmp::max_by_key(old, operand, |&bits| key(bits)),
        (AtomicOp::And, _) => old & operand,
        (AtomicOp::Or, _) => old | operand,
        (AtomicOp::Xor, _) => old ^ operand,
        (AtomicOp::Add, true) => floats(|a, b| a + b),
        (AtomicOp::Sub, true) => floats(|a, b| a - b),
        (AtomicOp::Min, true) => floats(f64::min),
        (AtomicOp::Max, true) => floats(f64::max),
    }
}
