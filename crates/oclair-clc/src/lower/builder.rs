//! Collects one function's blocks, and numbers them in the order in which they are placed.

use oclair_ir::{
    Arena, Block, BlockId, Hints, Instruction, Op, Span, Terminator, Value, ValueType, VariableId,
};

use crate::tree::Label;

pub struct Builder {
    instructions: Arena<Instruction>,
    /// Finished blocks, whose terminators still name labels.
    blocks: Arena<Block>,
    /// The open block; there is none after a jump, until something needs one.
    open: Option<Vec<Value>>,
    /// The block of each label that has been placed.
    placed: Vec<Option<BlockId>>,
    targeted: Vec<bool>,
    pub hints: Hints,
}

impl Builder {
    /// Opens the entry block of a function whose tree uses `labels` labels.
    pub fn new(labels: u32) -> Self {
        Builder {
            instructions: Arena::default(),
            blocks: Arena::default(),
            open: Some(Vec::new()),
            placed: vec![None; labels as usize],
            targeted: vec![false; labels as usize],
            hints: Hints::default(),
        }
    }

    pub fn new_label(&mut self) -> Label {
        self.placed.push(None);
        self.targeted.push(false);
        Label(self.placed.len() as u32 - 1)
    }

    /// Stands for the label's block in a terminator.
    pub fn target(&mut self, label: Label) -> BlockId {
        self.targeted[label.0 as usize] = true;
        BlockId::new(label.0 as usize)
    }

    /// Whether control can fall into what comes next.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn emit(&mut self, op: Op, ty: ValueType, span: Span) -> Value {
        let value = self.instructions.push(Instruction { op, ty, span });
        self.open.get_or_insert_default().push(value);
        value
    }

    /// The value that the next instruction will have.
    pub fn next_value(&self) -> Value {
        Value::new(self.instructions.len())
    }

    /// The open block, and the position in it of the next instruction.
    pub fn position(&self) -> Option<(BlockId, usize)> {
        Some((BlockId::new(self.blocks.len()), self.open.as_ref()?.len()))
    }

    /// The variable that `pointer` is the address of.
    pub fn variable_at(&self, pointer: Value) -> Option<VariableId> {
        if let Op::VariableAddress(variable) = self.instructions[pointer].op { Some(variable) } else { None }
    }

    pub fn type_of(&self, value: Value) -> ValueType {
        self.instructions[value].ty
    }

    pub fn terminate(&mut self, terminator: Terminator, span: Span) {
        let instructions = self.open.take().unwrap_or_default();
        self.blocks.push(Block { instructions, terminator, span });
    }

    pub fn jump(&mut self, label: Label, span: Span) {
        if self.is_open() {
            let target = self.target(label);
            self.terminate(Terminator::Jump(target), span);
        }
    }

    pub fn branch(&mut self, condition: Value, then: Label, otherwise: Label, span: Span) {
        let (then, otherwise) = (self.target(then), self.target(otherwise));
        self.terminate(Terminator::Branch { condition, then, otherwise }, span);
    }

    /// Starts the label's block, which the open one falls into.
    pub fn place(&mut self, label: Label, span: Span) {
        self.jump(label, span);
        self.placed[label.0 as usize] = Some(BlockId::new(self.blocks.len()));
        self.open = Some(Vec::new());
    }

    /// Places a label that only earlier code can jump to, unless none does.
    pub fn join(&mut self, label: Label, span: Span) {
        if self.targeted[label.0 as usize] {
            self.place(label, span);
        }
    }

    /// Replaces labels by their blocks. Every block must be closed.
    pub fn finish(mut self, end: Span) -> (Arena<Instruction>, Arena<Block>) {
        // A label inside an operand that is never evaluated has no block.
        let nowhere = BlockId::new(self.blocks.len());
        if self.placed.iter().zip(&self.targeted).any(|(block, &targeted)| targeted && block.is_none()) {
            self.terminate(Terminator::Unreachable, end);
        }
        let resolve = |target: &mut BlockId| *target = self.placed[target.index()].unwrap_or(nowhere);
        for block in self.blocks.values_mut() {
            match &mut block.terminator {
                Terminator::Jump(target) => resolve(target),
                Terminator::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(resolve),
                Terminator::Switch { cases, default, .. } => {
                    cases.iter_mut().map(|case| &mut case.1).chain([default]).for_each(resolve);
                }
                Terminator::Return(_) | Terminator::Unreachable => {}
            }
        }
        (self.instructions, self.blocks)
    }
}
