use super::*;

const KERNEL: &str = "// Fills.\nkernel void fill(global int *a)\n{\n    a[9] = 1;\n}\n";
const HELPER: &str = "int twice(int value) {\n  return 2 * value;\n}";

/// Where `needle` in the program is shown, among these files, and the text that is marked there.
fn place(files: &[(&str, &str)], program: &str, needle: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    }
    let found = excerpts(program, &Index::of([root.clone()]), &root, &[root.join("script.py")]);
    let start = program.find(needle).unwrap() as u32;
    let excerpt = found.iter().find(|excerpt| excerpt.range.contains(&start))?;
    let offset = excerpt.offset + start - excerpt.range.start;
    assert!(excerpt.original.text[offset as usize..].starts_with(needle));
    let position = excerpt.original.position(offset);
    Some(format!("{}:{}:{}", excerpt.original.name.replace('\\', "/"), position.line, position.column))
}

#[test]
fn a_file_is_recognised_however_it_was_saved_and_whatever_is_around_it() {
    let saved = format!("\u{feff}{}", KERNEL.replace('\n', "\r\n"));
    let files = [("src/fill.cl", saved.as_str()), ("helper.h", HELPER)];
    let joined = format!("#define N 4\n{HELPER}{KERNEL}\n__constant int added = 0;");
    for program in [KERNEL, &saved, &joined] {
        assert_eq!(place(&files, program, "a[9]").unwrap(), "src/fill.cl:4:5");
    }
    assert_eq!(place(&files, &joined, "return").unwrap(), "helper.h:2:3");
    assert_eq!([place(&files, &joined, "N 4"), place(&files, &joined, "added")], [None, None]);
}

#[test]
fn a_string_literal_is_recognised() {
    let one_line = "kernel void fill(global int *a) { a[9] = 1; }";
    for (name, text, program, expected) in [
        ("a.py", format!("# it's\nsource = '''{KERNEL}'''"), KERNEL, "a.py:5:5"),
        ("a.py", format!("run(r\"\"\"\n{}\"\"\")", KERNEL.replace('\n', "\n  ")), KERNEL, "a.py:5:7"),
        ("a.rs", format!("fn f<'a>() {{ '\"'; r#\"{KERNEL}\"#; }}"), KERNEL, "a.rs:4:5"),
        ("a.cpp", format!("/* \" */ auto s = R\"CL({KERNEL})CL\";"), KERNEL, "a.cpp:4:5"),
        ("a.c", format!("char *s = {KERNEL:?};"), KERNEL, "a.c:1:63"),
        (
            "a.c",
            "s = \"kernel void fill(global int *a) {\" // \"\n \" a[9] = 1; }\";".into(),
            one_line,
            "a.c:2:4",
        ),
    ] {
        assert_eq!(place(&[(name, &text)], program, "a[9]").as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn a_doubtful_match_is_none() {
    let (edited, longer) = (KERNEL.replace('1', "2"), format!("{KERNEL}{HELPER}"));
    let template = format!("'''{}'''", KERNEL.replace('1', "%d"));
    for files in [
        &[("edited.cl", edited.as_str())][..],
        &[("longer.cl", &longer)],
        &[("template.py", &template)],
        &[("short.cl", "{ a[9] = 1; }")],
        &[("a.cl", KERNEL), ("b.cl", KERNEL)],
        &[("a.cl", KERNEL), ("b.cl", KERNEL), ("part.cl", &KERNEL[10..])],
    ] {
        assert_eq!(place(files, KERNEL, "a[9]"), None, "{files:?}");
    }
}

#[test]
fn copies_do_not_hide_the_original() {
    let (literal, spaced) = (format!("s = {KERNEL:?}"), format!("\n{}", KERNEL.replace("    ", "\t")));
    let files = [
        ("src/fill.cl", KERNEL),
        ("src/part.cl", &KERNEL[10..]),
        ("src/spaced.cl", &spaced),
        ("src/embedded.h", &literal),
        (".gitignore", "/out\n*.gen.cl\n"),
        ("src/fill.gen.cl", KERNEL),
        ("out/fill.cl", KERNEL),
        (".cache/fill.cl", KERNEL),
        ("build/CMakeCache.txt", ""),
        ("build/kernels/fill.cl", KERNEL),
    ];
    assert_eq!(place(&files, KERNEL, "a[9]").unwrap(), "src/fill.cl:4:5");
    let scripts = [("other.py", literal.as_str()), ("script.py", &literal)];
    assert_eq!(place(&scripts, KERNEL, "a[9]").unwrap(), "script.py:1:57");
}

proptest::proptest! {
    #[test]
    fn any_text_has_literals_in_order(text in r#"["'`\\rR#()/*a \né]{0,24}"#) {
        for syntax in [literals::Syntax::CLike, literals::Syntax::Python] {
            assert!(literals::find(&text, syntax).iter().all(|it| it.offsets.is_sorted_by(|a, b| a < b)));
        }
    }
}
