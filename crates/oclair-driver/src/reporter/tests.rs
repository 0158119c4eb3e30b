use std::fs;
use std::path::Path;

use oclair_sim::report::{Kind, json_lines};

use super::*;

fn leak(what: &str) -> Finding {
    Finding::new(Kind::Leak, what)
}

fn reports_in(folder: &Path, name: &str) -> Reports {
    Reports {
        log: Some(folder.join("log")),
        json_lines: Some(folder.join(name)),
        ..Settings::default().reports
    }
}

fn counts(report: &Path) -> Vec<String> {
    let report = fs::read_to_string(report).unwrap();
    json_lines::parse(&report)
        .map(Result::unwrap)
        .map(|found| format!("{} {}", found.count, found.message))
        .collect()
}

#[test]
fn files_start_empty_and_are_whole_after_each_launch() {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report");
    fs::write(&report, json_lines::render([&leak("stale")])).unwrap();
    let reporter = Reporter::new(reports_in(folder.path(), "report"));
    assert_eq!(fs::read(&report).unwrap(), b"");
    reporter.report(&[leak("b")]);
    assert_eq!(counts(&report), ["1 b"]);
    reporter.report(&[leak("a"), leak("b")]);
    assert_eq!(counts(&report), ["1 a", "2 b"]);
    assert_eq!(
        fs::read_to_string(folder.path().join("log")).unwrap(),
        "error[leak]: b\n\nerror[leak]: a\n\n"
    );
}

#[test]
fn the_limit_drops_findings_but_no_counts_and_suppressed_ones_do_not_use_it_up() {
    let folder = tempfile::tempdir().unwrap();
    let suppressions = "oclair-suppressions 1\ntimeout".parse().unwrap();
    let mut sink = Sink::new(&Reports { max_errors: 1, suppressions, ..reports_in(folder.path(), "report") });
    sink.add(&[Finding::new(Kind::Timeout, "slow")]).unwrap();
    assert!(!sink.has_findings());
    sink.add(&[leak("a"), leak("b"), leak("c"), leak("a")]).unwrap();
    assert_eq!(counts(&folder.path().join("report")), ["2 a"]);
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert_eq!(log, "error[leak]: a\n\noclair: more findings than --max-errors 1 allows\n");
}

#[test]
fn a_child_hands_all_to_its_parent_and_writes_only_files_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    fs::write(&path, "{\"kind\": \"cut short").unwrap();
    let reporter =
        Reporter::new(Reports { journal: Some(path.clone()), ..reports_in(folder.path(), "r-%p") });
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| reporter.report(&[leak("a")]));
        }
    });
    assert_eq!(journal::drain(&path).unwrap(), vec![leak("a"); 8]);
    assert_eq!(journal::drain(&path).unwrap(), []);
    assert_eq!(counts(&folder.path().join(format!("r-{}", std::process::id()))), ["8 a"]);
    assert!(!folder.path().join("log").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_under_one_file_is_an_error_and_spares_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let mut sink =
        Sink::new(&Reports { log: Some("/dev/full".into()), ..reports_in(folder.path(), "report") });
    let error = sink.add(&[leak("a")]).unwrap_err().to_string();
    assert!(error.starts_with("cannot write /dev/full: No space left"), "{error}");
    assert_eq!(counts(&folder.path().join("report")), ["1 a"]);
}
