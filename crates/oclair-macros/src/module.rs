//! The module that the macro expands to.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};

use crate::bundle::Bundle;
use crate::generic::ElementTrait;
use crate::input::Input;
use crate::instance::Instance;
use crate::names::Names;
use crate::types::{RustTypes, Scope};
use crate::{constants, method};

pub fn write(input: &Input, bundle: &Bundle, instances: &[Instance]) -> Result<TokenStream, String> {
    let Input { oclair, attributes, visibility, name, generic, strings, .. } = input;
    let taken: &[_] =
        if generic.is_some() { &["Kernels", "consts", "Element"] } else { &["Kernels", "consts"] };
    let (mut types, mut names) = (RustTypes::new(oclair, instances, taken), Names::default());
    let mut element_trait = generic.as_ref().map(ElementTrait::new);
    let (mut methods, mut expected) = (Vec::new(), vec![Vec::new(); instances.len()]);
    for (index, kernel) in kernel_names(instances).into_iter().enumerate() {
        let in_each = Vec::from_iter(instances.iter().map(|instance| {
            let found = instance.kernels().find(|found| found.kernel.name == kernel)?;
            Some((found, Scope { types: &found.module.types, element: instance.element }))
        }));
        methods.push(method::write(
            &names.claim(kernel),
            index,
            &in_each,
            &mut types,
            element_trait.as_mut(),
        )?);
        expected
            .iter_mut()
            .zip(in_each)
            .for_each(|(all, it)| all.push(method::expected(kernel, it, &mut types)));
    }
    let expected = Vec::from_iter(expected.iter().map(|kernels| quote!(&[#(#kernels),*])));
    let element_trait = element_trait.map(|it| it.write(&expected, &types));
    let element = generic.as_ref().map(|generic| &generic.name);
    let (kernels, loaders) =
        (kernels(input, element, &methods, &expected[0]), loaders(input, element, bundle));
    let (constants, warnings) = (constants::write(instances, &types), warnings(input, instances));
    let (records, file_triggers, string_triggers) =
        (types.definitions, bundle.rebuild_triggers(), &strings.rebuild_triggers);
    let doc = format!("The kernels of `{}`.", bundle.files[0].name);
    Ok(quote! {
        #(#attributes)*
        #[doc = ""]
        #[doc = #doc]
        #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::all, clippy::pedantic, clippy::undocumented_unsafe_blocks)]
        #visibility mod #name {
            #file_triggers #string_triggers #warnings #constants #records #element_trait #loaders #kernels
        }
    })
}

/// Each name once, in the order of the source.
fn kernel_names(instances: &[Instance]) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    instances
        .iter()
        .flat_map(Instance::kernels)
        .map(|found| &*found.kernel.name)
        .filter(|name| seen.insert(*name))
        .collect()
}

/// `expected` is for a module that is not generic.
fn kernels(
    input: &Input,
    element: Option<&Ident>,
    methods: &[TokenStream],
    expected: &TokenStream,
) -> TokenStream {
    let (oclair, bound) = (&input.oclair, element.map(|element| quote!(#element: Element)));
    let expected = element.map_or(expected.clone(), |element| quote!(<#element as Element>::KERNELS));
    quote! {
        /// The kernels, built for one device. Threads can share them, and clones are cheap.
        #[derive(Clone, Debug)]
        pub struct Kernels<#element> {
            loaded: #oclair::typed::Loaded,
            element: ::core::marker::PhantomData<fn(#element)>,
        }

        impl<#bound> Kernels<#element> {
            #(#methods)*
        }

        impl<#bound> ::core::ops::Deref for Kernels<#element> {
            type Target = #oclair::Program;

            fn deref(&self) -> &#oclair::Program {
                &self.loaded.program
            }
        }

        impl<#bound> #oclair::Built for Kernels<#element> {
            const KERNELS: &'static [#oclair::typed::ExpectedKernel] = #expected;

            fn from_program(program: #oclair::Program) -> #oclair::Result<Self> {
                let loaded = #oclair::typed::Loaded::new(program, <Self as #oclair::Built>::KERNELS)?;
                ::core::result::Result::Ok(Self { loaded, element: ::core::marker::PhantomData })
            }
        }
    }
}

fn loaders(input: &Input, element: Option<&Ident>, bundle: &Bundle) -> TokenStream {
    let Input { oclair, defines, options, .. } = input;
    let pair = |(name, text): (String, String)| quote!((#name, #text));
    let (files, headers) = (bundle.parts().map(pair), bundle.headers().map(pair));
    let defines = defines.iter().map(|(name, value)| quote!(.define(#name, #value)));
    let (text, bound) = (bundle.flatten(0), element.map(|element| quote!(#element: Element)));
    let mut source = quote!(#oclair::typed::source(#text, &[#(#files),*], &[#(#headers),*]) #(#defines)* #(.option(#options))*);
    if let Some((element, name)) = element.map(|element| (element, element.to_string())) {
        source = quote!(#oclair::typed::generic::<#element, _>(#source, #name));
    }
    quote! {
        /// The source, to add macros, options or a cache to before a device's `build_guarded` or `build`.
        pub fn source<#bound>() -> #oclair::Source<Kernels<#element>> {
            #source
        }

        /// Builds the kernels for a device, with checks that keep them to their arguments. A fault is an error of the
        /// next call that waits.
        pub fn load_guarded<#bound>(device: &#oclair::Device) -> #oclair::Result<Kernels<#element>> {
            device.build_guarded(source())
        }

        /// Builds the kernels for a device, without checks.
        ///
        /// # Safety
        /// This is a promise about every launch of these kernels: each stays in bounds, has no data race,
        /// writes only to what it is given by `&mut`, and keeps to a buffer's options. Test them on the virtual device.
        pub unsafe fn load<#bound>(device: &#oclair::Device) -> #oclair::Result<Kernels<#element>> {
            unsafe { device.build(source()) }
        }

        /// Builds the kernels for the virtual device, which reports a faulty one instead of crashing.
        pub fn load_virtual<#bound>(device: &#oclair::VirtualDevice) -> #oclair::Result<Kernels<#element>> {
            device.build(source())
        }
    }
}

/// On stable Rust, a macro can only warn by using something that is deprecated.
fn warnings(input: &Input, instances: &[Instance]) -> TokenStream {
    let (logs, mut seen) =
        (Vec::from_iter(instances.iter().map(|it| format!("\n{}", it.log))), BTreeSet::new());
    let each = logs
        .iter()
        .flat_map(|log| log.split("\nwarning: ").skip(1))
        .map(str::trim_end)
        .filter(|it| seen.insert(*it));
    let warn = |text: &str| {
        quote_spanned! {input.span()=>
            const _: () = {
                #[deprecated(note = #text)]
                const KERNEL_WARNING: () = ();
                KERNEL_WARNING
            };
        }
    };
    each.map(warn).collect()
}
