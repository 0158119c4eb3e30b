//! Decides, before a launch, which accesses can take part in a race and so must be instrumented.
//!
//! Most cannot: those to a buffer that nothing writes or that only atomics touch, those to local memory that
//! nothing writes in the same barrier interval, and those that are proved disjoint between work-items.

use oclair_ir::{AddressSpace, Collective, fence};
use oclair_mir::ssa::{AccessKind, CollectiveOp, Object};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::disjointness::AffineRange;
use crate::checkers::access_class::AccessClass;
use crate::config::Engine;
use crate::interpreter::code::{AccessCode, Action};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;
use crate::memory::SPACING;

/// Regions of local memory start at multiples of 64 bytes, so a larger word could span two.
const MAX_WORD_SHIFT: u32 = 6;

/// An instrumented access in the code.
#[derive(Clone, Copy, Debug)]
pub struct AccessSite {
    pub run: usize,
    pub index: usize,
    pub class: AccessClass,
    pub bytes: usize,
    /// If false, it is an atomic that is instrumented only for release and acquire.
    pub can_race: bool,
    /// Whether it is to local memory, and every group of its run makes the same accesses there.
    pub is_group_invariant: bool,
}

pub struct StaticAnalysis {
    pub sites: Vec<AccessSite>,
    /// For each run and each of its accesses, the index in `sites`.
    numbers: Vec<Vec<Option<u32>>>,
    /// Whether a release can synchronise with an acquire.
    pub has_release_acquire: bool,
    pub has_sub_group_barriers: bool,
    /// Log2 of the word size: the largest power of two that divides the size of every access.
    pub word_shift: u32,
    /// False for the reference engine, so that comparing the engines tests the fast paths.
    pub uses_fast_paths: bool,
    /// Whether accesses to local memory go through the filter first.
    pub uses_filter: bool,
    pub may_spin: bool,
    pub checks_global: bool,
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
    matches!(region.space, AddressSpace::Global | AddressSpace::Local)
        && region.size > 0
        && !matches!(region.object, Object::Scratch(_))
}

fn alias_sets(run: &Run<'_>, code: &AccessCode) -> SmallVec<[AliasSet; 2]> {
    let local = |number| AliasSet::Local(number, run.number, code.info.barrier_interval);
    let set = |&number: &u32| match run.regions.get(number.into()) {
        region if !is_checked(region) => None,
        region if region.space == AddressSpace::Local => Some(local(Some(number))),
        region => Some(AliasSet::Global(Some(region.address / SPACING))),
    };
    match &code.info.targets {
        _ if code.access.kind == AccessKind::Shadow => SmallVec::new(),
        Some(targets) => targets.iter().filter_map(set).collect(),
        None => smallvec![AliasSet::Global(None), local(None)],
    }
}

impl AliasSet {
    fn any(self) -> AliasSet {
        match self {
            AliasSet::Global(_) => AliasSet::Global(None),
            AliasSet::Local(_, run, interval) => AliasSet::Local(None, run, interval),
        }
    }
}

impl StaticAnalysis {
    pub fn new(runs: &[Run<'_>]) -> Option<StaticAnalysis> {
        if runs.first()?.range.global == [1; 3] {
            return None;
        }
        let accesses = || {
            runs.iter().flat_map(|run| {
                run.code.accesses.iter().enumerate().map(move |(index, code)| (run, index, code))
            })
        };
        // The classes of the accesses to each alias set, and of all those that each wildcard set covers.
        let (mut named, mut within) =
            (FxHashMap::<AliasSet, u8>::default(), FxHashMap::<AliasSet, u8>::default());
        for (run, _, code) in accesses() {
            for set in alias_sets(run, code) {
                *named.entry(set).or_default() |= AccessClass::of(code).bits();
                *within.entry(set.any()).or_default() |= AccessClass::of(code).bits();
            }
        }
        let classes_in = |set: AliasSet| match set == set.any() {
            true => within[&set],
            false => named[&set] | named.get(&set.any()).unwrap_or(&0),
        };

        let uses_fast_paths = runs[0].code.key.engine != Engine::Reference;
        let mut ranges = FxHashMap::<AliasSet, Option<AffineRange>>::default();
        for (run, _, code) in accesses() {
            for set in
                alias_sets(run, code).into_iter().filter(|&set| AccessClass::has_conflict(classes_in(set)))
            {
                let own = || uses_fast_paths.then(|| AffineRange::of(run, code))?;
                let join = |known: &mut Option<AffineRange>| {
                    *known = known.take().and_then(|known| known.join(own()?))
                };
                ranges.entry(set).and_modify(join).or_insert_with(own);
            }
        }
        let prove_disjoint = |(&set, range): (&AliasSet, &Option<AffineRange>)| {
            (
                set,
                range
                    .as_ref()
                    .is_some_and(|range| range.is_disjoint(&runs[0], matches!(set, AliasSet::Local(..)))),
            )
        };
        let are_disjoint: FxHashMap<AliasSet, bool> = ranges.iter().map(prove_disjoint).collect();
        let is_shared =
            |set: AliasSet| are_disjoint.contains_key(&set.any()) || are_disjoint.get(&set) == Some(&false);
        let can_race = |run, code| {
            alias_sets(run, code)
                .into_iter()
                .any(|set| classes_in(set) & AccessClass::of(code).conflicting() != 0 && is_shared(set))
        };
        if !accesses().any(|(run, _, code)| can_race(run, code)) {
            return None;
        }

        let is_global =
            |run, code| alias_sets(run, code).iter().any(|set| matches!(set, AliasSet::Global(_)));
        let atomics = || accesses().filter(|(.., code)| matches!(code.action, Action::Atomic(_)));
        let collectives = || runs.iter().flat_map(|run| &run.code.collectives);
        let has_fences = runs.iter().any(|run| !run.code.fences.is_empty())
            || atomics().any(|(.., code)| !code.info.is_relaxed);
        let has_global_barriers =
            collectives().any(|collective| collective.flags.is_none_or(|flags| flags & fence::GLOBAL != 0));
        let has_release_acquire = atomics()
            .filter(|(.., code)| code.info.is_result_used)
            .any(|(run, _, code)| has_fences || has_global_barriers && is_global(run, code));
        let has_sub_group_barriers =
            collectives().any(|collective| collective.op == CollectiveOp::Barrier(Collective::SubGroup));
        let mut analysis = StaticAnalysis {
            sites: Vec::new(),
            numbers: vec![Vec::new(); runs.len()],
            has_release_acquire,
            has_sub_group_barriers,
            word_shift: MAX_WORD_SHIFT,
            uses_fast_paths,
            uses_filter: uses_fast_paths
                && !has_release_acquire
                && !has_sub_group_barriers
                && !runs[0].code.is_stepped,
            may_spin: runs.iter().any(|run| run.code.may_spin),
            checks_global: accesses().any(|(run, _, code)| is_global(run, code) && can_race(run, code)),
        };
        let is_local = |run, code| alias_sets(run, code).iter().any(|set| matches!(set, AliasSet::Local(..)));
        let mut is_group_invariant = vec![analysis.uses_filter && !analysis.may_spin; runs.len()];
        for (run, _, code) in accesses().filter(|&(run, _, code)| is_local(run, code) && can_race(run, code))
        {
            is_group_invariant[run.number] &= code.info.is_group_invariant && !is_global(run, code);
        }
        for (run, index, code) in accesses() {
            let site = AccessSite {
                run: run.number,
                index,
                class: AccessClass::of(code),
                bytes: code.access.bytes(),
                can_race: can_race(run, code),
                is_group_invariant: is_group_invariant[run.number] && is_local(run, code),
            };
            let is_instrumented =
                site.can_race || has_release_acquire && matches!(code.action, Action::Atomic(_));
            analysis.numbers[run.number].push(is_instrumented.then_some(analysis.sites.len() as u32));
            analysis.sites.extend(is_instrumented.then_some(site));
        }
        analysis.word_shift =
            analysis.sites.iter().map(|site| site.bytes.trailing_zeros()).fold(MAX_WORD_SHIFT, u32::min);
        Some(analysis)
    }

    pub fn needs_clocks(&self) -> bool {
        self.has_release_acquire || self.has_sub_group_barriers
    }

    pub fn site_of(&self, run: &Run<'_>, index: usize) -> Option<u32> {
        self.numbers[run.number][index]
    }
}
