//! What each of the processor's registers holds, and how an instruction gets at a variable that may be anywhere.
//!
//! The code for any one LIR instruction may use `rax`, `rcx`, `rdx` and the two [`SPARE`] vectors.

use iced_x86::Register::{self, *};

use super::assembler::{Assembler, Memory, Operand};
use crate::abi::{Address, Width};
use crate::lir::{self, Class, Function, Location, Var};

/// The number of the exit that is taken.
pub const EXIT: Register = ECX;

/// For the first [`Var`]s.
pub const RESERVED: [Register; Var::RESERVED] = [R15, R12, R14, R13];

/// Those that are handed out, and how many vectors are.
pub const SCALARS: [Register; 8] = [RSI, RDI, RBX, RBP, R8, R9, R10, R11];
pub const VECTORS: usize = 14;

pub const SPARE: [Register; 2] = [YMM14, YMM15];

/// The low 32 bits of a register, or all of it.
pub fn sized(register: Register, width: Width) -> Register {
    width.pick([EAX, RAX]) + (register as u32 - RAX as u32)
}

impl From<Address> for Memory {
    fn from(Address { base, offset, bytes_per_lane }: Address) -> Self {
        let memory = Memory::with_offset(RESERVED[Var::of(base).index()], offset);
        if bytes_per_lane == 0 {
            memory
        } else {
            memory.indexed(RESERVED[Var::LANE.index()], bytes_per_lane.into())
        }
    }
}

/// Writes the code for one function.
pub struct Emitter<'a> {
    pub code: &'a mut Assembler,
    pub function: &'a Function,
    pub locations: &'a [Location],
}

impl Emitter<'_> {
    pub fn class(&self, operand: lir::Operand) -> Class {
        operand.var().map_or(Class::Scalar, |var| self.function.variables[var.index()].class)
    }

    /// A whole register, or memory.
    pub fn place(&self, var: Var) -> Operand {
        match (self.locations[var.index()], self.class(var.into())) {
            (Location::Register(number), Class::Scalar) => SCALARS[usize::from(number)].into(),
            (Location::Register(number), Class::Vector) => (YMM0 + u32::from(number)).into(),
            (Location::Memory(address), _) => address.into(),
            (Location::None, _) => RESERVED[var.index()].into(),
        }
    }

    pub fn register_of(&self, operand: lir::Operand) -> Option<Register> {
        if let Operand::Register(register) = self.place(operand.var()?) {
            Some(register)
        } else {
            Option::None
        }
    }

    /// It leaves the flags alone.
    pub fn move_to(&mut self, to: Register, from: lir::Operand) {
        match from {
            _ if self.register_of(from) == Some(to) => {}
            lir::Operand::Var(var) if self.class(from) == Class::Vector => {
                x86!(self.code, VEX_Vmovdqu_ymm_ymmm256, to, self.place(var))
            }
            lir::Operand::Var(var) => x86!(self.code, Mov_r64_rm64, to, self.place(var)),
            lir::Operand::Immediate(bits) if bits <= u32::MAX.into() => {
                x86!(self.code, Mov_r32_imm32, sized(to, Width::Narrow), bits as i32)
            }
            lir::Operand::Immediate(bits) => self.code.move_wide_immediate(to, bits),
        }
    }

    /// The register that has an operand, which is `spare` if it has none of its own.
    pub fn in_register(&mut self, operand: lir::Operand, spare: Register) -> Register {
        let register = self.register_of(operand).unwrap_or(spare);
        self.move_to(register, operand);
        register
    }

    /// A scalar, in a register or in memory.
    pub fn scalar(&mut self, operand: lir::Operand, width: Width, spare: Register) -> Operand {
        match operand.var().map(|var| self.place(var)) {
            Some(memory @ Operand::Memory(_)) => memory,
            _ => sized(self.in_register(operand, spare), width).into(),
        }
    }

    /// A vector, in a register or in memory.
    pub fn vector(&self, operand: lir::Operand) -> Operand {
        self.place(operand.var().unwrap_or_else(|| unreachable!("no vector is an immediate")))
    }

    /// Where to compute a result, before [`Self::keep`].
    pub fn target(&self, result: Var) -> Register {
        let spare = if self.class(result.into()) == Class::Scalar { RAX } else { SPARE[1] };
        self.register_of(result.into()).unwrap_or(spare)
    }

    /// Moves a whole register to a variable's place.
    pub fn keep(&mut self, result: Var, from: Register) {
        if self.register_of(result.into()) != Some(from) {
            self.write(self.place(result), from, self.class(result.into()));
        }
    }

    pub fn write(&mut self, to: Operand, from: Register, class: Class) {
        match class {
            Class::Scalar => x86!(self.code, Mov_rm64_r64, to, from),
            Class::Vector => x86!(self.code, VEX_Vmovdqu_ymmm256_ymm, to, from),
        }
    }
}
