//! The examples of the course in `docs/course`. Each chapter has a module here and a file in `kernels`.

mod add;
mod bandwidth;
mod filter;
pub mod heat;
mod hello;
mod lab;
mod matmul;
mod profile;
mod race;
mod reduce;
mod transpose;

use std::path::PathBuf;

use clap::{Parser, Subcommand, value_parser};

/// Runs a chapter's example on the fastest device, or on the one that OCLAIR_DEVICE names.
#[derive(Parser)]
pub struct Options {
    #[command(subcommand)]
    chapter: Chapter,
    /// The side of the square of data, rounded up to what the kernels need [default: suits the device]
    #[arg(long, global = true, value_parser = value_parser!(u16).range(1..=16384))]
    size: Option<u16>,
}

#[derive(Subcommand)]
enum Chapter {
    /// Hello from a kernel
    Hello,
    /// Vector and matrix addition
    Add,
    /// The rates of copying and of reading
    Bandwidth,
    /// Transpose, from naive to tiled
    Transpose,
    /// The sum of many values
    Reduce,
    /// Matrix product, from naive to register-tiled
    Matmul,
    /// An image filter that writes a PNG
    Filter {
        /// The file to write
        #[arg(default_value = "blurred.png")]
        output: PathBuf,
    },
    /// A data race, found and fixed
    Race,
    /// Two layouts of data, to compare under `oclair run --profile`
    Profile,
    /// The heat equation, split over several devices
    Heat,
}

impl Options {
    /// Runs the chosen example. A wrong result is an error.
    pub fn run(self) -> anyhow::Result<()> {
        let lab = lab::Lab::open(self.size.map(usize::from))?;
        println!("On {}", lab.device.info().name);
        match self.chapter {
            Chapter::Hello => hello::run(&lab),
            Chapter::Add => add::run(&lab),
            Chapter::Bandwidth => bandwidth::run(&lab),
            Chapter::Transpose => transpose::run(&lab),
            Chapter::Reduce => reduce::run(&lab),
            Chapter::Matmul => matmul::run(&lab),
            Chapter::Filter { output } => filter::run(&lab, &output),
            Chapter::Race => race::run(&lab),
            Chapter::Profile => profile::run(&lab),
            Chapter::Heat => heat::run(&lab),
        }?;
        lab.device.queue().finish()?;
        println!("The results are right.");
        Ok(())
    }
}
