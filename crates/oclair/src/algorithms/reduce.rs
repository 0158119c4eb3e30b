//! Combining all elements into one.

use super::number::NumberType;
use super::recipe::{Recipe, Tile, kernel_file};
use super::staging::LOAD_BYTES;
use super::{Algorithms, Number, Operation, check_same_length, launch};
use crate::{Access, Buffer, Kernel, Result, Writable, args};

impl Algorithms {
    /// Combines all elements. Without any, it gives the value that the [`Operation`] starts from.
    ///
    /// Floats are combined in a tree, which as a rule is more exact than a loop.
    pub fn reduce<T: Number>(&self, input: &Buffer<T, impl Access>, operation: Operation) -> Result<T> {
        let (mut total, mut result) = (self.scratch::<T>(1)?, [T::zeroed()]);
        self.reading(input, |input| self.reduce_to_first(input, &mut total, operation))?;
        total.view(..1)?.read(&mut result)?;
        Ok(result[0])
    }

    /// Like [`reduce`](Self::reduce), but leaves the result on the device, in a buffer of one element. It does not wait.
    pub fn reduce_into<T: Number>(
        &self,
        input: &Buffer<T, impl Access>,
        result: &mut Buffer<T, impl Writable>,
        operation: Operation,
    ) -> Result<()> {
        check_same_length("reduce to", 1, "`result`", result.len())?;
        self.reading(input, |input| {
            self.writing(result, |result| self.reduce_to_first(input, result, operation))
        })
    }

    fn reduce_to_first<T: Number>(
        &self,
        input: &Buffer<T, impl Access>,
        result: &mut Buffer<T, impl Writable>,
        operation: Operation,
    ) -> Result<()> {
        let (number, len) = (NumberType::of::<T>(), input.len());
        // A GPU reaches its read rate only with wide loads.
        let per_load = if number.width == 1 { LOAD_BYTES / number.bytes } else { 1 };
        let (loaded, loads) = (NumberType { width: number.width * per_load, ..number }, len / per_load);

        let (tile, kernels) = self.reduction(loaded, operation)?;
        let groups = loads.div_ceil(tile.len()).clamp(1, self.groups(4));
        let mut partials = self.scratch::<u8>(groups * loaded.widened(operation).size())?;
        launch(&kernels[0], tile, groups, args![input, loads as u64, &mut partials])?;

        let (tile, kernels) = self.reduction(number, operation)?;
        let (partial_count, rest) = ((groups * per_load) as u32, (loads * per_load) as u64);
        launch(&kernels[1], tile, 1, args![&partials, partial_count, input, rest, len as u64, result])
    }

    fn reduction(&self, number: NumberType, operation: Operation) -> Result<(Tile, Vec<Kernel>)> {
        self.tiled(
            Recipe::new(self.device.info(), number, operation)?,
            &[kernel_file!("reduce.cl")],
            ["reduce_tiles", "reduce_rest"],
            std::iter::once(4),
            |tile| tile.scan_bytes(number.widened(operation).size()),
        )
    }
}
