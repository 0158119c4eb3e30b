use std::fs;
use std::path::Path;

use oclair_report::{Kind, Severity, json_lines};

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
    assert!(!sink.has_failed());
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
    let sarif = folder.path().join("sarif");
    let mut sink =
        Sink::new(&Reports { sarif: Some(sarif.clone()), ..reports_in(folder.path(), "/dev/full") });
    let error = sink.add(&[leak("the last file")]).unwrap_err().to_string();
    assert!(error.starts_with("cannot write /dev/full: No space left"), "{error}");
    assert!(fs::read_to_string(sarif).unwrap().contains("the last file"));
}

#[test]
#[cfg(unix)]
fn a_named_pipe_stays_open_for_its_reader_and_is_an_error_without_one() {
    use std::io::{ErrorKind, Read};
    use std::os::unix::fs::OpenOptionsExt;

    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut reader = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(pipe).unwrap();
    let mut sink = Sink::new(&reports_in(folder.path(), "pipe"));
    sink.start().unwrap();
    sink.add(&[leak("a")]).unwrap();
    let mut text = String::new();
    assert_eq!(reader.read_to_string(&mut text).unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(text, json_lines::render([&leak("a")]));
    drop(reader);
    assert!(sink.add(&[leak("b")]).unwrap_err().to_string().ends_with("the pipe has no reader"));
}

#[test]
fn warnings_fail_only_if_denied_and_leave_room_for_errors() {
    let warnings = ["a", "b"].map(|what| Finding { severity: Severity::Warning, ..leak(what) });
    for deny_warnings in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let mut sink =
            Sink::new(&Reports { max_errors: 1, deny_warnings, ..reports_in(folder.path(), "report") });
        sink.add(&warnings).unwrap();
        assert_eq!(sink.has_failed(), deny_warnings);
        sink.add(&[leak("c")]).unwrap();
        assert!(sink.has_failed());
        assert_eq!(
            fs::read_to_string(folder.path().join("log")).unwrap(),
            "warning[leak]: a\n\noclair: more warnings than --max-errors 1 allows\nerror[leak]: c\n\n"
        );
    }
}
