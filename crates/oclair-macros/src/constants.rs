//! The source's constants as Rust's.

use oclair_clc::NamedConstant;
use oclair_ir::{Scalar, eval};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::instance::Instance;
use crate::names::Names;
use crate::types::RustTypes;

/// The module `consts`. It leaves out what depends on the element type.
pub fn write(instances: &[Instance], types: &RustTypes) -> TokenStream {
    let is_common =
        |constant: &&NamedConstant| instances[1..].iter().all(|other| other.constants.contains(constant));
    let mut names = Names::default();
    let items = instances[0].constants.iter().filter(is_common).map(|constant| {
        let (name, (ty, value)) = (names.claim(&constant.name), type_and_value(constant, types));
        let doc = format!("`{}`, as it was when the crate was built.", constant.name);
        quote!(#[doc = #doc] pub const #name: #ty = #value;)
    });
    quote! {
        /// The source's enumerators, its `constant` numbers and tables, and its macros that are numbers.
        #[allow(non_upper_case_globals)]
        pub mod consts { #(#items)* }
    }
}

/// A vector is an array of its components.
fn type_and_value(constant: &NamedConstant, types: &RustTypes) -> (TokenStream, TokenStream) {
    let &NamedConstant { scalar, width, ref lengths, ref components, .. } = constant;
    let mut ty = if scalar == Scalar::Bool { quote!(::core::primitive::bool) } else { types.scalar(scalar) };
    let number = |&bits: &u64| match scalar {
        Scalar::Bool => {
            if bits == 0 {
                quote!(false)
            } else {
                quote!(true)
            }
        }
        _ if scalar.is_float() => {
            let bits = Literal::i128_unsuffixed(eval::integer_value(scalar.to_unsigned(), bits));
            quote!(#ty::from_bits(#bits))
        }
        _ => {
            let value = Literal::i128_unsuffixed(eval::integer_value(scalar, bits));
            quote!(#value)
        }
    };
    let mut values = Vec::from_iter(components.iter().map(number));
    for length in lengths.iter().copied().chain((width > 1).then_some(width.into())).rev() {
        values = values.chunks(length as usize).map(|row| quote!([#(#row),*])).collect();
        let length = Literal::u64_unsuffixed(length);
        ty = quote!([#ty; #length]);
    }
    (ty, quote!(#(#values)*))
}
