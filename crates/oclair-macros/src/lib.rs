//! Typed Rust bindings from OpenCL C source.
//!
//! This crate is internal to oclair and has no stable interface. Use it as `oclair::kernels!`.

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod bundle;
mod inline;
mod input;
mod lines;
mod method;
mod module;
mod names;
mod record;
mod types;

use std::collections::BTreeMap;
use std::path::PathBuf;

use oclair_clc::{BuildOptions, MacroOption, Target};

use bundle::Bundle;
use input::Input;

/// Takes the path of the `oclair` crate and a `;`, and then what `oclair::kernels!` takes.
#[proc_macro]
pub fn kernels(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(input: Input) -> syn::Result<proc_macro2::TokenStream> {
    let fail = |message: String| syn::Error::new(input.source.span(), message);
    let mut options =
        BuildOptions::parse(&input.options.join(" ")).map_err(|error| fail(error.to_string()))?;
    let defines = input.defines.iter().cloned().map(|(name, value)| MacroOption::Define { name, value });
    options.macros.extend(defines);
    let folders = input.include_folders.iter().cloned().chain(options.include_dirs.drain(..)).collect();
    let root = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
    let bundle = Bundle::gather(&input.source, root, folders, &options).map_err(fail)?;

    let main = &bundle.files[0];
    let built = oclair_clc::build(
        &main.name,
        &main.text,
        &options,
        &Target::default(),
        &mut BTreeMap::from_iter(bundle.parts()),
    );
    let Some(module) = built.module else {
        // The first line follows the "error:" of rustc's own.
        let log = built.log.trim_end();
        let mut message = log
            .strip_prefix("error: ")
            .map_or_else(|| format!("the kernels do not build\n{log}"), String::from);
        if log.contains("file not found") {
            message += "\nhelp: add its folder with `include(\"folder\")`";
        }
        let (error, rebuild_triggers) = (fail(message).into_compile_error(), bundle.rebuild_triggers());
        return Ok(quote::quote!(#error #rebuild_triggers));
    };
    Ok(module::write(&input, &bundle, &module))
}
