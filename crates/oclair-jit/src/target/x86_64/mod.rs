//! The back end for x86-64 with AVX2. `iced-x86` encodes its instructions.

#[macro_use]
mod assembler;

mod addressing;
mod arithmetic;
mod instructions;
mod load;
mod registers;
mod scalar;
mod steps;
mod store;
mod vector_loop;

use std::arch::is_x86_feature_detected as has;

use super::Target;
use crate::abi::Pointers;

/// The 32-bit lanes of a `ymm` register, which are also one byte of a mask.
const LANES: usize = 8;

const YMM_BYTES: usize = 32;

const XMM_BYTES: usize = 16;

static AVX2: Target = Target {
    vector_lanes: LANES,
    can_compute: arithmetic::can_compute,
    can_compile_atomic: |op, is_result_used| store::atomic_instruction(op, is_result_used).is_some(),
    assemble: instructions::assemble,
};

pub fn detect() -> Option<&'static Target> {
    (has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2")).then_some(&AVX2)
}

/// Runs compiled code until it takes a side exit. Gives the number of that exit, and, if it came from a vector loop,
/// the number of the vector that was running.
///
/// # Safety
/// `entry` is a label in code that this architecture assembled, and the pointers are as that code's program needs.
#[inline(always)]
pub unsafe fn call(
    entry: *const u8,
    Pointers { state, scalars, lanes, masks, frame }: Pointers,
) -> (u32, u32) {
    let (exit, vector);
    // SAFETY: the code keeps to the state, the registers, the frame and its windows. It changes only the processor's
    // registers that are named here or that any function may change, and it uses no stack. `registers.rs` has the
    // same assignments.
    unsafe {
        std::arch::asm!(
            "call rax",
            "vzeroupper",
            inout("rax") entry => _, lateout("ecx") exit, lateout("r9d") vector,
            in("r11") frame, in("r12") state, in("r13") scalars, in("r14") lanes, in("r15") masks,
            clobber_abi("sysv64"),
        );
    }
    (exit, vector)
}
