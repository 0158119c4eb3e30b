//! Scans, and compaction, which is a scan of flags. Both pass totals from tile to tile through `look_back.cl`.

use super::number::{Class, NumberType};
use super::recipe::{File, Recipe, Tile, kernel_file};
use super::{Algorithms, Number, Operation, Scalar, check_same_length, launch};
use crate::plural::counted;
use crate::{Access, Buffer, Element, Error, Kernel, Result, View, ViewMut, Writable, args};

/// As in `look_back.cl`.
const COUNTERS: usize = 8;
const LAST_STAGE: usize = 2;

/// A kernel that looks back, built for each stage that the device needs.
struct Stages {
    tile: Tile,
    kernels: Vec<Kernel>,
}

impl Algorithms {
    /// Sets each element of `output` to the combination of the elements of `input` up to and with that one.
    ///
    /// ```
    /// # use oclair::algorithms::{Algorithms, Operation};
    /// # let device = oclair::Device::fastest()?;
    /// # let algorithms = Algorithms::new(&device);
    /// let counts = device.buffer_from(&[3u32, 1, 2])?;
    /// let mut totals = device.buffer(3)?;
    /// algorithms.inclusive_scan(&counts, &mut totals, Operation::Sum)?;
    /// assert_eq!(totals.to_vec()?, [3, 4, 6]);
    /// algorithms.exclusive_scan(&counts, &mut totals, Operation::Sum)?;
    /// assert_eq!(totals.to_vec()?, [0, 3, 4]);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn inclusive_scan<T: Number>(
        &self,
        input: &Buffer<T, impl Access>,
        output: &mut Buffer<T, impl Writable>,
        operation: Operation,
    ) -> Result<()> {
        check_same_length("scan", input.len(), "`output`", output.len())?;
        self.reading(input, |input| {
            self.writing(output, |output| self.scan(input, output, input.len(), operation, true))
        })
    }

    /// Like [`inclusive_scan`](Self::inclusive_scan), but combines only the elements before each one.
    pub fn exclusive_scan<T: Number>(
        &self,
        input: &Buffer<T, impl Access>,
        output: &mut Buffer<T, impl Writable>,
        operation: Operation,
    ) -> Result<()> {
        check_same_length("scan", input.len(), "`output`", output.len())?;
        self.reading(input, |input| {
            self.writing(output, |output| self.scan(input, output, input.len(), operation, false))
        })
    }

    /// Copies each element of `input` whose flag in `keep` is not zero to the start of `output`, in order, and
    /// returns how many there are. It is an error if they do not all fit.
    ///
    /// ```
    /// # use oclair::algorithms::Algorithms;
    /// # let device = oclair::Device::fastest()?;
    /// # let algorithms = Algorithms::new(&device);
    /// let input = device.buffer_from(&[1.5f32, 2.5, 3.5])?;
    /// let mut output = device.buffer(3)?;
    /// let kept = algorithms.compact(&input, &device.buffer_from(&[1u8, 0, 1])?, &mut output)?;
    /// assert_eq!(output.view(..kept)?.to_vec()?, [1.5, 3.5]);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn compact<T: Element, F: Scalar>(
        &self,
        input: &Buffer<T, impl Access>,
        keep: &Buffer<F, impl Access>,
        output: &mut Buffer<T, impl Writable>,
    ) -> Result<usize> {
        check_same_length("compact", input.len(), "`keep`", keep.len())?;
        if input.is_empty() {
            return Ok(0);
        }
        self.reading(input, |input| {
            self.reading(keep, |keep| self.writing(output, |output| self.copy_kept(input, keep, output)))
        })
    }

    fn copy_kept<T: Element, F: Scalar>(
        &self,
        input: &View<T>,
        keep: &View<F>,
        output: &mut ViewMut<T>,
    ) -> Result<usize> {
        let (flag, count) = (NumberType::of::<F>(), NumberType::of::<u64>());
        // A float's sign does not tell whether it is zero.
        let mask = flag.mask() >> u32::from(flag.class == Class::Float);
        let recipe = Recipe::new(self.device.info(), count, Operation::Sum)?
            .moving::<T>()
            .define("FLAG", NumberType::unsigned(flag.bytes).scalar())
            .define("FLAG_MASK", format!("{mask}ul"));
        let needs = |tile: Tile| tile.len() * size_of::<u16>() + tile.scan_bytes(count.size());
        let stages = self.stages(recipe, kernel_file!("compact.cl"), "compact", 16, needs)?;
        let (len, room, mut kept) = (input.len() as u64, output.len(), self.scratch::<u64>(1)?);
        self.look_back(&stages, input.len(), count, |kernel, tiles, board| {
            launch(
                kernel,
                stages.tile,
                tiles,
                args![board, input, keep, len, &mut *output, room as u64, &mut kept],
            )
        })?;
        let kept = kept.view(..1)?.to_vec()?[0] as usize;
        if kept > room {
            return Err(Error::invalid(
                format!("keep {}", counted(kept, "element")),
                format!("`output` has {room}"),
            ));
        }
        Ok(kept)
    }

    /// Scans the first `len` elements, which both buffers have.
    pub(super) fn scan<T: Number>(
        &self,
        input: &Buffer<T, impl Access>,
        output: &mut Buffer<T, impl Writable>,
        len: usize,
        operation: Operation,
        is_inclusive: bool,
    ) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        let number = NumberType::of::<T>();
        let (recipe, wide) = (Recipe::new(self.device.info(), number, operation)?, number.widened(operation));
        let needs = |tile: Tile| tile.len() * wide.size() + tile.scan_bytes(wide.size());
        let stages = self.stages(recipe, kernel_file!("scan.cl"), "scan", 144 / wide.size(), needs)?;
        self.look_back(&stages, len, wide, |kernel, tiles, board| {
            let (len, is_inclusive) = (len as u64, u32::from(is_inclusive));
            launch(kernel, stages.tile, tiles, args![board, input, len, is_inclusive, &mut *output])
        })
    }

    fn stages(
        &self,
        recipe: Recipe,
        file: File,
        name: &str,
        most_items: usize,
        needs: impl Fn(Tile) -> usize,
    ) -> Result<Stages> {
        let files = [kernel_file!("look_back.cl"), file];
        let staged = |stage| recipe.clone().define("STAGE", stage);
        let odd = (1..=most_items).rev().filter(|items| items % 2 == 1);
        let (tile, last) = self.tiled(staged(LAST_STAGE), &files, [name], odd, needs)?;
        let mut kernels = Vec::new();
        for stage in (0..LAST_STAGE).filter(|_| !self.groups_can_wait) {
            kernels.extend(self.kernels(staged(stage).tiled(tile, &files), [name])?);
        }
        kernels.extend(last);
        Ok(Stages { tile, kernels })
    }

    /// Calls `run` with each stage's kernel, the number of tiles, and a board for totals of the type `total`.
    fn look_back(
        &self,
        stages: &Stages,
        len: usize,
        total: NumberType,
        mut run: impl FnMut(&Kernel, usize, &mut Buffer<u32>) -> Result<()>,
    ) -> Result<()> {
        let tiles = len.div_ceil(stages.tile.len());
        let slots = tiles + tiles / stages.tile.group;
        let words = COUNTERS + slots * total.width * total.bytes / 2;
        let mut board = self.scratch(words)?;
        board.view_mut(..words)?.fill(0)?;
        stages.kernels.iter().try_for_each(|kernel| run(kernel, tiles, &mut board))
    }
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use super::*;

    #[test]
    fn a_device_whose_groups_cannot_wait_gets_the_same_results_in_stages() -> Result<()> {
        let device = crate::VirtualDevice::new()?;
        let algorithms = Algorithms { groups_can_wait: false, ..Algorithms::new(&device) };
        // The widest type has the smallest tiles, so this is several blocks.
        let input: Vec<_> = (0..40_000).map(crate::vector::Ulong16::splat).collect();
        let mut output = device.buffer(input.len())?;
        algorithms.inclusive_scan(&device.buffer_from(&input)?, &mut output, Operation::Sum)?;
        assert!(output.to_vec()?.iter().zip(0..).all(|(sums, n)| **sums == [n * (n + 1) / 2; 16]));

        let (input, mut output) = (device.buffer_from(&Vec::from_iter(0..9000))?, device.buffer(9000)?);
        assert_eq!(algorithms.compact::<i32, i32>(&input, &input, &mut output)?, 8999);
        assert_eq!(output.view(..8999)?.to_vec()?, Vec::from_iter(1..9000));
        Ok(())
    }
}
