//! What is known of a device, as plain data.

use std::collections::BTreeMap;

use oclair_queries::{Encoding, Query};
use opencl_sys::*;
use serde::{Deserialize, Serialize};

/// The answer to a query. Its [`Encoding`] decides the variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Number(u64),
    Numbers(Vec<u64>),
    Text(String),
    Bytes(Vec<u8>),
    Versioned(Vec<(String, cl_version)>),
}

impl Value {
    /// Zero, or nothing.
    pub fn empty(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Sizes => Self::Numbers(Vec::new()),
            Encoding::Text | Encoding::Words => Self::Text(String::new()),
            Encoding::Hex(length) => Self::Bytes(vec![0; length]),
            Encoding::NamedVersions => Self::Versioned(Vec::new()),
            _ => Self::Number(0),
        }
    }

    /// Reads what `clGetDeviceInfo` gave.
    pub fn decode(bytes: &[u8], encoding: Encoding) -> Self {
        let number = |bytes: &[u8]| match bytes.len() {
            4 => bytes.try_into().map_or(0, u32::from_ne_bytes).into(),
            _ => bytes.try_into().map_or(0, u64::from_ne_bytes),
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).split('\0').take(1).collect::<String>();
        let name_version = |entry: &[u8]| (text(&entry[4..]), number(&entry[..4]) as cl_version);
        match Self::empty(encoding) {
            Self::Number(_) => Self::Number(number(bytes)),
            Self::Numbers(_) => Self::Numbers(bytes.chunks_exact(size_of::<usize>()).map(number).collect()),
            Self::Text(_) => Self::Text(text(bytes)),
            Self::Bytes(_) => Self::Bytes(bytes.into()),
            Self::Versioned(_) => {
                Self::Versioned(bytes.chunks_exact(size_of::<cl_name_version>()).map(name_version).collect())
            }
        }
    }

    /// As `clGetDeviceInfo` gives it.
    pub fn encode(&self, encoding: Encoding) -> Vec<u8> {
        let size = |number: &u64| usize::try_from(*number).unwrap_or(usize::MAX).to_ne_bytes();
        let name_version = |(name, version): &(String, cl_version)| {
            let mut entry = [&version.to_ne_bytes(), name.as_bytes()].concat();
            entry.truncate(size_of::<cl_name_version>() - 1);
            entry.resize(size_of::<cl_name_version>(), 0);
            entry
        };
        match (self, encoding) {
            (Self::Number(number), Encoding::Size) => size(number).into(),
            (Self::Number(number), Encoding::Ulong | Encoding::Flags(_)) => number.to_ne_bytes().into(),
            (Self::Number(number), _) => u32::try_from(*number).unwrap_or(u32::MAX).to_ne_bytes().into(),
            (Self::Numbers(numbers), _) => numbers.iter().flat_map(size).collect(),
            (Self::Text(text), _) => [text.as_bytes(), &[0]].concat(),
            (Self::Bytes(bytes), _) => bytes.clone(),
            (Self::Versioned(entries), _) => entries.iter().flat_map(name_version).collect(),
        }
    }
}

/// The queries of platforms and of devices, whose numbers do not overlap.
pub(crate) fn queries() -> impl Iterator<Item = &'static Query> {
    oclair_queries::PLATFORM.iter().chain(oclair_queries::DEVICE)
}

/// The answers of a device and of its platform. One that is missing reads as zero, or as empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Answers(pub BTreeMap<cl_uint, Value>);

impl Answers {
    pub fn has(&self, code: cl_uint) -> bool {
        self.0.contains_key(&code)
    }

    pub fn number(&self, code: cl_uint) -> u64 {
        if let Some(&Value::Number(number)) = self.0.get(&code) { number } else { 0 }
    }

    pub fn numbers(&self, code: cl_uint) -> &[u64] {
        if let Some(Value::Numbers(numbers)) = self.0.get(&code) { numbers } else { &[] }
    }

    pub fn text(&self, code: cl_uint) -> &str {
        if let Some(Value::Text(text)) = self.0.get(&code) { text } else { "" }
    }

    pub fn versioned(&self, code: cl_uint) -> &[(String, cl_version)] {
        if let Some(Value::Versioned(entries)) = self.0.get(&code) { entries } else { &[] }
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.text(CL_DEVICE_EXTENSIONS).split_whitespace().any(|known| known == name)
    }

    /// The version in a text such as `OpenCL 1.2 CUDA`, as 120.
    pub fn version(&self, code: cl_uint) -> u32 {
        self.text(code).split_whitespace().find_map(parse_version).map_or(0, decimal)
    }

    /// Changes an answer, if there is one.
    pub fn update(&mut self, code: cl_uint, change: impl FnOnce(u64) -> u64) {
        if let Some(Value::Number(number)) = self.0.get_mut(&code) {
            *number = change(*number);
        }
    }
}

/// Reads `1.2` or `1.2.3`.
pub(crate) fn parse_version(text: &str) -> Option<cl_version> {
    let mut numbers = text.split('.').map(|number| number.parse().ok());
    Some(make_version(numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// A version as macros give it, such as 120.
pub(crate) fn decimal(version: cl_version) -> u32 {
    100 * version_major(version) + 10 * version_minor(version)
}

/// For each use of an image, the channel types of each order, all by their names in the C API.
pub(crate) type FormatNames = BTreeMap<String, BTreeMap<String, Vec<String>>>;

/// What no query of a device tells. `oclair info` finds it out, and `clinfo` mostly does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Probed {
    pub image_formats: Option<FormatNames>,
    /// The body of each, or `None` for one that the compiler lacks.
    pub macros: Option<BTreeMap<String, Option<String>>>,
    pub sub_group_size: Option<u64>,
    /// `CL_KERNEL_WORK_GROUP_SIZE` of a simple kernel.
    pub kernel_work_group_size: Option<u64>,
    /// Its `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`.
    pub kernel_work_group_size_multiple: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Record {
    pub answers: Answers,
    pub probed: Probed,
}
