//! Ids of work-items and groups, and questions about regions.

use oclair_mir::ssa::{Op, ValueKind};

use super::code::{Instruction, Variants};
use super::lanes::{HandlerBody, variants};
use super::machine::Machine;
use super::mask::LANES;
use super::registers::Operand;
use crate::memory::raw::Isa;

pub fn uniform_group_id(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let axis = instruction.detail as usize;
    machine
        .registers
        .scalar(instruction.result)
        .set((machine.run.first_group[axis] + machine.groups.first_id[axis]).into());
    pc + 1
}

pub const GROUP_ID: Variants = variants::<GroupId>();

struct GroupId;

impl HandlerBody for GroupId {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
        let (axis, groups) = (instruction.detail as usize, machine.groups);
        let result = machine.registers.view(ValueKind::Bits32, instruction.target());
        if groups.first_id[0] as usize + groups.count > machine.run.group_counts[0] as usize {
            let ids = ids_across_rows(machine, axis);
            for chunk in machine.chunks {
                result.set_chunk(
                    chunk,
                    machine.code.lane_groups[chunk].map(|group| ids[group as usize % LANES]),
                );
            }
            return pc + 1;
        }
        let first = machine.run.first_group[axis] + groups.first_id[axis];
        let along_row = if axis == 0 { u32::MAX } else { 0 };
        for chunk in machine.chunks {
            let mut ids = machine.code.lane_groups[chunk];
            for id in &mut ids {
                *id = first.wrapping_add(*id & along_row);
            }
            result.set_chunk(chunk, ids);
        }
        pc + 1
    }
}

fn ids_across_rows(machine: &Machine<'_>, axis: usize) -> [u32; LANES] {
    let (mut ids, mut id) = ([0; LANES], machine.groups.first_id);
    for slot in &mut ids[..machine.groups.count] {
        *slot = machine.run.first_group[axis] + id[axis];
        id = machine.run.id_after(id);
    }
    ids
}

pub fn query(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let (code, regions) = (machine.code, &machine.run.regions);
    let query = &code.queries[instruction.detail as usize];
    let count = if let Operand::Scalar(_) = query.result { 1 } else { LANES };
    let mut last = None;
    for lane in machine.active.lanes().take(count) {
        let operand = query.operand.map_or(lane as u64, |operand| machine.registers.get(operand, lane));
        let answer = || match query.op {
            Op::LocalId(axis) => {
                code.key.mir.local_id(code.layout.locate(machine.batch, lane).1)[usize::from(axis)].into()
            }
            Op::FindRegion => regions.find(operand).into(),
            Op::RegionIsIn(space) => (regions.get(operand).space == space).into(),
            Op::ImageQuery(property) => {
                regions.get(operand).image.map_or(0, |image| image.query(property)).into()
            }
            _ => regions.get(operand).address,
        };
        let answer = last.filter(|&(before, _)| before == operand).map_or_else(answer, |(_, answer)| answer);
        last = Some((operand, answer));
        machine.registers.set(query.result, lane, answer);
    }
    pc + 1
}
