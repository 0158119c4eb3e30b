//! Images and samplers.

use oclair_ir::{
    self as ir, BinaryOp, Builtin, Comparison, ImageFn, ImageShape, Scalar, Terminator, Value, ValueType,
};
use spirv::{ImageChannelDataType, ImageOperands, Op};

use super::{Body, Item, Operation};
use crate::binary::{Id, Instruction};
use crate::builder::{Builder, with_scalar};
use crate::error::{Result, ensure, invalid};
use crate::reader::types::{Kind, with_sign};

/// SPIR-V counts from 0 what OpenCL counts from `CL_R` and `CL_SNORM_INT8`.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_DATA_TYPE: u64 = 0x10d0;

/// The queries that give the size along each coordinate.
fn sizes(shape: ImageShape) -> &'static [ImageFn] {
    use ImageFn::*;
    match shape {
        ImageShape::D1 | ImageShape::D1Buffer => &[Width],
        ImageShape::D1Array => &[Width, ArraySize],
        ImageShape::D2 => &[Width, Height],
        ImageShape::D2Array => &[Width, Height, ArraySize],
        ImageShape::D3 => &[Width, Height, Depth],
    }
}

fn query(builder: &mut Builder, function: ImageFn, image: Value, shape: ImageShape) -> Value {
    let scalar = if function == ImageFn::ArraySize { Scalar::ULong } else { Scalar::Int };
    builder.builtin(Builtin::Image(function, shape), &[image], scalar)
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, id: Id) -> Result<(Value, ImageShape)> {
        let (ty, item) = self.item(id)?;
        match (&ty.kind, item) {
            (&Kind::Image(shape), Item::Value(image))
            | (&Kind::SampledImage(shape), Item::SampledImage { image, .. }) => Ok((image, shape)),
            _ => Err(invalid!("%{id} is not an image")),
        }
    }

    pub(super) fn image_of(&mut self, operation: &Operation<'_>) -> Result<Value> {
        Ok(self.image(operation.operand(0)?)?.0)
    }

    pub(super) fn sampled_image(&mut self, operation: &Operation<'_>) -> Result<Item> {
        let image = self.image_of(operation)?;
        Ok(Item::SampledImage { image, sampler: self.typed(operation.operand(1)?, Scalar::UInt)? })
    }

    /// Coordinates as OpenCL C has them, with four components for three.
    fn coordinates(&mut self, id: Id, shape: ImageShape) -> Result<Value> {
        let (value, count) = (self.value(id)?, sizes(shape).len());
        let value = self.builder.resigned(value, true);
        let ty = self.builder.ty(value);
        let is_fit =
            matches!(ty.scalar(), Some(Scalar::Int | Scalar::Float)) && usize::from(ty.width()) >= count;
        ensure!(is_fit, "a `{ty}` is not the coordinates of an `{shape}`");
        self.builder.swizzle(value, &[0, 1, 2, ty.width().min(4) - 1][..count.next_power_of_two()])
    }

    /// Emits an access for colours of the right sign. Before SPIR-V 1.4, only the image's format tells which that is.
    fn with_colour_type(
        &mut self,
        (image, shape): (Value, ImageShape),
        ty: ValueType,
        operands: Option<&u32>,
        access: impl Fn(&mut Builder, ValueType) -> Value,
    ) -> Result<Value> {
        let is_colour = matches!(ty, ValueType::Numeric(Scalar::UInt | Scalar::Float | Scalar::Half, 4));
        ensure!(is_colour, "a `{ty}` is not a colour");
        let operands = ImageOperands::from_bits_retain(operands.copied().unwrap_or(0));
        let builder = &mut self.builder;
        if ty.scalar() != Some(Scalar::UInt)
            || operands.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND)
        {
            return Ok(access(builder, with_sign(ty, operands.contains(ImageOperands::SIGN_EXTEND))));
        }
        let colour_type = self.reader.module.types.intern(ir::Type::Numeric(Scalar::UInt, 4));
        let result = builder.temporary(colour_type, 16);
        let (pointer, data_type) =
            (builder.address(result), query(builder, ImageFn::ChannelDataType, image, shape));
        let first_unsigned = FIRST_DATA_TYPE + ImageChannelDataType::UnsignedInt8 as u64;
        let is_signed = builder.compare_with(Comparison::Lt, data_type, first_unsigned);
        let (arms, after) = (builder.branch(is_signed), builder.add_block());
        let mut last = image;
        for (arm, is_signed) in arms.into_iter().zip([true, false]) {
            builder.block = arm;
            last = access(builder, with_sign(ty, is_signed));
            if builder.ty(last) != ValueType::Void {
                let value = builder.cast(last, ty);
                builder.effect(ir::Op::Store { pointer, value, align: 16 });
            }
            builder.terminate(Terminator::Jump(after));
        }
        builder.block = after;
        let is_read = builder.ty(last) != ValueType::Void;
        Ok(if is_read {
            builder.emit(ir::Op::Load { pointer, align: 16, volatile: false }, ty)
        } else {
            last
        })
    }

    pub(super) fn read_image(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let id = operation.operand(0)?;
        let ((image, shape), (_, item)) = (self.image(id)?, self.item(id)?);
        let coordinates = self.coordinates(operation.operand(1)?, shape)?;
        let (function, operands) = match item {
            Item::SampledImage { sampler, .. } => (ImageFn::Sample, vec![image, sampler, coordinates]),
            _ => (ImageFn::Read, vec![image, coordinates]),
        };
        let read =
            |builder: &mut Builder, ty| builder.builtin(Builtin::Image(function, shape), &operands, ty);
        self.with_colour_type(
            (image, shape),
            operation.numeric(false)?,
            operation.operands_from(2).first(),
            read,
        )
    }

    pub(super) fn write_image(&mut self, it: Instruction<'_>) -> Result {
        let (image, shape) = self.image(it.word(0)?)?;
        let (coordinates, colour) = (self.coordinates(it.word(1)?, shape)?, self.value(it.word(2)?)?);
        let write = |builder: &mut Builder, ty| {
            let operands = [image, coordinates, builder.cast(colour, ty)];
            builder.builtin(Builtin::Image(ImageFn::Write, shape), &operands, ValueType::Void)
        };
        let ty = with_sign(self.builder.ty(colour), false);
        self.with_colour_type((image, shape), ty, it.rest(3).first(), write).map(drop)
    }

    pub(super) fn query_image(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let ((image, shape), ty) = (self.image(operation.operand(0)?)?, operation.integer(false)?);
        let (builder, scalar) = (&mut self.builder, ty.scalar().unwrap_or(Scalar::UInt));
        let (functions, first): (&[_], _) = match operation.op {
            Op::ImageQueryFormat => (&[ImageFn::ChannelDataType], FIRST_DATA_TYPE),
            Op::ImageQueryOrder => (&[ImageFn::ChannelOrder], FIRST_ORDER),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => (sizes(shape), 0),
            _ => return Ok(builder.constant(1, ty)),
        };
        let answer = |&function: &ImageFn| {
            let answer = query(builder, function, image, shape);
            let answer = if first == 0 { answer } else { builder.binary_with(BinaryOp::Sub, answer, first) };
            builder.cast(answer, scalar)
        };
        let answers: Vec<_> = functions.iter().map(answer).collect();
        builder.compose(&answers, with_scalar(ty, scalar))
    }
}
