//! The text of source that is written in a Rust file. It keeps its lines and columns, so that errors and
//! findings point into that file.

use proc_macro2::{Delimiter, Group, LineColumn, Spacing, Span, TokenStream, TokenTree};
use syn::LitStr;

pub fn from_string(literal: &LitStr) -> String {
    let (text, span) = (literal.value(), literal.span());
    let quote = literal.token().to_string().find('"').unwrap_or(0);
    padding(span.start(), quote + 1) + &text
}

pub fn from_computed(text: &str, span: Span) -> String {
    padding(span.start(), 0) + text
}

pub fn from_tokens(block: &Group) -> String {
    // The file's own text has the comments too. But a macro may have put other tokens in its place.
    let is_unchanged =
        |text: &String| text.parse().is_ok_and(|tokens: TokenStream| bare(&tokens) == bare(block));
    let written = block.span().source_text().filter(is_unchanged);
    if let Some(inside) = written.as_ref().and_then(|text| text.strip_prefix('{')?.strip_suffix('}')) {
        return padding(block.span().start(), 1) + inside;
    }
    let start = block.span().start();
    let mut printer = Printer { text: padding(start, 1), end: start, is_joint: false };
    printer.tokens(block.stream());
    printer.text
}

fn bare(tokens: &impl ToString) -> String {
    tokens.to_string().split_whitespace().collect()
}

fn padding(start: LineColumn, opening: usize) -> String {
    "\n".repeat(start.line.saturating_sub(1)) + &" ".repeat(start.column + opening)
}

/// Prints tokens with the line breaks and the lack of spaces that matter to the preprocessor.
struct Printer {
    text: String,
    end: LineColumn,
    is_joint: bool,
}

impl Printer {
    fn tokens(&mut self, tokens: TokenStream) {
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            let is_bracket = |next: &TokenTree| matches!(next, TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket);
            match &token {
                // Rust has turned a `///` comment into an attribute.
                TokenTree::Punct(hash) if hash.as_char() == '#' && tokens.next_if(is_bracket).is_some() => {}
                TokenTree::Group(group) => self.group(group),
                TokenTree::Punct(punct) => {
                    self.word(&token.to_string(), token.span());
                    self.is_joint = punct.spacing() == Spacing::Joint;
                }
                TokenTree::Ident(_) | TokenTree::Literal(_) => self.word(&token.to_string(), token.span()),
            }
        }
    }

    fn group(&mut self, group: &Group) {
        let (open, close) = match group.delimiter() {
            Delimiter::Parenthesis => ("(", ")"),
            Delimiter::Brace => ("{", "}"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::None => {
                // A fragment's own tokens are from another place; only the group's place counts.
                return self.word(&group.stream().to_string().replace('\n', " "), group.span());
            }
        };
        self.word(open, group.span_open());
        self.tokens(group.stream());
        self.word(close, group.span_close());
    }

    fn word(&mut self, word: &str, span: Span) {
        let start = span.start();
        if start.line > self.end.line {
            self.text += &("\n".repeat(start.line - self.end.line) + &" ".repeat(start.column));
        } else if !self.is_joint && (start != self.end || span.end() == start) {
            self.text.push(' ');
        }
        self.text += word;
        (self.end, self.is_joint) = (span.end(), false);
    }
}
