//! Inline assembly. Of PTX, the device knows the fences.

use oclair_ir::{Assembly, Scalar, ValueType, fence, memory_order, memory_scope};
use smallvec::smallvec;

use super::Lowerer;
use crate::builtins::Components;
use crate::ssa::*;

impl Lowerer<'_> {
    /// Fails with the name of the first instruction that the device does not know.
    pub(super) fn assembly(
        &mut self,
        assembly: &Assembly,
        operands: &[Components],
        site: SiteId,
    ) -> Result<(), String> {
        for instruction in instructions(&assembly.text) {
            let (order, scope) = as_fence(&instruction).ok_or(instruction)?;
            let operands = [fence::GLOBAL | fence::LOCAL, order, scope];
            let operands = operands.map(|bits| self.builder.bits(Scalar::UInt, bits.into()));
            self.builder.effect(Op::Fence, &operands);
        }
        // No instruction wrote a register, so an output has what was put in its own.
        for (input, value) in assembly.inputs.iter().zip(&operands[assembly.outputs.len()..]) {
            if let Some(output) =
                assembly.tied_output(input).filter(|&at| assembly.outputs[at].ty == input.ty)
            {
                let stored = match input.ty {
                    ValueType::Pointer => smallvec![self.address_of(value.into())],
                    _ => value.clone(),
                };
                self.store((&operands[output]).into(), &stored, 1, AccessKind::Plain, site);
            }
        }
        Ok(())
    }
}

/// The name of each instruction with its modifiers, such as `membar.gl`. One with a guard keeps that too.
fn instructions(text: &str) -> Vec<String> {
    let (mut code, mut rest) = (String::new(), text);
    while let Some((at, end)) = [("//", "\n"), ("/*", "*/")]
        .into_iter()
        .filter_map(|(start, end)| Some((rest.find(start)?, end)))
        .min()
    {
        code.extend([&rest[..at], " "]);
        rest = rest[at + 2..].split_once(end).map_or("", |(_, after)| after);
    }
    code += rest;
    let name = |statement: &str| {
        let mut words = statement
            .split(|c: char| c.is_whitespace() || c == '{' || c == '}')
            .filter(|word| !word.is_empty());
        match words.next()? {
            ".reg" => None,
            guard if guard.starts_with('@') => Some(format!("{guard} {}", words.next()?)),
            name => Some(name.to_owned()),
        }
    };
    code.split(';').filter_map(name).collect()
}

/// The memory order and scope of a `membar` or a `fence`.
fn as_fence(instruction: &str) -> Option<(u32, u32)> {
    let (order, level) = match instruction.split('.').collect::<Vec<_>>()[..] {
        ["membar", "gl"] => (memory_order::SEQ_CST, "gpu"),
        ["membar", level @ ("cta" | "sys")] | ["fence", "sc", level] => (memory_order::SEQ_CST, level),
        ["fence", "acq_rel", level] | ["fence", level] => (memory_order::ACQ_REL, level),
        ["fence", "acquire", level] => (memory_order::ACQUIRE, level),
        ["fence", "release", level] => (memory_order::RELEASE, level),
        _ => return None,
    };
    let scope = match level {
        "cta" => memory_scope::WORK_GROUP,
        "gpu" => memory_scope::DEVICE,
        "sys" => memory_scope::ALL_DEVICES,
        _ => return None,
    };
    Some((order, scope))
}
