//! The back end for x86-64 with AVX2. `iced-x86` encodes its instructions.

#[macro_use]
mod assembler;

mod arithmetic;
mod instructions;
mod memory;
mod registers;
mod scalar;
mod vector;

use std::arch::is_x86_feature_detected as has;

use super::Target;
use crate::abi::RegisterFiles;

static AVX2: Target = Target {
    registers: [registers::SCALARS.len(), registers::VECTORS],
    has_scalar_code: scalar::has_code,
    has_vector_code: arithmetic::has_code,
    compute: arithmetic::compute,
    transpose: arithmetic::transpose,
    pick_bytes: arithmetic::pick_bytes,
    assemble: instructions::assemble,
};

pub fn detect() -> Option<&'static Target> {
    let has_bit_instructions = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    (has!("avx2") && has!("fma") && has_bit_instructions).then_some(&AVX2)
}

/// Runs compiled code until it exits or calls the interpreter, and gives the number of that exit.
///
/// # Safety
/// `entry` is a function's entry, or the label of the latest call, in code that this architecture assembled. The
/// frame and the registers are as that code's kernel needs.
#[inline(always)]
pub unsafe fn call(entry: *const u8, frame: *mut u8, files: RegisterFiles) -> usize {
    let exit: u32;
    // SAFETY: the code keeps to the registers, the frame and its regions. It changes only the processor's registers
    // that are named or saved here or that any function may change, and it keeps nothing on the stack. `registers.rs`
    // has the same assignments.
    unsafe {
        std::arch::asm!(
            "push rbx",
            "push rbp",
            "call rax",
            "pop rbp",
            "pop rbx",
            "vzeroupper",
            inout("rax") entry => _, lateout("ecx") exit, lateout("r13") _,
            in("r12") files.scalars, in("r14") files.lanes, in("r15") frame,
            clobber_abi("sysv64"),
        );
    }
    exit as usize
}
