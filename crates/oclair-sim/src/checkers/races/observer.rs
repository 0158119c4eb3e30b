//! Observes one pack: tracks each work-item's epoch, and logs its accesses or passes them to the vector clocks.

use std::sync::atomic::Ordering;

use oclair_ir::{AddressSpace, AtomicOp, Collective, fence};
use oclair_mir::ssa::{AccessKind, CollectiveOp, ValueKind};

use super::epoch::Epoch;
use super::lanes::{GROUP_SHIFT, PackLanes, has_failed};
use super::local_filter::LocalFilter;
use super::log::Log;
use super::shadow::{ChunkAccess, ShadowMemory};
use super::static_analysis::{is_checked, memory_of};
use super::vector_clocks::VectorClockObserver;
use super::{RaceChecker, lock};
use crate::checkers::access_class::AccessClass;
use crate::interpreter::access::{Index, Offsets, Pattern};
use crate::interpreter::code::{AccessCode, Action, CollectiveCode, FenceCode};
use crate::interpreter::lanes::vectorised;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, Mask, SetBits};
use crate::interpreter::observe::{AccessEvent, PackObserver};
use crate::interpreter::run::Run;

/// The fence flags of the three memories. Arrays of three are in this order.
const MEMORIES: [u32; 3] = [fence::GLOBAL, fence::LOCAL, fence::IMAGE];

pub struct RaceObserver<'a> {
    checker: &'a RaceChecker<'a>,
    run: &'a Run<'a>,
    /// The number of the pack among those of the launch.
    pack: u64,
    lanes: PackLanes,
    /// For each memory and each position, the epoch of the next access, without the site. It is empty for images
    /// unless they are checked.
    epochs: [Vec<Epoch>; 3],
    local: ShadowMemory<true>,
    /// For global memory with the images, and for local memory.
    logs: [Log; 2],
    filter: LocalFilter<'a>,
    /// The set of classes in the local log, while that log holds a whole barrier interval and so can be
    /// filtered. With `None`, each access goes straight to shadow memory.
    buffered_classes: Option<u8>,
    /// How many batches have passed the current barrier on local memory. `None` if only part of a batch did.
    batches_past: Option<usize>,
    vector_clocks: Option<VectorClockObserver<'a>>,
}

impl<'a> RaceObserver<'a> {
    pub fn new(checker: &'a RaceChecker<'a>, run: &'a Run<'a>) -> Self {
        let (lanes, analysis) = (PackLanes::new(&run.code.layout), &checker.analysis);
        let is_needed = |memory| memory != fence::IMAGE || analysis.logged_memories & memory != 0;
        Self {
            checker,
            run,
            pack: 0,
            epochs: MEMORIES.map(|memory| vec![0; if is_needed(memory) { lanes.len() } else { 0 }]),
            local: ShadowMemory::default(),
            logs: Default::default(),
            filter: LocalFilter::new(checker, run),
            buffered_classes: None,
            batches_past: None,
            vector_clocks: (analysis.clocked_memories != 0)
                .then(|| VectorClockObserver::new(checker, run, &lanes)),
            lanes,
        }
    }

    /// Whether packs may wait for each other or take turns, so that their logs cannot wait to be checked in pack order.
    fn checks_eagerly(&self) -> bool {
        self.checker.analysis.may_spin || self.checker.analysis.interleaves_packs || self.run.code.is_stepped
    }

    fn pass_barrier(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        let (interval, width) = (self.checker.format.interval, machine.code.layout.lanes);
        let next =
            |epoch: Epoch| epoch + if epoch & interval.mask == interval.mask { 0 } else { interval.of(1) };
        for (epochs, memory) in self.epochs.iter_mut().zip(MEMORIES).filter(|(epochs, _)| !epochs.is_empty())
        {
            // Groups that share a batch need not agree even on a barrier's flags.
            let flags = machine.registers.by_value(collective.operands[0], machine.active);
            let lanes =
                flags.filter(|it| it.0 as u32 & memory != 0).fold(Mask::NONE, |all, (_, lanes)| all | lanes);
            let epochs = &mut epochs[machine.batch * width..][..width];
            if lanes == machine.starting_lanes {
                vectorised(
                    #[inline(always)]
                    || epochs.iter_mut().for_each(|epoch| *epoch = next(*epoch)),
                );
            } else {
                lanes.lanes().for_each(|lane| epochs[lane] = next(epochs[lane]));
            }
            if memory == fence::LOCAL && !lanes.is_empty() {
                self.batches_past =
                    self.batches_past.filter(|_| lanes == machine.starting_lanes).map(|batches| batches + 1);
            }
        }
    }

    /// Logs the access of some lanes, as that of the site with a number.
    fn log(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>, number: u32) {
        vectorised(
            #[inline(always)]
            || match access.code.offset.has_wide_lanes() {
                true => self.add_chunks::<u64>(machine, access, number),
                false => self.add_chunks::<u32>(machine, access, number),
            },
        );
    }

    #[inline(always)]
    fn add_chunks<I: Index>(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>, number: u32) {
        let (code, format) = (access.code, self.checker.format);
        let (site, number) = (&self.checker.analysis.sites[number as usize], format.site.of(number.into()));
        let offsets = Offsets::<I>::new(&code.offset, &machine.registers);
        // Neighbouring lanes usually access neighbouring elements, or the same member of each.
        let stride = u16::try_from(offsets.scale().max(site.bytes as u64)).ok();
        let ramp = stride.and_then(|stride| offsets.ramp(stride.into()));
        let space = usize::from(access.region.space == AddressSpace::Local);
        let memory = if access.region.image.is_some() { 2 } else { space };
        let is_copy = code.access.kind == AccessKind::GroupCopy;
        let number = if is_copy { number | format.item.mask } else { number };
        let chunks = access.lanes.chunks();
        // A copy can race only with what its group has done since the last barrier.
        let is_harmless = is_copy && space == 1 && self.buffered_classes == Some(0);
        let Some(chunk) = chunks.clone().next().filter(|_| !is_harmless) else { return };
        let region = machine
            .registers
            .get(code.region, chunk * CHUNK + access.lanes.0[chunk].trailing_zeros() as usize)
            as u32;
        for chunk in chunks {
            let (lanes, first) =
                (access.lanes.0[chunk], machine.batch * machine.code.layout.lanes + chunk * CHUNK);
            let origin = |this: &Self, position: usize| {
                access.region.address + (((space * this.lanes.group(position)) as u64) << GROUP_SHIFT)
            };
            // The lanes of a machine have passed the same barriers, but the chunk's other lanes may be in another machine.
            let (lowest, epochs) =
                (lanes.trailing_zeros() as usize % CHUNK, self.epochs[memory].get(first..first + CHUNK));
            let Some(epoch) = (epochs
                .filter(|it| !is_copy && format.are_in_same_group(it[0], it[CHUNK - 1])))
            .map(|epochs| epochs[lowest] - format.item.of(lowest as u64)) else {
                for lane in SetBits(lanes) {
                    let (position, lane) = (first + lane, chunk * CHUNK + lane);
                    let address = origin(self, position).wrapping_add(offsets.of_lane(lane));
                    let log = &mut self.logs[space];
                    log.entries.push(ChunkAccess {
                        epoch: self.epochs[memory][position] | number,
                        region,
                        lanes: 1,
                        stride: 0,
                    });
                    log.addresses.push(address);
                    if site.class == AccessClass::Write {
                        stored_bytes(machine, code, lane, 1, &mut log.values);
                    }
                }
                continue;
            };
            let (mut entry, origin) =
                (ChunkAccess { epoch: epoch | number, region, lanes, stride: 0 }, origin(self, first));
            let log = &mut self.logs[space];
            match offsets.pattern_in(chunk, lanes, ramp.as_ref()) {
                Pattern::Contiguous(offset) if lanes.count_ones() > 2 => {
                    entry.stride = stride.unwrap_or(0);
                    log.addresses.push(origin.wrapping_add(offset));
                }
                // The outermost two lanes reveal any race that more lanes would.
                Pattern::Uniform(offset) if site.class != AccessClass::Write => {
                    entry.lanes = 1 << lowest | 1 << lanes.ilog2();
                    SetBits(entry.lanes).for_each(|_| log.addresses.push(origin.wrapping_add(offset)));
                }
                _ => extend_with(&mut log.addresses, offsets.of_chunk(chunk, origin), lanes),
            }
            log.entries.push(entry);
            if site.class == AccessClass::Write {
                stored_bytes(machine, code, chunk * CHUNK, lanes, &mut log.values);
            }
        }
        if space == 1 {
            self.buffered_classes = self
                .buffered_classes
                .filter(|_| !self.logs[1].is_long())
                .map(|classes| classes | site.class.bits());
            if self.buffered_classes.is_none() {
                self.check_local();
            }
        }
    }

    fn check_local(&mut self) {
        let checker = self.checker;
        if !self.logs[1].entries.is_empty() && !checker.has_used_local_shadow.load(Ordering::Relaxed) {
            checker.has_used_local_shadow.store(true, Ordering::Relaxed);
        }
        self.logs[1].drain_into(&mut self.local, checker);
    }

    /// Checks and drops the logged accesses to local memory, at a point where no later access can race with
    /// them.
    fn flush_local(&mut self) {
        match self.buffered_classes {
            Some(classes) if self.filter.is_race_free(&self.logs[1], classes) => self.logs[1].clear(),
            _ => self.check_local(),
        }
        self.buffered_classes = self.checker.analysis.uses_filter.then_some(0);
    }

    fn check_log(&mut self) {
        match self.checks_eagerly() {
            true => self.checker.check_now(&mut self.logs[0]),
            false => self.checker.check_in_order(self.run, self.pack, &mut self.logs[0]),
        }
    }
}

/// Moves the values of some lanes to the front, without an unpredictable branch.
#[inline(always)]
fn compact<T: Copy>(mut values: [T; CHUNK], lanes: u16) -> [T; CHUNK] {
    if lanes & lanes.wrapping_add(1) != 0 {
        let mut next = 0;
        for lane in 0..CHUNK {
            values[next % CHUNK] = values[lane];
            next += usize::from(lanes >> lane & 1);
        }
    }
    values
}

#[inline(always)]
fn extend_with(addresses: &mut Vec<u64>, all: [u64; CHUNK], lanes: u16) {
    addresses.extend_from_slice(&compact(all, lanes));
    addresses.truncate(addresses.len() - lanes.count_zeros() as usize);
}

/// Appends what each of some lanes stores; they are counted from `first`.
#[inline(always)]
fn stored_bytes(machine: &Machine<'_>, code: &AccessCode, first: usize, lanes: u16, bytes: &mut Vec<u8>) {
    if let (true, [component], 4, 2..) = (code.is_varying, &code.components[..], code.access.size, lanes) {
        let words = machine.registers.view(ValueKind::Bits32, component.register).chunk::<u32>(first / CHUNK);
        bytes.extend_from_slice(bytemuck::cast_slice(&compact(words, lanes)));
        return bytes.truncate(bytes.len() - 4 * lanes.count_zeros() as usize);
    }
    for lane in SetBits(lanes).map(|k| first + k) {
        for component in &code.components {
            let end = bytes.len() + usize::from(code.access.size);
            bytes.extend_from_slice(&machine.registers.get(code.operand_of(component), lane).to_le_bytes());
            bytes.truncate(end);
        }
    }
}

impl PackObserver for RaceObserver<'_> {
    fn start(&mut self, machine: &Machine<'_>) {
        let (format, [width, height, _]) = (&self.checker.format, self.run.range.groups());
        let pack = machine.groups.first / machine.code.layout.groups_per_pack as u64;
        self.pack = self.checker.number_of(self.run, pack);
        let [global, local, images] = &mut self.epochs;
        for (group, epochs) in
            global.chunks_mut(machine.code.layout.group_stride).take(machine.groups.count).enumerate()
        {
            let [x, y, z] = machine.group_id(group).map(u64::from);
            let first = format.group.of(x + width * (y + height * z) + 1) | format.interval.of(1);
            let (mut epoch, step) = (first, format.item.of(1));
            for slot in epochs {
                (*slot, epoch) = (epoch, epoch.wrapping_add(step));
            }
        }
        local.copy_from_slice(global);
        if !images.is_empty() {
            images.copy_from_slice(global);
        }
        self.vector_clocks.iter_mut().for_each(|clocks| clocks.start(global));
        self.batches_past = Some(0);
        self.flush_local();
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
            None => self.log(machine, access, number),
            Some(swap) => {
                let failed: Mask =
                    access.lanes.lanes().filter(|&lane| has_failed(machine, swap, lane)).collect();
                self.log(machine, &AccessEvent { lanes: access.lanes - failed, ..*access }, number);
                self.log(machine, &AccessEvent { lanes: failed, ..*access }, number + 1);
            }
        }
        if self.logs[0].is_long() {
            self.check_log();
        }
    }

    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        if collective.op == CollectiveOp::Barrier(Collective::WorkGroup) {
            self.pass_barrier(machine, collective);
        }
        self.vector_clocks.iter_mut().for_each(|clocks| clocks.collective(machine, &self.lanes, collective));
    }

    fn barrier_complete(&mut self, machine: &Machine<'_>) {
        let are_all_past = self.batches_past == Some(machine.code.layout.batches_per_pack);
        self.batches_past = (are_all_past || self.batches_past == Some(0)).then_some(0);
        if are_all_past {
            self.flush_local();
        }
        self.vector_clocks.iter_mut().for_each(VectorClockObserver::barrier_complete);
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
        match self.checks_eagerly() {
            _ if !self.checker.analysis.logs_global() => {}
            true => self.check_log(),
            false => self.checker.submit(self.run, self.pack, &mut self.logs[0]),
        }
    }
}

impl Drop for RaceObserver<'_> {
    fn drop(&mut self) {
        self.flush_local();
        let mut all = lock(&self.checker.local);
        all.merge(&self.checker.format, std::mem::take(&mut self.local.conflicts));
        self.vector_clocks
            .iter_mut()
            .for_each(|clocks| all.merge(&self.checker.format, clocks.take_local_conflicts()));
    }
}
