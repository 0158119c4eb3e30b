//! Splits text into tokens, a line at a time. Line splices and trigraphs are read in place, so spans are
//! offsets into the text as written.

use std::ops::Deref;

use memchr::{memchr, memchr2};
use oclair_ir::{FileId, Span};

use crate::token::{Punct, Symbol, Symbols, Token, TokenKind};

/// What [`Lexer::read`] gives past the end. No UTF-8 text has this byte.
const END: u8 = 0xff;

/// The ASCII bytes that continue a name.
static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = u8::is_ascii_alphanumeric(&byte) || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

pub(super) struct Lexer<T> {
    text: T,
    file: FileId,
    at: usize,
    /// Whether the next token is the first of its line.
    pub starts_line: bool,
    /// The start of a comment that ran to the end of the text.
    pub unclosed_comment: Option<Span>,
}

impl<T: Deref<Target = str>> Lexer<T> {
    pub fn new(text: T, file: FileId) -> Self {
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        Self { text, file, at, starts_line: true, unclosed_comment: None }
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    /// The empty span at the position of the lexer.
    pub fn here(&self) -> Span {
        self.span(self.at, self.at)
    }

    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(END)
    }

    /// The byte that the language sees at `at`, and the position after it.
    #[inline]
    fn read(&self, at: usize) -> (u8, usize) {
        match self.byte(at) {
            b'\\' | b'?' => self.read_escaped(at),
            byte => (byte, at + 1),
        }
    }

    fn read_escaped(&self, mut at: usize) -> (u8, usize) {
        loop {
            let trigraph = match [0, 1, 2].map(|offset| self.byte(at + offset)) {
                [b'?', b'?', last] => memchr(last, b"=/'()!<>-").map(|index| b"#\\^[]|{}~"[index]),
                _ => None,
            };
            let (byte, next) = trigraph.map_or((self.byte(at), at + 1), |byte| (byte, at + 3));
            match self.after_splice(next).filter(|_| byte == b'\\') {
                Some(after) => at = after,
                None => return (byte, next),
            }
        }
    }

    /// The start of the next line, if only blanks lie between `at` and a line break.
    fn after_splice(&self, mut at: usize) -> Option<usize> {
        while matches!(self.byte(at), b' ' | b'\t') {
            at += 1;
        }
        self.after_line_break(at)
    }

    fn after_line_break(&self, at: usize) -> Option<usize> {
        match self.byte(at) {
            b'\r' if self.byte(at + 1) == b'\n' => Some(at + 2),
            b'\n' | b'\r' => Some(at + 1),
            _ => None,
        }
    }

    /// The character that starts just before `next`.
    fn char_before(&self, next: usize) -> Option<char> {
        self.text.get(next - 1..)?.chars().next()
    }

    /// Steps over `expected` if it is next.
    #[inline]
    fn eat(&mut self, expected: u8) -> bool {
        let (byte, next) = self.read(self.at);
        if byte == expected {
            self.at = next;
        }
        byte == expected
    }

    fn eat_both(&mut self, first: u8, second: u8) -> bool {
        let start = self.at;
        let found = self.eat(first) && self.eat(second);
        if !found {
            self.at = start;
        }
        found
    }

    /// Steps over white space and comments up to a token or the end of the line, and returns whether there
    /// were any.
    #[inline]
    fn skip_blanks(&mut self) -> bool {
        let mut skipped = false;
        loop {
            let (byte, next) = self.read(self.at);
            match byte {
                b' ' | b'\t' | 0x0b | 0x0c | 0 => self.at = next,
                b'/' if self.skip_comment(next) => {}
                0x80.. if let Some(c) = self.char_before(next).filter(|c| c.is_whitespace()) => {
                    self.at = next - 1 + c.len_utf8();
                }
                _ => {
                    // A token starts after any splices, so that its line is right.
                    while self.byte(self.at) == b'\\'
                        && let Some(after) = self.after_splice(self.at + 1)
                    {
                        self.at = after;
                    }
                    return skipped;
                }
            }
            skipped = true;
        }
    }

    /// Steps over a comment, if the slash that ends at `after_slash` starts one.
    fn skip_comment(&mut self, after_slash: usize) -> bool {
        self.at = match self.read(after_slash) {
            (b'/', body) => self.end_of_line_comment(body),
            (b'*', body) => self.end_of_block_comment(body).unwrap_or_else(|| {
                self.unclosed_comment = Some(self.span(self.at, body));
                self.text.len()
            }),
            _ => return false,
        };
        true
    }

    fn end_of_line_comment(&self, mut at: usize) -> usize {
        while let Some(length) = memchr2(b'\n', b'\r', &self.text.as_bytes()[at..]) {
            let end = at + length;
            match self.after_line_break(end) {
                Some(next) if self.text[at..end].trim_end_matches([' ', '\t']).ends_with('\\') => at = next,
                _ => return end,
            }
        }
        self.text.len()
    }

    fn end_of_block_comment(&self, mut at: usize) -> Option<usize> {
        loop {
            at += memchr(b'*', &self.text.as_bytes()[at..])? + 1;
            if let (b'/', end) = self.read(at) {
                return Some(end);
            }
        }
    }

    /// Moves from the end of a line to the next one, unless the text ends.
    pub fn next_line(&mut self) -> bool {
        self.starts_line = true;
        self.after_line_break(self.at).inspect(|&next| self.at = next).is_some()
    }

    /// Moves to the end of the line without making tokens.
    pub fn skip_line(&mut self) {
        loop {
            let matters = |byte: &u8| matches!(byte, b'\n' | b'\r' | b'\\' | b'?' | b'/' | b'"' | b'\'');
            let rest = &self.text.as_bytes()[self.at..];
            self.at += rest.iter().position(matters).unwrap_or(rest.len());
            let (byte, next) = self.read(self.at);
            match byte {
                b'\n' | b'\r' | END => return self.at = next - 1,
                b'/' if self.skip_comment(next) => {}
                b'"' | b'\'' => {
                    self.at = next;
                    self.finish_quoted(byte, true);
                }
                _ => self.at = next,
            }
        }
    }

    /// Moves past the `#` that starts a later line, unless the text ends first.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            if !self.next_line() {
                return false;
            }
            self.skip_blanks();
            if self.eat(b'#') || self.eat_both(b'%', b':') {
                return true;
            }
        }
    }

    /// Whether the next token, on whichever line, is `(`.
    pub fn next_is_parenthesis(&mut self) -> bool {
        let saved = (self.at, self.starts_line);
        self.skip_blanks();
        while self.next_line() {
            self.skip_blanks();
        }
        let found = self.read(self.at).0 == b'(';
        (self.at, self.starts_line) = saved;
        found
    }

    /// The rest of the line as text, for `#error`.
    pub fn rest_of_line(&mut self) -> String {
        let start = self.at;
        self.at = self.end_of_line_comment(start);
        self.cleaned(start).trim().into()
    }

    /// Reads `<name>` or `"name"`, in which neither a backslash nor `//` is special.
    pub fn header_name(&mut self) -> Option<(String, Span)> {
        self.skip_blanks();
        let start = self.at;
        let closed = self.eat(b'<') && self.finish_quoted(b'>', false) || {
            self.at = start;
            self.eat(b'"') && self.finish_quoted(b'"', false)
        };
        if !closed {
            self.at = start;
        }
        closed.then(|| (self.cleaned(start), self.span(start, self.at)))
    }

    /// The next token of the line, or [`TokenKind::End`] at its end.
    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        let has_leading_space = self.skip_blanks() | std::mem::take(&mut self.starts_line);
        let start = self.at;
        let (byte, next) = self.read(start);
        self.at = next;
        let kind = match byte {
            b'\n' | b'\r' | END => {
                self.at = start;
                TokenKind::End
            }
            b'0'..=b'9' => self.number(start, symbols),
            b'.' if self.read(next).0.is_ascii_digit() => self.number(start, symbols),
            b'"' | b'\'' => self.literal(byte, start, symbols),
            b'L' if let (quote @ (b'"' | b'\''), body) = self.read(next) => {
                self.at = body;
                self.literal(quote, start, symbols)
            }
            _ if IN_NAME[usize::from(byte)] => self.name(start, symbols),
            0x80.. if self.char_before(next).is_some_and(char::is_alphabetic) => {
                self.at = start;
                self.name(start, symbols)
            }
            b'\\' if self.universal_letter(next).is_some() => {
                self.at = start;
                self.name(start, symbols)
            }
            _ => self.punctuator(byte).map(TokenKind::Punct).unwrap_or_else(|| {
                self.at = self.text.ceil_char_boundary(next);
                TokenKind::Stray(self.intern(start, symbols))
            }),
        };
        Token { kind, location: self.span(start, self.at).into(), has_leading_space, is_painted: false }
    }

    /// The text from `start` to the lexer's position, without splices and trigraphs.
    fn cleaned(&self, mut start: usize) -> String {
        let mut bytes = Vec::new();
        while let (byte, next) = self.read(start)
            && next <= self.at
        {
            bytes.push(byte);
            start = next;
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn intern(&self, start: usize, symbols: &mut Symbols) -> Symbol {
        let text = &self.text[start..self.at];
        if text.bytes().any(|byte| byte == b'\\' || byte == b'?') {
            symbols.intern(&self.cleaned(start))
        } else {
            symbols.intern(text)
        }
    }

    fn name(&mut self, start: usize, symbols: &mut Symbols) -> TokenKind {
        while IN_NAME[usize::from(self.byte(self.at))] {
            self.at += 1;
        }
        if self.byte(start) != b'?' && !matches!(self.byte(self.at), b'\\' | b'?' | 0x80..) {
            return TokenKind::Identifier(symbols.intern(&self.text[start..self.at]));
        }
        let mut name = self.cleaned(start);
        while let Some((c, next)) = self.name_character() {
            name.push(c);
            self.at = next;
        }
        TokenKind::Identifier(symbols.intern(&name))
    }

    /// The next character and the position after it, if it can be part of a name.
    fn name_character(&self) -> Option<(char, usize)> {
        let (_, next) = self.read(self.at);
        match self.char_before(next)? {
            '\\' => self.universal_letter(next),
            c => (c.is_alphanumeric() || c == '_' || c == '$').then(|| (c, next - 1 + c.len_utf8())),
        }
    }

    /// The letter that `uXXXX` or `UXXXXXXXX` stands for after a backslash, and the position after that.
    fn universal_letter(&self, at: usize) -> Option<(char, usize)> {
        let end = match self.byte(at) {
            b'u' => at + 5,
            b'U' => at + 9,
            _ => return None,
        };
        let code = self
            .text
            .get(at + 1..end)?
            .chars()
            .try_fold(0, |code, digit| Some(code << 4 | digit.to_digit(16)?));
        char::from_u32(code?).filter(|c| !c.is_ascii() && c.is_alphanumeric()).map(|c| (c, end))
    }

    fn number(&mut self, start: usize, symbols: &mut Symbols) -> TokenKind {
        let mut previous = 0u8;
        loop {
            let (byte, next) = self.read(self.at);
            let is_exponent_sign = matches!((previous | 0x20, byte), (b'e' | b'p', b'+' | b'-'));
            if !IN_NAME[usize::from(byte)] && byte != b'.' && !is_exponent_sign {
                return TokenKind::Number(self.intern(start, symbols));
            }
            (previous, self.at) = (byte, next);
        }
    }

    fn literal(&mut self, quote: u8, start: usize, symbols: &mut Symbols) -> TokenKind {
        let kind = match (self.finish_quoted(quote, true), quote) {
            (false, _) => TokenKind::Stray,
            (true, b'"') => TokenKind::String,
            (true, _) => TokenKind::Char,
        };
        kind(self.intern(start, symbols))
    }

    /// Moves past the closing quote, or else to the end of the line.
    fn finish_quoted(&mut self, quote: u8, has_escapes: bool) -> bool {
        let mut escaped = false;
        loop {
            let (byte, next) = self.read(self.at);
            if matches!(byte, b'\n' | b'\r' | END) {
                return false;
            }
            self.at = next;
            if byte == quote && !escaped {
                return true;
            }
            escaped = has_escapes && byte == b'\\' && !escaped;
        }
    }

    /// The longest punctuator that starts with `first`, which is already read.
    fn punctuator(&mut self, first: u8) -> Option<Punct> {
        use Punct::*;
        Some(match first {
            b'(' => LeftParen,
            b')' => RightParen,
            b'[' => LeftBracket,
            b']' => RightBracket,
            b'{' => LeftBrace,
            b'}' => RightBrace,
            b',' => Comma,
            b';' => Semicolon,
            b'?' => Question,
            b'~' => Tilde,
            b'.' if self.eat_both(b'.', b'.') => Ellipsis,
            b'.' => Dot,
            b':' => self.longer(Colon, [(b'>', RightBracket)]),
            b'#' => self.longer(Hash, [(b'#', HashHash)]),
            b'+' => self.longer(Plus, [(b'+', PlusPlus), (b'=', PlusEq)]),
            b'-' => self.longer(Minus, [(b'-', MinusMinus), (b'=', MinusEq), (b'>', Arrow)]),
            b'*' => self.longer(Star, [(b'=', StarEq)]),
            b'/' => self.longer(Slash, [(b'=', SlashEq)]),
            b'%' if self.eat(b':') => [Hash, HashHash][usize::from(self.eat_both(b'%', b':'))],
            b'%' => self.longer(Percent, [(b'=', PercentEq), (b'>', RightBrace)]),
            b'&' => self.longer(Amp, [(b'&', AmpAmp), (b'=', AmpEq)]),
            b'|' => self.longer(Pipe, [(b'|', PipePipe), (b'=', PipeEq)]),
            b'^' => self.longer(Caret, [(b'^', CaretCaret), (b'=', CaretEq)]),
            b'!' => self.longer(Bang, [(b'=', BangEq)]),
            b'=' => self.longer(Eq, [(b'=', EqEq)]),
            b'<' if self.eat(b'<') => self.longer(Shl, [(b'=', ShlEq)]),
            b'<' => self.longer(Less, [(b'=', LessEq), (b':', LeftBracket), (b'%', LeftBrace)]),
            b'>' if self.eat(b'>') => self.longer(Shr, [(b'=', ShrEq)]),
            b'>' => self.longer(Greater, [(b'=', GreaterEq)]),
            _ => return None,
        })
    }

    /// The punctuator that the next byte makes of `short`.
    #[inline]
    fn longer<const N: usize>(&mut self, short: Punct, choices: [(u8, Punct); N]) -> Punct {
        choices.into_iter().find(|&(byte, _)| self.eat(byte)).map_or(short, |(_, long)| long)
    }
}
