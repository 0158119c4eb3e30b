//! A `cl_mem` that is not part of another.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys::*;

use super::options::BufferOptions;
use crate::context::Context;
use crate::queue::{CALLBACKS, Command, EnqueueArgs, Tracker, Usage, suspended};
use crate::sys::{Handle, RawHandle, call, create, enqueue, obtain, retain};
use crate::{Element, Error, Queue, Quirk, Result};

/// The size of `len` elements. It saturates, so that the device's limit catches overflow.
pub(crate) fn byte_size<T>(len: usize) -> usize {
    const { assert!(size_of::<T>() > 0, "a device cannot hold a type without a size") };
    len.saturating_mul(size_of::<T>())
}

/// The host memory for a read.
pub(crate) fn zeroed_vec<T: Element>(bytes: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(bytes / byte_size::<T>(1))
        .map_err(|()| Error::invalid(format!("read {bytes} bytes"), "the host has no room for them"))
}

/// Counts towards a device's memory until it is dropped. Drivers allocate lazily, and would otherwise report
/// exhaustion at some later launch.
pub(crate) struct Reservation {
    context: Arc<Context>,
    bytes: u64,
}

impl Reservation {
    pub fn new(queue: &Queue, bytes: usize) -> Result<Self> {
        let (context, requested) = (queue.context(), bytes as u64);
        let room = |used: u64| context.capacity.saturating_sub(used).min(queue.info().max_allocation);
        let add = |used| (requested <= room(used)).then(|| used + requested);
        match context.allocated.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(Self { context: context.clone(), bytes: requested }),
            Err(used) => Err(Error::OutOfMemory { requested, available: room(used) }),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.context.allocated.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// The driver keeps the object until its commands are done, so this can be dropped at any time.
pub(crate) struct Allocation {
    pub handle: Handle,
    pub bytes: usize,
    pub tracker: Tracker,
    pub options: BufferOptions,
    /// Its address if it lives in the user's memory, or else 0: a driver's own memory suits every type.
    pub host_address: usize,
    /// The queue that brings the user's memory up to date at the end.
    write_back: Option<Queue>,
    _reservation: Option<Reservation>,
}

impl Allocation {
    pub fn new(handle: Handle, bytes: usize, queue: &Queue, reservation: Option<Reservation>) -> Self {
        let (tracker, options) = (Tracker::new(queue.context()), BufferOptions::new());
        Self { handle, bytes, tracker, options, host_address: 0, write_back: None, _reservation: reservation }
    }

    /// A buffer whose contents are unspecified.
    pub fn uninitialised(queue: &Queue, bytes: usize, options: BufferOptions) -> Result<Arc<Self>> {
        let reservation = Reservation::new(queue, bytes)?;
        // SAFETY: no option takes a host pointer.
        unsafe { Self::create(queue, bytes, options.0, null_mut(), Some(reservation)) }.map(Arc::new)
    }

    /// A mappable buffer that no kernel will use, and so takes none of the device's memory.
    pub fn pinned(queue: &Queue, bytes: usize) -> Result<Arc<Self>> {
        let (requested, available) = (bytes as u64, queue.info().max_allocation);
        if requested > available {
            return Err(Error::OutOfMemory { requested, available });
        }
        // SAFETY: no option takes a host pointer.
        unsafe { Self::create(queue, bytes, BufferOptions::new().mappable().0, null_mut(), None) }
            .map(Arc::new)
    }

    pub fn copy_of(queue: &Queue, data: &[u8], options: BufferOptions) -> Result<Arc<Self>> {
        let (flags, reservation) = (options.0 | CL_MEM_COPY_HOST_PTR, Reservation::new(queue, data.len())?);
        // SAFETY: the driver only reads the data, and only during the call.
        unsafe { Self::create(queue, data.len(), flags, data.as_ptr().cast_mut().cast(), Some(reservation)) }
            .map(Arc::new)
    }

    /// A buffer that lives in the memory of `owner`, which is dropped when the driver is done with it.
    pub fn in_host_memory<T, H: AsMut<[T]> + Send + 'static>(queue: &Queue, owner: H) -> Result<Arc<Self>> {
        struct RawBox<H>(*mut H);
        // SAFETY: it is a `Box<H>` in raw form.
        unsafe impl<H: Send> Send for RawBox<H> {}
        impl<H> Drop for RawBox<H> {
            fn drop(&mut self) {
                // SAFETY: this came from `Box::into_raw`, and the buffer that used it is gone.
                drop(unsafe { Box::from_raw(self.0) });
            }
        }
        unsafe extern "C" fn destroyed<H: Send + 'static>(_: RawHandle, owner: *mut c_void) {
            let owner = RawBox(owner.cast::<H>());
            CALLBACKS.run(move || drop(owner));
        }

        CALLBACKS.start()?;
        // A raw pointer, because moving a `Box` would invalidate the pointer that the driver holds.
        let owner = RawBox(Box::into_raw(Box::new(owner)));
        // SAFETY: nothing else refers to the owner, now or later.
        let data = unsafe { &mut *owner.0 }.as_mut();
        let (bytes, flags) = (size_of_val(data), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR);
        let reservation = Reservation::new(queue, bytes)?;
        // SAFETY: the data stays where it is, untouched, until the destructor callback takes the owner over. If
        // that cannot be set, no command has used the buffer.
        unsafe {
            let mut allocation =
                Self::create(queue, bytes, flags, data.as_mut_ptr().cast(), Some(reservation))?;
            call!(
                queue.api(),
                clSetMemObjectDestructorCallback(allocation.raw(), Some(destroyed::<H>), owner.0.cast())
            )?;
            std::mem::forget(owner);
            allocation.write_back = (bytes > 0).then(|| queue.clone());
            Ok(Arc::new(allocation))
        }
    }

    /// # Safety
    /// `host` must be what `flags` ask for, of `bytes` bytes.
    unsafe fn create(
        queue: &Queue,
        bytes: usize,
        mut flags: cl_mem_flags,
        host: *mut c_void,
        reservation: Option<Reservation>,
    ) -> Result<Self> {
        let options = BufferOptions(flags);
        if queue.info().quirks.contains(&Quirk::LargeBuffers) {
            flags |= ALLOW_UNRESTRICTED_SIZE_INTEL;
        }
        // OpenCL has no empty buffers.
        let (flags, size, host) = if bytes == 0 { (0, 1, null_mut()) } else { (flags, bytes, host) };
        let context = queue.context().handle.raw();
        // SAFETY: the caller guarantees this.
        let handle =
            unsafe { create!(queue.api(), clCreateBuffer(context, flags, size, host), clReleaseMemObject) }?;
        let mut allocation = Self::new(handle, bytes, queue, reservation);
        allocation.options = options;
        if flags & CL_MEM_USE_HOST_PTR != 0 {
            allocation.host_address = host.addr();
        }
        Ok(allocation)
    }

    #[inline]
    pub fn raw(&self) -> RawHandle {
        self.handle.raw()
    }

    /// A driver may work on a copy of the user's memory, which only a map brings up to date.
    fn map_and_unmap(&self, queue: &Queue) -> Result<()> {
        let (memory, mut start) = (self.raw(), null_mut());
        Command::using(queue, &[(&self.tracker, Usage::Map)])?.submit(|at| {
            // SAFETY: the range is the whole buffer.
            start = unsafe {
                obtain!(
                    at.api,
                    clEnqueueMapBuffer(
                        at.queue,
                        memory,
                        CL_FALSE,
                        CL_MAP_READ,
                        0,
                        self.bytes,
                        at.count,
                        at.waits,
                        at.event
                    )
                )
            }?;
            Ok(())
        })?;
        // SAFETY: this is the address that the map gave.
        let unmap = |at: EnqueueArgs| unsafe { enqueue!(at, clEnqueueUnmapMemObject(memory, start)) };
        let done = Command::using(queue, &[(&self.tracker, Usage::Unmap)])?.submit_for_event(unmap)?;
        // The last release drops the user's memory, and a driver may call back for that before its copy has landed.
        // SAFETY: the buffer is alive.
        let kept = unsafe { retain!(queue.api(), clRetainMemObject(memory), clReleaseMemObject) }?;
        done.on_complete(move |_| drop(kept))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(queue) = self.write_back.as_ref().filter(|_| !self.tracker.is_mapped()) {
            queue.context().defer(suspended(|| self.map_and_unmap(queue)));
        }
    }
}

const ALLOW_UNRESTRICTED_SIZE_INTEL: cl_mem_flags = 1 << 23;
