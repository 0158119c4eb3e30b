//! The model-labelled corpus in `tests/defects`, on every engine. Its README defines the labels.

use std::path::Path;

use serde_json::Value;

use crate::support::{OCLAIR, Scratch, run, sim_files};

const ENGINES: [&str; 3] = ["fast", "portable", "reference"];

/// The first line of a case: `# expect: KIND LINE,LINE`.
struct Label {
    kind: String,
    lines: Vec<u64>,
}

impl Label {
    fn of(case: &Path) -> Self {
        let text = std::fs::read_to_string(case).unwrap();
        let mut words = text.lines().next().unwrap().strip_prefix("# expect: ").unwrap().split([' ', ',']);
        Self { kind: words.next().unwrap().into(), lines: words.map(|line| line.parse().unwrap()).collect() }
    }

    fn describes(&self, finding: &Value) -> bool {
        let mut lines =
            finding["locations"].as_array().unwrap().iter().map(|at| at["line"].as_u64().unwrap());
        finding["kind"] == self.kind.as_str() && lines.any(|line| self.lines.contains(&line))
    }
}

/// The case's findings on one engine, or what is wrong with the run.
fn findings(case: &Path, label: &Label, engine: &str) -> Result<Vec<Value>, String> {
    let scratch = Scratch::new();
    let arguments = ["sim", "--timeout", "60", "--report", "report", "--engine", engine];
    let ran = run(scratch.command(OCLAIR).args(arguments).arg(case));
    let is_clean = label.kind == "clean";
    if ran.status.code() != Some(i32::from(!is_clean)) {
        return Err(format!("{engine}: {}\n{}", ran.status, ran.stderr));
    }
    if is_clean && ran.stdout != std::fs::read_to_string(case.with_extension("out")).unwrap() {
        return Err(format!("{engine}: wrong dump\n{}", ran.stdout));
    }
    let findings = scratch.report("report");
    if findings.len() != usize::from(!is_clean) || !findings.iter().all(|finding| label.describes(finding)) {
        return Err(format!("{engine}: expected {} at {:?}\n{}", label.kind, label.lines, ran.stderr));
    }
    Ok(findings)
}

fn check(case: &Path, label: &Label) -> Result<(), String> {
    let [first, others @ ..] = ENGINES;
    let expected = findings(case, label, first)?;
    others.into_iter().try_for_each(|engine| match findings(case, label, engine)? {
        // Which two accesses stand for a race depends on the order in which an engine makes them.
        found if found == expected || label.kind == "data-race" => Ok(()),
        found => Err(format!("the engines differ\n{first}: {}\n{engine}: {}", expected[0], found[0])),
    })
}

#[test]
fn each_case_gets_its_verdict_and_the_engines_agree() {
    let cases = sim_files("defects").into_iter().map(|case| (Label::of(&case), case));
    let failures: Vec<String> = cases
        .filter_map(|(label, case)| Some(format!("{}: {}", case.display(), check(&case, &label).err()?)))
        .collect();
    assert!(failures.is_empty(), "{} cases failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// The reference engine does not check this, so it cannot be among the cases above.
#[test]
fn a_barrier_that_splits_a_sub_group_is_reported_and_one_that_takes_whole_ones_is_not() {
    let scratch = Scratch::new();
    scratch.write("k.sim", "k.cl k 64 1 1 64 1 1 <size=4 fill=0>");
    let run_with = |reaching: u32| {
        let body = format!("if (get_local_id(0) < {reaching}) sub_group_barrier(CLK_LOCAL_MEM_FENCE);");
        scratch.write("k.cl", format!("kernel void k(global int *p) {{ {body} }}"));
        scratch.oclair(&["sim", "--build-options", "-cl-std=CL2.0", "k.sim"])
    };
    run_with(32).clean();
    run_with(40).ends(1, "reached by 8 of 32 work-items");
}
