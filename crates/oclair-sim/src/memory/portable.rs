//! Accesses that may race, as relaxed atomics. Callers pass pointers that are valid for the bytes named.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

#[inline(always)]
pub unsafe fn load<const SIZE: usize>(at: *const u8) -> u64 {
    // SAFETY: reads `SIZE` bytes at `at`, and a word only where it is aligned.
    unsafe {
        match (SIZE, at.addr() % SIZE) {
            (4, 0) => (*at.cast::<AtomicU32>()).load(Relaxed).into(),
            (8, 0) => (*at.cast::<AtomicU64>()).load(Relaxed),
            _ => (0..SIZE).map(|k| u64::from((*at.add(k).cast::<AtomicU8>()).load(Relaxed)) << (8 * k)).sum(),
        }
    }
}

#[inline(always)]
pub unsafe fn store<const SIZE: usize>(at: *mut u8, value: u64) {
    // SAFETY: writes `SIZE` bytes at `at`, and a word only where it is aligned.
    unsafe {
        match (SIZE, at.addr() % SIZE) {
            (4, 0) => AtomicU32::from_ptr(at.cast()).store(value as u32, Relaxed),
            (8, 0) => AtomicU64::from_ptr(at.cast()).store(value, Relaxed),
            _ => {
                (0..SIZE).for_each(|k| AtomicU8::from_ptr(at.add(k)).store((value >> (8 * k)) as u8, Relaxed))
            }
        }
    }
}

/// Copies lowest address first; the ranges may overlap.
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    let words = len - len % 8;
    // SAFETY: every offset is below `len`.
    unsafe {
        (0..words).step_by(8).for_each(|k| store::<8>(to.add(k), load::<8>(from.add(k))));
        (words..len).for_each(|k| store::<1>(to.add(k), load::<1>(from.add(k))));
    }
}

pub unsafe fn fill(to: *mut u8, byte: u8, len: usize) {
    let words = len - len % 8;
    // SAFETY: every offset is below `len`.
    unsafe {
        (0..words).step_by(8).for_each(|k| store::<8>(to.add(k), u64::from_ne_bytes([byte; 8])));
        (words..len).for_each(|k| store::<1>(to.add(k), byte.into()));
    }
}
