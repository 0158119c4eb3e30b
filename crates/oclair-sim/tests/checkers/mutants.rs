//! Taking a barrier, a guard, an initialiser or a wait out of a right kernel gives one finding, of its kind.

use fastrand::Rng;
use oclair_launch::Options;
use oclair_report::Kind;
use oclair_sim::Engine;

use crate::{compile, findings, seeds};

/// A line of a right kernel, with `$` for the part that it cannot do without.
struct Stage {
    text: String,
    needed: &'static str,
    /// What is left when that is taken out.
    without: &'static str,
    kind: Kind,
}

impl Stage {
    /// Each stage adds to `v`, and leaves `tile` free for the next.
    fn random(random: &mut Rng, [groups, size]: [u64; 2]) -> Stage {
        const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
        let (step, last) = (random.u64(1..size), groups * size - 1);
        let other = format!("tile[(l + {step}) % {size}]");
        let (text, needed, without, kind) = match random.u8(..9) {
            0 => (format!("tile[l] = v; $ v += {other}; {BARRIER}"), BARRIER, "", Kind::DataRace),
            1 => (
                format!("for (int t = 0; t < 2; t++) {{ tile[l] = v; {BARRIER} v += {other}; $ }} {BARRIER}"),
                BARRIER,
                "",
                Kind::DataRace,
            ),
            2 => (
                format!(
                    "out[i] = v; barrier($); v += out[i - l + (l + {step}) % {size}]; barrier(CLK_GLOBAL_MEM_FENCE);"
                ),
                "CLK_GLOBAL_MEM_FENCE",
                "CLK_LOCAL_MEM_FENCE",
                Kind::DataRace,
            ),
            3 => (
                format!("if ($) v += in[i + {step}];"),
                "i + 1 < get_num_groups(0)",
                "true",
                Kind::OutOfBounds,
            ),
            4 => (
                format!("int d = {last} - i; if ($) v += in[100 / d % 2];"),
                "d != 0",
                "true",
                Kind::DivisionByZero,
            ),
            5 => {
                (format!("int s $; if (l != {step}) s = v; if (s > 3) v++;"), "= 0", "", Kind::Uninitialized)
            }
            6 => (
                format!("int a[3] $; a[l % 3] = 1; v += in[a[{step} % 3]];"),
                "= {0}",
                "",
                Kind::Uninitialized,
            ),
            7 => (
                format!("if (l < {step} $) {BARRIER}"),
                "|| l < get_local_size(0)",
                "",
                Kind::BarrierDivergence,
            ),
            _ => (
                format!("event_t e = async_work_group_copy(tile, in, {size}, 0); $ v += {other}; {BARRIER}"),
                "wait_group_events(1, &e);",
                "",
                Kind::AsyncCopy,
            ),
        };
        Stage { text, needed, without, kind }
    }
}

/// Stage `k` is on line `k + 2`.
fn source(stages: &[Stage], size: u64, mutated: Option<usize>) -> String {
    let line = |(k, stage): (usize, &Stage)| {
        format!(
            "{{ {} }}\n",
            stage.text.replace('$', if mutated == Some(k) { stage.without } else { stage.needed })
        )
    };
    format!(
        "kernel void test(global const int *in, global int *out) {{ \
         local int tile[{size}]; int i = get_global_id(0), l = get_local_id(0), v = i;\n{} out[i] = v; }}",
        String::from_iter(stages.iter().enumerate().map(line))
    )
}

#[test]
fn each_mutant_gives_its_one_finding() {
    for (seed, mut random) in seeds(40) {
        let shape @ [groups, size] = [[1, 3], [3, 8], [2, 50], [128, 4], [2, 300]][random.usize(..5)];
        let stages: Vec<_> = (0..4).map(|_| Stage::random(&mut random, shape)).collect();
        let engine = [Engine::Fast, Engine::Portable, Engine::Reference][random.usize(..3)];
        for mutated in (0..stages.len()).map(Some).chain([None]) {
            let (source, options) =
                (source(&stages, size, mutated), Options { engine, ..Options::default() });
            let found = findings(&compile(&source), shape, &[4 * groups * size; 2], &options);
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| (it.kind, it.locations[0].line as usize))),
                Vec::from_iter(mutated.map(|k| (stages[k].kind, k + 2))),
                "seed {seed}, {shape:?}, {engine}:\n{source}"
            );
        }
    }
}
