//! Gives each buffer an address on the device that no other living one has.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{FIRST_BUFFER_ADDRESS, SPACING};

const SLOTS: u64 = (u64::MAX - FIRST_BUFFER_ADDRESS) / SPACING;

/// A bit for each slot. It takes no lock, which a `fork` could leave held, and no memory until it is used.
static TAKEN: [AtomicU64; SLOTS.div_ceil(64) as usize] = [const { AtomicU64::new(0) }; _];

/// Slots are taken in a ring, so that a pointer to a freed buffer leads nowhere for as long as can be.
static NEXT: AtomicU64 = AtomicU64::new(0);

#[derive(Debug)]
pub struct Slot(u64);

impl Slot {
    /// Returns `None` if every slot is in use.
    pub fn take() -> Option<Slot> {
        let is_free = |&slot: &u64| {
            TAKEN[slot as usize / 64].fetch_or(1 << (slot % 64), Ordering::Relaxed) >> (slot % 64) & 1 == 0
        };
        (0..SLOTS).map(|_| NEXT.fetch_add(1, Ordering::Relaxed) % SLOTS).find(is_free).map(Slot)
    }

    pub fn address(&self) -> u64 {
        FIRST_BUFFER_ADDRESS + self.0 * SPACING
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        TAKEN[self.0 as usize / 64].fetch_and(!(1 << (self.0 % 64)), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_living_buffers_address_is_not_given_out_again() {
        let kept = Slot::take().unwrap();
        NEXT.store(kept.0 + SLOTS, Ordering::Relaxed);
        assert_ne!(Slot::take().unwrap().address(), kept.address());
    }
}
