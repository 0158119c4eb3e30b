//! The instructions that a call of a built-in becomes.

use oclair_ir::{
    AddressSpace, AtomicOp, BinaryOp, Builtin, Collective, Comparison, ImageFn, IntegerFn, Layout, MathFn,
    Op, Operands, Rounding, Scalar, Value, ValueType, fence, memory_order, memory_scope,
};
use smallvec::smallvec;

use super::{ArgType, Overload, Pointee, PointerType};
use crate::Target;

/// Appends instructions to the function that is being lowered, with the span of the call.
pub(crate) trait Emitter {
    /// Appends an instruction.
    fn emit(&mut self, op: Op, ty: ValueType) -> Value;

    /// Appends a branch around an instruction without a result, so that it runs only if the `bool` is true.
    fn emit_if(&mut self, condition: Value, op: Op);
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Lowering {
    /// The arguments are the operands.
    Direct(Builtin),
    /// The same, with scalars splatted to the width of the result.
    Componentwise(Builtin),
    Image(ImageFn),
    Convert {
        rounding: Rounding,
        saturate: bool,
    },
    Reinterpret,
    /// A dot product of four bytes of these types, packed or not, perhaps added to an accumulator.
    IntegerDot(Scalar, Scalar),
    /// `vload` and `vload_half`; aligned, `vloada_half`.
    Load {
        is_aligned: bool,
    },
    Store {
        is_aligned: bool,
        rounding: Rounding,
    },
    /// The order applies unless the call gives one. A missing operand is 1.
    Atomic(AtomicOp, u32),
    AtomicInit,
    /// C11's, which takes the expected value by pointer.
    CompareExchange,
    SetFlag,
    ClearFlag,
    Barrier(Collective),
    /// A fence of OpenCL C 1.2, with its order. There it commits accesses to memory, so its scope is the device.
    Fence(u32),
    AsyncCopy,
    ToSpace(AddressSpace),
    FenceOf,
    Nothing,
}

impl Overload {
    /// Emits the call, given its converted arguments. Returns its value, unless its result is void.
    pub fn emit(&self, arguments: &[Value], target: &Target, out: &mut dyn Emitter) -> Option<Value> {
        let result = value_type(self.result);
        let value =
            Call { parameters: &self.parameters, arguments, result, target, out }.lower(self.lowering);
        value.filter(|_| result != ValueType::Void)
    }
}

pub(super) fn value_type(ty: ArgType) -> ValueType {
    match ty {
        ArgType::Void | ArgType::Other => ValueType::Void,
        ArgType::Numeric(scalar, width) => ValueType::Numeric(scalar, width),
        ArgType::Zero => Scalar::Int.into(),
        ArgType::Pointer(_) => ValueType::Pointer,
        ArgType::Image(..) | ArgType::Event => Scalar::ULong.into(),
        ArgType::Sampler => Scalar::UInt.into(),
    }
}

struct Call<'a> {
    parameters: &'a [ArgType],
    arguments: &'a [Value],
    result: ValueType,
    target: &'a Target,
    out: &'a mut dyn Emitter,
}

impl Call<'_> {
    fn lower(&mut self, lowering: Lowering) -> Option<Value> {
        let arguments = self.arguments;
        Some(match lowering {
            Lowering::Direct(builtin) => self.builtin(builtin, arguments.into()),
            Lowering::Componentwise(ilogb @ Builtin::Math(MathFn::Ilogb))
                if self.target.has_negative_ilogb_of_nan() =>
            {
                let operand = self.magnitude_or_zero()?;
                self.builtin(ilogb, smallvec![operand])
            }
            Lowering::Componentwise(builtin) => {
                let operands = (0..arguments.len()).map(|at| self.splatted(at)).collect();
                self.builtin(builtin, operands)
            }
            Lowering::Image(function) => {
                let ArgType::Image(shape, _) = self.parameters[0] else { return None };
                self.builtin(Builtin::Image(function, shape), arguments.into())
            }
            Lowering::Convert { rounding, saturate } => {
                self.out.emit(Op::Convert { value: arguments[0], rounding, saturate }, self.result)
            }
            Lowering::Reinterpret => self.reinterpret(),
            Lowering::IntegerDot(left, right) => self.integer_dot(left, right)?,
            Lowering::Load { is_aligned } => self.load(is_aligned)?,
            Lowering::Store { is_aligned, rounding } => self.store(is_aligned, rounding)?,
            Lowering::Atomic(op, order) => self.atomic_call(op, order)?,
            Lowering::AtomicInit => {
                let align = self.pointee(0)?.0.bytes().into();
                self.out
                    .emit(Op::Store { pointer: arguments[0], value: arguments[1], align }, ValueType::Void)
            }
            Lowering::CompareExchange => self.compare_exchange()?,
            Lowering::SetFlag => {
                let old = self.flag(AtomicOp::Exchange, 1, Scalar::Int.into());
                self.convert(old, Rounding::Zero, ValueType::BOOL)
            }
            Lowering::ClearFlag => self.flag(AtomicOp::Store, 0, ValueType::Void),
            Lowering::Barrier(group) => self.builtin(Builtin::Barrier(group), arguments.into()),
            Lowering::Fence(order) => {
                let operands = smallvec![arguments[0], self.uint(order), self.uint(memory_scope::WORK_GROUP)];
                self.builtin(Builtin::Fence, operands)
            }
            Lowering::AsyncCopy => self.async_copy()?,
            Lowering::ToSpace(space) => {
                let null = self.out.emit(Op::Constant(0), ValueType::Pointer);
                self.if_points_into(space, arguments[0], null)
            }
            Lowering::FenceOf => {
                let (local, global) = (self.uint(fence::LOCAL), self.uint(fence::GLOBAL));
                self.if_points_into(AddressSpace::Local, local, global)
            }
            Lowering::Nothing => return None,
        })
    }

    fn builtin(&mut self, builtin: Builtin, operands: Operands) -> Value {
        self.out.emit(Op::Builtin(builtin, operands), self.result)
    }

    fn constant(&mut self, bits: u64, scalar: Scalar) -> Value {
        self.out.emit(Op::Constant(bits), scalar.into())
    }

    fn uint(&mut self, value: u32) -> Value {
        self.constant(value.into(), Scalar::UInt)
    }

    fn convert(&mut self, value: Value, rounding: Rounding, to: ValueType) -> Value {
        self.out.emit(Op::Convert { value, rounding, saturate: false }, to)
    }

    /// The scalar type and width of what a parameter points to.
    fn pointee(&self, at: usize) -> Option<(Scalar, u8)> {
        match self.parameters[at] {
            ArgType::Pointer(PointerType { pointee: Pointee::Numeric(scalar, width), .. }) => {
                Some((scalar, width))
            }
            ArgType::Pointer(PointerType { pointee: Pointee::Atomic(scalar), .. }) => Some((scalar, 1)),
            _ => None,
        }
    }

    fn splatted(&mut self, at: usize) -> Value {
        match self.parameters[at] {
            ArgType::Numeric(scalar, 1) => self.splat(self.arguments[at], scalar),
            _ => self.arguments[at],
        }
    }

    /// A scalar at the width of the result.
    fn splat(&mut self, value: Value, scalar: Scalar) -> Value {
        match self.result.width() {
            width @ 2.. => self
                .out
                .emit(Op::Swizzle(value, smallvec![0; width.into()]), ValueType::Numeric(scalar, width)),
            _ => value,
        }
    }

    /// The first argument without its sign, and 0 for a NaN.
    fn magnitude_or_zero(&mut self) -> Option<Value> {
        let ty = value_type(self.parameters[0]);
        let zero = self.constant(0, ty.scalar()?);
        let zero = self.splat(zero, ty.scalar()?);
        let magnitude = self.out.emit(Op::Builtin(Builtin::Math(MathFn::Fabs), self.arguments.into()), ty);
        Some(self.out.emit(Op::Builtin(Builtin::Math(MathFn::Fmax), smallvec![magnitude, zero]), ty))
    }

    fn reinterpret(&mut self) -> Value {
        let value = match self.parameters[0] {
            ArgType::Pointer(_) => self.convert(self.arguments[0], Rounding::Zero, Scalar::ULong.into()),
            _ => self.arguments[0],
        };
        self.out.emit(Op::Bitcast(value), self.result)
    }

    fn integer_dot(&mut self, left: Scalar, right: Scalar) -> Option<Value> {
        let wide = ValueType::Numeric(self.result.scalar()?, 4);
        let [left, right] = [(0, left), (1, right)].map(|(at, byte)| {
            let bytes = self.out.emit(Op::Bitcast(self.arguments[at]), ValueType::Numeric(byte, 4));
            self.convert(bytes, Rounding::Zero, wide)
        });
        let products = self.out.emit(Op::Binary(BinaryOp::Mul, left, right), wide);
        let terms = [0, 1, 2, 3].map(|at| self.out.emit(Op::Swizzle(products, smallvec![at]), self.result));
        let sum =
            terms.into_iter().reduce(|a, b| self.out.emit(Op::Binary(BinaryOp::Add, a, b), self.result))?;
        Some(match self.arguments.get(2) {
            Some(&accumulator) => {
                self.builtin(Builtin::Integer(IntegerFn::AddSat), smallvec![sum, accumulator])
            }
            None => sum,
        })
    }

    /// The address, alignment and type in memory of a vector access, whose last arguments are an offset and a
    /// pointer.
    fn vector_place(&mut self, width: u8, is_aligned: bool) -> Option<(Value, u32, ValueType)> {
        let &[.., index, pointer] = self.arguments else { return None };
        let (scalar, _) = self.pointee(self.arguments.len() - 1)?;
        let element = Layout::vector(scalar, 1);
        let layout = if is_aligned { Layout::vector(scalar, width) } else { element.repeat(width.into()) };
        let address =
            self.out.emit(Op::Index { pointer, index, stride: layout.size as i64 }, ValueType::Pointer);
        Some((address, layout.align as u32, ValueType::Numeric(scalar, width)))
    }

    fn load(&mut self, is_aligned: bool) -> Option<Value> {
        let (pointer, align, stored) = self.vector_place(self.result.width(), is_aligned)?;
        let value = self.out.emit(Op::Load { pointer, align, volatile: false }, stored);
        Some(if stored == self.result { value } else { self.convert(value, Rounding::Even, self.result) })
    }

    fn store(&mut self, is_aligned: bool, rounding: Rounding) -> Option<Value> {
        let (data, given) = (self.arguments[0], value_type(self.parameters[0]));
        let (pointer, align, stored) = self.vector_place(given.width(), is_aligned)?;
        let value = if stored == given { data } else { self.convert(data, rounding, stored) };
        Some(self.out.emit(Op::Store { pointer, value, align }, ValueType::Void))
    }

    /// An atomic access to what the first argument points to. `given` are the call's orders and scope.
    fn atomic(
        &mut self,
        op: AtomicOp,
        values: &[Value],
        given: [Option<&Value>; 3],
        order: u32,
        ty: ValueType,
    ) -> Value {
        let mut operands: Operands = smallvec![self.arguments[0]];
        operands.extend_from_slice(values);
        // The order, the scope, and for a compare-and-swap the order on failure.
        let count = 2 + usize::from(op == AtomicOp::CompareExchange);
        for (given, usual) in given.into_iter().zip([order, memory_scope::DEVICE, order]).take(count) {
            operands.push(given.copied().unwrap_or_else(|| self.uint(usual)));
        }
        self.out.emit(Op::Builtin(Builtin::Atomic(op), operands), ty)
    }

    fn atomic_call(&mut self, op: AtomicOp, order: u32) -> Option<Value> {
        let (arguments, end) = (self.arguments, 1 + op.value_count());
        let values: Operands = match arguments.get(1..end) {
            Some(values) => values.into(),
            None => smallvec![self.constant(1, self.result.scalar()?)],
        };
        Some(self.atomic(op, &values, [arguments.get(end), arguments.get(end + 1), None], order, self.result))
    }

    fn flag(&mut self, op: AtomicOp, state: u64, ty: ValueType) -> Value {
        let (arguments, state) = (self.arguments, self.constant(state, Scalar::Int));
        self.atomic(op, &[state], [arguments.get(1), arguments.get(2), None], memory_order::SEQ_CST, ty)
    }

    /// It compares bits, even of floats.
    fn compare_exchange(&mut self) -> Option<Value> {
        let arguments = self.arguments;
        let bits = self.pointee(0)?.0.to_unsigned();
        let (pointer, align, ty) = (arguments[1], bits.bytes().into(), bits.into());
        let expected = self.out.emit(Op::Load { pointer, align, volatile: false }, ty);
        let desired = self.out.emit(Op::Bitcast(arguments[2]), ty);
        let given = [arguments.get(3), arguments.get(5), arguments.get(4)];
        let found =
            self.atomic(AtomicOp::CompareExchange, &[expected, desired], given, memory_order::SEQ_CST, ty);
        let [succeeded, failed] = [Comparison::Eq, Comparison::Ne]
            .map(|comparison| self.out.emit(Op::Compare(comparison, found, expected), ValueType::BOOL));
        self.out.emit_if(failed, Op::Store { pointer, value: found, align });
        Some(succeeded)
    }

    /// The stride of a strided copy applies to its global side.
    fn async_copy(&mut self) -> Option<Value> {
        let &[to, from, count, ref stride @ .., event] = self.arguments else { return None };
        let (scalar, width) = self.pointee(0)?;
        let one = self.constant(1, Scalar::ULong);
        let stride = stride.first().copied().unwrap_or(one);
        let gathers = matches!(self.parameters[0], ArgType::Pointer(to) if to.space == AddressSpace::Local);
        let (to_stride, from_stride) = if gathers { (one, stride) } else { (stride, one) };
        let copy = Builtin::AsyncCopy { element_size: Layout::vector(scalar, width).size as u32 };
        Some(self.builtin(copy, smallvec![to, from, count, to_stride, from_stride, event]))
    }

    fn if_points_into(&mut self, space: AddressSpace, then: Value, otherwise: Value) -> Value {
        let test = Op::Builtin(Builtin::PointsInto(space), self.arguments.into());
        let condition = self.out.emit(test, ValueType::BOOL);
        self.out.emit(Op::Select { condition, then, otherwise }, self.result)
    }
}
