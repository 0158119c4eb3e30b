//! Gives storage to the source's variables and globals.

use oclair_ir::{self as ir, AddressSpace, ValueType};

use super::inline::Frame;
use super::{Lowerer, component_types};
use crate::builtins::Components;
use crate::ssa::*;

/// Where a variable of the source is stored.
#[derive(Clone, Default)]
pub enum Storage {
    #[default]
    Unassigned,
    Registers(Vec<VariableId>),
    Memory(RegionId),
}

impl Lowerer<'_> {
    pub(super) fn global(&mut self, id: ir::GlobalId) -> RegionId {
        let global = &self.module.globals[id];
        let region = Region::new(Object::Global(id), global.space).with_type(global.ty, &self.module.types);
        *self.globals.entry(id).or_insert_with(|| self.builder.mir.regions.push(region))
    }

    /// A pointer that is loaded from memory may lead to a global that the kernel never names.
    pub(super) fn add_reachable_globals(&mut self) {
        if self.builder.mir.nodes.values().any(|node| node.op == Op::FindRegion) {
            for (id, global) in self.module.globals.iter() {
                if global.space != AddressSpace::Local {
                    self.global(id);
                }
            }
        }
    }

    pub(super) fn uninit(&mut self, ty: ValueType, origin: Object) -> Components {
        let op = if self.spec.tracks_uninit { Op::Uninit(origin) } else { Op::Constant(0) };
        component_types(ty).map(|ty| self.builder.value(op, ty, &[])).collect()
    }

    pub(super) fn storage(&mut self, frame: &mut Frame<'_>, id: ir::VariableId) -> Storage {
        if let Storage::Unassigned = frame.storage[id] {
            let (function, ty) = (frame.call.function, frame.function.variables[id].ty);
            let is_debuggable = self.stop_points.exposes(&frame.function.variables[id]);
            let is_in_memory = frame.info.is_in_memory[id]
                || is_debuggable && matches!(self.module.types[ty], ir::Type::Numeric(..));
            let region = Region::new(Object::Variable(function, id), AddressSpace::Private)
                .with_type(ty, &self.module.types);
            frame.storage[id] = match self.module.types.value_type(ty).filter(|_| !is_in_memory) {
                Some(value) => {
                    frame.mirrors[id] = is_debuggable.then(|| self.builder.mir.regions.push(region));
                    let uninit = self.uninit(value, Object::Variable(function, id));
                    Storage::Registers(
                        uninit.iter().map(|component| self.builder.variable(component.node)).collect(),
                    )
                }
                None => Storage::Memory(self.builder.mir.regions.push(region)),
            };
            self.lifetimes.note_variable(&self.module.types, frame, id);
        }
        frame.storage[id].clone()
    }

    pub(super) fn declare(&mut self, frame: &mut Frame<'_>, variable: ir::VariableId) {
        let region = match self.storage(frame, variable) {
            Storage::Registers(components) => {
                components.into_iter().for_each(|component| {
                    self.builder.set(component, self.builder.mir.variables[component].initial)
                });
                frame.mirrors[variable]
            }
            Storage::Memory(region) => Some(region),
            Storage::Unassigned => None,
        };
        if let Some(region) = region.filter(|_| self.spec.tracks_uninit) {
            let region = self.start_of(region).region();
            self.builder.effect(Op::Declare, &[region]);
        }
    }
}

impl Frame<'_> {
    /// The components of the variable that `pointer` is the address of, if it lives in registers.
    pub(super) fn registers_at(&self, pointer: ir::Value) -> Option<&[VariableId]> {
        let ir::Op::VariableAddress(variable) = self.function.instructions[pointer].op else { return None };
        if let Storage::Registers(components) = &self.storage[variable] { Some(components) } else { None }
    }
}
