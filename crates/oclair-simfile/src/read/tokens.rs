//! Splits a `.sim` file into words and `<...>` headers.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// The words between `<` and `>`.
    Header(Vec<&'a str>),
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word:.60}`"),
            Self::Header(words) => write!(f, "`<{:.60}>`", words.join(" ")),
        }
    }
}

pub struct Tokens<'a> {
    text: &'a str,
    /// What follows the last token.
    rest: &'a str,
}

const LINE_BREAKS: [char; 2] = ['\n', '\r'];

impl<'a> Tokens<'a> {
    /// Starts at a [`Self::position`] in the text.
    pub fn new(text: &'a str, position: usize) -> Self {
        Self { text, rest: &text[position..] }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    /// The line of the last token, counted from 1.
    pub fn line(&self) -> usize {
        let read = &self.text[..self.position()];
        1 + read.matches(LINE_BREAKS).count() - read.matches("\r\n").count()
    }

    pub fn next(&mut self) -> Result<Option<Token<'a>>> {
        let mut rest = skip_blanks(self.rest);
        let Some(inside) = rest.strip_prefix('<') else {
            if rest.is_empty() {
                return Ok(None);
            }
            let word = take_word(&mut rest, &['<']);
            self.rest = rest;
            return Ok(Some(Token::Word(word)));
        };
        (self.rest, rest) = (inside, inside);
        let mut words = Vec::new();
        loop {
            rest = skip_blanks(rest);
            if let Some(after) = rest.strip_prefix('>') {
                self.rest = after;
                return Ok(Some(Token::Header(words)));
            }
            match take_word(&mut rest, &['<', '>']) {
                "" => bail!("the header has no closing `>`"),
                word => words.push(word),
            }
        }
    }

    pub fn word(&mut self, expected: &str) -> Result<&'a str> {
        match self.next()? {
            Some(Token::Word(word)) => Ok(word),
            other => bail!("expected {expected}, found {}", describe(other)),
        }
    }

    /// Takes the next word if `read` accepts it.
    fn take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let mut rest = skip_blanks(self.rest);
        read(take_word(&mut rest, &['<'])).inspect(|_| self.rest = rest)
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.take(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn number<T: FromStr>(&mut self) -> Option<T> {
        self.take(|word| word.parse().ok())
    }

    /// Takes the word `version` if a number follows. In Oclgrind's files a kernel's name comes second.
    pub fn eat_version(&mut self) -> bool {
        let mut ahead = Self { ..*self };
        ahead.eat("version") && ahead.number::<u32>().is_some() && self.eat("version")
    }

    /// A word, or a string as JSON spells it.
    pub fn string(&mut self, expected: &str) -> Result<String> {
        let start = skip_blanks(self.rest);
        if !start.starts_with('"') {
            return self.word(expected).map(String::from);
        }
        self.rest = start;
        let mut strings = serde_json::Deserializer::from_str(start).into_iter();
        let string =
            strings.next().and_then(Result::ok).context("the string has a bad escape or no closing quote")?;
        self.rest = &start[strings.byte_offset()..];
        Ok(string)
    }

    /// The program's path. It may hold spaces if it is in quotes, or is a line of its own that ends in `.cl`.
    pub fn path(&mut self) -> Result<&'a str> {
        let start = skip_blanks(self.rest);
        let line = start.split(LINE_BREAKS).next().unwrap_or_default();
        let bare = line.split('#').next().unwrap_or_default().trim_end();
        let (path, length) = match line.strip_prefix('"').and_then(|inside| inside.split_once('"')) {
            Some((quoted, _)) => (quoted, quoted.len() + 2),
            None if bare.ends_with(".cl") => (bare, bare.len()),
            None => return self.word("the program's path"),
        };
        self.rest = &start[length..];
        Ok(path)
    }

    /// Skips the words that are left on the line of the last token, and says whether there were any.
    pub fn skip_words_on_line(&mut self) -> bool {
        let (words, rest) =
            self.rest.split_at(self.rest.find(['\n', '\r', '#', '<']).unwrap_or(self.rest.len()));
        self.rest = rest;
        !words.trim().is_empty()
    }
}

pub fn describe(token: Option<Token<'_>>) -> String {
    token.map_or("the end of the file".into(), |token| token.to_string())
}

/// Skips white space and comments.
fn skip_blanks(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix('#') {
        text = comment.trim_start_matches(|c| !LINE_BREAKS.contains(&c));
    }
    text.trim_start()
}

fn take_word<'a>(text: &mut &'a str, stops: &[char]) -> &'a str {
    let end = text.find(|c: char| c.is_whitespace() || c == '#' || stops.contains(&c));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    *text = rest;
    word
}
