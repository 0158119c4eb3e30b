//! `oclair dap`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

#[derive(Args)]
pub struct Dap {}

impl Dap {
    pub fn execute(self) -> Result<ExitCode> {
        crate::dap::serve().map(|()| ExitCode::SUCCESS)
    }
}
