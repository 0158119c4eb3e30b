//! How many of each integer's lowest bits are zero. Unlike a range, that is still known after arithmetic has wrapped.

use oclair_ir::BinaryOp;

use crate::body::{Body, Cfg, Op, Value, integer_type};

const ALL: u32 = 64;

pub fn trailing_zeros(body: &Body, cfg: &Cfg) -> Vec<u32> {
    let initial = |op: &Op| match op {
        Op::Constant(bits) => bits.trailing_zeros(),
        Op::Parameter(_) => 0,
        _ => ALL,
    };
    let mut zeros: Vec<_> = body.instructions.values().map(|instruction| initial(&instruction.op)).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for value in body.values(cfg) {
            let new = of(body, value, &zeros).min(zeros[value.index()]);
            has_changed |= std::mem::replace(&mut zeros[value.index()], new) != new;
        }
    }
    zeros
}

fn of(body: &Body, value: Value, zeros: &[u32]) -> u32 {
    let operands = &body[value].operands;
    let fewest = |operands: &[Value]| operands.iter().map(|it| zeros[it.index()]).min().unwrap_or(0);
    let Some(ty) = integer_type(body[value].ty).filter(|ty| ty.is_integer()) else { return 0 };
    match body[value].op {
        Op::Phi | Op::Convert(_, false) | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or) => {
            let is_integer = |&it: &Value| integer_type(body[it].ty).is_some();
            if operands.iter().all(is_integer) { fewest(operands) } else { 0 }
        }
        Op::Select => fewest(&operands[1..]),
        Op::Binary(BinaryOp::Mul) => fewest(&operands[..1]) + fewest(&operands[1..]),
        Op::Binary(BinaryOp::And) => fewest(&operands[..1]).max(fewest(&operands[1..])),
        Op::Binary(BinaryOp::Shl) => {
            fewest(&operands[..1]) + body.as_integer(operands[1]).map_or(0, |count| count as u32 % ty.bits())
        }
        _ => 0,
    }
}
