//! Enters machine code, and does what it asks for when it returns.

use std::ops::Range;

use memmap2::{Mmap, MmapMut};

use super::places::Frame;
use super::window::Geometry;
use crate::interpreter::code::Instruction;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{LANES, Mask};
use crate::interpreter::registers::Operand;

#[derive(Debug)]
pub struct Native {
    /// The code's instructions, with [`enter`] wherever machine code can start.
    pub instructions: Vec<Instruction>,
    /// What each machine starts with.
    pub frame: Frame,
    text: Mmap,
    /// Each with the offset at which machine code goes on after it, if it does.
    exits: Vec<(SideExit, usize)>,
}

/// Why machine code returns.
#[derive(Debug)]
pub(super) enum SideExit {
    /// The interpreter takes over at this position.
    Interpret(usize),
    /// The active lanes go to this position, but others wait to run first.
    GiveWay(usize),
    /// An access has a new region or base.
    Refresh(usize, Geometry),
    /// A loop over units gave up. It would have written these registers.
    Unfinished(Range<usize>, Vec<Operand>),
}

impl Native {
    /// `entries` has positions in the code, and their offsets in `text`.
    ///
    /// # Safety
    /// `text` is the translation of the code that has these instructions, and follows [`super::places`].
    pub(super) unsafe fn new(
        mut instructions: Vec<Instruction>,
        text: &[u8],
        entries: &[(usize, usize)],
        exits: Vec<(SideExit, usize)>,
        frame: Frame,
    ) -> Option<Native> {
        for &(position, offset) in entries {
            (instructions[position].handler, instructions[position].detail) =
                (enter, offset.try_into().ok()?);
        }
        let mut writable = MmapMut::map_anon(text.len()).ok()?;
        writable.copy_from_slice(text);
        Some(Native { instructions, frame, text: writable.make_exec().ok()?, exits })
    }
}

fn enter(machine: &mut Machine<'_>, instruction: &Instruction, _: usize) -> usize {
    let Some(native) = machine.native else { unreachable!("only a translation has this handler") };
    let mut offset = instruction.detail as usize;
    loop {
        // SAFETY: the machine was made for this translation, and the offset is one of its entries.
        let (exit, units_left) = unsafe { call(machine, native.text.as_ptr().add(offset)) };
        let (exit, onward) = &native.exits[exit as usize];
        match exit {
            SideExit::Interpret(pc) => return machine.interpret(*pc),
            SideExit::GiveWay(target) => return machine.go_to(*target),
            SideExit::Refresh(access, geometry) => {
                let window = *machine.frame.window(*access);
                *machine.frame.window(*access) =
                    window.refreshed(machine, &machine.code.accesses[*access], geometry);
            }
            SideExit::Unfinished(positions, outputs) => {
                finish(machine, positions.clone(), outputs, units_left)
            }
        }
        offset = *onward;
    }
}

/// Interprets a stretch for the units that are left. Handlers write whole chunks and whole masks, so what the
/// other units have computed is kept from them.
#[cold]
fn finish(machine: &mut Machine<'_>, positions: Range<usize>, outputs: &[Operand], units_left: u32) {
    let (active, left) = (machine.active, Mask::of_units(units_left));
    let done = left.lanes().next().unwrap_or(LANES);
    let places = || outputs.iter().flat_map(|&output| (0..done).map(move |lane| (output, lane)));
    let kept: Vec<u64> = places().map(|(output, lane)| machine.registers.get(output, lane)).collect();
    machine.activate(active & left);
    positions.for_each(|pc| _ = machine.interpret(pc));
    machine.activate(active);
    places().zip(kept).for_each(|((output, lane), bits)| machine.registers.set(output, lane, bits));
}

/// Gives the number of the exit, and what [`super::places::UNITS_LEFT`] held.
///
/// # Safety
/// `entry` is a place where the machine's translation can start.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn call(machine: &mut Machine<'_>, entry: *const u8) -> (u32, u32) {
    let (exit, units_left);
    let (frame, [scalars, lines, masks]) = (machine.frame.origin(), machine.registers.files());
    // SAFETY: the code keeps to the machine, its registers and its windows. It changes only the processor's
    // registers that are named here or that any function may change, and it uses no stack.
    unsafe {
        std::arch::asm!(
            "call rax",
            "vzeroupper",
            inout("rax") entry => _, lateout("ecx") exit, lateout("r10d") units_left,
            in("r11") frame, in("r12") std::ptr::from_mut(machine), in("r13") scalars, in("r14") lines, in("r15") masks,
            clobber_abi("sysv64"),
        );
    }
    (exit, units_left)
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn call(machine: &mut Machine<'_>, _: *const u8) -> (u32, u32) {
    unreachable!("there is no machine code to give {:?}", (machine.frame.origin(), machine.registers.files()))
}
