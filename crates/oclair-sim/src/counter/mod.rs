//! Counts how many work-items and warps pass each trace point and make each access.

mod warps;

use std::sync::{Mutex, PoisonError};

use oclair_ir::{AddressSpace, Span};
use oclair_mir::ssa::{Object, TracePoint};
use oclair_report::profile::{Direction, Merge, Space, Traffic};
use rustc_hash::FxHashMap;

use self::warps::{Cost, Warps};
use crate::interpreter::code::{Action, Code};
use crate::interpreter::machine::Machine;
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::run::Run;

/// What a launch did, however its code was inlined and laid out.
#[derive(Default)]
pub struct Counts {
    pub executions: FxHashMap<TracePoint, Executions>,
    pub traffic: Vec<(Span, Traffic)>,
}

#[derive(Clone, Copy, Default)]
pub struct Executions {
    pub work_items: u64,
    /// The work-items of every warp that passed, active or not.
    pub issued_lanes: u64,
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
        run.code.accesses[index].is_in_source()
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        let code = run.code;
        let warps = |batch| Warps::new(&code.layout, batch, code.key.warp_size as usize);
        Some(Box::new(PackCounter {
            counter: self,
            code,
            warps: (0..code.layout.batches_per_pack).map(warps).collect(),
            executions: vec![Executions::default(); code.traces.len()],
            traffic: vec![Vec::new(); code.accesses.len()],
            starts: Vec::new(),
        }))
    }
}

/// The counts of one pack, by index in the code. They are added to the totals when it is dropped.
struct PackCounter<'a> {
    counter: &'a Counter,
    code: &'a Code,
    /// Those of each batch.
    warps: Vec<Warps>,
    executions: Vec<Executions>,
    /// One access has several entries if it reaches several spaces.
    traffic: Vec<Vec<Traffic>>,
    /// Room for the addresses of a warp.
    starts: Vec<u64>,
}

impl PackObserver for PackCounter<'_> {
    fn trace(&mut self, machine: &Machine<'_>, index: usize) {
        let busy = self.warps[machine.batch].holding(machine.active);
        self.executions[index].issued_lanes += busy.map(|warp| warp.count() as u64).sum::<u64>();
        self.executions[index].work_items += machine.active.count() as u64;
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
            // GPUs lay images out in undocumented ways, so their cost is not modelled.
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

impl Drop for PackCounter<'_> {
    fn drop(&mut self) {
        let mut counts = self.counter.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (&trace, executions) in
            self.code.traces.iter().zip(&self.executions).filter(|(_, it)| it.work_items > 0)
        {
            let total = counts.executions.entry(trace).or_default();
            total.work_items += executions.work_items;
            total.issued_lanes += executions.issued_lanes;
        }
        for (access, traffic) in self.code.accesses.iter().zip(&self.traffic) {
            let span = self.code.sites[access.access.site].span;
            counts.traffic.extend(traffic.iter().map(|&traffic| (span, traffic)));
        }
    }
}
