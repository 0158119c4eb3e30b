//! The interpreter's [`Code`] as the JIT's input.

use std::mem::offset_of;

use oclair_ir::AddressSpace;
use oclair_jit::abi::{self, StateLayout};
use oclair_jit::bytecode::{self as jit, Definition, Op, Storage};
use oclair_mir::scalar::ValueKind;
use oclair_mir::ssa::AccessKind;

use crate::interpreter::code::{AccessCode, AccessComponent, Action, Code, Instruction, Preset};
use crate::interpreter::instruction_info::{InstructionInfo, Opcode};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::Mask;
use crate::interpreter::registers::{CacheLine, Operand, Register};

const _: () = assert!(size_of::<Mask>() == abi::MASK_BYTES && size_of::<CacheLine>() == abi::LINE_BYTES);

/// `observed` has a flag for each access that must be left to the interpreter.
pub fn program<'a>(code: &'a Code, observed: &[bool]) -> jit::Program<'a> {
    let instruction = |(instruction, info): (&Instruction, &InstructionInfo)| jit::Instruction {
        op: op(code, instruction, info, observed).unwrap_or(Op::Opaque),
        is_varying: info.is_varying,
        starts_block: info.starts_block,
        time: info.time,
    };
    let constant =
        |&(register, preset)| if let Preset::Bits(bits) = preset { Some((register, bits)) } else { None };
    jit::Program {
        instructions: code.instructions.iter().zip(&code.infos).map(instruction).collect(),
        start: code.start,
        constants: code.presets.iter().filter_map(constant).collect(),
        accesses: code.accesses.len(),
        lane_groups: code.lane_groups.as_flattened(),
        state: StateLayout {
            active: offset_of!(Machine<'_>, active),
            fuel: offset_of!(Machine<'_>, fuel),
            next_waiting: offset_of!(Machine<'_>, next_waiting),
        },
    }
}

fn op(code: &Code, instruction: &Instruction, info: &InstructionInfo, observed: &[bool]) -> Option<Op> {
    let typed = |kind, it: Register| {
        register(if info.is_varying { Operand::Lanes(kind, it) } else { Operand::Scalar(it.index) })
    };
    let defined = |register| Definition { register, last_use: info.last_use };
    let (detail, [a, b, c]) = (instruction.detail as usize, instruction.operands);
    let targets = [detail, instruction.result as usize];
    Some(match info.opcode {
        Opcode::Opaque => return None,
        Opcode::Compute(computation) => {
            let signature = computation.function.signature();
            let operands =
                signature.operands.iter().enumerate().map(|(k, &kind)| typed(kind, instruction.operand(k)));
            Op::Compute {
                computation,
                operands: operands.collect(),
                result: defined(typed(signature.result, instruction.target())),
            }
        }
        Opcode::Copy { kind, is_masked } => Op::Copy {
            from: typed(kind, instruction.operand(0)),
            to: defined(typed(kind, instruction.target())),
            is_masked,
        },
        Opcode::Splat(kind) => {
            let splat = Register { index: instruction.result, chunk_mask: 0 };
            Op::Splat { from: a, to: defined(register(Operand::Lanes(kind, splat))) }
        }
        Opcode::Access if observed.get(detail) == Some(&true) => return None,
        Opcode::Access => Op::Access(Box::new(access(code, &code.accesses[detail], info.last_use)?)),
        Opcode::Check => Op::Check(register(code.checks[detail].condition)),
        Opcode::Jump => Op::Jump(detail),
        Opcode::BackEdge => Op::BackEdge(detail),
        Opcode::Branch => Op::Branch { condition: typed(ValueKind::Bool, instruction.operand(0)), targets },
        Opcode::CompareAndBranch { comparison, uses_fuel } => Op::CompareAndBranch {
            comparison,
            operands: [a, b],
            result: defined(jit::Register::Scalar(c)),
            targets,
            uses_fuel,
        },
    })
}

fn access(code: &Code, access: &AccessCode, last_use: u32) -> Option<jit::Access> {
    let component = |it: &AccessComponent| register(access.operand_of(it));
    let action = match &access.action {
        Action::Load => {
            let loaded = |it: &AccessComponent| {
                (it.at as usize, Definition { register: component(it), last_use: it.last_use })
            };
            jit::Action::Load(access.components.iter().map(loaded).collect())
        }
        Action::Store => jit::Action::Store(access.components.iter().map(component).collect()),
        Action::Atomic(atomic) if atomic.ty.is_float() => return None,
        Action::Atomic(atomic) => jit::Action::Atomic {
            op: atomic.op,
            operand: register(atomic.operands[0]),
            result: access
                .info
                .is_result_used
                .then(|| Definition { register: register(atomic.result), last_use }),
        },
    };
    let offset = &access.offset;
    Some(jit::Access {
        index: access.index,
        action,
        size: access.access.size.into(),
        count: access.access.count.into(),
        align: access.access.align,
        is_volatile: access.access.kind == AccessKind::Volatile,
        storage: storage(code, access),
        region: register(access.region),
        offset: jit::Offset {
            base: offset.base,
            constant: offset.constant,
            index: register(offset.index),
            is_wide: offset.is_wide,
            bias: offset.bias,
            sign_flip: offset.flip,
            scale: offset.scale,
            trailing_zeros: offset.zeros,
            stride: access.index_stride,
        },
        is_faulty: access.leaves_subobject.map(register),
    })
}

fn storage(code: &Code, access: &AccessCode) -> Storage {
    let is_always_in = |space| {
        let lies_there = |&number: &u32| code.regions[number as usize].region.space == space;
        access.info.targets.as_ref().is_some_and(|targets| targets.iter().all(lies_there))
    };
    if is_always_in(AddressSpace::Private) {
        return Storage::Interleaved { lanes: code.layout.lanes };
    }
    Storage::Linear {
        is_per_group: code.layout.has_several_groups()
            && code.uses_local_memory
            && !is_always_in(AddressSpace::Global),
        is_shared: !is_always_in(AddressSpace::Local),
    }
}

fn register(operand: Operand) -> jit::Register {
    match operand {
        Operand::Scalar(index) => jit::Register::Scalar(index),
        Operand::Lanes(ValueKind::Bool, it) => jit::Register::Mask(it.index),
        Operand::Lanes(kind, Register { index, chunk_mask: 0 }) => jit::Register::Splat(kind, index),
        Operand::Lanes(kind, it) => jit::Register::Lanes(kind, it.index),
    }
}

/// Undoes [`register`].
pub fn operand(register: jit::Register) -> Operand {
    let lanes = |kind, chunk_mask| Operand::Lanes(kind, Register { index: register.index(), chunk_mask });
    match register {
        jit::Register::Scalar(index) => Operand::Scalar(index),
        jit::Register::Mask(_) => lanes(ValueKind::Bool, u8::MAX),
        jit::Register::Lanes(kind, _) => lanes(kind, u8::MAX),
        jit::Register::Splat(kind, _) => lanes(kind, 0),
    }
}
