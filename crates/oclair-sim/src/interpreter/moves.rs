//! Copies between registers, and logic on whole masks.

use std::marker::PhantomData;

use oclair_mir::scalar::Lane;
use oclair_mir::ssa::ValueKind;

use super::code::{Instruction, Variants};
use super::lanes::{HandlerBody, variants};
use super::machine::Machine;
use super::mask::{CHUNK, Mask};
use crate::memory::raw::Isa;

pub fn copy_scalar(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.registers.scalar(instruction.result).set(machine.registers.scalar(instruction.operands[0]).get());
    pc + 1
}

/// Copies the active lanes. Unless it is masked, it may write other lanes of their chunks too.
pub fn copy(kind: ValueKind, is_masked: bool) -> Variants {
    match (kind, is_masked) {
        (ValueKind::Bool, _) => COPY_MASK,
        (ValueKind::Bits64, true) => variants::<CopyLanes<u64, true>>(),
        (ValueKind::Bits64, false) => variants::<CopyLanes<u64, false>>(),
        (_, true) => variants::<CopyLanes<u32, true>>(),
        (_, false) => variants::<CopyLanes<u32, false>>(),
    }
}

pub fn splat(kind: ValueKind) -> Variants {
    match kind {
        ValueKind::Bool => SPLAT_MASK,
        ValueKind::Bits64 => variants::<Splat<u64>>(),
        _ => variants::<Splat<u32>>(),
    }
}

/// `new` in the lanes of `mask`, and `old` in the rest.
#[inline(always)]
pub fn blend<T: Copy>(mask: u16, new: [T; CHUNK], mut old: [T; CHUNK]) -> [T; CHUNK] {
    for lane in 0..CHUNK {
        old[lane] = std::hint::select_unpredictable(u32::from(mask) & (1 << lane) != 0, new[lane], old[lane]);
    }
    old
}

struct CopyLanes<T, const MASKED: bool>(PhantomData<T>);

impl<T: Lane, const MASKED: bool> HandlerBody for CopyLanes<T, MASKED> {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        let from = machine.registers.view(T::KIND, instruction.operand(0));
        let to = machine.registers.view(T::KIND, instruction.target());
        for chunk in machine.chunks {
            let new = from.chunk::<T>(chunk);
            to.set_chunk(
                chunk,
                if MASKED { blend(machine.active.0[chunk], new, to.chunk(chunk)) } else { new },
            );
        }
        pc + 1
    }
}

struct Splat<T>(PhantomData<T>);

impl<T: Lane> HandlerBody for Splat<T> {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        let value = T::from_bits(machine.registers.scalar(instruction.operands[0]).get());
        machine.registers.view(T::KIND, instruction.target()).set_chunk(0, [value; CHUNK]);
        pc + 1
    }
}

/// Defines a handler that gives a whole mask, in which `$mask(k)` is its `k`th operand.
macro_rules! on_masks {
    ($visibility:vis $name:ident = |$machine:ident, $instruction:ident, $mask:ident| $result:expr) => {
        $visibility const $name: Variants = {
            struct OnMasks;
            impl HandlerBody for OnMasks {
                #[inline(always)]
                fn run(_: impl Isa, $machine: &mut Machine<'_>, $instruction: &Instruction, pc: usize) -> usize {
                    let $mask = |position: usize| $machine.registers.mask($instruction.operands[position]);
                    $machine.registers.set_mask($instruction.result, $result);
                    pc + 1
                }
            }
            variants::<OnMasks>()
        };
    };
}

on_masks!(pub AND_MASKS = |machine, instruction, mask| mask(0) & mask(1));
on_masks!(pub OR_MASKS = |machine, instruction, mask| mask(0) | mask(1));
on_masks!(pub XOR_MASKS = |machine, instruction, mask| mask(0) ^ mask(1));
on_masks!(pub SELECT_MASKS = |machine, instruction, mask| (mask(0) & mask(1)) | (mask(2) - mask(0)));
on_masks!(
    COPY_MASK = |machine, instruction, mask| {
        (mask(0) & machine.active) | (machine.registers.mask(instruction.result) - machine.active)
    }
);
on_masks!(
    SPLAT_MASK = |machine, instruction, _mask| {
        if machine.registers.scalar(instruction.operands[0]).get() != 0 { Mask::ALL } else { Mask::NONE }
    }
);
