//! The execution state of one batch: its registers, program counter, active mask and reconvergence stack.

use std::cell::RefCell;
use std::rc::Rc;

use oclair_mir::ssa::SiteId;

use super::code::Code;
use super::jit::{JitCode, JitState};
use super::mask::{Mask, SetBits};
use super::observe::PackObservers;
use super::registers::Registers;
use super::run::{Run, ThreadOutput};
use crate::memory::raw::{Block, OutOfMemory};

/// Why a machine is not running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It is at a collective, and resumes when the rest of its group has arrived.
    AtBarrier,
    /// It is at a sub-group barrier, and resumes when the rest of its sub-groups have arrived.
    AtSubGroupBarrier,
    /// It is at this one of the code's sub-group operations, and waits for those of its sub-groups that may still come.
    AtSubGroupOperation(u32),
    /// It is in what may be a spin-wait, and yields to the other machines.
    Spinning,
    /// It has had its turn, and is about to make an atomic access.
    Yielded,
    /// It has used up its fuel, in this loop, and pauses so that the time limit can be checked.
    OutOfFuel(Option<SiteId>),
    /// It is being stepped, and is about to run this statement.
    AtStatement(SiteId),
    Done,
}

/// The groups that a pack is running, which have consecutive linear ids.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroupRange {
    /// The linear id of the first among the groups of the run.
    pub first: u64,
    /// Its id along each axis, counted from the run's first group.
    pub first_id: [u32; 3],
    pub count: usize,
}

/// It has cache lines of its own, since it may be allocated beside what all threads read.
#[derive(Clone)]
#[repr(align(64))]
pub struct Machine<'a> {
    pub registers: Registers,
    pub active: Mask,
    /// The chunks of `active`.
    pub chunks: SetBits,
    /// The lanes that hold work-items.
    pub starting_lanes: Mask,
    /// The reconvergence stack: divergent lanes and the positions at which they wait. The lowest position is
    /// last.
    waiting: Vec<(usize, Mask)>,
    /// The earliest position that lanes wait at, or [`Self::STOP`].
    pub next_waiting: usize,
    /// How many more back edges it may take before it is [`State::OutOfFuel`].
    pub fuel: u32,
    /// The size of the last refill. It starts small, so that a long-running pack is noticed early.
    last_fuel: u32,
    /// Consecutive iterations of a possible spin-wait in which no lane has left.
    pub spins: u32,
    /// How many collectives it has passed.
    pub collectives_passed: u32,
    pub state: State,
    pc: usize,
    /// Whether it is the only batch of its pack, so that it need not stop at a barrier.
    pub is_only_batch: bool,
    /// Whether other machines have some of its batch's lanes.
    pub has_split: bool,

    pub code: &'a Code,
    /// The JIT's code, if there is any, and its state for this machine.
    pub jit: Option<&'a JitCode>,
    pub jit_state: JitState,
    pub run: &'a Run<'a>,
    pub groups: GroupRange,
    /// Which batch of its pack it is.
    pub batch: usize,
    pub local: Rc<Block>,
    pub private: Rc<Block>,
    pub output: Rc<RefCell<ThreadOutput>>,
    pub pack_observers: PackObservers<'a>,
}

impl<'a> Machine<'a> {
    /// The position that a handler returns to stop the machine.
    pub const STOP: usize = usize::MAX;

    const FIRST_FUEL: u32 = 1 << 6;
    const FULL_FUEL: u32 = 1 << 14;

    /// Makes a machine and runs its prologue.
    pub fn new(
        run: &'a Run<'a>,
        jit: Option<&'a JitCode>,
        batch: usize,
        local: Rc<Block>,
        private: Rc<Block>,
        output: Rc<RefCell<ThreadOutput>>,
        pack_observers: PackObservers<'a>,
    ) -> Result<Self, OutOfMemory> {
        let code = run.code;
        let mut machine = Machine {
            registers: Registers::new(code.registers)?,
            active: Mask::NONE,
            chunks: SetBits::default(),
            starting_lanes: Mask::NONE,
            waiting: Vec::new(),
            next_waiting: Self::STOP,
            fuel: Self::FIRST_FUEL,
            last_fuel: Self::FIRST_FUEL,
            spins: 0,
            collectives_passed: 0,
            state: State::Ready,
            pc: 0,
            is_only_batch: true,
            has_split: false,
            code,
            jit,
            jit_state: JitState::default(),
            run,
            groups: GroupRange::default(),
            batch,
            local,
            private,
            output,
            pack_observers,
        };
        run.presets.iter().for_each(|&(register, bits)| machine.registers.scalar(register).set(bits));
        machine.activate(code.occupied_lanes[batch]);
        machine.resume();
        machine.jit_state = jit.map(|jit| jit.new_state(&machine)).unwrap_or_default();
        Ok(machine)
    }

    /// Gets ready to run other groups from the start.
    pub fn restart(&mut self, groups: GroupRange) {
        let (layout, occupied) = (&self.code.layout, self.code.occupied_lanes[self.batch]);
        let is_full = groups.count == layout.groups_per_pack;
        self.activate(if is_full {
            occupied
        } else {
            occupied & Mask::first(groups.count * layout.group_stride)
        });
        self.starting_lanes = self.active;
        (self.groups, self.pc, self.state, self.collectives_passed) =
            (groups, self.code.start, State::Ready, 0);
        (self.is_only_batch, self.has_split) = (layout.batches_per_pack == 1, false);
        self.restart_jit();
    }

    /// Runs until the state changes.
    pub fn resume(&mut self) {
        let instructions = self.jit.map_or(&self.code.instructions[..], |jit| &jit.instructions);
        let mut pc = self.pc;
        while let Some(instruction) = instructions.get(pc) {
            // SAFETY: the code's handlers were chosen for this processor.
            pc = unsafe { (instruction.handler)(self, instruction, pc) };
        }
        self.flush_repeats();
    }

    /// Runs one instruction by its own handler, and returns the position of the next.
    #[inline(always)]
    pub fn interpret(&mut self, pc: usize) -> usize {
        let instruction = &self.code.instructions[pc];
        // SAFETY: the code's handlers were chosen for this processor.
        unsafe { (instruction.handler)(self, instruction, pc) }
    }

    /// Pauses at a loop's back edge, to resume there with more fuel.
    #[cold]
    pub fn refuel(&mut self, pc: usize) -> usize {
        self.last_fuel = (2 * self.last_fuel).min(Self::FULL_FUEL);
        self.fuel = self.last_fuel;
        let site = self.code.loops.iter().find(|&&(end, _)| end == pc).and_then(|&(_, site)| site);
        self.pause(State::OutOfFuel(site), pc)
    }

    /// Where it will resume, if it has paused.
    pub fn position(&self) -> usize {
        self.pc
    }

    /// Pauses, to resume at `pc`.
    #[inline]
    pub fn pause(&mut self, state: State, pc: usize) -> usize {
        (self.state, self.pc) = (state, pc);
        Self::STOP
    }

    #[inline(always)]
    pub fn activate(&mut self, lanes: Mask) {
        (self.active, self.chunks) = (lanes, lanes.chunks());
    }

    /// Sends the active lanes to `target`, and returns the position to run next.
    #[inline(always)]
    pub fn go_to(&mut self, target: usize) -> usize {
        if target < self.next_waiting { target } else { self.yield_to_waiting(target) }
    }

    #[inline(never)]
    fn yield_to_waiting(&mut self, target: usize) -> usize {
        self.park(target, self.active);
        self.resume_waiting()
    }

    /// Lets lanes wait at `target`.
    #[inline(always)]
    pub fn park(&mut self, target: usize, lanes: Mask) {
        let later = self.waiting.iter().rposition(|&(at, _)| at >= target);
        match later {
            Some(index) if self.waiting[index].0 == target => self.waiting[index].1 |= lanes,
            _ => self.waiting.insert(later.map_or(0, |index| index + 1), (target, lanes)),
        }
        self.next_waiting = self.next_waiting.min(target);
    }

    /// Forgets the active lanes, and runs those that wait at the earliest position.
    #[inline]
    pub fn resume_waiting(&mut self) -> usize {
        let Some((target, lanes)) = self.waiting.pop() else { return self.pause(State::Done, Self::STOP) };
        self.next_waiting = self.waiting.last().map_or(Self::STOP, |&(at, _)| at);
        self.activate(lanes);
        self.spins = 0;
        target
    }

    /// The active lanes, and those that wait to reconverge with them.
    pub fn live_lanes(&self) -> Mask {
        self.waiting.iter().fold(self.active, |all, &(_, lanes)| all | lanes)
    }

    /// Moves the waiting lanes to a machine of their own, so that the active ones cannot hold them up.
    pub fn split_off_waiting(&mut self) -> Option<Machine<'a>> {
        if self.waiting.is_empty() {
            return None;
        }
        (self.is_only_batch, self.has_split) = (false, true);
        let mut rest = self.clone();
        (self.waiting, self.next_waiting) = (Vec::new(), Self::STOP);
        (rest.pc, rest.state) = (rest.resume_waiting(), State::Ready);
        Some(rest)
    }

    /// The id of the pack's `group`th group along each axis.
    pub fn group_id(&self, group: usize) -> [u32; 3] {
        let within = if group == 0 {
            self.groups.first_id
        } else {
            self.run.id_within(self.groups.first + group as u64)
        };
        [0, 1, 2].map(|axis| self.run.first_group[axis] + within[axis])
    }

    /// Of some lanes of one of the pack's batches, the one with the lowest global id, and that id.
    pub fn lowest_work_item(&self, batch: usize, mut lanes: Mask) -> Option<(usize, [u64; 3])> {
        let layout = &self.code.layout;
        // Within a group, and along a single axis, the first lane is the lowest work-item.
        let is_ordered = !layout.has_several_groups() || self.run.range.global[1..] == [1, 1];
        let firsts = std::iter::from_fn(|| {
            let lane = lanes.lanes().next()?;
            let (group, item) = layout.locate(batch, lane);
            lanes =
                if is_ordered { Mask::NONE } else { lanes - Mask::first((group + 1) * layout.group_stride) };
            Some((lane, self.run.global_id(self.group_id(group), item)))
        });
        firsts.min_by_key(|&(_, [x, y, z])| [z, y, x])
    }

    /// The global id of the work-item in a lane.
    pub fn global_id(&self, lane: usize) -> [u64; 3] {
        let (group, item) = self.code.layout.locate(self.batch, lane);
        self.run.global_id(self.group_id(group), item)
    }
}
