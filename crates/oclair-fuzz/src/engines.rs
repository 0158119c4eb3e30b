//! Runs a case in every configuration of the virtual device, and compares.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_ir::{Access, Module};
use oclair_launch::{Argument, Kernel, Options, Program};
use oclair_report::Finding;
use oclair_sim::{Buffer, Checks, Engine, NdRange};

use crate::generate::Bytes;
use crate::{Case, Mode};

pub const MEMORY_ONLY: Checks = Checks { memory: true, ..Checks::NONE };

/// The configurations that must agree with the reference engine, with their numbers of threads.
const CONFIGURATIONS: [(Engine, Checks, usize); 8] = [
    (Engine::Fast, MEMORY_ONLY, 1),
    (Engine::Fast, MEMORY_ONLY, 2),
    (Engine::Fast, Checks::ALL, 1),
    (Engine::Fast, Checks::ALL, 2),
    (Engine::Avx2, MEMORY_ONLY, 1),
    (Engine::Avx2, Checks::ALL, 2),
    (Engine::Interpreted, Checks::ALL, 2),
    (Engine::Portable, MEMORY_ONLY, 2),
];

/// What a case left in its result buffers.
#[derive(PartialEq)]
pub struct Results(pub Vec<Vec<u8>>);

impl Results {
    pub(crate) fn of(arguments: Vec<Bytes>) -> Self {
        Self(
            arguments
                .into_iter()
                .take(Case::RESULTS)
                .map(|(Bytes::Buffer(bytes) | Bytes::Value(bytes))| bytes)
                .collect(),
        )
    }

    /// Fails with the first place where they differ.
    pub fn must_equal(&self, expected: &Results) -> Result<()> {
        for (buffer, (got, expected)) in self.0.iter().zip(&expected.0).enumerate() {
            let mut words = got.chunks(8).zip(expected.chunks(8)).enumerate();
            if let Some((word, (got, expected))) = words.find(|(_, (got, expected))| got != expected) {
                bail!("buffer {buffer} has {got:02x?} at byte {}, not {expected:02x?}", word * 8);
            }
        }
        Ok(())
    }
}

pub fn compile(source: &str, target: &Target) -> Result<Module> {
    let built = oclair_clc::build("case.cl", source, &BuildOptions::default(), target, &mut NoIncludes);
    built.module.context(built.log)
}

fn kernel_of(case: &Case) -> Result<Kernel> {
    Program::new(compile(&case.source, &Target::default())?)?
        .kernel(&case.name)
        .context("the kernel is missing")
}

/// Fails unless the case gives the same bytes in `program`, which another front end has made, and no finding.
pub fn front_ends_agree(case: &Case, program: &Program) -> Result<()> {
    let kernel = program.kernel(&case.name).context("the kernel is missing")?;
    let (results, findings) = run_case(case, &kernel, (Engine::Fast, Checks::ALL, 1))?;
    ensure!(findings.is_empty(), "a false alarm: {findings:#?}");
    results.must_equal(&run_case(case, &kernel_of(case)?, (Engine::Fast, MEMORY_ONLY, 1))?.0)
}

/// Gives the results and findings on which all engines agree.
pub fn agree(case: &Case) -> Result<(Results, Vec<Finding>)> {
    let kernel = kernel_of(case)?;
    let (expected, expected_findings) = run_case(case, &kernel, (Engine::Reference, Checks::ALL, 1))?;
    ensure!(
        case.mode == Mode::Defects || expected_findings.is_empty(),
        "a false alarm: {expected_findings:#?}"
    );
    for configuration in CONFIGURATIONS {
        let compare = || {
            let (results, findings) = run_case(case, &kernel, configuration)?;
            let only =
                |these: &[Finding], others: &[Finding]| these.iter().find(|it| !others.contains(it)).cloned();
            let (extra, missing) = (only(&findings, &expected_findings), only(&expected_findings, &findings));
            ensure!(findings == expected_findings, "found {extra:#?}, but not {missing:#?}");
            results.must_equal(&expected)
        };
        compare().with_context(|| format!("{configuration:?} differs from the reference engine"))?;
    }
    Ok((expected, expected_findings))
}

pub fn run_case(
    case: &Case,
    kernel: &Kernel,
    configuration: (Engine, Checks, usize),
) -> Result<(Results, Vec<Finding>)> {
    let mut arguments = case.arguments();
    let findings = run(kernel, &case.range, &mut arguments, configuration)?;
    Ok((Results::of(arguments), findings))
}

/// Leaves in each buffer what the launch did.
pub fn run(
    kernel: &Kernel,
    range: &NdRange,
    given: &mut [Bytes],
    (engine, checks, threads): (Engine, Checks, usize),
) -> Result<Vec<Finding>> {
    let mut arguments = Vec::new();
    for argument in &*given {
        arguments.push(match argument {
            Bytes::Value(bytes) => Argument::Value(bytes.clone()),
            Bytes::Buffer(bytes) => {
                let buffer = Buffer::new(bytes.len() as u64, Access::ReadWrite)?;
                buffer.write(0, bytes)?;
                Argument::Buffer(buffer)
            }
        });
    }
    let threads = NonZeroUsize::try_from(threads)?;
    let options =
        Options { engine, checks, threads, timeout: Some(Duration::from_secs(60)), ..Options::default() };
    let outcome = kernel.launch(range, &arguments, &options)?;
    for pair in arguments.iter().zip(given) {
        if let (Argument::Buffer(buffer), Bytes::Buffer(bytes)) = pair {
            buffer.read(0, bytes)?;
        }
    }
    Ok(outcome.findings)
}
