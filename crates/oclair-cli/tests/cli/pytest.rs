//! `pytest --oclair`, with the plugin from the checkout.

use std::path::Path;

use crate::support::{OCLAIR, PYTHON, Ran, Scratch, data, has, run};

fn pytest(arguments: &[&str]) -> Option<(Scratch, Ran)> {
    if !has(&[PYTHON, "-c", "import pyopencl, pytest, xdist"]) {
        return None;
    }
    let scratch = Scratch::new();
    std::fs::copy(data("programs/test_findings.py"), scratch.path("test_findings.py")).unwrap();
    scratch.write("oclair.toml", "report = 'findings.jsonl'");
    let ran = run(scratch
        .command(PYTHON)
        .args(["-B", "-m", "pytest", "-p", "pytest_oclair", "--oclair", "-rA"])
        .args(arguments)
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("PATH", Path::new(OCLAIR).parent().unwrap())
        .env("PYTHONPATH", data("../../../python")));
    Some((scratch, ran))
}

#[test]
fn each_test_gets_the_findings_that_it_caused() {
    for workers in ["0", "2"] {
        let Some((scratch, ran)) = pytest(&["-n", workers]) else { return };
        let tests = scratch.read("test_findings.py");
        for test in tests.lines().filter_map(|line| Some(line.strip_prefix("def test_")?.split_once('(')?.0))
        {
            let outcome = test.rsplit('_').next().unwrap().to_uppercase();
            assert!(
                ran.stdout.contains(&format!("{outcome} test_findings.py::test_{test}")),
                "{test}: {ran:#?}"
            );
        }
        assert_eq!(
            ran.stdout.matches("\nerror[out-of-bounds]: write of 4 bytes past the end of `x`").count(),
            6,
            "{}",
            ran.stdout
        );
        for text in [
            "OclairWarning: warning[overflow]",
            "its own failure",
            "of the kind `data-race`",
            "the kinds are",
        ] {
            assert!(ran.stdout.contains(text), "{text}: {}", ran.stdout);
        }
        // They are shown once, in their tests, and are in the report too.
        assert!(ran.status.code() == Some(1) && !ran.stderr.contains("out-of-bounds"), "{ran:#?}");
        assert_eq!(scratch.report("findings.jsonl").len(), 2);
    }
}

#[test]
fn an_expected_finding_fails_nothing_and_is_in_no_report() {
    let Some((scratch, ran)) = pytest(&["-k", "expects_it"]) else { return };
    assert!(ran.clean().contains("1 passed"));
    assert_eq!(scratch.read("findings.jsonl"), "");
}
