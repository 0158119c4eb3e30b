//! Finding the directives of a source without preprocessing it.

pub struct Line<'a> {
    /// With its line break.
    pub text: &'a str,
    /// Whether it starts in a comment or after a `\`.
    pub is_continuation: bool,
}

impl<'a> Line<'a> {
    /// The word after `#`, and what follows it.
    pub fn directive(&self) -> Option<(&'a str, &'a str)> {
        let rest = self.text.trim_start().strip_prefix('#').filter(|_| !self.is_continuation)?.trim_start();
        Some(split_word(rest))
    }

    /// What it includes, with the quotes or brackets.
    pub fn included(&self) -> Option<&'a str> {
        self.operand_of("include").and_then(header_name)
    }

    /// If it is an `#include` that does not start with the name of a file, the word that comes instead.
    pub fn including_macro(&self) -> Option<&'a str> {
        self.operand_of("include").filter(|operand| header_name(operand).is_none()).map(|it| split_word(it).0)
    }

    /// The macro that it defines as the name of a file, and that name with its quotes or brackets.
    pub fn defined_header(&self) -> Option<(&'a str, &'a str)> {
        let (name, value) = split_word(self.operand_of("define")?);
        Some((name, header_name(value)?))
    }

    fn operand_of(&self, directive: &str) -> Option<&'a str> {
        self.directive().filter(|(word, _)| *word == directive).map(|(_, rest)| rest)
    }
}

fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The `"name"` or `<name>` that a text starts with.
fn header_name(text: &str) -> Option<&str> {
    let close = if text.starts_with('<') { '>' } else { text.starts_with('"').then_some('"')? };
    Some(&text[..text[1..].find(close)? + 2])
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut in_comment, mut is_spliced) = (false, false);
    text.split_inclusive('\n').map(move |text| {
        let line = Line { text, is_continuation: in_comment || is_spliced };
        (in_comment, is_spliced) = (ends_in_comment(text, in_comment), text.trim_end().ends_with('\\'));
        line
    })
}

fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let (mut chars, mut quote) = (line.chars().peekable(), None);
    while let Some(c) = chars.next() {
        match (c, quote) {
            _ if in_comment => in_comment = c != '*' || chars.next_if_eq(&'/').is_none(),
            ('\\', Some(_)) => drop(chars.next()),
            (_, Some(open)) => quote = (c != open).then_some(open),
            ('"' | '\'', None) => quote = Some(c),
            ('/', None) if chars.peek() == Some(&'/') => break,
            ('/', None) => in_comment = chars.next_if_eq(&'*').is_some(),
            _ => {}
        }
    }
    in_comment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_includes_count() {
        let text = "/* a\n#include \"no.h\"\n*/ char *s = \"/*\";\n  # include <yes.h> // /*\n#include\"too.h\"\r\n#include NAME";
        assert_eq!(
            lines(text).filter_map(|line| line.included()).collect::<Vec<_>>(),
            ["<yes.h>", "\"too.h\""]
        );
    }
}
