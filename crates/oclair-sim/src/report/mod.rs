//! Findings, and the forms that they are shown in.

mod finding;
pub mod json_lines;
mod merge;
pub mod sarif;
mod suppress;
#[cfg(test)]
mod tests;
mod text;

pub use finding::{Finding, Kind, Location};
pub use merge::Findings;
pub use suppress::{SuppressionError, Suppressions};
pub use text::Colors;
