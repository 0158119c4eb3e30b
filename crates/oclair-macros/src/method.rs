//! The method for one kernel.

use oclair_ir::{Access, AddressSpace, Kernel, KernelParameter, Sources, Type, TypeId};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::names::Names;
use crate::types::RustTypes;

pub struct Method {
    pub definition: TokenStream,
    /// An `oclair::typed::Expected` for each parameter.
    pub expected: Vec<TokenStream>,
    /// The names that the parameters' types have in the source, with their Rust types.
    pub named_types: Vec<(String, TokenStream)>,
}

/// How Rust passes one parameter.
struct RustParameter {
    ty: TokenStream,
    /// Makes an `Arg` of it.
    arg: TokenStream,
    /// The variant of `ParameterKind`.
    kind: TokenStream,
    /// What it holds or points to, unless that is a handle.
    element: Option<TypeId>,
}

/// `index` is the kernel's place in the `kernels` field.
pub fn write(
    name: &Ident,
    index: usize,
    kernel: &Kernel,
    sources: &Sources,
    types: &mut RustTypes,
) -> Method {
    let (oclair, mut names) = (types.oclair, Names::default());
    let parameter_names: Vec<_> =
        kernel.parameters.iter().map(|parameter| names.claim(&parameter.name)).collect();
    let launch = names.claim("launch");
    let (mut parameters, mut args, mut generics) = (Vec::new(), Vec::new(), Vec::new());
    let (mut expected, mut named_types) = (Vec::new(), Vec::new());
    for (parameter, name) in kernel.parameters.iter().zip(&parameter_names) {
        let RustParameter { ty, arg, kind, element } = rust_parameter(parameter, name, &mut generics, types);
        let built_in = match element.and_then(|element| types.built_in_name(element)) {
            Some(name) => quote!(::core::option::Option::Some(#name)),
            None => quote!(::core::option::Option::None),
        };
        expected.push(quote!((#oclair::ParameterKind::#kind, #built_in)));
        named_types.extend(element.and_then(|element| named_type(parameter, element, types)));
        parameters.push(quote!(#name: #ty));
        args.push(arg);
    }
    let doc = format!(
        "Enqueues this kernel, without waiting for it.\n\n`````c\n{}\n`````",
        doc_comment(kernel, sources)
    );
    let definition = quote! {
        #[doc = #doc]
        #[inline]
        pub fn #name<'launch, #(#generics: #oclair::Element),*>(
            &self,
            #launch: impl ::core::convert::Into<#oclair::Launch<'launch>>,
            #(#parameters),*
        ) -> #oclair::Result<()> {
            let #launch = #launch.into();
            unsafe { #oclair::typed::launch(&self.kernels[#index], #launch, &[#(#args),*]) }
        }
    };
    Method { definition, expected, named_types }
}

fn rust_parameter(
    parameter: &KernelParameter,
    name: &Ident,
    generics: &mut Vec<Ident>,
    types: &mut RustTypes,
) -> RustParameter {
    let oclair = types.oclair;
    let converted = quote!(#oclair::Arg::from(#name));
    let (ty, arg, kind, element) = match types.types[parameter.ty] {
        Type::Pointer { pointee, space } => {
            let known = (!types.is_opaque(pointee)).then_some(pointee);
            let element = known.map_or_else(|| any_element(generics), |known| types.of(known));
            let input =
                (quote!(&impl #oclair::Input<#element>), quote!(#oclair::Arg::input::<#element>(#name)));
            let output = (
                quote!(&mut impl #oclair::Output<#element>),
                quote!(#oclair::Arg::output::<#element>(#name)),
            );
            let ((ty, arg), kind) = match space {
                AddressSpace::Local => ((quote!(#oclair::Local<#element>), converted), quote!(Local)),
                AddressSpace::Constant => (input, quote!(Constant)),
                _ => (if parameter.is_const { input } else { output }, quote!(Global)),
            };
            (ty, arg, kind, known)
        }
        Type::Image(shape, access) => {
            let (shape, mutable) = (
                format_ident!("{}", format!("{shape:?}")),
                (access != Access::ReadOnly).then(|| quote!(mut)),
            );
            (quote!(&#mutable #oclair::image::Image<#oclair::image::#shape>), converted, quote!(Image), None)
        }
        Type::Sampler => (quote!(&#oclair::image::Sampler), converted, quote!(Sampler), None),
        _ => (types.of(parameter.ty), quote!(#oclair::Arg::value(&#name)), quote!(Value), Some(parameter.ty)),
    };
    RustParameter { ty, arg, kind, element }
}

fn any_element(generics: &mut Vec<Ident>) -> TokenStream {
    let name = generics.push_mut(format_ident!("AnyElement{}", generics.len()));
    quote!(#name)
}

/// A typedef or a struct, which the device's compiler has to be asked about. Other spellings cannot be put
/// into a declaration as they are.
fn named_type(
    parameter: &KernelParameter,
    element: TypeId,
    types: &mut RustTypes,
) -> Option<(String, TokenStream)> {
    let spelled = &parameter.type_name;
    let name = if element == parameter.ty { spelled } else { spelled.strip_suffix('*')? }.trim();
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == ' ');
    let is_whole = !matches!(name, "struct" | "union" | "enum");
    (is_plain && is_whole && types.built_in_name(element).as_deref() != Some(name))
        .then(|| (name.into(), types.of(element)))
}

/// The comment above a kernel, and its declaration.
fn doc_comment(kernel: &Kernel, sources: &Sources) -> String {
    let (file, start) = (&sources[kernel.span.file], kernel.span.start as usize);
    let definition = file.text.get(start..kernel.span.end as usize).unwrap_or_default();
    let before = file.text.get(..start).unwrap_or_default().trim_end_matches([' ', '\t']);
    let is_comment = |line: &&str| line.starts_with("//") || line.starts_with("/*") || line.starts_with('*');
    let mut lines: Vec<_> = before.lines().rev().map(str::trim).take_while(is_comment).collect();
    lines.reverse();
    lines.extend(definition.split('{').next().unwrap_or_default().trim().lines());
    lines.join("\n")
}
