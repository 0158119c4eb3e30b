//! Making buffers, and viewing parts of them.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use opencl_sys::*;

use super::{Allocation, UntypedBuffer, byte_size};
use crate::plural::counted;
use crate::sys::{RawHandle, debug_with, query, retain};
use crate::{BufferOptions, Device, Element, Error, Queue, Result};

/// Elements in a device's memory. A [`View`] or a [`ViewMut`] is a borrowed part, with the same methods.
///
/// Reads and writes of a slice return when they are done. Fills, copies and launches return at once, and later
/// commands see their results. A buffer can be dropped while commands still use it.
///
/// ```
/// let device = oclair::Device::fastest()?;
/// let mut buffer = device.buffer::<i32>(6)?;
/// buffer.view_mut(..2)?.write(&[1, 2])?;
/// buffer.view_mut(4..)?.fill(9)?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 0, 0, 9, 9]);
/// # oclair::Result::<()>::Ok(())
/// ```
pub struct Buffer<T, A = Owned> {
    pub(crate) untyped: UntypedBuffer,
    types: PhantomData<(T, A)>,
}

/// A part of a [`Buffer`], borrowed for reading.
pub type View<'a, T> = Buffer<T, Shared<'a>>;

/// A part of a [`Buffer`], borrowed for reading and writing.
pub type ViewMut<'a, T> = Buffer<T, Exclusive<'a>>;

/// The [`Access`] of a buffer that owns its memory.
#[derive(Debug)]
pub struct Owned(());

/// The [`Access`] of a [`View`].
#[derive(Debug)]
pub struct Shared<'a>(PhantomData<&'a ()>);

/// The [`Access`] of a [`ViewMut`].
#[derive(Debug)]
pub struct Exclusive<'a>(PhantomData<&'a mut ()>);

/// How a [`Buffer`] holds its memory. Take `&Buffer<T, impl Access>` to accept views as well.
pub trait Access: sealed::Sealed + Send + Sync {}

/// An [`Access`] that allows writing.
#[diagnostic::on_unimplemented(message = "a `View` cannot be written to", note = "borrow it with `view_mut`")]
pub trait Writable: Access {}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Owned {}
impl sealed::Sealed for Shared<'_> {}
impl sealed::Sealed for Exclusive<'_> {}
impl Access for Owned {}
impl Access for Shared<'_> {}
impl Access for Exclusive<'_> {}
impl Writable for Owned {}
impl Writable for Exclusive<'_> {}

/// The indices that `range` names among `len`.
pub(super) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return Err(Error::invalid(
            format!("take the range {start}..{end}"),
            format!("there {} {}", if len == 1 { "is" } else { "are" }, counted(len, "element")),
        ));
    }
    Ok(start..end)
}

impl Device {
    /// A buffer of `len` elements, for kernels or the host to write. It holds zeros, but the virtual device reports a
    /// kernel that relies on them. For a buffer that is read first, use [`zeros`](Self::zeros).
    pub fn buffer<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer_with(len, BufferOptions::new())
    }

    /// A buffer of `len` zeros, which count as initialised.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer(len)?.initialised()
    }

    /// Like [`buffer`](Self::buffer), with options.
    pub fn buffer_with<T: Element>(&self, len: usize, options: BufferOptions) -> Result<Buffer<T>> {
        let allocation = Allocation::uninitialised(&self.queue, byte_size::<T>(len), options)?;
        UntypedBuffer::whole(allocation, &self.queue).zeroed().map(Buffer::new)
    }

    /// A buffer with a copy of `data`.
    pub fn buffer_from<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.buffer_from_with(data, BufferOptions::new())
    }

    /// Like [`buffer_from`](Self::buffer_from), with options.
    pub fn buffer_from_with<T: Element>(&self, data: &[T], options: BufferOptions) -> Result<Buffer<T>> {
        let allocation = Allocation::copy_of(&self.queue, bytemuck::cast_slice(data), options)?;
        Ok(Buffer::new(UntypedBuffer::whole(allocation, &self.queue)))
    }

    /// A buffer that lives in memory of yours, such as a `Vec` or a mapped file, so that a device which shares
    /// the host's memory needs no copy. When the buffer and its commands are gone, `memory` gets the buffer's last
    /// contents, and is dropped.
    pub fn buffer_in<T: Element>(&self, memory: impl AsMut<[T]> + Send + 'static) -> Result<Buffer<T>> {
        Ok(Buffer::new(UntypedBuffer::whole(Allocation::in_host_memory(&self.queue, memory)?, &self.queue)))
    }
}

impl<T: Element> Buffer<T> {
    /// Makes the zeros of a new buffer count as written.
    pub(super) fn initialised(self) -> Result<Self> {
        if self.untyped.queue.context().is_virtual() {
            self.untyped.fill(&[0])?;
        }
        Ok(self)
    }

    /// Uses an existing `cl_mem`, with as many elements as fit. The caller keeps its own reference.
    ///
    /// # Safety
    /// `memory` must be a live, initialised buffer in the context of `device`, which the host and kernels may
    /// read and write. Nothing else may use it, or a buffer that it is part of, while this one does.
    pub unsafe fn from_raw(device: &Device, memory: RawHandle) -> Result<Self> {
        let api = device.queue.api();
        // SAFETY: the caller guarantees this, and a sub-buffer keeps its parent alive.
        let ask = |memory, name| unsafe { query!(api, clGetMemObjectInfo(memory, name)) };
        let parent = ask(memory, CL_MEM_ASSOCIATED_MEMOBJECT)?.handle();
        let root = if parent.is_null() { memory } else { parent };
        let (start, len) =
            (ask(memory, CL_MEM_OFFSET)?.size(), ask(memory, CL_MEM_SIZE)?.size() / size_of::<T>());
        // SAFETY: as above.
        let handle = unsafe { retain!(api, clRetainMemObject(root), clReleaseMemObject) }?;
        let allocation = Allocation::new(handle, ask(root, CL_MEM_SIZE)?.size(), &device.queue, None);
        Ok(Self::new(UntypedBuffer::new(
            Arc::new(allocation),
            start..start + byte_size::<T>(len),
            &device.queue,
        )))
    }
}

impl<T: Element, A: Access> Buffer<T, A> {
    pub(crate) fn new(untyped: UntypedBuffer) -> Self {
        const { assert!(size_of::<T>() > 0, "a device cannot hold a type without a size") };
        Self { untyped, types: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.untyped.bytes / size_of::<T>()
    }

    /// Whether there are no elements. A kernel sees such a buffer as a null pointer.
    pub fn is_empty(&self) -> bool {
        self.untyped.bytes == 0
    }

    /// Borrows a range of elements. For a kernel to take it, it has to start at a multiple of
    /// [`view_alignment`](crate::DeviceInfo::view_alignment) bytes.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.narrow(range)
    }

    /// Sends this buffer's own commands (transfers, fills, copies into it, maps) to another queue.
    #[must_use]
    pub fn on(mut self, queue: &Queue) -> Self {
        self.untyped.queue = queue.clone();
        self
    }

    /// The same bytes as another type, such as `f32`s as [`Float4`](crate::vector::Float4)s. They have to be a
    /// whole number of those, and aligned for them; the memory given to [`Device::buffer_in`] may not be.
    pub fn cast<U: Element>(self) -> Result<Buffer<U, A>> {
        let UntypedBuffer { offset, bytes, .. } = self.untyped;
        let start = self.untyped.allocation.host_address + offset;
        if !bytes.is_multiple_of(size_of::<U>()) || !start.is_multiple_of(align_of::<U>()) {
            let problem = format!(
                "{} at {start:#x} {} not a whole number of aligned elements",
                counted(bytes, "byte"),
                if bytes == 1 { "is" } else { "are" }
            );
            return Err(Error::invalid(format!("cast a buffer to {}", U::TYPE.describe()), problem));
        }
        Ok(Buffer::new(self.untyped))
    }

    /// The `cl_mem`, which for a view is a sub-buffer, and for an empty buffer is null.
    pub fn as_raw(&self) -> Result<RawHandle> {
        self.untyped.handle()
    }

    /// For a caller that keeps other users away by other means than a borrow.
    pub(super) fn view_as_writer(&self) -> ViewMut<'_, T> {
        Buffer::new(self.untyped.narrow(0..self.untyped.bytes))
    }

    fn narrow<B: Access>(&self, range: impl RangeBounds<usize>) -> Result<Buffer<T, B>> {
        let range = resolve(range, self.len())?;
        Ok(Buffer::new(self.untyped.narrow(byte_size::<T>(range.start)..byte_size::<T>(range.end))))
    }
}

impl<T: Element, A: Writable> Buffer<T, A> {
    /// Like [`view`](Self::view), for writing too.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.narrow(range)
    }

    /// Borrows the elements before `mid` and the rest, as [`slice::split_at_mut`] does. They can be two arguments of
    /// a launch, or go to two threads.
    ///
    /// Drivers treat a buffer as a whole. So a command that writes to one part is ordered with those on the other,
    /// and while one part is mapped, the other cannot be used.
    ///
    /// ```
    /// let mut buffer = oclair::Device::fastest()?.buffer_from(&[1, 2, 3, 4])?;
    /// let (mut front, back) = buffer.split_at_mut(2)?;
    /// front.copy_from(&back)?;
    /// assert_eq!(buffer.to_vec()?, [3, 4, 3, 4]);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn split_at_mut(&mut self, mid: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        let halves = (self.narrow(..mid)?, self.narrow(mid..)?);
        self.untyped.tracker().split();
        Ok(halves)
    }
}

debug_with!([T: Element, A: Access] Buffer<T, A>, "Buffer", |this| { len: this.len() });
