//! Lowering for made-up targets. The engine's tests compare what the real ones compute with the interpreter.

use oclair_mir::scalar::{Intrinsic, Primitive, ScalarFunction, ValueKind};

use super::fusion::MAX_OPERATIONS;
use super::*;
use crate::abi::{MAX_LANES, StateLayout};
use crate::bytecode::{self, Access, Action, Computation, Definition, Offset, Register, Storage};
use crate::lir::{Statement, VectorLoop};

const ZERO: u32 = 0;
const GLOBAL: Storage = Storage::Linear { is_per_group: false, is_shared: true };

fn lanes(number: u32) -> Register {
    Register::Lanes(ValueKind::Bits32, 16 * number)
}

fn compute(function: ScalarFunction, to: u32, last_use: u32) -> Op {
    let operands = function.signature().operands.iter().map(|_| lanes(to - 1)).collect();
    let result = Definition { register: lanes(to), last_use };
    Op::Compute { computation: Computation { function, constant_shift: None }, operands, result }
}

fn add(to: u32, last_use: u32) -> Op {
    compute(Primitive::Add.at(ValueKind::Bits32), to, last_use)
}

fn store(storage: Storage) -> Op {
    let offset = Offset {
        base: ZERO,
        constant: 0,
        index: lanes(0),
        is_wide: false,
        bias: ZERO,
        sign_flip: 0,
        scale: 4,
        trailing_zeros: 2,
        stride: Some(1),
    };
    let (action, region) = (Action::Store(vec![lanes(1)]), Register::Scalar(ZERO));
    let (is_volatile, is_faulty) = (false, None);
    Op::Access(Box::new(Access {
        index: 0,
        action,
        size: 4,
        count: 1,
        align: 4,
        is_volatile,
        storage,
        region,
        offset,
        is_faulty,
    }))
}

/// Lowers instructions on lanes, whose times are their positions, for a target that has no intrinsics. The batch
/// holds groups of 32 work-items.
fn lowered(vector_lanes: usize, ops: impl IntoIterator<Item = Op>) -> Function {
    let instruction =
        |(op, time)| bytecode::Instruction { op, is_varying: true, starts_block: time == 0, time };
    let program = Program {
        instructions: ops.into_iter().zip(0..).map(instruction).collect(),
        start: 0,
        constants: [(ZERO, 0)].into_iter().collect(),
        accesses: 1,
        lane_groups: &Vec::from_iter((0..MAX_LANES as u32).map(|lane| lane / 32)),
        state: StateLayout { active: 0, fuel: 32, next_waiting: 40 },
    };
    let can_compute = |function, _| matches!(function, ScalarFunction::Primitive(..));
    lower(
        &program,
        &Target { vector_lanes, can_compute, can_compile_atomic: |_, _| false, assemble: |_| None },
    )
}

fn loops(function: &Function) -> Vec<&VectorLoop> {
    function
        .hot
        .iter()
        .filter_map(|it| if let Instruction::Loop(it) = it { Some(it) } else { None })
        .collect()
}

fn entries(function: &Function) -> Vec<usize> {
    function.entries.iter().map(|&(position, _)| position).collect()
}

#[test]
fn a_fused_loop_writes_only_the_values_that_outlive_it() {
    let function = lowered(8, [add(1, 1), add(2, 2), add(3, 9)]);
    assert_eq!(loops(&function).len(), 1);
    assert!(function.exits.iter().any(|(exit, _)| *exit == SideExit::FinishLoop(0..3, vec![lanes(3)])));
}

#[test]
fn a_loop_ends_when_it_is_full_and_before_an_access_that_follows_a_store() {
    assert_eq!(entries(&lowered(8, (1..=40).map(|to| add(to, 99)))), [0, MAX_OPERATIONS]);
    assert_eq!(entries(&lowered(8, [store(GLOBAL), add(1, 2), store(GLOBAL)])), [0, 2]);
}

#[test]
fn what_the_target_cannot_compute_is_left_to_the_interpreter() {
    let root = compute(ScalarFunction::Intrinsic(Intrinsic::Sqrt, ValueKind::Bits32), 2, 2);
    let function = lowered(8, [add(1, 1), root, add(3, 9)]);
    assert_eq!(entries(&function), [0, 2]);
    assert!(function.exits.contains(&(SideExit::Interpret(1), None)));
}

#[test]
fn the_vector_width_decides_the_bounds_and_each_vectors_group() {
    for (vector_lanes, vectors_per_group) in [(4, 8), (8, 4), (16, 2)] {
        let function =
            lowered(vector_lanes, [store(Storage::Linear { is_per_group: true, is_shared: false })]);
        let span = function.exits.iter().find_map(|(exit, _)| match exit {
            SideExit::RefreshBounds(_, shape) => shape.contiguous_span,
            _ => None,
        });
        assert_eq!(span, Some(vector_lanes as u32 - 1));

        let Some(Statement::StoreWord { site, .. }) = loops(&function)[0].body.last() else {
            panic!("no store")
        };
        let groups: Vec<u8> = (0..8).flat_map(|group| vec![group; vectors_per_group]).collect();
        assert_eq!(site.groups, Some(function.frame.constant(&groups)));
    }
}
