//! Packs: the groups that one thread runs together, and the round-robin scheduling of their batches.

pub mod stepping;

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;

use super::faults::Fault;
use super::jit::JitCode;
use super::machine::{GroupRange, Machine, State};
use super::observe::{PackObserver, PackObservers};
use super::run::{Run, ThreadOutput};
use super::sub_groups;
use crate::memory::raw::{Block, OutOfMemory};

pub struct Pack<'a> {
    run: &'a Run<'a>,
    /// One for each batch, and then any that have split off.
    machines: Vec<Machine<'a>>,
    is_sequential: bool,
    /// Picks which machines run, if the schedule has a seed.
    random: Option<Rng>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// It seems to be waiting for another pack.
    Stalled,
    /// It has had its turn. Only packs that are interleaved take turns.
    Yielded,
}

impl<'a> Pack<'a> {
    /// After this many rounds in which its batches only spin, a pack counts as stalled.
    const MAX_IDLE_ROUNDS: u32 = 8;

    pub fn new(
        run: &'a Run<'a>,
        jit: Option<&'a JitCode>,
        output: &Rc<RefCell<ThreadOutput>>,
        pack_observers: &PackObservers<'a>,
    ) -> Result<Self, OutOfMemory> {
        let (code, layout) = (run.code, run.code.layout);
        let local = Rc::new(Block::zeroed((run.regions.local_bytes * layout.groups_per_pack) as u64)?);
        let is_sequential = code.is_sequential();
        let mut machines: Vec<Machine<'a>> = Vec::new();
        for batch in 0..layout.batches_per_pack {
            let private = match machines.last() {
                Some(last) if is_sequential || code.private_bytes == 0 => last.private.clone(),
                _ => Rc::new(Block::zeroed(code.private_bytes * layout.lanes as u64)?),
            };
            machines.push(Machine::new(
                run,
                jit,
                batch,
                local.clone(),
                private,
                output.clone(),
                pack_observers.clone(),
            )?);
        }
        Ok(Self { run, machines, is_sequential, random: None })
    }

    /// Memory starts as zeros, so that uninitialised reads give the same on any number of threads.
    pub fn restart(&mut self, groups: GroupRange) {
        self.machines.truncate(self.run.code.layout.batches_per_pack);
        self.random = (self.run.code.schedule.is_seeded)
            .then(|| Rng::with_seed(Rng::with_seed(self.run.seed).u64(..) ^ groups.first));
        self.run.regions.clear_local(self.machines[0].local.bytes());
        for machine in &mut self.machines {
            machine.restart(groups);
            if !self.is_sequential {
                machine.private.bytes().fill(0);
            }
        }
        self.notify(|pack_observer, machine| pack_observer.start(machine));
    }

    /// Runs until the pack ends, stalls or yields. Calls `on_refuel` whenever a machine runs out of fuel.
    pub fn advance(&mut self, on_refuel: &mut dyn FnMut()) -> Progress {
        let progress = self.schedule(on_refuel);
        if progress == Progress::Done {
            self.notify(|pack_observer, machine| pack_observer.end(machine));
        }
        progress
    }

    fn notify(&self, event: impl Fn(&mut dyn PackObserver, &Machine<'_>)) {
        self.machines[0].pack_observers.notify(|pack_observer| event(pack_observer, &self.machines[0]));
    }

    fn schedule(&mut self, on_refuel: &mut dyn FnMut()) -> Progress {
        let mut idle_rounds = 0;
        loop {
            let (mut is_spinning, mut has_yielded, mut is_at_barrier) = (false, false, false);
            idle_rounds += 1;
            let mut next = 0;
            while next < self.machines.len() {
                if matches!(self.machines[next].state, State::Ready | State::Spinning | State::Yielded) {
                    if self.misses_turn(next) {
                        self.machines[next].state = State::Yielded;
                    } else {
                        let Some(state) = self.run_machine(next, on_refuel) else { return Progress::Done };
                        if !matches!(state, State::Spinning | State::Yielded) {
                            idle_rounds = 0;
                        }
                    }
                }
                has_yielded |= self.machines[next].state == State::Yielded;
                is_spinning |= self.machines[next].state == State::Spinning;
                is_at_barrier |= self.machines[next].state == State::AtBarrier;
                next += 1;
            }
            let has_released = sub_groups::release(&mut self.machines);
            if has_yielded && self.run.code.schedule.interleaves_packs() {
                return Progress::Yielded;
            }
            if has_released {
                continue;
            }
            if has_yielded && !is_spinning {
                idle_rounds -= u32::from(idle_rounds > 0);
            } else if is_spinning {
                if idle_rounds >= Self::MAX_IDLE_ROUNDS {
                    return Progress::Stalled;
                }
            } else if is_at_barrier {
                self.complete_barrier();
            } else {
                return Progress::Done;
            }
        }
    }

    /// Machines that miss their turns at random run in every order. Lanes that have just split off may hold a lock, and
    /// those that spin must be seen to stall, so neither wait.
    fn misses_turn(&mut self, index: usize) -> bool {
        let Some(random) = &mut self.random else { return false };
        let may_wait = match self.machines[index].state {
            State::Ready => index < self.run.code.layout.batches_per_pack,
            state => state == State::Yielded,
        };
        may_wait && random.bool()
    }

    /// The linear id of its first group.
    pub fn first_group(&self) -> u64 {
        self.machines[0].groups.first
    }

    /// Resumes the machines at a barrier. Those that have ended or are at another barrier are not waited for.
    fn complete_barrier(&mut self) {
        self.notify(|pack_observer, machine| pack_observer.barrier_complete(machine));
        self.wake(State::AtBarrier);
    }

    fn wake(&mut self, state: State) {
        self.machines.iter_mut().filter(|it| it.state == state).for_each(|it| it.state = State::Ready);
    }

    /// Runs one machine until it ends or must wait. Returns `None` if the launch is out of time.
    fn run_machine(&mut self, index: usize, on_refuel: &mut dyn FnMut()) -> Option<State> {
        let machine = &mut self.machines[index];
        if self.is_sequential {
            machine.private.bytes().fill(0);
        }
        loop {
            machine.resume();
            let State::OutOfFuel(site) = machine.state else { break };
            if self.run.is_out_of_time() {
                if let Some(site) = site {
                    machine.record(site, machine.active.lanes().take(1).collect(), |_| Fault::Timeout);
                }
                return None;
            }
            on_refuel();
        }
        let state = machine.state;
        if matches!(state, State::Spinning | State::AtSubGroupBarrier | State::AtSubGroupOperation(_))
            && let Some(rest) = machine.split_off_waiting()
        {
            self.machines.push(rest);
        }
        Some(state)
    }
}
