//! Shows the parameters of the call that the cursor is in.

use gen_lsp_types::{ParameterInformation, Position, SignatureHelp, SignatureInformation};
use oclair_clc::analysis::{Kind, Prototype};

use crate::cursor::{Cursor, Token};
use crate::navigation::{look_up, mention_at};
use crate::positions::utf16_length;
use crate::workspace::View;

pub fn help(view: &View, position: Position) -> Option<SignatureHelp> {
    let calls = Cursor::new(&view.source().text, view.offset(position)).open_calls();
    // Parentheses may nest deeply, but those of keywords, which are passed over, do not.
    calls.into_iter().take(8).find_map(|(name, commas)| of_call(view, name, commas))
}

fn of_call(view: &View, name: Token<'_>, commas: usize) -> Option<SignatureHelp> {
    let mut declared =
        Vec::from_iter(look_up(view, name.start, name.text).filter(|it| it.prototype().is_some()));
    if let Some(&hiding) = declared.iter().find(|it| it.kind() == Kind::Macro) {
        declared = vec![hiding];
    }
    declared.sort_by_key(|it| it.definition());
    declared.dedup_by_key(|it| it.prototype());
    let mut all = Vec::from_iter(declared.iter().filter_map(|it| it.prototype()));
    all.extend(view.unit.analysis.builtin_prototypes(name.text));
    let is_variadic = |it: &Prototype| it.parameters.last().is_some_and(|last| last.ends_with("..."));
    let fits = |it: &Prototype| commas < it.parameters.len() || is_variadic(it);
    let chosen = mention_at(view, name.start).and_then(|it| it.entity.prototype()).filter(fits);
    let active = all
        .iter()
        .position(|it| Some(it) == chosen.as_ref())
        .or_else(|| all.iter().position(fits))
        .unwrap_or(0);
    let shown = all.get(active)?;
    let parameter = if is_variadic(shown) { commas.min(shown.parameters.len() - 1) } else { commas };
    Some(SignatureHelp {
        signatures: all.iter().map(|it| signature(name.text, it)).collect(),
        active_signature: Some(active as u32),
        active_parameter: Some((parameter as u32).into()),
    })
}

fn signature(name: &str, Prototype { result, parameters, legend }: &Prototype) -> SignatureInformation {
    let head = format!("{result} {name}(");
    let mut start = utf16_length(&head);
    let place = |parameter: &String| {
        let range = (start, start + utf16_length(parameter));
        start = range.1 + ", ".len() as u32;
        ParameterInformation { label: range.into(), documentation: None }
    };
    SignatureInformation {
        label: format!("{head}{})", parameters.join(", ")),
        documentation: (!legend.is_empty()).then(|| legend.clone().into()),
        parameters: Some(parameters.iter().map(place).collect()),
        active_parameter: None,
    }
}
