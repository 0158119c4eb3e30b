//! One module for each subcommand.

pub mod check;
mod completions;
mod dap;
mod driver;
mod run;
mod sim;

pub use check::Check;
pub use completions::Completions;
pub use dap::Dap;
pub use driver::Driver;
pub use run::Run;
pub use sim::Sim;
