//! The statements that come before the arguments in version 2, and in version 3, which adds SPIR-V.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::data::Version;
use super::memory::Memories;
use super::target::Target;
use super::tokens::Tokens;
use crate::model::{Code, NdRange, Options, Program, Source};

/// Reads from after the word `version` to the word `kernel`. Paths start at `folder`. It gives the text that
/// describes the device, if there is any, and the program.
pub fn program(tokens: &mut Tokens<'_>, folder: &Path) -> Result<(Option<String>, Program)> {
    let version = tokens.word("a version")?;
    ensure!(
        matches!(version, "2" | "3"),
        "this oclair reads versions 2 and 3 of the format, not version {version:.60}"
    );
    let allows_spirv = version == "3";
    let device = match tokens.eat("like") {
        true => Some(read_text(&folder.join(tokens.string("the path of a device's JSON")?))?),
        false => None,
    };
    let sources = sources(tokens, folder, allows_spirv)?;
    expect(tokens, "kernel")?;
    Ok((device, Program::Sources(sources)))
}

fn expect(tokens: &mut Tokens<'_>, keyword: &str) -> Result<()> {
    let word = tokens.word(&format!("`{keyword}`"))?;
    ensure!(word == keyword, "expected `{keyword}`, found `{word:.60}`");
    Ok(())
}

fn sources(tokens: &mut Tokens<'_>, folder: &Path, allows_spirv: bool) -> Result<Vec<Source>> {
    expect(tokens, "source")?;
    let mut sources = Vec::new();
    while sources.is_empty() || tokens.eat("source") {
        let path = folder.join(tokens.string("the path of a source file")?);
        let mut source = Source::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(allows_spirv || matches!(source.code, Code::Text(_)), "SPIR-V needs `version 3`");
        if tokens.eat("name") {
            source.name = tokens.string("a name for the source")?;
        }
        if tokens.eat("options") {
            source.options = tokens.string("build options")?;
        }
        while tokens.eat("specialise") {
            let Code::Spirv(_, values) = &mut source.code else {
                bail!("only SPIR-V has specialisation constants")
            };
            let id = tokens.number().context("expected the `SpecId` of a specialisation constant")?;
            values.insert(id, tokens.number().context("expected the constant's bits, as a whole number")?);
        }
        while tokens.eat("include") {
            let path = tokens.string("the path that `#include` finds")?;
            source.includes.insert(path, read_text(&folder.join(tokens.string("the path of a header")?))?);
        }
        sources.push(source);
    }
    Ok(sources)
}

fn read_text(path: &Path) -> Result<String> {
    oclair_clc::files::read_source(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn range(tokens: &mut Tokens<'_>) -> Result<NdRange> {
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

pub fn options(tokens: &mut Tokens<'_>) -> Result<Options> {
    let mut options = Options::default();
    loop {
        if tokens.eat("sub-group-size") {
            options.sub_group_size = Some(tokens.number().context("expected the size of a sub-group")?);
        } else if tokens.eat("timeout") {
            let time = tokens.number().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            options.timeout = Some(time.context("expected a number of seconds")?);
        } else if tokens.eat("uniform-writes") {
            options.uniform_writes = true;
        } else if tokens.eat("check-nan") {
            options.check_nan = true;
        } else if tokens.eat("assume-lockstep") {
            options.assume_lockstep = true;
        } else if tokens.eat("seed") {
            options.seed = Some(tokens.number().context("expected a seed")?);
        } else if tokens.eat("explore") {
            options.explore = Some(tokens.number().context("expected a number of schedules above 0")?);
        } else {
            return Ok(options);
        }
    }
}

/// Variables of different functions can share a name, so each statement takes the first that is left.
pub fn variables<T: Target>(
    tokens: &mut Tokens<'_>,
    target: &T,
    version: Version<'_>,
) -> Result<Vec<(String, T::Memory)>> {
    let (mut left, mut names) = (Vec::from_iter(target.variables()), Vec::new());
    // No memory has a name yet, so each variable gets an allocation of its own.
    let mut values = Memories::new(target, version);
    while tokens.eat("variable") {
        let name = tokens.word("a variable's name")?;
        let Some(position) = left.iter().position(|variable| variable.0 == name) else {
            bail!("the program has no variable `{name:.60}` in global memory");
        };
        let size = left.remove(position).1;
        ensure!(values.untyped_buffer(tokens)?.size == size, "the variable `{name}` has {size} bytes");
        names.push(name.to_owned());
    }
    Ok(names.into_iter().zip(values.allocations).collect())
}

pub fn named_memories(tokens: &mut Tokens<'_>, memories: &mut Memories<'_, impl Target>) -> Result<()> {
    while tokens.eat("memory") {
        let name = tokens.word("a name for the memory")?;
        let view = memories.untyped_buffer(tokens).with_context(|| format!("memory `{name:.60}`"))?;
        memories.add_name(name, view)?;
    }
    Ok(())
}
