//! Declarators: the name, and the pointers, arrays and parameter lists around it.

use oclair_ir::AddressSpace;
use smallvec::SmallVec;

use super::attributes::ParsedAttributes;
use super::keywords::{Keyword, Specifier, TypeWord};
use super::specifiers::Specifiers;
use super::{Parsed, Parser};
use crate::sema::{Attributes, Parameter, StorageClass};
use crate::token::{Location, Punct, Symbol, Token};
use crate::tree::{ExprId, Qualifiers, Ty};

/// Whether a declarator has a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameRequirement {
    Required,
    Optional,
    Absent,
}

/// A declarator applied to its specifiers.
pub struct Declarator {
    pub name: Option<Symbol>,
    /// Where the name is, or would be.
    pub at: Location,
    pub ty: Ty,
    pub attributes: Attributes,
    /// The parameters, if the name is directly followed by them.
    pub parameters: Option<Vec<Parameter>>,
    /// Whether it ends in `...`.
    pub is_variadic: bool,
}

enum Derivation {
    Pointer(Qualifiers, Option<AddressSpace>),
    Array(Option<ExprId>),
    Function(Vec<Parameter>),
}

/// A declarator while it is read.
struct DeclaratorParts {
    name: Option<Symbol>,
    at: Location,
    /// From the name outwards.
    derivations: SmallVec<[Derivation; 2]>,
    written: ParsedAttributes,
    is_variadic: bool,
}

impl Parser<'_, '_> {
    pub(super) fn type_name(&mut self) -> Parsed<Ty> {
        let specifiers = self.type_specifiers()?;
        Ok(self.declarator(&specifiers, NameRequirement::Absent)?.ty)
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        naming: NameRequirement,
    ) -> Parsed<Declarator> {
        let written = specifiers.written.clone();
        let mut parts = DeclaratorParts {
            name: None,
            at: self.previous,
            derivations: SmallVec::new(),
            written,
            is_variadic: false,
        };
        self.declarator_parts(&mut parts, naming)?;
        self.attributes(&mut parts.written)?;
        let (at, mut parameters) = (parts.at, None);
        let mut ty = self.vectorize(specifiers.ty, &mut parts.written);
        for derivation in parts.derivations.into_iter().rev() {
            parameters = None;
            ty = match derivation {
                Derivation::Pointer(qualifiers, space) => {
                    let pointer = self.sema.pointer_to(ty, at);
                    self.sema.qualify(pointer, qualifiers, space, at)
                }
                Derivation::Array(length) => self.sema.array_of(ty, length, at),
                Derivation::Function(list) => self.sema.function_returning(ty, parameters.insert(list), at),
            };
        }
        let is_variadic = parts.is_variadic;
        if is_variadic && parts.name.is_none_or(|name| &self.sema.symbols[name] != "printf") {
            self.sema.diagnostics.error(at, "OpenCL C has no variadic functions");
        }
        Ok(Declarator {
            name: parts.name,
            at,
            ty,
            attributes: parts.written.attributes,
            parameters,
            is_variadic,
        })
    }

    fn declarator_parts(&mut self, parts: &mut DeclaratorParts, naming: NameRequirement) -> Parsed<()> {
        self.attributes(&mut parts.written)?;
        if self.at(Punct::Caret) {
            return self.fail(self.here(), "blocks are not supported");
        }
        if self.eat(Punct::Star) {
            let pointer = self.pointer_qualifiers(&mut parts.written)?;
            self.nested(|parser| parser.declarator_parts(parts, naming))?;
            parts.derivations.push(pointer);
            return Ok(());
        }
        let starts_parameters =
            |parser: &Self| parser.starts_type(parser.peek(1)) || parser.peek(1).is(Punct::RightParen);
        if self.at(Punct::LeftParen) && (naming == NameRequirement::Required || !starts_parameters(self)) {
            self.nested(|parser| parser.parenthesized(|parser| parser.declarator_parts(parts, naming)))?;
        } else if naming == NameRequirement::Required
            || naming == NameRequirement::Optional && self.name_of(self.token()).is_some()
        {
            (parts.name, parts.at) = (Some(self.expect_name()?), self.previous);
        }
        loop {
            let derivation = if self.eat(Punct::LeftBracket) {
                self.array_suffix(naming)?
            } else if self.eat(Punct::LeftParen) {
                Derivation::Function(
                    self.nested(|parser| parser.scoped(|parser| parser.parameters(&mut parts.is_variadic)))?,
                )
            } else {
                return Ok(());
            };
            parts.derivations.push(derivation);
        }
    }

    fn pointer_qualifiers(&mut self, written: &mut ParsedAttributes) -> Parsed<Derivation> {
        let (mut qualifiers, mut space) = (Qualifiers::NONE, None);
        loop {
            self.attributes(written)?;
            match self.specifier() {
                Some(Specifier::Qualifier(qualifier)) => qualifiers = qualifiers.with(qualifier),
                Some(Specifier::Space(named)) if space.is_none() => {
                    space = Some(self.check_space(named, self.here()))
                }
                _ => return Ok(Derivation::Pointer(qualifiers, space)),
            }
            self.bump();
        }
    }

    fn array_suffix(&mut self, naming: NameRequirement) -> Parsed<Derivation> {
        // Only a parameter has these, as in `int a[static const 4]`.
        while naming == NameRequirement::Optional
            && matches!(
                self.specifier(),
                Some(Specifier::Qualifier(_) | Specifier::Storage(StorageClass::Static))
            )
        {
            self.bump();
        }
        let length = if self.at(Punct::RightBracket) { None } else { Some(self.assignment()?) };
        self.expect(Punct::RightBracket)?;
        Ok(Derivation::Array(length))
    }

    /// A list that starts with a bare name is one of K&R C. It has only names, and belongs to a definition.
    fn check_untyped_parameters(&mut self) -> Parsed<()> {
        let is_bare = |token: &Token| self.name_of(token).is_some() && !self.starts_type(token);
        let pairs = self.tokens[self.position..].chunks(2);
        let last = 2 * pairs
            .take_while(|it| matches!(it, [name, next] if is_bare(name) && next.is(Punct::Comma)))
            .count();
        let is_closed = is_bare(self.peek(last)) && self.peek(last + 1).is(Punct::RightParen);
        if last == 0 && !is_closed || is_closed && self.peek(last + 2).is(Punct::LeftBrace) {
            return Ok(());
        }
        let name = self.token().spelling(self.sema.symbols);
        self.fail(self.here(), format!("`{name}` is not a type; is a macro or a typedef missing?"))
    }

    /// The parameters after `(`, and the `)`.
    fn parameters(&mut self, is_variadic: &mut bool) -> Parsed<Vec<Parameter>> {
        self.check_untyped_parameters()?;
        let mut parameters = Vec::new();
        if self.peek(1).is(Punct::RightParen) {
            self.eat_keyword(Keyword::Specifier(Specifier::Word(TypeWord::Void)));
        }
        let mut has_more = !self.at(Punct::RightParen);
        while has_more {
            if self.eat(Punct::Ellipsis) {
                *is_variadic = true;
                break;
            }
            let specifiers = self.type_specifiers()?;
            let Declarator { name, at, ty, .. } = self.declarator(&specifiers, NameRequirement::Optional)?;
            has_more = self.eat(Punct::Comma);
            if ty.is(Ty::VOID) && name.is_none() && parameters.is_empty() && !has_more {
                break;
            }
            if let Some(earlier) =
                name.and_then(|name| self.sema.scopes.names.local(name)).and_then(|it| it.span)
            {
                self.sema.report_conflict(at, "two parameters have this name".into(), Some(earlier));
            }
            let parameter =
                Parameter { name, ty: self.sema.parameter_type(ty, at), at, spelling: specifiers.spelling };
            self.sema.declare_parameter(&parameter);
            parameters.push(parameter);
        }
        self.expect(Punct::RightParen)?;
        Ok(parameters)
    }
}
