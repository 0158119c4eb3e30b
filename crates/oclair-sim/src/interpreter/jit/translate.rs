//! Walks the instructions, and decides which become machine code.

use iced_x86::Register::ECX;
use rustc_hash::FxHashMap;

use super::assembler::{Address, Assembler, Label};
use super::places::{self, FrameLayout};
use super::run::{Native, SideExit};
use super::{access, arithmetic};
use crate::interpreter::code::{AccessCode, Code, Preset};
use crate::interpreter::instruction_info::Opcode;

pub struct Translator<'a> {
    pub code: &'a Code,
    pub frame: &'a FrameLayout,
    pub assembler: Assembler,
    /// One for each instruction. Those inside a stretch are never bound.
    pub labels: Vec<Label>,
    /// Whether lanes can part, so that some may be waiting.
    pub may_part: bool,
    /// In a stretch: where the new values of scalar registers wait for its end, and when each is last read.
    pub deferred: Option<FxHashMap<u32, (Address, u32)>>,
    wanted: &'a [bool],
    constants: FxHashMap<u32, u64>,
    exits: Vec<(SideExit, Option<Label>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Interpreted,
    Control,
    Scalar,
    Lanes,
}

/// `wanted` says which accesses observers want to hear of.
pub fn translate(code: &Code, wanted: &[bool]) -> Option<Native> {
    let (frame, mut assembler) = (&FrameLayout::new(code.accesses.len()), Assembler::default());
    let constant =
        |&(register, preset)| if let Preset::Bits(bits) = preset { Some((register, bits)) } else { None };
    let mut translator = Translator {
        code,
        frame,
        labels: code.instructions.iter().map(|_| assembler.label()).collect(),
        assembler,
        may_part: code.infos.iter().any(|it| matches!(it.opcode, Opcode::Branch) && it.is_varying),
        deferred: None,
        wanted,
        constants: code.presets.iter().filter_map(constant).collect(),
        exits: Vec::new(),
    };
    let entries = translator.translate_all();
    let Translator { assembler, labels, exits, .. } = translator;
    let assembly = assembler.finish()?;
    let entries = entries.into_iter().map(|pc| Some((pc, assembly.offset_of(labels[pc])?)));
    let exits = exits
        .into_iter()
        .map(|(exit, onward)| Some((exit, onward.map_or(Some(0), |it| assembly.offset_of(it))?)));
    let (entries, exits) = (entries.collect::<Option<Vec<_>>>()?, exits.collect::<Option<_>>()?);
    // SAFETY: it has just been translated from this code.
    unsafe { Native::new(code.instructions.clone(), &assembly.bytes, &entries, exits, frame.frame()) }
}

impl<'a> Translator<'a> {
    /// Gives the positions at which machine code can start. The prologue runs too seldom to be worth it.
    fn translate_all(&mut self) -> Vec<usize> {
        let (mut entries, mut pc, mut is_reached) = (Vec::new(), self.code.start, false);
        while let Some(info) = self.code.infos.get(pc) {
            self.assembler.bind(self.labels[pc]);
            let (role, mut next) = (self.role(pc), pc + 1);
            match role {
                Role::Interpreted if is_reached || info.starts_block => {
                    self.leave(SideExit::Interpret(pc), None)
                }
                Role::Interpreted => {}
                Role::Control => self.control(pc),
                Role::Scalar => {
                    let give_up = self.exit(SideExit::Interpret(pc), None);
                    self.scalar(pc, give_up);
                }
                Role::Lanes => next = self.stretch(pc),
            }
            is_reached = role != Role::Interpreted;
            entries.extend(is_reached.then_some(pc));
            pc = next;
        }
        entries
    }

    pub fn role(&self, pc: usize) -> Role {
        let info = &self.code.infos[pc];
        match info.opcode {
            Opcode::Opaque => Role::Interpreted,
            Opcode::Jump | Opcode::Repeat | Opcode::Branch | Opcode::CompareAndBranch { .. } => Role::Control,
            Opcode::Compute(it)
                if (info.is_varying
                    || matches!(it.function, oclair_mir::scalar::ScalarFunction::Intrinsic(..)))
                    && !arithmetic::is_computable(it.function) =>
            {
                Role::Interpreted
            }
            _ if self.access(pc).is_some_and(|it| {
                self.wanted.get(it.index) == Some(&true) || !access::is_possible(self.code, it)
            }) =>
            {
                Role::Interpreted
            }
            Opcode::Splat(_) => Role::Lanes,
            _ if info.is_varying => Role::Lanes,
            _ => Role::Scalar,
        }
    }

    pub fn access(&self, pc: usize) -> Option<&'a AccessCode> {
        let code = self.code;
        matches!(code.infos[pc].opcode, Opcode::Access)
            .then(|| &code.accesses[code.instructions[pc].detail as usize])
    }

    /// Returns to the engine.
    fn leave(&mut self, exit: SideExit, onward: Option<Label>) {
        x86!(self.assembler, Mov_r32_imm32, ECX, self.exits.len() as i32);
        x86!(self.assembler, Retnq);
        self.exits.push((exit, onward));
    }

    /// A place to jump to in order to return. Machine code then goes on at `onward`, if the exit lets it.
    pub fn exit(&mut self, exit: SideExit, onward: Option<Label>) -> Label {
        self.exit_after(|_| {}, exit, onward)
    }

    pub fn exit_after(
        &mut self,
        first: impl FnOnce(&mut Assembler),
        exit: SideExit,
        onward: Option<Label>,
    ) -> Label {
        self.exits.push((exit, onward));
        let number = self.exits.len() as i32 - 1;
        self.assembler.aside(|assembler| {
            first(assembler);
            x86!(assembler, Mov_r32_imm32, ECX, number);
            x86!(assembler, Retnq);
        })
    }

    pub fn constant(&self, scalar: u32) -> Option<u64> {
        self.constants.get(&scalar).copied()
    }

    /// Where a scalar register's value is.
    pub fn read(&self, scalar: u32) -> Address {
        self.deferred.as_ref().and_then(|all| all.get(&scalar)).map_or(places::scalar(scalar), |it| it.0)
    }

    /// Where its next value goes.
    pub fn write(&mut self, scalar: u32, lasts_until: u32) -> Address {
        let Some(deferred) = &mut self.deferred else { return places::scalar(scalar) };
        deferred.entry(scalar).insert_entry((self.frame.scratch(1), lasts_until)).get().0
    }
}
