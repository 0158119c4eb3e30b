//! `oclair lsp`, as the editors' own clients start and use it.

use std::fs::File;
use std::path::Path;

use crate::support::{OCLAIR, Scratch, data, has, run};

/// A folder with a project, in which a program finds `oclair` on its path.
fn in_project(scratch: &Scratch, program: &str) -> std::process::Command {
    std::fs::create_dir(scratch.path("include")).unwrap();
    scratch
        .write("oclair.toml", "include = [\"include\"]\ndefine = { N = 9 }\nreport = \"findings.jsonl\"\n");
    scratch.write("include/point.h", "typedef struct { char tag; float2 at; } Point;\n");
    let lines = [
        "#include <point.h>",
        "kernel void k(global int *out) {",
        "    /* \u{e9}\u{1f600} */ Point p = { 0 };",
        "    /* \u{1f600} */ out[N] = p.tag;",
        "}",
    ];
    scratch.write("k.cl", lines.map(|line| format!("{line}\r\n")).concat());
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0>");
    let inherited = std::env::var_os("PATH").unwrap();
    let folders =
        [Path::new(OCLAIR).parent().unwrap().into()].into_iter().chain(std::env::split_paths(&inherited));
    let mut command = scratch.command(program);
    command.env("PATH", std::env::join_paths(folders).unwrap()).env("XDG_STATE_HOME", scratch.path("state"));
    command
}

#[test]
fn neovim_shows_errors_and_findings_and_gets_answers() {
    if has(&["nvim", "--version"]) {
        let (scratch, plugin) = (Scratch::new(), data("../../../editors/neovim/oclair.lua"));
        let mut neovim = in_project(&scratch, "nvim");
        neovim
            .args(["--headless", "--clean", "-n", "-S"])
            .arg(plugin)
            .arg("-S")
            .arg(data("editors/neovim.lua"));
        run(&mut neovim).ends(0, "all passed");
    }
}

/// `scripts/vsix` builds the package, and `OCLAIR_TEST_VSIX` names it.
#[test]
fn the_packaged_extension_of_vs_code_starts_the_server() {
    let package = std::env::var("OCLAIR_TEST_VSIX").unwrap_or("$OCLAIR_TEST_VSIX".into());
    if has(&["node", "--version"]) && has(&["unzip", "-tq", &package]) {
        let scratch = Scratch::new();
        run(scratch.command("unzip").args(["-q", &package])).clean();
        run(in_project(&scratch, "node").arg(data("editors/vscode.js"))).clean();
    }
}

#[test]
fn the_server_names_what_is_wrong_with_its_input() {
    let scratch = Scratch::new();
    for (input, message) in [("Length: 2\r\n\r\n{}", "no Content-Length"), ("", "the editor left")] {
        scratch.write("input", input);
        run(scratch.command(OCLAIR).arg("lsp").stdin(File::open(scratch.path("input")).unwrap()))
            .ends(2, message);
    }
}
