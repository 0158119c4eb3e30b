//! The driver library that the command carries, and its copies on disk.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The library's bytes and their hash.
static EMBEDDED: Option<(&[u8], u64)> = oclair_embed::shared_library!(oclair_icd);

fn embedded() -> Result<(&'static [u8], u64)> {
    EMBEDDED
        .context("this oclair was built without its driver; build it with `cargo build` or `cargo install`")
}

/// The library on disk, with the `.icd` file that names it.
pub struct Icd {
    pub library: PathBuf,
    pub registration: PathBuf,
}

impl Icd {
    /// Where the two files belong, given their folders.
    pub fn at(libraries: &Path, vendors: &Path) -> Result<Self> {
        let library = libraries.join(format!("{DLL_PREFIX}oclair_icd{DLL_SUFFIX}"));
        Ok(Self {
            library: std::path::absolute(library)?,
            registration: std::path::absolute(vendors.join("oclair.icd"))?,
        })
    }

    /// Unpacks into the user's cache. Each build has a folder of its own there.
    pub fn cached() -> Result<Self> {
        let cache = dirs::cache_dir().context("there is no cache folder; set HOME or XDG_CACHE_HOME")?;
        let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), embedded()?.1);
        Self::unpack(&cache.join("oclair").join(build))
    }

    /// Unpacks into `folder`, and makes sure that the library loads from there. A loader passes over one that does
    /// not in silence, as on a file system that is mounted `noexec`.
    pub fn unpack(folder: &Path) -> Result<Self> {
        let icd = Self::at(folder, &folder.join("vendors"))?;
        icd.write()?;
        // SAFETY: the library is ours, and does nothing until it is called.
        unsafe { libloading::Library::new(&icd.library) }.context("the unpacked driver does not load")?;
        Ok(icd)
    }

    /// Writes both files, unless they are right already.
    pub fn write(&self) -> Result<()> {
        replace(&self.library, embedded()?.0)?;
        replace(&self.registration, &[self.library.as_os_str().as_encoded_bytes(), b"\n"].concat())
    }

    /// Offers the library as `name` in a folder beside it, and gives that folder.
    pub fn alias(&self, folder: &str, name: &str) -> Result<PathBuf> {
        let folder = self.library.with_file_name(folder);
        let alias = folder.join(name);
        #[cfg(unix)]
        {
            let way_up: PathBuf = Path::new(name).iter().map(|_| "..").collect();
            let target = way_up.join(self.library.file_name().unwrap_or_default());
            let made = std::fs::create_dir_all(alias.parent().unwrap_or(&folder))
                .and_then(|()| std::os::unix::fs::symlink(&target, &alias));
            if !std::fs::read_link(&alias).is_ok_and(|found| found == target) {
                made.with_context(|| format!("cannot create {}", alias.display()))?;
            }
        }
        // Windows reserves links for administrators.
        #[cfg(windows)]
        replace(&alias, embedded()?.0)?;
        Ok(folder)
    }
}

/// Gives a file its contents in one step, so that no other process loads half of it, and one that has the old
/// file mapped keeps that.
fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let is_right = || std::fs::read(path).is_ok_and(|old| old == contents);
    if is_right() {
        return Ok(());
    }
    let write = || {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(contents)?;
        #[cfg(unix)]
        file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    match write() {
        // Another command was quicker, and Windows does not replace a library that is in use.
        Err(_) if is_right() => Ok(()),
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}
