//! Commands that read, write, copy, fill and map images. Each is a command on rows of bytes.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_ir::ImageShape;
use opencl_sys::*;

use super::Image;
use crate::api::client::{HostMemory, Out};
use crate::error::Result;
use crate::float_mode;
use crate::memory::map::{self, Use};
use crate::memory::region::Region;
use crate::memory::transfer::{self, Part};
use crate::memory::{Memory, Rectangle};
use crate::queue::Command;

impl Image {
    /// The row and slice pitch of a block of texels, where 0 stands for the least.
    pub(super) fn complete(&self, extent: [usize; 3], [row, slice]: [usize; 2]) -> Result<[usize; 2]> {
        let or_least = |name, pitch: usize, least| {
            ensure!(
                pitch == 0 || pitch >= least,
                CL_INVALID_VALUE,
                "the {name} pitch is {pitch}, but must be at least {least}"
            );
            Ok(pitch.max(least))
        };
        let row = or_least("row", row, extent[0] * self.layout.format.texel_size())?;
        let rows = if self.layout.shape == ImageShape::D1Array { 1 } else { extent[1] };
        Ok([row, or_least("slice", if self.has_slices() { slice } else { 0 }, row.saturating_mul(rows))?])
    }

    /// The bytes from one texel to the next along the second and the third axis.
    pub(super) fn steps(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        [if self.layout.shape == ImageShape::D1Array { slice } else { row }, slice]
    }

    pub(super) fn region(&self, origin: [usize; 3], extent: [usize; 3]) -> Result<Region> {
        self.block(origin, extent, [self.row_pitch, self.slice_pitch])
    }

    fn block(
        &self,
        [x, y, z]: [usize; 3],
        [width, height, depth]: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<Region> {
        let texel = self.layout.format.texel_size();
        Region::strided([x * texel, y, z], [width * texel, height, depth], self.steps(pitches))
    }
}

/// A block of texels that a command may use.
struct Block {
    part: Part,
    image: Image,
    extent: [usize; 3],
}

impl Block {
    fn new(
        command: &Command,
        memory: Arc<Memory>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
    ) -> Result<Self> {
        let image = memory.image()?;
        command.queue.context.owns(&memory.context, "the image")?;
        let (origin, extent) = Region::corners(origin, extent)?;
        let size = image.layout.size;
        ensure!(
            (0..3).all(|axis| origin[axis].saturating_add(extent[axis]) <= size[axis] as usize),
            CL_INVALID_VALUE,
            "the region {extent:?} at {origin:?} does not lie in an image of size {size:?}"
        );
        Ok(Self { part: Part { memory, region: image.region(origin, extent)? }, image, extent })
    }

    /// As many texels elsewhere, with these pitches.
    fn like(&self, pitches: [usize; 2]) -> Result<Region> {
        self.image.block([0; 3], self.extent, self.image.complete(self.extent, pitches)?)
    }
}

/// The pitches of `side` are the host's.
pub(crate) fn with_host(
    command: Command,
    usage: Use,
    memory: Arc<Memory>,
    side: Rectangle,
    extent: Option<&[usize]>,
    host: Option<HostMemory>,
) -> Result {
    let block = Block::new(&command, memory, side.origin, extent)?;
    let in_host = block.like([side.row_pitch, side.slice_pitch])?;
    let kind = if usage == Use::Read { CL_COMMAND_READ_IMAGE } else { CL_COMMAND_WRITE_IMAGE };
    transfer::with_host(command, kind, usage, block.part, host, in_host)
}

pub(crate) fn copy(
    command: Command,
    [from, to]: [Arc<Memory>; 2],
    [from_origin, to_origin]: [Option<&[usize]>; 2],
    extent: Option<&[usize]>,
) -> Result {
    let agree = from.image()?.layout.format == to.image()?.layout.format;
    ensure!(agree, CL_IMAGE_FORMAT_MISMATCH, "the images differ in format");
    let (from, to) =
        (Block::new(&command, from, from_origin, extent)?, Block::new(&command, to, to_origin, extent)?);
    transfer::between_parts(command, CL_COMMAND_COPY_IMAGE, from.part, to.part)
}

/// `usage` is what happens to the image.
pub(crate) fn with_buffer(
    command: Command,
    usage: Use,
    [image, buffer]: [Arc<Memory>; 2],
    origin: Option<&[usize]>,
    extent: Option<&[usize]>,
    offset: usize,
) -> Result {
    let is_its_own = image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, &buffer));
    ensure!(!is_its_own, CL_INVALID_MEM_OBJECT, "the image was made from the buffer");
    let block = Block::new(&command, image, origin, extent)?;
    let packed = Part::new(&command, buffer, block.like([0; 2])?.moved_by(offset))?;
    match usage {
        Use::Read => transfer::between_parts(command, CL_COMMAND_COPY_IMAGE_TO_BUFFER, block.part, packed),
        Use::Write => transfer::between_parts(command, CL_COMMAND_COPY_BUFFER_TO_IMAGE, packed, block.part),
    }
}

pub(crate) fn fill(
    command: Command,
    memory: Arc<Memory>,
    colour: Option<&[u8]>,
    origin: Option<&[usize]>,
    extent: Option<&[usize]>,
) -> Result {
    let block = Block::new(&command, memory, origin, extent)?;
    let colour = colour.ok_or_else(|| error!(CL_INVALID_VALUE, "`fill_color` is NULL"))?;
    let format = block.image.layout.format;
    let texel = float_mode::with_default(|| format.texel(bytemuck::pod_read_unaligned(colour)));
    transfer::fill_part(command, CL_COMMAND_FILL_IMAGE, block.part, texel)
}

pub(crate) fn map(
    command: Command,
    memory: Arc<Memory>,
    flags: cl_map_flags,
    origin: Option<&[usize]>,
    extent: Option<&[usize]>,
    [row_pitch, slice_pitch]: [Out<usize>; 2],
) -> Result<*mut c_void> {
    let Block { part, image, .. } = Block::new(&command, memory, origin, extent)?;
    let has_room =
        row_pitch.capacity().is_some() && (slice_pitch.capacity().is_some() || !image.has_slices());
    ensure!(has_room, CL_INVALID_VALUE, "the place for a pitch is NULL");
    let pointer = map::open(command, CL_COMMAND_MAP_IMAGE, part, flags)?;
    row_pitch.set(image.row_pitch);
    slice_pitch.set(image.reported_slice_pitch());
    Ok(pointer)
}
