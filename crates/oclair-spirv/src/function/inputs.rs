//! The built-in variables, which become calls of the work-item functions.

use oclair_ir::{self as ir, Builtin, Layout, Scalar, SubGroupFn, Value, ValueType, WorkItemFn};
use spirv::BuiltIn;

use super::Body;
use crate::binary::Id;
use crate::error::{Result, ensure, unsupported};
use crate::reader::types::Type;

/// The function for a variable, and the variable's type.
fn function(input: BuiltIn) -> Result<(Builtin, Scalar, u8)> {
    let each_axis = |function| (Builtin::WorkItem(function), Scalar::ULong, 3);
    let scalar = |function, scalar| (Builtin::WorkItem(function), scalar, 1);
    let mask = |function| (Builtin::SubGroup(function), Scalar::UInt, 4);
    Ok(match input {
        BuiltIn::GlobalInvocationId => each_axis(WorkItemFn::GlobalId),
        BuiltIn::LocalInvocationId => each_axis(WorkItemFn::LocalId),
        BuiltIn::WorkgroupId => each_axis(WorkItemFn::GroupId),
        BuiltIn::GlobalSize => each_axis(WorkItemFn::GlobalSize),
        BuiltIn::GlobalOffset => each_axis(WorkItemFn::GlobalOffset),
        BuiltIn::WorkgroupSize => each_axis(WorkItemFn::LocalSize),
        BuiltIn::EnqueuedWorkgroupSize => each_axis(WorkItemFn::EnqueuedLocalSize),
        BuiltIn::NumWorkgroups => each_axis(WorkItemFn::NumGroups),
        BuiltIn::GlobalLinearId => scalar(WorkItemFn::GlobalLinearId, Scalar::ULong),
        BuiltIn::LocalInvocationIndex => scalar(WorkItemFn::LocalLinearId, Scalar::ULong),
        BuiltIn::WorkDim => scalar(WorkItemFn::WorkDim, Scalar::UInt),
        BuiltIn::SubgroupSize => scalar(WorkItemFn::SubGroupSize, Scalar::UInt),
        BuiltIn::SubgroupMaxSize => scalar(WorkItemFn::MaxSubGroupSize, Scalar::UInt),
        BuiltIn::NumSubgroups => scalar(WorkItemFn::NumSubGroups, Scalar::UInt),
        BuiltIn::NumEnqueuedSubgroups => scalar(WorkItemFn::EnqueuedNumSubGroups, Scalar::UInt),
        BuiltIn::SubgroupId => scalar(WorkItemFn::SubGroupId, Scalar::UInt),
        BuiltIn::SubgroupLocalInvocationId => scalar(WorkItemFn::SubGroupLocalId, Scalar::UInt),
        BuiltIn::SubgroupEqMask => mask(SubGroupFn::EqMask),
        BuiltIn::SubgroupGeMask => mask(SubGroupFn::GeMask),
        BuiltIn::SubgroupGtMask => mask(SubGroupFn::GtMask),
        BuiltIn::SubgroupLeMask => mask(SubGroupFn::LeMask),
        BuiltIn::SubgroupLtMask => mask(SubGroupFn::LtMask),
        other => return Err(unsupported!("the device does not have the built-in variable `{other:?}`")),
    })
}

impl Body<'_, '_> {
    fn whole_input(&mut self, input: BuiltIn) -> Result<Value> {
        let (builtin, scalar, width) = function(input)?;
        let ty = ValueType::Numeric(scalar, width);
        if width != 3 {
            return Ok(self.builder.builtin(builtin, &[], ty));
        }
        let axes = [0, 1, 2].map(|axis| {
            let axis = self.builder.uint(axis);
            self.builder.builtin(builtin, &[axis], scalar)
        });
        self.builder.compose(&axes, ty)
    }

    pub(super) fn load_input(
        &mut self,
        input: BuiltIn,
        component: Option<Value>,
        ty: ValueType,
    ) -> Result<Value> {
        let (builtin, scalar, width) = function(input)?;
        let value = if ty.width() == 1 && width > 1 {
            let component = component.unwrap_or_else(|| self.builder.uint(0));
            if width == 3 {
                self.builder.builtin(builtin, &[component], scalar)
            } else {
                let whole = self.whole_input(input)?;
                self.component_at(whole, component)?
            }
        } else {
            let whole = self.whole_input(input)?;
            // LLVM may load three components as four.
            self.builder.swizzle(whole, &Vec::from_iter((0..ty.width()).map(|at| at.min(width - 1))))?
        };
        ensure!(ty.scalar().is_some_and(Scalar::is_integer), "a built-in variable is loaded as a `{ty}`");
        Ok(self.builder.cast(value, ty))
    }

    /// For an access chain into a variable: the component that it leads to, if that is all that it does.
    pub(super) fn input_component(
        &mut self,
        input: BuiltIn,
        start: Option<Value>,
        pointee: &Type,
        has_element: bool,
        indices: &[Id],
    ) -> Result<Option<Value>> {
        let size = u64::from(function(input)?.1.bytes());
        let is_zero = |this: &mut Self, id| this.reader.integer_constant(id) == Ok(0);
        let is_vector = pointee.value_type().width() > 1;
        Ok(match (start, has_element, indices) {
            (None, false, &[index]) if is_vector => Some(self.integer_as(index, Scalar::UInt)?),
            (None, true, &[element, index]) if is_vector && is_zero(self, element) => {
                Some(self.integer_as(index, Scalar::UInt)?)
            }
            (None, true, &[index]) if pointee.layout.size == size => {
                Some(self.integer_as(index, Scalar::UInt)?)
            }
            (None, true, &[index]) => {
                let bytes =
                    self.reader.integer_constant(index).map(|it| it.wrapping_mul(pointee.layout.size));
                bytes
                    .ok()
                    .filter(|bytes| bytes % size == 0)
                    .map(|bytes| self.builder.uint((bytes / size) as u32))
            }
            _ => None,
        })
    }

    /// The address of a copy of a variable, for any other use of a pointer to it.
    pub(super) fn input_address(&mut self, input: BuiltIn, component: Option<Value>) -> Result<Value> {
        let (_, scalar, width) = function(input)?;
        let ty = self.reader.module.types.intern(ir::Type::Numeric(scalar, width));
        let variable = self.builder.temporary(ty, Layout::vector(scalar, width).align);
        let (pointer, value) = (self.builder.address(variable), self.whole_input(input)?);
        self.builder.effect(ir::Op::Store { pointer, value, align: 1 });
        Ok(component.map_or(pointer, |at| self.builder.index(pointer, at, scalar.bytes().into())))
    }
}
