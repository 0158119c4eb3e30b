//! Every chapter, on the virtual device under every checker and on the machine's CPU driver.

use std::process::{Command, Output};

use tempfile::TempDir;

const STRICT: [(&str, &str); 5] = [
    ("OCLAIR_CHECKS", "all"),
    ("OCLAIR_CHECK_API", "1"),
    ("OCLAIR_LEAKS", "1"),
    ("OCLAIR_UNIFORM_WRITES", "1"),
    ("OCLAIR_DEVICES", "4"),
];

fn course(folder: &TempDir, device: &str, args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oclair-course"));
    command.current_dir(folder).envs(STRICT).env("OCLAIR_DEVICE", device).args(args).output().unwrap()
}

#[track_caller]
fn assert_right(output: &Output) -> &str {
    let (said, complaints) =
        (str::from_utf8(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && said.ends_with("The results are right.\n"), "{said}{complaints}");
    said
}

fn check_chapter(chapter: &str, says: &str) {
    let folder = TempDir::new().unwrap();
    let checked = course(&folder, "virtual", &[chapter]);
    assert!(assert_right(&checked).contains(says), "no {says:?} in {checked:?}");
    assert_eq!(String::from_utf8_lossy(&checked.stderr), "");

    if oclair::Selector::Kind(oclair::DeviceKind::Cpu).find().is_ok() {
        // Several blocks of the largest tile, and not a multiple of any.
        assert_right(&course(&folder, "cpu", &[chapter, "--size", "300"]));
    } else {
        assert!(std::env::var_os("OCLAIR_TEST_NO_SKIP").is_none(), "there is no CPU driver such as PoCL");
        eprintln!("skipped: there is no CPU driver such as PoCL, so only the virtual device is tested");
    }
}

macro_rules! chapters {
    ($($chapter:ident says $text:literal,)*) => {$(
        #[test]
        fn $chapter() {
            check_chapter(stringify!($chapter), $text);
        }
    )*};
}

chapters! {
    hello says "Hello from a kernel",
    add says "matrices by rows",
    bandwidth says "read",
    transpose says "large tiles",
    reduce says "batched",
    matmul says "blocked, half",
    filter says "Wrote blurred.png",
    race says "data-race",
    profile says "arrays",
    heat says "4 strips; devices: 4",
}

#[test]
fn the_filter_writes_both_pictures() {
    let folder = TempDir::new().unwrap();
    assert_right(&course(&folder, "virtual", &["filter", "two words.png"]));
    let file = std::io::Cursor::new(std::fs::read(folder.path().join("two words.png")).unwrap());
    assert_eq!(png::Decoder::new(file).read_info().unwrap().info().size(), (64, 32));
}
