//! The method for one kernel.

use oclair_ir::{Access, AddressSpace, ImageShape, Kernel, KernelParameter, Sources, Type, TypeId};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::generic::{ElementTrait, Variant};
use crate::instance::Found;
use crate::names::Names;
use crate::types::{RustTypes, Scope, is_exact, is_opaque};

/// How Rust passes a parameter, whatever its element.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Value,
    Local,
    Constant,
    Global { is_written: bool },
    Image { shape: ImageShape, is_written: bool },
    Sampler,
}

/// How a parameter is passed, and what it holds or points to unless that is a handle or may be anything.
fn classify(parameter: &KernelParameter, scope: Scope) -> (Passing, Option<TypeId>) {
    match scope.types[parameter.ty] {
        Type::Pointer { pointee, space } => {
            let passing = match space {
                AddressSpace::Local => Passing::Local,
                AddressSpace::Constant => Passing::Constant,
                _ => Passing::Global { is_written: !parameter.is_const },
            };
            (passing, (!is_opaque(scope.types, pointee)).then_some(pointee))
        }
        Type::Image(shape, access) => {
            (Passing::Image { shape, is_written: access != Access::ReadOnly }, None)
        }
        Type::Sampler => (Passing::Sampler, None),
        _ => (Passing::Value, Some(parameter.ty)),
    }
}

/// A kernel in one instance.
pub type InInstance<'a> = Option<(Found<'a>, Scope<'a>)>;

/// The `oclair::typed::ExpectedKernel` for a kernel in one instance.
pub fn expected(name: &str, kernel: InInstance, types: &mut RustTypes) -> TokenStream {
    let (oclair, some, none) =
        (types.oclair, quote!(::core::option::Option::Some), quote!(::core::option::Option::None));
    let parameters = kernel.map_or(none.clone(), |(found, scope)| {
        let each = found.kernel.parameters.iter().map(|parameter| {
            let ((passing, element), mut type_name) = (classify(parameter, scope), parameter.type_name.clone());
            let (kind, is_written) = match passing {
                Passing::Value => (quote!(Value), false),
                Passing::Local => (quote!(Local), true),
                Passing::Constant => (quote!(Constant), false),
                Passing::Global { is_written } => (quote!(Global), is_written),
                Passing::Image { shape, is_written } => {
                    type_name = shape.to_string();
                    (quote!(Image), is_written)
                }
                Passing::Sampler => (quote!(Sampler), false),
            };
            let element = match element.map(|ty| (types.of(scope, ty), is_exact(scope.types, ty))) {
                Some((rust, true)) => quote!(#some(<#rust as #oclair::Element>::TYPE)),
                Some((rust, false)) => quote!(#some(#oclair::ElementType::record::<#rust>(&[]))),
                None => none.clone(),
            };
            quote!(#oclair::typed::ExpectedParameter {
                kind: #oclair::ParameterKind::#kind, type_name: #type_name, is_written: #is_written, element: #element
            })
        });
        quote!(#some(&[#(#each),*]))
    });
    let is_guessed = kernel.is_some_and(|(found, _)| found.is_guessed);
    quote!(#oclair::typed::ExpectedKernel { name: #name, parameters: #parameters, is_guessed: #is_guessed })
}

/// `index` is the kernel's place among the expected ones, and `kernels` has it in each instance.
pub fn write(
    name: &Ident,
    index: usize,
    kernels: &[InInstance],
    types: &mut RustTypes,
    mut element_trait: Option<&mut ElementTrait>,
) -> Result<TokenStream, String> {
    let Some(&(Found { module, kernel, .. }, scope)) = kernels.iter().flatten().next() else {
        return Ok(quote!());
    };
    let shape = |(found, scope): &(Found, Scope)| {
        Vec::from_iter(
            found
                .kernel
                .parameters
                .iter()
                .map(|it| classify(it, *scope))
                .map(|(passing, it)| (passing, it.is_some())),
        )
    };
    let shapes = Vec::from_iter(kernels.iter().flatten().map(shape));
    if shapes.iter().any(|shape| *shape != shapes[0]) {
        return Err(format!(
            "the parameters of kernel `{}` must be of the same kinds for each element type",
            kernel.name
        ));
    }
    let (oclair, mut names) = (types.oclair, Names::default());
    let parameter_names =
        Vec::from_iter(kernel.parameters.iter().map(|parameter| names.claim(&parameter.name)));
    let (launch, mut generics, mut parameters, mut args) =
        (names.claim("launch"), Vec::new(), Vec::new(), Vec::new());
    for (position, (parameter, name)) in kernel.parameters.iter().zip(&parameter_names).enumerate() {
        let (passing, element) = classify(parameter, scope);
        let element = match (element, &mut element_trait) {
            (None, _) if matches!(passing, Passing::Image { .. } | Passing::Sampler) => quote!(),
            (None, _) => any_element(&mut generics),
            (Some(element), None) => types.of(scope, element),
            (Some(_), Some(element_trait)) => {
                let variants = Vec::from_iter(kernels.iter().map(|&kernel| variant(kernel, position, types)));
                element_trait.unify(&variants, &format!("{}_{}", kernel.name, parameter.name), types)
            }
        };
        let (ty, arg) = rust_parameter(passing, name, &element, types);
        parameters.push(quote!(#name: #ty));
        args.push(arg);
    }
    let doc = format!(
        "Enqueues this kernel, without waiting for it.\n\n`````c\n{}\n`````",
        doc_comment(kernel, &module.sources)
    );
    Ok(quote! {
        #[doc = #doc]
        #[inline]
        pub fn #name<'launch, #(#generics: #oclair::Element),*>(
            &self,
            #launch: impl ::core::convert::Into<#oclair::Launch<'launch>>,
            #(#parameters),*
        ) -> #oclair::Result<()> {
            let #launch = #launch.into();
            unsafe { self.loaded.launch(#index, #launch, &[#(#args),*]) }
        }
    })
}

fn variant<'a>(kernel: InInstance<'a>, position: usize, types: &mut RustTypes) -> Option<Variant<'a>> {
    let (found, scope) = kernel?;
    let parameter = &found.kernel.parameters[position];
    let element = classify(parameter, scope).1?;
    Some(Variant { ty: scope.types[element], rust: types.of(scope, element), name: &parameter.type_name })
}

/// A parameter's type, and what makes an `Arg` of it.
fn rust_parameter(
    passing: Passing,
    name: &Ident,
    element: &TokenStream,
    types: &RustTypes,
) -> (TokenStream, TokenStream) {
    let oclair = types.oclair;
    let converted = quote!(#oclair::Arg::from(#name));
    match passing {
        Passing::Value => (element.clone(), quote!(#oclair::Arg::value(&#name))),
        Passing::Local => (quote!(#oclair::Local<#element>), converted),
        Passing::Constant | Passing::Global { is_written: false } => {
            (quote!(&impl #oclair::Input<#element>), quote!(#oclair::Arg::input::<#element>(#name)))
        }
        Passing::Global { is_written: true } => {
            (quote!(&mut impl #oclair::Output<#element>), quote!(#oclair::Arg::output::<#element>(#name)))
        }
        Passing::Image { shape, is_written } => {
            let (shape, mutable) =
                (format_ident!("{}", format!("{shape:?}")), is_written.then(|| quote!(mut)));
            (quote!(&#mutable #oclair::image::Image<#oclair::image::#shape>), converted)
        }
        Passing::Sampler => (quote!(&#oclair::image::Sampler), converted),
    }
}

fn any_element(generics: &mut Vec<Ident>) -> TokenStream {
    let name = generics.push_mut(format_ident!("AnyElement{}", generics.len()));
    quote!(#name)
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
