//! What LIR's builder and allocator do for speed. The engine's tests compare what compiled code computes.

use oclair_jit::abi::Address;
use oclair_jit::frame::FrameLayout;
use oclair_jit::lir::{Builder, Class, Function, Label, Location, Op, Operand, allocate};
use oclair_mir::ssa::{Cfg, Primitive};

fn build<T>(frame: &mut FrameLayout, body: impl FnOnce(&mut Builder<'_>) -> T) -> (Function, T) {
    let (cfg, mut labels) = (Cfg::default(), 1);
    let mut builder = Builder::new(frame, &mut labels, &cfg, 8);
    let result = body(&mut builder);
    (builder.finish(Label(0)), result)
}

fn position(function: &Function, value: Operand) -> Option<usize> {
    function.instructions.iter().position(|it| it.result == value.var())
}

#[test]
fn an_operation_goes_as_far_out_as_its_operands_allow() {
    let mut frame = FrameLayout::default();
    let (function, [per_launch, invariant, varying]) = build(&mut frame, |lir| {
        let (argument, before) =
            (lir.slot(Class::Scalar, Address::scalar(0)), lir.load(8, Address::scalar(1)));
        lir.start_loop();
        let inside = lir.load(8, Address::scalar(2));
        let per_launch = lir.wide(Primitive::Mul, argument, 3);
        let invariant = lir.wide(Primitive::Add, per_launch, before);
        let varying = lir.wide(Primitive::Add, invariant, inside);
        lir.store(8, Address::scalar(3), varying);
        lir.end_loop();
        [per_launch, invariant, varying]
    });
    let start = function.instructions.iter().position(|it| it.op == Op::LoopStart);
    assert_eq!(position(&function, per_launch), None);
    assert!(position(&function, invariant).is_some() && position(&function, invariant) < start);
    assert!(position(&function, varying) > start);
}

#[test]
fn what_an_arm_computes_is_shared_only_within_it() {
    build(&mut FrameLayout::default(), |lir| {
        let value = lir.load(8, Address::scalar(0));
        let outer = lir.start_arm();
        let inside = lir.wide(Primitive::Add, value, 1);
        assert_eq!(lir.wide(Primitive::Add, value, 1), inside);
        lir.end_arm(outer);
        assert_ne!(lir.wide(Primitive::Add, value, 1), inside);
    });
}

#[test]
fn a_value_stays_in_its_home_only_until_that_is_overwritten() {
    let (mut frame, homes) = (FrameLayout::default(), [0, 1].map(Address::scalar));
    let (function, values) = build(&mut frame, |lir| {
        let values = homes.map(|home| lir.read(Class::Scalar, home));
        lir.effect(Op::Write(homes[1]), &[values[0].into()]);
        lir.effect(Op::Write(homes[0]), &[values[1].into()]);
        values
    });
    let locations = allocate(&function, [0, 0, 0], &mut frame);
    assert_eq!(locations[values[0].index()], Location::Memory(homes[0]));
    assert_eq!(locations[values[1].index()], Location::Memory(frame.spill_slot(0)));
}

#[test]
fn a_loop_gets_the_registers_first() {
    let mut frame = FrameLayout::default();
    let (function, values) = build(&mut frame, |lir| {
        let [idle, busy] = [0, 1].map(|index| lir.load(8, Address::scalar(index)));
        lir.start_loop();
        lir.store(8, Address::scalar(2), busy);
        lir.end_loop();
        lir.store(8, Address::scalar(3), idle);
        [idle, busy]
    });
    let locations = allocate(&function, [1, 0, 0], &mut frame);
    let [idle, busy] = values.map(|it| locations[it.var().unwrap().index()]);
    assert_eq!((idle, busy), (Location::Memory(frame.spill_slot(0)), Location::Register(0)));
}
