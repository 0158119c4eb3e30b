//! Commands that read, write, copy, fill and map images. Each is a command on rows of bytes.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_api::process::float_mode;
use oclair_api::{HostMemory, Out, Rectangle, Result, ensure, error};
use oclair_ir::ImageShape;
use opencl_sys::*;

use super::Image;
use crate::command::Command;
use crate::memory::Memory;
use crate::memory::map;
use crate::memory::transfer::{self, BufferRegion};
use crate::region::{Region, Usage};

impl Image {
    /// The row and slice pitch of a block of texels, where 0 stands for the least.
    pub(super) fn resolve_pitches(&self, extent: [usize; 3], [row, slice]: [usize; 2]) -> Result<[usize; 2]> {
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

    /// All its texels.
    pub(in crate::memory) fn extent(&self) -> Region {
        // Its size was checked when it was laid out.
        self.region([0; 3], self.layout.size.map(|side| side as usize)).unwrap_or(Region::linear(0, 0))
    }

    fn region(&self, origin: [usize; 3], extent: [usize; 3]) -> Result<Region> {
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
struct ImageRegion {
    bytes: BufferRegion,
    image: Image,
    extent: [usize; 3],
}

impl ImageRegion {
    fn new(
        command: &Command,
        memory: Arc<Memory>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
    ) -> Result<Self> {
        let image = memory.image()?;
        command.queue.context.check_owns(&memory.context, "the image")?;
        let (origin, extent) = Region::origin_and_extent(origin, extent)?;
        let size = image.layout.size;
        ensure!(
            (0..3).all(|axis| origin[axis].saturating_add(extent[axis]) <= size[axis] as usize),
            CL_INVALID_VALUE,
            "the region {extent:?} at {origin:?} does not lie in an image of size {size:?}"
        );
        Ok(Self { bytes: BufferRegion { memory, region: image.region(origin, extent)? }, image, extent })
    }

    /// As many texels elsewhere, with these pitches.
    fn with_pitches(&self, pitches: [usize; 2]) -> Result<Region> {
        self.image.block([0; 3], self.extent, self.image.resolve_pitches(self.extent, pitches)?)
    }
}

/// The pitches of `side` are the host's.
pub(super) fn with_host(
    command: Command,
    usage: Usage,
    memory: Arc<Memory>,
    side: Rectangle,
    extent: Option<&[usize]>,
    host: Option<HostMemory>,
) -> Result {
    let block = ImageRegion::new(&command, memory, side.origin, extent)?;
    let in_host = block.with_pitches([side.row_pitch, side.slice_pitch])?;
    let kind = if usage == Usage::Read { CL_COMMAND_READ_IMAGE } else { CL_COMMAND_WRITE_IMAGE };
    transfer::with_host(command, kind, usage, block.bytes, host, in_host)
}

pub(super) fn copy(
    command: Command,
    [from, to]: [Arc<Memory>; 2],
    [from_origin, to_origin]: [Option<&[usize]>; 2],
    extent: Option<&[usize]>,
) -> Result {
    let agree = from.image()?.layout.format == to.image()?.layout.format;
    ensure!(agree, CL_IMAGE_FORMAT_MISMATCH, "the images differ in format");
    let (from, to) = (
        ImageRegion::new(&command, from, from_origin, extent)?,
        ImageRegion::new(&command, to, to_origin, extent)?,
    );
    transfer::copy_region(command, CL_COMMAND_COPY_IMAGE, from.bytes, to.bytes)
}

/// `usage` is what happens to the image.
pub(super) fn with_buffer(
    command: Command,
    usage: Usage,
    [image, buffer]: [Arc<Memory>; 2],
    origin: Option<&[usize]>,
    extent: Option<&[usize]>,
    offset: usize,
) -> Result {
    let is_its_own = image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, &buffer));
    ensure!(!is_its_own, CL_INVALID_MEM_OBJECT, "the image was made from the buffer");
    let block = ImageRegion::new(&command, image, origin, extent)?;
    let packed = BufferRegion::new(&command, buffer, block.with_pitches([0; 2])?.moved_by(offset))?;
    match usage {
        Usage::Read => transfer::copy_region(command, CL_COMMAND_COPY_IMAGE_TO_BUFFER, block.bytes, packed),
        Usage::Write => transfer::copy_region(command, CL_COMMAND_COPY_BUFFER_TO_IMAGE, packed, block.bytes),
    }
}

pub(super) fn fill(
    command: Command,
    memory: Arc<Memory>,
    colour: Option<&[u8]>,
    origin: Option<&[usize]>,
    extent: Option<&[usize]>,
) -> Result {
    let block = ImageRegion::new(&command, memory, origin, extent)?;
    let colour = colour.ok_or_else(|| error!(CL_INVALID_VALUE, "`fill_color` is NULL"))?;
    let format = block.image.layout.format;
    let texel = float_mode::with_default(|| format.texel(bytemuck::pod_read_unaligned(colour)));
    transfer::fill_region(command, CL_COMMAND_FILL_IMAGE, block.bytes, texel)
}

pub(super) fn map(
    command: Command,
    memory: Arc<Memory>,
    flags: cl_map_flags,
    origin: Option<&[usize]>,
    extent: Option<&[usize]>,
    [row_pitch, slice_pitch]: [Out<usize>; 2],
) -> Result<*mut c_void> {
    let ImageRegion { bytes, image, .. } = ImageRegion::new(&command, memory, origin, extent)?;
    let has_room =
        row_pitch.capacity().is_some() && (slice_pitch.capacity().is_some() || !image.has_slices());
    ensure!(has_room, CL_INVALID_VALUE, "the place for a pitch is NULL");
    let pointer = map::map_region(command, CL_COMMAND_MAP_IMAGE, bytes, flags)?;
    row_pitch.set(image.row_pitch);
    slice_pitch.set(image.reported_slice_pitch());
    Ok(pointer)
}
