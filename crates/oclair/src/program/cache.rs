//! Built binaries and tuning results on disk.
//!
//! A file is the key in full, a checksum, and the binary. So neither a collision of file names nor a damaged
//! file can bring a wrong binary to the driver.

use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::DeviceInfo;

const FORMAT: &str = "oclair cache 1";

pub(crate) fn default_folder() -> Option<PathBuf> {
    std::env::var_os("OCLAIR_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

pub(crate) struct CacheEntry {
    folder: PathBuf,
    key: Vec<u8>,
}

impl CacheEntry {
    pub fn new(folder: &Path, device: &DeviceInfo, options: &str, text: &str) -> Self {
        let DeviceInfo { name, platform, .. } = device;
        // Untrimmed, since a last space tells that `oclair run --on` needs binaries of its own.
        let driver_version = device.query(opencl_sys::CL_DRIVER_VERSION).unwrap_or_default();
        let driver_version = String::from_utf8_lossy(&driver_version);
        let build = platform.ask(opencl_sys::CL_PLATFORM_VERSION).unwrap_or_default().text();
        let key = format!(
            "{FORMAT}\n{:?}\n{}\n{text}",
            [&platform.name, &build, name, driver_version.trim_end_matches('\0'), options],
            text.len()
        );
        Self { folder: folder.into(), key: key.into() }
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let bytes = std::fs::read(self.path()).ok()?;
        let (sum, binary) = bytes.strip_prefix(self.key.as_slice())?.split_first_chunk()?;
        (u64::from_le_bytes(*sum) == checksum(binary)).then(|| binary.into())
    }

    /// A failure is ignored: it only makes the next run slower.
    pub fn store(&self, binary: &[u8]) {
        let _ = self.write(binary);
    }

    /// Other processes see either the whole file or none.
    fn write(&self, binary: &[u8]) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let draft = self.folder.join(format!("{:016x}.tmp", RandomState::new().hash_one(std::process::id())));
        let contents = [&self.key, &checksum(binary).to_le_bytes()[..], binary].concat();
        let written = std::fs::File::create_new(&draft)?.write_all(&contents);
        written
            .and_then(|()| std::fs::rename(&draft, self.path()))
            .inspect_err(|_| _ = std::fs::remove_file(&draft))
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{:016x}.bin", checksum(&self.key)))
    }
}

/// A new version of Rust may hash differently, which only costs one build.
fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
