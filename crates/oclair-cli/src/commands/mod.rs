//! One module for each subcommand that takes arguments.

mod bench;
mod check;
mod completions;
mod driver;
mod info;
mod lsp;
mod manual;
mod run;
mod sim;
mod triage;

pub use bench::Bench;
pub use check::Check;
pub use completions::Completions;
pub use driver::Driver;
pub use info::Info;
pub use lsp::Lsp;
pub use manual::Manual;
pub use run::Run;
pub use sim::Sim;
pub use triage::Triage;
