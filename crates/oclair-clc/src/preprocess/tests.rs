//! Each `tests/preprocess/*.cl` must give the tokens of the `.expected` file beside it, and so must clang.

use std::path::{Path, PathBuf};

use crate::diagnostics::Diagnostics;
use crate::files::{FileSystem, read_source};
use crate::target::Dialect;
use crate::{BuildOptions, Target, oracle, render};

/// The tokens of a source with spaces between them, and a line break after each `;`.
fn tokens(path: &Path, source: &str) -> String {
    let (options, target) = (BuildOptions::default(), Target::default());
    let mut diagnostics = Diagnostics::new(&options);
    let dialect = Dialect::new(&options, &target);
    let unit = super::run(path.to_str().unwrap(), source, &dialect, &mut FileSystem, &mut diagnostics);
    assert_eq!(render::log(&unit.finish_diagnostics(diagnostics), &unit.sources), "");
    let spellings = unit.tokens.iter().map(|token| token.spelling(&unit.symbols));
    spellings.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ").replace("; ", ";\n") + "\n"
}

fn cases() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = std::fs::read_dir("tests/preprocess/").unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).map(|path| {
        let expected = read_source(path.with_extension("expected")).unwrap();
        (path, expected)
    })
}

#[test]
fn cases_give_their_tokens_with_every_kind_of_line_break() {
    for (path, expected) in cases() {
        for line_break in ["\n", "\r\n", "\r"] {
            let source = read_source(&path).unwrap().trim_end().replace('\n', line_break);
            assert_eq!(tokens(&path, &source), expected, "{path:?} with {line_break:?}");
        }
    }
}

#[test]
fn clang_gives_the_same_tokens() {
    const START: &str = "begin";
    for (path, expected) in cases() {
        let Some(output) = oracle::clang(&["-cl-std=CL1.2", "-E", "-P"], &path) else { return };
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // Before the case's first word stand the declarations of clang's own header.
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(tokens(&path, &text[text.find(START).unwrap()..]), expected, "{path:?}");
    }
}

#[test]
fn comments_may_hold_any_bytes() {
    let source = crate::files::decode_source(b"\xef\xbb\xbfa /* \0 \xe9 */ b // \xff\n\xc2\xa0c\0");
    assert_eq!(tokens(Path::new("a.cl"), &source), "a b c\n");
}
