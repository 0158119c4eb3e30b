//! Host memory that a device can reach directly.

use std::ops::{Deref, DerefMut};

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE};

use super::{Allocation, MappedMut, UntypedBuffer, byte_size};
use crate::sys::debug_with;
use crate::{Device, Element, Result};

/// A slice in page-locked host memory. A discrete GPU reads and writes it several times faster than a `Vec`.
///
/// ```
/// let device = oclair::Device::fastest()?;
/// let mut staging = device.pinned::<f32>(1024)?;
/// staging.fill(1.5);
/// device.buffer::<f32>(1024)?.write(&staging)?;
/// # oclair::Result::<()>::Ok(())
/// ```
pub struct Pinned<T: 'static>(MappedMut<'static, T>);

impl Device {
    /// `len` zeros in pinned host memory. This is slow and waits for the queue, so keep it for many transfers.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        let queue = &self.queue;
        let untyped = UntypedBuffer::whole(Allocation::pinned(queue, byte_size::<T>(len))?, queue);
        let mut mapped = untyped.map(CL_MAP_READ | CL_MAP_WRITE)?.wait()?;
        bytemuck::fill_zeroes(&mut mapped);
        Ok(Pinned(mapped))
    }
}

impl<T: Element> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

debug_with!([T: Element] Pinned<T>, "Pinned", |this| { len: this.len() });

/// Host memory that a [`Transfer`](crate::Transfer) can own: a `Vec` or a [`Pinned`]. Their elements stay in
/// place when they move.
pub trait HostMemory<T>: DerefMut<Target = [T]> + Send + 'static + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const IS_PINNED: bool;
    }
}

impl<T: Element> sealed::Sealed for Vec<T> {
    const IS_PINNED: bool = false;
}
impl<T: Element> sealed::Sealed for Pinned<T> {
    const IS_PINNED: bool = true;
}
impl<T: Element> HostMemory<T> for Vec<T> {}
impl<T: Element> HostMemory<T> for Pinned<T> {}
