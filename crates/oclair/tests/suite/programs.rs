//! Building, linking, binaries, the cache and the tuner.

use std::time::Duration;

use oclair::{Device, Error, Program, Result, Source, Tuner, args};

use crate::{assert_fails, on_each_device, on_real_devices};

const SET: &str = "kernel void set(global int *x) { *x = VALUE; }";

fn value_of(program: &Program, device: &Device) -> Result<i32> {
    let mut x = device.buffer::<i32>(1)?;
    program.kernel("set")?.launch(1, args![&mut x])?;
    Ok(x.to_vec()?[0])
}

#[test]
fn a_failed_build_carries_its_log_with_true_lines() {
    on_each_device(|device| {
        let source = Source::new("\n\nkernel void k() { misspelled = N; }").define("N", 1);
        let Err(Error::Build { log, .. }) = (unsafe { device.build(source) }) else { panic!("it built") };
        assert!(log.contains("misspelled") && log.contains(":3:"), "{log}");
        assert_fails(unsafe { device.build(Source::new(SET).define("VALUE", "1\n2")) }, "not one whole line");
        let program = unsafe { device.build(Source::new(SET).define("VALUE", r#"sizeof "a  b" + ','"#)) }?;
        assert_eq!(value_of(&program, device)?, 5 + 44);
        assert_fails(program.kernel("get"), r#"the program has ["set"]"#);
        Ok(())
    });
}

#[test]
fn units_libraries_and_headers_link() {
    on_each_device(|device| {
        let main =
            Source::new(format!("#include \"seven.h\"\n{SET}")).header("seven.h", "int seven(void);\n");
        let library = device.link_library(&[&device.compile("int seven(void) { return 7; }")?])?;
        let program =
            unsafe { device.link(&[&device.compile(main.clone().define("VALUE", "seven()"))?, &library]) }?;
        assert_eq!(value_of(&program, device)?, 7);
        assert_eq!(value_of(&unsafe { device.build(main.option("-DVALUE=8")) }?, device)?, 8);
        Ok(())
    });
}

#[test]
fn a_kernel_without_parameters_builds_and_links_beside_others() {
    on_each_device(|device| {
        let source = Source::new(format!("kernel void idle(void) {{}}\n{SET}")).define("VALUE", 3);
        let built = unsafe { device.build(source.clone()) }?;
        for program in [built, unsafe { device.link(&[&device.compile(source)?]) }?] {
            program.kernel("idle")?.launch(1, &[])?;
            assert_eq!(value_of(&program, device)?, 3);
            assert_fails(program.kernel("set")?.launch(1, args![1.0f32]), "is `global int *`");
        }
        Ok(())
    });
}

#[test]
fn a_binary_loads_again_and_only_nvidia_has_ptx() {
    on_each_device(|device| {
        let program = unsafe { device.build(Source::new(SET).define("VALUE", 5)) }?;
        assert_eq!(value_of(&unsafe { device.build_binary(&program.binary()?) }?, device)?, 5);
        match program.ptx() {
            Ok(ptx) => assert!(ptx.contains(".entry set"), "{ptx}"),
            Err(error) => assert!(
                matches!(error, Error::Unsupported { .. }) && !device.info().platform.name.contains("NVIDIA")
            ),
        }
        Ok(())
    });
}

#[test]
fn trap_spirv_builds_or_is_unsupported() {
    // A module with one empty kernel `k`: the header, two capabilities, the memory model, the entry point, two
    // types and the function.
    const MODULE: [u32; 30] = [
        0x0723_0203,
        0x1_0000,
        0,
        5,
        0,
        0x2_0011,
        4,
        0x2_0011,
        6,
        0x3_000E,
        2,
        2,
        0x4_000F,
        6,
        3,
        0x6B,
        0x2_0013,
        1,
        0x3_0021,
        2,
        1,
        0x5_0036,
        1,
        3,
        0,
        2,
        0x2_00F8,
        4,
        0x1_00FD,
        0x1_0038,
    ];
    on_each_device(|device| {
        let built = unsafe { device.build_spirv(bytemuck::cast_slice(&MODULE)) };
        if device.info().intermediate_languages.is_empty() {
            assert_fails(built, "SPIR-V is not supported by");
            return Ok(());
        }
        built?.kernel("k")?.launch(1, &[])
    });
}

#[test]
fn the_cache_follows_the_source_and_survives_damage() {
    on_real_devices(|device| {
        let folder = tempfile::tempdir().unwrap();
        let build = |value: i32| {
            let program = unsafe {
                device.build(Source::new(SET).define("VALUE", value).cache_in(folder.path().join("a b")))
            }?;
            assert_fails(program.kernel("set")?.launch(1, args![1.0f64]), "parameter `x`");
            Ok((value_of(&program, device)?, program.is_cached()))
        };
        assert_eq!([build(1)?, build(1)?, build(2)?], [(1, false), (1, true), (2, false)]);
        for file in folder.path().join("a b").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let bytes = std::fs::read(&file).unwrap();
            std::fs::write(&file, &bytes[..bytes.len() - 9]).unwrap();
        }
        assert_eq!([build(1)?, build(1)?], [(1, false), (1, true)]);
        Ok(())
    });
}

#[test]
fn the_tuner_skips_failures_and_remembers_the_best() {
    on_each_device(|device| {
        let folder = tempfile::tempdir().unwrap();
        let tuner =
            Tuner::new("set").define("VALUE", ["9", "oops", "4"]).local([1, 3]).cache_in(folder.path());
        let best = tuner.run(device, |choice| {
            let program = unsafe { device.build(choice.apply(Source::new(SET))) }?;
            program.kernel("set")?.launch(choice.launch(1), args![&mut device.buffer::<i32>(1)?])?;
            Ok(Duration::from_secs(value_of(&program, device)? as u64))
        })?;
        assert_eq!(best.value::<i32>("VALUE")?, 4);
        assert_eq!(tuner.run(device, |_| panic!("it measured again"))?, best);
        Ok(())
    });
}
