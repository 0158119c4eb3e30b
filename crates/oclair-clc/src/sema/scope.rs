//! The symbol table: what each name refers to at the current token.

use oclair_ir::{RecordId, Scalar, Span, memory_order, memory_scope};

use super::TypeChecker;
use crate::token::{Location, Symbol};
use crate::tree::{ExprId, ExprKind, FunctionId, ObjectId, Qualifiers, SCALARS, Ty, TypeKind};
use crate::{Version, builtins};

/// The meaning of an ordinary name.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Object(ObjectId),
    /// What this object points to. Only the debugger's expressions have these.
    Reference(ObjectId),
    /// The latest overload.
    Function(FunctionId),
    Typedef(Ty),
    Enumerator(u64, Ty),
    /// A name that has been reported as undeclared.
    Unknown,
}

/// The meaning of a name after `struct`, `union` or `enum`.
#[derive(Clone, Copy, Debug)]
pub enum Tag {
    Record(RecordId),
    /// `None` until it is defined.
    Enum(Option<Ty>),
}

/// What a name refers to, with the depth of its scope and the span of its declaration.
#[derive(Clone, Copy)]
pub struct ScopeEntry<T> {
    pub entity: T,
    depth: u32,
    pub span: Option<Span>,
}

/// One name space: the innermost declaration of each symbol, and those that it shadows.
pub struct NameSpace<T> {
    innermost: Vec<Option<u32>>,
    /// Every visible or hidden declaration, oldest first, with its name and what it hides.
    stack: Vec<(ScopeEntry<T>, Symbol, Option<u32>)>,
    depth: u32,
}

impl<T: Copy> NameSpace<T> {
    fn new(symbols: usize) -> Self {
        NameSpace { innermost: vec![None; symbols], stack: Vec::new(), depth: 0 }
    }

    pub fn declaration(&self, name: Symbol) -> Option<ScopeEntry<T>> {
        Some(self.stack[self.innermost[name.index()]? as usize].0)
    }

    pub fn get(&self, name: Symbol) -> Option<T> {
        Some(self.declaration(name)?.entity)
    }

    /// The declaration of `name` in the innermost scope.
    pub fn local(&self, name: Symbol) -> Option<ScopeEntry<T>> {
        self.declaration(name).filter(|declared| declared.depth == self.depth)
    }

    /// The declarations of the innermost scope, latest first.
    pub fn locals(&self) -> impl Iterator<Item = (Symbol, ScopeEntry<T>)> {
        self.stack
            .iter()
            .rev()
            .take_while(|it| it.0.depth == self.depth)
            .map(|&(entry, name, _)| (name, entry))
    }

    pub fn bind(&mut self, name: Symbol, entity: T, span: Option<Span>) {
        let hidden = self.innermost[name.index()].replace(self.stack.len() as u32);
        self.stack.push((ScopeEntry { entity, depth: self.depth, span }, name, hidden));
    }

    fn leave(&mut self, mut forget: impl FnMut(T)) {
        while let Some((declared, name, hidden)) = self.stack.pop_if(|entry| entry.0.depth == self.depth) {
            self.innermost[name.index()] = hidden;
            forget(declared.entity);
        }
        self.depth -= 1;
    }
}

pub struct Scopes {
    pub names: NameSpace<Binding>,
    pub tags: NameSpace<Tag>,
}

impl Scopes {
    pub fn new(symbols: usize) -> Self {
        Scopes { names: NameSpace::new(symbols), tags: NameSpace::new(symbols) }
    }

    pub fn enter(&mut self) {
        self.names.depth += 1;
        self.tags.depth += 1;
    }

    /// 0 at program scope, and 1 in a function's outermost block.
    pub fn depth(&self) -> u32 {
        self.names.depth
    }
}

const POINTER_SIZED: [(&str, Scalar); 4] = [
    ("size_t", Scalar::ULong),
    ("ptrdiff_t", Scalar::Long),
    ("intptr_t", Scalar::Long),
    ("uintptr_t", Scalar::ULong),
];

const ENUMERATORS: [(&str, u32); 11] = [
    ("memory_order_relaxed", memory_order::RELAXED),
    ("memory_order_acquire", memory_order::ACQUIRE),
    ("memory_order_release", memory_order::RELEASE),
    ("memory_order_acq_rel", memory_order::ACQ_REL),
    ("memory_order_seq_cst", memory_order::SEQ_CST),
    ("memory_scope_work_item", memory_scope::WORK_ITEM),
    ("memory_scope_work_group", memory_scope::WORK_GROUP),
    ("memory_scope_device", memory_scope::DEVICE),
    ("memory_scope_all_svm_devices", memory_scope::ALL_DEVICES),
    ("memory_scope_all_devices", memory_scope::ALL_DEVICES),
    ("memory_scope_sub_group", memory_scope::SUB_GROUP),
];

impl TypeChecker<'_> {
    /// Ends the innermost scope, whose last token is `end`.
    pub fn leave_scope(&mut self, end: Span) {
        self.scopes.tags.leave(|_| {});
        self.scopes.names.leave(|binding| {
            let Binding::Object(id) = binding else { return };
            let object = &mut self.unit.objects[id];
            if !object
                .name
                .is_some_and(|name| matches!(self.linked.get(&name), Some(&Binding::Object(it)) if it == id))
            {
                object.scope = Some(object.span.to(end));
            }
        });
    }

    /// Declares a name in the innermost scope, where it must be new.
    pub(super) fn bind_new(&mut self, name: Symbol, binding: Binding, at: Location) {
        let is_global_variable = self.scopes.depth() == 0 && matches!(binding, Binding::Object(_));
        let text = &self.symbols[name];
        if is_global_variable
            && builtins::is_builtin(text, self.dialect)
            && !builtins::is_of_an_extension(text)
        {
            self.diagnostics.error(at, format!("`{text}` is the name of a built-in function"));
        }
        if let Some(earlier) =
            self.scopes.names.local(name).filter(|it| !matches!(it.entity, Binding::Unknown))
        {
            self.report_conflict(at, format!("redefinition of `{}`", &self.symbols[name]), earlier.span);
        }
        self.scopes.names.bind(name, binding, Some(at.span));
    }

    /// Reports a declaration that does not agree with an earlier one.
    pub fn report_conflict(&mut self, at: Location, message: String, earlier: Option<Span>) {
        let report = self.diagnostics.error(at, message);
        if let Some(span) = earlier {
            report.note(span, "the earlier one is here");
        }
    }

    /// A name in an expression, other than a function that is called.
    pub fn name(&mut self, name: Symbol, at: Location) -> ExprId {
        self.index_name(name, at);
        let text = &self.symbols[name];
        match self.scopes.names.get(name) {
            Some(Binding::Object(id)) => self.push(ExprKind::Object(id), self.unit.objects[id].ty, at),
            Some(Binding::Reference(id)) => {
                let pointer = self.push(ExprKind::Object(id), self.unit.objects[id].ty, at);
                self.dereference(pointer, at)
            }
            Some(Binding::Enumerator(bits, ty)) => self.constant(bits, ty, at),
            Some(Binding::Function(_)) => {
                self.error(at, format!("OpenCL C has no pointers to functions such as `{text}`"))
            }
            Some(Binding::Typedef(_)) => {
                self.error(at, format!("expected an expression, found the type `{text}`"))
            }
            Some(Binding::Unknown) => self.poison(at),
            None => {
                self.undeclared(name, "use of undeclared identifier", at);
                self.poison(at)
            }
        }
    }

    /// Reports an undeclared name, once in a scope.
    pub fn undeclared(&mut self, name: Symbol, problem: &str, at: Location) {
        if let Some(Binding::Unknown) = self.scopes.names.get(name) {
            return;
        }
        let text = &self.symbols[name];
        let message = builtins::missing_feature_error(text, self.dialect)
            .unwrap_or_else(|| format!("{problem} `{text}`"));
        self.diagnostics.error(at, message);
        self.scopes.names.bind(name, Binding::Unknown, None);
    }

    /// Declares the types and enumerators of the standard header that the unit mentions.
    pub(super) fn predeclare(&mut self) {
        for scalar in SCALARS.into_iter().filter(|&scalar| scalar != Scalar::Bool) {
            if scalar == Scalar::Double && !self.dialect.fp64 {
                continue;
            }
            let name = scalar.to_string();
            self.predeclare_type(&name, TypeKind::Numeric(scalar, 1), Qualifiers::NONE);
            for width in [2, 3, 4, 8, 16] {
                self.predeclare_type(
                    &format!("{name}{width}"),
                    TypeKind::Numeric(scalar, width),
                    Qualifiers::NONE,
                );
            }
        }
        for (name, scalar) in POINTER_SIZED {
            self.predeclare_type(name, TypeKind::Numeric(scalar, 1), Qualifiers::POINTER_SIZED);
        }
        self.predeclare_type("cl_mem_fence_flags", TypeKind::Numeric(Scalar::UInt, 1), Qualifiers::NONE);
        self.predeclare_type("sampler_t", TypeKind::Sampler, Qualifiers::NONE);
        self.predeclare_type("event_t", TypeKind::Event, Qualifiers::NONE);
        if self.dialect.version >= Version::V2_0 {
            self.predeclare_atomics();
        }
    }

    fn predeclare_atomics(&mut self) {
        let dialect = *self.dialect;
        let wide = SCALARS
            .into_iter()
            .filter(|&scalar| scalar.bytes() >= 4 && dialect.has_scalar(scalar))
            .map(|scalar| (scalar.to_string(), scalar));
        let others = POINTER_SIZED.into_iter().chain([("flag", Scalar::Int)]);
        for (name, scalar) in wide.chain(others.map(|(name, scalar)| (name.into(), scalar))) {
            if scalar.bytes() == 4 || dialect.int64_base_atomics && dialect.int64_extended_atomics {
                self.predeclare_type(&format!("atomic_{name}"), TypeKind::Atomic(scalar), Qualifiers::NONE);
            }
        }
        for name in ["memory_order", "memory_scope"].map(|name| self.predeclared(name)).into_iter().flatten()
        {
            self.scopes.names.bind(name, Binding::Typedef(Ty::UINT), None);
            self.scopes.tags.bind(name, Tag::Enum(Some(Ty::UINT)), None);
        }
        for (name, value) in ENUMERATORS {
            let is_there = match name {
                "memory_order_seq_cst" => dialect.atomic_order_seq_cst,
                "memory_scope_all_svm_devices" | "memory_scope_all_devices" => {
                    dialect.atomic_scope_all_devices
                }
                _ => true,
            };
            if let Some(name) = is_there.then(|| self.predeclared(name)).flatten() {
                self.scopes.names.bind(name, Binding::Enumerator(value.into(), Ty::INT), None);
            }
        }
    }

    fn predeclare_type(&mut self, name: &str, kind: TypeKind, qualifiers: Qualifiers) {
        if let Some(name) = self.predeclared(name) {
            self.scopes.names.bind(
                name,
                Binding::Typedef(self.unit.types.intern(kind).with(qualifiers)),
                None,
            );
        }
    }
}
