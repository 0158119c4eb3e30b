//! The handlers that apply a pure function: once, to every chunk, or to each active lane.

use super::code::{Handler, Instruction, Variants};
use super::machine::Machine;
use super::mask::{Bits, CHUNK, pack};
use crate::graph::Kind;
use crate::memory::raw::{Isa, Portable};
use crate::routine::{Arguments, Function, Lane};

/// A handler's body, which [`variants`] compiles for each set of vector instructions. `run` must be
/// `#[inline(always)]`, like every loop that it calls.
pub trait Body {
    fn run(isa: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize;
}

pub const fn variants<B: Body>() -> Variants {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,f16c")]
    fn avx2<B: Body>(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        B::run(crate::memory::raw::Avx::new(), machine, instruction, pc)
    }
    #[cfg(not(target_arch = "x86_64"))]
    use portable as avx2;

    fn portable<B: Body>(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        B::run(Portable, machine, instruction, pc)
    }
    Variants { portable: portable::<B>, avx2: avx2::<B> }
}

/// Runs `work`, which must be `#[inline(always)]`, with the best vector instructions that the processor has.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has those.
        return unsafe { avx2(work) };
    }
    work()
}

/// Starts to bring a value into the cache, where the processor has a way to ask for that.
#[inline(always)]
pub fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and this reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            std::ptr::from_ref(_value).cast(),
        );
    }
}

/// Whether the processor can run [`Variants::avx2`].
#[inline]
pub fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        has!("avx2")
            && has!("fma")
            && has!("bmi1")
            && has!("bmi2")
            && has!("lzcnt")
            && has!("popcnt")
            && has!("f16c")
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Applies `F` to scalar registers.
pub struct Uniform<F>(F);

impl<F: Function> Body for Uniform<F> {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(&instruction.operands).take(F::Arguments::KINDS.len()) {
            *bits = machine.registers.scalar(operand).get();
        }
        machine.registers.scalar(instruction.result).set(F::evaluate(bits));
        pc + 1
    }
}

/// Applies `F` to whole chunks, inactive lanes included.
pub struct Chunkwise<F>(F);

impl<F: Function> Body for Chunkwise<F> {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        let views = F::Arguments::views(&machine.registers, instruction);
        let result = machine.registers.view(F::Output::KIND, instruction.target());
        for chunk in machine.chunks {
            let inputs = F::Arguments::chunks(views, chunk);
            let mut outputs = [F::Output::from_bits(0); CHUNK];
            let mut hard = [false; CHUNK];
            for lane in 0..CHUNK {
                outputs[lane] = F::usual(F::Arguments::lane(&inputs, lane));
                hard[lane] = F::is_hard(F::Arguments::lane(&inputs, lane));
            }
            result.set_chunk(chunk, outputs);
            if F::HAS_HARD_CASES {
                for lane in Bits(pack(hard) & machine.active.0[chunk]) {
                    result.set(chunk, lane, F::hard(F::Arguments::lane(&inputs, lane)).to_bits());
                }
            }
        }
        pc + 1
    }
}

/// The handler that calls `F` for each active lane.
pub const fn lanewise<F: Function>() -> Variants {
    let handler: Handler = |machine, instruction, pc| {
        each_lane(machine, instruction, F::Arguments::KINDS, F::Output::KIND, F::evaluate);
        pc + 1
    };
    Variants { portable: handler, avx2: handler }
}

#[inline(never)]
fn each_lane(
    machine: &Machine<'_>,
    instruction: &Instruction,
    kinds: &[Kind],
    result: Kind,
    evaluate: fn([u64; 3]) -> u64,
) {
    let result = machine.registers.view(result, instruction.target());
    let views =
        [0, 1, 2].map(|k| kinds.get(k).map(|&kind| machine.registers.view(kind, instruction.operand(k))));
    for chunk in machine.chunks {
        for lane in Bits(machine.active.0[chunk]) {
            result.set(chunk, lane, evaluate(views.map(|view| view.map_or(0, |view| view.get(chunk, lane)))));
        }
    }
}
