//! The outline of a document, and the search for a symbol in the whole project.

use std::collections::{BTreeMap, HashSet};

use gen_lsp_types::{BaseSymbolInformation, DocumentSymbol, SymbolInformation, SymbolKind};
use oclair_clc::analysis::{Entity, Kind};
use oclair_ir::Span;

use crate::completion::is_abbreviation;
use crate::positions;
use crate::workspace::{View, Workspace};

const MAX_RESULTS: usize = 1000;

fn kind(entity: Entity<'_>) -> SymbolKind {
    match entity.kind() {
        Kind::Function | Kind::Builtin => SymbolKind::Function,
        Kind::Local | Kind::Global => SymbolKind::Variable,
        Kind::Typedef | Kind::Record => SymbolKind::Struct,
        Kind::Enum => SymbolKind::Enum,
        Kind::Enumerator => SymbolKind::EnumMember,
        Kind::Member => SymbolKind::Field,
        Kind::Macro | Kind::Keyword => SymbolKind::Constant,
        Kind::Header => SymbolKind::File,
    }
}

pub fn outline(view: &View) -> Vec<DocumentSymbol> {
    let own = view.unit.analysis.top_level().filter(|(span, _)| span.file == view.file);
    let own = BTreeMap::from_iter(own.map(|(span, entity)| ((span, entity.name()), entity)));
    let tags =
        own.values().filter(|it| it.kind() == Kind::Record).map(|it| it.name()).collect::<HashSet<_>>();
    let describe = |(&(span, name), &entity): (&(Span, &str), &Entity<'_>)| {
        // A record's members are listed under its tag, or under the typedef that first names it.
        let has_members = match entity.kind() {
            Kind::Record => entity.definition() == Some(span),
            Kind::Typedef => {
                let names_it = |keyword| entity.declaration() == format!("typedef {keyword} {name}");
                !tags.contains(name) && ["struct", "union"].into_iter().any(names_it)
            }
            _ => false,
        };
        symbol(view, span, entity, if has_members { entity.parts() } else { Vec::new() })
    };
    own.iter().map(describe).collect()
}

fn symbol(view: &View, name: Span, entity: Entity<'_>, members: Vec<(String, Entity<'_>)>) -> DocumentSymbol {
    let members = members.into_iter().filter_map(|(_, it)| Some((it.definition()?, it)));
    let members = Vec::from_iter(members.filter(|(span, _)| span.file == view.file));
    let body = entity.extent().filter(|_| entity.definition() == Some(name));
    let whole = members.iter().map(|it| it.0).chain(body).fold(name, Span::to);
    let children = Vec::from_iter(members.into_iter().map(|(span, it)| symbol(view, span, it, Vec::new())));
    DocumentSymbol::new(
        entity.name().into(),
        entity.declaration().lines().next().map(String::from),
        kind(entity),
        None,
        None,
        positions::range(view.source(), whole),
        positions::range(view.source(), name),
        Some(children),
    )
}

pub fn search(workspace: &mut Workspace, query: &str) -> Vec<SymbolInformation> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for unit in workspace.search(|_| true) {
        for (span, entity) in unit.analysis.top_level().filter(|(_, it)| is_abbreviation(query, it.name())) {
            let Some(location) = unit.location(span).filter(|_| entity.definition() == Some(span)) else {
                continue;
            };
            let about = BaseSymbolInformation {
                name: entity.name().into(),
                kind: kind(entity),
                tags: None,
                container_name: None,
            };
            if seen.insert((location.clone(), about.name.clone())) {
                found.push(SymbolInformation::new(None, location, about));
            }
        }
    }
    found.sort_by_key(|it| !it.base_symbol_information.name.contains(query));
    found.truncate(MAX_RESULTS);
    found
}
