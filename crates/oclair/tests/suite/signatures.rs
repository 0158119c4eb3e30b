//! Macros keep their values, and no argument reaches a parameter of another type.

use std::time::Duration;

use oclair::image::{ChannelType, Channels, D2, D3, Format};
use oclair::{Source, Tuner, args, f16};

use crate::{assert_fails, on_devices_with, on_each_device};

#[test]
fn a_defined_number_keeps_its_type_and_its_value() {
    oclair::kernels!(mod numbers = source("
        kernel void show(global float *floats, global ulong *integers) {
            floats[0] = 1 / TURN, floats[1] = HUGE, floats[2] = TINY, floats[3] = ENDLESS, floats[4] = 1 / BUILT_IN;
            integers[0] = sizeof(TURN), integers[1] = WIDE << 40, integers[2] = -UNSIGNED, integers[3] = LEAST;
            integers[4] = sizeof(LEAST_INT), integers[5] = sizeof(BUILT_IN);
        #if IS_ON && COUNT == 4
            integers[6] = sizeof(PASTE(float, COUNT));
        #endif
        }"
    ), define(TURN = 4.0, HUGE = 0, TINY = 0, ENDLESS = 0, BUILT_IN = 4f32, WIDE = 1u64, UNSIGNED = 0, LEAST = 0, LEAST_INT = 0));
    on_each_device(|device| {
        let floats = numbers::source().define("TURN", 2.0f32).define("HUGE", 1e30f32);
        let floats =
            floats.define("TINY", f32::MIN_POSITIVE).define("ENDLESS", [f32::NEG_INFINITY].first().unwrap());
        let integers = floats.define("WIDE", 3u64).define("UNSIGNED", 1u32).define("LEAST", i64::MIN);
        let source = integers.define("LEAST_INT", i32::MIN).define("IS_ON", true).define("COUNT", 4usize);
        let kernels =
            unsafe { device.build(source.define("GLUE(a, b)", "a##b").define("PASTE(a, b)", "GLUE(a, b)")) }?;
        let (mut floats, mut integers) = (device.buffer(5)?, device.buffer(7)?);
        kernels.show(1, &mut floats, &mut integers)?;
        assert_eq!(floats.to_vec()?, [0.5, 1e30, f32::MIN_POSITIVE, f32::NEG_INFINITY, 0.25]);
        assert_eq!(integers.to_vec()?, [4, 3 << 40, u32::MAX.into(), 1 << 63, 4, 4, 16]);
        Ok(())
    });
}

#[test]
fn the_tuners_numbers_and_wider_or_narrower_floats_keep_their_types_too() {
    const SHOW: &str = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n\
                        kernel void show(global float *x) { x[0] = 1 / N, x[1] = sizeof(N); }";
    on_each_device(|device| {
        let show = |source: Source| {
            let mut shown = device.buffer::<f32>(2)?;
            unsafe { device.build(source) }?.kernel("show")?.launch(1, args![&mut shown])?;
            shown.to_vec()
        };
        let best = Tuner::new("show").define("N", [2.0f32]).run(device, |choice| {
            assert_eq!(show(choice.apply(Source::new(SHOW)))?, [0.5, 4.0]);
            Ok(Duration::ZERO)
        })?;
        assert_eq!(best.value::<f32>("N")?, 2.0);
        if device.info().fp64 && device.info().fp16 {
            assert_eq!(show(Source::new(SHOW).define("N", 2.0f64))?, [0.5, 8.0]);
            assert_eq!(show(Source::new(SHOW).define("N", f16::from_f32(2.0)))?, [0.5, 2.0]);
        }
        Ok(())
    });
}

#[test]
fn a_macro_that_changes_a_parameter_fails_to_load() {
    oclair::kernels!(mod changing = source("
        typedef REAL real;
        typedef global TARGET *pointer;
        typedef struct { int tag; struct { MEMBER parts[2]; } inner; } Record;
        typedef IMAGE picture;
        kernel void k(global real *a, pointer b, Record c, CONST global int *d, picture e, ACCESS SHAPE f) {}"
    ), define(REAL = float, TARGET = float, MEMBER = float, CONST = const, IMAGE = image2d_t, ACCESS = read_only, SHAPE = image2d_t));
    let changes = [
        ("REAL", "int", "a"),
        ("TARGET", "int", "b"),
        ("MEMBER", "int", "c"),
        ("CONST", "", "d"),
        ("IMAGE", "image3d_t", "e"),
        ("ACCESS", "write_only", "f"),
        ("SHAPE", "image3d_t", "f"),
    ];
    on_devices_with(
        |info| info.images,
        |device| {
            unsafe { changing::load(device) }?;
            for (name, value, parameter) in changes {
                let loaded = unsafe { device.build(changing::source().define(name, value)) };
                assert_fails(loaded, &format!("parameter `{parameter}` of kernel `k` is"));
            }
            Ok(())
        },
    );
}

#[test]
fn types_that_the_host_cannot_tell_apart_load() {
    oclair::kernels!(mod alike = source("
        typedef atomic_uint counter;
        typedef enum { OFF, ON } Switch;
        typedef struct { atomic_int count; signed char small; Switch state; global int *next; bool is_set; size_t size; } State;
        kernel void k(global counter *a, Switch b, global State *c, global bool *d, global float (*rows)[4]) {
            atomic_store_explicit(a, b, memory_order_relaxed, memory_scope_work_group);
        }"
    ), option("-cl-std=CL3.0"));
    on_devices_with(
        |info| info.c_version.major >= 3,
        |device| {
            let (mut count, mut null) = (device.buffer(1)?, [oclair::Null; 3]);
            let [c, d, rows] = &mut null;
            unsafe { alike::load(device) }?.k(1, &mut count, alike::consts::ON, c, d, rows)?;
            assert_eq!(count.to_vec()?, [1]);
            Ok(())
        },
    );
}

#[test]
fn arguments_are_checked_with_headers_and_after_linking() {
    const PUT: &str = "#include \"one.h\"\nkernel void put(global real *out) { out[0] = 1; }";
    on_each_device(|device| {
        let source = Source::new(PUT).header("one.h", "typedef float real;");
        let other = device.compile("typedef int real; kernel void other(global real *out) {}")?;
        let linked = unsafe { device.link(&[&other, &device.compile(source.clone())?]) }?;
        for program in [unsafe { device.build(source) }?, linked] {
            let (put, mut floats) = (program.kernel("put")?, device.buffer::<f32>(1)?);
            assert_fails(put.launch(1, args![8u64]), "`out` of kernel `put` is `global real *`");
            assert_fails(put.launch(1, args![&mut device.buffer::<i32>(1)?]), "a buffer of `int`");
            assert_fails(put.launch(1, args![&floats]), "pass `&mut`");
            put.launch(1, args![&mut floats])?;
            assert_eq!(floats.to_vec()?, [1.0]);
        }
        Ok(())
    });
}

#[test]
fn the_untyped_check_sees_through_typedefs_of_pointers_and_images() {
    on_devices_with(
        |info| info.images,
        |device| {
            let source = "typedef global float *floats; typedef image2d_t picture; kernel void k(floats a, picture b) {}";
            let (k, format) = (
                unsafe { device.build(source) }?.kernel("k")?,
                Format::new(Channels::Rgba, ChannelType::F32),
            );
            let (mut floats, flat) = (device.buffer::<f32>(1)?, device.image::<D2>([1, 1], format)?);
            assert_fails(k.launch(1, args![&mut device.buffer::<i32>(1)?, &flat]), "`a` of kernel `k`");
            assert_fails(
                k.launch(1, args![&mut floats, &device.image::<D3>([2; 3], format)?]),
                "is `image2d_t`",
            );
            k.launch(1, args![&mut floats, &flat])
        },
    );
}
