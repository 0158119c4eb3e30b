//! Finds the vendor's driver, and puts the hooks in its dispatch table.
//!
//! Every loader makes every call through the table that the call's object points to. So the client holds the vendor's
//! own objects, the calls without a hook never come near us, and no loader needs to know about layers.

use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use libloading::Library;
use oclair_runtime::call_site::file_containing;
use oclair_runtime::output::warn;
use oclair_runtime::reporter::{Reporter, summary};
use oclair_runtime::settings::{Settings, VendorDevice};
use opencl_sys::*;

use crate::hooks;
use crate::vendor::{self, Any, Functions, Handle, NO_FUNCTIONS, Table};

/// The vendor's functions with our hooks, if this process runs under `oclair run --on`. The first call loads the driver.
pub fn functions() -> Option<&'static Functions> {
    static HOOKED: OnceLock<Table> = OnceLock::new();
    let wanted = Settings::global().real.found.as_ref()?;
    let table = HOOKED.get_or_init(|| {
        Table(install(wanted).unwrap_or_else(|cause| {
            warn(format_args!("cannot use the driver {}: {cause:#}", wanted.library.display()));
            let mut without_platform = NO_FUNCTIONS.0;
            hooks::patch(&mut without_platform);
            without_platform
        }))
    });
    Some(&table.0)
}

fn install(wanted: &VendorDevice) -> Result<Functions> {
    let platform = find_platform(wanted)?;
    let table = vendor::table_of(platform);
    // Before the driver is adopted, so that a failure leaves no platform to run unchecked on.
    let protection = region::query(table)?.protection() | region::Protection::WRITE;
    // SAFETY: more rights break nothing. The pages stay writable, since the table may end before the last of them.
    unsafe { region::protect(table, vendor::table_size(platform), protection) }
        .context("its table cannot be changed")?;
    vendor::adopt(platform);
    let mut hooked = *vendor::functions();
    hooks::patch(&mut hooked);
    // SAFETY: the table has so many bytes. No client has an object yet through which to read it.
    unsafe { table.cast::<u8>().copy_from((&raw const hooked).cast(), vendor::table_size(platform)) };
    Reporter::global();
    summary::used(Default::default());
    Ok(hooked)
}

/// Where another process finds a device, given its platform and its place in that.
///
/// # Safety
/// An ICD loader gave `platform`.
pub unsafe fn locate(platform: Any, position: usize) -> Result<VendorDevice> {
    anyhow::ensure!(cfg!(target_os = "linux"), "that works only on Linux");
    // SAFETY: the caller's promise. Every version's table has these entries.
    let (platform, query, unhooked) = unsafe {
        let table = vendor::table_of(Handle::new(platform));
        (Handle::new(platform), (*table).clGetPlatformInfo, (*table).clGetMemObjectInfo)
    };
    let library = unhooked.and_then(|function| file_containing(function as usize));
    let library = library.context("its driver is in no library")?;
    // A bare name is for the dynamic linker to find, but a path must hold in any folder.
    let library = if library.is_file() { std::path::absolute(library)? } else { library };
    let found = VendorDevice { library, platform: platform.text(query, CL_PLATFORM_NAME), position };
    find_platform(&found).with_context(|| found.library.display().to_string())?;
    Ok(found)
}

pub(crate) fn find_platform(wanted: &VendorDevice) -> Result<Handle> {
    type Lookup = unsafe extern "C" fn(*const c_char) -> Any;
    type List = unsafe extern "C" fn(cl_uint, *mut Any, *mut cl_uint) -> cl_int;
    const LIST: &CStr = c"clIcdGetPlatformIDsKHR";
    // SAFETY: a loader has loaded this library for the command, and `cl_khr_icd` gives the functions these types.
    unsafe {
        // Drivers do not survive being unloaded.
        let library = ManuallyDrop::new(Library::new(&wanted.library)?);
        let lookup = library.get::<Lookup>("clGetExtensionFunctionAddress")?;
        let list =
            std::mem::transmute::<Any, Option<List>>(lookup(LIST.as_ptr())).context("it is not an ICD")?;
        let mut count = 0;
        vendor::check("clIcdGetPlatformIDsKHR", list(0, null_mut(), &mut count))?;
        let mut platforms = vec![Handle::NULL; count as usize];
        vendor::check("clIcdGetPlatformIDsKHR", list(count, platforms.as_mut_ptr().cast(), null_mut()))?;
        let name = |platform: Handle| {
            platform.text((*vendor::table_of(platform)).clGetPlatformInfo, CL_PLATFORM_NAME)
        };
        let found = platforms.into_iter().find(|&platform| name(platform) == wanted.platform);
        found.with_context(|| format!("it has no platform `{}`", wanted.platform))
    }
}
