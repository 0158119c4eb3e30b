//! The SARIF report against the published schema, which `.ci/run` fetches.

use crate::support::{OCLAIR, PYTHON, Scratch, defect_case, has, run};

#[test]
fn reports_follow_the_schema() {
    let schema =
        std::env::var("OCLAIR_TEST_SARIF_SCHEMA").unwrap_or_else(|_| "$OCLAIR_TEST_SARIF_SCHEMA".into());
    if !has(&[PYTHON, "-c", "import jsonschema, sys; open(sys.argv[1])", &schema]) {
        return;
    }
    let scratch = Scratch::new();
    let validate =
        || run(scratch.command(PYTHON).args(["-m", "jsonschema", "--instance", "report", &schema]));
    for case in ["clean_reduction", "race_wrong_fence", "barrier_call_both_branches", "uninit_accumulator"] {
        run(scratch.command(OCLAIR).args(["sim", "--sarif", "report"]).arg(defect_case(case)));
        let ran = validate();
        assert!(ran.status.success(), "{case}: {}", ran.stderr);
    }
    scratch.write("report", scratch.read("report").replace("\"error\"", "\"fatal\""));
    validate().ends(1, "fatal");
}
