//! Reading, writing, filling, copying and mapping images.
//!
//! PoCL crashes when an image in a buffer is filled or copied, so those commands go to the buffer.

use std::ffi::c_void;

use opencl_sys::*;

use super::{Color, D1, Image, Pitch, Shape};
use crate::memory::{MappedObject, Mapping, UntypedBuffer, zeroed_vec};
use crate::plural::counted;
use crate::queue::{Command, EnqueueArgs, Tracker, Usage};
use crate::sys::{DriverPointer, debug_with, enqueue, obtain};
use crate::{Access, Buffer, Element, Error, HostMemory, MappedMut, Region, Result, Transfer, Writable};

impl<S: Shape> Image<S> {
    /// Reads every pixel into a new `Vec`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let mut data = zeroed_vec(self.bytes_of(self.whole())?)?;
        self.read(self.whole(), &mut data)?;
        Ok(data)
    }

    /// Reads a region into a slice of exactly its size.
    pub fn read<T: Element>(&self, region: Region, into: &mut [T]) -> Result<()> {
        self.check_bytes(region, size_of_val(into))?;
        self.read_pitched(region, into, self.packed(region))
    }

    /// Reads a region into a slice with gaps, which stay as they are. The slice has room for every gap, the
    /// last too, and may be longer.
    pub fn read_pitched<T: Element>(&self, region: Region, into: &mut [T], pitch: Pitch) -> Result<()> {
        let pitches = self.check_host(CL_MAP_READ, region, size_of_val(into), pitch)?;
        // SAFETY: the region's rows lie in the slice, and the read ends before the borrow does.
        let read = |at| unsafe { self.enqueue_read(at, region, pitches, into.as_mut_ptr().cast()) };
        self.command(Usage::Read, None)?.submit_blocking(read)
    }

    /// Starts a [`read`](Self::read), and returns at once.
    ///
    /// ```
    /// use oclair::image::{ChannelType, Channels, D2, Format};
    ///
    /// let device = oclair::Device::fastest()?;
    /// if device.info().images {
    ///     let mut image = device.image::<D2>([2, 1], Format::new(Channels::Rgba, ChannelType::U8))?;
    ///     let upload = image.write_async(image.whole(), vec![7u8; 8])?;
    ///     let download = image.read_async(image.whole(), vec![0u8; 8])?;
    ///     assert_eq!(upload.wait()?, download.wait()?);
    /// }
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn read_async<T: Element, H: HostMemory<T>>(&self, region: Region, into: H) -> Result<Transfer<H>> {
        self.check_bytes(region, size_of_val(&*into))?;
        self.read_pitched_async(region, into, self.packed(region))
    }

    /// Starts a [`read_pitched`](Self::read_pitched), and returns at once.
    pub fn read_pitched_async<T: Element, H: HostMemory<T>>(
        &self,
        region: Region,
        into: H,
        pitch: Pitch,
    ) -> Result<Transfer<H>> {
        let pitches = self.check_host(CL_MAP_READ, region, size_of_val(&*into), pitch)?;
        let (command, has_gaps) =
            (self.command(Usage::Read, None)?, self.bytes_of(region)? < size_of_val(&*into));
        Transfer::read(&self.queue, into, has_gaps, |to| {
            // SAFETY: the region's rows lie in the memory, which stays in place when its owner moves. The transfer keeps
            // it from everybody until the read is done.
            command.submit_for_event(|at| unsafe { self.enqueue_read(at, region, pitches, to) })
        })
    }

    /// Writes a region from a slice of exactly its size.
    pub fn write<T: Element>(&mut self, region: Region, data: &[T]) -> Result<()> {
        self.check_bytes(region, size_of_val(data))?;
        self.write_pitched(region, data, self.packed(region))
    }

    /// Writes a region from a slice with gaps. The slice has room for every gap, the last too, and may be longer.
    pub fn write_pitched<T: Element>(&mut self, region: Region, data: &[T], pitch: Pitch) -> Result<()> {
        let pitches = self.check_host(CL_MAP_WRITE, region, size_of_val(data), pitch)?;
        // SAFETY: the region's rows lie in the slice, which is no longer needed when the call returns.
        let write = |at| unsafe { self.enqueue_write(at, region, pitches, data.as_ptr().cast()) };
        self.command(Usage::Write, None)?.submit_blocking(write)
    }

    /// Starts a [`write`](Self::write), and returns at once.
    pub fn write_async<T: Element, H: HostMemory<T>>(
        &mut self,
        region: Region,
        data: H,
    ) -> Result<Transfer<H>> {
        self.check_bytes(region, size_of_val(&*data))?;
        self.write_pitched_async(region, data, self.packed(region))
    }

    /// Starts a [`write_pitched`](Self::write_pitched), and returns at once.
    pub fn write_pitched_async<T: Element, H: HostMemory<T>>(
        &mut self,
        region: Region,
        data: H,
        pitch: Pitch,
    ) -> Result<Transfer<H>> {
        let pitches = self.check_host(CL_MAP_WRITE, region, size_of_val(&*data), pitch)?;
        // SAFETY: as in `read_pitched_async`.
        let write = |at| unsafe { self.enqueue_write(at, region, pitches, data.as_ptr().cast()) };
        Transfer::new(self.command(Usage::Write, None)?.submit_for_event(write)?, data, None)
    }

    /// Sets every pixel of a region.
    pub fn fill(&mut self, region: Region, color: impl Into<Color>) -> Result<()> {
        let (color, wanted) = (color.into(), Color::zero(self.format).scalar);
        if color.scalar != wanted {
            let problem = format!("{:?} channels take `[{wanted}; 4]`", self.format.channel_type);
            return Err(Error::invalid(format!("fill an image with `[{}; 4]`", color.scalar), problem));
        }
        region.check_inside(self.size)?;
        if let Some(bytes) = self.bytes_in_buffer(region) {
            // The driver knows how the format stores a colour.
            let mut one = self.queue.device().image::<D1>(1, self.format)?;
            one.fill(one.whole(), color)?;
            one.copy_to_bytes(one.whole(), &bytes)?;
            return bytes.repeat_start(self.format.pixel_bytes());
        }
        // SAFETY: the image is alive, and the driver copies the colour.
        self.command(Usage::Write, None)?.submit(unless_empty(region, |at| unsafe {
            enqueue!(
                at,
                clEnqueueFillImage(
                    self.as_raw(),
                    color.bits.as_ptr().cast(),
                    region.origin.as_ptr(),
                    region.size.as_ptr()
                )
            )
        }))
    }

    /// Copies a region of another image of the same format into a region of the same size in this one.
    pub fn copy_from(&mut self, to: Region, source: &Image<impl Shape>, from: Region) -> Result<()> {
        to.check_inside(self.size).and(from.check_inside(source.size)).and(from.check_same_size(&to))?;
        if source.format != self.format {
            return Err(Error::invalid(
                format!("copy an image of {:?}", source.format),
                format!("the other is {:?}", self.format),
            ));
        }
        if let Some(bytes) = source.bytes_in_buffer(from) {
            return self.copy_from_bytes(to, &bytes);
        }
        if let Some(bytes) = self.bytes_in_buffer(to) {
            return source.copy_to_bytes(from, &bytes);
        }
        // SAFETY: both images are alive, and no host memory is involved.
        self.command(Usage::Write, Some((&source.memory.tracker, Usage::Read)))?.submit(unless_empty(
            to,
            |at| unsafe {
                enqueue!(
                    at,
                    clEnqueueCopyImage(
                        source.as_raw(),
                        self.as_raw(),
                        from.origin.as_ptr(),
                        to.origin.as_ptr(),
                        to.size.as_ptr()
                    )
                )
            },
        ))
    }

    /// Fills a region from a buffer of exactly its size.
    pub fn copy_from_buffer<T: Element>(
        &mut self,
        to: Region,
        source: &Buffer<T, impl Access>,
    ) -> Result<()> {
        self.check_bytes(to, source.untyped.bytes)?;
        self.copy_from_bytes(to, &source.untyped)
    }

    fn copy_from_bytes(&self, to: Region, source: &UntypedBuffer) -> Result<()> {
        if let Some(target) = self.bytes_in_buffer(to) {
            return target.copy(0..target.bytes, source);
        }
        // SAFETY: the image and the buffer are alive, and no host memory is involved.
        self.command(Usage::Write, Some((source.tracker(), Usage::Read)))?.submit(unless_empty(
            to,
            |at| unsafe {
                enqueue!(
                    at,
                    clEnqueueCopyBufferToImage(
                        source.allocation.raw(),
                        self.as_raw(),
                        source.offset,
                        to.origin.as_ptr(),
                        to.size.as_ptr()
                    )
                )
            },
        ))
    }

    /// Copies a region into a buffer of exactly its size.
    pub fn copy_to_buffer<T: Element>(
        &self,
        from: Region,
        target: &mut Buffer<T, impl Writable>,
    ) -> Result<()> {
        self.check_bytes(from, target.untyped.bytes)?;
        self.copy_to_bytes(from, &target.untyped)
    }

    fn copy_to_bytes(&self, from: Region, target: &UntypedBuffer) -> Result<()> {
        if let Some(source) = self.bytes_in_buffer(from) {
            return target.copy(0..source.bytes, &source);
        }
        // SAFETY: the image and the buffer are alive, and no host memory is involved.
        self.command(Usage::Read, Some((target.tracker(), Usage::Write)))?.submit(unless_empty(
            from,
            |at| unsafe {
                enqueue!(
                    at,
                    clEnqueueCopyImageToBuffer(
                        self.as_raw(),
                        target.allocation.raw(),
                        from.origin.as_ptr(),
                        from.size.as_ptr(),
                        target.offset
                    )
                )
            },
        ))
    }

    /// Waits for the image's commands, and hands a region to the host to read and write.
    pub fn map_mut(&mut self, region: Region) -> Result<MappedImage<'_>> {
        self.memory.options.check_host(CL_MAP_READ | CL_MAP_WRITE)?;
        let is_empty = self.bytes_of(region)? == 0;
        let [width, rows, slices] = if is_empty { [0; 3] } else { region.size };
        let (row_bytes, mut row_pitch, mut slice_pitch) = (width * self.format.pixel_bytes(), 0, 0);
        let owner =
            (!is_empty).then(|| MappedObject::Object(self.memory.clone(), DriverPointer(self.as_raw())));
        // SAFETY: the region lies in the image, and the mapped bytes end with its last row.
        let pending = unsafe {
            Mapping::start(&self.queue, owner, |at| {
                let start = obtain!(
                    self.queue.api(),
                    clEnqueueMapImage(
                        at.queue,
                        self.as_raw(),
                        CL_FALSE,
                        CL_MAP_READ | CL_MAP_WRITE,
                        region.origin.as_ptr(),
                        region.size.as_ptr(),
                        &mut row_pitch,
                        &mut slice_pitch,
                        at.count,
                        at.waits,
                        at.event,
                    )
                )?;
                if S::CODE == CL_MEM_OBJECT_IMAGE1D_ARRAY {
                    row_pitch = slice_pitch;
                }
                Ok((start, (slices - 1) * slice_pitch + (rows - 1) * row_pitch + row_bytes))
            })
        }?;
        Ok(MappedImage { bytes: pending.wait()?, row_bytes, rows, row_pitch, slice_pitch })
    }

    /// The bytes of a region that has been checked, if it has any and the image lies in a buffer.
    fn bytes_in_buffer(&self, region: Region) -> Option<UntypedBuffer> {
        let (_, buffer) = self.in_buffer.as_ref().filter(|_| region.volume() > 0)?;
        let [start, len] =
            [region.origin[0], region.size[0]].map(|pixels| pixels * self.format.pixel_bytes());
        let mut bytes = buffer.narrow(start..start + len);
        bytes.queue = self.queue.clone();
        Some(bytes)
    }

    /// # Safety
    /// `host` must be writable for the region's rows at these pitches, and be left alone until the read is done.
    unsafe fn enqueue_read(
        &self,
        at: EnqueueArgs,
        region: Region,
        [row, slice]: [usize; 2],
        host: *mut c_void,
    ) -> Result<()> {
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        // SAFETY: the caller guarantees this.
        unless_empty(region, |at| unsafe {
            enqueue!(at, clEnqueueReadImage(self.as_raw(), at.blocking, origin, size, row, slice, host))
        })(at)
    }

    /// # Safety
    /// `host` must be readable for the region's rows at these pitches, until the write is done.
    unsafe fn enqueue_write(
        &self,
        at: EnqueueArgs,
        region: Region,
        [row, slice]: [usize; 2],
        host: *const c_void,
    ) -> Result<()> {
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        // SAFETY: the caller guarantees this.
        unless_empty(region, |at| unsafe {
            enqueue!(
                at,
                clEnqueueWriteImage(self.as_raw(), at.blocking, origin, size, row, slice, host.cast_mut())
            )
        })(at)
    }

    fn bytes_of(&self, region: Region) -> Result<usize> {
        region.check_inside(self.size).map(|()| region.volume() * self.format.pixel_bytes())
    }

    /// The region must lie in the image.
    fn packed(&self, region: Region) -> Pitch {
        Pitch::new(region.size[0] * self.format.pixel_bytes())
    }

    /// Checks a read or a write, and gives its pitches.
    fn check_host(
        &self,
        how: cl_map_flags,
        region: Region,
        bytes: usize,
        pitch: Pitch,
    ) -> Result<[usize; 2]> {
        self.memory.options.check_host(how).and(region.check_inside(self.size))?;
        pitch.to_raw::<S>(region, self.format.pixel_bytes(), bytes)
    }

    fn check_bytes(&self, region: Region, other: usize) -> Result<()> {
        match self.bytes_of(region)? {
            bytes if bytes == other => Ok(()),
            bytes => Err(Error::invalid(
                format!("transfer {} of an image", counted(bytes, "byte")),
                format!("the other side has {other}"),
            )),
        }
    }

    fn command<'a>(&'a self, how: Usage, other: Option<(&'a Tracker, Usage)>) -> Result<Command<'a>> {
        let mut command = Command::using(&self.queue, other.as_slice())?;
        command.uses(&self.memory.tracker, how)?;
        Ok(command)
    }
}

fn unless_empty(
    region: Region,
    enqueue: impl FnOnce(EnqueueArgs) -> Result<()>,
) -> impl FnOnce(EnqueueArgs) -> Result<()> {
    move |at| if region.volume() == 0 { at.enqueue_marker() } else { enqueue(at) }
}

/// A region of an [`Image`] for the host to read and write. Dropping it gives the memory back.
#[must_use = "dropping it gives the memory back"]
pub struct MappedImage<'a> {
    bytes: MappedMut<'a, u8>,
    row_bytes: usize,
    rows: usize,
    row_pitch: usize,
    slice_pitch: usize,
}

impl MappedImage<'_> {
    /// The bytes of each row of the region, slice after slice.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let Self { row_bytes, rows, row_pitch, slice_pitch, .. } = *self;
        // A pitch is 0 where the image lacks that dimension.
        let pitch = |pitch: usize| if pitch == 0 { usize::MAX } else { pitch };
        let slices = self.bytes.chunks_mut(pitch(slice_pitch));
        slices.flat_map(move |slice| {
            slice.chunks_mut(pitch(row_pitch)).take(rows).map(move |row| &mut row[..row_bytes])
        })
    }
}

debug_with!([] MappedImage<'_>, "MappedImage", |this| { row_bytes: this.row_bytes });
