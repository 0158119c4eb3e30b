//! Answers an editor's questions about a unit, which may be half written: what a name means, and what a place can see.

mod entity;

use oclair_ir::{FileId, LinkKind, Module, Sources, Span};

pub use crate::builtins::Prototype;
pub use entity::{Entity, Kind};

use crate::diagnostics::{self, Diagnostics};
use crate::sema::{Index, Meaning, Resolved, TypeChecker};
use crate::target::Dialect;
use crate::token::Location;
use crate::{BuildOptions, Diagnostic, Includes, Severity, Target, builtins, lower, parse, preprocess, tree};

/// A checked unit, with an index of its names.
pub struct Analysis {
    /// What a build would report. A problem of linking is only a warning, since there may be other units.
    pub diagnostics: Vec<Diagnostic>,
    options: BuildOptions,
    target: Target,
    unit: preprocess::Unit,
    tree: tree::Unit,
    index: Index,
}

/// A place where a name is written.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    /// The name.
    pub span: Span,
    /// What it means there.
    pub entity: Entity<'a>,
    /// Whether this declares it.
    pub is_declaration: bool,
}

impl Analysis {
    /// Takes what [`compile`](crate::compile) takes. It must be called and dropped [on a deep stack](crate::on_deep_stack).
    pub fn new(
        name: &str,
        source: &str,
        options: &BuildOptions,
        target: &Target,
        includes: &mut dyn Includes,
    ) -> Self {
        let dialect = Dialect { is_indexed: true, ..Dialect::new(options, target) };
        let mut reports = Diagnostics::new(options).lenient();
        let unit = preprocess::run(name, source, &dialect, includes, &mut reports);
        reports.resume();
        reports.reset_policy();
        let mut sema =
            parse::parse_keeping_scope(&unit.tokens, TypeChecker::new(&unit.symbols, &dialect, &mut reports));
        sema.index_scope(None);
        let (tree, mut index) = (sema.unit, sema.index.map(|index| *index).unwrap_or_default());
        index.declarations.splice(..0, unit.macros().map(|it| (it, None)));
        let module = (!reports.has_errors())
            .then(|| lower::lower(Module::default(), &tree, &unit.symbols, &dialect, &mut reports))
            .filter(|_| !reports.has_errors())
            .map(|module| Module { sources: unit.sources.clone(), ..module });
        let mut diagnostics = unit.finish_diagnostics(reports);
        if let Some(Err(error)) = module.map(|module| oclair_ir::link(vec![module], LinkKind::Executable)) {
            let problems = diagnostics::from_link_error(&error).into_iter();
            diagnostics.extend(problems.map(|it| Diagnostic { severity: Severity::Warning, ..it }));
        }
        Self { diagnostics, options: options.clone(), target: target.clone(), unit, tree, index }
    }

    /// The files that it read. The main one comes first.
    pub fn sources(&self) -> &Sources {
        &self.unit.sources
    }

    fn dialect(&self) -> Dialect<'_> {
        Dialect::new(&self.options, &self.target)
    }

    fn entity(&self, resolved: Resolved) -> Entity<'_> {
        Entity { analysis: self, resolved }
    }

    /// Every declaration and use of a name. One in a macro's body is listed for each expansion.
    pub fn mentions(&self) -> impl Iterator<Item = Mention<'_>> {
        let used =
            |&(at, resolved): &(Location, Resolved)| Some((self.unit.written_at(at)?, resolved, false));
        let members = self.index.records.iter().flat_map(move |(&id, (_, spans))| {
            (0..spans.len() as u32).filter_map(move |position| self.member(id, position))
        });
        let declarations = self.index.declarations.iter().map(|it| it.0).chain(members);
        let all = (declarations.filter_map(|it| Some((it.declared?, it, true))))
            .chain(self.unit.uses.iter().chain(&self.index.uses).filter_map(used));
        all.map(|(span, it, is_declaration)| Mention { span, entity: self.entity(it), is_declaration })
            .filter(|it| {
                // A name that a macro has made is written nowhere.
                let text =
                    self.unit.sources[it.span.file].text.get(it.span.start as usize..it.span.end as usize);
                text == Some(it.entity.name()) || matches!(it.entity.resolved.meaning, Meaning::Header(_))
            })
    }

    fn member(&self, id: oclair_ir::RecordId, position: u32) -> Option<Resolved> {
        let name = self.tree.types.record(id).fields.get(position as usize)?.name;
        let declared =
            self.index.records.get(&id).and_then(|(_, spans)| spans.get(position as usize).copied());
        Some(Resolved { name, declared, meaning: Meaning::Member(id, position) })
    }

    /// Each declaration at program scope, with its place. That is a macro's use, if a macro made it.
    pub fn top_level(&self) -> impl Iterator<Item = (Span, Entity<'_>)> {
        let outermost = self.index.declarations.iter().filter(|(_, end)| end.is_none());
        outermost.filter_map(|&(it, _)| Some((it.declared?, self.entity(it))))
    }

    /// The declarations and macros that a place can see. Each comes before those that it hides.
    pub fn visible_at(&self, file: FileId, offset: u32) -> Vec<Entity<'_>> {
        let is_visible = |&&(it, end): &&(Resolved, Option<u32>)| match it.declared {
            Some(at) if at.file == file => at.start < offset && end.is_none_or(|end| offset <= end),
            _ => end.is_none(),
        };
        let mut found = Vec::from_iter(self.index.declarations.iter().filter(is_visible));
        found.sort_by_key(|(it, end)| std::cmp::Reverse((end.is_some(), it.declared.map(|at| at.start))));
        found.into_iter().map(|&(it, _)| self.entity(it)).collect()
    }

    /// What may follow the `.` or `->` that starts at this offset, if the parser got there.
    pub fn members_after(&self, file: FileId, offset: u32) -> Option<Vec<(String, Entity<'_>)>> {
        let is_there = |at: Span| (at.file, at.start) == (file, offset);
        let (_, ty) =
            self.index.operators.iter().find(|it| self.unit.written_at(it.0).is_some_and(is_there))?;
        Some(self.parts_of(*ty))
    }

    /// What became of the macro whose name is at this span.
    pub fn expansion(&self, name: Span) -> Option<String> {
        self.unit.expansion(name)
    }

    /// The keywords, types, enumerators and functions that the language itself has.
    pub fn predefined_names(&self) -> Vec<(String, Kind)> {
        let is_enumerator =
            |name: &str| name.starts_with("memory_order_") || name.starts_with("memory_scope_");
        let kind = |name: &str| if is_enumerator(name) { Kind::Enumerator } else { Kind::Typedef };
        let declared = self.index.predeclared.iter().map(|name| (name.clone(), kind(name)));
        let (keywords, dialect) = (parse::keywords().map(|name| (name, Kind::Keyword)), self.dialect());
        keywords.chain(declared).chain(builtins::names(&dialect).map(|name| (name, Kind::Builtin))).collect()
    }

    /// The overloads of a built-in function.
    pub fn builtin_prototypes(&self, name: &str) -> Vec<Prototype> {
        builtins::prototypes(name, &self.dialect())
    }
}
