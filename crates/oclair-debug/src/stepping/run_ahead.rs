//! Run-ahead: executes groups at full speed on a copy of memory, to find the first that has a reason to stop.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use oclair_ir::{AddressSpace, Module, Span};
use oclair_mir::lower::StopPoints;
use oclair_report::{Finding, Kind, Location};

use super::control::{Trap, Watchpoint};
use super::groups::{GroupKey, Paused};
use super::inspect::read_bytes;
use oclair_sim::LaunchError;
use oclair_sim::checkers::Checkers;
use oclair_sim::diagnostics::Symboliser;
use oclair_sim::interpreter::code::Code;
use oclair_sim::interpreter::machine::Machine;
use oclair_sim::interpreter::observe::{Observer, PackObserver};
use oclair_sim::interpreter::run::Run;
use oclair_sim::memory::OutOfMemory;
use oclair_sim::memory::raw::{Block, Bytes};

/// Run-ahead starts no more packs after this long. That bounds the time for which normal code, which cannot
/// be interrupted, then runs the same packs.
const TIME_SLICE: Duration = Duration::from_secs(1);

const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    FindStop,
    /// Only finds races and barrier divergence. It ignores breakpoints, and ends after one time slice.
    SetTraps,
}

impl Paused<'_> {
    /// Returns a position before which none of `groups` has a reason to stop.
    pub(super) fn run_ahead(
        &mut self,
        pair: usize,
        groups: Range<u64>,
        purpose: Purpose,
    ) -> Result<u64, LaunchError> {
        let code = if purpose == Purpose::FindStop { self.run_ahead_code(pair)? } else { None };
        let (module, code) = match &code {
            Some(code) => (&self.control.breakpoints.module, &**code),
            None => (self.kernel().program().module(), self.pairs[pair].normal.code),
        };
        let is_stopped = AtomicBool::new(false);
        let mut run = self.launcher.run(0, self.pairs[pair].groups, code, self.indirect, &is_stopped)?;
        let copies = copy_written_memory(&mut run)?;
        run.regions
            .shared_mut()
            .for_each(|(_, bytes)| *bytes = copies.iter().find_map(|it| it.of(*bytes)).unwrap_or(*bytes));

        let per_pack = code.layout.groups_per_pack as u64;
        let packs = groups.start / per_pack..groups.end.div_ceil(per_pack);
        let (cleared, findings) = self.try_packs(&run, module, packs, purpose)?;
        if purpose == Purpose::FindStop && self.interrupt.load(Relaxed) {
            self.control.delay_interrupt();
        }
        let mut end = groups.end.min(cleared.saturating_mul(per_pack));
        let stops = findings.into_iter().filter_map(|finding| self.prepare_for(finding)).collect::<Vec<_>>();
        for key in stops.into_iter().chain(self.control.traps.iter().map(|trap| trap.item.0)) {
            if key.pair == pair && key.position >= groups.start {
                end = end.min(key.position);
            }
        }
        Ok(end)
    }

    fn run_ahead_code(&mut self, pair: usize) -> Result<Option<Arc<Code>>, LaunchError> {
        let (breakpoints, kernel, pair) =
            (&self.control.breakpoints, self.launcher.kernel, &mut self.pairs[pair]);
        if pair.breakpoint_code.is_none() && !breakpoints.list.is_empty() {
            let make = |key| {
                Ok(Arc::new(kernel.compile(
                    &breakpoints.module,
                    &key,
                    StopPoints::At(&breakpoints.list),
                    None,
                )?))
            };
            pair.breakpoint_code = Some(self.launcher.code_from(pair.normal.code.key, make)?);
        }
        Ok(pair.breakpoint_code.clone())
    }

    /// Returns the first pack that was cut short or has a reason to stop, and the findings.
    fn try_packs(
        &self,
        run: &Run<'_>,
        module: &Module,
        packs: Range<u64>,
        purpose: Purpose,
    ) -> Result<(u64, Vec<Finding>), LaunchError> {
        let is_shared =
            |watch: &&Watchpoint| !matches!(watch.space, AddressSpace::Private | AddressSpace::Local);
        let watchpoints = self.control.watchpoints.iter().filter(is_shared).collect();
        let detector = StopDetector {
            watchpoints,
            hit: u64::MAX.into(),
            cleared: Mutex::new((packs.start, BTreeSet::new())),
        };
        let checkers = Checkers::new(std::slice::from_ref(run), self.launcher.options.for_checkers());
        let mut observers = checkers.observers();
        observers.push(&detector);
        let output = std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel();
            let (detector, interrupt) = (&detector, self.interrupt);
            // If this thread cannot start, run-ahead still works, but cannot be stopped inside a loop.
            let _ = std::thread::Builder::new()
                .spawn_scoped(scope, move || detector.supervise(run, purpose, interrupt, &ended));
            self.execute(run, packs, &checkers, &observers)
        })?;
        let symboliser = Symboliser { module, kernel: self.kernel().signature(), run };
        let mut findings = checkers.findings(&[symboliser], &[output.faults]);
        // Groups that were cut short look as if they had diverged at a barrier.
        findings.retain(|finding| !is_about_collective(finding) || !run.was_stopped());
        Ok((detector.cleared(), findings))
    }

    /// Returns the group to step for a finding. Stepping detects neither races nor misused collectives, so
    /// those get a trap.
    fn prepare_for(&mut self, finding: Finding) -> Option<GroupKey> {
        let item = self.locate(finding.work_item?).filter(|_| self.control.is_new(&finding))?;
        if finding.kind == Kind::DataRace || is_about_collective(&finding) {
            let span = self.statement_around(item.0.pair, finding.locations.first()?)?;
            self.control.traps.push(Trap { item, span, finding });
        }
        Some(item.0)
    }

    fn statement_around(&self, pair: usize, at: &Location) -> Option<Span> {
        let (code, sources) = (self.pairs[pair].stepped.code, &self.kernel().program().module().sources);
        let (name, position) = at.as_compiled();
        let starts_before = |span: &Span| {
            let file = &sources[span.file];
            file.name == name && file.position(span.start) <= position
        };
        code.statements.iter().map(|&(site, _)| code.sites[site].span).filter(starts_before).max()
    }
}

fn is_about_collective(finding: &Finding) -> bool {
    matches!(finding.kind, Kind::BarrierDivergence | Kind::AsyncCopy)
}

/// Records which packs have a reason to stop, and which have ended without one.
struct StopDetector<'a> {
    watchpoints: Vec<&'a Watchpoint>,
    /// The lowest pack with a reason to stop.
    hit: AtomicU64,
    /// The first pack that has not ended, and the later ones that have.
    cleared: Mutex<(u64, BTreeSet<u64>)>,
}

impl StopDetector<'_> {
    fn cleared(&self) -> u64 {
        self.cleared.lock().unwrap_or_else(PoisonError::into_inner).0.min(self.hit.load(Relaxed))
    }

    /// Stops the run once its answer is known or it is interrupted, even in an endless loop.
    fn supervise(&self, run: &Run<'_>, purpose: Purpose, interrupt: &AtomicBool, ended: &mpsc::Receiver<()>) {
        let start = Instant::now();
        while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let is_late = start.elapsed() > TIME_SLICE;
            if is_late {
                run.pack_limit.store(0, Relaxed);
            }
            let is_over = match purpose {
                Purpose::FindStop => self.cleared() == self.hit.load(Relaxed),
                Purpose::SetTraps => is_late,
            };
            run.is_stopped.fetch_or(is_over || interrupt.load(Relaxed), Relaxed);
        }
    }
}

impl Observer for StopDetector<'_> {
    fn pack_observer<'a>(&'a self, _: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        Some(Box::new(self))
    }
}

fn pack_of(machine: &Machine<'_>) -> u64 {
    machine.groups.first / machine.code.layout.groups_per_pack as u64
}

impl PackObserver for &StopDetector<'_> {
    fn statement(&mut self, machine: &Machine<'_>) {
        self.hit.fetch_min(pack_of(machine), Relaxed);
        machine.run.pack_limit.fetch_min(pack_of(machine), Relaxed);
    }

    fn end(&mut self, machine: &Machine<'_>) {
        let has_changed = |watch: &&Watchpoint| {
            read_bytes(machine, watch.address, watch.bytes.len()).is_some_and(|now| now != watch.bytes)
        };
        if self.watchpoints.iter().any(has_changed) {
            self.statement(machine);
        }
        if !machine.run.was_stopped() {
            let (first, later) = &mut *self.cleared.lock().unwrap_or_else(PoisonError::into_inner);
            later.insert(pack_of(machine));
            while later.remove(first) {
                *first += 1;
            }
        }
    }
}

/// A copy of the host's memory from `start` on.
struct MemoryCopy {
    start: usize,
    block: Block,
}

impl MemoryCopy {
    fn of(&self, bytes: Bytes<'_>) -> Option<Bytes<'_>> {
        self.block.bytes().range(extent(bytes).start.checked_sub(self.start)?, bytes.len())
    }
}

fn extent(bytes: Bytes<'_>) -> Range<usize> {
    let start = bytes.host_pointer().addr().get();
    start..start + bytes.len()
}

/// Regions that overlap share a copy, and so still overlap.
fn copy_written_memory(run: &mut Run<'_>) -> Result<Vec<MemoryCopy>, OutOfMemory> {
    let writes = || run.code.accesses.iter().filter(|code| code.action.writes());
    let is_written =
        |number| writes().any(|code| code.info.targets.as_ref().is_none_or(|it| it.contains(&number)));
    let mut all: Vec<_> =
        run.regions.shared_mut().map(|(number, bytes)| (*bytes, is_written(number))).collect();
    all.sort_by_key(|&(bytes, _)| extent(bytes).start);
    let mut clusters: Vec<(Range<usize>, Vec<_>)> = Vec::new();
    for member in all {
        // Rounded down, so that the copy is aligned as the original is.
        let Range { start, end } = extent(member.0);
        let start = start - start % Block::ALIGN;
        match clusters.last_mut().filter(|(range, _)| start < range.end) {
            Some((range, members)) => {
                range.end = range.end.max(end);
                members.push(member);
            }
            None => clusters.push((start..end, vec![member])),
        }
    }
    let written = clusters.into_iter().filter(|(_, members)| members.iter().any(|member| member.1));
    let copy = |(range, members): (Range<usize>, Vec<(Bytes<'_>, bool)>)| {
        let copy = MemoryCopy { start: range.start, block: Block::zeroed(range.len() as u64)? };
        members.into_iter().for_each(|(bytes, _)| _ = copy.of(bytes).and_then(|to| to.copy_from(bytes)));
        Ok(copy)
    };
    written.map(copy).collect()
}
