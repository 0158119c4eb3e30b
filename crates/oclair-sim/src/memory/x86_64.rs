//! Accesses that may race, as inline assembly. Callers pass pointers that are valid for the bytes named.

use std::arch::asm;

#[inline(always)]
pub unsafe fn load<const SIZE: usize>(at: *const u8) -> u64 {
    let value;
    // SAFETY: reads `SIZE` bytes at `at`, at any alignment.
    unsafe {
        match SIZE {
            1 => {
                asm!("movzx {:e}, byte ptr [{}]", lateout(reg) value, in(reg) at, options(readonly, nostack, preserves_flags))
            }
            2 => {
                asm!("movzx {:e}, word ptr [{}]", lateout(reg) value, in(reg) at, options(readonly, nostack, preserves_flags))
            }
            4 => {
                asm!("mov {:e}, [{}]", lateout(reg) value, in(reg) at, options(readonly, nostack, preserves_flags))
            }
            _ => {
                asm!("mov {}, [{}]", lateout(reg) value, in(reg) at, options(readonly, nostack, preserves_flags))
            }
        }
    }
    value
}

#[inline(always)]
pub unsafe fn store<const SIZE: usize>(at: *mut u8, value: u64) {
    // SAFETY: writes `SIZE` bytes at `at`, at any alignment.
    unsafe {
        match SIZE {
            1 => asm!("mov [{}], {:l}", in(reg) at, in(reg) value, options(nostack, preserves_flags)),
            2 => asm!("mov [{}], {:x}", in(reg) at, in(reg) value, options(nostack, preserves_flags)),
            4 => asm!("mov [{}], {:e}", in(reg) at, in(reg) value, options(nostack, preserves_flags)),
            _ => asm!("mov [{}], {}", in(reg) at, in(reg) value, options(nostack, preserves_flags)),
        }
    }
}

/// Copies lowest address first; the ranges may overlap.
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: touches `len` bytes of each, and the direction flag is clear on entry.
    unsafe {
        asm!("rep movsb", inout("rsi") from => _, inout("rdi") to => _, inout("rcx") len => _, options(nostack, preserves_flags));
    }
}

pub unsafe fn fill(to: *mut u8, byte: u8, len: usize) {
    // SAFETY: writes `len` bytes, and the direction flag is clear on entry.
    unsafe {
        asm!("rep stosb", inout("rdi") to => _, in("al") byte, inout("rcx") len => _, options(nostack, preserves_flags));
    }
}
