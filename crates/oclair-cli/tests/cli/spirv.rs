//! SPIR-V, from clang and written by hand.

use std::fs::File;
use std::path::{Path, PathBuf};

use oclair_fuzz::{compile_to_spirv, has_clang};

use crate::run::with_pyopencl;
use crate::support::{OCLAIR, PYTHON, Scratch, data, defect_case, dumped_values, has, run, sim_files};

const UNOPTIMISED: &str = "-O0 -g";
const OPTIMISED: &str = "-O2 -gline-tables-only -fno-discard-value-names";

/// The cases of the defect corpus that do not get their verdict, and why.
const EXCEPTIONS: &str = include_str!("../spirv/exceptions.txt");

/// Writes `case.sim`, which is a `.sim` file with its program as SPIR-V.
fn convert(scratch: &Scratch, case: &Path, level: &str) -> Result<(), String> {
    let text = std::fs::read_to_string(case).unwrap();
    let words = || text.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split([' ', '"']));
    let source = words().find(|word| word.ends_with(".cl")).unwrap();
    let standard = words().find(|word| word.starts_with("-cl-std=")).unwrap_or("-cl-std=CL1.2");
    let module =
        compile_to_spirv(&case.with_file_name(source), &format!("{level} {standard} -ffp-contract=off"));
    scratch.write("case.spv", module.map_err(|error| error.to_string())?);
    scratch.write("case.sim", text.replace(source, "case.spv").replace("version 2", "version 3"));
    Ok(())
}

/// A dump's numbers, as bits: without debug information, integers have no sign.
fn numbers(dump: &str) -> Vec<String> {
    let bits = |word: &str| word.parse::<i128>().map_or(word.into(), |number| (number as u8).to_string());
    dump.lines()
        .map(|line| if line.contains(" = ") { bits(line.rsplit(' ').next().unwrap()) } else { line.into() })
        .collect()
}

fn check_verdict(case: &Path, level: &str) -> Result<(), String> {
    let (scratch, text) = (Scratch::new(), std::fs::read_to_string(case).unwrap());
    let label: Vec<_> =
        text.lines().next().unwrap().split([' ', ',']).skip(2).filter(|&it| it != "warning").collect();
    convert(&scratch, case, level)?;
    let ran = scratch.oclair(&["sim", "--report", "report", "case.sim"]);
    let is_right = match label[..] {
        _ if ran.status.code() == Some(2) => false,
        ["clean"] => {
            let expected = std::fs::read_to_string(case.with_extension("out")).unwrap();
            let is_same =
                ran.stdout == expected || level == OPTIMISED && numbers(&ran.stdout) == numbers(&expected);
            ran.stderr.is_empty() && is_same
        }
        _ => matches!(&scratch.report("report")[..], [finding] if finding["kind"] == label[0] && {
            let lines = finding["locations"].as_array().unwrap().iter().map(|at| at["line"].to_string());
            lines.into_iter().any(|line| label.contains(&line.as_str()))
        }),
    };
    if is_right { Ok(()) } else { Err(format!("{ran:#?}")) }
}

fn check_corpus(level: &str, prefix: &str) {
    let paths =
        std::fs::read_dir(defect_case("any").parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let name = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let wanted = std::env::var("DEFECTS").unwrap_or_default();
    let is_wanted = |name: String| name.starts_with(prefix) && name.contains(&wanted);
    let cases =
        paths.filter(|path| path.extension().is_some_and(|end| end == "sim") && is_wanted(name(path)));
    let failure = |case: PathBuf| {
        let is_excepted =
            EXCEPTIONS.lines().any(|line| line.split_whitespace().take(2).eq([&level[..3], &name(&case)]));
        match check_verdict(&case, level) {
            Ok(()) => is_excepted.then(|| format!("{} passes, so it is no exception", name(&case))),
            Err(why) => (!is_excepted).then(|| format!("{}: {why}", name(&case))),
        }
    };
    let failures: Vec<_> = cases.filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_defect_corpus_gets_its_verdicts() {
    has_clang().then(|| check_corpus(UNOPTIMISED, ""));
}

#[test]
fn the_clean_cases_stay_clean_and_right_when_optimised() {
    has_clang().then(|| check_corpus(OPTIMISED, "clean"));
}

#[test]
fn built_in_functions_give_what_they_give_from_source() {
    for case in sim_files("spirv/built-ins").into_iter().filter(|_| has_clang()) {
        let scratch = Scratch::new();
        let expected = scratch.oclair(&["sim", case.to_str().unwrap()]).clean();
        convert(&scratch, &case, "-O0 -g -include opencl-c.h").unwrap();
        let found = scratch.oclair(&["sim", "case.sim"]).clean();
        let difference = found.lines().zip(expected.lines()).find(|(found, expected)| found != expected);
        assert!(found == expected, "{}: {difference:?}", case.display());
    }
}

const BLUR: &str = "#include <lib/access.h>
typedef struct { int first, rest[2]; } Row;
int twice(int x) {
    return 2 * x;
}
kernel void blur(global Row *rows, uint shift) {
    int at = twice(get_global_id(0)) + shift;
    Row row = rows[0];
    put(&rows[at].first, row.rest[1]);
}";

/// A kernel that overruns its buffer in a library's header.
fn with_blur(level: &str) -> Option<Scratch> {
    let scratch = has_clang().then(Scratch::new)?;
    // The folder's name has a space, which the options cannot.
    let library = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(library.path().join("include/lib")).unwrap();
    std::fs::write(library.path().join("include/lib/access.h"), "void put(global int *p, int x) { *p = x; }")
        .unwrap();
    scratch.write("blur.cl", BLUR);
    let options = format!("{level} -I{}", library.path().join("include").display());
    scratch.write("blur.spv", compile_to_spirv(&scratch.path("blur.cl"), &options).unwrap());
    scratch.write("blur.sim", "blur.spv blur 2 1 1 1 1 1 <size=36 int range=1:1:9> <size=4 int> 1");
    Some(scratch)
}

#[test]
fn a_finding_in_a_library_is_at_the_users_line() {
    for level in [UNOPTIMISED, OPTIMISED] {
        let Some(scratch) = with_blur(level) else { return };
        let ran = scratch.oclair(&["sim", "blur.sim"]).ends(1, "write of 4 bytes past the end of `rows`");
        ran.ends(1, "--> blur.cl:9:5").ends(1, "put(&rows[at].first, row.rest[1]);");
    }
}

#[test]
fn a_finding_keeps_its_line_without_the_file() {
    let Some(scratch) = with_blur(UNOPTIMISED) else { return };
    std::fs::remove_file(scratch.path("blur.cl")).unwrap();
    scratch
        .oclair(&["sim", "blur.sim"])
        .ends(1, "--> blur.cl:9:5")
        .ends(1, "index 3, but `rows` holds 3 elements of type `Row`");
}

#[test]
fn without_debug_information_a_finding_names_the_function() {
    let Some(scratch) = with_blur("-O0") else { return };
    let ran =
        scratch.oclair(&["sim", "--profile", "--sarif", "out", "blur.sim"]).ends(1, "past the end of `arg0`");
    ran.ends(1, "in `put` of `blur.spv`").ends(1, "called at some line of `blur`").ends(1, "(`-g`)");
}

#[test]
fn coverage_and_the_debugger_have_lines_and_variables() {
    let Some(scratch) = with_blur(UNOPTIMISED) else { return };
    scratch.oclair(&["sim", "--coverage", "out.info", "blur.sim"]).ends(1, "out-of-bounds");
    let coverage = scratch.read("out.info");
    assert!(
        coverage.contains("FNDA:2,twice") && coverage.contains("DA:4,2") && !coverage.contains("access.h"),
        "{coverage}"
    );

    scratch.write(
        "input",
        "break 4\ncontinue\nbacktrace\nbreak 9\ncontinue\nprint at\nprint row\nprint rows[1].rest[0]\nquit\n",
    );
    let mut debugger = scratch.command(OCLAIR);
    let shown =
        run(debugger.args(["sim", "-i", "blur.sim"]).stdin(File::open(scratch.path("input")).unwrap()))
            .stdout;
    for part in ["twice(x=0)", "at = 1", "first = 1", "rows[1].rest[0] = 5"] {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }
}

/// Assembles a file of `tests/spirv`, with some text replaced, as `NAME.spv`.
fn assemble(scratch: &Scratch, name: &str, [old, new]: [&str; 2]) -> Option<()> {
    has(&["spirv-as", "--version"]).then_some(())?;
    let text = std::fs::read_to_string(data(&format!("spirv/{name}.spvasm"))).unwrap();
    assert!(text.contains(old));
    scratch.write("text", text.replace(old, new));
    run(scratch.command("spirv-as").args(["text", "--target-env", "spv1.4", "-o", &format!("{name}.spv")]))
        .clean();
    Some(())
}

/// The values that a module of `tests/spirv` dumps, with these arguments.
fn values_of(name: &str, arguments: &str) -> Option<String> {
    let scratch = Scratch::new();
    assemble(&scratch, name, [""; 2])?;
    scratch.write("k.sim", format!("{name}.spv k 1 1 1 1 1 1 {arguments}"));
    Some(dumped_values(&scratch.oclair(&["sim", "k.sim"]).clean()).join(" "))
}

#[test]
fn a_vector_is_stored_whole_if_its_memory_may_have_changed() {
    let Some(values) = values_of("alias", "<size=16 int fill=0 dump> <size=4 int> 0") else { return };
    assert_eq!(values, "5 1 1 1");
}

#[test]
fn an_integer_of_24_bits_wraps_has_a_sign_and_takes_three_bytes() {
    // The second is -5000.
    let arguments = "<size=6 uchar dump> 0 0 0 120 236 255 <size=8 int noinit dump>";
    let Some(values) = values_of("odd", arguments) else { return };
    assert_eq!(values, format!("60 246 255 120 236 255 -2500 {}", 5000 * 5000 % (1 << 24)));
}

const LINKED: &str = "version 3 source main.spv specialise 1 3 source library.spv kernel k global 1 local 1
    <size=40 int noinit dump>";

#[test]
fn modules_are_specialised_and_linked() {
    let scratch = Scratch::new();
    let Some(()) = assemble(&scratch, "main", [""; 2]).and(assemble(&scratch, "library", [""; 2])) else {
        return;
    };
    scratch.write("k.sim", LINKED);
    let dump = scratch.oclair(&["sim", "k.sim"]).clean();
    assert_eq!(dumped_values(&dump), ["7", "28", "9", "5", "2", "1", "30", "-1", "103", "0"]);

    scratch.write("k.sim", LINKED.replace("version 3", "version 2"));
    scratch.oclair(&["sim", "k.sim"]).ends(2, "SPIR-V needs `version 3`");
    scratch.oclair(&["check", "main.spv"]).ends(2, "`add_base` is used but never defined");
    scratch.oclair(&["check", "library.spv"]).clean();
}

#[test]
fn each_fault_in_a_module_is_named() {
    let scratch = Scratch::new();
    for (change, message) in [
        (["Capability Kernel", "Capability Shader"], "is a shader for Vulkan"),
        (["Physical64", "Physical32"], "compile it for `spirv64`"),
        (["OpMemoryModel Physical64 OpenCL", ""], "has no `OpMemoryModel`"),
        (["OpFunctionEnd", ""], "ends inside a function"),
        (["OpReturnValue %sum", ""], "does not end with a branch or a return"),
        (["%x %loaded", "%x %nothing"], "is used where it is not defined, for `OpIAdd` at byte"),
        (["%x %loaded", "%x %base"], "is not an integer, for `OpIAdd`"),
        (["OpIAdd %int %x %loaded", "OpDPdx %int %x"], "does not have `OpDPdx`"),
    ] {
        let Some(()) = assemble(&scratch, "library", change) else { return };
        scratch.oclair(&["check", "library.spv"]).ends(2, message);
    }
    assemble(&scratch, "library", [""; 2]);
    let whole = std::fs::read(scratch.path("library.spv")).unwrap();
    for (bytes, message) in [
        (&whole[..0], "it is empty"),
        (&whole[4..], "magic number"),
        (&whole[..whole.len() - 1], "whole words"),
        (&whole[..whole.len() - 8], "`OpReturnValue` at byte"),
        (&[&whole[..6], &[2], &whole[7..]].concat(), "its version is 2.4"),
    ] {
        scratch.write("damaged.spv", bytes);
        scratch.oclair(&["check", "damaged.spv"]).ends(2, message);
    }
    let swapped = whole.chunks(4).flat_map(|word| word.iter().rev().copied());
    scratch.write("big-endian", Vec::from_iter(swapped));
    scratch.oclair(&["check", "big-endian"]).clean();
}

#[test]
fn a_host_program_specialises_links_reloads_and_is_captured() {
    let Some(scratch) = with_pyopencl() else { return };
    let Some(()) = assemble(&scratch, "main", [""; 2]).and(assemble(&scratch, "library", [""; 2])) else {
        return;
    };
    let mut command = scratch.command(OCLAIR);
    let ran = run(command.args(["run", "--capture", "saved", PYTHON]).arg(data("programs/spirv.py")));
    assert_eq!(ran.ends(1, "saved a launch of `k`").stdout, "7 103 BackendName:opencl\n");
    assert!(scratch.read("saved/k.sim").contains("specialise 1 3"));
    scratch.oclair(&["sim", "saved/k.sim"]).ends(1, "index 9, but `out` holds 9 ints");
}
