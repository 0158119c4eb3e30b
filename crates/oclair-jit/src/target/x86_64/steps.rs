//! A loop's body as steps on virtual `ymm` registers, with their scheduling and register allocation. A step is one
//! instruction, or a few that share their inputs.

use iced_x86::{Code, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::LANES;
use super::assembler::{Assembler, Memory, Operand};
use super::registers::SPARE;
use crate::frame::FrameLayout;

/// A virtual register of 256 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ymm(usize);

/// An operand of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    InRegister(Ymm),
    Anywhere(Ymm),
    LowHalf(Ymm),
}

impl Input {
    fn vector(self) -> Ymm {
        let (Input::InRegister(vector) | Input::Anywhere(vector) | Input::LowHalf(vector)) = self;
        vector
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Writes,
    /// It may leave the vector to the interpreter, which starts it again. So no register has been written yet.
    MayExit,
}

/// Adds a step's instructions, given where its result goes and where its inputs are. The result may take the
/// place of an input.
type Writer<'a> = Box<dyn FnOnce(&mut Assembler, Operand, &[Operand]) + 'a>;

/// An instruction with its inputs and its immediate.
type Encoding = (Code, SmallVec<[Input; 3]>, Option<u8>);

struct Step<'a> {
    result: Option<Ymm>,
    inputs: SmallVec<[Input; 3]>,
    effect: Effect,
    write: Writer<'a>,
}

pub struct Steps<'a> {
    pub frame: &'a FrameLayout,
    steps: Vec<Step<'a>>,
    /// Where each vector is in memory, if it is.
    addresses: Vec<Option<Memory>>,
    in_memory: FxHashMap<Memory, Ymm>,
    computed: FxHashMap<Encoding, Ymm>,
    /// The steps that write the interpreter's registers, and where.
    outputs: Vec<(Memory, Step<'a>)>,
}

impl<'a> Steps<'a> {
    pub fn new(frame: &'a FrameLayout) -> Self {
        let (in_memory, computed) = Default::default();
        Self { frame, steps: Vec::new(), addresses: Vec::new(), in_memory, computed, outputs: Vec::new() }
    }

    pub fn may_exit(&self) -> bool {
        self.steps.iter().any(|step| step.effect == Effect::MayExit)
    }

    pub fn at(&mut self, address: Memory) -> Ymm {
        *self.in_memory.entry(address).or_insert_with(|| {
            self.addresses.push(Some(address));
            Ymm(self.addresses.len() - 1)
        })
    }

    pub fn is_in_memory(&self, vector: Ymm) -> bool {
        self.addresses[vector.0].is_some()
    }

    pub fn constant(&mut self, words: [u32; LANES]) -> Ymm {
        self.at(self.frame.constant(bytemuck::bytes_of(&words)).into())
    }

    /// One instruction, whose first operand is its result.
    pub fn instruction(&mut self, code: Code, inputs: &[Input], immediate: Option<u8>) -> Ymm {
        let key = (code, inputs.into(), immediate);
        if let Some(&known) = self.computed.get(&key) {
            return known;
        }
        let result = self.value(inputs, Effect::None, move |assembler, result, inputs| {
            let operands = [result].into_iter().chain(inputs.iter().copied());
            let operands: SmallVec<[_; 4]> =
                operands.chain(immediate.map(|it| i32::from(it).into())).collect();
            assembler.put(code, &operands);
        });
        self.computed.insert(key, result);
        result
    }

    pub fn value(
        &mut self,
        inputs: &[Input],
        effect: Effect,
        write: impl FnOnce(&mut Assembler, Operand, &[Operand]) + 'a,
    ) -> Ymm {
        let result = Ymm(self.addresses.len());
        self.addresses.push(None);
        self.steps.push(Step { result: Some(result), inputs: inputs.into(), effect, write: Box::new(write) });
        result
    }

    pub fn effect(
        &mut self,
        inputs: &[Input],
        effect: Effect,
        write: impl FnOnce(&mut Assembler, &[Operand]) + 'a,
    ) {
        self.steps.push(Step::without_result(inputs, effect, write));
    }

    /// Has `write` put a vector at an address, once nothing needs what is there.
    pub fn output(&mut self, address: Memory, vector: Ymm, write: impl FnOnce(&mut Assembler, Operand) + 'a) {
        // Another output may overwrite the place that this one comes from.
        let vector = match self.is_in_memory(vector) {
            true => self.instruction(Code::VEX_Vmovdqu_ymm_ymmm256, &[Input::Anywhere(vector)], None),
            false => vector,
        };
        let write = |assembler: &mut Assembler, inputs: &[Operand]| write(assembler, inputs[0]);
        self.outputs
            .push((address, Step::without_result(&[Input::InRegister(vector)], Effect::Writes, write)));
    }

    pub fn write(mut self, assembler: &mut Assembler) {
        let steps = self.schedule();
        let mut uses = vec![SmallVec::new(); self.addresses.len()];
        for (position, step) in steps.iter().enumerate().rev() {
            step.inputs.iter().for_each(|input| uses[input.vector().0].push(position));
        }
        let mut allocator =
            Allocator { frame: self.frame, addresses: self.addresses, uses, holders: Default::default() };
        steps.into_iter().for_each(|step| allocator.write(assembler, step));
    }

    /// The steps that are needed, with each output as early as it can be.
    fn schedule(&mut self) -> Vec<Step<'a>> {
        let mut is_needed = vec![false; self.addresses.len()];
        self.outputs.iter().for_each(|(_, step)| is_needed[step.inputs[0].vector().0] = true);
        let mut steps = Vec::new();
        for step in std::mem::take(&mut self.steps).into_iter().rev() {
            if step.effect != Effect::None || step.result.is_some_and(|result| is_needed[result.0]) {
                step.inputs.iter().for_each(|input| is_needed[input.vector().0] = true);
                steps.push(step);
            }
        }
        steps.reverse();
        for (address, output) in std::mem::take(&mut self.outputs) {
            let (old, new) = (self.in_memory.get(&address).copied(), output.inputs[0].vector());
            let must_precede = |step: &Step<'_>| {
                step.effect == Effect::MayExit
                    || step.result == Some(new)
                    || step.inputs.iter().any(|input| Some(input.vector()) == old)
            };
            steps.insert(steps.iter().rposition(must_precede).map_or(0, |last| last + 1), output);
        }
        steps
    }
}

impl<'a> Step<'a> {
    fn without_result(
        inputs: &[Input],
        effect: Effect,
        write: impl FnOnce(&mut Assembler, &[Operand]) + 'a,
    ) -> Self {
        let write = Box::new(|assembler: &mut Assembler, _, inputs: &[Operand]| write(assembler, inputs));
        Step { result: None, inputs: inputs.into(), effect, write }
    }
}

struct Allocator<'a> {
    frame: &'a FrameLayout,
    addresses: Vec<Option<Memory>>,
    /// The positions of the steps that are yet to read each vector; the next is last.
    uses: Vec<SmallVec<[usize; 4]>>,
    holders: [Option<Ymm>; 16 - SPARE.len()],
}

impl Allocator<'_> {
    fn write(&mut self, assembler: &mut Assembler, step: Step<'_>) {
        for &input in &step.inputs {
            if let Input::InRegister(vector) = input
                && let Operand::Memory(address) = self.place_of(vector)
            {
                let register = self.claim(assembler, vector);
                x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, register, address);
            }
        }
        let place = |&input: &Input| match input {
            Input::LowHalf(vector) => self.place_of(vector).low_half(),
            _ => self.place_of(input.vector()),
        };
        let operands: SmallVec<[Operand; 3]> = step.inputs.iter().map(place).collect();
        step.inputs.iter().for_each(|input| _ = self.uses[input.vector().0].pop());
        let result = step.result.map_or(SPARE[0], |result| self.claim(assembler, result));
        (step.write)(assembler, result.into(), &operands);
    }

    fn place_of(&self, vector: Ymm) -> Operand {
        match (self.holders.iter().position(|&held| held == Some(vector)), self.addresses[vector.0]) {
            (Some(number), _) => (Register::YMM0 + number as u32).into(),
            (None, Some(address)) => address.into(),
            (None, None) => unreachable!("a vector is saved before it loses its register"),
        }
    }

    /// Takes the register whose value is needed latest, as in Belady's algorithm.
    fn claim(&mut self, assembler: &mut Assembler, vector: Ymm) -> Register {
        let next_use =
            |number: usize| self.holders[number].and_then(|held| self.uses[held.0].last().copied());
        let number =
            (0..self.holders.len()).max_by_key(|&number| next_use(number).unwrap_or(usize::MAX)).unwrap_or(0);
        let (register, is_needed) = (Register::YMM0 + number as u32, next_use(number).is_some());
        if let Some(evicted) = self.holders[number].replace(vector)
            && is_needed
            && self.addresses[evicted.0].is_none()
        {
            let slot = *self.addresses[evicted.0].insert(self.frame.scratch(1).into());
            x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, slot, register);
        }
        register
    }
}
