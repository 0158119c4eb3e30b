//! Why a program cannot be guarded.

use std::fmt;

use oclair_ir::{Sources, Span};
use oclair_report::Location;

/// What stands in the way of guarding a program. It displays as its reason, with its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// A clause that can follow "because", such as "it has inline assembly".
    pub reason: String,
    /// The place in the source, if it has one.
    pub location: Option<Box<Location>>,
}

impl Refusal {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), location: None }
    }

    pub(crate) fn at(sources: &Sources, span: Span, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), location: Some(Box::new(Location::new(sources, span, "here"))) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.location.iter().try_for_each(|at| write!(f, ", at {}:{}:{}", at.file, at.line, at.column))
    }
}

impl std::error::Error for Refusal {}
