//! The general race check, for a memory that work-group barriers are not the only thing to order.
//!
//! It follows the OpenCL memory model with [vector clocks](clock), one access at a time and in the order in which they
//! happen. A [`relation`] says what each work-item knows of, and the [`history`] has the accesses to compare with.

mod clock;
mod history;
mod relation;
mod versions;

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use oclair_ir::{AddressSpace, AtomicOp, Collective, OutOfMemory, check_headroom, fence};
use oclair_mir::ssa::{AccessKind, CollectiveOp, Order, Scope};
use rustc_hash::FxHashMap;

use self::clock::Time;
pub use self::clock::VectorClock;
use self::history::{History, Verdict, WordAccess};
use self::relation::{Actor, Atomic, Keys, Location, Relation};
use super::conflict::{Cause, Conflict, Conflicts};
use super::epoch::{Epoch, EpochFormat};
use super::lanes::{GROUP_SHIFT, PackLanes, has_failed};
use super::static_analysis::memory_of;
use super::{RaceChecker, lock};
use crate::checkers::access_class::AccessClass;
use crate::interpreter::code::{AccessCode, Action, CollectiveCode, FenceCode};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::Mask;
use crate::interpreter::observe::AccessEvent;
use crate::interpreter::run::Run;
use crate::interpreter::specialisation::BatchLayout;

/// Clocks make too many small allocations to check each. So memory is checked after so many steps of work-items, for the
/// most that those are likely to take.
const STEPS_PER_CHECK: u64 = 4096;
const BYTES_PER_STEP: usize = 4096;

impl RaceChecker<'_> {
    /// Whether the clocks may follow one more step of so many work-items. If not, the launch has been stopped.
    fn has_room_for(&self, steps: usize) -> bool {
        let before = self.clock_steps.fetch_add(steps as u64, Ordering::Relaxed);
        if before % STEPS_PER_CHECK + steps as u64 >= STEPS_PER_CHECK {
            let bytes = steps.max(STEPS_PER_CHECK as usize) * BYTES_PER_STEP;
            check_headroom(bytes).unwrap_or_else(|cause| self.fail(cause));
        }
        self.failure().is_none()
    }
}

/// What is known of the global memory of a launch, or of the local memory of a pack.
pub struct MemoryState {
    history: History,
    locations: FxHashMap<u64, Location>,
    pub conflicts: Conflicts,
}

impl MemoryState {
    pub fn new(format: EpochFormat) -> Self {
        Self {
            history: History::new(format),
            locations: FxHashMap::default(),
            conflicts: Conflicts::default(),
        }
    }
}

/// Follows one pack.
pub struct VectorClockObserver<'a> {
    checker: &'a RaceChecker<'a>,
    global: &'a Mutex<MemoryState>,
    local: MemoryState,
    clocks: PackClocks,
    /// The batches and lanes that wait at a work-group barrier, each with its first operand.
    at_barrier: Vec<(usize, Mask, u32)>,
    /// The positions that wait for copies, and those at a sub-group barrier, each with its first operand.
    at_wait: Vec<usize>,
    at_sub_group_barrier: Vec<(usize, u32)>,
}

/// What the work-items of a pack know of.
struct PackClocks {
    format: EpochFormat,
    /// How many keys each group has.
    keys_per_group: u64,
    group_size: u64,
    relations: Vec<Relation>,
    layout: BatchLayout,
    /// For each position: which of the pack's groups it is in, and which work-item of that it is.
    places: Vec<(u32, u32)>,
    /// The `group` field of the epochs of each group.
    groups: Vec<Epoch>,
    /// For each position, [`Actor::accessed_until`].
    accessed_until: Vec<Time>,
    now: Time,
    /// Whether an access has been made at the time `now`.
    is_now_used: bool,
}

impl PackClocks {
    /// The work-items' keys come first in a group's, so that neighbours share a leaf of the trie.
    #[inline(always)]
    fn keys(&self, epoch: Epoch) -> Keys {
        let (first, item) =
            ((self.format.group.get(epoch) - 1) * self.keys_per_group, self.format.item.get(epoch));
        let group = first + self.group_size;
        let (copies, sub_group) = (group + 1, group + 2 + self.format.sub_group(epoch));
        match self.format.is_copy(epoch) {
            true => Keys { group, sub_group: copies, item: copies, copies },
            false => Keys { group, sub_group, item: first + item, copies },
        }
    }

    /// The epoch of a position's accesses, without the time and the site.
    fn id(&self, position: usize) -> Epoch {
        let (group, item) = self.places[position];
        self.groups[group as usize] | self.format.item.of(item.into())
    }

    #[inline(always)]
    fn actor(&self, position: usize) -> Actor {
        Actor { position, keys: self.keys(self.id(position)), accessed_until: self.accessed_until[position] }
    }

    /// A time that is later than every access so far, and no later than any to come.
    fn tick(&mut self) -> Time {
        if std::mem::take(&mut self.is_now_used) && self.now < self.last_time() {
            self.now += 1;
        }
        self.now
    }

    /// Time stops here, and what happens from then on counts as ordered.
    fn last_time(&self) -> Time {
        self.format.interval.get(u64::MAX).min(Time::MAX.into()) as Time - 1
    }

    /// Whether a relation orders an earlier access by another work-item before the one at a position.
    fn is_known(&self, relation: &Relation, position: usize, old: Epoch, distance: Scope) -> bool {
        let (view, time) = (relation.view(position), self.format.interval.get(old) as Time);
        let is_by_barrier = distance <= Scope::WorkGroup && time < view.barrier
            || distance <= Scope::SubGroup && time < view.sub_group_barrier;
        is_by_barrier
            || time == self.last_time()
            || !view.known.is_empty() && {
                let keys = self.keys(old);
                [keys.item, keys.group, keys.sub_group].into_iter().any(|key| time < view.known.get(key))
            }
    }
}

impl<'a> VectorClockObserver<'a> {
    pub fn new(checker: &'a RaceChecker<'a>, run: &Run<'_>, lanes: &PackLanes) -> Self {
        let (uses, format, positions) = (checker.analysis.synchronisation, checker.format, lanes.len());
        let wanted = [
            (fence::GLOBAL, false),
            (fence::LOCAL, false),
            (fence::IMAGE, false),
            (fence::GLOBAL, true),
            (fence::LOCAL, true),
        ];
        let is_needed = |&(memory, is_legacy): &(u32, bool)| {
            checker.analysis.clocked_memories & memory != 0 && (!is_legacy || uses.has_legacy_atomics)
        };
        let layout = run.code.layout;
        let relation = |(number, (memory, is_legacy))| {
            let groups = (0..positions).map(|position| lanes.locate(position).0);
            Relation::new(number, memory, is_legacy, uses, groups, layout.groups_per_pack)
        };
        let group_size: u64 = run.range.local.iter().product();
        let clocks = PackClocks {
            format,
            keys_per_group: group_size + 2 + group_size.div_ceil(run.code.key.mir.sub_group_size.into()),
            group_size,
            relations: wanted.into_iter().filter(is_needed).enumerate().map(relation).collect(),
            layout,
            places: (0..positions)
                .map(|it| lanes.locate(it))
                .map(|(group, item)| (group as u32, item as u32))
                .collect(),
            groups: Vec::new(),
            accessed_until: vec![0; positions],
            now: 0,
            is_now_used: false,
        };
        Self {
            checker,
            global: &checker.clocked_global,
            local: MemoryState::new(format),
            clocks,
            at_barrier: Vec::new(),
            at_wait: Vec::new(),
            at_sub_group_barrier: Vec::new(),
        }
    }

    /// `groups` has the `group` field of the epochs of each group of the pack.
    pub fn start(&mut self, groups: &[Epoch]) {
        let clocks = &mut self.clocks;
        groups.clone_into(&mut clocks.groups);
        clocks.accessed_until.fill(0);
        (clocks.now, clocks.is_now_used) = (0, false);
        clocks.relations.iter_mut().for_each(Relation::restart);
        self.local.history.clear();
        self.local.locations.clear();
        self.at_barrier.clear();
        self.at_wait.clear();
        self.at_sub_group_barrier.clear();
    }

    /// Checks an access if `is_checked`, and lets it synchronise if it is atomic. `number` is that of its site.
    pub fn access(
        &mut self,
        machine: &Machine<'_>,
        lanes: &PackLanes,
        access: &AccessEvent<'_>,
        number: u32,
        is_checked: bool,
    ) {
        let (code, checker, memory) = (access.code, self.checker, memory_of(access.region));
        let is_local = access.region.space == AddressSpace::Local;
        if !checker.has_room_for(access.lanes.count()) {
            return;
        }
        let mut global;
        let state = if is_local {
            &mut self.local
        } else {
            global = lock(self.global);
            &mut *global
        };
        let synchronises = checker.analysis.synchronises();
        if synchronises && state.locations.try_reserve(access.lanes.count()).is_err() {
            let bytes = 2 * state.locations.len() * size_of::<(u64, Location)>();
            return checker.fail(OutOfMemory { bytes: bytes as u64 });
        }
        let first_location_key =
            machine.run.range.groups().iter().product::<u64>() * self.clocks.keys_per_group;
        if !is_local {
            checker.clocked_lanes.fetch_add(access.lanes.count() as u64, Ordering::Relaxed);
        }
        access.lanes.for_each(|lane| {
            let (registers, position) = (&machine.registers, lanes.position(machine, lane));
            let copy = if is_local { (self.clocks.places[position].0 as u64) << GROUP_SHIFT } else { 0 };
            let address = (access.region.address + copy).wrapping_add(code.offset.of_lane(registers, lane));
            let mut lane_access = LaneAccess {
                lane,
                position,
                address,
                site: number,
                memory,
                scope: Scope::Device,
                ordinal: 0,
            };
            let Action::Atomic(operation) = &code.action else {
                return self.clocks.check(checker, state, machine, code, &lane_access);
            };
            let has_failed = has_failed(machine, operation, lane);
            let atomic = Atomic {
                address,
                memory,
                order: Order::decode(registers.get(operation.order.operand, lane) as u32, has_failed),
                scope: Scope::decode(registers.get(operation.scope.operand, lane) as u32)
                    .min(Scope::of_memory(is_local)),
                reads: operation.op != AtomicOp::Store,
                is_result_used: code.info.is_result_used,
                can_race: is_checked,
            };
            let writes = synchronises && code.action.writes() && !has_failed;
            if let Some(location) = state.locations.get(&address).filter(|_| atomic.reads) {
                let actor = self.clocks.actor(position);
                self.clocks
                    .relations
                    .iter_mut()
                    .for_each(|relation| relation.acquire(&actor, &atomic, location));
            }
            if is_checked {
                let ordinal = if writes {
                    state.locations.get(&address).map_or(1, |it| it.writes.saturating_add(1))
                } else {
                    0
                };
                lane_access = LaneAccess {
                    site: number + u32::from(has_failed),
                    scope: atomic.scope,
                    ordinal,
                    ..lane_access
                };
                self.clocks.check(checker, state, machine, code, &lane_access);
            }
            if writes {
                // The locations of the two address spaces take alternate keys.
                let key = first_location_key + 2 * state.locations.len() as u64 + u64::from(is_local);
                let location =
                    state.locations.entry(address).or_insert_with(|| Location { key, ..Location::default() });
                location.writes = location.writes.saturating_add(1);
                if !atomic.reads {
                    (location.stores, location.released) =
                        (location.stores.wrapping_add(1), Default::default());
                }
                if atomic.order.releases() {
                    self.clocks.tick();
                }
                let actor = self.clocks.actor(position);
                self.clocks
                    .relations
                    .iter_mut()
                    .for_each(|relation| relation.release(&actor, &atomic, location));
            }
        });
    }

    pub fn fence(&mut self, machine: &Machine<'_>, lanes: &PackLanes, fence: &FenceCode) {
        if !self.checker.has_room_for(machine.active.count()) {
            return;
        }
        let now = self.clocks.tick();
        for lane in machine.active.lanes() {
            let [flags, order, scope] = [fence.flags, fence.order, fence.scope]
                .map(|it| machine.registers.get(it.operand, lane) as u32);
            let actor = self.clocks.actor(lanes.position(machine, lane));
            for relation in &mut self.clocks.relations {
                relation.fence(&actor, flags, Order::decode(order, false), Scope::decode(scope), now);
            }
        }
    }

    pub fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        let first = machine.batch * machine.code.layout.lanes;
        let by_operand = machine.registers.by_value(collective.operands[0], machine.active);
        match collective.op {
            CollectiveOp::Barrier(Collective::SubGroup) => {
                self.at_sub_group_barrier.extend(by_operand.flat_map(|(operand, lanes)| {
                    lanes.lanes().map(move |lane| (first + lane, operand as u32))
                }))
            }
            CollectiveOp::Barrier(_) => self
                .at_barrier
                .extend(by_operand.map(|(operand, lanes)| (machine.batch, lanes, operand as u32))),
            // The rest of the group may have yet to make its share of the copies.
            CollectiveOp::WaitEvent => self.at_wait.extend(machine.active.lanes().map(|lane| first + lane)),
            CollectiveOp::AsyncCopy => {}
        }
    }

    pub fn barrier_complete(&mut self, lanes: &PackLanes) {
        // The work-items that share their group's clock take one step together.
        let own_clocks: usize = self.clocks.relations.iter().map(|it| it.exceptions().count()).sum();
        if !self.checker.has_room_for(self.clocks.groups.len() + own_clocks + self.at_wait.len()) {
            return self.at_barrier.clear();
        }
        let (clocks, arrivals) = (&mut self.clocks, &self.at_barrier);
        let now = clocks.tick();
        for position in self.at_wait.drain(..) {
            clocks.relations.iter_mut().for_each(|relation| relation.wait_for_copies(position, now));
        }
        for number in 0..clocks.relations.len() {
            let (relation, mut members) = (&clocks.relations[number], Vec::new());
            for &(batch, arrived, operand) in
                arrivals.iter().filter(|it| relation.is_changed_by_barrier(it.2))
            {
                lanes.for_each_group(batch, arrived, |group| {
                    let keys = clocks.keys(clocks.groups[group]);
                    members.push((Actor { position: lanes.len() + group, keys, accessed_until: 0 }, operand));
                });
                let has_arrived = |position: &usize| {
                    let lane = position.wrapping_sub(batch * clocks.layout.lanes);
                    lane < clocks.layout.lanes && arrived.contains(lane)
                };
                members
                    .extend(relation.exceptions().filter(has_arrived).map(|it| (clocks.actor(it), operand)));
            }
            members.sort_by_key(|(actor, _)| (actor.keys.group, actor.position));
            members.dedup_by_key(|(actor, _)| actor.position);
            for members in members.chunk_by(|a, b| a.0.keys.group == b.0.keys.group) {
                clocks.relations[number].barrier(members, false, now);
            }
        }
        self.at_barrier.clear();
    }

    pub fn sub_group_barrier_complete(&mut self, machine: &Machine<'_>, lanes: &PackLanes) {
        if !self.checker.has_room_for(machine.active.count()) {
            return self.at_sub_group_barrier.clear();
        }
        let clocks = &self.clocks;
        let sub_group = |position| clocks.actor(position).keys.sub_group;
        let mut complete: Vec<_> =
            machine.active.lanes().map(|lane| sub_group(lanes.position(machine, lane))).collect();
        complete.dedup();
        let passing = self.at_sub_group_barrier.extract_if(.., |it| complete.contains(&sub_group(it.0)));
        let mut members: Vec<_> =
            passing.map(|(position, operand)| (clocks.actor(position), operand)).collect();
        members.sort_by_key(|(actor, _)| actor.position);
        let now = self.clocks.tick();
        for members in members.chunk_by(|a, b| a.0.keys.sub_group == b.0.keys.sub_group) {
            let is_changed =
                |it: &&mut Relation| members.iter().any(|member| it.is_changed_by_barrier(member.1));
            self.clocks.relations.iter_mut().filter(is_changed).for_each(|it| it.barrier(members, true, now));
        }
    }

    pub fn take_local_conflicts(&mut self) -> Conflicts {
        std::mem::take(&mut self.local.conflicts)
    }
}

/// One lane's access.
struct LaneAccess {
    lane: usize,
    position: usize,
    address: u64,
    site: u32,
    memory: u32,
    scope: Scope,
    ordinal: Time,
}

impl PackClocks {
    /// Compares an access with the earlier ones to each of its words, and records it.
    fn check(
        &mut self,
        checker: &RaceChecker<'_>,
        state: &mut MemoryState,
        machine: &Machine<'_>,
        code: &AccessCode,
        access: &LaneAccess,
    ) {
        let (format, sites, position) = (self.format, &checker.analysis.sites, access.position);
        let (site, is_copy) = (&sites[access.site as usize], code.access.kind == AccessKind::GroupCopy);
        let epoch = format.interval.with(self.id(position), self.now.into())
            | format.site.of(access.site.into())
            | if is_copy { format.item.mask } else { 0 };
        self.is_now_used = true;
        if !is_copy {
            self.accessed_until[position] = self.now + 1;
        }
        let mut relations = self.relations.iter().filter(|it| it.memory == access.memory);
        let (Some(strict), legacy) = (relations.next(), relations.next()) else { return };
        let reads_image = access.memory == fence::IMAGE && site.class == AccessClass::Read;
        let MemoryState { history, locations, conflicts } = state;

        let (shift, mut worst) = (checker.analysis.clocked_word_shift, None);
        for at in (0..site.bytes).step_by(1 << shift) {
            let address = access.address + at as u64;
            let judge = |old: Epoch, ordinal: Time| {
                let verdict = |race| Verdict { race, covers_earlier_writes: false };
                let distance = format.distance(old, epoch);
                let (view, time) = (strict.view(position), format.interval.get(old) as Time);
                if distance == Scope::WorkItem {
                    // An image goes through a cache that not even its writer's reads are coherent with.
                    let fenced = strict.last_fence(position).max(view.barrier).max(view.sub_group_barrier);
                    return verdict(
                        (reads_image && time >= fenced && time != self.last_time())
                            .then_some(Cause::NoImageFence),
                    );
                }
                // Using a copy's data too early is for the checker of copies to find.
                if distance <= Scope::WorkGroup && format.is_copy(old) || distance <= checker.lockstep_scope()
                {
                    return verdict(None);
                }
                let size = || sites[format.site.get(old) as usize].bytes as u64;
                let location = (ordinal > 0).then(|| locations.get(&(address - address % size()))).flatten();
                let has_later_write = |relation: &Relation| {
                    location.is_some_and(|it| relation.view(position).known.get(it.key) >= ordinal)
                };
                if has_later_write(strict) || legacy.is_some_and(has_later_write) {
                    return Verdict { race: None, covers_earlier_writes: true };
                }
                if self.is_known(strict, position, old, distance) {
                    return verdict(None);
                }
                match legacy.is_some_and(|legacy| self.is_known(legacy, position, old, distance)) {
                    // Within a group, what the legacy relation counts on holds on every device.
                    true => verdict((distance == Scope::Device).then_some(Cause::LegacySynchronisation)),
                    false => verdict(Some(Cause::Unordered)),
                }
            };
            let is_exempt = site.class == AccessClass::Write && !checker.options.uniform_writes;
            let word = WordAccess {
                class: site.class,
                epoch,
                scope: access.scope,
                ordinal: access.ordinal,
                value: is_exempt.then(|| stored_word(machine, code, access.lane, at, 1 << shift)),
                barrier: strict.view(position).barrier,
            };
            let found = history.add(address >> shift, &word, &judge).unwrap_or_else(|cause| {
                checker.fail(cause);
                None
            });
            if worst.is_none_or(|(_, cause)| cause == Cause::LegacySynchronisation) {
                worst = found.filter(|it| worst.is_none() || it.1 != Cause::LegacySynchronisation).or(worst);
            }
        }
        if let Some((earlier, cause)) = worst {
            checker.note_conflict();
            let region = machine.registers.get(code.region, access.lane) as u32;
            let is_local = access.memory == fence::LOCAL;
            conflicts
                .add_new(&format, Conflict::new([earlier, epoch], cause, is_local, region, access.address));
        }
    }
}

/// The `size` bytes that a lane stores at an offset in its access.
fn stored_word(machine: &Machine<'_>, code: &AccessCode, lane: usize, at: usize, size: usize) -> u32 {
    let component_size = usize::from(code.access.size);
    let piece = component_size.min(size);
    (0..size).step_by(piece).fold(0, |word, k| {
        let component = &code.components[(at + k) / component_size];
        let bits =
            machine.registers.get(code.operand_of(component), lane) >> (8 * ((at + k) % component_size));
        word | (bits as u32 & u32::MAX >> (32 - 8 * piece)) << (8 * k)
    })
}
