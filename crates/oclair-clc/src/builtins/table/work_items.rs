//! Functions about work-items and their groups: positions, barriers, fences and collectives.

use oclair_ir::Scalar::{Double, Float, Half, Int, Long, UInt, ULong};
use oclair_ir::{Builtin, Collective, GroupFn, GroupOperation, Reduction, Scalar, WorkItemFn, memory_order};
use strum::IntoEnumIterator;

use super::{INT, SCALAR, SIZE, T, Table, UINT, VOID, since_2_0};
use crate::builtins::emit::Lowering;
use crate::builtins::signature::TypePattern;
use crate::target::Dialect;

pub(super) fn add_to(table: &mut Table) {
    positions(table);
    synchronisation(table);
    collectives(table, Collective::WorkGroup, &[SIZE; 3], |dialect| dialect.work_group_functions);
    collectives(table, Collective::SubGroup, &[UINT], has_sub_groups);
}

fn has_sub_groups(dialect: &Dialect) -> bool {
    dialect.sub_groups
}

fn positions(table: &mut Table) {
    use WorkItemFn::*;
    for function in WorkItemFn::iter() {
        let entry = table.function(function, Lowering::Direct(Builtin::WorkItem(function)));
        match function {
            WorkDim => entry.takes(&[], UINT),
            GlobalSize | GlobalId | GlobalOffset | LocalSize | LocalId | NumGroups | GroupId => {
                entry.takes(&[UINT], SIZE)
            }
            EnqueuedLocalSize => entry.when(since_2_0).takes(&[UINT], SIZE),
            GlobalLinearId | LocalLinearId => entry.when(since_2_0).takes(&[], SIZE),
            SubGroupSize | MaxSubGroupSize | NumSubGroups | EnqueuedNumSubGroups | SubGroupId
            | SubGroupLocalId => entry.when(has_sub_groups).takes(&[], UINT),
        };
    }
}

fn synchronisation(table: &mut Table) {
    table.function("barrier", Lowering::Barrier(Collective::WorkGroup)).takes(&[UINT], VOID);
    for parameters in [&[UINT][..], &[UINT, UINT]] {
        let of_work_group = table.function("work_group_barrier", Lowering::Barrier(Collective::WorkGroup));
        of_work_group.when(since_2_0).takes(parameters, VOID);
        let of_sub_group = table.function("sub_group_barrier", Lowering::Barrier(Collective::SubGroup));
        of_sub_group.when(has_sub_groups).takes(parameters, VOID);
    }
    table.function("mem_fence", Lowering::Fence(memory_order::ACQ_REL)).takes(&[UINT], VOID);
    table.function("read_mem_fence", Lowering::Fence(memory_order::ACQUIRE)).takes(&[UINT], VOID);
    table.function("write_mem_fence", Lowering::Fence(memory_order::RELEASE)).takes(&[UINT], VOID);
    table
        .function("atomic_work_item_fence", Lowering::Direct(Builtin::Fence))
        .when(since_2_0)
        .takes(&[UINT; 3], VOID);
}

/// `ids` are the most that can name the source of a broadcast.
fn collectives(
    table: &mut Table,
    group: Collective,
    ids: &[TypePattern],
    is_available: fn(&Dialect) -> bool,
) {
    const VALUES: &[Scalar] = &[Int, UInt, Long, ULong, Half, Float, Double];
    for function in GroupFn::iter() {
        let lowering = Lowering::Direct(Builtin::Group(function, group));
        let entry = table.function(format!("{group}_{function}"), lowering).when(is_available);
        match function {
            GroupFn::All | GroupFn::Any => entry.takes(&[INT], INT),
            GroupFn::Broadcast => (1..=ids.len())
                .fold(entry, |entry, count| entry.over(VALUES, SCALAR, &[&[T], &ids[..count]].concat(), T)),
        };
    }
    for operation in [GroupOperation::Reduce, GroupOperation::ScanInclusive, GroupOperation::ScanExclusive] {
        for reduction in [Reduction::Add, Reduction::Min, Reduction::Max] {
            let builtin = Builtin::GroupArithmetic(group.into(), operation, reduction);
            table.function(builtin, Lowering::Direct(builtin)).when(is_available).over(
                VALUES,
                SCALAR,
                &[T],
                T,
            );
        }
    }
}
