//! Source files on disk, for the compiler's callers. The compiler itself uses nothing here.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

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

/// The file that the compiler knows by `name`. Names are text, in which the bytes of a path that are not UTF-8 have
/// become U+FFFD. It is an error if several files have the name.
pub fn locate(name: &str) -> io::Result<PathBuf> {
    if !name.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(name.into());
    }
    let mut paths = vec![PathBuf::new()];
    for step in Path::new(name).iter().map(|step| step.to_string_lossy()) {
        if !step.contains(char::REPLACEMENT_CHARACTER) {
            paths.iter_mut().for_each(|path| path.push(&*step));
            continue;
        }
        let children = |folder: &PathBuf| {
            let names = folder.join(".").read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
            Vec::from_iter(names.filter(|it| it.to_string_lossy() == step).map(|it| folder.join(it)))
        };
        paths = paths.iter().flat_map(children).collect();
    }
    paths.retain(|path| path.exists());
    if paths.len() > 1 {
        return Err(io::Error::other("several paths differ from it only in bytes that are not UTF-8"));
    }
    Ok(paths.pop().unwrap_or_else(|| name.into()))
}

/// Supplies includes from disk. Relative paths start at the current directory.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileSystem;

impl Includes for FileSystem {
    fn read(&mut self, path: &str) -> io::Result<Option<String>> {
        const ABSENT: [ErrorKind; 3] =
            [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::IsADirectory];
        match read_source(locate(path)?) {
            Err(error) if ABSENT.contains(&error.kind()) => Ok(None),
            other => other.map(Some),
        }
    }
}
