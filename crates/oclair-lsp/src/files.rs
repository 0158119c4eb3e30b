//! URIs and paths, and noticing that a file has changed.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The path of a `file:` URI. Any other, such as that of an untitled document, gives a relative path of one step.
pub fn path_of(uri: &Uri) -> PathBuf {
    let Some(rest) = uri.0.strip_prefix("file:") else { return uri.0.replace(['/', '\\'], "_").into() };
    let local = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).filter(|it| it.starts_with('/'));
    let decoded = percent_decode_str(local.unwrap_or(rest));
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(decoded.collect()).into();
    #[cfg(not(unix))]
    return decoded.decode_utf8_lossy()[usize::from(local.is_some())..].into();
}

/// The URI of an absolute path.
pub fn uri_of(path: &Path) -> Uri {
    let path =
        if path.components().any(|step| step == Component::ParentDir) { &identity(path) } else { path };
    let bytes = if cfg!(windows) {
        format!("/{}", path.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/")).into_bytes()
    } else {
        path.as_os_str().as_encoded_bytes().into()
    };
    Uri(format!("file://{}", percent_encode(&bytes, ESCAPED)))
}

/// What all the paths of one file have in common, even before it is first saved.
pub fn identity(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
}

/// The text of a file. A half-written `#include` may name a pipe or a device, which might never end.
pub fn read(path: &Path) -> std::io::Result<Option<String>> {
    path.is_file().then(|| oclair_clc::files::read_source(path)).transpose()
}

/// Files that something was made from. Polling them works with every editor.
#[derive(Default)]
pub struct Watched(Vec<(PathBuf, Option<(SystemTime, u64)>)>);

impl Watched {
    /// Adds a file that is about to be read. It need not exist.
    pub fn add(&mut self, path: &Path) {
        self.0.push((path.into(), stamp(path)));
    }

    pub fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, known)| stamp(path) != *known)
    }
}

/// When a file was last written, and its size.
pub fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
