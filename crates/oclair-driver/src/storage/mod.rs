//! An allocation: the device's bytes, the host's copy of them, and who is using them. A buffer shares it with its
//! sub-buffers and images, and shared virtual memory with the buffers over it.

mod graphics_link;
mod mappings;

use std::sync::{Arc, OnceLock};

use oclair_api::process::{Locked, exit};
use oclair_api::{RawHandle, Result};
use oclair_report::{Finding, Kind, Severity};
use oclair_sim::Buffer;
use opencl_sys::{cl_mem_alloc_flags_intel, cl_unified_shared_memory_type_intel};

pub(crate) use self::graphics_link::{GraphicsLink, GraphicsObject};
pub(crate) use self::mappings::{MapSnapshot, Mapping};
use crate::host_memory::{FineGrained, HostBytes, HostCopy, Origin};
use crate::region::{Region, Usage};
use crate::schedule::{CommandState, Outstanding};

/// How an allocation of unified shared memory was made.
#[derive(Clone, Copy)]
pub(crate) struct Usm {
    pub kind: cl_unified_shared_memory_type_intel,
    pub device: RawHandle,
    pub flags: cl_mem_alloc_flags_intel,
}

pub(crate) struct Storage {
    /// A command that may be given fine-grained memory gets its bytes from `Context::acquire` instead.
    pub device: Buffer,
    /// Without one, the host uses the device's bytes. An ordinary buffer decides at its first map.
    host_copy: OnceLock<Option<Arc<HostCopy>>>,
    /// Whether it lies at the host's addresses, as USM does too.
    pub is_svm: bool,
    pub usm: Option<Usm>,
    pub fine_grained: Option<FineGrained>,
    pub graphics: OnceLock<GraphicsLink>,
    /// From the call that asks for each map to the end of its unmap.
    mappings: Locked<Vec<Arc<Mapping>>>,
    /// The commands that use it, and apart from those its unmaps.
    pub users: Locked<Outstanding>,
    pub unmaps: Locked<Outstanding>,
}

impl Storage {
    pub fn new(device: Buffer) -> Self {
        Self {
            device,
            host_copy: OnceLock::new(),
            is_svm: false,
            usm: None,
            fine_grained: None,
            graphics: OnceLock::new(),
            mappings: Locked::default(),
            users: Locked::default(),
            unmaps: Locked::default(),
        }
    }

    /// One that the host has an address for from the start.
    pub fn with_host(device: Buffer, host_copy: Option<Arc<HostCopy>>, is_svm: bool) -> Self {
        Self { host_copy: host_copy.into(), is_svm, ..Self::new(device) }
    }

    pub fn of_fine_grained(memory: FineGrained) -> Self {
        let host = memory.host().clone();
        Self { fine_grained: Some(memory), ..Self::with_host(host, None, true) }
    }

    pub fn with_usm(self, usm: Usm) -> Self {
        Self { usm: Some(usm), ..self }
    }

    /// Whether it is USM or fine-grained SVM.
    pub fn has_no_maps(&self) -> bool {
        self.usm.is_some() || self.fine_grained.is_some()
    }

    /// The host's memory at the addresses of shared virtual memory.
    pub fn host_memory(&self) -> &Buffer {
        self.host_copy().and_then(|copy| copy.owner()).unwrap_or(&self.device)
    }

    fn host_copy(&self) -> Option<&Arc<HostCopy>> {
        self.host_copy.get()?.as_ref()
    }

    /// Gives the host an address for it, with a copy of its own if `is_separate`.
    pub fn expose(&self, is_separate: bool) -> Result {
        if self.host_copy.get().is_none() {
            _ = self.host_copy.set(is_separate.then(|| HostCopy::for_maps(&self.device)).transpose()?);
            exit::enable_handlers();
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

    /// Notes that a command is enqueued to use it, which is a finding if another buffer has the same host memory, or
    /// if it is a graphics API's turn.
    pub fn note_use(&self, usage: Usage) -> Option<Finding> {
        self.graphics.get().and_then(GraphicsLink::check_use).or_else(|| self.host_copy()?.note_use(usage))
    }

    /// The finding if the host has written to a region without a map. `what` names the region.
    pub fn check_host_writes(&self, region: Region, what: &str) -> Option<Finding> {
        self.host_copy()?.check(region, what, &|usage| self.other_maps(usage, None))
    }

    /// Whether to check a region for a launch, or that would take too long.
    pub fn is_check_due(&self, region: Region) -> bool {
        self.host_copy().is_some_and(|copy| copy.is_check_due(region))
    }

    /// The commands that use it and that the host may not have seen end.
    pub fn commands(&self) -> Vec<Arc<CommandState>> {
        [&self.users, &self.unmaps].map(|it| it.with(|all| all.commands().to_vec())).concat()
    }

    /// What is wrong with freeing shared virtual memory now. The free happens after the commands that `has_ended`.
    pub fn check_free(&self, has_ended: impl Fn(&CommandState) -> bool) -> Option<Finding> {
        let [is_used, is_unmapping] = [&self.users, &self.unmaps]
            .map(|it| !it.with(|all| all.commands().to_vec()).iter().all(|command| has_ended(command)));
        let is_checked = self.has_host_copy() || self.fine_grained.as_ref().is_some_and(|it| it.is_checked);
        if !(is_checked && (is_used || is_unmapping)) {
            return self.check_whole();
        }
        let (what, remedy) = match self.usm {
            Some(_) => ("unified shared memory", "call `clMemBlockingFreeINTEL`"),
            None => ("shared virtual memory", "order a `clEnqueueSVMFree` after them"),
        };
        let mut finding =
            Finding::new(Kind::ApiMisuse, format!("{what} is freed while a command may use it"));
        finding.notes.push(format!("the allocation has {} bytes", self.device.size()));
        if !is_used {
            finding.severity = Severity::Warning;
            finding.notes.push("only its unmap has not been waited for".into());
        }
        finding.help = Some(format!("wait for its commands first, or {remedy}"));
        Some(finding)
    }

    /// The last chance to find a write that had no map. The client may have taken its own array back by now.
    pub fn check_whole(&self) -> Option<Finding> {
        self.host_copy().filter(|copy| copy.origin() != Origin::HostPointer)?;
        self.check_host_writes(Region::linear(0, self.device.size()), "the pointer")
    }
}
