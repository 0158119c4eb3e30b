//! Calls every built-in with many argument types, and asks clang which calls it takes and what they give.

use std::collections::BTreeMap;
use std::fmt::Write;

use oclair_ir::Access::*;
use oclair_ir::AddressSpace::*;

use oclair_ir::Scalar::*;
use oclair_ir::{
    Arena, Block, Function, Instruction, Linkage, Module, Op, SourceFile, Span, Terminator, Value,
};
use strum::IntoEnumIterator;

use super::signature::Instance;
use super::*;
use crate::{BuildOptions, Target, oracle};

fn pointer(space: AddressSpace, pointee: Pointee) -> PointerType {
    PointerType { pointee, space, is_const: false, is_volatile: false }
}

/// Types to try in place of the right one.
fn substitutes(right: ArgType) -> Vec<ArgType> {
    match right {
        ArgType::Numeric(scalar, width) => {
            let scalars =
                [Bool, UChar, Short, Int, UInt, Long, Half, Float, Double, scalar].map(|other| (other, 1));
            let vectors = [(scalar, 2), (scalar, 3), (Int, width), (Float, width), (UInt, width)];
            scalars
                .into_iter()
                .chain(vectors)
                .map(|(scalar, width)| ArgType::Numeric(scalar, width))
                .collect()
        }
        ArgType::Pointer(right) => {
            let spaces = [Private, Global, Local, Constant].map(|space| pointer(space, right.pointee));
            let pointees = [Pointee::Void, Pointee::Numeric(UInt, 1), Pointee::Numeric(Float, 4)];
            let qualified =
                [PointerType { is_const: true, ..right }, PointerType { is_volatile: true, ..right }];
            let all = spaces
                .into_iter()
                .chain(pointees.map(|pointee| pointer(right.space, pointee)))
                .chain(qualified);
            let exists = |ty: &PointerType| ty.pointee != Pointee::Event || ty.space == Private;
            all.filter(exists).map(ArgType::Pointer).collect()
        }
        ArgType::Image(..) => images().collect(),
        _ => vec![ArgType::Zero, ArgType::Numeric(Float, 1)],
    }
}

fn images() -> impl Iterator<Item = ArgType> {
    ImageShape::iter().flat_map(|shape| [ReadOnly, WriteOnly].map(|access| ArgType::Image(shape, access)))
}

/// The arguments that match each overload of a function exactly.
fn exact_calls(name: &str, dialect: &Dialect) -> Vec<Vec<ArgType>> {
    let firsts = [ArgType::Numeric(Int, 4), ArgType::Pointer(pointer(Global, Pointee::Void))];
    let mut calls = Vec::new();
    for signature in table::signatures(name, dialect) {
        for first in firsts.into_iter().chain(images()) {
            for (&scalar, &width) in
                signature.scalars.iter().flat_map(|s| signature.widths.iter().map(move |w| (s, w)))
            {
                let instance = Instance { scalar, width, arguments: &[first; 2], dialect };
                let call = signature.parameters.iter().map(|&pattern| instance.type_of(pattern, first));
                calls.extend(call.collect::<Option<Vec<_>>>().filter(|call| !calls.contains(call)));
            }
        }
    }
    calls
}

/// Every exact call, and a few of them with each argument replaced in turn.
fn calls(name: &str, dialect: &Dialect) -> Vec<Vec<ArgType>> {
    let exact = exact_calls(name, dialect);
    let mut calls = exact.clone();
    for call in exact.iter().step_by(exact.len() / 3 + 1) {
        for at in 0..call.len() {
            calls.extend(
                substitutes(call[at])
                    .into_iter()
                    .map(|other| [&call[..at], &[other], &call[at + 1..]].concat()),
            );
        }
    }
    calls
}

/// One line of source that makes the call, and fails if its type is not `result`.
fn probe(index: usize, name: &str, arguments: &[ArgType], result: Option<ArgType>) -> String {
    let mut line = format!("void f{index}(int unused");
    let mut list = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        write!(line, ", {argument} a{at}").unwrap();
        list.push(if *argument == ArgType::Zero { "0".into() } else { format!("a{at}") });
    }
    let call = format!("{name}({})", list.join(", "));
    match result {
        None | Some(ArgType::Pointer(_)) => format!("{line}) {{ (void){call}; }}"),
        Some(result) => format!("{line}) {{ __typeof__({call}) *p = ({result} *)0; }}"),
    }
}

/// Where clang 15 has other overloads, mostly from extensions that the virtual device lacks.
fn clang_differs(name: &str) -> bool {
    const PREFIXES: [&str; 3] = ["atomic_fetch_add", "atomic_fetch_sub", "get_fence"];
    let is_scalar_aligned_half = name.contains("a_half") && !name.contains(char::is_numeric);
    is_scalar_aligned_half || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn compare_with_clang(version: &str, is_chosen: impl Fn(&str) -> bool) {
    let (options, mut target) = (BuildOptions::parse(version).unwrap(), Target::default());
    let is_old = version == "-cl-std=CL1.2";
    target.extensions.retain(|name| match name.as_str() {
        "cl_khr_integer_dot_product" | "cl_khr_subgroups" | "cl_khr_work_group_uniform_arithmetic" => false,
        "cl_khr_extended_bit_ops" => !is_old,
        // Clang declares these only in a header that it does not read by default.
        name if name.starts_with("cl_intel") || name.starts_with("cl_amd") => false,
        name => !(is_old && name.starts_with("cl_khr_subgroup")),
    });
    let dialect = Dialect::new(&options, &target);
    let mut lines = vec!["#pragma OPENCL EXTENSION cl_khr_fp16 : enable".to_owned()];
    let mut ours = BTreeMap::new();
    for name in table::names().filter(|name| is_chosen(name) && !clang_differs(name)) {
        for arguments in calls(name, &dialect) {
            let overload = resolve(name, &arguments, &dialect).ok();
            lines.push(probe(lines.len(), name, &arguments, overload.as_ref().map(|chosen| chosen.result)));
            match overload {
                None => ours.insert(lines.len(), "error"),
                Some(chosen) => chosen.warning.and_then(|_| ours.insert(lines.len(), "warning")),
            };
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n")).unwrap();
    let quiet = ["-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics", "-fshow-overloads=best"];
    let flags = [version, "-Wno-everything", "-Wincompatible-pointer-types", "-Wpointer-sign"];
    let Some(output) = oracle::clang(&[&quiet[..], &flags].concat(), file.path()) else { return };
    let mut theirs = BTreeMap::new();
    for message in String::from_utf8_lossy(&output.stderr).lines() {
        let fields: Vec<_> = message.split(':').map(str::trim).collect();
        if let [_, line, _, severity @ ("error" | "warning"), ..] = fields[..] {
            theirs.insert(
                line.parse::<usize>().unwrap(),
                if severity == "error" { "error" } else { "warning" },
            );
        }
    }
    let differing = (1..=lines.len()).filter(|line| ours.get(line) != theirs.get(line));
    let report: Vec<_> = differing
        .map(|line| format!("{} ours {:?}, clang {:?}", lines[line - 1], ours.get(&line), theirs.get(&line)))
        .collect();
    assert!(
        ours.len() > 100 && report.is_empty(),
        "{} of {}:\n{}",
        report.len(),
        lines.len(),
        report.join("\n")
    );
}

#[test]
fn opencl_1_2_overloads_agree_with_clang() {
    // The names that differ only in rounding or in a conversion's result are many, and alike.
    let is_sampled =
        |name: &str| !name.contains("_rt") && !name.starts_with("convert_") || name.ends_with("t4_rtp");
    compare_with_clang("-cl-std=CL1.2", is_sampled);
}

#[test]
fn opencl_2_0_overloads_agree_with_clang() {
    let (options, mut target) = (BuildOptions::default(), Target::default());
    target.extensions.clear();
    let older = Dialect::new(&options, &target);
    compare_with_clang("-cl-std=CL2.0", |name| {
        !is_builtin(name, &older) || ["vload4", "fract"].contains(&name)
    });
}

#[test]
fn failures_name_their_cause() {
    let (options, target) = (BuildOptions::parse("-cl-std=CL3.0").unwrap(), Target::default());
    let error =
        |name, arguments: &[ArgType]| resolve(name, arguments, &Dialect::new(&options, &target)).unwrap_err();
    let [int, float, float4] =
        [(Int, 1), (Float, 1), (Float, 4)].map(|(scalar, width)| ArgType::Numeric(scalar, width));
    assert_eq!(error("max", &[int, float]), "call to `max(int, float)` is ambiguous");
    assert_eq!(error("clz", &[float4]), "no matching function for call to `clz(float4)`");
    assert_eq!(
        error("as_int2", &[float]),
        "invalid reinterpretation: the sizes of `int2` and `float` must match"
    );
    let bare = Target { extensions: Vec::new(), ..Target::default() };
    let lacking = resolve("sub_group_shuffle", &[int, int], &Dialect::new(&options, &bare)).unwrap_err();
    assert_eq!(
        lacking,
        "`sub_group_shuffle` needs cl_khr_subgroup_shuffle, which this device does not support"
    );
    assert_eq!(error("read_pipe", &[]), "`read_pipe` needs pipes, which this device does not support");
}

/// Builds a function of one block, in which conditions are taken to hold.
struct Straight(Function);

impl Emitter for Straight {
    fn emit(&mut self, op: Op, ty: ValueType) -> Value {
        let value = self.0.instructions.push(Instruction { op, ty, span: self.0.span });
        self.0.blocks[Function::ENTRY].instructions.push(value);
        value
    }

    fn emit_if(&mut self, _: Value, op: Op) {
        self.emit(op, ValueType::Void);
    }
}

/// A module whose one function returns the result of a call.
fn emitted(name: &str, arguments: &[ArgType], dialect: &Dialect) -> Module {
    let overload = resolve(name, arguments, dialect).unwrap();
    let mut module = Module::default();
    let span = Span { file: module.sources.push(SourceFile::new("a.cl", "")), start: 0, end: 0 };
    let mut out = Straight(Function {
        speculated_loads: Default::default(),
        flushes_denormals: false,
        hints: oclair_ir::Hints::default(),
        name: name.into(),
        symbol: name.into(),
        linkage: Linkage::Internal,
        parameters: Vec::new(),
        result: emit::value_type(overload.result),
        variables: Arena::default(),
        instructions: Arena::default(),
        blocks: Arena::default(),
        span,
    });
    out.0.blocks.push(Block { instructions: Vec::new(), terminator: Terminator::Unreachable, span });
    let values: Vec<_> =
        overload.parameters.iter().map(|&ty| out.emit(Op::Uninitialised, emit::value_type(ty))).collect();
    out.0.blocks[Function::ENTRY].terminator =
        Terminator::Return(overload.emit(&values, dialect.target, &mut out));
    module.functions.push(out.0);
    module
}

#[test]
fn every_overload_emits_valid_instructions() {
    let (options, target) = (BuildOptions::parse("-cl-std=CL3.0").unwrap(), Target::default());
    let dialect = Dialect::new(&options, &target);
    for name in table::names() {
        for arguments in exact_calls(name, &dialect) {
            assert_eq!(oclair_ir::verify(&emitted(name, &arguments, &dialect)), Ok(()));
        }
    }
}

#[test]
fn calls_that_are_not_one_instruction() {
    let (options, target) = (BuildOptions::parse("-cl-std=CL3.0").unwrap(), Target::default());
    let dialect = Dialect::new(&options, &target);
    let names = "smoothstep vload3 vloada_half3 vstore_half2_rtz atomic_dec atomic_compare_exchange_weak_explicit \
        atomic_flag_test_and_set async_work_group_strided_copy mem_fence to_local dot_acc_sat_4x8packed_su_int";
    let last_overload =
        |name| emitted(name, &exact_calls(name, &dialect).pop().unwrap(), &dialect).to_string();
    insta::assert_snapshot!(names.split(' ').map(last_overload).collect::<String>());
}
