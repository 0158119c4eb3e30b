//! The race checker against a reference that logs every access to every byte, and compares all pairs.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;

use fastrand::Rng;
use oclair_launch::{Argument, Options};
use oclair_report::{Finding, Kind};
use oclair_sim::{Checks, Engine};

use crate::script::{Action, FIRST_LINE, Script, Step};
use crate::{along_x, compile, findings, seeds, zeros};

#[derive(Clone, Copy)]
struct Event {
    line: u32,
    group: u64,
    item: u64,
    /// How many barriers on its memory came before it.
    interval: u32,
    /// A write has the byte that it stores.
    action: Action,
}

/// The events of each byte, by the group that owns it if it is local, and by its offset.
fn log(script: &Script) -> HashMap<(Option<u64>, u64), Vec<Event>> {
    let (mut log, mut intervals) = (HashMap::<_, Vec<_>>::new(), [0; 2]);
    for (step, line) in (0..script.iterations).flat_map(|_| script.steps.iter().zip(FIRST_LINE as u32..)) {
        let Step::Access(access) = step else {
            let flags = if let Step::Barrier(flags) = step { *flags } else { [false; 2] };
            intervals = [0, 1].map(|space| intervals[space] + u32::from(flags[space]));
            continue;
        };
        for id in 0..script.groups * script.size {
            let (group, item, interval) =
                (id / script.size, id % script.size, intervals[usize::from(access.is_local)]);
            let action = match access.action {
                Action::Write(None) => Action::Write(Some(id as u8)),
                action => action,
            };
            let event = Event { line, group, item, interval, action };
            for byte in script.offset(access, group, item).into_iter().flat_map(|at| at..at + access.bytes) {
                log.entry((access.is_local.then_some(group), byte)).or_default().push(event);
            }
        }
    }
    log
}

/// Pairs of lines, the lower first, each with whether the memory is local.
#[derive(Default)]
struct Verdict {
    /// Those with accesses that nothing orders, one a write, not both atomic.
    unordered: BTreeSet<(bool, [u32; 2])>,
    /// Without those that only write one value.
    races: BTreeSet<(bool, [u32; 2])>,
}

fn reference(script: &Script) -> Verdict {
    let mut verdict = Verdict::default();
    for ((owner, _), events) in log(script) {
        for (a, b) in events.iter().enumerate().flat_map(|(k, a)| events[..k].iter().map(move |b| (a, b))) {
            let is_ordered = a.group == b.group && (a.item == b.item || a.interval != b.interval);
            if !is_ordered && (a.action != b.action || matches!(a.action, Action::Write(_))) {
                let pair = (owner.is_some(), [a.line.min(b.line), a.line.max(b.line)]);
                verdict.unordered.insert(pair);
                verdict.races.extend((a.action != b.action).then_some(pair));
            }
        }
    }
    verdict
}

fn pair(finding: &Finding) -> (bool, [u32; 2]) {
    assert_eq!(finding.kind, Kind::DataRace, "{finding}");
    let [a, b] = [0, 1].map(|k| finding.locations[k].line);
    (finding.message.contains("nearby"), [a.min(b), a.max(b)])
}

/// Gives the memories in which the reference and the checker find races, for each way to run the checker.
fn compare(seed: u64, script: &Script) -> Vec<[BTreeSet<bool>; 2]> {
    let (source, verdict) = (script.source(""), reference(script));
    let (kernel, checks) = (compile(&source), Checks { uninitialized: false, ..Checks::ALL });
    let compare = |(engine, uniform_writes)| {
        let options = Options { engine, uniform_writes, checks, ..Options::default() };
        let found = findings(&kernel, [script.groups, script.size], &script.buffers(), &options);
        for finding in &found {
            assert!(
                verdict.unordered.contains(&pair(finding)),
                "seed {seed} invents\n{finding}\nin\n{source}"
            );
        }
        let real = if uniform_writes { &verdict.unordered } else { &verdict.races };
        [real.iter().map(|pair| pair.0).collect(), found.iter().map(|finding| pair(finding).0).collect()]
    };
    [(Engine::Fast, false), (Engine::Fast, true), (Engine::Reference, false)].map(compare).into()
}

/// Single work-items, groups that are not whole chunks, that share a batch, that take several, and enough for the
/// first to stand for the rest.
fn shape(random: &mut Rng) -> [u64; 2] {
    const SHAPES: [[u64; 2]; 12] = [
        [8, 136],
        [1, 2],
        [3, 1],
        [2, 5],
        [3, 16],
        [1, 64],
        [2, 40],
        [32, 16],
        [1, 300],
        [40, 1],
        [11, 4],
        [5, 8],
    ];
    SHAPES[random.usize(..SHAPES.len())]
}

#[test]
fn without_release_and_acquire_it_is_exact() {
    let mut verdicts = BTreeSet::new();
    for (seed, mut random) in seeds(200) {
        let shape = shape(&mut random);
        let mut script = Script::random(&mut random, shape);
        if seed % 3 == 0 {
            script.add_delays(&mut random);
        }
        for [real, found] in compare(seed, &script) {
            assert_eq!(real, found, "seed {seed}, {shape:?}:\n{}", script.source(""));
            verdicts.insert(real);
        }
    }
    assert_eq!(verdicts.len(), 4, "the scripts must race in neither memory, in each, and in both");
}

#[test]
fn findings_are_the_same_on_any_number_of_threads() {
    const OTHER_DEFECTS: &str = "
        int unset, few[2];
        if (i % 97 == 96) flags[-1] = 1;
        if (i % 89 == 88 && unset) few[i] = 0;
        int quotient = 1 / (i % 83 - 82);";
    for (seed, mut random) in seeds(20) {
        let shape = [[128, 16], [24, 100], [6, 512]][random.usize(..3)];
        // It must run long enough to be worth several threads.
        let script = Script { iterations: 2, ..Script::random(&mut random, shape) };
        let kernel = compile(&script.source(OTHER_DEFECTS));
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let options = Options { threads: NonZeroUsize::new(threads).unwrap(), ..Options::default() };
            findings(&kernel, shape, &script.buffers(), &options)
        });
        assert!(one.len() >= 3, "seed {seed}");
        assert_eq!([&one, &one], [&two, &five], "seed {seed}");
    }
}

/// The buffer is large enough for several shards, and its accesses cross their stripes.
#[test]
fn shards_agree_on_scattered_races() {
    const BODIES: [&str; 5] = [
        "out[at] += i;",
        "out[at] = at; if (i % 5000 == 4999) out[at + 1] = 0;",
        "vstore3((int3)i, 0, out + at);",
        "out[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); ((global uchar *)out)[at * 4] |= 1;",
        "atomic_inc(&out[at]); if (i % 16 == 0) out[i] = out[at + 2];",
    ];
    for body in BODIES {
        let kernel = compile(&format!(
            "kernel void test(global int *out) {{
                uint i = get_global_id(0), at = i * 2654435761u >> 15 ^ i % 3;
                {body}
            }}"
        ));
        let [one, two, eight] = [1, 2, 8].map(|threads| {
            let options = Options { threads: NonZeroUsize::new(threads).unwrap(), ..Options::default() };
            findings(&kernel, [512, 128], &[(4 << 17) + 64], &options)
        });
        assert_eq!(Vec::from_iter(one.iter().map(|it| it.kind)), [Kind::DataRace], "{body}");
        assert_eq!([&one, &one], [&two, &eight], "{body}");
    }
}

/// Shadow memory is passed on from launch to launch, and its stamps run out after some.
#[test]
fn earlier_launches_leave_no_trace() {
    let kernel = compile(
        "kernel void test(global int *out, global int *shift) {
            if (get_local_id(0) == 0 && get_group_id(0) < 64) out[get_group_id(0) ^ *shift] = get_group_id(0);
        }",
    );
    for launch in 0..100u32 {
        let shift = zeros(4);
        shift.write(0, &(launch % 64).to_le_bytes()).unwrap();
        let arguments = [zeros(256), shift].map(Argument::Buffer);
        let shape = [1 << [6, 14, 9][launch as usize % 3], 64];
        assert_eq!(kernel.launch(&along_x(shape), &arguments, &Options::default()).unwrap().findings, []);
    }
}

/// The first group is clean in each, so none of these may count as the same in every group.
#[test]
fn a_race_that_only_a_later_group_has_is_found() {
    const BODIES: [&str; 11] = [
        "tile[0] = late ? l : 0;",
        "for (int k = 0;; k++) { if (l < 300 - k) out[i] = k; tile[(l ^ 1) + k] = l; if (k >= late) break; }",
        "tile[l >> late] = l;",
        "tile[l >> data[late]] = l;",
        "tile[l ^ 1] = l; if (late) out[i] = tile[l];",
        "tile[l ^ 1] = l; if (!late) return; out[i] = tile[l];",
        "int shift = 0; if (late) { out[i] = 1; shift = 1; } tile[l >> shift] = l;",
        "for (int k = 0; k <= late; k++) tile[(l ^ 1) + k] = l;",
        "int k = 0; while (k < late) k++; tile[l >> k] = l;",
        "for (int k = 0, shift = 0; k < 2; k++, shift = late) tile[(l ^ 1) >> shift] = l;",
        "tile[l ^ 1] = l; barrier(late ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE); out[i] = tile[l];",
    ];
    for body in BODIES {
        let kernel = compile(&format!(
            "constant int data[] = {{0, 1}};
            kernel void test(global int *out) {{
                local int tile[257];
                int i = get_global_id(0), l = get_local_id(0), late = get_group_id(0) == 9;
                {body}
            }}"
        ));
        let kinds = |groups| {
            Vec::from_iter(
                findings(&kernel, [groups, 256], &[1 << 14], &Options::default()).iter().map(|it| it.kind),
            )
        };
        assert_eq!([kinds(9), kinds(10)], [vec![], vec![Kind::DataRace]], "{body}");
    }
}

#[test]
fn groups_that_share_a_batch_keep_their_own_barrier_flags() {
    for (user, expected) in [(1, vec![]), (2, vec![Kind::DataRace])] {
        for [odd, even] in [["LOCAL", "GLOBAL"], ["GLOBAL", "LOCAL"]] {
            let kernel = compile(&format!(
                "kernel void test(global int *out) {{
                    local int tile[4];
                    int l = get_local_id(0), g = get_group_id(0);
                    tile[l] = l;
                    barrier(g % 2 ? CLK_{odd}_MEM_FENCE : CLK_{even}_MEM_FENCE);
                    if (g == {user} + (CLK_{odd}_MEM_FENCE == CLK_GLOBAL_MEM_FENCE)) out[l] = tile[l ^ 1];
                }}"
            ));
            let found = findings(&kernel, [4, 4], &[16], &Options::default());
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.kind)), expected, "{user} {odd}");
        }
    }
}

/// Each launch differs from the one before it in one thing that a proof or a first pack may have counted on.
#[test]
fn what_one_launch_showed_is_not_taken_for_another() {
    let kernel = compile(
        "kernel void test(global int *out, global const int *in, int step, int turn) {
            local int tile[64];
            int l = get_local_id(0), i = get_global_id(0);
            tile[(l * turn) & 63] = l;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i * step] = in[i + 1] + tile[0] + i;
        }",
    );
    let options = Options { checks: Checks { uninitialized: false, ..Checks::ALL }, ..Options::default() };
    let has_race = |is_aliased: bool, step: i32, turn: i32| {
        let out = zeros(1 << 16);
        let buffers = [out.clone(), if is_aliased { out } else { zeros(1 << 16) }].map(Argument::Buffer);
        let values = [step, turn].map(|it| Argument::Value(it.to_le_bytes().into()));
        let found =
            kernel.launch(&along_x([128, 64]), &[buffers, values].concat(), &options).unwrap().findings;
        found.iter().any(|it| it.kind == Kind::DataRace)
    };
    for _ in 0..2 {
        assert!(!has_race(false, 1, 3));
        assert!(has_race(true, 1, 3));
        assert!(has_race(false, 0, 3));
        assert!(has_race(false, 1, 2));
    }
}

#[test]
fn an_early_return_hides_no_race_in_local_memory() {
    for (body, is_racy) in [
        ("if (*in) return; t[l] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[l] = t[63 - l];", false),
        ("if (l & 1) { t[l] = 1; return; } out[l] = t[63 - l];", true),
        (
            "t[l] = 1; if (*in) { barrier(CLK_LOCAL_MEM_FENCE); } if (l == 9) return; out[l] = t[63 - l];",
            true,
        ),
        (
            "for (int k = 0; k <= *in + 1; k++) { t[l] = k; barrier(CLK_LOCAL_MEM_FENCE); out[l] = t[63 - l]; }",
            true,
        ),
    ] {
        let kernel = compile(&format!(
            "kernel void test(global int *out, global int *in) {{ local int t[64]; int l = get_local_id(0); {body} }}"
        ));
        let found = findings(&kernel, [1, 64], &[256, 4], &Options::default());
        assert_eq!(found.iter().any(|it| it.kind == Kind::DataRace), is_racy, "{body}");
    }
}
