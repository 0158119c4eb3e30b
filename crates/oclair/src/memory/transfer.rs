//! Reading, writing, filling and copying buffers.

use std::ffi::c_void;
use std::ops::{Range, RangeBounds};

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE};

use super::buffer::resolve;
use super::{Access, Allocation, Buffer, HostMemory, Rect, UntypedBuffer, Writable, zeroed_vec};
use crate::plural::counted;
use crate::queue::{Command, EnqueueArgs, Usage};
use crate::sys::enqueue;
use crate::{BufferOptions, Element, Error, Result, Transfer};

/// The sizes of pattern that `clEnqueueFillBuffer` takes. Drivers are fastest with whole words.
const PATTERN_SIZES: [usize; 8] = [4, 8, 16, 32, 64, 128, 2, 1];

/// Fills are cut into pieces of this size, because some drivers count their bytes in 32 bits.
const MAX_FILL: usize = 1 << 30;

impl<T: Element, A: Access> Buffer<T, A> {
    /// Reads every element into a new `Vec`.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = zeroed_vec(self.untyped.bytes)?;
        self.read(&mut data)?;
        Ok(data)
    }

    /// Reads every element into a slice of the same length. A [`Pinned`](crate::Pinned) one is the fastest.
    pub fn read(&self, into: &mut [T]) -> Result<()> {
        self.check_len("read", into.len())?;
        // SAFETY: the slice is as long as the buffer, and the read ends before the borrow does.
        let read = |at| unsafe { self.untyped.enqueue_read(at, into.as_mut_ptr().cast()) };
        self.untyped.host_read()?.submit_blocking(read)
    }

    /// Starts a [`read`](Self::read), and returns at once.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// let device = oclair::Device::fastest()?;
    /// let buffer = device.buffer_from(&[1u8, 2, 3])?;
    /// assert_eq!(buffer.read_async(vec![0; 3])?.await?, [1, 2, 3]);
    /// # oclair::Result::<()>::Ok(()) })?;
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn read_async<H: HostMemory<T>>(&self, into: H) -> Result<Transfer<H>> {
        self.check_len("read", into.len())?;
        let command = self.untyped.host_read()?;
        Transfer::read(&self.untyped.queue, into, false, |to| {
            // SAFETY: the memory is as long as the buffer, stays in place when its owner moves, and the transfer
            // keeps it from everybody until the read is done.
            command.submit_for_event(|at| unsafe { self.untyped.enqueue_read(at, to) })
        })
    }

    /// Reads a box of this buffer into a box of the same size in a slice.
    pub fn read_rect(&self, from: Rect, into: &mut [T], to: Rect) -> Result<()> {
        check_rects((from, self.len()), (to, into.len()))?;
        self.untyped.host_read()?.submit_blocking(|at| {
            if from.is_empty() {
                return at.enqueue_marker();
            }
            let (device, host) =
                (from.to_raw(size_of::<T>(), self.untyped.offset), to.to_raw(size_of::<T>(), 0));
            // SAFETY: both boxes lie in their memory, and the read ends before the borrow does.
            unsafe {
                enqueue!(
                    at,
                    clEnqueueReadBufferRect(
                        self.untyped.allocation.raw(),
                        at.blocking,
                        device.origin.as_ptr(),
                        host.origin.as_ptr(),
                        device.size.as_ptr(),
                        device.row_pitch,
                        device.slice_pitch,
                        host.row_pitch,
                        host.slice_pitch,
                        into.as_mut_ptr().cast()
                    )
                )
            }
        })
    }

    fn check_len(&self, verb: &str, other: usize) -> Result<()> {
        if other == self.len() {
            return Ok(());
        }
        let problem = format!("the other side has {other}; take a `view` or a slice of the longer one");
        Err(Error::invalid(format!("{verb} a buffer of {}", counted(self.len(), "element")), problem))
    }
}

impl<T: Element, A: Writable> Buffer<T, A> {
    /// Writes every element from a slice of the same length. A [`Pinned`](crate::Pinned) one is the fastest.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        self.check_len("write", data.len())?;
        // SAFETY: the slice is as long as the buffer, and is no longer needed when the call returns.
        let write = |at| unsafe { self.untyped.enqueue_write(at, data.as_ptr().cast()) };
        self.untyped.host_write()?.submit_blocking(write)
    }

    /// Starts a [`write`](Self::write), and returns at once.
    pub fn write_async<H: HostMemory<T>>(&mut self, data: H) -> Result<Transfer<H>> {
        self.check_len("write", data.len())?;
        // SAFETY: as in `read_async`.
        let write = |at| unsafe { self.untyped.enqueue_write(at, data.as_ptr().cast()) };
        Transfer::new(self.untyped.host_write()?.submit_for_event(write)?, data, None)
    }

    /// Writes a box of this buffer from a box of the same size in a slice.
    pub fn write_rect(&mut self, to: Rect, data: &[T], from: Rect) -> Result<()> {
        check_rects((from, data.len()), (to, self.len()))?;
        self.untyped.host_write()?.submit_blocking(|at| {
            if to.is_empty() {
                return at.enqueue_marker();
            }
            let (host, device) =
                (from.to_raw(size_of::<T>(), 0), to.to_raw(size_of::<T>(), self.untyped.offset));
            // SAFETY: both boxes lie in their memory, and the slice is no longer needed when the call returns.
            unsafe {
                enqueue!(
                    at,
                    clEnqueueWriteBufferRect(
                        self.untyped.allocation.raw(),
                        at.blocking,
                        device.origin.as_ptr(),
                        host.origin.as_ptr(),
                        host.size.as_ptr(),
                        device.row_pitch,
                        device.slice_pitch,
                        host.row_pitch,
                        host.slice_pitch,
                        data.as_ptr().cast()
                    )
                )
            }
        })
    }

    /// Sets every element.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.untyped.fill(bytemuck::bytes_of(&value))
    }

    /// Copies every element from a buffer of the same length.
    pub fn copy_from(&mut self, source: &Buffer<T, impl Access>) -> Result<()> {
        self.check_len("copy into", source.len())?;
        self.untyped.copy(0..self.untyped.bytes, &source.untyped)
    }

    /// Copies a range of its elements to the place that starts at `to`, as [`slice::copy_within`] does. If the two
    /// overlap, it takes room on the device for a copy of the range.
    ///
    /// ```
    /// let mut buffer = oclair::Device::fastest()?.buffer_from(&[1, 2, 3, 4])?;
    /// buffer.copy_within(..3, 1)?;
    /// assert_eq!(buffer.to_vec()?, [1, 1, 2, 3]);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn copy_within(&mut self, from: impl RangeBounds<usize>, to: usize) -> Result<()> {
        let from = resolve(from, self.len())?;
        let to = resolve(to..to.saturating_add(from.len()), self.len())?;
        let overlap = from.start < to.end && to.start < from.end;
        let (mut source, target) = (self.view(from)?.untyped, self.view(to)?.untyped);
        if overlap {
            let queue = &target.queue;
            let between = UntypedBuffer::whole(
                Allocation::uninitialised(queue, source.bytes, BufferOptions::new())?,
                queue,
            );
            between.copy(0..source.bytes, &source)?;
            source = between;
        }
        target.copy(0..target.bytes, &source)
    }

    /// Copies a box of another buffer into a box of the same size in this one.
    pub fn copy_rect_from(&mut self, to: Rect, source: &Buffer<T, impl Access>, from: Rect) -> Result<()> {
        check_rects((from, source.len()), (to, self.len()))?;
        let (target, source) = (&self.untyped, &source.untyped);
        // Within one buffer, drivers want equal grids, and misjudge which boxes overlap.
        if std::sync::Arc::ptr_eq(&target.allocation, &source.allocation) && !to.is_empty() {
            let room = Allocation::uninitialised(
                &target.queue,
                from.volume() * size_of::<T>(),
                BufferOptions::new(),
            )?;
            let mut between = Buffer::<T>::new(UntypedBuffer::whole(room, &target.queue));
            between.copy_rect_from(from.packed(), &Buffer::<T>::new(source.narrow(0..source.bytes)), from)?;
            return self.copy_rect_from(to, &between, from.packed());
        }
        target.command_from(source)?.submit(|at| {
            if to.is_empty() {
                return at.enqueue_marker();
            }
            let (from, to) =
                (from.to_raw(size_of::<T>(), source.offset), to.to_raw(size_of::<T>(), target.offset));
            // SAFETY: both buffers are alive, and no host memory is involved.
            unsafe {
                enqueue!(
                    at,
                    clEnqueueCopyBufferRect(
                        source.allocation.raw(),
                        target.allocation.raw(),
                        from.origin.as_ptr(),
                        to.origin.as_ptr(),
                        to.size.as_ptr(),
                        from.row_pitch,
                        from.slice_pitch,
                        to.row_pitch,
                        to.slice_pitch
                    )
                )
            }
        })
    }

    /// Starts moving the memory to the device of this buffer's queue, which otherwise happens at its first use
    /// there. It only matters for devices that were [opened together](crate::Device::open_together).
    pub fn migrate(&mut self) -> Result<()> {
        let memory = self.untyped.allocation.raw();
        // SAFETY: the buffer is alive.
        self.untyped
            .command(Usage::Write)?
            .submit(|at| unsafe { enqueue!(at, clEnqueueMigrateMemObjects(1, &memory, 0)) })
    }
}

fn check_rects((from, from_len): (Rect, usize), (to, to_len): (Rect, usize)) -> Result<()> {
    from.check(from_len).and(to.check(to_len)).and(from.check_same_size(&to))
}

/// Whether `element`, repeated without end, also repeats every `size` bytes.
fn has_period(element: &[u8], size: usize) -> bool {
    element.iter().enumerate().all(|(at, &byte)| byte == element[(at + size) % element.len()])
}

impl UntypedBuffer {
    fn command(&self, how: Usage) -> Result<Command<'_>> {
        Command::using(&self.queue, &[(self.tracker(), how)])
    }

    fn host_read(&self) -> Result<Command<'_>> {
        self.allocation.options.check_host(CL_MAP_READ).and_then(|()| self.command(Usage::Read))
    }

    fn host_write(&self) -> Result<Command<'_>> {
        self.allocation.options.check_host(CL_MAP_WRITE).and_then(|()| self.command(Usage::Write))
    }

    fn command_from<'a>(&'a self, source: &'a UntypedBuffer) -> Result<Command<'a>> {
        Command::using(&self.queue, &[(source.tracker(), Usage::Read), (self.tracker(), Usage::Write)])
    }

    /// # Safety
    /// `host` must be writable for as many bytes as this has, and be left alone until the read is done.
    unsafe fn enqueue_read(&self, at: EnqueueArgs, host: *mut c_void) -> Result<()> {
        let Self { allocation, offset, bytes: bytes @ 1.., .. } = self else {
            return at.enqueue_marker();
        };
        // SAFETY: the caller guarantees this.
        unsafe { enqueue!(at, clEnqueueReadBuffer(allocation.raw(), at.blocking, *offset, *bytes, host)) }
    }

    /// # Safety
    /// `host` must be readable for as many bytes as this has, until the write is done.
    unsafe fn enqueue_write(&self, at: EnqueueArgs, host: *const c_void) -> Result<()> {
        let Self { allocation, offset, bytes: bytes @ 1.., .. } = self else {
            return at.enqueue_marker();
        };
        // SAFETY: the caller guarantees this.
        unsafe { enqueue!(at, clEnqueueWriteBuffer(allocation.raw(), at.blocking, *offset, *bytes, host)) }
    }

    /// Copies the start of `source` over the bytes `to`.
    pub(crate) fn copy(&self, to: Range<usize>, source: &UntypedBuffer) -> Result<()> {
        self.command_from(source)?.submit(|at| {
            if to.is_empty() {
                return at.enqueue_marker();
            }
            // SAFETY: both buffers are alive, and no host memory is involved.
            unsafe {
                enqueue!(
                    at,
                    clEnqueueCopyBuffer(
                        source.allocation.raw(),
                        self.allocation.raw(),
                        source.offset,
                        self.offset + to.start,
                        to.len()
                    )
                )
            }
        })
    }

    pub(super) fn fill(&self, element: &[u8]) -> Result<()> {
        let is_aligned = |size: &usize| (self.offset | self.bytes).is_multiple_of(*size);
        let Some(size) = PATTERN_SIZES.into_iter().filter(is_aligned).find(|&size| has_period(element, size))
        else {
            return self.fill_by_copying(element);
        };
        let pattern: Vec<u8> = element.iter().copied().cycle().take(size).collect();
        (0..self.bytes).step_by(MAX_FILL).try_for_each(|start| {
            let (offset, bytes) = (self.offset + start, MAX_FILL.min(self.bytes - start));
            // SAFETY: the buffer is alive, and the driver copies the pattern.
            self.command(Usage::Write)?.submit(|at| unsafe {
                enqueue!(
                    at,
                    clEnqueueFillBuffer(self.allocation.raw(), pattern.as_ptr().cast(), size, offset, bytes)
                )
            })
        })
    }

    /// For an element that cannot be a fill pattern.
    fn fill_by_copying(&self, element: &[u8]) -> Result<()> {
        let first = Allocation::copy_of(&self.queue, element, BufferOptions::new())?;
        self.copy(0..element.len().min(self.bytes), &UntypedBuffer::whole(first, &self.queue))?;
        self.repeat_start(element.len())
    }

    /// Fills the rest with copies of the first `done` bytes, by doubling the filled range.
    pub(crate) fn repeat_start(&self, mut done: usize) -> Result<()> {
        while done < self.bytes {
            let end = self.bytes.min(done * 2);
            self.copy(done..end, self)?;
            done = end;
        }
        Ok(())
    }
}
