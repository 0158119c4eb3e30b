//! What the debugger needs in a kernel's code: stop points at statements, and variables that it can find.

use oclair_ir::{self as ir, AddressSpace, Scalar, ValueType};
use smallvec::smallvec;

use super::inline::Frame;
use super::memory::Pointer;
use super::variable::Storage;
use super::{LowerError, Lowerer, component_types};
use crate::builtins::Components;
use crate::ssa::*;

/// A variable of a frame's function, or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Variable(ir::VariableId),
    Global(ir::GlobalId),
}

/// A function that takes the addresses of some objects, and has no call and no loop.
#[derive(Clone, Debug)]
pub struct Expression {
    pub function: ir::FunctionId,
    pub arguments: Vec<Name>,
}

/// A statement to stop at.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    /// What the debugger calls it.
    pub number: u32,
    /// The function that holds the statement.
    pub function: ir::FunctionId,
    /// The span of its [`ir::Op::Statement`], or of a return that has none.
    pub span: ir::Span,
    /// It gives a `bool`.
    pub condition: Option<Expression>,
}

impl Breakpoint {
    pub fn is_at(&self, function: ir::FunctionId, span: ir::Span) -> bool {
        (self.function, self.span) == (function, span)
    }
}

/// Which statements get an [`Op::Statement`].
#[derive(Clone, Copy)]
pub enum StopPoints<'a> {
    None,
    /// All, and each named variable is in private memory. Numbers live there, so that the debugger can change
    /// them. Pointers and handles are only mirrored there, since memory would lose what they came from.
    Every,
    /// Those with a breakpoint, in the lanes where its condition holds.
    At(&'a [Breakpoint]),
}

impl StopPoints<'_> {
    pub(super) fn exposes(self, variable: &ir::Variable) -> bool {
        matches!(self, StopPoints::Every) && !variable.name.is_empty()
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn stop_point(&mut self, frame: &mut Frame<'a>, span: ir::Span) -> Result<(), LowerError> {
        let function = frame.call.function;
        let conditions = match self.stop_points {
            StopPoints::None => return Ok(()),
            StopPoints::Every => vec![None],
            StopPoints::At(all) => {
                all.iter().filter(|it| it.is_at(function, span)).map(|it| it.condition.as_ref()).collect()
            }
        };
        for condition in conditions {
            let site = self.site(frame, span);
            let holds = match condition {
                Some(condition) => self.condition(frame, condition, site)?,
                None => self.builder.bits(Scalar::Bool, 1),
            };
            self.builder.effect(Op::Statement(site), &[holds]);
        }
        Ok(())
    }

    /// A function that ends without a `return` statement stops at its closing brace, where the effect of its last
    /// statement can be seen. The IR has no statement there, since profiles would count it.
    pub(super) fn stop_point_at_end(
        &mut self,
        frame: &mut Frame<'a>,
        block: &ir::Block,
    ) -> Result<(), LowerError> {
        let is_statement = |it: &ir::Instruction| matches!(it.op, ir::Op::Statement) && it.span == block.span;
        match (self.stop_points, &block.terminator) {
            (StopPoints::Every | StopPoints::At(_), ir::Terminator::Return(_))
                if !frame.function.instructions.values().any(is_statement) =>
            {
                self.stop_point(frame, block.span)
            }
            _ => Ok(()),
        }
    }

    fn condition(
        &mut self,
        frame: &mut Frame<'a>,
        condition: &Expression,
        site: SiteId,
    ) -> Result<TypedValue, LowerError> {
        let arguments = condition.arguments.iter().map(|&name| self.pointer_to(frame, name, site)).collect();
        let holds = self.call(condition.function, arguments, site)[0];
        // A condition has a statement of its own, which must get no stop point.
        let (after, stop_points) =
            (self.builder.block, std::mem::replace(&mut self.stop_points, StopPoints::None));
        self.calls.pop().map(|call| self.inline(call)).transpose()?;
        (self.builder.block, self.stop_points) = (after, stop_points);
        Ok(holds)
    }

    /// A variable in registers is copied to memory, which the optimiser then removes.
    fn pointer_to(&mut self, frame: &mut Frame<'a>, name: Name, site: SiteId) -> Components {
        let region = match name {
            Name::Global(global) => self.global(global),
            Name::Variable(id) => match self.storage(frame, id) {
                Storage::Memory(region) => region,
                Storage::Unassigned => Mir::NULL,
                Storage::Registers(parts) => {
                    let variable = &frame.function.variables[id];
                    let ty = self.module.types.value_type(variable.ty).unwrap_or(ValueType::Void);
                    let value = parts
                        .iter()
                        .zip(component_types(ty))
                        .map(|(&part, ty)| self.builder.get(part, ty))
                        .collect();
                    if variable.is_reference {
                        return value;
                    }
                    let copy = Region::new(Object::Variable(frame.call.function, id), AddressSpace::Private)
                        .with_type(variable.ty, &self.module.types);
                    let copy = self.builder.mir.regions.push(copy);
                    self.spill(copy, &value, ty, site);
                    copy
                }
            },
        };
        self.start_of(region).into()
    }

    /// Repeats a store to a variable in its mirror, if it has one.
    pub(super) fn mirror(&mut self, frame: &Frame<'_>, pointer: ir::Value, value: ir::Value, span: ir::Span) {
        if let ir::Op::VariableAddress(variable) = frame.function.instructions[pointer].op
            && let Some(mirror) = frame.mirrors[variable]
        {
            let site = self.site(frame, span);
            self.spill(mirror, &frame.values[value], frame.function.instructions[value].ty, site);
        }
    }

    fn spill(&mut self, region: RegionId, value: &Components, ty: ValueType, site: SiteId) {
        let stored: Components = match ty {
            ValueType::Pointer => smallvec![self.address_of(Pointer::from(value))],
            _ => value.clone(),
        };
        let start = self.start_of(region);
        self.store(start, &stored, 1, AccessKind::Plain, site);
    }
}
