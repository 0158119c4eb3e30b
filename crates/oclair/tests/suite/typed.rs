//! What `kernels!` makes.

use oclair::vector::{Float3, Float4, Uchar3};
use oclair::{Device, Result, f16};

use crate::{assert_fails, on_each_device};

oclair::kernels!(mod types = "tests/kernels/types.cl", define(FACTOR = 2), include("tests/kernels/include"));

use types::{Bits, Packed, Particle, Spin};

fn stepped(kernels: &types::Kernels, device: &Device) -> Result<Particle> {
    let mut particles = device.buffer_from(&[Particle { tag: 1, ..Particle::default() }; 2])?;
    kernels.step(2, &mut particles, Particle::new(2, [1.0, 2.0, 3.0].into(), Spin::new(7, 8), [0; 3]))?;
    Ok(particles.to_vec()?[1])
}

#[test]
fn structs_have_the_devices_layout_and_lines_keep_their_numbers() {
    assert_eq!((size_of::<Particle>(), align_of::<Particle>(), size_of::<Packed>()), (64, 16, 5));
    on_each_device(|device| {
        let expected =
            Particle::new(3, Float3::from([2.0, 4.0, 6.0]), Spin { type_: 7, ..Spin::default() }, [0, 0, 20]);
        assert_eq!(stepped(&unsafe { types::load(device) }?, device)?, expected);
        Ok(())
    });
}

#[test]
fn confirming_a_struct_raises_no_warning() {
    oclair::kernels!(mod tally = source(
        "typedef struct { long sum; signed char sign; } Tally;
         kernel void clear(global Tally *tally) { tally->sum = 0; }"
    ));
    on_each_device(|device| {
        let kernels = unsafe { device.build(tally::source().option("-Werror")) }?;
        kernels.clear(1, &mut device.buffer::<tally::Tally>(1)?)
    });
}

#[test]
fn conditions_and_their_includes_are_left_to_the_device() {
    on_each_device(|device| {
        let kernels = unsafe {
            device.build(types::source().define("ONLY_AT_RUN_TIME", 1).define("FACTOR", "(1 + 2)"))
        }?;
        let particle = stepped(&kernels, device)?;
        assert_eq!((particle.spin.type_, particle.position[0]), (107, 3.0));
        Ok(())
    });
}

#[test]
fn unions_packed_structs_halves_and_reserved_names_work() {
    on_each_device(|device| {
        let (kernels, mut bits, mut packed) =
            (unsafe { types::load(device) }?, Bits::default(), Packed::default());
        bits.set_bytes([0, 1, 0, 0]);
        packed.set_flag(3);
        let mut packed = device.buffer_from(&[packed])?;
        kernels.overlap(1, &mut device.buffer_from(&[bits])?, &mut packed)?;
        assert_eq!(packed.to_vec()?[0].value(), 259);

        let (halves, mut out) = (device.buffer_from(&[f16::from_f32(1.5)])?, device.buffer::<Float4>(1)?);
        kernels.halves(1, &halves, &mut out, Uchar3::from([0, 0, 2]), -3, &device.buffer_from(&[4i16])?)?;
        assert_eq!(*out.to_vec()?[0], [1.5, 2.0, -3.0, 4.0]);
        Ok(())
    });
}

#[test]
fn trap_a_type_that_the_device_sees_differently_fails_to_load() {
    oclair::kernels!(mod plain = source("kernel void k(global T *x EXTRA) {}"), define(T = float, EXTRA = ""));
    on_each_device(|device| {
        assert_fails(
            unsafe { device.build(types::source().define("REAL3", "short3")) },
            "is not what `kernels!` saw",
        );
        assert_fails(
            unsafe { device.build(plain::source().define("T", "int")) },
            "`x` of kernel `k` is `global int *`",
        );
        assert_fails(
            unsafe { device.build(plain::source().define("EXTRA", ", int y")) },
            "it has 2 parameters",
        );
        Ok(())
    });
}

#[test]
fn blocks_of_tokens_keep_their_directives_even_from_another_macro() {
    macro_rules! constant_kernel {
        ($module:ident, $type:ident, $value:expr) => {
            oclair::kernels!(mod $module = {
                #define TWICE(x) (2 * (x))
                #define ONE (1)
                /// Rust takes this for an attribute.
                kernel void set(global $type *out) {
                    *out = TWICE($value) + ONE;
                    *out <<= 1;
                }
            });
        };
    }
    constant_kernel!(generated, ushort, 3 + 4);
    on_each_device(|device| {
        let mut out = device.buffer::<u16>(1)?;
        unsafe { generated::load(device) }?.set(1, &mut out)?;
        assert_eq!(out.to_vec()?, [30]);
        Ok(())
    });
}
