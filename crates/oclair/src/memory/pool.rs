//! Reusing the memory of dropped buffers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{Allocation, Buffer, UntypedBuffer, byte_size};
use crate::sys::{debug_with, lock};
use crate::{BufferOptions, Device, Element, Error, Result};

/// Hands out buffers, and reuses the memory of those that have been dropped. It is for loops that need
/// short-lived buffers, where the driver's allocator is slow.
///
/// The virtual device gets fresh memory each time, so that it can still tell which elements are uninitialised.
///
/// ```
/// let device = oclair::Device::fastest()?;
/// let pool = oclair::Pool::new(&device);
/// for _ in 0..100 {
///     let scratch = pool.buffer::<f32>(1024)?;
///     assert_eq!(device.memory_in_use(), 4096);
/// }
/// # oclair::Result::<()>::Ok(())
/// ```
pub struct Pool {
    device: Device,
    /// By size. One that only the pool refers to is free.
    allocations: Mutex<BTreeMap<usize, Vec<Arc<Allocation>>>>,
}

impl Pool {
    /// An empty pool.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), allocations: Mutex::default() }
    }

    /// Like [`Device::zeros`].
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer(len)?.initialised()
    }

    /// Like [`Device::buffer`].
    pub fn buffer<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        if self.device.queue.context().is_virtual() {
            return self.device.buffer(len);
        }
        let bytes = byte_size::<T>(len);
        let allocation = match self.take(size_class(bytes)) {
            Err(Error::OutOfMemory { .. }) => {
                self.trim();
                self.take(bytes)
            }
            other => other,
        }?;
        UntypedBuffer::new(allocation, 0..bytes, &self.device.queue).zeroed().map(Buffer::new)
    }

    /// Gives the memory that no buffer is using back to the driver.
    pub fn trim(&self) {
        lock(&self.allocations).values_mut().for_each(|class| class.retain(|one| Arc::strong_count(one) > 1));
    }

    fn take(&self, bytes: usize) -> Result<Arc<Allocation>> {
        let mut allocations = lock(&self.allocations);
        let class = allocations.entry(bytes).or_default();
        let is_free =
            |one: &mut Arc<Allocation>| Arc::get_mut(one).is_some_and(|one| !one.tracker.is_mapped());
        if let Some(free) = class.iter_mut().position(is_free) {
            return Ok(class[free].clone());
        }
        Ok(class
            .push_mut(Allocation::uninitialised(&self.device.queue, bytes, BufferOptions::new())?)
            .clone())
    }
}

/// Rounds up by at most a quarter, so that similar sizes share memory.
fn size_class(bytes: usize) -> usize {
    let step = 1 << bytes.max(4).ilog2().saturating_sub(2);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

debug_with!([] Pool, "Pool", |this| { device: this.device });
