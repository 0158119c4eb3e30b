//! Functions that touch memory: vector loads and stores, atomics, copies, images and `printf`.

use oclair_ir::AddressSpace::{Constant, Global, Local, Private};
use oclair_ir::Scalar::{Bool, Char, Double, Float, Half, Int, Long, UInt, ULong};
use oclair_ir::{Access, AtomicOp, Builtin, ImageFn, ImageShape, Rounding, Scalar, memory_order};

use super::arithmetic::rounding_suffixes;
use super::{
    ANY_WIDTH, Entry, INT, INTEGERS_32, INTEGERS_32_64, NUMBERS, SCALAR, SIZE, T, Table, UINT, VECTOR, VOID,
    since_2_0, vector,
};
use crate::builtins::emit::Lowering;
use crate::builtins::signature::Qualifier::{Const, ConstVolatile, Plain, Volatile};
use crate::builtins::signature::{Element, Spaces, Target, TypePattern, Width};
use crate::builtins::{ArgType, Pointee};
use crate::target::Dialect;

type Condition = fn(&Dialect) -> bool;

const TO_T: Target = Target::Number(Element::Same, Width::Same);

const UPDATES: [AtomicOp; 7] = {
    use AtomicOp::*;
    [Add, Sub, And, Or, Xor, Min, Max]
};

pub(super) fn add_to(table: &mut Table) {
    vector_access(table);
    half_access(table);
    atomics(table, "atomic", INTEGERS_32, &[Int, UInt, Float], [|_| true; 2]);
    atomics(table, "atom", INTEGERS_32, INTEGERS_32, [|_| true; 2]);
    let (wide, with_extensions): (_, [Condition; 2]) =
        (&[Long, ULong], [|dialect| dialect.int64_base_atomics, |dialect| dialect.int64_extended_atomics]);
    atomics(table, "atom", wide, wide, with_extensions);
    c11_atomics(table);
    copies(table);
    address_spaces(table);
    image_access(table, "f", Float);
    image_access(table, "i", Int);
    image_access(table, "ui", UInt);
    image_access(table, "h", Half);
    image_queries(table);
    let format =
        TypePattern::Pointer(Spaces::Only(Constant), Const, Target::Exactly(Pointee::Numeric(Char, 1)));
    table.function("printf", Lowering::Direct(Builtin::Printf)).takes(&[format], INT);
}

fn vector_access(table: &mut Table) {
    for &width in VECTOR {
        let data = TypePattern::Number(Element::Same, Width::Is(width));
        let load = table.function(format!("vload{width}"), Lowering::Load { is_aligned: false });
        load.over(NUMBERS, SCALAR, &[SIZE, TypePattern::Pointer(Spaces::Any, Const, TO_T)], data);
        let lowering = Lowering::Store { is_aligned: false, rounding: Rounding::Even };
        let store = table.function(format!("vstore{width}"), lowering);
        store.over(NUMBERS, SCALAR, &[data, SIZE, TypePattern::Pointer(Spaces::Writable, Plain, TO_T)], VOID);
    }
}

fn half_access(table: &mut Table) {
    const TO_HALF: Target = Target::Exactly(Pointee::Numeric(Half, 1));
    for &width in ANY_WIDTH {
        let count = if width == 1 { String::new() } else { width.to_string() };
        for (mark, is_aligned) in [("", false), ("a", true)] {
            let load = table.function(format!("vload{mark}_half{count}"), Lowering::Load { is_aligned });
            load.takes(&[SIZE, TypePattern::Pointer(Spaces::Any, Const, TO_HALF)], vector(Float, width));
            let data = TypePattern::Number(Element::Same, Width::Is(width));
            for (suffix, rounding) in rounding_suffixes(Rounding::Even) {
                let name = format!("vstore{mark}_half{count}{suffix}");
                let parameters = [data, SIZE, TypePattern::Pointer(Spaces::Writable, Plain, TO_HALF)];
                let store = table.function(name, Lowering::Store { is_aligned, rounding });
                store.over(&[Float, Double], SCALAR, &parameters, VOID);
            }
        }
    }
}

/// The atomics of OpenCL C 1.2 and of its extensions.
fn atomics(
    table: &mut Table,
    prefix: &str,
    integers: &'static [Scalar],
    exchangeable: &'static [Scalar],
    [base, extended]: [Condition; 2],
) {
    const OBJECT: TypePattern = TypePattern::Pointer(Spaces::Shared, Volatile, TO_T);
    let mut add = |name: &str, op, scalars, parameters: &[TypePattern]| {
        let lowering = Lowering::Atomic(op, memory_order::LEGACY);
        let is_base =
            matches!(op, AtomicOp::Add | AtomicOp::Sub | AtomicOp::Exchange | AtomicOp::CompareExchange);
        let entry = table.function(format!("{prefix}_{name}"), lowering);
        entry.when(if is_base { base } else { extended }).over(scalars, SCALAR, parameters, T);
    };
    UPDATES.into_iter().for_each(|op| add(&op.to_string(), op, integers, &[OBJECT, T]));
    add("inc", AtomicOp::Add, integers, &[OBJECT]);
    add("dec", AtomicOp::Sub, integers, &[OBJECT]);
    add("xchg", AtomicOp::Exchange, exchangeable, &[OBJECT, T]);
    add("cmpxchg", AtomicOp::CompareExchange, integers, &[OBJECT, T, T]);
}

fn c11_atomics(table: &mut Table) {
    const OBJECT: TypePattern = TypePattern::Pointer(Spaces::SharedOrGeneric, Volatile, Target::Atomic);
    const EXPECTED: TypePattern = TypePattern::Pointer(Spaces::Writable, Plain, TO_T);
    const VALUES: &[Scalar] = &[Int, UInt, Long, ULong, Float, Double];
    const BOOL: TypePattern = vector(Bool, 1);
    table.function("atomic_init", Lowering::AtomicInit).when(since_2_0).over(
        VALUES,
        SCALAR,
        &[OBJECT, T],
        VOID,
    );

    // Each has an `_explicit` form that takes its orders, and then perhaps a scope. A form needs what it implies.
    let mut add_if = |extension, name: &str, lowering, scalars, parameters: &[TypePattern], result| {
        Entry { extension, ..table.function(format!("atomic_{name}"), lowering) }
            .when(|dialect| dialect.atomic_order_seq_cst && dialect.atomic_scope_device)
            .over(scalars, SCALAR, parameters, result);
        let orders = if matches!(lowering, Lowering::CompareExchange) { 2 } else { 1 };
        let forms: [(_, Condition); 2] =
            [(orders, |dialect| dialect.atomic_scope_device), (orders + 1, since_2_0)];
        for (extra, condition) in forms {
            let explicit = Entry { extension, ..table.function(format!("atomic_{name}_explicit"), lowering) };
            explicit.when(condition).over(
                scalars,
                SCALAR,
                &[parameters, &[UINT; 3][..extra]].concat(),
                result,
            );
        }
    };
    let atomic = |op| Lowering::Atomic(op, memory_order::SEQ_CST);
    // The feature for global memory stands for that for local memory too.
    for (scalars, ops, feature) in [
        (&[Float], [AtomicOp::Add, AtomicOp::Sub], "__opencl_c_ext_fp32_global_atomic_add"),
        (&[Double], [AtomicOp::Add, AtomicOp::Sub], "__opencl_c_ext_fp64_global_atomic_add"),
        (&[Float], [AtomicOp::Min, AtomicOp::Max], "__opencl_c_ext_fp32_global_atomic_min_max"),
        (&[Double], [AtomicOp::Min, AtomicOp::Max], "__opencl_c_ext_fp64_global_atomic_min_max"),
    ] {
        ops.into_iter().for_each(|op| {
            add_if(Some(feature), &format!("fetch_{op}"), atomic(op), &scalars[..], &[OBJECT, T], T)
        });
    }
    let mut add = |name: &str, lowering, scalars, parameters: &[TypePattern], result| {
        add_if(None, name, lowering, scalars, parameters, result)
    };
    UPDATES
        .into_iter()
        .for_each(|op| add(&format!("fetch_{op}"), atomic(op), INTEGERS_32_64, &[OBJECT, T], T));
    add("load", atomic(AtomicOp::Load), VALUES, &[OBJECT], T);
    add("store", atomic(AtomicOp::Store), VALUES, &[OBJECT, T], VOID);
    add("exchange", atomic(AtomicOp::Exchange), VALUES, &[OBJECT, T], T);
    add("compare_exchange_strong", Lowering::CompareExchange, VALUES, &[OBJECT, EXPECTED, T], BOOL);
    add("compare_exchange_weak", Lowering::CompareExchange, VALUES, &[OBJECT, EXPECTED, T], BOOL);
    add("flag_test_and_set", Lowering::SetFlag, &[Int], &[OBJECT], BOOL);
    add("flag_clear", Lowering::ClearFlag, &[Int], &[OBJECT], VOID);
}

fn copies(table: &mut Table) {
    const EVENT: TypePattern = TypePattern::Exactly(ArgType::Event);
    let source = |space| TypePattern::Pointer(Spaces::Only(space), Const, TO_T);
    for (to, from) in [(Local, Global), (Global, Local)] {
        let (to, from) = (TypePattern::Pointer(Spaces::Only(to), Plain, TO_T), source(from));
        let dense = table.function("async_work_group_copy", Lowering::AsyncCopy);
        dense.over(NUMBERS, ANY_WIDTH, &[to, from, SIZE, EVENT], EVENT);
        let strided = table.function("async_work_group_strided_copy", Lowering::AsyncCopy);
        strided.over(NUMBERS, ANY_WIDTH, &[to, from, SIZE, SIZE, EVENT], EVENT);
    }
    let events = TypePattern::Pointer(Spaces::Default, Plain, Target::Exactly(Pointee::Event));
    table.function("wait_group_events", Lowering::Direct(Builtin::WaitEvents)).takes(&[INT, events], VOID);
    table.function("prefetch", Lowering::Nothing).over(NUMBERS, ANY_WIDTH, &[source(Global), SIZE], VOID);
}

fn address_spaces(table: &mut Table) {
    const TO_VOID: Target = Target::Exactly(Pointee::Void);
    const ANY: TypePattern = TypePattern::Pointer(Spaces::Writable, ConstVolatile, TO_VOID);
    let has_generic = |dialect: &Dialect| dialect.generic_address_space;
    for space in [Global, Local, Private] {
        let entry = table.function(format!("to_{space}"), Lowering::ToSpace(space)).when(has_generic);
        entry.takes(&[ANY], TypePattern::Pointer(Spaces::Only(space), Plain, TO_VOID));
    }
    table.function("get_fence", Lowering::FenceOf).when(has_generic).takes(&[ANY], UINT);
}

const SHAPES: &[ImageShape] = {
    use ImageShape::*;
    &[D1Buffer, D1, D1Array, D2, D2Array, D3]
};

fn image_access(table: &mut Table, suffix: &str, scalar: Scalar) {
    const SAMPLER: TypePattern = TypePattern::Exactly(ArgType::Sampler);
    const POSITION: TypePattern = TypePattern::Number(Element::Is(Int), Width::Coordinates);
    const WRITABLE: &[Access] = &[Access::WriteOnly, Access::ReadWrite];
    let (read, write, colour) =
        (format!("read_image{suffix}"), format!("write_image{suffix}"), vector(scalar, 4));

    let sampled = TypePattern::Image(&SHAPES[1..], &[Access::ReadOnly]);
    let coordinates = TypePattern::Number(Element::Same, Width::Coordinates);
    let sample = table.function(&read, Lowering::Image(ImageFn::Sample));
    sample.over(&[Int, Float], SCALAR, &[sampled, SAMPLER, coordinates], colour);

    let readable = TypePattern::Image(SHAPES, &[Access::ReadOnly, Access::ReadWrite]);
    table.function(read, Lowering::Image(ImageFn::Read)).takes(&[readable, POSITION], colour);

    let (flat, solid) = SHAPES.split_at(SHAPES.len() - 1);
    (table.function(write, Lowering::Image(ImageFn::Write)))
        .takes(&[TypePattern::Image(flat, WRITABLE), POSITION, colour], VOID)
        .when(|dialect| dialect.image_3d_writes)
        .takes(&[TypePattern::Image(solid, WRITABLE), POSITION, colour], VOID);
}

fn image_queries(table: &mut Table) {
    use ImageShape::*;
    let queries: [(_, &[_], _); 8] = [
        (ImageFn::Width, SHAPES, INT),
        (ImageFn::Height, &[D2, D2Array, D3], INT),
        (ImageFn::Depth, &[D3], INT),
        (ImageFn::Dim, &[D2, D2Array], vector(Int, 2)),
        (ImageFn::Dim, &[D3], vector(Int, 4)),
        (ImageFn::ArraySize, &[D1Array, D2Array], SIZE),
        (ImageFn::ChannelDataType, SHAPES, INT),
        (ImageFn::ChannelOrder, SHAPES, INT),
    ];
    for (query, shapes, result) in queries {
        let image = TypePattern::Image(shapes, &[Access::ReadOnly, Access::WriteOnly, Access::ReadWrite]);
        table.function(format!("get_image_{query}"), Lowering::Image(query)).takes(&[image], result);
    }
}
