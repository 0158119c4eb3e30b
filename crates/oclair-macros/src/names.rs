//! Rust identifiers for OpenCL C's names.

use std::collections::HashSet;

use proc_macro2::{Ident, Span};

/// Not keywords to `syn`, but unusable or confusing as the name of a type or a variable.
const RESERVED: [&str; 6] = ["gen", "try", "None", "Some", "Ok", "Err"];

/// One namespace.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// `name`, with as many `_` after it as make it legal and unique.
    pub fn claim(&mut self, name: &str) -> Ident {
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.is_empty() {
            name = "unnamed".into();
        }
        while syn::parse_str::<Ident>(&name).is_err()
            || RESERVED.contains(&&*name)
            || !self.0.insert(name.clone())
        {
            name.push('_');
        }
        Ident::new(&name, Span::call_site())
    }
}
