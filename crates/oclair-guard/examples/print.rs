//! Prints what a vendor's compiler would get for a file: `print [--strict] FILE [BUILD OPTIONS]`.

use std::error::Error;
use std::sync::Arc;

use oclair_clc::files::FileSystem;
use oclair_guard::{Device, Options, guard};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let is_strict = arguments.next_if_eq("--strict").is_some();
    let path = arguments.next().ok_or("name a file")?;
    let options =
        Options { build_options: Vec::from_iter(arguments).join(" "), is_strict, ..Options::default() };

    let (device, source) = (Device::default(), std::fs::read_to_string(&path)?);
    let parsed = device.parse_options(&options.build_options)?;
    let built = oclair_clc::build(&path, &source, &parsed, device.target(), &mut FileSystem);
    print!("{}", guard(Arc::new(built.module.ok_or(built.log)?), &device, &options)?.source());
    Ok(())
}
