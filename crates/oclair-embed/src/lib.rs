//! Embeds a dependency's shared library in an executable.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! `cargo install` copies only executables, so the `oclair` command has to carry its driver. Stable Cargo builds
//! a dependency's `cdylib`, but tells no build script where, and a nested build would compile the engine a second
//! time. It does tell the compiler where that dependency's `rlib` is. The `cdylib` comes from the same run of the
//! compiler and lies beside it, and a macro runs inside the compiler, where it can read the command line.
//!
//! So the library is built once, with the executable's own profile and target. Cargo finishes it before it
//! compiles an executable, and compiles the executable again whenever it changes.

#![forbid(unsafe_code)]

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use proc_macro::TokenStream;

/// Takes the name of a dependency with `crate-type = ["cdylib", "rlib"]`, and gives `Some((bytes, hash))` of its
/// shared library, an `Option<(&[u8], u64)>`.
///
/// It gives `None` where no code is generated: under `cargo check`, rustdoc or an editor. Use it only in an
/// executable, since Cargo may start on a library while its dependencies are still being compiled.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let code = match rlib_of(&name.to_string()).map(|rlib| embed_sibling(&rlib)) {
        None => "None".to_owned(),
        Some(Ok(code)) => code,
        Some(Err(message)) => format!("compile_error!({message:?})"),
    };
    code.parse().expect("the generated code is made of whole tokens")
}

/// The path in the compiler's `--extern NAME=PATH`.
fn rlib_of(name: &str) -> Option<PathBuf> {
    std::env::args_os().find_map(|argument| {
        let path = argument.to_str()?.strip_prefix(name)?.strip_prefix('=')?;
        std::path::absolute(path).ok().filter(|_| path.ends_with(".rlib"))
    })
}

fn embed_sibling(rlib: &Path) -> Result<String, String> {
    let stem = rlib.file_stem().unwrap_or_default().to_string_lossy();
    let names =
        [format!("{stem}.so"), format!("{stem}.dylib"), format!("{}.dll", stem.trim_start_matches("lib"))];
    let path = names.iter().map(|name| rlib.with_file_name(name)).find(|path| path.exists());
    let path = path.ok_or_else(|| {
        format!(
            "Cargo built no shared library beside {}; on a target that links statically, as musl does, set \
             RUSTFLAGS=\"-C target-feature=-crt-static\"",
            rlib.display()
        )
    })?;
    let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(&bytes);
    Ok(format!("Some((include_bytes!({:?}), {}))", path.to_string_lossy(), hasher.finish()))
}
