//! Expressions that start with a keyword, most of which take a type.

use super::keywords::Keyword;
use super::{Parsed, Parser};
use crate::token::{Location, Punct};
use crate::tree::{ExprId, Ty};

impl Parser<'_, '_> {
    pub(super) fn keyword_expression(&mut self, keyword: Keyword) -> Parsed<ExprId> {
        let parse: fn(&mut Self, Location) -> Parsed<ExprId> = match keyword {
            Keyword::Truth(value) => {
                let at = self.bump();
                return Ok(self.sema.constant(value.into(), Ty::BOOL, at));
            }
            Keyword::Extension => |parser, _| parser.unary(),
            Keyword::FunctionName => |parser, at| {
                let name = parser.sema.function.map_or("", |function| &parser.sema.symbols[function.name]);
                Ok(parser.sema.string(name.into(), at))
            },
            Keyword::Sizeof => {
                |parser, at| parser.sizeof_operand().map(|ty| parser.sema.size_of(ty, parser.since(at)))
            }
            Keyword::Alignof => {
                |parser, at| parser.sizeof_operand().map(|ty| parser.sema.align_of(ty, parser.since(at)))
            }
            Keyword::VecStep => {
                |parser, at| parser.sizeof_operand().map(|ty| parser.sema.vec_step(ty, parser.since(at)))
            }
            Keyword::AsType => |parser, at| {
                let (expr, ty) = parser.pair(Self::assignment, Self::type_name)?;
                Ok(parser.sema.as_type(expr, ty, parser.since(at)))
            },
            Keyword::ConvertVector => |parser, at| {
                let (expr, ty) = parser.pair(Self::assignment, Self::type_name)?;
                Ok(parser.sema.convert_vector(expr, ty, parser.since(at)))
            },
            Keyword::TypesCompatible => |parser, at| {
                let (a, b) = parser.pair(Self::type_name, Self::type_name)?;
                Ok(parser.sema.constant(
                    parser.sema.unit.types.compatible(a, b).into(),
                    Ty::INT,
                    parser.since(at),
                ))
            },
            Keyword::Offsetof => |parser, at| parser.parenthesized(|parser| parser.offset_of(at)),
            Keyword::ChooseExpr => |parser, _| parser.parenthesized(Self::choose_expr),
            Keyword::Generic => |parser, at| parser.parenthesized(|parser| parser.generic_selection(at)),
            _ => return self.expected("an expression"),
        };
        let start = self.bump();
        parse(self, start)
    }

    /// `(first, second)`.
    fn pair<A, B>(
        &mut self,
        first: fn(&mut Self) -> Parsed<A>,
        second: fn(&mut Self) -> Parsed<B>,
    ) -> Parsed<(A, B)> {
        self.parenthesized(|parser| {
            let first = first(parser)?;
            parser.expect(Punct::Comma)?;
            Ok((first, second(parser)?))
        })
    }

    /// The type of what follows `sizeof`.
    fn sizeof_operand(&mut self) -> Parsed<Ty> {
        let start = self.here();
        let operand = if self.at(Punct::LeftParen) && self.starts_type(self.peek(1)) {
            let ty = self.parenthesized(Self::type_name)?;
            if !self.at(Punct::LeftBrace) {
                return Ok(ty);
            }
            self.after_parenthesized_type(ty, start)?
        } else {
            self.unary()?
        };
        Ok(self.sema.ty(operand))
    }

    fn offset_of(&mut self, start: Location) -> Parsed<ExprId> {
        let ty = self.type_name()?;
        self.expect(Punct::Comma)?;
        let (name, whole) = (self.expect_name()?, self.sema.object_at_zero(ty, start));
        let member = self.sema.member(whole, name, self.previous);
        let part = self.postfix(member, start)?;
        Ok(self.sema.offset_of(part, self.since(start)))
    }

    fn choose_expr(&mut self) -> Parsed<ExprId> {
        let condition = self.assignment()?;
        let mut arms = [condition; 2];
        for arm in &mut arms {
            self.expect(Punct::Comma)?;
            *arm = self.assignment()?;
        }
        Ok(arms[usize::from(self.sema.integer_constant(condition, "the condition") == Some(0))])
    }

    fn generic_selection(&mut self, start: Location) -> Parsed<ExprId> {
        let controlling = self.assignment()?;
        let value = self.sema.value(controlling);
        let ty = self.sema.ty(value);
        let (mut chosen, mut default) = (None, None);
        while self.eat(Punct::Comma) {
            let candidate = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Punct::Colon)?;
            let result = Some(self.assignment()?);
            match candidate {
                None => default = result,
                Some(candidate)
                    if !candidate.is_const() && self.sema.unit.types.compatible(candidate, ty) =>
                {
                    chosen = result
                }
                Some(_) => {}
            }
        }
        let message = || format!("`_Generic` has no choice for `{}`", self.sema.unit.types.show(ty));
        Ok(chosen.or(default).ok_or_else(message).unwrap_or_else(|message| self.sema.error(start, message)))
    }
}
