//! Prints guarded kernels as OpenCL C. Each value is a variable, and each block a label, so a vendor's compiler sees
//! the control flow that the source has, and the barriers in it.

mod access;
mod arithmetic;
mod atomics;
mod builtins;
mod function;
mod images;
mod objects;
mod printf;
mod types;
mod unrolling;

use std::collections::BTreeMap;

use function::Printer;
use oclair_clc::Version;
use oclair_ir::{self as ir, GlobalId, Module};
use rustc_hash::FxHashSet;

use crate::abi::{self, Hidden, error, extent, shape};
use crate::body::{Body, Cfg, inner_array};
use crate::proof::{Proofs, Proved};
use crate::{Device, Options, Refusal};

/// All that is known of a kernel.
#[derive(Clone, Copy)]
pub struct KernelCode<'a> {
    pub kernel: &'a ir::Kernel,
    pub body: &'a Body,
    pub cfg: &'a Cfg,
    pub proofs: &'a Proofs,
    pub hidden: &'a Hidden,
}

/// The source that is being printed.
pub struct Unit<'a> {
    module: &'a Module,
    device: &'a Device,
    options: &'a Options,
    version: Version,
    /// The types and functions that the kernels use, each after those that it uses.
    definitions: String,
    defined: FxHashSet<String>,
    /// The program-scope variables that they use, with the alignment that each needs.
    globals: BTreeMap<GlobalId, u64>,
    /// The kernels, in runs that can be built apart.
    parts: Vec<String>,
}

/// A part ends once it has this many bytes. Those take a vendor's compiler several times as long as an empty program.
const PART_BYTES: usize = 32 << 10;

/// Those that some compilers want enabled before their types or functions are used.
const PRAGMA_EXTENSIONS: [&str; 8] = [
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_subgroups",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
];

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, device: &'a Device, options: &'a Options, version: Version) -> Self {
        let (definitions, defined, globals, parts) = Default::default();
        Self { module, device, options, version, definitions, defined, globals, parts }
    }

    /// Prints a kernel's entry points, and gives their names and the number of their part.
    pub fn add(&mut self, code: &KernelCode<'_>) -> Result<(Vec<String>, usize), Refusal> {
        let name = identifier(&code.kernel.symbol);
        let mut entry_points = vec![(name.clone(), Proved::Always)];
        if !code.proofs.conditions.is_empty() {
            entry_points.push((format!("oclair_proved_{name}"), Proved::OnCondition));
        }
        let print = |(name, trusted): &(String, Proved)| Printer::new(self, *code, *trusted).print(name);
        let text: String = entry_points.iter().map(print).collect::<Result<_, _>>()?;
        match self.parts.last_mut() {
            Some(last) if last.len() < PART_BYTES || self.module.has_variables() => *last += &text,
            _ => self.parts.push(text),
        }
        Ok((entry_points.into_iter().map(|(name, _)| name).collect(), self.parts.len() - 1))
    }

    /// What every part needs before it, and the parts.
    pub fn finish(self) -> (String, Vec<String>) {
        let enabled = PRAGMA_EXTENSIONS.iter().filter(|name| self.device.target().has(name));
        let mut source: String =
            enabled.map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n")).collect();
        source.extend(self.constants().map(|(name, value)| format!("#define OCLAIR_{name} {value}\n")));
        source += include_str!("runtime.cl");
        source += &self.definitions;
        source.extend(self.globals.iter().map(|(&id, &align)| self.global_definition(id, align)));
        (source, self.parts)
    }

    /// The macros that `runtime.cl` expects.
    fn constants(&self) -> impl Iterator<Item = (&'static str, String)> {
        let uints = [
            ("IS_CPU", self.device.info.is_cpu.into()),
            ("IS_STRICT", self.options.is_strict.into()),
            ("HAS_SIGNAL", self.options.has_signal.into()),
            ("SLOTS", abi::SLOTS as u32),
            ("SLOTS_START", abi::SLOTS_START as u32),
            ("LOG_RECORDS", abi::LOG_RECORDS as u32),
            ("RECORDS_START", abi::RECORDS_START as u32),
            ("RECORD_WORDS", abi::RECORD_WORDS as u32),
            ("INNER_ID_BITS", inner_array::ID_BITS),
            ("NULL_POINTER", error::NULL_POINTER),
            ("OUT_OF_BOUNDS", error::OUT_OF_BOUNDS),
            ("FORBIDDEN", error::FORBIDDEN),
            ("MISALIGNED", error::MISALIGNED),
            ("READS", shape::READS),
            ("WRITES", shape::WRITES),
            ("LEAVES_INNER", shape::LEAVES_INNER),
        ];
        let ulongs = [
            ("SIZE", extent::SIZE),
            ("UNREADABLE", extent::UNREADABLE),
            ("UNWRITABLE", extent::UNWRITABLE),
            ("IS_NULL", extent::IS_NULL),
            ("IS_CONSTANT", extent::IS_CONSTANT),
        ];
        let uints = uints.into_iter().map(|(name, value)| (name, format!("{value}u")));
        uints.chain(ulongs.map(|(name, value)| (name, format!("{value:#x}ul"))))
    }

    /// Adds the definition of a name, unless it is there, and gives the name back.
    fn define(&mut self, name: String, text: impl FnOnce(&mut Self, &str) -> String) -> String {
        if self.defined.insert(name.clone()) {
            let text = text(self, &name);
            self.definitions += &text;
        }
        name
    }
}

/// A name that OpenCL C allows. Other languages allow more.
fn identifier(name: &str) -> String {
    let is_plain = |at: usize, c: char| c == '_' || c.is_alphabetic() || at > 0 && c.is_ascii_digit();
    let spell = |(at, c)| if is_plain(at, c) { c.to_string() } else { format!("_u{:x}_", u32::from(c)) };
    name.char_indices().map(spell).collect()
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
