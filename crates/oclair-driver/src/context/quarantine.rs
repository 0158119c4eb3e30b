//! Freed USM and fine-grained SVM. Their addresses are kept from being used again for a while, so that a pointer to
//! them is known for what it is.

use std::collections::VecDeque;

use oclair_api::process::Locked;
use oclair_report::{Finding, Kind};
use oclair_sim::{Buffer, Inaccessible};

use crate::host_memory::MAX_COMPARED_BYTES;

/// Every launch that follows pointers pays for each.
const MAX_ALLOCATIONS: usize = 256;

#[derive(Default)]
pub(crate) struct Quarantine(Locked<VecDeque<Freed>>);

struct Freed {
    memory: Buffer,
    is_poisoned: bool,
    /// What kernels get in its place.
    stand_in: Buffer,
}

impl Quarantine {
    /// Takes the host's memory of an allocation. If that `is_watched`, a later write of the host's will be found. Gives
    /// those found in the allocations that make way.
    pub fn add(&self, memory: Buffer, is_watched: bool) -> Vec<Finding> {
        if memory.size() > MAX_COMPARED_BYTES {
            return Vec::new();
        }
        if is_watched {
            memory.poison();
        }
        let stand_in = Buffer::inaccessible(memory.address(), memory.size(), Inaccessible::Freed);
        let oldest: Vec<_> = self.0.with(|all| {
            all.push_back(Freed { memory, is_poisoned: is_watched, stand_in });
            let mut bytes = 0;
            let fits = |freed: &&Freed| {
                bytes += freed.memory.size();
                bytes <= MAX_COMPARED_BYTES
            };
            let kept = all.iter().rev().take(MAX_ALLOCATIONS).take_while(fits).count();
            all.drain(..all.len() - kept).collect()
        });
        oldest.iter().filter_map(Freed::check).collect()
    }

    /// Finds the host's writes to all that it holds, since the context or the process is ending.
    pub fn check(&self) -> Vec<Finding> {
        let all = self.0.with(std::mem::take);
        let findings = all.iter().filter_map(Freed::check).collect();
        // The client's exit handlers may yet use them.
        self.0.with(|kept| kept.extend(all.into_iter().map(|freed| Freed { is_poisoned: false, ..freed })));
        findings
    }

    pub fn stand_ins(&self) -> Vec<Buffer> {
        self.0.with(|all| all.iter().map(|freed| freed.stand_in.clone()).collect())
    }

    /// The stand-in for the allocation that an address is in, or just past.
    pub fn find(&self, address: usize) -> Option<Buffer> {
        let holds = |freed: &&Freed| {
            (address as u64).wrapping_sub(freed.memory.address()) <= freed.memory.size() as u64
        };
        self.0.with(|all| all.iter().find(holds).map(|freed| freed.stand_in.clone()))
    }
}

impl Freed {
    fn check(&self) -> Option<Finding> {
        let offset = self.is_poisoned.then(|| self.memory.first_unpoisoned())??;
        let mut finding =
            Finding::new(Kind::DanglingPointer, "the host wrote to an allocation that it had freed");
        finding.notes.push(format!(
            "byte {offset} of its {} changed, at some time before this point",
            self.memory.size()
        ));
        Some(finding)
    }
}
