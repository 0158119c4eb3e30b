//! The handlers that apply a pure function: once, to every chunk, or to each active lane.

use oclair_mir::scalar::{Arguments, Function, Lane, ScalarFunction, Visitor};
use oclair_mir::ssa::ValueKind;

use super::code::{Handler, Instruction, Variants};
use super::control;
use super::machine::Machine;
use super::mask::{CHUNK, SetBits, movemask};
use super::registers::RegisterView;
use crate::memory::raw::{Isa, Portable};

/// A handler's body, which [`variants`] compiles for each set of vector instructions. `run` must be
/// `#[inline(always)]`, like every loop that it calls.
pub trait HandlerBody {
    fn run(isa: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize;
}

pub const fn variants<B: HandlerBody>() -> Variants {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,f16c")]
    fn avx2<B: HandlerBody>(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        B::run(crate::memory::raw::Avx::new(), machine, instruction, pc)
    }
    #[cfg(not(target_arch = "x86_64"))]
    use portable as avx2;

    fn portable<B: HandlerBody>(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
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

/// Starts to bring an address into the cache, where the processor has a way to ask for that.
#[inline(always)]
pub fn prefetch(_at: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and this reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_at.cast());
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

/// The handlers of one pure function.
pub struct Handlers {
    pub uniform: Variants,
    pub varying: Variants,
    /// For a comparison: [`control::compare_and_branch`], without and with `REPEATS`.
    pub branches: Option<[Handler; 2]>,
}

impl Handlers {
    pub fn of(function: ScalarFunction) -> &'static Self {
        function.visit::<Self>()
    }

    const fn new<F: Function>(varying: Variants) -> Self {
        Self {
            uniform: variants::<Uniform<F>>(),
            varying,
            branches: match (F::Output::KIND, F::Arguments::KINDS) {
                (ValueKind::Bool, [_, _]) => {
                    Some([control::compare_and_branch::<F, false>, control::compare_and_branch::<F, true>])
                }
                _ => None,
            },
        }
    }
}

impl Visitor for Handlers {
    type Output = &'static Self;

    fn vectorised<F: Function>() -> &'static Self {
        &const { Self::new::<F>(variants::<Chunkwise<F>>()) }
    }

    fn per_lane<F: Function>() -> &'static Self {
        &const { Self::new::<F>(lanewise::<F>()) }
    }
}

/// Applies `F` to scalar registers.
struct Uniform<F>(F);

impl<F: Function> HandlerBody for Uniform<F> {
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
struct Chunkwise<F>(F);

impl<F: Function> HandlerBody for Chunkwise<F> {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        // Not `array::map`, which may not be inlined.
        let views = (
            operand::<F>(machine, instruction, 0),
            operand::<F>(machine, instruction, 1),
            operand::<F>(machine, instruction, 2),
        );
        let result = machine.registers.view(F::Output::KIND, instruction.target());
        for chunk in machine.chunks {
            let (a, b, c) = (chunk_of(views.0, chunk), chunk_of(views.1, chunk), chunk_of(views.2, chunk));
            let mut outputs = [F::Output::from_bits(0); CHUNK];
            let mut needs_slow_path = [false; CHUNK];
            for lane in 0..CHUNK {
                let arguments = F::Arguments::new(a[lane], b[lane], c[lane]);
                outputs[lane] = F::fast_path(arguments);
                needs_slow_path[lane] = F::needs_slow_path(arguments);
            }
            result.set_chunk(chunk, outputs);
            if F::HAS_SLOW_PATH {
                for lane in SetBits(movemask(needs_slow_path) & machine.active.0[chunk]) {
                    let arguments = F::Arguments::new(a[lane], b[lane], c[lane]);
                    result.set(chunk, lane, F::slow_path(arguments).to_bits());
                }
            }
        }
        pc + 1
    }
}

/// The lanes of the operand at a position, if `F` takes so many.
#[inline(always)]
fn operand<'m, F: Function>(
    machine: &'m Machine<'_>,
    instruction: &Instruction,
    position: usize,
) -> Option<RegisterView<'m>> {
    if position >= F::Arguments::KINDS.len() {
        return None;
    }
    Some(machine.registers.view(F::Arguments::KINDS[position], instruction.operand(position)))
}

#[inline(always)]
fn chunk_of<T: Lane>(view: Option<RegisterView<'_>>, chunk: usize) -> [T; CHUNK] {
    match view {
        Some(view) => view.chunk(chunk),
        None => [T::from_bits(0); CHUNK],
    }
}

/// The handler that calls `F` for each active lane.
const fn lanewise<F: Function>() -> Variants {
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
    kinds: &[ValueKind],
    result: ValueKind,
    evaluate: fn([u64; 3]) -> u64,
) {
    let result = machine.registers.view(result, instruction.target());
    let views =
        [0, 1, 2].map(|k| kinds.get(k).map(|&kind| machine.registers.view(kind, instruction.operand(k))));
    for chunk in machine.chunks {
        for lane in SetBits(machine.active.0[chunk]) {
            result.set(chunk, lane, evaluate(views.map(|view| view.map_or(0, |view| view.get(chunk, lane)))));
        }
    }
}
