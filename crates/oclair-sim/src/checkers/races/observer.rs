//! Observes one pack: tracks each work-item's epoch, logs its accesses, and applies release and acquire.

use std::sync::atomic::Ordering;

use oclair_ir::{AddressSpace, Collective, fence, memory_order};
use oclair_mir::ssa::{AccessKind, CollectiveOp, ValueKind};

use super::epoch::Epoch;
use super::happens_before::Time;
use super::local_filter::LocalFilter;
use super::log::Log;
use super::shadow::{ChunkAccess, ShadowMemory};
use super::static_analysis::{AccessSite, is_checked};
use super::{RaceChecker, lock};
use crate::checkers::access_class::AccessClass;
use crate::interpreter::access::{Index, Offsets, Pattern};
use crate::interpreter::code::{AccessCode, Action, CollectiveCode};
use crate::interpreter::lanes::vectorised;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, Mask, SetBits};
use crate::interpreter::observe::{AccessEvent, PackObserver};
use crate::interpreter::registers::Operand;
use crate::interpreter::run::Run;

/// The fence flags of global and local memory. Arrays of two are in this order.
const SPACES: [u32; 2] = [fence::GLOBAL, fence::LOCAL];

/// In a pack's shadow memory, the local memory of group `g` starts at `g << GROUP_SHIFT`.
pub const GROUP_SHIFT: u32 = 30;

pub struct RaceObserver<'a> {
    checker: &'a RaceChecker<'a>,
    run: &'a Run<'a>,
    /// The number of the pack among those of the launch.
    pack: u64,
    /// The group and the work-item in each lane of each batch.
    lane_ids: Vec<(usize, usize)>,
    /// For each address space and each lane, the epoch of its next access, without the site.
    epochs: [Vec<Epoch>; 2],
    clock: u64,
    local: ShadowMemory<true>,
    /// For global and local memory.
    logs: [Log; 2],
    filter: LocalFilter<'a>,
    /// The set of classes in the local log, while that log holds a whole barrier interval and so can be
    /// filtered. With `None`, each access goes straight to shadow memory.
    buffered_classes: Option<u8>,
    /// How many batches have passed the current barrier on local memory. `None` if only part of a batch did.
    batches_past: Option<usize>,
    /// The time up to which each lane has acquired.
    acquired: Vec<Time>,
    /// For each group, as of its last barrier: the time up to which it has acquired, and the epochs that its
    /// next atomic write releases.
    groups: Vec<(Time, Vec<[Epoch; 2]>)>,
    /// The time of the last barrier, at which a group acquires all that its own work-items had released.
    last_barrier: Time,
}

impl RaceChecker<'_> {
    /// Whether a sub-group barrier orders two accesses of one group. A saturated counter counts as ordering
    /// them.
    pub(super) fn is_ordered_in_group(&self, old: Epoch, new: Epoch) -> bool {
        let format = &self.format;
        let sub_group = |epoch| format.item.get(epoch) / u64::from(self.runs[0].code.key.mir.sub_group_size);
        let has_advanced = format.clock.get(old) < format.clock.get(new) || format.clock.is_saturated(new);
        format.are_in_same_group(old, new)
            && (format.interval.is_saturated(new)
                || self.analysis.has_sub_group_barriers && has_advanced && sub_group(old) == sub_group(new))
    }
}

impl<'a> RaceObserver<'a> {
    pub fn new(checker: &'a RaceChecker<'a>, run: &'a Run<'a>) -> Self {
        let layout = &run.code.layout;
        let ids_in = |batch| (0..layout.lanes).map(move |lane| layout.locate(batch, lane));
        let lane_ids: Vec<_> = (0..layout.batches_per_pack).flat_map(ids_in).collect();
        let (epochs, acquired) = ([(); 2].map(|()| vec![0; lane_ids.len()]), vec![0; lane_ids.len()]);
        let groups = vec![Default::default(); layout.groups_per_pack];
        Self {
            checker,
            run,
            pack: 0,
            lane_ids,
            epochs,
            clock: 0,
            local: ShadowMemory::default(),
            logs: Default::default(),
            filter: LocalFilter::new(checker, run),
            buffered_classes: None,
            batches_past: None,
            acquired,
            groups,
            last_barrier: 0,
        }
    }

    /// Whether packs may wait for each other, so that their logs cannot wait to be checked in pack order.
    fn checks_eagerly(&self) -> bool {
        self.checker.analysis.has_release_acquire
            || self.checker.analysis.may_spin
            || self.run.code.is_stepped
    }

    /// `lanes` holds, for each address space, the lanes whose fence applies to it.
    fn pass_fence(&mut self, machine: &Machine<'_>, lanes: [Mask; 2]) {
        self.clock += 1;
        for (epochs, lanes) in self.epochs.iter_mut().zip(lanes) {
            for position in positions(machine, lanes) {
                epochs[position] = self.checker.format.clock.with(epochs[position], self.clock);
            }
        }
    }

    fn pass_barrier(&mut self, machine: &Machine<'_>, lanes: [Mask; 2]) {
        let (interval, width) = (self.checker.format.interval, machine.code.layout.lanes);
        let next =
            |epoch: Epoch| epoch + if epoch & interval.mask == interval.mask { 0 } else { interval.of(1) };
        for (epochs, lanes) in self.epochs.iter_mut().zip(lanes) {
            if lanes == machine.starting_lanes {
                let epochs = &mut epochs[machine.batch * width..][..width];
                vectorised(
                    #[inline(always)]
                    || epochs.iter_mut().for_each(|epoch| *epoch = next(*epoch)),
                );
            } else {
                positions(machine, lanes).for_each(|position| epochs[position] = next(epochs[position]));
            }
        }
        if !lanes[1].is_empty() {
            self.batches_past =
                self.batches_past.filter(|_| lanes[1] == machine.starting_lanes).map(|batches| batches + 1);
        }
    }

    #[inline(always)]
    fn add_chunks<I: Index>(
        &mut self,
        machine: &Machine<'_>,
        access: &AccessEvent<'_>,
        site: &AccessSite,
        number: Epoch,
    ) {
        let (code, format) = (access.code, self.checker.format);
        let offsets = Offsets::<I>::new(&code.offset, &machine.registers);
        // Neighbouring lanes usually access neighbouring elements, or the same member of each.
        let stride = u16::try_from(offsets.scale().max(site.bytes as u64)).ok();
        let ramp = stride.and_then(|stride| offsets.ramp(stride.into()));
        let space = usize::from(access.region.space == AddressSpace::Local);
        let is_copy = code.access.kind == AccessKind::GroupCopy;
        let number = if is_copy { number | format.item.mask } else { number };
        let chunks = access.lanes.chunks();
        let Some(chunk) = chunks.clone().next().filter(|_| space == 1 || self.checker.analysis.checks_global)
        else {
            return;
        };
        let region = machine
            .registers
            .get(code.region, chunk * CHUNK + access.lanes.0[chunk].trailing_zeros() as usize)
            as u32;
        let may_coalesce = !is_copy && !self.checker.analysis.needs_clocks();
        for chunk in chunks {
            let (lanes, first) =
                (access.lanes.0[chunk], machine.batch * machine.code.layout.lanes + chunk * CHUNK);
            let origin = |this: &Self, position: usize| {
                access.region.address + (((space * this.lane_ids[position].0) as u64) << GROUP_SHIFT)
            };
            let epochs = self.epochs[space].get(first..first + CHUNK);
            let Some(epochs) =
                epochs.filter(|it| may_coalesce && format.are_in_same_interval(it[0], it[CHUNK - 1]))
            else {
                for lane in SetBits(lanes) {
                    let (position, lane) = (first + lane, chunk * CHUNK + lane);
                    let address = origin(self, position).wrapping_add(offsets.of_lane(lane));
                    let log = &mut self.logs[space];
                    log.entries.push(ChunkAccess {
                        epoch: self.epochs[space][position] | number,
                        region,
                        lanes: 1,
                        stride: 0,
                    });
                    log.addresses.push(address);
                    if site.class == AccessClass::Write {
                        stored_bytes(machine, code, lane, 1, &mut log.values);
                    }
                    if self.checker.analysis.has_release_acquire {
                        self.check_with_acquired(position, space == 1);
                    }
                }
                continue;
            };
            let (mut entry, origin) =
                (ChunkAccess { epoch: epochs[0] | number, region, lanes, stride: 0 }, origin(self, first));
            let log = &mut self.logs[space];
            match offsets.pattern_in(chunk, lanes, ramp.as_ref()) {
                Pattern::Contiguous(offset) if lanes.count_ones() > 2 => {
                    entry.stride = stride.unwrap_or(0);
                    log.addresses.push(origin.wrapping_add(offset));
                }
                // Two lanes reveal any race that more lanes would.
                Pattern::Uniform(offset) if site.class != AccessClass::Write => {
                    entry.lanes = SetBits(lanes).take(2).fold(0, |two, lane| two | 1 << lane);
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
        self.logs[1].drain_into(&mut self.local, checker, &|old, new| checker.is_ordered_in_group(old, new));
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

    /// Checks a lane's access, taking into account what the lane has acquired.
    fn check_with_acquired(&mut self, position: usize, is_local: bool) {
        let (checker, acquired) =
            (self.checker, self.acquired[position].max(self.groups[self.lane_ids[position].0].0));
        let is_ordered = |old, new| {
            let acquired = if checker.format.are_in_same_group(old, new) {
                acquired.max(self.last_barrier)
            } else {
                acquired
            };
            checker.is_ordered_in_group(old, new)
                || lock(&checker.sync_clocks).happens_before(checker, is_local, old, acquired)
        };
        match &mut self.logs {
            [_, local] if is_local => local.drain_into(&mut self.local, checker, &is_ordered),
            [global, _] => checker.check_now(global, &is_ordered),
        }
    }

    /// Makes each lane of an atomic access acquire from its location, and then release to it.
    fn synchronise(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>, order: impl Fn(usize) -> u32) {
        let (code, format) = (access.code, &self.checker.format);
        for lane in access.lanes.lanes() {
            let position = machine.batch * machine.code.layout.lanes + lane;
            if code.action.writes() && order(lane) >= memory_order::RELEASE {
                self.pass_fence(machine, [Mask::from_iter([lane]); 2]);
            }
            let owner = if access.region.space == AddressSpace::Local {
                format.group.get(self.epochs[0][position])
            } else {
                0
            };
            let location = (owner, access.region.address + code.offset.of_lane(&machine.registers, lane));
            let mut sync_clocks = lock(&self.checker.sync_clocks);
            if code.info.is_result_used {
                self.acquired[position] = self.acquired[position].max(sync_clocks.acquire(location));
            }
            if code.action.writes() {
                let own =
                    (self.epochs.each_ref().map(|epochs| epochs[position]), sync_clocks.write(location));
                let fenced = self.groups[self.lane_ids[position].0].1.drain(..);
                for ([global, local], time) in fenced.map(|epochs| (epochs, self.last_barrier)).chain([own]) {
                    sync_clocks.release(format, false, global, time);
                    sync_clocks.release(format, true, local, time);
                }
            }
        }
    }

    fn check_log(&mut self) {
        match self.checks_eagerly() {
            true => self
                .checker
                .check_now(&mut self.logs[0], &|old, new| self.checker.is_ordered_in_group(old, new)),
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

fn positions(machine: &Machine<'_>, lanes: Mask) -> impl Iterator<Item = usize> + use<> {
    let first = machine.batch * machine.code.layout.lanes;
    lanes.lanes().map(move |lane| first + lane)
}

/// The active lanes whose value passes a test. Groups that share a batch need not agree even on a barrier's flags.
fn lanes_where(machine: &Machine<'_>, operand: Operand, holds: impl Fn(u32) -> bool) -> Mask {
    let chosen =
        machine.registers.by_value(operand, machine.active).filter(|&(value, _)| holds(value as u32));
    chosen.fold(Mask::NONE, |all, (_, lanes)| all | lanes)
}

/// For each space, the active lanes whose flags name it.
fn lanes_naming(machine: &Machine<'_>, flags: Operand) -> [Mask; 2] {
    SPACES.map(|space| lanes_where(machine, flags, |flags| flags & space != 0))
}

impl PackObserver for RaceObserver<'_> {
    fn start(&mut self, machine: &Machine<'_>) {
        let (format, [width, height, _]) = (&self.checker.format, self.run.range.groups());
        let pack = machine.groups.first / machine.code.layout.groups_per_pack as u64;
        self.pack = self.checker.number_of(self.run, pack);
        let [global, local] = &mut self.epochs;
        for (group, epochs) in
            global.chunks_mut(machine.code.layout.group_stride).take(machine.groups.count).enumerate()
        {
            let [x, y, z] = machine.group_id(group).map(u64::from);
            let (mut epoch, step) = (format.group.of(x + width * (y + height * z) + 1), format.item.of(1));
            for slot in epochs {
                (*slot, epoch) = (epoch, epoch.wrapping_add(step));
            }
        }
        local.copy_from_slice(global);
        self.clock = 0;
        self.batches_past = Some(0);
        self.flush_local();
        if self.checker.analysis.has_release_acquire {
            self.acquired.fill(0);
            self.groups.fill_with(Default::default);
        }
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let analysis = &self.checker.analysis;
        let Some(number) =
            analysis.site_of(self.run, access.code.index).filter(|_| is_checked(access.region))
        else {
            return;
        };
        let (site, number) = (&analysis.sites[number as usize], self.checker.format.site.of(number.into()));
        vectorised(
            #[inline(always)]
            || match (site.can_race, access.code.offset.has_wide_lanes()) {
                (false, _) => {}
                (true, true) => self.add_chunks::<u64>(machine, access, site, number),
                (true, false) => self.add_chunks::<u32>(machine, access, site, number),
            },
        );
        if let (true, Action::Atomic(atomic)) = (analysis.has_release_acquire, &access.code.action) {
            self.synchronise(machine, access, |lane| machine.registers.get(atomic.order(), lane) as u32);
        }
        if self.logs[0].is_long() {
            self.check_log();
        }
    }

    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        let lanes = match collective.op {
            CollectiveOp::Barrier(_) => lanes_naming(machine, collective.operands[0]),
            // Implementations differ on what a wait orders, so it is taken to order everything.
            CollectiveOp::WaitEvent => [machine.active; 2],
            CollectiveOp::AsyncCopy => return,
        };
        let is_of_sub_group = collective.op == CollectiveOp::Barrier(Collective::SubGroup);
        if is_of_sub_group {
            self.pass_fence(machine, lanes);
        } else {
            self.pass_barrier(machine, lanes);
        }
        if self.checker.analysis.has_release_acquire {
            for (lane, position) in machine.active.lanes().zip(positions(machine, machine.active)) {
                let (group, item) = self.lane_ids[position];
                let (acquired, fenced) = &mut self.groups[group];
                *acquired = self.acquired[position].max(*acquired);
                fenced.resize(fenced.len().max(item + 1), [0; 2]);
                // A work-group barrier on an address space subsumes its work-items' own fences on it.
                fenced[item] = [0, 1].map(|space| match self.epochs[space][position] {
                    epoch if is_of_sub_group || !lanes[space].contains(lane) => epoch,
                    epoch => self.checker.format.clock.with(epoch, 0),
                });
            }
        }
    }

    fn barrier_complete(&mut self, machine: &Machine<'_>) {
        let are_all_past = self.batches_past == Some(machine.code.layout.batches_per_pack);
        self.batches_past = (are_all_past || self.batches_past == Some(0)).then_some(0);
        if are_all_past {
            self.flush_local();
        }
        if self.checker.analysis.has_release_acquire {
            self.last_barrier = lock(&self.checker.sync_clocks).advance();
        }
    }

    fn fence(&mut self, machine: &Machine<'_>, flags: Operand, order: Operand) {
        if !self.checker.analysis.has_release_acquire {
            return;
        }
        let releasing = lanes_where(machine, order, |order| order >= memory_order::RELEASE);
        if !releasing.is_empty() {
            self.pass_fence(machine, lanes_naming(machine, flags).map(|lanes| lanes & releasing));
        }
    }

    fn end(&mut self, _: &Machine<'_>) {
        match self.checks_eagerly() {
            _ if !self.checker.analysis.checks_global => {}
            true => self.check_log(),
            false => self.checker.submit(self.run, self.pack, &mut self.logs[0]),
        }
    }
}

impl Drop for RaceObserver<'_> {
    fn drop(&mut self) {
        self.flush_local();
        let mut all = lock(&self.checker.local);
        self.local.conflicts.drain().for_each(|conflict| all.add(&self.checker.format, conflict));
    }
}
