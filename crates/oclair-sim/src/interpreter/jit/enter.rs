//! Enters compiled code, and does what it asks for when it returns.

use std::time::{Duration, Instant};

use oclair_jit::abi::{self, Region as JitRegion};
use oclair_jit::exit::{Call, Counter, Exit, Purpose};
use oclair_jit::frame::Frame;
use oclair_jit::kernel::Kernel;
use oclair_jit::{CompiledCode, Entry, Suspended};

use crate::interpreter::code::{CheckCode, Code, Instruction};
use crate::interpreter::faults::{Fault, FaultRecord};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{LANES, Mask};
use crate::interpreter::region::{Memory, Region};
use crate::interpreter::registers::{CacheLine, Registers};

const _: () = assert!(size_of::<Mask>() == abi::MASK_BYTES && size_of::<CacheLine>() == abi::LINE_BYTES);

/// Compiled code leaves for each vector's fault, and the interpreter takes a whole batch's at once. So a batch goes back
/// to the interpreter if most of its lanes have faulted, this often in all and with no more than this time for each.
const MANY_FAULTS: u32 = 256;
const TIME_PER_FAULT: Duration = Duration::from_nanos(800);

#[derive(Debug)]
pub struct JitCode {
    /// The code's instructions, with `enter` as the handler wherever compiled code can start.
    pub instructions: Vec<Instruction>,
    compiled: CompiledCode,
}

impl JitCode {
    pub(super) fn new(code: &Code, kernel: &Kernel, observed: &[bool]) -> Option<Self> {
        let compiled = CompiledCode::new(kernel, super::target(code.key.engine)?, observed)?;
        let mut instructions = code.instructions.clone();
        for &(position, Entry(offset)) in compiled.entries() {
            (instructions[position].handler, instructions[position].detail) = (enter, offset);
        }
        Some(Self { instructions, compiled })
    }

    /// For a machine that has run its prologue.
    pub fn new_state(&self, machine: &Machine<'_>) -> JitState {
        let regions = &machine.run.regions;
        let both =
            (0..regions.all().len() as u64).map(|number| [regions.get(number), regions.shadow(number)]);
        let described = both.map(|both| both.map(|region| describe(machine, region).unwrap_or_default()));
        let frame = self.compiled.new_frame(described, |index| machine.registers.scalar(index).get());
        JitState { frame, ..JitState::default() }
    }
}

/// What a machine keeps for its compiled code.
#[derive(Clone, Default)]
pub struct JitState {
    frame: Frame,
    /// The interpreter runs a slow path in these, since the other vectors are using the machine's.
    spare_registers: Option<Registers>,
    /// While the machine pauses in the middle of compiled code: where to resume, and the batch's active lanes.
    paused: Option<(Entry, Mask)>,
    /// The checks that compiled code counts the failures of, each with the lowest work-item's so far.
    repeats: Vec<(Counter, FaultRecord)>,
    /// When the groups' first uncounted fault was, how many there have been, and in which lanes.
    faults: Option<(Instant, u32, Mask)>,
}

fn describe(machine: &Machine<'_>, region: &Region<'_>) -> Option<JitRegion> {
    let layout = &machine.code.layout;
    let (bytes, group_stride, kind) = match machine.memory(region) {
        Memory::Linear(memory) => {
            memory.of_group(layout.groups_per_pack as u32 - 1).range(0, region.size)?;
            (memory.of_group(0), memory.group_stride, JitRegion::IS_LINEAR)
        }
        Memory::Interleaved(memory) => {
            (memory.words.range(0, region.size.div_ceil(4) * memory.row)?, 0, JitRegion::IS_INTERLEAVED)
        }
    };
    let start = bytes.host_pointer().as_ptr();
    let obstacles = [
        (JitRegion::NOT_READABLE, !region.allows(false)),
        (JitRegion::NOT_WRITABLE, !region.allows(true)),
        (JitRegion::IS_MISALIGNED_ON_HOST, !start.cast::<u64>().is_aligned()),
    ];
    Some(JitRegion {
        start: start.expose_provenance() as u64,
        size: region.size as u64,
        group_stride: group_stride as u64,
        obstacles: (obstacles.iter().filter(|it| it.1))
            .fold(kind | u64::from(region.address as u32), |all, it| all | it.0),
    })
}

fn enter(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let Some(jit) = machine.jit else { unreachable!("only compiled code has this handler") };
    let mut entry = Entry(instruction.detail);
    if let Some((resume, active)) = machine.jit_state.paused.take() {
        entry = resume;
        machine.activate(active);
    }
    let header = machine.jit_state.frame.header();
    (header.active, header.fuel, header.next_waiting) =
        (bytemuck::cast(machine.active.0), machine.fuel.into(), machine.next_waiting as u64);
    loop {
        let (frame, files) = (&mut machine.jit_state.frame, machine.registers.files());
        // SAFETY: the entry is this code's, and the machine's frame and registers were made for it. The regions are the
        // run's and the machine's own memory, which outlive the frame. A running machine has an active lane.
        let exit = unsafe { jit.compiled.run(entry, frame, files) };
        machine.fuel = frame.header().fuel as u32;
        match *exit {
            Exit::GoTo(target) => return machine.go_to(target),
            Exit::Refuel { back_edge, header } => {
                machine.refuel(back_edge);
                return machine.pause(machine.state, header);
            }
            Exit::Diverge(ref targets) => {
                for &(target, mask) in targets {
                    let lanes = Mask(*machine.jit_state.frame.at(mask));
                    if !lanes.is_empty() {
                        machine.park(target, lanes);
                    }
                }
                return machine.resume_waiting();
            }
            Exit::Call(ref call) => match serve(machine, call, pc) {
                Some(resume) => entry = resume,
                None => return Machine::STOP,
            },
        }
    }
}

/// Gives where to resume, unless the machine has paused. It then resumes at `pc`.
#[cold]
fn serve(machine: &mut Machine<'_>, call: &Call, pc: usize) -> Option<Entry> {
    // SAFETY: the call has just been made. The frame and the files are on the heap, and stay there.
    let suspended = unsafe { Suspended::new(call, &mut machine.jit_state.frame, machine.registers.files()) };
    let (active, mut lanes) = (machine.active, [0u8; abi::MASK_BYTES + 4]);
    if let Some((first, bits)) = suspended.active_lanes() {
        lanes[first / 8..][..4].copy_from_slice(&bits.to_le_bytes());
        machine.activate(Mask(bytemuck::pod_read_unaligned(&lanes[..abi::MASK_BYTES])));
    }
    let (position, counter) = match call.purpose {
        Purpose::Interpret { position, counter } => (position, counter),
        Purpose::Refuel(back_edge) => {
            machine.jit_state.paused = Some((suspended.resume(), active));
            machine.refuel(back_edge);
            machine.pause(machine.state, pc);
            return None;
        }
    };
    let spare = machine.jit_state.spare_registers.take().unwrap_or_else(|| machine.registers.clone());
    let own = std::mem::replace(&mut machine.registers, spare);
    // SAFETY: the spare registers are a copy of the machine's.
    unsafe { suspended.pass_arguments(machine.registers.files()) };
    let recorded = machine.output.borrow().faults.recorded();
    machine.interpret(position);
    if counter.is_none() && machine.output.borrow().faults.recorded() != recorded {
        let (_, count, lanes) =
            machine.jit_state.faults.get_or_insert_with(|| (Instant::now(), 0, Mask::NONE));
        (*count, *lanes) = (count.saturating_add(1), *lanes | machine.active);
    }
    // SAFETY: as above.
    unsafe { suspended.take_results(machine.registers.files()) };
    if let Some(counter) = counter {
        let code = machine.code;
        machine.count_repeats(counter, &code.checks[code.instructions[position].detail as usize]);
    }
    machine.jit_state.spare_registers = Some(std::mem::replace(&mut machine.registers, own));
    machine.activate(active);
    Some(suspended.resume())
}

fn order([x, y, z]: [u64; 3]) -> [u64; 3] {
    [z, y, x]
}

impl Machine<'_> {
    /// A check has just been reported. From now on, compiled code only counts its failures in higher work-items.
    fn count_repeats(&mut self, counter: Counter, check: &CheckCode) {
        let failing = self.registers.where_true(check.condition, self.active);
        let Some((lane, work_item)) = self.lowest_work_item(self.batch, failing) else { return };
        let record = FaultRecord {
            fault: check.fault(self, lane),
            site: check.site,
            work_item,
            count: 0,
            sequence: 0,
        };
        let JitState { frame, repeats, .. } = &mut self.jit_state;
        let mut known = repeats.iter().position(|it| it.0 == counter).map(|it| repeats.swap_remove(it).1);
        if let (Some(reported), Fault::Defect(_, details)) = (counter.details, record.fault)
            && std::mem::replace(frame.at(reported), details) != details
            && let Some(earlier) = known.take()
        {
            let count = std::mem::take(frame.at(counter.count));
            self.output
                .borrow_mut()
                .faults
                .add(self.code.sites[earlier.site].span, FaultRecord { count, ..earlier });
        }
        let lowest = known.filter(|it| order(it.work_item) < order(work_item)).unwrap_or(record);
        repeats.push((counter, lowest));
        // Ids rise within a group, and from the start of one group to that of the next.
        let next_group = (lane + 1).next_multiple_of(self.code.layout.group_stride);
        let is_higher = |lane| order(self.global_id(lane)) >= order(lowest.work_item);
        let is_last_group = self.code.layout.locate(self.batch, lane).0 + 1 >= self.groups.count;
        let silent_lanes = match is_last_group || is_higher(next_group) {
            true if is_higher(0) => LANES,
            true => LANES - lane,
            false => 0,
        };
        *self.jit_state.frame.at(counter.silent_lanes) = silent_lanes as u64;
    }

    /// Gets compiled code ready for new groups.
    pub fn restart_jit(&mut self) {
        self.jit_state.paused = None;
        if let Some((since, count @ MANY_FAULTS.., lanes)) = self.jit_state.faults.take()
            && 2 * lanes.count() > self.starting_lanes.count()
            && since.elapsed() < TIME_PER_FAULT * count
        {
            self.jit = None;
        }
        if self.jit_state.repeats.is_empty() {
            return;
        }
        let (first, JitState { frame, repeats, .. }) = (order(self.global_id(0)), &mut self.jit_state);
        for (counter, lowest) in repeats {
            *frame.at(counter.silent_lanes) = if first >= order(lowest.work_item) { LANES as u64 } else { 0 };
        }
    }

    /// Adds what compiled code has counted to the faults.
    #[inline]
    pub fn flush_repeats(&mut self) {
        let JitState { frame, repeats, .. } = &mut self.jit_state;
        for &(counter, lowest) in repeats.iter() {
            let count: u64 = std::mem::take(frame.at(counter.count));
            if count > 0 {
                self.output
                    .borrow_mut()
                    .faults
                    .add(self.code.sites[lowest.site].span, FaultRecord { count, ..lowest });
            }
        }
    }
}
