//! A stretch of instructions as one loop over the active units of a batch.
//!
//! It has three parts. The opening does all that is the same for every unit, into scratch slots. The loop does the
//! rest. The closing copies the scratch slots that are still needed to their registers.
//!
//! Until a unit has passed its last check, nothing of it is written. So the interpreter can take over the whole
//! stretch during the opening, and the units that are left during the loop.

use iced_x86::Code::{self, Je_rel32_64, Jne_rel32_64};
use iced_x86::Register::EAX;

use super::arithmetic::{AND, AND_NOT, Lanes, OR, Width, XOR};
use super::assembler::{Address, Label};
use super::places::{self, SPARE, Slot, UNIT_LANES, UNIT_NUMBER, UNIT_OFFSET, UNITS_LEFT};
use super::run::SideExit;
use super::translate::{Role, Translator};
use super::vectors::{Effect, Input, Steps, Vector};
use crate::interpreter::instruction_info::{Computation, Opcode};
use crate::interpreter::registers::{Operand, Register};
use oclair_mir::scalar::ScalarFunction;
use oclair_mir::ssa::{AccessKind, Primitive, ValueKind};

/// The processor overlaps the units of a short loop, which hides the latency of each one's operations.
const MAX_OPERATIONS: usize = 32;

pub struct Stretch<'t, 'a> {
    pub translator: &'t mut Translator<'a>,
    pub steps: Steps<'a>,
    /// Where the opening gives up, and where the loop does.
    pub abandon: Label,
    pub give_up: Label,
    written: Vec<Written>,
}

/// The latest value of a register.
#[derive(Clone, Copy)]
struct Written {
    register: Register,
    kind: ValueKind,
    value: Value,
    lasts_until: u32,
}

#[derive(Clone, Copy)]
pub enum Value {
    /// The loop computes it.
    ByUnit(Lanes),
    /// A splat or a whole mask, which the opening has put here.
    Whole(Address),
}

impl Translator<'_> {
    /// Translates as many instructions as can share a loop, and gives the position after them.
    pub fn stretch(&mut self, start: usize) -> usize {
        let end = self.end_of_stretch(start);
        let (abandon, give_up) = (self.exit(SideExit::Interpret(start), None), self.assembler.label());
        self.deferred = Some(Default::default());
        let mut stretch = Stretch {
            steps: Steps::new(self.frame),
            translator: self,
            abandon,
            give_up,
            written: Vec::new(),
        };
        (start..end).for_each(|pc| stretch.instruction(pc));
        stretch.finish(start..end);
        self.frame.free_scratch();
        end
    }

    fn end_of_stretch(&self, start: usize) -> usize {
        let (mut end, mut operations, mut has_written, mut is_in_step) = (start, 0, false, false);
        for (pc, info) in self.code.infos.iter().enumerate().skip(start) {
            let (role, access) = (self.role(pc), self.access(pc));
            let writes = access.is_some_and(|access| access.action.writes());
            if !matches!(role, Role::Scalar | Role::Lanes)
                || info.starts_block && pc > start
                || operations == MAX_OPERATIONS
                || has_written && matches!(info.opcode, Opcode::Access | Opcode::Check)
                || writes && (role == Role::Scalar || is_in_step)
            {
                break;
            }
            has_written |= writes;
            // Code that counts on a warp's lanes to move in step says `volatile`, and gets that.
            is_in_step |= access.is_some_and(|access| access.access.kind == AccessKind::Volatile);
            operations += usize::from(info.is_varying);
            end = if role == Role::Lanes { pc + 1 } else { end };
        }
        end
    }
}

impl Stretch<'_, '_> {
    fn instruction(&mut self, pc: usize) {
        let code = self.translator.code;
        let (instruction, info) = (&code.instructions[pc], &code.infos[pc]);

        let (kind, value) = match info.opcode {
            _ if self.translator.role(pc) == Role::Scalar => return self.translator.scalar(pc, self.abandon),
            Opcode::Compute(computation) => {
                let operands = computation.function.signature().operands.iter().enumerate();
                let operands: Vec<_> =
                    operands.map(|(k, &kind)| Operand::Lanes(kind, instruction.operand(k))).collect();
                (computation.function.signature().result, self.compute(&computation, &operands))
            }
            Opcode::Splat(kind) => {
                (kind, Value::Whole(self.splat(kind, self.translator.read(instruction.operands[0]))))
            }
            Opcode::Copy { kind, is_masked } => {
                let [new, old] =
                    [instruction.operand(0), instruction.target()].map(|it| Operand::Lanes(kind, it));
                (kind, self.copy(kind, new, (is_masked || kind == ValueKind::Bool).then_some(old)))
            }
            Opcode::Check => return self.give_up_if(code.checks[instruction.detail as usize].condition),
            _ => return self.access(&code.accesses[instruction.detail as usize], info.lasts_until),
        };
        let is_splat = matches!(info.opcode, Opcode::Splat(_)) && kind != ValueKind::Bool;
        let register = Register { chunk_mask: if is_splat { 0 } else { u8::MAX }, ..instruction.target() };
        self.set(kind, register, value, info.lasts_until);
    }

    fn compute(&mut self, computation: &Computation, operands: &[Operand]) -> Value {
        let masks: Option<Vec<_>> = operands.iter().map(|&operand| self.whole_mask(operand)).collect();
        let (code, a, b) = match (computation.function, masks.as_deref()) {
            (ScalarFunction::Primitive(Primitive::And, _), Some(&[a, b])) => (AND, a, b),
            (ScalarFunction::Primitive(Primitive::Or, _), Some(&[a, b])) => (OR, a, b),
            (ScalarFunction::Primitive(Primitive::Xor, _), Some(&[a, b])) => (XOR, a, b),
            (ScalarFunction::Primitive(Primitive::Select, _), Some(&[condition, a, b])) => {
                return self.choose_masks(condition, a, b);
            }
            _ => {
                let operands: Vec<_> = operands.iter().map(|&operand| self.lanes(operand)).collect();
                return Value::ByUnit(self.steps.compute(computation, &operands));
            }
        };
        Value::Whole(self.combine_masks(code, a, b))
    }

    /// `old` is for the inactive lanes, if those matter.
    fn copy(&mut self, kind: ValueKind, new: Operand, old: Option<Operand>) -> Value {
        if let (Some(new), Some(old)) = (self.whole_mask(new), old.and_then(|old| self.whole_mask(old))) {
            return self.choose_masks(places::active(), new, old);
        }
        let new = self.lanes(new);
        let Some(old) = old else { return Value::ByUnit(new) };
        let (active, old) = (self.unit_of_mask(places::active()), self.lanes(old));
        Value::ByUnit(self.steps.select(Width::of(kind), active, new, old))
    }

    fn choose_masks(&mut self, condition: Address, then: Address, otherwise: Address) -> Value {
        let [then, otherwise] =
            [(AND, then), (AND_NOT, otherwise)].map(|(code, it)| self.combine_masks(code, condition, it));
        Value::Whole(self.combine_masks(OR, then, otherwise))
    }

    fn combine_masks(&mut self, code: Code, a: Address, b: Address) -> Address {
        x86!(self.translator.assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], a);
        self.translator.assembler.put(code, &[SPARE[0].into(), SPARE[0].into(), b.into()]);
        self.keep_spare()
    }

    /// Fills a slot with copies of the scalar at an address; for a truth value, it makes a mask.
    pub fn splat(&mut self, kind: ValueKind, scalar: Address) -> Address {
        let (assembler, frame) = (&mut self.translator.assembler, self.translator.frame);
        let broadcast =
            Width::of(kind).pick([Code::VEX_Vpbroadcastd_ymm_xmmm32, Code::VEX_Vpbroadcastq_ymm_xmmm64]);
        assembler.put(broadcast, &[SPARE[0].into(), scalar.into()]);
        if kind == ValueKind::Bool {
            x86!(
                assembler,
                VEX_Vpcmpgtd_ymm_ymm_ymmm256,
                SPARE[0],
                SPARE[0],
                frame.constant(Default::default())
            );
        }
        self.keep_spare()
    }

    fn keep_spare(&mut self) -> Address {
        let slot = self.translator.frame.scratch(1);
        x86!(self.translator.assembler, VEX_Vmovdqu_ymmm256_ymm, slot, SPARE[0]);
        slot
    }

    fn latest(&self, kind: ValueKind, register: Register) -> Option<usize> {
        self.written.iter().position(|it| {
            it.register.index == register.index && (it.kind == ValueKind::Bool) == (kind == ValueKind::Bool)
        })
    }

    pub fn set(&mut self, kind: ValueKind, register: Register, value: Value, lasts_until: u32) {
        if let Some(position) = self.latest(kind, register) {
            self.written.remove(position);
        }
        self.written.push(Written { register, kind, value, lasts_until });
    }

    /// Where a mask is, if it is known for every unit before the loop.
    fn whole_mask(&self, source: Operand) -> Option<Address> {
        let Operand::Lanes(ValueKind::Bool, register) = source else { return None };
        match self.latest(ValueKind::Bool, register).map(|position| self.written[position].value) {
            Some(Value::ByUnit(_)) => None,
            Some(Value::Whole(address)) => Some(address),
            None => Some(places::mask(register.index)),
        }
    }

    fn unit_of_mask(&mut self, mask: Address) -> Vector {
        let byte = self.steps.at(places::unit_of_mask(mask));
        self.steps.spread_bits(byte)
    }

    /// The unit's lanes of a varying value, or of a scalar of 32 bits.
    pub fn lanes(&mut self, source: Operand) -> Lanes {
        if let Some(mask) = self.whole_mask(source) {
            return [self.unit_of_mask(mask); 2];
        }
        let (kind, register) = match source {
            Operand::Lanes(kind, register) => (kind, register),
            Operand::Scalar(index) => {
                let slot = self.splat(ValueKind::Bits32, self.translator.read(index));
                return [self.steps.at(slot); 2];
            }
        };
        match self.latest(kind, register).map(|position| self.written[position].value) {
            Some(Value::ByUnit(lanes)) => lanes,
            Some(Value::Whole(slot)) => [self.steps.at(slot); 2],
            None => {
                let width = Width::of(kind);
                self.steps
                    .by_vectors(width, |steps, k| steps.at(places::vector(register, k, width.vectors())))
            }
        }
    }

    /// Leaves it to the interpreter if a condition holds in an active lane.
    pub fn give_up_if(&mut self, condition: Operand) {
        if let Operand::Scalar(index) = condition {
            self.translator.give_up_if(index, self.abandon);
        } else if let Some(mask) = self.whole_mask(condition) {
            x86!(self.translator.assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], mask);
            x86!(self.translator.assembler, VEX_Vptest_ymm_ymmm256, SPARE[0], places::active());
            self.translator.assembler.jump_if(Jne_rel32_64, self.abandon);
        } else {
            let [holds, _] = self.lanes(condition);
            self.give_up_where(holds);
        }
    }

    pub fn give_up_where(&mut self, holds: Vector) {
        let give_up = self.give_up;
        self.steps.effect(&[Input::InRegister(holds)], Effect::MayGiveUp, move |assembler, inputs| {
            x86!(assembler, VEX_Vmovmskps_r32_ymm, EAX, inputs[0]);
            x86!(assembler, Test_rm32_r32, EAX, UNIT_LANES);
            assembler.jump_if(Jne_rel32_64, give_up);
        });
    }

    fn finish(mut self, positions: std::ops::Range<usize>) {
        let now = self.translator.code.infos[positions.end - 1].time;
        self.written.retain(|it| it.lasts_until > now);
        let mut outputs = Vec::new();
        for &Written { register, kind, value, .. } in &self.written {
            if let Value::ByUnit(lanes) = value {
                output(&mut self.steps, kind, register, lanes);
                outputs.push(Operand::Lanes(kind, register));
            }
        }
        let Stretch { translator, steps, give_up, written, .. } = self;
        if steps.has_effects() {
            let closing = translator.assembler.label();
            translator.exit_after(
                |assembler| assembler.bind(give_up),
                SideExit::Unfinished(positions, outputs),
                Some(closing),
            );
            write_loop(translator, steps, closing);
            translator.assembler.bind(closing);
        }
        for Written { register, kind, value, .. } in written {
            let Value::Whole(slot) = value else { continue };
            let (home, slots) = match kind {
                ValueKind::Bool => (places::mask(register.index), 1),
                _ => (places::lines(register), 2 * Width::of(kind).vectors()),
            };
            x86!(translator.assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], slot);
            (0..slots).for_each(|k| {
                x86!(
                    translator.assembler,
                    VEX_Vmovdqu_ymmm256_ymm,
                    home.plus(k * size_of::<Slot>()),
                    SPARE[0]
                )
            });
        }
        for (scalar, (slot, lasts_until)) in translator.deferred.take().unwrap_or_default() {
            if lasts_until > now {
                translator.copy(slot, places::scalar(scalar));
            }
        }
    }
}

fn output(steps: &mut Steps<'_>, kind: ValueKind, register: Register, lanes: Lanes) {
    if kind == ValueKind::Bool {
        let byte = places::unit_of_mask(places::mask(register.index));
        return steps.output(byte, lanes[0], move |assembler, holds| {
            x86!(assembler, VEX_Vmovmskps_r32_ymm, EAX, holds);
            x86!(assembler, Mov_rm8_r8, byte, iced_x86::Register::AL);
        });
    }
    let vectors = Width::of(kind).vectors();
    for (k, &vector) in lanes[..vectors].iter().enumerate() {
        let home = places::vector(register, k, vectors);
        steps.output(home, vector, move |assembler, vector| {
            x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, home, vector)
        });
    }
}

fn write_loop(translator: &mut Translator<'_>, steps: Steps<'_>, closing: Label) {
    let assembler = &mut translator.assembler;
    x86!(assembler, VEX_Vpxor_ymm_ymm_ymmm256, SPARE[0], SPARE[0], SPARE[0]);
    x86!(assembler, VEX_Vpcmpeqb_ymm_ymm_ymmm256, SPARE[0], SPARE[0], places::active());
    x86!(assembler, VEX_Vpmovmskb_r32_ymm, UNITS_LEFT, SPARE[0]);
    x86!(assembler, Xor_rm32_imm8, UNITS_LEFT, -1);
    assembler.jump_if(Je_rel32_64, closing);
    let again = assembler.here();
    x86!(assembler, Tzcnt_r32_rm32, UNIT_NUMBER[1], UNITS_LEFT);
    x86!(
        assembler,
        VEX_Rorx_r32_rm32_imm8,
        UNIT_OFFSET[1],
        UNIT_NUMBER[1],
        32 - size_of::<Slot>().ilog2() as i32
    );
    if steps.may_give_up() {
        x86!(assembler, Movzx_r32_rm8, UNIT_LANES, places::unit_of_mask(places::active()));
    }
    steps.write(assembler);
    x86!(assembler, VEX_Blsr_r32_rm32, UNITS_LEFT, UNITS_LEFT);
    assembler.jump_if(Jne_rel32_64, again);
}
