//! The wording for accesses to addresses of the host's that the kernel must not use.

use oclair_mir::ssa::Object;

use super::{Symboliser, Wording, counted};
use crate::interpreter::region::Region;
use crate::memory::Inaccessible;

impl Symboliser<'_> {
    /// `what` is the access, and `size` that of the allocation.
    pub(super) fn inaccessible(
        &self,
        what: &str,
        region: &Region<'_>,
        reason: Inaccessible,
        size: usize,
    ) -> Wording {
        let pointer = match region.object {
            Object::Parameter(_) => self.name(region.object),
            _ => "this pointer".into(),
        };
        let allocation = format!("{pointer} leads to an allocation of {}", counted(size as u64, "byte"));
        let (place, label, help) = match reason {
            Inaccessible::Freed => (
                "in freed memory",
                format!("{allocation}, which the host has freed"),
                "free it only after its last kernel has ended",
            ),
            Inaccessible::Unallocated => (
                "in memory that the device cannot reach",
                format!("{pointer} is {:#x}, which lies in no allocation of the context", region.address),
                "the host's stack and heap are not shared; use a device, host or shared allocation",
            ),
            Inaccessible::Undeclared => (
                "in an allocation that the kernel is not said to use",
                format!("{allocation}, which is no argument"),
                "list it with `clSetKernelExecInfo`, or allow indirect access to its kind of allocation there",
            ),
            Inaccessible::OfAnotherDevice => (
                "in another device's memory",
                format!("{allocation}, which was made for another device"),
                "copy it to this device, or use a host or shared allocation",
            ),
        };
        Wording { message: format!("{what} {place}"), label, help: Some(help.into()) }
    }
}
