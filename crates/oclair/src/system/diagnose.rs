//! Why a device that ought to be there is not.

use std::ffi::OsStr;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{loader, system};
use crate::Error;

pub(super) const INSTALL_A_DRIVER: &str = if cfg!(windows) {
    "install the current graphics driver from NVIDIA, AMD or Intel, each of which includes OpenCL"
} else if cfg!(target_vendor = "apple") {
    "OpenCL is part of macOS, for the GPUs that the system supports; update the system"
} else if cfg!(target_os = "android") {
    "name `libOpenCL.so` under `uses-native-library` in the app's manifest; not every phone has it"
} else {
    "install a driver: NVIDIA's own (`nvidia-opencl-icd`), `rocm-opencl-icd` or `mesa-opencl-icd` for AMD, \
     `intel-opencl-icd` for Intel, or `pocl-opencl-icd` for any CPU"
};

/// A fault in the machine's OpenCL set-up. It displays with its remedy.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What sort of fault it is.
    pub kind: ProblemKind,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

/// What sort of fault a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// The OpenCL loader is not installed.
    NoLoader,
    /// No ICD file tells the loader of a driver.
    NoDriver,
    /// An ICD file names a library that does not load.
    MissingLibrary,
    /// This user may not open a GPU's device file.
    NoPermission,
    /// A driver has no device.
    EmptyPlatform,
    /// A driver fails when asked about itself.
    BrokenDriver,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message, self.remedy)
    }
}

impl Problem {
    fn new(kind: ProblemKind, message: String, remedy: &str) -> Self {
        Self { kind, message, remedy: remedy.into() }
    }

    pub(super) fn no_loader(tried: &[String]) -> Self {
        let message = format!("there is no OpenCL loader: tried {}", tried.join(", "));
        let remedy = if cfg!(target_os = "linux") {
            "install `ocl-icd-libopencl1` (or `ocl-icd`), or give its path in OCLAIR_LOADER"
        } else {
            INSTALL_A_DRIVER
        };
        Self::new(ProblemKind::NoLoader, message, remedy)
    }

    pub(super) fn empty_platform(name: &str) -> Self {
        let remedy = "check that its hardware is present and its kernel module is loaded";
        Self::new(ProblemKind::EmptyPlatform, format!("the platform {name} has no device"), remedy)
    }

    pub(super) fn broken_driver(who: &str, error: &Error) -> Self {
        Self::new(ProblemKind::BrokenDriver, format!("{who} was skipped: {error}"), "reinstall its driver")
    }
}

/// Looks for faults in the machine's OpenCL set-up. A healthy machine has none.
pub fn diagnose() -> Vec<Problem> {
    let mut problems = system().problems.clone();
    if cfg!(target_os = "linux") {
        problems.extend(driver_problems());
        problems.extend(permission_problems());
    }
    problems
}

fn driver_problems() -> Vec<Problem> {
    let place = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(std::env::var_os);
    let place = PathBuf::from(
        place.into_iter().find(|name| !name.is_empty()).unwrap_or("/etc/OpenCL/vendors".into()),
    );
    let is_icd = |path: &PathBuf| path.extension() == Some(OsStr::new("icd"));
    let files: Vec<_> = entries(&place).into_iter().chain([place.clone()]).filter(is_icd).collect();
    let has_driver =
        system().only_virtual_is_loaded || system().platforms.iter().any(|one| !one.is_virtual());
    if files.is_empty() && !has_driver {
        let message = format!("no ICD file in {} names a driver", place.display());
        return vec![Problem::new(ProblemKind::NoDriver, message, INSTALL_A_DRIVER)];
    }
    files.iter().filter(|file| file.exists()).filter_map(|file| library_problem(file)).collect()
}

fn library_problem(file: &Path) -> Option<Problem> {
    let text = std::fs::read_to_string(file).map_err(|error| error.to_string());
    let reason = text.and_then(|name| loader::open_library(name.trim().as_ref())).err()?;
    let message = format!("the driver that {} names does not load ({reason})", file.display());
    Some(Problem::new(ProblemKind::MissingLibrary, message, "reinstall that driver, or delete the file"))
}

fn permission_problems() -> impl Iterator<Item = Problem> {
    let is_render_node = |path: &PathBuf| path.to_string_lossy().contains("renderD");
    let render_nodes = entries(Path::new("/dev/dri")).into_iter().filter(is_render_node);
    render_nodes.chain(["/dev/kfd", "/dev/nvidiactl"].map(PathBuf::from)).filter_map(|path| {
        let error = std::fs::File::options().read(true).write(true).open(&path).err()?;
        let remedy = "join its group (`sudo usermod -aG render,video $USER`) and log in again";
        let message = format!("this user may not open {}", path.display());
        (error.kind() == ErrorKind::PermissionDenied)
            .then(|| Problem::new(ProblemKind::NoPermission, message, remedy))
    })
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
