//! Creating images.

use std::sync::Arc;

use oclair_api::{Error, HostMemory, Properties, RawHandle, Result, ensure, error, handle};
use oclair_ir::ImageShape;
use oclair_sim::image::{ChannelOrder, ChannelType, Format, Layout};
use opencl_sys::*;

use super::{Image, shape_of};
use crate::context::Context;
use crate::memory::{Flags, Memory};

pub(super) fn create(
    context: Arc<Context>,
    properties: Properties<cl_mem_properties>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&cl_image_desc>,
    host: Option<HostMemory>,
) -> Result<Arc<Memory>> {
    ensure!(properties.pairs().next().is_none(), CL_INVALID_PROPERTY, "an image has no properties");
    let (flags_given, flags, format) = (flags, Flags::new(flags)?, check_format(format)?);
    check_has_format(&context, flags_given, format)?;
    let description =
        description.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "`image_desc` is NULL"))?;
    let (shape, size) = check_size(&context, description)?;
    flags.check_host_pointer(host.is_some())?;
    let given = [description.image_row_pitch, description.image_slice_pitch];
    let (image, bytes) =
        lay_out(description.image_type, Layout { shape, format, size, pitches: [0; 2] }, given)?;

    let mut memory = if shape == ImageShape::D1Buffer || !description.buffer.is_null() {
        over_parent(&context, description.buffer.into(), flags, &image, bytes)?
    } else {
        let is_packed = given[0] == 0 && (given[1] == 0 || !image.has_slices());
        ensure!(
            is_packed || host.is_some(),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "there is a pitch, but no `host_ptr`"
        );
        let limit = context.description().limits.allocation;
        ensure!(
            bytes as u64 <= limit,
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the image takes {bytes} bytes, but the limit is {limit}"
        );
        Memory::allocate(context, flags, bytes, image.extent(), host)?
    };
    (memory.image, memory.properties) = (Some(image), properties);
    Ok(Arc::new(memory))
}

/// An image with memory of its own, which even one of the type for buffers then has.
pub(in crate::memory) fn create_alone(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: Format,
    description: &cl_image_desc,
) -> Result<Arc<Memory>> {
    check_has_format(&context, flags, format)?;
    let (shape, size) = check_size(&context, description)?;
    let (image, bytes) =
        lay_out(description.image_type, Layout { shape, format, size, pitches: [0; 2] }, [0; 2])?;
    let mut memory = Memory::allocate(context, Flags::new(flags)?, bytes, image.extent(), None)?;
    memory.image = Some(image);
    Ok(Arc::new(memory))
}

fn check_has_format(context: &Context, flags: cl_mem_flags, format: Format) -> Result {
    ensure!(
        context.description().has_image_format(flags, format),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "the device has no images of the format {}:{} with these flags",
        format.order(),
        format.ty()
    );
    Ok(())
}

fn check_format(format: Option<&cl_image_format>) -> Result<Format> {
    let &cl_image_format { image_channel_order: order, image_channel_data_type: ty } =
        format.ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "`image_format` is NULL"))?;
    ensure!(
        !matches!(order, CL_DEPTH..=opencl_sys::CL_sRGBx),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "the device does not have the channel order {order:#x}"
    );
    let known = ChannelOrder::from_repr(order).zip(ChannelType::from_repr(ty));
    known.and_then(|(order, ty)| Format::new(order, ty)).ok_or_else(|| {
        error!(
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the channel order {order:#x} and type {ty:#x} are not a format"
        )
    })
}

fn check_size(context: &Context, description: &cl_image_desc) -> Result<(ImageShape, [u32; 3])> {
    let &cl_image_desc {
        image_type: kind, image_width: width, image_height: height, image_depth: depth, ..
    } = description;
    let shape = shape_of(kind)
        .ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{kind:#x} is not an image type"))?;
    let is_plain = description.num_mip_levels == 0 && description.num_samples == 0;
    ensure!(is_plain, CL_INVALID_IMAGE_DESCRIPTOR, "`num_mip_levels` and `num_samples` must be 0");
    let layers = ("array size", description.image_array_size);
    let flat = [("width", width), ("height", height)];
    let sides: &[_] = match shape {
        ImageShape::D1 | ImageShape::D1Buffer => &flat[..1],
        ImageShape::D1Array => &[flat[0], layers],
        ImageShape::D2 => &flat,
        ImageShape::D2Array => &[flat[0], flat[1], layers],
        ImageShape::D3 => &[flat[0], flat[1], ("depth", depth)],
    };
    let mut size = [1; 3];
    let limits = context.description().limits.image_size(shape);
    for ((slot, &(name, side)), limit) in size.iter_mut().zip(sides).zip(limits) {
        ensure!(side != 0, CL_INVALID_IMAGE_DESCRIPTOR, "the {name} is 0");
        ensure!(
            side <= limit as usize,
            CL_INVALID_IMAGE_SIZE,
            "the {name} is {side}, but the limit is {limit}"
        );
        *slot = side as u32;
    }
    Ok((shape, size))
}

/// Works out the pitches that are 0, and gives the image with its size in bytes.
fn lay_out(kind: cl_mem_object_type, layout: Layout, given: [usize; 2]) -> Result<(Image, usize)> {
    let (texel, size) = (layout.format.texel_size(), layout.size.map(|side| side as usize));
    let mut image = Image { kind, layout, row_pitch: 0, slice_pitch: 0 };
    let bad_pitch = |cause: Error| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{}", cause.reason);
    let [row, slice] = image.resolve_pitches(size, given).map_err(bad_pitch)?;
    ensure!(
        row.is_multiple_of(texel),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the row pitch {row} is not a multiple of the texel size {texel}"
    );
    ensure!(
        slice.is_multiple_of(row),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the slice pitch {slice} is not a multiple of the row pitch {row}"
    );
    let steps = image.steps([row, slice]);
    let bytes = slice.saturating_mul(if layout.shape == ImageShape::D1Array { size[1] } else { size[2] });
    ensure!(
        u32::try_from(bytes / texel).is_ok(),
        CL_INVALID_IMAGE_SIZE,
        "the image has more than {} texels",
        u32::MAX
    );
    image.layout.pitches = steps.map(|step| (step / texel) as u32);
    Ok((Image { row_pitch: row, slice_pitch: slice, ..image }, bytes))
}

/// An image of the bytes of a buffer, or of another image.
fn over_parent(
    context: &Context,
    parent: RawHandle,
    flags: Flags,
    image: &Image,
    bytes: usize,
) -> Result<Memory> {
    let bad_parent = |reason: &str| error!(CL_INVALID_IMAGE_DESCRIPTOR, "in `image_desc`, {reason}");
    let parent = handle::get::<Memory>(parent).map_err(|cause| bad_parent(&cause.reason))?;
    context.check_owns(&parent.context, "the image's memory object")?;
    let fits = match (image.layout.shape, parent.image) {
        (ImageShape::D1Buffer, None) => true,
        (ImageShape::D2, None) => check_pitch_over_buffer(context, image).map(|()| true)?,
        (ImageShape::D2, Some(other)) => {
            let format = without_srgb(other.layout.format);
            Layout { format, ..other.layout }
                == Layout { format: without_srgb(image.layout.format), ..image.layout }
        }
        _ => false,
    };
    if !fits {
        return Err(bad_parent(
            "an image of this type, size and format cannot be made from the memory object",
        ));
    }
    let room = parent.buffer.size();
    ensure!(bytes <= room, CL_INVALID_IMAGE_SIZE, "the image takes {bytes} bytes, but the buffer has {room}");
    Memory::within(parent.clone(), flags.inherit_from(parent.flags)?, 0, bytes)
}

fn check_pitch_over_buffer(context: &Context, image: &Image) -> Result {
    let (pitch, alignment) =
        (image.layout.pitches[0] as usize, context.description().limits.image_pitch_alignment);
    ensure!(alignment != 0, CL_INVALID_OPERATION, "the device cannot make a 2-D image from a buffer");
    ensure!(
        pitch.is_multiple_of(alignment),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the row pitch of {pitch} texels is not a multiple of {alignment} (CL_DEVICE_IMAGE_PITCH_ALIGNMENT)"
    );
    Ok(())
}

/// The format with the same bits and no sRGB curve.
fn without_srgb(format: Format) -> Format {
    let order = match format.order() {
        ChannelOrder::Srgba => ChannelOrder::Rgba,
        ChannelOrder::Sbgra => ChannelOrder::Bgra,
        order => order,
    };
    Format::new(order, format.ty()).unwrap_or(format)
}
