//! The driver library that the command carries, and how programs are led to it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

/// The library's bytes and their hash.
static EMBEDDED: Option<(&[u8], u64)> = oclair_embed::shared_library!(oclair_icd);

/// The names under which programs ask for the OpenCL loader.
#[cfg(unix)]
const LOADER_NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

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
        Self::unpack(&cache.join("oclair").join(format!(
            "{}-{:016x}",
            env!("CARGO_PKG_VERSION"),
            embedded()?.1
        )))
    }

    /// Unpacks into `folder`.
    pub fn unpack(folder: &Path) -> Result<Self> {
        let icd = Self::at(folder, &folder.join("vendors"))?;
        icd.write().map(|()| icd)
    }

    /// Writes both files, unless they are right already.
    pub fn write(&self) -> Result<()> {
        replace(&self.library, embedded()?.0)?;
        replace(&self.registration, &[self.library.as_os_str().as_encoded_bytes(), b"\n"].concat())
    }

    /// Makes this the program's only platform, whichever loader it has.
    #[cfg(unix)]
    pub fn capture(&self, program: &mut Command) -> Result<()> {
        // With a last separator, since older loaders append the file's name without one.
        let vendors = self.registration.with_file_name("");
        program.env("OCL_ICD_VENDORS", &vendors).env("OPENCL_VENDOR_PATH", &vendors);
        // Loaders add these libraries to the folder's, so naming ours here would list it twice.
        program.env_remove("OCL_ICD_FILENAMES");
        program.envs(self.library_path()?.map(|path| ("LD_LIBRARY_PATH", path)));
        Ok(())
    }

    /// Puts this ahead of the program's other platforms, which are in the registry and cannot be hidden.
    #[cfg(not(unix))]
    pub fn capture(&self, program: &mut Command) -> Result<()> {
        program.env("OCL_ICD_FILENAMES", &self.library);
        Ok(())
    }

    /// A search path on which the library stands in for a loader that the system lacks. A real loader is left in
    /// place: it has every entry point, with the symbol versions that programs were linked against.
    #[cfg(unix)]
    fn library_path(&self) -> Result<Option<std::ffi::OsString>> {
        // SAFETY: loading an OpenCL loader has no effect until it is called.
        let is_missing = |name: &&str| unsafe { libloading::Library::new(*name) }.is_err();
        let links = LOADER_NAMES.into_iter().filter(is_missing).map(|name| self.folder_with_link(name));
        let links = links.collect::<Result<Vec<_>>>()?;
        if links.is_empty() {
            return Ok(None);
        }
        let inherited = std::env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
        let folders = links.into_iter().chain(inherited.iter().flat_map(std::env::split_paths));
        std::env::join_paths(folders).map(Some).context("cannot add the driver to LD_LIBRARY_PATH")
    }

    #[cfg(unix)]
    fn folder_with_link(&self, name: &str) -> Result<PathBuf> {
        let folder = self.library.with_file_name(format!("as-{name}"));
        let link = folder.join(name);
        let target = Path::new("..").join(self.library.file_name().unwrap_or_default());
        match std::fs::create_dir_all(&folder).and_then(|()| std::os::unix::fs::symlink(target, &link)) {
            Err(error) if !link.exists() => Err(error).context(format!("cannot create {}", link.display())),
            _ => Ok(folder),
        }
    }
}

/// Gives a file its contents in one step, so that no other process loads half of it, and one that has the old
/// file mapped keeps that.
fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == contents) {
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
    write().with_context(|| format!("cannot write {}", path.display()))
}
