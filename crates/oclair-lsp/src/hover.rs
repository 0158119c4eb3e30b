//! Describes the name under the cursor: its declaration, its layout, its expansion or its overloads.

use gen_lsp_types::{Hover, MarkupContent, MarkupKind, Position};
use oclair_clc::analysis::{Entity, Kind, Mention};
use oclair_ir::{Layout, Span};

use crate::cursor::Cursor;
use crate::navigation::mention_at;
use crate::positions;
use crate::workspace::View;

pub fn hover(view: &View, position: Position) -> Option<Hover> {
    let offset = view.offset(position);
    let (span, blocks) = match mention_at(view, offset) {
        Some(mention) => (mention.span, describe(view, mention)),
        None => {
            let word = Some(Cursor::new(&view.source().text, offset)).filter(|it| it.is_in_code)?.word;
            let span = Span { file: view.file, start: word.start, end: word.start + word.text.len() as u32 };
            (span, vec![overloads(view, word.text)?])
        }
    };
    let value = Vec::from_iter(blocks.iter().map(|block| fenced(block))).join("\n");
    let contents = MarkupContent { kind: MarkupKind::Markdown, value }.into();
    Some(Hover { contents, range: Some(positions::range(view.source(), span)) })
}

/// All that is shown is code, so that nothing in the user's text can pass for Markdown.
fn fenced(code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}c\n{}\n{fence}", code.replace("\r\n", "\n"))
}

fn describe(view: &View, Mention { span, entity, is_declaration }: Mention<'_>) -> Vec<String> {
    let own = comment_above(view, entity).unwrap_or_default() + &declaration(entity);
    let more = match entity.kind() {
        Kind::Builtin => overloads(view, entity.name()).filter(|all| *all != own),
        Kind::Macro if !is_declaration => {
            let expansion = view.unit.analysis.expansion(span).filter(|it| !own.ends_with(&format!(" {it}")));
            expansion.map(|it| format!("// expands to\n{it}"))
        }
        _ => None,
    };
    let has_no_overload = entity.kind() == Kind::Builtin && own == entity.name();
    (!has_no_overload).then_some(own).into_iter().chain(more).collect()
}

fn overloads(view: &View, name: &str) -> Option<String> {
    let all = view.unit.analysis.builtin_prototypes(name);
    let groups = all.chunk_by(|a, b| a.legend == b.legend).flat_map(|group| {
        let legend = (!group[0].legend.is_empty()).then(|| format!("// {}", group[0].legend));
        let lines = group.iter().map(|it| format!("{} {name}({})", it.result, it.parameters.join(", ")));
        legend.into_iter().chain(lines)
    });
    (!all.is_empty()).then(|| Vec::from_iter(groups).join("\n"))
}

fn declaration(entity: Entity<'_>) -> String {
    let (text, members) = (entity.declaration(), entity.members());
    let Some(Layout { size, align }) = entity.layout() else { return text };
    let offset = entity.offset().map(|offset| format!("offset {offset}, ")).unwrap_or_default();
    let layout = format!("// {offset}size {size}, alignment {align}");
    match entity.kind() {
        Kind::Record | Kind::Typedef if !members.is_empty() => {
            let mut lines = vec![layout, format!("{text} {{")];
            add_members(entity, 0, 1, &mut lines);
            lines.join("\n") + "\n}"
        }
        Kind::Local | Kind::Global if members.is_empty() && !text.ends_with(']') => text,
        _ => format!("{layout}\n{text}"),
    }
}

/// Adds a line for each member and each gap. Offsets count from the outermost record.
fn add_members(record: Entity<'_>, base: u64, depth: usize, lines: &mut Vec<String>) {
    let (indent, mut end) = ("    ".repeat(depth), 0);
    let gap = |from: u64, to: u64| (to > from).then(|| format!("{indent}// padding, size {}", to - from));
    let size_of = |entity: Entity<'_>| entity.layout().map_or(0, |layout| layout.size);
    for member in record.members() {
        let (offset, size) = (member.offset().unwrap_or(0), size_of(member));
        lines.extend(gap(end, offset));
        end = end.max(offset + size);
        if member.name().is_empty() {
            lines.push(format!("{indent}{} {{", member.declaration()));
            add_members(member, base + offset, depth + 1, lines);
            lines.push(format!("{indent}}};"));
        } else {
            lines.push(format!("{indent}{}; // offset {}, size {size}", member.declaration(), base + offset));
        }
    }
    lines.extend(gap(end, size_of(record)));
}

/// The comment that ends on the line before a definition, with its line break.
fn comment_above(view: &View, entity: Entity<'_>) -> Option<String> {
    const MAX_LINES: usize = 20;
    let kind = Some(entity.kind()).filter(|kind| !matches!(kind, Kind::Local | Kind::Header))?;
    let span = entity.extent().or(entity.definition())?;
    let file = &view.unit.analysis.sources()[span.file];
    let before = file.text.get(..span.start as usize)?;
    let line = match kind {
        // The name may come after the whole body of a record.
        Kind::Typedef if before.trim_end().ends_with('}') => file.line_at(before.rfind("typedef")? as u32),
        // The comment is then about the record or the enumeration that opens on this line.
        Kind::Member | Kind::Enumerator if before.rsplit('\n').next()?.contains('{') => return None,
        _ => file.line_at(span.start),
    };
    let above = (1..line).rev().take(MAX_LINES).filter_map(|line| file.line(line));
    let mut lines = Vec::from_iter(above.map(str::trim));
    let count = match lines.first()? {
        last if last.ends_with("*/") => {
            lines
                .iter()
                .position(|line| line.contains("/*"))
                .filter(|&first| lines[first].starts_with("/*"))?
                + 1
        }
        _ => lines.iter().take_while(|line| line.starts_with("//")).count(),
    };
    lines.truncate(count);
    Some(
        lines
            .iter()
            .rev()
            .flat_map(|line| [if line.starts_with('*') { " " } else { "" }, line, "\n"])
            .collect(),
    )
}
