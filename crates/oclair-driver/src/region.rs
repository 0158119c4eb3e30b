//! The bytes that a transfer names: rows of one width, evenly spaced in slices that are evenly spaced.

use std::ops::Range;

use oclair_api::{Error, Rectangle, Result, ensure, error};
use oclair_sim::{OutOfMemory, OutOfRange};

/// What a command, or the host through a map, does with bytes.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub(crate) enum Usage {
    #[strum(to_string = "reading")]
    Read,
    #[strum(to_string = "writing")]
    Write,
}

impl Usage {
    /// What a copy does with its other side.
    pub fn opposite(self) -> Self {
        if self == Self::Read { Self::Write } else { Self::Read }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    start: usize,
    /// One past its last byte, or `usize::MAX` if that overflows.
    end: usize,
    pub width: usize,
    height: usize,
    depth: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Region {
    pub fn linear(start: usize, size: usize) -> Self {
        let end = start.saturating_add(size);
        Self { start, end, width: size, height: 1, depth: 1, row_pitch: size, slice_pitch: size }
    }

    /// The origin and the extent of a block, as the client gives them.
    pub fn origin_and_extent(
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
    ) -> Result<([usize; 3], [usize; 3])> {
        let (Some(&[x, y, z]), Some(&[width, height, depth])) = (origin, extent) else {
            return Err(error!(CL_INVALID_VALUE, "an origin or the region is NULL"));
        };
        ensure!(width != 0 && height != 0 && depth != 0, CL_INVALID_VALUE, "a side of the region is 0");
        Ok(([x, y, z], [width, height, depth]))
    }

    pub fn rectangular(side: Rectangle, extent: Option<&[usize]>) -> Result<Self> {
        let (origin, extent @ [width, height, _]) = Self::origin_and_extent(side.origin, extent)?;
        let row_pitch = if side.row_pitch == 0 { width } else { side.row_pitch };
        ensure!(
            row_pitch >= width,
            CL_INVALID_VALUE,
            "the row pitch {row_pitch} is less than the width {width}"
        );
        let slice = row_pitch.saturating_mul(height);
        let slice_pitch = if side.slice_pitch == 0 { slice } else { side.slice_pitch };
        ensure!(
            slice_pitch >= slice && slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_VALUE,
            "the slice pitch {slice_pitch} is not {height} or more whole rows of {row_pitch} bytes"
        );
        Self::strided(origin, extent, [row_pitch, slice_pitch])
    }

    /// No side is 0, and neither rows nor slices overlap.
    pub fn strided(
        [x, y, z]: [usize; 3],
        [width, height, depth]: [usize; 3],
        [row_pitch, slice_pitch]: [usize; 2],
    ) -> Result<Self> {
        let offset = |x: usize, y: usize, z: usize| {
            x.saturating_add(y.saturating_mul(row_pitch)).saturating_add(z.saturating_mul(slice_pitch))
        };
        let start = offset(x, y, z);
        let end = start.saturating_add(offset(width, height - 1, depth - 1));
        ensure!(isize::try_from(end).is_ok(), CL_INVALID_VALUE, "the region ends past the end of memory");
        Ok(Self { start, end, width, height, depth, row_pitch, slice_pitch })
    }

    pub fn check_within(&self, size: usize) -> Result {
        let Self { start, end, .. } = *self;
        ensure!(end <= size, CL_INVALID_VALUE, "bytes {start}..{end} do not lie in a buffer of {size} bytes");
        Ok(())
    }

    /// Where each row starts, in rising order.
    pub fn rows(self) -> impl Iterator<Item = usize> {
        let slices = (0..self.depth).map(move |z| self.start + z * self.slice_pitch);
        slices.flat_map(move |slice| (0..self.height).map(move |y| slice + y * self.row_pitch))
    }

    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        self.rows().map(move |row| row..row + self.width)
    }

    /// Its bytes but for those of `others`, in rising order and in as few ranges as can be.
    pub fn without(self, others: &[Region]) -> Vec<Range<usize>> {
        let mut holes: Vec<_> = others.iter().flat_map(|other| other.ranges()).collect();
        holes.sort_unstable_by_key(|hole| hole.start);
        let (mut holes, mut kept) = (holes.into_iter().peekable(), Vec::<Range<usize>>::new());
        let mut keep = |range: Range<usize>| match kept.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.end == range.start => last.end = range.end,
            _ => kept.push(range),
        };
        let mut covered_until = 0;
        for row in self.ranges() {
            while let Some(hole) = holes.next_if(|hole| hole.start < row.end) {
                keep(row.start.max(covered_until)..hole.start);
                covered_until = covered_until.max(hole.end);
            }
            keep(row.start.max(covered_until)..row.end);
        }
        kept
    }

    /// How many bytes it has.
    pub fn size(self) -> usize {
        self.width * self.height * self.depth
    }

    pub fn moved_by(self, distance: usize) -> Self {
        Self { start: self.start.saturating_add(distance), end: self.end.saturating_add(distance), ..self }
    }

    /// From its first byte to its last.
    pub fn span(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn overlaps(self, other: Region) -> bool {
        if self.start.max(other.start) >= self.end.min(other.end) {
            return false;
        }
        let mut theirs = other.rows().peekable();
        self.rows().any(|row| {
            while theirs.next_if(|&their_row| their_row + other.width <= row).is_some() {}
            theirs.peek().is_some_and(|&their_row| their_row < row + self.width)
        })
    }
}

pub(crate) fn out_of_range(cause: OutOfRange) -> Error {
    error!(CL_INVALID_VALUE, "{cause}")
}

pub(crate) fn out_of_memory(cause: OutOfMemory) -> Error {
    error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{cause}")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn regions() -> impl Strategy<Value = Region> {
        (0..40usize, [1..4usize, 1..4, 1..3], 0..4usize, 0..3usize).prop_map(
            |(x, extent, gap, spare_rows)| {
                let row_pitch = extent[0] + gap;
                let slice_pitch = row_pitch * (extent[1] + spare_rows);
                let side = Rectangle { origin: Some(&[x, 0, 0]), row_pitch, slice_pitch };
                Region::rectangular(side, Some(&extent)).unwrap()
            },
        )
    }

    proptest! {
        #[test]
        fn regions_overlap_if_they_share_a_byte(a in regions(), b in regions()) {
            let bytes = |it: Region| it.rows().flat_map(|row| row..row + it.width).collect::<BTreeSet<_>>();
            prop_assert_eq!(a.overlaps(b), !bytes(a).is_disjoint(&bytes(b)));
        }

        #[test]
        fn a_region_without_others_is_a_set_difference(a in regions(), b in regions(), c in regions()) {
            let is_kept = |byte: &usize| ![b, c].iter().any(|it| it.ranges().any(|row| row.contains(byte)));
            let kept = a.without(&[b, c]);
            prop_assert!(kept.is_sorted_by(|low, high| low.end < high.start));
            prop_assert!(kept.into_iter().flatten().eq(a.ranges().flatten().filter(is_kept)));
        }
    }
}
