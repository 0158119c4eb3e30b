//! Puts the findings of a report file at their lines, which may have moved since the run.

use std::collections::HashMap;
use std::path::Path;

use gen_lsp_types::{
    Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Position, Range, Uri,
};
use oclair_ir::SourceFile;
use oclair_report::{Finding, Severity};

use crate::positions::utf16_length;
use crate::project::Project;
use crate::workspace::Workspace;

/// Each finding whose first line is still there, as a diagnostic of that line's file.
pub fn diagnostics(workspace: &Workspace, project: &Project) -> Vec<(Uri, Diagnostic)> {
    let mut known = HashMap::new();
    let mut locate = |place: &oclair_report::Location| {
        let files =
            known.entry(place.file.clone()).or_insert_with(|| candidates(workspace, project, &place.file));
        files.iter().find_map(|(uri, text)| Some(Location { uri: uri.clone(), range: find(text, place)? }))
    };
    let convert = |finding: &Finding| {
        let (first, others) = finding.locations.split_first()?;
        let Location { uri, range } = locate(first)?;
        let related = others.iter().filter_map(|place| {
            Some(DiagnosticRelatedInformation { location: locate(place)?, message: place.label.clone() })
        });
        let diagnostic = Diagnostic {
            range,
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
            }),
            code: Some(Code::String(finding.kind.to_string())),
            source: Some("oclair run".into()),
            message: message(finding, &first.label).into(),
            related_information: Some(related.collect()),
            ..Diagnostic::default()
        };
        Some((uri, diagnostic))
    };
    project.findings.iter().filter_map(convert).collect()
}

fn message(finding: &Finding, label: &str) -> String {
    let kernel = (!finding.kernel.is_empty()).then(|| {
        let item =
            finding.work_item.map(|[x, y, z]| format!(", work-item ({x},{y},{z})")).unwrap_or_default();
        let times = if finding.count > 1 { format!(", {} times", finding.count) } else { String::new() };
        format!("in kernel `{}`{item}{times}", finding.kernel)
    });
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    let lines =
        [finding.message.clone(), label.into()].into_iter().chain(kernel).chain(finding.notes.clone());
    Vec::from_iter(lines.chain(help).filter(|line| !line.is_empty())).join("\n")
}

/// The files that a name may mean. It is relative to the run's working folder, which the report does not tell.
fn candidates(workspace: &Workspace, project: &Project, name: &str) -> Vec<(Uri, SourceFile)> {
    let name = oclair_clc::files::locate(name).unwrap_or_default();
    let folders = [Some(&*project.root), project.report.as_deref().and_then(Path::parent)];
    let tail = Vec::from_iter(name.iter().skip_while(|&step| step == ".." || step == "."));
    let tail = std::path::PathBuf::from_iter(tail);
    let open = workspace.documents().map(|it| it.path.clone()).filter(|path| path.ends_with(&tail));
    let paths = folders.into_iter().flatten().map(|folder| folder.join(&name)).chain(open);
    paths.filter_map(|path| workspace.file(&path)).collect()
}

/// The place in the nearest line that reads as the finding's did. An edit of that line may well be the repair.
fn find(file: &SourceFile, place: &oclair_report::Location) -> Option<Range> {
    let after =
        |text: &'_ str, chars: u32| text.char_indices().nth(chars as usize).map_or(text.len(), |it| it.0);
    let is_same = |text: &&str| {
        // Of a very long line, the report has only a part.
        let is_part = place.source_offset > 0 || place.source.len() > 1000;
        *text == place.source
            || is_part && text[after(text, place.source_offset)..].starts_with(&place.source)
    };
    let last = file.line_at(file.text.len() as u32);
    let start = Some(place.line.min(last)).filter(|&line| line > 0)?;
    // Without its text, as in a host program whose source was not found, a line cannot be followed.
    let reach = if place.source.is_empty() { 1 } else { last };
    let lines = (0..reach).flat_map(|distance| [start + distance, start.saturating_sub(distance)]);
    let mut lines = lines.filter_map(|line| Some((line, file.line(line)?)));
    let (line, text) = lines.find(|(_, text)| place.source.is_empty() || is_same(text))?;
    let [start, end] = [place.column, place.end_column.max(place.column)].map(|column| Position {
        line: line - 1,
        character: utf16_length(&text[..after(text, column.saturating_sub(1))]),
    });
    Some(Range { start, end })
}
