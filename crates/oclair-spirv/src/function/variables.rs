//! Private variables, and the names, types and scopes that debug information gives them.

use oclair_ir::{self as ir, AddressSpace, Span, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{FunctionControl, NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::{Body, Item, Operation};
use crate::binary::{Id, Instruction};
use crate::debug::{self, Declaration, Entry};
use crate::error::{Result, ensure};
use crate::index::{Function, Index, InstructionSet, Provenance};
use crate::reader::constants::Constant;
use crate::reader::types::{Kind, Type};

/// What must be known of a function before its first instruction is translated.
#[derive(Default)]
pub struct Survey {
    pub is_optimised: bool,
    /// The function's `DebugFunction`.
    scope: Option<Id>,
    /// The `DebugLocalVariable` of each variable and parameter, and where it is declared.
    described: FxHashMap<Id, (Id, Provenance)>,
}

impl Survey {
    pub fn of(index: &Index<'_>, function: &Function<'_>) -> Self {
        let mut survey = Self { scope: index.descriptions.get(&function.id).copied(), ..Self::default() };
        let parameters: FxHashSet<_> = function.parameters.iter().filter_map(|it| it.get(1)).collect();
        // Each variable and parameter, and each cast of one.
        let mut roots: FxHashMap<_, _> = parameters.iter().map(|&id| (id, id)).collect();
        let mut spills = Vec::new();
        for &(it, provenance) in function.blocks.iter().flat_map(|block| &block.instructions) {
            let root = |id| roots.get(&id).copied();
            match (it.op(), it.operands) {
                (Some(Op::Variable | Op::UntypedVariableKHR), &[_, id, ..]) => _ = roots.insert(id, id),
                (Some(Op::PtrCastToGeneric | Op::Bitcast), &[_, id, from]) => {
                    roots.extend(root(from).map(|it| (id, it)))
                }
                (Some(Op::Store), &[to, value, ..]) => {
                    let is_spill =
                        |(to, value): &(Id, Id)| parameters.contains(value) && !parameters.contains(to);
                    spills.extend(root(to).zip(root(value)).filter(is_spill));
                }
                (Some(Op::ExtInst), &[_, _, set, op, variable, value, ..])
                    if index.set(set) != InstructionSet::OpenCl =>
                {
                    let is_own_parameter =
                        || declaration(index, variable).is_some_and(|it| survey.has_parameter(&it));
                    let describes = |root: &Id| match parameters.contains(root) {
                        true => is_own_parameter(),
                        false => op == DebugOp::DebugDeclare as u32,
                    };
                    if let Some(root) = root(value).filter(describes) {
                        survey.described.entry(root).or_insert((variable, provenance));
                    }
                }
                _ => {}
            }
        }
        for &(variable, parameter) in &spills {
            if let Some(&described) = survey.described.get(&variable) {
                survey.described.entry(parameter).or_insert(described);
            }
        }
        // Without its extension, `optnone` leaves only `noinline` and the variables that hold the parameters.
        let control = FunctionControl::from_bits_retain(function.header.get(2).unwrap_or(0));
        let keeps_parameters = parameters.is_empty() || !spills.is_empty();
        survey.is_optimised = !(control.contains(FunctionControl::OPT_NONE_EXT)
            || control.contains(FunctionControl::DONT_INLINE) && keeps_parameters);
        survey
    }

    fn has_parameter(&self, variable: &Declaration) -> bool {
        variable.is_parameter && Some(variable.scope) == self.scope
    }

    /// What debug information says about a variable or a parameter.
    pub fn declaration(&self, index: &Index<'_>, id: Id) -> Option<(Declaration, Provenance)> {
        let &(variable, provenance) = self.described.get(&id)?;
        Some((declaration(index, variable)?, provenance))
    }
}

fn declaration(index: &Index<'_>, variable: Id) -> Option<Declaration> {
    let mut declaration = Entry::at(index, variable)?.declaration()?;
    // A SYCL kernel's parameters are named after what its lambda captures.
    declaration.name = declaration.name.strip_prefix("_arg_").unwrap_or(&declaration.name).into();
    Some(declaration)
}

pub(super) struct Variables {
    survey: Survey,
    /// Each named variable, with its scope.
    scoped: Vec<(VariableId, Id)>,
    /// The last place of each scope so far, and of the whole function.
    ends: FxHashMap<Id, Span>,
    /// For each variable that an optimiser has put in registers, one that only the debugger reads.
    mirrors: FxHashMap<Id, VariableId>,
    /// How many instructions the IR had when the block was started.
    block_start: usize,
}

impl Variables {
    pub fn new(survey: Survey) -> Self {
        let (scoped, ends, mirrors) = Default::default();
        Self { survey, scoped, ends, mirrors, block_start: 0 }
    }
}

impl Body<'_, '_> {
    pub(super) fn variable(&mut self, operation: &Operation<'_>) -> Result<Value> {
        ensure!(
            matches!(operation.ty.kind, Kind::Pointer(AddressSpace::Private, _)),
            "the variable is not private"
        );
        let (ty, initial) = match operation.op {
            Op::Variable => (self.reader.pointee(&operation.ty)?, operation.operands_from(1)),
            _ => (self.reader.ty(operation.operand(1)?)?, operation.operands_from(2)),
        };
        let address = self.declare(operation.id, &ty);
        if let Some(&initial) = initial.first() {
            self.write(address, &ty, initial, ty.layout.align as u32)?;
        }
        Ok(address)
    }

    /// Makes the uninitialised variable that an id points to.
    pub(super) fn declare(&mut self, id: Id, ty: &Type) -> Value {
        let variable = self.builder.temporary(ty.stored, self.reader.declared_align(id, ty));
        match self.variables.survey.declaration(self.reader.index, id) {
            Some((declaration, provenance)) => self.describe(variable, ty, &declaration, provenance),
            None => {
                let name = self.reader.index.name(id).unwrap_or_default();
                self.builder.function.variables[variable].name = name.trim_end_matches(".addr").into();
            }
        }
        self.builder.effect(ir::Op::Declare(variable));
        self.builder.address(variable)
    }

    fn describe(&mut self, id: VariableId, ty: &Type, declaration: &Declaration, provenance: Provenance) {
        let reader = &mut *self.reader;
        let described = reader.debug_types.get(reader.index, &mut reader.module.types, declaration.ty);
        let is_pointer = matches!(ty.kind, Kind::Pointer(..));
        let referent =
            described.filter(|&it| is_pointer && matches!(reader.module.types[it], ir::Type::Record(_)));
        let line = provenance.line.filter(|it| it.line == declaration.line.line).unwrap_or(declaration.line);
        let variable = &mut self.builder.function.variables[id];
        variable.ty = match referent {
            Some(pointee) => {
                reader.module.types.intern(ir::Type::Pointer { pointee, space: AddressSpace::Private })
            }
            None => reader.source_type(ty, Some(declaration.ty)),
        };
        variable.name.clone_from(&declaration.name);
        variable.is_parameter = self.variables.survey.has_parameter(declaration);
        variable.is_reference = referent.is_some();
        variable.span = reader.span_of(line).unwrap_or(variable.span);
        variable.scope = variable.span;
        self.variables.scoped.push((id, declaration.scope));
    }

    pub(super) fn start_lifetime(&mut self, it: Instruction<'_>) -> Result {
        let (_, pointer) = self.pointer(it.word(0)?)?;
        if let ir::Op::VariableAddress(variable) = *self.builder.op(pointer.address) {
            self.builder.effect(ir::Op::Declare(variable));
        }
        Ok(())
    }

    pub(super) fn start_block(&mut self) {
        self.variables.block_start = self.builder.function.instructions.len();
    }

    pub(super) fn debug_instruction(&mut self, it: Instruction<'_>, provenance: Provenance) {
        let index = self.reader.index;
        let &[_, _, _, op, described, id, expression] = it.operands else { return };
        match declaration(index, described) {
            Some(declaration) if op == DebugOp::DebugValue as u32 => {
                self.mirror(described, &declaration, provenance, id, debug::is_identity(index, expression));
            }
            // A variable has no value each time that its declaration is reached. An optimiser may move the mark.
            Some(declaration) if !self.is_optimised && !declaration.is_parameter => {
                if let Some((_, Item::Pointer(pointer))) = self.items.get(&id)
                    && let ir::Op::VariableAddress(variable) = *self.builder.op(pointer.address)
                    && self.builder.function.variables[variable].name == declaration.name
                {
                    self.builder.effect(ir::Op::Declare(variable));
                }
            }
            _ => {}
        }
    }

    /// Keeps the value of a `DebugValue`, if it is a scalar of the user's own code.
    fn mirror(
        &mut self,
        described: Id,
        declaration: &Declaration,
        provenance: Provenance,
        id: Id,
        is_whole: bool,
    ) {
        if !self.reader.span_of(declaration.line).is_some_and(|span| self.reader.places.is_users(span.file)) {
            return;
        }
        let value = self.mirrored_value(id).filter(|_| is_whole);
        if let (Some((ty, _)), false) = (&value, self.variables.mirrors.contains_key(&described)) {
            let mirror = self.builder.temporary(ty.stored, ty.layout.align);
            self.describe(mirror, ty, declaration, provenance);
            self.variables.mirrors.insert(described, mirror);
        }
        let Some(&mirror) = self.variables.mirrors.get(&described) else { return };
        let own = self.reader.module.types.value_type(self.builder.function.variables[mirror].ty);
        let op = match value.zip(own).and_then(|((_, value), own)| self.builder.coerce(value, own).ok()) {
            Some(value) => ir::Op::Store { pointer: self.builder.address(mirror), value, align: 1 },
            None => ir::Op::Declare(mirror),
        };
        self.marks.mirrors.insert(self.builder.emit(op, ir::ValueType::Void));
    }

    /// A `DebugValue` may name a value that does not dominate it, so only those that surely do are taken.
    fn mirrored_value(&mut self, id: Id) -> Option<(std::rc::Rc<Type>, Value)> {
        if !self.items.contains_key(&id) && matches!(self.reader.constant(id), Ok((_, Constant::Undefined))) {
            return None;
        }
        let (ty, Item::Value(value) | Item::Pointer(super::Pointer { address: value, .. })) =
            self.item(id).ok()?
        else {
            return None;
        };
        let op = self.builder.op(value);
        let dominates = value.index() >= self.variables.block_start || matches!(op, ir::Op::Parameter(_));
        // The address of a variable would keep it out of registers.
        let is_plain = !matches!(op, ir::Op::VariableAddress(_)) && self.builder.ty(value).width() == 1;
        (dominates && is_plain).then_some((ty, value))
    }

    pub(super) fn extend_scopes(&mut self, provenance: Provenance, span: Span) {
        let scopes =
            provenance.scope.into_iter().flat_map(|it| debug::enclosing_scopes(self.reader.index, it));
        for scope in scopes.chain(self.variables.survey.scope) {
            let end = self.variables.ends.entry(scope).or_insert(span);
            *end = self.reader.places.extended(*end, span);
        }
    }

    /// Gives each variable its scope, which runs from its declaration to the last instruction of its block.
    pub(super) fn close_scopes(&mut self) {
        let (places, ends) = (&self.reader.places, &self.variables.ends);
        let close = |start: Span, scope: Option<Id>| {
            scope.and_then(|scope| ends.get(&scope)).map_or(start, |&end| places.extended(start, end))
        };
        let function = &mut self.builder.function;
        for &(variable, scope) in &self.variables.scoped {
            function.variables[variable].scope = close(function.variables[variable].span, Some(scope));
        }
        for instruction in function.instructions.values() {
            if let ir::Op::GlobalAddress(global) = instruction.op
                && let Some(scope) = &mut self.reader.module.globals[global].scope
            {
                *scope = close(*scope, self.variables.survey.scope);
            }
        }
    }
}
