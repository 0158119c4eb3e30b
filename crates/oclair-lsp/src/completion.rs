//! Suggests the names that can stand at the cursor.

use std::collections::HashSet;

use gen_lsp_types::{CompletionItem, CompletionItemKind, CompletionList, Position};
use oclair_clc::analysis::{Entity, Kind};

use crate::cursor::Cursor;
use crate::navigation::parts_before;
use crate::workspace::View;

/// The editor asks again as the word grows, if there were more than this.
const MAX_ITEMS: usize = 200;

const DIRECTIVES: [&str; 13] = [
    "define", "elif", "else", "endif", "error", "if", "ifdef", "ifndef", "include", "line", "pragma",
    "undef", "warning",
];

struct Candidate<'a> {
    name: String,
    kind: Kind,
    entity: Option<Entity<'a>>,
}

/// `is_automatic` says that the editor asks because of a punctuator, which may be any `>`.
pub fn complete(view: &View, position: Position, is_automatic: bool) -> Option<CompletionList> {
    let (text, offset) = (&view.source().text, view.offset(position));
    let cursor = Some(Cursor::new(text, offset)).filter(|it| it.is_in_code)?;
    let typed = &text[cursor.word.start as usize..offset as usize];
    let line = text[..cursor.word.start as usize].rsplit(['\n', '\r']).next().unwrap_or_default();
    let mut candidates = if cursor.member_operator().is_some() {
        let parts = parts_before(view, &cursor)?.into_iter();
        parts.map(|(name, entity)| Candidate { name, kind: Kind::Member, entity: Some(entity) }).collect()
    } else if line.trim() == "#" {
        DIRECTIVES.map(|name| Candidate { name: name.into(), kind: Kind::Keyword, entity: None }).into()
    } else {
        (!is_automatic).then(|| in_scope(view, &cursor))?
    };
    candidates.retain(|it| is_abbreviation(typed, &it.name));
    candidates.sort_by_key(|it| !it.name.starts_with(typed));
    let mut seen = HashSet::new();
    let unhidden = candidates.iter().filter(|it| seen.insert(&it.name)).take(MAX_ITEMS);
    let items = Vec::from_iter(unhidden.enumerate().map(|(rank, candidate)| item(view, candidate, rank)));
    Some(CompletionList { is_incomplete: items.len() == MAX_ITEMS, items, ..CompletionList::default() })
}

/// The program's own names, innermost first, and then those of the language, shortest first.
fn in_scope<'a>(view: &'a View, cursor: &Cursor<'_>) -> Vec<Candidate<'a>> {
    let (analysis, wants_tag) =
        (&view.unit.analysis, matches!(cursor.previous(), "struct" | "union" | "enum"));
    let visible = analysis.visible_at(view.file, cursor.word.start).into_iter();
    let visible = visible.filter(|it| matches!(it.kind(), Kind::Record | Kind::Enum) == wants_tag);
    let mut all = Vec::from_iter(visible.map(|it| Candidate {
        name: it.name().into(),
        kind: it.kind(),
        entity: Some(it),
    }));
    let own = all.iter().take_while(|it| it.entity.and_then(Entity::definition).is_some()).count();
    if !wants_tag {
        all.extend(analysis.predefined_names().into_iter().map(|(name, kind)| Candidate {
            name,
            kind,
            entity: None,
        }));
    }
    all[own..].sort_unstable_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name)));
    all
}

/// Whether a name has the typed letters in order, in either case.
pub fn is_abbreviation(typed: &str, name: &str) -> bool {
    let mut letters = name.chars();
    typed.chars().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted)))
}

fn item(view: &View, Candidate { name, kind, entity }: &Candidate<'_>, rank: usize) -> CompletionItem {
    let detail = match entity {
        Some(entity) => entity.declaration().lines().next().map(String::from),
        None => {
            let first = view.unit.analysis.builtin_prototypes(name).into_iter().next();
            first.map(|it| format!("{} {name}({})", it.result, it.parameters.join(", ")))
        }
    };
    let kind = Some(match kind {
        Kind::Local | Kind::Global => CompletionItemKind::Variable,
        Kind::Function | Kind::Builtin => CompletionItemKind::Function,
        Kind::Typedef | Kind::Record => CompletionItemKind::Struct,
        Kind::Enum => CompletionItemKind::Enum,
        Kind::Enumerator => CompletionItemKind::EnumMember,
        Kind::Member => CompletionItemKind::Field,
        Kind::Macro => CompletionItemKind::Constant,
        Kind::Header => CompletionItemKind::File,
        Kind::Keyword => CompletionItemKind::Keyword,
    });
    CompletionItem {
        label: name.clone(),
        kind,
        detail,
        sort_text: Some(format!("{rank:03}")),
        ..CompletionItem::default()
    }
}
