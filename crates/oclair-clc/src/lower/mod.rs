//! The typed tree to IR. Only what other units or the host can reach is lowered.

mod builder;
mod deferred_warnings;
mod expr;
mod function;
mod place;

use oclair_ir::{self as ir, AddressSpace, Arena, Linkage, Module, Span, ValueType};
use rustc_hash::FxHashMap;

use crate::diagnostics::Diagnostics;
use crate::target::{Dialect, Target};
use crate::token::{Symbol, Symbols};
use crate::tree::{
    Body, ExprId, ExprKind, Function, FunctionId, Kernel, ObjectId, Operation, Qualifiers, Storage, Ty, Unit,
};
use crate::warnings::Warning;
use function::FunctionLowering;

/// Lowers a unit that has no errors, and adds it to `base`.
pub fn lower(
    base: Module,
    unit: &Unit,
    symbols: &Symbols,
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) -> Module {
    let mut lowering = Lowering {
        unit,
        symbols,
        target: dialect.target,
        output: Module { types: unit.types.lowered.clone(), ..base },
        functions: vec![None; unit.functions.len()],
        globals: FxHashMap::default(),
        inner_arrays: FxHashMap::default(),
        pending_functions: Vec::new(),
        pending_globals: Vec::new(),
        too_deep: None,
        flushes_denormals: dialect.options.denorms_are_zero,
    };
    lowering.add_roots(dialect);
    lowering.drain(diagnostics);
    if let Some(span) = lowering.too_deep {
        diagnostics.fatal(span, "this expression nests too deeply");
    }
    deferred_warnings::report_reachable(&unit.deferred_warnings, &lowering.output, diagnostics);
    lowering.output
}

/// The state that all functions of a unit share.
struct Lowering<'unit> {
    unit: &'unit Unit,
    symbols: &'unit Symbols,
    target: &'unit Target,
    output: Module,
    functions: Vec<Option<ir::FunctionId>>,
    globals: FxHashMap<ObjectId, ir::GlobalId>,
    inner_arrays: FxHashMap<(Option<Symbol>, bool, ir::TypeId), ir::InnerArrayId>,
    pending_functions: Vec<(FunctionId, ir::FunctionId)>,
    pending_globals: Vec<(ObjectId, ir::GlobalId)>,
    too_deep: Option<Span>,
    flushes_denormals: bool,
}

impl Lowering<'_> {
    fn add_roots(&mut self, dialect: &Dialect) {
        let unit = self.unit;
        for (id, function) in unit.functions.iter() {
            let Some(body) = &function.body else { continue };
            if let Some(kernel) = &function.kernel {
                self.add_kernel(id, kernel, body, dialect);
            } else if function.is_external && !function.is_static {
                self.function(id, function.span);
            }
        }
        for (id, object) in unit.objects.iter() {
            if object.storage == Storage::Static(Linkage::Exported) {
                self.global(id, object.span);
            }
        }
    }

    fn drain(&mut self, diagnostics: &mut Diagnostics) {
        let unit = self.unit;
        while let Some((id, lowered)) = self.pending_functions.pop() {
            let function = &unit.functions[id];
            match &function.body {
                Some(body) => FunctionLowering::run(self, function, body, lowered),
                None if function.is_static => {
                    let message =
                        format!("static function `{}` is never defined", &self.symbols[function.name]);
                    diagnostics
                        .warning(Warning::UndefinedInternal, function.span, message)
                        .note(self.output.functions[lowered].span, "it is called here");
                }
                None => {}
            }
        }
        while let Some((id, lowered)) = self.pending_globals.pop() {
            let Some(data) = &unit.objects[id].data else { continue };
            let span = unit.objects[id].span;
            let relocate =
                |(&at, &(target, offset))| ir::Relocation { at, target: self.global(target, span), offset };
            self.output.globals[lowered].relocations = data.pointers.iter().map(relocate).collect();
            self.output.globals[lowered].bytes.clone_from(&data.bytes);
            self.fit_flexible_member(lowered);
        }
    }

    /// The values of a flexible member lie past its record, which therefore becomes an array of records.
    fn fit_flexible_member(&mut self, id: ir::GlobalId) {
        let global = &mut self.output.globals[id];
        let pointer_ends = global.relocations.iter().map(|pointer| pointer.at + ir::Layout::POINTER.size);
        let end = pointer_ends.fold(global.bytes.len() as u64, u64::max);
        let length = end.div_ceil(self.output.types.layout(global.ty).size.max(1));
        if length > 1 {
            global.ty = self.output.types.intern(ir::Type::Array { element: global.ty, length });
        }
    }

    fn name(&self, name: Option<Symbol>) -> String {
        name.map_or("", |name| &self.symbols[name]).into()
    }

    fn add_kernel(&mut self, id: FunctionId, kernel: &Kernel, body: &Body, dialect: &Dialect) {
        let parameter = |(&id, type_name): (&ObjectId, &String)| {
            let object = &self.unit.objects[id];
            let pointee = self.unit.types.pointee(object.ty);
            ir::KernelParameter {
                name: self.name(object.name),
                ty: self.unit.types.lower(object.ty),
                type_name: type_name.clone(),
                is_const: pointee.is_some_and(Ty::is_read_only),
                is_volatile: pointee.is_some_and(Ty::is_volatile),
                is_restrict: object.ty.qualifiers.has(Qualifiers::RESTRICT),
                span: object.span,
            }
        };
        let kernel = ir::Kernel {
            name: self.name(Some(self.unit.functions[id].name)),
            symbol: self.name(Some(self.unit.functions[id].name)),
            parameters: body.parameters.iter().zip(&kernel.type_names).map(parameter).collect(),
            function: self.function(id, body.span),
            required_local_size: kernel.required_local_size,
            required_sub_group_size: kernel.required_sub_group_size,
            attributes: kernel.attributes.clone(),
            uniform_groups: dialect.uniform_groups,
            span: body.span,
        };
        self.output.kernels.push(kernel);
    }

    /// The function in the module. Its first use queues its body.
    fn function(&mut self, id: FunctionId, used_at: Span) -> ir::FunctionId {
        if let Some(lowered) = self.functions[id.index()] {
            return lowered;
        }
        let (function, types) = (&self.unit.functions[id], &self.unit.types);
        let signature = types.signature(function.ty);
        let returns_record = types.is_aggregate(signature.result);
        let parameters = signature.parameters.iter().map(|&ty| types.value_type(ty));
        let lowered = self.output.functions.push(ir::Function {
            name: self.name(Some(function.name)),
            symbol: self.link_name(function),
            linkage: match function {
                Function { body: None, .. } => Linkage::Imported,
                Function { is_static: true, .. } => Linkage::Internal,
                Function { is_inline: true, .. } => Linkage::Inline,
                _ => Linkage::Exported,
            },
            parameters: returns_record.then_some(ValueType::Pointer).into_iter().chain(parameters).collect(),
            result: if returns_record { ValueType::Void } else { types.value_type(signature.result) },
            variables: Arena::default(),
            instructions: Arena::default(),
            blocks: Arena::default(),
            flushes_denormals: self.flushes_denormals,
            speculated_loads: Vec::new(),
            hints: ir::Hints::default(),
            span: if function.body.is_some() { function.span } else { used_at },
        });
        self.functions[id.index()] = Some(lowered);
        self.pending_functions.push((id, lowered));
        lowered
    }

    fn link_name(&self, function: &Function) -> String {
        let name = &self.symbols[function.name];
        if function.is_static && function.body.is_none() {
            // No other unit can supply it.
            return format!("static {name}");
        } else if !function.is_overloadable {
            return name.into();
        }
        let parameters = &self.unit.types.signature(function.ty).parameters;
        let shown: Vec<_> = parameters.iter().map(|&ty| self.unit.types.show(ty)).collect();
        format!("{name}({})", shown.join(", "))
    }

    /// The static object in the module. Its first use queues its contents.
    fn global(&mut self, id: ObjectId, used_at: Span) -> ir::GlobalId {
        if let Some(&lowered) = self.globals.get(&id) {
            return lowered;
        }
        let object = &self.unit.objects[id];
        let linkage = if let Storage::Static(linkage) = object.storage { linkage } else { Linkage::Internal };
        let lowered = self.output.globals.push(ir::Global {
            name: self.name(object.name),
            ty: self.unit.types.lower(object.ty),
            align: self.unit.align_of(id),
            space: object.ty.space.unwrap_or(AddressSpace::Constant),
            linkage,
            bytes: Vec::new(),
            relocations: Vec::new(),
            span: if linkage == Linkage::Imported { used_at } else { object.span },
            scope: object.scope,
        });
        self.globals.insert(id, lowered);
        self.pending_globals.push((id, lowered));
        lowered
    }

    fn inner_array(&mut self, array: ExprId, is_row: bool) -> ir::InnerArrayId {
        let (name, ty) = (self.nearest_name(array), self.unit.types.lower(self.unit[array].ty));
        if let Some(&inner) = self.inner_arrays.get(&(name, is_row, ty)) {
            return inner;
        }
        let inner = self.output.inner_arrays.push(ir::InnerArray { name: self.name(name), is_row, ty });
        self.inner_arrays.insert((name, is_row, ty), inner);
        inner
    }

    /// The name of the member or variable that `expr` is, or is reached through.
    fn nearest_name(&self, mut expr: ExprId) -> Option<Symbol> {
        loop {
            expr = match self.unit[expr].kind {
                ExprKind::Object(object) => return self.unit.objects[object].name,
                ExprKind::Member(_, record, index) => {
                    return self.unit.types.record(record).fields[index as usize].name;
                }
                ExprKind::Dereference(inner) | ExprKind::Decay(inner) | ExprKind::Load(inner) => inner,
                ExprKind::Apply(Operation::Offset(_) | Operation::Retype, operands) => self.unit[operands][0],
                _ => return None,
            }
        }
    }
}
