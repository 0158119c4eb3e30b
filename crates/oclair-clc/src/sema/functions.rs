//! Declaring and defining functions, and the rules for kernels.

use oclair_ir::{Access, AddressSpace, ImageShape};

use super::{AssignmentContext, Binding, Declaration, StorageClass, TypeChecker};
use crate::Version;
use crate::token::{Location, Symbol};
use crate::tree::{
    ExprId, Function, FunctionId, Object, ObjectId, Qualifiers, Signature, Stmt, Storage, Ty, TypeKind,
};

/// A parameter as it is declared.
#[derive(Debug)]
pub struct Parameter {
    pub name: Option<Symbol>,
    /// With arrays turned into pointers.
    pub ty: Ty,
    pub at: Location,
    /// The typedef or the tag, with its keyword, that its specifiers name.
    pub spelling: Option<(&'static str, Symbol)>,
}

/// The function whose body is being read.
#[derive(Clone, Copy)]
pub struct FunctionState {
    pub name: Symbol,
    result: Ty,
    pub is_kernel: bool,
}

impl TypeChecker<'_> {
    /// The type that a parameter declared as `ty` has.
    pub fn parameter_type(&mut self, ty: Ty, at: Location) -> Ty {
        if let Some(element) = self.unit.types.element(ty) {
            return self.pointer_to(element, at);
        }
        let problem = match self.unit.types.kind(ty) {
            TypeKind::Function(_) => "OpenCL C has no pointers to functions",
            TypeKind::Void => "a parameter cannot be `void`",
            TypeKind::Image(_, Access::ReadWrite) if !self.dialect.read_write_images => {
                "a `read_write` image needs OpenCL C 2.0"
            }
            TypeKind::Image(ImageShape::D3, Access::WriteOnly) if !self.dialect.image_3d_writes => {
                "writing a 3-D image needs `cl_khr_3d_image_writes`"
            }
            _ if self.is_forbidden_half(ty) => "a `half` parameter needs `cl_khr_fp16`",
            _ if ty.space() != AddressSpace::Private => "a parameter cannot have an address space",
            _ => return ty,
        };
        self.bad_type(at, problem)
    }

    pub fn function_returning(&mut self, result: Ty, parameters: &[Parameter], at: Location) -> Ty {
        let result = match self.unit.types.kind(result) {
            TypeKind::Array(..) | TypeKind::Function(_) | TypeKind::Image(..) | TypeKind::Sampler => {
                self.bad_type(at, format!("a function cannot return {}", self.show(result)))
            }
            _ if self.is_forbidden_half(result) => {
                self.bad_type(at, "returning a `half` needs `cl_khr_fp16`")
            }
            _ if result.space.is_some() => {
                self.bad_type(at, "a function's result cannot have an address space")
            }
            _ => result.unqualified(),
        };
        let parameters = parameters.iter().map(|parameter| parameter.ty.unqualified()).collect();
        self.unit.types.function(Signature { result, parameters })
    }

    pub fn declare_function(&mut self, declaration: &Declaration, parameters: &[Parameter]) -> FunctionId {
        let &Declaration { name, at, storage, is_inline, .. } = declaration;
        self.check_function(declaration, parameters);
        let id = self.earlier_declaration(declaration).unwrap_or_else(|| self.new_function(declaration));
        let function = &mut self.unit.functions[id];
        function.is_inline |= is_inline;
        function.is_external |= !is_inline || storage == Some(StorageClass::Extern);
        if declaration.is_kernel {
            function.kernel.get_or_insert_default();
        }
        let attributes = &declaration.attributes;
        match &mut function.kernel {
            Some(kernel) => {
                kernel.required_local_size = attributes.required_local_size.or(kernel.required_local_size);
                kernel.required_sub_group_size =
                    attributes.required_sub_group_size.or(kernel.required_sub_group_size);
                kernel.attributes.retain(|known| !attributes.for_kernel.contains(known));
                kernel.attributes.extend_from_slice(&attributes.for_kernel);
            }
            None if attributes.for_kernel.is_empty() => {}
            None => {
                _ = self
                    .diagnostics
                    .error(at, format!("only a kernel can have `{}`", attributes.for_kernel[0]))
            }
        }
        let latest = self.linked[&name];
        match self.scopes.names.local(name).map(|earlier| earlier.entity) {
            Some(Binding::Function(_)) => self.scopes.names.bind(name, latest, Some(at.span)),
            _ => self.bind_new(name, latest, at),
        }
        id
    }

    fn latest_overload(&self, name: Symbol) -> Option<FunctionId> {
        if let Some(&Binding::Function(id)) = self.linked.get(&name) { Some(id) } else { None }
    }

    /// The function that `declaration` declares again.
    fn earlier_declaration(&mut self, declaration: &Declaration) -> Option<FunctionId> {
        let (functions, types) = (&self.unit.functions, &self.unit.types);
        let overloads =
            || std::iter::successors(self.latest_overload(declaration.name), |&id| functions[id].overloads);
        let signature = types.signature(declaration.ty);
        let id = overloads()
            .find(|&id| types.same_parameters(types.signature(functions[id].ty), signature))
            .or_else(|| {
                overloads().find(|&id| !functions[id].is_overloadable && !declaration.attributes.overloadable)
            })?;
        let (earlier, name) = (&functions[id], &self.symbols[declaration.name]);
        let problem = if !types.compatible(earlier.ty, declaration.ty) {
            format!("conflicting types for `{name}`")
        } else if declaration.storage == Some(StorageClass::Static) && !earlier.is_static {
            format!("`{name}` is `static` here, but was not before")
        } else {
            return Some(id);
        };
        self.report_conflict(declaration.at, problem, Some(earlier.span));
        self.linked.remove(&declaration.name);
        None
    }

    fn new_function(&mut self, declaration: &Declaration) -> FunctionId {
        let id = self.unit.functions.push(Function {
            name: declaration.name,
            ty: declaration.ty,
            span: declaration.at.span,
            is_static: declaration.storage == Some(StorageClass::Static),
            is_inline: false,
            is_external: false,
            is_overloadable: declaration.attributes.overloadable,
            overloads: self.latest_overload(declaration.name),
            kernel: None,
            body: None,
        });
        self.linked.insert(declaration.name, Binding::Function(id));
        id
    }

    fn check_function(&mut self, declaration: &Declaration, parameters: &[Parameter]) {
        let at = declaration.at;
        let is_static = declaration.storage == Some(StorageClass::Static);
        if &self.symbols[declaration.name] == "main" {
            self.diagnostics.error(at, "a function cannot be called `main`");
        }
        if is_static && self.scopes.depth() > 0 {
            self.diagnostics.error(at, "a function declared in a block cannot be `static`");
        }
        if !declaration.is_kernel {
            return;
        }
        if is_static {
            self.diagnostics.error(at, "a kernel cannot be `static`");
        }
        let result = self.unit.types.signature(declaration.ty).result;
        if !result.is(Ty::VOID) {
            self.type_error(&[result], at, "a kernel must return `void`".into());
        }
        for parameter in parameters {
            if let Some(problem) = self.kernel_parameter_problem(parameter.ty) {
                self.diagnostics.error(parameter.at, problem);
            }
        }
    }

    fn kernel_parameter_problem(&self, ty: Ty) -> Option<String> {
        let types = &self.unit.types;
        let Some(pointee) = types.pointee(ty) else {
            let part = self.non_kernel_type(ty)?;
            let name = if part.qualifiers.has(Qualifiers::POINTER_SIZED) {
                "`size_t` or its kin".into()
            } else {
                self.show(part)
            };
            return Some(format!("a kernel's parameter cannot be or contain {name}"));
        };
        if matches!(pointee.space(), AddressSpace::Private | AddressSpace::Generic) {
            return Some("a kernel's pointer must point to `global`, `constant` or `local` memory".into());
        }
        types.pointee(pointee)?;
        if self.dialect.version < Version::V2_0 {
            return Some("a kernel's pointer to a pointer needs OpenCL C 2.0".into());
        }
        self.kernel_parameter_problem(pointee)
    }

    /// The part of `ty` that a kernel may not take, as the host cannot know its layout.
    pub(super) fn non_kernel_type(&self, ty: Ty) -> Option<Ty> {
        let ty = self.unit.types.innermost(ty);
        match self.unit.types.kind(ty) {
            TypeKind::Record(id) => self.unit.types.record(id).non_kernel_member,
            TypeKind::Pointer(_) => (self.dialect.version < Version::V2_0).then_some(ty),
            TypeKind::Event => Some(ty),
            _ => (ty.is(Ty::BOOL)
                || ty.qualifiers.has(Qualifiers::POINTER_SIZED)
                || self.is_forbidden_half(ty))
            .then_some(ty),
        }
    }

    /// Declares a parameter in the scope of its list or of its function's body.
    pub fn declare_parameter(&mut self, &Parameter { name, ty, at, .. }: &Parameter) -> ObjectId {
        let ty = ty.in_space(AddressSpace::Private);
        let id = self.unit.objects.push(Object { name, ..Object::unnamed(ty, at.span, Storage::Parameter) });
        if let Some(name) = name {
            self.scopes.names.bind(name, Binding::Object(id), Some(at.span));
        }
        id
    }

    /// Starts a function's body, whose scope has been entered. Returns its parameters.
    pub fn begin_body(&mut self, id: FunctionId, parameters: &[Parameter], at: Location) -> Vec<ObjectId> {
        let function = &self.unit.functions[id];
        let (name, is_kernel) = (function.name, function.kernel.is_some());
        let result = self.unit.types.signature(function.ty).result;
        if function.body.is_some() {
            self.report_conflict(
                at,
                format!("redefinition of `{}`", &self.symbols[name]),
                Some(function.span),
            );
        }
        let all_types = parameters.iter().map(|parameter| (parameter.ty, parameter.at)).chain([(result, at)]);
        for (ty, at) in all_types.filter(|&(ty, _)| !ty.is(Ty::VOID) && !self.unit.types.is_complete(ty)) {
            let message = format!("`{}` is an incomplete type", self.unit.types.show(ty));
            self.diagnostics.error(at, message);
        }
        let type_names =
            parameters.iter().filter(|_| is_kernel).map(|parameter| self.type_name(parameter)).collect();
        let function = &mut self.unit.functions[id];
        function.span = at.span;
        if let Some(kernel) = &mut function.kernel {
            kernel.type_names = type_names;
        }
        self.function = Some(FunctionState { name, result, is_kernel });
        parameters.iter().map(|parameter| self.declare_parameter(parameter)).collect()
    }

    /// A parameter's type as the host can query it.
    fn type_name(&self, parameter: &Parameter) -> String {
        let types = &self.unit.types;
        let levels: Vec<_> = std::iter::successors(Some(parameter.ty), |&ty| types.pointee(ty)).collect();
        let base = levels[levels.len() - 1];
        let names_base = |&(keyword, name): &(&str, Symbol)| {
            !keyword.is_empty()
                || matches!(self.scopes.names.get(name), Some(Binding::Typedef(ty)) if ty.is(base))
        };
        let name = match parameter.spelling.filter(names_base) {
            Some((keyword, name)) => format!("{keyword}{}", &self.symbols[name]),
            None => types.lowered.name(types.lower(base)),
        };
        name + &"*".repeat(levels.len() - 1)
    }

    pub fn return_statement(&mut self, value: Option<ExprId>, at: Location) -> Stmt {
        let result = self.function.map_or(Ty::ERROR, |function| function.result);
        let value = match value.map(|value| self.value(value)) {
            Some(value) if !result.is(Ty::VOID) => {
                Some(self.coerce(value, result, AssignmentContext::Returning))
            }
            Some(value) if !self.ty(value).is(Ty::VOID) => {
                Some(self.type_error(&[self.ty(value)], at, "a `void` function cannot return a value".into()))
            }
            None if !result.is(Ty::VOID) => {
                Some(self.type_error(&[result], at, "this function must return a value".into()))
            }
            value => value,
        };
        Stmt::Return(value, at.span)
    }
}
