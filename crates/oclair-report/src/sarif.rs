//! The SARIF 2.1.0 report, which code-scanning services and editors read. It keeps to GitHub's rules for uploads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::EnumMessage;

use super::{Finding, Findings, Kind, Location};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What cannot stand as it is in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// GitHub rejects a log with more.
const MAX_RESULTS: usize = 25_000;
/// GitHub shows no more for one result.
const MAX_LOCATIONS: usize = 100;
/// A generated program can be one huge line, and the whole log may have only 10 MB.
const MAX_SNIPPET_BYTES: usize = 1000;

/// The log of one run that had these findings. `path_of` turns a location's file into its path from the top of
/// the repository.
pub fn render(findings: &Findings, path_of: impl Fn(&str) -> String) -> String {
    let mut findings = Vec::from_iter(findings.iter());
    if findings.len() > MAX_RESULTS {
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings.truncate(MAX_RESULTS);
    }
    let kinds: BTreeSet<Kind> = findings.iter().map(|finding| finding.kind).collect();
    let mut results = Results { path_of, uris: BTreeMap::new(), fingerprints: BTreeMap::new() };
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "oclair",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(kinds.into_iter().map(rule)),
            }},
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.into_iter().map(|finding| results.result(finding))),
        }],
    });
    format!("{log:#}\n")
}

fn rule(kind: Kind) -> Value {
    let (meaning, (effect, remedy)) = (kind.get_documentation().unwrap_or_default(), advice(kind));
    json!({
        "id": kind,
        "name": format!("{kind:?}"),
        "shortDescription": { "text": meaning },
        "fullDescription": { "text": format!("{meaning} {effect}") },
        "help": { "text": remedy },
        "properties": { "tags": ["correctness", "opencl"] },
    })
}

/// What a defect does on a real device, and how it is usually mended.
fn advice(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::OutOfBounds => (
            "A device may read or overwrite other data, or stop the kernel.",
            "Guard the access with the length, or make the buffer as large as the launch needs.",
        ),
        Kind::NullPointer => (
            "A device may stop the kernel, or go on with any value.",
            "Pass a buffer for the argument, or test the pointer before it is used.",
        ),
        Kind::Misaligned => (
            "A device may round the address down, or stop the kernel.",
            "Use `vloadN` and `vstoreN`, or give the object the alignment of the type that it is cast to.",
        ),
        Kind::AccessFlags => (
            "A device may lose the write, or read any value.",
            "Create the buffer with `CL_MEM_READ_WRITE`, or remove the access.",
        ),
        Kind::DivisionByZero => ("The result differs between devices.", "Test the divisor first."),
        Kind::Assertion => (
            "A device may stop the program, or do anything at all.",
            "Find out why the condition that the code counts on does not hold.",
        ),
        Kind::DataRace => (
            "The result depends on the device and on timing.",
            "Order work-items with a barrier or atomics, and commands and the host with events or `clFinish`.",
        ),
        Kind::BarrierDivergence => (
            "A device may hang, or let work-items pass too early.",
            "Move the barrier out of the branch or loop, and do not return before it.",
        ),
        Kind::AsyncCopy => (
            "The data may be incomplete.",
            "Have every work-item make the same copy, and call `wait_group_events` before the data is used.",
        ),
        Kind::Uninitialized => (
            "Its value is whatever the memory held before.",
            "Initialise the variable, the local memory or the buffer before it is read.",
        ),
        Kind::ApiMisuse => (
            "Drivers differ in what they make of it.",
            "Change the call as the message says, and check the status of every call.",
        ),
        Kind::Leak => (
            "Its memory stays in use until the process ends.",
            "Match each `clCreate...`, `clRetain...` and returned event with a `clRelease...`.",
        ),
        Kind::Timeout => (
            "The kernel may never end.",
            "Check the loop's condition, or raise `--timeout` if the kernel is only slow.",
        ),
        Kind::Overflow => (
            "Compilers assume that it does not happen.",
            "Use a wider or an unsigned type, or a saturating function such as `add_sat`.",
        ),
        Kind::BuiltinMisuse => (
            "The result differs between devices.",
            "Keep the arguments within the conditions that the message names.",
        ),
        Kind::DanglingPointer => (
            "A device may have put other data in its place.",
            "Declare the variable in a block that outlives the pointer.",
        ),
        Kind::Nan => (
            "It spreads to whatever is computed from it.",
            "Keep the operands within the operation's domain and range.",
        ),
        Kind::Unchecked => (
            "A program that falls back to other code then seems to have no defects.",
            "Remove the cause that the message names, so that the kernel runs on the virtual device.",
        ),
    }
}

struct Results<F> {
    path_of: F,
    uris: BTreeMap<String, String>,
    /// How many results have had each.
    fingerprints: BTreeMap<u32, u32>,
}

impl<F: Fn(&str) -> String> Results<F> {
    fn result(&mut self, finding: &Finding) -> Value {
        let lines: Vec<String> =
            std::iter::once(finding.message.clone()).chain(finding.footnotes()).collect();
        // One result without a location would have the whole log rejected.
        let unknown = Location { file: "unknown".into(), ..Location::default() };
        let mut places = Vec::from_iter(finding.locations.iter().take(MAX_LOCATIONS));
        places.sort_by_key(|at| at.line == 0);
        places.extend(places.is_empty().then_some(&unknown));
        let fingerprint = self.fingerprint(finding, &places);
        // A second entry in `locations` would mean a second place to fix.
        let mut locations = places.into_iter().enumerate().map(|(id, at)| self.location(id, at));
        json!({
            "ruleId": finding.kind,
            "level": finding.severity,
            "message": message(&lines.join("\n")),
            "locations": Value::from_iter(locations.next()),
            "relatedLocations": Value::from_iter(locations),
            "partialFingerprints": { "primaryLocationLineHash": fingerprint },
            "occurrenceCount": finding.count.max(1),
            "properties": { "kernel": finding.kernel, "workItem": finding.work_item },
        })
    }

    /// It stays the same when lines move or are indented, and when sizes change. Equal ones are numbered.
    fn fingerprint(&mut self, finding: &Finding, places: &[&Location]) -> String {
        let message = if finding.is_in_kernel_source() { "" } else { &finding.message };
        let message = message.replace(|it: char| it.is_ascii_digit(), "");
        let line: String = places[0].source.split_whitespace().collect();
        let file = Path::new(&places[0].file).file_name().unwrap_or_default().display();
        let hash = crc32fast::hash(
            format!("{} {} {file} {line} {message}", finding.kind, finding.kernel).as_bytes(),
        );
        let count = self.fingerprints.entry(hash).or_default();
        *count += 1;
        format!("{hash:08x}:{count}")
    }

    fn location(&mut self, id: usize, at: &Location) -> Value {
        let uri = self.uris.entry(at.file.clone()).or_insert_with(|| {
            let path = (self.path_of)(&at.file);
            // Nobody can open an executable, and its folder would differ between machines.
            let name =
                Path::new(&path).file_name().filter(|_| at.line == 0 && Path::new(&path).is_absolute());
            uri(name.and_then(|name| name.to_str()).unwrap_or(&path))
        });
        let (line, column) = (at.line.max(1), at.column.max(1));
        let mut location = json!({
            "id": id,
            "physicalLocation": {
                "artifactLocation": { "uri": if uri.is_empty() { "unknown" } else { uri } },
                "region": {
                    "startLine": line,
                    "startColumn": column,
                    "endLine": line,
                    "endColumn": at.end_column.max(column),
                },
            },
        });
        if at.source_offset == 0 && (1..=MAX_SNIPPET_BYTES).contains(&at.source.len()) {
            location["physicalLocation"]["contextRegion"] =
                json!({ "startLine": line, "snippet": { "text": at.source } });
        }
        if !at.label.is_empty() {
            location["message"] = message(&at.label);
        }
        location
    }
}

/// SARIF takes `{0}` for a placeholder and `[a](1)` for a link, so both are escaped.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}").replace("](", "] (");
    json!({ "text": text })
}

fn uri(file: &str) -> String {
    let file = file.replace(std::path::MAIN_SEPARATOR, "/");
    let escaped = |path| utf8_percent_encode(path, ESCAPED);
    match file.split_once(":/") {
        Some((drive, path)) if cfg!(windows) => format!("file:///{drive}:/{}", escaped(path)),
        _ if file.starts_with('/') => format!("file://{}", escaped(&file)),
        _ => escaped(&file).to_string(),
    }
}
