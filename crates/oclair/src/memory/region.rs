//! Boxes of elements or pixels.

use std::ops::Range;

use crate::plural::counted;
use crate::{Dimensions, Error, Result};

/// A box of elements or pixels, in 1 to 3 dimensions. The first dimension is the one along a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub(crate) origin: [usize; 3],
    pub(crate) size: [usize; 3],
}

impl Region {
    /// The box that starts at `origin` and has this size, as in `Region::new([8, 8], [16, 4])`.
    pub fn new<D: Dimensions>(origin: D, size: D) -> Self {
        Self { origin: origin.padded(0), size: size.padded(1) }
    }

    /// This box in flat memory that is read as a grid of the size `grid`.
    pub fn within(self, grid: impl Dimensions) -> Rect {
        Rect { region: self, grid: grid.padded(1) }
    }

    /// It saturates, so that comparing it with a real length catches overflow.
    pub(crate) fn volume(&self) -> usize {
        self.size.into_iter().fold(1, usize::saturating_mul)
    }

    pub(crate) fn check_same_size(&self, other: &Region) -> Result<()> {
        if self.size == other.size {
            return Ok(());
        }
        Err(Error::invalid(
            format!("copy a box of {:?}", self.size),
            format!("the other is {:?}", other.size),
        ))
    }

    pub(crate) fn check_inside(&self, whole: [usize; 3]) -> Result<()> {
        if (0..3)
            .all(|axis| self.origin[axis].checked_add(self.size[axis]).is_some_and(|end| end <= whole[axis]))
        {
            return Ok(());
        }
        let action = format!("take a region of {:?} at {:?}", self.size, self.origin);
        Err(Error::invalid(action, format!("the whole is only {whole:?}")))
    }
}

/// A [`Region`] of a buffer or a slice that holds a grid row by row; see [`Region::within`].
///
/// ```
/// use oclair::Region;
///
/// let device = oclair::Device::fastest()?;
/// let grid = device.buffer_from(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
/// let corner = Region::new([1, 1], [2, 2]).within([3, 3]);
/// let mut found = [0; 4];
/// grid.read_rect(corner, &mut found, corner.packed())?;
/// assert_eq!(found, [5, 6, 8, 9]);
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    region: Region,
    grid: [usize; 3],
}

/// A [`Rect`] in bytes, as the C API takes it.
pub(super) struct RawRect {
    pub origin: [usize; 3],
    pub size: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Rect {
    /// A box of the same size that fills its grid.
    pub fn packed(self) -> Self {
        Region { origin: [0; 3], ..self.region }.within(self.region.size)
    }

    pub(super) fn volume(&self) -> usize {
        self.region.volume()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.region.volume() == 0
    }

    /// Checks that the box lies in its grid, and the grid in `len` elements.
    pub(super) fn check(&self, len: usize) -> Result<()> {
        self.region.check_inside(self.grid)?;
        if Region::new([0; 3], self.grid).volume() > len {
            let action = format!("read memory as a grid of {:?}", self.grid);
            return Err(Error::invalid(action, format!("it has only {}", counted(len, "element"))));
        }
        Ok(())
    }

    pub(super) fn check_same_size(&self, other: &Rect) -> Result<()> {
        self.region.check_same_size(&other.region)
    }

    /// The elements of each row, in order. The box must have been checked.
    pub(super) fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let (Region { origin: [x, y, z], size: [width, height, depth] }, [row, rows, _]) =
            (self.region, self.grid);
        let depth = if self.is_empty() { 0 } else { depth };
        let starts = (z..z + depth).flat_map(move |z| (y..y + height).map(move |y| (z * rows + y) * row + x));
        starts.map(move |start| start..start + width)
    }

    /// Its elements, if they are contiguous. The box must have been checked.
    pub(super) fn as_contiguous(self) -> Option<Range<usize>> {
        let ([width, height, depth], [row, rows, _]) = (self.region.size, self.grid);
        let has_no_gaps = (width == row || height <= 1 && depth <= 1) && (height == rows || depth <= 1);
        let start = self.rows().next().map_or(0, |row| row.start);
        (has_no_gaps || self.is_empty()).then(|| start..start + self.region.volume())
    }

    /// The box must have been checked, and not be empty. Its grid starts `offset` bytes into the memory.
    pub(super) fn to_raw(self, element: usize, offset: usize) -> RawRect {
        let Region { origin: [x, y, z], size: [width, height, depth] } = self.region;
        let row_pitch = self.grid[0] * element;
        let (origin, size) = ([offset + x * element, y, z], [width * element, height, depth]);
        RawRect { origin, size, row_pitch, slice_pitch: row_pitch * self.grid[1] }
    }
}
