//! The parser: recursive descent over the preprocessor's tokens, in one pass with the type checker.
//!
//! A syntax error unwinds to the nearest statement or declaration, which is then skipped.

mod assembly;
mod attributes;
mod declarations;
mod declarators;
mod expressions;
mod extensions;
mod initializers;
mod keywords;
mod records;
mod specifiers;
mod statements;

use oclair_ir::Id;

use crate::limits;
use crate::sema::TypeChecker;
use crate::token::{Location, Pragma, Punct, Symbol, Token, TokenKind};
use crate::tree::{ExprId, Unit};
use crate::warnings::WarningPolicy;
pub use attributes::is_attribute;
use keywords::{Keyword, Specifier};
pub use keywords::{is_builtin_keyword, keywords};
use statements::JumpTargets;

/// Parses and checks a unit whose tokens end with [`TokenKind::End`].
pub fn parse(tokens: &[Token], sema: TypeChecker) -> Unit {
    parse_keeping_scope(tokens, sema).unit
}

/// Like [`parse`], but gives the type checker, which still knows the unit's names.
pub fn parse_keeping_scope<'sema>(tokens: &[Token], sema: TypeChecker<'sema>) -> TypeChecker<'sema> {
    let mut parser = Parser::new(tokens, sema);
    while !parser.is_done() {
        parser.recovering(|parser| parser.external_declaration());
    }
    parser.sema
}

/// Parses and checks tokens that should be one expression, and end with [`TokenKind::End`].
pub fn parse_expression<'sema>(
    tokens: &[Token],
    sema: TypeChecker<'sema>,
) -> (Option<ExprId>, TypeChecker<'sema>) {
    let mut parser = Parser::new(tokens, sema);
    let whole = parser
        .expression()
        .and_then(|expr| if parser.is_done() { Ok(expr) } else { parser.expected("an operator") });
    (whole.ok(), parser.sema)
}

/// A syntax error, which has been reported.
struct SyntaxError;

type Parsed<T> = Result<T, SyntaxError>;

struct Parser<'a, 'sema> {
    tokens: &'a [Token],
    /// The current token, which is never a pragma.
    position: usize,
    /// Where the token before it is.
    previous: Location,
    keywords: Vec<Option<Keyword>>,
    /// The policy in force once the current token is taken. Until then, warnings are about earlier code.
    next_policy: Option<Id<WarningPolicy>>,
    /// What `#pragma pack` allows a member's alignment to be.
    packing: Option<u8>,
    /// How to unroll the loop that comes next.
    unroll: Option<oclair_ir::Unroll>,
    depth: u32,
    jumps: JumpTargets,
    sema: TypeChecker<'sema>,
}

impl<'a, 'sema> Parser<'a, 'sema> {
    fn new(tokens: &'a [Token], sema: TypeChecker<'sema>) -> Self {
        let (previous, keywords) = (tokens[0].location, keywords::table(sema.symbols, sema.dialect));
        let mut parser = Parser {
            tokens,
            position: 0,
            previous,
            keywords,
            next_policy: None,
            packing: None,
            unroll: None,
            depth: 0,
            jumps: JumpTargets::default(),
            sema,
        };
        parser.handle_pragmas();
        parser
    }

    fn token(&self) -> &'a Token {
        &self.tokens[self.position]
    }

    /// The token that comes `distance` after the current one.
    fn peek(&self, distance: usize) -> &'a Token {
        let is_pragma = |token: &Token| matches!(token.kind, TokenKind::Pragma(_));
        let mut ahead = self.tokens[self.position..].iter().filter(|token| !is_pragma(token));
        ahead.nth(distance).unwrap_or(&self.tokens[self.tokens.len() - 1])
    }

    fn here(&self) -> Location {
        self.token().location
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Location) -> Location {
        start.to(self.previous)
    }

    fn is_done(&self) -> bool {
        self.token().kind == TokenKind::End || self.sema.diagnostics.should_stop()
    }

    /// Takes the current token, and returns its place.
    fn bump(&mut self) -> Location {
        self.previous = self.here();
        if let Some(policy) = self.next_policy.take() {
            self.sema.diagnostics.policy = policy;
        }
        if self.position + 1 < self.tokens.len() {
            self.position += 1;
            self.handle_pragmas();
        }
        self.previous
    }

    fn handle_pragmas(&mut self) {
        let mut loop_hint = None;
        while let TokenKind::Pragma(pragma) = self.token().kind {
            match pragma {
                Pragma::Extension(name, is_enabled) => self.sema.set_extension(name, is_enabled),
                Pragma::Pack(packing) => self.packing = packing,
                Pragma::Warnings(policy) => self.next_policy = Some(policy),
                Pragma::LoopHint(unroll) => (loop_hint, self.unroll) = (Some(self.here()), Some(unroll)),
                Pragma::Contract(is_allowed) => self.sema.unit.set_contraction(is_allowed),
            }
            self.position += 1;
        }
        if let Some(at) = loop_hint.filter(|_| !self.starts_loop()) {
            self.sema.diagnostics.error(at, "a loop must follow this pragma");
        }
    }

    fn starts_loop(&self) -> bool {
        use Keyword::{Do, For, While};
        matches!(self.keyword(), Some(For | While | Do | Keyword::Specifier(Specifier::Attribute)))
    }

    fn at(&self, punct: Punct) -> bool {
        self.token().is(punct)
    }

    fn eat(&mut self, punct: Punct) -> bool {
        let found = self.at(punct);
        if found {
            self.bump();
        }
        found
    }

    fn expect(&mut self, punct: Punct) -> Parsed<()> {
        if self.eat(punct) { Ok(()) } else { self.expected(&format!("`{}`", punct.spelling())) }
    }

    /// A missing `;` before a known word or a `}` is reported, and parsing goes on as if it were there.
    fn expect_semicolon(&mut self) -> Parsed<()> {
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        let is_known = self.keyword().is_some()
            || self.token().identifier().is_some_and(|name| self.sema.scopes.names.get(name).is_some());
        if !is_known && !self.at(Punct::RightBrace) {
            return self.expected("`;`");
        }
        self.sema.diagnostics.error(self.previous, "expected `;` after this");
        Ok(())
    }

    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        let found = match self.token().kind {
            TokenKind::End => "the end of the file".into(),
            _ => format!("`{}`", self.token().spelling(self.sema.symbols)),
        };
        self.fail(self.here(), format!("expected {what}, found {found}"))
    }

    fn fail<T>(&mut self, at: Location, message: impl Into<String>) -> Parsed<T> {
        if self.token().kind == TokenKind::End {
            // Every open bracket would report the same.
            self.sema.diagnostics.fatal(at, message);
        } else {
            self.sema.diagnostics.error(at, message);
        }
        Err(SyntaxError)
    }

    fn keyword_of(&self, token: &Token) -> Option<Keyword> {
        self.keywords[token.identifier()?.index()]
    }

    fn keyword(&self) -> Option<Keyword> {
        self.keyword_of(self.token())
    }

    fn specifier(&self) -> Option<Specifier> {
        if let Some(Keyword::Specifier(specifier)) = self.keyword() { Some(specifier) } else { None }
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let found = self.keyword() == Some(keyword);
        if found {
            self.bump();
        }
        found
    }

    /// The token's symbol, if it is an identifier and no keyword.
    fn name_of(&self, token: &Token) -> Option<Symbol> {
        token.identifier().filter(|name| self.keywords[name.index()].is_none())
    }

    fn eat_name(&mut self) -> Option<Symbol> {
        let name = self.name_of(self.token())?;
        self.bump();
        Some(name)
    }

    fn expect_name(&mut self) -> Parsed<Symbol> {
        self.eat_name().map_or_else(|| self.expected("a name"), Ok)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Punct::LeftParen)?;
        let result = inside(self)?;
        self.expect(Punct::RightParen)?;
        Ok(result)
    }

    /// Parses something that can contain itself.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::NESTING {
            self.sema
                .diagnostics
                .fatal(self.here(), format!("the code nests more than {} deep", limits::NESTING));
            return Err(SyntaxError);
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.sema.scopes.enter();
        let result = inside(self);
        // After a syntax error, the scope reaches to where the user is still writing.
        self.sema.index_scope(Some(match (&result, self.token().kind) {
            (Ok(_), _) => self.previous.span.start,
            (Err(_), TokenKind::End) => u32::MAX,
            (Err(_), _) => self.here().span.start,
        }));
        self.sema.leave_scope(self.previous.span);
        result
    }

    /// Parses a statement or a declaration, and skips the rest of it after a syntax error.
    fn recovering(&mut self, item: impl FnOnce(&mut Self) -> Parsed<()>) {
        let start = self.position;
        if item(self).is_ok() || self.is_done() {
            return;
        }
        let error = std::mem::replace(&mut self.position, start);
        let (mut braces, mut header) = (0_usize, 0_usize);
        while !self.is_done() {
            let (token, is_past) = (self.token(), self.position >= error);
            if token.is(Punct::RightBrace) && braces == 0 && self.position > start {
                return;
            }
            // The `;` in the header of a `for` ends nothing.
            let opens_header = self.keyword() == Some(Keyword::For);
            self.bump();
            match token.kind {
                TokenKind::Punct(Punct::LeftBrace) => (braces, header) = (braces + 1, 0),
                TokenKind::Punct(Punct::RightBrace) => braces = braces.saturating_sub(1),
                TokenKind::Punct(Punct::LeftParen) if header > 0 => header += 1,
                TokenKind::Punct(Punct::RightParen) if header > 0 => {
                    header = if header == 2 { 0 } else { header - 1 }
                }
                _ if opens_header => header = 1,
                _ => {}
            }
            let goes_on = self.keyword() == Some(Keyword::Else)
                || token.is(Punct::RightBrace) && self.continues_after_brace();
            if is_past
                && braces + header == 0
                && !goes_on
                && (token.is(Punct::Semicolon) || token.is(Punct::RightBrace))
            {
                return;
            }
        }
    }

    /// Whether the `}` just taken is in the middle of a statement or a declaration.
    fn continues_after_brace(&self) -> bool {
        let names_typedef = self.name_of(self.token()).is_some() && self.peek(1).is(Punct::Semicolon);
        names_typedef
            || matches!(self.token().kind, TokenKind::Punct(punct) if !matches!(punct, Punct::LeftBrace | Punct::RightBrace))
    }
}
