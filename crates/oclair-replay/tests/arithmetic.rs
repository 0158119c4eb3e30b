//! The kinds `overflow` and `nan`, against exact arithmetic and on every engine.

use oclair_launch::Options;
use oclair_replay::Simulation;
use oclair_report::{Finding, Kind};
use oclair_sim::{Checks, Engine};

/// The findings on which all engines agree. The source's kernel is `k`, and `launch` is the rest of its `.sim`.
fn findings(source: &str, launch: &str, checks: Checks) -> Vec<Finding> {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("k.sim");
    std::fs::write(&case, format!("k.cl k {launch}")).unwrap();
    std::fs::write(case.with_extension("cl"), source).unwrap();
    let [fast, portable, reference] = [Engine::Fast, Engine::Portable, Engine::Reference].map(|engine| {
        let simulation = Simulation::load(&case, "", &mut |log| eprint!("{log}")).unwrap();
        simulation.run(&Options { engine, checks, ..Options::default() }).unwrap().findings
    });
    assert_eq!(fast, reference, "{source}");
    assert_eq!(portable, reference, "{source}");
    reference
}

fn buffer(ty: &str, bytes: usize, values: &[impl ToString]) -> String {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    format!("<size={} {ty}> {}", values.len() * bytes, values.join(" "))
}

/// Each gives the exact result, or 0 where its guard skips the operation.
type Oracle = fn(i128, i128) -> i128;

const EXPRESSIONS: [(&str, Oracle); 18] = [
    ("a + b", |a, b| a + b),
    ("a - b", |a, b| a - b),
    ("a * b", |a, b| a * b),
    ("a * a", |a, _| a * a),
    ("-a", |a, _| -a),
    ("a + 2", |a, _| a + 2),
    ("a - 2", |a, _| a - 2),
    ("-2 - a", |a, _| -2 - a),
    ("a * 3", |a, _| a * 3),
    ("a * -3", |a, _| a * -3),
    ("a * -1", |a, _| -a),
    ("a + (b & 3)", |a, b| a + (b & 3)),
    ("a - (b & 3)", |a, b| a - (b & 3)),
    ("(a >> 16) * (b >> 15)", |a, b| (a >> 16) * (b >> 15)),
    ("b ? a / b : 0", |a, b| a.checked_div(b).unwrap_or(0)),
    ("a < b ? a + 2 : 0", |a, b| if a < b { a + 2 } else { 0 }),
    ("a < 0 ? 0 : a + b", |a, b| if a < 0 { 0 } else { a + b }),
    ("(ulong)a > 9 ? a - 1 : 0", |a, _| if (0..=9).contains(&a) { 0 } else { a - 1 }),
];

#[test]
fn an_operation_is_reported_as_often_as_its_exact_result_does_not_fit() {
    for (ty, bytes, max) in [("int", 4, i128::from(i32::MAX)), ("long", 8, i64::MAX.into())] {
        let edges = [0, 1, 2, max.isqrt(), max.isqrt() + 1, max / 3, max / 3 + 1, max - 2, max - 1, max];
        let values: Vec<_> = edges.iter().flat_map(|&x| [x, -x - 1]).collect();
        let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        let lines: String = EXPRESSIONS.iter().map(|(text, _)| format!("\nr = {text};")).collect();
        let expected: Vec<_> = (2..)
            .zip(EXPRESSIONS)
            .map(|(line, (_, exact))| {
                (line, pairs().filter(|&(a, b)| !(-max - 1..=max).contains(&exact(a, b))).count() as u64)
            })
            .filter(|&(_, count)| count > 0)
            .collect();
        // In lanes, and then as uniform values.
        let shapes = [
            ("int i = get_global_id(0), j = get_global_id(1);", "20 20 1 4 5 1"),
            ("for (int i = 0; i < 20; i++) for (int j = 0; j < 20; j++)", "1 1 1 1 1 1"),
        ];
        for (start, sizes) in shapes {
            let source = format!(
                "kernel void k(global {ty} *v) {{ {start} {{ {ty} a = v[i], b = v[j], r; {lines} }} }}"
            );
            let found = findings(&source, &format!("{sizes} {}", buffer(ty, bytes, &values)), Checks::ALL);
            let mut counts: Vec<_> = found.iter().map(|it| (it.locations[0].line, it.count)).collect();
            counts.sort_unstable();
            assert_eq!(counts, expected, "{source}");
        }
    }
}

/// The label of each finding of a statement on `float x`, in a kernel with one work-item for each value.
fn labels(statement: &str, values: &[&str], checks: Checks, kind: Kind) -> Vec<(String, u64)> {
    let source = format!("kernel void k(global float *v) {{ float x = v[get_global_id(0)]; {statement}; }}");
    let launch = format!("{0} 1 1 {0} 1 1 {1}", values.len(), buffer("float", 4, values));
    let found = findings(&source, &launch, checks);
    assert!(found.iter().all(|it| it.kind == kind), "{found:?}");
    found.into_iter().map(|it| (it.locations[0].label.clone(), it.count)).collect()
}

#[test]
fn a_conversion_is_reported_from_the_first_value_that_does_not_fit() {
    let cases = [
        ("int r = x", ["-2147483648", "2147483520", "2147483648", "-2147483904"], "2147483600.0", "int"),
        ("uint r = x", ["-0.9", "4294967040", "-1", "4294967296"], "-1.0", "uint"),
        ("char r = x", ["-128.9", "127.9", "128", "-129"], "128.0", "char"),
        ("convert_uchar_rte(x)", ["-0.5", "255.4", "255.5", "-0.6"], "255.5", "uchar"),
        ("int r = x * 1.0 - 0.5", ["-2147483648", "2147483648", "3e9", "-3e9"], "2999999999.5", "int"),
        ("ulong r = sqrt(x)", ["0", "1e38", "-1", "-2"], "NaN", "ulong"),
    ];
    for (statement, values, first, ty) in cases {
        let expected = [(format!("{first} does not fit in `{ty}`"), 2)];
        assert_eq!(labels(statement, &values, Checks::ALL, Kind::Overflow), expected, "{statement}");
    }
    assert_eq!(labels("convert_int_sat(x); bool b = x", &["3e9"], Checks::ALL, Kind::Overflow), []);
}

#[test]
fn only_the_first_nan_or_infinity_is_reported_and_only_on_request() {
    let checks = Checks { nan: true, ..Checks::ALL };
    let cases = [
        ("int r = sqrt(x / x + 2) * 2", "0.0 / 0.0 gives NaN"),
        ("log(1 / (1 / x))", "1.0 / 0.0 gives inf"),
        ("pown(x, -1)", "pown(0.0, -1) gives inf"),
        ("sqrt((float2)(x, x - 1))", "sqrt(-1.0) gives NaN"),
        ("float r = x == 0 ? 1e300 : 0", "1e300 gives inf"),
        ("length((float2)(x == 0 ? FLT_MAX : 0))", "this call gives inf"),
    ];
    for (statement, label) in cases {
        assert_eq!(labels(statement, &["1", "0", "2", "3"], checks, Kind::Nan), [(label.into(), 1)]);
    }
    let clean =
        "x + INFINITY; x * NAN; nan(1u) + x; fmin(x, HUGE_VALF); v[get_global_id(0)] = x != 0 ? 1 / x : 0";
    assert_eq!(labels(clean, &["1", "0", "2", "3"], checks, Kind::Nan), []);
    assert_eq!(labels("1 / x", &["0"], Checks::ALL, Kind::Nan), []);
}

#[test]
fn only_small_arguments_are_taken_to_be_small() {
    let source = "kernel void k(int n) { int area = n * n; }";
    for (n, count) in [(32768, 0), (-46340, 0), (46341, 1), (-46341, 1)] {
        assert_eq!(findings(source, &format!("4 1 1 4 1 1 <size=4 int> {n}"), Checks::ALL).len(), count);
    }
}
