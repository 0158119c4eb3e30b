//! Images: their limits, their formats, and what can be asked of them.

pub(crate) mod create;
pub(crate) mod transfer;

use std::sync::Arc;

use oclair_ir::{Access, ImageShape};
use oclair_sim::image::{Format, Layout};
use opencl_sys::*;

use super::{Flags, Memory};
use crate::absent;
use crate::api::Answer;
use crate::api::client::Out;
use crate::context::Context;
use crate::error::Result;
use crate::handle::Object;

const MAX_SIDE: usize = 16384;
const MAX_SIDE_IN_3D: usize = 2048;
const MAX_LAYERS: usize = 2048;
const MAX_TEXELS_OVER_BUFFER: usize = 1 << 28;

const SHAPES: [(cl_mem_object_type, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::D1),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::D1Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::D1Array),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::D3),
];

fn shape_of(kind: cl_mem_object_type) -> Option<ImageShape> {
    SHAPES.into_iter().find(|&(known, _)| known == kind).map(|(_, shape)| shape)
}

/// What makes a memory object an image.
#[derive(Clone, Copy)]
pub(super) struct Image {
    pub kind: cl_mem_object_type,
    layout: Layout,
    /// Bytes, as the client counts them: the layers of a 1-D array are slices of one row.
    row_pitch: usize,
    slice_pitch: usize,
}

impl Image {
    fn has_slices(&self) -> bool {
        matches!(self.layout.shape, ImageShape::D1Array | ImageShape::D2Array | ImageShape::D3)
    }

    /// The slice pitch that the client is told.
    fn reported_slice_pitch(&self) -> usize {
        if self.has_slices() { self.slice_pitch } else { 0 }
    }

    pub fn describe(&self) -> String {
        let axes = self.layout.size.iter().rposition(|&side| side > 1).unwrap_or(0);
        format!(
            "an image of {} texels",
            Vec::from_iter(self.layout.size[..=axes].iter().map(u32::to_string)).join(" x ")
        )
    }
}

impl Memory {
    fn image(&self) -> Result<Image> {
        self.image.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the memory object is not an image"))
    }

    pub fn check_is_buffer(&self) -> Result {
        ensure!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer");
        Ok(())
    }

    /// Checks that it can be the argument for a parameter of an image type.
    pub fn check_is_image(&self, shape: ImageShape, access: Access) -> Result {
        let actual = self.image()?.layout.shape;
        ensure!(actual == shape, CL_INVALID_ARG_VALUE, "the image is an `{actual}`, not an `{shape}`");
        let allowed = self.flags.access();
        let agree = allowed == access || allowed == Access::ReadWrite;
        ensure!(
            agree,
            CL_INVALID_ARG_VALUE,
            "the parameter is `{access}`, but the image was created `{allowed}`"
        );
        Ok(())
    }

    /// What a kernel gets for it.
    pub fn argument(&self) -> oclair_sim::Argument {
        let buffer = self.buffer.clone();
        match self.image {
            Some(Image { layout, .. }) => {
                oclair_sim::Argument::Image(oclair_sim::image::Image { buffer, layout })
            }
            None => oclair_sim::Argument::Buffer(buffer),
        }
    }
}

pub(crate) fn device_info(name: cl_device_info, answer: Answer) -> Result {
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer.boolean(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => answer.uint(128),
        CL_DEVICE_MAX_SAMPLERS => answer.uint(32),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer.uint(1),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.size(MAX_SIDE),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => answer.size(MAX_SIDE_IN_3D),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer.size(MAX_TEXELS_OVER_BUFFER),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.size(MAX_LAYERS),
        _ => absent::device_info(name, answer),
    }
}

fn for_client(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order() as u32,
        image_channel_data_type: format.ty() as u32,
    }
}

/// Every format serves every type of image and every access.
pub(crate) fn list_formats(
    _: Arc<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    ensure!(shape_of(kind).is_some(), CL_INVALID_VALUE, "{kind:#x} is not an image type");
    ensure!(formats.capacity() != Some(0), CL_INVALID_VALUE, "`num_entries` is 0, but a list is asked for");
    let all: Vec<_> = Format::all().map(for_client).collect();
    formats.fill(&all);
    count.set(all.len() as cl_uint);
    Ok(())
}

pub(crate) fn info(memory: Arc<Memory>, name: cl_image_info, answer: Answer) -> Result {
    use ImageShape::*;
    let image = memory.image()?;
    let Layout { shape, format, size, .. } = image.layout;
    match (name, shape) {
        (CL_IMAGE_FORMAT, _) => answer.list(&[for_client(format)]),
        (CL_IMAGE_ELEMENT_SIZE, _) => answer.size(format.texel_size()),
        (CL_IMAGE_ROW_PITCH, _) => answer.size(image.row_pitch),
        (CL_IMAGE_SLICE_PITCH, _) => answer.size(image.reported_slice_pitch()),
        (CL_IMAGE_WIDTH, _) => answer.size(size[0] as usize),
        (CL_IMAGE_HEIGHT, D2 | D2Array | D3) | (CL_IMAGE_ARRAY_SIZE, D1Array) => {
            answer.size(size[1] as usize)
        }
        (CL_IMAGE_DEPTH, D3) | (CL_IMAGE_ARRAY_SIZE, D2Array) => answer.size(size[2] as usize),
        (CL_IMAGE_HEIGHT | CL_IMAGE_DEPTH | CL_IMAGE_ARRAY_SIZE, _) => answer.size(0),
        (CL_IMAGE_BUFFER, _) => {
            answer.pointer(memory.parent.as_ref().map_or_else(std::ptr::null_mut, |it| it.handle().raw()))
        }
        (CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES, _) => answer.uint(0),
        _ => answer.unknown(name),
    }
}
