//! `--inst-counts`, `--profile` and `--coverage`. The expected figures are worked out from the sources.

use serde_json::{Value, json};

use crate::support::{Scratch, data, has, run};

const ENGINES: [&str; 3] = ["fast", "portable", "reference"];

fn expected(name: &str) -> String {
    std::fs::read_to_string(data("profile").join(name)).unwrap()
}

/// A folder with `k.sim`, which launches a kernel from a file of `tests/profile`.
fn launching(file: &str, launch: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(file, expected(file));
    scratch.write("k.sim", format!("{file} {launch}"));
    scratch
}

fn paths(local_size: u32) -> Scratch {
    launching("paths.cl", &format!("paths 600 1 1 {local_size} 1 1 <size=2400 fill=0> <size=4 fill=0>"))
}

fn profile(scratch: &Scratch, flags: &[&str]) -> Value {
    scratch.oclair(&[&["sim", "k.sim", "--profile-json", "p.json"], flags].concat()).clean();
    let mut json: Value = serde_json::from_str(&scratch.read("p.json")).unwrap();
    assert_eq!(json["version"], 1);
    json["kernels"][0].take()
}

fn line(kernel: &Value, number: u32) -> &Value {
    kernel["lines"].as_array().unwrap().iter().find(|line| line["line"] == number).unwrap()
}

fn marked(kernel: &Value) -> Value {
    let lines = kernel["lines"].as_array().unwrap().iter().filter(|line| line["marks"] != json!([]));
    lines.map(|line| json!([line["line"], line["marks"]])).collect()
}

fn transpose(kernel: &str, side: u32, padding: u32, flags: &[&str]) -> Value {
    let launch =
        format!("{kernel} 64 64 1 {side} {side} 1 <size=16384 fill=1> <size=16384 fill=0> <size=4> 64");
    let options = format!("-DSIDE={side} -DPADDING={padding}");
    profile(&launching("transpose.cl", &launch), &[&["--build-options", &options], flags].concat())
}

#[test]
fn the_histogram_has_the_figures_from_paper_on_every_engine() {
    for (name, engine) in ["add", "product"].iter().flat_map(|name| ENGINES.map(|engine| (name, engine))) {
        let file = data(&format!("profile/{name}.sim"));
        let ran =
            Scratch::new().oclair(&["sim", "--inst-counts", "--engine", engine, file.to_str().unwrap()]);
        assert_eq!(ran.clean(), expected(&format!("{name}.counts")), "{engine}");
    }
}

#[test]
fn the_faults_of_a_transpose_are_marked_until_they_are_fixed() {
    for side in [16, 32] {
        assert_eq!(marked(&transpose("naive", side, 0, &[])), json!([[4, ["uncoalesced"]]]));
        assert_eq!(marked(&transpose("tiled", side, 0, &[])), json!([[13, ["bank-conflicts"]]]));
        assert_eq!(marked(&transpose("tiled", side, 1, &[])), json!([]));
    }
}

#[test]
fn a_column_takes_a_transaction_for_each_work_item_of_a_warp_of_any_size() {
    for (size, requests, least) in [("32", 128, 512), ("8", 512, 512), ("4", 1024, 1024)] {
        let kernel = transpose("naive", 32, 0, &["--warp-size", size]);
        let stores = json!([{
            "space": "global", "direction": "store", "accesses": 4096, "bytes": 16384,
            "requests": requests, "transactions": 4096, "least_transactions": least,
        }]);
        assert_eq!(line(&kernel, 4)["memory"], stores);
        // Two calls and conversions, three operations for each index, and the return, over 8 bytes.
        assert_eq!(kernel["operations_per_byte"], 11.0 / 8.0);
    }
}

#[test]
fn the_profile_does_not_depend_on_how_the_kernel_is_run() {
    // Groups that share a batch, and groups of several batches, with a short last warp in each.
    for scratch in [paths(12), paths(300)] {
        let fast = profile(&scratch, &[]);
        assert_eq!(fast, profile(&scratch, &["--engine", "reference", "--num-threads", "1"]));
        assert_eq!(fast, profile(&scratch, &["--checks", "none"]));
    }
}

#[test]
fn lane_use_is_the_active_share_of_the_warps_that_run_a_line() {
    let kernel = profile(&paths(300), &["--warp-size", "4"]);
    let lane_use = |number| {
        let [active, issued] =
            ["active_lanes", "issued_lanes"].map(|it| line(&kernel, number)[it].as_f64().unwrap());
        active / issued
    };
    // The loop's body runs with 3, 2 and 1 of 4 work-items.
    assert_eq!([7, 9, 18, 20].map(lane_use), [1.0, 0.5, 0.25, 1.0]);
    assert_eq!(line(&kernel, 18)["marks"], json!(["divergent"]));
}

#[test]
fn the_table_shows_each_line_with_its_marks() {
    let launch = "naive 32 32 1 32 32 1 <size=4096 fill=1> <size=4096 fill=0> <size=4> 32";
    let flags = ["sim", "k.sim", "--profile", "--build-options", "-DSIDE=1 -DPADDING=0"];
    let ran = launching("transpose.cl", launch).oclair(&flags).ends(0, "These are counts, not times.");
    assert!(ran.stderr.starts_with(&expected("naive.table")), "{}", ran.stderr);
}

#[test]
fn source_stays_text_in_the_page() {
    let scratch = paths(12);
    scratch.oclair(&["sim", "k.sim", "--profile-html", "p.html"]).clean();
    let page = scratch.read("p.html");
    assert!(page.contains("&lt;&#x2F;script&gt;&lt;script&gt;alert(&quot;&amp;&quot;)"), "{page}");
    assert!(!page.contains("<script") && !page.contains("</script") && !page.contains("src="), "{page}");
}

#[test]
fn coverage_counts_lines_functions_and_branches_and_suits_genhtml() {
    let scratch = paths(12);
    for engine in ENGINES {
        scratch.oclair(&["sim", "k.sim", "--coverage", "c.info", "--engine", engine]).clean();
        let coverage = scratch.read("c.info");
        let source = coverage.lines().find_map(|line| line.strip_prefix("SF:")).unwrap();
        assert_eq!(std::fs::canonicalize(source).unwrap(), scratch.path("paths.cl").canonicalize().unwrap());
        assert_eq!(coverage.replace(source, "paths.cl"), expected("paths.info"));
    }
    if has(&["genhtml", "--version"]) {
        let report =
            run(scratch.command("genhtml").args(["--branch-coverage", "-o", "html", "c.info"])).clean();
        assert!(report.contains("(13 of 17 lines)") && report.contains("(9 of 13 branches)"), "{report}");
    }
}

#[test]
fn coverage_counts_each_overload_by_itself() {
    let scratch = Scratch::new();
    let source = "#define ADD(T) __attribute__((overloadable)) T add(int a, T b) { return a + b; }\n\
                  ADD(int) ADD(float)\nkernel void k(global int *a) { *a = add(1, *a); }";
    scratch.write("k.cl", source);
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0>");
    scratch.oclair(&["sim", "k.sim", "--coverage", "c.info"]).clean();
    let coverage = scratch.read("c.info");
    assert!(
        coverage.contains("FNDA:0,add(int; float)\nFNDA:1,add(int; int)\nFNDA:1,k\nFNF:3\n"),
        "{coverage}"
    );
    if has(&["genhtml", "--version"]) {
        let report = run(scratch.command("genhtml").args(["-o", "html", "c.info"])).clean();
        assert!(report.contains("(2 of 3 functions)"), "{report}");
    }
}

#[test]
fn a_file_that_cannot_be_written_is_named_before_the_launch() {
    let ran = paths(12).oclair(&["sim", "k.sim", "--inst-counts", "--coverage", "absent/c.info"]);
    assert_eq!(ran.ends(2, "c.info: ").stdout, "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_profile_on_standard_output_follows_what_is_there() {
    let scratch = paths(12);
    let mut command = scratch.command(crate::support::OCLAIR);
    command.stdout(std::fs::File::create(scratch.path("out")).unwrap());
    run(command.args(["sim", "k.sim", "--inst-counts", "--profile-json", "/dev/stdout"])).clean();
    let out = scratch.read("out");
    assert!(out.starts_with("Instructions executed") && out.ends_with("\"version\":1}\n"), "{out}");
}

#[cfg(target_os = "linux")]
mod programs {
    use crate::run::{overrun, overrun_through_loader, with_pyopencl};

    #[test]
    fn run_adds_up_launches_and_processes_and_survives_a_crash() {
        let Some(scratch) = with_pyopencl() else { return };
        let flags = ["--coverage", "c.info", "--profile", "--inst-counts"];
        let ran = overrun(&scratch, &flags, &["8", "fork", "8"]).ends(0, "`fill`: 3 launches, 24 work-items");
        assert_eq!(ran.stdout.matches("8 - store global (32 bytes)\n").count(), 3, "{ran:?}");
        assert!(scratch.read("c.info").contains("DA:5,24\n"));

        overrun(&scratch, &flags, &["8", "crash"]);
        let coverage = scratch.read("c.info");
        assert!(coverage.contains("DA:5,8\n"), "{coverage}");
        let saved = coverage.lines().find_map(|line| line.strip_prefix("SF:")).unwrap();
        assert!(std::fs::read_to_string(saved).unwrap().contains("kernel void fill"));
    }

    #[test]
    fn through_the_loader_counts_add_up_until_the_file_is_deleted() {
        let Some(scratch) = with_pyopencl() else { return };
        let variables =
            [("OCLAIR_COVERAGE", "c.info"), ("OCLAIR_PROFILE_JSON", "p.json"), ("OCLAIR_PROFILE", "1")];
        let launch = || overrun_through_loader(&scratch, &variables, &["8", "8"]).ends(0, "2 launches");
        launch();
        launch();
        assert!(scratch.read("c.info").contains("DA:5,32\n"));
        std::fs::remove_file(scratch.path("c.info")).unwrap();
        launch();
        assert!(scratch.read("c.info").contains("DA:5,16\n"));
        assert!(scratch.read("p.json").contains("\"launches\":6,"));
    }
}
