//! Adds nodes and blocks to MIR, in program order.

use oclair_ir::{BinaryOp, Comparison, Scalar};

use super::{
    BlockId, Mir, NodeId, Op, Operands, Primitive, ScalarBuilder, SiteId, Terminator, TypedValue, ValueKind,
    Variable, VariableId,
};
use crate::scalar::Intrinsic;

pub struct Builder {
    pub mir: Mir,
    /// Where nodes go.
    pub block: BlockId,
}

impl Builder {
    /// The typed arithmetic of [`ScalarBuilder`].
    pub fn scalar(&mut self) -> &mut dyn ScalarBuilder {
        self
    }

    pub fn node(&mut self, op: Op, kind: ValueKind, operands: &[NodeId]) -> NodeId {
        if op.is_leaf() { self.mir.leaf(op, kind) } else { self.mir.append(self.block, op, kind, operands) }
    }

    /// Adds a node that has a result.
    pub fn value(&mut self, op: Op, ty: Scalar, operands: &[TypedValue]) -> TypedValue {
        let operands: Operands = operands.iter().map(|operand| operand.node).collect();
        TypedValue { node: self.node(op, ty.into(), &operands), ty }
    }

    /// Adds a node that has no result.
    pub fn effect(&mut self, op: Op, operands: &[TypedValue]) -> NodeId {
        let operands: Operands = operands.iter().map(|operand| operand.node).collect();
        self.node(op, ValueKind::Void, &operands)
    }

    /// `a op constant`.
    pub fn with_constant(&mut self, op: BinaryOp, a: TypedValue, constant: u64) -> TypedValue {
        let constant = self.scalar().integer(a.ty, constant as i64);
        self.scalar().binary(op, a, constant)
    }

    /// `a comparison constant`.
    pub fn compare_with(&mut self, comparison: Comparison, a: TypedValue, constant: u64) -> TypedValue {
        let constant = self.scalar().integer(a.ty, constant as i64);
        self.scalar().compare(comparison, a, constant)
    }

    pub fn variable(&mut self, initial: NodeId) -> VariableId {
        self.mir.variables.push(Variable { initial })
    }

    pub fn get(&mut self, variable: VariableId, ty: Scalar) -> TypedValue {
        self.value(Op::Get(variable), ty, &[])
    }

    pub fn set(&mut self, variable: VariableId, value: NodeId) {
        self.node(Op::Set(variable), ValueKind::Void, &[value]);
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: BlockId, site: Option<SiteId>) {
        self.end(Terminator::jump(target), site);
    }

    /// Ends the block with a branch to two new blocks: the one for a true condition first.
    pub fn branch(&mut self, condition: TypedValue, site: Option<SiteId>) -> [BlockId; 2] {
        let targets = [self.mir.add_block(), self.mir.add_block()];
        self.end(Terminator::Branch(condition.node, targets), site);
        targets
    }

    /// Goes to one of `cases`, which are sorted by their bits, or else to `default`.
    pub fn switch(
        &mut self,
        selector: TypedValue,
        cases: &[(u64, BlockId)],
        default: BlockId,
        site: Option<SiteId>,
    ) {
        let selector = selector.retype(selector.ty.to_unsigned());
        if cases.len() > 4 {
            let (low, high) = cases.split_at(cases.len() / 2);
            let is_low = self.compare_with(Comparison::Lt, selector, high[0].0);
            for (block, half) in self.branch(is_low, site).into_iter().zip([low, high]) {
                self.block = block;
                self.switch(selector, half, default, site);
            }
            return;
        }
        for &(value, target) in cases {
            let matches = self.compare_with(Comparison::Eq, selector, value);
            let [then, otherwise] = self.branch(matches, site);
            self.block = then;
            self.jump(target, site);
            self.block = otherwise;
        }
        self.jump(default, site);
    }

    /// Starts `for (i = start; i < end; i += step)`, whose body is what is built until [`Self::end_loop`].
    pub fn start_loop(&mut self, start: TypedValue, end: TypedValue, site: SiteId) -> CountedLoop {
        let zero = self.bits(start.ty, 0);
        let counter = self.variable(zero.node);
        self.set(counter, start.node);
        let header = self.mir.add_block();
        self.jump(header, Some(site));
        self.block = header;
        let index = self.get(counter, start.ty);
        let continues = self.scalar().compare(Comparison::Lt, index, end);
        let [body, after] = self.branch(continues, Some(site));
        self.block = body;
        CountedLoop { index, counter, header, after, site }
    }

    pub fn end_loop(&mut self, counted: CountedLoop, step: u64) {
        let next = self.with_constant(BinaryOp::Add, counted.index, step);
        self.set(counted.counter, next.node);
        self.jump(counted.header, Some(counted.site));
        self.block = counted.after;
    }

    fn end(&mut self, terminator: Terminator, site: Option<SiteId>) {
        let block = &mut self.mir.blocks[self.block];
        (block.terminator, block.site) = (terminator, site);
    }
}

/// A loop that is being built.
pub struct CountedLoop {
    pub index: TypedValue,
    counter: VariableId,
    header: BlockId,
    after: BlockId,
    site: SiteId,
}

impl ScalarBuilder for Builder {
    fn bits(&mut self, ty: Scalar, bits: u64) -> TypedValue {
        TypedValue { node: self.mir.constant(ty.into(), bits), ty }
    }

    fn primitive(&mut self, primitive: Primitive, operands: &[TypedValue], ty: Scalar) -> TypedValue {
        self.value(Op::Primitive(primitive), ty, operands)
    }

    fn call(&mut self, intrinsic: Intrinsic, operands: &[TypedValue], ty: Scalar) -> TypedValue {
        self.value(Op::Intrinsic(intrinsic), ty, operands)
    }
}
