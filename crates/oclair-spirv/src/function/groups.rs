//! The instructions of work-groups and sub-groups.

use oclair_ir::{
    AddressSpace, BinaryOp, Builtin, Collective, Comparison, GroupFn, GroupOperation, Participants,
    Reduction, Scalar, SubGroupFn, Value, ValueType,
};
use spirv::Op;

use super::{Body, Operation};
use crate::binary::{Id, Instruction};
use crate::builder::with_scalar;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::reader::types::Kind;

const BALLOT: ValueType = ValueType::Numeric(Scalar::UInt, 4);
const COORDINATES: ValueType = ValueType::Numeric(Scalar::Int, 2);

/// For a reduction or a scan: how it combines, whether it is signed, and whether the whole group must take part.
pub fn reduction(op: Op) -> Option<(Reduction, bool, bool)> {
    use Op::*;
    let (reduction, uniform): (_, &[Op]) = match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => {
            (Reduction::Add, &[GroupIAdd, GroupFAdd])
        }
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => {
            (Reduction::Mul, &[GroupIMulKHR, GroupFMulKHR])
        }
        GroupSMin | GroupUMin | GroupFMin | GroupNonUniformSMin | GroupNonUniformUMin
        | GroupNonUniformFMin => (Reduction::Min, &[GroupSMin, GroupUMin, GroupFMin]),
        GroupSMax | GroupUMax | GroupFMax | GroupNonUniformSMax | GroupNonUniformUMax
        | GroupNonUniformFMax => (Reduction::Max, &[GroupSMax, GroupUMax, GroupFMax]),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => (Reduction::And, &[GroupBitwiseAndKHR]),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => (Reduction::Or, &[GroupBitwiseOrKHR]),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => (Reduction::Xor, &[GroupBitwiseXorKHR]),
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => (Reduction::LogicalAnd, &[GroupLogicalAndKHR]),
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => (Reduction::LogicalOr, &[GroupLogicalOrKHR]),
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => (Reduction::LogicalXor, &[GroupLogicalXorKHR]),
        _ => return None,
    };
    let is_signed = matches!(op, GroupSMin | GroupSMax | GroupNonUniformSMin | GroupNonUniformSMax);
    Some((reduction, is_signed, uniform.contains(&op)))
}

/// The function for an instruction of a sub-group, and whether its first operand is a scope.
pub fn sub_group_function(op: Op) -> Option<(SubGroupFn, bool)> {
    use SubGroupFn::*;
    Some(match op {
        Op::GroupNonUniformElect => (Elect, true),
        Op::GroupNonUniformAll => (NonUniformAll, true),
        Op::GroupNonUniformAny => (NonUniformAny, true),
        Op::GroupNonUniformAllEqual => (NonUniformAllEqual, true),
        Op::GroupNonUniformBroadcast => (NonUniformBroadcast, true),
        Op::GroupNonUniformBroadcastFirst => (BroadcastFirst, true),
        Op::GroupNonUniformBallot => (Ballot, true),
        Op::GroupNonUniformInverseBallot => (InverseBallot, true),
        Op::GroupNonUniformBallotBitExtract => (BallotBitExtract, true),
        Op::GroupNonUniformBallotBitCount => (BallotBitCount, true),
        Op::GroupNonUniformBallotFindLSB => (BallotFindLsb, true),
        Op::GroupNonUniformBallotFindMSB => (BallotFindMsb, true),
        Op::GroupNonUniformShuffle => (Shuffle, true),
        Op::GroupNonUniformShuffleXor => (ShuffleXor, true),
        Op::GroupNonUniformShuffleUp => (ShuffleUp, true),
        Op::GroupNonUniformShuffleDown => (ShuffleDown, true),
        Op::GroupNonUniformRotateKHR => (Rotate, true),
        Op::SubgroupBallotKHR => (Ballot, false),
        Op::SubgroupShuffleINTEL => (IntelShuffle, false),
        Op::SubgroupShuffleXorINTEL => (IntelShuffleXor, false),
        Op::SubgroupShuffleUpINTEL => (IntelShuffleUp, false),
        Op::SubgroupShuffleDownINTEL => (IntelShuffleDown, false),
        Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => (IntelBlockRead, false),
        _ => return None,
    })
}

fn group_operation(number: u32) -> Result<GroupOperation> {
    use GroupOperation::*;
    let known = [Reduce, ScanInclusive, ScanExclusive, ClusteredReduce].get(number as usize).copied();
    known.ok_or_else(|| unsupported!("the device does not have the group operation {number}"))
}

impl Body<'_, '_> {
    /// An operand as a number, since the IR's functions take no `bool` and no pointer.
    fn as_number(&mut self, id: Id) -> Result<Value> {
        let (ty, _) = self.item(id)?;
        let value = self.value(id)?;
        Ok(match ty.kind {
            Kind::Numeric(Scalar::Bool, width) => {
                self.builder.cast(value, ValueType::Numeric(Scalar::Int, width))
            }
            Kind::Numeric(..) => value,
            Kind::Pointer(..) => self.builder.cast(value, Scalar::ULong),
            _ => return Err(invalid!("%{id} is not a number or a vector")),
        })
    }

    /// Undoes [`Self::as_number`].
    fn as_result(&mut self, value: Value, operation: &Operation<'_>) -> Value {
        match operation.ty.kind {
            Kind::Numeric(Scalar::Bool, _) => self.builder.compare_with(Comparison::Ne, value, 0),
            Kind::Pointer(..) => self.builder.cast(value, ValueType::Pointer),
            _ => value,
        }
    }

    /// Calls a function of scalars on each component of its first operand.
    fn on_each(
        &mut self,
        builtin: Builtin,
        vector: Value,
        rest: &[Value],
        result: Option<Scalar>,
    ) -> Result<Value> {
        let ty = self.builder.ty(vector);
        let scalar = result.or(ty.scalar()).unwrap_or(Scalar::Int);
        let mut components = self.builder.components(vector)?;
        for component in &mut components {
            *component = self.builder.builtin(builtin, &[&[*component], rest].concat(), scalar);
        }
        self.builder.compose(&components, with_scalar(ty, scalar))
    }

    pub(super) fn group_function(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (group, value) =
            (self.collective(operation.operand(0)?)?, self.as_number(operation.operand(1)?)?);
        let (function, ids) = match operation.op {
            Op::GroupAll => (GroupFn::All, Default::default()),
            Op::GroupAny => (GroupFn::Any, Default::default()),
            _ => {
                let id = self.integer(operation.operand(2)?, false)?;
                let ty = self.builder.ty(id);
                ensure!(ty.width() <= 3, "a local id has at most three components");
                let scalar = if group == Collective::WorkGroup { Scalar::ULong } else { Scalar::UInt };
                let id = self.builder.cast(id, with_scalar(ty, scalar));
                (GroupFn::Broadcast, self.builder.components(id)?)
            }
        };
        let result = self.on_each(Builtin::Group(function, group), value, &ids, None)?;
        Ok(self.as_result(result, operation))
    }

    pub(super) fn group_arithmetic(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (reduction, is_signed, is_uniform) =
            reduction(operation.op).ok_or_else(|| operation.it.unsupported())?;
        let (group, kind) =
            (self.collective(operation.operand(0)?)?, group_operation(operation.operand(1)?)?);
        ensure!(is_uniform || group == Collective::SubGroup, "only a sub-group has non-uniform instructions");
        let participants = if is_uniform { group.into() } else { Participants::SubGroupNonUniform };
        let value = self.as_number(operation.operand(2)?)?;
        let is_logical =
            matches!(reduction, Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor);
        let value = self.builder.resigned(value, is_signed || is_logical);
        let is_clustered = kind == GroupOperation::ClusteredReduce;
        let size = is_clustered.then(|| self.integer_as(operation.operand(3)?, Scalar::UInt)).transpose()?;
        let builtin = Builtin::GroupArithmetic(participants, kind, reduction);
        let result = self.on_each(builtin, value, size.as_slice(), None)?;
        Ok(self.as_result(result, operation))
    }

    pub(super) fn sub_group(&mut self, operation: &Operation<'_>) -> Result<Value> {
        use SubGroupFn::*;
        let (mut function, has_scope) =
            sub_group_function(operation.op).ok_or_else(|| operation.it.unsupported())?;
        if has_scope {
            ensure!(
                self.collective(operation.operand(0)?)? == Collective::SubGroup,
                "its scope is not the sub-group"
            );
        }
        let id = |at: usize| operation.operand(at + usize::from(has_scope));
        let (operands, ty): (_, ValueType) = match function {
            Elect => (Vec::new(), Scalar::Int.into()),
            NonUniformAll | NonUniformAny => (vec![self.as_number(id(0)?)?], Scalar::Int.into()),
            NonUniformAllEqual => {
                let value = self.as_number(id(0)?)?;
                let each = self.on_each(Builtin::SubGroup(function), value, &[], Some(Scalar::Int))?;
                let each = self.as_result(each, operation);
                return self.fold(BinaryOp::And, each);
            }
            Ballot => (vec![self.as_number(id(0)?)?], BALLOT),
            InverseBallot => (vec![self.typed(id(0)?, BALLOT)?], Scalar::Int.into()),
            BallotBitExtract => (
                vec![self.typed(id(0)?, BALLOT)?, self.integer_as(id(1)?, Scalar::UInt)?],
                Scalar::Int.into(),
            ),
            BallotBitCount => {
                function = match group_operation(id(0)?)? {
                    GroupOperation::ScanInclusive => BallotInclusiveScan,
                    GroupOperation::ScanExclusive => BallotExclusiveScan,
                    _ => BallotBitCount,
                };
                (vec![self.typed(id(1)?, BALLOT)?], Scalar::UInt.into())
            }
            BallotFindLsb | BallotFindMsb => (vec![self.typed(id(0)?, BALLOT)?], Scalar::UInt.into()),
            IntelBlockRead => {
                (self.block_place(operation.op, operation.operands_from(0))?, operation.integer(false)?)
            }
            _ => {
                let mut operands = vec![self.as_number(id(0)?)?];
                let ty = self.builder.ty(operands[0]);
                if matches!(function, IntelShuffleUp | IntelShuffleDown) {
                    let other = self.as_number(id(1)?)?;
                    operands.push(self.builder.coerce(other, ty)?);
                }
                if function != BroadcastFirst {
                    let index = if function == Rotate { Scalar::Int } else { Scalar::UInt };
                    operands.push(self.integer_as(id(operands.len())?, index)?);
                }
                if let (Rotate, Ok(size)) = (function, id(2)) {
                    function = ClusteredRotate;
                    operands.push(self.integer_as(size, Scalar::UInt)?);
                }
                (operands, ty)
            }
        };
        let mut result = self.builder.builtin(Builtin::SubGroup(function), &operands, ty);
        if ty == Scalar::UInt.into() {
            result = self.builder.cast(result, operation.integer(false)?);
        }
        Ok(self.as_result(result, operation))
    }

    /// The operands that say where a block is: a pointer, or an image and coordinates.
    fn block_place(&mut self, op: Op, operands: &[Id]) -> Result<Vec<Value>> {
        match (op, operands) {
            (Op::SubgroupBlockReadINTEL | Op::SubgroupBlockWriteINTEL, &[pointer, ..]) => {
                Ok(vec![self.pointer(pointer)?.1.address])
            }
            (_, &[image, coordinates, ..]) => {
                Ok(vec![self.image(image)?.0, self.typed(coordinates, COORDINATES)?])
            }
            _ => Err(invalid!("it has too few operands")),
        }
    }

    pub(super) fn block_write(&mut self, op: Op, it: Instruction<'_>) -> Result {
        let mut operands = self.block_place(op, it.operands)?;
        operands.push(self.integer(it.word(operands.len())?, false)?);
        self.builder.builtin(Builtin::SubGroup(SubGroupFn::IntelBlockWrite), &operands, ValueType::Void);
        Ok(())
    }

    /// The stride applies to the global side.
    pub(super) fn async_copy(&mut self, operation: &Operation<'_>) -> Result<Value> {
        ensure!(
            self.collective(operation.operand(0)?)? == Collective::WorkGroup,
            "its scope is not the work-group"
        );
        let ((ty, to), (_, from)) =
            (self.pointer(operation.operand(1)?)?, self.pointer(operation.operand(2)?)?);
        let (size, next) = match operation.op {
            Op::GroupAsyncCopy => (self.reader.pointee(&ty)?.layout.size, 3),
            _ => (self.reader.integer_constant(operation.operand(3)?)?, 4),
        };
        ensure!(size.is_power_of_two() && size <= 128, "its elements are not numbers or vectors");
        let count = self.integer_as(operation.operand(next)?, Scalar::ULong)?;
        let stride = self.integer_as(operation.operand(next + 1)?, Scalar::ULong)?;
        let (event, one) = (
            self.typed(operation.operand(next + 2)?, Scalar::ULong)?,
            self.builder.constant(1, Scalar::ULong),
        );
        let gathers = matches!(ty.kind, Kind::Pointer(AddressSpace::Local, _));
        let (to_stride, from_stride) = if gathers { (one, stride) } else { (stride, one) };
        let operands = [to.address, from.address, count, to_stride, from_stride, event];
        Ok(self.builder.builtin(Builtin::AsyncCopy { element_size: size as u32 }, &operands, Scalar::ULong))
    }

    pub(super) fn wait_for_events(&mut self, it: Instruction<'_>) -> Result {
        let operands = [self.integer_as(it.word(1)?, Scalar::Int)?, self.pointer(it.word(2)?)?.1.address];
        self.builder.builtin(Builtin::WaitEvents, &operands, ValueType::Void);
        Ok(())
    }
}
