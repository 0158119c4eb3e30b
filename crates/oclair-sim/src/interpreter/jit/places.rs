//! Where machine code finds things: what each of the processor's registers holds, and the layout of a frame.
//!
//! `rax`, `rcx`, `rdx`, `rsi` and the two [spare vectors](SPARE) are free for any instruction to use.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use iced_x86::Register::{self as Hardware, *};

use super::assembler::Address;
use super::window::Window;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{Mask, UNIT};
use crate::interpreter::registers::{CacheLine, Register};

// `run` fills these five.
const MACHINE: Hardware = R12;
const SCALARS: Hardware = R13;
const LINES: Hardware = R14;
const MASKS: Hardware = R15;
const FRAME: Hardware = R11;

/// In a loop over units: a bit for this one and each that is yet to run.
pub const UNITS_LEFT: Hardware = R10D;
/// The number of the unit, in 64 and in 32 bits.
pub const UNIT_NUMBER: [Hardware; 2] = [R9, R9D];
/// That number times the bytes of a vector.
pub const UNIT_OFFSET: [Hardware; 2] = [R8, R8D];
/// A bit for each active lane of the unit.
pub const UNIT_LANES: Hardware = EDI;

pub const SPARE: [Hardware; 2] = [YMM14, YMM15];

pub fn active() -> Address {
    Address::new(MACHINE).plus(offset_of!(Machine<'_>, active))
}

pub fn fuel() -> Address {
    Address::new(MACHINE).plus(offset_of!(Machine<'_>, fuel))
}

pub fn next_waiting() -> Address {
    Address::new(MACHINE).plus(offset_of!(Machine<'_>, next_waiting))
}

pub fn scalar(index: u32) -> Address {
    Address::new(SCALARS).plus(index as usize * size_of::<u64>())
}

pub fn mask(index: u32) -> Address {
    Address::new(MASKS).plus(index as usize * size_of::<Mask>())
}

/// The current unit's byte of a mask.
pub fn unit_of_mask(mask: Address) -> Address {
    mask.indexed(UNIT_NUMBER[0], 1)
}

pub fn lines(register: Register) -> Address {
    Address::new(LINES).plus(register.index as usize * size_of::<CacheLine>())
}

/// One of the so many vectors that the current unit has in a register.
pub fn vector(register: Register, which: usize, vectors: usize) -> Address {
    if register.chunk_mask == 0 {
        return lines(register);
    }
    lines(register).indexed(UNIT_OFFSET[0], vectors).plus(which * size_of::<Slot>())
}

pub fn window(access: usize) -> Address {
    Address::new(FRAME).plus(access * size_of::<Window>())
}

/// Room for one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Slot(pub [u32; UNIT]);

/// The memory that a machine keeps for its machine code: constants, a window for each access, and scratch slots.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    slots: Box<[Slot]>,
    /// Where the windows start. Addresses count from there, so the constants can grow down and the rest up.
    origin: usize,
}

impl Frame {
    pub fn origin(&mut self) -> *mut Slot {
        self.slots.as_mut_ptr().wrapping_add(self.origin)
    }

    pub fn window(&mut self, access: usize) -> &mut Window {
        let slots = &mut self.slots[self.origin + access * FrameLayout::WINDOW_SLOTS..];
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut slots[..FrameLayout::WINDOW_SLOTS]))
    }
}

pub struct FrameLayout {
    accesses: usize,
    constants: RefCell<Vec<Slot>>,
    scratch: Cell<usize>,
    most_scratch: Cell<usize>,
}

impl FrameLayout {
    const WINDOW_SLOTS: usize = size_of::<Window>() / size_of::<Slot>();

    pub fn new(accesses: usize) -> Self {
        Self { accesses, constants: RefCell::default(), scratch: 0.into(), most_scratch: 0.into() }
    }

    pub fn constant(&self, words: [u32; UNIT]) -> Address {
        let mut constants = self.constants.borrow_mut();
        let position = constants.iter().position(|known| known.0 == words).unwrap_or_else(|| {
            constants.push(Slot(words));
            constants.len() - 1
        });
        Address::new(FRAME).minus((position + 1) * size_of::<Slot>())
    }

    /// So many slots in a row, until [`Self::free_scratch`].
    pub fn scratch(&self, slots: usize) -> Address {
        let first = self.scratch.replace(self.scratch.get() + slots);
        self.most_scratch.update(|most| most.max(first + slots));
        window(self.accesses).plus(first * size_of::<Slot>())
    }

    pub fn free_scratch(&self) {
        self.scratch.set(0);
    }

    pub fn frame(&self) -> Frame {
        let mut slots: Vec<_> = self.constants.borrow().iter().rev().copied().collect();
        let origin = slots.len();
        slots.resize(origin + self.accesses * Self::WINDOW_SLOTS + self.most_scratch.get(), Slot::default());
        let mut frame = Frame { slots: slots.into(), origin };
        (0..self.accesses).for_each(|access| frame.window(access).region = Window::NO_REGION);
        frame
    }
}
