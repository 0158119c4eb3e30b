//! One happens-before relation among the work-items of a pack, and the rules by which fences, atomics and barriers
//! extend it.
//!
//! The memory model has a relation for each of global memory, local memory and images. A launch that uses the atomics
//! of OpenCL C 1.2 also gets a *legacy* relation for each, which holds what such programs count on:
//!
//! - Any fence or barrier releases to the whole device, through any such atomic that follows.
//! - Using such an atomic's result acquires, without a fence. That includes what the atomic itself releases.
//! - After a barrier with any flags, all its work-items know what such atomics have acquired, and each can release what
//!   any has fenced.

use oclair_ir::fence;
use oclair_mir::analysis::{SynchronisationUse, barrier_scope};
use oclair_mir::ssa::{Order, Scope};
use rustc_hash::FxHashMap;

use super::clock::Time;
use super::versions::Clock;

/// Three memories, and the legacy relations of two.
pub const MAX_RELATIONS: usize = 5;

/// The entries of a vector clock that cover one work-item's accesses. A barrier raises a whole group's with one.
#[derive(Clone, Copy)]
pub struct Keys {
    pub group: u64,
    pub sub_group: u64,
    pub item: u64,
    /// For the group's asynchronous copies.
    pub copies: u64,
}

/// The work-item that does something.
#[derive(Clone, Copy)]
pub struct Actor {
    /// Its place among those of the pack.
    pub position: usize,
    pub keys: Keys,
    /// One more than the time of its latest checked access, or zero.
    pub accessed_until: Time,
}

/// What happens before a point in one work-item.
#[derive(Clone, Default)]
pub struct View {
    pub known: Clock,
    /// The times of its own group's, sub-group's and copies' keys. They are put into a clock only when released.
    pub barrier: Time,
    pub sub_group_barrier: Time,
    pub copies: Time,
    own: Time,
}

/// One lane's atomic operation.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub address: u64,
    /// The [`fence`] flag of its address space.
    pub memory: u32,
    pub order: Order,
    /// No wider than its address space.
    pub scope: Scope,
    pub reads: bool,
    pub is_result_used: bool,
    /// Whether its location may also have accesses that are not atomic.
    pub can_race: bool,
}

/// The state of one atomic location.
#[derive(Default)]
pub struct Location {
    /// Its own entry in vector clocks, whose time is how many of its writes are known of. The model has a single
    /// order of writes for each location, so those before one that was acquired are over too.
    pub key: u64,
    pub writes: Time,
    /// How many stores it has had. Each ends the release sequences that other work-items began.
    pub stores: u32,
    /// For each relation, what the current release sequences have released to the whole device.
    pub released: [Clock; MAX_RELATIONS],
}

#[derive(Clone, Default)]
struct WorkItem {
    view: View,
    /// Its release fences, the latest last, each with its flags and scope.
    fences: Vec<(u32, Scope, View)>,
    /// What its next legacy atomic releases.
    legacy_release: Option<View>,
    /// What it releases besides: what others had fenced before a barrier that does not name this memory.
    fenced_by_others: Clock,
    /// What legacy atomics have acquired that the rest of its group may not know of yet.
    legacy_acquired: Clock,
    /// What relaxed reads have seen, for an acquire fence that names this address space and has this scope.
    unacquired: Vec<(u32, Scope, Clock)>,
    /// The time of its latest fence, of any order and scope.
    last_fence: Time,
}

pub struct Relation {
    /// The [`fence`] flag of the memory that it orders.
    pub memory: u32,
    pub is_legacy: bool,
    /// Its place in [`Location::released`].
    number: usize,
    uses: SynchronisationUse,
    items: WorkItems,
    /// Whether any work-item has something that a barrier passes on whatever its flags.
    has_legacy_state: bool,
    /// What has been released at an address to the group or sub-group with a key, as of so many stores.
    narrow_releases: FxHashMap<(u64, u64), (u32, Clock)>,
    /// The latest release of the work-item at a position, at an address and in a scope, as of so many stores.
    /// With it is its place among the location's writes.
    own_releases: FxHashMap<(usize, u64, Scope), (u32, View, Time)>,
    last_join: LastJoin,
}

/// The work-items of a pack. Most only pass barriers, so a group's share one state until they do something else.
struct WorkItems {
    /// One for each group, and then one for each of `owners`.
    states: Vec<WorkItem>,
    /// For each position, its state. After the pack's positions comes one for each group, which stands for its shared state.
    slots: Vec<u32>,
    /// The positions that have states of their own, each with its group.
    owners: Vec<(usize, u32)>,
    groups: usize,
}

impl WorkItems {
    fn get(&self, position: usize) -> &WorkItem {
        &self.states[self.slots[position] as usize]
    }

    fn get_mut(&mut self, position: usize) -> &mut WorkItem {
        let slot = self.slots[position];
        if (slot as usize) < self.groups && position < self.slots.len() - self.groups {
            self.slots[position] = self.states.len() as u32;
            self.states.push(self.states[slot as usize].clone());
            self.owners.push((position, slot));
        }
        &mut self.states[self.slots[position] as usize]
    }
}

/// The operands and the result of a join. Neighbouring lanes mostly repeat it.
#[derive(Default)]
struct LastJoin([Clock; 3]);

impl LastJoin {
    fn join(&mut self, clock: &mut Clock, other: &Clock) {
        let [first, second, result] = &mut self.0;
        if clock.join_quickly(other) {
            return;
        }
        if clock.is_same(first) && other.is_same(second) {
            clock.clone_from(result);
        } else {
            (*first, *second) = (clock.clone(), other.clone());
            clock.join(other);
            result.clone_from(clock);
        }
    }
}

impl View {
    fn add_to(&self, keys: &Keys, clock: &mut Clock) {
        clock.join(&self.known);
        clock.raise(keys.group, self.barrier);
        for (key, time) in
            [(keys.sub_group, self.sub_group_barrier), (keys.copies, self.copies), (keys.item, self.own)]
        {
            clock.raise(key, if time > self.barrier { time } else { 0 });
        }
    }
}

impl Keys {
    /// The key of the group or sub-group that a scope below the device stands for.
    fn instance(&self, scope: Scope) -> u64 {
        if scope == Scope::WorkGroup { self.group } else { self.sub_group }
    }
}

impl WorkItem {
    fn view_for_release(&self, actor: &Actor) -> View {
        View { own: actor.accessed_until, ..self.view.clone() }
    }

    fn acquire_fence(&mut self, flags: u32, scope: Scope) {
        for (_, _, clock) in self.unacquired.iter().filter(|it| it.0 & flags != 0 && it.1 <= scope) {
            self.view.known.join(clock);
        }
        self.unacquired.retain(|it| it.0 & flags == 0 || it.1 > scope);
    }

    fn release_fence(&mut self, actor: &Actor, flags: u32, scope: Scope) {
        if scope > Scope::WorkItem {
            self.fences.retain(|older| older.0 & !flags != 0 || older.1 > scope);
            self.fences.push((flags, scope, self.view_for_release(actor)));
        }
    }
}

impl Relation {
    /// `groups` has the group at each position, of `count`.
    pub fn new(
        number: usize,
        memory: u32,
        is_legacy: bool,
        uses: SynchronisationUse,
        groups: impl Iterator<Item = usize>,
        count: usize,
    ) -> Self {
        let (narrow_releases, own_releases, last_join, has_legacy_state) = Default::default();
        let slots = groups.chain(0..count).map(|group| group.min(count - 1) as u32).collect();
        let items = WorkItems { states: Vec::new(), slots, owners: Vec::new(), groups: count };
        Self {
            memory,
            is_legacy,
            number,
            uses,
            items,
            has_legacy_state,
            narrow_releases,
            own_releases,
            last_join,
        }
    }

    /// Forgets the work-items, for the next groups.
    pub fn restart(&mut self) {
        let WorkItems { states, slots, owners, groups } = &mut self.items;
        owners.drain(..).for_each(|(position, group)| slots[position] = group);
        states.clear();
        states.resize_with(*groups, WorkItem::default);
        self.has_legacy_state = false;
        self.narrow_releases.clear();
        self.own_releases.clear();
    }

    /// The positions that differ from the rest of their groups.
    pub fn exceptions(&self) -> impl Iterator<Item = usize> {
        self.items.owners.iter().map(|it| it.0)
    }

    pub fn is_changed_by_barrier(&self, operand: u32) -> bool {
        operand & self.memory != 0 || self.has_legacy_state
    }

    pub fn view(&self, position: usize) -> &View {
        &self.items.get(position).view
    }

    pub fn last_fence(&self, position: usize) -> Time {
        self.items.get(position).last_fence
    }

    /// A fence on images reaches no further than the work-group.
    fn fence_scope(&self, scope: Scope) -> Scope {
        if self.memory == fence::IMAGE { scope.min(Scope::WorkGroup) } else { scope }
    }

    pub fn fence(&mut self, actor: &Actor, flags: u32, order: Order, scope: Scope, now: Time) {
        if flags & self.memory == 0 {
            return;
        }
        let (scope, item) = (self.fence_scope(scope), self.items.get_mut(actor.position));
        (item.last_fence, self.has_legacy_state) = (now, self.is_legacy);
        if order.acquires() {
            item.acquire_fence(flags, scope);
        }
        if order.releases() {
            item.release_fence(actor, flags, scope);
            item.legacy_release = self.is_legacy.then(|| item.view_for_release(actor));
        }
    }

    /// The work-items of one group or sub-group, each with its first operand, pass a barrier.
    pub fn barrier(&mut self, members: &[(Actor, u32)], is_of_sub_group: bool, now: Time) {
        let (mut shared, mut acquired, mut fenced) = <(Clock, Clock, Clock)>::default();
        let mut has_fenced = false;
        self.has_legacy_state = self.is_legacy;
        for &(actor, operand) in members {
            let (scope, item) =
                (self.fence_scope(barrier_scope(operand)), self.items.get_mut(actor.position));
            if operand & self.memory != 0 {
                item.acquire_fence(operand, scope);
                shared.join(&item.view.known);
            } else if let Some(view) = &item.legacy_release {
                view.add_to(&actor.keys, &mut fenced);
                has_fenced = true;
            }
            fenced.join(&item.fenced_by_others);
            acquired.join(&std::mem::take(&mut item.legacy_acquired));
        }
        for &(actor, operand) in members {
            let (scope, item) =
                (self.fence_scope(barrier_scope(operand)), self.items.get_mut(actor.position));
            if operand & self.memory != 0 {
                *(if is_of_sub_group { &mut item.view.sub_group_barrier } else { &mut item.view.barrier }) =
                    now;
                item.view.known = shared.clone();
                item.release_fence(&actor, operand, scope);
                item.legacy_release = self.is_legacy.then(|| item.view.clone());
            } else if self.is_legacy {
                self.last_join.join(&mut item.view.known, &acquired);
                if has_fenced {
                    item.legacy_release.get_or_insert_default();
                }
            }
            item.fenced_by_others = fenced.clone();
            if is_of_sub_group {
                item.legacy_acquired = acquired.clone();
            }
        }
    }

    pub fn wait_for_copies(&mut self, position: usize, now: Time) {
        self.items.get_mut(position).view.copies = now;
    }

    /// The scopes in which an atomic can release or acquire, of those that any operation of the kernel has.
    fn scopes(&self, atomic: &Atomic) -> impl Iterator<Item = Scope> + use<> {
        let narrowest = self.uses.narrowest_scope.min(Scope::of_memory(atomic.memory == fence::LOCAL));
        let range = narrowest..=atomic.scope;
        Scope::ALL.into_iter().filter(move |scope| range.contains(scope))
    }

    /// Whether an atomic's own order applies to this relation. Only sequential consistency spans address spaces.
    fn is_ordered_by(&self, atomic: &Atomic) -> bool {
        atomic.memory == self.memory || atomic.order.is_sequential() && self.memory != fence::IMAGE
    }

    fn is_legacy_acquire(&self, atomic: &Atomic) -> bool {
        self.is_legacy && atomic.order.is_legacy() && atomic.is_result_used
    }

    /// An atomic reads a location.
    pub fn acquire(&mut self, actor: &Actor, atomic: &Atomic, location: &Location) {
        let is_legacy = self.is_legacy_acquire(atomic);
        let acquires_now = atomic.order.acquires() && self.is_ordered_by(atomic) || is_legacy;
        if !acquires_now && !self.uses.has_acquire_fences {
            return;
        }
        for scope in self.scopes(atomic) {
            let released = match scope {
                Scope::Device => &location.released[self.number],
                _ => match self.narrow_releases.get(&(atomic.address, actor.keys.instance(scope))) {
                    Some((stores, clock)) if *stores == location.stores => clock,
                    _ => continue,
                },
            };
            if released.is_empty() {
                continue;
            }
            let item = self.items.get_mut(actor.position);
            if is_legacy {
                item.legacy_acquired.join(released);
                self.has_legacy_state = true;
            }
            let clock = match item.unacquired.iter().position(|it| (it.0, it.1) == (atomic.memory, scope)) {
                _ if acquires_now => &mut item.view.known,
                Some(position) => &mut item.unacquired[position].2,
                None => {
                    item.unacquired.push((atomic.memory, scope, released.clone()));
                    continue;
                }
            };
            self.last_join.join(clock, released);
        }
    }

    /// An atomic has written a location, whose counts already include it.
    pub fn release(&mut self, actor: &Actor, atomic: &Atomic, location: &mut Location) {
        let releases_itself = atomic.order.releases() && self.is_ordered_by(atomic);
        let (scopes, item) = (self.scopes(atomic), self.items.get(actor.position));
        if !releases_itself
            && item.fences.is_empty()
            && item.legacy_release.is_none()
            && self.own_releases.is_empty()
        {
            return;
        }
        let own = releases_itself.then(|| item.view_for_release(actor));
        for scope in scopes {
            let fenced = item
                .fences
                .iter()
                .rev()
                .find(|it| it.0 & atomic.memory != 0 && it.1 >= scope)
                .map(|it| &it.2);
            let legacy = item.legacy_release.as_ref().filter(|_| atomic.order.is_legacy());
            // A work-item's own stores go on with the release sequence that it began.
            let mut continued = None;
            let own_key = (actor.position, atomic.address, scope);
            if let Some(own) = own.as_ref().filter(|_| self.uses.has_weak_stores) {
                self.own_releases.insert(own_key, (location.stores, own.clone(), location.writes));
            } else if let Some((stores, view, writes)) =
                self.own_releases.get_mut(&own_key).filter(|_| !atomic.reads)
                && *stores + 1 == location.stores
            {
                *stores = location.stores;
                continued = Some((&*view, *writes));
            }
            let head = own.as_ref().or(legacy).or(fenced).map(|view| (view, location.writes));
            if head.is_none() && continued.is_none() {
                continue;
            }
            let clock = if scope == Scope::Device {
                &mut location.released[self.number]
            } else {
                let (stores, clock) =
                    self.narrow_releases.entry((atomic.address, actor.keys.instance(scope))).or_default();
                if std::mem::replace(stores, location.stores) != location.stores {
                    *clock = Clock::default();
                }
                clock
            };
            for (view, writes) in head.into_iter().chain(continued) {
                view.add_to(&actor.keys, clock);
                clock.raise(location.key, if atomic.can_race { writes } else { 0 });
            }
            if legacy.is_some() {
                clock.join(&item.fenced_by_others);
            }
        }
        // The last group to take a ticket may go on to use its own data too, and to reset the counter.
        if self.is_legacy_acquire(atomic) && item.legacy_release.is_some() {
            self.acquire(actor, atomic, location);
        }
    }
}
