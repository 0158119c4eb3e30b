//! Gaps between the rows and slices of pixels in the host's memory.

use opencl_sys::{CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D};

use super::Shape;
use crate::plural::counted;
use crate::{Error, Region, Result};

/// How far apart, in bytes, the rows of pixels start in the host's memory, and the slices of a 3-D image or the
/// layers of a 2-D array. Each layer of a 1-D array is a row.
///
/// ```
/// use oclair::image::{ChannelType, Channels, D2, Format, Pitch};
///
/// let device = oclair::Device::fastest()?;
/// if device.info().images {
///     let mut image = device.image::<D2>([1, 2], Format::new(Channels::Rgba, ChannelType::U8))?;
///     image.write_pitched(image.whole(), &[1u8, 2, 3, 4, 0, 0, 5, 6, 7, 8, 0, 0], Pitch::new(6))?;
///     assert_eq!(image.to_vec::<u8>()?, [1, 2, 3, 4, 5, 6, 7, 8]);
/// }
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Pitch {
    row: usize,
    slice: Option<usize>,
}

impl Pitch {
    /// Rows that start this many bytes apart, with no more room between slices.
    pub fn new(row: usize) -> Self {
        Self { row, slice: None }
    }

    /// Slices that start this many bytes apart. That must be a whole number of rows, as NVIDIA's driver takes no other.
    pub fn slice(self, slice: usize) -> Self {
        Self { slice: Some(slice), ..self }
    }

    /// The two pitches as the C API takes them, for a region that lies in its image and has `host_bytes` on the
    /// host. The gap after the last row has to be there too, since a driver may stage whole rows.
    pub(super) fn to_raw<S: Shape>(
        self,
        region: Region,
        pixel: usize,
        host_bytes: usize,
    ) -> Result<[usize; 2]> {
        let [width, rows, slices] = region.size;
        let (row, all_rows) = (self.row, self.row.saturating_mul(rows));
        let slice = self.slice.unwrap_or(all_rows);
        let (row_bytes, needed) = (width * pixel, slice.saturating_mul(slices));
        let problem = if row < row_bytes {
            format!("a row takes {}", counted(row_bytes, "byte"))
        } else if slice < all_rows {
            let (verb, size) = (if rows == 1 { "takes" } else { "take" }, counted(all_rows, "byte"));
            format!("{} {verb} {size}, and slices are only {slice} apart", counted(rows, "row"))
        } else if !slice.is_multiple_of(row) && self.slice.is_some() {
            format!("slices are {slice} bytes apart, which is not a whole number of rows")
        } else if host_bytes < needed {
            format!(
                "with their gaps they take {}, and the host's side has {host_bytes}",
                counted(needed, "byte")
            )
        } else {
            return Ok(match S::CODE {
                // Drivers read the rule for 1-D arrays in different ways, but agree on what 0 means.
                _ if row == row_bytes && slice == all_rows => [0, 0],
                CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => [row, slice],
                CL_MEM_OBJECT_IMAGE1D_ARRAY => [row, row],
                _ => [row, 0],
            });
        };
        Err(Error::invalid(format!("transfer rows that are {} apart", counted(row, "byte")), problem))
    }
}
