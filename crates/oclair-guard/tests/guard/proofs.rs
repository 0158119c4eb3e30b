//! The host proves right launches, and never one that has a fault.

use oclair_guard::{Launch, LaunchState};
use oclair_ir::Access;

use crate::harness::{Case, Given, int, ints};

/// A kernel over 16 work-items whose `n` is 16, and whose `data` has so many `int`s.
fn case(statements: &str, count: i32) -> Case {
    let source = format!(
        "typedef struct {{ int low, high; }} Limits;
        bool is_inside(int x, int n) {{ return x >= 0 && x < n; }}
        kernel void test(global int *data, int n, Limits limits, global int *optional) {{
            int i = get_global_id(0), me = get_local_id(0);
            {statements}
        }}"
    );
    let limits = Given::Value([2, 9].into_iter().flat_map(i32::to_le_bytes).collect());
    Case::new(&source, &[ints(count), int(16), limits, Given::Null]).over([16, 1], [4, 1])
}

/// The entry point for a case, and whether that has any check left.
fn choice(case: &Case) -> (usize, bool) {
    let (program, arguments) =
        (case.guard().unwrap(), Vec::from_iter(case.given.iter().map(Given::describe)));
    let launch = Launch { range: case.guarded_range(), arguments: &arguments, indirect: &[] };
    let entry_point = program.kernels[0].prepare(&launch, &mut LaunchState::default()).unwrap().entry_point;
    let source = program.source();
    let text = source.split("\nkernel ").nth(1 + entry_point).unwrap();
    (entry_point, text.contains("OCLAIR_SITE"))
}

/// Each needs exactly so many elements.
const PROVED: [(&str, i32); 22] = [
    ("for (int d = -1; d < 2; d++) if (me + d >= 0 && me + d < 4) data[i / 4 * 4 + me + d] = 1;", 16),
    ("global int *p = data + i; for (int k = 0; k < 3; k++) if (k + 1 < 3) *(p += n) = 1;", 48),
    (
        "global int *a = data, *b = data + n, *c; for (int k = 0; k < n; k++, c = a, a = b, b = c) a[i] = 1;",
        32,
    ),
    ("data[i] = 1;", 16),
    ("if (i < n - 3) data[i + 1] = 1;", 14),
    ("if (i + 3 >= n) return; data[i] = 1;", 13),
    ("int at = i * 2 + 1; if ((uint)(i - 1) < 5 && i < 7) data[at] = 1;", 14),
    ("if (is_inside(i - 2, 8)) data[i - 2] = 1;", 8),
    ("data[clamp(i - 1, 0, n - 5)] = 1;", 12),
    ("data[n - 1 - i] = 1;", 16),
    ("data[get_group_id(0) * get_local_size(0) + me] = 1;", 16),
    ("for (int tile = 0; tile < n; tile += 4) data[i / 4 * n + tile + me] = 1;", 64),
    ("for (size_t k = i; k < n * 3; k += get_global_size(0)) data[k] = 1;", 48),
    ("for (uint k = n; k > 0; k--) data[k - 1] = 1;", 16),
    ("int k = 0; do data[k] = 1; while (++k < n);", 16),
    ("global int *p = data + i; for (int k = 0; k < 3; k++, p += n) *p = 1;", 48),
    ("for (int step = n / 2; step > 0; step >>= 1) if (i < step) data[i + step] = 1;", 16),
    ("for (int step = 1; step < n; step *= 2) if (i >= step) data[i - step] = 1;", 15),
    ("for (int k = 0, side = 0; k < n; k++, side = 1 - side) data[side * n + i] = 1;", 32),
    ("if (i >= limits.low && i < limits.high) data[i] = 1;", 9),
    ("if (optional) optional[i] = 1; if (n > 100) data[n] = 1; data[i] = 100 / n;", 16),
    ("((global int4 *)(data + n))[i] = 1;", 80),
];

#[test]
fn a_launch_that_just_fits_needs_no_check() {
    for (statements, count) in PROVED {
        assert_eq!(choice(&case(statements, count)), (1, false), "{statements}");
    }
}

#[test]
fn a_launch_that_does_not_fit_gets_its_checks() {
    for (statements, count) in PROVED {
        assert_eq!(choice(&case(statements, count - 1)), (0, true), "{statements}");
    }
}

#[test]
fn arithmetic_that_wraps_is_not_proved_right() {
    for statements in [
        "for (uchar k = 250, turns = 0; turns < n; k++, turns++) data[k - 250] = 1;",
        "uint at = i - 1; if (at + 1 < n) data[at] = 1;",
        "long at = (long)i << 32; if ((int)at < n) data[at] = 1;",
        "for (int k = 0; k < n; k++) { data[k] = 1; if (k == 3) k = INT_MAX; else if (k < 0) break; }",
        "data[i * n * 0x1000000 / 0x1000000 / n] = 1;",
    ] {
        assert_eq!(case(statements, 300).messages().len(), 1, "{statements}");
    }
}

#[test]
fn an_index_from_memory_keeps_only_its_own_check() {
    let gather = case("data[i] = data[data[i + n]];", 32);
    assert_eq!(choice(&gather), (1, true));
    let program = gather.guard().unwrap();
    assert_eq!(program.source().split("\nkernel ").last().unwrap().matches("OCLAIR_SITE").count(), 1);
    assert!(!program.source().split("\nkernel ").last().unwrap().contains("oclair_load"));
    let guarded = case("data[i] = data[data[i + n] + 1];", 32).agree();
    assert_eq!((guarded.entry_point, guarded.findings.len()), (1, 1));
}

#[test]
fn a_buffers_flags_and_alignment_are_part_of_the_proof() {
    let mut case = case("((global int4 *)data)[i] = 1;", 64);
    let (program, mut state) = (case.guard().unwrap(), LaunchState::default());
    case.given.remove(0);
    let mut entry_point = |access, host_address| {
        let first = oclair_guard::Argument::Buffer { size: 256, access, host_address };
        let arguments = Vec::from_iter([first].into_iter().chain(case.given.iter().map(Given::describe)));
        let launch = Launch { range: case.guarded_range(), arguments: &arguments, indirect: &[] };
        program.kernels[0].prepare(&launch, &mut state).unwrap().entry_point
    };
    assert_eq!(entry_point(Access::WriteOnly, Some(0x1010)), 1);
    assert_eq!(entry_point(Access::ReadOnly, None), 0);
    assert_eq!(entry_point(Access::ReadWrite, Some(0x1008)), 0);
}
