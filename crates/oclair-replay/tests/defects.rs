//! The model-labelled corpus in `tests/defects`, on every engine. Its README defines the labels.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use oclair_launch::Options;
use oclair_replay::Simulation;
use oclair_report::{Colors, Finding, Kind, Severity};
use oclair_sim::Engine;

const ENGINES: [Engine; 3] = [Engine::Fast, Engine::Portable, Engine::Reference];

/// The first line of a case: `# expect: [warning] KIND LINE,LINE`.
#[derive(Debug)]
struct Label {
    /// A clean case has none.
    kind: Option<Kind>,
    severity: Severity,
    lines: Vec<u32>,
}

impl Label {
    fn of(case: &Path) -> Self {
        let text = std::fs::read_to_string(case).unwrap();
        let mut words =
            text.lines().next().unwrap().strip_prefix("# expect: ").unwrap().split([' ', ',']).peekable();
        let severity =
            if words.next_if_eq(&"warning").is_some() { Severity::Warning } else { Severity::Error };
        let kind =
            Some(words.next().unwrap()).filter(|&kind| kind != "clean").map(|kind| kind.parse().unwrap());
        Self { kind, severity, lines: words.map(|line| line.parse().unwrap()).collect() }
    }

    fn describes(&self, finding: &Finding) -> bool {
        (Some(finding.kind), finding.severity) == (self.kind, self.severity)
            && finding.locations.iter().any(|at| self.lines.contains(&at.line))
    }
}

/// The findings of a file, and what `oclair sim` would print on standard output.
fn run(case: &Path, build_options: &str, engine: Engine) -> Result<(Vec<Finding>, String)> {
    let simulation = Simulation::load(case, build_options, &mut |log| eprint!("{log}"))?;
    let options = Options { engine, timeout: Some(Duration::from_secs(60)), ..Options::default() };
    let mut outcome = simulation.run(&options)?;
    simulation.dump_arguments(&mut outcome.printed)?;
    Ok((outcome.findings, String::from_utf8(outcome.printed)?))
}

fn render(findings: &[Finding]) -> String {
    findings.iter().map(|finding| finding.render(Colors::Off)).collect()
}

/// The case's findings on one engine, if the run agrees with its label.
fn findings(case: &Path, label: &Label, engine: Engine) -> Result<Vec<Finding>> {
    let (findings, output) = run(case, "", engine).context(engine)?;
    let dump = case.with_extension("out");
    if label.kind.is_none() || dump.exists() {
        ensure!(output == std::fs::read_to_string(dump)?, "{engine}: wrong dump\n{output}");
    }
    ensure!(
        findings.len() == usize::from(label.kind.is_some()) && findings.iter().all(|it| label.describes(it)),
        "{engine}: expected {label:?}\n{}",
        render(&findings)
    );
    Ok(findings)
}

fn check(case: &Path) -> Result<()> {
    let (label, [first, others @ ..]) = (Label::of(case), ENGINES);
    let expected = findings(case, &label, first)?;
    for engine in others {
        let found = findings(case, &label, engine)?;
        // Which two accesses stand for a race depends on the order in which an engine makes them.
        ensure!(
            found == expected || label.kind == Some(Kind::DataRace),
            "the engines differ\n{first}: {expected:?}\n{engine}: {found:?}"
        );
    }
    Ok(())
}

#[test]
fn each_case_gets_its_verdict_and_the_engines_agree() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/defects");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "sim")).collect();
    let wanted = std::env::var("DEFECTS").unwrap_or_default();
    cases.retain(|case| case.file_stem().unwrap().to_string_lossy().contains(&wanted));
    assert!(!cases.is_empty());
    cases.sort();
    let failures: Vec<String> = cases
        .iter()
        .filter_map(|case| Some(format!("{}: {:#}", case.display(), check(case).err()?)))
        .collect();
    assert!(failures.is_empty(), "{} cases failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// The reference engine does not check this, so it cannot be among the cases above.
#[test]
fn a_barrier_that_splits_a_sub_group_is_reported_and_one_that_takes_whole_ones_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("k.sim");
    std::fs::write(&case, "k.cl k 64 1 1 64 1 1 <size=4 fill=0>").unwrap();
    let report_with = |reaching: u32| {
        let body = format!("if (get_local_id(0) < {reaching}) sub_group_barrier(CLK_LOCAL_MEM_FENCE);");
        std::fs::write(case.with_extension("cl"), format!("kernel void k(global int *p) {{ {body} }}"))
            .unwrap();
        render(&run(&case, "-cl-std=CL2.0", Engine::Fast).unwrap().0)
    };
    assert_eq!(report_with(32), "");
    let report = report_with(40);
    assert!(report.contains("reached by 8 of 32 work-items"), "{report}");
}
