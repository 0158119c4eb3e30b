//! GNU-style `asm` statements.

use oclair_ir::{Assembly, AssemblyOperand};

use super::keywords::{Keyword, Specifier};
use super::{Parsed, Parser};
use crate::token::{Punct, TokenKind};
use crate::tree::{ExprId, Qualifiers, Stmt};

impl Parser<'_, '_> {
    /// To NVIDIA's compiler `asm` is a keyword, and to others a name. Here it is a name if the program declares it.
    pub(super) fn at_assembly(&self) -> bool {
        let is_plain = |name| &self.sema.symbols[name] == "asm" && self.sema.scopes.names.get(name).is_none();
        let next = self.peek(1);
        self.keyword() == Some(Keyword::Asm)
            || self.name_of(self.token()).is_some_and(is_plain)
                && (next.is(Punct::LeftParen) || self.keyword_of(next).is_some())
    }

    pub(super) fn assembly(&mut self) -> Parsed<Stmt> {
        let (start, mut assembly, mut operands) = (self.bump(), Assembly::default(), Vec::new());
        while let Some(keyword) = self.keyword() {
            match keyword {
                Keyword::Specifier(Specifier::Qualifier(Qualifiers::VOLATILE)) => assembly.is_volatile = true,
                Keyword::Specifier(Specifier::Inline) => {}
                Keyword::Goto => return self.fail(self.here(), "`asm goto` is not supported"),
                _ => return self.expected("`volatile`, `inline` or `(`"),
            }
            self.bump();
        }
        self.expect(Punct::LeftParen)?;
        assembly.text = self.assembly_string()?;
        assembly.is_extended = self.at(Punct::Colon);
        assembly.outputs = self.assembly_list(|parser| parser.assembly_operand(true, &mut operands))?;
        assembly.inputs = self.assembly_list(|parser| parser.assembly_operand(false, &mut operands))?;
        assembly.clobbers = self.assembly_list(Self::assembly_string)?;
        self.expect(Punct::RightParen)?;
        let at = self.since(start);
        self.sema.check_assembly(&assembly, at);
        self.expect_semicolon().map(|()| Stmt::Assembly(Box::new(assembly), operands, at.span))
    }

    fn assembly_string(&mut self) -> Parsed<String> {
        match self.token().kind {
            TokenKind::String(_) => Ok(String::from_utf8_lossy(&self.adjacent_strings()).into_owned()),
            _ => self.expected("a string literal"),
        }
    }

    /// A `:` and the items after it, if one comes next.
    fn assembly_list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        let mut has_more = self.eat(Punct::Colon) && !self.at(Punct::Colon) && !self.at(Punct::RightParen);
        while has_more {
            items.push(item(self)?);
            has_more = self.eat(Punct::Comma);
        }
        Ok(items)
    }

    /// `[name] "constraint" (expression)`. The expression goes to `operands`.
    fn assembly_operand(&mut self, is_output: bool, operands: &mut Vec<ExprId>) -> Parsed<AssemblyOperand> {
        let mut name = None;
        if self.eat(Punct::LeftBracket) {
            let symbol = self.expect_name()?;
            name = Some(self.sema.symbols[symbol].to_owned());
            self.expect(Punct::RightBracket)?;
        }
        let (at, constraint) = (self.here(), self.assembly_string()?);
        if constraint.is_empty() || constraint.starts_with(['=', '+']) != is_output {
            let kind = if is_output { "output" } else { "input" };
            return self.fail(at, format!("invalid {kind} constraint `{constraint}` in `asm`"));
        }
        let expr = self.parenthesized(Self::expression)?;
        let expr = self.sema.assembly_operand(expr, &constraint, is_output);
        operands.push(expr);
        Ok(AssemblyOperand { name, constraint, ty: self.sema.unit.types.value_type(self.sema.ty(expr)) })
    }
}
