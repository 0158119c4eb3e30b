//! Builds LIR. It folds and shares pure operations, and puts each in the outermost loop that has its operands. What
//! is the same throughout a launch goes in the frame, and is no instruction at all.

use oclair_mir::scalar::{Primitive, ScalarFunction, ValueKind};
use oclair_mir::ssa::{BlockId, Cfg};
use rustc_hash::FxHashMap;

use super::*;
use crate::abi::SCALAR_BYTES;
use crate::frame::{FrameLayout, Initialiser, Source, Words, repeat};

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub base: Operand,
    pub index: Operand,
    pub scale: u64,
    pub offset: i64,
}

impl Pointer {
    pub fn new(base: impl Into<Operand>, index: impl Into<Operand>, scale: u64) -> Self {
        Self { base: base.into(), index: index.into(), scale, offset: 0 }
    }

    /// An element of an array that starts at an address.
    pub fn element(array: Address, index: impl Into<Operand>, scale: usize) -> Self {
        Self::new(Var::of(array.base), index, scale as u64).plus(array.offset)
    }

    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl From<Address> for Pointer {
    fn from(address: Address) -> Self {
        match address.bytes_per_lane {
            0 => Self::element(address, 0, 1),
            bytes => Self::element(address, Var::LANE, bytes.into()),
        }
    }
}

/// Where an operation's result can be used: in the blocks that one dominates, and within one arm.
#[derive(Clone, Copy, Default)]
struct Context {
    block: Option<BlockId>,
    arm: Option<usize>,
}

/// The function itself, or a loop that is being built.
#[derive(Default)]
struct Level {
    scope: usize,
    instructions: Vec<Instruction>,
    context: Context,
    /// Copies of slots, made before the loop, which may get registers.
    copies: FxHashMap<Var, Var>,
}

/// A level, which its variables remember after it has ended.
struct Scope {
    parent: usize,
    depth: Option<usize>,
}

pub struct Builder<'a> {
    pub frame: &'a mut FrameLayout,
    /// As in [`Function::vector_lanes`].
    pub vector_lanes: usize,
    labels: &'a mut usize,
    cfg: &'a Cfg,
    variables: Vec<Variable>,
    scope_of: Vec<usize>,
    scopes: Vec<Scope>,
    /// What runs before all else.
    prelude: Vec<Instruction>,
    levels: Vec<Level>,
    is_arm_open: Vec<bool>,
    cold_depth: usize,
    available: FxHashMap<(Op, Operands), (Var, Context)>,
    definitions: FxHashMap<Var, (Op, Operands)>,
    slots: FxHashMap<Address, Var>,
    constants: FxHashMap<Var, Words>,
}

impl<'a> Builder<'a> {
    /// `labels` counts those of all functions.
    pub fn new(frame: &'a mut FrameLayout, labels: &'a mut usize, cfg: &'a Cfg, vector_lanes: usize) -> Self {
        let (available, definitions, slots, constants) = Default::default();
        Self {
            frame,
            vector_lanes,
            labels,
            cfg,
            variables: vec![Variable { class: Class::Scalar, is_mutable: true, slot: None }; Var::RESERVED],
            scope_of: vec![0; Var::RESERVED],
            scopes: vec![Scope { parent: 0, depth: Some(0) }],
            prelude: Vec::new(),
            levels: vec![Level::default()],
            is_arm_open: Vec::new(),
            cold_depth: 0,
            available,
            definitions,
            slots,
            constants,
        }
    }

    pub fn finish(mut self, entry: Label) -> Function {
        self.prelude.append(&mut self.levels[0].instructions);
        let mut function = Function {
            entry,
            vector_lanes: self.vector_lanes,
            instructions: self.prelude,
            variables: self.variables,
        };
        tidy::remove_dead_code(&mut function);
        tidy::coalesce_copies(&mut function);
        function
    }

    fn innermost(&mut self) -> &mut Level {
        let depth = self.levels.len() - 1;
        &mut self.levels[depth]
    }

    fn new_var(&mut self, class: Class, is_mutable: bool, depth: usize) -> Var {
        self.variables.push(Variable { class, is_mutable, slot: None });
        self.scope_of.push(self.levels[depth].scope);
        Var(self.variables.len() as u32 - 1)
    }

    /// One that may be assigned many times.
    pub fn variable(&mut self, class: Class) -> Var {
        self.new_var(class, true, self.levels.len() - 1)
    }

    /// Says that a variable changes in the innermost loop, so that nothing that reads it is hoisted out.
    pub fn changes_here(&mut self, var: Var) {
        self.scope_of[var.index()] = self.innermost().scope;
    }

    pub fn class(&self, var: Var) -> Class {
        self.variables[var.index()].class
    }

    // Control flow.

    pub fn label(&mut self) -> Label {
        *self.labels += 1;
        Label(*self.labels - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.effect(Op::Label(label), &[]);
    }

    pub fn jump(&mut self, target: Label) {
        self.effect(Op::Jump(target), &[]);
    }

    /// Jumps if a truth value is as `when` says.
    pub fn branch(&mut self, condition: Operand, when: bool, target: Label) {
        match condition {
            Operand::Immediate(bits) if (bits != 0) == when => self.jump(target),
            Operand::Immediate(_) => {}
            Operand::Var(var) => {
                let (test, operands) = self.test(var);
                self.effect(Op::Branch { test, when, target }, &operands);
            }
        }
    }

    /// Tests a scalar of 32 bits for being other than zero, by what computes it if that is a test itself.
    fn test(&self, var: Var) -> (Test, [Operand; 2]) {
        let Some((Op::Scalar(function @ ScalarFunction::Primitive(primitive, kind)), &[a, b])) =
            self.definition(var)
        else {
            return (Test::AnyBits, [var.into(); 2]);
        };
        match primitive {
            Primitive::And if kind != ValueKind::Bits64 => (Test::AnyBits, [a, b]),
            _ if kind != ValueKind::Bool && function.signature().result == ValueKind::Bool => {
                (Test::Holds(function), [a, b])
            }
            _ => (Test::AnyBits, [var.into(); 2]),
        }
    }

    /// What follows runs whenever lanes pass this block of the MIR, or else whenever the function runs.
    pub fn start_block(&mut self, block: Option<BlockId>) {
        self.innermost().context.block = block;
        self.effect(Op::Boundary, &[]);
    }

    pub fn start_loop(&mut self) {
        let (parent, context) = (self.innermost().scope, self.innermost().context);
        self.scopes.push(Scope { parent, depth: Some(self.levels.len()) });
        self.levels.push(Level { scope: self.scopes.len() - 1, context, ..Level::default() });
        self.effect(Op::LoopStart, &[]);
    }

    pub fn end_loop(&mut self) {
        self.effect(Op::LoopEnd, &[]);
        let Some(mut level) = self.levels.pop() else { return };
        self.scopes[level.scope].depth = None;
        self.innermost().instructions.append(&mut level.instructions);
    }

    /// Starts code that may be skipped, or left halfway. Gives what [`Self::end_arm`] takes.
    pub fn start_arm(&mut self) -> Option<usize> {
        let arm = self.is_arm_open.len();
        self.is_arm_open.push(true);
        self.innermost().context.arm.replace(arm)
    }

    pub fn end_arm(&mut self, outer: Option<usize>) {
        if let Some(arm) = std::mem::replace(&mut self.innermost().context.arm, outer) {
            self.is_arm_open[arm] = false;
        }
    }

    /// Starts a rare path, which must end with a jump or an exit. Gives what [`Self::end_cold`] takes.
    pub fn start_cold(&mut self, label: Label) -> Option<usize> {
        self.cold_depth += 1;
        self.effect(Op::ColdStart, &[]);
        self.place(label);
        self.start_arm()
    }

    pub fn end_cold(&mut self, outer: Option<usize>) {
        self.end_arm(outer);
        self.effect(Op::ColdEnd, &[]);
        self.cold_depth -= 1;
    }

    // Instructions that stay where they are put.

    fn push(&mut self, depth: usize, op: Op, result: Option<Var>, operands: &[Operand]) {
        let mut operands = Operands::from_slice(operands);
        if depth > 0 && self.cold_depth == 0 {
            for operand in &mut operands {
                *operand = operand.var().map_or(*operand, |var| self.copy_before_loop(depth, var).into());
            }
        }
        self.levels[depth].instructions.push(Instruction { op, result, operands });
    }

    fn copy_before_loop(&mut self, depth: usize, var: Var) -> Var {
        let Variable { class, slot: Some(address), .. } = self.variables[var.index()] else { return var };
        if let Some(&copy) = self.levels[depth].copies.get(&var) {
            return copy;
        }
        let copy = self.new_var(class, false, depth - 1);
        self.push(depth - 1, Op::Read(address), Some(copy), &[]);
        self.levels[depth].copies.insert(var, copy);
        copy
    }

    pub fn effect(&mut self, op: Op, operands: &[Operand]) {
        self.push(self.levels.len() - 1, op, None, operands);
    }

    pub fn assign(&mut self, result: Var, op: Op, operands: &[Operand]) {
        self.push(self.levels.len() - 1, op, Some(result), operands);
    }

    pub fn copy(&mut self, to: Var, from: impl Into<Operand>) {
        self.assign(to, Op::Copy, &[from.into()]);
    }

    pub fn compute(&mut self, class: Class, op: Op, operands: &[Operand]) -> Var {
        let result = self.new_var(class, false, self.levels.len() - 1);
        self.assign(result, op, operands);
        result
    }

    /// Adds an instruction at the very start of the function.
    pub fn at_start(&mut self, result: Option<Var>, op: Op, operands: &[Operand]) {
        self.prelude.push(Instruction { op, result, operands: operands.into() });
    }

    /// A pointer in the form that instructions take.
    pub fn indexing(&mut self, mut pointer: Pointer) -> (Indexing, [Operand; 2]) {
        if let Some(index) = pointer.index.immediate() {
            let offset = pointer.offset.wrapping_add(index.wrapping_mul(pointer.scale) as i64);
            pointer = Pointer { index: Operand::ZERO, scale: 1, offset, ..pointer };
        }
        if !matches!(pointer.scale, 1 | 2 | 4 | 8) {
            (pointer.index, pointer.scale) = (self.wide(Primitive::Mul, pointer.index, pointer.scale), 1);
        }
        if pointer.offset.unsigned_abs() >= 1 << 30 {
            (pointer.base, pointer.offset) =
                (self.wide(Primitive::Add, pointer.base, pointer.offset as u64), 0);
        }
        (Indexing { scale: pointer.scale as u8, offset: pointer.offset }, [pointer.base, pointer.index])
    }

    pub fn load(&mut self, size: usize, from: impl Into<Pointer>) -> Operand {
        let (indexing, operands) = self.indexing(from.into());
        self.compute(Class::Scalar, Op::Load(size as u8, indexing), &operands).into()
    }

    /// A load from memory that does not change, or not while the result may be asked for.
    pub fn load_invariant(&mut self, size: usize, from: impl Into<Pointer>) -> Operand {
        let (indexing, operands) = self.indexing(from.into());
        self.pure(Class::Scalar, Op::Load(size as u8, indexing), &operands).into()
    }

    pub fn store(&mut self, size: usize, to: impl Into<Pointer>, value: impl Into<Operand>) {
        let (indexing, [base, index]) = self.indexing(to.into());
        self.effect(Op::Store(size as u8, indexing), &[base, index, value.into()]);
    }

    pub fn load_vector(&mut self, packing: Packing, from: impl Into<Pointer>) -> Var {
        let (indexing, operands) = self.indexing(from.into());
        self.compute(Class::Vector, Op::LoadVector(packing, indexing), &operands)
    }

    pub fn store_vector(&mut self, size: usize, to: impl Into<Pointer>, vector: Var) {
        let (indexing, [base, index]) = self.indexing(to.into());
        self.effect(Op::StoreVector(size as u8, indexing), &[base, index, vector.into()]);
    }

    // Pure operations.

    fn depth_of(&self, var: Var) -> usize {
        let mut scope = &self.scopes[self.scope_of[var.index()]];
        loop {
            match scope.depth {
                Some(depth) => return depth,
                None => scope = &self.scopes[scope.parent],
            }
        }
    }

    pub fn pure(&mut self, class: Class, op: Op, operands: &[Operand]) -> Var {
        let (key, here) = ((op, Operands::from_slice(operands)), self.innermost().context);
        if let Some(&(var, Context { block, arm })) = self.available.get(&key)
            && arm.is_none_or(|arm| self.is_arm_open[arm])
            && block.is_none_or(|block| here.block.is_some_and(|here| self.cfg.dominates(block, here)))
        {
            return var;
        }
        let depth = match self.cold_depth {
            0 => operands.iter().filter_map(|it| it.var()).map(|var| self.depth_of(var)).max().unwrap_or(0),
            _ => self.levels.len() - 1,
        };
        let result = self.new_var(class, false, depth);
        self.push(depth, op, Some(result), operands);
        self.definitions.insert(result, key.clone());
        self.available.insert(key, (result, self.levels[depth].context));
        result
    }

    /// The pure operation that gives a variable.
    pub fn definition(&self, var: Var) -> Option<(Op, &[Operand])> {
        self.definitions.get(&var).map(|(op, operands)| (*op, &operands[..]))
    }

    /// Makes a test again. On a rare path, that spares the common one from keeping its outcome.
    pub fn repeat_test(&mut self, scalar: Operand) -> Operand {
        match scalar.var().map(|var| self.test(var)) {
            Some((Test::Holds(function), operands)) => {
                self.compute(Class::Scalar, Op::Scalar(function), &operands).into()
            }
            _ => scalar,
        }
    }

    /// One of the interpreter's registers.
    pub fn read(&mut self, class: Class, address: Address) -> Var {
        let lane = [Var::LANE.into()];
        self.pure(class, Op::Read(address), if address.bytes_per_lane == 0 { &[] } else { &lane })
    }

    /// What lies at an address throughout the launch.
    pub fn slot(&mut self, class: Class, address: Address) -> Var {
        if let Some(&var) = self.slots.get(&address) {
            return var;
        }
        let var = self.new_var(class, false, 0);
        self.variables[var.index()].slot = Some(address);
        self.slots.insert(address, var);
        var
    }

    pub fn initialised(&mut self, class: Class, initialiser: Initialiser) -> Var {
        let bytes = if class == Class::Vector { 4 * self.vector_lanes } else { SCALAR_BYTES };
        let address = self.frame.slot(initialiser, bytes);
        self.slot(class, address)
    }

    fn source(&self, operand: Operand) -> Option<Source> {
        match operand {
            Operand::Immediate(bits) => Some(Source::Immediate(bits)),
            Operand::Var(var) => self.variables[var.index()].slot.map(Source::At),
        }
    }

    pub fn constant(&mut self, words: Words) -> Var {
        let var = self.initialised(Class::Vector, Initialiser::Constant(words));
        self.constants.insert(var, words);
        var
    }

    /// The bits in each lane of a vector, if they are one constant.
    pub fn as_splat(&self, width: Width, vector: Var) -> Option<u64> {
        let words = self.constants.get(&vector)?;
        let first = width.pick([words[0].into(), bytemuck::cast([words[0], words[1]])]);
        words.chunks(width.words()).all(|lane| *lane == words[..width.words()]).then_some(first)
    }

    pub fn broadcast(&mut self, width: Width, scalar: impl Into<Operand>) -> Var {
        let scalar = scalar.into();
        match self.source(scalar) {
            Some(Source::Immediate(bits)) => self.constant(repeat(width, bits)),
            Some(source) => self.initialised(Class::Vector, Initialiser::Broadcast(width, source)),
            None => self.pure(Class::Vector, Op::Broadcast(width), &[scalar]),
        }
    }

    pub fn narrow(&mut self, primitive: Primitive, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.apply(primitive.at(ValueKind::Bits32), &[a.into(), b.into()])
    }

    pub fn wide(&mut self, primitive: Primitive, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.apply(primitive.at(ValueKind::Bits64), &[a.into(), b.into()])
    }

    /// A function of scalars, which the target must have code for.
    pub fn apply(&mut self, function: ScalarFunction, operands: &[Operand]) -> Operand {
        let padded = [0, 1, 2].map(|position| operands.get(position).copied().unwrap_or(Operand::ZERO));
        if let [Operand::Immediate(a), Operand::Immediate(b), Operand::Immediate(c)] = padded {
            return function.evaluate([a, b, c]).into();
        }
        if let ScalarFunction::Primitive(primitive, kind) = function
            && let Some(simpler) = self.simplify(primitive, kind, padded)
        {
            return simpler;
        }
        if let [Some(a), Some(b), Some(c)] = padded.map(|operand| self.source(operand)) {
            return self.initialised(Class::Scalar, Initialiser::Apply(function, [a, b, c])).into();
        }
        match (function, padded) {
            (ScalarFunction::Primitive(Primitive::Select, _), [Operand::Var(condition), then, otherwise]) => {
                let (test, [a, b]) = self.test(condition);
                self.pure(Class::Scalar, Op::Select(test), &[a, b, then, otherwise]).into()
            }
            _ => self.pure(Class::Scalar, Op::Scalar(function), operands).into(),
        }
    }

    fn simplify(
        &mut self,
        primitive: Primitive,
        kind: ValueKind,
        [a, b, c]: [Operand; 3],
    ) -> Option<Operand> {
        use Primitive::*;
        Some(match (primitive, a.immediate(), b.immediate()) {
            (ZeroExtend, ..) => a,
            (Select, Some(condition), _) => [c, b][usize::from(condition != 0)],
            (_, Some(_), None) if primitive.is_commutative() => self.apply(primitive.at(kind), &[b, a]),
            (Add | Sub | Or | Xor | Shl | SignedShr | UnsignedShr | UnsignedMax, _, Some(0)) => a,
            (Mul | And, _, Some(0)) => Operand::ZERO,
            (Mul | UnsignedDiv, _, Some(factor)) if factor.is_power_of_two() => {
                let shift = if primitive == Mul { Shl } else { UnsignedShr };
                self.apply(shift.at(kind), &[a, u64::from(factor.ilog2()).into()])
            }
            _ => return None,
        })
    }
}
