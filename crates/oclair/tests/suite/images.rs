//! Images and samplers.

use oclair::image::*;
use oclair::{Device, Error, Region, Result, args};

use crate::{assert_fails, on_devices_with};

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
