//! Typedefs and variables.

use oclair_ir::{AddressSpace, Id, Linkage};

use super::{Binding, InitializerBuilder, TypeChecker};
use crate::token::{Location, Symbol};
use crate::tree::{Initializer, Object, ObjectId, Stmt, Storage, Ty, TypeKind};
use crate::{Version, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageClass {
    Typedef,
    Static,
    Extern,
}

/// The attributes that have an effect.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub packed: bool,
    pub align: Option<u64>,
    pub overloadable: bool,
    pub required_local_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// A kernel's attributes, as the host can query them.
    pub for_kernel: Vec<String>,
}

/// One declared name, with its type, specifiers and attributes.
#[derive(Debug)]
pub struct Declaration {
    pub name: Symbol,
    pub at: Location,
    pub ty: Ty,
    pub storage: Option<StorageClass>,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

impl TypeChecker<'_> {
    pub fn declare_typedef(&mut self, declaration: &Declaration) {
        let &Declaration { name, at, mut ty, .. } = declaration;
        ty.align_log2 = declaration.attributes.align.map(|align| align.ilog2() as u8).or(ty.align_log2);
        if let TypeKind::Record(record) = self.unit.types.kind(ty) {
            self.unit.types.lowered.records[record].name.get_or_insert_with(|| self.symbols[name].into());
        }
        match self.scopes.names.local(name).map(|earlier| earlier.entity) {
            Some(Binding::Typedef(earlier))
                if earlier.is_error()
                    || ty.is_error()
                    || (earlier.id, earlier.space, earlier.qualifiers.access())
                        == (ty.id, ty.space, ty.qualifiers.access()) => {}
            _ => self.bind_new(name, Binding::Typedef(ty), at),
        }
    }

    /// Declares a variable, before its initialiser is read.
    pub fn declare_variable(&mut self, declaration: &Declaration, has_initializer: bool) -> ObjectId {
        let &Declaration { name, at, .. } = declaration;
        let (ty, storage) = match self.variable_storage(declaration, has_initializer) {
            Ok(placed) => placed,
            Err(problem) => {
                self.type_error(&[declaration.ty], at, problem);
                (Ty::ERROR, Storage::Automatic)
            }
        };
        let object =
            Object { name: Some(name), ty, span: at.span, scope: None, align: None, storage, data: None };
        let id = if self.scopes.depth() == 0 || declaration.storage == Some(StorageClass::Extern) {
            self.declare_linked(name, object, has_initializer, at)
        } else {
            let id = self.unit.objects.push(object);
            self.bind_new(name, Binding::Object(id), at);
            id
        };
        self.unit.objects[id].align = self.unit.objects[id].align.max(declaration.attributes.align);
        id
    }

    /// The address space and the lifetime that a declaration gives.
    fn variable_storage(
        &self,
        declaration: &Declaration,
        has_initializer: bool,
    ) -> Result<(Ty, Storage), String> {
        use AddressSpace::*;
        let &Declaration { ty, storage, .. } = declaration;
        let is_static = self.scopes.depth() == 0 || storage.is_some();
        let is_extern = storage == Some(StorageClass::Extern) && !has_initializer;
        let inner = self.unit.types.innermost(ty);
        let kind = self.unit.types.kind(inner);
        let space = ty.space.unwrap_or(match kind {
            TypeKind::Sampler if is_static => Constant,
            _ if is_static && self.dialect.program_scope_variables => Global,
            _ => Private,
        });
        let problem = match (kind, space) {
            _ if declaration.is_inline || declaration.is_kernel => {
                "only a function can be `inline` or `kernel`"
            }
            (TypeKind::Image(..), _) => "an image can only be a function's parameter",
            (TypeKind::Event, _) if is_static || space != Private => "an `event_t` must be in private memory",
            (TypeKind::Sampler, Global | Local) => "a sampler cannot be in global or local memory",
            (TypeKind::Sampler, _) if is_static && !ty.is_read_only() => {
                "a program-scope sampler must be `const` or `constant`"
            }
            _ if self.is_forbidden_half(inner) => "a `half` variable needs `cl_khr_fp16`",
            (_, Local) if has_initializer => "a `local` variable cannot have an initialiser",
            (TypeKind::Atomic(_), Private | Constant) if has_initializer => {
                "only a `global` atomic variable can have an initialiser"
            }
            _ => match self.address_space_error(space, storage, is_static) {
                Some(problem) => problem,
                None if space == Constant && !has_initializer && !is_extern => {
                    "a `constant` variable needs an initialiser"
                }
                None if self.scopes.depth() > 0
                    && storage == Some(StorageClass::Extern)
                    && has_initializer =>
                {
                    "an `extern` variable in a function cannot have an initialiser"
                }
                None => "",
            },
        };
        if !problem.is_empty() {
            return Err(problem.into());
        }
        let storage = match storage {
            _ if space == Private => Storage::Automatic,
            _ if is_extern => Storage::Static(Linkage::Imported),
            // Headers define samplers, and clang gives these no symbol.
            None | Some(StorageClass::Extern) if is_static && kind != TypeKind::Sampler => {
                Storage::Static(Linkage::Exported)
            }
            _ => Storage::Static(Linkage::Internal),
        };
        Ok((ty.in_space(space), storage))
    }

    /// Why a variable declared here cannot be in `space`.
    fn address_space_error(
        &self,
        space: AddressSpace,
        storage: Option<StorageClass>,
        is_static: bool,
    ) -> Option<&'static str> {
        use AddressSpace::*;
        let in_kernel = self.function.as_ref().is_some_and(|function| function.is_kernel);
        let has_globals = self.dialect.program_scope_variables;
        Some(match space {
            _ if storage == Some(StorageClass::Static)
                && self.scopes.depth() > 0
                && self.dialect.version < Version::V2_0 =>
            {
                "a `static` variable in a function needs OpenCL C 2.0"
            }
            Constant if is_static => return None,
            Global if is_static && has_globals => return None,
            _ if is_static && has_globals => {
                "a program-scope or `static` variable must be `global` or `constant`"
            }
            _ if is_static => "a program-scope variable must be in the `constant` address space",
            Global | Generic => "a function's variable cannot be in the `global` or `generic` address space",
            Local | Constant if !in_kernel => "only a kernel can declare a `local` or `constant` variable",
            Local | Constant if self.scopes.depth() > 1 => {
                "a `local` or `constant` variable must be in the kernel's outermost block"
            }
            _ => return None,
        })
    }

    /// Declares a variable that may have been declared before.
    fn declare_linked(&mut self, name: Symbol, new: Object, has_initializer: bool, at: Location) -> ObjectId {
        let Some(&Binding::Object(id)) = self.linked.get(&name) else {
            let id = self.unit.objects.push(new);
            self.linked.insert(name, Binding::Object(id));
            self.bind_new(name, Binding::Object(id), at);
            return id;
        };
        let (old, text) = (&self.unit.objects[id], &self.symbols[name]);
        let qualified_alike =
            (old.ty.space, old.ty.qualifiers.access()) == (new.ty.space, new.ty.qualifiers.access());
        if old.ty.is_error() || new.ty.is_error() {
            return self.unit.objects.push(new);
        } else if !self.unit.types.compatible(old.ty, new.ty) || !qualified_alike {
            self.report_conflict(at, format!("conflicting types for `{text}`"), Some(old.span));
            return self.unit.objects.push(new);
        } else if matches!(
            (old.storage, new.storage),
            (Storage::Static(Linkage::Internal), Storage::Static(Linkage::Exported))
                | (Storage::Static(Linkage::Exported), Storage::Static(Linkage::Internal))
        ) {
            self.report_conflict(at, format!("only one declaration of `{text}` is `static`"), Some(old.span));
        } else if has_initializer && old.data.is_some() {
            self.report_conflict(at, format!("redefinition of `{text}`"), Some(old.span));
        }
        let old = &mut self.unit.objects[id];
        if old.storage == Storage::Static(Linkage::Imported) {
            (old.storage, old.span) = (new.storage, new.span);
        }
        if self.unit.types.is_complete(new.ty) {
            old.ty = new.ty;
        }
        self.scopes.names.bind(name, Binding::Object(id), Some(at.span));
        id
    }

    /// Finishes an object with its initialiser. Returns the statement that starts an automatic one's life.
    pub fn define_variable(
        &mut self,
        id: ObjectId,
        builder: Option<InitializerBuilder>,
        at: Location,
    ) -> Option<Stmt> {
        let initializer = builder.map(|builder| self.finish_initializer(id, builder, at));
        let Object { ty, storage, .. } = self.unit.objects[id];
        if ty.is_error() || storage == Storage::Static(Linkage::Imported) {
            return None;
        }
        let problem = match self.unit.types.kind(ty) {
            TypeKind::Array(_, None) => Some("an array needs a length or an initialiser".into()),
            _ if !self.unit.types.is_complete(ty) => {
                Some(format!("a variable cannot have the incomplete type {}", self.show(ty)))
            }
            _ if self.unit.types.size(ty) > limits::VARIABLE_BYTES => {
                Some(format!("a variable can have at most {} MiB", limits::VARIABLE_BYTES >> 20))
            }
            _ => None,
        };
        if let Some(problem) = problem {
            self.unit.objects[id].ty = self.bad_type(at, problem);
            return None;
        }
        let initializer = initializer.and_then(|initializer| self.keep_initializer(id, initializer));
        (!storage.is_static()).then_some(Stmt::Declare(id, initializer))
    }

    fn charge_initializer_bytes(&mut self, id: ObjectId, initializer: &Initializer) -> Option<()> {
        let ends = initializer.stores.iter().map(|&(at, expr)| at + self.unit.types.size(self.ty(expr)));
        let bytes = ends.max().unwrap_or(0);
        self.initialized_bytes += bytes;
        if self.initialized_bytes > limits::INITIALIZED_BYTES {
            let message =
                format!("the program's initialisers give more than {} MiB", limits::INITIALIZED_BYTES >> 20);
            self.diagnostics.fatal(self.unit.objects[id].span, message);
            return None;
        }
        // The tree and the module each hold all of them.
        let needed = if bytes < 1 << 16 { 0 } else { 2 * self.initialized_bytes as usize };
        self.diagnostics.check_headroom(self.unit.objects[id].span, needed).then_some(())
    }

    /// Evaluates what must be constant or may be used as such, and keeps what must run.
    fn keep_initializer(&mut self, id: ObjectId, initializer: Initializer) -> Option<Id<Initializer>> {
        let Object { ty, storage, .. } = self.unit.objects[id];
        let room = if storage.is_static() { limits::VARIABLE_BYTES } else { self.unit.types.size(ty) };
        if let Some(&(_, expr)) = initializer.stores.iter().find(|store| {
            store.0 + self.unit.types.size(self.ty(store.1)) > room && !self.ty(store.1).is_error()
        }) {
            self.error(self.at(expr), "the variable has no room for values of its flexible member");
            return None;
        }
        if storage.is_static() {
            self.charge_initializer_bytes(id, &initializer)?;
        }
        if storage.is_static() || ty.is_const() && !self.unit.types.is_aggregate(ty) {
            match self.unit.evaluate_initializer(&initializer) {
                Ok(data) => self.unit.objects[id].data = Some(Box::new(data)),
                Err(expr) if storage.is_static() || self.ty(expr).is_error() => {
                    self.type_error(
                        &[self.ty(expr)],
                        self.at(expr),
                        "this initialiser is not a constant".into(),
                    );
                    self.unit.objects[id].ty = Ty::ERROR;
                }
                Err(_) => {}
            }
        }
        (!storage.is_static()).then(|| self.unit.initializers.push(initializer))
    }
}
