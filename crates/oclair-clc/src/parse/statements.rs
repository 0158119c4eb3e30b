//! Statements, and where their jumps go.

use oclair_ir::Unroll;
use oclair_ir::{Scalar, eval};
use rustc_hash::FxHashMap;

use super::attributes::ParsedAttributes;
use super::keywords::Keyword;
use super::{Parsed, Parser};
use crate::token::{Location, Punct, Symbol};
use crate::tree::{Case, ExprId, ExprKind, Label, Loop, Stmt, Switch, Ty};

/// What the jumps of the current function can reach.
#[derive(Default)]
pub struct JumpTargets {
    /// Whether some `switch` has no `default`.
    pub lacks_default: bool,
    label_count: u32,
    named: FxHashMap<Symbol, Label>,
    /// Where each named label is, and in which statement expression.
    definitions: FxHashMap<Label, (Location, Option<usize>)>,
    /// Each `goto`, with the statement expressions around it.
    gotos: Vec<(Symbol, Label, Location, Vec<usize>)>,
    /// The first tokens of the statement expressions around the current place.
    enclosing: Vec<usize>,
    on_break: Option<Label>,
    on_continue: Option<Label>,
    cases: Option<Cases>,
}

/// The labels of a `switch` so far.
struct Cases {
    scalar: Scalar,
    cases: Vec<Case>,
    default: Option<Label>,
}

impl JumpTargets {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    fn named(&mut self, name: Symbol) -> Label {
        let label = self.new_label();
        *self.named.entry(name).or_insert(label)
    }
}

impl Parser<'_, '_> {
    /// Checks the function's `goto` statements, and returns the number of its labels.
    pub(super) fn finish_jumps(&mut self) -> u32 {
        let jumps = std::mem::take(&mut self.jumps);
        for (name, label, at, enclosing) in jumps.gotos {
            let problem = match jumps.definitions.get(&label) {
                None => "is not defined",
                Some((_, Some(expression))) if !enclosing.contains(expression) => {
                    "is inside a statement expression"
                }
                Some(_) => continue,
            };
            self.sema.diagnostics.error(at, format!("the label `{}` {problem}", &self.sema.symbols[name]));
        }
        jumps.label_count
    }

    /// `{ ... }` in the current scope.
    pub(super) fn block_items(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        let contracts = self.sema.unit.allows_contraction(None);
        self.expect(Punct::LeftBrace)?;
        let hidden = self.local_labels()?;
        while !self.at(Punct::RightBrace) && !self.is_done() {
            self.recovering(|parser| parser.block_item(out));
        }
        for (name, outer) in hidden.into_iter().rev() {
            self.jumps.named.remove(&name);
            self.jumps.named.extend(outer.map(|label| (name, label)));
        }
        self.sema.unit.set_contraction(contracts);
        self.expect(Punct::RightBrace)
    }

    /// GNU's `__label__` declarations at the start of a block. Returns the labels that they hide.
    fn local_labels(&mut self) -> Parsed<Vec<(Symbol, Option<Label>)>> {
        let mut hidden = Vec::new();
        while self.eat_keyword(Keyword::LocalLabels) || !hidden.is_empty() && self.eat(Punct::Comma) {
            let (name, label) = (self.expect_name()?, self.jumps.new_label());
            hidden.push((name, self.jumps.named.insert(name, label)));
            if !self.at(Punct::Comma) {
                self.expect_semicolon()?;
            }
        }
        Ok(hidden)
    }

    fn starts_declaration(&self) -> bool {
        self.starts_type(self.token()) && !self.peek(1).is(Punct::Colon) || self.at_unknown_type()
    }

    fn block_item(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        let mut written = ParsedAttributes::default();
        self.eat_keyword(Keyword::Extension);
        self.attributes(&mut written)?;
        if self.keyword() == Some(Keyword::StaticAssert) {
            self.static_assert()
        } else if self.starts_declaration() && !self.at_assembly() {
            self.declaration(written, out)
        } else {
            self.statement(out)
        }
    }

    /// `({ ... })` after its `(`.
    pub(super) fn statement_expression(&mut self, start: Location) -> Parsed<ExprId> {
        if self.sema.function.is_none() {
            return self.fail(start, "a statement expression must be inside a function");
        }
        let mut statements = Vec::new();
        self.jumps.enclosing.push(self.position);
        let cases = self.jumps.cases.take();
        let outcome = self.scoped(|parser| parser.block_items(&mut statements));
        self.jumps.cases = cases;
        self.jumps.enclosing.pop();
        outcome?;
        self.expect(Punct::RightParen)?;
        let at = self.since(start);
        let result = match statements.pop_if(|last| matches!(last, Stmt::Expr(_))) {
            Some(Stmt::Expr(last)) => last,
            _ => self.sema.constant(0, Ty::VOID, at),
        };
        let block = self.sema.unit.blocks.push(statements);
        Ok(self.sema.push(ExprKind::StatementExpr(block, result), self.sema.ty(result), at))
    }

    fn block(&mut self, items: impl FnOnce(&mut Self, &mut Vec<Stmt>) -> Parsed<()>) -> Parsed<Stmt> {
        let mut statements = Vec::new();
        self.scoped(|parser| items(parser, &mut statements))?;
        Ok(Stmt::Block(statements))
    }

    /// The body of an `if`, a loop or a `switch`.
    fn substatement(&mut self) -> Parsed<Vec<Stmt>> {
        let mut statements = Vec::new();
        self.scoped(|parser| parser.statement(&mut statements))?;
        Ok(statements)
    }

    fn statement(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        self.attributes(&mut ParsedAttributes::default())?;
        while let Some(label) = self.label()? {
            out.push(Stmt::Label(label, self.previous.span));
            self.attributes(&mut ParsedAttributes::default())?;
        }
        self.nested(|parser| parser.unlabelled_statement(out))
    }

    fn unlabelled_statement(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        let statement = match self.keyword() {
            Some(Keyword::If) => self.if_ladder()?,
            Some(Keyword::Switch) => self.switch()?,
            Some(Keyword::While) => self.while_loop()?,
            Some(Keyword::Do) => self.do_loop()?,
            Some(Keyword::For) => self.block(Self::for_loop)?,
            Some(keyword @ (Keyword::Goto | Keyword::Break | Keyword::Continue)) => self.jump(keyword)?,
            Some(Keyword::Return) => {
                let start = self.bump();
                let value = self.optional_expression(Punct::Semicolon)?;
                let statement = self.sema.return_statement(value, self.since(start));
                self.expect_semicolon().map(|()| statement)?
            }
            _ if self.at_assembly() => self.assembly()?,
            _ if self.at(Punct::LeftBrace) => self.block(Self::block_items)?,
            _ => return self.expression_statement(out),
        };
        out.push(statement);
        Ok(())
    }

    fn expression_statement(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        let expr = self.optional_expression(Punct::Semicolon)?;
        out.extend(expr.map(|expr| Stmt::Expr(self.sema.value(expr))));
        self.expect_semicolon()
    }

    fn optional_expression(&mut self, end: Punct) -> Parsed<Option<ExprId>> {
        if self.at(end) { Ok(None) } else { self.expression().map(Some) }
    }

    fn condition(&mut self) -> Parsed<ExprId> {
        let expr = self.parenthesized(Self::expression)?;
        Ok(self.sema.condition(expr))
    }

    fn if_ladder(&mut self) -> Parsed<Stmt> {
        let mut arms = Vec::new();
        while self.eat_keyword(Keyword::If) {
            arms.push((self.condition()?, self.substatement()?));
            if !self.eat_keyword(Keyword::Else) {
                return Ok(Stmt::If(arms, Vec::new()));
            }
        }
        Ok(Stmt::If(arms, self.substatement()?))
    }

    /// A loop's body. The caller adds the rest.
    fn loop_body(&mut self, (unroll, start): (Option<Unroll>, Location)) -> Parsed<Loop> {
        let (next, exit) = (self.jumps.new_label(), self.jumps.new_label());
        let outer = (self.jumps.on_continue.replace(next), self.jumps.on_break.replace(exit));
        let body = self.substatement();
        (self.jumps.on_continue, self.jumps.on_break) = outer;
        Ok(Loop {
            condition: None,
            tests_first: true,
            step: None,
            body: body?,
            next,
            exit,
            unroll,
            span: start.span,
        })
    }

    fn while_loop(&mut self) -> Parsed<Stmt> {
        let start = (self.unroll.take(), self.bump());
        let condition = Some(self.condition()?);
        Ok(Stmt::Loop(Box::new(Loop { condition, ..self.loop_body(start)? })))
    }

    fn do_loop(&mut self) -> Parsed<Stmt> {
        let start = (self.unroll.take(), self.bump());
        let body = self.loop_body(start)?;
        if !self.eat_keyword(Keyword::While) {
            return self.expected("`while`");
        }
        let condition = Some(self.condition()?);
        self.expect_semicolon()?;
        Ok(Stmt::Loop(Box::new(Loop { condition, tests_first: false, ..body })))
    }

    fn for_loop(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        let start = (self.unroll.take(), self.bump());
        self.expect(Punct::LeftParen)?;
        if self.starts_declaration() {
            self.declaration(ParsedAttributes::default(), out)?;
        } else {
            self.expression_statement(out)?;
        }
        let condition = self.optional_expression(Punct::Semicolon)?.map(|expr| self.sema.condition(expr));
        self.expect(Punct::Semicolon)?;
        let step = self.optional_expression(Punct::RightParen)?.map(|expr| self.sema.value(expr));
        self.expect(Punct::RightParen)?;
        out.push(Stmt::Loop(Box::new(Loop { condition, step, ..self.loop_body(start)? })));
        Ok(())
    }

    fn jump(&mut self, keyword: Keyword) -> Parsed<Stmt> {
        let start = self.bump();
        let target = match keyword {
            Keyword::Break => self.jumps.on_break.ok_or("`break` must be inside a loop or a `switch`"),
            Keyword::Continue => self.jumps.on_continue.ok_or("`continue` must be inside a loop"),
            _ => {
                let name = self.expect_name()?;
                let label = self.jumps.named(name);
                self.jumps.gotos.push((name, label, self.previous, self.jumps.enclosing.clone()));
                Ok(label)
            }
        };
        let statement =
            Stmt::Goto(target.or_else(|problem| self.fail(start, problem))?, self.since(start).span);
        self.expect_semicolon().map(|()| statement)
    }

    fn switch(&mut self) -> Parsed<Stmt> {
        self.bump();
        let expr = self.parenthesized(Self::expression)?;
        let value = self.sema.value(expr);
        let selector = self.sema.promote(value);
        let ty = self.sema.ty(selector);
        let scalar = self.sema.unit.types.as_integer(ty).unwrap_or_else(|| {
            self.sema.type_error(
                &[ty],
                self.sema.at(expr),
                format!("`switch` needs an integer, not {}", self.sema.show(ty)),
            );
            Scalar::Long
        });
        let exit = self.jumps.new_label();
        let outer_cases = self.jumps.cases.replace(Cases { scalar, cases: Vec::new(), default: None });
        let outer_break = self.jumps.on_break.replace(exit);
        let body = self.substatement();
        self.jumps.on_break = outer_break;
        let own = std::mem::replace(&mut self.jumps.cases, outer_cases);
        let (mut cases, default) = own.map(|own| (own.cases, own.default)).unwrap_or_default();
        cases.sort_by_key(|case| case.low);
        for [earlier, later] in cases.array_windows().filter(|[earlier, later]| later.low <= earlier.high) {
            self.sema.report_conflict(
                later.span.into(),
                format!("duplicate case value {}", later.low),
                Some(earlier.span),
            );
        }
        self.jumps.lacks_default |= default.is_none();
        Ok(Stmt::Switch(Box::new(Switch { selector, cases, default, body: body?, exit })))
    }

    /// A label of any kind with its `:`, if one comes next.
    fn label(&mut self) -> Parsed<Option<Label>> {
        let label = match (self.keyword(), self.name_of(self.token())) {
            (Some(Keyword::Case | Keyword::Default), _) => self.switch_label()?,
            (_, Some(name)) if self.peek(1).is(Punct::Colon) => {
                let (at, expression) = (self.bump(), self.jumps.enclosing.last().copied());
                let label = self.jumps.named(name);
                if let Some((earlier, _)) = self.jumps.definitions.insert(label, (at, expression)) {
                    self.sema.report_conflict(
                        at,
                        format!("redefinition of the label `{}`", &self.sema.symbols[name]),
                        Some(earlier.span),
                    );
                }
                label
            }
            _ => return Ok(None),
        };
        self.expect(Punct::Colon).map(|()| Some(label))
    }

    fn switch_label(&mut self) -> Parsed<Label> {
        let (is_case, start) = (self.keyword() == Some(Keyword::Case), self.bump());
        let range = if is_case { Some(self.value_or_range()?) } else { None };
        let mut known = |expr| self.sema.integer_constant(expr, "a case's value");
        let range =
            range.map(|(low, high)| known(low).and_then(|low| Some([low, high.map_or(Some(low), known)?])));
        let (label, at) = (self.jumps.new_label(), self.since(start));
        match (&mut self.jumps.cases, range) {
            (None, _) => _ = self.sema.diagnostics.error(at, "this label must be inside a `switch`"),
            (Some(Cases { default: Some(_), .. }), None) => {
                _ = self.sema.diagnostics.error(at, "a `switch` can have only one `default`")
            }
            (Some(own), None) => own.default = Some(label),
            (Some(own), Some(range)) => {
                let range = range.map(|range| {
                    range.map(|value| eval::integer_value(own.scalar, eval::integer_bits(own.scalar, value)))
                });
                own.cases.extend(range.filter(|[low, high]| low <= high).map(|[low, high]| Case {
                    low,
                    high,
                    label,
                    span: at.span,
                }));
            }
        }
        Ok(label)
    }
}
