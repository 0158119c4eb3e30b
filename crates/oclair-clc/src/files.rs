//! Source files on disk, for the compiler's callers. The compiler itself uses nothing here.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::{Includes, limits};

/// Turns a file's bytes into text: UTF-8, or UTF-16 after a byte-order mark. Other bytes, such as Latin-1 in
/// a comment, become U+FFFD.
pub fn decode_source(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit)))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}

/// Reads and decodes a source file. One that is larger than the compiler takes is an error.
pub fn read_source(path: impl AsRef<Path>) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::SOURCE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", limits::SOURCE_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(decode_source(&bytes))
}

/// Reads a file that debug information names, if it is there. A pipe or a device might never end.
pub fn read_if_regular(path: &str) -> Option<String> {
    Path::new(path).is_file().then(|| read_source(path).ok())?
}

/// Supplies includes from disk. Relative paths start at the current directory.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileSystem;

impl Includes for FileSystem {
    fn read(&mut self, path: &str) -> io::Result<Option<String>> {
        const ABSENT: [ErrorKind; 3] =
            [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::IsADirectory];
        match read_source(path) {
            Err(error) if ABSENT.contains(&error.kind()) => Ok(None),
            other => other.map(Some),
        }
    }
}
