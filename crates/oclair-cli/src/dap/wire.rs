//! The framing of the Debug Adapter Protocol: headers, a blank line, and JSON.

use std::io::{BufRead, Read};

use anyhow::{Context, Result};
use serde_json::Value;

/// The next message, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> Result<Option<Value>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.read_line(&mut line).context("cannot read a header")? == 0 {
            return Ok(None);
        }
        if line.trim().is_empty() {
            break;
        }
        let (name, value) =
            line.split_once(':').with_context(|| format!("`{}` is not a header", line.trim()))?;
        if name.eq_ignore_ascii_case("Content-Length") {
            length = Some(value.trim().parse().context("the Content-Length is not a number")?);
        }
    }
    let body = input.take(length.context("a message has no Content-Length")?);
    let message: serde_json::Map<_, _> =
        serde_json::from_reader(body).context("a message is not a JSON object")?;
    Ok(Some(message.into()))
}

pub fn write(message: &Value) -> Result<()> {
    let body = message.to_string();
    crate::output::to_stdout(|out| write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()))
}
