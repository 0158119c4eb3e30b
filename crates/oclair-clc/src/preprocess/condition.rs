//! The expressions of `#if` and `#elif`. As in clang's OpenCL C, `intmax_t` has 128 bits. The IR has no such
//! type, so this arithmetic is not `oclair_ir::eval`'s.

use std::cmp::Ordering;

use super::define::MacroKind;
use super::{PreprocessError, Preprocessor, error_at};
use crate::token::{Punct, Symbol, Token, TokenKind};

#[derive(Clone, Copy)]
struct Integer {
    bits: i128,
    is_unsigned: bool,
}

impl From<bool> for Integer {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), is_unsigned: false }
    }
}

impl Preprocessor<'_> {
    /// Reads and decides a whole condition.
    pub(super) fn condition(&mut self) -> Result<bool, PreprocessError> {
        let earlier_expansions = self.unit.expansions.len();
        let mut parser = ConditionParser { token: self.next(), preprocessor: self };
        let (value, end) = (parser.binary(COMMA, true), parser.token);
        for index in earlier_expansions..self.unit.expansions.len() {
            self.test_macro(self.unit.macros[self.unit.expansions[index].definition].name);
        }
        match (value?, end.kind) {
            (value, TokenKind::End) => Ok(value.bits != 0),
            _ => error_at(&end, "expected an operator in the preprocessor expression"),
        }
    }

    /// Whether a name is a macro. Unless the source has defined it, it is noted that a condition depends on that.
    pub(super) fn test_macro(&mut self, name: Symbol) -> bool {
        let definition = self.definition(name).map(|id| &self.unit.macros[id]);
        let is_defined = definition.is_some();
        if definition.is_none_or(|it| it.span.is_none() && it.kind == MacroKind::Object) {
            self.unit.tested_macros.entry(self.unit.symbols[name].into()).or_insert(is_defined);
        }
        is_defined
    }
}

const COMMA: u8 = 1;
const CONDITIONAL: u8 = 2;
const UNARY: u8 = 13;

/// How tightly an infix operator binds.
fn precedence(punct: Punct) -> Option<u8> {
    use Punct::*;
    Some(match punct {
        Comma => COMMA,
        Question => CONDITIONAL,
        PipePipe => 3,
        AmpAmp => 4,
        Pipe => 5,
        Caret => 6,
        Amp => 7,
        EqEq | BangEq => 8,
        Less | Greater | LessEq | GreaterEq => 9,
        Shl | Shr => 10,
        Plus | Minus => 11,
        Star | Slash | Percent => 12,
        _ => return None,
    })
}

struct ConditionParser<'a, 'b> {
    preprocessor: &'a mut Preprocessor<'b>,
    /// The token after those that are read.
    token: Token,
}

impl ConditionParser<'_, '_> {
    fn advance(&mut self) -> Token {
        std::mem::replace(&mut self.token, self.preprocessor.next())
    }

    fn expect(&mut self, punct: Punct) -> Result<(), PreprocessError> {
        let token = self.advance();
        let message = || format!("expected `{}` in the preprocessor expression", punct.spelling());
        if token.is(punct) { Ok(()) } else { error_at(&token, message()) }
    }

    /// [`Self::binary`], one level of nesting down.
    fn operand(&mut self, lowest: u8, is_evaluated: bool) -> Result<Integer, PreprocessError> {
        let token = self.token;
        let read = |preprocessor: &mut Preprocessor| {
            let mut inner = ConditionParser { preprocessor, token };
            (inner.binary(lowest, is_evaluated), inner.token)
        };
        let Some((value, next)) = self.preprocessor.nested(token.location, read) else {
            return error_at(&token, "the expression is cut short");
        };
        self.token = next;
        value
    }

    /// Reads an expression whose operators bind at least as tightly as `lowest`.
    fn binary(&mut self, lowest: u8, is_evaluated: bool) -> Result<Integer, PreprocessError> {
        let mut left = self.unary(is_evaluated)?;
        while let TokenKind::Punct(operator) = self.token.kind
            && let Some(level) = precedence(operator).filter(|&level| level >= lowest)
        {
            let token = self.advance();
            let holds = left.bits != 0;
            if operator == Punct::Question {
                let then = self.operand(COMMA, is_evaluated && holds)?;
                self.expect(Punct::Colon)?;
                let otherwise = self.operand(CONDITIONAL, is_evaluated && !holds)?;
                let bits = if holds { then.bits } else { otherwise.bits };
                left = Integer { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned };
                continue;
            }
            let is_decided = operator == if holds { Punct::PipePipe } else { Punct::AmpAmp };
            let right = self.operand(level + 1, is_evaluated && !is_decided)?;
            if is_evaluated && right.bits == 0 && matches!(operator, Punct::Slash | Punct::Percent) {
                return error_at(&token, "division by zero in the preprocessor expression");
            }
            left = apply(operator, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, is_evaluated: bool) -> Result<Integer, PreprocessError> {
        if self.token.identifier() == Some(self.preprocessor.names.defined) {
            return self.defined();
        }
        let token = self.advance();
        if let Some(name) = token.identifier() {
            self.preprocessor.test_macro(name);
        }
        let spelling = self.preprocessor.spelling(&token);
        let invalid = || (token.location, format!("`{spelling}` is not an integer that `#if` can use"));
        match token.kind {
            TokenKind::Identifier(_) => Ok((spelling == "true").into()),
            TokenKind::Number(_) => integer(spelling).ok_or_else(invalid),
            TokenKind::Char(_) => character(spelling).ok_or_else(invalid),
            TokenKind::Punct(Punct::LeftParen) => {
                let value = self.operand(COMMA, is_evaluated)?;
                self.expect(Punct::RightParen).and(Ok(value))
            }
            TokenKind::Punct(operator @ (Punct::Plus | Punct::Minus | Punct::Tilde | Punct::Bang)) => {
                let value = self.operand(UNARY, is_evaluated)?;
                Ok(match operator {
                    Punct::Minus => Integer { bits: value.bits.wrapping_neg(), ..value },
                    Punct::Tilde => Integer { bits: !value.bits, ..value },
                    Punct::Bang => (value.bits == 0).into(),
                    _ => value,
                })
            }
            _ => error_at(&token, "expected a value in the preprocessor expression"),
        }
    }

    fn defined(&mut self) -> Result<Integer, PreprocessError> {
        let first = self.preprocessor.next_raw();
        let operand = if first.is(Punct::LeftParen) { self.preprocessor.next_raw() } else { first };
        let Some(name) = operand.identifier() else {
            return error_at(&operand, "`defined` needs a macro name");
        };
        if first.is(Punct::LeftParen) {
            self.preprocessor.expect(Punct::RightParen)?;
        }
        self.preprocessor.index_macro(Some(name), operand.location);
        self.advance();
        Ok(self.preprocessor.test_macro(name).into())
    }
}

fn apply(operator: Punct, left: Integer, right: Integer) -> Integer {
    use Punct::*;
    let is_unsigned = left.is_unsigned || right.is_unsigned && !matches!(operator, Shl | Shr);
    let (a, b) = (left.bits, right.bits);
    let (unsigned_a, unsigned_b) = (a.cast_unsigned(), b.cast_unsigned());
    let order: Ordering = if is_unsigned { unsigned_a.cmp(&unsigned_b) } else { a.cmp(&b) };
    let count = unsigned_b.min(i128::BITS.into()) as u32;
    let bits = match operator {
        Comma => return right,
        PipePipe => return (a != 0 || b != 0).into(),
        AmpAmp => return (a != 0 && b != 0).into(),
        EqEq => return order.is_eq().into(),
        BangEq => return order.is_ne().into(),
        Less => return order.is_lt().into(),
        Greater => return order.is_gt().into(),
        LessEq => return order.is_le().into(),
        GreaterEq => return order.is_ge().into(),
        Pipe => a | b,
        Caret => a ^ b,
        Amp => a & b,
        Shl => a.unbounded_shl(count),
        Shr if is_unsigned => unsigned_a.unbounded_shr(count).cast_signed(),
        Shr => a.unbounded_shr(count),
        Plus => a.wrapping_add(b),
        Minus => a.wrapping_sub(b),
        Star => a.wrapping_mul(b),
        _ if b == 0 => 0,
        Slash if is_unsigned => (unsigned_a / unsigned_b).cast_signed(),
        Slash => a.wrapping_div(b),
        _ if is_unsigned => (unsigned_a % unsigned_b).cast_signed(),
        _ => a.wrapping_rem(b),
    };
    Integer { bits, is_unsigned }
}

fn integer(spelling: &str) -> Option<Integer> {
    let spelling = spelling.to_ascii_lowercase();
    let digits = spelling.trim_end_matches(['u', 'l']);
    let suffix = &spelling[digits.len()..];
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let bits = u128::from_str_radix(digits, radix).ok()?.cast_signed();
    let is_valid = ["", "u", "l", "ll", "ul", "lu", "ull", "llu"].contains(&suffix);
    is_valid.then_some(Integer { bits, is_unsigned: suffix.contains('u') || bits < 0 })
}

fn character(spelling: &str) -> Option<Integer> {
    let inside = spelling.split_once('\'')?.1.strip_suffix('\'')?;
    let code = match inside.as_bytes() {
        [byte] => *byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok()?,
        [b'\\', letter] => memchr::memchr(*letter, b"abtnvfr").map_or(*letter, |index| 7 + index as u8),
        _ => return None,
    };
    Some(Integer { bits: code.cast_signed().into(), is_unsigned: false })
}
