//! What each of the processor's registers holds, and how an instruction gets at a variable that may be anywhere.
//!
//! The code for any one LIR instruction may use `rax`, `rcx`, `rdx` and the spare vectors and masks.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, *};

use super::assembler::{Assembler, Memory, Operand};
use crate::abi::{Address, Width};
use crate::lir::{self, Class, Function, Location, Var};

/// The number of the exit that is taken.
pub const EXIT: Register = ECX;

/// For the first [`Var`]s.
pub const RESERVED: [Register; Var::RESERVED] = [R15, R12, R14, R13];

/// Those that are handed out.
pub const SCALARS: [Register; 8] = [RSI, RDI, RBX, RBP, R8, R9, R10, R11];

/// Only the second can mask an instruction.
pub const SPARE_MASKS: [Register; 2] = [K0, K1];

/// The vector instructions of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isa {
    Avx2,
    Avx512,
}

impl Isa {
    pub const fn vector_lanes(self) -> usize {
        8 << self as usize
    }

    pub fn with_lanes(lanes: usize) -> Isa {
        if lanes == Isa::Avx2.vector_lanes() { Isa::Avx2 } else { Isa::Avx512 }
    }

    /// The first for AVX2, and the second for AVX-512.
    pub fn pick<T: Copy>(self, choices: [T; 2]) -> T {
        choices[self as usize]
    }

    /// How many of each class are handed out.
    pub const fn register_counts(self) -> [usize; Class::COUNT] {
        match self {
            Isa::Avx2 => [SCALARS.len(), 14, 0],
            Isa::Avx512 => [SCALARS.len(), 29, 6],
        }
    }

    /// One of those.
    pub fn register(self, class: Class, number: usize) -> Register {
        match class {
            Class::Scalar => SCALARS[number],
            Class::Vector => self.pick([YMM2, ZMM3]) + number as u32,
            Class::Mask => K2 + number as u32,
        }
    }

    /// AVX2 has two spare vectors, and AVX-512 has three. They are the first, which AVX2's instructions can name too.
    pub fn spare(self, number: u32) -> Register {
        self.pick([YMM0, ZMM0]) + number
    }

    /// Moves a whole register, or as much memory, to a register.
    pub fn load(self, class: Class) -> Code {
        match class {
            Class::Scalar => Mov_r64_rm64,
            Class::Vector => self.pick([VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu32_zmm_k1z_zmmm512]),
            Class::Mask => VEX_Kmovw_kr_km16,
        }
    }

    /// Moves a whole register to memory.
    pub fn store(self, class: Class) -> Code {
        match class {
            Class::Scalar => Mov_rm64_r64,
            Class::Vector => self.pick([VEX_Vmovdqu_ymmm256_ymm, EVEX_Vmovdqu32_zmmm512_k1z_zmm]),
            Class::Mask => VEX_Kmovw_m16_kr,
        }
    }
}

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
    pub isa: Isa,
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
            (Location::Register(number), class) => self.isa.register(class, number.into()).into(),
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
            lir::Operand::Var(var) => {
                self.code.put(self.isa.load(self.class(from)), &[to.into(), self.place(var)])
            }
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

    /// The first or the second spare register of a class.
    pub fn spare(&self, class: Class, number: usize) -> Register {
        match class {
            Class::Scalar => [RCX, RAX][number],
            Class::Vector => self.isa.spare(number as u32),
            Class::Mask => SPARE_MASKS[number],
        }
    }

    /// The register that has an operand, or else a spare one of its class.
    pub fn fetch(&mut self, operand: lir::Operand, spare: usize) -> Register {
        self.in_register(operand, self.spare(self.class(operand), spare))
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
        self.register_of(result.into()).unwrap_or(self.spare(self.class(result.into()), 1))
    }

    /// Moves a whole register to a variable's place.
    pub fn keep(&mut self, result: Var, from: Register) {
        if self.register_of(result.into()) != Some(from) {
            self.write(self.place(result), from, self.class(result.into()));
        }
    }

    pub fn write(&mut self, to: Operand, from: Register, class: Class) {
        let code =
            if matches!(to, Operand::Register(_)) { self.isa.load(class) } else { self.isa.store(class) };
        self.code.put(code, &[to, from.into()]);
    }
}
