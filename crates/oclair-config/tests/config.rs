//! Reading `oclair.toml`.

use oclair_clc::BuildOptions;
use oclair_config::{Config, Error};
use tempfile::TempDir;

fn project(text: impl AsRef<[u8]>) -> (TempDir, Result<Config, Error>) {
    let folder = tempfile::Builder::new().prefix("my \u{e9} project").tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("src/deep")).unwrap();
    #[cfg(unix)]
    for (target, link) in [("..", "up"), ("/nowhere/at/all", "dangling"), ("src/deep", "inside")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    std::fs::write(folder.path().join("oclair.toml"), text).unwrap();
    let config = Config::find(&folder.path().join("src/deep")).map(Option::unwrap);
    (folder, config)
}

#[track_caller]
fn refusal(line: &str) -> String {
    let error = project(format!("# first\nseed = 1\n{line}\n")).1.unwrap_err();
    assert_eq!(error.line, Some(3), "{error}");
    error.message
}

#[test]
fn values_become_the_text_of_their_flags() {
    let text = "\u{feff}version = 1\r\nchecks = ['memory', 'races']\r\nleaks = true\r\ntimeout = 0.5\r\nseed = 0x10\r\n\
                like = 'h100'\r\nreport = 'out/../findings.jsonl'\r\n";
    let (folder, config) = project(text);
    let found = ["checks", "leaks", "timeout", "seed", "like", "report"]
        .map(|name| config.as_ref().unwrap().option(name).unwrap());
    let report = folder.path().canonicalize().unwrap().join("findings.jsonl");
    assert_eq!(found, ["memory,races", "1", "0.5", "16", "h100", report.to_str().unwrap()]);
}

#[test]
fn folders_and_macros_reach_the_compiler_whole() {
    let (folder, config) =
        project("include = ['src']\nbuild-options = '-w -DA=1'\n[define]\nTEXT = '\"a\\ b\" -I/etc'\n");
    let (config, source) = (config.unwrap(), folder.path().canonicalize().unwrap().join("src"));
    let expected =
        [r#"-DTEXT="a\ b" -I/etc"#.into(), format!("-I{}", source.display()), "-w".into(), "-DA=1".into()];
    assert_eq!(config.build_options(), expected);
    assert_eq!(BuildOptions::split(&config.preprocessor_options()).unwrap(), expected[..2]);
}

#[test]
fn a_mistake_has_its_line() {
    assert_eq!(refusal("chekcs = 'all'"), "`chekcs`: this is not an option that a project can set");
    assert!(refusal("checks = { a = 1 }").contains("found table"));
    assert!(refusal("seed = 2").contains("duplicate"));
    assert!(refusal("version = 2").contains("reads version 1"));
    assert!(refusal("build-options = '-fast'").contains("unknown option"));
}

#[test]
fn nothing_outside_the_folder_can_be_named_or_loaded() {
    assert!(refusal("plugins = './mine.so'").contains("may not load plugins"));
    assert!(refusal("build-options = '-I /etc'").contains("`include`"));
    assert!(refusal("build-options = '-Wp,-MD,/tmp/file'").contains("not a warning"));
    assert!(refusal("log = '.git/hooks/pre-commit'").contains("Git's own"));
    assert!(refusal("like = 'up'").contains("`./up`"));
    let links = if cfg!(unix) { &["up/file", "dangling", "inside/../../../file"][..] } else { &[] };
    for path in ["/tmp/file", "../file", "src/../../file"].iter().chain(links) {
        for key in ["log", "include", "like", "suppressions"] {
            let path =
                if key == "like" && !path.contains('/') { format!("./{path}") } else { path.to_string() };
            assert!(refusal(&format!("{key} = '{path}'")).contains("is not within"), "{key} {path}");
        }
    }
}
