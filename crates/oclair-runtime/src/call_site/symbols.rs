//! Tells the client's frames from those of the driver, the loader and wrappers.

#![cfg_attr(not(feature = "host-places"), allow(dead_code))]

use std::path::PathBuf;

use super::stack::Module;

/// The starts of the file names of the driver's library, of loaders and of the C and C++ libraries.
const SYSTEM_MODULES: &[&str] = &[
    "liboclair",
    "libOpenCL",
    "OpenCL",
    "libc.",
    "libc-",
    "libpthread",
    "libstdc++",
    "libc++",
    "libsystem_",
    "libdyld",
    "libffi",
    "ld-",
];

/// Rust crates that only pass a call on.
const WRAPPER_CRATES: &[&str] = &[
    "oclair",
    "oclair_api",
    "oclair_driver",
    "oclair_icd",
    "oclair_layer",
    "oclair_runtime",
    "backtrace",
    "opencl3",
    "cl3",
    "ocl",
    "ocl_core",
];

/// Parts of the paths of headers that only pass a call on.
const WRAPPER_HEADERS: &[&str] =
    &["/opencl.hpp", "/cl2.hpp", "/cl.hpp", "/boost/compute/", "/include/c++/", "/rustc/", "/rustlib/"];

/// The same by namespace, as the Itanium C++ ABI spells `cl`, `boost::compute` and `std`.
const WRAPPER_NAMESPACES: &[&str] = &["2cl", "5boost7compute", "St"];

/// A call, which may have been inlined.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub module: Option<PathBuf>,
    pub function: Option<String>,
    pub line: Option<(PathBuf, u32)>,
}

/// The innermost frame that is the client's own.
pub(super) fn client_frame(return_addresses: &[usize]) -> Option<Frame> {
    // On this thread, since it may hold the dynamic linker's lock.
    let own = Module::containing(client_frame as *const () as usize);
    let addresses = return_addresses.iter().filter(|&&address| address != 0);
    let calls = Vec::from_iter(addresses.map(|&address| (address, Module::containing(address - 1))));
    let client_frame = |(address, module): &(usize, Option<Module>)| {
        let name = module.as_ref().and_then(|module| module.path.file_name()?.to_str()).unwrap_or_default();
        if SYSTEM_MODULES.iter().any(|start| name.starts_with(start)) {
            return None;
        }
        let frame = match resolve(*address) {
            // In a stripped executable that has the driver linked in, there is no telling whose an address is.
            frames if frames.is_empty() && *module != own => {
                let function = module.as_ref().map(|module| format!("+{:#x}", address - 1 - module.base));
                Frame { function, ..Frame::default() }
            }
            frames => frames.into_iter().flatten().next()?,
        };
        Some(Frame { module: module.as_ref().map(Module::file), ..frame })
    };
    // The client's thread may have too small a stack for reading debug information.
    oclair_clc::on_deep_stack(|| calls.iter().find_map(client_frame)).ok()?
}

/// The calls at an address, innermost first. Those in wrappers are `None`.
#[cfg(feature = "host-places")]
fn resolve(return_address: usize) -> Vec<Option<Frame>> {
    let mut frames = Vec::new();
    backtrace::resolve(return_address as _, |symbol| {
        let function = symbol.name().map(|name| format!("{name:#}"));
        let line = symbol.filename().map(PathBuf::from).zip(symbol.lineno().filter(|&line| line > 0));
        let mangled = symbol.name().and_then(|name| name.as_str());
        let is_wrapper = match &line {
            Some((file, _)) => is_wrapper_file(&file.to_string_lossy().replace('\\', "/")),
            None => mangled.is_some_and(is_cpp_wrapper) || function.as_deref().is_some_and(is_rust_wrapper),
        };
        frames.push((!is_wrapper).then_some(Frame { module: None, function, line }));
    });
    frames
}

#[cfg(not(feature = "host-places"))]
fn resolve(_: usize) -> Vec<Option<Frame>> {
    Vec::new()
}

fn is_wrapper_file(path: &str) -> bool {
    let package = path.rsplit_once("/src/").and_then(|(package, _)| package.rsplit('/').next());
    let is_version = |it: &str| it.starts_with(|it: char| it.is_ascii_digit());
    let name = package.map(|it| it.split('-').take_while(|it| !is_version(it)).collect::<Vec<_>>().join("_"));
    WRAPPER_HEADERS.iter().any(|part| path.contains(part))
        || path.ends_with(".rs") && name.is_some_and(|name| WRAPPER_CRATES.contains(&name.as_str()))
}

fn is_cpp_wrapper(mangled: &str) -> bool {
    let path = mangled.strip_prefix("_Z").unwrap_or_default().trim_start_matches(['Z', 'N', 'K']);
    WRAPPER_NAMESPACES.iter().any(|namespace| path.starts_with(namespace))
}

fn is_rust_wrapper(name: &str) -> bool {
    // In `<T as a::Trait>::method`, the trait tells whose it is.
    let package = name.split_once("::").and_then(|(start, _)| start.rsplit(['<', '&', ' ', '*']).next());
    let is_wrapper =
        |package| WRAPPER_CRATES.contains(&package) || matches!(package, "std" | "core" | "alloc");
    name.starts_with("__rust") || package.is_some_and(is_wrapper)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_are_told_from_the_clients_own_code() {
        for (path, expected) in [
            ("/usr/include/CL/opencl.hpp", true),
            ("/home/a/.cargo/registry/src/index/ocl-core-0.11.5/src/functions.rs", true),
            ("/a/crates/oclair/src/buffer/mod.rs", true),
            ("/rustc/59807616e/library/core/src/ops/function.rs", true),
            ("/a/core/src/lib.rs", false),
            ("/a/ocl/src/main.c", false),
            ("/a/crates/oclair-course/src/add.rs", false),
        ] {
            assert_eq!(is_wrapper_file(path), expected, "{path}");
        }
        assert!(["opencl3::kernel::run", "<T as oclair::Element>::read"].into_iter().all(is_rust_wrapper));
        assert!(!["main", "<app::Job as core::ops::Drop>::drop"].into_iter().any(is_rust_wrapper));
        assert!(
            is_cpp_wrapper("_ZNK2cl12CommandQueue6finishEv") && !is_cpp_wrapper("_ZN3app2goEN2cl6BufferE")
        );
    }
}
