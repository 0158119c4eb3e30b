//! Redirects a program's OpenCL calls to the driver, in each system's way.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::icd::Icd;

/// Makes oclair's driver the program's only one. The driver is unpacked into `scratch` if the cache is of
/// no use, as in a container whose user has no home.
pub fn to_driver(program: &mut Command, scratch: &Path) -> Result<()> {
    let mut to = |icd: Icd| {
        // With this set, the host library would bypass the redirection.
        program.env_remove("OCLAIR_LOADER");
        // Intel's SYCL runtime hides the platforms that it does not know, and the user's choice of device is not there.
        program.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
        program.env_remove("ONEAPI_DEVICE_SELECTOR").env_remove("SYCL_DEVICE_FILTER");
        configure_loaders(&icd, program);
        replace_loader(&icd, program)
    };
    Icd::cached().and_then(&mut to).or_else(|_| Icd::unpack(scratch).and_then(to))
}

/// Makes our driver the only one that an ICD loader finds.
#[cfg(unix)]
fn configure_loaders(icd: &Icd, program: &mut Command) {
    // With a last separator, since older loaders append the file's name without one.
    let vendors = icd.registration.with_file_name("");
    program.env("OCL_ICD_VENDORS", &vendors).env("OPENCL_VENDOR_PATH", &vendors);
    // Loaders add these libraries to the folder's, so naming ours here would list it twice.
    program.env_remove("OCL_ICD_FILENAMES");
}

/// Puts our driver first for a loader that the program brings along. The others are in the registry, and cannot
/// be hidden.
#[cfg(windows)]
fn configure_loaders(icd: &Icd, program: &mut Command) {
    program.env("OCL_ICD_FILENAMES", &icd.library);
}

/// Replaces only a loader that the system lacks. A real one has every entry point, with the symbol versions that
/// programs were linked against.
#[cfg(all(unix, not(target_vendor = "apple")))]
fn replace_loader(icd: &Icd, program: &mut Command) -> Result<()> {
    // SAFETY: loading an OpenCL loader has no effect until it is called.
    let is_missing = |name: &&str| unsafe { libloading::Library::new(*name) }.is_err();
    let missing = ["libOpenCL.so.1", "libOpenCL.so"].into_iter().filter(is_missing);
    let folders = missing.map(|name| icd.alias(&format!("as-{name}"), name));
    prepend_to_path(program, "LD_LIBRARY_PATH", folders.collect::<Result<_>>()?)
}

/// Apple's framework loads no other drivers, so ours takes its place.
#[cfg(target_vendor = "apple")]
fn replace_loader(icd: &Icd, program: &mut Command) -> Result<()> {
    // Programs link the first name, and often open the second.
    icd.alias("as-framework", "OpenCL.framework/Versions/A/OpenCL")?;
    let folder = icd.alias("as-framework", "OpenCL.framework/OpenCL")?;
    // Unlike the search path, this outlives the system's own shells and interpreters.
    program.env("OCLAIR_LOADER", &icd.library);
    prepend_to_path(program, "DYLD_FRAMEWORK_PATH", vec![folder])
}

/// The system's loader would list the other platforms too, and ignores variables for an administrator.
#[cfg(windows)]
fn replace_loader(icd: &Icd, program: &mut Command) -> Result<()> {
    use std::os::windows::ffi::OsStrExt;

    let folder = icd.alias("as-loader", "OpenCL.dll")?;
    let wide: Vec<u16> = folder.as_os_str().encode_wide().chain([0]).collect();
    // The processes that we start inherit this folder, and search it before the system's.
    // SAFETY: the text ends with a zero.
    if unsafe { windows_sys::Win32::System::LibraryLoader::SetDllDirectoryW(wide.as_ptr()) } == 0 {
        return Err(std::io::Error::last_os_error()).context("cannot add the driver to the search path");
    }
    program.env("OCLAIR_LOADER", folder.join("OpenCL.dll"));
    prepend_to_path(program, "PATH", vec![folder])
}

/// Puts folders at the front of a search path.
fn prepend_to_path(program: &mut Command, variable: &str, mut folders: Vec<PathBuf>) -> Result<()> {
    if !folders.is_empty() {
        // An empty path would add the current folder.
        let inherited = std::env::var_os(variable).filter(|path| !path.is_empty());
        folders.extend(inherited.iter().flat_map(std::env::split_paths));
        let path = std::env::join_paths(folders);
        program.env(variable, path.with_context(|| format!("cannot add the driver to {variable}"))?);
    }
    Ok(())
}
