//! No kernel of the repository makes the server crash or hang, wherever it is cut off.
//!
//! Each run tries a sample of the places. `OCLAIR_TEST_CUT_STEP=1` tries them all.

use std::path::Path;

use serde_json::json;

use crate::editor::{Editor, without_cursor};

const METHODS: [&str; 5] = ["hover", "completion", "signatureHelp", "documentHighlight", "documentSymbol"];

#[test]
fn a_request_is_answered_at_the_end_of_a_cut_kernel() {
    let step = std::env::var("OCLAIR_TEST_CUT_STEP").map_or(101, |step| step.parse().unwrap());
    let mut walk = ignore::WalkBuilder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let paths = walk.sort_by_file_name(Ord::cmp).build().map(|entry| entry.unwrap().into_path());
    let (mut editor, mut places, mut files) = (Editor::new(), 0, 0);
    editor.save("oclair.toml", "build-options = \"-cl-std=CL3.0\"");
    editor.open("a.cl", "");
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "cl")) {
        let source = oclair_clc::files::read_source(&path).unwrap();
        files += 1;
        for end in (0..=source.len()).filter(|&end| source.is_char_boundary(end)) {
            places += 1;
            if places % step != 0 {
                continue;
            }
            let (text, position) = without_cursor(&source[..end]);
            editor.change("a.cl", json!({ "text": text }));
            // Any request has the text checked.
            let method = METHODS[places / step % METHODS.len()];
            let answer = editor.try_at(method, "a.cl", &position);
            assert!(answer.is_ok(), "{method} fails after {end} bytes of {}", path.display());
        }
    }
    println!("{} cuts of {files} files", places / step);
    assert!(files > 500);
}
