//! Asynchronous copies that are never waited for, or whose data is touched before the wait, and waits for no copy.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::Span;
use oclair_mir::ssa::{AccessKind, CollectiveOp, SiteId};
use oclair_report::{Finding, Kind};

use crate::diagnostics::Symboliser;
use crate::interpreter::code::CollectiveCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::run::Run;
use crate::interpreter::stopwatch::Activity;

/// For each late wait, or copy without a wait: the misuse by the lowest work-item, and the number of misuses.
#[derive(Default)]
pub struct AsyncCopyChecker(Mutex<BTreeMap<Span, (Misuse, u64)>>);

#[derive(Clone, Copy)]
struct Misuse {
    run: usize,
    work_item: [u64; 3],
    error: CopyError,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CopyError {
    NeverWaitedFor {
        copy: SiteId,
    },
    EarlyAccess {
        access: SiteId,
        writes: bool,
        copy: SiteId,
    },
    /// The event is zero, or was never given out.
    WaitForNoCopy {
        wait: SiteId,
    },
}

impl CopyError {
    /// The lowest stands for all errors at a place.
    fn rank(self) -> u8 {
        match self {
            Self::NeverWaitedFor { .. } => 0,
            Self::EarlyAccess { .. } => 1,
            Self::WaitForNoCopy { .. } => 2,
        }
    }
}

/// A copy that a work-item has started and not waited for.
#[derive(Clone, Copy)]
struct PendingCopy {
    site: SiteId,
    event: u64,
    to: Elements,
    from: Elements,
    early_access: Option<(SiteId, bool)>,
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
    const MAX_RANGES: u64 = 1 << 16;

    /// The address and the size of each contiguous range of elements.
    fn ranges(self) -> impl Iterator<Item = (u64, u64)> {
        let (ranges, bytes) = match self.stride {
            1 => (self.count.min(1), self.count.saturating_mul(self.size)),
            _ => (self.count.min(Self::MAX_RANGES), self.size),
        };
        (0..ranges).map(move |k| {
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

impl PendingCopy {
    fn error(&self) -> CopyError {
        match self.early_access {
            Some((access, writes)) => CopyError::EarlyAccess { access, writes, copy: self.site },
            None => CopyError::NeverWaitedFor { copy: self.site },
        }
    }

    /// Records an access if it should have waited for this copy.
    fn check_access(&mut self, site: SiteId, address: u64, bytes: u64, writes: bool) {
        if self.to.overlap(address, bytes) || writes && self.from.overlap(address, bytes) {
            self.early_access.get_or_insert((site, writes));
        }
    }
}

fn has_copies(run: &Run<'_>) -> bool {
    run.code.collectives.iter().any(|it| matches!(it.op, CollectiveOp::AsyncCopy | CollectiveOp::WaitEvent))
}

impl Observer for AsyncCopyChecker {
    fn activity(&self) -> Option<Activity> {
        Some(Activity::Barriers)
    }

    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        let code = &run.code.accesses[index];
        code.access.kind != AccessKind::GroupCopy && !code.is_internal() && has_copies(run)
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        let lanes = run.code.layout.lanes * run.code.layout.batches_per_pack;
        has_copies(run).then(|| {
            Box::new(CopyTracker {
                copies: self,
                pending: vec![Vec::new(); lanes],
                pending_count: 0,
                last_events: vec![0; lanes],
            }) as _
        })
    }
}

/// Tracks the pending copies of one pack.
struct CopyTracker<'a> {
    copies: &'a AsyncCopyChecker,
    /// For each lane of each batch.
    pending: Vec<Vec<PendingCopy>>,
    /// How many are pending in all.
    pending_count: usize,
    /// For each lane of each batch, the highest event that a copy has returned. Events count from 1.
    last_events: Vec<u64>,
}

impl CopyTracker<'_> {
    /// A kernel that starts copies without end must not fill the memory.
    const MAX_PENDING: usize = 64;

    fn record(&self, machine: &Machine<'_>, position: usize, error: CopyError, blamed: SiteId) {
        let layout = &machine.code.layout;
        let (group, item) = layout.locate(position / layout.lanes, position % layout.lanes);
        let work_item = machine.run.global_id(machine.group_id(group), item);
        let misuse = Misuse { run: machine.run.number, work_item, error };
        let mut found = self.copies.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, count) = found.entry(machine.code.sites[blamed].span).or_insert((misuse, 0));
        *known = std::cmp::min_by_key(*known, misuse, |it| {
            (it.error.rank(), [2, 1, 0].map(|axis| it.work_item[axis]), it.error)
        });
        *count += 1;
    }
}

impl PackObserver for CopyTracker<'_> {
    fn start(&mut self, _machine: &Machine<'_>) {
        self.last_events.fill(0);
    }

    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        for lane in machine.active.lanes() {
            let position = machine.batch * machine.code.layout.lanes + lane;
            let operand = |position: usize| machine.registers.get(collective.operands[position], lane);
            let mut pending = std::mem::take(&mut self.pending[position]);
            self.pending_count -= pending.len();
            if collective.op == CollectiveOp::AsyncCopy {
                self.last_events[position] = self.last_events[position].max(operand(0));
            }
            match collective.op {
                CollectiveOp::AsyncCopy if pending.len() < Self::MAX_PENDING => {
                    let [event, to, from, count, to_stride, from_stride, size] = std::array::from_fn(operand);
                    let [to, from] = [(to, to_stride), (from, from_stride)]
                        .map(|(address, stride)| Elements { address, count, stride, size });
                    // The group makes one copy, so its first work-item stands for all.
                    if machine.code.layout.locate(machine.batch, lane).1 == 0 {
                        for earlier in &mut pending {
                            from.ranges().for_each(|(at, bytes)| {
                                earlier.check_access(collective.site, at, bytes, false)
                            });
                            to.ranges().for_each(|(at, bytes)| {
                                earlier.check_access(collective.site, at, bytes, true)
                            });
                        }
                    }
                    pending.push(PendingCopy { site: collective.site, event, to, from, early_access: None });
                }
                CollectiveOp::WaitEvent if !(1..=self.last_events[position]).contains(&operand(0)) => {
                    self.record(
                        machine,
                        position,
                        CopyError::WaitForNoCopy { wait: collective.site },
                        collective.site,
                    );
                }
                CollectiveOp::WaitEvent => {
                    for copy in pending
                        .extract_if(.., |copy| copy.event == operand(0))
                        .filter(|copy| copy.early_access.is_some())
                    {
                        self.record(machine, position, copy.error(), collective.site);
                    }
                }
                _ => {}
            }
            self.pending_count += pending.len();
            self.pending[position] = pending;
        }
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let code = access.code;
        if self.pending_count == 0 || code.access.kind == AccessKind::GroupCopy {
            return;
        }
        let (bytes, writes) = (code.access.bytes() as u64, code.action.writes());
        for lane in access.lanes.lanes() {
            let address = access.region.address + code.offset.of_lane(&machine.registers, lane);
            for copy in &mut self.pending[machine.batch * machine.code.layout.lanes + lane] {
                copy.check_access(code.access.site, address, bytes, writes);
            }
        }
    }

    fn end(&mut self, machine: &Machine<'_>) {
        if std::mem::take(&mut self.pending_count) == 0 {
            return;
        }
        for position in 0..self.pending.len() {
            for copy in
                std::mem::take(&mut self.pending[position]).iter().filter(|_| !machine.run.was_stopped())
            {
                self.record(machine, position, copy.error(), copy.site);
            }
        }
    }
}

impl AsyncCopyChecker {
    pub fn findings(self, symbolisers: &[Symboliser<'_>]) -> Vec<Finding> {
        let finding = |(misuse, count): (Misuse, u64)| {
            let Misuse { run, work_item, error } = misuse;
            let symboliser = &symbolisers[run];
            let mut finding = match error {
                CopyError::WaitForNoCopy { wait } => symboliser.finding(
                    Kind::AsyncCopy,
                    "wait for an event that no copy returned",
                    wait,
                    "an event in this list is zero or uninitialised",
                    work_item,
                ),
                CopyError::NeverWaitedFor { copy } => symboliser.finding(
                    Kind::AsyncCopy,
                    "this copy is never waited for",
                    copy,
                    "the kernel may end before it does",
                    work_item,
                ),
                CopyError::EarlyAccess { access: site, writes, copy } => {
                    let verb = if writes { "written" } else { "read" };
                    let message = format!("the data of a copy is {verb} before the copy is waited for");
                    let mut finding =
                        symboliser.finding(Kind::AsyncCopy, message, site, format!("{verb} here"), work_item);
                    finding.locations.push(symboliser.location(copy, "this copy may still be under way"));
                    finding
                }
            };
            finding.count = count;
            finding.help = Some(match error {
                CopyError::WaitForNoCopy { .. } => {
                    "wait only for the events of copies that were started".into()
                }
                _ => "pass the copy's event to `wait_group_events` first".into(),
            });
            finding
        };
        // A wait for the wrong event leaves a copy without its wait, and that says more.
        let found = self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_values();
        let (waits, copies): (Vec<_>, Vec<_>) =
            found.partition(|it| matches!(it.0.error, CopyError::WaitForNoCopy { .. }));
        if copies.is_empty() { waits } else { copies }.into_iter().map(finding).collect()
    }
}
