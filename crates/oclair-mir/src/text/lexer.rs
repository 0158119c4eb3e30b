//! Reads the tokens of one line.

use std::str::FromStr;

use oclair_ir::Id;

/// Why a text is not MIR. Lines and columns count from one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub type Parse<T> = Result<T, ParseError>;

/// A place in a line. A token is a word, which may be a number, or else one character.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    line: usize,
    text: &'a str,
    rest: &'a str,
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

impl<'a> Cursor<'a> {
    /// The start of each line that holds more than a comment.
    pub fn lines(text: &'a str) -> impl Iterator<Item = Cursor<'a>> {
        let lines = text.lines().map(|line| line.split(';').next().unwrap_or_default().trim_end());
        lines
            .zip(1..)
            .map(|(text, line)| Cursor { line, text, rest: text.trim_start() })
            .filter(|it| !it.is_at_end())
    }

    pub fn error(self, message: impl Into<String>) -> ParseError {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        ParseError { line: self.line, column, message: message.into() }
    }

    pub fn expected(self, what: &str) -> ParseError {
        match self.peek() {
            "" => self.error(format!("expected {what}, found the end of the line")),
            token => self.error(format!("expected {what}, found `{token}`")),
        }
    }

    pub fn is_at_end(self) -> bool {
        self.rest.is_empty()
    }

    pub fn ends_with(self, c: char) -> bool {
        self.rest.ends_with(c)
    }

    /// The next token, which is empty at the end of the line.
    pub fn peek(self) -> &'a str {
        let word = self.rest.find(|c| !is_in_word(c)).unwrap_or(self.rest.len());
        &self.rest[..word.max(self.rest.chars().next().map_or(0, char::len_utf8))]
    }

    /// The place after the next token.
    pub fn advanced(self) -> Self {
        Self { rest: self.rest[self.peek().len()..].trim_start(), ..self }
    }

    /// Skips the next token if it is this one.
    pub fn eat(&mut self, token: &str) -> bool {
        let matches = self.peek() == token;
        if matches {
            *self = self.advanced();
        }
        matches
    }

    pub fn expect(&mut self, token: &str) -> Parse<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expect_end(self) -> Parse<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Takes the next token, if `read` makes something of it. `what` describes it for the error.
    pub fn token<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parse<T> {
        let value = read(self.peek()).ok_or_else(|| self.expected(what))?;
        *self = self.advanced();
        Ok(value)
    }

    pub fn name(&mut self) -> Parse<&'a str> {
        self.token("a name", |word| {
            word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then_some(word)
        })
    }

    pub fn keyword<T: FromStr>(&mut self, what: &str) -> Parse<T> {
        self.token(what, |word| word.parse().ok())
    }

    /// One of `choices`, spelled as it displays.
    pub fn one_of<T: ToString>(&mut self, what: &str, choices: impl IntoIterator<Item = T>) -> Parse<T> {
        self.token(what, |word| choices.into_iter().find(|choice| choice.to_string() == word))
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Parse<T> {
        let what = format!("a number of {} bits", 8 * size_of::<T>());
        self.token(&what, |word| integer(word, u64::MAX)?.try_into().ok())
    }

    /// The index of something in the IR.
    pub fn id<T>(&mut self) -> Parse<Id<T>> {
        Ok(Id::new(self.number::<u32>()? as usize))
    }

    /// Skips `name=`, if that is next.
    pub fn eat_option(&mut self, name: &str) -> Parse<bool> {
        if self.eat(name) { self.expect("=").map(|()| true) } else { Ok(false) }
    }

    pub fn in_parentheses<T>(&mut self, read: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.expect("(")?;
        let value = read(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Skips a comma, to read what follows it.
    pub fn comma(&mut self) -> Parse<&mut Self> {
        self.expect(",")?;
        Ok(self)
    }

    /// One or more items, with commas between them.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.eat(",") {
            items.push(read(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which are left out if it is empty.
    pub fn optional_list<T>(&mut self, read: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        if self.peek() == "(" { self.in_parentheses(|inside| inside.list(read)) } else { Ok(Vec::new()) }
    }
}

/// The bits of a decimal or hexadecimal integer, perhaps negative, if it fits the mask `ones`.
pub fn integer(word: &str, ones: u64) -> Option<u64> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let magnitude =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()?;
    if word.starts_with('-') {
        (magnitude <= ones / 2 + 1).then_some(magnitude.wrapping_neg() & ones)
    } else {
        (magnitude <= ones).then_some(magnitude)
    }
}
