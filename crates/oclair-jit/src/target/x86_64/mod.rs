//! The back ends for x86-64, with AVX2 and with AVX-512. `iced-x86` encodes their instructions.

#[macro_use]
mod assembler;

mod arithmetic;
mod avx512;
mod instructions;
mod memory;
mod registers;
mod scalar;
mod vector;

use std::arch::is_x86_feature_detected as has;

use self::registers::Isa;
use super::Target;
use crate::abi::RegisterFiles;

static AVX2: Target = Target {
    vector_lanes: Isa::Avx2.vector_lanes(),
    narrower: None,
    registers: Isa::Avx2.register_counts(),
    has_gathers: false,
    has_scalar_code: scalar::has_code,
    has_vector_code: arithmetic::has_code,
    compute: arithmetic::compute,
    transpose: arithmetic::transpose,
    pick_bytes: arithmetic::pick_bytes,
    count_repeats: None,
    assemble: instructions::assemble,
};

static AVX512: Target = Target {
    vector_lanes: Isa::Avx512.vector_lanes(),
    narrower: Some(&AVX2),
    registers: Isa::Avx512.register_counts(),
    count_repeats: Some(avx512::count_repeats),
    ..AVX2
};

/// Gathers are slow on AMD's processors, and on Intel's that have the microcode against Downfall. Those from Sapphire
/// Rapids on do not need that, and are the first with FP16.
static AVX512_WITH_GATHERS: Target = Target { has_gathers: true, ..AVX512 };

pub fn detect() -> Option<&'static Target> {
    let has_bit_instructions = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    let has_avx512 =
        has!("avx512f") && has!("avx512vl") && has!("avx512bw") && has!("avx512dq") && has!("avx512cd");
    let target = match has_avx512 {
        true if has!("avx512fp16") => &AVX512_WITH_GATHERS,
        true => &AVX512,
        false => &AVX2,
    };
    (has!("avx2") && has!("fma") && has_bit_instructions).then_some(target)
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

#[cfg(test)]
mod tests {
    use oclair_mir::scalar::{Intrinsic, Primitive, ScalarFunction, ValueKind};
    use oclair_mir::ssa::Cfg;
    use strum::IntoEnumIterator;

    use super::*;
    use crate::abi::{Address, Width};
    use crate::frame::FrameLayout;
    use crate::lir::{Builder, Class, Label, Op, allocate};

    /// What cannot be encoded is interpreted, so no result would show it. This needs no AVX-512 to run.
    #[test]
    fn each_target_encodes_each_function_in_registers_and_in_memory() {
        let numbers = [ValueKind::Bits32, ValueKind::Bits64].into_iter().flat_map(|kind| {
            let intrinsics = Intrinsic::iter().map(move |it| ScalarFunction::Intrinsic(it, kind));
            Primitive::iter().map(move |it| it.at(kind)).chain(intrinsics)
        });
        let truths = [Primitive::And, Primitive::Or, Primitive::Xor, Primitive::Select]
            .map(|it| it.at(ValueKind::Bool));
        for function in numbers.chain(truths).filter(|&it| arithmetic::has_code(it)) {
            for (target, registers) in
                [&AVX2, &AVX512].into_iter().flat_map(|it| [(it, it.registers), (it, [0; _])])
            {
                let (mut frame, mut labels, cfg) = (FrameLayout::default(), 1, Cfg::default());
                let mut lir = Builder::new(&mut frame, &mut labels, &cfg, target.vector_lanes);
                let signature = function.signature();
                let operands: Vec<_> = (signature.operands.iter())
                    .map(|&kind| {
                        let class =
                            if kind == ValueKind::Bool { target.truth_class() } else { Class::Vector };
                        [(); 2].map(|()| lir.variable(class))
                    })
                    .collect();
                let results = (target.compute)(&mut lir, function, &operands);
                for result in &results[..Width::of(signature.result).words()] {
                    lir.effect(Op::Write(Address::splat(0)), &[(*result).into()]);
                }
                let code = lir.finish(Label(0));
                let locations = allocate(&code, registers, &mut frame);
                let assembly = (target.assemble)(&mut std::iter::once((code, locations)));
                assert!(assembly.is_some(), "{function:?} on {} lanes", target.vector_lanes);
            }
        }
    }
}
