//! The disjointness proof, against the same kernel with an index that no proof can follow.

use std::collections::BTreeSet;

use fastrand::Rng;
use oclair_launch::Options;
use oclair_report::Kind;
use oclair_sim::{Checks, NdRange};

use crate::{compile, findings, launch, seeds};

fn pick<'t>(random: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[random.usize(..choices.len())]
}

/// A guarded write in a loop, whose addresses are only just disjoint or only just overlap.
fn statement(random: &mut Rng) -> String {
    let guard = pick(
        random,
        &[
            "1",
            "x < 6",
            "x <= 6",
            "x < 5 && y < 3",
            "!(x >= 6 || y > 2)",
            "x > 1",
            "x >= 2",
            "l == 0",
            "l < 2",
            "l != 1",
            "x == 3",
            "g == 1",
            "x < 6 || y == 0",
            "x - 2 < 4",
            "(uint)x - 2 < 4",
            "x != 7",
        ],
    );
    let (head, index) = match random.u8(..6) {
        0 => (
            "int i = 0; i < 1; i++",
            pick(random, &["y * 6 + x", "y * 5 + x", "y * 8 + x", "y * 2 + g", "y * 4 + g * 2 + l", "y"]),
        ),
        1 => (
            pick(
                random,
                &[
                    "int i = x; i < 30; i += 8",
                    "int i = x; i < 30; i += 6",
                    "size_t i = x; i <= 32; i += 8",
                    "int i = x; i < 9; i += 7",
                ],
            ),
            pick(random, &["y * 40 + i", "y * 32 + i", "i * 4 + y", "i * 3 + y"]),
        ),
        2 => (
            pick(
                random,
                &[
                    "int i = 0; i < 3; i++",
                    "int i = 0; i <= 3; i++",
                    "uint i = 1; i < 6; i += 2",
                    "int i = 2; i >= 0; i--",
                ],
            ),
            pick(
                random,
                &[
                    "(y * 8 + x) * 3 + i",
                    "(y * 8 + x) * 5 + i",
                    "(y * 8 + x) * 3 + 5 - i",
                    "i * 32 + y * 8 + x",
                    "y * 24 + i * 8 + x",
                ],
            ),
        ),
        3 => (
            pick(
                random,
                &[
                    "int i = x * 4; i < x * 4 + 4; i++",
                    "int i = x * 4; i < x * 4 + 5; i++",
                    "int i = x * 4; i < min(x * 4 + 4, 30); i++",
                    "int i = x * 4; i < max(x * 4 + 4, 9); i++",
                ],
            ),
            "y * 40 + i",
        ),
        4 => (
            pick(random, &["int i = 0, k = x; i < 3; i++, k += 8", "int i = 0, k = x; i < 4; i++, k += 8"]),
            "y * 24 + k",
        ),
        _ => {
            ("int i = 0; i < 2 && x < 7; i++", pick(random, &["(y * 7 + x) * 2 + i", "(y * 6 + x) * 2 + i"]))
        }
    };
    format!("if ({guard}) for ({head}) out[INDEX({index})] = y * 8 + x;\n")
}

#[test]
fn it_hides_no_race() {
    let range = NdRange { dimensions: 2, offset: [0; 3], global: [8, 4, 1], local: [4, 2, 1] };
    let options = Options { checks: Checks { uninitialized: false, ..Checks::ALL }, ..Options::default() };
    let mut verdicts = BTreeSet::new();
    for (seed, mut random) in seeds(400) {
        let body: String = (0..random.usize(1..3)).map(|_| statement(&mut random)).collect();
        let [proven, checked] = ["(i)", "((i) ^ *zero)"].map(|index| {
            let kernel = compile(&format!(
                "#define INDEX(i) {index}
                kernel void test(global int *out, global const int *zero) {{
                    int x = get_global_id(0), y = get_global_id(1), l = get_local_id(0), g = get_group_id(0);
                    {body}
                }}"
            ));
            launch(&kernel, &range, &[4096, 4], &options).iter().any(|finding| finding.kind == Kind::DataRace)
        });
        assert_eq!(proven, checked, "seed {seed}:\n{body}");
        verdicts.insert(checked);
    }
    assert_eq!(verdicts.len(), 2);
}

/// Rows of a table, one after another or interleaved, whose indices are known only to lie in a range.
#[test]
fn ranges_of_unknown_values_hide_no_race() {
    const UNKNOWN: [&str; 7] = [
        "(r & 3)",
        "(r & 7)",
        "(r % 5)",
        "(r >> 30)",
        "(r & 3) + (r >> 31)",
        "((int)r % 3)",
        "min(r & 7, 3u)",
    ];
    let options = Options { checks: Checks { uninitialized: false, ..Checks::ALL }, ..Options::default() };
    let mut verdicts = BTreeSet::new();
    for (seed, mut random) in seeds(300) {
        let layout = pick(
            &mut random,
            &[
                "x * 4 + (U)",
                "x * 5 + (U)",
                "x * 8 - (U)",
                "(U) * 8 + x",
                "(U) * 7 + x",
                "(U) * 16 + x * 2",
                "x * 8 + (U) * 2",
            ],
        );
        let statement = |_| {
            let index = layout.replace('U', pick(&mut random, &UNKNOWN));
            let shift = pick(&mut random, &["0", "0", "0", "1", "2", "8", "32", "-8", "-15", "33"]);
            format!("out[INDEX(64 + {shift} + {index})] = x; r = r * 1664525 + 1013904223; r ^= r >> 15;\n")
        };
        let body: String = (0..1 + seed % 3).map(statement).collect();
        let [proven, checked] = ["(i)", "((i) ^ *zero)"].map(|index| {
            let kernel = compile(&format!(
                "#define INDEX(i) {index}
                kernel void test(global int *out, global const int *zero) {{
                    uint x = get_global_id(0), r = x + *zero;
                    for (int k = 0; k < 64 + *zero; k++) {{ {body} }}
                }}"
            ));
            findings(&kernel, [2, 4], &[4096, 4], &options)
                .iter()
                .any(|finding| finding.kind == Kind::DataRace)
        });
        assert_eq!(proven, checked, "seed {seed}:\n{body}");
        verdicts.insert(checked);
    }
    assert_eq!(verdicts.len(), 2);
}

/// Rows that are walked downwards, as by an insertion sort, and that only just keep apart or only just overlap.
#[test]
fn loops_that_count_down_hide_no_race() {
    let options = Options { checks: Checks { uninitialized: false, ..Checks::ALL }, ..Options::default() };
    let mut verdicts = BTreeSet::new();
    for (seed, mut random) in seeds(300) {
        let mut pick = |choices: &[&'static str]| pick(&mut random, choices);
        let (ty, start) =
            (pick(&["int", "int", "uint", "long"]), pick(&["i", "i", "i - 1", "i + 1", "i - 3"]));
        let (test, step) = (pick(&["j > 0", "j >= 0", "j > 1", "j >= 2"]), pick(&["1", "1", "2", "3"]));
        let (inside, after) = (pick(&["j", "j - 1", "j + 1"]), pick(&["j", "j + 1", "2"]));
        let (row, other) = (pick(&["5", "6", "7", "8", "9"]), pick(&["", "&& !zero[j & 0]"]));
        let body = format!(
            "for (int i = 0; i < n; i++) {{
                {ty} j = {start};
                for (int left = 9; {test} {other}; j -= {step}) {{
                    out[INDEX(64 + x * {row} + (int)({inside}))] = x;
                    if (--left == *zero) break;
                }}
                out[INDEX(64 + x * {row} + (int)({after}))] = x;
            }}"
        );
        let [proven, checked] = ["(i)", "((i) ^ *zero)"].map(|index| {
            let kernel = compile(&format!(
                "#define INDEX(i) {index}
                kernel void test(global int *out, global const int *zero) {{
                    int x = get_global_id(0), n = get_num_groups(0) * 3;
                    {body}
                }}"
            ));
            findings(&kernel, [2, 4], &[4096, 4], &options).iter().any(|it| it.kind == Kind::DataRace)
        });
        assert_eq!(proven, checked, "seed {seed}:\n{body}");
        verdicts.insert(checked);
    }
    assert_eq!(verdicts.len(), 2);
}

/// Each looks as if its work-items' accesses were disjoint.
#[test]
fn races_near_the_edge_of_a_fast_path_are_found() {
    const BODIES: [&str; 5] = [
        "local int t[64]; out[g] = 0; barrier(CLK_GLOBAL_MEM_FENCE); t[g] = 1;
        event_t e = async_work_group_copy(t, out, 64, 0); wait_group_events(1, &e);",
        "local int t[64];
        for (int k = 0; k < 2; k++) {
            event_t e = async_work_group_copy(t, out, 64, 0); wait_group_events(1, &e); out[64 + g] = t[g];
        }",
        "int old = out[g == 9 ? 8 : g]; out[g == 9 ? 8 : g] = old * 0 + 1;",
        "local int t[64]; t[g] = g; event_t e = async_work_group_copy(out, t, 64, 0); wait_group_events(1, &e);",
        "int m = get_num_groups(0), p = 0, j;
        for (int r = 0; r < m + 1; r++) { for (j = 0; j < m; j++) out[g + p + j] = g; p += j; }",
    ];
    for body in BODIES {
        let kernel =
            compile(&format!("kernel void test(global int *out) {{ int g = get_global_id(0); {body} }}"));
        let found = findings(&kernel, [1, 64], &[1024], &Options::default());
        assert_eq!(Vec::from_iter(found.iter().map(|finding| finding.kind)), [Kind::DataRace], "{body}");
    }
}
