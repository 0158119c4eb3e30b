//! The state that all parts of a translation share.

pub mod constants;
pub mod types;

use std::collections::BTreeMap;
use std::path::Path;

use oclair_ir::{self as ir, FileId, Linkage, Span};
use rustc_hash::FxHashMap;
use spirv::LinkageType;

use self::constants::Constants;
use self::types::TypeTable;
use crate::binary::Id;
use crate::debug::{self, DebugTypes, Declaration, Entry};
use crate::error::{Result, unsupported};
use crate::index::{Index, Line, Provenance};
use crate::places::Places;

/// The bits for each specialisation constant that is not to have its default, by its `SpecId`.
pub type Specialisations = BTreeMap<u32, u64>;

/// How to translate a module.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// What findings call the module where it has no lines.
    pub name: &'a str,
    /// Files under this folder are named relative to it.
    pub working_folder: &'a Path,
    /// The values of its specialisation constants.
    pub specialisations: &'a Specialisations,
    /// `-cl-denorms-are-zero`.
    pub flushes_denormals: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_groups: bool,
}

/// How deeply types and constants may nest. It bounds the stack, and ends a cycle.
const MAX_DEPTH: usize = 200;

pub struct Reader<'m> {
    pub index: &'m Index<'m>,
    pub options: Options<'m>,
    pub module: ir::Module,
    pub places: Places,
    pub types: TypeTable,
    pub debug_types: DebugTypes,
    pub constants: Constants,
    pub functions: FxHashMap<Id, ir::FunctionId>,
    /// The functions whose bodies are still to be translated.
    pub pending_functions: Vec<Id>,
    files: FxHashMap<Id, Option<FileId>>,
    spans: FxHashMap<(Option<Line>, Option<Id>), Option<Span>>,
    depth: usize,
}

impl<'m> Reader<'m> {
    pub fn new(index: &'m Index<'m>, options: Options<'m>) -> Self {
        let main_files =
            index.main_files.iter().filter_map(|&file| index.string(debug::path_of(index, file)));
        Self {
            index,
            options,
            module: ir::Module::default(),
            places: Places::new(main_files, options.working_folder),
            types: TypeTable::default(),
            debug_types: DebugTypes::default(),
            constants: Constants::default(),
            functions: FxHashMap::default(),
            pending_functions: Vec::new(),
            files: FxHashMap::default(),
            spans: FxHashMap::default(),
            depth: 0,
        }
    }

    /// Runs a step of a recursion. `cost` is roughly its share of the stack.
    pub fn nested<T>(&mut self, cost: usize, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_DEPTH {
            return Err(unsupported!("a type or a constant nests too deeply, or contains itself"));
        }
        self.depth += cost;
        let result = step(self);
        self.depth -= cost;
        result
    }

    /// The symbol and the linkage of a function or a variable.
    pub fn linkage(&self, id: Id) -> (String, Linkage) {
        match self.index.linkage(id) {
            Some((symbol, LinkageType::Export)) => (symbol, Linkage::Exported),
            Some((symbol, LinkageType::Import)) => (symbol, Linkage::Imported),
            Some((symbol, LinkageType::LinkOnceODR)) => (symbol, Linkage::Inline),
            None => (self.index.name(id).unwrap_or_default(), Linkage::Internal),
        }
    }

    /// What debug information says about a function or a global variable.
    pub fn declaration(&self, id: Id) -> Option<Declaration> {
        Entry::at(self.index, *self.index.descriptions.get(&id)?)?.declaration()
    }

    pub fn span_of(&mut self, Line { file, line, column }: Line) -> Option<Span> {
        let (index, places) = (self.index, &mut self.places);
        let file = *self.files.entry(file).or_insert_with(|| {
            let path = debug::path_of(index, file);
            Some(places.file(&index.string(path).filter(|it| !it.is_empty())?, index.texts.get(&path)))
        });
        places.span(file?, line, column)
    }

    /// The span of an instruction. Code that was inlined from a library has that of the user's call.
    pub fn span(&mut self, provenance: Provenance) -> Option<Span> {
        let key = (provenance.line, provenance.inlined_at);
        if let Some(&known) = self.spans.get(&key) {
            return known;
        }
        let mut span = None;
        for line in provenance.line.into_iter().chain(debug::inlined_calls(self.index, provenance.inlined_at))
        {
            let here = self.span_of(line);
            if self.files[&line.file].is_some_and(|file| self.places.is_users(file)) {
                span = here;
                break;
            }
            span = span.or(here);
        }
        self.spans.insert(key, span);
        span
    }

    /// The span of something that has no line.
    pub fn span_without_line(&mut self, name: &str) -> Span {
        let file = self.places.stand_in(self.options.name, name);
        self.places.next_in(file)
    }
}
