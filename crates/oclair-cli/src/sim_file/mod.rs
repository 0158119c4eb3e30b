//! `.sim` files, Oclgrind's and our version 2, each of which describes one launch. `docs/sim-files.md` gives the format.

mod argument;
mod dump;
mod element;
mod header;
mod image;
mod memory;
mod range;
mod source;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use oclair_driver::settings::Settings;
use oclair_sim::{Argument, Kernel, LaunchError, NdRange, Outcome, Program};

use argument::Binding;
use memory::Memories;
use statements::Wishes;
use tokens::{Token, Tokens};

/// Far above any real file. It keeps a device such as `/dev/zero` from filling the memory.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// A kernel with everything that it needs to run.
pub struct Simulation {
    kernel: Kernel,
    range: NdRange,
    bindings: Vec<Binding>,
    wishes: Wishes,
}

impl Simulation {
    /// Reads a `.sim` file, and builds the program that it names.
    pub fn load(path: &Path, settings: &Settings) -> Result<Self> {
        let text = read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut tokens = Tokens::new(&text);
        let parsed = if tokens.eat_version() {
            statements::parse(&mut tokens, path.parent().unwrap_or(path), settings)
        } else {
            Self::parse(&mut tokens, |name| {
                crate::commands::check::build(&find_program(name, path)?, settings)
            })
        };
        // The first token that was wrong is the last one that was read.
        let place = |tokens: &Tokens<'_>| format!("{}:{}", path.display(), tokens.line());
        let simulation = parsed.with_context(|| place(&tokens))?;
        if tokens.skip_words_on_line() {
            crate::output::to_stderr(format_args!(
                "warning: {}: ignoring the values after the last argument\n",
                place(&tokens)
            ));
        }
        if let Some(token) = tokens.next().with_context(|| place(&tokens))? {
            let (name, count) = (&simulation.kernel.signature().name, simulation.bindings.len());
            return Err(
                anyhow!("found {token} after all {count} arguments of `{name}`").context(place(&tokens))
            );
        }
        Ok(simulation)
    }

    fn parse(tokens: &mut Tokens<'_>, build: impl FnOnce(&str) -> Result<Program>) -> Result<Self> {
        let program = build(tokens.path()?)?;
        let kernel = find_kernel(&program, tokens.word("the kernel's name")?)?;
        let global = sizes(tokens, "global")?;
        let range = NdRange { dimensions: 3, offset: [0; 3], global, local: sizes(tokens, "local")? };
        Self::with_arguments(kernel, range, tokens, &Memories::new(None))
    }

    fn with_arguments(
        kernel: Kernel,
        range: NdRange,
        tokens: &mut Tokens<'_>,
        memories: &Memories<'_>,
    ) -> Result<Self> {
        check_groups(&range, kernel.signature().uniform_groups)?;
        let bindings = kernel.signature().parameters.iter().map(|parameter| {
            Binding::parse(tokens, parameter, &kernel.program().module().types, memories)
                .with_context(|| format!("argument `{}`", parameter.name))
        });
        let bindings = bindings.collect::<Result<_>>()?;
        Ok(Self { kernel, range, bindings, wishes: Wishes::default() })
    }

    /// Launches the kernel.
    pub fn run(&self, settings: &Settings) -> Result<Outcome, LaunchError> {
        if self.range.global.contains(&0) {
            return Ok(Outcome::default());
        }
        let arguments: Vec<Argument> = self.bindings.iter().map(|binding| binding.argument.clone()).collect();
        for argument in &arguments {
            if let Argument::Buffer(buffer) = argument {
                settings.launch.observers.tell_of_host(
                    oclair_observe::Kind::Allocate,
                    buffer.address(),
                    buffer.size(),
                    0,
                );
            }
        }
        let settings = Settings { launch: self.wishes.applied_to(&settings.launch), ..settings.clone() };
        settings.run(&self.kernel, &self.range, &arguments, &Vec::new)
    }
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
    let text = oclair_clc::files::decode_source(&bytes);
    ensure!(!text.contains('\0'), "it is not text in UTF-8, or in UTF-16 with a byte-order mark");
    let is_source = path.extension().is_some_and(|extension| extension == "cl");
    ensure!(!is_source || !text.contains('{'), "it is OpenCL C; give a .sim file that describes its launch");
    Ok(text)
}

/// Oclgrind looks only in the current directory, so that comes first.
fn find_program(name: &str, sim_file: &Path) -> Result<PathBuf> {
    let places = [PathBuf::from(name), sim_file.with_file_name(name)];
    let found = places.into_iter().find(|path| path.exists());
    found.with_context(|| {
        format!("cannot find the program `{name}` in the current directory or beside this file")
    })
}

fn find_kernel(program: &Program, name: &str) -> Result<Kernel> {
    program.kernel(name).with_context(|| {
        let names: Vec<String> =
            program.module().kernels.iter().map(|kernel| format!("`{}`", kernel.name)).collect();
        let known = if names.is_empty() { "none at all".into() } else { names.join(", ") };
        format!("the program has no kernel `{name}`; it has {known}")
    })
}

fn sizes(tokens: &mut Tokens<'_>, which: &str) -> Result<[u64; 3]> {
    let mut sizes = [0; 3];
    for (size, axis) in sizes.iter_mut().zip(["x", "y", "z"]) {
        let expected = format!("the {which} size in {axis} (there are three, each a whole number)");
        let word = tokens.word(&expected)?;
        *size = word.parse().map_err(|_| anyhow!("expected {expected}, found {}", Token::Word(word)))?;
    }
    Ok(sizes)
}

fn check_groups(range: &NdRange, must_divide: bool) -> Result<()> {
    for (global, local) in range.global.into_iter().zip(range.local) {
        ensure!(local > 0, "a local size cannot be 0");
        ensure!(
            !must_divide || global % local == 0,
            "the local size {local} does not divide the global size {global}; only -cl-std=CL2.0 and later allow that"
        );
    }
    Ok(())
}
