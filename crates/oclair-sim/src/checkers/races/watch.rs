//! Turns the events of one pack into stamped accesses.

use std::sync::atomic::Ordering;

use oclair_ir::{AddressSpace, Collective, fence, memory_order};
use oclair_mir::ssa::{AccessKind, CollectiveOp, ValueKind};

use super::handoff::Time;
use super::log::Log;
use super::plan::{Class, Site, is_checked};
use super::screen::Screen;
use super::shadow::{Piece, Shadow};
use super::stamp::Stamp;
use super::{Races, lock};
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

/// Each group's local memory has addresses of its own in the pack's shadow.
pub const GROUP_SHIFT: u32 = 30;

pub struct Watch<'a> {
    races: &'a Races<'a>,
    run: &'a Run<'a>,
    /// The number of the pack among those of the launch.
    pack: u64,
    /// The group and the work-item in each lane of each batch.
    places: Vec<(usize, usize)>,
    /// For each of those and each space, the stamp of its next access, but for the site.
    stamps: [Vec<Stamp>; 2],
    tick: u64,
    local: Shadow<true>,
    /// For global and local memory.
    logs: [Log; 2],
    screen: Screen<'a>,
    /// The classes in the local log, while it has all the accesses since the last barrier and so can be screened.
    /// Otherwise it is emptied after each access.
    held: Option<u8>,
    /// How many batches have passed a barrier on local memory since the last release, while all have kept in step.
    batches_past: Option<usize>,
    /// For hand-offs: what each lane knows, and what each group knows and has fenced as of its last barrier.
    known: Vec<Time>,
    groups: Vec<(Time, Vec<[Stamp; 2]>)>,
    /// The time of the last barrier. Past it, a group knows all that its own work-items had published.
    last_barrier: Time,
}

impl Races<'_> {
    /// The orders within a group that stamps do not show at a glance.
    pub(super) fn is_ordered_in_group(&self, old: Stamp, new: Stamp) -> bool {
        let format = &self.format;
        let sub_group = |stamp| format.item.get(stamp) / u64::from(self.runs[0].code.key.mir.sub_group_size);
        let has_ticked = format.tick.get(old) < format.tick.get(new) || format.tick.is_spent(new);
        format.are_of_one_group(old, new)
            && (format.epoch.is_spent(new)
                || self.plan.has_sub_group_barriers && has_ticked && sub_group(old) == sub_group(new))
    }
}

impl<'a> Watch<'a> {
    pub fn new(races: &'a Races<'a>, run: &'a Run<'a>) -> Self {
        let layout = &run.code.layout;
        let place = |batch| (0..layout.lanes).map(move |lane| layout.locate(batch, lane));
        let places: Vec<_> = (0..layout.batches_per_pack).flat_map(place).collect();
        let (stamps, known) = ([(); 2].map(|()| vec![0; places.len()]), vec![0; places.len()]);
        let groups = vec![Default::default(); layout.groups_per_pack];
        Self {
            races,
            run,
            pack: 0,
            places,
            stamps,
            tick: 0,
            local: Shadow::default(),
            logs: Default::default(),
            screen: Screen::new(races, run),
            held: None,
            batches_past: None,
            known,
            groups,
            last_barrier: 0,
        }
    }

    /// Whether packs wait for each other, so that their logs cannot wait for their turns.
    fn checks_at_once(&self) -> bool {
        self.races.plan.has_handoffs || self.races.plan.may_spin || self.run.code.is_stepped
    }

    /// `lanes` has those whose fence names each space.
    fn pass_fence(&mut self, machine: &Machine<'_>, lanes: [Mask; 2]) {
        self.tick += 1;
        for (stamps, lanes) in self.stamps.iter_mut().zip(lanes) {
            for position in positions(machine, lanes) {
                stamps[position] = self.races.format.tick.with(stamps[position], self.tick);
            }
        }
    }

    fn pass_barrier(&mut self, machine: &Machine<'_>, lanes: [Mask; 2]) {
        let (epoch, width) = (self.races.format.epoch, machine.code.layout.lanes);
        let next = |stamp: Stamp| stamp + if stamp & epoch.mask == epoch.mask { 0 } else { epoch.of(1) };
        for (stamps, lanes) in self.stamps.iter_mut().zip(lanes) {
            if lanes == machine.starting_lanes {
                let stamps = &mut stamps[machine.batch * width..][..width];
                vectorised(
                    #[inline(always)]
                    || stamps.iter_mut().for_each(|stamp| *stamp = next(*stamp)),
                );
            } else {
                positions(machine, lanes).for_each(|position| stamps[position] = next(stamps[position]));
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
        site: &Site,
        number: Stamp,
    ) {
        let (code, format) = (access.code, self.races.format);
        let offsets = Offsets::<I>::new(&code.offset, &machine.registers);
        // Neighbouring lanes usually access neighbouring elements, or the same member of each.
        let stride = u16::try_from(offsets.scale().max(site.bytes as u64)).ok();
        let ramp = stride.and_then(|stride| offsets.ramp(stride.into()));
        let space = usize::from(access.region.space == AddressSpace::Local);
        let is_copy = code.access.kind == AccessKind::GroupCopy;
        let number = if is_copy { number | format.item.mask } else { number };
        let chunks = access.lanes.chunks();
        let Some(chunk) = chunks.clone().next().filter(|_| space == 1 || self.races.plan.watches_global)
        else {
            return;
        };
        let region = machine
            .registers
            .get(code.region, chunk * CHUNK + access.lanes.0[chunk].trailing_zeros() as usize)
            as u32;
        let may_join = !is_copy && !self.races.plan.needs_ticks();
        for chunk in chunks {
            let (lanes, first) =
                (access.lanes.0[chunk], machine.batch * machine.code.layout.lanes + chunk * CHUNK);
            let origin = |this: &Self, position: usize| {
                access.region.address + (((space * this.places[position].0) as u64) << GROUP_SHIFT)
            };
            let stamps = self.stamps[space].get(first..first + CHUNK);
            let Some(stamps) = stamps.filter(|it| may_join && format.are_of_one_epoch(it[0], it[CHUNK - 1]))
            else {
                for lane in SetBits(lanes) {
                    let (position, lane) = (first + lane, chunk * CHUNK + lane);
                    let address = origin(self, position).wrapping_add(offsets.of_lane(lane));
                    let log = &mut self.logs[space];
                    log.pieces.push(Piece {
                        stamp: self.stamps[space][position] | number,
                        region,
                        lanes: 1,
                        stride: 0,
                    });
                    log.addresses.push(address);
                    if site.class == Class::Write {
                        stored_bytes(machine, code, lane, 1, &mut log.values);
                    }
                    if self.races.plan.has_handoffs {
                        self.check_knowing(position, space == 1);
                    }
                }
                continue;
            };
            let (mut piece, origin) =
                (Piece { stamp: stamps[0] | number, region, lanes, stride: 0 }, origin(self, first));
            let log = &mut self.logs[space];
            match offsets.pattern_in(chunk, lanes, ramp.as_ref()) {
                Pattern::Run(offset) if lanes.count_ones() > 2 => {
                    piece.stride = stride.unwrap_or(0);
                    log.addresses.push(origin.wrapping_add(offset));
                }
                // Two of them tell all that more could.
                Pattern::Same(offset) if site.class != Class::Write => {
                    piece.lanes = SetBits(lanes).take(2).fold(0, |two, lane| two | 1 << lane);
                    SetBits(piece.lanes).for_each(|_| log.addresses.push(origin.wrapping_add(offset)));
                }
                _ => extend_with(&mut log.addresses, offsets.of_chunk(chunk, origin), lanes),
            }
            log.pieces.push(piece);
            if site.class == Class::Write {
                stored_bytes(machine, code, chunk * CHUNK, lanes, &mut log.values);
            }
        }
        if space == 1 {
            self.held =
                self.held.filter(|_| !self.logs[1].is_long()).map(|classes| classes | site.class.bits());
            if self.held.is_none() {
                self.check_local();
            }
        }
    }

    fn check_local(&mut self) {
        let races = self.races;
        if !self.logs[1].pieces.is_empty() && !races.has_doubts.load(Ordering::Relaxed) {
            races.has_doubts.store(true, Ordering::Relaxed);
        }
        self.logs[1].empty_into(&mut self.local, races, &|old, new| races.is_ordered_in_group(old, new));
    }

    /// Has done with the accesses to local memory so far, which no later one can race with.
    fn settle_local(&mut self) {
        match self.held {
            Some(classes) if self.screen.clears(&self.logs[1], classes) => self.logs[1].clear(),
            _ => self.check_local(),
        }
        self.held = self.races.plan.screens.then_some(0);
    }

    /// Checks a lane's access against what the lane knows from hand-offs.
    fn check_knowing(&mut self, position: usize, is_local: bool) {
        let (races, known) = (self.races, self.known[position].max(self.groups[self.places[position].0].0));
        let is_ordered = |old, new| {
            let known =
                if races.format.are_of_one_group(old, new) { known.max(self.last_barrier) } else { known };
            races.is_ordered_in_group(old, new) || lock(&races.clocks).covers(races, is_local, old, known)
        };
        match &mut self.logs {
            [_, local] if is_local => local.empty_into(&mut self.local, races, &is_ordered),
            [global, _] => races.check_now(global, &is_ordered),
        }
    }

    /// Lets each lane of an atomic access learn from its location, and then publish there.
    fn hand_off(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>, order: impl Fn(usize) -> u32) {
        let (code, format) = (access.code, &self.races.format);
        for lane in access.lanes.lanes() {
            let position = machine.batch * machine.code.layout.lanes + lane;
            if code.action.writes() && order(lane) >= memory_order::RELEASE {
                self.pass_fence(machine, [Mask::from_iter([lane]); 2]);
            }
            let owner = if access.region.space == AddressSpace::Local {
                format.group.get(self.stamps[0][position])
            } else {
                0
            };
            let location = (owner, access.region.address + code.offset.of_lane(&machine.registers, lane));
            let mut clocks = lock(&self.races.clocks);
            if code.info.is_used {
                self.known[position] = self.known[position].max(clocks.look_at(location));
            }
            if code.action.writes() {
                let own = (self.stamps.each_ref().map(|stamps| stamps[position]), clocks.write(location));
                let fenced = self.groups[self.places[position].0].1.drain(..);
                for ([global, local], time) in fenced.map(|stamps| (stamps, self.last_barrier)).chain([own]) {
                    clocks.publish(format, false, global, time);
                    clocks.publish(format, true, local, time);
                }
            }
        }
    }

    fn check_log(&mut self) {
        match self.checks_at_once() {
            true => {
                self.races.check_now(&mut self.logs[0], &|old, new| self.races.is_ordered_in_group(old, new))
            }
            false => self.races.check_in_turn(self.run, self.pack, &mut self.logs[0]),
        }
    }
}

/// Moves the values of some lanes to the front, without a branch that the processor would have to guess.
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
    if let (true, [part], 4, 2..) = (code.is_varying, &code.components[..], code.access.size, lanes) {
        let words = machine.registers.view(ValueKind::Bits32, part.register).chunk::<u32>(first / CHUNK);
        bytes.extend_from_slice(bytemuck::cast_slice(&compact(words, lanes)));
        return bytes.truncate(bytes.len() - 4 * lanes.count_zeros() as usize);
    }
    for lane in SetBits(lanes).map(|k| first + k) {
        for part in &code.components {
            let end = bytes.len() + usize::from(code.access.size);
            bytes.extend_from_slice(&machine.registers.get(code.operand_of(part), lane).to_le_bytes());
            bytes.truncate(end);
        }
    }
}

fn positions(machine: &Machine<'_>, lanes: Mask) -> impl Iterator<Item = usize> + use<> {
    let first = machine.batch * machine.code.layout.lanes;
    lanes.lanes().map(move |lane| first + lane)
}

/// The active lanes whose value passes a test. Groups that share a batch need not agree even on a barrier's flags.
fn lanes_where(machine: &Machine<'_>, source: Operand, holds: impl Fn(u32) -> bool) -> Mask {
    let chosen = machine.registers.by_value(source, machine.active).filter(|&(value, _)| holds(value as u32));
    chosen.fold(Mask::NONE, |all, (_, lanes)| all | lanes)
}

/// For each space, the active lanes whose flags name it.
fn lanes_naming(machine: &Machine<'_>, flags: Operand) -> [Mask; 2] {
    SPACES.map(|space| lanes_where(machine, flags, |flags| flags & space != 0))
}

impl PackObserver for Watch<'_> {
    fn start(&mut self, machine: &Machine<'_>) {
        let (format, [width, height, _]) = (&self.races.format, self.run.range.groups());
        let pack = machine.groups.first / machine.code.layout.groups_per_pack as u64;
        self.pack = self.races.number_of(self.run, pack);
        let [global, local] = &mut self.stamps;
        for (group, stamps) in
            global.chunks_mut(machine.code.layout.group_stride).take(machine.groups.count).enumerate()
        {
            let [x, y, z] = machine.group_id(group).map(u64::from);
            let (mut stamp, step) = (format.group.of(x + width * (y + height * z) + 1), format.item.of(1));
            for slot in stamps {
                (*slot, stamp) = (stamp, stamp.wrapping_add(step));
            }
        }
        local.copy_from_slice(global);
        self.tick = 0;
        self.batches_past = Some(0);
        self.settle_local();
        if self.races.plan.has_handoffs {
            self.known.fill(0);
            self.groups.fill_with(Default::default);
        }
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let plan = &self.races.plan;
        let Some(number) = plan.site_of(self.run, access.code.index).filter(|_| is_checked(access.region))
        else {
            return;
        };
        let (site, number) = (&plan.sites[number as usize], self.races.format.site.of(number.into()));
        vectorised(
            #[inline(always)]
            || match (site.can_race, access.code.offset.has_wide_lanes()) {
                (false, _) => {}
                (true, true) => self.add_chunks::<u64>(machine, access, site, number),
                (true, false) => self.add_chunks::<u32>(machine, access, site, number),
            },
        );
        if let (true, Action::Atomic(atomic)) = (plan.has_handoffs, &access.code.action) {
            self.hand_off(machine, access, |lane| machine.registers.get(atomic.order(), lane) as u32);
        }
        if self.logs[0].is_long() {
            self.check_log();
        }
    }

    fn meet(&mut self, machine: &Machine<'_>, meet: &CollectiveCode) {
        let lanes = match meet.collective {
            CollectiveOp::Barrier(_) => lanes_naming(machine, meet.operands[0]),
            // Implementations differ on what a wait orders, so it is taken to order everything.
            CollectiveOp::WaitEvent => [machine.active; 2],
            CollectiveOp::AsyncCopy => return,
        };
        let is_of_sub_group = meet.collective == CollectiveOp::Barrier(Collective::SubGroup);
        if is_of_sub_group {
            self.pass_fence(machine, lanes);
        } else {
            self.pass_barrier(machine, lanes);
        }
        if self.races.plan.has_handoffs {
            for (lane, position) in machine.active.lanes().zip(positions(machine, machine.active)) {
                let (group, item) = self.places[position];
                let (known, fenced) = &mut self.groups[group];
                *known = self.known[position].max(*known);
                fenced.resize(fenced.len().max(item + 1), [0; 2]);
                // A barrier of the group that names a space says all that its work-items' own fences could.
                fenced[item] = [0, 1].map(|space| match self.stamps[space][position] {
                    stamp if is_of_sub_group || !lanes[space].contains(lane) => stamp,
                    stamp => self.races.format.tick.with(stamp, 0),
                });
            }
        }
    }

    fn release(&mut self, machine: &Machine<'_>) {
        let are_all_past = self.batches_past == Some(machine.code.layout.batches_per_pack);
        self.batches_past = (are_all_past || self.batches_past == Some(0)).then_some(0);
        if are_all_past {
            self.settle_local();
        }
        if self.races.plan.has_handoffs {
            self.last_barrier = lock(&self.races.clocks).advance();
        }
    }

    fn fence(&mut self, machine: &Machine<'_>, flags: Operand, order: Operand) {
        if !self.races.plan.has_handoffs {
            return;
        }
        let releasing = lanes_where(machine, order, |order| order >= memory_order::RELEASE);
        if !releasing.is_empty() {
            self.pass_fence(machine, lanes_naming(machine, flags).map(|lanes| lanes & releasing));
        }
    }

    fn end(&mut self, _: &Machine<'_>) {
        match self.checks_at_once() {
            _ if !self.races.plan.watches_global => {}
            true => self.check_log(),
            false => self.races.hand_in(self.run, self.pack, &mut self.logs[0]),
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.settle_local();
        let mut all = lock(&self.races.local);
        self.local.conflicts.drain().for_each(|conflict| all.add(&self.races.format, conflict));
    }
}
