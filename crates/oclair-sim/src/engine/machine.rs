//! What instructions act on.

use super::mask::{Bits, Mask};
use super::registers::Registers;

pub struct Machine<'a> {
    pub registers: Registers,
    pub active: Mask,
    pub chunks: Bits,
    pub launch: &'a (),
}
