//! Asynchronous copies that are never waited for, or whose data is touched before the wait, and waits for no copy.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::Span;
use oclair_mir::ssa::{AccessKind, CollectiveOp, SiteId};
use oclair_report::{Finding, Kind};

use crate::diagnostics::Symboliser;
use crate::interpreter::code::CollectiveCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::Mask;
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

/// A copy that some lanes of a batch have started and not waited for.
#[derive(Clone, Copy)]
struct PendingCopy {
    lanes: Mask,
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

    /// The lanes whose accesses overlap an element.
    fn touched_by(self, machine: &Machine<'_>, access: &AccessEvent<'_>, lanes: Mask) -> Mask {
        let (region, bytes) = (access.region, access.code.access.bytes() as u64);
        if !self.overlap(region.address, region.size as u64) {
            return Mask::NONE;
        }
        let reach =
            self.count.saturating_mul(self.stride.max(1)).saturating_mul(self.size).saturating_add(bytes);
        let (offset, last_byte) =
            (&access.code.offset, (region.address + bytes - 1).wrapping_sub(self.address));
        let near = offset.lanes_where(&machine.registers, lanes, last_byte, |distance| distance < reach - 1);
        near.lanes()
            .filter(|&lane| self.overlap(region.address + offset.of_lane(&machine.registers, lane), bytes))
            .collect()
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

    /// Whether an access to a range should have waited for this copy.
    fn is_disturbed_by(&self, (address, bytes): (u64, u64), writes: bool) -> bool {
        self.to.overlap(address, bytes) || writes && self.from.overlap(address, bytes)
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
        code.access.kind != AccessKind::GroupCopy
            && !code.is_internal()
            && code.info.may_precede_wait
            && has_copies(run)
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        let batches = || vec![Batch::default(); run.code.layout.batches_per_pack];
        has_copies(run).then(|| Box::new(CopyTracker { copies: self, batches: batches() }) as _)
    }
}

/// Tracks the pending copies of one pack.
struct CopyTracker<'a> {
    copies: &'a AsyncCopyChecker,
    batches: Vec<Batch>,
}

#[derive(Clone, Default)]
struct Batch {
    pending: Vec<PendingCopy>,
    /// The highest event that a copy has returned to some lanes. Events count from 1.
    last_events: Vec<(Mask, u64)>,
}

impl Batch {
    /// A kernel that starts copies without end must not fill the memory.
    const MAX_PENDING: usize = 64;

    /// `disturbing` gives the lanes whose access should have waited for a copy, and whether they write.
    fn check(&mut self, site: SiteId, disturbing: impl Fn(&PendingCopy) -> (Mask, bool)) {
        for position in 0..self.pending.len() {
            let copy = &mut self.pending[position];
            if copy.early_access.is_none()
                && let (lanes, writes) = disturbing(copy)
                && !lanes.is_empty()
            {
                copy.lanes = copy.lanes - lanes;
                let disturbed = PendingCopy { lanes, early_access: Some((site, writes)), ..*copy };
                self.pending.push(disturbed);
            }
        }
    }

    fn start_copy(&mut self, machine: &Machine<'_>, copy: PendingCopy) {
        for (lanes, _) in self.last_events.iter_mut().filter(|it| it.1 <= copy.event) {
            *lanes = *lanes - copy.lanes;
        }
        self.last_events.retain(|it| !it.0.is_empty());
        self.last_events.push((copy.lanes, copy.event));
        let Some(lane) = copy.lanes.lanes().next() else { return };
        let first = Mask::from_iter([lane]);
        if self.pending.iter().filter(|it| it.lanes.contains(lane)).count() >= Self::MAX_PENDING {
            return;
        }
        // The group makes one copy, so its first work-item stands for all.
        if machine.code.layout.locate(machine.batch, lane).1 == 0 {
            for (elements, writes) in [(copy.from, false), (copy.to, true)] {
                self.check(copy.site, |earlier| {
                    let lanes = earlier.lanes & first;
                    let disturbs =
                        !lanes.is_empty() && elements.ranges().any(|it| earlier.is_disturbed_by(it, writes));
                    (if disturbs { lanes } else { Mask::NONE }, writes)
                });
            }
        }
        self.pending.push(copy);
    }
}

impl AsyncCopyChecker {
    fn record(&self, machine: &Machine<'_>, batch: usize, lanes: Mask, error: CopyError, blamed: SiteId) {
        let Some((_, work_item)) = machine.lowest_work_item(batch, lanes) else { return };
        let misuse = Misuse { run: machine.run.number, work_item, error };
        let mut found = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, count) = found.entry(machine.code.sites[blamed].span).or_insert((misuse, 0));
        *known = std::cmp::min_by_key(*known, misuse, |it| {
            (it.error.rank(), [2, 1, 0].map(|axis| it.work_item[axis]), it.error)
        });
        *count += lanes.count() as u64;
    }
}

impl PackObserver for CopyTracker<'_> {
    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        if matches!(collective.op, CollectiveOp::Barrier(_)) {
            return;
        }
        let (batch, site) = (&mut self.batches[machine.batch], collective.site);
        let operands = &collective.operands[..collective.op.arguments()];
        for (lane, lanes) in machine.registers.by_values(operands, machine.active) {
            let operand = |position: usize| machine.registers.get(operands[position], lane);
            if collective.op == CollectiveOp::AsyncCopy {
                let [event, to, from, count, to_stride, from_stride, size] = std::array::from_fn(operand);
                let [to, from] = [(to, to_stride), (from, from_stride)].map(|(address, stride)| Elements {
                    address,
                    count,
                    stride,
                    size,
                });
                batch.start_copy(machine, PendingCopy { lanes, site, event, to, from, early_access: None });
                continue;
            }
            let given = batch.last_events.iter().filter(|it| (1..=it.1).contains(&operand(0)));
            let waiting = lanes & given.fold(Mask::NONE, |all, it| all | it.0);
            self.copies.record(
                machine,
                machine.batch,
                lanes - waiting,
                CopyError::WaitForNoCopy { wait: site },
                site,
            );
            for copy in batch.pending.iter_mut().filter(|copy| copy.event == operand(0)) {
                if copy.early_access.is_some() {
                    self.copies.record(machine, machine.batch, copy.lanes & waiting, copy.error(), site);
                }
                copy.lanes = copy.lanes - waiting;
            }
            batch.pending.retain(|copy| !copy.lanes.is_empty());
        }
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let (code, writes) = (access.code, access.code.action.writes());
        if code.access.kind == AccessKind::GroupCopy {
            return;
        }
        self.batches[machine.batch].check(code.access.site, |copy| {
            let touching =
                |elements: Elements| elements.touched_by(machine, access, access.lanes & copy.lanes);
            (touching(copy.to) | if writes { touching(copy.from) } else { Mask::NONE }, writes)
        });
    }

    fn end(&mut self, machine: &Machine<'_>) {
        for (number, batch) in self.batches.iter_mut().enumerate() {
            batch.last_events.clear();
            for copy in batch.pending.drain(..).filter(|_| !machine.run.was_stopped()) {
                self.copies.record(machine, number, copy.lanes, copy.error(), copy.site);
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
