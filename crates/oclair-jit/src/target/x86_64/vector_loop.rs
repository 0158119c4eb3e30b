//! A [`VectorLoop`]: its control, and the [`Steps`] for its statements and outputs.

use iced_x86::Code::{Je_rel32_64, Jne_rel32_64};
use iced_x86::Register::{AL, EAX};

use super::YMM_BYTES;
use super::addressing::Site;
use super::arithmetic::Lanes;
use super::assembler::{Assembler, Memory};
use super::registers::{ACTIVE_LANES, SPARE, VECTOR_NUMBER, VECTOR_OFFSET, VECTORS_LEFT, byte_of_vector};
use super::steps::{Effect, Input, Steps};
use crate::abi::Address;
use crate::lir::{AccessSite, Expression, Function, Label, Statement, Value, VectorLoop, VectorPlace, Width};

pub fn assemble(assembler: &mut Assembler, function: &Function, vector_loop: &VectorLoop) {
    let VectorLoop { body, values, outputs, side_exit } = vector_loop;
    let mut selector =
        Selector { steps: Steps::new(&function.frame), values: vec![None; *values], side_exit: *side_exit };
    body.iter().for_each(|statement| selector.statement(statement));
    outputs.iter().for_each(|&(place, value)| selector.output(place, value));

    let done = assembler.label();
    x86!(assembler, VEX_Vpxor_ymm_ymm_ymmm256, SPARE[0], SPARE[0], SPARE[0]);
    x86!(assembler, VEX_Vpcmpeqb_ymm_ymm_ymmm256, SPARE[0], SPARE[0], function.active);
    x86!(assembler, VEX_Vpmovmskb_r32_ymm, VECTORS_LEFT, SPARE[0]);
    x86!(assembler, Xor_rm32_imm8, VECTORS_LEFT, -1);
    assembler.jump_if(Je_rel32_64, done);
    let again = assembler.here();
    x86!(assembler, Tzcnt_r32_rm32, VECTOR_NUMBER[1], VECTORS_LEFT);
    x86!(
        assembler,
        VEX_Rorx_r32_rm32_imm8,
        VECTOR_OFFSET[1],
        VECTOR_NUMBER[1],
        32 - YMM_BYTES.ilog2() as i32
    );
    if selector.steps.may_exit() {
        x86!(assembler, Movzx_r32_rm8, ACTIVE_LANES, byte_of_vector(function.active));
    }
    selector.steps.write(assembler);
    x86!(assembler, VEX_Blsr_r32_rm32, VECTORS_LEFT, VECTORS_LEFT);
    assembler.jump_if(Jne_rel32_64, again);
    assembler.bind(done);
    function.frame.free_scratch();
}

/// Selects the steps for a loop's body.
struct Selector<'a> {
    steps: Steps<'a>,
    values: Vec<Option<Lanes>>,
    side_exit: Label,
}

/// One of the `ymm` registers' worth of memory that the current vector has among a batch's lanes.
fn memory_of(lanes: Address, width: Width, which: usize) -> Memory {
    Memory::from(lanes).indexed(VECTOR_OFFSET[0], width.words()).plus(which * YMM_BYTES)
}

impl Selector<'_> {
    fn get(&self, value: Value) -> Lanes {
        self.values[value.0].unwrap_or_else(|| unreachable!("{value:?} is used before it is defined"))
    }

    fn site(&self, access: AccessSite) -> Site {
        Site::new(access, self.get(access.index)[0], self.side_exit, self.steps.frame)
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Define(value, ref expression) => {
                self.values[value.0] = Some(self.expression(expression))
            }
            Statement::ExitIf(condition) => {
                let (holds, side_exit) = (self.get(condition)[0], self.side_exit);
                self.steps.effect(&[Input::InRegister(holds)], Effect::MayExit, move |assembler, inputs| {
                    x86!(assembler, VEX_Vmovmskps_r32_ymm, EAX, inputs[0]);
                    x86!(assembler, Test_rm32_r32, EAX, ACTIVE_LANES);
                    assembler.jump_if(Jne_rel32_64, side_exit);
                });
            }
            Statement::LoadWord { site, size, at, result } => {
                self.values[result.0] = Some(self.steps.load_word(self.site(site), size, at))
            }
            Statement::LoadComponents { site, size, bytes, ref components } => {
                let loaded = self.steps.load_components(self.site(site), size, bytes, components);
                components.iter().zip(loaded).for_each(|(it, lanes)| self.values[it.result.0] = Some(lanes));
            }
            Statement::StoreWord { site, size, value } => {
                self.steps.store_word(self.site(site), size, self.get(value))
            }
            Statement::StoreComponents { site, size, ref values } => {
                let values: Vec<_> = values.iter().map(|&value| self.get(value)).collect();
                self.steps.store_components(self.site(site), size, &values);
            }
            Statement::Atomic { site, op, operand, result, is_shared } => {
                let old =
                    self.steps.atomic(self.site(site), op, self.get(operand)[0], result.is_some(), is_shared);
                result.into_iter().for_each(|result| self.values[result.0] = Some([old; 2]));
            }
        }
    }

    fn expression(&mut self, expression: &Expression) -> Lanes {
        match *expression {
            Expression::Read(VectorPlace::Lanes(width, lanes)) => {
                self.steps.by_halves(width, |steps, which| steps.at(memory_of(lanes, width, which)))
            }
            Expression::Read(VectorPlace::Splat(address)) => [self.steps.at(address.into()); 2],
            Expression::Read(VectorPlace::Mask(mask)) => {
                let byte = self.steps.at(byte_of_vector(mask));
                [self.steps.spread_bits(byte); 2]
            }
            Expression::Constant(bits) => [self.steps.splat(Width::Narrow, bits.into()); 2],
            Expression::Compute(ref computation, ref operands) => {
                let operands: Vec<_> = operands.iter().map(|&operand| self.get(operand)).collect();
                self.steps.compute(computation, &operands)
            }
            Expression::SaturatingTruncate(value) => [self.steps.saturating_truncate(self.get(value)); 2],
        }
    }

    fn output(&mut self, place: VectorPlace, value: Value) {
        let lanes = self.get(value);
        match place {
            VectorPlace::Mask(mask) => {
                self.steps.output(byte_of_vector(mask), lanes[0], move |assembler, holds| {
                    x86!(assembler, VEX_Vmovmskps_r32_ymm, EAX, holds);
                    x86!(assembler, Mov_rm8_r8, byte_of_vector(mask), AL);
                })
            }
            VectorPlace::Lanes(width, address) => {
                for (which, &ymm) in lanes[..width.words()].iter().enumerate() {
                    let home = memory_of(address, width, which);
                    self.steps.output(home, ymm, move |assembler, ymm| {
                        x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, home, ymm)
                    });
                }
            }
            VectorPlace::Splat(_) => unreachable!("only the preheader writes a splat"),
        }
    }
}
