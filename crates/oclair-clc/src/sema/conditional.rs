//! The `?:` operator, which branches on a scalar and selects by a vector.

use oclair_ir::{Comparison, Scalar};

use super::TypeChecker;
use super::operators::higher_rank;
use crate::token::Location;
use crate::tree::{ExprId, ExprKind, Operation, Ty, TypeKind};

impl TypeChecker<'_> {
    /// Without a middle operand, the condition is also the first result.
    pub fn conditional(
        &mut self,
        test: ExprId,
        then: Option<ExprId>,
        otherwise: ExprId,
        at: Location,
    ) -> ExprId {
        let test = self.value(test);
        let Some(then) = then else {
            return self.evaluate_once(test, |this, test| this.conditional(test, Some(test), otherwise, at));
        };
        let arms = [then, otherwise].map(|arm| self.value(arm));
        let result = match self.unit.types.as_numeric(self.ty(test)) {
            Some((scalar, _)) if scalar.is_float() => Err(self.error(
                self.at(test),
                format!("the condition of `?:` cannot be {}", self.show(self.ty(test))),
            )),
            Some((scalar, width @ 2..)) => self.select(test, scalar, width, arms, at),
            _ => self.branch(test, arms, at),
        };
        result.unwrap_or_else(|error| error)
    }

    fn branch(
        &mut self,
        test: ExprId,
        [then, otherwise]: [ExprId; 2],
        at: Location,
    ) -> Result<ExprId, ExprId> {
        let test = self.condition(test);
        let (a, b) = (self.ty(then), self.ty(otherwise));
        let [then, otherwise] = match (self.unit.types.kind(a), self.unit.types.kind(b)) {
            _ if self.ty(test).is_error() => return Err(test),
            (TypeKind::Void, _) | (_, TypeKind::Void) => {
                [then, otherwise].map(|arm| self.convert(arm, Ty::VOID))
            }
            (TypeKind::Pointer(_), _) | (_, TypeKind::Pointer(_)) => {
                self.pointer_conversions(then, otherwise, at)?
            }
            (TypeKind::Record(_) | TypeKind::Event, _) if a.is(b) => [then, otherwise],
            _ => self.usual_arithmetic_conversions(then, otherwise, at)?,
        };
        Ok(match self.literal_bits(test) {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.push(ExprKind::Conditional(test, then, otherwise), self.ty(then), at),
        })
    }

    /// Each component's top bit chooses, and both results are evaluated.
    fn select(
        &mut self,
        test: ExprId,
        scalar: Scalar,
        width: u8,
        arms: [ExprId; 2],
        at: Location,
    ) -> Result<ExprId, ExprId> {
        let [then, otherwise] = match arms.map(|arm| self.unit.types.as_scalar(self.ty(arm))) {
            [Some(a), Some(b)] => {
                let ty = self.unit.types.numeric(higher_rank(higher_rank(a, b), Scalar::Char), width);
                arms.map(|arm| self.convert(arm, ty))
            }
            _ => self.usual_arithmetic_conversions(arms[0], arms[1], at)?,
        };
        let (ty, signed) = (self.ty(then), self.unit.types.numeric(scalar.to_signed(), width));
        if self.unit.types.as_vector(ty).map(|(it, width)| (it.bytes(), width))
            != Some((scalar.bytes(), width))
        {
            let (test, ty) = (self.show(self.ty(test)), self.show(ty));
            return Err(self.error(
                at,
                format!(
                    "the condition {test} and the result {ty} differ in the size or number of components"
                ),
            ));
        }
        let (test, zero) = (self.convert(test, signed), self.constant(0, signed, at));
        let truths = self.compare(Comparison::Lt, test, zero, at);
        Ok(self.apply(Operation::Select, &[truths, then, otherwise], ty, at))
    }
}
