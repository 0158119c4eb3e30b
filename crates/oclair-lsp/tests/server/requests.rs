//! Hover, navigation, completion, signatures and symbols.

use serde_json::json;

use crate::editor::{Editor, each, location, range, text};

const PRELUDE: &str = "#define TWICE(x) ((x) + (x))\n\
    /* A point. */\n\
    typedef struct { char tag; float2 at; union { int id; uchar raw[4]; }; } Point;\n\
    enum Side { LEFT = -2, RIGHT };\n\
    __attribute__((overloadable)) int scale(int value, Point p);\n\
    __attribute__((overloadable)) float scale(float value);\n";

fn in_kernel(body: &str) -> String {
    format!(
        "{PRELUDE}kernel void k(global Point *points, int count) {{\nlocal int tile[4]; float4 v;\n{body}\n}}\n"
    )
}

fn hover(body: &str) -> String {
    let shown = text(&Editor::new().ask("hover", &in_kernel(body))["contents"]["value"]);
    Vec::from_iter(shown.lines().filter(|line| !line.starts_with("```"))).join("\n")
}

fn complete(marked: &str) -> Vec<String> {
    each(&Editor::new().ask("completion", marked)["items"], |it| text(&it["label"]))
}

#[test]
fn hover_shows_types_and_values() {
    for (body, expected) in [
        ("po§ints++;", "global Point *points"),
        ("tile§[0] = 1;", "// size 16, alignment 4\nlocal int tile[4]"),
        ("points->§at = 1;", "// offset 8, size 8, alignment 8\nfloat2 at"),
        ("v.§xy = 1;", "// size 8, alignment 8\nfloat2 xy"),
        ("count = RI§GHT;", "int RIGHT = -1"),
        ("sc§ale(1.0f);", "float scale(float value)"),
        ("sc§ale(1, *points);", "int scale(int value, Point p)"),
        (
            "TW§ICE(TWICE(count));",
            "#define TWICE(x) ((x) + (x))\n// expands to\n((((count) + (count))) + (((count) + (count))))",
        ),
        ("#if 0\nco§unt\n#endif", "int count"),
        ("get_global§_id(0);", "ulong get_global_id(uint)"),
        ("// co§unt", ""),
    ] {
        assert_eq!(hover(body), expected, "{body}");
    }
}

#[test]
fn hover_shows_a_structs_layout() {
    let expected = "/* A point. */
// size 24, alignment 8
typedef struct Point {
    char tag; // offset 0, size 1
    // padding, size 7
    float2 at; // offset 8, size 8
    union {
        int id; // offset 16, size 4
        uchar raw[4]; // offset 16, size 4
    };
    // padding, size 4
}";
    assert_eq!(hover("Po§int p;"), expected);
    assert!(hover("// Two lines.\ntypedef union {\nint a; } P§air;").starts_with("// Two lines.\n// size 4"));
}

#[test]
fn hover_shows_the_chosen_overload_of_a_builtin_and_then_all() {
    let shown = hover("v = cl§amp(v, 0.0f, 1.0f);");
    assert!(shown.starts_with("float4 clamp(float4, float, float)\n// T: "), "{shown}");
    assert!(shown.contains("\nTn clamp(Tn, Tn, Tn)"), "{shown}");
    let shown = hover("read_§imagef");
    assert!(shown.contains("float4 read_imagef(read_only image3d_t, sampler_t, T4)"), "{shown}");
}

#[test]
fn a_comment_cannot_break_out_of_its_code_block() {
    let shown = text(&Editor::new().ask("hover", "/*\n```\n![](x) */\nvoid §f(void);")["contents"]["value"]);
    assert!(shown.starts_with("````c\n/*\n```\n") && shown.ends_with("\n````"), "{shown}");
}

#[test]
fn definitions_obey_scopes_and_reach_into_headers() {
    let mut editor = Editor::new();
    editor.save("h.h", "\u{feff}/* é */ struct S { int x; };\r\n#define N 4\r\n");
    for (marked, expected) in [
        ("void f(int x) { { int x; } §x++; }", "a.cl:1:11-12"),
        ("void f(int x) { { int x; x§++; } }", "a.cl:1:22-23"),
        ("void f(int x) { struct S s = { .§x = x }; }", "h.h:0:23-24"),
        ("struct §S *f(void);", "h.h:0:15-16"),
        ("#if defined(§N)\n#endif", "h.h:1:8-9"),
        ("void f(void); void g(void) { §f(); }\nvoid f(void) {}", "a.cl:2:5-6"),
        ("#include \"§h.h\"", "h.h:0:0-0"),
        ("#include \"missing.h\"\nvoid f(int x) { §x++; }", "a.cl:2:11-12"),
        (&format!("{}\nvoid f(int x) {{ §x++; }}", "1;".repeat(50)), "a.cl:2:11-12"),
    ] {
        assert_eq!(
            location(&editor.ask("definition", &format!("#include \"h.h\"\n{marked}"))),
            expected,
            "{marked}"
        );
    }
}

#[test]
fn references_reach_macro_bodies_and_files_that_are_not_open() {
    let mut editor = Editor::new();
    editor.save("h.h", "int f(int f);\n#define CALL f(1)\n");
    editor.save("sub/b.cl", "#include \"../h.h\"\nint f(int x) { return x; }\n");
    editor.save("other.cl", "#include \"none.h\"\nint f(int x) { return f(x); }\n");
    let marked = "#include \"h.h\"\nint g(void) { return §f(CALL) + CALL; }";
    let mut found = each(&editor.ask("references", marked), location);
    found.sort();
    assert_eq!(found, ["a.cl:1:21-22", "b.cl:1:4-5", "h.h:0:4-5", "h.h:1:13-14"]);
    let marked = "void f(int §x) { x++; { int x; } x--; }";
    assert_eq!(
        each(&editor.ask("documentHighlight", marked), |it| range(&it["range"])),
        ["0:11-12", "0:16-17", "0:32-33"]
    );
}

#[test]
fn completion_offers_members_in_code_that_does_not_parse() {
    for body in
        ["points->§", "(points + 1)[0].§", "if (points[tile[0]].§) {}", "1 1 points->§", "TWICE(points->§"]
    {
        assert_eq!(complete(&in_kernel(body)), ["tag", "at", "id", "raw"], "{body}");
    }
    assert_eq!(complete(&in_kernel("points->at.§")), ["x", "y", "s0", "s1", "lo", "hi", "even", "odd"]);
    for body in ["v = 1.§", "// v.§", "printf(\"\\\" v.§"] {
        assert_eq!(complete(&in_kernel(body)), [""; 0], "{body}");
    }
}

#[test]
fn completion_offers_what_is_in_scope_innermost_first() {
    let names = complete(
        "void f(int zqa) {} constant int zqb = 1;\nvoid g(int zqc) { { int zqd; } int zqe; zq§; int zqf; }",
    );
    assert_eq!(names, ["zqe", "zqc", "zqb"]);
    assert_eq!(complete("void g(int zqa) { for (int zqb = 0; zqb < zq§"), ["zqb", "zqa"]);
    assert_eq!(complete(&in_kernel("enum §")), ["Side"]);
    assert_eq!(complete("#inc§")[0], "include");
    for name in
        ["get_global_id", "CLK_LOCAL_MEM_FENCE", "ushort16", "return", "convert_int4_sat", "image2d_t"]
    {
        assert!(
            complete(&in_kernel(&format!("{}§", &name[..name.len() - 2]))).contains(&name.into()),
            "{name}"
        );
    }
    assert_eq!(
        complete(&in_kernel("work_group_reduce_a§")).iter().filter(|it| it.ends_with("_add")).count(),
        0
    );
}

#[test]
fn signature_help_marks_the_parameter_of_the_innermost_call() {
    for (body, expected) in [
        ("scale(1, §", "int scale(int value, [Point p])"),
        ("scale(§1.0f);", "float scale([float value])"),
        ("scale(min(1, 2), (points[0, §", "int scale(int value, [Point p])"),
        ("scale(1, TWICE(/* , */ §", "#define TWICE([x])"),
        ("if (fma(v, v, §", "Tn fma(Tn, Tn, [Tn])"),
        ("printf(\"%d, %d\", 1, §", "int printf(const constant char *, [...])"),
    ] {
        let help = Editor::new().ask("signatureHelp", &in_kernel(body));
        let index = |value: &serde_json::Value| value.as_u64().unwrap() as usize;
        let signature = &help["signatures"][index(&help["activeSignature"])];
        let (mut label, ends) =
            (text(&signature["label"]), &signature["parameters"][index(&help["activeParameter"])]["label"]);
        label.insert(index(&ends[1]), ']');
        label.insert(index(&ends[0]), '[');
        assert_eq!(label, expected, "{body}");
    }
    assert!(Editor::new().ask("signatureHelp", &in_kernel("scale(1.0f); §")).is_null());
}

#[test]
fn symbols_are_listed_for_a_file_and_for_the_project() {
    let mut editor = Editor::new();
    editor.save("b.cl", "kernel void rescale() {}");
    let outline = editor.ask("documentSymbol", &in_kernel(""));
    let names = |list| each(list, |it| text(&it["name"]));
    assert_eq!(names(&outline), ["TWICE", "Point", "Side", "LEFT", "RIGHT", "scale", "scale", "k"]);
    assert_eq!(names(&outline[1]["children"]), ["tag", "at", "id", "raw"]);
    assert_eq!(
        (range(&outline[7]["selectionRange"]), &outline[7]["range"]["end"]["line"]),
        ("6:12-13".into(), &json!(9))
    );
    let found = editor.request("workspace/symbol", json!({ "query": "scale" }));
    assert_eq!(
        each(&found, |it| location(&it["location"])),
        ["a.cl:4:34-39", "a.cl:5:36-41", "b.cl:0:12-19"]
    );
}

#[test]
fn a_bad_request_fails_and_the_server_goes_on() {
    let mut editor = Editor::new();
    assert_eq!(editor.try_request("textDocument/rename", json!({})), Err(-32601));
    assert_eq!(editor.try_request("textDocument/hover", json!({})), Err(-32602));
    let far = json!({ "line": u32::MAX, "character": u32::MAX });
    assert_eq!(editor.try_at("hover", "closed.cl", &far), Ok(json!(null)));
    editor.open("a.cl", "void f(void);\nvoid g(void) { f");
    assert_eq!(location(&editor.try_at("definition", "a.cl", &far).unwrap()), "a.cl:0:5-6");
}
