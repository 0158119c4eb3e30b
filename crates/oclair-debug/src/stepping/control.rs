//! Steps the live groups, and decides when to stop.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use oclair_ir::{AddressSpace, FileId, FunctionId, Module, Span};
use oclair_mir::ssa::SiteId;
use oclair_report::Finding;

use super::evaluate::Permission;
use super::groups::{GroupKey, Paused};
use super::run_ahead::Purpose;
use super::{Breakpoints, Byte, Debugger, Expression, Reason, Resume};
use oclair_sim::LaunchError;
use oclair_sim::checkers::Checkers;
use oclair_sim::diagnostics::Symboliser;
use oclair_sim::interpreter::machine::State;
use oclair_sim::interpreter::pack::stepping::NextStep;

/// After spinning for this many rounds, a group is assumed to be waiting for another.
const MAX_IDLE_ROUNDS: u32 = 64;

/// The most groups that are stepped at once because they wait for each other.
const MAX_LIVE: usize = 256;

/// An interrupted run-ahead loses its position in the group. So the group is stepped this long before the
/// interrupt takes effect, to get back into its loop.
const INTERRUPT_DELAY: Duration = Duration::from_millis(250);

/// A group, and a linear position in it.
type ItemKey = (GroupKey, usize);

#[derive(Default)]
pub(super) struct RunControl {
    goal: Goal,
    pub breakpoints: Breakpoints,
    pub watchpoints: Vec<Watchpoint>,
    /// Internal breakpoints at the races and barrier divergences that run-ahead found, which stepping cannot
    /// detect.
    pub traps: Vec<Trap>,
    /// The findings that the launch has stopped for.
    shown: Vec<Finding>,
    /// When an interrupt takes effect.
    interrupt_at: Option<Instant>,
    /// Whether the launch has been resumed.
    has_begun: bool,
    /// Whether the debugger has changed memory.
    has_assigned: bool,
}

#[derive(Clone, Copy, Default)]
enum Goal {
    #[default]
    Start,
    /// The next statement of any work-item.
    Any,
    Continue,
    /// A work-item leaves the line of `from`, and is no more than `depth` calls deep.
    Line {
        item: ItemKey,
        from: SiteId,
        depth: usize,
    },
    /// The work-items from `next` on run to `site`. Then `home` is the current one again.
    Gather {
        site: SiteId,
        next: usize,
        home: usize,
    },
    Detached,
}

pub(super) struct Watchpoint {
    number: u32,
    pub address: u64,
    pub bytes: Vec<Byte>,
    pub space: AddressSpace,
    owner: ItemKey,
}

pub(super) struct Trap {
    pub item: ItemKey,
    pub span: Span,
    pub finding: Finding,
}

fn is_same_place(a: &Finding, b: &Finding) -> bool {
    let place = |it: &Finding| it.locations.first().map(|at| (at.file.clone(), at.line, at.column));
    (a.kind, a.severity) == (b.kind, b.severity) && place(a) == place(b)
}

impl RunControl {
    pub fn is_detached(&self) -> bool {
        matches!(self.goal, Goal::Detached)
    }

    /// Whether the groups from this one on may run unstepped, provided that run-ahead finds no reason to
    /// stop.
    pub fn may_skip_from(&self, key: GroupKey) -> bool {
        let is_trapped = self.traps.iter().any(|trap| trap.item.0 == key);
        self.is_detached()
            || matches!(self.goal, Goal::Continue) && self.interrupt_at.is_none() && !is_trapped
    }

    pub fn is_new(&self, finding: &Finding) -> bool {
        let mut known = self.shown.iter().chain(self.traps.iter().map(|trap| &trap.finding));
        !known.any(|known| is_same_place(known, finding))
    }

    pub fn delay_interrupt(&mut self) {
        self.interrupt_at = Some(Instant::now() + INTERRUPT_DELAY);
    }

    fn show(&mut self, finding: Finding) -> Reason {
        self.shown.push(finding.clone());
        Reason::Finding(Box::new(finding))
    }
}

impl Watchpoint {
    fn is_seen_by(&self, item: ItemKey) -> bool {
        match self.space {
            AddressSpace::Private => self.owner == item,
            AddressSpace::Local => self.owner.0 == item.0,
            _ => true,
        }
    }
}

impl Paused<'_> {
    /// Replaces the breakpoints.
    pub fn set_breakpoints(&mut self, breakpoints: Breakpoints) {
        self.control.breakpoints = breakpoints;
        self.pairs.iter_mut().for_each(|pair| pair.breakpoint_code = None);
    }

    /// Stops whenever these bytes change. Private and local ones are those of the current work-item.
    pub fn watch(&mut self, number: u32, address: u64, size: usize) -> Result<(), String> {
        let (bytes, space) = (self.current().read(address, size)?, self.current().region(address).space);
        self.control.watchpoints.push(Watchpoint { number, address, bytes, space, owner: self.key() });
        Ok(())
    }

    /// Evaluates an expression for what it changes. Its variables are those of the current call of `function` in
    /// a work-item of the current group.
    pub fn assign(
        &mut self,
        item: [u64; 3],
        module: &Module,
        expression: &Expression,
        function: FunctionId,
    ) -> Result<(), String> {
        self.control.has_assigned = true;
        let item = self.group().find(|it| it.id() == item).ok_or("that work-item is in another group")?;
        item.run(module, expression, function, Permission::Write).map(drop)
    }

    /// Removes a watchpoint.
    pub fn unwatch(&mut self, number: u32) {
        self.control.watchpoints.retain(|watch| watch.number != number);
    }

    fn key(&self) -> ItemKey {
        (self.live[0].key, self.live[0].current)
    }

    pub(super) fn run(&mut self, debugger: &mut dyn Debugger) -> Result<(), LaunchError> {
        while !self.live.is_empty() || self.start_next()? {
            if let Some(reason) = self.advance()? {
                let resume = debugger.stopped(self, reason);
                self.resume(resume)?;
            }
        }
        Ok(())
    }

    fn resume(&mut self, resume: Resume) -> Result<(), LaunchError> {
        // What the debugger has changed itself is no reason to stop.
        while resume != Resume::Ignore && self.changed_watchpoint().is_some() {}
        let (item, from, depth) = (self.key(), self.current().site, self.current().frames().len());
        self.control.goal = match (resume, from) {
            (Resume::Detach, _) => Goal::Detached,
            (Resume::Ignore, _) if !matches!(self.control.goal, Goal::Start) => self.control.goal,
            (Resume::Continue | Resume::Ignore, _) => Goal::Continue,
            (_, None) => Goal::Any,
            (Resume::Gather, Some(site)) => Goal::Gather { site, next: 0, home: item.1 },
            _ if self.current().has_finished() => Goal::Any,
            (Resume::Step, Some(from)) => Goal::Line { item, from, depth: usize::MAX },
            (Resume::Next, Some(from)) => Goal::Line { item, from, depth },
            (Resume::Finish(frame), Some(from)) => {
                Goal::Line { item, from, depth: depth.saturating_sub(frame + 1) }
            }
        };
        if !std::mem::replace(&mut self.control.has_begun, true) && !self.control.is_detached() {
            self.begin()?;
        }
        Ok(())
    }

    /// Called on the first resume. The first group was started only to have somewhere to stop, so it is
    /// rewound, unless the user has stepped or changed it. In that case, run-ahead only looks for races and
    /// divergences.
    fn begin(&mut self) -> Result<(), LaunchError> {
        let control = &self.control;
        let is_untouched =
            matches!(control.goal, Goal::Continue) && control.watchpoints.is_empty() && !control.has_assigned;
        if is_untouched && self.rewind() {
            return Ok(());
        }
        // The first work-item came to its statement before there were any breakpoints.
        if let Some(first) = self.live.iter_mut().min_by_key(|group| group.key) {
            first.items[0].is_arriving |= match self.control.goal {
                Goal::Line { item, .. } => item != (first.key, 0),
                goal => matches!(goal, Goal::Continue),
            };
        }
        self.run_ahead(0, 0..self.pairs[0].normal.groups(), Purpose::SetTraps).map(drop)
    }

    /// Runs at most one statement.
    fn advance(&mut self) -> Result<Option<Reason>, LaunchError> {
        let (goal, group) = (self.control.goal, &mut self.live[0]);
        let next_step = match goal {
            Goal::Gather { site, next, home } => {
                let is_behind =
                    |&item: &usize| group.state(item) == State::Ready && group.items[item].site != Some(site);
                let Some(next) = (next..group.items.len()).filter(|&item| item != home).find(is_behind)
                else {
                    group.current = home;
                    return Ok(Some(Reason::Step));
                };
                self.control.goal = Goal::Gather { site, next, home };
                NextStep::Item(next)
            }
            Goal::Line { item: (key, item), .. } if key == group.key => {
                group.pack.next_step(group.current, item)
            }
            _ => group.pack.next_step(group.current, 0),
        };
        match next_step {
            NextStep::Item(item) => {
                group.current = item;
                if !self.control.is_detached() {
                    return Ok(self.arrive().or_else(|| self.step()));
                }
                group.step(item);
            }
            NextStep::Spinning if group.idle_rounds < MAX_IDLE_ROUNDS => {
                (group.idle_rounds, group.current) = (group.idle_rounds + 1, 0);
            }
            NextStep::Spinning => {
                group.idle_rounds = 0;
                self.live.rotate_left(1);
                if self.live.len() < MAX_LIVE {
                    self.start_next()?;
                }
            }
            NextStep::Done => _ = self.live.pop_front(),
        }
        Ok(None)
    }

    /// The reason to stop before the current work-item's statement, if there is one.
    fn arrive(&mut self) -> Option<Reason> {
        let (key, item) = self.key();
        let it = &mut self.live[0].items[item];
        it.stopped_after = None;
        let (previous, site) = (it.previous, it.site.filter(|_| std::mem::take(&mut it.is_arriving)));
        let reason = site.and_then(|site| {
            self.trap(site)
                .or_else(|| self.breakpoint(site, previous))
                .or_else(|| self.goal_reached((key, item), site))
        });
        let is_due = self
            .control
            .interrupt_at
            .map_or_else(|| self.interrupt.load(Ordering::Relaxed), |at| Instant::now() >= at);
        let reason = reason.or(is_due.then_some(Reason::Interrupt))?;
        self.interrupt.store(false, Ordering::Relaxed);
        self.control.interrupt_at = None;
        Some(reason)
    }

    fn trap(&mut self, site: SiteId) -> Option<Reason> {
        let place = (self.key(), self.current().machine.code.sites[site].span);
        let at = self.control.traps.iter().position(|trap| (trap.item, trap.span) == place)?;
        let finding = self.control.traps.remove(at).finding;
        Some(self.control.show(finding))
    }

    fn breakpoint(&self, site: SiteId, previous: Option<SiteId>) -> Option<Reason> {
        let (item, Breakpoints { module, list }) = (self.current(), &self.control.breakpoints);
        let sites = &item.machine.code.sites;
        let is_passing = match self.control.goal {
            Goal::Line { item, .. } => item != self.key(),
            goal => matches!(goal, Goal::Gather { .. }),
        };
        // The statements of one macro share a span, and count as one.
        if is_passing
            || previous.is_some_and(|it| {
                it != site && (sites[it].span, sites[it].caller) == (sites[site].span, sites[site].caller)
            })
        {
            return None;
        }
        list.iter().filter(|it| it.is_at(sites[site].function, sites[site].span)).find_map(|breakpoint| {
            let holds =
                breakpoint.condition.as_ref().map(|it| item.evaluate(module, it, sites[site].function));
            match holds {
                Some(Err(error)) => Some(Reason::BadCondition(breakpoint.number, error)),
                Some(Ok(bytes)) if bytes != [Some(1)] => None,
                _ => Some(Reason::Breakpoint(breakpoint.number)),
            }
        })
    }

    fn goal_reached(&self, key: ItemKey, site: SiteId) -> Option<Reason> {
        match self.control.goal {
            Goal::Start => Some(Reason::Start),
            Goal::Any => Some(Reason::Step),
            Goal::Line { item, from, depth } if item == key => {
                let has_moved = site == from || self.line_of(site) != self.line_of(from);
                (has_moved && self.current().frames().len() <= depth).then_some(Reason::Step)
            }
            _ => None,
        }
    }

    fn line_of(&self, site: SiteId) -> (FileId, u32, Option<SiteId>) {
        let site = self.current().machine.code.sites[site];
        let file = &self.kernel().program().module().sources[site.span.file];
        (site.span.file, file.position(site.span.start).line, site.caller)
    }

    /// Runs the current work-item's statement. Returns the reason to stop after it, if there is one.
    fn step(&mut self) -> Option<Reason> {
        let (key, item) = self.key();
        let fault_count = |this: &Self| this.pairs[key.pair].output.borrow().faults.distinct_count();
        let (before, statement) = (fault_count(self), self.live[0].items[item].site);
        self.live[0].step(item);
        if matches!(self.control.goal, Goal::Line { item: stepped, .. } if stepped == (key, item))
            && self.current().has_finished()
        {
            self.control.goal = Goal::Any;
        }
        let finding = (fault_count(self) > before).then(|| self.new_finding()).flatten();
        let reason =
            finding.map(|finding| self.control.show(finding)).or_else(|| self.changed_watchpoint())?;
        self.live[0].items[item].stopped_after = statement;
        Some(reason)
    }

    fn new_finding(&self) -> Option<Finding> {
        let pair = &self.pairs[self.live[0].key.pair];
        let (module, kernel) = (self.kernel().program().module(), self.kernel().signature());
        let symboliser = Symboliser { module, kernel, run: pair.stepped };
        let output = pair.output.borrow();
        let findings = Checkers::new(&[], self.launcher.options.for_checkers())
            .findings(&[symboliser], std::slice::from_ref(&output.faults));
        // The debugger may pass over a warning, which must not stand in for an error of the same statement.
        findings
            .into_iter()
            .filter(|finding| self.control.is_new(finding))
            .min_by_key(|it| Reverse(it.severity))
    }

    fn changed_watchpoint(&mut self) -> Option<Reason> {
        let (key, item) = (self.key(), self.current());
        let (at, bytes) = self.control.watchpoints.iter().enumerate().find_map(|(at, watch)| {
            let bytes = watch.is_seen_by(key).then(|| item.read(watch.address, watch.bytes.len()))?.ok()?;
            (bytes != watch.bytes).then_some((at, bytes))
        })?;
        let watch = &mut self.control.watchpoints[at];
        Some(Reason::Watch(watch.number, std::mem::replace(&mut watch.bytes, bytes)))
    }
}
