//! Decides, before a launch, which accesses can take part in a race and so must be instrumented.
//!
//! Most cannot: those to a buffer that nothing writes or that only atomics touch, those to local memory that
//! nothing writes in the same barrier interval, and those that are proved disjoint between work-items or guarded by a lock.

use std::sync::Arc;

use oclair_ir::{AddressSpace, AtomicOp, Collective, fence};
use oclair_mir::analysis::{AtomicUse, Influence, SynchronisationUse, least_scope};
use oclair_mir::ssa::{AccessKind, CollectiveOp, Object, Scope};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::memo::Memo;
use super::proofs::{RunAccess, are_disjoint, are_locked};
use super::targets::{Target, Targets};
use crate::checkers::access_class::AccessClass;
use crate::config::Engine;
use crate::interpreter::code::{AccessCode, Action};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;
use crate::memory::SPACING;

/// The history of a word holds its value in 32 bits.
const MAX_CLOCKED_WORD_SHIFT: u32 = 2;

/// The memories that all work-groups share.
const GLOBAL_MEMORIES: u32 = fence::GLOBAL | fence::IMAGE;

/// An instrumented access in the code. A compare-and-swap has a second one, right after its own, for when it fails.
#[derive(Clone, Copy, Debug)]
pub struct AccessSite {
    pub run: usize,
    pub index: usize,
    pub class: AccessClass,
    pub kind: AccessKind,
    pub bytes: usize,
    /// For a store that updates a value: the site of the load before it, which is not observed. The store races with
    /// all that the load would, whatever it stores.
    pub load: Option<u32>,
    /// If false, it is an atomic that is instrumented only for release and acquire.
    pub can_race: bool,
    /// Whether it is to local memory, and every group of its run makes the same accesses there.
    pub is_group_invariant: bool,
}

pub struct StaticAnalysis {
    pub memo: Arc<Memo>,
    pub sites: Vec<AccessSite>,
    /// For each run and each of its accesses, the index in `sites`.
    numbers: Vec<Vec<Option<u32>>>,
    pub synchronisation: SynchronisationUse,
    /// The [`fence`] flags of the memories in which accesses can race: those that only work-group barriers order, whose
    /// accesses are logged, and those that need vector clocks.
    pub logged_memories: u32,
    pub clocked_memories: u32,
    /// Log2 of the word size for the latter. Every access is aligned to it.
    pub clocked_word_shift: u32,
    pub targets: Targets,
    /// Whether the logged accesses to global memory need barrier intervals.
    pub has_global_intervals: bool,
    pub may_spin: bool,
    pub interleaves_packs: bool,
    /// Whether an atomic, even a local one, decides who does what.
    deals_out_work: bool,
}

/// Two accesses can conflict only if they share an alias set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AliasSet {
    /// One allocation, with all its sub-buffers. `None` is any allocation, for a pointer of unknown
    /// provenance.
    Global(Option<u64>),
    /// A region (`None` is any), a run, and a barrier interval of that run's code.
    Local(Option<u32>, usize, u32),
}

pub fn is_checked(region: &Region<'_>) -> bool {
    let is_shared = match region.space {
        // The same buffer may be passed as `global` too.
        AddressSpace::Constant => matches!(region.object, Object::Parameter(_)),
        space => space != AddressSpace::Private,
    };
    is_shared && region.size > 0 && !matches!(region.object, Object::Scratch(_))
}

/// The [`fence`] flag that orders the accesses to a checked region.
#[inline(always)]
pub fn memory_of(region: &Region<'_>) -> u32 {
    match region.space {
        AddressSpace::Local => fence::LOCAL,
        _ if region.image.is_some() => fence::IMAGE,
        _ => fence::GLOBAL,
    }
}

/// The flags of the checked memories that an access can touch.
fn memories(run: &Run<'_>, code: &AccessCode) -> u32 {
    let Some(targets) = &code.info.targets else {
        let has_images = run.code.key.mir.image_formats != Default::default();
        return fence::GLOBAL | fence::LOCAL | if has_images { fence::IMAGE } else { 0 };
    };
    let regions = targets.iter().map(|&number| run.regions.get(number.into()));
    regions.filter(|region| is_checked(region)).fold(0, |flags, region| flags | memory_of(region))
}

fn atomic_use(run: &Run<'_>, code: &AccessCode) -> Option<AtomicUse> {
    let Action::Atomic(atomic) = &code.action else { return None };
    let (order, scope, is_result_used) =
        (atomic.order.constant, atomic.scope.constant, code.info.is_result_used);
    Some(AtomicUse { op: atomic.op, order, scope, memories: memories(run, code), is_result_used })
}

/// Whether an access is atomic in a scope that may leave out some work-items that can reach its memory.
fn is_narrow_atomic(run: &Run<'_>, code: &AccessCode) -> bool {
    atomic_use(run, code)
        .is_some_and(|it| least_scope(it.scope) < Scope::of_memory(it.memories & fence::GLOBAL == 0))
}

/// The class that conflicts with all that an access can race with.
fn widest_class(run: &Run<'_>, code: &AccessCode) -> AccessClass {
    match AccessClass::of(code) {
        class if !is_narrow_atomic(run, code) => class,
        class if class.writes() => AccessClass::Write,
        _ => AccessClass::Read,
    }
}

fn alias_sets(run: &Run<'_>, code: &AccessCode) -> SmallVec<[AliasSet; 2]> {
    let local = |number| AliasSet::Local(number, run.number, code.info.barrier_interval);
    let set = |&number: &u32| match run.regions.get(number.into()) {
        region if !is_checked(region) => None,
        region if region.space == AddressSpace::Local => {
            (!code.info.is_leading_copy).then(|| local(Some(number)))
        }
        region => Some(AliasSet::Global(Some(region.address / SPACING))),
    };
    match &code.info.targets {
        _ if code.is_internal() => SmallVec::new(),
        Some(targets) => targets.iter().filter_map(set).collect(),
        None => smallvec![AliasSet::Global(None), local(None)],
    }
}

/// The checked regions that an access can touch.
fn regions<'r>(run: &'r Run<'_>, code: &'r AccessCode) -> impl Iterator<Item = &'r Region<'r>> {
    let named = code.info.targets.iter().flatten().map(|&number| run.regions.get(number.into()));
    named.chain(if code.info.targets.is_none() { run.regions.all() } else { &[] }).filter(|it| is_checked(it))
}

impl AliasSet {
    fn any(self) -> AliasSet {
        match self {
            AliasSet::Global(_) => AliasSet::Global(None),
            AliasSet::Local(_, run, interval) => AliasSet::Local(None, run, interval),
        }
    }
}

/// For each run and each of its accesses, whether it can race.
fn racing_accesses<'r>(runs: &'r [Run<'r>]) -> Vec<Vec<bool>> {
    let accesses = || runs.iter().flat_map(|run| run.code.accesses.iter().map(move |code| (run, code)));
    // The classes of the accesses to each alias set, and of all those that each wildcard set covers.
    let (mut named, mut within) =
        (FxHashMap::<AliasSet, u8>::default(), FxHashMap::<AliasSet, u8>::default());
    for (run, code) in accesses() {
        for set in alias_sets(run, code) {
            *named.entry(set).or_default() |= widest_class(run, code).bits();
            *within.entry(set.any()).or_default() |= widest_class(run, code).bits();
        }
    }
    let classes_in = |set: AliasSet| match set == set.any() {
        true => within[&set],
        false => named[&set] | named.get(&set.any()).unwrap_or(&0),
    };

    // The reference engine takes no shortcuts, so that comparing the engines tests them.
    let uses_fast_paths = runs[0].code.key.engine != Engine::Reference;
    let mut members = FxHashMap::<AliasSet, Vec<RunAccess<'_>>>::default();
    for (run, code) in accesses() {
        alias_sets(run, code).into_iter().for_each(|set| members.entry(set).or_default().push((run, code)));
    }
    let writers = |allocation| {
        let sets = [Some(allocation), None].into_iter().filter_map(|it| members.get(&AliasSet::Global(it)));
        sets.flatten().copied().filter(|it| it.1.action.writes()).collect()
    };
    let prove = |(&set, accesses): (&AliasSet, &Vec<RunAccess<'r>>)| {
        let is_local = matches!(set, AliasSet::Local(..));
        // A work-item that reads an image may race with itself.
        let images = || accesses.iter().filter(|it| memories(it.0, it.1) & fence::IMAGE != 0);
        let is_proved = uses_fast_paths
            && (images().all(|it| !it.1.action.reads()) && are_disjoint(accesses, is_local)
                || !is_local && images().count() == 0 && are_locked(accesses, writers) == Some(true));
        (set, is_proved)
    };
    let conflicting = members.iter().filter(|it| AccessClass::has_conflict(classes_in(*it.0)));
    let are_proved: FxHashMap<AliasSet, bool> = conflicting.map(prove).collect();
    let is_shared =
        |set: AliasSet| are_proved.contains_key(&set.any()) || are_proved.get(&set) == Some(&false);
    let can_race = |run, code| {
        alias_sets(run, code)
            .into_iter()
            .any(|set| classes_in(set) & widest_class(run, code).conflicting() != 0 && is_shared(set))
    };
    runs.iter().map(|run| run.code.accesses.iter().map(|code| can_race(run, code)).collect()).collect()
}

impl StaticAnalysis {
    pub fn new<'r>(runs: &'r [Run<'r>], uniform_writes: bool) -> Option<StaticAnalysis> {
        // A lone work-item can race only with itself, through an image.
        if runs.first()?.range.global == [1; 3]
            && runs[0].regions.all().iter().all(|region| region.image.is_none())
        {
            return None;
        }
        let accesses = || {
            runs.iter().flat_map(|run| {
                run.code.accesses.iter().enumerate().map(move |(index, code)| (run, index, code))
            })
        };
        let memo = Memo::of(runs, uniform_writes, || racing_accesses(runs));
        let can_race = |run: &Run<'_>, code: &AccessCode| memo.can_race[run.number][code.index];
        let uses_fast_paths = runs[0].code.key.engine != Engine::Reference;
        if !accesses().any(|(run, _, code)| can_race(run, code)) {
            return None;
        }

        let synchronisation = SynchronisationUse::of(
            accesses().filter_map(|(run, _, code)| atomic_use(run, code)),
            runs.iter()
                .flat_map(|run| &run.code.fences)
                .map(|it| [it.flags, it.order, it.scope].map(|it| it.constant)),
            runs.iter().flat_map(|run| &run.code.collectives).map(|it| (it.op, it.flags)),
        );
        let mut racing_memories = 0;
        let mut clocked_memories = synchronisation.released_memories | synchronisation.sub_group_memories;
        for (run, _, code) in accesses().filter(|&(run, _, code)| can_race(run, code)) {
            let own = memories(run, code);
            racing_memories |= own;
            clocked_memories |= if is_narrow_atomic(run, code) { own } else { 0 };
            // An image that is both read and written needs a fence even within a work-item.
            clocked_memories |= if code.action.reads() { own & fence::IMAGE } else { 0 };
        }
        let racing = || accesses().filter(|&(run, _, code)| can_race(run, code));
        let touched =
            || racing().flat_map(|(run, _, code)| regions(run, code).map(move |region| (code, region)));
        let targets = Targets::new(runs, touched());
        if !targets.all[0].iter().all(Target::is_small) {
            clocked_memories |= GLOBAL_MEMORIES;
        }
        let mut barriers = runs.iter().flat_map(|run| &run.code.collectives);
        let has_global_intervals = barriers.any(|it| {
            it.op == CollectiveOp::Barrier(Collective::WorkGroup)
                && it.flags.is_none_or(|it| it & GLOBAL_MEMORIES != 0)
        }) || touched().any(|(code, region)| {
            code.access.kind == AccessKind::GroupCopy && region.space != AddressSpace::Local
        });
        // An image may be made from a buffer, so the two need the same shadow memory.
        if clocked_memories & racing_memories & GLOBAL_MEMORIES != 0 {
            clocked_memories |= GLOBAL_MEMORIES;
        }
        clocked_memories &= racing_memories;
        let mut analysis = StaticAnalysis {
            memo: memo.clone(),
            sites: Vec::new(),
            numbers: vec![Vec::new(); runs.len()],
            synchronisation,
            logged_memories: racing_memories & !clocked_memories,
            clocked_memories,
            clocked_word_shift: MAX_CLOCKED_WORD_SHIFT,
            targets,
            has_global_intervals,
            may_spin: runs.iter().any(|run| run.code.may_spin),
            interleaves_packs: runs.iter().any(|run| run.code.schedule.interleaves_packs()),
            deals_out_work: runs.iter().any(|run| run.code.schedule.influence == Influence::Work),
        };
        let is_global =
            |run, code| alias_sets(run, code).iter().any(|set| matches!(set, AliasSet::Global(_)));
        let is_local = |run, code| alias_sets(run, code).iter().any(|set| matches!(set, AliasSet::Local(..)));
        let may_sample = uses_fast_paths && clocked_memories & fence::LOCAL == 0 && !runs[0].code.is_stepped;
        let mut is_group_invariant = vec![may_sample && !analysis.may_spin; runs.len()];
        for (run, _, code) in accesses().filter(|&(run, _, code)| is_local(run, code) && can_race(run, code))
        {
            is_group_invariant[run.number] &= code.info.is_group_invariant && !is_global(run, code);
        }
        // What is released in an allocation matters only if something there can acquire it.
        let allocations = |run, code| regions(run, code).map(|region| region.address / SPACING);
        let acquires = accesses().filter(|&(run, _, code)| {
            atomic_use(run, code).is_some_and(|it| synchronisation.may_acquire(&it))
        });
        let acquired: FxHashSet<_> = acquires.flat_map(|(run, _, code)| allocations(run, code)).collect();
        for (run, index, code) in accesses() {
            let atomic = if let Action::Atomic(atomic) = &code.action { Some(atomic.op) } else { None };
            let is_synchronising = atomic.is_some()
                && analysis.synchronises()
                && allocations(run, code).any(|it| acquired.contains(&it));
            let site = AccessSite {
                run: run.number,
                index,
                class: AccessClass::of(code),
                kind: code.access.kind,
                load: None,
                bytes: code.access.bytes(),
                can_race: can_race(run, code),
                is_group_invariant: is_group_invariant[run.number]
                    && is_local(run, code)
                    && !is_synchronising,
            };
            let is_instrumented = site.can_race || is_synchronising;
            analysis.numbers[run.number].push(is_instrumented.then_some(analysis.sites.len() as u32));
            analysis.sites.extend(is_instrumented.then_some(site));
            if is_instrumented && atomic == Some(AtomicOp::CompareExchange) {
                analysis.sites.push(AccessSite { class: AccessClass::AtomicRead, ..site });
            }
            if site.can_race && clocked_memories != 0 && memories(run, code) & clocked_memories != 0 {
                let size_and_alignment = site.bytes as u32 | code.access.align;
                analysis.clocked_word_shift =
                    analysis.clocked_word_shift.min(size_and_alignment.trailing_zeros());
            }
        }
        runs.iter().filter(|_| uses_fast_paths).for_each(|run| analysis.join_updates(run));
        Some(analysis)
    }

    /// Lets each store stand for a load of the same bytes just before it.
    fn join_updates(&mut self, run: &Run<'_>) {
        let mut loads = FxHashMap::default();
        for code in &run.code.accesses {
            let (Some(update), Some(number)) = (code.info.update, self.site_of(run, code.index)) else {
                continue;
            };
            let is_writable = regions(run, code).all(|region| region.allows(true) && region.allows(false));
            match AccessClass::of(code) {
                _ if !is_writable || memories(run, code) & self.clocked_memories != 0 => {}
                AccessClass::Read => _ = loads.insert(update, code.index),
                AccessClass::Write => {
                    let load = loads.remove(&update);
                    self.sites[number as usize].load =
                        load.and_then(|it| self.numbers[run.number][it].take());
                }
                _ => {}
            }
        }
    }

    /// Whether a release and an acquire can order accesses that might otherwise race.
    pub fn synchronises(&self) -> bool {
        self.synchronisation.released_memories & self.clocked_memories != 0
    }

    pub fn logs_global(&self) -> bool {
        self.logged_memories & GLOBAL_MEMORIES != 0
    }

    /// Whether the vector clocks of different groups depend on each other.
    pub fn orders_groups(&self) -> bool {
        self.clocked_memories & GLOBAL_MEMORIES != 0
            || self.synchronises() && self.synchronisation.has_global_atomics
    }

    /// Whether threads would decide the order in which accesses are checked. Packs that take turns have their own rule.
    pub fn needs_one_thread(&self) -> bool {
        !self.interleaves_packs
            && (self.orders_groups() || self.deals_out_work && self.may_spin && self.logs_global())
    }

    pub fn site_of(&self, run: &Run<'_>, index: usize) -> Option<u32> {
        self.numbers[run.number][index]
    }
}
