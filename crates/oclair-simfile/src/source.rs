//! Reads the file of a translation unit.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use oclair_clc::files::read_source;

use crate::model::{Code, Source};

const MAX_SPIRV_BYTES: u64 = 1 << 30;

impl Source {
    /// Reads OpenCL C or SPIR-V, as the file's first bytes or else its extension `.spv` say.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        // A pipe would lose the bytes that are looked at first.
        let mut file = path.is_file().then(|| std::fs::File::open(path)).transpose()?;
        file.as_mut().map(|file| file.take(4).read_to_end(&mut bytes)).transpose()?;
        let refuse = |cause| Err(io::Error::new(ErrorKind::InvalidData, cause));
        let code = match file {
            _ if matches!(&bytes[..], b"BC\xc0\xde" | b"\xde\xc0\x17\x0b") => {
                return refuse(
                    "it is LLVM bitcode, which oclair does not read; give the OpenCL C source or SPIR-V",
                );
            }
            Some(file)
                if oclair_spirv::is_spirv(&bytes) || path.extension().is_some_and(|it| it == "spv") =>
            {
                if file.take(MAX_SPIRV_BYTES).read_to_end(&mut bytes)? as u64 == MAX_SPIRV_BYTES {
                    return refuse("it is larger than 1 GiB");
                }
                Code::Spirv(bytes, Default::default())
            }
            _ => Code::Text(read_source(path)?),
        };
        Ok(Self {
            name: path.to_string_lossy().into(),
            code,
            options: String::new(),
            includes: Default::default(),
        })
    }
}
