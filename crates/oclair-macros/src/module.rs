//! The module that the macro expands to.

use std::collections::BTreeMap;

use oclair_ir::Module;
use proc_macro2::TokenStream;
use quote::quote;

use crate::bundle::Bundle;
use crate::input::Input;
use crate::method::{self, Method};
use crate::names::Names;
use crate::types::RustTypes;

pub fn write(input: &Input, bundle: &Bundle, module: &Module) -> TokenStream {
    let Input { oclair, attributes, visibility, name, .. } = input;
    let (mut types, mut names) = (RustTypes::new(oclair, &module.types), Names::default());
    let (mut methods, mut loads, mut named) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, kernel) in module.kernels.iter().enumerate() {
        let Method { definition, expected, named_types } =
            method::write(&names.claim(&kernel.name), index, kernel, &module.sources, &mut types);
        let c_name = &kernel.name;
        methods.push(definition);
        loads.push(quote!(#oclair::typed::kernel(&program, #c_name, &[#(#expected),*])?));
        named.extend(named_types);
    }
    let (count, records, rebuild_triggers) = (methods.len(), types.definitions, bundle.rebuild_triggers());
    let (c_types, rust_types, loaders) = (named.keys(), named.values(), loaders(input, bundle));
    let doc = format!("The kernels of `{}`.", bundle.files[0].name);
    quote! {
        #(#attributes)*
        #[doc = ""]
        #[doc = #doc]
        #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::all, clippy::pedantic, clippy::undocumented_unsafe_blocks)]
        #visibility mod #name {
            #rebuild_triggers
            #records
            #loaders

            /// The kernels, built for one device. Threads can share them, and clones are cheap.
            #[derive(Clone, Debug)]
            pub struct Kernels {
                program: #oclair::Program,
                kernels: [#oclair::Kernel; #count],
            }

            impl Kernels {
                #(#methods)*
            }

            impl ::core::ops::Deref for Kernels {
                type Target = #oclair::Program;

                fn deref(&self) -> &#oclair::Program {
                    &self.program
                }
            }

            impl #oclair::Built for Kernels {
                const TYPES: &'static [(&'static ::core::primitive::str, #oclair::ElementType)] =
                    &[#((#c_types, <#rust_types as #oclair::Element>::TYPE)),*];

                fn from_program(program: #oclair::Program) -> #oclair::Result<Self> {
                    ::core::result::Result::Ok(Self { kernels: [#(#loads),*], program })
                }
            }
        }
    }
}

fn loaders(input: &Input, bundle: &Bundle) -> TokenStream {
    let Input { oclair, defines, options, .. } = input;
    let pair = |(name, text): (String, String)| quote!((#name, #text));
    let (files, headers) = (bundle.parts().map(pair), bundle.headers().map(pair));
    let defines = defines.iter().map(|(name, value)| quote!(.define(#name, #value)));
    let text = bundle.flatten(0);
    quote! {
        /// The source, to add macros, options or a cache to before a device's `build`.
        pub fn source() -> #oclair::Source<Kernels> {
            #oclair::typed::source(#text, &[#(#files),*], &[#(#headers),*]) #(#defines)* #(.option(#options))*
        }

        /// Builds the kernels for a device.
        ///
        /// # Safety
        /// This is a promise about every launch of these kernels: each stays in bounds, has no data race,
        /// writes only to what it is given by `&mut`, and keeps to a buffer's options. Test them on the virtual device.
        pub unsafe fn load(device: &#oclair::Device) -> #oclair::Result<Kernels> {
            unsafe { device.build(source()) }
        }

        /// Builds the kernels for the virtual device, which reports a faulty one instead of crashing.
        pub fn load_virtual(device: &#oclair::VirtualDevice) -> #oclair::Result<Kernels> {
            device.build(source())
        }
    }
}
