//! Kernels that are very large, or whose output is.

use std::fmt::Write;
use std::time::Duration;

use oclair_ir::Access;
use oclair_launch::{Argument, Options, Outcome};
use oclair_report::{Kind, Severity};
use oclair_sim::{Buffer, Engine, NdRange};

use super::compile;

const ITEMS: u32 = 64;

/// Runs the body of a kernel that has a zeroed `a`, and its id in `i`.
fn run(body: &str, options: &Options) -> (Outcome, Vec<u32>) {
    let kernel =
        compile(&format!("kernel void test(global uint *a) {{ uint i = get_global_id(0);\n{body}\n}}"));
    let mut words = vec![0; ITEMS as usize];
    let buffer = Buffer::new(4 * u64::from(ITEMS), Access::ReadWrite).unwrap();
    buffer.write(0, bytemuck::cast_slice(&words)).unwrap();
    let size = [ITEMS.into(), 1, 1];
    let range = NdRange { dimensions: 1, offset: [0; 3], global: size, local: size };
    let outcome = kernel.launch(&range, &[Argument::Buffer(buffer.clone())], options).unwrap();
    buffer.read(0, bytemuck::cast_slice_mut(&mut words)).unwrap();
    (outcome, words)
}

#[test]
fn a_state_machine_with_loops_in_its_states_runs_as_written() {
    for states in [3, 10, 41, 600] {
        let next = |state: u32| [state * 7 % states, (state * 13 + 1) % states];
        let mut body = "uint x = i; int left = 100; if (i & 1) goto s1;\n".to_owned();
        for state in 0..states {
            let [then, otherwise] = next(state);
            let step = format!("for (uint n = x % 3; n <= 2; n++) x = x * 5 + {state};");
            let jump = format!("if (x & 64) goto s{then}; else goto s{otherwise};");
            writeln!(body, "s{state}: if (--left < 0) goto end; {step} {jump}").unwrap();
        }
        body += "end: a[i] = x;";
        let expected = |i: u32| {
            let step = |(x, state): (u32, u32), _| {
                let x = (x % 3..=2).fold(x, |x, _| x.wrapping_mul(5).wrapping_add(state));
                (x, next(state)[usize::from(x & 64 == 0)])
            };
            (0..100).fold((i, i & 1), step).0
        };
        for engine in [Engine::Fast, Engine::Reference] {
            let (outcome, words) = run(&body, &Options { engine, ..Options::default() });
            assert_eq!((outcome.findings, words), (Vec::new(), (0..ITEMS).map(expected).collect()));
        }
    }
}

#[test]
fn lanes_reconverge_after_a_long_switch_whose_cases_fall_through() {
    let cases: String = (0..1500).map(|case| format!("case {case}: x += {case};\n")).collect();
    let body =
        format!("uint x = 0, n = 0; switch (i * 23) {{ {cases} }} while (n < i) n += 2; a[i] = x + n;");
    let expected = (0..ITEMS).map(|i| (i * 23..1500).sum::<u32>() + i.next_multiple_of(2));
    assert_eq!(run(&body, &Options::default()).1, expected.collect::<Vec<_>>());
}

/// What is known of the last variable takes an iteration to reach each of the others.
#[test]
fn a_loop_that_shifts_many_variables_runs_as_written() {
    const COUNT: usize = 300;
    let declared: String = (0..COUNT).map(|k| format!("uint v{k} = {k};\n")).collect();
    let shifted: String = (0..COUNT).map(|k| format!("v{k} = v{};\n", k + 1)).collect();
    let body = |last| {
        format!(
            "{declared} uint v{COUNT}{last}; for (int n = a[i]; n < {COUNT}; n++) {{ {shifted} }} a[i] = v0;"
        )
    };
    let (outcome, words) = run(&body(" = 3 * i").replace("n = a[i]", "n = 0"), &Options::default());
    assert_eq!((outcome.findings, words), (Vec::new(), (0..ITEMS).map(|i| 3 * i).collect()));
    let (outcome, _) = run(&body(""), &Options::default());
    assert_eq!(Vec::from_iter(outcome.findings.iter().map(|it| it.kind)), [Kind::Uninitialized]);
}

#[test]
fn the_time_limit_stops_preparation() {
    let (outcome, words) = run("a[i] = 1;", &Options { timeout: Some(Duration::ZERO), ..Options::default() });
    let [finding] = &outcome.findings[..] else { panic!("{:?}", outcome.findings) };
    assert_eq!((finding.kind, &*finding.locations[0].label), (Kind::Timeout, "it was still being prepared"));
    assert_eq!(words, [0; ITEMS as usize]);
}

#[test]
fn printf_stops_at_its_limit_and_says_so() {
    let body = r#"for (int n = 0; n < 40; n++) printf("%60000s\n", "x");"#;
    let (outcome, _) = run(body, &Options::default());
    assert!((127 << 20..=128 << 20).contains(&outcome.printed.len()) && outcome.printed.ends_with(b"x\n"));
    let [finding] = &outcome.findings[..] else { panic!("{:?}", outcome.findings) };
    let expected = (Severity::Warning, "the output of `printf` was cut off at 128 MiB");
    assert_eq!((finding.severity, &*finding.message), expected);
}
