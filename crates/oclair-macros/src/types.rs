//! The Rust type for each type that a kernel takes.

use std::collections::HashMap;

use oclair_ir::{RecordId, Scalar, Type, TypeId, Types, ValueType};
use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};

use crate::names::Names;
use crate::record;

pub struct RustTypes<'a> {
    pub oclair: &'a TokenTree,
    pub types: &'a Types,
    names: Names,
    records: HashMap<RecordId, Ident>,
    /// The structs that have been needed so far.
    pub definitions: TokenStream,
}

impl<'a> RustTypes<'a> {
    pub fn new(oclair: &'a TokenTree, types: &'a Types) -> Self {
        let mut names = Names::default();
        names.claim("Kernels");
        Self { oclair, types, names, records: HashMap::new(), definitions: TokenStream::new() }
    }

    /// Whether nothing is known of a type, so that a pointer to it takes any buffer.
    pub fn is_opaque(&self, ty: TypeId) -> bool {
        self.types[ty] == Type::Void || self.types.layout(ty).size == 0
    }

    /// The name of a scalar or a vector that the host has too.
    pub fn built_in_name(&self, ty: TypeId) -> Option<String> {
        match self.types[ty] {
            Type::Numeric(scalar, width) if scalar != Scalar::Bool => {
                Some(ValueType::Numeric(scalar, width).to_string())
            }
            _ => None,
        }
    }

    /// A type with the same size and alignment, for which any bytes are a value.
    pub fn of(&mut self, ty: TypeId) -> TokenStream {
        let oclair = self.oclair;
        match self.types[ty] {
            Type::Numeric(Scalar::Half, 1) => quote!(#oclair::f16),
            Type::Numeric(scalar, 1) => primitive(scalar),
            Type::Numeric(scalar, width) => {
                let name = ValueType::Numeric(scalar, width).to_string();
                let alias = format_ident!("{}{}", name[..1].to_uppercase(), name[1..]);
                quote!(#oclair::vector::#alias)
            }
            Type::Array { element, length } => {
                let (element, length) = (self.of(element), Literal::u64_unsuffixed(length));
                quote!([#element; #length])
            }
            Type::Record(record) => {
                let name = self.record(record);
                quote!(#name)
            }
            Type::Void => primitive(Scalar::UChar),
            Type::Sampler => primitive(Scalar::UInt),
            Type::Pointer { .. } | Type::Image(..) | Type::Event => primitive(Scalar::ULong),
        }
    }

    fn record(&mut self, id: RecordId) -> Ident {
        if let Some(name) = self.records.get(&id) {
            return name.clone();
        }
        let record = &self.types.records[id];
        let name = self.names.claim(record.name.as_deref().unwrap_or("Unnamed"));
        self.records.insert(id, name.clone());
        let definition = record::write(&name, record, self);
        self.definitions.extend(definition);
        name
    }
}

fn primitive(scalar: Scalar) -> TokenStream {
    let letter = match scalar {
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed() => 'i',
        _ => 'u',
    };
    let name = format_ident!("{letter}{}", scalar.bits());
    quote!(::core::primitive::#name)
}
