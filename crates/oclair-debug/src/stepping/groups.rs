//! Which groups of a debugged launch have run, which are being stepped, and which comes next.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_mir::ssa::SiteId;

use super::WorkItem;
use super::control::RunControl;
use super::run_ahead::Purpose;
use oclair_launch::Kernel;
use oclair_launch::launcher::{Launcher, SubGrid};
use oclair_sim::LaunchError;
use oclair_sim::NdRange;
use oclair_sim::checkers::Checkers;
use oclair_sim::interpreter::code::{Action, Code};
use oclair_sim::interpreter::faults::Faults;
use oclair_sim::interpreter::machine::State;
use oclair_sim::interpreter::observe::{Observer, PackObservers};
use oclair_sim::interpreter::pack::Pack;
use oclair_sim::interpreter::run::{Run, ThreadOutput};
use oclair_sim::memory::Buffer;

/// A launch under a debugger.
pub struct Paused<'a> {
    pub(super) launcher: &'a Launcher<'a>,
    pub(super) pairs: Vec<RunPair<'a>>,
    checkers: &'a Checkers<'a>,
    observers: &'a [&'a dyn Observer],
    pub(super) indirect: &'a [Buffer],
    pub(super) interrupt: &'a AtomicBool,
    /// Every group before this one has started.
    pub(super) frontier: GroupKey,
    /// The groups past the frontier that were started early, because the user selected them.
    early: BTreeSet<GroupKey>,
    /// The groups that are being stepped. The first is the current one.
    pub(super) live: VecDeque<Group<'a>>,
    pub(super) control: RunControl,
}

/// A sub-grid with its two runs: one of normal code and one of stepped code.
pub(super) struct RunPair<'a> {
    pub groups: SubGrid,
    pub normal: &'a Run<'a>,
    pub stepped: &'a Run<'a>,
    wanted: &'a [bool],
    normal_output: ThreadOutput,
    pub output: Rc<RefCell<ThreadOutput>>,
    /// The run-ahead code, with the breakpoints compiled in. It is dropped when they change.
    pub breakpoint_code: Option<Arc<Code>>,
}

/// A group's [`RunPair`], and its linear position there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupKey {
    pub pair: usize,
    pub position: u64,
}

pub(super) struct Group<'a> {
    pub key: GroupKey,
    pub pack: Pack<'a>,
    pub items: Vec<Item>,
    pub current: usize,
    /// How many rounds in a row it has only spun.
    pub idle_rounds: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    /// The statement that it has last come to, and the one before.
    pub site: Option<SiteId>,
    pub previous: Option<SiteId>,
    /// Whether it has just reached `site`, and the reasons to stop there are still to be checked.
    pub is_arriving: bool,
    /// The statement that has just run and caused a stop. The work-item is shown there, not at `site`.
    pub stopped_after: Option<SiteId>,
}

impl<'a> RunPair<'a> {
    pub fn new(groups: SubGrid, normal: &'a Run<'a>, stepped: &'a Run<'a>, wanted: &'a [bool]) -> Self {
        Self {
            groups,
            normal,
            stepped,
            wanted,
            normal_output: ThreadOutput::default(),
            output: Rc::default(),
            breakpoint_code: None,
        }
    }

    fn groups_per_pack(&self) -> u64 {
        self.normal.code.layout.groups_per_pack as u64
    }
}

impl Group<'_> {
    pub fn step(&mut self, item: usize) {
        let (site, it) = (self.pack.step(item), &mut self.items[item]);
        *it = match site {
            Some(_) => Item { site, previous: it.site, is_arriving: true, stopped_after: None },
            None => Item { is_arriving: false, stopped_after: None, ..*it },
        };
        if !matches!(self.state(item), State::Ready | State::Spinning) {
            self.idle_rounds = 0;
        }
    }

    pub fn state(&self, item: usize) -> State {
        self.pack.machines()[item].state
    }
}

impl<'a> Paused<'a> {
    pub(super) fn new(
        launcher: &'a Launcher<'a>,
        pairs: Vec<RunPair<'a>>,
        checkers: &'a Checkers<'a>,
        observers: &'a [&'a dyn Observer],
        indirect: &'a [Buffer],
        interrupt: &'a AtomicBool,
    ) -> Self {
        let (frontier, early, live, control) = Default::default();
        Self { launcher, pairs, checkers, observers, indirect, interrupt, frontier, early, live, control }
    }

    /// The kernel that is running.
    pub fn kernel(&self) -> &'a Kernel {
        self.launcher.kernel
    }

    /// Its work-items.
    pub fn range(&self) -> &'a NdRange {
        self.launcher.range
    }

    /// The work-item that has stopped, or has been selected since.
    pub fn current(&self) -> WorkItem<'_, 'a> {
        self.work_item(self.live[0].current)
    }

    pub(super) fn work_item(&self, item: usize) -> WorkItem<'_, 'a> {
        let (group, Item { site, stopped_after, .. }) = (&self.live[0], self.live[0].items[item]);
        WorkItem {
            kernel: self.kernel(),
            machine: &group.pack.machines()[item],
            site: stopped_after.or(site),
        }
    }

    /// The work-items of its group.
    pub fn group(&self) -> impl Iterator<Item = WorkItem<'_, 'a>> {
        (0..self.live[0].items.len()).map(|item| self.work_item(item))
    }

    /// Makes another work-item the current one, and starts its group if need be.
    pub fn select(&mut self, id: [u64; 3]) -> Result<(), String> {
        let (key, item) = self.locate(id).ok_or("the launch has no such work-item")?;
        let finished = || Err("that work-item has finished".into());
        match self.live.iter().position(|group| group.key == key) {
            // A work-item may have ended in the very statement that the launch has stopped for.
            Some(at)
                if self.live[at].state(item) == State::Done
                    && self.live[at].items[item].stopped_after.is_none() =>
            {
                return finished();
            }
            Some(at) => self.live.rotate_left(at),
            None if key < self.frontier || self.early.contains(&key) => return finished(),
            None => {
                self.start(key).map_err(|error| error.to_string())?;
                self.early.insert(key);
            }
        }
        let group = &mut self.live[0];
        (group.current, group.items[item].is_arriving) = (item, false);
        Ok(())
    }

    /// Takes what `printf` has written so far.
    pub fn take_printed(&mut self) -> Vec<u8> {
        let mut printed = Vec::new();
        for pair in &mut self.pairs {
            pair.normal_output.printed.append(std::mem::take(&mut pair.output.borrow_mut().printed));
            if let Err(cause) = pair.normal_output.printed.take_into(&mut printed) {
                printed.extend(format!("{}\n", oclair_sim::LaunchError::Printf(cause)).bytes());
            }
        }
        printed
    }

    /// The faults of the normal runs, then those of the stepped ones.
    pub(super) fn into_faults(mut self) -> Vec<Faults> {
        let stepped: Vec<_> = self.pairs.iter().map(|pair| pair.output.take().faults).collect();
        self.pairs.drain(..).map(|pair| pair.normal_output.faults).chain(stepped).collect()
    }

    /// A work-item's group, and its linear position in that.
    pub(super) fn locate(&self, id: [u64; 3]) -> Option<(GroupKey, usize)> {
        let NdRange { offset, global, local, .. } = *self.range();
        self.pairs.iter().enumerate().find_map(|(pair, RunPair { normal, .. })| {
            let (mut position, mut item) = (0, 0);
            for axis in (0..3).rev() {
                let along = id[axis].checked_sub(offset[axis]).filter(|&along| along < global[axis])?;
                let count = u64::from(normal.group_counts[axis]);
                let group = (along / local[axis]).checked_sub(normal.first_group[axis].into());
                position = position * count + group.filter(|&group| group < count)?;
                item = item * u64::from(normal.code.key.mir.local[axis]) + along % local[axis];
            }
            Some((GroupKey { pair, position }, item as usize))
        })
    }

    /// Brings each work-item of a group to its first statement, and makes it the current group.
    fn start(&mut self, key: GroupKey) -> Result<(), LaunchError> {
        let pair = &self.pairs[key.pair];
        let pack_observers = PackObservers::new(pair.stepped, self.observers, pair.wanted);
        let mut pack = Pack::new(pair.stepped, None, &pair.output, &pack_observers)?;
        pack.restart(pair.stepped.groups_of(key.position));
        let items = vec![Item::default(); pack.machines().len()];
        let mut group = Group { key, pack, items, current: 0, idle_rounds: 0 };
        (0..group.items.len()).for_each(|item| group.step(item));
        self.live.push_front(group);
        Ok(())
    }

    /// Starts to step the next group that needs it, and returns whether there was one.
    pub(super) fn start_next(&mut self) -> Result<bool, LaunchError> {
        while let Some(pair) = self.pairs.get(self.frontier.pair) {
            let key = self.frontier;
            if key.position >= pair.normal.groups() {
                self.frontier = GroupKey { pair: key.pair + 1, position: 0 };
                continue;
            }
            let starts_pack = key.position.is_multiple_of(pair.groups_per_pack());
            if starts_pack && self.live.is_empty() && self.control.may_skip_from(key) && self.skip()? {
                continue;
            }
            self.frontier.position += 1;
            if !self.early.remove(&key) {
                self.start(key)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs normal code for the packs, from the frontier on, that have no reason to stop. Returns whether any
    /// ran.
    fn skip(&mut self) -> Result<bool, LaunchError> {
        let GroupKey { pair, position } = self.frontier;
        let (groups, per_pack) = (self.pairs[pair].normal.groups(), self.pairs[pair].groups_per_pack());
        let whole_packs = |end: u64| if end >= groups { groups } else { end - end % per_pack };
        let early = self.early.first().filter(|key| key.pair == pair);
        let mut end = whole_packs(early.map_or(groups, |key| key.position));
        if end > position && !self.control.is_detached() {
            end = whole_packs(self.run_ahead(pair, position..end, Purpose::FindStop)?);
        }
        if end > position {
            self.run_normal(pair, position / per_pack..end.div_ceil(per_pack))?;
            self.frontier.position = end;
        }
        Ok(end > position)
    }

    fn run_normal(&mut self, pair: usize, packs: Range<u64>) -> Result<(), LaunchError> {
        let output = self.execute(self.pairs[pair].normal, packs, self.checkers, self.observers)?;
        self.pairs[pair].normal_output.merge(output);
        Ok(())
    }

    pub(super) fn execute(
        &self,
        run: &Run<'_>,
        packs: Range<u64>,
        checkers: &Checkers<'_>,
        observers: &[&dyn Observer],
    ) -> Result<ThreadOutput, LaunchError> {
        run.next_pack.0.store(packs.start, Ordering::Relaxed);
        run.pack_limit.store(packs.end, Ordering::Relaxed);
        checkers.skip_to(run, packs.start);
        // Run-ahead must see what normal code will see, and an atomic's result depends on the order of the
        // groups.
        let is_racy = run
            .code
            .accesses
            .iter()
            .any(|code| matches!(code.action, Action::Atomic(_)) && code.info.is_result_used);
        Ok(run.execute(if is_racy { 1 } else { self.launcher.options.threads.get() }, observers)?)
    }

    /// Undoes the start of the first group, if nothing has happened since. Returns whether it did.
    pub(super) fn rewind(&mut self) -> bool {
        let is_untouched = self.live.len() == 1 && self.early.is_empty() && self.live[0].current == 0;
        if is_untouched {
            (self.live, self.frontier) = Default::default();
        }
        is_untouched
    }
}
