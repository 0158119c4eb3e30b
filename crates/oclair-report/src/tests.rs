use serde_json::{Value, json};

use super::*;

fn at(line: u32, columns: std::ops::Range<u32>, source: &str, label: &str) -> Location {
    let (file, source, label) = ("src/vec add.cl".into(), source.into(), label.into());
    Location {
        file,
        line,
        column: columns.start,
        end_column: columns.end,
        source,
        label,
        ..Location::default()
    }
}

fn overrun() -> Finding {
    Finding {
        kernel: "vecadd".into(),
        count: 24,
        locations: vec![at(4, 5..9, "    c[i] = a[i] + b[i];", "index 1000, but `c` holds 1000 floats")],
        work_item: Some([1000, 0, 0]),
        help: Some("guard with `if (i < n)`".into()),
        ..Finding::new(Kind::OutOfBounds, "write of 4 bytes past the end of `c`")
    }
}

fn race() -> Finding {
    Finding {
        kernel: "scan".into(),
        locations: vec![
            at(12, 14..18, "/* \u{e9}\u{e9} */\tx = t[j];", "read"),
            at(9, 1..5, "t[i] = {0};", "{0}"),
        ],
        notes: vec!["no barrier\u{1b} between them".into()],
        ..Finding::new(Kind::DataRace, "race on `t`")
    }
}

#[test]
fn text_shows_the_source_line_and_who_it_happened_to() {
    let expected = "\
error[out-of-bounds]: write of 4 bytes past the end of `c`
 --> src/vec add.cl:4:5
  |
4 |     c[i] = a[i] + b[i];
  |     ^^^^ index 1000, but `c` holds 1000 floats
  = kernel `vecadd`, work-item (1000, 0, 0), and 23 more
  = help: guard with `if (i < n)`";
    assert_eq!(overrun().to_string(), expected);
}

#[test]
fn text_shows_every_place_or_none() {
    let text = race().to_string();
    let expected =
        ["12 | /* \u{e9}\u{e9} */    x = t[j];", "   |                 ^^^^ read", " 9 | t[i] = {0};"];
    assert!(expected.iter().all(|expected| text.lines().any(|line| line.starts_with(expected))), "{text}");
    assert!(text.ends_with("\n   = kernel `scan`\n   = note: no barrier  between them"), "{text}");

    let leak = Finding { count: 3, ..Finding::new(Kind::Leak, "a buffer was never released") };
    assert_eq!(leak.to_string(), "error[leak]: a buffer was never released\n  = 3 times");
}

#[test]
fn columns_outside_the_line_do_not_stop_the_text() {
    for (source, column, end) in [("", 1, 1), ("", 7, 9), ("\u{e9}", 0, 99), ("ab", 3, 1)] {
        let finding = Finding { locations: vec![at(1, column..end, source, "here")], ..overrun() };
        assert!(finding.to_string().contains("here"));
    }
}

#[test]
fn repeats_merge_alike_in_any_order() {
    let item = |work_item, message: &str| Finding {
        work_item: Some(work_item),
        message: message.into(),
        ..overrun()
    };
    let mut swapped = race();
    swapped.locations.reverse();
    let mut all = vec![race(), item([0, 1, 0], "later row"), swapped, item([5, 0, 0], "lowest")];
    let merged = Findings::from_iter(all.clone()).into_vec();
    let summary: Vec<_> = merged.iter().map(|finding| (finding.message.as_str(), finding.count)).collect();
    assert_eq!(summary, [("lowest", 48), ("race on `t`", 2)]);
    all.reverse();
    assert_eq!(Findings::from_iter(all).into_vec(), merged);
}

#[test]
fn other_kernels_programs_and_messages_without_a_place_stay_apart() {
    let other_kernel = Finding { kernel: "other".into(), ..overrun() };
    let other_program = Finding { locations: vec![at(4, 5..9, "    d[i] = 0;", "")], ..overrun() };
    let leaks = ["a buffer", "a kernel"].map(|message| Finding::new(Kind::Leak, message));
    assert_eq!(
        Findings::from_iter([overrun(), other_kernel, other_program].into_iter().chain(leaks)).len(),
        5
    );
}

#[test]
fn json_lines_read_back_and_a_cut_line_spoils_no_other() {
    let report = json_lines::render([&overrun(), &race()]);
    let first: Value = serde_json::from_str(report.lines().next().unwrap()).unwrap();
    assert_eq!(
        [&first["kind"], &first["count"], &first["version"]],
        [&json!("out-of-bounds"), &json!(24), &json!(1)]
    );
    let read: Vec<_> = json_lines::parse(&format!("{}\n{report}", &report[..30])).map(Result::ok).collect();
    assert_eq!(read, [None, Some(overrun()), Some(race())]);
}

fn sarif_of(findings: impl IntoIterator<Item = Finding>) -> Value {
    serde_json::from_str(&sarif::render(&Findings::from_iter(findings), str::to_owned)).unwrap()
}

#[test]
fn sarif_has_one_main_place_and_escapes_text() {
    let log = sarif_of([race()]);
    let result = &log["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], log["runs"][0]["tool"]["driver"]["rules"][0]["id"]);
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "src/vec%20add.cl");
    assert_eq!(
        place["region"],
        json!({ "startLine": 12, "startColumn": 14, "endLine": 12, "endColumn": 18 })
    );
    assert_eq!(result["relatedLocations"][0]["message"]["text"], "{{0}}");
}

#[test]
fn suppressions_match_by_kind_kernel_and_place() {
    for (rule, covered) in [
        ("*", [true, true]),
        ("data-race", [false, true]),
        ("* vec*  # a comment", [true, false]),
        ("*\tscan\t9", [false, true]),
        ("out-of-bounds vecadd 5", [false, false]),
        ("* * vec add.cl:4", [true, false]),
        ("* * src/*.cl", [true, true]),
        (r"* * src\*.cl", [true, true]),
        (r"* * C:\src\other.cl", [false, false]),
        ("* * add.cl", [false, false]),
    ] {
        let suppressions: Suppressions =
            format!("# ours\r\noclair-suppressions 1\r\r{rule}").parse().unwrap();
        assert_eq!([overrun(), race()].map(|finding| suppressions.cover(&finding)), covered, "{rule}");
    }
}

#[test]
fn a_bad_suppression_names_its_line_and_cause() {
    for (text, expected) in [
        ("\ndata-race k", "2: a suppression file starts with the line `oclair-suppressions 1`"),
        ("oclair-suppressions 2", "1: this oclair reads suppressions of version 1, not `2`"),
        ("oclair-suppressions 1\r\n\r\nrace", "3: `race` is not a kind of finding"),
        ("oclair-suppressions 1\n* k a.cl:x", "2: `x` is not a line number"),
    ] {
        let error = text.parse::<Suppressions>().unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

fn warning() -> Finding {
    Finding { severity: Severity::Warning, ..overrun() }
}

#[test]
fn every_format_shows_the_severity_and_old_reports_hold_errors() {
    assert!(warning().to_string().starts_with("warning[out-of-bounds]: write"));
    let log = sarif_of([warning(), race()]);
    assert_eq!([0, 1].map(|at| &log["runs"][0]["results"][at]["level"]), ["warning", "error"]);
    let new = json_lines::render([&warning()]);
    let old = new.replace(r#""severity":"warning","#, "");
    assert_eq!(Vec::from_iter(json_lines::parse(&(new + &old)).flatten()), [warning(), overrun()]);
}

#[test]
fn a_warning_and_an_error_at_one_place_stay_apart() {
    assert_eq!(Findings::from_iter([overrun(), warning()]).into_vec(), [warning(), overrun()]);
}

#[test]
fn every_kind_can_be_suppressed() {
    for kind in <Kind as strum::IntoEnumIterator>::iter() {
        let finding = Finding { kind, ..warning() };
        assert!(format!("oclair-suppressions 1\n{kind}").parse::<Suppressions>().unwrap().cover(&finding));
    }
}

fn call_without_line() -> Location {
    let file = std::path::absolute("/usr/bin/player").unwrap().display().to_string();
    Location { file, function: Some("main".into()), host: true, ..Location::default() }
}

fn misuse(message: &str, location: Location) -> Finding {
    Finding { locations: vec![Location { host: true, ..location }], ..Finding::new(Kind::ApiMisuse, message) }
}

/// The required properties and the limits of "SARIF support for code scanning", in GitHub's documentation.
fn assert_github_takes(log: &Value) {
    let is_text = |value: &Value, limit| value.as_str().is_some_and(|it| (1..=limit).contains(&it.len()));
    assert!(is_text(&log["$schema"], 1024) && log["version"] == "2.1.0");
    let (driver, results) =
        (&log["runs"][0]["tool"]["driver"], log["runs"][0]["results"].as_array().unwrap());
    let (rules, mut fingerprints) = (driver["rules"].as_array().unwrap(), std::collections::BTreeSet::new());
    assert!(is_text(&driver["name"], 255) && results.len() <= 25_000);
    for rule in rules {
        let texts = ["shortDescription", "fullDescription", "help"].map(|name| &rule[name]["text"]);
        assert!(texts.iter().all(|text| is_text(text, 1024)) && is_text(&rule["name"], 255), "{rule}");
    }
    for result in results {
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
        assert!(is_text(&result["message"]["text"], usize::MAX));
        assert!(
            fingerprints.insert(result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap())
        );
        let [main, related] = ["locations", "relatedLocations"].map(|name| result[name].as_array().unwrap());
        assert!(main.len() == 1 && related.len() < 1000, "{result}");
        for place in main.iter().chain(related).map(|location| &location["physicalLocation"]) {
            let uri = place["artifactLocation"]["uri"].as_str().unwrap();
            assert!(!uri.is_empty() && !uri.starts_with('/') && !uri.contains([':', ' ', '<']), "{uri}");
            let [line, column, end_line, end_column] = ["startLine", "startColumn", "endLine", "endColumn"]
                .map(|name| place["region"][name].as_u64().unwrap());
            assert!(line >= 1 && column >= 1 && end_line >= line && end_column >= column, "{place}");
        }
    }
}

#[test]
fn github_takes_the_sarif_of_every_kind_at_every_sort_of_place() {
    let places = [
        overrun().locations,
        Vec::new(),
        vec![call_without_line()],
        vec![Location { file: "<build options>".into(), ..at(1, 0..0, "", "") }],
        Vec::from_iter((1..1200).map(|line| at(line, 1..2, "x", ""))),
    ];
    let kinds = <Kind as strum::IntoEnumIterator>::iter();
    let findings = kinds
        .clone()
        .flat_map(|kind| places.clone().map(|locations| Finding { kind, locations, ..overrun() }));
    let log = sarif_of(findings);
    assert_github_takes(&log);
    assert_eq!(log["runs"][0]["results"].as_array().unwrap().len(), kinds.count() * places.len());
}

#[test]
fn sarif_with_too_many_results_keeps_the_errors() {
    let warnings = (0..25_000)
        .map(|it| Finding { severity: Severity::Warning, ..Finding::new(Kind::Leak, it.to_string()) });
    let log = sarif_of(warnings.chain([overrun()]));
    assert_github_takes(&log);
    assert_eq!(log["runs"][0]["results"][0]["level"], "error");
}

#[test]
fn a_fingerprint_outlives_a_move_of_its_line() {
    let of = |location| {
        let log = sarif_of([Finding { locations: vec![location], ..overrun() }]);
        log["runs"][0]["results"][0]["partialFingerprints"].clone()
    };
    assert_eq!(of(at(4, 1..5, "c[i] = 0;", "")), of(at(9, 2..6, "\tc[i]=0;", "")));
    assert_ne!(of(at(4, 1..5, "c[i] = 0;", "")), of(at(4, 1..5, "d[i] = 0;", "")));
}

#[test]
fn findings_at_one_call_merge_only_if_they_say_the_same() {
    let call = |line| at(line, 1..5, "clFinish(queue);", "");
    let merged = Findings::from_iter(
        [("a", 3), ("b", 3), ("a", 3), ("a", 4)].map(|(message, line)| misuse(message, call(line))),
    );
    assert_eq!(Vec::from_iter(merged.iter().map(|finding| finding.count)), [2, 1, 1]);
}

#[test]
fn a_call_without_a_line_is_named_by_its_function() {
    let expected = "\
error[api-misuse]: wrong
  = note: in `main` of `player`
  = help: to see the line, build the program with debug information (`-g`)";
    assert_eq!(misuse("wrong", call_without_line()).to_string(), expected);
}

#[test]
fn suppressions_match_the_shown_place_and_the_compiled_one() {
    let mut kernel = overrun();
    kernel.locations[0].compiled_as = Some(CompiledPlace { file: "input.cl".into(), line: 7, column: 5 });
    let call = misuse("wrong", Location { file: "main.c".into(), ..at(7, 1..2, "f();", "") });
    for (rule, covered) in [
        ("* * input.cl:7", [true, false]),
        ("* * 7", [true, false]),
        ("* * vec add.cl:4", [true, false]),
        ("* * input.cl:4", [false, false]),
        ("api-misuse", [false, true]),
        ("* * main.c:7", [false, true]),
    ] {
        let suppressions: Suppressions = format!("oclair-suppressions 1\n{rule}").parse().unwrap();
        assert_eq!([&kernel, &call].map(|finding| suppressions.cover(finding)), covered, "{rule}");
    }
}

/// The overrun, at another line of another program.
fn variant(program: u64, kernel: &str, line: u32) -> Finding {
    let locations = vec![at(line, 2..6, "\tc[i] = a[i]+b[i];", "")];
    Finding { program: Some(program), kernel: kernel.into(), locations, ..overrun() }
}

fn merged_variants(findings: &[Finding]) -> Vec<Finding> {
    let mut variants = Variants::default();
    findings.iter().map(|finding| variants.resolve(finding).into_owned()).collect::<Findings>().into_vec()
}

#[test]
fn one_line_in_several_programs_is_one_finding() {
    let first = Finding { program: Some(1), ..overrun() };
    let bytes =
        Finding { message: "write of 1 byte past the end of `c`".into(), ..variant(3, "add_char", 9) };
    let merged =
        merged_variants(&[first.clone(), variant(2, "vecadd", 7), bytes.clone(), bytes, first.clone()]);
    assert_eq!(merged, [Finding { count: 5 * 24, other_kernels: ["add_char".into()].into(), ..first }]);
    assert!(merged[0].to_string().contains("note: other programs have the same line in `add_char`"));
}

#[test]
fn distinct_defects_are_not_taken_for_variants() {
    let other = || variant(2, "k", 7);
    let placed = |location| Finding { locations: vec![location], ..other() };
    for second in [
        variant(1, "k", 7),
        variant(1, "other", 4),
        Finding { severity: Severity::Warning, ..other() },
        Finding { kind: Kind::Misaligned, ..other() },
        Finding { message: "write of 4 bytes before the start of `c`".into(), ..other() },
        placed(at(7, 1..5, "c[i] = a[i] - b[i];", "")),
        placed(at(7, 8..12, "c[i] = a[i] + b[i];", "")),
        placed(Location { file: "other.cl".into(), ..other().locations.remove(0) }),
    ] {
        assert_eq!(merged_variants(&[variant(1, "k", 4), second.clone()]).len(), 2, "{second:?}");
    }
    let pairs = [variant(1, "a", 4), variant(1, "b", 8), variant(2, "b", 19), variant(2, "a", 15)];
    let merged = merged_variants(&pairs);
    assert_eq!(Vec::from_iter(merged.iter().map(|it| (it.count, it.other_kernels.len()))), [(48, 0); 2]);
}

#[test]
fn a_location_keeps_only_its_part_of_a_very_long_line() {
    let line = format!("{}a[9] = 1;{}", "\u{e9} = 2; ".repeat(10_000), " x = 3;".repeat(10_000));
    let mut sources = oclair_ir::Sources::default();
    let file = sources.push(oclair_ir::SourceFile::new("k.cl", line));
    let place = Location::new(&sources, oclair_ir::Span { file, start: 80_000, end: 80_004 }, "here");
    assert!(place.source.len() < 2000 && place.column == 70_001, "{place:?}");
    let text = Finding { locations: vec![place], ..overrun() }.to_string();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[1], " --> k.cl:1:70001");
    let marked = lines[3].chars().zip(lines[4].chars()).filter(|it| it.1 == '^').map(|it| it.0);
    assert_eq!(marked.collect::<String>(), "a[9]", "{text}");
}
