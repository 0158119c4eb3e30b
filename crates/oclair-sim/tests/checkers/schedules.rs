//! Kernels in which atomics decide who does what, under the default schedule and under seeds.

use std::num::NonZeroUsize;

use oclair_clc::Version;
use oclair_ir::Access;
use oclair_launch::{Argument, Kernel, Options, Outcome};
use oclair_report::{Finding, Kind};
use oclair_sim::{Buffer, Engine, NdRange};

use crate::{compile, compile_as, findings};

const ENGINES: [Engine; 3] = [Engine::Fast, Engine::Portable, Engine::Reference];

fn options(engine: Engine, threads: usize, seed: u64, explore: usize) -> Options {
    let [threads, explore] = [threads, explore].map(|count| NonZeroUsize::new(count).unwrap());
    Options { engine, threads, seed, explore, ..Options::default() }
}

fn kinds(findings: &[Finding]) -> Vec<Kind> {
    findings.iter().map(|finding| finding.kind).collect()
}

/// Each task updates `WIDTH` cells, of which four are its own.
fn check_queue(body: &str, launch: [u64; 2]) {
    for (width, expected) in [(5, &[Kind::DataRace][..]), (4, &[])] {
        let kernel = compile(&format!(
            "#define WORK(task) for (int k = 0; k < {width}; k++) cells[(task) * 4 + k] += (task) + 1
            kernel void test(global int *next, global int *cells) {{ {body} }}"
        ));
        for engine in ENGINES {
            let run =
                |threads, seed| findings(&kernel, launch, &[256, 256], &options(engine, threads, seed, 1));
            let found = run(1, 0);
            assert_eq!(kinds(&found), expected, "{engine}, {width} cells");
            assert_eq!(run(4, 0), found, "{engine}, {width} cells");
            assert_eq!(run(4, 7), run(1, 7), "{engine}, {width} cells");
            assert!(width == 5 || run(1, 7).is_empty(), "{engine}");
        }
    }
}

#[test]
fn groups_share_a_queue() {
    check_queue("if (!get_local_id(0)) for (int task; (task = atomic_inc(next)) < 8;) WORK(task);", [4, 256]);
}

#[test]
fn groups_share_a_queue_through_local_memory() {
    let body = "local int task;
        for (;;) {
            if (!get_local_id(0)) task = atomic_inc(next);
            barrier(CLK_LOCAL_MEM_FENCE);
            int mine = task;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (mine >= 8) break;
            if (get_local_id(0) == 3) WORK(mine);
        }";
    check_queue(body, [3, 64]);
}

#[test]
fn groups_share_a_queue_by_compare_and_swap() {
    let body = "if (!get_local_id(0)) for (;;) {
            int task = atomic_or(next, 0);
            for (int seen; (seen = atomic_cmpxchg(next, task, task + 1)) != task;) task = seen;
            if (task >= 8) break;
            WORK(task);
        }";
    check_queue(body, [2, 256]);
}

#[test]
fn groups_claim_tasks() {
    let body = "if (!get_local_id(0)) for (int task = 0; task < 8; task++) if (!atomic_xchg(&next[task], 1)) WORK(task);";
    check_queue(body, [2, 256]);
}

#[test]
fn the_batches_of_a_group_share_a_local_queue() {
    let body = "local int count;
        if (!get_local_id(0)) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) % 256 == 0) for (int task; (task = atomic_inc(&count)) < 8;) WORK(task);";
    check_queue(body, [1, 512]);
}

#[test]
fn two_slots_need_not_be_neighbours() {
    let kernel = compile(
        "kernel void test(global int *count, global int *pairs) {
            if (get_local_id(0)) return;
            int first = atomic_inc(count);
            atomic_inc(count);
            for (int k = 0; k < 2; k++) pairs[first + k] = get_group_id(0);
        }",
    );
    for engine in ENGINES {
        let found = findings(&kernel, [4, 256], &[4, 64], &options(engine, 4, 0, 8));
        assert_eq!(kinds(&found), [Kind::DataRace], "{engine}");
    }
}

/// Each is long enough for other threads to join in, unless its defect has shown by then.
#[test]
fn long_launches_that_synchronise_keep_their_verdicts_on_many_threads() {
    const BODIES: [&str; 3] = [
        "if (!l) for (int task; (task = atomic_fetch_add(counter, 1)) < 20000;)
            for (int k = 0; k < 4 + FAULTY; k++) cells[task * 4 + k] += task;",
        "if (l) return;
        while (atomic_exchange_explicit(counter, 1, memory_order_acquire, memory_scope_device)) {}
        *cells += 1;
        atomic_store_explicit(counter, 0, FAULTY ? memory_order_relaxed : memory_order_release, memory_scope_device);",
        "if (l) return;
        cells[g + 1] = g;
        int ended = atomic_fetch_add_explicit(counter, 1, FAULTY ? memory_order_release : memory_order_acq_rel, memory_scope_device);
        if (ended == get_num_groups(0) - 1) for (int k = 0; k < get_num_groups(0); k++) *cells += cells[k + 1];",
    ];
    for (body, is_faulty) in BODIES.into_iter().flat_map(|body| [(body, false), (body, true)]) {
        let source = format!(
            "#define FAULTY {}
            kernel void test(global atomic_int *counter, global int *cells) {{
                int l = get_local_id(0), g = get_group_id(0);
                {body}
            }}",
            u8::from(is_faulty)
        );
        let kernel = compile_as(&source, Version::V3_0);
        let [one, four] = [1, 4].map(|threads| {
            findings(&kernel, [8192, 256], &[4, 1 << 19], &options(Engine::Fast, threads, 0, 1))
        });
        let expected = if is_faulty { &[Kind::DataRace][..] } else { &[] };
        assert_eq!([kinds(&one), kinds(&four)], [expected; 2], "{source}");
        assert_eq!(one, four, "{source}");
    }
}

#[test]
fn a_defect_that_shows_late_is_reported_as_on_one_thread() {
    let kernel = compile(
        r#"kernel void test(global int *next, global int *out) {
            if (get_local_id(0)) return;
            for (int k = 0, task; k < 4 && (task = atomic_inc(next)) < 8000; k++) {
                if (task % 4 == 0) out[task / 4 + (task == 7996)] = get_group_id(0);
                if (task % 1000 == 999) printf("%d\n", (int)get_group_id(0));
            }
        }"#,
    );
    let (expected, memory) = launch(&kernel, 2000, &options(Engine::Fast, 1, 0, 1));
    assert_eq!(kinds(&expected.findings), [Kind::OutOfBounds]);
    for _ in 0..5 {
        let (outcome, words) = launch(&kernel, 2000, &options(Engine::Fast, 4, 0, 1));
        assert_eq!(
            (&outcome.findings, &outcome.printed, &words),
            (&expected.findings, &expected.printed, &memory)
        );
    }
}

/// Launches groups of 64 with a zeroed counter and an uninitialised buffer, and returns the words of both.
fn launch(kernel: &Kernel, groups: u64, options: &Options) -> (Outcome, [Vec<u32>; 2]) {
    let buffers = [4, 4 * groups].map(|size| Buffer::new(size, Access::ReadWrite).unwrap());
    buffers[0].write(0, &[0; 4]).unwrap();
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [groups * 64, 1, 1], local: [64, 1, 1] };
    let outcome = kernel.launch(&range, &buffers.clone().map(Argument::Buffer), options).unwrap();
    let words = |buffer: Buffer| {
        let mut words = vec![0; buffer.size() / 4];
        buffer.read(0, bytemuck::cast_slice_mut(&mut words)).unwrap();
        words
    };
    (outcome, buffers.map(words))
}

#[test]
fn exploring_names_a_seed_that_shows_the_finding_again() {
    // It takes the group that draws the first ticket to be group 0.
    let kernel = compile(
        "kernel void test(global int *tickets, global int *out) {
            if (get_local_id(0)) return;
            if (get_group_id(0) == 0) out[0] = 1;
            if (atomic_inc(tickets) == 0) out[0] = 2;
        }",
    );
    for engine in ENGINES {
        let run = |seed, explore| launch(&kernel, 4, &options(engine, 2, seed, explore)).0.findings;
        assert_eq!(run(0, 1), [], "{engine}");
        let mut found = run(0, 12);
        assert_eq!(kinds(&found), [Kind::DataRace], "{engine}");
        let note = found[0].notes.pop().unwrap();
        let seed = note.split('`').find_map(|it| it.strip_prefix("--seed ")).unwrap();
        assert_eq!(run(seed.parse().unwrap(), 1), found, "{engine}");
    }
}

#[test]
fn exploring_leaves_the_results_of_one_run() {
    let kernel = compile(
        "kernel void test(global int *count, global int *out) {
            if (get_local_id(0)) return;
            int slot = atomic_inc(count);
            printf(\"%d\\n\", slot);
            if (get_group_id(0) == 0 && out[0]) printf(\"stale\\n\");
            if (get_group_id(0) == 0) out[0] = 1;
        }",
    );
    let [(once, expected), (explored, memory)] =
        [1, 6].map(|explore| launch(&kernel, 5, &options(Engine::Fast, 2, 0, explore)));
    assert_eq!(kinds(&once.findings), [Kind::Uninitialized]);
    assert_eq!((explored.findings, explored.printed, memory), (once.findings, once.printed, expected));
}

#[test]
fn seeds_deal_the_same_slots_in_other_orders() {
    let kernel = compile(
        "kernel void test(global int *count, global int *out) {
            if (get_local_id(0) % 32) return;
            int slot = atomic_inc(count);
            if (slot < 8) out[slot] = get_global_id(0) / 32;
        }",
    );
    let order = |seed| launch(&kernel, 8, &options(Engine::Fast, 2, seed, 1)).1[1].clone();
    assert_eq!(order(0), Vec::from_iter(0..8));
    let orders = Vec::from_iter((1..8).map(order));
    assert_eq!(orders[0], order(1));
    assert_ne!(orders[0], orders[1]);
    let overtakes = |order: &Vec<u32>| order.windows(2).any(|it| it[1] % 2 == 0 && it[0] == it[1] + 1);
    assert!(orders.iter().any(overtakes), "no second sub-group comes before the first in {orders:?}");
}

#[test]
fn groups_may_wait_for_each_other_under_any_seed() {
    for (turn, groups) in [("get_group_id(0)", 40), ("get_num_groups(0) - 1 - get_group_id(0)", 36)] {
        let kernel = compile(&format!(
            "kernel void test(global int *turn, global int *out) {{
                if (get_local_id(0)) return;
                while (atomic_or(turn, 0) != {turn}) {{}}
                atomic_inc(turn);
            }}"
        ));
        for seed in 0..3 {
            let (outcome, [turns, _]) = launch(&kernel, groups, &options(Engine::Fast, 2, seed, 1));
            assert_eq!((outcome.findings, turns), (vec![], vec![groups as u32]));
        }
    }
}
