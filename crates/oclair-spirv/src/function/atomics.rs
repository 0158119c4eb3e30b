//! Atomics, barriers and fences. Scopes and semantics need not be constants, and in unoptimised SYCL they are not.

use oclair_ir::memory_order::{ACQ_REL, ACQUIRE, LEGACY, RELAXED, RELEASE, SEQ_CST};
use oclair_ir::{AtomicOp, Builtin, Collective, Comparison, Scalar, Value, ValueType, fence, memory_scope};
use spirv::{MemorySemantics as Semantics, Op, Scope};

use super::{Body, Operation};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::reader::types::with_sign;

const ORDERS: [(u32, u32); 4] = [
    (Semantics::ACQUIRE.bits(), ACQUIRE),
    (Semantics::RELEASE.bits(), RELEASE),
    (Semantics::ACQUIRE_RELEASE.bits(), ACQ_REL),
    (Semantics::SEQUENTIALLY_CONSISTENT.bits(), SEQ_CST),
];
const ORDER_BITS: u32 = ORDERS[0].0 | ORDERS[1].0 | ORDERS[2].0 | ORDERS[3].0;

const LOCAL: u32 = Semantics::WORKGROUP_MEMORY.bits();
const GLOBAL: u32 = Semantics::CROSS_WORKGROUP_MEMORY.bits();
const IMAGE: u32 = Semantics::IMAGE_MEMORY.bits();

const SCOPES: [(u32, u32); 5] = [
    (Scope::CrossDevice as u32, memory_scope::ALL_DEVICES),
    (Scope::Device as u32, memory_scope::DEVICE),
    (Scope::Workgroup as u32, memory_scope::WORK_GROUP),
    (Scope::Subgroup as u32, memory_scope::SUB_GROUP),
    (Scope::Invocation as u32, memory_scope::WORK_ITEM),
];

impl Body<'_, '_> {
    /// An execution scope.
    pub(super) fn collective(&mut self, id: Id) -> Result<Collective> {
        match Scope::from_u32(self.reader.integer_constant(id)? as u32) {
            Some(Scope::Workgroup) => Ok(Collective::WorkGroup),
            Some(Scope::Subgroup) => Ok(Collective::SubGroup),
            Some(Scope::Device) => Err(unsupported!(
                "the device cannot synchronise all work-groups, as SYCL's `root_group` does"
            )),
            _ => Err(invalid!("the execution scope %{id} is neither the work-group nor the sub-group")),
        }
    }

    /// A number that is no scope stays one, and is reported when it is used.
    fn scope(&mut self, id: Id) -> Result<Value> {
        let scope = self.integer_as(id, Scalar::UInt)?;
        Ok(self.builder.look_up(scope, u32::MAX, &SCOPES, SCOPES.len() as u32))
    }

    fn fence_flags(&mut self, semantics: Value) -> Value {
        let flags = |bits: u32| {
            let each = [(LOCAL, fence::LOCAL), (GLOBAL, fence::GLOBAL), (IMAGE, fence::IMAGE)];
            let has = |&(_, flag): &(u32, u32)| bits & flag != 0;
            (each.into_iter().filter(has).map(|it| it.0).sum(), bits)
        };
        self.builder.look_up(semantics, LOCAL | GLOBAL | IMAGE, &[1, 2, 3, 4, 5, 6, 7].map(flags), 0)
    }

    pub(super) fn barrier(&mut self, it: Instruction<'_>) -> Result {
        let (group, scope) = (self.collective(it.word(0)?)?, self.scope(it.word(1)?)?);
        let mut semantics = self.integer_as(it.word(2)?, Scalar::UInt)?;
        // SYCL's reductions count on a barrier for local memory to pass on what an atomic has acquired in global memory.
        // Without optimisation the atomic is in another function, but only the library's own flags are constants.
        let is_users = self.reader.places.is_users(self.builder.span.file);
        let may_pass_on = self.reader.index.is_sycl && !is_users && (self.has_acquired || !self.is_optimised);
        if let Some(bits) =
            self.builder.as_constant(semantics).filter(|&bits| may_pass_on && bits as u32 & LOCAL != 0)
        {
            semantics = self.builder.uint(bits as u32 | GLOBAL);
        }
        let own =
            if group == Collective::WorkGroup { memory_scope::WORK_GROUP } else { memory_scope::SUB_GROUP };
        let count = if self.builder.as_constant(scope) == Some(own.into()) { 1 } else { 2 };
        let operands = [self.fence_flags(semantics), scope];
        self.builder.builtin(Builtin::Barrier(group), &operands[..count], ValueType::Void);
        Ok(())
    }

    pub(super) fn fence(&mut self, it: Instruction<'_>) -> Result {
        let (scope, semantics) = (self.scope(it.word(0)?)?, self.integer_as(it.word(1)?, Scalar::UInt)?);
        // LLVM's translator gives `mem_fence` no order.
        let usual = if self.reader.index.opencl_c.is_some() { ACQ_REL } else { RELAXED };
        let operands =
            [self.fence_flags(semantics), self.builder.look_up(semantics, ORDER_BITS, &ORDERS, usual), scope];
        self.builder.builtin(Builtin::Fence, &operands, ValueType::Void);
        Ok(())
    }

    /// The order and the scope of an atomic.
    fn order_and_scope(&mut self, op: AtomicOp, scope: Id, semantics: Id) -> Result<[Value; 2]> {
        let (scope, semantics) = (self.scope(scope)?, self.integer_as(semantics, Scalar::UInt)?);
        // LLVM's translator makes the atomics of OpenCL C 1.2 relaxed ones of the work-group, even in global memory.
        let is_relaxed =
            self.builder.as_constant(semantics).is_some_and(|bits| bits as u32 & ORDER_BITS == 0);
        let is_narrow = self.builder.as_constant(scope) == Some(memory_scope::WORK_GROUP.into());
        let may_be_legacy = is_relaxed && !matches!(op, AtomicOp::Load | AtomicOp::Store);
        if self.reader.index.opencl_c.is_some_and(|version| may_be_legacy && (is_narrow || version < 200_000))
        {
            return Ok([LEGACY, memory_scope::DEVICE].map(|it| self.builder.uint(it)));
        }
        // In the IR, only a sequential atomic orders both memories. Among atomics of one kind it does nothing more.
        let strongest = match op {
            AtomicOp::Load => ACQUIRE,
            AtomicOp::Store => RELEASE,
            _ => ACQ_REL,
        };
        let order = self.builder.look_up(semantics, ORDER_BITS, &ORDERS, RELAXED);
        let bits = ORDERS.iter().find(|it| it.1 == strongest).map_or(0, |it| it.0) | LOCAL | GLOBAL;
        let is_widened = self.builder.look_up(semantics, ORDER_BITS | LOCAL | GLOBAL, &[(bits, 1)], 0);
        self.has_acquired |=
            self.builder.as_constant(order).is_some_and(|it| ![RELAXED, RELEASE].contains(&(it as u32)));
        let sequential = self.builder.uint(SEQ_CST);
        Ok([self.builder.choose(is_widened, sequential, order), scope])
    }

    /// SYCL passes a compare-and-swap's one order for both outcomes, and only its acquiring half is meant here.
    fn failure_order(&mut self, semantics: Id, on_success: Value) -> Result<Value> {
        if self.builder.as_constant(on_success) == Some(LEGACY.into()) {
            return Ok(on_success);
        }
        let is_exact = self.reader.index.opencl_c.is_some();
        let halves = [(ORDERS[0].0, ACQUIRE), (ORDERS[2].0, ACQUIRE), (ORDERS[3].0, ACQUIRE), (0, RELAXED)];
        let semantics = self.integer_as(semantics, Scalar::UInt)?;
        let order =
            self.builder.look_up(semantics, ORDER_BITS, if is_exact { &ORDERS } else { &halves }, RELAXED);
        let is_strong = self.builder.look_up(on_success, u32::MAX, &[(RELAXED, u32::from(is_exact))], 1);
        Ok(self.builder.choose(is_strong, order, on_success))
    }

    /// `operands` are the pointer, the scope and the semantics.
    fn emit_atomic(
        &mut self,
        op: AtomicOp,
        operands: &[Id],
        values: &[Value],
        ty: ValueType,
    ) -> Result<Value> {
        let &[pointer, scope, semantics, ref rest @ ..] = operands else {
            return Err(invalid!("it has too few operands"));
        };
        let accessed = values.first().map_or(ty, |&value| self.builder.ty(value));
        if !matches!(accessed, ValueType::Numeric(scalar, 1) if scalar.bytes() >= 4) {
            return Err(unsupported!("the device has no atomics on `{accessed}`"));
        }
        let (pointer, [order, scope]) =
            (self.pointer(pointer)?.1.confined, self.order_and_scope(op, scope, semantics)?);
        let mut all = [&[pointer], values, &[order, scope]].concat();
        if let (AtomicOp::CompareExchange, Some(&on_failure)) = (op, rest.first()) {
            all.push(self.failure_order(on_failure, order)?);
        }
        Ok(self.builder.builtin(Builtin::Atomic(op), &all, ty))
    }

    /// An operand of an atomic. A pointer is accessed as its address.
    fn atomic_operand(&mut self, id: Id, ty: ValueType) -> Result<Value> {
        let value = self.value(id)?;
        let is_pointer = self.builder.ty(value) == ValueType::Pointer;
        let value = if is_pointer { self.builder.cast(value, Scalar::ULong) } else { value };
        self.builder.coerce(value, ty)
    }

    pub(super) fn atomic_store(&mut self, op: Op, it: Instruction<'_>) -> Result {
        let value = if op == Op::AtomicFlagClear {
            self.builder.uint(0)
        } else {
            let ty = self.item(it.word(3)?)?.0.value_type();
            self.atomic_operand(
                it.word(3)?,
                if ty == ValueType::Pointer { Scalar::ULong.into() } else { ty },
            )?
        };
        self.emit_atomic(AtomicOp::Store, it.operands, &[value], ValueType::Void).map(drop)
    }

    pub(super) fn atomic(&mut self, operation: &Operation<'_>) -> Result<Value> {
        use Op::*;
        let (result, operands) = (operation.ty.value_type(), operation.operands_from(0));
        let ty = match operation.op {
            AtomicFlagTestAndSet => Scalar::UInt.into(),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => operation.float()?,
            AtomicLoad | AtomicExchange | AtomicCompareExchange if result == ValueType::Pointer => {
                Scalar::ULong.into()
            }
            AtomicLoad | AtomicExchange => operation.numeric(false)?,
            op => with_sign(operation.integer(false)?, matches!(op, AtomicSMin | AtomicSMax)),
        };
        ensure!(!operation.ty.is_aggregate(), "the result is not a scalar");
        let op = match operation.op {
            AtomicLoad => AtomicOp::Load,
            AtomicExchange | AtomicFlagTestAndSet => AtomicOp::Exchange,
            AtomicCompareExchange | AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
            AtomicIIncrement | AtomicIAdd | AtomicFAddEXT => AtomicOp::Add,
            AtomicIDecrement | AtomicISub => AtomicOp::Sub,
            AtomicSMin | AtomicUMin | AtomicFMinEXT => AtomicOp::Min,
            AtomicSMax | AtomicUMax | AtomicFMaxEXT => AtomicOp::Max,
            AtomicAnd => AtomicOp::And,
            AtomicOr => AtomicOp::Or,
            _ => AtomicOp::Xor,
        };
        let values = match (operation.op, op) {
            (AtomicIIncrement | AtomicIDecrement | AtomicFlagTestAndSet, _) => {
                vec![self.builder.constant(1, ty)]
            }
            (_, AtomicOp::Load) => Vec::new(),
            (_, AtomicOp::CompareExchange) => {
                vec![
                    self.atomic_operand(operation.operand(5)?, ty)?,
                    self.atomic_operand(operation.operand(4)?, ty)?,
                ]
            }
            _ => vec![self.atomic_operand(operation.operand(3)?, ty)?],
        };
        let old = self.emit_atomic(op, operands, &values, ty)?;
        Ok(match operation.op {
            AtomicFlagTestAndSet => self.builder.compare_with(Comparison::Ne, old, 0),
            _ if result == ValueType::Pointer => self.builder.cast(old, result),
            _ => old,
        })
    }
}
