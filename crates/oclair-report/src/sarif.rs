//! The SARIF 2.1.0 report, which code-scanning services and editors read.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::EnumMessage;

use super::{Finding, Findings, Kind, Location};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What cannot stand as it is in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The log of one run that had these findings.
pub fn render(findings: &Findings) -> String {
    let kinds: BTreeSet<Kind> = findings.iter().map(|finding| finding.kind).collect();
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
            "results": Value::from_iter(findings.iter().map(result)),
        }],
    });
    format!("{log:#}\n")
}

fn rule(kind: Kind) -> Value {
    json!({ "id": kind, "shortDescription": { "text": kind.get_documentation().unwrap_or_default() } })
}

fn result(finding: &Finding) -> Value {
    let lines: Vec<String> = std::iter::once(finding.message.clone()).chain(finding.footnotes()).collect();
    // A second entry in `locations` would mean a second place to fix.
    let mut locations = finding.locations.iter().enumerate().map(location);
    json!({
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": message(&lines.join("\n")),
        "locations": Value::from_iter(locations.next()),
        "relatedLocations": Value::from_iter(locations),
        "occurrenceCount": finding.count.max(1),
        "properties": { "kernel": finding.kernel, "workItem": finding.work_item },
    })
}

fn location((id, at): (usize, &Location)) -> Value {
    let mut location = json!({
        "id": id,
        "physicalLocation": {
            "artifactLocation": { "uri": uri(&at.file) },
            "region": { "startLine": at.line, "startColumn": at.column, "endColumn": at.end_column },
            "contextRegion": { "startLine": at.line, "snippet": { "text": at.source } },
        },
    });
    if !at.label.is_empty() {
        location["message"] = message(&at.label);
    }
    location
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
