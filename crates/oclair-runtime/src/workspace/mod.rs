//! The working folder: paths from it, and the files in it that programs were read from.

#[cfg(feature = "host-places")]
mod excerpts;

use std::path::{Path, PathBuf};

#[cfg(feature = "host-places")]
pub use self::excerpts::find_excerpts;

/// The folder that `oclair run` was started in, or else this process's. Its links are resolved.
pub(crate) fn root() -> PathBuf {
    // Not through `Settings::global`, which would repeat the command's complaints about other variables.
    let given = crate::settings::Key::WorkingFolder.variable().read();
    Path::new(given.as_deref().unwrap_or(".".as_ref())).canonicalize().unwrap_or_default()
}

/// What findings call a file: its path from the root, if it lies there.
pub fn name_of(path: &Path) -> String {
    name_from(&root(), path)
}

fn name_from(root: &Path, path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into()
}

/// What a code-scanning service calls a file that a finding names: its path from the top of the repository.
pub(crate) fn name_in_repository(name: &str) -> String {
    let root = root();
    let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root);
    Some(root.join(name)).filter(|path| path.exists()).map_or(name.into(), |path| name_from(top, &path))
}
