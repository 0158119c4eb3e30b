//! Checks that a module keeps the rules of the IR, so that what runs it may index freely and trust types.

mod dominators;
mod typing;

use dominators::Dominators;
use thiserror::Error;

use crate::{
    AddressSpace, BlockId, Function, Global, Id, Kernel, Layout, Linkage, Module, Scalar, Span, Terminator,
    Type, TypeId, Value, ValueType,
};

/// A broken rule of the IR. It is a fault in whatever made the module, never in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("invalid IR in {place}: {problem}")]
pub struct VerifyError {
    /// The part of the module, such as a function.
    pub place: String,
    /// What is wrong with it.
    pub problem: String,
}

type CheckResult = Result<(), String>;

fn require(holds: bool, problem: &str) -> CheckResult {
    if holds { Ok(()) } else { Err(problem.into()) }
}

/// Checks that ids are in range, that operands have the right types, and that each value is computed before
/// it is used. The module may still have imports. The time is nearly linear in its size.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let at = |kind: &str, name: &str, checked: CheckResult| {
        checked.map_err(|problem| VerifyError { place: format!("{kind} `{name}`"), problem })
    };
    module.check_types().map_err(|problem| VerifyError { place: "the types".into(), problem })?;
    for array in module.inner_arrays.values() {
        let is_array = matches!(module.types.all().get(array.ty), Some(Type::Array { .. }));
        at("inner array", &array.name, require(is_array, "its type is not an array"))?;
    }
    module.globals.values().try_for_each(|global| at("global", &global.name, module.check_global(global)))?;
    for function in module.functions.values() {
        at("function", &function.name, module.check_function(function))?;
    }
    module.kernels.iter().try_for_each(|kernel| at("kernel", &kernel.name, module.check_kernel(kernel)))
}

fn is_width(width: u8) -> bool {
    matches!(width, 1..=4 | 8 | 16)
}

fn is_valid(ty: ValueType) -> bool {
    ty == ValueType::Void || is_width(ty.width())
}

impl Module {
    fn check_span(&self, span: Span) -> CheckResult {
        let fits = |length| span.start <= span.end && span.end as usize <= length;
        require(
            self.sources.get(span.file).is_some_and(|file| fits(file.text.len())),
            "a span is outside the sources",
        )
    }

    fn check_object(&self, ty: TypeId, span: Span) -> CheckResult {
        require(self.types.all().get(ty).is_some(), "a type does not exist")?;
        self.check_span(span)
    }

    fn check_types(&self) -> CheckResult {
        for (id, &ty) in self.types.all().iter() {
            match ty {
                Type::Pointer { pointee: inner, .. } | Type::Array { element: inner, .. } => {
                    require(inner < id, "a type comes before one that it refers to")?;
                }
                Type::Record(record) => {
                    require(self.types.records.get(record).is_some(), "a record does not exist")?
                }
                Type::Numeric(_, width) => require(is_width(width), "a vector has an impossible width")?,
                Type::Void | Type::Image(..) | Type::Sampler | Type::Event => {}
            }
        }
        for record in self.types.records.values() {
            require(record.layout.align.is_power_of_two(), "a record's alignment is not a power of two")?;
            let mut members = record.members.iter();
            require(
                members.all(|member| self.types.all().get(member.ty).is_some()),
                "a member's type does not exist",
            )?;
        }
        Ok(())
    }

    fn check_global(&self, global: &Global) -> CheckResult {
        self.check_object(global.ty, global.span)?;
        let size = self.types.layout(global.ty).size;
        require(
            !matches!(global.space, AddressSpace::Private | AddressSpace::Generic),
            "it is in no shared memory",
        )?;
        require(global.bytes.len() as u64 <= size, "its initial value is larger than its type")?;
        global.relocations.iter().try_for_each(|relocation| {
            require(
                self.globals.get(relocation.target).is_some(),
                "it points to a global that does not exist",
            )?;
            require(relocation.at.saturating_add(Layout::POINTER.size) <= size, "a pointer lies outside it")
        })
    }

    fn check_kernel(&self, kernel: &Kernel) -> CheckResult {
        self.check_span(kernel.span)?;
        let function = self.functions.get(kernel.function).ok_or("its function does not exist")?;
        require(function.linkage != Linkage::Imported, "its function is imported")?;
        kernel.parameters.iter().try_for_each(|parameter| self.check_object(parameter.ty, parameter.span))?;
        let passed = kernel
            .parameters
            .iter()
            .map(|given| self.types.value_type(given.ty).unwrap_or(ValueType::Pointer));
        require(
            passed.eq(function.parameters.iter().copied()),
            "its parameters are not those of its function",
        )
    }

    fn check_function(&self, function: &Function) -> CheckResult {
        self.check_span(function.span)?;
        let is_imported = function.linkage == Linkage::Imported;
        require(
            function.blocks.is_empty() == is_imported,
            "it must have blocks exactly if it is not imported",
        )?;
        require(
            function.parameters.iter().chain([&function.result]).all(|&ty| is_valid(ty)),
            "a type is impossible",
        )?;
        function.variables.values().try_for_each(|variable| self.check_object(variable.ty, variable.span))?;
        if is_imported {
            return Ok(());
        }
        let definitions = Definitions::new(function)?;
        for (id, block) in function.blocks.iter() {
            for (position, &value) in block.instructions.iter().enumerate() {
                let instruction = &function.instructions[value];
                (self.check_span(instruction.span))
                    .and_then(|()| definitions.check_uses(&instruction.op.operands(), id, position))
                    .and_then(|()| {
                        require(typing::is_well_typed(self, function, instruction), "wrong types or ids")
                    })
                    .map_err(|problem| format!("{problem} in `%{} = {instruction}`", value.index()))?;
            }
            (self.check_span(block.span))
                .and_then(|()| {
                    definitions.check_uses(
                        block.terminator.operand().as_slice(),
                        id,
                        block.instructions.len(),
                    )
                })
                .and_then(|()| check_terminator(function, &block.terminator))
                .map_err(|problem| format!("{problem} in `{}` of b{}", block.terminator, id.index()))?;
        }
        Ok(())
    }
}

/// The block and position at which a function defines each of its values.
struct Definitions {
    places: Vec<Option<(BlockId, usize)>>,
    dominators: Dominators,
}

impl Definitions {
    fn new(function: &Function) -> Result<Self, String> {
        let mut places = vec![None; function.instructions.len()];
        for (id, block) in function.blocks.iter() {
            for (position, value) in block.instructions.iter().enumerate() {
                let place = places
                    .get_mut(value.index())
                    .ok_or("a block lists an instruction that does not exist")?;
                require(place.replace((id, position)).is_none(), "an instruction is listed twice")?;
            }
            let targets = Id::new(1)..Id::new(function.blocks.len());
            let successors = block.terminator.successors();
            require(
                successors.iter().all(|to| targets.contains(to)),
                "a jump goes to the entry or to no block",
            )?;
        }
        Ok(Self { places, dominators: Dominators::new(function) })
    }

    fn check_uses(&self, values: &[Value], block: BlockId, position: usize) -> CheckResult {
        values.iter().try_for_each(|value| {
            let (defining_block, at) =
                self.places.get(value.index()).copied().flatten().ok_or("an operand is in no block")?;
            let comes_first = if defining_block == block {
                at < position
            } else {
                self.dominators.dominates(defining_block, block)
            };
            require(
                comes_first || !self.dominators.is_reachable(block),
                "an operand does not dominate its use",
            )
        })
    }
}

fn check_terminator(function: &Function, terminator: &Terminator) -> CheckResult {
    let operand = terminator.operand().map_or(ValueType::Void, |value| function.instructions[value].ty);
    match terminator {
        Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
        Terminator::Branch { .. } => require(operand == Scalar::Bool.into(), "the condition is not a bool"),
        Terminator::Return(_) => {
            require(operand == function.result, "the value has not the function's result type")
        }
        Terminator::Switch { cases, .. } => {
            require(typing::is_index(operand), "the selector is not an integer of 32 or 64 bits")?;
            let mut values: Vec<_> = cases.iter().map(|case| case.0).collect();
            values.sort_unstable();
            require(values.iter().all(|&value| typing::fits(value, operand)), "a case is too wide")?;
            require(values.is_sorted_by(|a, b| a < b), "a case is repeated")
        }
    }
}
