//! `oclair sim`: its files, dumps and reports.

use std::fs;

use crate::support::{OCLAIR, Ran, Scratch, data, defect_case, run, sim_files};

fn with_kernels() -> Scratch {
    let scratch = Scratch::new();
    fs::copy(data("sim/kernels.cl"), scratch.path("kernels.cl")).unwrap();
    scratch
}

fn sim(scratch: &Scratch, text: impl AsRef<[u8]>) -> Ran {
    scratch.write("a.sim", text);
    scratch.oclair(&["sim", "a.sim"])
}

fn text_of(name: &str) -> String {
    fs::read_to_string(data("sim").join(name)).unwrap()
}

#[test]
fn each_file_prints_its_dump() {
    for file in sim_files("sim") {
        let dump = run(Scratch::new().command(OCLAIR).arg("sim").arg(&file)).clean();
        assert_eq!(dump, fs::read_to_string(file.with_extension("out")).unwrap(), "{}", file.display());
    }
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let scratch = with_kernels();
    fs::copy(scratch.path("kernels.cl"), scratch.path("my k\u{e9}rnels.cl")).unwrap();
    let text = text_of("every_kind.sim");
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let variants: [Vec<u8>; 9] = [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', "\t").into(),
        text.trim_end().into(),
        text.replace("kernels.cl", "my k\u{e9}rnels.cl").into(),
        format!("\u{feff}{text}").into(),
        [b"# caf\xe9\n", text.as_bytes()].concat(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variant in variants {
        assert_eq!(sim(&scratch, variant).clean(), text_of("every_kind.out"));
    }
}

#[test]
fn a_bad_file_gets_its_name_line_and_cause() {
    let scratch = with_kernels();
    scratch.write("kernels.bc", b"BC\xc0\xde");
    for case in text_of("errors.txt").split("\n\n").skip(1) {
        let (file, message) = case.trim_end().rsplit_once('\n').unwrap();
        let ran = sim(&scratch, file).ends(2, "");
        assert_eq!(ran.stderr.trim_end(), message);
    }
}

#[test]
fn spare_values_on_the_last_line_only_warn() {
    let text = text_of("printf_first.sim").replace("> 7", "> 7 8");
    let ran =
        sim(&with_kernels(), text).ends(0, "warning: a.sim:3: ignoring the values after the last argument");
    assert_eq!(ran.stdout, text_of("printf_first.out"));
}

#[test]
fn all_global_memory_prints_as_bytes() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "constant short t[] = {1, 2};\nkernel void k(global uchar *p) { p[5] = t[p[0]]; }");
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=6 hex> 1 ab 0 0 ff 0");
    let expected = "\nGlobal Memory:\n\n   1000000000000: 01 00 02 00\n   2000000000000: 01 AB 00 00\n   2000000000004: FF 02\n";
    assert_eq!(scratch.oclair(&["sim", "k.sim", "-g"]).clean(), expected);
}

/// A scratch folder with `k.sim`, which has one finding on line 2 and one on line 3.
fn with_two_findings() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void k(global int *p, int n) {\n  p[get_global_id(0) + 1] = 1;\n  printf(\"%d\", 1 / n);\n}",
    );
    scratch.write("k.sim", "k.cl k 4 1 1 4 1 1 <size=12 fill=0> <size=4> 0");
    scratch
}

#[test]
fn findings_set_the_status_and_reach_every_report() {
    let scratch = with_two_findings();
    let ran = scratch.oclair(&["sim", "k.sim", "--report", "r", "--sarif", "s"]).ends(1, " --> k.cl:2:3\n");
    let counts: Vec<_> =
        scratch.report("r").iter().map(|found| format!("{} {}", found["count"], found["kind"])).collect();
    assert_eq!(counts, ["2 \"out-of-bounds\"", "4 \"division-by-zero\""]);
    assert_eq!(scratch.read("s").matches("\"ruleId\"").count(), 2);

    assert_eq!(
        scratch.oclair(&["sim", "k.sim", "--log", "l", "--error-exitcode", "9"]).ends(9, "").stderr,
        ""
    );
    assert_eq!(scratch.read("l"), ran.stderr);
    scratch.oclair(&["sim", "k.sim", "--report", "no/folder"]).ends(2, "cannot write");
}

#[test]
fn each_engine_gives_the_status_and_the_report_of_a_known_case() {
    for engine in ["fast", "portable", "reference"] {
        let scratch = Scratch::new();
        let arguments = ["sim", "--timeout", "60", "--report", "r", "--engine", engine];
        let sim = |case| run(scratch.command(OCLAIR).args(arguments).arg(defect_case(case)));
        let dump = fs::read_to_string(defect_case("clean_reduction").with_extension("out")).unwrap();
        assert_eq!(sim("clean_reduction").clean(), dump);
        assert!(scratch.report("r").is_empty());
        for (case, kind) in [
            ("race_wrong_fence", "data-race"),
            ("barrier_call_both_branches", "barrier-divergence"),
            ("uninit_accumulator", "uninitialized"),
        ] {
            sim(case).ends(1, &format!("error[{kind}]"));
            assert_eq!(Vec::from_iter(scratch.report("r").iter().map(|found| &found["kind"])), [kind]);
        }
    }
}

#[test]
fn findings_can_be_limited_suppressed_or_turned_off() {
    let scratch = with_two_findings();
    scratch.oclair(&["sim", "k.sim", "--report", "r", "--max-errors", "1"]).ends(1, "more findings than");
    assert_eq!(scratch.report("r").len(), 1);
    scratch.write("known", "\u{feff}oclair-suppressions 1\r\nout-of-bounds k k.cl:2\r\n* k 3");
    scratch.oclair(&["sim", "k.sim", "--report", "r", "--suppressions", "known"]).clean();
    assert_eq!(scratch.read("r"), "");
    scratch.oclair(&["sim", "k.sim", "--checks", "barriers"]).clean();
}

#[test]
#[cfg(unix)]
fn as_oclgrind_kernel_findings_leave_the_status_and_failures_are_1() {
    let scratch = with_two_findings();
    let flags = ["k.sim", "--data-races", "--disable-pch", "--pch-dir", "x", "--max-wgsize", "2", "-q"];
    run(scratch.linked_as("oclgrind-kernel").args(flags)).ends(0, "error[out-of-bounds]");
    run(scratch.linked_as("oclgrind-kernel").arg("none.sim")).ends(1, "cannot read none.sim");
    run(scratch.linked_as("oclgrind-kernel").arg("--nonsense")).ends(1, "--nonsense");
}

#[test]
fn a_warning_sets_the_status_and_stops_the_debugger_only_if_denied() {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void last(global int *parts, global int *done) {
    parts[get_group_id(0)] = 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(done) == 1) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        parts[2] = parts[0] + parts[1];
    }
}",
    );
    scratch.write("k.sim", "k.cl last 2 1 1 1 1 1 <size=12 fill=0> <size=4 fill=0>");
    scratch.oclair(&["sim", "k.sim", "--report", "r"]).ends(0, "warning[data-race]");
    assert_eq!(scratch.report("r")[0]["severity"], "warning");
    scratch.oclair(&["sim", "k.sim", "--deny-warnings"]).ends(1, "warning[data-race]");

    scratch.write("input", "c\nc\n");
    for (deny, status) in [("0", 0), ("1", 1)] {
        let mut command = scratch.command(OCLAIR);
        command.args(["sim", "-i", "k.sim"]).env("OCLAIR_DENY_WARNINGS", deny);
        let ran = run(command.stdin(fs::File::open(scratch.path("input")).unwrap()));
        assert_eq!(ran.ends(status, "warning[data-race]").stdout.contains("Stopped in"), status == 1);
    }
}

#[test]
fn the_help_tells_a_wrong_element_size_from_a_wrong_global_size() {
    let scratch = Scratch::new();
    let (guarded, unguarded) = ("if (i < 100) p[i] += 1;", "p[i] = 1;");
    for (parameter, body, bytes, help) in [
        (
            "global double",
            unguarded,
            512,
            "4 bytes for each of the 128 elements in use, but `double` takes 8",
        ),
        ("global double", guarded, 400, "4 bytes for each of the 100 elements"),
        ("global long", "if (i == 0) for (int k = 0; k < 10; k++) p[k] = 1;", 40, "each of the 10 elements"),
        ("global float3", unguarded, 1536, "a vector of 3 takes the room of 4"),
        ("global int", unguarded, 128, "give the size in bytes"),
        ("global Pair", "p[i].b = 1;", 640, "5 bytes for each of the 128 elements"),
        ("local double", "p[get_local_id(0)] = 1;", 128, "4 bytes for each of the 32 elements"),
        ("global int", unguarded, 400, "the global size 128 is larger"),
        ("global int", unguarded, 384, "the global size 128 is larger"),
    ] {
        let kernel = format!("kernel void k({parameter} *p) {{ int i = get_global_id(0); {body} }}");
        scratch.write("k.cl", format!("typedef struct {{ char a; int b; }} Pair;\n{kernel}"));
        let fill = if parameter.starts_with("local") { "" } else { " uchar fill=0" };
        scratch.write("k.sim", format!("k.cl k 128 1 1 32 1 1 <size={bytes}{fill}>"));
        let ran = scratch.oclair(&["sim", "k.sim"]).ends(1, help);
        assert_eq!(ran.stderr.contains("global size"), help.contains("global size"), "{ran:?}");
    }
}
