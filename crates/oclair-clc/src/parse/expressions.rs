//! Expressions, by precedence climbing.

use oclair_ir::{BinaryOp, Comparison};

use super::{Parsed, Parser};
use crate::sema::{Arguments, InitializerBuilder, Operator, PrefixOperator};
use crate::token::{Location, Punct, Symbol, TokenKind};
use crate::tree::{ExprId, Ty};

#[derive(Clone, Copy)]
enum Infix {
    Eager(Operator),
    /// `&&` if true, and else `||`.
    Logical(bool),
}

/// A binary operator, and how tightly it binds.
fn infix(punct: Punct) -> Option<(Infix, u8)> {
    let arithmetic = |op| Infix::Eager(Operator::Arithmetic(op));
    let compare = |op| Infix::Eager(Operator::Compare(op));
    Some(match punct {
        Punct::PipePipe => (Infix::Logical(false), 1),
        Punct::AmpAmp => (Infix::Logical(true), 2),
        Punct::Pipe => (arithmetic(BinaryOp::Or), 3),
        Punct::Caret => (arithmetic(BinaryOp::Xor), 4),
        Punct::Amp => (arithmetic(BinaryOp::And), 5),
        Punct::EqEq => (compare(Comparison::Eq), 6),
        Punct::BangEq => (compare(Comparison::Ne), 6),
        Punct::Less => (compare(Comparison::Lt), 7),
        Punct::LessEq => (compare(Comparison::Le), 7),
        Punct::Greater => (compare(Comparison::Gt), 7),
        Punct::GreaterEq => (compare(Comparison::Ge), 7),
        Punct::Shl => (arithmetic(BinaryOp::Shl), 8),
        Punct::Shr => (arithmetic(BinaryOp::Shr), 8),
        Punct::Plus => (arithmetic(BinaryOp::Add), 9),
        Punct::Minus => (arithmetic(BinaryOp::Sub), 9),
        Punct::Star => (arithmetic(BinaryOp::Mul), 10),
        Punct::Slash => (arithmetic(BinaryOp::Div), 10),
        Punct::Percent => (arithmetic(BinaryOp::Rem), 10),
        _ => return None,
    })
}

/// The operation of `+=` and the like.
fn compound_assignment(punct: Punct) -> Option<BinaryOp> {
    Some(match punct {
        Punct::PlusEq => BinaryOp::Add,
        Punct::MinusEq => BinaryOp::Sub,
        Punct::StarEq => BinaryOp::Mul,
        Punct::SlashEq => BinaryOp::Div,
        Punct::PercentEq => BinaryOp::Rem,
        Punct::AmpEq => BinaryOp::And,
        Punct::PipeEq => BinaryOp::Or,
        Punct::CaretEq => BinaryOp::Xor,
        Punct::ShlEq => BinaryOp::Shl,
        Punct::ShrEq => BinaryOp::Shr,
        _ => return None,
    })
}

impl Parser<'_, '_> {
    fn punct(&self) -> Option<Punct> {
        if let TokenKind::Punct(punct) = self.token().kind { Some(punct) } else { None }
    }

    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let start = self.here();
        Ok(match self.comma_list()?[..] {
            [only] => only,
            ref items => self.sema.sequence(items, self.since(start)),
        })
    }

    fn comma_list(&mut self) -> Parsed<Arguments> {
        let mut items = Arguments::new();
        loop {
            items.push(self.assignment()?);
            if !self.eat(Punct::Comma) {
                return Ok(items);
            }
        }
    }

    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        let start = self.here();
        let target = self.conditional()?;
        let op = self.punct().and_then(compound_assignment);
        if op.is_none() && !self.at(Punct::Eq) {
            return Ok(target);
        }
        self.bump();
        let value = self.nested(Self::assignment)?;
        Ok(self.sema.assign(op, target, value, self.since(start)))
    }

    pub(super) fn conditional(&mut self) -> Parsed<ExprId> {
        let start = self.here();
        let test = self.binary(0)?;
        if !self.eat(Punct::Question) {
            return Ok(test);
        }
        let then = if self.at(Punct::Colon) { None } else { Some(self.nested(Self::expression)?) };
        self.expect(Punct::Colon)?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(self.sema.conditional(test, then, otherwise, self.since(start)))
    }

    /// An expression whose operators bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<ExprId> {
        let start = self.here();
        let mut left = self.unary()?;
        while let Some(punct) = self.punct()
            && let Some((infix, precedence)) = infix(punct).filter(|&(_, precedence)| precedence > floor)
        {
            left = match infix {
                Infix::Eager(operator) => {
                    self.bump();
                    let right = self.binary(precedence)?;
                    self.sema.binary(operator, left, right, self.since(start))
                }
                Infix::Logical(needs_all) => {
                    let mut operands = Arguments::from_slice(&[left]);
                    while self.eat(punct) {
                        operands.push(self.binary(precedence)?);
                    }
                    self.sema.logical(needs_all, &operands, self.since(start))
                }
            };
        }
        Ok(left)
    }

    /// A cast, or anything that binds more tightly.
    pub(super) fn unary(&mut self) -> Parsed<ExprId> {
        self.nested(|parser| {
            let start = parser.here();
            match parser.punct() {
                Some(Punct::LeftParen) if parser.starts_type(parser.peek(1)) => {
                    let ty = parser.parenthesized(Self::type_name)?;
                    parser.after_parenthesized_type(ty, start)
                }
                Some(Punct::LeftParen) | None => {
                    let primary = parser.primary()?;
                    parser.postfix(primary, start)
                }
                Some(punct) => parser.prefixed(punct, start),
            }
        })
    }

    fn prefixed(&mut self, punct: Punct, start: Location) -> Parsed<ExprId> {
        use Punct::*;
        match punct {
            Plus | Minus | Tilde | Bang | Star | Amp | PlusPlus | MinusMinus => self.bump(),
            Caret => return self.fail(start, "blocks are not supported"),
            _ => return self.expected("an expression"),
        };
        let operand = self.unary()?;
        let at = self.since(start);
        Ok(match punct {
            Plus => self.sema.prefix(PrefixOperator::Plus, operand, at),
            Minus => self.sema.prefix(PrefixOperator::Minus, operand, at),
            Tilde => self.sema.prefix(PrefixOperator::Complement, operand, at),
            Bang => self.sema.prefix(PrefixOperator::Not, operand, at),
            Star => self.sema.dereference(operand, at),
            Amp => self.sema.address_of(operand, at),
            PlusPlus => self.sema.step(BinaryOp::Add, operand, false, at),
            _ => self.sema.step(BinaryOp::Sub, operand, false, at),
        })
    }

    /// A cast, a compound literal or a vector literal.
    pub(super) fn after_parenthesized_type(&mut self, ty: Ty, start: Location) -> Parsed<ExprId> {
        let is_vector = self.sema.unit.types.as_vector(ty).is_some();
        let literal = if self.at(Punct::LeftBrace) && is_vector {
            self.braced_value(ty)?
        } else if self.at(Punct::LeftBrace) {
            let mut builder = InitializerBuilder::new(ty);
            self.initializer(&mut builder)?;
            self.sema.compound_literal(builder, self.since(start))
        } else if is_vector
            && self.at(Punct::LeftParen)
            && !self.starts_type(self.peek(1))
            && !self.peek(1).is(Punct::LeftBrace)
        {
            match self.parenthesized(Self::comma_list)?[..] {
                [only] => self.sema.cast(ty, only, self.since(start)),
                ref items => self.sema.compose(ty, items, self.since(start)),
            }
        } else {
            let operand = self.unary()?;
            return Ok(self.sema.cast(ty, operand, self.since(start)));
        };
        self.postfix(literal, start)
    }

    pub(super) fn postfix(&mut self, mut expr: ExprId, start: Location) -> Parsed<ExprId> {
        loop {
            expr = match self.punct() {
                Some(Punct::LeftBracket) => {
                    self.bump();
                    let index = self.expression()?;
                    self.expect(Punct::RightBracket)?;
                    self.sema.subscript(expr, index, self.since(start))
                }
                Some(punct @ (Punct::Dot | Punct::Arrow)) => {
                    let operator = self.bump();
                    self.sema.index_operator(operator, expr);
                    let (name, at) = (self.expect_name()?, self.since(start));
                    let base = if punct == Punct::Arrow { self.sema.dereference(expr, at) } else { expr };
                    let member = self.sema.member(base, name, at);
                    self.sema.index_member(self.sema.ty(base), name, self.previous, self.sema.ty(member));
                    member
                }
                Some(punct @ (Punct::PlusPlus | Punct::MinusMinus)) => {
                    let at = start.to(self.bump());
                    self.sema.step(
                        if punct == Punct::PlusPlus { BinaryOp::Add } else { BinaryOp::Sub },
                        expr,
                        true,
                        at,
                    )
                }
                Some(Punct::LeftParen) => {
                    self.arguments()?;
                    self.sema.type_error(&[self.sema.ty(expr)], start, "only a function can be called".into())
                }
                _ => return Ok(expr),
            };
        }
    }

    fn arguments(&mut self) -> Parsed<Arguments> {
        self.parenthesized(|parser| {
            if parser.at(Punct::RightParen) { Ok(Arguments::new()) } else { parser.comma_list() }
        })
    }

    fn call(&mut self, name: Symbol, start: Location) -> Parsed<ExprId> {
        let name_at = self.since(start);
        let indexed = self.sema.index_name(name, name_at);
        let arguments = self.arguments()?;
        let call = self.sema.call(name, name_at, &arguments, self.since(start));
        self.sema.index_call(indexed, call);
        Ok(call)
    }

    fn primary(&mut self) -> Parsed<ExprId> {
        let start = self.here();
        Ok(match self.token().kind {
            TokenKind::Identifier(name) => match self.keyword() {
                Some(keyword) => self.keyword_expression(keyword)?,
                None => {
                    self.bump();
                    if self.at(Punct::LeftParen) {
                        self.call(name, start)?
                    } else {
                        self.sema.name(name, start)
                    }
                }
            },
            TokenKind::Number(spelling) => {
                let number = self.sema.number(spelling, start);
                self.bump();
                number
            }
            TokenKind::Char(spelling) => {
                self.bump();
                self.sema.character(spelling, start)
            }
            TokenKind::String(_) => {
                let bytes = self.adjacent_strings();
                self.sema.string(bytes, self.since(start))
            }
            _ if self.eat(Punct::LeftParen) => self.after_left_parenthesis(start)?,
            _ => return self.expected("an expression"),
        })
    }

    fn after_left_parenthesis(&mut self, start: Location) -> Parsed<ExprId> {
        if self.at(Punct::LeftBrace) {
            return self.statement_expression(start);
        }
        // `(f)(x)` is how a call avoids a macro of the function's name.
        if let Some(name) = self.name_of(self.token())
            && self.peek(1).is(Punct::RightParen)
            && self.peek(2).is(Punct::LeftParen)
        {
            self.bump();
            self.bump();
            return self.call(name, start);
        }
        let expr = self.expression()?;
        self.expect(Punct::RightParen).map(|()| expr)
    }

    pub(super) fn adjacent_strings(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let TokenKind::String(spelling) = self.token().kind {
            let at = self.bump();
            bytes.extend(self.sema.string_bytes(spelling, at));
        }
        bytes
    }
}
