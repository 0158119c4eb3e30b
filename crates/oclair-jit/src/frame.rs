//! The memory that each batch keeps for its compiled code: constants, a bounds window for each access, and scratch
//! space.

use std::cell::{Cell, RefCell};

use bytemuck::{Pod, Zeroable};

use crate::abi::{Address, Base, LINE_BYTES, MASK_BYTES};
use crate::bounds::BoundsWindow;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; LINE_BYTES]);

#[derive(Clone, Debug, Default)]
pub struct Frame {
    lines: Box<[CacheLine]>,
    /// The line at which the windows start. Addresses count from there, so that the constants can grow down and the
    /// rest up.
    origin: usize,
}

impl Frame {
    /// What [`Base::Frame`] stands for.
    #[inline(always)]
    pub fn origin(&mut self) -> *mut () {
        self.lines.as_mut_ptr().wrapping_add(self.origin).cast()
    }

    #[inline]
    pub fn window(&mut self, access: usize) -> &mut BoundsWindow {
        bytemuck::cast_mut(&mut self.lines[self.origin + access])
    }
}

/// Hands out the places in a [`Frame`]. Each is a whole number of slots, and a slot holds a mask or a vector of
/// 32-bit lanes.
pub struct FrameLayout {
    slot_bytes: usize,
    accesses: usize,
    /// One slot each. The first is nearest to the origin.
    constants: RefCell<Vec<Vec<u8>>>,
    /// In slots: the scratch space that is never freed, that which is in use, and the most that has been.
    reserved: usize,
    scratch: Cell<usize>,
    most_scratch: Cell<usize>,
}

impl FrameLayout {
    pub fn new(accesses: usize, vector_lanes: usize) -> Self {
        let (constants, scratch, most_scratch) = Default::default();
        let slot_bytes = MASK_BYTES.max(vector_lanes * size_of::<u32>());
        Self { slot_bytes, accesses, constants, reserved: 0, scratch, most_scratch }
    }

    pub fn window(access: usize) -> Address {
        Address::new(Base::Frame, access * size_of::<BoundsWindow>())
    }

    /// The address of some bytes, which fill one slot at most.
    pub fn constant(&self, bytes: &[u8]) -> Address {
        let mut constants = self.constants.borrow_mut();
        let position = constants.iter().position(|known| known == bytes).unwrap_or_else(|| {
            constants.push(bytes.into());
            constants.len() - 1
        });
        Address { base: Base::Frame, offset: -(((position + 1) * self.slot_bytes) as i64) }
    }

    /// Allocates consecutive slots, which are in use until [`Self::free_scratch`].
    pub fn scratch(&self, slots: usize) -> Address {
        let first = self.scratch.replace(self.scratch.get() + slots);
        self.most_scratch.update(|most| most.max(first + slots));
        Self::window(self.accesses).plus(first * self.slot_bytes)
    }

    pub fn free_scratch(&self) {
        self.scratch.set(self.reserved);
    }

    /// Keeps all the scratch space that was ever handed out from being handed out again. Lowering ends with this,
    /// so that a target's own scratch space lies apart.
    pub fn reserve_scratch(&mut self) {
        self.reserved = self.most_scratch.get();
        self.free_scratch();
    }

    /// The frame that each batch starts with.
    pub fn frame(&self) -> Frame {
        let (constants, lines) =
            (self.constants.borrow(), |slots: usize| (slots * self.slot_bytes).div_ceil(LINE_BYTES));
        let origin = lines(constants.len());
        let mut all = vec![CacheLine::zeroed(); origin + self.accesses + lines(self.most_scratch.get())];
        let slots = bytemuck::cast_slice_mut::<_, u8>(&mut all[..origin]).rchunks_exact_mut(self.slot_bytes);
        slots.zip(&*constants).for_each(|(slot, bytes)| slot[..bytes.len()].copy_from_slice(bytes));
        let mut frame = Frame { lines: all.into(), origin };
        (0..self.accesses).for_each(|access| frame.window(access).region = BoundsWindow::NO_REGION);
        frame
    }
}
