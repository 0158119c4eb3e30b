//! `oclair info` and `oclair bench`.

use serde_json::Value;

use crate::support::{OCLAIR, Scratch, has, run};

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn info_with(scratch: &Scratch, variable: (&str, &str), arguments: &[&str]) -> String {
    run(scratch.command(OCLAIR).env(variable.0, variable.1).arg("info").args(arguments)).clean()
}

/// The arguments for a small run that a slow machine does not cut short.
fn small_bench<'a>(device: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["bench", "--device", device, "--size", "8K", "--samples", "1", "--seconds", "600"], more].concat()
}

fn statuses(report: &str) -> Vec<Value> {
    json(report)["results"].as_array().unwrap().iter().map(|row| row["status"].clone()).collect()
}

#[test]
fn info_marks_the_default_device() {
    let text = info_with(&Scratch::new(), ("OCLAIR_DEVICE", "virtual"), &[]);
    let marked: Vec<_> =
        text.lines().take_while(|line| !line.is_empty()).filter(|line| line.starts_with('*')).collect();
    assert!(matches!(marked[..], [line] if line.contains(" virtual ")), "{text}");
    assert!(!text.contains("CL_DEVICE_"), "{text}");
}

#[test]
fn info_gives_every_query_as_text_and_as_data() {
    let (scratch, variable) = (Scratch::new(), ("OCLAIR_DEVICE", "virtual"));
    let data = json(&info_with(&scratch, variable, &["--all", "--format", "json"]));
    let device = data["devices"].as_array().unwrap().last().unwrap();
    assert_eq!((&device["type"], &device["default"]), (&"virtual".into(), &true.into()));
    assert_eq!(device["queries"]["CL_DEVICE_MAX_WORK_GROUP_SIZE"], 1024);
    let text = info_with(&scratch, variable, &["--all"]);
    assert!(device["queries"].as_object().unwrap().keys().all(|name| text.contains(name)), "{text}");
}

#[test]
fn info_lists_the_devices_when_none_is_the_default() {
    let ran = run(Scratch::new().command(OCLAIR).env("OCLAIR_DEVICE", "abacus").arg("info"));
    assert!(ran.ends(0, "`abacus` (from OCLAIR_DEVICE)").stdout.contains(" virtual "));
}

#[test]
#[cfg(target_os = "linux")]
fn info_diagnoses_a_set_up() {
    let scratch = Scratch::new();
    let finds = |variable, kind: &str| {
        let data = json(&info_with(&scratch, variable, &["--format", "json"]));
        let problem = data["problems"].as_array().unwrap().iter().find(|problem| problem["kind"] == kind);
        let remedy = problem.unwrap_or_else(|| panic!("no {kind} in {data}"))["remedy"].as_str().unwrap();
        assert!(info_with(&scratch, variable, &[]).contains(remedy));
    };
    finds(("OCLAIR_LOADER", "./absent.so"), "no-loader");
    finds(("OCL_ICD_VENDORS", "./"), "no-driver");
    scratch.write("gone.icd", "./absent.so\n");
    finds(("OCL_ICD_VENDORS", "./"), "missing-library");
}

#[test]
fn bench_is_right_and_clean_for_every_type_on_the_virtual_device() {
    let report = Scratch::new().oclair(&small_bench("virtual", &["--format", "json"])).clean();
    assert_eq!(statuses(&report), ["measured"; 7 * 11 + 8], "{report}");
}

#[test]
fn bench_is_right_on_pocl() {
    if has(&["sh", "-c", "clinfo -l | grep -q Portable"]) {
        let arguments = small_bench("portable", &["--types", "half,long", "--format", "json"]);
        let report = Scratch::new().oclair(&arguments).clean();
        // Only newer versions compute with `half`.
        let measured = statuses(&report).iter().filter(|status| *status == "measured").count();
        assert!(measured >= 10 + 11 + 8, "{report}");
    }
}

#[test]
fn bench_prints_and_plots_what_was_asked_for() {
    let scratch = Scratch::new();
    let arguments = ["--tests", "copy,launch", "--types", "int", "--plot", "a plot.svg"];
    let text = scratch.oclair(&small_bench("virtual", &arguments)).clean();
    for output in [text, scratch.read("a plot.svg")] {
        assert!(["copy, GB/s", "round-trip", "queued"].iter().all(|word| output.contains(word)), "{output}");
        assert!(!output.contains("read, GB/s") && !output.contains("double"), "{output}");
    }
}

#[test]
fn bench_names_bad_input_and_keeps_its_figures() {
    let scratch = Scratch::new();
    scratch.oclair(&["bench", "--size", "3M"]).ends(2, "a power of two");
    scratch.oclair(&["bench", "--device", "abacus"]).ends(2, "`abacus`");
    let ran = scratch.oclair(&small_bench("virtual", &["--tests", "upload", "--plot", "absent/plot.svg"]));
    assert!(ran.ends(2, "cannot write absent/plot.svg").stdout.contains("pinned"));
}
