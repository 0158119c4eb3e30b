//! The text form reads back what it prints, and says clearly what is wrong with bad input.

use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_mir::Specialisation;
use oclair_mir::image::Format;
use oclair_mir::lower::{StopPoints, lower};
use oclair_mir::pipeline::PassManager;
use oclair_mir::scalar::{Intrinsic, Primitive};
use oclair_mir::ssa::{Mir, Stage};
use oclair_mir::text::{Printer, parse};
use strum::IntoEnumIterator;

const EVERY_OPERATION: &str = include_str!("filetests/text/every_operation.mir");

#[track_caller]
fn assert_round_trip(text: &str) {
    let (mir, names) = parse(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert_eq!(Printer::new(&mir, &names).to_string(), text);
}

#[test]
fn every_operation_prints_as_it_was_written() {
    assert_round_trip(&EVERY_OPERATION[EVERY_OPERATION.find("region out").unwrap()..]);
    let primitives = Primitive::iter().map(|it| it.to_string());
    for operation in primitives.chain(Intrinsic::iter().map(|it| format!("call({it})"))) {
        assert_round_trip(&format!("prologue:\n    x: b32 = {operation} 1\n    return\n"));
    }
}

#[test]
fn real_kernels_round_trip_after_every_pass() {
    let plain = Specialisation {
        image_formats: Format::all().step_by(50).collect(),
        ..Specialisation::with_local_size([16, 4, 1])
    };
    let checked = Specialisation {
        checks_arithmetic: true,
        tracks_uninit: true,
        counts_iterations: true,
        uninit_parameters: 1,
        ..plain
    };
    let debugged = Specialisation {
        is_traced: true,
        optimises: false,
        has_small_ids: false,
        has_offset: true,
        ..checked
    };
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    let folders = ["../oclair-sim/tests/kernels", "tests/kernels", "tests/filetests/lower"];
    for folder in folders {
        let paths: Vec<_> =
            glob::glob(&format!("{root}/{folder}/*.cl")).unwrap().map(Result::unwrap).collect();
        assert!(!paths.is_empty(), "{folder} has no kernels");
        for path in paths {
            let source = std::fs::read_to_string(&path).unwrap();
            let options = source.lines().find_map(|line| line.strip_prefix("// options: "));
            let options = BuildOptions::parse(options.unwrap_or("-cl-std=CL3.0")).unwrap();
            let built = oclair_clc::build("case.cl", &source, &options, &Target::default(), &mut NoIncludes);
            let module = built.module.unwrap_or_else(|| panic!("{}: {}", path.display(), built.log));
            for kernel in &module.kernels {
                for (spec, stop_points) in
                    [(plain, StopPoints::None), (checked, StopPoints::None), (debugged, StopPoints::Every)]
                {
                    let mut mir = lower(&module, kernel, &spec, stop_points, None).unwrap();
                    let mut checked_text = String::new();
                    let mut check = |mir: &Mir| {
                        let text = mir.to_string();
                        if text != checked_text {
                            assert_round_trip(&text);
                            checked_text = text;
                        }
                    };
                    check(&mir);
                    let mut observer = |_, mir: &Mir| check(mir);
                    let mut passes =
                        PassManager::new(&mut mir, &spec, Stage::Lowered).with_observer(&mut observer);
                    passes.optimise();
                    passes.vectorise().unwrap();
                }
            }
        }
    }
}

#[test]
fn generated_names_avoid_given_ones() {
    let (mut mir, names) = parse("b:\n v1: b32 = local_id(0)\n return").unwrap();
    mir.leaf(oclair_mir::ssa::Op::LocalId(1), oclair_mir::ssa::ValueKind::Bits32);
    let expected = "b:\n    v1: b32 = local_id(0)\n    v1_: b32 = local_id(1)\n    return\n";
    assert_eq!(Printer::new(&mir, &names).to_string(), expected);
}

#[test]
fn errors_give_the_place_and_the_reason() {
    let cases = [
        ("", "1:1: the text has no block"),
        ("return", "1:1: expected `region`, `var`, `site` or a block's label, found `return`"),
        ("a:\nb:\n return", "1:1: this block does not end with `jump`, `branch` or `return`"),
        ("a:\n return\na:\n return", "3:1: `a` is already defined"),
        ("a:\n jump b", "2:7: there is no block called `b`"),
        ("a:\n return 1", "2:9: expected the end of the line, found `1`"),
        ("a(x: i32):\n return", "1:6: expected `bool`, `b32` or `b64`, found `i32`"),
        ("a:\n x: b32 = plus 1, 2\n return", "2:11: expected an operation, found `plus`"),
        ("a:\n x: b32 = add y, 2\n return", "2:15: there is no value or region called `y`"),
        ("a:\n x: b32 = add 1,\n return", "2:17: expected a name, found the end of the line"),
        ("a:\n declare 0x100000000\n return", "2:10: expected a b32 constant, found `0x100000000`"),
        ("a:\n x: b32 = local_id(256)\n return", "2:20: expected a number of 8 bits, found `256`"),
        ("a:\n null: b32 = local_id(0)\n return", "2:2: `null` is already defined"),
        (
            "a:\n x: b32 = local_id(0)\n y: b32 = local_id(0)\n return",
            "3:2: the prologue already has this leaf",
        ),
        ("a:\n store(4) [null], 1\n return", "2:11: a pointer has 2 or 5 operands, not 1"),
        ("a:\n set(v) 1\n return", "2:6: there is no variable called `v`"),
        ("a:\n return @s", "2:10: there is no site called `s`"),
        ("site s = span(0, 1, 2)\na:\n declare null @s\n return", "3:2: this operation takes no site"),
        ("region r = shared scratch(4)", "1:12: expected an address space, found `shared`"),
    ];
    for (text, expected) in cases {
        assert_eq!(parse(text).err().map(|error| error.to_string()).as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn damaged_text_never_panics_the_parser_or_the_verifier() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: Vec<_> = EVERY_OPERATION.split_inclusive([' ', '(', '\n']).chain(["é", "-", "\n"]).collect();
    let (mut parsed, mut rejected) = (0, 0);
    for _ in 0..1000 {
        let mut damaged = words[..words.len() - 3].to_vec();
        let position = rng.usize(..damaged.len());
        damaged[position] = rng.choice(&words).unwrap();
        let Ok((mir, names)) = parse(&damaged.concat()) else { continue };
        parsed += 1;
        if let Err(error) = oclair_mir::verify::verify(&mir, Stage::Canonical) {
            rejected += usize::from(!error.describe(&mir, &names).is_empty());
        }
    }
    assert!(0 < rejected && rejected < parsed, "{rejected} of {parsed}");
}
