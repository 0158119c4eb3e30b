//! Makes SPIR-V from OpenCL C, with Debian's `clang-15` and `llvm-spirv-15`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use oclair_ir::LinkKind;

const CLANG: &str = "clang-15";
const TRANSLATOR: &str = "llvm-spirv-15";

/// Whether both programs are there. Without them a test is skipped, unless skipping is forbidden.
pub fn has_clang() -> bool {
    let missing =
        [CLANG, TRANSLATOR].into_iter().find(|it| Command::new(it).arg("--version").output().is_err());
    if let Some(name) = missing {
        assert!(std::env::var_os("OCLAIR_TEST_NO_SKIP").is_none(), "{name} is not installed");
        eprintln!("skipped: {name} is not installed");
    }
    missing.is_none()
}

/// Compiles a file. The translator crashes on the `-g` of optimised code, where `-gline-tables-only` works.
pub fn compile_to_spirv(source: &Path, options: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let [text, bitcode, module] =
        ["ll", "bc", "spv"].map(|end| folder.path().join("module").with_extension(end));
    let clang = |arguments: &str, input: &Path, output: &Path| {
        let arguments =
            ["-target spir64 -emit-llvm -w", arguments].into_iter().flat_map(str::split_whitespace);
        run(Command::new(CLANG).args(arguments).arg(input).arg("-o").arg(output))
    };
    if options.contains("-O0") {
        clang(&format!("-c {options}"), source, &bitcode)?;
    } else {
        // The translator takes neither `freeze` nor the vectoriser's intrinsics.
        clang(&format!("-S -fno-vectorize -fno-slp-vectorize {options}"), source, &text)?;
        std::fs::write(
            &text,
            String::from_iter(std::fs::read_to_string(&text)?.lines().map(without_freeze)),
        )?;
        clang("-c -Xclang -disable-llvm-passes", &text, &bitcode)?;
    }
    run(Command::new(TRANSLATOR)
        .arg("--spirv-ext=+SPV_INTEL_subgroups")
        .arg(bitcode)
        .arg("-o")
        .arg(&module))?;
    Ok(std::fs::read(module)?)
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{:?} fails: {}",
        command.get_program(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

fn without_freeze(line: &str) -> String {
    let cast = || {
        let (result, rest) = line.split_once(" = freeze ")?;
        let operand = rest.split(", !").next()?;
        Some(format!("{result} = bitcast {operand} to {}\n", operand.rsplit_once(' ')?.0))
    };
    cast().unwrap_or_else(|| format!("{line}\n"))
}

/// Translates and links a module, without its source files.
pub fn load_spirv(bytes: &[u8]) -> Result<oclair_ir::Module> {
    let options = oclair_spirv::Options {
        name: "module.spv",
        working_folder: Path::new(""),
        specialisations: &Default::default(),
        flushes_denormals: false,
        uniform_groups: false,
    };
    let unit = oclair_spirv::Module::parse(bytes)?.translate(options, &mut |_| None)?;
    Ok(oclair_ir::link(vec![unit], LinkKind::Executable)?)
}
