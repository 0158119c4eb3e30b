//! Kernel files as people save them, and the ways to include one.

use std::path::Path;

use oclair::{Device, Error, Program, Result, Source, VirtualDevice, args};

use crate::{assert_fails, on_each_device};

oclair::kernels!(mod saved = "tests/kernels/as saved/größe.cl");
oclair::kernels!(mod chosen = "tests/kernels/chosen.cl");

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/as saved");

fn answers(program: &Program, device: &Device) -> Result<Vec<i32>> {
    let mut out = device.buffer::<i32>(3)?;
    program.kernel("answer")?.launch(1, args![&mut out])?;
    out.to_vec()
}

/// The main file is UTF-16 with CRLF. One header has a byte-order mark, and one has Latin-1 and the same name.
#[test]
fn the_macro_and_the_loader_take_files_as_they_are_saved() {
    on_each_device(|device| {
        assert_eq!(answers(&*unsafe { saved::load(device) }?, device)?, [10, 20, 6]);
        let source = Source::from_file(Path::new(FOLDER).join("größe.cl"))?;
        assert_eq!(answers(&unsafe { device.build(source) }?, device)?, [10, 20, 6]);
        Ok(())
    });
    assert_fails(Source::from_file("no such.cl"), "cannot read no such.cl: ");
}

#[test]
fn text_with_a_byte_order_mark_builds() {
    on_each_device(|device| {
        let text = "\u{feff}#include \"a.h\"\r\nkernel void answer(global int *x) { x[0] = A; x[1] = B; x[2] = __LINE__; }";
        let source = Source::new(text).header("a.h", "\u{feff}#define A \\\r\n1").define("B", "(1 + 1)");
        assert_eq!(answers(&unsafe { device.build(source) }?, device)?, [1, 2, 2]);
        Ok(())
    });
}

#[test]
fn findings_name_the_file_that_was_loaded() -> Result<()> {
    let (device, path) = (VirtualDevice::new()?, Path::new(FOLDER).join("größe.cl"));
    device
        .build(Source::from_file(&path)?)?
        .kernel("answer")?
        .launch(1, args![&mut device.buffer::<i32>(2)?])?;
    let Err(Error::Findings(report)) = device.queue().finish() else { panic!("the buffer is too short") };
    let place = &report.findings[0].locations[0];
    assert_eq!((Path::new(&place.file), place.line), (&*path, 6));
    Ok(())
}

#[test]
fn an_include_that_a_macro_names_is_left_to_the_device() {
    on_each_device(|device| {
        let with = |source| answers(&*unsafe { device.build::<Source<chosen::Kernels>>(source) }?, device);
        assert_eq!(with(chosen::source())?, [1, 16, 15]);
        assert_eq!(with(chosen::source().define("ONLY_AT_RUN_TIME", 1))?, [100, 16, 15]);
        let own = chosen::source().define("BONUSES", "\"own.h\"").header("own.h", "#define BONUS 5");
        assert_eq!(with(own)?, [5, 16, 15]);
        Ok(())
    });
}

#[test]
fn coverage_names_the_files_of_a_source_with_includes() {
    let folder = tempfile::tempdir().unwrap();
    let tracefile = folder.path().join("kernels.info");
    let printed = crate::in_child(&[("OCLAIR_COVERAGE", tracefile.as_ref())], || {
        let device = VirtualDevice::new().unwrap();
        answers(&saved::load_virtual(&device).unwrap(), &device).unwrap();
    });
    if printed.is_some() {
        let lcov = std::fs::read_to_string(&tracefile).unwrap();
        let files = Vec::from_iter(lcov.lines().filter_map(|line| line.strip_prefix("SF:")).map(Path::new));
        assert_eq!(files, [Path::new(FOLDER).join("größe.cl")], "{lcov}");
    }
}
