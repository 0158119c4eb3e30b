//! Reads a `.sim` file of either version.

mod argument;
mod data;
mod header;
mod image;
mod memory;
mod range;
mod target;
mod tokens;
mod version_1;
mod version_2;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use oclair_ir::{Kernel, Module};

use self::data::Version;
use self::memory::Memories;
pub use self::target::Target;
use self::tokens::Tokens;
use crate::model::{Launch, NdRange, Options, Program};

/// Far above any real file. It keeps a device such as `/dev/zero` from filling the memory.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// A file that has been read as far as its program. Build that, and then call [`Self::finish`].
///
/// Every error names the file and the line.
pub struct Reader<'a> {
    path: &'a Path,
    version: Version<'a>,
    text: String,
    /// How many bytes of the text have been parsed.
    position: usize,
    device: Option<String>,
    program: Program,
}

impl<'a> Reader<'a> {
    /// Opens a file, and reads the sources that it lists.
    pub fn open(path: &'a Path) -> Result<Self> {
        let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut tokens = Tokens::new(&text, 0);
        let (version, program) = if tokens.eat_version() {
            let folder = path.parent().unwrap_or(path);
            (Version::Two { folder }, version_2::program(&mut tokens, folder))
        } else {
            (Version::One, version_1::program(&mut tokens, path).map(|program| (None, program)))
        };
        let (device, program) = program.with_context(|| location(path, &tokens))?;
        Ok(Self { path, version, position: tokens.position(), text, device, program })
    }

    /// The text of the file that `like` names.
    pub fn device(&self) -> Option<&str> {
        self.device.as_deref()
    }

    /// What to build.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The `FILE:LINE` to put before an error of the build.
    pub fn location(&self) -> String {
        location(self.path, &Tokens::new(&self.text, self.position))
    }

    /// Reads the rest of the file. `warn` gets a message for each mistake that does not matter.
    pub fn finish<T: Target>(self, target: &T, mut warn: impl FnMut(&str)) -> Result<Launch<T::Memory>> {
        let mut tokens = Tokens::new(&self.text, self.position);
        // The first token that was wrong is the last one that was read.
        let here = |tokens: &Tokens<'_>| location(self.path, tokens);
        let launch =
            launch(&mut tokens, self.version, self.program, target).with_context(|| here(&tokens))?;
        if tokens.skip_words_on_line() {
            warn(&format!("{}: ignoring the values after the last argument", here(&tokens)));
        }
        if let Some(token) = tokens.next().with_context(|| here(&tokens))? {
            let (name, count) = (&launch.kernel, launch.arguments.len());
            return Err(
                anyhow!("found {token} after all {count} arguments of `{name}`").context(here(&tokens))
            );
        }
        Ok(Launch { device: self.device, ..launch })
    }
}

fn location(path: &Path, tokens: &Tokens<'_>) -> String {
    format!("{}:{}", path.display(), tokens.line())
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
    let text = oclair_clc::files::decode_source(&bytes);
    ensure!(!text.contains('\0'), "it is not text in UTF-8, or in UTF-16 with a byte-order mark");
    let is_source = path.extension().is_some_and(|extension| extension == "cl");
    ensure!(!is_source || !text.contains('{'), "it is OpenCL C; give a .sim file that describes its launch");
    Ok(text)
}

/// Reads from the kernel's name to the last argument.
fn launch<T: Target>(
    tokens: &mut Tokens<'_>,
    version: Version<'_>,
    program: Program,
    target: &T,
) -> Result<Launch<T::Memory>> {
    let kernel = find_kernel(target.module(), tokens.word("the kernel's name")?)?;
    let mut memories = Memories::new(target, version);
    let (range, options, variables) = match version {
        Version::One => (version_1::range(tokens)?, Options::default(), Vec::new()),
        Version::Two { .. } => {
            let (range, options) = (version_2::range(tokens)?, version_2::options(tokens)?);
            let variables = version_2::variables(tokens, target, version)?;
            version_2::named_memories(tokens, &mut memories)?;
            (range, options, variables)
        }
    };
    check_local_size(&range, kernel.uniform_groups)?;
    let arguments = kernel.parameters.iter().map(|parameter| {
        argument::parse(tokens, parameter, &mut memories)
            .with_context(|| format!("argument `{}`", parameter.name))
    });
    let arguments = arguments.collect::<Result<_>>()?;
    let (kernel, allocations) = (kernel.symbol.clone(), memories.allocations);
    Ok(Launch { device: None, program, kernel, range, options, variables, allocations, arguments })
}

fn find_kernel<'m>(module: &'m Module, name: &str) -> Result<&'m Kernel> {
    module.kernels.iter().find(|kernel| kernel.symbol == name || kernel.name == name).with_context(|| {
        let names: Vec<String> = module.kernels.iter().map(|kernel| format!("`{}`", kernel.name)).collect();
        let known = if names.is_empty() { "none at all".into() } else { names.join(", ") };
        format!("the program has no kernel `{name}`; it has {known}")
    })
}

fn check_local_size(range: &NdRange, must_divide: bool) -> Result<()> {
    for (global, local) in range.global.into_iter().zip(range.local) {
        ensure!(local > 0, "a local size cannot be 0");
        ensure!(
            !must_divide || global % local == 0,
            "the local size {local} does not divide the global size {global}; only -cl-std=CL2.0 and later allow that"
        );
    }
    Ok(())
}
