//! What callers see of the preprocessor: its messages, its limits and the files that it reads.

use std::collections::BTreeMap;
use std::io;

use oclair_clc::files::FileSystem;
use oclair_clc::{BuildOptions, Compilation, Includes, NoIncludes, Severity, Target, build};
use proptest::prelude::*;

fn build_with(source: &str, options: &str, includes: &mut dyn Includes) -> Compilation {
    build("main.cl", source, &BuildOptions::parse(options).unwrap(), &Target::default(), includes)
}

fn log(source: &str, options: &str) -> String {
    build_with(source, options, &mut NoIncludes).log
}

#[test]
fn each_bad_directive_gets_its_own_message() {
    insta::assert_snapshot!(log(include_str!("preprocess/bad/directives.cl"), ""));
}

#[test]
fn messages_name_the_macros_that_they_came_through() {
    insta::assert_snapshot!(log(include_str!("preprocess/bad/macros.cl"), "-D STRAY=@"));
}

#[test]
fn warnings_obey_the_options() {
    let severities = |options| {
        let built = build_with("#warning careful", options, &mut NoIncludes);
        (built.module.is_some(), built.diagnostics.iter().map(|found| found.severity).collect::<Vec<_>>())
    };
    assert_eq!(severities(""), (true, vec![Severity::Warning]));
    assert_eq!(severities("-Werror"), (false, vec![Severity::Error]));
    assert_eq!(severities("-Werror -w"), (true, vec![]));
}

#[test]
fn options_and_versions_decide_the_predefined_macros() {
    let holds =
        |condition: &str, options| log(&format!("#if !({condition})\n#error\n#endif"), options).is_empty();
    assert!(holds("__OPENCL_VERSION__ == 310 && __OPENCL_C_VERSION__ == 120 && __IMAGE_SUPPORT__", ""));
    assert!(!holds("defined __clang__ || defined __FAST_RELAXED_MATH__ || defined __opencl_c_images", ""));
    assert!(holds("__OPENCL_C_VERSION__ == CL_VERSION_3_1 && __opencl_c_subgroups", "-cl-std=CL3.1"));
    assert!(holds("__opencl_c_images && defined ATOMIC_VAR_INIT", "-cl-std=CL3.0"));
    assert!(holds("__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math"));
    assert!(holds("F(A) == 2 && !defined B && !defined M_PI", "-DA -DB -UB -U M_PI -DF(x)=x+x"));
}

#[test]
fn the_files_that_were_read_repeat_the_build() {
    let folder = tempfile::Builder::new().prefix("größe und ").tempdir().unwrap();
    let utf16: Vec<_> =
        "\u{feff}#include \"inner.h\"\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("outer.h"), utf16).unwrap();
    std::fs::write(folder.path().join("inner.h"), b"/* \xe9 */\n#warning reached").unwrap();
    let (source, options) = ("#include <outer.h>", format!("-I \"{}\"", folder.path().display()));

    let first = build_with(source, &options, &mut FileSystem);
    assert!(first.log.contains("inner.h:2:2"), "{}", first.log);
    assert!(first.included.iter().map(|file| &file.name).eq(["outer.h", "inner.h"]));
    let mut kept: BTreeMap<_, _> =
        first.included.iter().map(|file| (file.path.clone(), file.text.to_string())).collect();
    assert_eq!(build_with(source, &options, &mut kept).log, first.log);
}

#[test]
fn a_file_that_cannot_be_read_ends_the_build() {
    let mut refusing = |_: &str| Err(io::Error::other("no permission"));
    let built = build_with("#include \"a.h\"\n#error later", "", &mut refusing);
    assert!(built.diagnostics.iter().map(|error| &error.message).eq(["cannot read `a.h`: no permission"]));
    assert!(log("#include <a.h>", "").contains("`a.h` file not found"));
}

#[test]
fn each_limit_gives_one_error_that_names_it() {
    let nest = |open: &str, depth| open.repeat(depth) + "1" + &")".repeat(depth);
    let cases = [
        ("#include \"main.cl\"".into(), "`#include` nests deeper than the limit of 200"),
        (format!("#define f(x) x\n{}", nest("f(", 1100)), "nest deeper than the limit of 1024"),
        (format!("#if {}", nest("(", 100_000)), "nest deeper than the limit of 1024"),
        (format!("#define f(x) {}\n{}", "x ".repeat(300), nest("f(", 9)), "macro expansion passes the limit"),
        (format!("#define f(x) g(x)\n#define g(x) x##x\n{}", nest("f(", 40)), "the limit of 64 MiB of text"),
    ];
    for (source, message) in cases {
        let built = build_with(&source, "", &mut BTreeMap::from([("main.cl".to_owned(), source.clone())]));
        assert!(built.diagnostics.len() == 1 && built.log.contains(message), "{}", built.log);
        assert!(built.log.len() < 2000, "a long line is cut short");
    }
    assert!(log(&"#error\n".repeat(100), "").ends_with("stopping after 20 errors\n"));
}

const PIECES: &str = "\n|\n|\n#|\n#define |\n#define f(a, ...) |\n#define a |\n#if |\n#else|\n#endif|\n#include |\n#line |\
    \n#pragma |f|f(|a|(|)|)|,| |#|##|\\|\r|\"|'|/*|*/|//|??/|??=|é|\u{a0}|\0|1|0x|<|>|/|?|:|defined|_Pragma|L|\"a\"|\
    __VA_ARGS__|__VA_OPT__(|__LINE__|__has_include(";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_built_or_refused_at_a_place(
        pieces in prop::collection::vec(prop::sample::select(Vec::from_iter(PIECES.split('|'))), 0..40),
    ) {
        let built = build_with(&pieces.concat(), "", &mut NoIncludes);
        prop_assert!(built.diagnostics.iter().all(|found| found.place.is_some()), "{}", built.log);
        prop_assert_eq!(built.module.is_none(), built.log.lines().any(|line| line.starts_with("error")));
    }
}
