//! What a user's `cargo build` says. Each file in `tests/compile` is a program that must not compile, with the
//! pieces of its message on `//~` lines. They are checked in a package of their own, without the virtual device.

use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// Gives whether cargo succeeded, and all that it printed.
fn cargo(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).args(arguments).args(["--offline", "--color=never"]);
    let output = command.env("CARGO_TARGET_DIR", folder.join("target")).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

/// The dependency has another name, which the macro has to bear.
fn user_package() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a user");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'user'\nedition = '2024'\n[profile.dev]\ndebug = false\n[dependencies]\n\
         cl = {{ package = 'oclair', path = '{CRATE}', default-features = false, features = ['macros'] }}"
    );
    std::fs::create_dir_all(folder.join("src")).unwrap();
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(Path::new(CRATE).join("../../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    folder
}

#[test]
fn mistakes_fail_the_build_readably_and_edits_rebuild() {
    let (package, cases) = (user_package(), Path::new(CRATE).join("tests/compile"));
    // An unchanged file keeps its time, so that only the real edit can cause a rebuild.
    let write = |name: &str, text: &str| {
        if std::fs::read_to_string(package.join(name)).ok().as_deref() != Some(text) {
            std::fs::write(package.join(name), text).unwrap();
        }
    };
    let paths: Vec<_> = cases.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let (programs, kernels): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| path.extension().unwrap() == "rs");
    for kernel in kernels {
        std::fs::copy(kernel, package.join(kernel.file_name().unwrap())).unwrap();
    }
    for program in programs {
        let text = std::fs::read_to_string(program).unwrap();
        let (expected, code): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.trim_start().starts_with("//~"));
        write("src/lib.rs", &code.join("\n"));
        let (is_ok, printed) = cargo(&package, &["check"]);
        assert!(!is_ok && !expected.is_empty(), "{} compiled", program.display());
        for piece in expected.iter().map(|line| line.trim_start()[3..].trim()) {
            assert!(printed.contains(piece), "{}: no {piece:?} in:\n{printed}", program.display());
        }
    }

    let safe =
        "pub fn load(device: &cl::Device) -> cl::Result<edited::Kernels> { edited::load_guarded(device) }";
    write(
        "src/lib.rs",
        &format!(
            "#![deny(warnings)]\n#![forbid(unsafe_code)]\ncl::kernels!(pub mod edited = \"edited.cl\");\n{safe}"
        ),
    );
    for (main, header, is_right) in
        [("N", "1", true), ("N", "oops", false), ("N", "2", true), ("M", "2", false)]
    {
        write(
            "edited.cl",
            &format!("#include \"edited.h\"\nkernel void k(global int *x) {{ *x = {main}; }}"),
        );
        write("edited.h", &format!("#define N {header}"));
        let (is_ok, printed) = cargo(&package, &["check"]);
        assert_eq!(is_ok, is_right, "{main} and {header}: {printed}");
    }

    // What a build script writes is a source like any other, and the compiler's warnings are shown.
    let script = "fn main() { std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/made.cl\", \
                  \"#define MADE 5\\n#warning mind this\").unwrap() }";
    write("build.rs", script);
    write(
        "src/lib.rs",
        "cl::kernels!(mod m = concat!(env!(\"OUT_DIR\"), \"/made.cl\"));\nconst _: () = assert!(m::consts::MADE == 5);",
    );
    let (is_ok, printed) = cargo(&package, &["check"]);
    std::fs::remove_file(package.join("build.rs")).unwrap();
    assert!(is_ok && printed.contains("mind this") && printed.contains("made.cl:2:"), "{printed}");
}

#[test]
fn trap_without_default_features_it_is_a_small_binding_that_links_to_nothing() {
    let arguments = ["tree", "--no-default-features", "--edges=normal,build,features", "--prefix=none"];
    let (is_ok, tree) = cargo(Path::new(CRATE), &arguments);
    assert!(is_ok && tree.contains("libloading"), "{tree}");
    for unwanted in ["oclair-clc", "oclair-sim", "oclair-ir", "opencl-sys feature \"static\"", "\ncc "] {
        assert!(!tree.contains(unwanted), "{unwanted} is in:\n{tree}");
    }
}

#[test]
fn the_default_features_leave_out_what_only_other_hosts_need() {
    let (is_ok, tree) = cargo(Path::new(CRATE), &["tree", "--edges=normal,build", "--prefix=none"]);
    assert!(is_ok && tree.contains("oclair-driver"), "{tree}");
    for unwanted in ["backtrace", "ignore", "regex", "rustyline", "tempfile"] {
        assert!(!tree.contains(unwanted), "{unwanted} is in:\n{tree}");
    }
}
