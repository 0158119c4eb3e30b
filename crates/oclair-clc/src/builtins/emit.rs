//! The instructions that a call of a built-in becomes.

use oclair_ir::{Op, Value, ValueType};

use super::Overload;

/// Appends instructions to the function that is being lowered, with the span of the call.
pub(crate) trait Emitter {
    /// Appends an instruction.
    fn emit(&mut self, op: Op, ty: ValueType) -> Value;

    /// Appends a branch around an instruction without a result, so that it runs only if the `bool` is true.
    fn emit_if(&mut self, condition: Value, op: Op);
}

#[derive(Clone, Debug)]
pub(super) struct Lowering;

impl Overload {
    /// Emits the call, given its converted arguments. Gives its value, unless its result is void.
    pub fn emit(&self, _arguments: &[Value], _out: &mut dyn Emitter) -> Option<Value> {
        None
    }
}
