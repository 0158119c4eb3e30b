//! Accesses that may race, as inline assembly. Callers pass pointers that are valid for the bytes named.

use std::arch::asm;
use std::arch::x86_64::__m256i;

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

/// Proof that the processor has AVX.
#[derive(Clone, Copy)]
pub struct Avx(());

impl Avx {
    #[inline]
    #[target_feature(enable = "avx")]
    pub fn new() -> Avx {
        Avx(())
    }
}

impl super::Isa for Avx {
    #[inline(always)]
    unsafe fn load_block(self, at: *const u8) -> [u8; 32] {
        #[inline]
        #[target_feature(enable = "avx")]
        unsafe fn load(at: *const u8) -> [u8; 32] {
            let block: __m256i;
            // SAFETY: reads 32 bytes at `at`, at any alignment.
            unsafe {
                asm!("vmovdqu {}, [{}]", lateout(ymm_reg) block, in(reg) at, options(readonly, nostack, preserves_flags))
            };
            bytemuck::cast(block)
        }
        // SAFETY: `self` proves AVX, and the caller promises the bytes.
        unsafe { load(at) }
    }

    #[inline(always)]
    unsafe fn store_block(self, at: *mut u8, block: [u8; 32]) {
        #[inline]
        #[target_feature(enable = "avx")]
        unsafe fn store(at: *mut u8, block: [u8; 32]) {
            let block: __m256i = bytemuck::cast(block);
            // SAFETY: writes 32 bytes at `at`, at any alignment.
            unsafe {
                asm!("vmovdqu [{}], {}", in(reg) at, in(ymm_reg) block, options(nostack, preserves_flags))
            };
        }
        // SAFETY: `self` proves AVX, and the caller promises the bytes.
        unsafe { store(at, block) }
    }
}
