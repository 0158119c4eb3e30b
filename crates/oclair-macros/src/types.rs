//! The Rust type for each type that a kernel takes.

use std::collections::{HashMap, HashSet};

use oclair_ir::{RecordId, Scalar, Type, TypeId, Types, ValueType};
use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};

use crate::instance::Instance;
use crate::names::Names;
use crate::record;

pub struct RustTypes<'a> {
    pub oclair: &'a TokenTree,
    names: Names,
    /// By their [`identity`].
    records: HashMap<String, Ident>,
    /// The names of the structs that depend on the element type.
    varying: HashSet<&'a Option<String>>,
    /// The structs that have been needed so far.
    pub definitions: TokenStream,
}

/// The types of a module, which was compiled for this element type.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub types: &'a Types,
    pub element: Option<Scalar>,
}

impl<'a> RustTypes<'a> {
    /// `taken` has the names of the module's other items.
    pub fn new(oclair: &'a TokenTree, instances: &'a [Instance], taken: &[&str]) -> Self {
        let mut names = Names::default();
        taken.iter().for_each(|name| drop(names.claim(name)));
        let records = |instance: &'a Instance| {
            let types = &instance.modules[0].types;
            HashSet::<_>::from_iter(
                types.records.iter().map(|(id, record)| (&record.name, identity(types, id))),
            )
        };
        let all = Vec::from_iter(instances.iter().map(records));
        let varying =
            all.iter().flat_map(|one| one.symmetric_difference(&all[0])).map(|(name, _)| *name).collect();
        Self { oclair, names, records: HashMap::new(), varying, definitions: TokenStream::new() }
    }

    pub fn scalar(&self, scalar: Scalar) -> TokenStream {
        let (oclair, name) = (self.oclair, format_ident!("{}", rust_name(scalar)));
        if scalar == Scalar::Half { quote!(#oclair::f16) } else { quote!(::core::primitive::#name) }
    }

    /// A type with the same size and alignment, for which any bytes are a value.
    pub fn of(&mut self, scope: Scope, ty: TypeId) -> TokenStream {
        let oclair = self.oclair;
        match scope.types[ty] {
            Type::Numeric(scalar, 1) => self.scalar(scalar),
            Type::Numeric(scalar, width) => {
                let name = ValueType::Numeric(scalar, width).to_string();
                let alias = format_ident!("{}{}", name[..1].to_uppercase(), name[1..]);
                quote!(#oclair::vector::#alias)
            }
            Type::Array { element, length } => {
                let (element, length) = (self.of(scope, element), Literal::u64_unsuffixed(length));
                quote!([#element; #length])
            }
            Type::Record(record) => {
                let name = self.record(scope, record);
                quote!(#name)
            }
            Type::Void => self.scalar(Scalar::UChar),
            Type::Sampler => self.scalar(Scalar::UInt),
            Type::Pointer { .. } | Type::Image(..) | Type::Event => self.scalar(Scalar::ULong),
        }
    }

    fn record(&mut self, scope: Scope, id: RecordId) -> Ident {
        let (record, identity) = (&scope.types.records[id], identity(scope.types, id));
        if let Some(name) = self.records.get(&identity) {
            return name.clone();
        }
        let element = scope.element.filter(|_| self.varying.contains(&record.name));
        let suffix = element.map(|element| format!("_{}", rust_name(element))).unwrap_or_default();
        let name = self.names.claim(&format!("{}{suffix}", record.name.as_deref().unwrap_or("Unnamed")));
        self.records.insert(identity, name.clone());
        let definition = record::write(&name, record, scope, self);
        self.definitions.extend(definition);
        name
    }
}

/// Whether nothing is known of a type, so that a pointer to it takes any buffer.
pub fn is_opaque(types: &Types, ty: TypeId) -> bool {
    types[ty] == Type::Void || types.layout(ty).size == 0
}

/// Whether its Rust type is the same type, and not just one of the same size.
pub fn is_exact(types: &Types, ty: TypeId) -> bool {
    match types[ty] {
        Type::Numeric(scalar, _) => scalar != Scalar::Bool,
        Type::Array { element, .. } => is_exact(types, element),
        other => matches!(other, Type::Record(_)),
    }
}

/// What a record has in common with the same one in another compilation.
fn identity(types: &Types, id: RecordId) -> String {
    let record = &types.records[id];
    let member = |member: &oclair_ir::Member| {
        let mut inner = member.ty;
        while let Type::Array { element, .. } = types[inner] {
            inner = element;
        }
        let inner =
            if let Type::Record(inner) = types[inner] { identity(types, inner) } else { String::new() };
        format!("{:?} {} {} ({inner})", member.name, member.offset, types.name(member.ty))
    };
    let is_twin = |(other, it): &(RecordId, &oclair_ir::Record)| other.index() < id.index() && *it == record;
    let (members, twins) =
        (Vec::from_iter(record.members.iter().map(member)), types.records.iter().filter(is_twin).count());
    format!("{:?} {twins} {} {:?} {}", record.name, record.is_union, record.layout, members.join(", "))
}

fn rust_name(scalar: Scalar) -> String {
    let letter = match scalar {
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed() => 'i',
        _ => 'u',
    };
    format!("{letter}{}", scalar.bits())
}

/// The scalar that Rust calls `name`.
pub fn scalar_named(name: &str) -> Option<Scalar> {
    use Scalar::*;
    [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
        .into_iter()
        .find(|&it| rust_name(it) == name)
}
