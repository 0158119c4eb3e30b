//! Rewrites the ids in a module when linking moves its parts.

use crate::{Arena, Function, FunctionId, Global, GlobalId, Id, Module, Op, Type, TypeId};

/// Moves everything in `other` to the end of `module`. No symbol is resolved.
pub(super) fn append(mut module: Module, mut other: Module) -> Module {
    let (functions, globals) = (module.functions.len(), module.globals.len());
    rewrite_symbols(&mut other, |id| shift(id, functions), |id| shift(id, globals));
    let files = module.sources.len();
    other.for_each_span(|span| span.file = shift(span.file, files));
    let types = append_types(&mut module, &other);
    for_each_type(&mut other, |ty| *ty = types[ty.index()]);
    for instruction in other.functions.values_mut().flat_map(|function| function.instructions.values_mut()) {
        if let Op::Narrow(_, array) = &mut instruction.op {
            *array = shift(*array, module.inner_arrays.len());
        }
    }
    module.sources.extend(other.sources);
    module.globals.extend(other.globals);
    module.functions.extend(other.functions);
    module.inner_arrays.extend(other.inner_arrays);
    module.kernels.extend(other.kernels);
    module
}

fn shift<T>(id: Id<T>, by: usize) -> Id<T> {
    Id::new(id.index() + by)
}

/// Copies the types of `other`, and gives the new id of each.
fn append_types(module: &mut Module, other: &Module) -> Vec<TypeId> {
    let records = module.types.records.len();
    let mut ids: Vec<TypeId> = Vec::with_capacity(other.types.all().len());
    for &ty in other.types.all().values() {
        ids.push(module.types.intern(match ty {
            Type::Pointer { pointee, space } => Type::Pointer { pointee: ids[pointee.index()], space },
            Type::Array { element, length } => Type::Array { element: ids[element.index()], length },
            Type::Record(record) => Type::Record(shift(record, records)),
            Type::Void | Type::Numeric(..) | Type::Image(..) | Type::Sampler | Type::Event => ty,
        }));
    }
    for mut record in other.types.records.values().cloned() {
        record.members.iter_mut().for_each(|member| member.ty = ids[member.ty.index()]);
        module.types.records.push(record);
    }
    ids
}

fn for_each_type(module: &mut Module, change: impl FnMut(&mut TypeId)) {
    let variables = module.functions.values_mut().flat_map(|function| function.variables.values_mut());
    let parameters = module.kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters);
    (variables.map(|variable| &mut variable.ty))
        .chain(parameters.map(|parameter| &mut parameter.ty))
        .chain(module.globals.values_mut().map(|global| &mut global.ty))
        .chain(module.inner_arrays.values_mut().map(|array| &mut array.ty))
        .for_each(change);
}

fn rewrite_symbols(
    module: &mut Module,
    function: impl Fn(FunctionId) -> FunctionId,
    global: impl Fn(GlobalId) -> GlobalId,
) {
    for instruction in module.functions.values_mut().flat_map(|function| function.instructions.values_mut()) {
        match &mut instruction.op {
            Op::Call(callee, _) => *callee = function(*callee),
            Op::GlobalAddress(target) => *target = global(*target),
            _ => {}
        }
    }
    for relocation in module.globals.values_mut().flat_map(|global| &mut global.relocations) {
        relocation.target = global(relocation.target);
    }
    module.kernels.iter_mut().for_each(|kernel| kernel.function = function(kernel.function));
}

/// Which items of an arena are kept, and which of those replaces each of the others.
pub(super) struct Renumbering<T> {
    targets: Vec<Id<T>>,
    is_kept: Vec<bool>,
}

impl<T> Renumbering<T> {
    /// An item is kept if it is its own target.
    pub fn new(targets: Vec<Id<T>>) -> Self {
        let is_kept = targets.iter().enumerate().map(|(index, target)| target.index() == index).collect();
        Self { targets, is_kept }
    }

    pub fn target(&self, id: Id<T>) -> Id<T> {
        self.targets[id.index()]
    }

    /// Drops an item. Nothing that is kept may use it.
    pub fn remove(&mut self, id: Id<T>) {
        self.is_kept[id.index()] = false;
    }

    /// Removes the dropped items, and gives the new id for each old one.
    fn apply(&self, items: &mut Arena<T>) -> Vec<Id<T>> {
        let mut positions = Vec::with_capacity(self.is_kept.len());
        for (item, &is_kept) in std::mem::take(items).into_iter().zip(&self.is_kept) {
            positions.push(Id::new(items.len()));
            if is_kept {
                items.push(item);
            }
        }
        self.targets.iter().map(|target| positions[target.index()]).collect()
    }
}

/// Removes the dropped functions and globals, and redirects their uses to the replacements.
pub(super) fn compact(module: &mut Module, functions: &Renumbering<Function>, globals: &Renumbering<Global>) {
    if functions.is_kept.contains(&false) || globals.is_kept.contains(&false) {
        let (functions, globals) =
            (functions.apply(&mut module.functions), globals.apply(&mut module.globals));
        rewrite_symbols(module, |id| functions[id.index()], |id| globals[id.index()]);
    }
}
