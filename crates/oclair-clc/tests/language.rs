//! The language, from the files beside this one.
//!
//! Each file in `accept/` builds and each in `reject/` does not. A line that ends in `// error: text` or
//! `// warning: text` gets exactly one such message, and no other line gets any. Clang must complain about
//! the same lines, so the sizes and values that the files assert are checked against it too. A first line
//! `// options: ...` gives build options. Each file in `lower/` has its IR in a snapshot.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use oclair_clc::{BuildOptions, Compilation, NoIncludes, Severity, Target, build, compile};

#[path = "../src/oracle.rs"]
mod oracle;

struct Case {
    path: PathBuf,
    source: String,
}

impl Case {
    fn all_in(folder: &str) -> Vec<Case> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let sources = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cl"));
        sources.map(|path| Case { source: fs::read_to_string(&path).unwrap(), path }).collect()
    }

    fn name(&self) -> &str {
        self.path.file_stem().unwrap().to_str().unwrap()
    }

    fn options(&self) -> &str {
        self.source.lines().next().unwrap().strip_prefix("// options: ").unwrap_or("-cl-std=CL1.2")
    }

    fn compile(&self) -> Compilation {
        let options = BuildOptions::parse(self.options()).unwrap();
        compile(self.name(), &self.source, &options, &Target::default(), &mut NoIncludes)
    }

    /// The lines that expect a message of this severity, and a part of that message.
    fn marks(&self, severity: &str) -> Vec<(u32, &str)> {
        let marker = format!("// {severity}: ");
        (1..)
            .zip(self.source.lines())
            .filter_map(|(line, text)| Some((line, text.split_once(&marker)?.1)))
            .collect()
    }

    fn check_messages(&self, compiled: &Compilation) {
        for (severity, word) in [(Severity::Error, "error"), (Severity::Warning, "warning")] {
            let given = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity);
            let mut given: Vec<_> = given.map(|it| (it.place.as_ref().unwrap().line, &it.message)).collect();
            given.sort();
            let marks = self.marks(word);
            let agree =
                given.iter().zip(&marks).all(|(given, mark)| given.0 == mark.0 && given.1.contains(mark.1));
            assert!(agree && given.len() == marks.len(), "expected {marks:?}, got:\n{}", compiled.log);
        }
    }
}

#[test]
fn accepted_files_give_valid_ir() {
    for case in Case::all_in("accept") {
        let compiled = case.compile();
        case.check_messages(&compiled);
        oclair_ir::verify(&compiled.module.unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", case.name()));
    }
}

#[test]
fn rejected_files_give_the_marked_errors() {
    for case in Case::all_in("reject") {
        let compiled = case.compile();
        case.check_messages(&compiled);
        assert!(compiled.module.is_none(), "{} builds", case.name());
    }
}

#[test]
fn clang_complains_about_the_same_lines() {
    for case in Case::all_in("accept").into_iter().chain(Case::all_in("reject")) {
        let mut arguments = vec!["-fsyntax-only", "-ferror-limit=0", "-fno-show-column"];
        arguments.extend(case.options().split(' '));
        let Some(output) = oracle::clang(&arguments, &case.path) else { return };
        let log = String::from_utf8_lossy(&output.stderr);
        let [errors, warnings] = ["error", "warning"].map(|severity| {
            let line_of =
                |text: &str| text.split_once(&format!(": {severity}: "))?.0.rsplit(':').next()?.parse().ok();
            let marked: BTreeSet<u32> = case.marks(severity).iter().map(|mark| mark.0).collect();
            (marked, log.lines().filter_map(line_of).collect())
        });
        assert_eq!(errors.0, errors.1, "{log}");
        assert!(warnings.0.is_subset(&warnings.1), "{log}");
    }
}

#[test]
fn lowering_matches_the_snapshots() {
    for case in Case::all_in("lower") {
        let module = case.compile().module.unwrap();
        oclair_ir::verify(&module).unwrap();
        insta::with_settings!({ snapshot_path => "lower", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(case.name(), module);
        });
    }
}

fn build_text(source: &str, options: &str) -> Compilation {
    build("text.cl", source, &BuildOptions::parse(options).unwrap(), &Target::default(), &mut NoIncludes)
}

fn build_body(body: &str) -> Compilation {
    build_text(&format!("kernel void k(global int *p, int n) {{ {body} }}"), "")
}

#[test]
fn long_flat_chains_build() {
    let cases: String = (0..10_000).map(|value| format!("case {value}: ")).collect();
    let chains = [(" + n", ";"), (" && n", ";"), (" && n || n", ";"), (", n", ";"), (" < 1.0f", ";")];
    let chains = chains.map(|(link, end)| format!("*p = n{}{end}", link.repeat(10_000)));
    for body in
        chains.into_iter().chain(["if (n) n++; else ".repeat(10_000) + ";", format!("switch (n) {cases};")])
    {
        let built = build_body(&body);
        assert!(built.module.is_some(), "{}: {:?}", &body[..40], built.diagnostics);
    }
}

#[test]
fn nesting_builds_until_a_clear_error() {
    let shapes = [
        ("n = ", "(", "n", ")"),
        ("n = ", "- ", "n", ""),
        ("n = ", "(int)", "n", ""),
        ("n = ", "n = ", "n", ""),
        ("n = ", "n ? 1 : ", "n", ""),
        ("n = ", "n || n && n | n ^ n & n == n < n << n + n * (", "n", ")"),
        ("n = ", "p[", "n", "]"),
        ("n = ", "min(n, ", "n", ")"),
        ("n = ", "({", "n", ";})"),
        ("n = ", "(int){", "n", "}"),
        ("p = p", "", "", " + n"),
        ("", "{", "", "}"),
        ("", "if (n) ", "n++", ""),
        ("", "for (;;) ", "n++", ""),
        ("int a = ", "{", "n", "}"),
        ("int ", "(", "a", ")"),
        ("int ", "*", "a", ""),
        ("int a", "", "", "[1]"),
        ("", "struct { ", "int a", "; } a"),
        ("", "__typeof__(", "n", ")"),
    ];
    for (start, open, middle, close) in shapes {
        let nest =
            |depth| build_body(&format!("{start}{}{middle}{};", open.repeat(depth), close.repeat(depth)));
        assert_eq!(nest(200).diagnostics, [], "{open}{close}");
        for depth in [1000, 2040, 10_000] {
            let built = nest(depth);
            let is_refused = matches!(&built.diagnostics[..], [only] if only.message.contains("nest"));
            assert!(
                is_refused || depth < 10_000 && built.module.is_some(),
                "{open}{close}: {:?}",
                built.diagnostics
            );
        }
    }
}

#[test]
fn what_the_device_lacks_is_refused_by_name() {
    for (source, name) in [
        ("kernel void k(read_only pipe int p) {}", "pipes"),
        ("kernel void k(void) { int (^block)(void); }", "blocks"),
        ("kernel void k(void) { ^{ return; }(); }", "blocks"),
        ("kernel void k(queue_t queue) {}", "device-side enqueue"),
        ("kernel void k(void) { __asm__ goto(\"bra %l0;\" :::: end); end:; }", "`asm goto`"),
    ] {
        let built = build_text(source, "-cl-std=CL2.0");
        assert!(matches!(&built.diagnostics[..], [only] if only.message.contains(name)), "{}", built.log);
    }
}

#[test]
fn kernels_describe_their_parameters_as_written() {
    let source = "typedef float4 real4; typedef global int *Ints; struct S { int a; };
        kernel __attribute__((work_group_size_hint(1, 2, 3))) void k(global const real4 *restrict a,
            unsigned int b, constant struct S *c, Ints d, write_only image2d_t e, local volatile char f[]) {}";
    let module = build_text(source, "").module.unwrap();
    let kernel = &module.kernels[0];
    let described =
        kernel.parameters.iter().map(|it| (&it.type_name[..], it.is_const, it.is_volatile, it.is_restrict));
    let expected = [
        ("real4*", true, false, true),
        ("uint", false, false, false),
        ("struct S*", true, false, false),
        ("int*", false, false, false),
        ("image2d_t", false, false, false),
        ("char*", false, true, false),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
    assert_eq!(kernel.attributes, ["work_group_size_hint(1,2,3)"]);
}

#[test]
fn a_later_designator_changes_only_what_it_names() {
    let source = "constant char spared[2][2][2] = {[1][0][1] = 9, [0 ... 1][0 ... 1][0] = 1};
        constant char backwards[3][2] = {[2] = {5, 6}, [1] = {3, 4}, [0] = {1, 2}, [1] = {7}};
        constant char *constant nulled[1] = {[0] = \"a\", [0] = 0};";
    let module = build_text(source, "").module.unwrap();
    let global = |name| module.globals.values().find(|global| global.name == name).unwrap();
    assert_eq!(global("spared").bytes, [1, 0, 1, 0, 1, 9, 1]);
    assert_eq!(global("backwards").bytes, [1, 2, 7, 0, 5, 6]);
    assert!(global("nulled").relocations.is_empty());
}

#[test]
fn a_place_on_a_long_line_keeps_its_column() {
    let filler = "n++; ".repeat(1000);
    let log = build_body(&format!("{filler}missing; {filler}")).log;
    let [_, place, _, text, mark, ..] = log.lines().collect::<Vec<_>>()[..] else { panic!("{log}") };
    assert_eq!(place, " --> text.cl:1:5039");
    assert_eq!(text.find("missing"), mark.find("^^^^^^^"), "{log}");
    assert!(text.len() < 200 && text.starts_with("1 | ...") && text.ends_with("..."), "{log}");
}

#[test]
fn constants_are_folded_alike_on_every_host() {
    let folded = |ty: &str, expression: &str| {
        let source =
            format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nconstant {ty} x = {expression};");
        let module = build_text(&source, "").module?;
        let bytes = &module.globals.values().next().unwrap().bytes;
        Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    for (ty, expression, expected) in [
        ("uchar", "300.0f", 255),
        ("ushort", "-1.0f", 0),
        ("int", "1e30f", 0x7fff_ffff),
        ("uint", "-1.0f", 0),
        ("int", "1 << 33", 2),
        ("int", "INT_MIN / -1", 0x8000_0000),
        ("half", "1.0 + 0x1p-11 + 0x1p-40", 0x3c01),
        ("float", "NAN", 0x7fc0_0000),
        ("float", "as_float(0x7fc01234) + 1.0f", 0x7fc0_0000),
        ("float", "as_half((ushort)0x7d55)", 0x7faa_a000),
        ("float", "0.0f / 0.0f", 0x7fc0_0000),
    ] {
        assert_eq!(folded(ty, expression), Some(expected), "{ty} x = {expression}");
    }
    assert_eq!(folded("int", "1 / 0"), None);
}

/// Clang checks constraints against its target, so these have no oracle.
#[test]
fn inline_assembly_is_checked_as_far_as_no_device_is_needed() {
    let body = |statement| {
        build_text(&format!("kernel void k(global int *p, const int n) {{ int x; {statement}; }}"), "")
    };
    for statement in [
        r#"asm("membar.gl;")"#,
        r#"asm volatile("mov.u32 %0, %%laneid;" : "=r"(x))"#,
        r#"__asm__ __volatile__ inline("add.s32 %0, %[a]," " %2;" : "+r"(p[1]) : [a] "r"(n), "n"(2 + 3) : "memory", "cc")"#,
        r#"if (n) asm("" ::: "memory"); else asm("%7")"#,
        "int asm = 1; asm = 2",
    ] {
        let built = body(statement);
        assert_eq!(oclair_ir::verify(&built.module.expect(&built.log)).ok(), Some(()));
    }
    for (statement, error) in [
        (r#"asm("" : "r"(x))"#, "invalid output constraint `r`"),
        (r#"asm("" :: "=r"(x))"#, "invalid input constraint `=r`"),
        (r#"asm("" : "=r"(n))"#, "read-only"),
        (r#"asm("" : "=r"(x + 1))"#, "not assignable"),
        (r#"asm("%1" : "=r"(x))"#, "no operand `%1`"),
        (r#"asm("%[y]" : [x] "=r"(x))"#, "no operand `%[y]`"),
        (r#"asm("" : "=r"(x) : "1"(n))"#, "names no output"),
        (r#"struct { int a; } s; asm("" :: "r"(s))"#, "cannot be an operand"),
        ("asm(n)", "a string literal"),
    ] {
        let built = body(statement);
        assert!(matches!(&built.diagnostics[..], [only] if only.message.contains(error)), "{}", built.log);
    }
}

#[test]
fn the_names_of_extensions_stay_free_for_other_uses() {
    let source = "constant uchar bit_reverse[2] = {0, 128};
        float bitfield_insert(uint a, uint b, uint c, uint d) { return 0.5f; }
        kernel void k(global float *p) { _Static_assert(_Generic(bitfield_insert(1, 2, 3, 4), float: 1), \"\"); *p = bit_reverse[1]; }";
    let built = build_text(source, "");
    assert!(built.module.is_some(), "{}", built.log);
}
