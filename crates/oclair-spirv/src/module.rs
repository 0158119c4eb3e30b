//! A module, and the steps that translate it.

use std::collections::BTreeMap;

use oclair_ir::{self as ir, Linkage};
use spirv::{Decoration, Op};

use crate::binary;
use crate::error::{Error, invalid};
use crate::index::Index;
use crate::reader::{Options, Reader};

/// A SPIR-V module for OpenCL that divides into instructions and functions.
#[derive(Clone, Debug)]
pub struct Module {
    words: Vec<u32>,
    constant_sizes: BTreeMap<u32, usize>,
}

impl Module {
    /// Checks the header, the models and the layout. The instructions are checked by [`Self::translate`].
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let words = binary::words(bytes)?;
        let index = Index::new(&words)?;
        let sizes = index.specialisation_constants.iter().filter_map(|it| {
            let ty = index.definition(it.get(0)?).ok()?;
            let size = if ty.op()? == Op::TypeBool { 1 } else { ty.get(1)? as usize / 8 };
            Some((index.decoration(it.get(1)?, Decoration::SpecId)?, size))
        });
        let constant_sizes = sizes.filter(|&(_, size)| size <= size_of::<u64>()).collect();
        Ok(Self { words, constant_sizes })
    }

    /// The bytes in the specialisation constant that has this `SpecId`. A `bool` has one.
    pub fn specialisation_constant_size(&self, id: u32) -> Option<usize> {
        self.constant_sizes.get(&id).copied()
    }

    /// Gives a verified unit, which is still to be linked. `read_source` gives the text of a file that the debug
    /// information names, if there is such a file.
    pub fn translate(
        &self,
        options: Options<'_>,
        read_source: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Result<ir::Module, Error> {
        let index = Index::new(&self.words)?;
        let mut reader = Reader::new(&index, options);
        reader.add_kernels()?;
        let is_exported = |id| matches!(reader.linkage(id).1, Linkage::Exported | Linkage::Inline);
        let variables: Vec<_> = index.variables.iter().copied().filter(|&id| is_exported(id)).collect();
        let functions: Vec<_> =
            index.functions.iter().map(|it| it.id).filter(|&id| is_exported(id)).collect();
        variables.into_iter().try_for_each(|id| reader.constant(id).map(drop))?;
        functions.into_iter().try_for_each(|id| reader.function(id).map(drop))?;
        while let Some(id) = reader.pending_functions.pop() {
            reader.translate_function(id)?;
        }
        reader.initialise_globals()?;
        let mut module = reader.module;
        reader.places.finish(&mut module, read_source)?;
        // The verifier has the rules on types and dominance that the translation does not check itself.
        ir::verify(&module).map_err(|error| invalid!("in {}, {}", error.place, error.problem))?;
        Ok(module)
    }
}
