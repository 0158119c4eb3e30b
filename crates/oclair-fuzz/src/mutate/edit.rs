//! Changes to a text. Most keep its syntax, so that they reach what lies behind a reader's first checks.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;

type Token<'a> = &'a [u8];

pub struct Mutator<'a> {
    seeds: Vec<Vec<Token<'a>>>,
    /// The vocabulary's lines.
    classes: Vec<Vec<String>>,
    class_of: HashMap<Vec<u8>, usize>,
}

impl<'a> Mutator<'a> {
    pub fn new(seeds: &'a [Vec<u8>], vocabulary: &str) -> Self {
        let phrases = |line: &str| line.split("  ").map(|phrase| phrase.replace("\\n", "\n")).collect();
        let classes: Vec<Vec<String>> = vocabulary.lines().map(phrases).collect();
        let members = (0..)
            .zip(&classes)
            .flat_map(|(index, class)| class.iter().map(move |it| (it.clone().into(), index)));
        Self { seeds: seeds.iter().map(|seed| tokens(seed)).collect(), class_of: members.collect(), classes }
    }

    /// Makes one change, or sometimes a few.
    pub fn change(&self, text: &[u8], rng: &mut Rng) -> Vec<u8> {
        let tokens = tokens(text);
        let (old, new) = self.replacement(&tokens, rng);
        let text = [tokens[..old.start].concat(), new, tokens[old.end..].concat()].concat();
        if rng.u8(..4) == 0 { self.change(&text, rng) } else { text }
    }

    fn replacement(&self, tokens: &[Token<'_>], rng: &mut Rng) -> (Range<usize>, Vec<u8>) {
        let donor = if rng.u8(..3) == 0 { &pick(&self.seeds, rng)[..] } else { tokens };
        let any = find(tokens, rng, |token| !token.trim_ascii().is_empty());
        let (old, new) = match rng.u8(..20) {
            0..6 => {
                let old = find(tokens, rng, |token| self.class(token).is_some());
                let class = self.class(&tokens[old.clone()].concat()).unwrap_or(&self.classes[0]);
                return (old, pick(class, rng).clone().into());
            }
            6..11 => {
                let (old, phrase) = (operand(tokens, rng), self.phrase(rng));
                let parts: Vec<_> = phrase.split('$').map(str::as_bytes).collect();
                let new = parts.join(&tokens[old.clone()].concat()[..]);
                return (old, new);
            }
            11 => return (any.start..any.start, format!("{} ", self.phrase(rng)).into()),
            12 if rng.bool() => return (any, vec![rng.u8(..)]),
            12 if rng.bool() => (any.start..tokens.len(), 0..0),
            12 => (any, 0..0),
            13..16 => (operand(tokens, rng), operand(donor, rng)),
            16 => (line(tokens, rng), 0..0),
            17 => (line(tokens, rng), line(donor, rng)),
            _ => {
                let start = line(tokens, rng).start;
                (start..start, line(donor, rng))
            }
        };
        (old, donor[new].concat())
    }

    fn phrase(&self, rng: &mut Rng) -> &str {
        let class = pick(&self.classes, rng);
        pick::<String>(class, rng)
    }

    /// Every number belongs to the class of `0`.
    fn class(&self, token: Token<'_>) -> Option<&Vec<String>> {
        let token = if token.first()?.is_ascii_digit() { b"0" } else { token };
        self.class_of.get(token).map(|&index| &self.classes[index])
    }
}

fn pick<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rng.usize(..items.len())]
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    let is_operator = |byte: &u8| b"+-<>=!&|".contains(byte);
    text.chunk_by(|a, b| is_word(a) && is_word(b) || is_operator(a) && is_operator(b)).collect()
}

/// A token that is `wanted`, or else the empty range at the start.
fn find(tokens: &[Token<'_>], rng: &mut Rng, wanted: impl Fn(Token<'_>) -> bool) -> Range<usize> {
    let mut tries = std::iter::repeat_with(|| rng.choice(0..tokens.len())).take(50).flatten();
    tries.find(|&at| wanted(tokens[at])).map_or(0..0, |at| at..at + 1)
}

/// A word with the brackets that follow it, such as `a[i]` or `f(x)`; or a bracket and what it holds.
fn operand(tokens: &[Token<'_>], rng: &mut Rng) -> Range<usize> {
    let nesting =
        |token: Token<'_>| i32::from(b"([{".contains(&token[0])) - i32::from(b")]}".contains(&token[0]));
    let start = find(tokens, rng, |token| is_word(&token[0]) || nesting(token) > 0).start;
    let (mut end, mut depth) = (start, 0);
    while let Some(token) = tokens.get(end).filter(|it| end == start || depth > 0 || nesting(it) > 0) {
        (end, depth) = (end + 1, depth + nesting(token));
    }
    start..end
}

/// A line, with its line break.
fn line(tokens: &[Token<'_>], rng: &mut Rng) -> Range<usize> {
    let is_break = |token: &Token<'_>| token == b"\n";
    let (before, after) = tokens.split_at(rng.usize(..=tokens.len()));
    let start = before.iter().rposition(is_break).map_or(0, |at| at + 1);
    start..after.iter().position(is_break).map_or(tokens.len(), |at| before.len() + at + 1)
}
