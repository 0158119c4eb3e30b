//! When fine-grained memory passes between the host and the device, and the races that then show.

use std::sync::{Arc, Weak};

use oclair_api::process::{Locked, fork};
use oclair_sim::{Buffer, BufferAccess};

use super::Context;
use crate::happens_before::{CommandOrder, Epoch, Past};
use crate::host_memory::{ConcurrentWrites, FineGrained};
use crate::storage::Storage;

#[derive(Default)]
pub(crate) struct DeviceCopies {
    /// Each fine-grained allocation has a clone while the device has a copy of it.
    pub counter: Arc<()>,
    /// The commands that have used such a copy, until the host has seen them end.
    uses: Locked<Vec<(Epoch, Weak<Storage>)>>,
}

impl Context {
    pub fn has_fine_grained_copies(&self) -> bool {
        Arc::strong_count(&self.device_copies.counter) > 1
    }

    /// The bytes of an allocation, for a command that is starting.
    pub fn acquire(&self, storage: &Arc<Storage>, order: &CommandOrder) -> Buffer {
        let Some(memory) = &storage.fine_grained else { return storage.device.clone() };
        let (buffer, writes) = memory.acquire(order);
        if !buffer.shares_allocation_with(memory.host()) {
            self.device_copies.uses.with(|all| all.push((order.past.last, Arc::downgrade(storage))));
        }
        self.report_race(memory, writes);
        buffer
    }

    /// The host is about to learn that some commands have ended.
    pub(super) fn deliver_fine_grained(&self, past: &Past) {
        let uses = &self.device_copies.uses;
        let ended: Vec<_> =
            uses.with(|all| all.iter().filter(|it| past.contains(it.0)).map(|it| it.1.clone()).collect());
        for storage in ended.iter().filter_map(Weak::upgrade) {
            if let Some(memory) = &storage.fine_grained {
                self.report_race(memory, fork::inhibit(|| memory.deliver(|user| past.contains(user))));
            }
        }
        // Only now, since another thread may be about to learn the same.
        if !ended.is_empty() {
            uses.with(|all| all.retain(|it| !past.contains(it.0)));
        }
    }

    fn report_race(&self, memory: &FineGrained, ConcurrentWrites { ranges, commands }: ConcurrentWrites) {
        if !commands.is_empty() {
            let writes = BufferAccess::of_host_writes(memory.host(), ranges.into_iter());
            self.report(self.hazards.check_host_writes(&writes, &commands).into_iter().collect());
        }
    }
}
