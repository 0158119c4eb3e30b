//! What each of the processor's registers holds.
//!
//! The code for any one LIR instruction or step may use `rcx`, `rsi` and the two [`SPARE`] vectors, and also `rax` and
//! `rdx` unless it must preserve the temporaries.

use iced_x86::Register::{self, *};

use super::assembler::Memory;
use crate::abi::{Address, Base, Temporary};

/// The number of the side exit that is taken.
pub const EXIT: Register = ECX;

/// In a vector loop: a bit for this vector and for each that is yet to run.
pub const VECTORS_LEFT: Register = R10D;
/// The number of the vector, in 64 and in 32 bits.
pub const VECTOR_NUMBER: [Register; 2] = [R9, R9D];
/// That number times the bytes of a `ymm` register.
pub const VECTOR_OFFSET: [Register; 2] = [R8, R8D];
/// A bit for each active lane of the vector.
pub const ACTIVE_LANES: Register = EDI;

pub const SPARE: [Register; 2] = [YMM14, YMM15];

/// The low 1, 2, 4 or 8 bytes of a temporary.
pub fn temporary(temporary: Temporary, size: usize) -> Register {
    let sizes = match temporary {
        Temporary::A => [AL, AX, EAX, RAX],
        Temporary::B => [DL, DX, EDX, RDX],
    };
    sizes[size.ilog2() as usize]
}

impl From<Address> for Memory {
    fn from(Address { base, offset }: Address) -> Self {
        let base = match base {
            Base::Frame => R11,
            Base::State => R12,
            Base::Scalars => R13,
            Base::Lanes => R14,
            Base::Masks => R15,
            Base::Temporary(it) => temporary(it, 8),
        };
        Memory::with_offset(base, offset)
    }
}

/// The current vector's byte, in a mask or another table that has one for each vector.
pub fn byte_of_vector(table: Address) -> Memory {
    Memory::from(table).indexed(VECTOR_NUMBER[0], 1)
}
