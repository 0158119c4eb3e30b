//! Evaluates an expression for a stopped work-item, by interpreting its IR with [`eval`].

use oclair_ir::{self as ir, BinaryOp, Builtin, Op, Scalar, Terminator, ValueType, WorkItemFn, eval};

use super::{Byte, Expression, WorkItem};
use oclair_mir::builtins::{self, Components};
use oclair_mir::ssa::{Evaluator, ScalarBuilder, SideTable};

/// The most bytes of one temporary, and of one copy.
const MAX_BYTES: u64 = 1 << 24;

/// Where the expression's own variables lie, each [`MAX_BYTES`] after the one before.
const TEMPORARIES: u64 = 0xffff << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Permission {
    Read,
    Write,
}

/// The bits of each component, unless it is uninitialised. A pointer is its address.
type Value = Vec<Option<u64>>;

struct Evaluation<'w, 'a> {
    item: WorkItem<'w, 'a>,
    function: &'w ir::Function,
    permission: Permission,
    arguments: Vec<u64>,
    values: SideTable<ir::Instruction, Value>,
    temporaries: Vec<Vec<Byte>>,
}

impl WorkItem<'_, '_> {
    /// The bytes of the result of an expression that changes nothing. Its variables are those of the current call
    /// of `function`.
    pub fn evaluate(
        &self,
        module: &ir::Module,
        expression: &Expression,
        function: ir::FunctionId,
    ) -> Result<Vec<Byte>, String> {
        self.run(module, expression, function, Permission::Read)
    }

    pub(super) fn run(
        &self,
        module: &ir::Module,
        expression: &Expression,
        frame: ir::FunctionId,
        permission: Permission,
    ) -> Result<Vec<Byte>, String> {
        let function = &module.functions[expression.function];
        let arguments = expression
            .arguments
            .iter()
            .map(|&name| self.address_of(frame, name))
            .collect::<Result<_, _>>()?;
        let storage = |variable: &ir::Variable| {
            vec![None; module.types.layout(variable.ty).size.min(MAX_BYTES) as usize]
        };
        let temporaries = function.variables.values().map(storage).collect();
        let values = SideTable::default();
        let result =
            Evaluation { item: *self, function, permission, arguments, values, temporaries }.run()?;
        Ok(to_bytes(&result, function.result))
    }

    fn query(&self, function: WorkItemFn, axis: u64) -> u64 {
        use WorkItemFn::*;
        let (range, key, item) = (self.machine.run.range, &self.machine.code.key, self.machine.batch as u64);
        let along = |values: [u64; 3], otherwise| values.get(axis as usize).copied().unwrap_or(otherwise);
        let (size, enqueued) = (key.mir.group_size() as u64, range.local.iter().product::<u64>());
        let (id, width) = (self.id(), u64::from(key.mir.sub_group_size));
        match function {
            WorkDim => range.dimensions.into(),
            GlobalId => along(id, 0),
            LocalId => along(key.mir.local_id(self.machine.batch).map(u64::from), 0),
            GroupId => along(self.machine.group_id(0).map(u64::from), 0),
            GlobalOffset => along(range.offset, 0),
            GlobalSize => along(range.global, 1),
            LocalSize => along(key.mir.local.map(u64::from), 1),
            EnqueuedLocalSize => along(range.local, 1),
            NumGroups => along(range.groups(), 1),
            LocalLinearId => item,
            GlobalLinearId => {
                (0..3).rev().fold(0, |linear, it| linear * range.global[it] + id[it] - range.offset[it])
            }
            MaxSubGroupSize => width.min(enqueued),
            NumSubGroups => size.div_ceil(width),
            EnqueuedNumSubGroups => enqueued.div_ceil(width),
            SubGroupSize => width.min(size - item / width * width),
            SubGroupId => item / width,
            SubGroupLocalId => item % width,
        }
    }
}

fn scalar_of(ty: ValueType) -> Scalar {
    ty.scalar().unwrap_or(Scalar::ULong)
}

fn to_bytes(value: &Value, ty: ValueType) -> Vec<Byte> {
    let bytes =
        |&bits: &Option<u64>| (0..scalar_of(ty).bytes()).map(move |at| bits.map(|it| (it >> (8 * at)) as u8));
    value.iter().flat_map(bytes).collect()
}

fn from_bytes(bytes: &[Byte], scalar: Scalar) -> Value {
    let bits =
        |bytes: &[Byte]| bytes.iter().rev().try_fold(0, |bits, &byte| Some(bits << 8 | u64::from(byte?)));
    let normal = |bits: u64| if scalar == Scalar::Bool { bits.min(1) } else { bits };
    bytes.chunks(scalar.bytes().into()).map(|bytes| bits(bytes).map(normal)).collect()
}

impl Evaluation<'_, '_> {
    fn run(mut self) -> Result<Value, String> {
        let (function, mut block) = (self.function, ir::Function::ENTRY);
        loop {
            for &id in &function.blocks[block].instructions {
                self.values[id] = self.instruction(&function.instructions[id])?;
            }
            block = match function.blocks[block].terminator {
                Terminator::Jump(target) => target,
                Terminator::Branch { condition, then, otherwise } => {
                    if self.known(condition)? != 0 {
                        then
                    } else {
                        otherwise
                    }
                }
                Terminator::Return(value) => {
                    return Ok(value.map(|it| self.values[it].clone()).unwrap_or_default());
                }
                Terminator::Switch { .. } | Terminator::Unreachable => {
                    return Err("the expression has no value".into());
                }
            };
        }
    }

    fn known(&self, value: ir::Value) -> Result<u64, String> {
        self.values[value][0].ok_or_else(|| "the expression depends on an uninitialised value".into())
    }

    fn type_of(&self, value: ir::Value) -> ValueType {
        self.function.instructions[value].ty
    }

    fn instruction(&mut self, instruction: &ir::Instruction) -> Result<Value, String> {
        let (scalar, width) = (scalar_of(instruction.ty), usize::from(instruction.ty.width()));
        let one = |bits| vec![Some(bits)];
        Ok(match instruction.op {
            Op::Constant(bits) => vec![Some(bits); width],
            Op::Uninitialised => vec![None; width],
            Op::Statement | Op::Declare(_) => Vec::new(),
            Op::Parameter(position) => one(self.arguments[position as usize]),
            Op::VariableAddress(variable) => {
                one(TEMPORARIES + variable.index() as u64 % (1 << 24) * MAX_BYTES)
            }
            Op::Select { condition, then, otherwise } => {
                let choices = self.values[then].iter().zip(&self.values[otherwise]);
                let choose = |(&is, (&a, &b)): (&Option<u64>, _)| if is? != 0 { a } else { b };
                self.values[condition].iter().cycle().zip(choices).map(choose).collect()
            }
            Op::Compose(ref parts) => parts.iter().flat_map(|&part| self.values[part].clone()).collect(),
            Op::Swizzle(value, ref picks) => {
                picks.iter().map(|&pick| self.values[value][usize::from(pick)]).collect()
            }
            Op::Index { pointer, index, stride } => {
                let (ty, index) = (scalar_of(self.type_of(index)), self.known(index)?);
                let index = eval::integer_value(ty, index) as i64;
                one(self.known(pointer)?.wrapping_add_signed(index.wrapping_mul(stride)))
            }
            Op::Member(pointer, offset) => one(self.known(pointer)?.wrapping_add(offset)),
            Op::Narrow(pointer, _) => self.values[pointer].clone(),
            Op::Load { pointer, .. } => {
                from_bytes(&self.read(pointer, width as u64 * u64::from(scalar.bytes()))?, scalar)
            }
            Op::Store { pointer, value, .. } => {
                self.write(pointer, &to_bytes(&self.values[value], self.type_of(value)))?
            }
            Op::Copy { to, from, size, .. } => {
                let bytes = self.read(from, size)?;
                self.write(to, &bytes)?
            }
            Op::Zero { pointer, size, .. } => {
                self.write(pointer, &vec![Some(0); size.min(MAX_BYTES) as usize])?
            }
            Op::Builtin(Builtin::WorkItem(function), ref arguments) => {
                let axis = arguments.first().map(|&axis| self.known(axis)).transpose()?;
                one(self.item.query(function, axis.unwrap_or(0)))
            }
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                if !scalar.is_float() && self.values[divisor].contains(&Some(0)) =>
            {
                return Err("division by zero".into());
            }
            _ => self
                .arithmetic(instruction)
                .ok_or("an expression can call only built-in functions that compute a value")?,
        })
    }

    /// The result of a pure operation, or `None` for any other.
    fn arithmetic(&self, instruction: &ir::Instruction) -> Option<Value> {
        let (to, ids) = (scalar_of(instruction.ty), instruction.op.operands());
        let (from, first) = ids.first().map(|&id| (scalar_of(self.type_of(id)), &self.values[id]))?;
        let each = |apply: &dyn Fn(u64) -> u64| first.iter().map(|a| a.map(apply)).collect();
        let each_pair = |apply: &dyn Fn(u64, u64) -> u64| {
            first.iter().zip(&self.values[ids[1]]).map(|(&a, &b)| Some(apply(a?, b?))).collect()
        };
        // Every component of these results depends on every component of the operands.
        let is_initialised = ids.iter().all(|&id| !self.values[id].contains(&None));
        let whole = |bits: &[u64]| bits.iter().map(|&bits| is_initialised.then_some(bits)).collect();
        Some(match instruction.op {
            Op::Unary(op, _) => each(&|a| eval::unary(op, to, a)),
            Op::Binary(op, ..) => each_pair(&|a, b| eval::binary(op, to, a, b)),
            Op::Compare(comparison, ..) => each_pair(&|a, b| eval::compare(comparison, from, a, b).into()),
            Op::Convert { rounding, saturate, .. } => {
                each(&|a| eval::convert(from, to, rounding, saturate, a))
            }
            Op::Bitcast(value) => whole(&eval::bitcast(from, to, instruction.ty.width(), &self.bits(value))),
            Op::Builtin(builtin, _) => whole(&self.builtin(builtin, &ids, to)?),
            _ => return None,
        })
    }

    /// The bits of each component, with zero for one that is uninitialised.
    fn bits(&self, value: ir::Value) -> Vec<u64> {
        self.values[value].iter().map(|bits| bits.unwrap_or(0)).collect()
    }

    /// Lowers a pure built-in as for a kernel, but computes each operation at once.
    fn builtin(&self, builtin: Builtin, arguments: &[ir::Value], result: Scalar) -> Option<Vec<u64>> {
        let mut evaluator = Evaluator::default();
        let constants = |&id: &ir::Value| {
            self.bits(id).into_iter().map(|bits| evaluator.bits(scalar_of(self.type_of(id)), bits)).collect()
        };
        let arguments: Vec<Components> = arguments.iter().map(constants).collect();
        let components = builtins::expand(&mut evaluator, builtin, &arguments, result)?;
        Some(components.iter().map(|&component| evaluator.value(component)).collect())
    }

    fn temporary(&mut self, address: u64, size: usize) -> Option<&mut [Byte]> {
        let distance = address.checked_sub(TEMPORARIES)?;
        self.temporaries
            .get_mut((distance / MAX_BYTES) as usize)?
            .get_mut((distance % MAX_BYTES) as usize..)?
            .get_mut(..size)
    }

    fn read(&mut self, pointer: ir::Value, size: u64) -> Result<Vec<Byte>, String> {
        let (address, item) = (self.known(pointer)?, self.item);
        self.temporary(address, size as usize)
            .map_or_else(|| item.read(address, size as usize), |bytes| Ok(bytes.to_vec()))
    }

    fn write(&mut self, pointer: ir::Value, bytes: &[Byte]) -> Result<Value, String> {
        let (address, item, permission) = (self.known(pointer)?, self.item, self.permission);
        match self.temporary(address, bytes.len()) {
            Some(temporary) => temporary.copy_from_slice(bytes),
            None if permission == Permission::Write => item.write(address, bytes)?,
            None => return Err("only `set` may change a value".into()),
        }
        Ok(Vec::new())
    }
}
