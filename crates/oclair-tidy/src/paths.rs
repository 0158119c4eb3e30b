//! Finds the paths that lead through a crate's root. It reads tokens and not syntax, so it sees inside macros too.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

fn tokens(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

fn parse(source: &str) -> Vec<TokenTree> {
    tokens(source.parse().expect("the source is Rust"))
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(it) if it == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == mark)
}

/// What follows `word::` at the start.
fn after_segment<'a>(tokens: &'a [TokenTree], word: &str) -> Option<&'a [TokenTree]> {
    match tokens {
        [first, a, b, rest @ ..] if is_word(first, word) && is_mark(a, ':') && is_mark(b, ':') => Some(rest),
        _ => None,
    }
}

/// The items of the crate's root that a file names through `crate::` or `super::`. A glob gives `*`. `depth` is the
/// length of the file's module path.
pub fn root_paths(source: &str, depth: usize) -> Vec<String> {
    let mut names = Vec::new();
    search(&parse(source), depth, &mut names);
    names
}

fn search(all: &[TokenTree], depth: usize, names: &mut Vec<String>) {
    for (position, token) in all.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = position >= 2 && is_word(&all[position - 2], "mod");
            search(&tokens(group.stream()), depth + usize::from(is_module), names);
        }
        let through_supers = (0..depth).try_fold(&all[position..], |rest, _| after_segment(rest, "super"));
        match after_segment(&all[position..], "crate").or(through_supers.filter(|_| depth > 0)) {
            Some([TokenTree::Group(list), ..]) if list.delimiter() == Delimiter::Brace => {
                let list = tokens(list.stream());
                names.extend(
                    list.split(|it| is_mark(it, ',')).filter_map(|path| Some(path.first()?.to_string())),
                );
            }
            Some([name, ..]) => names.push(name.to_string()),
            _ => {}
        }
    }
}

/// For each name in the `use` items of a crate's root, the first segment of the path that brings it in.
pub fn root_reexports(source: &str) -> BTreeMap<String, String> {
    let mut origins = BTreeMap::new();
    for item in parse(source).split(|it| is_mark(it, ';')) {
        let Some(keyword) = item.iter().position(|it| is_word(it, "use")) else { continue };
        let path = &item[keyword + 1..];
        let path = after_segment(path, "self").or(after_segment(path, "crate")).unwrap_or(path);
        let mut pending = path[1..].to_vec();
        while let Some(token) = pending.pop() {
            match token {
                TokenTree::Group(group) => pending.extend(group.stream()),
                TokenTree::Ident(name) => _ = origins.insert(name.to_string(), path[0].to_string()),
                _ => {}
            }
        }
    }
    origins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_lists_macros_and_inner_modules() {
        let source = "use crate::{a::X, b}; use super::sibling; use super::super::c::Y; pub(crate) fn f() {}
            macro_rules! m { () => { $crate::d::g() } }
            mod inner { use super::super::sibling; use super::super::super::*; }";
        assert_eq!(root_paths(source, 2), ["a", "b", "c", "d", "*"]);
    }

    #[test]
    fn a_reexport_leads_to_its_module() {
        let origins = root_reexports("mod a; pub use a::{X, inner::Y}; pub use self::b::Z as W;");
        assert_eq!(["X", "Y", "W"].map(|name| origins[name].as_str()), ["a", "a", "b"]);
    }
}
