//! An allocation: the device's bytes, the host's copy of them, and who is using them. A buffer shares it with its
//! sub-buffers and images, and shared virtual memory with the buffers over it.

mod mappings;

use std::sync::{Arc, OnceLock};

use oclair_api::Result;
use oclair_api::process::Locked;
use oclair_report::{Finding, Kind};
use oclair_sim::Buffer;

pub(crate) use self::mappings::{MapSnapshot, Mapping};
use crate::host_memory::{HostBytes, HostCopy};
use crate::region::{Region, Usage};
use crate::schedule::{CommandState, Outstanding};

pub(crate) struct Storage {
    pub device: Buffer,
    /// Without one, the host uses the device's bytes. An ordinary buffer decides at its first map.
    host_copy: OnceLock<Option<Arc<HostCopy>>>,
    pub is_svm: bool,
    /// From the call that asks for each map to the end of its unmap.
    mappings: Locked<Vec<Arc<Mapping>>>,
    /// For shared virtual memory, which no command keeps alive: the commands that use it.
    pub users: Locked<Outstanding>,
}

impl Storage {
    pub fn new(device: Buffer) -> Self {
        Self {
            device,
            host_copy: OnceLock::new(),
            is_svm: false,
            mappings: Locked::default(),
            users: Locked::default(),
        }
    }

    /// One that the host has an address for from the start.
    pub fn with_host(device: Buffer, host_copy: Option<Arc<HostCopy>>, is_svm: bool) -> Self {
        Self { host_copy: host_copy.into(), is_svm, ..Self::new(device) }
    }

    fn host_copy(&self) -> Option<&Arc<HostCopy>> {
        self.host_copy.get()?.as_ref()
    }

    /// Gives the host an address for it, with a copy of its own if `is_separate`.
    pub fn expose(&self, is_separate: bool) -> Result {
        if self.host_copy.get().is_none() {
            _ = self.host_copy.set(is_separate.then(|| HostCopy::for_maps(&self.device)).transpose()?);
        }
        Ok(())
    }

    pub fn has_host_copy(&self) -> bool {
        self.host_copy().is_some()
    }

    /// Where the host sees its first byte.
    pub fn host_address(&self) -> usize {
        self.host_copy().map_or_else(|| HostBytes::of(&self.device).start(), |copy| copy.start())
    }

    /// Notes that a command is enqueued to use it, which is a finding if another buffer has the same host memory.
    pub fn note_use(&self, usage: Usage) -> Option<Finding> {
        self.host_copy()?.note_use(usage)
    }

    /// The finding if the host has written to a region without a map. `what` names the region.
    pub fn check_host_writes(&self, region: Region, what: &str) -> Option<Finding> {
        self.host_copy()?.check(region, what, &|| self.write_maps(None))
    }

    /// The same for a kernel's argument, unless that would take too long.
    pub fn check_argument(&self, region: Region, parameter: &str) -> Option<Finding> {
        self.host_copy().filter(|copy| copy.is_check_due(region))?;
        self.check_host_writes(region, &format!("`{parameter}`"))
    }

    /// What is wrong with freeing shared virtual memory now. The free happens after the commands that `has_ended`.
    pub fn check_free(&self, has_ended: impl Fn(&CommandState) -> bool) -> Option<Finding> {
        let users = self.users.with(|users| users.commands().to_vec());
        if users.iter().all(|user| has_ended(user)) {
            return self.check_whole();
        }
        let mut finding =
            Finding::new(Kind::ApiMisuse, "shared virtual memory is freed while a command may use it");
        finding.notes.push(format!("the allocation has {} bytes", self.device.size()));
        finding.help = Some("wait for its commands first, or order a `clEnqueueSVMFree` after them".into());
        Some(finding)
    }

    /// The last chance to find a write to shared virtual memory that had no map.
    pub fn check_whole(&self) -> Option<Finding> {
        self.check_host_writes(Region::linear(0, self.device.size()), "the pointer")
    }
}
