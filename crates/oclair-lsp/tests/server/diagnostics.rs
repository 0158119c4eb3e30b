//! What is marked, as files change in the editor and on disk.

use serde_json::json;

use crate::editor::{Editor, location};

#[test]
fn errors_follow_the_typing_in_a_file_that_was_never_saved() {
    let mut editor = Editor::new();
    editor.open("a.cl", "kernel void k(global int *a) {\n  *a = b;\n");
    editor.shows("a.cl", &[("1:7-8", "undeclared identifier `b`"), ("1:9-9", "expected `}`")]);
    editor.change("a.cl", json!({ "text": "int f(void) {\n}\n" }));
    assert_eq!(editor.shows("a.cl", &[("1:0-1", "without returning")])[0]["severity"], 2);
    let at = json!({ "line": 1, "character": 0 });
    editor.change("a.cl", json!({ "range": { "start": at, "end": at }, "text": "return 1;" }));
    editor.shows("a.cl", &[]);
}

#[test]
fn columns_count_utf16_units_with_any_line_break_and_whatever_line_says() {
    for line_break in ["\n", "\r\n", "\r"] {
        let mut editor = Editor::new();
        editor
            .open("a.cl", &["#line 70 \"b.cl\"", "/* é😀 */ constant int größe = 無;", ""].join(line_break));
        editor.shows("a.cl", &[("1:31-32", "`無`")]);
    }
}

#[test]
fn a_header_is_checked_within_a_file_that_includes_it() {
    let mut editor = Editor::new();
    editor.save("a.cl", "typedef float real;\n#include \"lib/outer.h\"\n");
    editor.save("lib/outer.h", "#include \"inner.h\"\n");
    editor.save("lib/inner.h", "real f(void);\n");
    editor.open("lib/inner.h", "real f(void);\nreel g(void);\n");
    editor.shows("inner.h", &[("1:0-4", "unknown type name `reel`")]);
    let shown = editor.shows("a.cl", &[("1:9-22", "in an included file")]);
    assert_eq!(location(&shown[0]["relatedInformation"][0]["location"]), "inner.h:1:0-4");
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("lib/inner.h") } }));
    editor.shows("a.cl", &[]);
    editor.shows("inner.h", &[]);
}

#[test]
fn headers_and_options_are_read_again_when_they_change_on_disk() {
    let mut editor = Editor::new();
    editor.open("src/a.cl", "#include <n.h>\nconstant double x = N + M;\n");
    editor.shows("a.cl", &[("0:9-14", "`n.h` file not found")]);
    editor.save("my headers/other.h", "");
    editor.save("oclair.toml", "include = [\"my headers\"]\n");
    editor.save("my headers/n.h", "#define N 1\n");
    editor.shows("a.cl", &[("1:24-25", "`M`")]);
    editor.save("oclair.toml", "include = [\"my headers\"]\ndefine = { M = 2 }\n");
    editor.shows("a.cl", &[]);
    editor.save("oclair.toml", "include = [\"my headers\"]\ndefine = { M = 2 }\nlike = \"minimum\"\n");
    editor.shows("a.cl", &[("1:0-15", "`cl_khr_fp64`")]);
    editor.save("oclair.toml", "\ninclud = []\n");
    editor.shows("oclair.toml", &[("1:0-0", "`includ`")]);
    editor.shows("a.cl", &[("0:0-0", "oclair.toml:2"), ("0:9-14", "not found")]);
}

#[test]
fn a_function_that_another_unit_may_define_is_only_a_warning() {
    let mut editor = Editor::new();
    editor.open("a.cl", "void f(void);\nkernel void k() { f(); }");
    assert_eq!(editor.shows("a.cl", &[("1:18-21", "`f`")])[0]["severity"], 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_need_not_be_named_in_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let mut editor = Editor::in_folder(std::ffi::OsStr::from_bytes(b"caf\xe9").as_ref());
    editor.save("h.h", "#warning found\n");
    editor.open("a.cl", "#include \"h.h\"\n");
    editor.shows("h.h", &[("0:1-8", "found")]);
}

#[test]
fn findings_follow_their_lines_until_those_are_edited() {
    let (mut editor, line) = (Editor::new(), "  /* 😀 */ a[9] = 1;");
    let source = format!("kernel void k(global int *a) {{\n{line}\n}}\n");
    let place = |line: u32, source: &str, [column, end_column]: [u32; 2]| json!({ "file": "src/a.cl", "line": line, "column": column, "end_column": end_column, "source": source, "label": "here" });
    let locations = [place(2, line, [11, 15]), place(3, "}", [1, 2])];
    let finding = json!({ "kind": "data-race", "message": "a race", "kernel": "k", "count": 3, "locations": locations, "version": 1 });
    editor.save("oclair.toml", "report = \"run-%p.jsonl\"\n");
    editor.open("src/a.cl", &source);
    editor.shows("a.cl", &[]);
    editor.save("run-17.jsonl", &format!("{finding}\n{{\"kind\": \"cut sh"));
    let shown = editor.shows("a.cl", &[("1:11-15", "a race\nhere\nin kernel `k`, 3 times")]);
    assert_eq!(shown[0]["code"], "data-race");
    assert_eq!(location(&shown[0]["relatedInformation"][0]["location"]), "a.cl:2:0-1");
    editor.change("src/a.cl", json!({ "text": format!("\n\n{source}").replace('\n', "\r\n") }));
    editor.shows("a.cl", &[("3:11-15", "a race")]);
    editor.change("src/a.cl", json!({ "text": source.replace('9', "0") }));
    editor.shows("a.cl", &[]);
    editor.change("src/a.cl", json!({ "text": source }));
    editor.shows("a.cl", &[("1:11-15", "a race")]);
    editor.save("run-17.jsonl", "");
    editor.shows("a.cl", &[]);
}
