//! Mapping device memory into the host's address space.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::{Allocation, Buffer, UntypedBuffer, Writable, svm};
use crate::queue::{Command, EnqueueArgs, Tracker, Usage};
use crate::sys::{DriverPointer, debug_with, enqueue, obtain};
use crate::{Element, Error, Event, Queue, Result};

/// What a mapping belongs to.
pub(crate) enum MappedObject {
    /// The object that was mapped: the allocation's own, or that of an image in it, which the guard borrows.
    Object(Arc<Allocation>, DriverPointer),
    Svm(Arc<svm::SvmAllocation>),
}

impl MappedObject {
    fn tracker(&self) -> &Tracker {
        match self {
            Self::Object(allocation, _) => &allocation.tracker,
            Self::Svm(allocation) => &allocation.tracker,
        }
    }
}

/// Mapped bytes, which are unmapped when this is dropped. Until then the tracker refuses other commands, so
/// forgetting it is harmless.
pub(crate) struct Mapping {
    start: DriverPointer,
    bytes: usize,
    queue: Queue,
    /// `None` if there are no bytes.
    owner: Option<MappedObject>,
}

/// A mapping that the host may not touch yet.
pub(crate) struct PendingMapping {
    mapping: Mapping,
    event: Event,
}

impl Mapping {
    /// `enqueue` starts the map, and gives the address and the size of what it maps.
    ///
    /// # Safety
    /// That memory must be the host's to use from the command's end until `owner` is unmapped.
    pub unsafe fn start(
        queue: &Queue,
        owner: Option<MappedObject>,
        enqueue: impl FnOnce(EnqueueArgs) -> Result<(*mut std::ffi::c_void, usize)>,
    ) -> Result<PendingMapping> {
        let (mut start, mut bytes) = (null_mut(), 0);
        let event = match &owner {
            Some(owner) => Command::using(queue, &[(owner.tracker(), Usage::Map)])?
                .submit_for_event(|at| enqueue(at).map(|mapped| (start, bytes) = mapped))?,
            None => queue.marker()?,
        };
        Ok(PendingMapping {
            mapping: Self { start: DriverPointer(start), bytes, queue: queue.clone(), owner },
            event,
        })
    }

    fn elements<T>(&self) -> *mut [T] {
        let start = NonNull::new(self.start.0.cast()).unwrap_or(NonNull::dangling());
        std::ptr::slice_from_raw_parts_mut(start.as_ptr(), self.bytes / size_of::<T>())
    }

    fn unmap(&self, owner: &MappedObject) -> Result<()> {
        let start = self.start.0;
        // SAFETY: this is the address that the map gave, and no reference into it outlives `self`.
        Command::using(&self.queue, &[(owner.tracker(), Usage::Unmap)])?.submit(|at| unsafe {
            match owner {
                MappedObject::Object(_, object) => {
                    enqueue!(at, clEnqueueUnmapMemObject(object.0, start))
                }
                MappedObject::Svm(_) => enqueue!(at, clEnqueueSVMUnmap(start)),
            }
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if let Some(owner) = &self.owner {
            self.queue.context().defer(self.unmap(owner));
        }
    }
}

impl PendingMapping {
    /// The caller chooses `'a`, and ties it to a borrow that keeps others from the memory.
    pub fn wait<'a, T: Element>(self) -> Result<MappedMut<'a, T>> {
        self.event.wait()?;
        if !self.mapping.start.0.cast::<T>().is_aligned() {
            let problem =
                format!("the driver's address is not aligned to {} bytes; read it instead", align_of::<T>());
            return Err(Error::invalid("map this memory", problem));
        }
        Ok(MappedMut(Mapped { mapping: self.mapping, elements: PhantomData }))
    }

    async fn wait_async<'a, T: Element>(self) -> Result<MappedMut<'a, T>> {
        self.event.clone().await?;
        self.wait()
    }
}

/// Device memory as a slice for the host to read. Dropping it gives the memory back.
#[must_use = "dropping it gives the memory back"]
pub struct Mapped<'a, T> {
    mapping: Mapping,
    elements: PhantomData<&'a mut [T]>,
}

/// Device memory as a slice for the host to read and write. Dropping it gives the memory back.
#[must_use = "dropping it gives the memory back"]
pub struct MappedMut<'a, T>(pub(super) Mapped<'a, T>);

/// Without this the borrow would end at the guard's last use, and its image could be gone before the unmap.
impl<T> Drop for Mapped<'_, T> {
    fn drop(&mut self) {}
}

impl<T: Element> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the map is complete and aligned, any bytes are a `T`, and no command can use them.
        unsafe { &*self.mapping.elements() }
    }
}

impl<T: Element> Deref for MappedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading. It was mapped for writing, and the tracker allows one mapping at a time.
        unsafe { &mut *self.0.mapping.elements() }
    }
}

debug_with!([T: Element] Mapped<'_, T>, "Mapped", |this| { len: this.len() });
debug_with!([T: Element] MappedMut<'_, T>, "MappedMut", |this| { len: this.len() });

impl UntypedBuffer {
    pub(super) fn map(&self, flags: cl_map_flags) -> Result<PendingMapping> {
        let Self { allocation, offset, bytes, queue, .. } = self;
        allocation.options.check_host(flags)?;
        let owner =
            (*bytes > 0).then(|| MappedObject::Object(allocation.clone(), DriverPointer(allocation.raw())));
        // SAFETY: the range lies in the buffer, and this is the call that maps it.
        unsafe {
            Mapping::start(queue, owner, |at| {
                let start = obtain!(
                    queue.api(),
                    clEnqueueMapBuffer(
                        at.queue,
                        allocation.raw(),
                        CL_FALSE,
                        flags,
                        *offset,
                        *bytes,
                        at.count,
                        at.waits,
                        at.event,
                    )
                )?;
                Ok((start, *bytes))
            })
        }
    }
}

/// Even a map for reading takes `&mut self`, so that no kernel can be given the buffer meanwhile.
impl<T: Element, A: Writable> Buffer<T, A> {
    /// Waits for the buffer's commands, and maps its elements for the host to read.
    ///
    /// ```
    /// let device = oclair::Device::fastest()?;
    /// let mut buffer = device.buffer_with::<u32>(4, oclair::BufferOptions::new().mappable())?;
    /// buffer.map_mut()?[2] = 5;
    /// assert_eq!(*buffer.map()?, [0, 0, 5, 0]);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn map(&mut self) -> Result<Mapped<'_, T>> {
        Ok(self.untyped.map(CL_MAP_READ)?.wait()?.0)
    }

    /// Like [`map`](Self::map), for changing the elements too.
    pub fn map_mut(&mut self) -> Result<MappedMut<'_, T>> {
        self.untyped.map(CL_MAP_READ | CL_MAP_WRITE)?.wait()
    }

    /// Like [`map_mut`](Self::map_mut), but the old contents are not fetched, so the slice starts with any
    /// values. Write all of it.
    pub fn map_overwrite(&mut self) -> Result<MappedMut<'_, T>> {
        self.untyped.map(CL_MAP_WRITE_INVALIDATE_REGION)?.wait()
    }

    /// Like [`map`](Self::map), without blocking.
    pub async fn map_async(&mut self) -> Result<Mapped<'_, T>> {
        Ok(self.untyped.map(CL_MAP_READ)?.wait_async().await?.0)
    }

    /// Like [`map_mut`](Self::map_mut), without blocking.
    pub async fn map_mut_async(&mut self) -> Result<MappedMut<'_, T>> {
        self.untyped.map(CL_MAP_READ | CL_MAP_WRITE)?.wait_async().await
    }

    /// Like [`map_overwrite`](Self::map_overwrite), without blocking.
    pub async fn map_overwrite_async(&mut self) -> Result<MappedMut<'_, T>> {
        self.untyped.map(CL_MAP_WRITE_INVALIDATE_REGION)?.wait_async().await
    }
}
