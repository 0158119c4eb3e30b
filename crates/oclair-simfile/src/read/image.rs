//! The words of a header that describe an image.

use anyhow::{Context, Result, ensure};
use oclair_ir::ImageShape;

use super::target::Target;
use crate::model::{ImageFormat, ImageLayout};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ImageWords<'a> {
    pub size: Option<&'a str>,
    pub pitches: Option<&'a str>,
    pub format: Option<&'a str>,
}

impl ImageWords<'_> {
    /// The layout of an image that has `bytes` bytes.
    pub fn layout(self, shape: ImageShape, bytes: u64, target: &impl Target) -> Result<ImageLayout> {
        let size = self.size.context("an image needs `image=` with its size, such as `image=64:48`")?;
        let size @ [x, y, z] = numbers(size, [1; 3])?;
        let axes = match shape {
            ImageShape::D1 | ImageShape::D1Buffer => 1,
            ImageShape::D1Array | ImageShape::D2 => 2,
            ImageShape::D2Array | ImageShape::D3 => 3,
        };
        ensure!(size[axes..].iter().all(|&it| it == 1), "an `{shape}` has {axes} sizes");
        let [row, slice] = match self.pitches {
            Some(text) => numbers(text, [0; 2])?,
            None => [x, x.saturating_mul(y)],
        };
        let format = self.format.context("an image needs a format, such as `format=rgba:unorm8`")?;
        let (format, texel_size) = parse_format(format, target).with_context(|| {
            format!("`{format:.60}` is not an image format such as `rgba:unorm8` or `r:float`")
        })?;
        let last = |count: u32, pitch: u32| u128::from(count.saturating_sub(1)) * u128::from(pitch);
        let texels = u128::from(x) + last(y, row) + last(z, slice);
        ensure!(
            !size.contains(&0) && texels <= u32::MAX.into(),
            "an image has from 1 to {} texels",
            u32::MAX
        );
        let needed = texels * u128::from(texel_size);
        ensure!(needed <= bytes.into(), "the image needs {needed} bytes, but the size is {bytes}");
        Ok(ImageLayout { shape, format, size, pitches: [row, slice] })
    }
}

/// Numbers with colons between them, which replace the first of `all`.
fn numbers<const N: usize>(text: &str, mut all: [u32; N]) -> Result<[u32; N]> {
    for (position, part) in text.split(':').enumerate() {
        let (slot, number) = (all.get_mut(position).zip(part.parse().ok())).with_context(|| {
            format!("expected up to {N} whole numbers with `:` between them, found `{text:.60}`")
        })?;
        *slot = number;
    }
    Ok(all)
}

/// A format that the device has, with the bytes in its texels.
fn parse_format(text: &str, target: &impl Target) -> Option<(ImageFormat, u64)> {
    let (order, ty) = text.split_once(':')?;
    let format = ImageFormat { channel_order: order.into(), channel_type: ty.into() };
    target.texel_size(&format).map(|size| (format, size))
}
