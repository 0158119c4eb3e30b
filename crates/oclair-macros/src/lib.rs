//! Typed Rust bindings from OpenCL C source.
//!
//! This crate is internal to oclair and has no stable interface. Use it as `oclair::kernels!`.

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod branches;
mod bundle;
mod constants;
mod generic;
mod inline;
mod input;
mod instance;
mod lines;
mod method;
mod module;
mod names;
mod record;
mod strings;
mod types;

use std::path::PathBuf;

use oclair_clc::{BuildOptions, MacroOption};

use bundle::Bundle;
use input::Input;

/// Takes the path of the `oclair` crate and a `;`, and then what `oclair::kernels!` takes.
#[proc_macro]
pub fn kernels(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(input: Input) -> syn::Result<proc_macro2::TokenStream> {
    let fail = |message: String| syn::Error::new(input.span(), message);
    let mut options =
        BuildOptions::parse(&input.options.join(" ")).map_err(|error| fail(error.to_string()))?;
    let defines = input.defines.iter().cloned().map(|(name, value)| MacroOption::Define { name, value });
    options.macros.extend(defines);
    let folders = input.include_folders.iter().cloned().chain(options.include_dirs.drain(..)).collect();
    let root = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
    let bundle = Bundle::gather(&input.sources, root, folders, &options).map_err(fail)?;

    let instances =
        instance::compile_all(&bundle, &options, input.generic.as_ref()).map_err(|log| explain(&log));
    Ok(instances.and_then(|instances| module::write(&input, &bundle, &instances)).unwrap_or_else(|message| {
        let (error, rebuild_triggers) = (fail(message).into_compile_error(), bundle.rebuild_triggers());
        quote::quote!(#error #rebuild_triggers)
    }))
}

/// The first line follows the "error:" of rustc's own.
fn explain(log: &str) -> String {
    let log = log.trim_end();
    let message =
        log.strip_prefix("error: ").map_or_else(|| format!("the kernels do not build\n{log}"), String::from);
    let help =
        if log.contains("file not found") { "\nhelp: add its folder with `include(\"folder\")`" } else { "" };
    message + help
}
