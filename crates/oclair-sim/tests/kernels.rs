//! Runs each kernel of `kernels/` on every engine and in several shapes. All must give its `.expected` file.
//!
//! A kernel is called `test`, and is OpenCL C 3.0 unless it has a line `// options: ...`.
//! Its line `// launch: 600/100 20x30/5x6+7x0` lists global sizes,
//! each with a local size and perhaps an offset. A pointer parameter gets zeros, and any other gets the bytes 1, 2,
//! 3 and so on. The expected text is what it prints, its errors, and the `long`s of its first buffer up to the
//! last that is not zero.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_ir::{Access, AddressSpace, Type};
use oclair_launch::{Argument, Kernel, Options, Program};
use oclair_report::Severity;
use oclair_sim::{Buffer, Checks, Counting, Engine, NdRange};

const BUFFER_BYTES: usize = 1 << 15;
const MEMORY_ONLY: Checks = Checks { memory: true, ..Checks::NONE };

/// The checks, threads and counting that each engine runs with.
const WAYS: [(Checks, usize, Counting); 5] = [
    (Checks::ALL, 1, Counting::Off),
    (Checks::ALL, 2, Counting::Off),
    (Checks::ALL, 2, Counting::Warps(32)),
    (MEMORY_ONLY, 1, Counting::Off),
    (MEMORY_ONLY, 2, Counting::Off),
];

fn parse_range(text: &str) -> NdRange {
    let mut parts = text.split(['/', '+']);
    let [global, local, offset] = [1, 1, 0].map(|unused| {
        let mut sizes = parts.next().into_iter().flat_map(|part| part.split('x'));
        [(); 3].map(|()| sizes.next().map_or(unused, |size| size.parse().unwrap()))
    });
    let dimensions = text.split('/').next().unwrap().split('x').count() as u32;
    NdRange { dimensions, offset, global, local }
}

fn arguments(kernel: &Kernel) -> Vec<Argument> {
    let types = &kernel.program().module().types;
    let argument = |ty| match types[ty] {
        Type::Pointer { space: AddressSpace::Local, .. } => Argument::Local(BUFFER_BYTES as u64),
        Type::Pointer { .. } => {
            let buffer = Buffer::new(BUFFER_BYTES as u64, Access::ReadWrite).unwrap();
            buffer.fill(0, BUFFER_BYTES, &[0]).unwrap();
            Argument::Buffer(buffer)
        }
        _ => Argument::Value((1..=types.layout(ty).size).map(|byte| byte as u8).collect()),
    };
    kernel.signature().parameters.iter().map(|parameter| argument(parameter.ty)).collect()
}

fn run(kernel: &Kernel, range: &NdRange, options: &Options) -> String {
    let arguments = arguments(kernel);
    let outcome = kernel.launch(range, &arguments, options).unwrap();
    let mut text = String::from_utf8(outcome.printed).unwrap();
    for finding in outcome.findings.iter().filter(|finding| finding.severity == Severity::Error) {
        let line = finding.locations.first().map_or(0, |location| location.line);
        writeln!(text, "{} at line {line}, {} times", finding.kind, finding.count).unwrap();
    }
    let Argument::Buffer(first) = &arguments[0] else { panic!("the first parameter must be a buffer") };
    let mut words = vec![0i64; BUFFER_BYTES / 8];
    first.read(0, bytemuck::cast_slice_mut(&mut words)).unwrap();
    words.truncate(words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
    text + &format!("{words:?}\n")
}

/// Describes the first way of running the kernel that gives something else.
fn check(path: &Path) -> Result<(), String> {
    let source = std::fs::read_to_string(path).unwrap();
    let expected = std::fs::read_to_string(path.with_extension("expected")).unwrap();
    let options = source.lines().find_map(|line| line.strip_prefix("// options: "));
    let options = BuildOptions::parse(options.unwrap_or("-cl-std=CL3.0")).unwrap();
    let built = oclair_clc::build("test.cl", &source, &options, &Target::default(), &mut NoIncludes);
    let kernel = Program::new(built.module.ok_or(built.log)?).unwrap().kernel("test").unwrap();
    for launch in source.lines().find_map(|line| line.strip_prefix("// launch: ")).unwrap().split(' ') {
        for engine in [Engine::Fast, Engine::Avx2, Engine::Portable, Engine::Reference] {
            for (checks, threads, counting) in WAYS {
                let (threads, timeout) = (NonZeroUsize::new(threads).unwrap(), Some(Duration::from_secs(20)));
                let options = Options { engine, checks, threads, timeout, counting, ..Options::default() };
                let got = run(&kernel, &parse_range(launch), &options);
                if got != expected {
                    return Err(format!("{launch} with {options:?} gives\n{got}instead of\n{expected}"));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn kernels_give_their_expected_output() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let failures: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "cl"))
        .filter_map(|path| Some(format!("{}: {}", path.display(), check(&path).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
