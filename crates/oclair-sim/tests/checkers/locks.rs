//! The proof that a lock guards a buffer, against the reference engine, which follows every access with vector clocks.

use std::collections::BTreeSet;

use oclair_clc::Version;
use oclair_launch::Options;
use oclair_report::Kind;
use oclair_sim::{Checks, Engine};

use crate::{compile_as, findings, seeds};

#[test]
fn it_hides_no_race() {
    let mut verdicts = BTreeSet::new();
    for (seed, mut random) in seeds(300) {
        // The first few of each are right, at least with some of the others.
        let mut pick = |right: usize, choices: &[&'static str]| {
            let limit = if random.u8(..7) == 0 { choices.len() } else { right };
            choices[random.usize(..limit)]
        };
        let lock = pick(
            4,
            &[
                "locks + key",
                "locks + key",
                "locks",
                "(global atomic_int *)&bins[key].lock",
                "locks + i",
                "locks + key / 2",
            ],
        );
        let [acquire, release] = [
            pick(
                2,
                &[
                    "acquire, memory_scope_device",
                    "seq_cst, memory_scope_device",
                    "relaxed, memory_scope_device",
                    "acquire, memory_scope_work_group",
                ],
            ),
            pick(
                1,
                &[
                    "release, memory_scope_device",
                    "relaxed, memory_scope_device",
                    "release, memory_scope_work_group",
                ],
            ),
        ];
        let taken = pick(1, &["1", "0"]);
        let work = pick(
            4,
            &[
                "cells[key] += i;",
                "for (int k = 0; k < 3; k++) cells[key * 3 + k] += i;",
                "bins[key].sum += i;",
                "if (cells[key * 2] < 99) cells[key * 2 + 1] = i;",
                "for (int k = 0; k < 4; k++) cells[key * 3 + k] += i;",
                "cells[key / 2] += i;",
                "cells[key] += cells[key + 1];",
                "cells[key + i % 2] += i;",
                "bins[key].sum += i; bins[key].lock = 1;",
                "bins[key].sum += bins[key].lock;",
                "GIVE; cells[key] += i;",
                "if (i == 9) GIVE; cells[key] += i;",
            ],
        );
        let after = pick(1, &["", "if (i == 9) cells[key] = 0;", "if (i == 9) bins[key].sum = 0;"]);
        let source = format!(
            "#define GIVE atomic_store_explicit({lock}, 0, memory_order_{release})
            typedef struct {{ int sum, lock; }} Bin;
            kernel void test(global int *cells, global atomic_int *locks, global Bin *bins) {{
                int i = get_global_id(0), key = i * 7 % 5;
                for (bool done = false; !done;)
                    if (!atomic_exchange_explicit({lock}, {taken}, memory_order_{acquire})) {{
                        {work}
                        GIVE;
                        done = true;
                    }}
                {after}
            }}"
        );
        let kernel = compile_as(&source, Version::V3_0);
        let [proved, followed] = [Engine::Fast, Engine::Reference].map(|engine| {
            let options = Options {
                engine,
                checks: Checks { uninitialized: false, ..Checks::ALL },
                ..Options::default()
            };
            findings(&kernel, [3, 8], &[256; 3], &options).iter().any(|it| it.kind == Kind::DataRace)
        });
        // Lanes that run together can race where work-items that run one at a time are ordered by chance.
        assert!(proved >= followed, "seed {seed}:\n{source}");
        verdicts.insert(proved);
    }
    assert_eq!(verdicts.len(), 2);
}
