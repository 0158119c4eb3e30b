//! The recipe for CTest in `examples/cmake`.

use crate::support::{OCLAIR, Scratch, data, has, run};

#[test]
fn ctest_fails_the_test_that_has_a_finding() {
    if !has(&["cmake", "--version"]) || !has(&["test", "-f", "/usr/include/CL/cl.h"]) {
        return;
    }
    let scratch = Scratch::new();
    let source = data("../../../examples/cmake");
    run(scratch.command("cmake").arg(source).arg(format!("-DOCLAIR={OCLAIR}"))).ends(0, "");
    run(scratch.command("cmake").args(["--build", "."])).ends(0, "");
    let printed = run(scratch.command("ctest").arg("--output-on-failure")).ends(8, "").stdout;
    for text in ["1 tests failed out of 2", "ragged_end (Failed)", "error[out-of-bounds]", "squares.cpp:11:5"]
    {
        assert!(printed.contains(text), "no {text:?} in {printed}");
    }
    assert!(scratch.read("ragged_end.sarif").contains("examples/cmake/squares.cpp"));
}
