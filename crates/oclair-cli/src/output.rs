//! Tables and JSON on standard output.

use std::io::{self, Write};

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use tabwriter::TabWriter;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// Tables, for people
    Text,
    /// One JSON object
    Json,
}

impl Format {
    /// Prints `data` as JSON, or else what `text` writes, with its tab-separated columns aligned.
    pub fn print(
        self,
        data: &impl Serialize,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        crate::to_stdout(|out| match self {
            Self::Text => {
                let mut table = TabWriter::new(out).minwidth(1);
                text(&mut table)?;
                table.flush()
            }
            Self::Json => {
                serde_json::to_writer_pretty(&mut *out, data)?;
                writeln!(out)
            }
        })
    }
}
