//! SPIR-V modules. They are changed as text, with a line of numbers for each instruction, so that most changes keep
//! the instructions apart and reach what lies behind that check.

use std::path::Path;

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use oclair_fuzz::{Campaign, Reach, compile_to_spirv, files, has_clang, load_spirv};
use oclair_launch::Program;
use oclair_sim::{Engine, ProgramError};

use crate::kernels::{BUFFER_BYTES, launch};

const HEADER_WORDS: usize = 5;

const VOCABULARY: &str =
    "0  1  2  3  4  5  6  7  8  9  12  16  17  20  24  31  32  64  255  65536  2147483648  4294967295
$ 0  $ 1  $ $  1 $  $\\n  raw $";

fn as_text(module: &[u8]) -> Vec<u8> {
    let words: Vec<_> = module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let line = |words: &[u32]| String::from_iter(words.iter().map(|word| format!(" {word}"))) + "\n";
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut text = format!("raw{}", line(header));
    while let Some(first) = rest.first() {
        let (instruction, after) = rest.split_at(*first as usize >> 16);
        text += &format!("{}{}", first & 0xffff, line(&instruction[1..]));
        rest = after;
    }
    text.into()
}

/// A line that starts with `raw` gets no count of its words.
fn as_module(text: &[u8]) -> Vec<u8> {
    let line = |line: &str| {
        let mut words: Vec<u32> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        let count = if line.starts_with("raw") { 0 } else { words.len() as u32 };
        words.iter_mut().take(1).for_each(|first| *first |= count << 16);
        words
    };
    String::from_utf8_lossy(text).lines().flat_map(line).flat_map(u32::to_le_bytes).collect()
}

#[test]
fn spirv() {
    if !has_clang() {
        return;
    }
    let is_long = std::env::var_os("OCLAIR_TEST_FUZZ_SECONDS").is_some();
    let sources = files("crates/oclair-replay/tests/defects/clean_*.cl").into_iter().map(|file| file.0);
    let levels = ["-O0 -g", "-O2 -gline-tables-only", "-O0"].into_iter().cycle();
    let compile = |(path, level): (std::path::PathBuf, _)| {
        compile_to_spirv(&path, &format!("{level} -cl-std=CL2.0")).ok()
    };
    let mut modules: Vec<_> =
        sources.step_by(if is_long { 2 } else { 25 }).zip(levels).filter_map(compile).collect();
    let assemble =
        |path: &Path| std::process::Command::new("spirv-as").arg(path).args(["-o", "-"]).output().ok();
    modules.extend(files("crates/**/*.spvasm").iter().filter_map(|file| Some(assemble(&file.0)?.stdout)));
    let seeds = modules.iter().map(|module| as_text(module)).collect();
    Campaign { name: "spirv", seeds, vocabulary: VOCABULARY, short_run: 2000 }.run(run);
}

fn run(input: &[u8]) -> Result<Reach> {
    let mut rng = Rng::with_seed(crc32fast::hash(input).into());
    let program = match load_spirv(&as_module(input)).map(Program::new) {
        Ok(Ok(program)) => program,
        Ok(Err(error @ ProgramError::Invalid(_))) => bail!(error),
        Ok(Err(_)) | Err(_) => return Ok(Reach::Refused),
    };
    let module = program.module();
    let Some(signature) = rng.choice(&module.kernels) else { return Ok(Reach::Accepted) };
    if signature.parameters.iter().any(|it| module.types.layout(it.ty).size > BUFFER_BYTES) {
        return Ok(Reach::Accepted);
    }
    let kernel = program.kernel(&signature.symbol).context("a kernel is missing")?;
    Ok(launch(&kernel, Engine::Fast, &mut rng)?.map_or(Reach::Accepted, |_| Reach::Ran))
}
