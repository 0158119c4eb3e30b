//! Images: their formats, and what can be asked of them.

mod create;
mod transfer;

use std::ffi::c_void;
use std::sync::Arc;

use oclair_api::handle::Object;
use oclair_api::{
    Answer, HostMemory, ImageApi, Out, Properties, RawHandle, Rectangle, Result, ensure, error,
};
use oclair_ir::{Access, ImageShape};
use oclair_sim::image::{Format, Layout};
use opencl_sys::*;

pub(super) use self::create::create_alone;
use super::{Flags, Memory};
use crate::VirtualDriver;
use crate::command::Command;
use crate::context::Context;
use crate::region::Usage;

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
    pub fn argument(&self) -> oclair_launch::Argument {
        let buffer = self.buffer.clone();
        match self.image {
            Some(Image { layout, .. }) => {
                oclair_launch::Argument::Image(oclair_sim::image::Image { buffer, layout })
            }
            None => oclair_launch::Argument::Buffer(buffer),
        }
    }
}

fn to_cl_format(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order() as u32,
        image_channel_data_type: format.ty() as u32,
    }
}

impl ImageApi for VirtualDriver {
    /// Every format serves every type of image and every access.
    fn image_formats(
        context: Arc<Context>,
        flags: cl_mem_flags,
        kind: cl_mem_object_type,
    ) -> Result<Vec<cl_image_format>> {
        Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        ensure!(shape_of(kind).is_some(), CL_INVALID_VALUE, "{kind:#x} is not an image type");
        let device = context.description();
        Ok(Format::all().filter(|&format| device.has_image_format(flags, format)).map(to_cl_format).collect())
    }

    fn image_info(memory: Arc<Memory>, name: cl_image_info, answer: Answer) -> Result {
        use ImageShape::*;
        let image = memory.image()?;
        let Layout { shape, format, size, .. } = image.layout;
        match (name, shape) {
            (CL_IMAGE_FORMAT, _) => answer.list(&[to_cl_format(format)]),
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
                answer.handle(memory.parent.as_ref().map_or(RawHandle::NULL, |it| it.handle().raw()))
            }
            (cl_d3d11::CL_IMAGE_D3D11_SUBRESOURCE_KHR, _) => answer.uint(memory.direct3d()?.name().1),
            (CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES, _) => answer.uint(0),
            _ => answer.unknown(name),
        }
    }

    fn create_image(
        context: Arc<Context>,
        properties: Properties<cl_mem_properties>,
        flags: cl_mem_flags,
        format: Option<&cl_image_format>,
        description: Option<&cl_image_desc>,
        host: Option<HostMemory>,
    ) -> Result<Arc<Memory>> {
        create::create(context, properties, flags, format, description, host)
    }

    fn read_image(
        command: Command,
        image: Arc<Memory>,
        blocking: bool,
        side: Rectangle,
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        transfer::with_host(command.blocking(blocking), Usage::Read, image, side, extent, host)
    }

    fn write_image(
        command: Command,
        image: Arc<Memory>,
        blocking: bool,
        side: Rectangle,
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        transfer::with_host(command.blocking(blocking), Usage::Write, image, side, extent, host)
    }

    fn fill_image(
        command: Command,
        image: Arc<Memory>,
        colour: Option<&[u8]>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
    ) -> Result {
        transfer::fill(command, image, colour, origin, extent)
    }

    fn copy_image(
        command: Command,
        images: [Arc<Memory>; 2],
        origins: [Option<&[usize]>; 2],
        extent: Option<&[usize]>,
    ) -> Result {
        transfer::copy(command, images, origins, extent)
    }

    fn copy_image_to_buffer(
        command: Command,
        image: Arc<Memory>,
        buffer: Arc<Memory>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
        offset: usize,
    ) -> Result {
        transfer::with_buffer(command, Usage::Read, [image, buffer], origin, extent, offset)
    }

    fn copy_buffer_to_image(
        command: Command,
        image: Arc<Memory>,
        buffer: Arc<Memory>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
        offset: usize,
    ) -> Result {
        transfer::with_buffer(command, Usage::Write, [image, buffer], origin, extent, offset)
    }

    fn map_image(
        command: Command,
        image: Arc<Memory>,
        blocking: bool,
        flags: cl_map_flags,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
        pitches: [Out<usize>; 2],
    ) -> Result<*mut c_void> {
        transfer::map(command.blocking(blocking), image, flags, origin, extent, pitches)
    }
}
