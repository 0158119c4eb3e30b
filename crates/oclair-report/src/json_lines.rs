//! The JSON Lines report: one object a line, for each finding.

use serde::Serialize;

use super::Finding;

/// It changes when a field changes its meaning or goes away, not when one is added.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<u64>,
    version: u32,
}

/// The report of these findings, which is empty if there are none.
pub fn render<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    join(findings.into_iter().map(|finding| Line { finding, program: None, tag: None, version: VERSION }))
}

/// Like [`render`], with each [`Finding::program`], for another process to merge.
pub fn render_with_programs(findings: &[Finding]) -> String {
    join(findings.iter().map(|finding| Line {
        finding,
        program: finding.program,
        tag: None,
        version: VERSION,
    }))
}

/// One line, with the tag that the client gave to the finding's launch.
pub fn render_with_tag(finding: &Finding, tag: Option<u64>) -> String {
    join([Line { finding, program: None, tag, version: VERSION }].into_iter())
}

fn join<'a>(lines: impl Iterator<Item = Line<'a>>) -> String {
    // Strings, integers and lists of them always serialise.
    lines.flat_map(|line| serde_json::to_string(&line)).map(|line| line + "\n").collect()
}

/// Reads a report back. Each line has its own result, so a line cut short by a crash does not lose the
/// others.
pub fn parse(report: &str) -> impl Iterator<Item = serde_json::Result<Finding>> {
    report.lines().filter(|line| !line.is_empty()).map(serde_json::from_str)
}
