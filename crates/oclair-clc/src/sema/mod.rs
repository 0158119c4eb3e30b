//! The type checker. The parser calls it for each construct, and gets nodes of the typed tree back.
//!
//! It accepts and rejects what clang does. An invalid construct is reported once, and then has the error type.

mod access;
mod assembly;
mod calls;
mod conditional;
mod convert;
mod debugger;
mod declare;
mod derived_types;
mod functions;
mod index;
mod initializer_stores;
mod initializers;
mod intrinsics;
mod literals;
mod operators;
mod overflow;
mod records;
mod scope;

use oclair_ir::eval::Components;
use oclair_ir::{AddressSpace, Scalar, ValueType};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use calls::Arguments;
pub use convert::AssignmentContext;
pub use debugger::{Purpose, VisibleObject};
pub use declare::{Attributes, Declaration, StorageClass};
pub use functions::{FunctionState, Parameter};
pub use index::{Index, Meaning, Resolved};
pub use initializers::{Designator, InitializerBuilder, Subobject};
pub use intrinsics::is_intrinsic;
pub use operators::{Operator, PrefixOperator};
pub use records::Member;
pub use scope::{Binding, Tag};

use crate::diagnostics::Diagnostics;
use crate::target::Dialect;
use crate::token::{Location, Symbol, Symbols};
use crate::tree::{DeferredWarning, Expr, ExprId, ExprKind, Operation, Ty, Unit, fold, overflows};
use crate::warnings::Warning;
use scope::Scopes;

pub struct TypeChecker<'a> {
    pub unit: Unit,
    pub symbols: &'a Symbols,
    pub dialect: &'a Dialect<'a>,
    pub diagnostics: &'a mut Diagnostics,
    pub scopes: Scopes,
    /// What each name means, if an editor is to ask.
    pub index: Option<Box<Index>>,
    /// The functions and variables that have linkage, wherever they were declared.
    linked: FxHashMap<Symbol, Binding>,
    /// The function whose body is being read.
    pub function: Option<FunctionState>,
    /// Whether pragmas have enabled `cl_khr_fp16` and `cl_khr_fp64`.
    half_enabled: bool,
    double_enabled: bool,
    /// How much has been used of the `limits` with these names.
    initialized_bytes: u64,
    repeated_values: u64,
}

impl<'a> TypeChecker<'a> {
    pub fn new(symbols: &'a Symbols, dialect: &'a Dialect<'a>, diagnostics: &'a mut Diagnostics) -> Self {
        Self::with_unit(Unit::default(), symbols, dialect, diagnostics)
    }

    fn with_unit(
        unit: Unit,
        symbols: &'a Symbols,
        dialect: &'a Dialect<'a>,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut checker = TypeChecker {
            unit,
            symbols,
            dialect,
            diagnostics,
            scopes: Scopes::new(symbols.len()),
            index: dialect.is_indexed.then(Box::default),
            linked: FxHashMap::default(),
            function: None,
            half_enabled: false,
            double_enabled: false,
            initialized_bytes: 0,
            repeated_values: 0,
        };
        checker.predeclare();
        checker
    }

    /// Handles `#pragma OPENCL EXTENSION`.
    pub fn set_extension(&mut self, name: Symbol, enabled: bool) {
        match &self.symbols[name] {
            "cl_khr_fp16" => self.half_enabled = enabled,
            "cl_khr_fp64" => self.double_enabled = enabled,
            "all" if !enabled => (self.half_enabled, self.double_enabled) = (false, false),
            _ => {}
        }
    }

    /// The space that a pointer points into when its declaration names none.
    pub fn default_space(&self) -> AddressSpace {
        if self.dialect.generic_address_space { AddressSpace::Generic } else { AddressSpace::Private }
    }

    pub fn ty(&self, expr: ExprId) -> Ty {
        self.unit[expr].ty
    }

    pub fn at(&self, expr: ExprId) -> Location {
        self.unit[expr].location()
    }

    /// A type in backquotes, for a message.
    pub fn show(&self, ty: Ty) -> String {
        format!("`{}`", self.unit.types.show(ty))
    }

    pub fn push(&mut self, kind: ExprKind, ty: Ty, at: Location) -> ExprId {
        self.unit.exprs.push(Expr { kind, ty, span: at.span, origin: at.origin })
    }

    pub fn constant(&mut self, bits: u64, ty: Ty, at: Location) -> ExprId {
        self.push(ExprKind::Constant(bits), ty, at)
    }

    /// A placeholder for an expression whose error has been reported.
    pub fn poison(&mut self, at: Location) -> ExprId {
        self.push(ExprKind::Error, Ty::ERROR, at)
    }

    pub fn error(&mut self, at: Location, message: impl Into<String>) -> ExprId {
        self.diagnostics.error(at, message);
        self.poison(at)
    }

    pub fn warn_if_reached(&mut self, warning: Warning, at: Location, message: &'static str) {
        self.unit.deferred_warnings.push(DeferredWarning {
            warning,
            at,
            message,
            policy: self.diagnostics.policy,
        });
    }

    /// Reports that an operand has the wrong type, unless one of `types` is an earlier error's.
    pub fn type_error(&mut self, types: &[Ty], at: Location, message: String) -> ExprId {
        if types.iter().any(|ty| ty.is_error()) { self.poison(at) } else { self.error(at, message) }
    }

    /// The bits of an expression that is a literal, or was folded to one.
    fn literal_bits(&self, expr: ExprId) -> Option<u64> {
        if let ExprKind::Constant(bits) = self.unit[expr].kind { Some(bits) } else { None }
    }

    /// Builds the node for an operation, or folds it if its operands are constants.
    fn apply(&mut self, operation: Operation, operands: &[ExprId], ty: Ty, at: Location) -> ExprId {
        match self.fold_literals(operation, operands, ty) {
            Some(bits) => self.constant(bits, ty, at),
            None => {
                let operands = self.unit.list(operands);
                self.push(ExprKind::Apply(operation, operands), ty, at)
            }
        }
    }

    fn fold_literals(&self, operation: Operation, operands: &[ExprId], ty: Ty) -> Option<u64> {
        let number = |&operand: &ExprId| -> Option<(Scalar, Components)> {
            let bits = self.literal_bits(operand)?;
            let (scalar, width) = self.unit.types.as_numeric(self.ty(operand))?;
            Some((scalar, smallvec![bits; width.into()]))
        };
        self.literal_bits(operands[0])?;
        let numbers: SmallVec<[_; 2]> = operands.iter().map(number).collect::<Option<_>>()?;
        let (scalar, width) = self.unit.types.as_numeric(ty)?;
        // Left to run time, where it is reported.
        if overflows(operation, &numbers, scalar) {
            return None;
        }
        let result = fold(operation, &numbers, ValueType::Numeric(scalar, width))?;
        result.iter().all(|&bits| bits == result[0]).then_some(result[0])
    }

    /// Lets `body` use a value several times although it is evaluated once.
    fn evaluate_once(&mut self, value: ExprId, body: impl FnOnce(&mut Self, ExprId) -> ExprId) -> ExprId {
        if self.literal_bits(value).is_some() {
            return body(self, value);
        }
        let placeholder = self.push(ExprKind::Placeholder, self.ty(value), self.at(value));
        let body = body(self, placeholder);
        self.push(ExprKind::Let { placeholder, value, body }, self.ty(body), self.at(body))
    }

    /// The value of an integer constant expression. `what` names it in the error.
    pub fn integer_constant(&mut self, expr: ExprId, what: &str) -> Option<i128> {
        let expr = self.value(expr);
        let value = self.unit.evaluate_integer(expr);
        if value.is_none() {
            self.type_error(&[self.ty(expr)], self.at(expr), format!("{what} is not an integer constant"));
        }
        value
    }
}
