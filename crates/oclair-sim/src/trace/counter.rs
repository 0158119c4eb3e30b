//! Counts how many work-items and warps pass each trace and make each access.

use std::sync::{Mutex, PoisonError};

use oclair_ir::{AddressSpace, Span};
use oclair_mir::ssa::{Object, TracePoint};
use oclair_report::profile::{Direction, Merge, Space, Traffic};
use rustc_hash::FxHashMap;

use super::is_kernels;
use super::warps::{self, Cost, Warps};
use crate::interpreter::code::{Action, Code};
use crate::interpreter::machine::Machine;
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::run::Run;

/// What a launch did, however its code was inlined and laid out.
#[derive(Default)]
pub struct Counts {
    pub passes: FxHashMap<TracePoint, Passes>,
    pub traffic: Vec<(Span, Traffic)>,
}

#[derive(Clone, Copy, Default)]
pub struct Passes {
    pub work_items: u64,
    /// The work-items of every warp that passed, active or not.
    pub slots: u64,
}

#[derive(Default)]
pub struct Counter(Mutex<Counts>);

impl Counter {
    pub fn into_counts(self) -> Counts {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Counter {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        is_kernels(&run.code.accesses[index])
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        let code = run.code;
        let warps = |batch| Warps::new(&code.layout, batch, code.key.warp_size as usize);
        Some(Box::new(Sheet {
            counter: self,
            code,
            warps: (0..code.layout.batches_per_pack).map(warps).collect(),
            passes: vec![Passes::default(); code.traces.len()],
            traffic: vec![Vec::new(); code.accesses.len()],
            starts: Vec::new(),
        }))
    }
}

/// The counts of one pack, by position in the code. They are handed in when it is dropped.
struct Sheet<'a> {
    counter: &'a Counter,
    code: &'a Code,
    /// Those of each batch.
    warps: Vec<Warps>,
    passes: Vec<Passes>,
    /// One access has several entries if it reaches several spaces.
    traffic: Vec<Vec<Traffic>>,
    /// Room for the addresses of a warp.
    starts: Vec<u64>,
}

impl PackObserver for Sheet<'_> {
    fn trace(&mut self, machine: &Machine<'_>, index: usize) {
        let busy = self.warps[machine.batch].holding(machine.active);
        self.passes[index].slots += busy.map(|warp| warp.count() as u64).sum::<u64>();
        self.passes[index].work_items += machine.active.count() as u64;
    }

    fn access(&mut self, machine: &Machine<'_>, &AccessEvent { code, region, lanes }: &AccessEvent<'_>) {
        if matches!(region.object, Object::Scratch(_)) || lanes.is_empty() {
            return;
        }
        let direction = match code.action {
            Action::Load => Direction::Load,
            Action::Store => Direction::Store,
            Action::Atomic(_) => Direction::Atomic,
        };
        let (accesses, bytes) = (lanes.count() as u64, code.access.bytes() as u64);
        let mut traffic = Traffic::new(Space::of(region.space), direction, accesses, accesses * bytes);
        let cost = match region.space {
            // How a GPU lays an image out is its own secret.
            AddressSpace::Global if region.image.is_none() => {
                Some(warps::global_cost as fn(&[u64], u64) -> Cost)
            }
            AddressSpace::Local => Some(warps::local_cost as _),
            _ => None,
        };
        let requests = self.warps[machine.batch].holding(lanes).map(|warp| warp & lanes);
        for (lanes, cost) in requests.zip(cost.iter().cycle()) {
            let address = |lane| region.address + code.offset.of_lane(&machine.registers, lane);
            self.starts.clear();
            self.starts.extend(lanes.lanes().map(address));
            self.starts.sort_unstable();
            let Cost { transactions, least } = cost(&self.starts, bytes);
            traffic.requests += 1;
            traffic.transactions += transactions;
            traffic.least_transactions += least;
        }
        traffic.add_to(&mut self.traffic[code.index]);
    }
}

impl Drop for Sheet<'_> {
    fn drop(&mut self) {
        let mut counts = self.counter.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (&trace, passes) in self.code.traces.iter().zip(&self.passes).filter(|(_, it)| it.work_items > 0)
        {
            let total = counts.passes.entry(trace).or_default();
            total.work_items += passes.work_items;
            total.slots += passes.slots;
        }
        for (access, traffic) in self.code.accesses.iter().zip(&self.traffic) {
            let span = self.code.sites[access.access.site].span;
            counts.traffic.extend(traffic.iter().map(|&traffic| (span, traffic)));
        }
    }
}
