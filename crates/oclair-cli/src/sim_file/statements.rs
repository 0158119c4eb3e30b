//! Version 2, in which named statements come before the arguments.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use oclair_driver::settings::Settings;
use oclair_sim::{NdRange, Options, Program};

use super::memory::Memories;
use super::source::{self, Source};
use super::tokens::Tokens;
use super::{Simulation, find_kernel};

/// The options of a launch that a file can give.
#[derive(Default)]
pub struct Wishes {
    sub_group_size: Option<u32>,
    uniform_writes: bool,
    timeout: Option<Duration>,
}

impl Wishes {
    /// Fills in what the user has left at its default.
    pub fn applied_to(&self, options: &Options) -> Options {
        let mut options = options.clone();
        if options.sub_group_size == Options::default().sub_group_size {
            options.sub_group_size = self.sub_group_size.unwrap_or(options.sub_group_size);
        }
        options.uniform_writes |= self.uniform_writes;
        options.timeout = options.timeout.or(self.timeout);
        options
    }
}

/// Reads what follows the word `version`. Paths start at `folder`.
pub fn parse(tokens: &mut Tokens<'_>, folder: &Path, settings: &Settings) -> Result<Simulation> {
    let version = tokens.word("a version")?;
    ensure!(version == "2", "this oclair reads version 2 of the format, not version {version:.60}");
    let sources = sources(tokens, folder)?;
    expect(tokens, "kernel")?;
    let program = source::build(sources, settings)?;
    let kernel = find_kernel(&program, tokens.word("the kernel's name")?)?;
    let (range, wishes) = (range(tokens)?, wishes(tokens)?);
    let mut memories = Memories::new(Some(folder));
    variables(tokens, &program, &memories)?;
    while tokens.eat("memory") {
        memories.declare(tokens)?;
    }
    Ok(Simulation { wishes, ..Simulation::with_arguments(kernel, range, tokens, &memories)? })
}

fn expect(tokens: &mut Tokens<'_>, keyword: &str) -> Result<()> {
    let word = tokens.word(&format!("`{keyword}`"))?;
    ensure!(word == keyword, "expected `{keyword}`, found `{word:.60}`");
    Ok(())
}

fn sources(tokens: &mut Tokens<'_>, folder: &Path) -> Result<Vec<Source>> {
    expect(tokens, "source")?;
    let mut sources = Vec::new();
    while sources.is_empty() || tokens.eat("source") {
        let mut source = Source::read(&folder.join(tokens.string("the path of a source file")?))?;
        if tokens.eat("name") {
            source.name = tokens.string("a name for the source")?;
        }
        if tokens.eat("options") {
            source.options = tokens.string("build options")?;
        }
        while tokens.eat("include") {
            let path = tokens.string("the path that `#include` finds")?;
            source
                .includes
                .insert(path, Source::read(&folder.join(tokens.string("the path of a header")?))?.text);
        }
        sources.push(source);
    }
    Ok(sources)
}

fn range(tokens: &mut Tokens<'_>) -> Result<NdRange> {
    expect(tokens, "global")?;
    let global: Vec<u64> = std::iter::from_fn(|| tokens.number()).take(4).collect();
    let dimensions = global.len();
    ensure!((1..=3).contains(&dimensions), "`global` takes one, two or three whole numbers");
    let mut range = NdRange { dimensions: dimensions as u32, offset: [0; 3], global: [1; 3], local: [1; 3] };
    range.global[..dimensions].copy_from_slice(&global);
    expect(tokens, "local")?;
    fill(tokens, &mut range.local[..dimensions])?;
    if tokens.eat("offset") {
        fill(tokens, &mut range.offset[..dimensions])?;
    }
    Ok(range)
}

fn fill(tokens: &mut Tokens<'_>, sizes: &mut [u64]) -> Result<()> {
    for size in sizes {
        *size = tokens.number().context("expected as many whole numbers as `global` has")?;
    }
    Ok(())
}

fn wishes(tokens: &mut Tokens<'_>) -> Result<Wishes> {
    let mut wishes = Wishes::default();
    loop {
        if tokens.eat("sub-group-size") {
            wishes.sub_group_size = Some(tokens.number().context("expected the size of a sub-group")?);
        } else if tokens.eat("timeout") {
            let time = tokens.number().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            wishes.timeout = Some(time.context("expected a number of seconds")?);
        } else if tokens.eat("uniform-writes") {
            wishes.uniform_writes = true;
        } else {
            return Ok(wishes);
        }
    }
}

/// Variables of different functions can share a name, so each statement takes the first that is left.
fn variables(tokens: &mut Tokens<'_>, program: &Program, memories: &Memories<'_>) -> Result<()> {
    let mut left: Vec<_> = program.variables().collect();
    while tokens.eat("variable") {
        let name = tokens.word("a variable's name")?;
        let Some(position) = left.iter().position(|variable| variable.0 == name) else {
            bail!("the program has no variable `{name:.60}` in global memory");
        };
        let (variable, value) = (left.remove(position).1, memories.read(tokens)?);
        ensure!(value.size() == variable.size(), "the variable `{name}` has {} bytes", variable.size());
        variable.copy_from(0, &value, 0, value.size())?;
    }
    Ok(())
}
