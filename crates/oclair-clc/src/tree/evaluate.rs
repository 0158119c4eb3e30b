//! Constant expressions: array lengths, enumerators, case labels and the initial values of static objects.
//!
//! Like clang, this also reads variables that can never change, which C itself does not require.

use std::collections::BTreeMap;

use oclair_ir::eval::{self, Components};
use oclair_ir::{BinaryOp, Comparison, Scalar, ValueType};
use smallvec::{SmallVec, smallvec};

use super::{ExprId, ExprKind, Initializer, ObjectId, Operation, Ty, Unit, fold};
use crate::limits;

/// The value of a constant expression.
#[derive(Clone, Debug)]
pub enum Constant {
    /// A scalar, a vector, or a pointer that was made from a number.
    Number(Components),
    /// An offset in bytes into an object.
    Address(ObjectId, i64),
}

/// The known contents of an object.
#[derive(Clone, Debug, Default)]
pub struct ConstantData {
    /// Its first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// Where it holds pointers, and what they point to.
    pub pointers: BTreeMap<u64, (ObjectId, i64)>,
}

impl ConstantData {
    fn write(&mut self, at: u64, bytes: &[u8]) {
        let (start, end) = (at as usize, at as usize + bytes.len());
        if self.bytes.len() < end {
            self.bytes.resize(end, 0);
        }
        self.bytes[start..end].copy_from_slice(bytes);
    }

    /// The `size` bytes that start at `at`.
    fn slice(&self, at: u64, size: u64) -> ConstantData {
        let bytes = self.bytes.iter().skip(at as usize).take(size as usize).copied().collect();
        let inside = self.pointers.range(at..at + size);
        ConstantData { bytes, pointers: inside.map(|(&place, &target)| (place - at, target)).collect() }
    }
}

impl Unit {
    pub fn evaluate(&self, expr: ExprId) -> Option<Constant> {
        self.value(expr, 0)
    }

    /// The value of a constant expression of an integer type.
    pub fn evaluate_integer(&self, expr: ExprId) -> Option<i128> {
        let scalar = self.types.as_integer(self[expr].ty)?;
        let Constant::Number(bits) = self.evaluate(expr)? else { return None };
        Some(eval::integer_value(scalar, bits[0]))
    }

    /// The bytes that an initialiser gives, or the first of its expressions that is not constant.
    pub fn evaluate_initializer(&self, initializer: &Initializer) -> Result<ConstantData, ExprId> {
        self.initial_data(initializer, 0)
    }

    fn initial_data(&self, initializer: &Initializer, depth: u32) -> Result<ConstantData, ExprId> {
        let mut data = ConstantData::default();
        for &(at, expr) in &initializer.stores {
            self.write(&mut data, at, expr, depth + 1).ok_or(expr)?;
        }
        Ok(data)
    }

    fn write(&self, data: &mut ConstantData, at: u64, expr: ExprId, depth: u32) -> Option<()> {
        let ty = self[expr].ty;
        data.pointers.extract_if(at..at + self.types.size(ty), |_, _| true).for_each(drop);
        if self.types.is_aggregate(ty) {
            let ExprKind::Load(place) = self[expr].kind else { return None };
            let aggregate = self.read(place, ty, depth)?;
            data.write(at, &aggregate.bytes);
            data.pointers.extend(aggregate.pointers.iter().map(|(&place, &target)| (at + place, target)));
            return Some(());
        }
        match self.value(expr, depth)? {
            Constant::Address(target, offset) if self.objects[target].has_one_address() => {
                data.pointers.insert(at, (target, offset));
            }
            Constant::Address(..) => return None,
            Constant::Number(components) => {
                let size = self.scalar_and_width(ty)?.0.bytes();
                for (place, bits) in (at..).step_by(size.into()).zip(components) {
                    data.write(place, &bits.to_le_bytes()[..size.into()]);
                }
            }
        }
        Some(())
    }

    /// The components of a value of this type; a pointer counts as its address.
    fn scalar_and_width(&self, ty: Ty) -> Option<(Scalar, u8)> {
        match self.types.value_type(ty) {
            ValueType::Numeric(scalar, width) => Some((scalar, width)),
            ValueType::Pointer => Some((Scalar::ULong, 1)),
            ValueType::Void => None,
        }
    }

    fn value(&self, expr: ExprId, depth: u32) -> Option<Constant> {
        let depth = Some(depth + 1).filter(|&depth| depth < limits::NESTING)?;
        let ty = self[expr].ty;
        match self[expr].kind {
            ExprKind::Constant(bits) => {
                Some(Constant::Number(smallvec![bits; self.scalar_and_width(ty)?.1.into()]))
            }
            ExprKind::Load(place) => self.load(place, depth),
            ExprKind::Decay(place) | ExprKind::AddressOf(place) => self.address(place, depth),
            ExprKind::Apply(operation, operands) => self.apply(operation, &self[operands], ty, depth),
            ExprKind::LogicalAnd(operands) => self.short_circuit(false, &self[operands], depth),
            ExprKind::LogicalOr(operands) => self.short_circuit(true, &self[operands], depth),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.value(if self.truth(condition, depth)? { then } else { otherwise }, depth)
            }
            ExprKind::Sequence(items) => {
                self[items].iter().try_fold(None, |_, &item| self.value(item, depth).map(Some))?
            }
            _ => None,
        }
    }

    fn truth(&self, expr: ExprId, depth: u32) -> Option<bool> {
        let Constant::Number(bits) = self.value(expr, depth)? else { return None };
        Some(bits[0] != 0)
    }

    /// Returns `decisive` if an operand has that value, and else its opposite.
    fn short_circuit(&self, decisive: bool, operands: &[ExprId], depth: u32) -> Option<Constant> {
        let mut truths = operands.iter().map(|&operand| self.truth(operand, depth));
        let result = truths.find(|&truth| truth != Some(!decisive)).unwrap_or(Some(!decisive))?;
        Some(Constant::Number(smallvec![result.into()]))
    }

    fn apply(&self, operation: Operation, operands: &[ExprId], ty: Ty, depth: u32) -> Option<Constant> {
        use Constant::{Address, Number};
        let values: SmallVec<[Constant; 2]> =
            operands.iter().map(|&operand| self.value(operand, depth)).collect::<Option<_>>()?;
        let (scalar, width) = self.scalar_and_width(ty)?;
        match (operation, &values[..]) {
            (Operation::Offset(stride), [pointer, Number(index)]) => {
                let index = eval::integer_value(self.scalar_and_width(self[operands[1]].ty)?.0, index[0]);
                Some(offset_by(pointer, (index as i64).wrapping_mul(stride)))
            }
            (Operation::Retype | Operation::Convert(..), [address @ Address(..)]) => {
                matches!(scalar, Scalar::Long | Scalar::ULong).then(|| address.clone())
            }
            (Operation::Binary(BinaryOp::Sub), [Address(a, from), Address(b, to)]) if a == b => {
                Some(Number(smallvec![from.wrapping_sub(*to) as u64]))
            }
            (Operation::Compare(op @ (Comparison::Eq | Comparison::Ne)), [Address(..), Number(null)]) => {
                (null[0] == 0).then(|| Number(smallvec![(op == Comparison::Ne).into()]))
            }
            _ => {
                let number = |(value, &operand): (Constant, &ExprId)| match value {
                    Number(components) => Some((self.scalar_and_width(self[operand].ty)?.0, components)),
                    Address(..) => None,
                };
                let numbers: SmallVec<[_; 2]> =
                    values.into_iter().zip(operands).map(number).collect::<Option<_>>()?;
                fold(operation, &numbers, ValueType::Numeric(scalar, width)).map(Number)
            }
        }
    }

    fn address(&self, place: ExprId, depth: u32) -> Option<Constant> {
        let depth = Some(depth + 1).filter(|&depth| depth < limits::NESTING)?;
        match self[place].kind {
            ExprKind::Object(object) => Some(Constant::Address(object, 0)),
            ExprKind::Dereference(pointer) => self.value(pointer, depth),
            ExprKind::Member(base, record, index) => {
                let offset = self.types.record(record).fields[index as usize].offset;
                Some(offset_by(&self.address(base, depth)?, offset as i64))
            }
            _ => None,
        }
    }

    /// The bytes at `place`, if they can never change.
    fn read(&self, place: ExprId, ty: Ty, depth: u32) -> Option<ConstantData> {
        if let ExprKind::CompoundLiteral(_, initializer) = self[place].kind {
            return (depth < limits::NESTING)
                .then(|| self.initial_data(&self.initializers[initializer], depth).ok())?;
        }
        let Constant::Address(object, offset) = self.address(place, depth)? else { return None };
        let object = &self.objects[object];
        let (at, size) = (u64::try_from(offset).ok()?, self.types.size(ty));
        let is_fixed = object.name.is_none() || object.ty.is_read_only() && !object.ty.is_volatile();
        let data = object.data.as_ref().filter(|_| is_fixed && at + size <= self.types.size(object.ty))?;
        Some(data.slice(at, size))
    }

    fn load(&self, place: ExprId, depth: u32) -> Option<Constant> {
        if let ExprKind::Components(vector, selection) = self[place].kind {
            let Constant::Number(all) = self.load(vector, depth)? else { return None };
            let chosen = selection.readable(all.len() as u8).iter().map(|at| all[usize::from(at)]);
            return Some(Constant::Number(chosen.collect()));
        }
        let ty = self[place].ty;
        let (scalar, width) = self.scalar_and_width(ty).filter(|_| !self.types.is_aggregate(ty))?;
        let mut data = self.read(place, ty, depth)?;
        if let Some((&at, &(target, offset))) = data.pointers.first_key_value() {
            return (at == 0 && (scalar.bytes(), width) == (8, 1))
                .then_some(Constant::Address(target, offset));
        }
        data.bytes.resize(self.types.size(ty) as usize, 0);
        Some(Constant::Number(eval::from_le_bytes(scalar, width, &data.bytes)))
    }
}

fn offset_by(pointer: &Constant, bytes: i64) -> Constant {
    match pointer {
        Constant::Number(address) => Constant::Number(smallvec![address[0].wrapping_add_signed(bytes)]),
        Constant::Address(object, offset) => Constant::Address(*object, offset.wrapping_add(bytes)),
    }
}
