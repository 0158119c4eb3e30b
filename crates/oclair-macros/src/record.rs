//! A Rust struct with the layout of an OpenCL C struct or union.

use oclair_ir::Record;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use crate::names::Names;
use crate::types::{RustTypes, Scope, is_exact};

struct Field<'a> {
    name: Ident,
    c_name: Option<&'a str>,
    ty: TokenStream,
    is_exact: bool,
    offset: usize,
    size: usize,
    doc: String,
}

pub fn write(name: &Ident, record: &Record, scope: Scope, types: &mut RustTypes) -> TokenStream {
    let (oclair, ir, mut names) = (types.oclair, scope.types, Names::default());
    let fields: Vec<_> = record
        .members
        .iter()
        .map(|member| Field {
            name: names.claim(member.name.as_deref().unwrap_or_default()),
            c_name: member.name.as_deref(),
            ty: types.of(scope, member.ty),
            is_exact: is_exact(ir, member.ty),
            offset: member.offset as usize,
            size: ir.layout(member.ty).size as usize,
            doc: format!("`{}`, at byte {}.", ir.name(member.ty), member.offset),
        })
        .collect();
    let is_natural = record.members.iter().all(|member| {
        let align = ir.layout(member.ty).align;
        member.offset % align == 0 && align <= record.layout.align
    });
    let size = record.layout.size as usize;
    let Representation { body, methods, call } = if is_natural && !record.is_union {
        with_fields(&fields, size, names, oclair)
    } else {
        with_accessors(&fields, size, names, oclair)
    };
    let align = Literal::u64_unsuffixed(record.layout.align);
    let doc = format!("An OpenCL C {} of {size} bytes.", if record.is_union { "union" } else { "struct" });
    let traits = traits(name, &fields, &call, oclair);
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy)]
        #[repr(C, align(#align))]
        pub struct #name { #body }

        impl #name { #methods }

        // The fields cover every byte, so with this there is no hidden padding, and the type is `Pod`.
        const _: () = ::core::assert!(::core::mem::size_of::<#name>() == #size);
        #traits
    }
}

struct Representation {
    body: TokenStream,
    methods: TokenStream,
    /// What follows a member's name to read it.
    call: TokenStream,
}

fn with_fields(
    fields: &[Field],
    size: usize,
    mut names: Names,
    oclair: &impl quote::ToTokens,
) -> Representation {
    let (mut body, mut end) = (TokenStream::new(), 0);
    let mut pad = |bytes: usize| {
        let name = names.claim("_padding");
        (bytes > 0).then(|| quote!(#[doc(hidden)] pub #name: [::core::primitive::u8; #bytes],))
    };
    for Field { name, ty, offset, size, doc, .. } in fields {
        let padding = pad(offset - end);
        body.extend(quote!(#padding #[doc = #doc] pub #name: #ty,));
        end = offset + size;
    }
    body.extend(pad(size - end));
    let (names, types): (Vec<_>, Vec<_>) = fields.iter().map(|field| (&field.name, &field.ty)).unzip();
    let methods = quote! {
        /// A value with these members, and zeros between them.
        pub fn new(#(#names: #types),*) -> Self {
            Self { #(#names,)* ..#oclair::typed::bytemuck::Zeroable::zeroed() }
        }
    };
    Representation { body, methods, call: quote!() }
}

/// Members that overlap or are misaligned cannot be safe fields.
fn with_accessors(
    fields: &[Field],
    size: usize,
    mut names: Names,
    oclair: &impl quote::ToTokens,
) -> Representation {
    let accessors = fields.iter().map(|Field { name, ty, offset, size, doc, .. }| {
        let (setter, bytemuck) = (names.claim(&format!("set_{name}")), quote!(#oclair::typed::bytemuck));
        quote! {
            #[doc = #doc]
            pub fn #name(&self) -> #ty {
                #bytemuck::pod_read_unaligned(&self.bytes[#offset..][..#size])
            }

            #[doc = #doc]
            pub fn #setter(&mut self, value: #ty) {
                self.bytes[#offset..][..#size].copy_from_slice(#bytemuck::bytes_of(&value));
            }
        }
    });
    Representation {
        body: quote!(bytes: [::core::primitive::u8; #size]),
        methods: accessors.collect(),
        call: quote!(()),
    }
}

/// Comparing and printing leave the padding out, since a device may put anything there.
fn traits(name: &Ident, fields: &[Field], call: &TokenStream, oclair: &impl quote::ToTokens) -> TokenStream {
    let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
    let members = fields.iter().filter(|field| field.size > 0).filter_map(
        |Field { c_name, ty, is_exact, offset, .. }| {
            let make = if *is_exact { quote!(of) } else { quote!(new) };
            c_name.map(|c_name| quote!(#oclair::Member::#make::<#ty>(#c_name, #offset)))
        },
    );
    quote! {
        unsafe impl #oclair::typed::bytemuck::Zeroable for #name {}
        unsafe impl #oclair::typed::bytemuck::Pod for #name {}

        impl #oclair::Element for #name {
            const TYPE: #oclair::ElementType = #oclair::ElementType::record::<Self>(&[#(#members),*]);
        }

        impl ::core::default::Default for #name {
            fn default() -> Self {
                #oclair::typed::bytemuck::Zeroable::zeroed()
            }
        }

        impl ::core::cmp::PartialEq for #name {
            fn eq(&self, other: &Self) -> ::core::primitive::bool {
                true #(&& self.#names #call == other.#names #call)*
            }
        }

        impl ::core::fmt::Debug for #name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(::core::stringify!(#name))#(.field(::core::stringify!(#names), &self.#names #call))*.finish()
            }
        }
    }
}
