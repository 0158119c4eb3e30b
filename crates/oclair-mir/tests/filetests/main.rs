//! File tests: text in, text out. Each `.mir` or `.cl` file in a folder here is a case, and the `.snap` file
//! beside it is its expected output. After adding a case or changing a pass, update the outputs and read the
//! diff:
//!
//! ```sh
//! INSTA_UPDATE=always cargo test -p oclair-mir --test filetests
//! ```
//!
//! A case runs the pass or the analysis that its folder is named after. An OpenCL C file is lowered first.
//! The output of a pass is the MIR, or `unchanged`. Comments can change the defaults:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `; run: sroa ssa_construction` | Passes or `optimise`, in order; then perhaps `vectorise` or an analysis |
//! | `// options: -cl-std=CL3.0` | The build options of an OpenCL C file |
//! | `; stage: lowered` | The stage of the input, if not `ssa` |
//! | `; batching: across_groups` | The batching, if not `within_group` |
//! | `; with: tracks_uninit` | Changes to an optimised launch with groups of 64: see [`specialisation`] |

mod analyses;

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_mir::Specialisation;
use oclair_mir::analysis::Batching;
use oclair_mir::lower::{StopPoints, lower};
use oclair_mir::pipeline::{Pass, PassManager};
use oclair_mir::ssa::{Mir, Stage};
use oclair_mir::text::{Names, Printer, parse};
use strum::IntoEnumIterator;

const UNCHANGED: &str = "unchanged";

fn files(pattern: &str) -> Vec<PathBuf> {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    glob::glob(&format!("{root}/tests/filetests/{pattern}")).unwrap().map(Result::unwrap).collect()
}

fn directive<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let mut comments = source.lines().filter_map(|line| line.strip_prefix("; ").or(line.strip_prefix("// ")));
    comments.find_map(|comment| comment.strip_prefix(name)?.strip_prefix(": "))
}

fn specialisation(changes: &str) -> Specialisation {
    let mut spec = Specialisation::with_local_size([64, 1, 1]);
    for change in changes.split_whitespace() {
        match change {
            "tracks_uninit" => spec.tracks_uninit = true,
            "counts_iterations" => spec.counts_iterations = true,
            "is_traced" => spec.is_traced = true,
            "checks_arithmetic" => spec.checks_arithmetic = true,
            "small_launch" => (spec.id_bits, spec.small_parameters) = ([15; 3], u64::MAX),
            "unoptimised" => spec.optimises = false,
            _ => panic!("`with` has no option `{change}`"),
        }
    }
    spec
}

fn lower_source(source: &str, spec: &Specialisation) -> Mir {
    let built = oclair_clc::build(
        "case.cl",
        source,
        &BuildOptions::parse(directive(source, "options").unwrap_or("")).unwrap(),
        &Target::default(),
        &mut NoIncludes,
    );
    let module = built.module.expect(&built.log);
    lower(&module, &module.kernels[0], spec, StopPoints::None, None).unwrap()
}

fn output(path: &Path) -> String {
    let source = std::fs::read_to_string(path).unwrap();
    let folder = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let spec = specialisation(directive(&source, "with").unwrap_or_default());
    let batching = directive(&source, "batching").map_or(Batching::WithinGroup, |it| it.parse().unwrap());
    let is_source = path.extension().unwrap() == "cl";
    let ((mut mir, mut names), stage) = if is_source {
        ((lower_source(&source, &spec), Names::default()), Stage::Lowered)
    } else {
        let parsed = parse(&source).unwrap_or_else(|error| panic!("{}:{error}", path.display()));
        (parsed, directive(&source, "stage").map_or(Stage::Ssa, |it| it.parse().unwrap()))
    };
    let input = Printer::new(&mir, &names).to_string();

    // The arena shrinks only when the nodes are renumbered, and then their names no longer apply.
    let mut node_count = mir.nodes.len();
    let mut forget_renumbered = |_, mir: &Mir| {
        if std::mem::replace(&mut node_count, mir.nodes.len()) > mir.nodes.len() {
            names.nodes.clear();
        }
    };
    let mut passes = PassManager::new(&mut mir, &spec, stage)
        .with_batching(batching)
        .with_observer(&mut forget_renumbered);
    let mut steps = directive(&source, "run").unwrap_or(folder).split_whitespace();
    let last = steps.find(|&step| {
        match step.parse::<Pass>() {
            Ok(pass) => _ = passes.run(pass),
            Err(_) if step == "optimise" => passes.optimise(),
            Err(_) => return true,
        }
        false
    });
    assert_eq!(steps.next(), None, "nothing can run after {last:?}");
    if last == Some("vectorise") {
        passes.vectorise().unwrap();
    }
    let printer = Printer::new(&mir, &names);
    match (last, printer.to_string()) {
        (None | Some("vectorise"), text) if text == input => UNCHANGED.into(),
        (None | Some("vectorise" | "lower" | "text"), text) => text,
        (Some(analysis), _) => analyses::report(analysis, &mir, &printer, &spec, batching),
    }
}

fn check(path: &Path) {
    let (name, output) = (path.file_stem().unwrap().to_str().unwrap(), output(path));
    insta::with_settings!({ snapshot_path => path.parent().unwrap(), prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, output);
    });
}

#[test]
fn each_case_gives_its_expected_output() {
    let mut cases = [files("*/*.mir"), files("*/*.cl")].concat();
    assert!(!cases.is_empty());
    cases.retain(|path| catch_unwind(|| check(path)).is_err());
    assert!(cases.is_empty(), "these cases fail: {cases:#?}");
}

#[test]
fn each_pass_has_a_case_that_it_changes_and_one_that_it_leaves_alone() {
    for pass in Pass::iter() {
        let unchanged: Vec<_> =
            files(&format!("{pass}/*.mir")).iter().map(|path| output(path) == UNCHANGED).collect();
        assert!(unchanged.contains(&false), "no case is changed by `{pass}`");
        assert!(unchanged.contains(&true), "no case is left alone by `{pass}`");
    }
}
