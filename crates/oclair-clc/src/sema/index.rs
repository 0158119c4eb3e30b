//! Notes what each name means, for an editor. An ordinary build has no index, and these functions then do nothing.

use oclair_ir::{FileId, Id, RecordId, Span};
use rustc_hash::FxHashMap;

use super::{Binding, Parameter, Tag, TypeChecker};
use crate::builtins::{self, Overload};
use crate::token::{Location, Symbol};
use crate::tree::{ExprId, ExprKind, FunctionId, Ty, TypeKind};

/// What a name stands for.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Name(Binding),
    Tag(Tag),
    Member(RecordId, u32),
    /// A swizzle of this type.
    Components(Ty),
    /// A built-in function, with the overload that a call has chosen.
    Builtin(Option<Id<Overload>>),
    /// The macro definition of this number.
    Macro(usize),
    Header(FileId),
}

/// A name with its meaning.
#[derive(Clone, Copy, Debug)]
pub struct Resolved {
    pub name: Option<Symbol>,
    /// The declaration that was in force.
    pub declared: Option<Span>,
    pub meaning: Meaning,
}

#[derive(Default)]
pub struct Index {
    /// Each with the last offset that sees it, unless it is at program scope.
    pub declarations: Vec<(Resolved, Option<u32>)>,
    pub uses: Vec<(Location, Resolved)>,
    /// Each `.` and `->`, with the type before it.
    pub operators: Vec<(Location, Ty)>,
    /// Where each record is defined, and each of its members.
    pub records: FxHashMap<RecordId, (Span, Vec<Span>)>,
    pub parameters: FxHashMap<FunctionId, Vec<(Option<Symbol>, Ty)>>,
    /// The standard header's types and enumerators, whether the unit mentions them or not.
    pub predeclared: Vec<String>,
}

impl TypeChecker<'_> {
    /// Notes the declarations of the innermost scope, which ends at `end`.
    pub fn index_scope(&mut self, end: Option<u32>) {
        let Some(index) = &mut self.index else { return };
        let names = self.scopes.names.locals().filter(|(_, it)| !matches!(it.entity, Binding::Function(_)));
        let names = names.map(|(name, it)| (name, it.span, Meaning::Name(it.entity)));
        let tags = self.scopes.tags.locals().map(|(name, it)| (name, it.span, Meaning::Tag(it.entity)));
        for (name, declared, meaning) in names.chain(tags).filter(|(_, span, _)| span.is_some()) {
            index.declarations.push((Resolved { name: Some(name), declared, meaning }, end));
        }
    }

    pub fn index_function(&mut self, id: FunctionId, at: Location, parameters: &[Parameter]) {
        let Some(index) = &mut self.index else { return };
        let (name, meaning) = (Some(self.unit.functions[id].name), Meaning::Name(Binding::Function(id)));
        index.declarations.push((Resolved { name, declared: Some(at.span), meaning }, None));
        if parameters.iter().any(|it| it.name.is_some()) || !index.parameters.contains_key(&id) {
            index.parameters.insert(id, parameters.iter().map(|it| (it.name, it.ty)).collect());
        }
    }

    /// Notes a use of an ordinary name, and gives its position in the index.
    #[inline]
    pub fn index_name(&mut self, name: Symbol, at: Location) -> Option<usize> {
        let index = self.index.as_mut()?;
        let (declared, meaning) = match self.scopes.names.declaration(name) {
            Some(entry) if matches!(entry.entity, Binding::Unknown) => return None,
            Some(entry) => (entry.span, Meaning::Name(entry.entity)),
            None if builtins::is_builtin(&self.symbols[name], self.dialect) => (None, Meaning::Builtin(None)),
            None => return None,
        };
        index.uses.push((at, Resolved { name: Some(name), declared, meaning }));
        Some(index.uses.len() - 1)
    }

    /// Narrows a function's name to the overload that its call has chosen.
    pub fn index_call(&mut self, name: Option<usize>, call: ExprId) {
        let Some((index, position)) = self.index.as_mut().zip(name) else { return };
        let resolved = &mut index.uses[position].1;
        (resolved.declared, resolved.meaning) = match self.unit[call].kind {
            ExprKind::Call(id, _) if Some(self.unit.functions[id].name) == resolved.name => {
                (resolved.declared, Meaning::Name(Binding::Function(id)))
            }
            ExprKind::Builtin { overload, .. } => (None, Meaning::Builtin(Some(overload))),
            _ => return,
        };
    }

    pub fn index_tag(&mut self, name: Option<Symbol>, at: Location) {
        if let Some(index) = &mut self.index
            && let Some(entry) = name.and_then(|name| self.scopes.tags.declaration(name))
        {
            index
                .uses
                .push((at, Resolved { name, declared: entry.span, meaning: Meaning::Tag(entry.entity) }));
        }
    }

    pub fn index_record(&mut self, id: RecordId, at: Location, members: &[super::Member]) {
        if let Some(index) = &mut self.index {
            index
                .records
                .entry(id)
                .or_insert_with(|| (at.span, members.iter().map(|it| it.at.span).collect()));
        }
    }

    pub fn index_operator(&mut self, at: Location, operand: ExprId) {
        if let Some(index) = &mut self.index {
            index.operators.push((at, self.unit[operand].ty));
        }
    }

    /// Notes a name that picks a part of `whole`, which has the type `part`.
    pub fn index_member(&mut self, whole: Ty, name: Symbol, at: Location, part: Ty) {
        let meaning = self.index.as_ref().and_then(|_| match self.unit.types.kind(whole) {
            TypeKind::Record(id) => {
                self.find_member(id, name).map(|path| Meaning::Member(path[0].0, path[0].1))
            }
            _ => (!part.is_error()).then_some(Meaning::Components(part.unqualified())),
        });
        if let Some((index, meaning)) = self.index.as_mut().zip(meaning) {
            index.uses.push((at, Resolved { name: Some(name), declared: None, meaning }));
        }
    }

    /// The symbol for a name of the standard header, if the unit mentions it.
    pub(super) fn predeclared(&mut self, name: &str) -> Option<Symbol> {
        self.index.iter_mut().for_each(|index| index.predeclared.push(name.into()));
        self.symbols.get(name)
    }
}
