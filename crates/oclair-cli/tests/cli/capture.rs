//! `--capture`, and the version of `.sim` files that it writes.

use crate::run::with_pyopencl;
use crate::support::{OCLAIR, PYTHON, Ran, Scratch, data, run};

fn capture(scratch: &Scratch, flags: &[&str], fault: &str) -> Ran {
    let mut command = scratch.command(OCLAIR);
    command.args(["run", "--report", "report", "--capture", "saved"]).args(flags);
    run(command.arg(PYTHON).arg(data("programs/faulty_launches.py")).arg(fault))
}

#[test]
fn a_faulty_launch_replays_elsewhere_with_the_same_findings() {
    let Some(scratch) = with_pyopencl() else { return };
    for (fault, kind) in
        [("overrun", "out-of-bounds"), ("unset", "uninit"), ("aliased", "race"), ("sampled", "out-of-bounds")]
    {
        capture(&scratch, &[], fault).ends(1, &format!("saved a launch of `{fault}`"));
        let elsewhere = Scratch::new();
        std::fs::rename(scratch.path("saved"), elsewhere.path("moved")).unwrap();
        elsewhere.oclair(&["sim", "--report", "report", &format!("moved/{fault}.sim")]).ends(1, kind);
        assert_eq!(elsewhere.report("report"), scratch.report("report"));
    }
}

#[test]
fn a_named_kernel_is_saved_without_a_finding_and_beside_earlier_captures() {
    let Some(scratch) = with_pyopencl() else { return };
    for file in ["clean.sim", "clean-2.sim"] {
        capture(&scratch, &["--capture-kernel", "clean"], "unset").ends(1, file);
        assert_eq!(scratch.oclair(&["sim", &format!("saved/{file}")]).clean(), "");
    }
    assert!(!scratch.path("saved/unset.sim").exists());
}

#[test]
fn a_folder_that_cannot_be_made_is_named_and_the_program_runs_on() {
    let Some(scratch) = with_pyopencl() else { return };
    scratch.write("saved", "a file");
    capture(&scratch, &[], "unset").ends(1, "cannot capture a launch of `unset`");
    assert_eq!((scratch.read("saved").as_str(), scratch.report("report").len()), ("a file", 1));
}

/// People keep captures in bug reports, so every later release must replay this one. Its index is made of all
/// its arguments.
#[test]
fn a_capture_of_version_2_replays() {
    let file = data("capture-version-2/k.sim");
    let ran = Scratch::new().oclair(&["sim", file.to_str().unwrap()]);
    ran.ends(1, "index 3107, but `whole` holds 34 ints");
}

/// It has two linked SPIR-V modules, and a specialisation constant.
#[test]
fn a_capture_of_version_3_replays() {
    let file = data("capture-version-3/k.sim");
    Scratch::new().oclair(&["sim", file.to_str().unwrap()]).ends(1, "index 9, but `out` holds 9 ints");
}

const LAUNCH: &str = r#"version 2
source k.cl options "-D N=2" source "a library.cl"
kernel k global 1 local 1 offset 5
memory both <size=8 int> 10 20
<size=4 in=both:4 dump> <size=8 in=both pointer=4> <size=4 file=texels image=2:2 format=r:unsigned8>"#;

fn with_sources() -> Scratch {
    let scratch = Scratch::new();
    let kernel = "int twice(int); kernel void k(global int *a, global int *b, image2d_t i) {
        *a = twice(b[-1]) + N + get_global_id(0) + read_imageui(i, (int2)(0, 1)).x; }";
    scratch.write("k.cl", kernel);
    scratch.write("a library.cl", "int twice(int x) { return 2 * x; }");
    scratch.write("texels", [0, 0, 100, 0]);
    scratch
}

#[test]
fn version_2_can_be_written_by_hand() {
    let scratch = with_sources();
    scratch.write("k.sim", LAUNCH);
    assert!(scratch.oclair(&["sim", "k.sim"]).clean().contains("a[0] = 127"));
}

#[test]
fn each_mistake_in_version_2_is_named() {
    let scratch = with_sources();
    for (good, bad, message) in [
        ("version 2", "version 4", "k.sim:1: this oclair reads versions 2 and 3"),
        ("source k.cl", "source gone.cl", "cannot read gone.cl"),
        ("library.cl\"", "library.cl", "closing quote"),
        ("global 1", "global 1 1", "k.sim:3: expected as many whole numbers"),
        ("both:4", "both:6", "4 bytes at 6 do not fit"),
        ("both:4", "other", "there is no memory `other`"),
        ("pointer=4", "pointer=9", "`pointer=` is past the end"),
        ("size=4 file", "size=5 file", "texels has 4 bytes"),
        ("file=texels", "file=texels unset=k.cl", "the size is 4, but"),
        ("image=2:2", "image=2:3", "the image needs 6 bytes"),
        ("image=2:2", "image=1:2:2", "has 2 sizes"),
        ("r:unsigned8", "rgb:float", "is not an image format"),
    ] {
        scratch.write("k.sim", LAUNCH.replace(good, bad));
        scratch.oclair(&["sim", "k.sim"]).ends(2, message);
    }
}
