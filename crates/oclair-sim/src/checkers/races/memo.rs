//! Remembers what earlier launches showed about races, since programs repeat their launches and proofs take time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use oclair_ir::{Access, AddressSpace};
use oclair_mir::ssa::Op;
use rustc_hash::FxHashMap;

use super::lock;
use crate::config::NdRange;
use crate::interpreter::code::Preset;
use crate::interpreter::run::Run;
use crate::interpreter::specialisation::SpecialisationKey;
use crate::memory::SPACING;
use crate::memory::image::Layout;

/// How many are kept for one code.
const MAX_MEMOS: usize = 8;

/// What holds for all launches with one [`Shape`].
pub struct Memo {
    shape: Vec<Shape>,
    uniform_writes: bool,
    /// For each run and each of its accesses.
    pub can_race: Vec<Vec<bool>>,
    /// For each run: whether a first pack has shown that its group-invariant accesses to local memory do not race.
    pub is_local_race_free: Vec<AtomicBool>,
}

/// All that a run's code can know without reading memory.
#[derive(PartialEq)]
struct Shape {
    key: SpecialisationKey,
    range: NdRange,
    groups: [[u32; 3]; 2],
    inputs: Vec<u64>,
    regions: Vec<(u64, usize, Access, Option<Layout>)>,
}

impl Shape {
    fn of(run: &Run<'_>) -> Self {
        let sees_addresses =
            run.code.queries.iter().any(|it| matches!(it.op, Op::RegionAddress | Op::FindRegion));
        // Otherwise it matters only which regions share an allocation.
        let mut allocations = FxHashMap::default();
        let regions = run.regions.all().iter().map(|region| {
            let mut address = region.address;
            if !sees_addresses && matches!(region.space, AddressSpace::Global | AddressSpace::Constant) {
                let next = allocations.len() as u64;
                address = *allocations.entry(address / SPACING).or_insert(next) * SPACING + address % SPACING;
            }
            (address, region.size, region.access, region.image.copied())
        });
        let presets = run.code.presets.iter().zip(&run.presets);
        Self {
            key: run.code.key,
            range: *run.range,
            groups: [run.first_group, run.group_counts],
            inputs: presets.filter(|it| matches!(it.0.1, Preset::Input(_))).map(|it| it.1.1).collect(),
            regions: regions.collect(),
        }
    }
}

impl Memo {
    /// That of an earlier launch, or else a new one with what `can_race` gives. There is at least one run.
    pub fn of(
        runs: &[Run<'_>],
        uniform_writes: bool,
        can_race: impl FnOnce() -> Vec<Vec<bool>>,
    ) -> Arc<Self> {
        let (shape, memos) = (runs.iter().map(Shape::of).collect(), &runs[0].code.memos);
        let is_same = |it: &Arc<Self>| it.shape == shape && it.uniform_writes == uniform_writes;
        if let Some(known) = lock(memos).iter().filter_map(|it| it.clone().downcast().ok()).find(is_same) {
            return known;
        }
        let is_local_race_free = runs.iter().map(|_| false.into()).collect();
        let memo = Arc::new(Self { shape, uniform_writes, can_race: can_race(), is_local_race_free });
        // The debugger's code depends on more than its key.
        if !runs.iter().any(|run| run.code.is_stepped) {
            let mut memos = lock(memos);
            memos.insert(0, memo.clone());
            memos.truncate(MAX_MEMOS);
        }
        memo
    }
}
