//! Source from a file, at run time.

use std::path::{Component, Path, PathBuf};

use super::Source;
use crate::{Error, Result};

impl Source {
    /// Reads a file now: UTF-8, or UTF-16 after a byte-order mark. Other bytes are allowed in its comments.
    ///
    /// Its `#include "name"` lines find the files beside it. The device's compiler reads those itself.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path: PathBuf = path.as_ref().components().filter(|part| *part != Component::CurDir).collect();
        let bytes = std::fs::read(&path)
            .map_err(|error| Error::invalid(format!("read {}", path.display()), error.to_string()))?;
        let (text, folder) = (decode(&bytes), path.parent().unwrap_or(&path));
        let lines = text
            .split_inclusive('\n')
            .map(|line| absolute_include(line, folder).unwrap_or_else(|| line.into()));
        let mut source = Self::new(lines.collect::<String>());
        source.unit.name = Some(sanitize_include_name(&path));
        Ok(source)
    }
}

/// As oclair's compiler does it, which may not be linked in.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit)))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}

/// An `#include` of a file in `folder`, with its whole path. A driver does not know where its text came from, and
/// PoCL takes no `-I` folder with a space.
fn absolute_include(line: &str, folder: &Path) -> Option<String> {
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    let (name, rest) = operand.trim_start().strip_prefix('"')?.split_once('"')?;
    let path = std::path::absolute(folder.join(name)).ok().filter(|path| path.is_file())?;
    Some(format!("#include \"{}\"{rest}", sanitize_include_name(&path)))
}

/// Removes the characters that the name in an `#include` cannot have.
fn sanitize_include_name(path: &Path) -> String {
    path.to_string_lossy().replace(['"', '\n', '\r'], "_")
}
