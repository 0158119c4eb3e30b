//! Standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;
use tabwriter::TabWriter;

/// Unlike `eprint!`, this does not panic when standard error is closed.
pub fn to_stderr(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}

pub fn show_error(error: &anyhow::Error) {
    to_stderr(format_args!("error: {error:#}\n"));
}

pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    check_stdout(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that stops early, as `head` does, is no failure.
pub fn check_stdout(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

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
        to_stdout(|out| match self {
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
