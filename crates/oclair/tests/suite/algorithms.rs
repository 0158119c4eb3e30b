//! The algorithms against plain loops. On the virtual device every checker watches, and a warning fails the test.

use std::cmp::Ordering;
use std::fmt::Debug;

use bytemuck::cast_slice;
use oclair::algorithms::{Algorithms, Float, Number, Operation, PHILOX, Scalar};
use oclair::vector::{Double2, Float3, Half4, Short8};
use oclair::{
    BufferOptions, Device, DeviceKind, Element, Result, Selector, Source, VirtualDevice, args, f16,
};

use crate::{assert_fails, devices, in_child};

/// Nothing, parts of a tile, and several tiles with and without a rest.
const LENGTHS: [usize; 7] = [0, 1, 2, 257, 4096, 7937, 20_011];

struct Bench {
    device: Device,
    algorithms: Algorithms,
    /// Real drivers take a second to build each kernel, so they get every type only if one was chosen.
    tries_all: bool,
}

fn on_benches(test: impl Fn(&Bench) -> Result<()>) {
    for info in devices() {
        eprintln!("on {}", info.name);
        let device = if info.kind == DeviceKind::Virtual {
            let device = VirtualDevice::new().unwrap();
            device.set_option("deny-warnings", 1).unwrap();
            Device::clone(&device)
        } else {
            Device::open(info).unwrap()
        };
        let tries_all = info.kind == DeviceKind::Virtual || Selector::from_env().is_some();
        test(&Bench { algorithms: Algorithms::new(&device), device: device.clone(), tries_all }).unwrap();
        device.queue().finish().unwrap();
    }
}

/// Any bits, so floats include NaNs and infinities.
fn noise<T: Element>(len: usize) -> Vec<T> {
    let mut all = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(len as u64).fill(bytemuck::cast_slice_mut(&mut all));
    all
}

fn bytes<T: Element>(elements: &[T]) -> &[u8] {
    cast_slice(elements)
}

impl Bench {
    fn combines<T: Number + PartialEq + Debug>(
        &self,
        input: &[T],
        operation: Operation,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> Result<()> {
        let mut expected = vec![identity];
        for &next in input {
            expected.push(combine(expected[expected.len() - 1], next));
        }
        let what = format!("{operation:?} of {} {}", input.len(), std::any::type_name::<T>());
        let (len, input) = (input.len(), self.device.buffer_from(input)?);
        assert_eq!(self.algorithms.reduce(&input, operation)?, expected[len], "{what}");
        let mut result = self.device.buffer(1)?;
        self.algorithms.reduce_into(&input, &mut result, operation)?;
        assert_eq!(result.to_vec()?, expected[len..], "{what}");
        let mut output = self.device.buffer(len)?;
        self.algorithms.inclusive_scan(&input, &mut output, operation)?;
        assert!(output.to_vec()? == expected[1..], "inclusive {what}");
        self.algorithms.exclusive_scan(&input, &mut output, operation)?;
        assert!(output.to_vec()? == expected[..len], "exclusive {what}");
        Ok(())
    }

    fn sorts<K: Scalar>(&self, mut keys: Vec<K>, order: impl Fn(&K, &K) -> Ordering) -> Result<()> {
        let mut buffer = self.device.buffer_from(&keys)?;
        self.algorithms.sort(&mut buffer)?;
        keys.sort_by(order);
        assert!(bytes(&buffer.to_vec()?) == bytes(&keys), "{} {}", keys.len(), std::any::type_name::<K>());
        Ok(())
    }

    fn sorts_pairs<K: Scalar + Ord, V: Element>(&self, keys: Vec<K>) -> Result<()> {
        let values = noise::<V>(keys.len());
        let (mut key_buffer, mut value_buffer) =
            (self.device.buffer_from(&keys)?, self.device.buffer_from(&values)?);
        self.algorithms.sort_by_key(&mut key_buffer, &mut value_buffer)?;
        let mut pairs = Vec::from_iter(keys.into_iter().zip(values));
        pairs.sort_by_key(|pair| pair.0);
        let (keys, values): (Vec<K>, Vec<V>) = pairs.into_iter().unzip();
        assert!(key_buffer.to_vec()? == keys && bytes(&value_buffer.to_vec()?) == bytes(&values));
        Ok(())
    }

    fn compacts<T: Element, F: Scalar>(&self, flags: &[F], is_set: impl Fn(F) -> bool) -> Result<()> {
        let input = noise::<T>(flags.len());
        let expected =
            Vec::from_iter(input.iter().zip(flags).filter(|pair| is_set(*pair.1)).map(|pair| *pair.0));
        let (input, flags) = (self.device.buffer_from(&input)?, self.device.buffer_from(flags)?);
        let mut output = self.device.buffer(expected.len())?;
        assert_eq!(self.algorithms.compact(&input, &flags, &mut output)?, expected.len());
        assert!(bytes(&output.to_vec()?) == bytes(&expected));
        Ok(())
    }

    fn random<T: Scalar>(&self, len: usize, seed: u64, first: u64) -> Result<Vec<T>> {
        let mut buffer = self.device.buffer(len)?;
        self.algorithms.random(&mut buffer, seed, first)?;
        buffer.to_vec()
    }

    fn has_both_distributions<T: Float + Into<f64>>(&self) -> Result<()> {
        const LEN: usize = 40_000;
        let moments =
            |numbers: &[f64]| [1, 2, 4].map(|n| numbers.iter().map(|x| x.powi(n)).sum::<f64>() / LEN as f64);
        let is_near = |found: [f64; 3], wanted: [f64; 3], by: [f64; 3]| {
            (0..3).all(|n| (found[n] - wanted[n]).abs() < by[n])
        };
        let uniform = Vec::from_iter(self.random::<T>(LEN, 1, 3)?.into_iter().map(T::into));
        assert!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
        assert!(is_near(moments(&uniform), [1.0 / 2.0, 1.0 / 3.0, 1.0 / 5.0], [0.006; 3]));
        let mut buffer = self.device.buffer::<T>(LEN)?;
        self.algorithms.random_normal(&mut buffer, 1, 3)?;
        let normal = Vec::from_iter(buffer.to_vec()?.into_iter().map(T::into));
        assert!(is_near(moments(&normal), [0.0, 1.0, 3.0], [0.02, 0.03, 0.2]), "{:?}", moments(&normal));
        Ok(())
    }
}

#[test]
fn integers_are_reduced_and_scanned_with_wrapping() {
    on_benches(|bench| {
        for len in LENGTHS {
            bench.combines(&noise(len), Operation::Sum, 0, i32::wrapping_add)?;
        }
        if bench.tries_all {
            let odd = Vec::from_iter(noise::<u16>(9000).into_iter().map(|it| it | 1));
            bench.combines(&odd, Operation::Product, 1, u16::wrapping_mul)?;
            bench.combines(&noise(9000), Operation::Sum, 0, i8::wrapping_add)?;
            bench.combines(&noise(9000), Operation::Min, u8::MAX, u8::min)?;
            bench.combines(&noise(9000), Operation::Min, i16::MAX, i16::min)?;
            bench.combines(&noise(9000), Operation::Max, 0, u32::max)?;
            bench.combines(&noise(9000), Operation::Max, i64::MIN, i64::max)?;
            bench.combines(&noise(9000), Operation::Min, u64::MAX, u64::min)?;
            bench.combines(&noise(9000), Operation::Sum, Short8::splat(0), |a, b| a + b)?;
        }
        Ok(())
    });
}

#[test]
fn floats_and_their_vectors_are_reduced_and_scanned() {
    // These sums are exact in any order.
    let small = |n: usize| (n % 7) as f32 - 3.0;
    on_benches(|bench| {
        let triples = Vec::from_iter((0..5000).map(|n| Float3::from([small(n), small(n / 2), 1.0])));
        bench.combines(&triples, Operation::Sum, Float3::splat(0.0), |a, b| a + b)?;
        if bench.tries_all {
            let with_nans =
                Vec::from_iter((0..9000).map(|n| if n % 5 == 0 { f32::NAN } else { small(n) * n as f32 }));
            bench.combines(&with_nans, Operation::Max, f32::NEG_INFINITY, f32::max)?;
            let halves = Vec::from_iter((0..9000).map(|n| f16::from_f32(small(n))));
            bench.combines(&halves, Operation::Sum, f16::ZERO, |a, b| a + b)?;
            let quads = Vec::from_iter(halves.iter().map(|&half| Half4::splat(half)));
            bench.combines(&quads, Operation::Sum, Half4::splat(f16::ZERO), |a, b| a + b)?;
        }
        if bench.tries_all && bench.device.info().fp64 {
            let pairs = Vec::from_iter((0..5000).map(|n| Double2::from([[2.0, 0.5][n % 2], -1.0])));
            bench.combines(&pairs, Operation::Product, Double2::splat(1.0), |a, b| a * b)?;
        }
        Ok(())
    });
}

#[test]
fn a_scan_of_several_blocks_of_tiles_gives_the_same_floats_each_time() {
    on_benches(|bench| {
        let Bench { device, algorithms, .. } = bench;
        let len = 4_200_000;
        let (mut input, mut output) = (device.buffer::<f32>(len)?, device.buffer(len)?);
        algorithms.random(&mut input, 7, 0)?;
        let mut scan =
            || algorithms.inclusive_scan(&input, &mut output, Operation::Sum).and_then(|()| output.to_vec());
        let (sums, mut exact) = (scan()?, 0.0);
        assert!(scan()? == sums);
        for (number, sum) in input.to_vec()?.into_iter().zip(sums) {
            exact += f64::from(number);
            assert!((f64::from(sum) - exact).abs() <= exact * 2e-6, "{sum} for {exact}");
        }
        Ok(())
    });
}

#[test]
fn keys_of_every_type_are_sorted() {
    on_benches(|bench| {
        for len in LENGTHS {
            bench.sorts(noise(len), f32::total_cmp)?;
        }
        if bench.tries_all {
            bench.sorts(vec![u32::MAX; 7000], u32::cmp)?;
            bench.sorts(noise(7000), i16::cmp)?;
            bench.sorts(noise(7000), f16::total_cmp)?;
            bench.sorts(noise(7000), i64::cmp)?;
            bench.sorts(noise(7000), f64::total_cmp)?;
        }
        Ok(())
    });
}

#[test]
fn a_sort_gives_each_work_group_several_tiles() {
    on_benches(|bench| {
        // A counting sort is quick even in a debug build.
        let (keys, mut counts) =
            (noise::<u8>(bench.device.info().compute_units as usize * 100_000), [0; 256]);
        keys.iter().for_each(|&key| counts[usize::from(key)] += 1);
        let mut buffer = bench.device.buffer_from(&keys)?;
        bench.algorithms.sort(&mut buffer)?;
        assert!(
            buffer.to_vec()?
                == Vec::from_iter((0..=255).zip(counts).map(|(key, count)| vec![key; count])).concat()
        );
        Ok(())
    });
}

#[test]
fn values_move_with_their_keys_and_keep_their_order() {
    on_benches(|bench| {
        bench.sorts_pairs::<i8, [u16; 3]>(noise(20_000))?;
        if bench.tries_all {
            bench.sorts_pairs::<u64, Float3>(
                noise::<u64>(9000).into_iter().map(|key| key & 0x0300_0000_0081).collect(),
            )?;
        }
        Ok(())
    });
}

#[test]
fn compaction_keeps_the_flagged_elements_in_order() {
    on_benches(|bench| {
        for len in LENGTHS {
            let flags = Vec::from_iter(noise::<u8>(len).into_iter().map(|flag| flag & 0x82));
            bench.compacts::<[u8; 3], _>(&flags, |flag| flag != 0)?;
        }
        bench.compacts::<[u8; 3], u8>(&[0; 5000], |_| false)?;
        if bench.tries_all {
            bench.compacts::<f64, _>(&[0.0, -0.0, f32::NAN, 1e-45, -2.0], |flag| flag != 0.0)?;
        }
        Ok(())
    });
}

#[test]
fn random_numbers_are_philox_whatever_the_type_and_the_start() {
    // The generator's published answers, for a counter and a key of all zeros, and of all ones.
    const ZEROS: [u32; 4] = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    const ONES: [u32; 4] = [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd];
    on_benches(|bench| {
        let words = bench.random::<u32>(1000, 0, 0)?;
        assert_eq!(words[..4], ZEROS);
        assert_eq!(bench.random::<u32>(10, 0, 501)?, words[501..511]);
        assert_ne!(bench.random::<u32>(4, 1 << 32, 0)?, ZEROS);
        assert_ne!(bench.random::<u32>(4, 0, 1 << 34)?, ZEROS);
        assert!(bench.random::<u32>(0, 0, u64::MAX)?.is_empty());
        if bench.tries_all {
            assert_eq!(bytes(&bench.random::<i8>(99, 0, 13)?), &bytes(&words)[13..112]);
            assert_eq!(bytes(&bench.random::<i64>(9, 0, 1)?), &bytes(&words)[8..80]);
        }
        let text = "#include \"philox.h\"\nkernel void own(global uint4 *out) { *out = philox((uint4)~0u, (uint2)~0u); }";
        let own =
            unsafe { bench.device.build(Source::new(text).header("philox.h", PHILOX)) }?.kernel("own")?;
        let mut out = bench.device.buffer::<oclair::vector::Uint4>(1)?;
        own.launch(1, args![&mut out])?;
        assert_eq!(*out.to_vec()?[0], ONES);
        Ok(())
    });
}

#[test]
fn random_floats_have_the_moments_of_their_distribution() {
    on_benches(|bench| {
        bench.has_both_distributions::<f32>()?;
        if bench.tries_all {
            bench.has_both_distributions::<f16>()?;
        }
        if bench.tries_all && bench.device.info().fp64 {
            bench.has_both_distributions::<f64>()?;
        }
        Ok(())
    });
}

#[test]
fn any_view_and_any_options_will_do() {
    on_benches(|Bench { device, algorithms, .. }| {
        let mut numbers = device.buffer_from(&[9, 3, 1, 2, 0])?;
        assert_eq!(algorithms.reduce(&numbers.view(1..)?, Operation::Sum)?, 6);
        let mut floats = device.buffer_from(&[9.0f32, 3.0, 1.0, 2.0, 0.0])?;
        algorithms.sort(&mut floats.view_mut(1..4)?)?;
        assert_eq!(floats.to_vec()?, [9.0, 1.0, 2.0, 3.0, 0.0]);

        let unreadable = device.buffer_from_with(&[1, 2], BufferOptions::new().kernels_write_only())?;
        let mut unwritable = device.buffer_with(2, BufferOptions::new().kernels_read_only())?;
        algorithms.inclusive_scan(&unreadable, &mut unwritable, Operation::Sum)?;
        algorithms.inclusive_scan(&unwritable, &mut numbers.view_mut(3..)?, Operation::Sum)?;
        assert_eq!(numbers.to_vec()?, [9, 3, 1, 1, 4]);
        Ok(())
    });
}

#[test]
fn lengths_that_do_not_fit_are_named() -> Result<()> {
    let device = VirtualDevice::new()?;
    let algorithms = Algorithms::new(&device);
    let (mut three, mut two) = (device.buffer_from(&[1, 2, 3])?, device.buffer_from(&[0, 0])?);
    assert_fails(
        algorithms.inclusive_scan(&three, &mut two, Operation::Sum),
        "scan 3 elements: `output` has 2",
    );
    assert_fails(
        algorithms.reduce_into(&three, &mut two, Operation::Sum),
        "reduce to 1 element: `result` has 2",
    );
    assert_fails(algorithms.sort_by_key(&mut three, &mut two), "sort 3 elements: `values` has 2");
    assert_fails(
        algorithms.compact(&two, &three, &mut device.buffer(2)?),
        "compact 2 elements: `keep` has 3",
    );
    assert_fails(algorithms.compact(&three, &three, &mut two), "keep 3 elements: `output` has 2");
    Ok(())
}

#[test]
fn the_least_device_gets_smaller_tiles() {
    in_child(&[("OCLAIR_LIKE", "minimum".as_ref())], || {
        let device = Device::clone(&VirtualDevice::new().unwrap());
        assert!(device.info().max_group_size < 256);
        let bench = Bench { algorithms: Algorithms::new(&device), device, tries_all: false };
        bench.combines(&noise(1000), Operation::Sum, 0, u32::wrapping_add).unwrap();
        bench.sorts_pairs::<u16, u32>(noise(1000)).unwrap();
        bench.compacts::<u32, _>(&noise::<u8>(1000), |flag| flag != 0).unwrap();
    });
}
