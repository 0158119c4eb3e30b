//! Enlarges a tiny image with the device's bilinear filter.

use oclair::Device;
use oclair::image::{Addressing, ChannelType, Channels, Coordinates, D2, Filter, Format};

oclair::kernels!(mod resize = {
    kernel void stretch(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
        int2 pixel = (int2)(get_global_id(0), get_global_id(1));
        float2 centre = (convert_float2(pixel) + 0.5f) / convert_float2(get_image_dim(to));
        write_imagef(to, pixel, read_imagef(from, sampler, centre));
    }
});

/// Runs the example.
pub fn main() -> oclair::Result<()> {
    let device = Device::fastest()?;
    if !device.info().images {
        println!("{} has no images", device.info().name);
        return Ok(());
    }
    let resize = resize::load_guarded(&device)?;
    let rgba = Format::new(Channels::Rgba, ChannelType::Unorm8);
    let smooth = device.sampler(Coordinates::Normalized, Addressing::ClampToEdge, Filter::Linear)?;

    let mut small = device.image::<D2>([2, 1], rgba)?;
    small.write(small.whole(), &[[0u8, 0, 0, 255], [240, 0, 0, 255]])?;
    let mut large = device.image::<D2>([8, 1], rgba)?;
    resize.stretch(large.size(), &small, &smooth, &mut large)?;

    let reds: Vec<u8> = large.to_vec::<[u8; 4]>()?.iter().map(|[red, ..]| *red).collect();
    println!("two pixels became the ramp {reds:?}");
    assert!(reds.is_sorted() && reds[0] == 0 && reds[3].abs_diff(90) <= 1 && reds[7] == 240);
    Ok(())
}
