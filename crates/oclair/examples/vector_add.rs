//! Adds two vectors on the fastest device.

use oclair::Device;

oclair::kernels!(mod math = "examples/kernels/math.cl");

/// Runs the example.
pub fn main() -> oclair::Result<()> {
    let device = Device::fastest()?;
    let math = math::load_guarded(&device)?;
    let a = device.buffer_from(&[3.0f32; 1024])?;
    let b = device.buffer_from(&[2.0f32; 1024])?;
    let mut sum = device.buffer::<f32>(1024)?;
    math.add(1024, &a, &b, &mut sum)?;
    assert_eq!(sum.to_vec()?, [5.0; 1024]);
    Ok(())
}
