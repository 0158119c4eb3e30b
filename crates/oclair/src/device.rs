//! An open device.

use std::sync::atomic::Ordering;

use opencl_sys::CL_QUEUE_CONTEXT;

use crate::context::Context;
use crate::sys::{RawHandle, debug_with, query, retain};
use crate::{DeviceInfo, Error, Queue, QueueOptions, Result, Selector};

/// An open device with a queue: where buffers and programs come from.
///
/// Clones are cheap and share everything. Opening a device again gives a separate one, which does not take
/// this one's buffers. Commands go to [`queue`](Self::queue) unless they name another.
///
/// Dropping the last object that was made from a device waits for its outstanding commands.
///
/// ```
/// use oclair::{Device, DeviceKind};
///
/// let device = Device::fastest()?;
/// println!("{}", device.info());
///
/// match Device::select(DeviceKind::Gpu) {
///     Ok(gpu) => println!("{} is there", gpu.info().name),
///     Err(error) => println!("{error}"), // says what to install
/// }
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) queue: Queue,
}

impl Device {
    /// Opens the best GPU if there is one, else a CPU driver, else the virtual device.
    ///
    /// The user can choose another with the variable `OCLAIR_DEVICE`; see [`Selector`].
    pub fn fastest() -> Result<Self> {
        Self::select(Selector::Fastest)
    }

    /// Opens the best device that matches and works. `OCLAIR_DEVICE` replaces the selector.
    pub fn select(selector: impl Into<Selector>) -> Result<Self> {
        Self::select_with(selector.into(), Self::open)
    }

    /// The first device that `open` succeeds with, or else the first error.
    pub(crate) fn select_with(
        selector: Selector,
        open: impl Fn(&'static DeviceInfo) -> Result<Self>,
    ) -> Result<Self> {
        let selector = Selector::from_env().unwrap_or(selector);
        let mut first_error: Option<Error> = None;
        for info in selector.candidates() {
            match open(info) {
                Ok(device) => return Ok(device),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| selector.no_match()))
    }

    /// Opens exactly this one of [`devices`](crate::devices).
    pub fn open(info: &'static DeviceInfo) -> Result<Self> {
        Ok(Queue::new(&Context::new(&[info])?, info, QueueOptions::new())?.device())
    }

    /// Opens several devices of one platform so that each takes the others' buffers and events.
    ///
    /// Some drivers then hold every buffer on every device; open them one by one to avoid that.
    pub fn open_together(infos: &[&'static DeviceInfo]) -> Result<Vec<Self>> {
        let context = Context::new(infos)?;
        infos.iter().map(|info| Ok(Queue::new(&context, info, QueueOptions::new())?.device())).collect()
    }

    /// This device's properties.
    pub fn info(&self) -> &'static DeviceInfo {
        self.queue.info()
    }

    /// The queue that this device's buffers and kernels use by default.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Makes another queue, whose commands can overlap with those of the others.
    pub fn new_queue(&self, options: QueueOptions) -> Result<Queue> {
        Queue::new(self.queue.context(), self.info(), options)
    }

    /// The bytes that the live buffers and images take, with those of devices opened together with this.
    pub fn memory_in_use(&self) -> u64 {
        self.queue.context().allocated.load(Ordering::Relaxed)
    }

    /// The `cl_context`, which lives as long as anything made from this device. The `cl_device_id` is
    /// [`DeviceInfo::as_raw`].
    pub fn as_raw_context(&self) -> RawHandle {
        self.queue.context().handle.raw()
    }

    /// Works in the context of an existing `cl_command_queue`, with that as the default queue. The caller
    /// keeps its own references.
    ///
    /// # Safety
    /// `queue` must be a live queue for the device `info`.
    pub unsafe fn from_raw_queue(info: &'static DeviceInfo, queue: RawHandle) -> Result<Self> {
        let api = info.platform.api;
        // SAFETY: the caller guarantees this; a queue keeps its context alive.
        unsafe {
            let raw = query!(api, clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT))?.handle();
            let handle = retain!(api, clRetainContext(raw), clReleaseContext)?;
            let context = Context::adopt(handle, info.platform, info.global_memory)?;
            Ok(Queue::adopt(&context, info, queue)?.device())
        }
    }
}

debug_with!([] Device, "Device", |this| { name: this.info().name });
