//! Findings lead to the user's own files, and a run that checked nothing says so.

use serde_json::{Value, json};

use crate::run::with_pyopencl;
use crate::support::{OCLAIR, PYTHON, Ran, Scratch, data, has, run};

const CLEAN: &str = "kernel void fill(global int *a)\n{\n    a[0] = 1;\n}\n";
const FAULTY: &str = "kernel void fill(global int *a)\n{\n    a[4] = 1;\n}\n";
const HOST: &str = include_str!("../programs/host.c");

/// A folder with `host.c`, built as `host`.
fn with_host(flags: &[&str]) -> Option<Scratch> {
    let scratch = Scratch::new();
    let (source, program) = (scratch.path("host.c"), scratch.path("host"));
    std::fs::copy(data("programs/host.c"), &source).unwrap();
    let build = ["cc", "-w", source.to_str()?, "-o", program.to_str()?, "-lOpenCL"];
    has(&[&build, flags].concat()).then_some(scratch)
}

fn host(scratch: &Scratch, flags: &[&str], files: &[&str], variables: &[(&str, &str)]) -> Ran {
    let mut command = scratch.command(OCLAIR);
    command.args(["run", "--report", "r"]).args(flags).arg("./host").args(files);
    run(command.envs(variables.iter().copied()))
}

/// `FILE:LINE` and the count of each finding.
fn places(scratch: &Scratch) -> Vec<String> {
    let place = |it: &Value| {
        let at = &it["locations"][0];
        format!("{}:{} x{}", at["file"].as_str().unwrap(), at["line"], it["count"])
    };
    scratch.report("r").iter().map(place).collect()
}

fn suppress(scratch: &Scratch, rules: &str) -> [&'static str; 2] {
    scratch.write("known", format!("oclair-suppressions 1\n{rules}"));
    ["--suppressions", "known"]
}

#[test]
fn a_host_finding_names_the_line_of_its_call() {
    let Some(scratch) = with_host(&["-g"]) else { return };
    scratch.write("k.cl", CLEAN);
    host(&scratch, &["--leaks"], &["k.cl"], &[("MISTAKES", "1")])
        .ends(1, "clReleaseMemObject(buffer); // again");
    let line = |mark| HOST.lines().position(|line| line.ends_with(mark)).unwrap() + 1;
    let expected = [("// twice", 2), ("// again", 1), ("// leaked", 1)];
    assert_eq!(places(&scratch), expected.map(|(mark, count)| format!("host.c:{} x{count}", line(mark))));
    host(&scratch, &suppress(&scratch, "api-misuse"), &["k.cl"], &[("MISTAKES", "1")]).clean();
}

#[test]
fn without_debug_information_it_names_the_function() {
    let Some(scratch) = with_host(&[]) else { return };
    scratch.write("k.cl", CLEAN);
    let ran = host(&scratch, &["--sarif", "s"], &["k.cl"], &[("MISTAKES", "1")]);
    ran.ends(1, "in `main` of `host`").ends(1, "`-g`");
    assert_eq!(places(&scratch), ["host:0 x3"]);
    let log: Value = serde_json::from_str(&scratch.read("s")).unwrap();
    assert_eq!(
        log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "host"
    );
}

#[test]
fn a_python_finding_names_the_line_of_the_script() {
    let Some(scratch) = with_pyopencl() else { return };
    // PyOpenCL holds the GIL for the first call, and releases it for the second.
    let script = "import contextlib, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
with contextlib.suppress(cl.Error):
    cl.Buffer(queue.context, 0, 0)
def read(buffer):
    cl.enqueue_copy(queue, bytearray(8), buffer)
with contextlib.suppress(cl.Error):
    read(cl.Buffer(queue.context, 0, 4))
";
    scratch.write("\u{e9}.py", script);
    scratch.oclair(&["run", "--check-api", "--report", "r", PYTHON, "\u{e9}.py"]).ends(1, "bytearray(8)");
    let places = places(&scratch);
    assert!(
        ["\u{e9}.py:4 x1", "\u{e9}.py:6 x1"].iter().all(|it| places.contains(&it.to_string())),
        "{places:?}"
    );
}

#[test]
fn a_program_is_known_by_its_file_and_old_suppressions_still_match() {
    let Some(scratch) = with_host(&[]) else { return };
    scratch.write("common.h", "int twice(int value) { return 2 * value; }\n");
    scratch.write("k.cl", FAULTY.replace('\n', "\r\n"));
    let files = ["common.h", "k.cl"];
    host(&scratch, &["--coverage", "c"], &files, &[]).ends(1, "--> k.cl:3:5");
    assert!(scratch.read("c").contains("/k.cl\nFN:1,fill") && !scratch.path("c.sources").exists());
    for rule in ["* * input.cl:6", "* fill 6", "* * k.cl:3"] {
        host(&scratch, &suppress(&scratch, rule), &files, &[]).clean();
    }
    scratch.write("k.cl", FAULTY.replace('1', "nothing"));
    assert!(host(&scratch, &[], &files, &[]).stdout.contains("--> k.cl:3:12"));
}

#[test]
fn sarif_has_paths_from_the_top_of_the_repository() {
    let Some(scratch) = with_host(&[]) else { return };
    [".git", "tests"].iter().for_each(|name| std::fs::create_dir(scratch.path(name)).unwrap());
    scratch.write("tests/k.cl", FAULTY);
    let mut command = scratch.command(OCLAIR);
    command.current_dir(scratch.path("tests")).args(["run", "--sarif", "../s"]);
    run(command.args(["sh", "-c", "cd .. && ./host tests/k.cl"])).ends(1, "--> k.cl:3:5");
    assert!(scratch.read("s").contains("\"uri\": \"tests/k.cl\""));
}

#[test]
fn line_directives_are_obeyed() {
    let Some(scratch) = with_host(&[]) else { return };
    let helper = "#line 7 \"filters/common.cl\"\nvoid put(global int *a) { a[4] = 1; }\n";
    let unused = "#if 0\n#line 500 \"skipped.cl\"\n#endif\n";
    let kernel = "kernel void fill(global int *a) { put(a); }\n";
    scratch.write("all.cl", format!("{helper}#line 20 \"filters/fill.cl\"\n{unused}{kernel}"));
    let ran = host(&scratch, &["--profile"], &["all.cl"], &[]).ends(1, "--> filters/common.cl:7:27");
    let ran = ran.ends(1, "7 | void put(").ends(1, "called at filters/fill.cl:23:35");
    let row = ran.stderr.lines().find(|line| line.starts_with("  filters/common.cl:7 "));
    assert!(row.is_some_and(|row| row.contains("void put(")), "{}", ran.stderr);
    let compiled = json!({ "file": "input.cl", "line": 4, "column": 27 });
    assert_eq!(scratch.report("r")[0]["locations"][0]["compiled_as"], compiled);
    host(&scratch, &suppress(&scratch, "* * input.cl:4"), &["all.cl"], &[]).clean();

    scratch.write("all.cl", format!("\n#line 40\n{FAULTY}"));
    host(&scratch, &[], &["all.cl"], &[]).ends(1, "--> all.cl:42:5");
    scratch.write("bad.cl", "#line 9 \"a\\\\b.cl\"\nint x = y;");
    scratch.oclair(&["check", "bad.cl"]).ends(2, "--> a\\b.cl:9:9").ends(2, "9 | int x = y;");
}

#[test]
fn a_run_without_a_launch_is_warned_of_and_keeps_its_status() {
    let Some(scratch) = with_host(&[]) else { return };
    scratch.write("other.cl", "kernel void other() {}");
    scratch.write("k.cl", CLEAN);
    host(&scratch, &["--deny-warnings"], &["other.cl"], &[]).unchecked("only built `other`");
    assert_eq!(scratch.read("r"), "");
    scratch.oclair(&["run", "sh", "-c", "./host other.cl; ./host k.cl"]).clean();
}

#[test]
fn a_required_kernel_must_be_launched() {
    let Some(scratch) = with_host(&[]) else { return };
    scratch.write("k.cl", format!("{CLEAN}kernel void other() {{}}"));
    host(&scratch, &["--require-kernel", "f?l*"], &["k.cl"], &[]).clean();
    let ran = host(&scratch, &["--require-kernel", "fill", "--require-kernel", "other"], &["k.cl"], &[]);
    ran.ends(1, "error[unchecked]: no kernel that matches `other`").ends(1, "launched `fill`");
    assert_eq!(scratch.report("r").len(), 1);
}

#[test]
fn a_launch_past_our_own_limit_is_unchecked() {
    let Some(scratch) = with_host(&[]) else { return };
    scratch.write(
        "k.cl",
        "kernel void fill(global int *p) { int a[8 << 20]; a[*p] = 1; barrier(1); *p = a[*p]; }",
    );
    let ran = host(&scratch, &[], &["k.cl"], &[("SIZE", "1024")]);
    ran.ends(1, "error[unchecked]: cannot run the kernel `fill`").ends(1, "no kernel was launched");
    assert_eq!(scratch.report("r")[0]["locations"][0]["file"], "k.cl");
}

#[test]
fn the_summary_adds_up_all_processes() {
    let Some(scratch) = with_host(&[]) else { return };
    let body =
        "local int t[2]; t[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[get_local_id(0)] = t[0];";
    scratch.write("k.cl", format!("kernel void fill(global int *a) {{ {body} }} kernel void other() {{}}"));
    let ran = scratch.oclair(&["run", "--summary", "sh", "-c", "export SIZE=2; ./host k.cl; ./host k.cl"]);
    let ran = ran.ends(0, "2 kernels built, 1 launched");
    let row = |index| Vec::from_iter(ran.stderr.lines().nth(index).unwrap().split_whitespace());
    assert!(row(2).starts_with(&["fill", "2", "6"]) && row(2).ends_with(&["ms"]), "{}", ran.stderr);
    assert_eq!(row(3), ["other", "2", "0", "-", "-", "-", "-"]);
}
