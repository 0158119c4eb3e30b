//! Replaces each maths function by the operations of its formula, which give the same bits. A JIT can then keep the
//! values around it in registers. The interpreter is quicker with the function as one operation.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use rustc_hash::FxHashMap;

use crate::scalar::{Intrinsic, Real, ScalarFunction};
use crate::ssa::{Aliases, Block, BlockId, Cfg, Mir, NodeId, Op, Operands, Primitive, Terminator, ValueKind};

/// Past this many new nodes, compiling them would take longer than most launches gain.
const MAX_GROWTH: usize = 20_000;

/// Says whether it replaced any. Every other node keeps its id, and each block keeps its start.
pub fn expand_maths(mir: &mut Mir, cfg: &Cfg) -> bool {
    let (node_count, block_count) = (mir.nodes.len(), mir.blocks.len());
    let emitter = RefCell::new(Emitter { mir, block: Mir::PROLOGUE, emitted: FxHashMap::default() });
    let mut aliases = Aliases::default();
    // Inner loops have the first claim on the growth.
    let mut blocks = cfg.order[1..].to_vec();
    blocks.sort_by_cached_key(|&block| std::cmp::Reverse(cfg.loops_around(block).count()));
    let mut changed = false;
    for block in blocks {
        let nodes = emitter.borrow_mut().restart(block);
        for node in nodes {
            let has_room = emitter.borrow().mir.nodes.len() < node_count + MAX_GROWTH;
            let function = emitter.borrow().mir.function_of(node);
            let expansion = match function.filter(|_| has_room) {
                Some(ScalarFunction::Intrinsic(it, ValueKind::Bits32)) => expand::<32>(&emitter, it, node),
                Some(ScalarFunction::Intrinsic(it, ValueKind::Bits64)) => expand::<64>(&emitter, it, node),
                _ => None,
            };
            match expansion {
                Some(value) => aliases.insert(node, value),
                None => emitter.borrow_mut().keep(node),
            }
            changed |= expansion.is_some();
        }
    }
    let mir = emitter.into_inner().mir;
    for block in cfg.order.iter().copied().chain((block_count..mir.blocks.len()).map(BlockId::new)) {
        mir.replace_operands(block, |operand| aliases.resolve(operand));
    }
    changed
}

fn expand<const BITS: u32>(
    emitter: &RefCell<Emitter<'_>>,
    intrinsic: Intrinsic,
    node: NodeId,
) -> Option<NodeId> {
    if !intrinsic.has_formula() {
        return None;
    }
    let operands = emitter.borrow().mir[node].operands.clone();
    let operands: Vec<_> = operands.iter().map(|&operand| Value::<BITS>::of_node(emitter, operand)).collect();
    let formula = intrinsic.formula(&operands)?;
    let value = formula.value.node(emitter);
    Some(match formula.needs_slow_path.map(|it| it.node(emitter)) {
        Some(condition) => emitter.borrow_mut().call_if(condition, node, value),
        None => value,
    })
}

struct Emitter<'m> {
    mir: &'m mut Mir,
    block: BlockId,
    /// What the block has already. `sin` and `cos` of one angle share most of their formulas.
    emitted: FxHashMap<(Op, Operands), NodeId>,
}

impl Emitter<'_> {
    /// Takes the nodes out of a block, and goes on there.
    fn restart(&mut self, block: BlockId) -> Vec<NodeId> {
        (self.block, self.emitted) = (block, FxHashMap::default());
        std::mem::take(&mut self.mir.blocks[block].nodes)
    }

    fn keep(&mut self, node: NodeId) {
        self.mir.nodes[node].block = self.block;
        self.mir.blocks[self.block].nodes.push(node);
    }

    /// Splits the block, to give a copy of `call` where the condition holds, and `usual` elsewhere.
    fn call_if(&mut self, condition: NodeId, call: NodeId, usual: NodeId) -> NodeId {
        let mir = &mut *self.mir;
        let (terminator, site) =
            (std::mem::take(&mut mir.blocks[self.block].terminator), mir.blocks[self.block].site);
        let [slow, fast, rest] = [(); 3].map(|()| mir.blocks.push(Block { site, ..Block::default() }));
        let call = mir[call].clone();
        let exact = mir.append(slow, call.op, call.kind, &call.operands);
        mir.blocks[self.block].terminator = Terminator::Branch(condition, [slow, fast]);
        mir.blocks[slow].terminator = Terminator::Jump(rest, vec![exact]);
        mir.blocks[fast].terminator = Terminator::Jump(rest, vec![usual]);
        (mir.blocks[rest].terminator, self.block) = (terminator, rest);
        mir.add_parameter(rest, call.kind)
    }
}

/// A number of so many bits, or a truth value of one. An operation on it emits a node, unless the result is known.
#[derive(Clone, Copy)]
enum Value<'a, 'm, const BITS: u32> {
    Constant(u64),
    Node(&'a RefCell<Emitter<'m>>, NodeId),
}

const fn kind_of(bits: u32) -> ValueKind {
    match bits {
        1 => ValueKind::Bool,
        32 => ValueKind::Bits32,
        _ => ValueKind::Bits64,
    }
}

impl<'a, 'm, const BITS: u32> Value<'a, 'm, BITS> {
    fn of_node(emitter: &'a RefCell<Emitter<'m>>, node: NodeId) -> Self {
        emitter.borrow().mir.as_constant(node).map_or(Self::Node(emitter, node), Self::Constant)
    }

    fn node(self, emitter: &RefCell<Emitter<'_>>) -> NodeId {
        match self {
            Self::Constant(bits) => emitter.borrow_mut().mir.constant(kind_of(BITS), bits),
            Self::Node(_, node) => node,
        }
    }

    fn emit(emitter: &'a RefCell<Emitter<'m>>, op: Op, operands: Operands) -> Self {
        let Emitter { mir, block, emitted } = &mut *emitter.borrow_mut();
        let append = |(op, operands): &(Op, Operands)| mir.append(*block, *op, kind_of(BITS), operands);
        Self::Node(emitter, *emitted.entry((op, operands)).or_insert_with_key(append))
    }

    fn apply<const RESULT: u32>(function: ScalarFunction, operands: &[Self]) -> Value<'a, 'm, RESULT> {
        let op = match function {
            ScalarFunction::Primitive(it, _) => Op::Primitive(it),
            ScalarFunction::Intrinsic(it, _) => Op::Intrinsic(it),
        };
        let mut constants = [0; 3];
        for (bits, &operand) in constants.iter_mut().zip(operands) {
            match operand {
                Self::Constant(constant) => *bits = constant,
                Self::Node(emitter, _) => {
                    return Value::emit(emitter, op, operands.iter().map(|it| it.node(emitter)).collect());
                }
            }
        }
        Value::Constant(function.evaluate(constants))
    }

    fn primitive<const RESULT: u32>(self, primitive: Primitive, other: Self) -> Value<'a, 'm, RESULT> {
        Self::apply(primitive.at(kind_of(BITS)), &[self, other])
    }

    fn intrinsic(intrinsic: Intrinsic, operands: &[Self]) -> Self {
        Self::apply(ScalarFunction::Intrinsic(intrinsic, kind_of(BITS)), operands)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident => $primitive:ident,)+) => {$(
        impl<const BITS: u32> $operator for Value<'_, '_, BITS> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.primitive(Primitive::$primitive, other)
            }
        }
    )+};
}

operators! {
    Add::add => FloatAdd,
    Sub::sub => FloatSub,
    Mul::mul => FloatMul,
    Div::div => FloatDiv,
    BitAnd::bitand => And,
    BitOr::bitor => Or,
    BitXor::bitxor => Xor,
}

impl<const BITS: u32> Neg for Value<'_, '_, BITS> {
    type Output = Self;

    fn neg(self) -> Self {
        self ^ Self::Constant(1 << (BITS - 1))
    }
}

impl Not for Value<'_, '_, 1> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::Constant(1)
    }
}

impl<'a, 'm, const BITS: u32> Real for Value<'a, 'm, BITS> {
    type Bool = Value<'a, 'm, 1>;

    const BITS: u32 = BITS;

    fn with_bits(bits: u64) -> Self {
        Self::Constant(bits)
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::intrinsic(Intrinsic::Fma, &[self, factor, addend])
    }

    fn sqrt(self) -> Self {
        Self::intrinsic(Intrinsic::Sqrt, &[self])
    }

    fn rint(self) -> Self {
        Self::intrinsic(Intrinsic::Rint, &[self])
    }

    fn trunc(self) -> Self {
        Self::intrinsic(Intrinsic::Trunc, &[self])
    }

    fn is_below(self, other: Self) -> Self::Bool {
        self.primitive(Primitive::FloatLess, other)
    }

    fn is_equal(self, other: Self) -> Self::Bool {
        self.primitive(Primitive::FloatEqual, other)
    }

    fn is_sign_negative(self) -> Self::Bool {
        self.primitive(Primitive::SignedLess, Self::Constant(0))
    }

    fn select(condition: Self::Bool, then: Self, otherwise: Self) -> Self {
        match condition {
            Value::Constant(0) => otherwise,
            Value::Constant(_) => then,
            Value::Node(emitter, condition) => {
                let operands = [condition, then.node(emitter), otherwise.node(emitter)];
                Self::emit(emitter, Op::Primitive(Primitive::Select), operands[..].into())
            }
        }
    }

    fn and(self, other: Self) -> Self {
        self & other
    }

    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    fn add_bits(self, other: Self) -> Self {
        self.primitive(Primitive::Add, other)
    }

    fn sub_bits(self, other: Self) -> Self {
        self.primitive(Primitive::Sub, other)
    }

    fn shift_left(self, count: u32) -> Self {
        self.primitive(Primitive::Shl, Self::Constant(count.into()))
    }

    fn shift_right(self, count: u32) -> Self {
        self.primitive(Primitive::UnsignedShr, Self::Constant(count.into()))
    }
}
