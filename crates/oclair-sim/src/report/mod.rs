//! Findings, and the forms that they are shown in.

mod finding;

pub use finding::{Finding, Kind, Location};
