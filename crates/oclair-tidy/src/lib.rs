//! Reads the workspace's crates and sources, for the tests of their layering in `tests/layering.rs`.

mod paths;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use paths::{root_paths, root_reexports};

/// A crate of the workspace.
pub struct Crate {
    /// The package's name.
    pub name: String,
    /// Its `src` folder.
    pub sources: PathBuf,
    /// The crates of the workspace that it depends on, other than for tests.
    pub dependencies: Vec<String>,
}

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Every crate of the workspace, as Cargo sees it.
pub fn crates() -> Vec<Crate> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let output =
        Command::new(env!("CARGO")).args(arguments).current_dir(repository()).output().expect("cargo runs");
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).expect("cargo prints JSON");
    let list = |value: &serde_json::Value| value.as_array().expect("a list").clone();
    let text = |value: &serde_json::Value| value.as_str().expect("a string").to_owned();
    let describe = |package: serde_json::Value| Crate {
        name: text(&package["name"]),
        sources: Path::new(&text(&package["manifest_path"])).with_file_name("src"),
        dependencies: (list(&package["dependencies"]).iter())
            .filter(|it| it["path"].is_string() && it["kind"] != "dev")
            .map(|it| text(&it["name"]))
            .collect(),
    };
    list(&metadata["packages"]).into_iter().map(describe).collect()
}

impl Crate {
    /// Its Rust files and their text, without its tests. Each is named by its module path, which is empty for the root.
    pub fn modules(&self) -> Vec<(Vec<String>, String)> {
        let (mut modules, mut pending) = (Vec::new(), vec![self.sources.clone()]);
        while let Some(path) = pending.pop() {
            let relative = path.strip_prefix(&self.sources).expect("it is in the folder").with_extension("");
            let mut module: Vec<_> = relative.iter().map(|it| it.to_string_lossy().into_owned()).collect();
            if module.last().is_some_and(|it| it == "tests") {
                continue;
            }
            if path.is_dir() {
                pending.extend(
                    path.read_dir().expect("it can be listed").map(|it| it.expect("an entry").path()),
                );
            } else if path.extension().is_some_and(|it| it == "rs") {
                let is_root = module.len() == 1;
                module.pop_if(|it| it == "mod" || is_root && (it == "lib" || it == "main"));
                let text = std::fs::read_to_string(&path).expect("it is UTF-8").replace("\r\n", "\n");
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
                modules.push((module, code.to_owned()));
            }
        }
        modules
    }
}

/// The names in backticks in one column of the table whose first heading is `heading`, row by row. The table may be
/// in a `//!` comment.
pub fn table_column(text: &str, heading: &str, column: usize) -> Vec<Vec<String>> {
    let lines = text.lines().map(|line| line.trim_start_matches("//!").trim());
    let table = lines.skip_while(|line| !line.starts_with(&format!("| {heading} |")));
    let names = |row: &str| {
        let cell = row.split('|').nth(column + 1).unwrap_or_default();
        cell.split('`').skip(1).step_by(2).map(String::from).collect()
    };
    table.take_while(|line| line.starts_with('|')).skip(2).map(names).collect()
}
