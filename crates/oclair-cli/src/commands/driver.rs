//! `oclair driver`

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::icd::Icd;
use crate::output;

const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// Not the cache: root's is closed to other users, and a cache may be emptied.
const SYSTEM_LIBRARIES: &str = "/usr/local/lib";

#[derive(Args)]
pub struct Driver {
    /// Register the driver, so that every OpenCL program sees the virtual device beside the others
    #[arg(long, group = "change")]
    install: bool,
    /// Remove what --install wrote
    #[arg(long, group = "change")]
    uninstall: bool,
    /// The loader's folder of .icd files [default: $OCL_ICD_VENDORS, or else /etc/OpenCL/vendors]
    #[arg(long, value_name = "DIR", requires = "change")]
    vendors: Option<PathBuf>,
}

impl Driver {
    pub fn execute(self) -> Result<ExitCode> {
        let shown = if self.install {
            let icd = self.installed()?;
            icd.write()
                .context("cannot install the driver (run as root, or choose a folder with --vendors)")?;
            output::to_stderr(format_args!("registered in {}\n", icd.registration.display()));
            icd.library
        } else if self.uninstall {
            let icd = self.installed()?;
            remove(&icd.registration).and_then(|()| remove(&icd.library))?;
            return Ok(ExitCode::SUCCESS);
        } else {
            Icd::cached()?.library
        };
        output::to_stdout(|out| out.write_all(&[shown.as_os_str().as_encoded_bytes(), b"\n"].concat()))?;
        Ok(ExitCode::SUCCESS)
    }

    fn installed(&self) -> Result<Icd> {
        let from_loader = || {
            let folders = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(std::env::var_os);
            // The first may name a library or an `.icd` file instead.
            folders
                .map(PathBuf::from)
                .find(|path| path.is_dir() || path.is_absolute() && path.extension().is_none())
        };
        match self.vendors.clone().or_else(from_loader) {
            Some(folder) => Icd::at(&folder, &folder),
            None if cfg!(windows) => bail!(
                "Windows keeps its drivers in the registry: add the path that `oclair driver` prints to \
                 HKLM\\SOFTWARE\\Khronos\\OpenCL\\Vendors, as the name of a DWORD of 0"
            ),
            None => Icd::at(Path::new(SYSTEM_LIBRARIES), Path::new(SYSTEM_VENDORS)),
        }
    }
}

fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}
