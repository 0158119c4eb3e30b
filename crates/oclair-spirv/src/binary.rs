//! The physical layout of a module: a header, and then instructions.

use std::fmt;

use spirv::{MAGIC_NUMBER, Op};

use crate::error::{Error, Result, invalid, unsupported};

/// What a module calls a type, a value or any other thing that it defines.
pub type Id = u32;

const HEADER_WORDS: usize = 5;

/// Whether the bytes start as a SPIR-V module does, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// Checks the header, and gives all the words in the host's byte order.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    if !is_spirv(bytes) {
        let cause = match bytes {
            [] => "it is empty",
            [b'B', b'C', 0xc0, 0xde, ..] => "it is LLVM bitcode, which `llvm-spirv` can translate",
            [b';', ..] | [b'O', b'p', ..] => "it is text, which `spirv-as` can assemble",
            _ => "it does not start with the magic number",
        };
        return Err(Error::NotSpirv(cause.into()));
    }
    let (words, rest) = bytes.as_chunks();
    if !rest.is_empty() || words.len() < HEADER_WORDS {
        return Err(Error::Damaged(format!("its {} bytes are not a header and whole words", bytes.len())));
    }
    let read = if words[0] == MAGIC_NUMBER.to_le_bytes() { u32::from_le_bytes } else { u32::from_be_bytes };
    let words: Vec<_> = words.iter().copied().map(read).collect();
    match words[1].to_be_bytes() {
        [0, 1, 0..=6, 0] => Ok(words),
        [_, major, minor, _] => Err(unsupported!("its version is {major}.{minor}")),
    }
}

/// The instructions after the header. An error is the last item.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = Result<Instruction<'_>>> {
    let mut position = HEADER_WORDS;
    std::iter::from_fn(move || {
        let (start, first) = (position, *words.get(position)?);
        let end = start + (first >> 16) as usize;
        let instruction = Instruction { opcode: first & 0xffff, operands: &[], position: start };
        let operands = words.get(start + 1..end);
        position = if operands.is_some() { end } else { words.len() };
        Some(operands.map(|operands| Instruction { operands, ..instruction }).ok_or_else(|| {
            let fault =
                if end == start { "has a length of 0" } else { "is cut off by the end of the module" };
            Error::Damaged(format!("{instruction} {fault}"))
        }))
    })
}

/// It displays as its name and its place.
#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub opcode: u32,
    /// All that follows the opcode, the result's type and id included.
    pub operands: &'m [u32],
    /// How many words come before it.
    pub position: usize,
}

impl<'m> Instruction<'m> {
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode)
    }

    pub fn get(self, at: usize) -> Option<u32> {
        self.operands.get(at).copied()
    }

    pub fn word(self, at: usize) -> Result<u32> {
        self.get(at).ok_or_else(|| invalid!("{self} has too few operands"))
    }

    /// The operands from one on.
    pub fn rest(self, at: usize) -> &'m [u32] {
        self.operands.get(at..).unwrap_or_default()
    }

    pub fn string(self, at: usize) -> String {
        string(self.rest(at))
    }

    pub fn unsupported(self) -> Error {
        unsupported!("the device does not have {self}")
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op() {
            Some(op) => write!(f, "`Op{op:?}`"),
            None => write!(f, "the opcode {}", self.opcode),
        }?;
        write!(f, " at byte {:#x}", self.position * 4)
    }
}

/// The literal string that the words start with.
pub fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// A literal of one or two words.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}
