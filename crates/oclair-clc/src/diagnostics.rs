//! Errors and warnings: collecting them during a build, and the form in which callers get them.

use oclair_ir::{Arena, Id, LinkError, Sources, Span};

use crate::token::Location;
use crate::warnings::{Warning, WarningPolicy};
use crate::{BuildOptions, Severity, limits};

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Its severity.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where, unless it concerns the whole build.
    pub place: Option<Place>,
    /// The macros that it came through, outermost first, and then other places that explain it.
    pub notes: Vec<Note>,
}

/// More about a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The text of the note.
    pub message: String,
    /// Where, if it is about a place.
    pub place: Option<Place>,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// Its bytes in the text that the compiler got, whatever `#line` says.
    pub span: Span,
}

impl Place {
    fn new(span: Span, sources: &Sources) -> Option<Self> {
        let place = sources.get(span.file)?.presumed(span.start..span.end);
        Some(Self { file: place.file.into(), line: place.start.line, column: place.start.column, span })
    }
}

/// A diagnostic while the build runs. Notes can still be added.
#[derive(Debug)]
pub(crate) struct PendingDiagnostic {
    severity: Severity,
    message: String,
    location: Location,
    notes: Vec<(Option<Span>, String)>,
}

impl PendingDiagnostic {
    /// Points at another place, such as an earlier declaration.
    pub fn note(&mut self, location: impl Into<Location>, message: impl Into<String>) -> &mut Self {
        self.notes.push((Some(location.into().span), message.into()));
        self
    }

    /// Adds advice that has no place.
    pub fn help(&mut self, message: impl Into<String>) -> &mut Self {
        self.notes.push((None, message.into()));
        self
    }

    fn finish(self, sources: &Sources, backtrace: MacroBacktrace<'_>) -> Diagnostic {
        let through_macros = macro_notes(backtrace);
        let notes = through_macros
            .into_iter()
            .chain(self.notes)
            .map(|(span, message)| Note { message, place: span.and_then(|span| Place::new(span, sources)) });
        let place = Place::new(self.location.span, sources);
        Diagnostic { severity: self.severity, message: self.message, place, notes: notes.collect() }
    }
}

/// The macros that a token was expanded from, innermost first, each with the token's place in its body.
pub(crate) type MacroBacktrace<'a> = Vec<(&'a str, Option<Span>)>;

/// A note for each macro, outermost first. Of a long backtrace only the two ends are kept.
fn macro_notes(backtrace: MacroBacktrace<'_>) -> Vec<(Option<Span>, String)> {
    const AT_EACH_END: usize = 3;
    let mut notes: Vec<_> = backtrace
        .into_iter()
        .rev()
        .map(|(name, span)| (span, format!("expanded from macro `{name}`")))
        .collect();
    if notes.len() > 2 * AT_EACH_END + 1 {
        let middle = AT_EACH_END..notes.len() - AT_EACH_END;
        let summary = (None, format!("and through {} more macros", middle.len()));
        notes.splice(middle, [summary]);
    }
    notes
}

/// Collects a build's diagnostics, and applies `-w`, the `-W` options, their pragmas and the limits on their number.
#[derive(Debug)]
pub(crate) struct Diagnostics {
    pending: Vec<PendingDiagnostic>,
    /// The latest diagnostic that was suppressed, so that callers can add notes to it like to any other.
    dropped: Option<PendingDiagnostic>,
    /// Whether `-w` was given.
    no_warnings: bool,
    /// What the options ask for, and then each change that a pragma has made.
    policies: Arena<WarningPolicy>,
    /// The policy in force at the current token.
    pub policy: Id<WarningPolicy>,
    errors: usize,
    stopped: bool,
    pub is_out_of_memory: bool,
    /// Whether to read on in silence where a build would stop, so that an editor learns the later names.
    is_lenient: bool,
    /// How many errors have gone unreported since then.
    silenced: Option<usize>,
}

impl Diagnostics {
    pub fn new(options: &BuildOptions) -> Self {
        let mut policies = Arena::default();
        let (policy, no_warnings) = (policies.push(WarningPolicy::new(options)), options.no_warnings);
        Self {
            pending: Vec::new(),
            dropped: None,
            no_warnings,
            policies,
            policy,
            errors: 0,
            stopped: false,
            is_out_of_memory: false,
            is_lenient: false,
            silenced: None,
        }
    }

    pub fn lenient(self) -> Self {
        Self { is_lenient: true, ..self }
    }

    pub fn error(
        &mut self,
        location: impl Into<Location>,
        message: impl Into<String>,
    ) -> &mut PendingDiagnostic {
        self.report(Some(Severity::Error), location.into(), message.into())
    }

    /// Clients treat any build log as a problem, so warn only where clang does by default.
    pub fn warning(
        &mut self,
        kind: Warning,
        location: impl Into<Location>,
        message: impl Into<String>,
    ) -> &mut PendingDiagnostic {
        let severity = self.policies[self.policy].severity(kind).filter(|_| !self.no_warnings);
        self.report(severity, location.into(), message.into())
    }

    /// From here on, the warnings that `name` covers count as `severity`.
    pub fn set_severity(&mut self, name: &str, severity: Option<Severity>) {
        let mut policy = self.policies[self.policy];
        policy.change(name, |_| severity);
        self.policy = self.policies.push(policy);
    }

    /// Goes back to the policy in force at the start of the source.
    pub fn reset_policy(&mut self) {
        self.policy = Id::new(0);
    }

    /// A warning that the program asked for, which `-Werror` leaves a warning.
    pub fn remark(&mut self, location: Location, message: &str) {
        self.report((!self.no_warnings).then_some(Severity::Warning), location, message.into());
    }

    /// An error after which nothing more is reported, such as an exceeded limit.
    pub fn fatal(&mut self, location: impl Into<Location>, message: impl Into<String>) {
        self.error(location, message);
        self.stopped = true;
    }

    /// Whether the host could give so many more bytes. If not, that is a fatal error.
    pub fn check_headroom(&mut self, location: impl Into<Location>, bytes: usize) -> bool {
        let Err(cause) = oclair_ir::check_headroom(bytes) else { return true };
        self.is_out_of_memory = true;
        self.fatal(location, format!("out of memory: the compiler {cause}"));
        false
    }

    /// Reports nothing more, since it would only follow from the errors so far. A build stops.
    pub fn stop_reporting(&mut self) {
        self.silenced.get_or_insert(0);
        self.stopped |= !self.is_lenient;
    }

    /// Lets the next stage run in silence, if a fatal error has stopped this one.
    pub fn resume(&mut self) {
        if std::mem::take(&mut self.stopped) {
            self.silenced = Some(0);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether the build should stop, after a fatal error or too many.
    pub fn should_stop(&self) -> bool {
        self.stopped
    }

    fn report(
        &mut self,
        severity: Option<Severity>,
        location: Location,
        message: String,
    ) -> &mut PendingDiagnostic {
        let has_room = match severity {
            Some(Severity::Error) => true,
            Some(Severity::Warning) => self.pending.len() - self.errors < limits::WARNINGS,
            None => false,
        };
        let severity = severity.unwrap_or(Severity::Warning);
        let mut report = PendingDiagnostic { severity, message, location, notes: Vec::new() };
        if let Some(count) = &mut self.silenced {
            *count += usize::from(severity == Severity::Error);
            self.stopped |= *count > limits::SILENT_ERRORS;
        }
        if self.stopped || self.silenced.is_some() || !has_room {
            return self.dropped.insert(report);
        }
        self.errors += usize::from(severity == Severity::Error);
        if self.errors == limits::ERRORS {
            self.stop_reporting();
            report.help(format!("stopping after {} errors", limits::ERRORS));
        }
        self.pending.push_mut(report)
    }

    /// Resolves each location to a line and a column, and adds a note for each macro in its `backtrace`.
    pub fn finish<'a>(
        mut self,
        sources: &Sources,
        backtrace: impl Fn(Location) -> MacroBacktrace<'a>,
    ) -> Vec<Diagnostic> {
        let first_error = self.pending.iter_mut().find(|report| report.severity == Severity::Error);
        let has_nulls = |span: Span| sources.get(span.file).is_some_and(|file| file.text.contains('\0'));
        if let Some(report) = first_error.filter(|report| has_nulls(report.location.span)) {
            report.help("the file has null bytes; save it as UTF-8, or as UTF-16 with a byte-order mark");
        }
        let finish = |report: PendingDiagnostic| {
            let backtrace = backtrace(report.location);
            report.finish(sources, backtrace)
        };
        self.pending.into_iter().map(finish).collect()
    }
}

pub(crate) fn from_link_error(error: &LinkError) -> Vec<Diagnostic> {
    let place = |span| Place::new(span, &error.sources);
    let diagnostics = error.problems.iter().take(limits::ERRORS).map(|problem| Diagnostic {
        severity: Severity::Error,
        message: problem.message.clone(),
        place: place(problem.span),
        notes: Vec::from_iter(
            problem.related.clone().map(|(message, span)| Note { message, place: place(span) }),
        ),
    });
    diagnostics.collect()
}
