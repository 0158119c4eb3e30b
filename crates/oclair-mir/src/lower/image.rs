//! The image functions, as arithmetic and ordinary loads and stores. An image is the number of its region.

use oclair_ir::BinaryOp::{Add, And, Mul, Or};
use oclair_ir::Scalar::{Bool, Float, Int, UInt, ULong};
use oclair_ir::{AddressSpace, Comparison, ImageFn, ImageShape, Rounding, Scalar, UnaryOp, ValueType};
use smallvec::smallvec;

use super::{Lowerer, Pointer};
use crate::builtins::{self, Components};
use crate::image::{Format, texel};
use crate::ssa::*;

/// A call that reads or writes an image.
#[derive(Clone, Copy)]
pub struct ImageCall {
    region: TypedValue,
    /// How many coordinates name a texel.
    pub axes: usize,
    /// How many of them are not the layer of an array.
    pub sides: usize,
    /// The type that the components of colours are computed in: `float`, or `uint` for any integer.
    pub component: Scalar,
    pub site: SiteId,
}

impl Lowerer<'_> {
    pub(super) fn image_argument(&mut self, position: u32) -> TypedValue {
        let object = Object::Parameter(position);
        let region = self.builder.mir.regions.push(Region::new(object, AddressSpace::Global));
        let number = self.start_of(region).region();
        self.scalar().resize(number, ULong)
    }

    pub(super) fn image(
        &mut self,
        function: ImageFn,
        shape: ImageShape,
        arguments: &[Components],
        result: Scalar,
        site: SiteId,
    ) -> Components {
        let region = self.scalar().resize(arguments[0][0], UInt);
        let (axes, sides) = shape.axes();
        let colour = if function == ImageFn::Write { arguments[2][0].ty } else { result };
        let call =
            ImageCall { region, axes, sides, component: if colour.is_float() { Float } else { UInt }, site };
        let queries: &[ImageQuery] = match function {
            ImageFn::Read | ImageFn::Sample => {
                self.check_colour_type(call);
                let colour = match function {
                    ImageFn::Read => self.read_without_sampler(call, &arguments[1]),
                    _ => self.sample(call, arguments[1][0], &arguments[2]),
                };
                let convert = |&part| builtins::convert(self.scalar(), part, result, Rounding::Even, false);
                return colour.iter().map(convert).collect();
            }
            ImageFn::Write => {
                self.check_colour_type(call);
                self.write(call, &arguments[1][..axes], &arguments[2]);
                &[]
            }
            ImageFn::Width => &[ImageQuery::Size(0)],
            ImageFn::Height => &[ImageQuery::Size(1)],
            ImageFn::Depth => &[ImageQuery::Size(2)],
            ImageFn::Dim => &[ImageQuery::Size(0), ImageQuery::Size(1), ImageQuery::Size(2)][..sides],
            ImageFn::ArraySize => &[ImageQuery::Size(sides as u8)],
            ImageFn::ChannelDataType => &[ImageQuery::ChannelType],
            ImageFn::ChannelOrder => &[ImageQuery::ChannelOrder],
        };
        let mut answer = Components::new();
        for &query in queries {
            let value = self.image_query(call, query);
            answer.push(self.scalar().resize(value, result));
        }
        // The three sides of a 3D image come as an `int4`.
        answer.extend((queries.len() == 3).then(|| self.builder.bits(result, 0)));
        answer
    }

    pub(super) fn image_query(&mut self, call: ImageCall, query: ImageQuery) -> TypedValue {
        self.builder.value(Op::ImageQuery(query), UInt, &[call.region])
    }

    fn check_colour_type(&mut self, call: ImageCall) {
        let holds_integers = self.image_query(call, ImageQuery::HoldsIntegers);
        let differs =
            self.builder.compare_with(Comparison::Ne, holds_integers, (call.component == UInt).into());
        self.builder.effect(Op::Check(Defect::WrongColourType, call.site), &[differs, call.region]);
    }

    /// Whether a coordinate names a texel.
    pub(super) fn is_inside(&mut self, call: ImageCall, axis: usize, coordinate: TypedValue) -> TypedValue {
        let size = self.image_query(call, ImageQuery::Size(axis as u8));
        self.scalar().compare(Comparison::Lt, coordinate.retype(UInt), size)
    }

    /// Reports coordinates that name no texel, unless `may_be_outside`. Gives whether they name one.
    pub(super) fn check_inside(
        &mut self,
        call: ImageCall,
        at: &[TypedValue],
        may_be_outside: TypedValue,
        writes: bool,
    ) -> TypedValue {
        let mut is_inside = self.builder.bits(Bool, 1);
        for (axis, &coordinate) in at.iter().enumerate() {
            let along = self.is_inside(call, axis, coordinate);
            is_inside = self.scalar().binary(And, is_inside, along);
        }
        let is_fine = self.scalar().binary(Or, is_inside, may_be_outside);
        let is_faulty = self.scalar().unary(UnaryOp::Not, is_fine);
        let operands = [&[is_faulty, call.region], at].concat();
        self.builder.effect(Op::Check(Defect::OutsideImage { writes }, call.site), &operands);
        is_inside
    }

    /// The colour of a texel where `is_inside`, and else that of the border.
    pub(super) fn texel_or_border(
        &mut self,
        call: ImageCall,
        at: &[TypedValue],
        is_inside: TypedValue,
    ) -> Components {
        let read = |this: &mut Self| {
            this.for_image_format(call, 4, &|this, format| {
                let (pointer, (ty, count)) = (this.texel_pointer(call, format, at), format.words());
                let words =
                    this.load(pointer, ValueType::Numeric(ty, count), 1, AccessKind::Plain, call.site);
                texel::decode(this.scalar(), format, &words)
            })
        };
        let border = |this: &mut Self| {
            let (zero, alpha) =
                (this.builder.bits(call.component, 0), this.image_query(call, ImageQuery::BorderAlpha));
            let alpha =
                builtins::convert(this.scalar(), alpha.retype(Int), call.component, Rounding::Even, false);
            smallvec![zero, zero, zero, alpha]
        };
        self.if_else(is_inside, call.site, read, border)
    }

    fn write(&mut self, call: ImageCall, at: &[TypedValue], colour: &[TypedValue]) {
        let colour: Components = colour.iter().map(|&part| self.scalar().widen(part)).collect();
        let never = self.builder.bits(Bool, 0);
        let is_inside = self.check_inside(call, at, never, true);
        let write = |this: &mut Self| {
            this.for_image_format(call, 0, &|this, format| {
                let pointer = this.texel_pointer(call, format, at);
                let words = texel::encode(this.scalar(), format, &colour);
                this.store(pointer, &words, 1, AccessKind::Plain, call.site);
                smallvec![]
            })
        };
        self.if_else(is_inside, call.site, write, |_| smallvec![]);
    }

    fn texel_pointer(&mut self, call: ImageCall, format: Format, at: &[TypedValue]) -> Pointer {
        let mut index = at[0].retype(UInt);
        for (&coordinate, axis) in at[1..].iter().zip(1..) {
            let pitch = self.image_query(call, ImageQuery::Pitch(axis));
            let skipped = self.scalar().binary(Mul, coordinate.retype(UInt), pitch);
            index = self.scalar().binary(Add, index, skipped);
        }
        let index = self.scalar().resize(index, ULong);
        let distance = self.builder.with_constant(Mul, index, format.texel_size() as u64);
        let start = self.start_of_numbered(call.region);
        self.advance(start, distance)
    }

    /// Builds `case` for each format of the launch that has the call's colour type, and branches on the
    /// image's format. If that has the other colour type, the result is `width` zeros.
    fn for_image_format(&mut self, call: ImageCall, width: usize, case: Case<'_, Self>) -> Components {
        let mut formats: Vec<_> = self.spec.image_formats.iter().collect();
        let all = formats.len();
        formats.retain(|format| format.holds_integers() == (call.component == UInt));
        let last = if formats.len() == all { formats.pop() } else { None };
        self.dispatch_formats(call, &formats, last, width, case)
    }

    fn dispatch_formats(
        &mut self,
        call: ImageCall,
        formats: &[Format],
        last: Option<Format>,
        width: usize,
        case: Case<'_, Self>,
    ) -> Components {
        let Some((&first, rest)) = formats.split_first() else {
            let zero = self.builder.bits(call.component, 0);
            return last.map_or_else(|| smallvec![zero; width], |format| case(self, format));
        };
        let actual = self.image_query(call, ImageQuery::Format);
        let is_first = self.builder.compare_with(Comparison::Eq, actual, first.number().into());
        self.if_else(
            is_first,
            call.site,
            |this| case(this, first),
            |this| this.dispatch_formats(call, rest, last, width, case),
        )
    }
}

/// Builds the code for one format.
type Case<'a, F> = &'a dyn Fn(&mut F, Format) -> Components;
