//! Reads the text before the cursor. The parser cannot help where the user is in the middle of an expression.

/// A word, a literal or a punctuator, with its offset.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub start: u32,
    pub text: &'a str,
}

impl Token<'_> {
    fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| is_in_name(c) && !c.is_ascii_digit())
    }
}

pub struct Cursor<'a> {
    /// The name that the cursor touches, which may be empty.
    pub word: Token<'a>,
    /// The tokens before that.
    before: Vec<Token<'a>>,
    /// Whether it is outside comments and literals.
    pub is_in_code: bool,
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn length_while(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

/// The length of the comment or the token that a text starts with, unless the text ends inside it.
fn first_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    match first {
        '/' if text.starts_with("//") => text.find(['\n', '\r']),
        '/' if text.starts_with("/*") => Some(text[2..].find("*/")? + 4),
        '"' | '\'' => {
            let mut is_escaped = true;
            let (end, _) = text.char_indices().find(|&(_, c)| {
                let was_escaped = std::mem::replace(&mut is_escaped, false);
                is_escaped = c == '\\' && !was_escaped;
                c == '\n' || c == first && !was_escaped
            })?;
            Some(end + 1)
        }
        '0'..='9' => Some(length_while(text, |c| is_in_name(c) || c == '.')).filter(|&it| it < text.len()),
        '-' if text.starts_with("->") => Some(2),
        _ => Some(length_while(text, is_in_name).max(first.len_utf8())),
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, offset: u32) -> Self {
        let start = text[..offset as usize].trim_end_matches(is_in_name).len();
        let word =
            Token { start: start as u32, text: &text[start..][..length_while(&text[start..], is_in_name)] };
        let (mut before, mut rest) = (Vec::new(), text[..start].trim_start());
        while let Some(length) = first_length(rest) {
            if !rest.starts_with("//") && !rest.starts_with("/*") {
                before.push(Token { start: (start - rest.len()) as u32, text: &rest[..length] });
            }
            rest = rest[length..].trim_start();
        }
        Self { word, before, is_in_code: rest.is_empty() && (word.text.is_empty() || word.is_name()) }
    }

    /// The token before the word.
    pub fn previous(&self) -> &'a str {
        self.before.last().map_or("", |it| it.text)
    }

    /// The `.` or `->` that the word follows.
    pub fn member_operator(&self) -> Option<Token<'a>> {
        self.before.last().copied().filter(|it| matches!(it.text, "." | "->"))
    }

    /// The names in the `a[i].b->` that comes before the word, from left to right.
    pub fn member_path(&self) -> Option<Vec<&'a str>> {
        let (mut tokens, mut names) = (self.before.iter().rev().peekable(), Vec::new());
        while tokens.next_if(|it| matches!(it.text, "." | "->")).is_some() {
            let mut depth = 0;
            let name = tokens.find(|it| {
                let was_inside = depth > 0;
                depth += i32::from(it.text == "]") - i32::from(it.text == "[");
                !was_inside && depth <= 0
            });
            names.push(name.filter(|it| it.is_name())?.text);
        }
        names.reverse();
        Some(names)
    }

    /// The names before the parentheses that are open, innermost first, each with the number of commas since.
    pub fn open_calls(&self) -> Vec<(Token<'a>, usize)> {
        let (mut calls, mut depth, mut commas) = (Vec::new(), 0, 0);
        for [earlier, token] in self.before.array_windows().rev() {
            match (token.text, depth) {
                (";", _) | ("{" | "}", 0) => break,
                (")" | "]", _) => depth += 1,
                ("(" | "[", 1..) => depth -= 1,
                ("(" | "[", _) => {
                    calls.extend((token.text == "(" && earlier.is_name()).then_some((*earlier, commas)));
                    commas = 0;
                }
                (",", 0) => commas += 1,
                _ => {}
            }
        }
        calls
    }
}
