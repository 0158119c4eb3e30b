//! Chapter 1: a kernel, a buffer, a launch and a read.

use anyhow::Result;

use crate::lab::{Lab, check};

oclair::kernels!(mod hello = "kernels/hello.cl");

const GREETING: &str = "Hello from a kernel";

pub fn run(Lab { device, .. }: &Lab) -> Result<()> {
    // SAFETY: `greet` is launched with one work-item for each byte of `text`.
    let kernels = unsafe { hello::load(device) }?;
    let mut text = device.buffer::<u8>(GREETING.len())?;
    kernels.greet(text.len(), &mut text)?;

    let text = text.to_vec()?;
    println!("{}", String::from_utf8_lossy(&text));
    check("greet", &text, GREETING.as_bytes())
}
