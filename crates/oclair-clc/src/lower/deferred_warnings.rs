//! Warnings that are reported only in reachable code, as in clang: `N ? x / N : 0` is fine where `N` is 0.

use oclair_ir::{BinaryOp, Function, Module, Op, Span};
use rustc_hash::FxHashSet;

use crate::diagnostics::Diagnostics;
use crate::tree::DeferredWarning;
use crate::warnings::Warning;

/// Reports those of the type checker's deferred warnings that control can reach.
pub fn report_reachable(
    deferred_warnings: &[DeferredWarning],
    module: &Module,
    diagnostics: &mut Diagnostics,
) {
    if deferred_warnings.is_empty() {
        return;
    }
    let mut reached = FxHashSet::default();
    for function in module.functions.values().filter(|function| !function.blocks.is_empty()) {
        add_reached(function, &mut reached);
    }
    for deferred in
        deferred_warnings.iter().filter(|deferred| reached.contains(&(deferred.warning, deferred.at.span)))
    {
        diagnostics.policy = deferred.policy;
        diagnostics.warning(deferred.warning, deferred.at, deferred.message);
    }
}

fn add_reached(function: &Function, reached: &mut FxHashSet<(Warning, Span)>) {
    let mut seen = FxHashSet::default();
    let mut pending = vec![Function::ENTRY];
    while let Some(id) = pending.pop() {
        let block = &function.blocks[id];
        pending.extend(block.terminator.successors().into_iter().filter(|&next| seen.insert(next)));
        for instruction in block.instructions.iter().map(|&value| &function.instructions[value]) {
            let warning = match instruction.op {
                Op::Uninitialised => Warning::ReturnType,
                Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                    if matches!(function.instructions[divisor].op, Op::Constant(0)) =>
                {
                    Warning::DivisionByZero
                }
                _ => continue,
            };
            reached.insert((warning, instruction.span));
        }
    }
}
