//! A finding as people read it.

use std::fmt;

use annotate_snippets::renderer::{DEFAULT_LINE_NUM_STYLE, Style};
use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};

use super::{Finding, Location, Severity};

/// A longer source line is cut down to the part around the place.
const LINE_WIDTH: usize = 160;

const BUILD_WITH_LINES: &str = "to see the line, build the program with debug information (`-g`)";

/// Whether text carries a terminal's colour codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colors {
    /// Plain text.
    Off,
    /// Text with ANSI codes.
    On,
}

impl Finding {
    /// The finding with its source lines, without a last line break.
    pub fn render(&self, colors: Colors) -> String {
        let (renderer, style) = match colors {
            Colors::Off => (Renderer::plain(), Style::new()),
            Colors::On => (Renderer::styled(), DEFAULT_LINE_NUM_STYLE),
        };
        let level = match self.severity {
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let title = level.primary_title(&self.message).id(self.kind.to_string());
        let mut text = renderer.term_width(LINE_WIDTH).render(&[title.elements(self.snippets())]);
        // The renderer counts columns from the start of the text that it is given.
        for at in self.locations.iter().filter(|at| at.source_offset > 0) {
            let place = |column| format!("{}:{}:{column}\n", at.file, at.line);
            text = text.replacen(&place(at.column.saturating_sub(at.source_offset)), &place(at.column), 1);
        }
        let gutter = self.locations.iter().map(|at| at.line.to_string().len()).max().unwrap_or(1);
        for footnote in self.footnotes() {
            let footnote = footnote.replace(char::is_control, " ");
            text += &format!("\n{:gutter$} {style}={style:#} {footnote}", "");
        }
        text
    }

    /// Who it happened to and how often, the notes, and the help.
    pub(super) fn footnotes(&self) -> impl Iterator<Item = String> {
        let kernel = (!self.kernel.is_empty()).then(|| format!("kernel `{}`", self.kernel));
        let work_item = self.work_item.map(|[x, y, z]| format!("work-item ({x}, {y}, {z})"));
        let repeats = (self.count > 1).then(|| match work_item {
            Some(_) => format!("and {} more", self.count - 1),
            None => format!("{} times", self.count),
        });
        let summary = [kernel, work_item, repeats].into_iter().flatten().reduce(|a, b| format!("{a}, {b}"));
        let kernels =
            self.other_kernels.iter().map(|name| format!("`{name}`")).reduce(|a, b| format!("{a}, {b}"));
        let variants = kernels.map(|kernels| format!("other programs have the same line in {kernels}"));
        let calls = self.locations.iter().filter(|at| at.line == 0).map(Location::describe_call);
        let threads = self.threads.iter().map(|name| format!("launched by `{name}`"));
        let notes = calls
            .chain(self.notes.iter().cloned())
            .chain(variants)
            .chain(threads)
            .map(|it| format!("note: {it}"));
        let lacks_line = self.locations.iter().any(|at| at.line == 0 && at.function.is_some());
        let help = self.help.as_deref().into_iter().chain(lacks_line.then_some(BUILD_WITH_LINES));
        summary.into_iter().chain(notes).chain(help.map(|help| format!("help: {help}")))
    }

    /// One snippet for each source line, with all of that line's places marked.
    fn snippets(&self) -> Vec<Snippet<'_, Annotation<'_>>> {
        let mut lines: Vec<(&Location, Vec<Annotation<'_>>)> = Vec::new();
        for (index, at) in self.locations.iter().filter(|at| at.line != 0).enumerate() {
            let mark = at.mark(if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context });
            match lines.iter_mut().find(|(first, _)| first.is_on_line_of(at)) {
                Some((_, marks)) => marks.push(mark),
                None => lines.push((at, vec![mark])),
            }
        }
        lines.into_iter().map(|(at, marks)| at.snippet().annotations(marks)).collect()
    }
}

impl Location {
    /// What is known of a call without a line.
    fn describe_call(&self) -> String {
        let module = std::path::Path::new(&self.file).file_name().unwrap_or_default().to_string_lossy();
        let place = match &self.function {
            Some(function) => format!("in `{function}` of `{module}`"),
            None => format!("in `{module}`"),
        };
        if self.label.is_empty() { place } else { format!("{}, {place}", self.label) }
    }

    fn is_on_line_of(&self, other: &Location) -> bool {
        (&self.file, self.line, self.source_offset, &self.source)
            == (&other.file, other.line, other.source_offset, &other.source)
    }

    fn snippet(&self) -> Snippet<'_, Annotation<'_>> {
        // The renderer shows nothing of an empty text, not even the position.
        let source = if self.source.is_empty() { " " } else { &self.source };
        Snippet::source(source).path(&self.file).line_start(self.line as usize)
    }

    fn mark(&self, kind: AnnotationKind) -> Annotation<'_> {
        let offset = |column: u32| -> usize { self.source_before(column).map(char::len_utf8).sum() };
        let span = offset(self.column)..offset(self.end_column.max(self.column));
        kind.span(span).label(Some(self.label.as_str()).filter(|label| !label.is_empty()))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Colors::Off))
    }
}
