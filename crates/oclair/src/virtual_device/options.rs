//! Virtual devices of a test's own choosing.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Mutex;

use super::extension::create_device;
use crate::sys::lock;
use crate::{DeviceInfo, Error, Result};

/// What a [`VirtualDevice`](super::VirtualDevice) is like. It reports these limits, and enforces them. What is not set
/// is as the environment's `OCLAIR_*` variables have it.
///
/// ```
/// # #[cfg(feature = "sim")] {
/// use oclair::{VirtualDevice, VirtualOptions};
///
/// let small = VirtualDevice::with(VirtualOptions::new().like("minimum").local_memory(1024))?;
/// assert_eq!((small.info().fp64, small.info().local_memory), (false, 1024));
/// # }
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct VirtualOptions(BTreeMap<String, String>);

impl VirtualOptions {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has the limits and the language of another device: `minimum`, `h100`, `intel-cpu`, `pocl`, or one in a file of
    /// JSON from `oclair info --all` or `clinfo`. The other options win over it.
    pub fn like(self, device: impl AsRef<Path>) -> Self {
        self.set("like", device.as_ref().display())
    }

    /// Sets the size of global memory, and of the largest buffer.
    pub fn global_memory(self, bytes: u64) -> Self {
        self.set("global-mem-size", bytes)
    }

    /// Sets the local memory that a work-group can have.
    pub fn local_memory(self, bytes: u64) -> Self {
        self.set("local-mem-size", bytes)
    }

    /// Sets the size of the largest `constant` buffer.
    pub fn constant_memory(self, bytes: u64) -> Self {
        self.set("constant-mem-size", bytes)
    }

    /// Sets the most work-items in a work-group.
    pub fn max_group_size(self, work_items: usize) -> Self {
        self.set("max-wgsize", work_items)
    }

    /// Sets the work-items in a sub-group.
    pub fn sub_group_size(self, work_items: usize) -> Self {
        self.set("sub-group-size", work_items)
    }

    /// Sets the number of compute units.
    pub fn compute_units(self, count: u32) -> Self {
        self.set("compute-units", count)
    }

    fn set(mut self, name: &str, value: impl Display) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    /// Devices with these options on the platform of `listed`. A device is never freed, so each is made only once.
    pub(super) fn devices(&self, listed: &DeviceInfo, count: usize) -> Result<Vec<&'static DeviceInfo>> {
        static MADE: Mutex<BTreeMap<String, Vec<&'static DeviceInfo>>> = Mutex::new(BTreeMap::new());
        let lines: String = self.0.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        let mut all = lock(&MADE);
        let made = all.entry(lines.clone()).or_default();
        while made.len() < count {
            let id = create_device(listed.platform, &lines);
            let id = id.map_err(|problem| Error::invalid("make this virtual device", problem))?;
            made.push(Box::leak(Box::new(DeviceInfo::new(listed.platform, id, listed.index)?)));
        }
        Ok(made[..count].into())
    }
}
