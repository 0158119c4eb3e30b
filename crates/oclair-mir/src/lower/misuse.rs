//! Checks of the conditions that the specification gives the built-in functions. They are ordinary arithmetic, so the
//! optimiser drops those that constants or known ranges settle.

use oclair_ir::BinaryOp::{Add, And, Mul, Or, Shr, Sub};
use oclair_ir::Comparison::{Eq, Gt, Le, Lt, Ne};
use oclair_ir::Scalar::{Bool, Float, UInt};
use oclair_ir::memory_order::{ACQ_REL, ACQUIRE, LEGACY, RELAXED, RELEASE, SEQ_CST};
use oclair_ir::memory_scope::{ALL_DEVICES, DEVICE, SUB_GROUP, WORK_GROUP, WORK_ITEM};
use oclair_ir::{
    AtomicOp, Builtin, Collective, CommonFn, GeometricFn, ImageFn, IntegerFn, MathFn, Misuse, Scalar,
    UnaryOp, fence, sampler,
};

use super::Lowerer;
use crate::builtins::{Components, fabs};
use crate::image::ChannelType;
use crate::ssa::*;

const ORDERS: [u32; 5] = [RELAXED, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST];
const SCOPES: [u32; 5] = [WORK_ITEM, SUB_GROUP, WORK_GROUP, DEVICE, ALL_DEVICES];

/// Whether the operands of one component break a condition.
type Rule<const N: usize> = fn(&mut dyn ScalarBuilder, [TypedValue; N]) -> TypedValue;

impl Lowerer<'_> {
    /// Checks the arguments of a call whose result has components of type `result`.
    pub(super) fn check_builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[Components],
        result: Scalar,
        site: SiteId,
    ) {
        if !self.spec.checks_arithmetic {
            return;
        }
        let mut call = CallChecks { builder: &mut self.builder, site };
        match (builtin, arguments) {
            (Builtin::Integer(IntegerFn::Mul24 | IntegerFn::Mad24), [x, y, ..]) => {
                // Apart, since one of them is usually a constant or uniform.
                call.each(Misuse::WideFactor, [x], is_too_wide);
                call.each(Misuse::WideFactor, [y], is_too_wide);
            }
            (Builtin::Integer(IntegerFn::Clamp) | Builtin::Common(CommonFn::Clamp), [_, least, greatest]) => {
                call.each(Misuse::ClampBounds, [least, greatest], |builder, [a, b]| {
                    builder.compare(Gt, a, b)
                });
            }
            (Builtin::Common(CommonFn::Smoothstep), [start, end, x]) => {
                call.each(Misuse::Smoothstep, [start, end, x], |builder, [start, end, x]| {
                    let (rises, is_number) = (builder.compare(Lt, start, end), builder.compare(Eq, x, x));
                    let is_fine = builder.binary(And, rises, is_number);
                    builder.unary(UnaryOp::Not, is_fine)
                });
            }
            (Builtin::Bit(_), [base, .., offset, count]) => call.bit_field(base[0].ty, offset[0], count[0]),
            (Builtin::Math(MathFn::HalfCos | MathFn::HalfSin | MathFn::HalfTan), [x]) => {
                call.each(Misuse::LargeAngle, [x], |builder, [x]| exceeds(builder, x, 65536.0));
            }
            (Builtin::Geometric(GeometricFn::FastNormalize), [vector]) => call.sum_of_squares(vector),
            (Builtin::Image(ImageFn::Sample, shape), [image, sampler, coordinates]) => {
                call.sampler(sampler[0], &coordinates[..shape.axes().0], result);
                call.colour(image[0], result);
            }
            (Builtin::Image(ImageFn::Read, _), [image, _]) => call.colour(image[0], result),
            (Builtin::Image(ImageFn::Write, _), [image, _, colour]) => call.colour(image[0], colour[0].ty),
            (Builtin::Atomic(op), _) => call.atomic(op, &arguments[1 + op.value_count()..]),
            (Builtin::Barrier(group), [flags, scope @ ..]) => {
                call.barrier(group, flags[0], scope.first().map(|scope| scope[0]));
            }
            (Builtin::Fence, [flags, order, scope]) => call.fence(flags[0], order[0], scope[0]),
            (Builtin::AsyncCopy { .. }, [_, _, _, to_stride, from_stride, _]) => {
                for stride in [to_stride, from_stride] {
                    let is_zero = call.builder.compare_with(Eq, stride[0], 0);
                    call.report(Misuse::ZeroStride, is_zero, &[]);
                }
            }
            _ => {}
        }
    }

    /// Reports a misuse wherever `condition` holds, if misuses are looked for.
    pub(super) fn report_misuse(
        &mut self,
        misuse: Misuse,
        condition: TypedValue,
        operands: &[TypedValue],
        site: SiteId,
    ) {
        if self.spec.checks_arithmetic {
            CallChecks { builder: &mut self.builder, site }.report(misuse, condition, operands);
        }
    }

    /// `printf` fails only if its format does not suit its arguments.
    pub(super) fn check_printf(&mut self, status: TypedValue, site: SiteId) {
        if self.spec.checks_arithmetic {
            let has_failed = self.builder.compare_with(Ne, status, 0);
            CallChecks { builder: &mut self.builder, site }.report(Misuse::PrintfFormat, has_failed, &[]);
        }
    }
}

fn is_too_wide(builder: &mut dyn ScalarBuilder, [factor]: [TypedValue; 1]) -> TypedValue {
    let [bias, width, zero] =
        [u64::from(factor.ty.is_signed()) << 23, 24, 0].map(|bits| builder.bits(UInt, bits));
    let raised = builder.binary(Add, factor.retype(UInt), bias);
    let excess = builder.binary(Shr, raised, width);
    builder.compare(Ne, excess, zero)
}

/// Whether the magnitude of a number is above a limit. That of a NaN is not.
fn exceeds(builder: &mut dyn ScalarBuilder, x: TypedValue, limit: f32) -> TypedValue {
    let (magnitude, limit) = (fabs(builder, x), builder.float(x.ty, limit.into()));
    builder.compare(Gt, magnitude, limit)
}

/// Builds the checks of one call.
struct CallChecks<'b> {
    builder: &'b mut Builder,
    site: SiteId,
}

impl CallChecks<'_> {
    fn report(&mut self, misuse: Misuse, condition: TypedValue, operands: &[TypedValue]) {
        let defect = Defect::Misuse(misuse, operands.first().map_or(UInt, |operand| operand.ty));
        self.builder.effect(Op::Check(defect, self.site), &[&[condition], operands].concat());
    }

    /// Applies a rule to each component of some vectors, but only once to scalars that were splatted.
    fn each<const N: usize>(&mut self, misuse: Misuse, vectors: [&Components; N], rule: Rule<N>) {
        let mut components: Vec<_> = (0..vectors[0].len()).map(|k| vectors.map(|vector| vector[k])).collect();
        components.dedup();
        for operands in components {
            let condition = rule(self.builder, operands);
            self.report(misuse, condition, &operands);
        }
    }

    fn both(&mut self, a: TypedValue, b: TypedValue) -> TypedValue {
        self.builder.scalar().binary(And, a, b)
    }

    fn either(&mut self, a: TypedValue, b: TypedValue) -> TypedValue {
        self.builder.scalar().binary(Or, a, b)
    }

    fn has_any(&mut self, value: TypedValue, bits: u32) -> TypedValue {
        let masked = self.builder.with_constant(And, value, bits.into());
        self.builder.compare_with(Ne, masked, 0)
    }

    fn is_among(&mut self, value: TypedValue, choices: &[u32]) -> TypedValue {
        let never = self.builder.bits(Bool, 0);
        choices.iter().fold(never, |any, &choice| {
            let is_this = self.builder.compare_with(Eq, value, choice.into());
            self.either(any, is_this)
        })
    }

    fn is_not_among(&mut self, value: TypedValue, choices: &[u32]) -> TypedValue {
        let is_among = self.is_among(value, choices);
        self.builder.scalar().unary(UnaryOp::Not, is_among)
    }

    fn require_among(&mut self, misuse: Misuse, value: TypedValue, choices: &[u32]) {
        let is_other = self.is_not_among(value, choices);
        self.report(misuse, is_other, &[value]);
    }

    fn bit_field(&mut self, ty: Scalar, offset: TypedValue, count: TypedValue) {
        let width = self.builder.bits(UInt, ty.bits().into());
        let room = self.builder.scalar().binary(Sub, width, offset);
        let [starts_outside, ends_outside] =
            [(offset, width), (count, room)].map(|(a, b)| self.builder.scalar().compare(Gt, a, b));
        let is_wrong = self.either(starts_outside, ends_outside);
        self.report(Misuse::BitField, is_wrong, &[offset, count, width]);
    }

    fn sum_of_squares(&mut self, vector: &[TypedValue]) {
        let builder = self.builder.scalar();
        let squares: Components = vector.iter().map(|&x| builder.binary(Mul, x, x)).collect();
        if let Some(sum) =
            squares.into_iter().reduce(|a, b| builder.binary(Add, a, b)).filter(|sum| sum.ty == Float)
        {
            let overflows = exceeds(builder, sum, f32::MAX);
            self.report(Misuse::LongVector, overflows, &[]);
        }
    }

    fn sampler(&mut self, bits: TypedValue, coordinates: &[TypedValue], colour: Scalar) {
        let addressing = self.builder.with_constant(And, bits, sampler::ADDRESS_MASK.into());
        let repeats = self.is_among(addressing, &[sampler::ADDRESS_REPEAT, sampler::ADDRESS_MIRRORED_REPEAT]);
        if coordinates[0].ty != Float {
            let scales_or_filters = self.has_any(bits, sampler::NORMALIZED_COORDS | sampler::FILTER_LINEAR);
            let is_wrong = self.either(scales_or_filters, repeats);
            return self.report(Misuse::IntegerCoordinates, is_wrong, &[bits]);
        }
        if !colour.is_float() {
            let is_linear = self.has_any(bits, sampler::FILTER_LINEAR);
            self.report(Misuse::FilteredIntegers, is_linear, &[]);
        }
        let normalised = self.builder.with_constant(And, bits, sampler::NORMALIZED_COORDS.into());
        let is_unnormalised = self.builder.compare_with(Eq, normalised, 0);
        let is_wrong = self.both(repeats, is_unnormalised);
        self.report(Misuse::UnnormalisedRepeat, is_wrong, &[bits]);

        // Without an addressing mode, an infinite coordinate is reported as lying outside the image.
        let may_leave = self.has_any(bits, sampler::ADDRESS_MASK);
        let builder = self.builder.scalar();
        let [finite, infinite] = [f32::MAX, f32::INFINITY].map(|limit| builder.float(Float, limit.into()));
        let limit = builder.select(may_leave, finite, infinite);
        for &coordinate in coordinates {
            let builder = self.builder.scalar();
            let magnitude = fabs(builder, coordinate);
            let is_fine = builder.compare(Le, magnitude, limit);
            let is_wrong = builder.unary(UnaryOp::Not, is_fine);
            self.report(Misuse::NonFiniteCoordinate, is_wrong, &[coordinate]);
        }
    }

    /// The `memory` checker has the mix-ups between integer and floating-point colours.
    fn colour(&mut self, image: TypedValue, colour: Scalar) {
        let (misuse, narrowest) = match colour {
            Scalar::Int => (Misuse::SignedColour, ChannelType::Unsigned8),
            Scalar::UInt => (Misuse::UnsignedColour, ChannelType::Signed8),
            _ => return,
        };
        let region = self.builder.scalar().resize(image, UInt);
        let channels = self.builder.value(Op::ImageQuery(ImageQuery::ChannelType), UInt, &[region]);
        // The types of 8, 16 and 32 bits are numbered in a row.
        let place = self.builder.with_constant(Sub, channels, narrowest as u64);
        let has_other_sign = self.builder.compare_with(Lt, place, 3);
        self.report(misuse, has_other_sign, &[]);
    }

    /// `operands` are the order, the scope, and any order on failure.
    fn atomic(&mut self, op: AtomicOp, operands: &[Components]) {
        const LOAD_ORDERS: [u32; 3] = [RELAXED, ACQUIRE, SEQ_CST];
        let (order, scope) = (operands[0][0], operands[1][0]);
        if self.builder.mir.as_constant(order.node) == Some(LEGACY.into()) {
            return;
        }
        match op {
            AtomicOp::Load => self.require_among(Misuse::LoadOrder, order, &LOAD_ORDERS),
            AtomicOp::Store => self.require_among(Misuse::StoreOrder, order, &[RELAXED, RELEASE, SEQ_CST]),
            _ => self.require_among(Misuse::UnknownOrder, order, &ORDERS),
        }
        if let Some(on_failure) = operands.get(2).map(|operand| operand[0]) {
            let is_no_load = self.is_not_among(on_failure, &LOAD_ORDERS);
            // Orders are numbered by strength. An acquire is not stronger than a release.
            let is_stronger = self.builder.scalar().compare(Gt, on_failure, order);
            let is_wrong = self.either(is_no_load, is_stronger);
            self.report(Misuse::FailureOrder, is_wrong, &[on_failure, order]);
        }
        self.scope(scope, None);
    }

    fn barrier(&mut self, group: Collective, flags: TypedValue, scope: Option<TypedValue>) {
        self.flags(flags);
        let Some(scope) = scope else { return };
        if group == Collective::WorkGroup {
            // OpenCL C 2.0 allows the device's scope, although 3.0 does not.
            let (has_images, is_other) =
                (self.has_any(flags, fence::IMAGE), self.is_not_among(scope, &[WORK_GROUP, DEVICE]));
            let is_wrong = self.both(has_images, is_other);
            self.report(Misuse::ImageBarrierScope, is_wrong, &[scope]);
        }
        self.scope(scope, None);
    }

    fn fence(&mut self, flags: TypedValue, order: TypedValue, scope: TypedValue) {
        self.flags(flags);
        self.require_among(Misuse::UnknownOrder, order, &ORDERS);
        self.scope(scope, Some(flags));
        let is_empty = self.builder.compare_with(Eq, flags, 0);
        self.report(Misuse::EmptyFence, is_empty, &[]);
    }

    fn flags(&mut self, flags: TypedValue) {
        let has_others = self.has_any(flags, !(fence::LOCAL | fence::GLOBAL | fence::IMAGE));
        self.report(Misuse::UnknownFlags, has_others, &[flags]);
    }

    fn scope(&mut self, scope: TypedValue, flags_of_fence: Option<TypedValue>) {
        self.require_among(Misuse::UnknownScope, scope, &SCOPES);
        let mut is_wrong = self.builder.compare_with(Eq, scope, WORK_ITEM.into());
        if let Some(flags) = flags_of_fence {
            let has_buffers = self.has_any(flags, fence::LOCAL | fence::GLOBAL);
            is_wrong = self.both(is_wrong, has_buffers);
        }
        self.report(Misuse::WorkItemScope, is_wrong, &[]);
    }
}
