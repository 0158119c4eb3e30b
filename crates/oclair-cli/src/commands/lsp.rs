//! `oclair lsp`. The server reads `oclair.toml` itself, since each open file may have another.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Args;
use oclair_device::Description;

#[derive(Args)]
pub struct Lsp {
    /// Options for the compiler, in place of those in oclair.toml
    #[arg(long, value_name = "OPTIONS", env = "OCLAIR_BUILD_OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// Accept only the language of this device
    #[arg(long, value_name = "DEVICE", env = "OCLAIR_LIKE")]
    like: Option<String>,
    /// Show the findings of this JSON Lines report
    #[arg(long, value_name = "FILE", env = "OCLAIR_REPORT")]
    report: Option<OsString>,
    /// Some editors pass this to any server
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn execute(self) -> Result<ExitCode> {
        // As for the other commands, an empty variable is not set.
        let report = self.report.filter(|it| !it.is_empty());
        let options = oclair_lsp::Options {
            build_options: self.build_options.filter(|it| !it.is_empty()),
            like: self.like.filter(|it| !it.is_empty()),
            report: report.map(std::path::absolute).transpose()?,
            load_target: |name| Description::load(name.as_ref()).map(|device| device.target),
        };
        oclair_lsp::serve_stdio(options).map_err(|error| anyhow!(error))?;
        Ok(ExitCode::SUCCESS)
    }
}
