//! Declarations and function definitions.

use super::attributes::ParsedAttributes;
use super::declarators::NameRequirement;
use super::keywords::Keyword;
use super::statements::JumpTargets;
use super::{Parsed, Parser};
use crate::sema::{Declaration, InitializerBuilder, Parameter, StorageClass};
use crate::token::{Location, Punct, TokenKind};
use crate::tree::{Body, FunctionId, Stmt, Ty};
use crate::warnings::Warning;

impl Parser<'_, '_> {
    pub(super) fn external_declaration(&mut self) -> Parsed<()> {
        self.eat_keyword(Keyword::Extension);
        match self.keyword() {
            Some(Keyword::StaticAssert) => self.static_assert(),
            None if self.eat(Punct::Semicolon) => Ok(()),
            None | Some(Keyword::Specifier(_)) if self.token().identifier().is_some() => {
                self.declaration(ParsedAttributes::default(), &mut Vec::new())
            }
            _ => self.expected("a declaration"),
        }
    }

    pub(super) fn static_assert(&mut self) -> Parsed<()> {
        let start = self.bump();
        let (condition, message) = self.parenthesized(|parser| {
            let condition = parser.conditional()?;
            let has_message = parser.eat(Punct::Comma);
            if has_message && !matches!(parser.token().kind, TokenKind::String(_)) {
                return parser.expected("a string");
            }
            Ok((condition, parser.adjacent_strings()))
        })?;
        if self.sema.integer_constant(condition, "the assertion") == Some(0) {
            let separator = if message.is_empty() { "" } else { ": " };
            let message = format!("static assertion failed{separator}{}", String::from_utf8_lossy(&message));
            self.sema.diagnostics.error(self.since(start), message);
        }
        self.expect_semicolon()
    }

    /// A declaration with its `;`, or a function's definition. What it runs goes to `out`.
    pub(super) fn declaration(&mut self, written: ParsedAttributes, out: &mut Vec<Stmt>) -> Parsed<()> {
        let start = self.here();
        let specifiers = self.specifiers(written)?;
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        let mut is_first = true;
        loop {
            let declared = self.declarator(&specifiers, NameRequirement::Required)?;
            let Some(name) = declared.name else { return self.expected("a name") };
            let declaration = Declaration {
                name,
                at: declared.at,
                ty: declared.ty,
                storage: specifiers.storage,
                is_inline: specifiers.is_inline,
                is_kernel: specifiers.is_kernel,
                attributes: declared.attributes,
            };
            if specifiers.storage == Some(StorageClass::Typedef) {
                self.sema.declare_typedef(&declaration);
            } else if specifiers.is_inferred {
                self.inferred_variable(declaration, out)?;
            } else if !self.sema.unit.types.is_function(declared.ty) {
                self.variable(&declaration, out)?;
            } else if declared.is_variadic && &self.sema.symbols[name] == "printf" {
                // The built-in function stays in force.
            } else {
                let parameters = declared.parameters.as_deref().unwrap_or_default();
                let function = self.sema.declare_function(&declaration, parameters);
                self.sema.index_function(function, declared.at, parameters);
                if let Some(parameters) =
                    declared.parameters.filter(|_| is_first && self.at(Punct::LeftBrace))
                {
                    return self.function_body(function, &parameters, declared.at, start);
                }
            }
            if !self.eat(Punct::Comma) {
                return self.expect_semicolon();
            }
            is_first = false;
        }
    }

    fn variable(&mut self, declaration: &Declaration, out: &mut Vec<Stmt>) -> Parsed<()> {
        let has_initializer = self.eat(Punct::Eq);
        let id = self.sema.declare_variable(declaration, has_initializer);
        let mut builder = has_initializer.then(|| InitializerBuilder::new(self.sema.unit.objects[id].ty));
        if let Some(builder) = &mut builder {
            self.initializer(builder)?;
        }
        out.extend(self.sema.define_variable(id, builder, declaration.at));
        Ok(())
    }

    fn inferred_variable(&mut self, declaration: Declaration, out: &mut Vec<Stmt>) -> Parsed<()> {
        self.expect(Punct::Eq)?;
        let expr = self.assignment()?;
        let value = self.sema.value(expr);
        let declaration =
            Declaration { ty: self.sema.ty(value).as_subobject_of(declaration.ty), ..declaration };
        let id = self.sema.declare_variable(&declaration, true);
        let mut builder = InitializerBuilder::new(self.sema.unit.objects[id].ty);
        let whole = builder.whole;
        self.sema.initialize_subobject(&mut builder, whole, value);
        out.extend(self.sema.define_variable(id, Some(builder), declaration.at));
        Ok(())
    }

    /// Warns at the closing brace, which was just taken, if a function that has a result can get there.
    fn check_return(&mut self, id: FunctionId, statements: &[Stmt]) {
        let unit = &self.sema.unit;
        let has_result = !unit.types.signature(unit.functions[id].ty).result.is(Ty::VOID);
        // A `switch` without `default` may have a case for each enumerator, which is enough for clang.
        if has_result && !self.jumps.lacks_default && !matches!(statements.last(), Some(Stmt::Return(..))) {
            self.sema.warn_if_reached(
                Warning::ReturnType,
                self.previous,
                "the function can end without returning a value",
            );
        }
    }

    fn function_body(
        &mut self,
        id: FunctionId,
        parameters: &[Parameter],
        name_at: Location,
        start: Location,
    ) -> Parsed<()> {
        if self.sema.scopes.depth() > 0 {
            return self.fail(name_at, "a function cannot be defined inside another; is a `}` missing?");
        }
        let mut statements = Vec::new();
        self.jumps = JumpTargets::default();
        let parameters = self.scoped(|parser| {
            let parameters = parser.sema.begin_body(id, parameters, name_at);
            parser.block_items(&mut statements).map(|()| parameters)
        });
        self.check_return(id, &statements);
        self.sema.function = None;
        let (parameters, label_count) = (parameters?, self.finish_jumps());
        let (span, closing_brace) = (self.since(start).span, self.previous.span);
        self.sema.unit.functions[id].body =
            Some(Body { parameters, statements, label_count, span, closing_brace });
        Ok(())
    }
}
