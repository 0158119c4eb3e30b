//! Finds the string literals in the host's source. A mistake here can only lose a match.

use super::fragments::Squeezed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// With the raw strings of C++, Rust and Go.
    CLike,
    Python,
}

/// The value of each. Literals with only comments or `+` between them are one.
pub(super) fn find(text: &str, syntax: Syntax) -> Vec<Squeezed> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let (mut literals, mut open) = (Vec::new(), None::<Squeezed>);
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        if let Some(length) = comment(rest, syntax) {
            at += length;
        } else if let Some(delimiters) = Delimiters::starting(rest, syntax) {
            at = delimiters.read(bytes, at, open.get_or_insert_default());
        } else {
            if !byte.is_ascii_whitespace() && !b"+\\".contains(&byte) {
                literals.extend(open.take());
            }
            let word = rest.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
            at += character_constant(rest).unwrap_or(word.max(1));
        }
    }
    literals.extend(open);
    literals
}

/// The length of the comment at the start.
fn comment(rest: &[u8], syntax: Syntax) -> Option<usize> {
    let end: &[u8] = match (syntax, rest) {
        (Syntax::Python, [b'#', ..]) | (Syntax::CLike, [b'/', b'/', ..]) => b"\n",
        (Syntax::CLike, [b'/', b'*', ..]) => b"*/",
        _ => return None,
    };
    Some(memchr::memmem::find(rest, end).map_or(rest.len(), |at| at + end.len()))
}

/// The length of one that would else start a string.
fn character_constant(rest: &[u8]) -> Option<usize> {
    [&b"'\"'"[..], b"'\\\"'", b"'`'"].into_iter().find(|it| rest.starts_with(it)).map(<[u8]>::len)
}

struct Delimiters {
    opening_length: usize,
    closing: Vec<u8>,
    is_raw: bool,
}

impl Delimiters {
    fn starting(rest: &[u8], syntax: Syntax) -> Option<Self> {
        let raw = |opening_length, closing| Some(Self { opening_length, closing, is_raw: true });
        let quoted = |prefix: usize| {
            let quote =
                *rest.get(prefix).filter(|&&it| it == b'"' || it == b'\'' && syntax == Syntax::Python)?;
            let closing = vec![quote; if rest[prefix..].starts_with(&[quote; 3]) { 3 } else { 1 }];
            Some(Self {
                opening_length: prefix + closing.len(),
                closing,
                is_raw: matches!(rest[0], b'r' | b'R'),
            })
        };
        match (syntax, rest) {
            (Syntax::CLike, [b'R', b'"', tag @ ..]) => {
                let length = tag.iter().take(17).position(|&it| it == b'(')?;
                raw(length + 3, [b")", &tag[..length], b"\""].concat())
            }
            (Syntax::CLike, [b'r', hashes @ ..]) => {
                let count =
                    hashes.iter().position(|&it| it != b'#').filter(|&count| hashes[count] == b'"')?;
                raw(count + 2, [b"\"", &hashes[..count]].concat())
            }
            (Syntax::CLike, [b'`', ..]) => raw(1, vec![b'`']),
            (_, [b'r' | b'R' | b'b' | b'c', ..]) => quoted(1),
            _ => quoted(0),
        }
    }

    /// Adds the value of the literal that starts at `start`, and returns where it ends.
    fn read(&self, bytes: &[u8], start: usize, value: &mut Squeezed) -> usize {
        let mut at = start + self.opening_length;
        while at < bytes.len() && !bytes[at..].starts_with(&self.closing) {
            let is_escape = !self.is_raw && bytes[at] == b'\\' && at + 1 < bytes.len();
            at += usize::from(is_escape);
            if !(is_escape && b"nrt".contains(&bytes[at])) {
                value.push(bytes[at], at);
            }
            at += 1;
        }
        at + self.closing.len()
    }
}
