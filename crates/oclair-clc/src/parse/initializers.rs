//! Initialisers and their designators.

use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::sema::{Arguments, Designator, InitializerBuilder, Subobject};
use crate::token::Punct;
use crate::tree::{ExprId, Ty};

impl Parser<'_, '_> {
    /// The initialiser of a whole object.
    pub(super) fn initializer(&mut self, builder: &mut InitializerBuilder) -> Parsed<()> {
        if self.at(Punct::LeftBrace) {
            return self.braces(builder, builder.whole);
        }
        let expr = self.assignment()?;
        self.sema.initialize_subobject(builder, builder.whole, expr);
        Ok(())
    }

    /// Items between braces, with commas between them and perhaps after them.
    fn brace_list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.expect(Punct::LeftBrace)?;
        while !self.at(Punct::RightBrace) {
            self.nested(&mut item)?;
            if !self.eat(Punct::Comma) {
                break;
            }
        }
        self.expect(Punct::RightBrace)
    }

    fn braces(&mut self, builder: &mut InitializerBuilder, whole: Subobject) -> Parsed<()> {
        if !whole.ty.is_error() && !self.sema.unit.types.is_aggregate(whole.ty) {
            let value = self.braced_value(whole.ty)?;
            self.sema.initialize_subobject(builder, whole, value);
            return Ok(());
        }
        let mut braces = self.sema.open_braces(builder, whole);
        self.brace_list(|parser| {
            let start = parser.here();
            let designators = parser.designation()?;
            let mut subobject = match designators[..] {
                [] => parser.sema.next_subobject(&mut braces, start),
                _ => parser.sema.designate(&mut braces, &designators, parser.since(start)),
            };

            if parser.at(Punct::LeftBrace) {
                parser.braces(builder, subobject)?;
            } else {
                let expr = parser.assignment()?;
                let is_whole = parser.sema.is_braced_string(&braces, expr);
                subobject =
                    if is_whole { whole } else { parser.sema.elide_braces(&mut braces, subobject, expr) };
                parser.sema.initialize_subobject(builder, subobject, expr);
            }
            parser.sema.end_item(builder, &mut braces, subobject, start);
            Ok(())
        })?;
        self.sema.close_braces(builder, &braces);
        Ok(())
    }

    /// The braces of a scalar or a vector.
    pub(super) fn braced_value(&mut self, ty: Ty) -> Parsed<ExprId> {
        let start = self.here();
        let element = self.sema.unit.types.as_vector(ty).map_or(ty, |(scalar, _)| Ty::scalar(scalar));
        let mut items = Arguments::new();
        self.brace_list(|parser| {
            items.push(if parser.at(Punct::LeftBrace) {
                parser.braced_value(element)?
            } else {
                parser.assignment()?
            });
            Ok(())
        })?;
        Ok(self.sema.braced_value(ty, &items, self.since(start)))
    }

    fn designation(&mut self) -> Parsed<SmallVec<[Designator; 2]>> {
        let mut designators = SmallVec::new();
        // GNU's older spelling is `name: value`.
        if self.peek(1).is(Punct::Colon)
            && let Some(name) = self.eat_name()
        {
            designators.push(Designator::Member(name, self.previous));
            return self.expect(Punct::Colon).map(|()| designators);
        }
        loop {
            if self.eat(Punct::Dot) {
                designators.push(Designator::Member(self.expect_name()?, self.previous));
            } else if self.eat(Punct::LeftBracket) {
                let (first, last) = self.value_or_range()?;
                self.expect(Punct::RightBracket)?;
                designators.push(Designator::Indices(first, last));
            } else if designators.is_empty()
                || matches!(designators[..], [Designator::Indices(..)]) && !self.at(Punct::Eq)
            {
                return Ok(designators);
            } else {
                return self.expect(Punct::Eq).map(|()| designators);
            }
        }
    }

    /// A constant, or GNU's `first ... last`.
    pub(super) fn value_or_range(&mut self) -> Parsed<(ExprId, Option<ExprId>)> {
        let first = self.conditional()?;
        Ok((first, if self.eat(Punct::Ellipsis) { Some(self.conditional()?) } else { None }))
    }
}
