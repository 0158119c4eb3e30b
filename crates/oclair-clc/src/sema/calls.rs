//! Calls of the program's own functions and of built-in ones.

use oclair_ir::Scalar;
use smallvec::SmallVec;

use super::convert::ConversionRank;
use super::{AssignmentContext, Binding, TypeChecker};
use crate::builtins::{self, ArgType, Overload, Pointee, PointerType};
use crate::token::{Location, Symbol};
use crate::tree::{ExprId, ExprKind, FunctionId, Ty, TypeKind};
use crate::warnings::Warning;

/// The arguments of a call.
pub type Arguments = SmallVec<[ExprId; 6]>;

impl TypeChecker<'_> {
    pub fn call(&mut self, name: Symbol, name_at: Location, arguments: &[ExprId], at: Location) -> ExprId {
        let values: Arguments = arguments.iter().map(|&argument| self.value(argument)).collect();
        let text = &self.symbols[name];
        match self.scopes.names.get(name) {
            Some(Binding::Function(latest)) => self.call_declared(latest, &values, at),
            None if builtins::is_builtin(text, self.dialect) => self.call_builtin(text, &values, at),
            None => self.intrinsic(text, &values, at).unwrap_or_else(|| {
                self.undeclared(name, "call of undeclared function", name_at);
                self.poison(at)
            }),
            Some(Binding::Unknown) => self.poison(at),
            Some(_) => self.error(name_at, format!("`{text}` is not a function")),
        }
    }

    pub(super) fn any_in_error(&self, values: &[ExprId]) -> bool {
        values.iter().any(|&value| self.ty(value).is_error())
    }

    fn call_declared(&mut self, latest: FunctionId, values: &[ExprId], at: Location) -> ExprId {
        let function = &self.unit.functions[latest];
        let (name, is_alone) = (&self.symbols[function.name], function.overloads.is_none());
        let is_builtin = builtins::is_builtin(name, self.dialect);
        if is_alone && !is_builtin {
            return self.call_function(latest, values, at);
        }
        if self.any_in_error(values) {
            return self.poison(at);
        }
        let candidates = self.viable_overloads(latest, values);
        let no_worse =
            |a: &[ConversionRank], b: &[ConversionRank]| a.iter().zip(b).all(|(a, b)| a <= b) && a != b;
        let best = candidates
            .iter()
            .find(|(id, ranks)| candidates.iter().all(|other| other.0 == *id || no_worse(ranks, &other.1)));
        // The program's own function wins, unless it is one more overload and matches worse.
        let wins = best.is_some_and(|(id, ranks)| {
            !self.unit.functions[*id].is_overloadable
                || ranks.iter().all(|&rank| rank <= ConversionRank::Qualified)
        });
        if is_builtin && !wins && (candidates.is_empty() || self.builtin_matches_exactly(name, values)) {
            return self.call_builtin(name, values, at);
        }
        match best {
            Some(&(id, _)) => self.call_function(id, values, at),
            None if candidates.is_empty() => {
                self.error(at, format!("no overload of `{name}` takes these arguments"))
            }
            None => self.error(at, format!("the call of `{name}` is ambiguous")),
        }
    }

    fn viable_overloads(
        &self,
        latest: FunctionId,
        values: &[ExprId],
    ) -> Vec<(FunctionId, Vec<ConversionRank>)> {
        let viable = |id: FunctionId| {
            let parameters = &self.unit.types.signature(self.unit.functions[id].ty).parameters;
            let ranks: Vec<_> =
                values.iter().zip(parameters).map(|(&value, &ty)| self.conversion_rank(value, ty)).collect();
            let is_viable = parameters.len() == values.len()
                && !ranks.iter().any(|rank| matches!(rank, ConversionRank::Invalid(_)));
            is_viable.then_some((id, ranks))
        };
        std::iter::successors(Some(latest), |&id| self.unit.functions[id].overloads)
            .filter_map(viable)
            .collect()
    }

    fn call_function(&mut self, id: FunctionId, values: &[ExprId], at: Location) -> ExprId {
        let function = &self.unit.functions[id];
        let (ty, signature) = (function.ty, self.unit.types.signature(function.ty));
        let (result, expected) = (signature.result, signature.parameters.len());
        if values.len() != expected {
            let amount = if values.len() < expected { "few" } else { "many" };
            let name = &self.symbols[function.name];
            let message = format!("too {amount} arguments: `{name}` takes {expected}, not {}", values.len());
            self.diagnostics.error(at, message).note(function.span, "it is declared here");
            return self.poison(at);
        }
        if !result.is(Ty::VOID) && !self.unit.types.is_complete(result) {
            return self.error(at, format!("the result has the incomplete type {}", self.show(result)));
        }
        let convert = |(position, &value): (usize, &ExprId)| {
            self.coerce(value, self.unit.types.signature(ty).parameters[position], AssignmentContext::Passing)
        };
        let arguments: Arguments = values.iter().enumerate().map(convert).collect();
        let arguments = self.unit.list(&arguments);
        self.push(ExprKind::Call(id, arguments), result, at)
    }

    fn resolve(&self, name: &str, values: &[ExprId]) -> Result<Overload, String> {
        let types: SmallVec<[_; 6]> = values.iter().map(|&value| self.argument_type(value)).collect();
        builtins::resolve(name, &types, self.dialect)
    }

    fn builtin_matches_exactly(&self, name: &str, values: &[ExprId]) -> bool {
        let is_exact = |(&parameter, &value): (&ArgType, &ExprId)| match parameter {
            ArgType::Numeric(scalar, width) => {
                self.unit.types.as_numeric(self.ty(value)) == Some((scalar, width))
            }
            _ => true,
        };
        self.resolve(name, values).is_ok_and(|overload| overload.parameters.iter().zip(values).all(is_exact))
    }

    pub(super) fn call_builtin(&mut self, name: &str, values: &[ExprId], at: Location) -> ExprId {
        if self.any_in_error(values) {
            return self.poison(at);
        }
        let mut overload = match self.resolve(name, values) {
            Ok(overload) => overload,
            Err(message) => return self.error(at, message),
        };
        if let Some(warning) = overload.warning.take() {
            self.diagnostics.warning(Warning::IncompatiblePointerTypes, at, warning);
        }
        let result = self.builtin_type(overload.result, values.first().copied());
        // `as_` is a constant expression if its operand is.
        if name.starts_with("as_") && self.unit.evaluate(values[0]).is_some() {
            return self.reinterpret(values[0], result, at);
        }
        let convert = |(position, &value): (usize, &ExprId)| match overload.parameters.get(position) {
            Some(ArgType::Pointer(_)) if self.unit.types.pointee(self.ty(value)).is_some() => value,
            Some(&parameter) => {
                let ty = self.builtin_type(parameter, None);
                self.convert(value, ty)
            }
            None => self.promote_variadic(value),
        };
        let arguments: Arguments = values.iter().enumerate().map(convert).collect();
        let (arguments, overload) = (self.unit.list(&arguments), self.unit.overloads.push(overload));
        self.push(ExprKind::Builtin { overload, arguments, is_atomic: name.starts_with("atom") }, result, at)
    }

    fn promote_variadic(&mut self, value: ExprId) -> ExprId {
        let widest = if self.dialect.fp64 { Scalar::Double } else { Scalar::Float };
        match self.unit.types.kind(self.ty(value)) {
            TypeKind::Numeric(scalar, 1) if scalar.is_float() => self.convert(value, Ty::scalar(widest)),
            TypeKind::Numeric(..) | TypeKind::Pointer(_) => self.promote(value),
            _ => self.error(self.at(value), format!("`printf` cannot print {}", self.show(self.ty(value)))),
        }
    }

    fn argument_type(&self, value: ExprId) -> ArgType {
        match self.unit.types.kind(self.ty(value)) {
            TypeKind::Numeric(Scalar::Int, 1) if self.is_null(value) => ArgType::Zero,
            TypeKind::Numeric(scalar, width) => ArgType::Numeric(scalar, width),
            TypeKind::Pointer(to) => ArgType::Pointer(PointerType {
                pointee: match self.unit.types.kind(to) {
                    TypeKind::Void => Pointee::Void,
                    TypeKind::Numeric(scalar, width) => Pointee::Numeric(scalar, width),
                    TypeKind::Atomic(scalar) => Pointee::Atomic(scalar),
                    TypeKind::Event => Pointee::Event,
                    _ => Pointee::Other,
                },
                space: to.space(),
                is_const: to.is_const(),
                is_volatile: to.is_volatile(),
            }),
            TypeKind::Image(shape, access) => ArgType::Image(shape, access),
            TypeKind::Sampler => ArgType::Sampler,
            TypeKind::Event => ArgType::Event,
            _ => ArgType::Other,
        }
    }

    /// The type of a built-in's parameter or result. A pointer points to what `like` does.
    fn builtin_type(&mut self, ty: ArgType, like: Option<ExprId>) -> Ty {
        let kind = match ty {
            ArgType::Void | ArgType::Other => TypeKind::Void,
            ArgType::Zero => return Ty::INT,
            ArgType::Numeric(scalar, width) => return self.unit.types.numeric(scalar, width),
            ArgType::Pointer(pointer) => {
                let pointee = like.and_then(|like| self.unit.types.pointee(self.ty(like)));
                TypeKind::Pointer(pointee.unwrap_or(Ty::VOID).in_space(pointer.space))
            }
            ArgType::Image(shape, access) => TypeKind::Image(shape, access),
            ArgType::Sampler => TypeKind::Sampler,
            ArgType::Event => TypeKind::Event,
        };
        self.unit.types.intern(kind)
    }
}
