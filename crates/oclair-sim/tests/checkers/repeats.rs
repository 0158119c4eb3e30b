//! Faults that many work-items repeat, which are recorded for whole sets of lanes.

use oclair_launch::Options;
use oclair_sim::Engine;

use crate::{compile, findings};

#[test]
fn every_repeat_is_counted_on_every_engine() {
    for (statement, count) in [
        ("sum += in[i + k + 4096];", 2048 * 100),
        ("sum += in[(i & 255) + k - 1];", 8),
        ("sum += 1 / (i % 4 * in[k] + i % 2);", 1024 * 100),
        ("int unset; if (i >= 48 && unset + k > in[k]) out[i] = k;", 2000 * 100),
    ] {
        let kernel = compile(&format!(
            "kernel void test(global int *out, global const int *in) {{
                int i = get_global_id(0), sum = 0;
                for (int k = 0; k < 100; k++) {{ {statement} }}
                out[i] = sum;
            }}"
        ));
        let [fast, portable, reference] = [Engine::Fast, Engine::Portable, Engine::Reference].map(|engine| {
            findings(&kernel, [8, 256], &[8192, 4096], &Options { engine, ..Options::default() })
        });
        assert_eq!(Vec::from_iter(fast.iter().map(|it| it.count)), [count], "{statement}");
        assert_eq!([&fast, &fast], [&portable, &reference], "{statement}");
    }
}
