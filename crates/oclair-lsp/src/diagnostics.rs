//! Gathers what is marked in each file: the compiler's messages, faults of the options, and findings.

use std::collections::{HashMap, HashSet};

use gen_lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Position, Range, Uri,
};
use oclair_clc::Severity;
use oclair_clc::analysis::Kind;
use oclair_ir::{FileId, Span};

use crate::project::Problem;
use crate::workspace::{Unit, Workspace};
use crate::{files, findings};

const MAIN: FileId = FileId::new(0);

/// The diagnostics of every open document, and of each other file that has some.
pub fn all(workspace: &mut Workspace) -> HashMap<Uri, Vec<Diagnostic>> {
    let open = Vec::from_iter(workspace.documents().map(|it| it.uri.clone()));
    let (mut found, mut reports) = (Vec::new(), HashSet::new());
    for uri in &open {
        let Some(view) = workspace.view(uri) else { continue };
        let project = &view.unit.project;
        found.extend(project.problem.iter().flat_map(|problem| of_options(problem, uri)));
        found.extend(of_compiler(&view.unit));
        if reports.insert(project.report.clone()) {
            found.extend(findings::diagnostics(workspace, project));
        }
    }
    let (mut by_file, mut seen) =
        (HashMap::from_iter(open.into_iter().map(|uri| (uri, Vec::new()))), HashSet::new());
    // Each unit that includes a header reports its errors.
    for (uri, diagnostic) in found.into_iter().filter(|it| seen.insert(it.clone())) {
        by_file.entry(uri).or_default().push(diagnostic);
    }
    by_file
}

fn error(range: Range, message: String) -> Diagnostic {
    let (severity, source) = (Some(DiagnosticSeverity::Error), Some("oclair".into()));
    Diagnostic { range, severity, source, message: message.into(), ..Diagnostic::default() }
}

/// The document is told too, since its other errors may follow from this one.
fn of_options(problem: &Problem, document: &Uri) -> Vec<(Uri, Diagnostic)> {
    match problem {
        Problem::InFlag(message) => vec![(document.clone(), error(Range::default(), message.clone()))],
        Problem::InFile(wrong) => {
            let line = wrong.line.unwrap_or(1).saturating_sub(1) as u32;
            let [start, end] = [line, line + 1].map(|line| Position { line, character: 0 });
            vec![
                (document.clone(), error(Range::default(), wrong.to_string())),
                (files::uri_of(&wrong.path), error(Range { start, end }, wrong.message.clone())),
            ]
        }
    }
}

fn of_compiler(unit: &Unit) -> Vec<(Uri, Diagnostic)> {
    let (mut all, mut failed_headers) = (Vec::new(), HashSet::new());
    for diagnostic in &unit.analysis.diagnostics {
        let (mut message, mut related) = (diagnostic.message.clone(), Vec::new());
        for note in &diagnostic.notes {
            match note.place.as_ref().and_then(|place| unit.location(place.span)) {
                Some(location) => {
                    related.push(DiagnosticRelatedInformation { location, message: note.message.clone() })
                }
                None => message.extend(["\n", &note.message]),
            }
        }
        let own = diagnostic.place.as_ref().and_then(|place| unit.location(place.span));
        if own.is_none()
            && let Some(place) = &diagnostic.place
        {
            message = format!("{}: {message}", place.file);
        }
        let Some(location) = own.or_else(|| unit.location(Span { file: MAIN, start: 0, end: 0 })) else {
            continue;
        };
        // The header may not be open, so its first error is shown at the `#include` too.
        if diagnostic.severity == Severity::Error
            && let Some(place) = diagnostic.place.as_ref().filter(|place| place.span.file != MAIN)
            && failed_headers.insert(place.span.file)
            && let Some(Location { uri, range }) =
                directive_for(unit, place.span.file).and_then(|it| unit.location(it))
        {
            let cause = DiagnosticRelatedInformation {
                location: location.clone(),
                message: diagnostic.message.clone(),
            };
            let summary = error(range, format!("in an included file: {}", diagnostic.message));
            all.push((uri, Diagnostic { related_information: Some(vec![cause]), ..summary }));
        }
        let severity = Some(match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
        });
        all.push((
            location.uri,
            Diagnostic { severity, related_information: Some(related), ..error(location.range, message) },
        ));
    }
    all
}

/// The name in the main file's `#include` through which a header was first read.
fn directive_for(unit: &Unit, header: FileId) -> Option<Span> {
    let mut first = HashMap::new();
    for mention in unit.analysis.mentions().filter(|it| it.entity.kind() == Kind::Header) {
        first.entry(mention.entity.definition()?.file).or_insert(mention.span);
    }
    let mut chain = std::iter::successors(first.get(&header), |span| first.get(&span.file)).take(first.len());
    chain.find(|span| span.file == MAIN).copied()
}
