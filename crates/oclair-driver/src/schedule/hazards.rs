//! Races between commands: two that nothing orders use the same bytes, and one of them writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_api::RawHandle;
use oclair_api::process::{Locked, exit};
use oclair_report::{Finding, Kind};
use oclair_sim::{BufferAccess, Footprint};

use crate::happens_before::{CommandId, CommandOrder, Epoch};
use crate::interval_index::IntervalIndex;
use crate::transfer::Call;

/// A host that never waits must not fill the memory, so at this size the oldest accesses are forgotten.
const MAX_BYTES: usize = 256 << 20;
/// How many similar reads a new one may replace. Each queue that repeats a read has one.
const MAX_REPEATS: usize = 8;

/// The accesses of a context's commands that a later command can still race with.
#[derive(Default)]
pub(crate) struct Hazards {
    records: Locked<Records>,
    /// Findings of uninitialised values, each with its launch. They wait for the host's next wait, since they
    /// may turn out to follow from a race with a write that has not run yet.
    deferred: Locked<Vec<(CommandId, Finding)>>,
    has_deferred: AtomicBool,
}

/// Where a command ran, and for a transfer the call that enqueued it.
pub(crate) struct Origin {
    pub device: RawHandle,
    pub call: Option<Call>,
}

#[derive(Default)]
struct Records {
    /// The reads, and the writes, by their addresses on the device.
    by_address: [IntervalIndex<Arc<Record>>; 2],
    commands: u64,
    /// About how much memory they take, and took after the last sweep.
    bytes: usize,
    swept_bytes: usize,
}

struct Record {
    command: Arc<Recorded>,
    access: BufferAccess,
    bytes: usize,
}

struct Recorded {
    id: CommandId,
    epoch: Epoch,
    origin: Origin,
    /// How many commands were recorded before it.
    serial: u64,
}

impl Record {
    fn shares_device_with(&self, other: &Record) -> bool {
        self.command.origin.device == other.command.origin.device
    }
}

impl Hazards {
    /// Records a command that has run. It adds to its `findings` the race with an earlier command, if there is
    /// one, and takes out those that must be deferred.
    pub fn check(
        &self,
        order: &CommandOrder,
        origin: Origin,
        footprint: Footprint,
        findings: &mut Vec<Finding>,
        is_suppressed: impl Fn(&Finding) -> bool,
    ) {
        if footprint.is_empty() {
            return;
        }
        if footprint.iter().any(BufferAccess::may_read_uninit) {
            let uninitialised = findings.extract_if(.., |finding| finding.kind == Kind::Uninitialized);
            self.deferred.with(|deferred| deferred.extend(uninitialised.map(|finding| (order.id, finding))));
            self.has_deferred.store(true, Ordering::Release);
            exit::enable_handlers();
        }
        let unordered = self.records.with(|records| records.add(order, origin, footprint));
        let conflicts = unordered.iter().filter_map(|[own, earlier]| {
            let address = own.access.conflict(&earlier.access, own.shares_device_with(earlier))?;
            Some(([&**own, &**earlier], address))
        });
        let mut conflicts: Vec<_> = conflicts.collect();
        let reads = conflicts.iter().flat_map(|(pair, _)| pair).filter(|it| it.access.may_read_uninit());
        let explained: Vec<_> = reads.map(|record| record.command.id).collect();
        if !explained.is_empty() {
            self.deferred.with(|deferred| deferred.retain(|(id, _)| !explained.contains(id)));
        }
        // With one missing wait, a command races with a whole chain of others. The last stands for them all.
        let last = conflicts.iter().map(|([_, earlier], _)| earlier.command.serial).max();
        conflicts.retain(|([_, earlier], _)| Some(earlier.command.serial) == last);
        // Which pair is shown must not depend on which command ran first.
        conflicts.iter_mut().for_each(|(pair, _)| pair.sort_by_key(|record| record.access.rank()));
        let shown = conflicts.into_iter().min_by_key(|(pair, _)| {
            (pair.iter().filter(|it| !it.access.writes()).count(), pair.map(|it| it.access.rank()))
        });
        if let Some((pair, address)) = shown {
            let finding = race(pair, address);
            // The finding has one kernel's name, but a suppression may name the other.
            let mut kernels = pair.iter().filter_map(|side| side.access.kernel());
            if !kernels.any(|kernel| is_suppressed(&Finding { kernel: kernel.into(), ..finding.clone() })) {
                findings.push(finding);
            }
        }
    }

    /// The race of the host's own writes with one of some commands, if that is recorded to use the same bytes.
    pub fn check_host_writes(&self, writes: &BufferAccess, commands: &[Epoch]) -> Option<Finding> {
        let near: Vec<_> = self.records.with(|records| {
            let all = records.by_address.iter().flat_map(|index| index.overlapping(writes.span()));
            all.map(|(_, record)| record.clone()).collect()
        });
        let (record, address) = (near.iter().filter(|record| commands.contains(&record.command.epoch)))
            .filter_map(|record| Some((record, writes.conflict(&record.access, true)?)))
            .min_by_key(|(record, _)| (record.command.serial, record.access.rank()))?;
        let mut finding = BufferAccess::race([writes, &record.access], address);
        point_at_transfer(&mut finding, record);
        finding.notes.push(
            "the host wrote after the command was enqueued, and before it had waited for its end".into(),
        );
        finding.help = Some("leave the memory alone until you have waited for the command".into());
        Some(finding)
    }

    /// Takes out the findings that have been deferred.
    pub fn take_deferred(&self) -> Vec<Finding> {
        if !self.has_deferred.swap(false, Ordering::Acquire) {
            return Vec::new();
        }
        self.deferred.with(std::mem::take).into_iter().map(|(_, finding)| finding).collect()
    }
}

impl Records {
    /// Adds a command's accesses, and pairs each with those that may conflict with it and are not ordered before it.
    fn add(&mut self, order: &CommandOrder, origin: Origin, footprint: Footprint) -> Vec<[Arc<Record>; 2]> {
        if order.host_has_seen_all || self.bytes > (2 * self.swept_bytes).min(MAX_BYTES) {
            self.sweep(order);
        }
        let command =
            Arc::new(Recorded { id: order.id, epoch: order.past.last, origin, serial: self.commands });
        self.commands += 1;
        let record =
            |access: BufferAccess| Record { command: command.clone(), bytes: access.heap_size(), access };
        let new: Vec<_> = footprint.into_iter().map(record).map(Arc::new).collect();
        let mut unordered = Vec::new();
        for own in &new {
            let span = own.access.span();
            for (index, holds_writes) in self.by_address.iter_mut().zip([false, true]) {
                let may_conflict = holds_writes || own.access.writes();
                let near: Vec<_> = match may_conflict {
                    true => index.overlapping(span.clone()).collect(),
                    false => index.like(span.clone()).take(MAX_REPEATS).collect(),
                };
                let mut repeated = Vec::new();
                for (key, old) in near {
                    if !order.happens_after(old.command.epoch) {
                        unordered.extend(may_conflict.then(|| [own.clone(), old.clone()]));
                    } else if old.access.is_repeated_by(&own.access, old.shares_device_with(own)) {
                        repeated.push(key);
                    }
                }
                self.bytes -= repeated
                    .into_iter()
                    .filter_map(|key| index.remove(key))
                    .map(|old| old.bytes)
                    .sum::<usize>();
            }
        }
        for own in new {
            self.bytes += own.bytes;
            self.by_address[usize::from(own.access.writes())].insert(own.access.span(), own);
        }
        unordered
    }

    /// Drops what the host has seen end, and then the oldest accesses if they are still too many.
    fn sweep(&mut self, order: &CommandOrder) {
        self.retain(|record| !order.host_has_seen(record.command.epoch));
        while self.bytes > MAX_BYTES / 2 {
            let serials = self.by_address.iter().flat_map(IntervalIndex::values).map(|it| it.command.serial);
            let middle = serials.min().unwrap_or(0).midpoint(self.commands);
            if middle + 1 >= self.commands {
                break;
            }
            self.retain(|record| record.command.serial > middle);
        }
        self.swept_bytes = self.bytes;
    }

    fn retain(&mut self, keep: impl Fn(&Record) -> bool) {
        self.by_address.iter_mut().for_each(|index| index.retain(|record| keep(record)));
        self.bytes = self.by_address.iter().flat_map(IntervalIndex::values).map(|record| record.bytes).sum();
    }
}

fn point_at_transfer(finding: &mut Finding, side: &Record) {
    if let Some(call) = &side.command.origin.call {
        let verb = if side.access.writes() { "writes" } else { "reads" };
        call.point_at(finding, &format!("`{}` {verb} the buffer", call.function));
    }
}

fn race(sides: [&Record; 2], address: u64) -> Finding {
    let mut finding = BufferAccess::race(sides.map(|record| &record.access), address);
    sides.iter().for_each(|side| point_at_transfer(&mut finding, side));
    let (why, help) = if sides[0].command.id.queue == sides[1].command.id.queue {
        ("in one out-of-order queue, and no event, barrier", "enqueue a barrier")
    } else {
        ("in different queues, and no event", "call `clFinish`")
    };
    finding.notes.push(format!("the commands are {why} or wait on the host orders them"));
    finding.help =
        Some(format!("put the event of one in the wait list of the other, or {help} between them"));
    finding
}
