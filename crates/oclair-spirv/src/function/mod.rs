//! Translates functions. This file has the operands and the dispatch; each of the others has a family of instructions.

mod arithmetic;
mod atomics;
mod calls;
mod composites;
mod control;
mod evaluate;
mod groups;
mod images;
mod inputs;
mod memory;
mod odd_integers;
mod opencl_std;
mod variables;

use std::rc::Rc;

use oclair_ir::{self as ir, BinaryOp, Scalar, Value, ValueType};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Op};

pub use self::variables::Survey;
use self::variables::Variables;
use crate::binary::{Id, Instruction};
use crate::builder::Builder;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::index::InstructionSet;
use crate::passes::Marks;
use crate::reader::Reader;
use crate::reader::constants::Constant;
use crate::reader::types::{Kind, Type, differ_only_in_sign, with_sign};

/// What an id stands for inside a function.
#[derive(Clone)]
enum Item {
    /// A number, a vector or a handle. An integer has either sign.
    Value(Value),
    Pointer(Pointer),
    /// An array or a struct: the address of its bytes, which nothing changes, or `None` if they are all zero.
    Aggregate(Option<Value>),
    /// The address of a built-in variable, or of one of its components.
    Input(BuiltIn, Option<Value>),
    SampledImage {
        image: Value,
        sampler: Value,
    },
}

#[derive(Clone)]
struct Pointer {
    address: Value,
    /// The same, but with the bounds of the innermost array that was subscripted. Only a plain access uses it, since
    /// `&tile[0][0]` and `tile[0]` look alike.
    confined: Value,
    /// If it points to an inner array: that array's name, and whether it is a row.
    inner_array: Option<(String, bool)>,
    /// Whether it points into a struct.
    is_in_record: bool,
    /// The [number](crate::reader::types::Struct::number) that it pointed to before it was cast.
    number: Option<ValueType>,
}

impl Pointer {
    fn to(address: Value) -> Self {
        Self { address, confined: address, inner_array: None, is_in_record: false, number: None }
    }
}

/// An instruction that has a result.
struct Operation<'a> {
    op: Op,
    it: Instruction<'a>,
    id: Id,
    ty: Rc<Type>,
    /// How many of the instruction's words come before the first operand.
    first: usize,
}

impl<'a> Operation<'a> {
    fn operand(&self, at: usize) -> Result<Id> {
        self.it.word(self.first + at)
    }

    fn operands_from(&self, at: usize) -> &'a [u32] {
        self.it.rest(self.first + at)
    }

    /// The type of the result, which must be a number or a vector.
    fn numeric(&self, is_signed: bool) -> Result<ValueType> {
        ensure!(matches!(self.ty.kind, Kind::Numeric(..)), "the result is not a number or a vector");
        Ok(with_sign(self.ty.value_type(), is_signed))
    }

    fn integer(&self, is_signed: bool) -> Result<ValueType> {
        ensure!(
            self.ty.value_type().scalar().is_some_and(Scalar::is_integer),
            "the result is not an integer"
        );
        self.numeric(is_signed)
    }

    fn float(&self) -> Result<ValueType> {
        ensure!(self.ty.value_type().scalar().is_some_and(Scalar::is_float), "the result is not a float");
        self.numeric(false)
    }
}

/// The translation of one function.
struct Body<'r, 'm> {
    reader: &'r mut Reader<'m>,
    builder: Builder,
    items: FxHashMap<Id, (Rc<Type>, Item)>,
    /// An optimiser may run arithmetic whose result is not needed, and may step over the ends of inner arrays.
    is_optimised: bool,
    /// Whether an atomic that acquires has been translated.
    has_acquired: bool,
    /// Whether the instruction's place in the source has other stores in this block.
    is_one_of_several: bool,
    marks: Marks,
    variables: Variables,
    /// Where an aggregate is returned.
    result: Option<Value>,
}

impl<'r, 'm> Body<'r, 'm> {
    fn new(reader: &'r mut Reader<'m>, function: ir::Function, survey: Survey) -> Self {
        Self {
            reader,
            builder: Builder::new(function),
            items: FxHashMap::default(),
            is_optimised: survey.is_optimised,
            has_acquired: false,
            is_one_of_several: false,
            marks: Marks::default(),
            variables: Variables::new(survey),
            result: None,
        }
    }

    fn item(&mut self, id: Id) -> Result<(Rc<Type>, Item)> {
        if let Some(known) = self.items.get(&id) {
            return Ok(known.clone());
        }
        let (ty, constant) = self.reader.constant(id)?;
        let item = self.materialise(id, &ty, constant)?;
        Ok((ty, item))
    }

    /// An optimiser leaves `OpUndef` where any value will do, so it is an initialised zero.
    fn materialise(&mut self, id: Id, ty: &Type, constant: Constant) -> Result<Item> {
        let (builder, value_type) = (&mut self.builder, ty.value_type());
        let value = match constant {
            Constant::Zero | Constant::Undefined if ty.is_aggregate() => return Ok(Item::Aggregate(None)),
            Constant::Zero | Constant::Undefined => {
                ensure!(value_type != ValueType::Void, "%{id} has no value");
                let zero = builder.constant(0, value_type);
                self.marks.undefined.extend(matches!(constant, Constant::Undefined).then_some(zero));
                zero
            }
            Constant::Bits(bits) => match value_type.scalar() {
                None => builder.constant(bits[0], Scalar::ULong),
                Some(_) if bits.iter().all(|&it| it == bits[0]) => builder.constant(bits[0], value_type),
                Some(scalar) => {
                    let parts: Vec<_> = bits.iter().map(|&it| builder.constant(it, scalar)).collect();
                    builder.compose(&parts, value_type)?
                }
            },
            Constant::Aggregate(_) => {
                let global = self.reader.literal(id, ty, builder.span);
                builder.emit(ir::Op::GlobalAddress(global), ValueType::Pointer)
            }
            Constant::Address(global, offset) => {
                let start = builder.emit(ir::Op::GlobalAddress(global), ValueType::Pointer);
                if offset == 0 { start } else { builder.member(start, offset as u64) }
            }
            Constant::Input(input, component) => {
                return Ok(Item::Input(input, component.map(|at| builder.uint(at as u32))));
            }
        };
        let is_converted = (builder.ty(value) == ValueType::Pointer) != (value_type == ValueType::Pointer);
        Ok(wrap(ty, if is_converted { builder.cast(value, value_type) } else { value }))
    }

    /// An operand as one value of the IR. That of an aggregate is its address.
    fn value(&mut self, id: Id) -> Result<Value> {
        let (ty, item) = self.item(id)?;
        match item {
            Item::Value(value) | Item::Aggregate(Some(value)) => Ok(value),
            Item::Pointer(pointer) => Ok(pointer.address),
            Item::Aggregate(None) => self.copy_of(None, &ty),
            Item::Input(input, component) => self.input_address(input, component),
            Item::SampledImage { .. } => Err(unsupported!("the sampled image %{id} is passed on or stored")),
        }
    }

    fn typed(&mut self, id: Id, ty: impl Into<ValueType>) -> Result<Value> {
        let value = self.value(id)?;
        let value = self.builder.coerce(value, ty)?;
        self.extend_odd_integer(id, value)
    }

    /// Several operands of one type.
    fn all_typed<const N: usize>(&mut self, operation: &Operation<'_>, ty: ValueType) -> Result<[Value; N]> {
        let mut values = [Value::new(0); N];
        for (at, value) in values.iter_mut().enumerate() {
            *value = self.typed(operation.operand(at)?, ty)?;
        }
        Ok(values)
    }

    /// An integer or a vector of them, of any size.
    fn integer(&mut self, id: Id, is_signed: bool) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.builder.ty(value).scalar().is_some_and(Scalar::is_integer), "%{id} is not an integer");
        let value = self.builder.resigned(value, is_signed);
        self.extend_odd_integer(id, value)
    }

    /// A scalar integer of any size, converted to one type.
    fn integer_as(&mut self, id: Id, scalar: Scalar) -> Result<Value> {
        let value = self.integer(id, scalar.is_signed())?;
        ensure!(self.builder.ty(value).width() == 1, "%{id} is not a scalar");
        Ok(self.builder.cast(value, scalar))
    }

    fn float(&mut self, id: Id) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.builder.ty(value).scalar().is_some_and(Scalar::is_float), "%{id} is not a float");
        Ok(value)
    }

    fn pointer(&mut self, id: Id) -> Result<(Rc<Type>, Pointer)> {
        match self.item(id)? {
            (ty, Item::Pointer(pointer)) => Ok((ty, pointer)),
            (ty, Item::Input(input, component)) => {
                Ok((ty, Pointer::to(self.input_address(input, component)?)))
            }
            _ => Err(invalid!("%{id} is not a pointer")),
        }
    }

    /// Translates an instruction that is neither a phi nor a terminator.
    fn instruction(&mut self, it: Instruction<'_>) -> Result {
        let op = it.op().ok_or_else(|| it.unsupported())?;
        match op {
            Op::Store => return self.store(it),
            Op::CopyMemory | Op::CopyMemorySized => return self.copy_memory(op, it),
            Op::LifetimeStart => return self.start_lifetime(it),
            Op::AtomicStore | Op::AtomicFlagClear => return self.atomic_store(op, it),
            Op::ControlBarrier => return self.barrier(it),
            Op::MemoryBarrier => return self.fence(it),
            Op::GroupWaitEvents => return self.wait_for_events(it),
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                return self.block_write(op, it);
            }
            Op::ImageWrite => return self.write_image(it),
            Op::LoopMerge => return self.loop_hint(it),
            Op::SelectionMerge
            | Op::LoopControlINTEL
            | Op::LifetimeStop
            | Op::AssumeTrueKHR
            | Op::UntypedPrefetchKHR
            | Op::SubgroupBlockPrefetchINTEL => return Ok(()),
            _ => {}
        }
        let translate = family(op).ok_or_else(|| it.unsupported())?;
        let operation = Operation { op, it, id: it.word(1)?, ty: self.reader.ty(it.word(0)?)?, first: 2 };
        operation.check_odd_integer()?;
        let Some(item) = translate(self, &operation)? else { return Ok(()) };
        self.define(operation.id, operation.ty, item)
    }

    fn define(&mut self, id: Id, ty: Rc<Type>, item: Item) -> Result {
        let fits = match (&item, &ty.kind) {
            (Item::Pointer(_) | Item::Input(..), kind) => matches!(kind, Kind::Pointer(..)),
            (Item::Aggregate(_), _) => ty.is_aggregate(),
            (Item::SampledImage { .. }, kind) => matches!(kind, Kind::SampledImage(_)),
            (&Item::Value(value), _) => {
                let expected = ty.value_type();
                expected.scalar().is_some() && differ_only_in_sign(self.builder.ty(value), expected)
            }
        };
        ensure!(fits, "the result does not have the type %{}", ty.id);
        let item = match (item, ty.odd_bits) {
            (Item::Value(value), Some(bits)) => {
                Item::Value(self.builder.binary_with(BinaryOp::And, value, (1 << bits) - 1))
            }
            (item, _) => item,
        };
        ensure!(self.items.insert(id, (ty, item)).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn extended(&mut self, operation: &Operation<'_>) -> Result<Option<Item>> {
        let set = operation.operand(0)?;
        if self.reader.index.set(set) != InstructionSet::OpenCl {
            let name = self.reader.index.definition(set)?.string(1);
            return Err(unsupported!("the device does not have the instruction set `{name}`"));
        }
        let arguments = Operation { ty: operation.ty.clone(), first: 4, ..*operation };
        Ok(self.opencl_std(operation.operand(1)?, &arguments)?.map(Item::Value))
    }
}

/// The item for a value of the IR that has a given type.
fn wrap(ty: &Type, value: Value) -> Item {
    match ty.kind {
        Kind::Pointer(..) => Item::Pointer(Pointer::to(value)),
        Kind::Array(..) | Kind::Struct(_) => Item::Aggregate(Some(value)),
        _ => Item::Value(value),
    }
}

type Translate = fn(&mut Body<'_, '_>, &Operation<'_>) -> Result<Option<Item>>;

/// What translates an instruction that has a result. It gives nothing if that is void.
fn family(op: Op) -> Option<Translate> {
    use Op::*;
    macro_rules! by {
        (item $method:ident) => {
            |body, operation| body.$method(operation).map(Some)
        };
        ($method:ident) => {
            |body, operation| Ok(Some(wrap(&operation.ty, body.$method(operation)?)))
        };
    }
    Some(match op {
        Undef => |body, it| {
            body.materialise(it.id, &it.ty, crate::reader::constants::Constant::Undefined).map(Some)
        },
        CopyObject | ExpectKHR | ArithmeticFenceEXT | CopyLogical => by!(item copy_object),
        ExtInst => |body, operation| body.extended(operation),
        FunctionCall => |body, operation| body.call(operation),
        Variable | UntypedVariableKHR => by!(variable),
        Load => by!(load),
        AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => {
            by!(item access_chain)
        }
        PtrCastToGeneric
        | GenericCastToPtr
        | PtrCastToCrossWorkgroupALTERA
        | CrossWorkgroupCastToPtrALTERA => {
            by!(item copy_object)
        }
        Bitcast => by!(item bitcast),
        GenericCastToPtrExplicit
        | GenericPtrMemSemantics
        | ConvertPtrToU
        | ConvertUToPtr
        | PtrEqual
        | PtrNotEqual
        | PtrDiff
        | SizeOf => by!(pointer_operation),
        VectorExtractDynamic | VectorInsertDynamic | VectorShuffle => by!(vector_operation),
        CompositeConstruct => by!(construct),
        CompositeExtract => by!(extract),
        CompositeInsert => by!(insert),
        Select => by!(select),
        ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert
        | SatConvertSToU | SatConvertUToS | QuantizeToF16 => by!(convert),
        SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | ShiftRightLogical
        | ShiftRightArithmetic | ShiftLeftLogical | BitwiseOr | BitwiseXor | BitwiseAnd | Not | BitCount
        | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract => by!(integer_operation),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => by!(wide_operation),
        SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => by!(integer_dot),
        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod | VectorTimesScalar | Dot | FmaKHR => {
            by!(float_operation)
        }
        Any | All | LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => by!(logical),
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual
        | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual => by!(compare_integers),
        IsNan
        | IsInf
        | IsFinite
        | IsNormal
        | SignBitSet
        | LessOrGreater
        | Ordered
        | Unordered
        | FOrdEqual
        | FUnordEqual
        | FOrdNotEqual
        | FUnordNotEqual
        | FOrdLessThan
        | FUnordLessThan
        | FOrdGreaterThan
        | FUnordGreaterThan
        | FOrdLessThanEqual
        | FUnordLessThanEqual
        | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual => by!(test_floats),
        AtomicLoad
        | AtomicExchange
        | AtomicCompareExchange
        | AtomicCompareExchangeWeak
        | AtomicIIncrement
        | AtomicIDecrement
        | AtomicIAdd
        | AtomicISub
        | AtomicSMin
        | AtomicUMin
        | AtomicSMax
        | AtomicUMax
        | AtomicAnd
        | AtomicOr
        | AtomicXor
        | AtomicFlagTestAndSet
        | AtomicFAddEXT
        | AtomicFMinEXT
        | AtomicFMaxEXT => by!(atomic),
        GroupAsyncCopy | UntypedGroupAsyncCopyKHR => by!(async_copy),
        GroupAll | GroupAny | GroupBroadcast => by!(group_function),
        _ if groups::reduction(op).is_some() => by!(group_arithmetic),
        _ if groups::sub_group_function(op).is_some() => by!(sub_group),
        SampledImage => by!(item sampled_image),
        Image => by!(image_of),
        ImageSampleExplicitLod | ImageRead | ImageFetch => by!(read_image),
        ImageQueryFormat | ImageQueryOrder | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels
        | ImageQuerySamples => by!(query_image),
        _ => return None,
    })
}
