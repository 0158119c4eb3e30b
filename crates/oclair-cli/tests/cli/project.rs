//! The options of `oclair.toml`.

use crate::support::{OCLAIR, Scratch, run};

/// A project whose kernel writes `SIZE` elements of a buffer of 4.
fn project(options: &str) -> Scratch {
    let scratch = Scratch::new();
    ["include", "src"].iter().for_each(|folder| std::fs::create_dir(scratch.path(folder)).unwrap());
    scratch.write("oclair.toml", format!("include = ['include']\ndefine = {{ SIZE = 5 }}\n{options}"));
    scratch.write("include/value.h", "#define VALUE 7\n");
    scratch.write("src/k.cl", "#include <value.h>\nkernel void k(global int *x) { x[SIZE - 1] = VALUE; }\n");
    scratch.write("src/k.sim", "k.cl\nk\n1 1 1\n1 1 1\n<size=16 fill=0>\n");
    scratch
}

#[test]
fn the_file_is_found_upwards_and_flags_and_variables_win() {
    let scratch = project("report = 'findings.jsonl'\nerror-exitcode = 9\n");
    let sim = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = scratch.command(OCLAIR);
        run(command
            .current_dir(scratch.path("src"))
            .arg("sim")
            .args(flags)
            .arg("k.sim")
            .envs(variables.iter().copied()))
    };
    sim(&[], &[]).ends(9, "index 4");
    assert_eq!(scratch.report("findings.jsonl").len(), 1);
    sim(&["--error-exitcode", "3"], &[]).ends(3, "index 4");
    sim(&[], &[("OCLAIR_ERROR_EXITCODE", "4"), ("OCLAIR_REPORT", "other.jsonl")]).ends(4, "index 4");
    assert_eq!(scratch.report("src/other.jsonl").len(), 1);
    sim(&["--build-options", "-USIZE -DSIZE=4"], &[]).clean();
    sim(&[], &[("OCLGRIND_BUILD_OPTIONS", "-USIZE -DSIZE=6")]).ends(9, "index 5");
    scratch.oclair(&["check", "src/k.cl"]).clean();
}

#[test]
#[cfg(unix)]
fn a_program_under_run_gets_the_options() {
    let scratch = project("seed = 12\nrequire-kernel = ['blur', 'sum']\n");
    let ran = scratch.oclair(&["run", "printenv", "OCLAIR_SEED"]).ends(1, "`blur`").ends(1, "`sum`");
    assert_eq!(ran.stdout, "12\n");
}

#[test]
fn a_wrong_key_or_value_is_an_error_with_its_line() {
    project("chekcs = 'all'")
        .oclair(&["check", "src/k.cl"])
        .ends(2, "oclair.toml:3: `chekcs`: this is not an option");
    project("\nchecks = 'some'")
        .oclair(&["sim", "src/k.sim"])
        .ends(2, "oclair.toml:4: `checks`: expected all, none");
}

#[test]
fn the_manual_has_a_page_for_each_listed_command() {
    let scratch = Scratch::new();
    scratch.oclair(&["manual", "man1"]).clean();
    assert!(scratch.read("man1/oclair-run.1").contains(r"\-\-require\-kernel"));
    assert!(!scratch.read("man1/oclair.1").contains("triage"));
}
