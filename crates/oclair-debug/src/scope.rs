//! The names that a statement can see, and expressions over them.

use std::sync::Arc;

use crate::stepping::{Expression, Frame, Name, Paused, WorkItem};
use oclair_clc::expression::{self, CompiledExpression, Purpose, VisibleObject};
use oclair_ir::{AddressSpace, Module, Span, Type};

use crate::error::Result;
use crate::value::{Content, Value};

/// A frame of a program: the place that names are looked up from.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub module: &'a Module,
    pub frame: Frame,
}

/// A variable that is in scope.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub name: Name,
    pub object: VisibleObject<'a>,
    pub kind: VariableKind,
    declared: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum VariableKind {
    ProgramScope,
    Parameter,
    Local,
}

/// An expression, ready to be evaluated for any work-item.
pub struct PreparedExpression {
    module: Module,
    expression: Expression,
    compiled: CompiledExpression,
    frame: Frame,
}

impl<'a> Scope<'a> {
    /// The frame of a work-item that is so many calls out from its innermost.
    pub fn of(launch: &Paused<'a>, item: WorkItem<'_, '_>, depth: usize) -> Result<Self> {
        let frame = *item.frames().get(depth).ok_or("the work-item is at no statement")?;
        Ok(Self { module: launch.kernel().program().module(), frame })
    }

    /// In the order of their declarations, without those that are shadowed.
    pub fn visible_names(&self) -> Vec<Declaration<'a>> {
        let (module, here) = (self.module, self.frame.span);
        // A declaration's own statement is at its name, and the variable is not there until that has run.
        let holds =
            |scope: Span| scope.file == here.file && scope.start < here.start && here.start < scope.end;
        let globals =
            module.globals.iter().filter(|(_, it)| it.scope.is_none_or(holds)).map(|(id, it)| Declaration {
                name: Name::Global(id),
                object: VisibleObject { name: &it.name, ty: it.ty, space: it.space },
                kind: if it.scope.is_some() { VariableKind::Local } else { VariableKind::ProgramScope },
                declared: it.span,
            });
        let variables = module.functions[self.frame.function].variables.iter();
        let variables = variables.filter(|(_, it)| it.is_parameter || holds(it.scope)).map(|(id, it)| {
            let ty = match module.types[it.ty] {
                Type::Pointer { pointee, .. } if it.is_reference => pointee,
                _ => it.ty,
            };
            Declaration {
                name: Name::Variable(id),
                object: VisibleObject { name: &it.name, ty, space: AddressSpace::Private },
                kind: if it.is_parameter { VariableKind::Parameter } else { VariableKind::Local },
                declared: it.span,
            }
        });
        let mut all: Vec<_> = globals.chain(variables).filter(|it| !it.object.name.is_empty()).collect();
        all.sort_by_key(|it| (it.kind, it.declared));
        let is_shadowed =
            |at: usize| all[at + 1..].iter().any(|later| later.object.name == all[at].object.name);
        (0..all.len()).filter(|&at| !is_shadowed(at)).map(|at| all[at]).collect()
    }

    /// The variables of one kind, with their values in a work-item.
    pub fn variables(&self, item: WorkItem<'_, '_>, kind: VariableKind) -> Vec<(&'a str, Value)> {
        let types = Arc::new(self.module.types.clone());
        let variable = |it: Declaration<'a>| {
            let content = Content::InMemory(item.address_of(self.frame.function, it.name).ok()?);
            Some((it.object.name, Value { types: types.clone(), ty: it.object.ty, content }))
        };
        self.visible_names().into_iter().filter(|it| it.kind == kind).filter_map(variable).collect()
    }

    /// Adds an expression to a module that has the program's types.
    pub fn add(
        &self,
        module: &mut Module,
        text: &str,
        purpose: Purpose,
    ) -> Result<(Expression, CompiledExpression)> {
        let names = self.visible_names();
        let visible: Vec<_> = names.iter().map(|it| it.object).collect();
        let compiled = expression::add(module, text, &visible, purpose)?;
        let arguments = compiled.uses.iter().map(|&at| names[at].name).collect();
        Ok((Expression { function: compiled.function, arguments }, compiled))
    }

    pub fn prepare(&self, text: &str, purpose: Purpose) -> Result<PreparedExpression> {
        let mut module = Module { types: self.module.types.clone(), ..Module::default() };
        let (expression, compiled) = self.add(&mut module, text, purpose)?;
        Ok(PreparedExpression { module, expression, compiled, frame: self.frame })
    }

    pub fn evaluate(&self, item: WorkItem<'_, '_>, text: &str) -> Result<Value> {
        self.prepare(text, Purpose::Value)?.evaluate(item)
    }

    /// Evaluates an expression in a work-item of the current group, for what it changes.
    pub fn assign(&self, launch: &mut Paused<'_>, item: [u64; 3], text: &str) -> Result<()> {
        let PreparedExpression { module, expression, .. } = self.prepare(text, Purpose::Effect)?;
        launch.assign(item, &module, &expression, self.frame.function)
    }
}

impl PreparedExpression {
    /// Whether a work-item is where the expression's variables are in scope.
    pub fn is_in_scope(&self, program: &Module, item: WorkItem<'_, '_>) -> bool {
        let frame = item.frames().into_iter().find(|frame| frame.function == self.frame.function);
        let names = frame.map(|frame| Scope { module: program, frame }.visible_names()).unwrap_or_default();
        let is_there =
            |&name: &Name| matches!(name, Name::Global(_)) || names.iter().any(|it| it.name == name);
        self.expression.arguments.iter().all(is_there)
    }

    pub fn evaluate(&self, item: WorkItem<'_, '_>) -> Result<Value> {
        let bytes = item.evaluate(&self.module, &self.expression, self.frame.function)?;
        let content = match self.compiled.is_place {
            true => Content::InMemory(
                crate::value::bits(&bytes).ok_or("the expression depends on an uninitialised value")?,
            ),
            false => Content::Bytes(bytes),
        };
        let value = Value { types: Arc::new(self.module.types.clone()), ty: self.compiled.ty, content };
        value.check_readable(item).map(|()| value)
    }
}
