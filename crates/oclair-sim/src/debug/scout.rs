//! Runs groups ahead on a copy of the memory, at full speed, to find the first that has a reason to stop.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use oclair_ir::{AddressSpace, Module, Position, Span};
use oclair_mir::lower::StopPoints;
use oclair_report::{Finding, Kind, Location};

use super::control::{Trap, Watch};
use super::groups::{GroupKey, Paused};
use super::inspect::read_bytes;
use crate::checkers::Checkers;
use crate::diagnostics::Describer;
use crate::error::LaunchError;
use crate::interpreter::code::Code;
use crate::interpreter::machine::Machine;
use crate::interpreter::observe::{Observer, PackObserver};
use crate::interpreter::run::Run;
use crate::memory::OutOfMemory;
use crate::memory::raw::{Block, Bytes};

/// A scout takes no more packs after this long. Plain code then runs what it has cleared, and cannot be
/// interrupted meanwhile.
const SLICE: Duration = Duration::from_secs(1);

const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Errand {
    FindStop,
    /// Only to learn of races and barriers, so it passes breakpoints by and gives up after a while.
    SetTraps,
}

impl Paused<'_> {
    /// Gives a position before which none of a part's `groups` stops.
    pub(super) fn scout(
        &mut self,
        part: usize,
        groups: Range<u64>,
        errand: Errand,
    ) -> Result<u64, LaunchError> {
        let code = if errand == Errand::FindStop { self.scout_code(part)? } else { None };
        let (module, code) = match &code {
            Some(code) => (&self.control.breakpoints.module, &**code),
            None => (self.kernel().program().module(), self.parts[part].plain.code),
        };
        let is_stopped = AtomicBool::new(false);
        let mut run = self.launcher.run(0, self.parts[part].groups, code, self.indirect, &is_stopped)?;
        let copies = copy_written_memory(&mut run)?;
        run.regions
            .shared_mut()
            .for_each(|(_, bytes)| *bytes = copies.iter().find_map(|it| it.of(*bytes)).unwrap_or(*bytes));

        let per_pack = code.layout.groups_per_pack as u64;
        let packs = groups.start / per_pack..groups.end.div_ceil(per_pack);
        let (cleared, findings) = self.try_packs(&run, module, packs, errand)?;
        if errand == Errand::FindStop && self.interrupt.load(Relaxed) {
            self.control.note_interrupted_scout();
        }
        let mut end = groups.end.min(cleared.saturating_mul(per_pack));
        let stops = findings.into_iter().filter_map(|finding| self.prepare_for(finding)).collect::<Vec<_>>();
        for key in stops.into_iter().chain(self.control.traps.iter().map(|trap| trap.item.0)) {
            if key.part == part && key.position >= groups.start {
                end = end.min(key.position);
            }
        }
        Ok(end)
    }

    fn scout_code(&mut self, part: usize) -> Result<Option<Arc<Code>>, LaunchError> {
        let (breakpoints, kernel, part) =
            (&self.control.breakpoints, self.launcher.kernel, &mut self.parts[part]);
        if part.scout.is_none() && !breakpoints.list.is_empty() {
            let make = |key| {
                Ok(Arc::new(kernel.compile(&breakpoints.module, &key, StopPoints::At(&breakpoints.list))?))
            };
            part.scout = Some(self.launcher.code_from(part.plain.code.key, make)?);
        }
        Ok(part.scout.clone())
    }

    /// Gives the first pack that did not come to its end without a reason to stop, and what was found.
    fn try_packs(
        &self,
        run: &Run<'_>,
        module: &Module,
        packs: Range<u64>,
        errand: Errand,
    ) -> Result<(u64, Vec<Finding>), LaunchError> {
        let is_shared = |watch: &&Watch| !matches!(watch.space, AddressSpace::Private | AddressSpace::Local);
        let watches = self.control.watches.iter().filter(is_shared).collect();
        let lookout =
            Lookout { watches, hit: u64::MAX.into(), cleared: Mutex::new((packs.start, BTreeSet::new())) };
        let checkers = Checkers::new(std::slice::from_ref(run), self.launcher.options.for_checkers());
        let mut observers = checkers.observers();
        observers.push(&lookout);
        let notes = std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel();
            let (lookout, interrupt) = (&lookout, self.interrupt);
            // Without this thread the scout still works, but cannot be stopped in a loop.
            let _ = std::thread::Builder::new()
                .spawn_scoped(scope, move || lookout.supervise(run, errand, interrupt, &ended));
            self.execute(run, packs, &checkers, &observers)
        })?;
        let describer = Describer { module, kernel: self.kernel().signature(), run };
        let mut findings = checkers.findings(&[describer], &[notes.faults]);
        // Groups that were cut short seem to have left their barriers.
        findings.retain(|finding| !is_of_a_meeting(finding) || !run.was_stopped());
        Ok((lookout.cleared(), findings))
    }

    /// Gives the group to step for a finding. Stepping shows neither a race nor a misused meeting, so those
    /// get a trap.
    fn prepare_for(&mut self, finding: Finding) -> Option<GroupKey> {
        let item = self.locate(finding.work_item?).filter(|_| self.control.is_new(&finding))?;
        if finding.kind == Kind::DataRace || is_of_a_meeting(&finding) {
            let span = self.statement_around(item.0.part, finding.locations.first()?)?;
            self.control.traps.push(Trap { item, span, finding });
        }
        Some(item.0)
    }

    fn statement_around(&self, part: usize, at: &Location) -> Option<Span> {
        let (code, sources) = (self.parts[part].stepped.code, &self.kernel().program().module().sources);
        let starts_before = |span: &Span| {
            let file = &sources[span.file];
            file.name == at.file && file.position(span.start) <= Position { line: at.line, column: at.column }
        };
        code.statements.iter().map(|&(site, _)| code.sites[site].span).filter(starts_before).max()
    }
}

fn is_of_a_meeting(finding: &Finding) -> bool {
    matches!(finding.kind, Kind::BarrierDivergence | Kind::AsyncCopy)
}

/// Notes which packs have a reason to stop, and which have ended without one.
struct Lookout<'a> {
    watches: Vec<&'a Watch>,
    /// The lowest pack with a reason.
    hit: AtomicU64,
    /// The first pack that has not ended, and the later ones that have.
    cleared: Mutex<(u64, BTreeSet<u64>)>,
}

impl Lookout<'_> {
    fn cleared(&self) -> u64 {
        self.cleared.lock().unwrap_or_else(PoisonError::into_inner).0.min(self.hit.load(Relaxed))
    }

    /// Ends the run once nothing more is to be learnt from it, even if it is in an endless loop.
    fn supervise(&self, run: &Run<'_>, errand: Errand, interrupt: &AtomicBool, ended: &mpsc::Receiver<()>) {
        let start = Instant::now();
        while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let is_late = start.elapsed() > SLICE;
            if is_late {
                run.pack_limit.store(0, Relaxed);
            }
            let is_over = match errand {
                Errand::FindStop => self.cleared() == self.hit.load(Relaxed),
                Errand::SetTraps => is_late,
            };
            run.is_stopped.fetch_or(is_over || interrupt.load(Relaxed), Relaxed);
        }
    }
}

impl Observer for Lookout<'_> {
    fn pack_observer<'a>(&'a self, _: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        Some(Box::new(self))
    }
}

fn pack_of(machine: &Machine<'_>) -> u64 {
    machine.groups.first / machine.code.layout.groups_per_pack as u64
}

impl PackObserver for &Lookout<'_> {
    fn statement(&mut self, machine: &Machine<'_>) {
        self.hit.fetch_min(pack_of(machine), Relaxed);
        machine.run.pack_limit.fetch_min(pack_of(machine), Relaxed);
    }

    fn end(&mut self, machine: &Machine<'_>) {
        let has_changed = |watch: &&Watch| {
            read_bytes(machine, watch.address, watch.bytes.len()).is_some_and(|now| now != watch.bytes)
        };
        if self.watches.iter().any(has_changed) {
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
struct Copy {
    start: usize,
    block: Block,
}

impl Copy {
    fn of(&self, bytes: Bytes<'_>) -> Option<Bytes<'_>> {
        self.block.bytes().range(extent(bytes).start.checked_sub(self.start)?, bytes.len())
    }
}

fn extent(bytes: Bytes<'_>) -> Range<usize> {
    let start = bytes.host_pointer().addr().get();
    start..start + bytes.len()
}

/// Regions that overlap share a copy, and so still overlap.
fn copy_written_memory(run: &mut Run<'_>) -> Result<Vec<Copy>, OutOfMemory> {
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
        let copy = Copy { start: range.start, block: Block::zeroed(range.len() as u64)? };
        members.into_iter().for_each(|(bytes, _)| _ = copy.of(bytes).and_then(|to| to.copy_from(bytes)));
        Ok(copy)
    };
    written.map(copy).collect()
}
