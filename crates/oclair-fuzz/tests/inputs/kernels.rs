//! OpenCL C, from its text to its findings.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use oclair_clc::files::decode_source;
use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_fuzz::{Campaign, Reach, Results, files};
use oclair_ir::{Access, AddressSpace, Function, Module, Op, Type, TypeId, Types, ValueType};
use oclair_launch::{Argument, Kernel, Options, Program};
use oclair_report::{Finding, Kind};
use oclair_sim::image::{Format, Image, Layout};
use oclair_sim::{Buffer, Counting, Engine, LaunchError, NdRange, ProgramError};

pub const BUFFER_BYTES: u64 = 4096;

/// Global and local sizes. They are small, and lead to scalar code, shared batches, and groups of two batches.
const SIZES: [([u64; 3], [u64; 3]); 6] = [
    ([1, 1, 1], [1, 1, 1]),
    ([16, 1, 1], [4, 1, 1]),
    ([64, 1, 1], [32, 1, 1]),
    ([8, 6, 1], [4, 3, 1]),
    ([4, 4, 4], [2, 2, 2]),
    ([300, 1, 1], [300, 1, 1]),
];

#[test]
fn kernels() {
    let seeds = files("crates/**/*.cl").into_iter().map(|file| file.1).collect();
    Campaign { name: "kernels", seeds, vocabulary: include_str!("kernels.txt"), short_run: 100 }.run(run);
}

/// All that is not in the text follows from its checksum, so a saved input repeats its fault.
fn run(input: &[u8]) -> Result<Reach> {
    let mut rng = Rng::with_seed(crc32fast::hash(input).into());
    let options =
        BuildOptions::parse(["", "-cl-std=CL2.0", "-cl-std=CL3.0 -cl-denorms-are-zero"][rng.usize(..3)])?;
    let source = decode_source(input);
    let built = oclair_clc::build("a.cl", &source, &options, &Target::default(), &mut NoIncludes);
    let program = match built.module.map(Program::new) {
        Some(Ok(program)) => program,
        Some(Err(error @ ProgramError::Invalid(_))) => bail!(error),
        Some(Err(_)) | None => return Ok(Reach::Refused),
    };
    let Some(signature) = rng.choice(&program.module().kernels) else { return Ok(Reach::Accepted) };
    if signature.parameters.iter().any(|it| program.module().types.layout(it.ty).size > BUFFER_BYTES) {
        return Ok(Reach::Accepted);
    }
    let on = |engine| {
        // Each launch gets program-scope variables of its own.
        let kernel = Program::new(program.module().clone())?.kernel(&signature.name);
        launch(&kernel.context("a kernel is missing")?, engine, &mut rng.clone())
    };
    let engine = [Engine::Fast, Engine::Fast, Engine::Interpreted, Engine::Portable][input.len() % 4];
    let Some(fast) = on(engine)? else { return Ok(Reach::Accepted) };
    // The reference engine does not check that a whole sub-group reaches its barriers.
    let splits_a_sub_group =
        |it: &Finding| it.kind == Kind::BarrierDivergence && it.message.contains("sub-group");
    if !fast.has(Kind::Timeout)
        && !fast.findings.iter().any(splits_a_sub_group)
        && is_comparable(&source, program.module())
        && let Some(reference) = on(Engine::Reference)?.filter(|it| !it.has(Kind::Timeout))
    {
        fast.must_agree_with(&reference)
            .with_context(|| format!("the engines differ on `{}`", signature.name))?;
    }
    Ok(Reach::Ran)
}

/// Engines may order atomics differently, and each launch has addresses of its own.
fn is_comparable(source: &str, module: &Module) -> bool {
    let uses_an_address = |function: &Function| {
        let is_pointer = |value| function.instructions[value].ty == ValueType::Pointer;
        function
            .instructions
            .values()
            .any(|it| matches!(it.op, Op::Convert { value, .. } if is_pointer(value)))
    };
    !source.contains("atom") && !module.functions.values().any(uses_an_address)
}

pub struct Launched {
    range: NdRange,
    findings: Vec<Finding>,
    results: Results,
}

impl Launched {
    fn has(&self, kind: Kind) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }

    /// After a defect anything may follow, so this only compares a clean launch. The optimiser may see that
    /// an uninitialised value does not matter, as in `0 * x`, or that one from an array is no plain copy.
    fn must_agree_with(&self, reference: &Self) -> Result<()> {
        let range = self.range;
        let is_uninitialised_store =
            |it: &Finding| it.kind == Kind::Uninitialized && it.message.contains("is stored");
        match (&self.findings[..], &reference.findings[..]) {
            ([], []) => self.results.must_equal(&reference.results).with_context(|| format!("{range:?}")),
            ([finding, ..], []) if !self.findings.iter().all(is_uninitialised_store) => {
                bail!("{range:?}: a false alarm\n{finding}")
            }
            ([], [finding, ..]) if !reference.has(Kind::Uninitialized) => {
                bail!("{range:?}: a miss\n{finding}")
            }
            _ => Ok(()),
        }
    }
}

/// Gives nothing if the kernel is past a limit.
pub fn launch(kernel: &Kernel, engine: Engine, rng: &mut Rng) -> Result<Option<Launched>> {
    let (types, parameters) = (&kernel.program().module().types, &kernel.signature().parameters);
    let arguments = parameters.iter().map(|it| argument(types, it.ty, rng)).collect::<Result<Vec<_>>>()?;
    let (global, local) = SIZES[rng.usize(..SIZES.len())];
    let options = Options {
        engine,
        counting: if rng.u8(..8) == 0 { Counting::Warps(32) } else { Counting::Off },
        records_footprint: rng.bool(),
        threads: NonZeroUsize::try_from(rng.usize(1..=2))?,
        timeout: Some(Duration::from_millis(30)),
        ..Options::default()
    };
    let range = NdRange { dimensions: 3, offset: [0; 3], global, local };
    let findings = match kernel.launch(&range, &arguments, &options) {
        Err(LaunchError::Limit(_) | LaunchError::OutOfMemory(_)) => return Ok(None),
        outcome => outcome?.findings,
    };
    ensure!(
        findings.iter().all(|it| it.to_string().starts_with(&format!("{}[", it.severity))),
        "a finding cannot be shown"
    );
    let contents = |buffer: &Buffer| {
        let mut bytes = vec![0; buffer.size()];
        buffer.read(0, &mut bytes).map(|()| bytes)
    };
    let buffers = arguments.iter().filter_map(Argument::buffer).map(contents).collect::<Result<_, _>>()?;
    Ok(Some(Launched { range, findings, results: Results(buffers) }))
}

fn argument(types: &Types, ty: TypeId, rng: &mut Rng) -> Result<Argument> {
    Ok(match types[ty] {
        Type::Pointer { space: AddressSpace::Local, .. } => Argument::Local(BUFFER_BYTES),
        Type::Pointer { .. } => match rng.u8(..20) {
            0 => Argument::Null,
            1 => Argument::Inside(buffer(rng)?, 64),
            2 => Argument::Buffer(Buffer::new(BUFFER_BYTES, Access::ReadWrite)?),
            _ => Argument::Buffer(buffer(rng)?),
        },
        Type::Image(shape, _) => {
            let size = [0, 1, 2].map(|axis| if axis < shape.axes().0 { 4 } else { 1 });
            let format = rng.choice(Vec::from_iter(Format::all())).context("there is no format")?;
            Argument::Image(Image {
                buffer: buffer(rng)?,
                layout: Layout { shape, format, size, pitches: [4, 16] },
            })
        }
        _ => Argument::Value(bytes(types.layout(ty).size, rng)),
    })
}

fn buffer(rng: &mut Rng) -> Result<Buffer> {
    let buffer = Buffer::new(BUFFER_BYTES, Access::ReadWrite)?;
    buffer.write(0, &bytes(BUFFER_BYTES, rng))?;
    Ok(buffer)
}

/// Mostly small `int`s, which make good counts and indices.
fn bytes(count: u64, rng: &mut Rng) -> Vec<u8> {
    let mask = if rng.u8(..8) == 0 { u32::MAX } else { 15 };
    std::iter::repeat_with(|| (rng.u32(..) & mask).to_le_bytes()).flatten().take(count as usize).collect()
}
