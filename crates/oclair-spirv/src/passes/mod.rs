//! Takes out the accesses that LLVM has added to those of the source, so that the checkers do not judge them.

mod components;
mod speculation;

use oclair_ir::{Function, GlobalId, Module, Op, Value, VariableId, eval};
use rustc_hash::FxHashSet;

use crate::builder::Builder;

/// What the translation has noted about some values.
#[derive(Default)]
pub struct Marks {
    /// The zeros that stand for `OpUndef`.
    pub undefined: FxHashSet<Value>,
    /// The results of `OpVectorShuffle`.
    pub shuffles: FxHashSet<Value>,
    /// The loads of which the source itself asks for every component.
    pub whole_accesses: FxHashSet<Value>,
    /// The stores that only keep a value for the debugger.
    pub mirrors: FxHashSet<Value>,
    /// The variables that stand for phis.
    pub phis: FxHashSet<VariableId>,
}

pub fn run(mut builder: Builder, marks: &Marks, is_optimised: bool, module: &mut Module) -> Function {
    if is_optimised {
        speculation::defer_loads(&mut builder, marks, module);
    }
    components::narrow_accesses(&mut builder, marks);
    builder.function
}

/// The variable whose address a pointer is.
pub fn variable_at(function: &Function, pointer: Value) -> Option<VariableId> {
    if let Op::VariableAddress(variable) = function.instructions[pointer].op { Some(variable) } else { None }
}

/// The global and the offset that a pointer is known to lead to.
pub fn global_at(function: &Function, mut pointer: Value) -> Option<(GlobalId, u64)> {
    let mut offset = 0u64;
    loop {
        let (start, distance) = match function.instructions[pointer].op {
            Op::GlobalAddress(global) => return Some((global, offset)),
            Op::Member(start, distance) => (start, distance),
            Op::Index { pointer: start, index, stride } => {
                let index = &function.instructions[index];
                let Op::Constant(bits) = index.op else { return None };
                (start, (eval::integer_value(index.ty.scalar()?, bits) as i64).wrapping_mul(stride) as u64)
            }
            _ => return None,
        };
        (pointer, offset) = (start, offset.wrapping_add(distance));
    }
}

/// Makes each block's list of instructions anew. `visit` appends what is to take the place of an instruction.
fn rewrite(builder: &mut Builder, mut visit: impl FnMut(&mut Builder, Value)) {
    for block in builder.function.blocks.ids() {
        builder.block = block;
        for value in std::mem::take(&mut builder.function.blocks[block].instructions) {
            builder.span = builder.function.instructions[value].span;
            visit(builder, value);
        }
    }
}

fn keep(builder: &mut Builder, value: Value) {
    builder.function.blocks[builder.block].instructions.push(value);
}
