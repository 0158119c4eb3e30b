//! Folds constant integers and needless phis, and gives equal integer expressions one name, so that a comparison of one
//! says something about the other. Floating-point arithmetic is left as it was written.

use oclair_ir::{BinaryOp, Comparison, Scalar, UnaryOp, ValueType, eval};
use rustc_hash::FxHashMap;

use crate::body::{BlockId, Body, Cfg, Instruction, Op, Value, integer_type};

#[derive(Default)]
pub struct Replacements(Vec<Option<Value>>);

impl Replacements {
    pub fn add(&mut self, old: Value, new: Value) {
        self.0.resize(self.0.len().max(old.index() + 1), None);
        self.0[old.index()] = Some(self.resolve(new));
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Some(&Some(next)) = self.0.get(value.index()) {
            value = next;
        }
        value
    }

    pub fn apply_to(&self, instruction: &mut Instruction) {
        instruction.operands.iter_mut().for_each(|operand| *operand = self.resolve(*operand));
    }

    pub fn apply(&self, body: &mut Body, cfg: &Cfg) {
        for &block in &cfg.order {
            let block = &mut body.blocks[block];
            block.instructions.iter().for_each(|&value| self.apply_to(&mut body.instructions[value]));
            block.selector = block.selector.map(|selector| self.resolve(selector));
        }
    }
}

pub fn run(body: &mut Body, cfg: &Cfg) {
    // Only a loop's phi is seen before one of its operands, so only a change to a phi calls for another round.
    let mut is_first = true;
    while round(body, cfg) || is_first {
        is_first = false;
    }
}

/// Returns whether a phi went.
fn round(body: &mut Body, cfg: &Cfg) -> bool {
    let (mut replacements, mut has_removed_phi) = (Replacements::default(), false);
    let mut numbered = FxHashMap::<_, Vec<(BlockId, Value)>>::default();
    for &block in &cfg.order {
        for value in std::mem::take(&mut body.blocks[block].instructions) {
            replacements.apply_to(&mut body.instructions[value]);
            let mut same = fold(body, value);
            let Instruction { op, operands, ty, .. } = &body[value];
            let is_division =
                matches!(op, Op::Binary(_)) && body.as_integer(operands[1]).is_some_and(|it| it != 0);
            if same.is_none()
                && *op != Op::Phi
                && (op.is_pure() || is_division)
                && integer_type(*ty).is_some()
            {
                let equals = numbered.entry((op.clone(), operands.clone(), *ty)).or_default();
                same = equals.iter().rev().take(8).find(|it| cfg.dominates(it.0, block)).map(|it| it.1);
                equals.extend(same.is_none().then_some((block, value)));
            }
            has_removed_phi |= same.is_some() && *op == Op::Phi;
            match same {
                Some(same) => replacements.add(value, same),
                None => body.blocks[block].instructions.push(value),
            }
        }
    }
    replacements.apply(body, cfg);
    has_removed_phi
}

/// An earlier value or a constant that is the same.
fn fold(body: &mut Body, value: Value) -> Option<Value> {
    let Instruction { op, operands, ty, .. } = body[value].clone();
    let first = *operands.first()?;
    let bits = |body: &Body, at: usize| {
        if let Op::Constant(bits) = body[operands[at]].op { Some(bits) } else { None }
    };
    let from = body[first].ty.scalar().filter(|it| !it.is_float());
    let constant = match op {
        Op::Phi => {
            let mut others = operands.iter().copied().filter(|&operand| operand != value);
            let only = others.next()?;
            return others.all(|other| other == only).then_some(only);
        }
        Op::Select => return body.as_integer(first).map(|condition| operands[2 - condition as usize]),
        Op::Convert(..) | Op::Bitcast | Op::Compose if body[first].ty == ty => return Some(first),
        Op::Swizzle(picks) if bits(body, 0).is_none() => return component(body, first, &picks),
        Op::Swizzle(_) => bits(body, 0)?,
        Op::Index(_) => return (bits(body, 1)? == 0).then_some(first),
        Op::Unary(op) => eval::unary(op, from?, bits(body, 0)?),
        Op::Binary(op) => match (bits(body, 0), bits(body, 1)) {
            (_, Some(0)) if matches!(op, BinaryOp::Div | BinaryOp::Rem) => return None,
            (Some(a), Some(b)) => eval::binary(op, from?, a, b),
            _ => return identity(body, op, first, operands[1]),
        },
        Op::Compare(comparison) => match (bits(body, 0), bits(body, 1)?) {
            (Some(a), b) => eval::compare(comparison, from?, a, b).into(),
            (None, 0) if comparison == Comparison::Ne => return widened_bool(body, first),
            _ => return None,
        },
        Op::Convert(rounding, saturates) => match (bits(body, 0), ty.scalar().filter(|it| !it.is_float())?) {
            (Some(bits), to) => eval::convert(from?, to, rounding, saturates, bits),
            (None, Scalar::Bool) => return widened_bool(body, first),
            _ => return None,
        },
        _ => return None,
    };
    Some(body.leaf(Op::Constant(constant), ty))
}

fn identity(body: &Body, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    use BinaryOp::*;
    let is_bool = body[a].ty == ValueType::BOOL;
    match (op, body.as_integer(a), body.as_integer(b)) {
        (Add | Sub | Or | Xor | Shl | Shr, _, Some(0))
        | (Mul | Div, _, Some(1))
        | (Mul | And, Some(0), _) => Some(a),
        (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => Some(b),
        (And, Some(1), _) if is_bool => Some(b),
        _ => None,
    }
}

/// The `bool` that a number was converted from.
fn widened_bool(body: &Body, number: Value) -> Option<Value> {
    let (op, source) = (&body[number].op, *body[number].operands.first()?);
    match op {
        Op::Convert(..) => (body[source].ty.scalar() == Some(Scalar::Bool)).then_some(source),
        Op::Unary(UnaryOp::Neg) if matches!(body[source].op, Op::Convert(..)) => widened_bool(body, source),
        _ => None,
    }
}

/// The scalar that one component of a vector was made from.
fn component(body: &Body, vector: Value, picks: &[u8]) -> Option<Value> {
    let (&[pick], Instruction { op, operands, ty, .. }) = (picks, &body[vector]) else { return None };
    match op {
        _ if ty.width() == 1 => Some(vector),
        Op::Compose if operands.len() == usize::from(ty.width()) => Some(operands[usize::from(pick)]),
        Op::Swizzle(_) if body[operands[0]].ty.width() == 1 => Some(operands[0]),
        _ => None,
    }
}
