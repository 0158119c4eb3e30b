//! Program binaries. One holds all that went into a build, and loading it builds again. That takes
//! milliseconds, keeps findings at their source lines, and ties no binary to one version of the IR.

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_api::{Result, ensure, error};
use oclair_ir::Module;
use serde::{Deserialize, Serialize};

/// What messages and findings call a program's source, unless they know better.
pub const SOURCE_NAME: &str = "input.cl";

/// What they call a SPIR-V module that has no lines.
pub const SPIRV_NAME: &str = "input.spv";

const MAGIC: &[u8; 8] = b"OCLAIRPB";
/// Version 2 added SPIR-V.
const VERSION: u32 = 2;

/// What `CL_PROGRAM_BINARY_TYPE` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BinaryType {
    /// Compiled, and not linked.
    Object,
    /// Linked with `-create-library`.
    Library,
    /// Ready to run.
    Executable,
}

/// All that went into a build.
#[derive(Clone, Serialize, Deserialize)]
pub struct Binary {
    /// How far the build went.
    #[serde(rename = "stage")]
    pub kind: BinaryType,
    /// What was compiled, in the order of linking.
    pub units: Vec<TranslationUnit>,
}

/// One source, with everything that compiling it read.
#[derive(Clone, Serialize, Deserialize)]
pub struct TranslationUnit {
    /// What was compiled.
    #[serde(flatten)]
    pub code: Code,
    /// Its build options.
    pub options: String,
    /// The text at each path that was included, or that debug information names.
    pub includes: BTreeMap<String, Arc<str>>,
    /// What it compiles to, kept while it is still to be linked.
    #[serde(skip)]
    pub module: Option<Arc<Module>>,
}

/// What a client makes a program from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Code {
    /// OpenCL C.
    Source(Arc<str>),
    /// SPIR-V.
    Spirv(Spirv),
}

/// A SPIR-V module, as it is to be built.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spirv {
    /// What the client passed.
    pub bytes: Arc<[u8]>,
    /// Each specialisation constant that the client has set, by its id, with its bits.
    pub specialisations: Vec<(u32, u64)>,
}

impl Spirv {
    /// Sets a specialisation constant to the value in these bytes.
    pub fn specialise(&mut self, id: u32, value: &[u8]) {
        self.specialisations.retain(|known| known.0 != id);
        self.specialisations
            .push((id, value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))));
    }
}

impl Binary {
    /// Its sources, as a `.sim` file lists them.
    pub fn sources(&self) -> oclair_simfile::Program {
        let sources = self.units.iter().map(|unit| {
            let (name, code) = match &unit.code {
                Code::Source(text) => (SOURCE_NAME, oclair_simfile::Code::Text(text.to_string())),
                Code::Spirv(Spirv { bytes, specialisations }) => (
                    SPIRV_NAME,
                    oclair_simfile::Code::Spirv(bytes.to_vec(), specialisations.iter().copied().collect()),
                ),
            };
            let includes =
                unit.includes.iter().map(|(path, text)| (path.clone(), text.to_string())).collect();
            oclair_simfile::Source { name: name.into(), code, options: unit.options.clone(), includes }
        });
        oclair_simfile::Program::Sources(sources.collect())
    }

    /// Its stored form, which has a version and a checksum.
    pub fn encode(&self) -> Vec<u8> {
        // Strings and lists always serialise.
        let body = serde_json::to_vec(self).unwrap_or_default();
        [&MAGIC[..], &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    /// Reads the stored form.
    pub fn decode(binary: &[u8]) -> Result<Self> {
        let header = binary.strip_prefix(MAGIC).and_then(|rest| {
            let (version, rest) = rest.split_first_chunk()?;
            let (checksum, body) = rest.split_first_chunk()?;
            Some((u32::from_le_bytes(*version), u32::from_le_bytes(*checksum), body))
        });
        let (version, checksum, body) =
            header.ok_or_else(|| error!(CL_INVALID_BINARY, "the binary was not made by oclair"))?;
        ensure!(
            (1..=VERSION).contains(&version),
            CL_INVALID_BINARY,
            "this oclair reads up to version {VERSION} of the format, not version {version}; build from source again"
        );
        let is_whole = checksum == crc32fast::hash(body);
        ensure!(is_whole, CL_INVALID_BINARY, "the binary is damaged: its checksum is wrong");
        serde_json::from_slice(body)
            .map_err(|cause| error!(CL_INVALID_BINARY, "the binary is damaged: {cause}"))
    }
}
