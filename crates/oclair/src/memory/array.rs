//! An array that both the host and the device work on.

use std::ops::{Range, RangeBounds};
use std::sync::{Mutex, PoisonError};

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE};

use super::buffer::resolve;
use super::{Buffer, MappedMut, Pinned, Rect, Region, UntypedBuffer, ViewMut};
use crate::sys::{debug_with, lock};
use crate::{BufferOptions, Device, Element, Result};

/// Elements that the host indexes like a slice and kernels take like a [`Buffer`].
///
/// Each side always sees the other's changes, and only the parts that the host asks for are moved. Where host
/// and device [share memory](crate::DeviceInfo::zero_copy) nothing is copied; elsewhere the host's side is
/// [`Pinned`], and a launch first waits for the host's changes to be uploaded.
///
/// An array can have several components, such as x, y and z, which lie one after another. A kernel finds
/// element `i` of component `c` at `c * len + i`.
///
/// ```
/// let device = oclair::Device::fastest()?;
/// let mut velocity = device.array_with_components::<f32>(100, 3)?;
/// velocity.component_mut(2)?.fill(-9.8);
/// assert_eq!(velocity.buffer()?.view(199..201)?.to_vec()?, [0.0, -9.8]);
///
/// velocity.buffer_mut()?.fill(1.0)?;
/// assert_eq!(velocity.host(..2)?, [1.0, 1.0]);
/// # oclair::Result::<()>::Ok(())
/// ```
pub struct Array<T: 'static> {
    /// Its contents are only current after [`buffer`](Self::buffer).
    pub(crate) buffer: Buffer<T>,
    component_len: usize,
    /// Locked only by launches, which may have the array by `&`.
    host: Mutex<Host<T>>,
}

enum Host<T: 'static> {
    /// The buffer itself, mapped from the host's first use until the device's next.
    Shared(Option<MappedMut<'static, T>>),
    Copy(HostCopy<T>),
}

struct HostCopy<T: 'static> {
    elements: Pinned<T>,
    /// Whether the device may have changed elements that the host has not fetched.
    is_stale: bool,
    /// What the host may have changed.
    dirty: Vec<Rect>,
}

impl Device {
    /// An [`Array`] of `len` zeros. As for a [`buffer`](Self::buffer), the virtual device reports a kernel that relies
    /// on them; if one does, use [`Array::from_buffer`] with [`zeros`](Self::zeros).
    pub fn array<T: Element>(&self, len: usize) -> Result<Array<T>> {
        self.array_with_components(len, 1)
    }

    /// An [`Array`] with `components` runs of `len` zeros.
    pub fn array_with_components<T: Element>(&self, len: usize, components: usize) -> Result<Array<T>> {
        let options =
            if self.info().zero_copy { BufferOptions::new().mappable() } else { BufferOptions::new() };
        Array::pair(self.buffer_with(len.saturating_mul(components), options)?, len, false)
    }
}

impl<T: Element> Array<T> {
    /// Adds a host side to a buffer that the host may read and write.
    pub fn from_buffer(buffer: Buffer<T>) -> Result<Self> {
        buffer.untyped.allocation.options.check_host(CL_MAP_READ | CL_MAP_WRITE)?;
        let len = buffer.len();
        Self::pair(buffer, len, true)
    }

    /// Drops the host's side, and keeps its changes.
    pub fn into_buffer(self) -> Result<Buffer<T>> {
        self.buffer()?;
        Ok(self.buffer)
    }

    fn pair(buffer: Buffer<T>, component_len: usize, is_stale: bool) -> Result<Self> {
        let device = buffer.untyped.queue.device();
        let host = if device.info().zero_copy {
            Host::Shared(None)
        } else {
            Host::Copy(HostCopy { elements: device.pinned(buffer.len())?, is_stale, dirty: Vec::new() })
        };
        Ok(Self { buffer, component_len, host: Mutex::new(host) })
    }

    /// The number of elements in all components together.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// A range of elements, fetched if a kernel may have changed them.
    pub fn host(&mut self, range: impl RangeBounds<usize>) -> Result<&[T]> {
        let range = resolve(range, self.len())?;
        Ok(&self.fetch(run(range.clone()), false)?[range])
    }

    /// Like [`host`](Self::host), for changing them. They are sent when the device next needs the array.
    pub fn host_mut(&mut self, range: impl RangeBounds<usize>) -> Result<&mut [T]> {
        let range = resolve(range, self.len())?;
        Ok(&mut self.fetch(run(range.clone()), true)?[range])
    }

    /// Like [`host`](Self::host), for one component.
    pub fn component(&mut self, index: usize) -> Result<&[T]> {
        self.host(self.component_range(index))
    }

    /// Like [`host_mut`](Self::host_mut), for one component.
    pub fn component_mut(&mut self, index: usize) -> Result<&mut [T]> {
        self.host_mut(self.component_range(index))
    }

    /// Like [`host`](Self::host), for the rows of a box. In a grid of `[width, height, components]`, the third
    /// dimension chooses components.
    pub fn rows(&mut self, rect: Rect) -> Result<impl Iterator<Item = &[T]>> {
        rect.check(self.len())?;
        let elements = &*self.fetch(rect, false)?;
        Ok(rect.rows().map(|row| &elements[row]))
    }

    /// Like [`host_mut`](Self::host_mut), for the rows of a box.
    pub fn rows_mut(&mut self, rect: Rect) -> Result<impl Iterator<Item = &mut [T]>> {
        rect.check(self.len())?;
        let (mut rest, mut passed) = (self.fetch(rect, true)?, 0);
        Ok(rect.rows().filter_map(move |row| {
            let through_row = rest.split_off_mut(..row.end - passed)?;
            let skipped = row.start - std::mem::replace(&mut passed, row.end);
            Some(&mut through_row[skipped..])
        }))
    }

    /// The device's side, with the host's changes sent. Launches do this by themselves.
    pub fn buffer(&self) -> Result<&Buffer<T>> {
        match &mut *lock(&self.host) {
            Host::Shared(mapped) => *mapped = None,
            Host::Copy(copy) => copy.upload_changes(&self.buffer)?,
        }
        Ok(&self.buffer)
    }

    /// Like [`buffer`](Self::buffer), for changing it.
    pub fn buffer_mut(&mut self) -> Result<ViewMut<'_, T>> {
        self.untyped_for_kernel(true)?;
        self.buffer.view_mut(..)
    }

    /// `writes` is only true for a caller that has the array exclusively.
    pub(crate) fn untyped_for_kernel(&self, writes: bool) -> Result<&UntypedBuffer> {
        let buffer = self.buffer()?;
        if writes && let Host::Copy(copy) = &mut *lock(&self.host) {
            copy.is_stale = true;
        }
        Ok(&buffer.untyped)
    }

    fn component_range(&self, index: usize) -> Range<usize> {
        let start = index.saturating_mul(self.component_len);
        start..start.saturating_add(self.component_len)
    }

    /// All of the host's elements, of which those in `rect` are current.
    fn fetch(&mut self, rect: Rect, will_change: bool) -> Result<&mut [T]> {
        match self.host.get_mut().unwrap_or_else(PoisonError::into_inner) {
            Host::Shared(Some(mapped)) => Ok(mapped),
            Host::Shared(none) => {
                Ok(none.insert(self.buffer.untyped.map(CL_MAP_READ | CL_MAP_WRITE)?.wait()?))
            }
            Host::Copy(copy) => {
                copy.fetch(&self.buffer, rect)?;
                if will_change {
                    copy.mark_dirty(rect);
                }
                Ok(&mut copy.elements)
            }
        }
    }
}

impl<T: Element> HostCopy<T> {
    /// Adjacent ranges are merged, so that a loop over the elements costs one transfer.
    fn mark_dirty(&mut self, rect: Rect) {
        let last = self.dirty.last_mut();
        match (last.as_ref().and_then(|last| last.as_contiguous()).zip(rect.as_contiguous()), last) {
            (Some((old, new)), Some(last)) if new.start <= old.end && old.start <= new.end => {
                *last = run(old.start.min(new.start)..old.end.max(new.end));
            }
            (_, Some(last)) if *last == rect => {}
            _ => self.dirty.push(rect),
        }
    }

    /// Concurrent readers wait on the lock, and then find nothing to send. So while this writes, no
    /// other command is being enqueued on the buffer.
    fn upload_changes(&mut self, buffer: &Buffer<T>) -> Result<()> {
        while let Some(&rect) = self.dirty.last() {
            let mut target = buffer.view_as_writer();
            match rect.as_contiguous() {
                Some(run) => target.view_mut(run.clone())?.write(&self.elements[run])?,
                None => target.write_rect(rect, &self.elements, rect)?,
            }
            self.dirty.pop();
        }
        Ok(())
    }

    fn fetch(&mut self, buffer: &Buffer<T>, rect: Rect) -> Result<()> {
        if !self.is_stale {
            return Ok(());
        }
        // The box may overlap the host's changes, which reading must not undo.
        self.upload_changes(buffer)?;
        let Some(run) = rect.as_contiguous() else { return buffer.read_rect(rect, &mut self.elements, rect) };
        buffer.view(run.clone())?.read(&mut self.elements[run.clone()])?;
        self.is_stale = run.len() < buffer.len();
        Ok(())
    }
}

fn run(range: Range<usize>) -> Rect {
    Region::new(range.start, range.len()).within(range.end)
}

debug_with!([T: Element] Array<T>, "Array", |this| { len: this.len() });
