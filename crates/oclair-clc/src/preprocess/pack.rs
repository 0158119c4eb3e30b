//! `#pragma pack`, which caps the alignment of the members of the records that follow.

use crate::token::{Punct, Symbol, Symbols, Token, TokenKind};

#[derive(Default)]
pub(super) struct Packing {
    /// The greatest alignment that a member can have, if there is one.
    pub current: Option<u8>,
    /// What `push` has saved, with its label.
    saved: Vec<(Option<Symbol>, Option<u8>)>,
}

impl Packing {
    /// Handles the words after `pack`, or says why they are ignored.
    pub fn apply(&mut self, words: &[Token], symbols: &Symbols) -> Result<(), &'static str> {
        const FORM: &str = "expected `pack(N)`, `pack()`, `pack(push, N)` or `pack(pop)`";
        let inside = match words {
            [open, inside @ .., close] if open.is(Punct::LeftParen) && close.is(Punct::RightParen) => inside,
            _ => return Err(FORM),
        };
        let mut parts: Vec<_> = inside.iter().filter(|word| !word.is(Punct::Comma)).collect();
        let number = parts.pop_if(|last| matches!(last.kind, TokenKind::Number(_)));
        let alignment = number.map(|number| alignment(number.spelling(symbols))).transpose()?;
        let label = parts.get(1).and_then(|label| label.identifier());
        match parts.first().map(|action| action.spelling(symbols)) {
            None => self.current = None,
            Some("push") => self.saved.push((label, self.current)),
            Some("pop") => {
                let found = self.saved.iter().rposition(|saved| label.is_none() || saved.0 == label);
                let position = found.ok_or("this `pop` has no `push`")?;
                self.current = self.saved[position].1;
                self.saved.truncate(position);
            }
            Some(_) => return Err(FORM),
        }
        self.current = alignment.unwrap_or(self.current);
        Ok(())
    }
}

fn alignment(spelling: &str) -> Result<Option<u8>, &'static str> {
    let digits = spelling.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u8::from_str_radix(hex, 16)) {
        Ok(0) => Ok(None),
        Ok(bytes @ (1 | 2 | 4 | 8 | 16)) => Ok(Some(bytes)),
        _ => Err("the alignment must be 1, 2, 4, 8 or 16"),
    }
}
