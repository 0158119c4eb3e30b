//! Generic kernels, kernels under `#if`, constants, and the macro's kinds of input.

use oclair::vector::Vector;
use oclair::{Device, Error, Result, VirtualDevice, VirtualOptions, f16};

use crate::{assert_fails, on_each_device};

oclair::kernels!(mod blas<T: f16 | f32 | f64> = source("
    #define GLUE(a, b) a##b
    #define VECTOR(a, b) GLUE(a, b)
    #define SIZE sizeof(T)
    #define FACTOR 2
    #ifdef T_IS_HALF
    typedef float Sum;
    #else
    typedef T Sum;
    #endif
    typedef struct { T weight; int index; } Entry;
    typedef struct { int first; } Fixed;

    kernel void scale(global VECTOR(T, 2) *x, T by, Fixed fixed) { x[fixed.first] *= by; }
    kernel void total(const global Entry *entries, global Sum *sum) { *sum = entries->weight + entries->index; }
    #ifdef T_IS_DOUBLE
    kernel void exact(global T *x) { *x = 0.1; }
    #endif"
));

fn scaled<T: blas::Element>(device: &Device, x: T) -> Result<T> {
    let mut buffer = device.buffer_from(&[Vector::<T, 2>::splat(x)])?;
    unsafe { blas::load::<T>(device) }?.scale(1, &mut buffer, x, blas::Fixed::new(0))?;
    Ok(buffer.to_vec()?[0][1])
}

#[test]
fn one_source_serves_several_element_types() {
    assert_eq!(blas::consts::FACTOR, 2);
    on_each_device(|device| {
        assert_eq!(scaled(device, 3.0f32)?, 9.0);
        let (half, mut sum) = (f16::from_f32(1.5), device.buffer::<f32>(1)?);
        if device.info().fp16 {
            assert_eq!(scaled(device, half)?.to_f32(), 2.25);
            let kernels = unsafe { blas::load::<f16>(device) }?;
            kernels.total(1, &device.buffer_from(&[blas::Entry_f16::new(half, 2)])?, &mut sum)?;
            assert_eq!(sum.to_vec()?, [3.5]);
            assert_fails(
                kernels.exact(1, &mut device.buffer(1)?),
                "the kernel `exact`, which an `#if` leaves out",
            );
        } else {
            assert_fails(scaled(device, half), "computing with `half` is not supported");
        }
        if device.info().fp64 {
            let mut x = device.buffer::<<f64 as blas::Element>::Sum>(1)?;
            unsafe { blas::load(device) }?.exact(1, &mut x)?;
            assert_eq!(x.to_vec()?, [0.1]);
        }
        Ok(())
    });
}

oclair::kernels!(mod optional = source("
    #define SETTER(name, value) kernel void name(global int *x) { *x = value; }
    #ifdef FAST
    int shortcut(void) { return FAST; }
    #endif
    #ifdef cl_khr_fp64
    typedef struct { double value; } Wide;
    kernel void wide(global Wide *x) { x->value = 1; }
    #else
    kernel void narrow(global float *x) { *x = 2; }
    #endif
    #if defined(FAST) && LEVEL > 2
    SETTER(fast, shortcut())
    #endif"
));

#[test]
fn a_kernel_under_an_if_has_a_method_that_works_where_it_exists() -> Result<()> {
    let run = |device: &Device| {
        let (kernels, fp64) = (unsafe { optional::load(device) }?, device.info().fp64);
        assert_eq!([kernels.has_kernel("wide")?, kernels.has_kernel("narrow")?], [fp64, !fp64]);
        assert_eq!(kernels.wide(1, &mut device.buffer(1)?).is_ok(), fp64);
        assert_eq!(kernels.narrow(1, &mut device.buffer(1)?).is_ok(), !fp64);
        let mut x = device.buffer(1)?;
        assert!(matches!(kernels.fast(1, &mut x), Err(Error::Unsupported { .. })));
        unsafe { device.build(optional::source().define("FAST", 7).define("LEVEL", 3)) }?.fast(1, &mut x)?;
        x.to_vec().map(|x| assert_eq!(x, [7]))
    };
    on_each_device(run);
    run(&*VirtualDevice::with(VirtualOptions::new().like("minimum"))?)
}

#[test]
fn constants_and_enumerators_are_visible_in_rust() {
    oclair::kernels!(mod named = source("
        #define TILE (N * 4)
        #define THIRD (1.0f / 3)
        #define MASK (1ul << 40)
        #define HERE get_global_id(0)
        typedef enum { RED, GREEN = 5, BLUE } Color;
        enum { BELOW = -3 };
        constant float2 STEPS[2] = {(float2)(1, 2), (float2)(3, 4)};
        constant int color = 9;
        kernel void paint(global Color *out, Color color) { *out = color; }"
    ), define(N = 4));
    use named::consts::*;
    assert_eq!((N, TILE, THIRD, MASK), (4i32, 16i32, 1.0f32 / 3.0, 1u64 << 40));
    assert_eq!((RED, BLUE, BELOW, STEPS, color), (0u32, 6u32, -3i32, [[1f32, 2.0], [3.0, 4.0]], 9));
    on_each_device(|device| {
        let mut out = device.buffer(1)?;
        unsafe { named::load(device) }?.paint(1, &mut out, GREEN)?;
        out.to_vec().map(|out| assert_eq!(out, [GREEN]))
    });
}

#[test]
fn several_sources_and_computed_strings_make_one_program() -> Result<()> {
    const LINE: u32 = line!() + 5;
    oclair::kernels!(mod joined = [
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/", "basic.cl"),
        source(concat!("int ", stringify!(seven), "(void) { return ", 7, "; }")),
        source(include_str!("../kernels/bonus.h")),
        { kernel void sum(global int *x) { x[get_global_id(0)] = seven() + BONUS + MINOR; } },
    ], define(MINOR = env!("CARGO_PKG_VERSION_MINOR")));
    let minor: i32 = env!("CARGO_PKG_VERSION_MINOR").parse().unwrap();
    on_each_device(|device| {
        let (kernels, mut x) = (unsafe { joined::load(device) }?, device.buffer(1)?);
        kernels.sum(1, &mut x)?;
        kernels.increase(1, &mut x, 100)?;
        x.to_vec().map(|x| assert_eq!(x, [107 + joined::consts::BONUS + minor]))
    });
    let device = VirtualDevice::new()?;
    let (kernels, mut x) = (joined::load_virtual(&device)?, device.zeros(1)?);
    kernels.sum(2, &mut x).and(kernels.increase(2, &mut x, 1))?;
    let Err(Error::Findings(report)) = x.to_vec() else { panic!("the buffer is too short") };
    let places = Vec::from_iter(
        report
            .findings
            .iter()
            .map(|it| (it.locations[0].file.trim_start_matches("./"), it.locations[0].line)),
    );
    assert!(
        places.contains(&(&file!().replace('\\', "/"), LINE))
            && places.contains(&("tests/kernels/basic.cl", 6)),
        "{report}"
    );
    Ok(())
}
