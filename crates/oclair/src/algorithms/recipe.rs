//! Putting a program together from the kernels' files, and sizing its tiles for a device.

use std::fmt::{Display, Write};
use std::hash::{Hash, Hasher};

use super::number::{Class, NumberType, Operation};
use crate::{DeviceInfo, Element, Result};

/// The name and the text of one of the kernels' files.
pub(super) type File = (&'static str, &'static str);

macro_rules! kernel_file {
    ($name:literal) => {
        ($name, include_str!(concat!("kernels/", $name)))
    };
}

pub(super) use kernel_file;

/// The text of a program, as it is put together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Recipe {
    macros: String,
    files: Vec<File>,
}

/// Every call looks its recipe up, and hashing the files' text would take as long as the launch.
impl Hash for Recipe {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.macros.hash(state);
        self.files.iter().for_each(|(name, _)| name.hash(state));
    }
}

/// The elements that a work-group handles at a time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    /// The number of work-items, a power of two.
    pub group: usize,
    /// The number of elements for each.
    pub items: usize,
}

impl Tile {
    /// The sort has a work-item for each value of a digit, and gains nothing from more.
    pub const MAX_GROUP: usize = 256;

    pub fn len(self) -> usize {
        self.group * self.items
    }

    /// The local memory that `group_scan` takes for values of this size.
    pub fn scan_bytes(self, size: usize) -> usize {
        (self.group + self.group.div_ceil(16)) * size
    }
}

impl Recipe {
    /// A program that combines numbers of this type.
    pub fn new(device: &DeviceInfo, number: NumberType, operation: Operation) -> Result<Self> {
        let is_float_of = |bytes| number.class == Class::Float && number.bytes == bytes;
        device.require(device.fp64 || !is_float_of(8), "`double`")?;
        let (function, identity) = number.spell(operation);
        Ok(Self::default()
            .define("SCALAR", number.scalar())
            .define("WIDE", number.widened(operation).scalar())
            .define("WIDTH", number.width)
            .define("OPERATION", function)
            .define("IDENTITY", identity)
            .flag("IS_HALF", is_float_of(2))
            .with(kernel_file!("arithmetic.cl")))
    }

    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        _ = writeln!(self.macros, "#define {name} {value}");
        self
    }

    pub fn flag(self, name: &str, is_set: bool) -> Self {
        if is_set { self.define(name, 1) } else { self }
    }

    pub fn with(mut self, file: File) -> Self {
        self.files.push(file);
        self
    }

    /// Adds files whose kernels work on tiles of this size.
    pub fn tiled(self, tile: Tile, files: &[File]) -> Self {
        let sized =
            self.define("GROUP", tile.group).define("ITEMS", tile.items).with(kernel_file!("group.cl"));
        files.iter().copied().fold(sized, Self::with)
    }

    /// Describes a type that is only moved, as the widest words that its alignment allows.
    pub fn moving<V: Element>(self) -> Self {
        let word = NumberType::unsigned(align_of::<V>().min(8));
        self.define("VALUE_WORD", word.scalar()).define("VALUE_WORDS", size_of::<V>() / word.bytes)
    }

    pub fn text(&self) -> String {
        let files =
            self.files.iter().map(|(name, text)| format!("#line 1 \"oclair/algorithms/{name}\"\n{text}"));
        std::iter::once(self.macros.clone()).chain(files).collect()
    }
}
