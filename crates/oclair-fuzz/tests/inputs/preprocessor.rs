//! Directives and macros.

use std::collections::BTreeMap;

use anyhow::ensure;
use oclair_clc::files::decode_source;
use oclair_clc::{BuildOptions, Compilation, Severity, Target};
use oclair_fuzz::{Campaign, Reach, files};

const FOLDER: &str = "crates/oclair-clc/tests/preprocess";

/// The compiler has no way to preprocess alone, so the text becomes an attribute's arguments, which may be any
/// tokens whose brackets match.
const MAIN: &str = "int f(void) __attribute__((annotate(\n#include \"input.cl\"\n)));";

fn compile(text: String, mut headers: BTreeMap<String, String>) -> Compilation {
    headers.insert("input.cl".into(), text);
    oclair_clc::compile("main.cl", MAIN, &BuildOptions::default(), &Target::default(), &mut headers)
}

fn places(compiled: &Compilation) -> Vec<Option<(u32, u32)>> {
    compiled.diagnostics.iter().map(|it| it.place.as_ref().map(|at| (at.line, at.column))).collect()
}

#[test]
fn preprocessor() {
    let headers = files(&format!("{FOLDER}/**/*.h")).into_iter().map(|(path, bytes)| {
        let path = path.to_string_lossy().replace('\\', "/");
        (path.rsplit_once("/preprocess/").unwrap().1.to_owned(), decode_source(&bytes))
    });
    let headers: BTreeMap<_, _> = headers.collect();
    let seeds = files(&format!("{FOLDER}/**/*.cl")).into_iter().map(|file| file.1).collect();
    let vocabulary = include_str!("preprocessor.txt");

    Campaign { name: "preprocessor", seeds, vocabulary, short_run: 100 }.run(|input| {
        let text = decode_source(input);
        let compiled = compile(text.clone(), headers.clone());
        ensure!(!places(&compiled).contains(&None), "a message has no place");
        let has_error = compiled.diagnostics.iter().any(|it| it.severity == Severity::Error);
        ensure!(has_error == compiled.module.is_none(), "the messages and the result disagree");
        if !text.contains('\r') && text.len().is_multiple_of(4) {
            let saved_on_windows = compile(text.replace('\n', "\r\n"), headers.clone());
            ensure!(places(&saved_on_windows) == places(&compiled), "the kind of line break matters");
        }
        Ok(if has_error { Reach::Refused } else { Reach::Accepted })
    });
}
