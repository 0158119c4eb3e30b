//! Encodes functions: their control flow here, and the rest through the other modules.

use iced_x86::Code::Call_rel32_64;

use super::assembler::{Assembler, Label, Operand};
use super::registers::{EXIT, Emitter, Isa, RESERVED};
use crate::abi::{Address, SCALAR_BYTES};
use crate::frame::{MAX_VECTOR_BYTES, header};
use crate::lir::{self, Class, Instruction, Location, Op, Var};
use crate::target::{Allocated, Assembly};

/// Routines that move all the registers to the frame and return to the interpreter, and that move them back.
#[derive(Clone, Copy)]
struct Routines {
    save: Label,
    restore: Label,
}

pub fn assemble(functions: &mut dyn Iterator<Item = Allocated>) -> Option<Assembly> {
    let mut code = Assembler::default();
    let mut routines = [None; 2];
    for (function, locations) in functions {
        let isa = Isa::with_lanes(function.vector_lanes);
        let routines = *routines[isa as usize].get_or_insert_with(|| Routines {
            save: routine(&mut code, isa, true),
            restore: routine(&mut code, isa, false),
        });
        code.bind(function.entry);
        let mut emitter = Emitter { code: &mut code, isa, function: &function, locations: &locations };
        for (position, instruction) in function.instructions.iter().enumerate() {
            match instruction.op {
                Op::Jump(target) if comes_next(target, &function.instructions[position + 1..]) => {}
                _ => emitter.instruction(instruction, routines),
            }
        }
    }
    code.finish()
}

fn routine(code: &mut Assembler, isa: Isa, saves: bool) -> Label {
    let files = [
        (Class::Scalar, header!(scalars), SCALAR_BYTES),
        (Class::Vector, header!(vectors), MAX_VECTOR_BYTES),
        (Class::Mask, header!(mask_registers), SCALAR_BYTES),
    ];
    let allocated = files.into_iter().flat_map(|(class, start, size)| {
        (0..isa.register_counts()[class as usize])
            .map(move |k| (class, start.plus(k * size), isa.register(class, k)))
    });
    code.cold(|code| {
        for (class, address, register) in
            allocated.chain([(Class::Scalar, header!(lane), RESERVED[Var::LANE.index()])])
        {
            match saves {
                true => code.put(isa.store(class), &[address.into(), register.into()]),
                false => code.put(isa.load(class), &[register.into(), address.into()]),
            }
        }
        x86!(code, Retnq);
    })
}

/// Whether control would fall through to a label.
fn comes_next(label: lir::Label, following: &[Instruction]) -> bool {
    let mut cold_depth = 0;
    for instruction in following {
        match instruction.op {
            Op::ColdStart => cold_depth += 1,
            Op::ColdEnd if cold_depth > 0 => cold_depth -= 1,
            _ if cold_depth > 0 => {}
            Op::Label(next) if next == label => return true,
            Op::Label(_) | Op::Boundary | Op::LoopStart | Op::LoopEnd => {}
            _ => break,
        }
    }
    false
}

impl Emitter<'_> {
    fn instruction(&mut self, instruction: &Instruction, routines: Routines) {
        let operands = &instruction.operands[..];
        match (instruction.op, instruction.result) {
            (Op::Label(label), _) => self.code.bind(label),
            (Op::LoopStart | Op::LoopEnd | Op::Boundary, _) => {}
            (Op::ColdStart, _) => self.code.start_cold(),
            (Op::ColdEnd, _) => self.code.end_cold(),
            (Op::Jump(target), _) => self.code.jump(target),
            (Op::Branch { test, when, target }, _) => {
                let jump = self.test(test, operands[0], operands[1]).jump;
                self.code.jump_if(if when { jump } else { jump.negate_condition_code() }, target);
            }
            (Op::Exit(number), _) => {
                x86!(self.code, Mov_r32_imm32, EXIT, number as i32);
                x86!(self.code, Retnq);
            }
            (Op::Call(number, resume), _) => {
                x86!(self.code, Mov_r32_imm32, EXIT, number as i32);
                self.code.jump(routines.save);
                self.code.bind(resume);
                self.code.jump_if(Call_rel32_64, routines.restore);
            }
            (Op::Copy, Some(result)) => self.copy(self.place(result), operands[0]),
            (Op::Write(address), _) => self.copy(address.into(), operands[0]),
            (Op::Stage(address), _) => self.stage(address, operands[0]),
            (Op::Read(address), Some(result)) => self.read(result, address),
            (Op::Scalar(function), Some(result)) => self.scalar_function(function, result, operands),
            (Op::Select(test), Some(result)) => self.select(test, result, operands),
            (op @ (Op::TrailingZeros | Op::ClearLowestBit), Some(result)) => {
                self.lowest_bit(op, result, operands[0])
            }
            (Op::Broadcast(width), Some(result)) => self.broadcast(width, result, operands[0]),
            (Op::FirstLane(width), Some(result)) => self.first_lane(width, result, operands[0]),
            (Op::SignBits, Some(result)) => self.sign_bits(result, operands[0]),
            (Op::MaskFromBits, Some(result)) => self.mask_from_bits(result, operands[0]),
            (Op::IdleGroups(bytes), Some(result)) => self.idle_groups(bytes, result),
            (Op::Vector(op), Some(result)) => self.vector_instruction(op, result, operands),
            (Op::Load(size, indexing), Some(result)) => self.load(size, indexing, result, operands),
            (Op::Store(size, indexing), _) => self.store(size, indexing, operands),
            (Op::LoadVector(packing, indexing), Some(result)) => {
                self.load_vector(packing, indexing, result, operands)
            }
            (Op::StoreVector(size, indexing), _) => self.store_vector(size, indexing, operands),
            (Op::StoreMasked(size, indexing), _) => self.store_masked(size, indexing, operands),
            (Op::LoadIndexed(width, indexing), Some(result)) => {
                self.load_indexed(width, indexing, result, operands)
            }
            (Op::StoreIndexed(width, indexing), _) => self.store_indexed(width, indexing, operands),
            (Op::Atomic(op, indexing), result) => self.atomic(op, indexing, result, operands),
            (Op::CompareExchange(width, indexing), Some(result)) => {
                self.compare_exchange(width, indexing, result, operands)
            }
            (Op::Gather(scattering), Some(result)) => self.gather(scattering, result, operands[0]),
            (Op::Scatter(scattering), _) => self.scatter(scattering, operands),
            (op, None) => unreachable!("{op:?} has a result"),
        }
    }

    fn copy(&mut self, to: Operand, from: lir::Operand) {
        let class = self.class(from);
        match (to, from.immediate().and_then(|bits| i32::try_from(bits as i64).ok())) {
            (Operand::Register(to), _) => self.move_to(to, from),
            (_, Some(immediate)) => x86!(self.code, Mov_rm64_imm32, to, immediate),
            _ => {
                let from = self.fetch(from, 1);
                self.write(to, from, class);
            }
        }
    }

    fn read(&mut self, result: Var, address: Address) {
        if self.locations[result.index()] == Location::Memory(address) {
            return;
        }
        let target = self.target(result);
        self.code.put(self.isa.load(self.class(result.into())), &[target.into(), address.into()]);
        self.keep(result, target);
    }
}
