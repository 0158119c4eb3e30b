//! The simulator as the target of a `.sim` file's reader.

use anyhow::Result;
use oclair_ir::{Access, Module};
use oclair_launch::Program;
use oclair_sim::Buffer;
use oclair_sim::image::Format;
use oclair_simfile::{ImageFormat, Target};

pub struct Simulator<'a>(pub &'a Program);

impl Target for Simulator<'_> {
    type Memory = Buffer;

    fn module(&self) -> &Module {
        self.0.module()
    }

    fn variables(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.variables().map(|(name, buffer)| (name, buffer.size() as u64))
    }

    fn texel_size(&self, format: &ImageFormat) -> Option<u64> {
        image_format(format).map(|format| format.texel_size() as u64)
    }

    fn allocate(&self, size: u64) -> Result<Buffer> {
        Ok(Buffer::new(size, Access::ReadWrite)?)
    }

    fn write(&self, buffer: &mut Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        Ok(buffer.write(offset, bytes)?)
    }

    fn write_uninitialised_mask(&self, buffer: &mut Buffer, offset: usize, mask: &[u8]) -> Result<()> {
        Ok(buffer.write_uninit_bits(offset, mask)?)
    }
}

/// The simulator's format of that name.
pub fn image_format(format: &ImageFormat) -> Option<Format> {
    Format::new(format.channel_order.parse().ok()?, format.channel_type.parse().ok()?)
}
