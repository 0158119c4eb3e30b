//! Keeping the paths of a project's file within its folder.

use std::path::{Component, Path};

/// The absolute path for `name`, which need not exist. `folder` is canonical.
pub(crate) fn resolve(folder: &Path, name: &str) -> Result<String, String> {
    let outside = || format!("`{name}` is not within {}", folder.display());
    let mut path = folder.to_path_buf();
    for component in Path::new(name).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = path.pop(),
            Component::Normal(part) => path.push(part),
            Component::RootDir | Component::Prefix(_) => return Err(outside()),
        }
        // Writing to a link that leads nowhere would create its target.
        if path.is_symlink() {
            path = path.canonicalize().map_err(|_| outside())?;
        }
    }
    let within = path.strip_prefix(folder).map_err(|_| outside())?;
    // Git runs what its own folder says.
    if within.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err(format!("`{name}` is one of Git's own files"));
    }
    path.into_os_string().into_string().map_err(|_| format!("the path of `{name}` is not UTF-8"))
}
