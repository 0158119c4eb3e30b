//! Files as people save them give the same findings as clean ones, or a message that names the cause.

use crate::support::Scratch;

const SOURCE: &str = "#include \"my h\u{e9}ader.h\"\nkernel void k(global int *p, int n) { // \u{e9}\n  \
    STORE(p,\n    1);\n  p[0] = quotient(n);\n  p[2] = 1;\n}\n";
const HEADER: &str = "// \u{e9}\n#define STORE(p, x) \\\n  p[4] = x\nint quotient(int n) { return 1 / n; }\n";
const LAUNCH: &str = "# \u{e9}\nmy k\u{e9}rnel.cl\nk\n1 1 1\n1 1 1\n<size=4 fill=0 dump>\n<size=4> 0\n";
const KNOWN: &str = "oclair-suppressions 1\n# \u{e9}\nout-of-bounds k my k\u{e9}rnel.cl:6\n";

const NAMES: [&str; 4] = ["my k\u{e9}rnel.cl", "my h\u{e9}ader.h", "my l\u{e4}unch.sim", "kn\u{f6}wn ones"];

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

fn saved_as(save: impl Fn(&str) -> Vec<u8>) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in NAMES.into_iter().zip([SOURCE, HEADER, LAUNCH, KNOWN]) {
        scratch.write(name, save(text));
    }
    scratch
}

const COMMAND: [&str; 6] = ["sim", NAMES[2], "--suppressions", NAMES[3], "--report", "report"];

/// All that a run writes.
fn outcome(save: fn(&str) -> Vec<u8>) -> [String; 3] {
    let scratch = saved_as(save);
    let ran = scratch.oclair(&COMMAND).ends(1, "");
    [ran.stdout, ran.stderr, scratch.read("report")]
}

#[test]
fn encodings_and_line_breaks_change_nothing() {
    let clean = outcome(|text| text.into());
    let places: Vec<_> = clean[1].lines().filter_map(|line| line.strip_prefix(" --> ")).collect();
    assert_eq!(places, ["my h\u{e9}ader.h:4:30", "my k\u{e9}rnel.cl:3:3"]);
    let ways: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&format!("\u{feff}{text}").replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        // Only the comments become Latin-1.
        |text| text.split(" \u{e9}\n").map(str::as_bytes).collect::<Vec<_>>().join(&b" \xe9\n"[..]),
    ];
    for way in ways {
        assert_eq!(outcome(way), clean);
    }
}

#[test]
fn a_tab_is_one_column() {
    let [_, text, _] = outcome(|text| text.replace("  ", "\t\t").replace("k my", "k\tmy").into());
    assert!(
        text.contains("rnel.cl:3:3\n") && text.contains("\n3 |         STORE(p,\n  |         ^^^^^^^^"),
        "{text}"
    );
    assert_eq!(text.matches("error[").count(), 2);
}

#[test]
fn utf16_without_a_mark_is_named() {
    for (name, text) in NAMES.into_iter().zip([SOURCE, HEADER, LAUNCH]) {
        let scratch = saved_as(|text| text.into());
        scratch.write(name, utf16(text, u16::to_le_bytes));
        scratch.oclair(&COMMAND).ends(2, "UTF-16 with a byte-order mark");
    }
}

#[test]
fn stray_bytes_in_code_are_named() {
    let scratch = Scratch::new();
    for (source, status, message) in [
        (&b"constant char s[] = \"\xb0C\";"[..], 0, "save the file as UTF-8"),
        (b"constant int caf\xe9 = 1;", 2, "bytes that are not UTF-8"),
        (b"#define N 1\n\xef\xbb\xbfconstant int n = N;", 2, "a byte-order mark may stand only at the start"),
    ] {
        scratch.write("k.cl", source);
        scratch.oclair(&["check", "k.cl"]).ends(status, message);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_header_is_found_in_a_folder_whose_name_is_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::new();
    let folder = |name: &[u8]| {
        let folder = scratch.path("").join(std::ffi::OsStr::from_bytes(name));
        std::fs::create_dir(&folder).unwrap();
        for (name, text) in [
            ("h.h", "#define N 7"),
            ("k.cl", "#include \"h.h\"\nkernel void k(global int *a) { *a = N; }"),
            ("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0 dump>"),
        ] {
            std::fs::write(folder.join(name), text).unwrap();
        }
        folder
    };
    let oclair =
        |verb: &str, file| crate::support::run(scratch.command(crate::support::OCLAIR).arg(verb).arg(file));
    let first = folder(b"caf\xe9");
    oclair("check", first.join("k.cl")).clean();
    assert!(oclair("sim", first.join("k.sim")).clean().contains("a[0] = 7"));
    oclair("check", folder(b"caf\xe8").join("k.cl")).ends(2, "several paths differ");
}
