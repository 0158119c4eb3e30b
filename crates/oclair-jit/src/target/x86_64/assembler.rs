//! Machine code with labels, in sections that keep the rare paths out of the way.

use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Register};

use crate::abi::Address;
use crate::lir;
use crate::target::Assembly;

/// Adds one instruction, named by its [`Code`].
macro_rules! x86 {
    ($assembler:expr, $code:ident $(, $operand:expr)*) => {
        $assembler.put(iced_x86::Code::$code, &[$($operand.into()),*])
    };
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    base: Register,
    index: Register,
    scale: u32,
    offset: i64,
}

impl Memory {
    pub fn new(base: Register) -> Self {
        Self::with_offset(base, 0)
    }

    pub fn with_offset(base: Register, offset: i64) -> Self {
        Self { base, index: Register::None, scale: 1, offset }
    }

    pub fn indexed(self, index: Register, scale: usize) -> Self {
        Self { index, scale: scale as u32, ..self }
    }
}

impl From<Memory> for MemoryOperand {
    fn from(Memory { base, index, scale, offset }: Memory) -> Self {
        // A size of 1 asks for the shortest form that holds the offset.
        MemoryOperand::with_base_index_scale_displ_size(base, index, scale, offset, (offset != 0).into())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    Immediate(i32),
}

impl Operand {
    /// The low half of a vector, which starts where the whole does if it is in memory.
    pub fn low_half(self) -> Operand {
        match self {
            Operand::Register(register) if register >= Register::ZMM0 => ymm(register).into(),
            Operand::Register(register) => xmm(register).into(),
            other => other,
        }
    }
}

/// The low 128 bits of a vector register.
pub fn xmm(register: Register) -> Register {
    Register::XMM0 + (register as u32 - Register::XMM0 as u32) % 32
}

/// The low 256.
pub fn ymm(register: Register) -> Register {
    Register::YMM0 + (register as u32 - Register::XMM0 as u32) % 32
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Operand::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(address: Memory) -> Self {
        Operand::Memory(address)
    }
}

impl From<Address> for Operand {
    fn from(address: Address) -> Self {
        Operand::Memory(address.into())
    }
}

impl From<i32> for Operand {
    fn from(value: i32) -> Self {
        Operand::Immediate(value)
    }
}

/// One of the LIR's labels, or one of the assembler's own.
#[derive(Clone, Copy)]
pub struct Label(usize);

impl From<lir::Label> for Label {
    fn from(label: lir::Label) -> Self {
        Self(2 * label.0)
    }
}

#[derive(Clone, Copy)]
struct Position {
    section: usize,
    offset: usize,
}

struct Section {
    encoder: Encoder,
    len: usize,
}

#[derive(Default)]
pub struct Assembler {
    sections: Vec<Section>,
    current: usize,
    labels: Vec<Option<Position>>,
    own_labels: usize,
    /// The end of each jump, and its target.
    jumps: Vec<(Position, Label)>,
    has_failed: bool,
}

impl Assembler {
    pub fn put(&mut self, code: Code, operands: &[Operand]) {
        self.put_masked(code, operands, Register::None);
    }

    /// The lanes that the mask register leaves out keep what they have.
    pub fn put_masked(&mut self, code: Code, operands: &[Operand], mask: Register) {
        use Operand::{Immediate as I, Memory as M, Register as R};
        let at = MemoryOperand::from;
        let instruction = match *operands {
            [] => Ok(Instruction::with(code)),
            [R(a)] => Instruction::with1(code, a),
            [M(a)] => Instruction::with1(code, at(a)),
            [R(a), R(b)] => Instruction::with2(code, a, b),
            [R(a), M(b)] => Instruction::with2(code, a, at(b)),
            [R(a), I(b)] => Instruction::with2(code, a, b),
            [M(a), R(b)] => Instruction::with2(code, at(a), b),
            [M(a), I(b)] => Instruction::with2(code, at(a), b),
            [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), M(c)] => Instruction::with3(code, a, b, at(c)),
            [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
            [R(a), M(b), R(c)] => Instruction::with3(code, a, at(b), c),
            [R(a), M(b), I(c)] => Instruction::with3(code, a, at(b), c),
            [M(a), R(b), R(c)] => Instruction::with3(code, at(a), b, c),
            [M(a), R(b), I(c)] => Instruction::with3(code, at(a), b, c),
            [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, at(c), d),
            [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, at(c), d),
            _ => Ok(Instruction::with(Code::INVALID)),
        };
        let encoded = instruction.and_then(|mut instruction| {
            instruction.set_op_mask(mask);
            self.section().encoder.encode(&instruction, 0)
        });
        debug_assert!(encoded.is_ok(), "{code:?} {operands:?}: {encoded:?}");
        self.note(encoded.ok());
    }

    pub fn move_wide_immediate(&mut self, to: Register, bits: u64) {
        let instruction = Instruction::with2(Code::Mov_r64_imm64, to, bits);
        let encoded = instruction.and_then(|it| self.section().encoder.encode(&it, 0));
        self.note(encoded.ok());
    }

    /// Makes the next instruction indivisible.
    pub fn lock(&mut self) {
        self.section().encoder.write_u8(0xf0);
        self.note(Some(1));
    }

    /// `code` has a displacement of 32 bits.
    pub fn jump_if(&mut self, code: Code, target: impl Into<Label>) {
        let encoded = Instruction::with_branch(code, 0).and_then(|it| self.section().encoder.encode(&it, 0));
        self.note(encoded.ok());
        let end = self.position();
        self.jumps.push((end, target.into()));
    }

    pub fn jump(&mut self, target: impl Into<Label>) {
        self.jump_if(Code::Jmp_rel32_64, target);
    }

    pub fn label(&mut self) -> Label {
        self.own_labels += 1;
        Label(2 * self.own_labels - 1)
    }

    pub fn bind(&mut self, label: impl Into<Label>) {
        let Label(index) = label.into();
        self.labels.resize(self.labels.len().max(index + 1), None);
        self.labels[index] = Some(self.position());
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Adds a rare path, which lies elsewhere and so must end with a jump or a return.
    pub fn cold(&mut self, add: impl FnOnce(&mut Self)) -> Label {
        self.start_cold();
        let start = self.here();
        add(self);
        self.end_cold();
        start
    }

    pub fn start_cold(&mut self) {
        self.current += 1;
    }

    pub fn end_cold(&mut self) {
        self.current -= 1;
    }

    /// Gives `None` if an instruction cannot be encoded, as when an offset is too large.
    pub fn finish(mut self) -> Option<Assembly> {
        let (mut bytes, mut starts) = (Vec::new(), Vec::new());
        for section in &mut self.sections {
            starts.push(bytes.len());
            bytes.append(&mut section.encoder.take_buffer());
        }
        let place = |position: Position| starts[position.section] + position.offset;
        let labels: Vec<_> = self.labels.iter().map(|position| position.map(place)).collect();
        for &(end, target) in self.jumps.iter().filter(|_| !self.has_failed) {
            let distance = i32::try_from((*labels.get(target.0)?)?.checked_signed_diff(place(end))?).ok()?;
            *bytes[..place(end)].last_chunk_mut()? = distance.to_le_bytes();
        }
        (!self.has_failed).then(|| Assembly { bytes, labels: labels.into_iter().step_by(2).collect() })
    }

    fn note(&mut self, len: Option<usize>) {
        self.has_failed |= len.is_none();
        self.section().len += len.unwrap_or(0);
    }

    fn position(&mut self) -> Position {
        Position { section: self.current, offset: self.section().len }
    }

    fn section(&mut self) -> &mut Section {
        while self.sections.len() <= self.current {
            self.sections.push(Section { encoder: Encoder::new(64), len: 0 });
        }
        &mut self.sections[self.current]
    }
}
