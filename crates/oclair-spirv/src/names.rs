//! Turns the symbols of C++ into names that are short enough to read.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// A short symbol can stand for a name of exponential length.
const MAX_DEMANGLED: usize = 1 << 16;

/// A longer name loses its innermost template arguments.
const MAX_READABLE: usize = 100;

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
    }
}

fn demangle(symbol: &str) -> Option<String> {
    // Without the prefix, `f` would be taken for the type `float`.
    let parsed = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    let mut name = Bounded(String::new());
    let options = DemangleOptions::new().no_params().no_return_type().hide_expression_literal_types();
    parsed.structured_demangle(&mut name, &options).ok()?;
    Some(name.0)
}

/// The name of a function, a variable or a kernel, without parameters. A SYCL kernel is named after a type.
pub fn readable(symbol: &str) -> String {
    const CALL: &str = "operator\u{1}";
    let name = demangle(symbol).unwrap_or_else(|| symbol.into());
    let name = name.trim_start_matches("typeinfo name for ").replace("operator()", CALL);
    let name = prune(&name.replace("(anonymous namespace)::", ""), ['(', ')'], 0, "")
        .replace(" const::", "::")
        .replace(&format!("{CALL}::"), "")
        .replace(CALL, "operator()")
        .replace("sycl::_V1::", "sycl::");
    let mut shorter = (0..4).rev().map(|depth| prune(&name, ['<', '>'], depth, "<...>"));
    match name.len() {
        ..=MAX_READABLE => name,
        _ => shorter.clone().find(|it| it.len() <= MAX_READABLE).or(shorter.next_back()).unwrap_or_default(),
    }
}

/// A name from debug information, as a user would type it in a debugger.
pub fn without_template_arguments(name: &str) -> String {
    prune(name, ['<', '>'], 0, "")
}

/// Replaces the brackets that lie inside `kept` others, with their contents. Unbalanced ones belong to an operator.
fn prune(name: &str, [open, close]: [char; 2], kept: usize, replacement: &str) -> String {
    let (mut pruned, mut depth) = (String::new(), 0usize);
    for character in name.chars() {
        depth += usize::from(character == open);
        if depth <= kept {
            pruned.push(character);
        }
        if character == close && depth > 0 {
            depth -= 1;
            if depth == kept {
                pruned.push_str(replacement);
            }
        }
    }
    if depth == 0 { pruned } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_become_short_names() {
        for (symbol, name) in [
            ("f", "f"),
            ("_Z4blurPU3AS1fi", "blur"),
            ("_ZN5image4blurIfEEvPT_", "image::blur<float>"),
            ("_ZTS6Square", "Square"),
            ("_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE0_clES2_E4Tile", "main::{lambda#2}::Tile"),
            ("_Z99999", "_Z99999"),
        ] {
            assert_eq!(readable(symbol), name);
        }
        assert_eq!(without_template_arguments("operator()<item<1>, 2>"), "operator()");
        assert_eq!(without_template_arguments("operator<<"), "operator<<");
    }
}
