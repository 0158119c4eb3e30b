//! Diagnostics as the text of a build log.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use oclair_ir::Sources;

use crate::{Diagnostic, Place, Severity};

/// The most characters of a line that are shown around a place.
const LINE_WIDTH: usize = 160;

pub(crate) fn log(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    let renderer = Renderer::plain().term_width(LINE_WIDTH);
    diagnostics.iter().map(|diagnostic| renderer.render(&groups(diagnostic, sources)) + "\n").collect()
}

fn groups<'a>(diagnostic: &'a Diagnostic, sources: &'a Sources) -> Vec<Group<'a>> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let snippet_at = |place: &'a Option<Place>| {
        place.as_ref().filter(|place| place.line != 0).map(|place| snippet(place, sources))
    };
    let mut groups = Vec::new();
    let mut group =
        Group::with_title(level.primary_title(&diagnostic.message)).elements(snippet_at(&diagnostic.place));
    for note in &diagnostic.notes {
        group = match snippet_at(&note.place) {
            Some(snippet) => {
                groups.push(group);
                Level::NOTE.secondary_title(&note.message).element(snippet)
            }
            None => group.element(Level::NOTE.message(&note.message)),
        };
    }
    groups.push(group);
    groups
}

/// The first line of a place, with the place underlined.
fn snippet<'a>(place: &'a Place, sources: &'a Sources) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let shown = sources[place.span.file].presumed(place.span.start..place.span.end);
    let line = shown.text;
    let [start, end] = [shown.start.column, shown.end_column.max(shown.start.column)]
        .map(|column| line.char_indices().nth(column as usize - 1).map_or(line.len(), |(at, _)| at));
    // The renderer shows nothing of an empty text, not even the position.
    Snippet::source(if line.is_empty() { " " } else { line })
        .path(&place.file)
        .line_start(place.line as usize)
        .annotation(AnnotationKind::Primary.span(start..end))
}
