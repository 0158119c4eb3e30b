//! What is under the cursor, where it is defined, and where it is used.

use std::collections::BTreeMap;

use gen_lsp_types::{DocumentHighlight, Location, Position, Uri};
use oclair_clc::analysis::{Entity, Kind, Mention};
use oclair_ir::Span;

use crate::cursor::Cursor;
use crate::positions;
use crate::workspace::{Unit, View, Workspace};

/// What a name would mean at an offset, as far as its scope tells.
pub fn look_up<'a>(view: &'a View, offset: u32, name: &str) -> impl Iterator<Item = Entity<'a>> {
    let visible = view.unit.analysis.visible_at(view.file, offset).into_iter();
    visible.filter(move |it| it.name() == name && !matches!(it.kind(), Kind::Record | Kind::Enum))
}

/// What may follow the `.` or `->` before the cursor.
pub fn parts_before<'a>(view: &'a View, cursor: &Cursor<'_>) -> Option<Vec<(String, Entity<'a>)>> {
    let by_names = || {
        let path = cursor.member_path()?;
        let (first, rest) = path.split_first()?;
        let parts = look_up(view, cursor.word.start, first).next()?.parts();
        rest.iter().try_fold(parts, |parts, name| Some(parts.iter().find(|it| it.0 == *name)?.1.parts()))
    };
    view.unit.analysis.members_after(view.file, cursor.member_operator()?.start).or_else(by_names)
}

/// The name that an offset touches. Where the parser did not get, it is looked up by its spelling.
pub fn mention_at(view: &View, offset: u32) -> Option<Mention<'_>> {
    let touches =
        |it: &Mention<'_>| it.span.file == view.file && (it.span.start..=it.span.end).contains(&offset);
    let by_spelling = || {
        let cursor = Some(Cursor::new(&view.source().text, offset)).filter(|it| it.is_in_code)?;
        let (start, name) = (cursor.word.start, Some(cursor.word.text).filter(|it| !it.is_empty())?);
        let entity = match cursor.member_operator() {
            Some(_) => parts_before(view, &cursor)?.into_iter().find(|it| it.0 == name)?.1,
            None => look_up(view, start, name).next()?,
        };
        Some(Mention {
            span: Span { file: view.file, start, end: start + name.len() as u32 },
            entity,
            is_declaration: false,
        })
    };
    let found = view.unit.analysis.mentions().filter(touches);
    found.max_by_key(|it| (offset < it.span.end, it.is_declaration)).or_else(by_spelling)
}

pub fn definition(view: &View, position: Position) -> Option<Location> {
    view.unit.location(mention_at(view, view.offset(position))?.entity.definition()?)
}

fn mentions_of<'a>(
    unit: &'a Unit,
    name: &'a str,
    definition: Option<Span>,
) -> impl Iterator<Item = Mention<'a>> {
    unit.analysis
        .mentions()
        .filter(move |it| it.entity.name() == name && it.entity.definition() == definition)
}

pub fn highlights(view: &View, position: Position) -> Option<Vec<DocumentHighlight>> {
    let entity = mention_at(view, view.offset(position))?.entity;
    let spans = mentions_of(&view.unit, entity.name(), entity.definition()).map(|it| it.span);
    let spans = std::collections::BTreeSet::from_iter(spans.filter(|span| span.file == view.file));
    Some(
        spans
            .into_iter()
            .map(|span| DocumentHighlight { range: positions::range(view.source(), span), kind: None })
            .collect(),
    )
}

/// The mentions in its own unit, and in each other of the project that shares one of its declarations.
pub fn references(
    workspace: &mut Workspace,
    view: &View,
    position: Position,
    includes_declarations: bool,
) -> Option<Vec<Location>> {
    let entity = mention_at(view, view.offset(position))?.entity;
    let (name, mut found) = (entity.name(), BTreeMap::new());
    let mut add = |unit: &Unit, definition| {
        for mention in mentions_of(unit, name, definition) {
            if let Some(Location { uri, range }) = unit.location(mention.span) {
                *found.entry((uri.0, range)).or_default() |= mention.is_declaration;
            }
        }
    };
    add(&view.unit, entity.definition());
    if entity.kind() != Kind::Local && entity.definition().is_some() {
        let declarations = mentions_of(&view.unit, name, entity.definition()).filter(|it| it.is_declaration);
        let place = |unit: &Unit, span: Span| Some((unit.identity(span.file)?.to_owned(), span.start));
        let spans = declarations.map(|it| it.span).chain(entity.definition());
        let places = Vec::from_iter(spans.filter_map(|span| place(&view.unit, span)));
        for unit in workspace.search(|text| text.contains("include")) {
            let is_shared = |it: &Mention<'_>| {
                let mut spans =
                    it.entity.definition().into_iter().chain(it.is_declaration.then_some(it.span));
                spans.any(|span| place(&unit, span).is_some_and(|place| places.contains(&place)))
            };
            if let Some(same) = unit.analysis.mentions().filter(|it| it.entity.name() == name).find(is_shared)
            {
                add(&unit, same.entity.definition());
            }
        }
    }
    found.retain(|_, is_declaration: &mut bool| includes_declarations || !*is_declaration);
    Some(found.into_keys().map(|(uri, range)| Location { uri: Uri(uri), range }).collect())
}
