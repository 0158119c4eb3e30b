//! The OpenCL context that devices, queues and memory share.

use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use opencl_sys::CL_CONTEXT_PLATFORM;

use crate::findings::{self, PendingFindings, ThreadTag};
use crate::image::Samplers;
use crate::memory::SpareBlocks;
use crate::queue::{Listeners, OrphanedCommands};
use crate::sys::{Api, Handle, create, lock};
use crate::virtual_device::{self, FindingsExtension};
use crate::{DeviceInfo, Error, Finding, Platform, Result, Version};

pub(crate) struct Context {
    pub platform: &'static Platform,
    /// Only the virtual device has one.
    pub extension: Option<FindingsExtension>,
    pub findings: PendingFindings,
    #[cfg(feature = "guard")]
    pub fault_buffers: findings::FaultBuffers,
    /// Held while a command on a [split](crate::Buffer::split_at_mut) buffer is enqueued.
    pub split_buffers: Mutex<()>,
    /// The bytes that live buffers and images take.
    pub allocated: AtomicU64,
    /// The memory of all its devices, in bytes.
    pub capacity: u64,
    pub orphans: OrphanedCommands,
    pub listeners: Listeners,
    pub samplers: Samplers,
    pub spare_blocks: SpareBlocks,
    /// The first error in a `Drop`, which the next blocking call returns.
    deferred: Mutex<Option<Error>>,
    /// Last, so that it is released after its objects.
    pub handle: Handle,
}

impl Context {
    pub fn new(devices: &[&'static DeviceInfo]) -> Result<Arc<Self>> {
        // SAFETY: there are no properties.
        unsafe { Self::with_properties(devices, &[]) }
    }

    /// # Safety
    /// `extra` has names, each with a value that is valid for as long as the context is.
    pub unsafe fn with_properties(devices: &[&'static DeviceInfo], extra: &[isize]) -> Result<Arc<Self>> {
        let refuse = |problem| Error::invalid("open these devices together", problem);
        let platform = devices.first().ok_or_else(|| refuse("there are none"))?.platform;
        for device in devices {
            device.require(device.version >= Version::OLDEST, "OpenCL 1.2")?;
            if !std::ptr::eq(device.platform, platform) {
                return Err(refuse("they are on different platforms; open each by itself"));
            }
        }
        let ids: Vec<_> = devices.iter().map(|device| device.as_raw()).collect();
        let properties = [&[CL_CONTEXT_PLATFORM, platform.as_raw() as isize], extra, &[0]].concat();
        let notify = platform.is_virtual().then_some(virtual_device::note_failure as _);
        // SAFETY: the properties end in 0, and the devices are that platform's.
        let handle = unsafe {
            create!(
                platform.api,
                clCreateContext(properties.as_ptr(), ids.len() as u32, ids.as_ptr(), notify, null_mut()),
                clReleaseContext
            )
        }?;
        Self::adopt(handle, platform, devices.iter().map(|device| device.global_memory).sum())
    }

    pub fn adopt(handle: Handle, platform: &'static Platform, capacity: u64) -> Result<Arc<Self>> {
        let context = Arc::new(Self {
            extension: platform
                .is_virtual()
                .then(|| FindingsExtension::attach(platform, &handle))
                .transpose()?,
            handle,
            platform,
            findings: PendingFindings::default(),
            #[cfg(feature = "guard")]
            fault_buffers: findings::FaultBuffers::default(),
            split_buffers: Mutex::default(),
            allocated: AtomicU64::new(0),
            capacity,
            orphans: OrphanedCommands::default(),
            listeners: Listeners::default(),
            samplers: Samplers::default(),
            spare_blocks: SpareBlocks::default(),
            deferred: Mutex::new(None),
        });
        if context.is_virtual() {
            findings::watch_until_exit(&context);
        }
        Ok(context)
    }

    #[inline]
    pub fn api(&self) -> &'static Api {
        self.platform.api
    }

    pub fn is_virtual(&self) -> bool {
        self.extension.is_some()
    }

    /// Stores an error that cannot be returned to a caller.
    pub fn defer(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            lock(&self.deferred).get_or_insert(error);
        }
    }

    /// Marks a point that the host can wait for, and so expects the findings of the guarded launches so far.
    pub fn end_batches(&self) {
        #[cfg(feature = "guard")]
        self.fault_buffers.end_batches();
    }

    pub fn may_have_findings(&self) -> bool {
        #[cfg(feature = "guard")]
        if self.fault_buffers.is_used() {
            return true;
        }
        self.is_virtual()
    }

    /// Runs at the end of every blocking call. Findings take precedence, since they explain other failures.
    pub fn after_wait(&self, outcome: Result<()>) -> Result<()> {
        if self.may_have_findings()
            && let Some(report) = self.findings.exchange(|| self.new_findings())
        {
            return Err(Error::Findings(report));
        }
        outcome?;
        lock(&self.deferred).take().map_or(Ok(()), Err)
    }

    /// Takes what the virtual device or the guard has found, with the thread that launched each kernel.
    pub fn new_findings(&self) -> Vec<(ThreadTag, Finding)> {
        #[cfg(feature = "guard")]
        if self.fault_buffers.is_used() {
            return self.fault_buffers.collect(self);
        }
        let taken = self.extension.as_ref().map_or(Ok(Vec::new()), |extension| extension.take(&self.handle));
        taken.map_err(|error| self.defer(Err(error))).unwrap_or_default()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.orphans.wait(self.api());
        if let Some(report) = self.findings.take_all(self.new_findings()) {
            findings::fail_for_unclaimed(&report);
        }
    }
}
