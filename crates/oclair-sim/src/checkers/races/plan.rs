//! Works out, before a launch, which of its accesses can take part in a race at all.
//!
//! Most cannot: those to a buffer that nothing writes, to one that only atomics touch, or to local memory
//! that nothing writes between the same two barriers, and those in which each work-item keeps to its own bytes.

use oclair_ir::{AddressSpace, AtomicOp, Collective, fence};
use oclair_mir::ssa::{AccessKind, CollectiveOp, Object};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::apart::Share;
use crate::config::Engine;
use crate::interpreter::code::{AccessCode, Action};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;
use crate::memory::SPACING;

/// Regions of local memory start at multiples of 64 bytes, so a larger word could span two.
const MAX_UNIT: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl Class {
    pub fn of(code: &AccessCode) -> Class {
        match &code.action {
            Action::Store => Class::Write,
            Action::Load if code.info.feeds_compare_exchange => Class::AtomicRead,
            Action::Load => Class::Read,
            Action::Atomic(atomic) if atomic.op == AtomicOp::Load => Class::AtomicRead,
            Action::Atomic(_) => Class::AtomicWrite,
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Class::Write | Class::AtomicWrite)
    }

    /// A set of classes is two bits for each, since a shadow keeps two stamps for each.
    pub const fn bits(self) -> u8 {
        0b11 << (2 * self as u8)
    }

    /// Whether two accesses from a set of classes can race.
    pub fn has_rivals(classes: u8) -> bool {
        [Class::Write, Class::Read]
            .iter()
            .any(|class| classes & class.bits() != 0 && classes & class.rivals() != 0)
    }

    /// The classes that it races with.
    pub const fn rivals(self) -> u8 {
        match self {
            Class::Write => u8::MAX,
            Class::Read => Class::Write.bits() | Class::AtomicWrite.bits(),
            Class::AtomicWrite => Class::Write.bits() | Class::Read.bits(),
            Class::AtomicRead => Class::Write.bits(),
        }
    }
}

/// An access of the code that is watched.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub run: usize,
    pub index: usize,
    pub class: Class,
    pub bytes: usize,
    /// If not, it is watched only as a hand-off.
    pub can_race: bool,
    /// Whether it is to local memory, and all such accesses of its run are the same in each group.
    pub repeats: bool,
}

pub struct Plan {
    pub sites: Vec<Site>,
    /// For each run and each of its accesses, the site.
    numbers: Vec<Vec<Option<u32>>>,
    /// Whether a work-item can publish its accesses through an atomic that another looks at.
    pub has_handoffs: bool,
    pub has_sub_group_barriers: bool,
    /// A word is two to this power bytes. The size of each access is a whole number of them.
    pub unit: u32,
    /// The reference engine takes none, so that comparing the engines tests them.
    pub takes_shortcuts: bool,
    /// Whether accesses to local memory go to the screen first.
    pub screens: bool,
    pub may_spin: bool,
    pub watches_global: bool,
}

/// Accesses can meet only within one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Arena {
    /// The buffers that share an allocation; `None` for whichever a loaded pointer leads to.
    Global(Option<u64>),
    /// A region, or any, in a stretch of one run's code.
    Local(Option<u32>, usize, u32),
}

pub fn is_checked(region: &Region<'_>) -> bool {
    matches!(region.space, AddressSpace::Global | AddressSpace::Local)
        && region.size > 0
        && !matches!(region.object, Object::Scratch(_))
}

fn arenas(run: &Run<'_>, code: &AccessCode) -> SmallVec<[Arena; 2]> {
    let local = |number| Arena::Local(number, run.number, code.info.barrier_interval);
    let arena = |&number: &u32| match run.regions.get(number.into()) {
        region if !is_checked(region) => None,
        region if region.space == AddressSpace::Local => Some(local(Some(number))),
        region => Some(Arena::Global(Some(region.address / SPACING))),
    };
    match &code.info.targets {
        _ if code.access.kind == AccessKind::Shadow => SmallVec::new(),
        Some(targets) => targets.iter().filter_map(arena).collect(),
        None => smallvec![Arena::Global(None), local(None)],
    }
}

impl Arena {
    fn any(self) -> Arena {
        match self {
            Arena::Global(_) => Arena::Global(None),
            Arena::Local(_, run, stretch) => Arena::Local(None, run, stretch),
        }
    }
}

impl Plan {
    pub fn new(runs: &[Run<'_>]) -> Option<Plan> {
        if runs.first()?.range.global == [1; 3] {
            return None;
        }
        let accesses = || {
            runs.iter().flat_map(|run| {
                run.code.accesses.iter().enumerate().map(move |(index, code)| (run, index, code))
            })
        };
        // The classes of the accesses that name each arena, and of all that may lie in an `any`.
        let (mut named, mut within) = (FxHashMap::<Arena, u8>::default(), FxHashMap::<Arena, u8>::default());
        for (run, _, code) in accesses() {
            for arena in arenas(run, code) {
                *named.entry(arena).or_default() |= Class::of(code).bits();
                *within.entry(arena.any()).or_default() |= Class::of(code).bits();
            }
        }
        let classes_in = |arena: Arena| match arena == arena.any() {
            true => within[&arena],
            false => named[&arena] | named.get(&arena.any()).unwrap_or(&0),
        };

        let takes_shortcuts = runs[0].code.key.engine != Engine::Reference;
        let mut shares = FxHashMap::<Arena, Option<Share>>::default();
        for (run, _, code) in accesses() {
            for arena in arenas(run, code).into_iter().filter(|&arena| Class::has_rivals(classes_in(arena))) {
                let own = || takes_shortcuts.then(|| Share::of(run, code))?;
                let join =
                    |known: &mut Option<Share>| *known = known.take().and_then(|known| known.join(own()?));
                shares.entry(arena).and_modify(join).or_insert_with(own);
            }
        }
        let is_apart = |(&arena, share): (&Arena, &Option<Share>)| {
            (
                arena,
                share
                    .as_ref()
                    .is_some_and(|share| share.keeps_apart(&runs[0], matches!(arena, Arena::Local(..)))),
            )
        };
        let are_apart: FxHashMap<Arena, bool> = shares.iter().map(is_apart).collect();
        let is_shared =
            |arena: Arena| are_apart.contains_key(&arena.any()) || are_apart.get(&arena) == Some(&false);
        let can_race = |run, code| {
            arenas(run, code)
                .into_iter()
                .any(|arena| classes_in(arena) & Class::of(code).rivals() != 0 && is_shared(arena))
        };
        if !accesses().any(|(run, _, code)| can_race(run, code)) {
            return None;
        }

        let is_global = |run, code| arenas(run, code).iter().any(|arena| matches!(arena, Arena::Global(_)));
        let atomics = || accesses().filter(|(.., code)| matches!(code.action, Action::Atomic(_)));
        let meets = || runs.iter().flat_map(|run| &run.code.collectives);
        let has_fences = runs.iter().any(|run| !run.code.fences.is_empty())
            || atomics().any(|(.., code)| !code.info.is_relaxed);
        let has_global_barriers =
            meets().any(|meet| meet.flags.is_none_or(|flags| flags & fence::GLOBAL != 0));
        let has_handoffs = atomics()
            .filter(|(.., code)| code.info.is_used)
            .any(|(run, _, code)| has_fences || has_global_barriers && is_global(run, code));
        let has_sub_group_barriers =
            meets().any(|meet| meet.collective == CollectiveOp::Barrier(Collective::SubGroup));
        let mut plan = Plan {
            sites: Vec::new(),
            numbers: vec![Vec::new(); runs.len()],
            has_handoffs,
            has_sub_group_barriers,
            unit: MAX_UNIT,
            takes_shortcuts,
            screens: takes_shortcuts && !has_handoffs && !has_sub_group_barriers && !runs[0].code.is_stepped,
            may_spin: runs.iter().any(|run| run.code.may_spin),
            watches_global: accesses().any(|(run, _, code)| is_global(run, code) && can_race(run, code)),
        };
        let is_local = |run, code| arenas(run, code).iter().any(|arena| matches!(arena, Arena::Local(..)));
        let mut repeats = vec![plan.screens && !plan.may_spin; runs.len()];
        for (run, _, code) in accesses().filter(|&(run, _, code)| is_local(run, code) && can_race(run, code))
        {
            repeats[run.number] &= code.info.is_group_invariant && !is_global(run, code);
        }
        for (run, index, code) in accesses() {
            let site = Site {
                run: run.number,
                index,
                class: Class::of(code),
                bytes: code.access.bytes(),
                can_race: can_race(run, code),
                repeats: repeats[run.number] && is_local(run, code),
            };
            let is_watched = site.can_race || has_handoffs && matches!(code.action, Action::Atomic(_));
            plan.numbers[run.number].push(is_watched.then_some(plan.sites.len() as u32));
            plan.sites.extend(is_watched.then_some(site));
        }
        plan.unit = plan.sites.iter().map(|site| site.bytes.trailing_zeros()).fold(MAX_UNIT, u32::min);
        Some(plan)
    }

    pub fn needs_ticks(&self) -> bool {
        self.has_handoffs || self.has_sub_group_barriers
    }

    pub fn site_of(&self, run: &Run<'_>, index: usize) -> Option<u32> {
        self.numbers[run.number][index]
    }
}
