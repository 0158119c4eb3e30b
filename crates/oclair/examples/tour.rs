//! Runs a kernel on the best device of this machine, and then finds another kernel's bug on the virtual one.

use oclair::{Device, Error, VirtualDevice};

oclair::kernels!(mod tour = "examples/kernels/tour.cl");

const WIDTH: usize = 72;
const HEIGHT: usize = 21;
const SHADES: &[u8] = b" .,:;=+*#@";

/// Runs the example.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::fastest()?;
    println!("The fastest device here is {}\n", device.info());
    draw(&device)?;

    println!("\nThe virtual device checks a kernel as it runs it. This one has a bug:\n");
    match run_faulty_kernel() {
        Err(Error::Findings(report)) => println!("{report}"),
        Err(other) => return Err(other.into()),
        Ok(()) => return Err("the bug went unnoticed".into()),
    }
    Ok(())
}

fn draw(device: &Device) -> oclair::Result<()> {
    let kernels = tour::load_guarded(device)?;
    let mut steps = device.buffer::<u32>(WIDTH * HEIGHT)?;
    let limit = 3 * (SHADES.len() as u32 - 1);
    kernels.mandelbrot([WIDTH, HEIGHT], &mut steps, [-2.2, -1.1].into(), [0.042, 0.11].into(), limit)?;

    for row in steps.to_vec()?.chunks(WIDTH) {
        println!("{}", String::from_iter(row.iter().map(|&n| char::from(SHADES[n as usize / 3]))).trim_end());
    }
    Ok(())
}

/// The virtual device has every checker, and needs no driver.
fn run_faulty_kernel() -> oclair::Result<()> {
    let device = VirtualDevice::new()?;
    let samples = device.buffer_from(&[1.0f32; 1000])?;
    let mut slopes = device.buffer::<f32>(1000)?;
    tour::load_virtual(&device)?.slope(1000, &samples, &mut slopes)?;
    device.queue().finish()
}
