//! Asynchronous copies that are never waited for, or whose data is touched before the wait.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::Span;
use oclair_mir::ssa::{AccessKind, CollectiveOp, SiteId};
use oclair_report::{Finding, Kind};

use crate::diagnostics::Describer;
use crate::interpreter::code::CollectiveCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::run::Run;

/// By the place of the wait that came too late, or else of the copy: the misuse of the lowest work-item, and how many there were.
#[derive(Default)]
pub struct Copies(Mutex<BTreeMap<Span, (Misuse, u64)>>);

#[derive(Clone, Copy)]
struct Misuse {
    run: usize,
    work_item: [u64; 3],
    copy: SiteId,
    /// An access that came too early, and whether it writes. Without one, nothing waited.
    touch: Option<(SiteId, bool)>,
}

/// A copy that a work-item has started and not waited for.
#[derive(Clone, Copy)]
struct Pending {
    site: SiteId,
    event: u64,
    to: Elements,
    from: Elements,
    touch: Option<(SiteId, bool)>,
}

#[derive(Clone, Copy)]
struct Elements {
    address: u64,
    count: u64,
    stride: u64,
    size: u64,
}

impl Elements {
    /// Past this many, the elements of a strided copy are not compared with other copies.
    const MAX_PIECES: u64 = 1 << 16;

    /// The address and the size of each run of neighbouring elements.
    fn pieces(self) -> impl Iterator<Item = (u64, u64)> {
        let (pieces, bytes) = match self.stride {
            1 => (self.count.min(1), self.count.saturating_mul(self.size)),
            _ => (self.count.min(Self::MAX_PIECES), self.size),
        };
        (0..pieces).map(move |k| {
            (self.address.wrapping_add(k.wrapping_mul(self.stride).wrapping_mul(self.size)), bytes)
        })
    }

    fn overlap(self, address: u64, bytes: u64) -> bool {
        let (start, step) = (
            i128::from(address) - i128::from(self.address),
            i128::from(self.stride.saturating_mul(self.size).max(1)),
        );
        // The first element that ends after the access starts.
        let first = ((start - i128::from(self.size)).div_euclid(step) + 1).max(0);
        first < self.count.into() && first * step < start + i128::from(bytes)
    }
}

impl Pending {
    /// Notes an access, if it has to wait for this copy.
    fn guard(&mut self, site: SiteId, address: u64, bytes: u64, writes: bool) {
        if self.to.overlap(address, bytes) || writes && self.from.overlap(address, bytes) {
            self.touch.get_or_insert((site, writes));
        }
    }
}

fn has_copies(run: &Run<'_>) -> bool {
    run.code.collectives.iter().any(|meet| meet.collective == CollectiveOp::AsyncCopy)
}

impl Observer for Copies {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        !matches!(run.code.accesses[index].access.kind, AccessKind::GroupCopy | AccessKind::Shadow)
            && has_copies(run)
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        let lanes = run.code.layout.lanes * run.code.layout.batches_per_pack;
        has_copies(run)
            .then(|| Box::new(Ledger { copies: self, pending: vec![Vec::new(); lanes], open: 0 }) as _)
    }
}

struct Ledger<'a> {
    copies: &'a Copies,
    /// For each lane of each batch.
    pending: Vec<Vec<Pending>>,
    /// How many are pending in all.
    open: usize,
}

impl Ledger<'_> {
    /// A kernel that starts copies without end must not fill the memory.
    const MAX_PENDING: usize = 64;

    fn record(&self, machine: &Machine<'_>, position: usize, copy: &Pending, blamed: SiteId) {
        let layout = &machine.code.layout;
        let (group, item) = layout.locate(position / layout.lanes, position % layout.lanes);
        let work_item = machine.run.global_id(machine.group_id(group), item);
        let misuse = Misuse { run: machine.run.number, work_item, copy: copy.site, touch: copy.touch };
        let mut found = self.copies.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, count) = found.entry(machine.code.sites[blamed].span).or_insert((misuse, 0));
        *known = std::cmp::min_by_key(*known, misuse, |it| {
            let sites = (it.touch.map(|(site, _)| site), Some(it.copy));
            (it.touch.is_some(), [2, 1, 0].map(|axis| it.work_item[axis]), sites)
        });
        *count += 1;
    }
}

impl PackObserver for Ledger<'_> {
    fn meet(&mut self, machine: &Machine<'_>, meet: &CollectiveCode) {
        for lane in machine.active.lanes() {
            let position = machine.batch * machine.code.layout.lanes + lane;
            let operand = |position: usize| machine.registers.get(meet.operands[position], lane);
            let mut pending = std::mem::take(&mut self.pending[position]);
            self.open -= pending.len();
            match meet.collective {
                CollectiveOp::AsyncCopy if pending.len() < Self::MAX_PENDING => {
                    let [event, to, from, count, to_stride, from_stride, size] = std::array::from_fn(operand);
                    let [to, from] = [(to, to_stride), (from, from_stride)]
                        .map(|(address, stride)| Elements { address, count, stride, size });
                    // The group makes one copy, so its first work-item stands for all.
                    if machine.code.layout.locate(machine.batch, lane).1 == 0 {
                        for earlier in &mut pending {
                            from.pieces().for_each(|(at, bytes)| earlier.guard(meet.site, at, bytes, false));
                            to.pieces().for_each(|(at, bytes)| earlier.guard(meet.site, at, bytes, true));
                        }
                    }
                    pending.push(Pending { site: meet.site, event, to, from, touch: None });
                }
                CollectiveOp::WaitEvent => {
                    for copy in pending
                        .extract_if(.., |copy| copy.event == operand(0))
                        .filter(|copy| copy.touch.is_some())
                    {
                        self.record(machine, position, &copy, meet.site);
                    }
                }
                _ => {}
            }
            self.open += pending.len();
            self.pending[position] = pending;
        }
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let code = access.code;
        if self.open == 0 || code.access.kind == AccessKind::GroupCopy {
            return;
        }
        let (bytes, writes) = (code.access.bytes() as u64, code.action.writes());
        for lane in access.lanes.lanes() {
            let address = access.region.address + code.offset.of_lane(&machine.registers, lane);
            for copy in &mut self.pending[machine.batch * machine.code.layout.lanes + lane] {
                copy.guard(code.access.site, address, bytes, writes);
            }
        }
    }

    fn end(&mut self, machine: &Machine<'_>) {
        if std::mem::take(&mut self.open) == 0 {
            return;
        }
        for position in 0..self.pending.len() {
            for copy in
                std::mem::take(&mut self.pending[position]).iter().filter(|_| !machine.run.was_stopped())
            {
                self.record(machine, position, copy, copy.site);
            }
        }
    }
}

impl Copies {
    pub fn findings(self, describers: &[Describer<'_>]) -> Vec<Finding> {
        let finding = |(misuse, count): (Misuse, u64)| {
            let Misuse { run, work_item, copy, touch } = misuse;
            let describer = &describers[run];
            let mut finding = match touch {
                None => describer.finding(
                    Kind::AsyncCopy,
                    "this copy is never waited for",
                    copy,
                    "the kernel may end before it does",
                    work_item,
                ),
                Some((site, writes)) => {
                    let verb = if writes { "written" } else { "read" };
                    let message = format!("the data of a copy is {verb} before the copy is waited for");
                    let mut finding =
                        describer.finding(Kind::AsyncCopy, message, site, format!("{verb} here"), work_item);
                    finding.locations.push(describer.location(copy, "this copy may still be under way"));
                    finding
                }
            };
            finding.count = count;
            finding.help = Some("pass the copy's event to `wait_group_events` first".into());
            finding
        };
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().map(finding).collect()
    }
}
