//! Images and samplers.

use oclair::image::*;
use oclair::{BufferOptions, Device, Error, Region, Result, args};

use crate::{assert_fails, in_child, on_devices_with};

const INTS: Format = Format::new(Channels::Rgba, ChannelType::I32);

oclair::kernels!(mod shapes = {
    kernel void gather(image1d_t a, image1d_buffer_t b, image1d_array_t c, image2d_array_t d, image3d_t e,
                       sampler_t sampler, write_only image2d_t out) {
        int4 found = read_imagei(a, sampler, 9) + read_imagei(b, 1) + read_imagei(c, (int2)(1, 1));
        write_imagei(out, (int2)(1, 0), found + read_imagei(d, (int4)(1, 1, 1, 0)) + read_imagei(e, (int4)(1, 1, 1, 0)));
    }
});

fn with_images(test: impl Fn(&Device) -> Result<()>) {
    on_devices_with(|info| info.images, test);
}

/// Pixel `i` holds `i * scale` in each channel.
fn counting<S: Shape>(device: &Device, size: S::Size, scale: i32) -> Result<Image<S>> {
    let mut image = device.image::<S>(size, INTS)?;
    let zeros = image.to_vec::<[i32; 4]>()?;
    assert!(zeros.iter().all(|pixel| *pixel == [0; 4]));
    image.write(image.whole(), &Vec::from_iter((0..zeros.len() as i32).map(|at| [at * scale; 4])))?;
    Ok(image)
}

#[test]
fn kernels_take_every_shape() {
    with_images(|device| {
        let (a, c) = (counting::<D1>(device, 2, 1)?, counting::<D1Array>(device, [2, 2], 100)?);
        let b = Image::from_buffer(device.buffer_from(&[[0; 4], [20; 4]])?, INTS)?;
        let (d, e) = (counting::<D2Array>(device, [2; 3], 1000)?, counting::<D3>(device, [2; 3], 10_000)?);
        let sampler = device.sampler(Coordinates::Pixels, Addressing::ClampToEdge, Filter::Nearest)?;
        let (kernels, mut out) = (unsafe { shapes::load(device) }?, device.image::<D2>([2, 1], INTS)?);
        kernels.gather(1, &a, &b, &c, &d, &e, &sampler, &mut out)?;
        assert_eq!(out.to_vec::<[i32; 4]>()?, [[0; 4], [77_321; 4]]);

        let untyped = kernels.kernel("gather")?;
        untyped.launch(1, args![&a, &b, &c, &d, &e, &sampler, &mut out])?;
        assert_fails(
            untyped.launch(1, args![&a, &b, &c, &e, &d, &sampler, &mut out]),
            "the argument is an `image3d_t`",
        );
        assert_fails(untyped.launch(1, args![&a, &b, &c, &d, &e, &sampler, &out]), "pass `&mut`");
        Ok(())
    });
}

#[test]
fn regions_are_filled_copied_and_mapped() {
    with_images(|device| {
        let (source, mut image) = (counting::<D2>(device, [3, 2], 1)?, device.image::<D2>([3, 2], INTS)?);
        let (column, mut buffer) = (|x| Region::new([x, 0], [1, 2]), device.buffer::<[i32; 4]>(3)?);
        image.fill(column(0), [-1; 4])?;
        image.copy_from(column(1), &source, column(2))?;
        source.copy_to_buffer(column(1), &mut buffer.view_mut(1..)?)?;
        image.copy_from_buffer(column(2), &buffer.view(1..)?)?;
        image.map_mut(column(1))?.rows_mut().for_each(|row| row[0] += 10);
        assert_eq!(
            Vec::from_iter(image.to_vec::<[i32; 4]>()?.iter().map(|pixel| pixel[0])),
            [-1, 12, 1, -1, 15, 4]
        );

        let mut cube = counting::<D3>(device, [2; 3], 1)?;
        let firsts =
            Vec::from_iter(cube.map_mut(Region::new([1, 0, 0], [1, 2, 2]))?.rows_mut().map(|row| row[0]));
        assert_eq!(firsts, [1, 3, 5, 7]);
        Ok(())
    });
}

#[test]
fn transfers_skip_the_gaps_of_a_pitch() {
    /// The region is one pixel wide. `starts` are the places of its rows among the host's `int`s.
    fn check<S: Shape>(mut image: Image<S>, region: Region, pitch: Pitch, starts: &[usize]) -> Result<()> {
        let (padded, mut back) = (Vec::from_iter(0..32), [-1; 32]);
        image.write_pitched(region, &padded, pitch)?;
        let mut packed = vec![[0; 4]; starts.len()];
        image.read(region, &mut packed)?;
        assert_eq!(packed, Vec::from_iter(starts.iter().map(|&start| &padded[start..start + 4])));
        image.read_pitched(region, &mut back, pitch)?;
        let is_pixel = |at: usize| starts.iter().any(|start| (*start..start + 4).contains(&at));
        assert_eq!(back, std::array::from_fn(|at| if is_pixel(at) { at as i32 } else { -1 }));
        Ok(())
    }
    with_images(|device| {
        let (column, sheet) = (Region::new([1, 0], [1, 2]), Region::new([1, 0, 0], [1, 2, 2]));
        let rows = Pitch::new(20);
        check(device.image::<D1>(2, INTS)?, Region::new(1, 1), rows, &[0])?;
        check(device.image::<D2>([2, 2], INTS)?, column, rows, &[0, 5])?;
        check(device.image::<D1Array>([2, 2], INTS)?, column, rows, &[0, 5])?;
        check(device.image::<D3>([2; 3], INTS)?, sheet, rows, &[0, 5, 10, 15])?;
        check(device.image::<D2Array>([2; 3], INTS)?, sheet, rows.slice(60), &[0, 5, 15, 20])?;

        let (cube, mut room) = (device.image::<D3>([2; 3], INTS)?, [0u8; 79]);
        assert_fails(cube.read_pitched(sheet, &mut room, Pitch::new(15)), "a row takes 16 bytes");
        assert_fails(cube.read_pitched(sheet, &mut room, rows.slice(39)), "2 rows take 40 bytes");
        assert_fails(cube.read_pitched(sheet, &mut room, rows.slice(64)), "not a whole number of rows");
        assert_fails(cube.read_pitched(sheet, &mut room, rows), "they take 80 bytes");
        assert_fails(cube.read_pitched(sheet, &mut room, Pitch::new(usize::MAX)), "the host's side has 79");
        cube.read_pitched(Region::new([0; 3], [0; 3]), &mut room, Pitch::new(0))
    });
}

#[test]
fn an_image_in_a_buffer_keeps_its_options() {
    with_images(|device| {
        let options = BufferOptions::new().kernels_read_only().host_read_only();
        let mut image = Image::from_buffer(device.buffer_from_with(&[7; 4], options)?, INTS)?;
        assert_eq!(image.to_vec::<i32>()?, [7; 4]);
        assert_fails(image.write(image.whole(), &[0; 4]), "host_read_only");
        Ok(())
    });
}

#[test]
fn a_typedef_of_sampler_t_is_a_sampler() {
    oclair::kernels!(mod named = {
        typedef sampler_t lookup;
        typedef int index;
        kernel void at(image1d_t image, lookup sampler, index i, global int *out) {
            *out = read_imagei(image, sampler, i).x;
        }
        kernel void unused(lookup sampler, index i) {}
    });
    with_images(|device| {
        if device.info().quirks.contains(&oclair::Quirk::SamplerTypedef) {
            assert_fails(unsafe { named::load(device) }.map(drop), "crashes on a typedef of `sampler_t`");
            let program =
                unsafe { device.build("typedef sampler_t lookup; kernel void k(lookup sampler) {}") }?;
            let sampler = device.sampler(Coordinates::Pixels, Addressing::None, Filter::Nearest)?;
            assert_fails(program.kernel("k")?.launch(1, &[(&sampler).into()]), "crashes on a typedef");
            return Ok(());
        }
        let (kernels, mut out) = (unsafe { named::load(device) }?, device.buffer::<i32>(1)?);
        let sampler = device.sampler(Coordinates::Pixels, Addressing::ClampToEdge, Filter::Nearest)?;
        kernels.at(1, &counting::<D1>(device, 2, 7)?, &sampler, 9, &mut out)?;
        assert_eq!(out.to_vec()?, [7]);

        let kinds = Vec::from_iter(kernels.kernel("at")?.parameters().unwrap().iter().map(|it| it.kind));
        assert_eq!(kinds[1..3], [oclair::ParameterKind::Sampler, oclair::ParameterKind::Value]);
        let unused = kernels.kernel("unused")?;
        unused.launch(1, &[(&sampler).into(), 1i32.into()])?;
        assert!(unused.launch(1, &[(&sampler).into(), (&sampler).into()]).is_err());
        Ok(())
    });
}

#[test]
fn a_sampler_and_an_image_can_be_dropped_before_their_launch_runs() {
    oclair::kernels!(mod edge = {
        kernel void beyond(image1d_t image, sampler_t sampler, global int *out) {
            *out = read_imagei(image, sampler, 9).x;
        }
    });
    let test = |device: &Device| {
        let (kernels, mut out) = (unsafe { edge::load(device) }?, device.buffer::<i32>(1)?);
        let sampler = device.sampler(Coordinates::Pixels, Addressing::ClampToEdge, Filter::Nearest)?;
        let (image, gate) = (counting::<D1>(device, 2, 7)?, device.user_event()?);
        device.queue().barrier(&[gate.event()])?;
        kernels.beyond(1, &image, &sampler, &mut out)?;
        drop((image, sampler));
        gate.complete()?;
        assert_eq!(out.to_vec()?, [7]);
        Ok(())
    };
    // These make glibc overwrite what is freed.
    let scrubbed =
        [("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0".as_ref()), ("MALLOC_PERTURB_", "165".as_ref())];
    in_child(&scrubbed, || with_images(test));
}

#[test]
fn bad_requests_are_explained() {
    with_images(|device| {
        let mut image = device.image::<D2>([2, 2], INTS)?;
        assert!(device.image_formats::<D2>()?.contains(&INTS));
        assert_fails(image.read(image.whole(), &mut [0u8; 63]), "the other side has 63");
        assert_fails(image.fill(Region::new([1, 1], [2, 1]), [0; 4]), "the whole is only [2, 2, 1]");
        assert_fails(image.fill(image.whole(), [0f32; 4]), "take `[i32; 4]`");
        assert_fails(
            device.image::<D2>([2, 2], Format::new(Channels::Argb, ChannelType::F32)),
            "is not supported",
        );
        assert_fails(device.image::<D2>([0, 2], INTS), "cannot be empty");
        assert_fails(device.sampler(Coordinates::Pixels, Addressing::Repeat, Filter::Nearest), "Normalized");
        Ok(())
    });
    on_devices_with(
        |info| !info.images,
        |device| {
            device.image::<D2>([1, 1], INTS).map(|_| panic!("it made one")).or_else(|error| match error {
                Error::Unsupported { .. } => Ok(()),
                other => Err(other),
            })
        },
    );
}

#[test]
fn an_image_in_a_buffer_is_filled_and_copied() {
    with_images(|device| {
        let (format, pixel) = (Format::new(Channels::Rgba, ChannelType::Unorm8), |at| Region::new(at, 1));
        let mut image = Image::from_buffer(device.zeros::<[u8; 4]>(6)?, format)?;
        let mut twin = Image::from_buffer(device.buffer_from(&[[7u8; 4]; 2])?, format)?;
        let (mut flat, mut bytes) = (device.image::<D2>([1, 1], format)?, device.buffer::<u8>(4)?);
        image.fill(Region::new(1, 3), [1.0, 0.0, 0.2, 1.0])?;
        flat.copy_from(flat.whole(), &image, pixel(2))?;
        twin.copy_from(pixel(0), &flat, flat.whole())?;
        image.copy_from(Region::new(4, 2), &twin, twin.whole())?;
        twin.copy_to_buffer(pixel(1), &mut bytes)?;
        image.copy_from_buffer(pixel(2), &bytes)?;
        let color = [255, 0, 51, 255];
        assert_eq!(image.to_vec::<[u8; 4]>()?, [[0; 4], color, [7; 4], color, color, [7; 4]]);
        assert_fails(image.copy_from(pixel(0), &device.image::<D1>(1, INTS)?, pixel(0)), "the other is");
        Ok(())
    });
}

#[test]
fn images_are_transferred_without_blocking() {
    with_images(|device| {
        let (mut image, gate) = (device.image::<D2>([1, 2], INTS)?, device.user_event()?);
        device.queue().barrier(&[gate.event()])?;
        let upload = image.write_pitched_async(image.whole(), Vec::from_iter(0..10), Pitch::new(20))?;
        let download = image.read_async(image.whole(), vec![0; 8])?;
        assert_fails(image.write_async(image.whole(), vec![0; 7]), "the other side has 28");
        gate.complete()?;
        assert_eq!(pollster::block_on(download.into_future())?, [0, 1, 2, 3, 5, 6, 7, 8]);
        upload.wait().map(|data| assert_eq!(data.len(), 10))
    });
}
