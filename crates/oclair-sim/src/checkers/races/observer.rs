//! Observes one pack: counts its groups' barriers, and logs its accesses or passes them to the vector clocks.

use std::ops::Range;
use std::sync::atomic::Ordering;

use oclair_ir::{AddressSpace, AtomicOp, Collective, fence};
use oclair_mir::ssa::{AccessKind, CollectiveOp};
use smallvec::SmallVec;

use super::lanes::{PackLanes, Part, has_failed};
use super::log::{Event, Log, QUAD, Recording, Shard};
use super::planes::Contents;
use super::shadow::ShadowMemory;
use super::stamp::StampFormat;
use super::static_analysis::{is_checked, memory_of};
use super::vector_clocks::VectorClockObserver;
use super::{RaceChecker, lock};
use crate::checkers::access_class::AccessClass;
use crate::interpreter::code::{Action, CollectiveCode, FenceCode};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, Mask};
use crate::interpreter::observe::{AccessEvent, PackObserver};
use crate::interpreter::run::Run;

/// A log of global memory is handed over at this size, while it is still in the cache.
const LOG_BYTES: usize = 32 << 10;

/// Packs that take turns hand over all their logs after so many events, so that the order of the checks does not depend
/// on the number of shards, and races show before more threads start.
const EVENTS_IN_TURN: u64 = 8;

pub struct RaceObserver<'a> {
    checker: &'a RaceChecker<'a>,
    run: &'a Run<'a>,
    lanes: PackLanes,
    /// The parts for logs of global memory, if those have several groups each.
    mixed_parts: Option<Vec<Part>>,
    /// For global memory, local memory and images, and for each group: the stamp of its first work-item's next access.
    stamps: [Vec<u64>; 3],
    /// For each group, the flags of the barrier that it is at.
    barrier_flags: Vec<u32>,
    /// How many accesses the pack has logged.
    sequence: u64,
    /// How many of those were to global memory.
    global_events: u64,
    local_format: StampFormat,
    local: ShadowMemory,
    local_log: [Log; 1],
    /// For each shard of global memory: its log, and the first pack that is in it. Packs are numbered across all runs.
    logs: Vec<Log>,
    first_packs: Vec<u64>,
    /// The first pack that has not ended, of the consecutive ones that it has been running.
    pack: u64,
    vector_clocks: Option<VectorClockObserver<'a>>,
}

impl<'a> RaceObserver<'a> {
    pub fn new(checker: &'a RaceChecker<'a>, run: &'a Run<'a>) -> Self {
        let (lanes, analysis) = (PackLanes::new(&run.code.layout), &checker.analysis);
        let (groups, shards) =
            (run.code.layout.groups_per_pack, checker.shards.as_ref().map_or(0, |it| it.count()));
        let local_format = StampFormat::local(&checker.format, checker.options.uniform_writes);
        Self {
            checker,
            run,
            mixed_parts: checker
                .shards
                .as_ref()
                .and_then(|it| it.group_lanes)
                .map(|_| Part::of_whole_chunks(&run.code.layout)),
            stamps: std::array::from_fn(|_| vec![0; groups]),
            barrier_flags: vec![0; groups],
            sequence: 0,
            global_events: 0,
            local_format,
            local: ShadowMemory::new(
                &analysis.targets.all[1],
                local_format,
                Contents::Zeros,
                Shard::default(),
                groups,
                CHUNK,
            ),
            local_log: Default::default(),
            logs: (0..shards).map(|_| Log::default()).collect(),
            first_packs: vec![0; shards],
            pack: 0,
            vector_clocks: (analysis.clocked_memories != 0)
                .then(|| VectorClockObserver::new(checker, run, &lanes)),
            lanes,
        }
    }

    /// Whether packs may wait for each other or take turns, so that their logs cannot wait to be checked in pack order.
    fn checks_eagerly(&self) -> bool {
        self.checker.analysis.may_spin || self.checker.analysis.interleaves_packs || self.run.code.is_stepped
    }

    /// Makes a group's earlier accesses to local memory stale.
    fn next_local_generation(&mut self, group: usize) {
        let (stamp, format) = (&mut self.stamps[1][group], &self.local_format);
        *stamp =
            stamp.wrapping_add(format.generation) & if format.is_wide { u64::MAX } else { u32::MAX.into() };
        if *stamp == 0 {
            *stamp = format.generation;
            self.local.clear_group(group);
        }
    }

    /// Logs the access of some lanes, as that of the site with a number.
    fn log(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>, lanes: Mask, number: u32) {
        let Some(lane) = lanes.lanes().next() else { return };
        let (checker, code, is_local) =
            (self.checker, access.code, access.region.space == AddressSpace::Local);
        let (format, targets) = (&checker.format, &checker.analysis.targets);
        let region = machine.registers.get(code.region, lane) as u32;
        let mut event = Event {
            sequence: self.sequence,
            site: number,
            region,
            target: targets.number_of(self.run, region),
            width: 1,
            end: 0,
        };
        self.sequence += 1;
        let target = &targets.all[usize::from(is_local)][event.target as usize];
        let (site, is_copy) =
            (&checker.analysis.sites[number as usize], code.access.kind == AccessKind::GroupCopy);
        let is_quad = !is_copy && target.is_in_quads(code, access.region);
        event.width = if is_quad { QUAD as u8 } else { 1 };
        let mixed_parts = self.mixed_parts.as_deref().filter(|_| !is_local);
        let recording = Recording {
            registers: &machine.registers,
            code,
            bytes: site.bytes,
            has_values: site.class == AccessClass::Write && site.load.is_none(),
            is_read: site.class != AccessClass::Write,
            stamps: &self.stamps[if access.region.image.is_some() { 2 } else { is_local.into() }],
            site: format.site.of(number.into()) | if is_copy { format.item.mask } else { 0 },
            step: if is_copy { 0 } else { format.item.of(1) },
            origin: access.region.address - target.address,
            group_stride: if is_local { target.cells() as u32 } else { 0 },
            shift: target.shift + event.width.ilog2(),
            is_quad,
            has_mixed_parts: mixed_parts.is_some(),
        };
        let logs = if is_local { &mut self.local_log[..] } else { &mut self.logs[..] };
        recording.add(mixed_parts.unwrap_or(self.lanes.parts(machine.batch)), &lanes, logs);
        logs.iter_mut().for_each(|log| log.close(event));
        if is_local {
            return self.local.drain(checker, &mut self.local_log[0]);
        }
        if checker.analysis.interleaves_packs {
            self.global_events += 1;
            return self.submit(
                0..if self.global_events.is_multiple_of(EVENTS_IN_TURN) { self.logs.len() } else { 0 },
            );
        }
        for shard in 0..self.logs.len() {
            if self.logs[shard].bytes() > LOG_BYTES {
                self.submit(shard..shard + 1);
            }
        }
    }

    /// Hands over the logs of some shards. It waits only when all are queued, since others may be waiting for them.
    fn submit(&mut self, which: Range<usize>) {
        let (checker, is_eager) = (self.checker, self.checks_eagerly());
        let Some(shards) = &checker.shards else { return };
        let submit = |shard: usize| {
            let first = std::mem::replace(&mut self.first_packs[shard], self.pack);
            let (packs, log) = (if is_eager { 0..0 } else { first..self.pack }, &mut self.logs[shard]);
            if packs.is_empty() && log.events.is_empty() {
                return None;
            }
            Some((shard, shards.submit(checker, shard, packs, log)?))
        };
        let held_up: SmallVec<[_; 2]> = which.filter_map(submit).collect();
        held_up.into_iter().for_each(|(shard, ticket)| shards.wait_for(checker, shard, ticket));
    }
}

impl PackObserver for RaceObserver<'_> {
    fn start(&mut self, machine: &Machine<'_>) {
        let (checker, [width, height, _]) = (self.checker, self.run.range.groups());
        let pack =
            checker.number_of(self.run, machine.groups.first / machine.code.layout.groups_per_pack as u64);
        if pack != self.pack {
            self.submit(0..self.logs.len());
            self.first_packs.fill(pack);
        }
        (self.pack, self.sequence, self.global_events) = (pack, 0, 0);
        let mut within = machine.groups.first_id;
        for group in 0..machine.groups.count {
            let [x, y, z] = [0, 1, 2].map(|axis| u64::from(self.run.first_group[axis] + within[axis]));
            let id = x + width * (y + height * z) + 1;
            within = self.run.id_after(within);
            if let Some(shards) = &checker.shards {
                let format = &shards.format;
                let interval = if format.group > format.interval { format.interval } else { 0 };
                let stamp = shards.generation.first | (id * format.group) | interval;
                (self.stamps[0][group], self.stamps[2][group]) = (stamp, stamp);
            }
            (self.local.groups[group], self.barrier_flags[group]) = (checker.format.group.of(id), 0);
            self.next_local_generation(group);
        }
        self.vector_clocks.iter_mut().for_each(|clocks| clocks.start(&self.local.groups));
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let analysis = &self.checker.analysis;
        let Some(number) =
            analysis.site_of(self.run, access.code.index).filter(|_| is_checked(access.region))
        else {
            return;
        };
        let (can_race, memory) = (analysis.sites[number as usize].can_race, memory_of(access.region));
        let atomic = if let Action::Atomic(atomic) = &access.code.action { Some(atomic) } else { None };
        let is_clocked = can_race && analysis.clocked_memories & memory != 0;
        if let Some(clocks) = self.vector_clocks.as_mut().filter(|_| is_clocked || atomic.is_some()) {
            clocks.access(machine, &self.lanes, access, number, is_clocked);
        }
        if !can_race || analysis.logged_memories & memory == 0 {
            return;
        }
        match atomic.filter(|it| it.op == AtomicOp::CompareExchange) {
            None => self.log(machine, access, access.lanes, number),
            Some(swap) => {
                let failed: Mask =
                    access.lanes.lanes().filter(|&lane| has_failed(machine, swap, lane)).collect();
                self.log(machine, access, access.lanes - failed, number);
                self.log(machine, access, failed, number + 1);
            }
        }
    }

    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        if collective.op == CollectiveOp::Barrier(Collective::WorkGroup) {
            // Groups that share a batch need not agree even on a barrier's flags.
            for (flags, lanes) in machine.registers.by_value(collective.operands[0], machine.active) {
                self.lanes
                    .for_each_group(machine.batch, lanes, |group| self.barrier_flags[group] |= flags as u32);
            }
        }
        self.vector_clocks.iter_mut().for_each(|clocks| clocks.collective(machine, collective));
    }

    fn barrier_complete(&mut self, machine: &Machine<'_>) {
        for group in 0..machine.groups.count {
            let flags = std::mem::take(&mut self.barrier_flags[group]);
            if flags & fence::LOCAL != 0 {
                self.next_local_generation(group);
            }
            let Some(format) = self.checker.shards.as_ref().map(|it| &it.format) else { continue };
            for (memory, flag) in [(0, fence::GLOBAL), (2, fence::IMAGE)] {
                if flags & flag != 0 && !format.is_saturated(self.stamps[memory][group]) {
                    self.stamps[memory][group] += format.interval;
                }
            }
        }
        self.vector_clocks.iter_mut().for_each(|clocks| clocks.barrier_complete(&self.lanes));
    }

    fn sub_group_barrier_complete(&mut self, machine: &Machine<'_>) {
        self.vector_clocks
            .iter_mut()
            .for_each(|clocks| clocks.sub_group_barrier_complete(machine, &self.lanes));
    }

    fn fence(&mut self, machine: &Machine<'_>, fence: &FenceCode) {
        self.vector_clocks.iter_mut().for_each(|clocks| clocks.fence(machine, &self.lanes, fence));
    }

    fn end(&mut self, _: &Machine<'_>) {
        self.pack += 1;
        if self.checks_eagerly() {
            self.submit(0..self.logs.len());
        }
    }
}

impl Drop for RaceObserver<'_> {
    fn drop(&mut self) {
        self.submit(0..self.logs.len());
        if self.local.has_shared_writes() {
            self.checker.has_shared_local_writes.store(true, Ordering::Relaxed);
        }
        let clocked = self.vector_clocks.as_mut().map(VectorClockObserver::take_local_conflicts);
        let all = [std::mem::take(&mut self.local.conflicts), clocked.unwrap_or_default()];
        for conflicts in all.into_iter().filter(|it| !it.is_empty()) {
            lock(&self.checker.local).merge(&self.checker.format, conflicts);
        }
    }
}
