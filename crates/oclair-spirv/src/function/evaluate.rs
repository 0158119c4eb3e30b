//! `OpSpecConstantOp`: its operation is translated as any other, and the IR's evaluator then gives the result.

use oclair_ir::eval::{self, Components};
use oclair_ir::{self as ir, GlobalId, Op, Scalar, Value};

use super::{Body, Item, Survey};
use crate::binary::Instruction;
use crate::error::{Result, unsupported};
use crate::reader::Reader;
use crate::reader::constants::Constant;

/// Numbers, which for an address count from the start of a global.
#[derive(Clone)]
struct Known {
    global: Option<GlobalId>,
    bits: Components,
}

impl Reader<'_> {
    pub fn evaluate(&mut self, it: Instruction<'_>) -> Result<Constant> {
        let span = self.span_without_line("");
        let function = self.empty_function(span);
        let mut body = Body::new(self, function, Survey::default());
        body.instruction(it)?;
        let (function, mut known) = (&body.builder.function, Vec::new());
        // Each operand comes before its use.
        for instruction in function.instructions.values() {
            known.push(step(function, instruction, &known).filter(|_| function.blocks.len() == 1));
        }
        let of = |value: Value| known[value.index()].clone();
        let constant = match body.items.remove(&it.word(1)?).map(|(_, item)| item) {
            Some(Item::Input(input, None)) => Some(Constant::Input(input, None)),
            Some(Item::Input(input, Some(at))) => of(at).map(|at| Constant::Input(input, Some(at.bits[0]))),
            Some(Item::Value(value) | Item::Pointer(super::Pointer { address: value, .. })) => {
                of(value).map(|Known { global, bits }| match global {
                    Some(global) => Constant::Address(global, bits[0] as i64),
                    None => Constant::Bits(bits),
                })
            }
            _ => None,
        };
        constant.ok_or_else(|| unsupported!("{it} cannot be evaluated as a specialisation constant"))
    }
}

/// It runs before the verifier, so it gives nothing for operands of the wrong width.
fn step(function: &ir::Function, instruction: &ir::Instruction, known: &[Option<Known>]) -> Option<Known> {
    let scalar_of = |value: Value| function.instructions[value].ty.scalar().unwrap_or(Scalar::ULong);
    let (scalar, width) = (instruction.ty.scalar().unwrap_or(Scalar::ULong), instruction.ty.width());
    let any = |value: Value| known[value.index()].as_ref();
    let number = |value: Value| any(value).filter(|it| it.global.is_none()).map(|it| &it.bits);
    let pairs = |a: Value, b: Value| Some(number(a)?.iter().copied().zip(number(b)?.iter().copied()));
    let moved = |pointer: Value, distance: u64| {
        let Known { global, bits } = any(pointer)?;
        Some(Known { global: *global, bits: [bits[0].wrapping_add(distance)][..].into() })
    };
    let bits: Components = match instruction.op {
        Op::GlobalAddress(global) => return Some(Known { global: Some(global), bits: [0][..].into() }),
        Op::Member(pointer, offset) => return moved(pointer, offset),
        Op::Narrow(pointer, _) => return moved(pointer, 0),
        Op::Index { pointer, index, stride } => {
            let index = eval::integer_value(scalar_of(index), number(index)?[0]) as i64;
            return moved(pointer, index.wrapping_mul(stride) as u64);
        }
        Op::Convert { value, .. } if any(value)?.global.is_some() => {
            return moved(value, 0).filter(|_| scalar == Scalar::ULong && width == 1);
        }
        Op::Select { condition, then, otherwise } if number(condition)?.len() == 1 => {
            return any(if number(condition)?[0] != 0 { then } else { otherwise }).cloned();
        }
        Op::Select { condition, then, otherwise } => {
            let choices = number(condition)?.iter().zip(pairs(then, otherwise)?);
            choices.map(|(&holds, (a, b))| if holds != 0 { a } else { b }).collect()
        }
        Op::Constant(bits) => std::iter::repeat_n(bits, width.into()).collect(),
        Op::Unary(op, a) => number(a)?.iter().map(|&a| eval::unary(op, scalar, a)).collect(),
        Op::Binary(op, a, b) => pairs(a, b)?.map(|(a, b)| eval::binary(op, scalar, a, b)).collect(),
        Op::Compare(comparison, a, b) => {
            pairs(a, b)?.map(|(x, y)| eval::compare(comparison, scalar_of(a), x, y).into()).collect()
        }
        Op::Convert { value, rounding, saturate } => {
            let convert = |&bits: &u64| eval::convert(scalar_of(value), scalar, rounding, saturate, bits);
            number(value)?.iter().map(convert).collect()
        }
        Op::Bitcast(value) => eval::bitcast(scalar_of(value), scalar, width, number(value)?),
        Op::Compose(ref parts) => parts
            .iter()
            .map(|&part| number(part))
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
            .copied()
            .collect(),
        Op::Swizzle(value, ref picks) => {
            picks.iter().map(|&pick| number(value)?.get(usize::from(pick)).copied()).collect::<Option<_>>()?
        }
        _ => return None,
    };
    (bits.len() == width.into() && width > 0).then_some(Known { global: None, bits })
}
