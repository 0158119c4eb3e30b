//! Lowers one IR instruction or terminator.

use oclair_ir::{self as ir, BinaryOp, Comparison, Scalar, ValueType};
use smallvec::smallvec;

use super::inline::Frame;
use super::memory::Pointer;
use super::variable::Storage;
use super::{LowerError, Lowerer, component_types};
use crate::builtins::{self, Components};
use crate::ssa::*;

impl<'a> Lowerer<'a> {
    pub(super) fn terminator(&mut self, frame: &Frame<'_>, block: &ir::Block, targets: &[BlockId]) {
        let site = self.site(frame, block.span);
        if let (true, Some(condition), [_, _, ..]) =
            (self.spec.tracks_uninit, block.terminator.operand(), targets)
        {
            let always = self.builder.bits(Scalar::Bool, 1);
            self.builder.effect(Op::BranchUse(site), &[frame.values[condition][0], always]);
        }
        let site = Some(site);
        match &block.terminator {
            ir::Terminator::Jump(_) => self.builder.jump(targets[0], site),
            ir::Terminator::Branch { condition, .. } => {
                for (edge, &target) in
                    self.builder.branch(frame.values[*condition][0], site).into_iter().zip(targets)
                {
                    self.builder.block = edge;
                    self.builder.jump(target, site);
                }
            }
            ir::Terminator::Switch { selector, cases, .. } => {
                let mut sorted: Vec<_> =
                    cases.iter().zip(targets).map(|(case, &target)| (case.0, target)).collect();
                sorted.sort_unstable();
                self.builder.switch(frame.values[*selector][0], &sorted, targets[cases.len()], site);
            }
            ir::Terminator::Return(value) => {
                for (&variable, component) in
                    frame.call.result.iter().zip(value.iter().flat_map(|&value| &frame.values[value]))
                {
                    self.builder.set(variable, component.node);
                }
                self.builder.jump(frame.call.after, site);
            }
            ir::Terminator::Unreachable => {
                let (always, site) = (self.builder.bits(Scalar::Bool, 1), self.site(frame, block.span));
                self.builder.effect(Op::Check(Defect::Unreachable, site), &[always]);
            }
        }
    }

    pub(super) fn instruction(
        &mut self,
        frame: &mut Frame<'a>,
        value: ir::Value,
    ) -> Result<Components, LowerError> {
        let ir::Instruction { op, ty, span } = &frame.function.instructions[value];
        let scalar = ty.scalar().unwrap_or(Scalar::ULong);
        let is_pointer = |value: ir::Value| frame.function.instructions[value].ty == ValueType::Pointer;
        let values = &frame.values;
        Ok(match *op {
            ir::Op::Constant(_) if *ty == ValueType::Pointer => self.start_of(Mir::NULL).into(),
            ir::Op::Constant(bits) => smallvec![self.builder.bits(scalar, bits); ty.width().into()],
            ir::Op::Uninitialised => self.uninit(*ty, Object::Expression(*span)),
            ir::Op::Parameter(position) => frame.call.arguments[position as usize].clone(),
            ir::Op::VariableAddress(variable) => match self.storage(frame, variable) {
                Storage::Memory(region) => self.start_of(region).into(),
                _ => smallvec![],
            },
            ir::Op::GlobalAddress(global) => {
                let region = self.global(global);
                self.start_of(region).into()
            }
            ir::Op::Statement => {
                self.stop_point(frame, *span)?;
                smallvec![]
            }
            ir::Op::Declare(variable) => {
                self.declare(frame, variable);
                smallvec![]
            }
            ir::Op::Binary(op, a, b) if frame.flushes(a) => {
                let [a, b] = [a, b].map(|operand| self.flushed(&values[operand]));
                let exact: Components =
                    a.iter().zip(&b).map(|(&a, &b)| self.scalar().binary(op, a, b)).collect();
                self.flushed(&exact)
            }
            ir::Op::Compare(comparison, a, b) if frame.flushes(a) => {
                let [a, b] = [a, b].map(|operand| self.flushed(&values[operand]));
                a.iter().zip(&b).map(|(&a, &b)| self.scalar().compare(comparison, a, b)).collect()
            }
            ir::Op::Unary(op, a) => values[a].iter().map(|&a| self.scalar().unary(op, a)).collect(),
            ir::Op::Binary(op, a, b) => {
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !scalar.is_float() {
                    let site = self.site(frame, *span);
                    self.check_divisor(&values[b], site);
                }
                values[a].iter().zip(&values[b]).map(|(&a, &b)| self.scalar().binary(op, a, b)).collect()
            }
            ir::Op::Compare(comparison, a, b) if is_pointer(a) => {
                let [a, b] = [a, b].map(|pointer| self.address_of(Pointer::from(&values[pointer])));
                smallvec![self.scalar().compare(comparison, a, b)]
            }
            ir::Op::Compare(comparison, a, b) => values[a]
                .iter()
                .zip(&values[b])
                .map(|(&a, &b)| self.scalar().compare(comparison, a, b))
                .collect(),
            ir::Op::Select { condition, then, otherwise } => {
                let choices =
                    values[condition].iter().cycle().zip(values[then].iter().zip(&values[otherwise]));
                choices.map(|(&condition, (&a, &b))| self.scalar().select(condition, a, b)).collect()
            }
            ir::Op::Convert { value, .. } if is_pointer(value) => {
                smallvec![self.address_of(Pointer::from(&values[value]))]
            }
            ir::Op::Convert { value, .. } if *ty == ValueType::Pointer => {
                self.pointer_at(values[value][0]).into()
            }
            ir::Op::Convert { value, rounding, saturate } => values[value]
                .iter()
                .map(|&a| builtins::convert(self.scalar(), a, scalar, rounding, saturate))
                .collect(),
            ir::Op::Bitcast(value) => builtins::bitcast(self.scalar(), &values[value], scalar, ty.width()),
            ir::Op::Compose(ref components) => {
                components.iter().flat_map(|&component| values[component].clone()).collect()
            }
            ir::Op::Swizzle(value, ref picks) => {
                picks.iter().map(|&pick| values[value][usize::from(pick)]).collect()
            }
            ir::Op::Index { pointer, index, stride } => {
                let index = self.scalar().resize(values[index][0], Scalar::ULong);
                let distance = self.builder.with_constant(BinaryOp::Mul, index, stride as u64);
                self.advance(Pointer::from(&values[pointer]), distance).into()
            }
            ir::Op::Member(pointer, offset) => {
                self.advance_by(Pointer::from(&values[pointer]), offset).into()
            }
            ir::Op::Narrow(pointer, array) => self.narrow(Pointer::from(&values[pointer]), array).into(),
            ir::Op::Load { pointer, align, volatile } => match frame.registers_at(pointer) {
                Some(components) => components
                    .iter()
                    .zip(component_types(*ty))
                    .map(|(&component, ty)| self.builder.get(component, ty))
                    .collect(),
                None => {
                    let kind = match volatile {
                        true => AccessKind::Volatile,
                        false if frame.function.speculated_loads.contains(&value) => AccessKind::Speculated,
                        false => AccessKind::Plain,
                    };
                    let site = self.site(frame, *span);
                    self.load(Pointer::from(&values[pointer]), *ty, align, kind, site)
                }
            },
            ir::Op::Store { pointer, value, align } => {
                match frame.registers_at(pointer) {
                    Some(components) => {
                        components
                            .iter()
                            .zip(&values[value])
                            .for_each(|(&component, value)| self.builder.set(component, value.node));
                        self.mirror(frame, pointer, value, *span);
                    }
                    None => {
                        let site = self.site(frame, *span);
                        let stored = match is_pointer(value) {
                            true => smallvec![self.address_of(Pointer::from(&values[value]))],
                            false => values[value].clone(),
                        };
                        // Libraries fill their scratch space with dummy values, so their own kernels only pass them on.
                        // SYCL's reductions have none, and store what the user's data adds up to.
                        let shown = &self.module.sources[self.builder.mir.sites[site].span.file];
                        let kind = match shown.kind {
                            ir::SourceKind::Library if !shown.name.ends_with("sycl/reduction.hpp") => {
                                AccessKind::Aggregate
                            }
                            _ => AccessKind::Plain,
                        };
                        self.store(Pointer::from(&values[pointer]), &stored, align, kind, site);
                    }
                }
                smallvec![]
            }
            ir::Op::Copy { to, from, .. } if to == from && !self.spec.keeps_rewrites => smallvec![],
            ir::Op::Copy { to, from, size, align } => {
                let site = self.site(frame, *span);
                let kind = if to == from { AccessKind::Rewrite } else { AccessKind::Aggregate };
                self.copy(
                    Pointer::from(&values[to]),
                    Some(Pointer::from(&values[from])),
                    size,
                    align,
                    kind,
                    site,
                );
                smallvec![]
            }
            ir::Op::Zero { pointer, size, align } => {
                let site = self.site(frame, *span);
                self.copy(Pointer::from(&values[pointer]), None, size, align, AccessKind::Aggregate, site);
                smallvec![]
            }
            ir::Op::Call(function, ref arguments) => {
                let site = self.site(frame, *span);
                self.call(
                    function,
                    arguments.iter().map(|&argument| values[argument].clone()).collect(),
                    site,
                )
            }
            ir::Op::Builtin(builtin, ref arguments) => {
                let site = self.site(frame, *span);
                let types: Vec<_> =
                    arguments.iter().map(|&argument| frame.function.instructions[argument].ty).collect();
                let arguments: Vec<_> = arguments.iter().map(|&argument| values[argument].clone()).collect();
                self.builtin(builtin, &arguments, &types, *ty, site)?
            }
            ir::Op::Assembly(ref assembly, ref operands) => {
                let site = self.site(frame, *span);
                let operands: Vec<_> = operands.iter().map(|&operand| values[operand].clone()).collect();
                self.assembly(assembly, &operands, site).map_err(|instruction| {
                    let place = self.module.sources.get(span.file).map(|file| file.position(span.start));
                    let line = place.map(|place| format!(" on line {}", place.line)).unwrap_or_default();
                    LowerError::Unsupported(format!(
                        "the instruction `{instruction}` in the inline assembly{line}"
                    ))
                })?;
                smallvec![]
            }
        })
    }

    fn check_divisor(&mut self, divisor: &[TypedValue], site: SiteId) {
        let mut any_zero = self.builder.bits(Scalar::Bool, 0);
        for &component in divisor {
            let is_zero = self.builder.compare_with(Comparison::Eq, component, 0);
            any_zero = self.scalar().binary(BinaryOp::Or, any_zero, is_zero);
        }
        self.builder.effect(Op::Check(Defect::DivisionByZero, site), &[any_zero]);
    }
}
