//! Findings and profiles as typed data: how they are merged, suppressed and rendered. It does not know how
//! they were found or counted.
//!
//! This crate is internal to oclair and has no stable interface.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod finding;
pub mod json_lines;
mod merge;
mod misuse;
pub mod profile;
mod race;
pub mod sarif;
mod suppress;
#[cfg(test)]
mod tests;
mod text;
mod variants;
pub mod wording;

pub use finding::{CompiledPlace, Finding, Kind, Location, Severity};
pub use merge::Findings;
pub use misuse::MisuseText;
pub use race::{RaceCause, RaceFacts};
pub use suppress::{SuppressionError, Suppressions};
pub use text::Colors;
pub use variants::Variants;
