//! Coarse-grained shared virtual memory.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys::*;

use super::map::PendingMapping;
use super::{Mapped, MappedMut, MappedObject, Mapping, Reservation, byte_size};
use crate::queue::{Command, Tracker, Usage};
use crate::sys::{DriverPointer, RawHandle, check, debug_with, enqueue, entry};
use crate::{Device, Element, Queue, Result};

/// Elements at one address for both the host and the device, so that they can hold pointers to each other.
/// The host reaches them only through a mapping.
///
/// ```
/// let device = oclair::Device::fastest()?;
/// if device.info().svm {
///     let mut links = device.svm::<u64>(2)?;
///     let second = links.address_of(1);
///     links.map_mut()?[0] = second; // a kernel can follow this
/// }
/// # oclair::Result::<()>::Ok(())
/// ```
pub struct Svm<T> {
    pub(crate) allocation: Arc<SvmAllocation>,
    elements: PhantomData<T>,
}

pub(crate) struct SvmAllocation {
    /// Null if there are no bytes.
    pub start: DriverPointer,
    bytes: usize,
    pub tracker: Tracker,
    queue: Queue,
    _reservation: Reservation,
}

impl Device {
    /// `len` zeros in shared virtual memory, if the device [has it](crate::DeviceInfo::svm).
    pub fn svm<T: Element>(&self, len: usize) -> Result<Svm<T>> {
        let (queue, bytes) = (self.queue.clone(), byte_size::<T>(len));
        self.info().require(self.info().svm, "shared virtual memory")?;
        let reservation = Reservation::new(&queue, bytes)?;
        let mut start = null_mut();
        if bytes > 0 {
            // SAFETY: the context is alive. Alignment 0 means that of the widest vector.
            start = unsafe {
                entry!(queue.api(), clSVMAlloc)?(self.as_raw_context(), CL_MEM_READ_WRITE, bytes, 0)
            };
            check("clSVMAlloc", if start.is_null() { CL_MEM_OBJECT_ALLOCATION_FAILURE } else { CL_SUCCESS })?;
        }
        let tracker = Tracker::new(queue.context());
        let allocation =
            SvmAllocation { start: DriverPointer(start), bytes, tracker, queue, _reservation: reservation };
        allocation.zero()?;
        Ok(Svm { allocation: Arc::new(allocation), elements: PhantomData })
    }
}

impl<T: Element> Svm<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.allocation.bytes / size_of::<T>()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.allocation.bytes == 0
    }

    /// The address of an element, to store as a pointer. A kernel may follow it if this memory is also one of
    /// its arguments.
    pub fn address_of(&self, index: usize) -> u64 {
        self.as_raw().addr().wrapping_add(byte_size::<T>(index)) as u64
    }

    /// Waits for the commands that use the memory, and maps it for the host to read.
    pub fn map(&mut self) -> Result<Mapped<'_, T>> {
        Ok(self.start_map(CL_MAP_READ)?.wait()?.0)
    }

    /// Like [`map`](Self::map), for changing the elements too.
    pub fn map_mut(&mut self) -> Result<MappedMut<'_, T>> {
        self.start_map(CL_MAP_READ | CL_MAP_WRITE)?.wait()
    }

    /// The pointer that `clSVMAlloc` gave.
    pub fn as_raw(&self) -> RawHandle {
        self.allocation.start.0
    }

    fn start_map(&self, flags: cl_map_flags) -> Result<PendingMapping> {
        let SvmAllocation { start, bytes, queue, .. } = &*self.allocation;
        let owner = (*bytes > 0).then(|| MappedObject::Svm(self.allocation.clone()));
        // SAFETY: the range is the whole allocation, and this is the call that maps it.
        unsafe {
            Mapping::start(queue, owner, |at| {
                enqueue!(at, clEnqueueSVMMap(CL_FALSE, flags, start.0, *bytes))?;
                Ok((start.0, *bytes))
            })
        }
    }
}

impl SvmAllocation {
    fn zero(&self) -> Result<()> {
        if self.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range is the whole allocation, and the driver copies the pattern.
        Command::using(&self.queue, &[(&self.tracker, Usage::Write)])?.submit(|at| unsafe {
            enqueue!(at, clEnqueueSVMMemFill(self.start.0, [0u8].as_ptr().cast(), 1, self.bytes))
        })
    }

    fn free(&self) -> Result<()> {
        let mut start = self.start.0;
        // SAFETY: the free is ordered after every command that uses the memory, and none can follow it.
        Command::using(&self.queue, &[(&self.tracker, Usage::Unmap)])?
            .submit(|at| unsafe { enqueue!(at, clEnqueueSVMFree(1, &mut start, None, null_mut())) })
    }
}

impl Drop for SvmAllocation {
    /// Unlike a buffer, this is not kept alive by the driver, so freeing it is a command.
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.queue.context().defer(self.free());
        }
    }
}

debug_with!([T: Element] Svm<T>, "Svm", |this| { len: this.len() });
