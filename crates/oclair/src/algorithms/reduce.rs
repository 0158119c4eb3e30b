//! Combining all elements into one.

use super::number::NumberType;
use super::recipe::{Recipe, Tile, kernel_file};
use super::{Algorithms, Number, Operation, check_same_length, launch};
use crate::{Access, Buffer, Result, Writable, args};

impl Algorithms {
    /// Combines all elements. Without any, it gives the value that the [`Operation`] starts from.
    ///
    /// Floats are combined in a tree, which as a rule is more exact than a loop.
    pub fn reduce<T: Number>(&self, input: &Buffer<T, impl Access>, operation: Operation) -> Result<T> {
        let (mut total, mut result) = (self.scratch::<T>(1)?, [T::zeroed()]);
        self.reduce_to_first(input, &mut total, operation)?;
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
        self.reduce_to_first(input, result, operation)
    }

    fn reduce_to_first<T: Number>(
        &self,
        input: &Buffer<T, impl Access>,
        result: &mut Buffer<T, impl Writable>,
        operation: Operation,
    ) -> Result<()> {
        let number = NumberType::of::<T>();
        let size = number.widened(operation).size();
        let (tile, kernels) = self.tiled(
            Recipe::new(self.device.info(), number, operation)?,
            &[kernel_file!("reduce.cl")],
            ["reduce_tiles", "reduce_partials"],
            std::iter::once((32 / size).max(1)),
            |tile: Tile| tile.scan_bytes(size),
        )?;
        let groups = input.len().div_ceil(tile.len()).clamp(1, self.groups(8));
        let mut partials = self.scratch::<u8>(groups * size)?;
        launch(&kernels[0], tile, groups, args![input, input.len() as u64, &mut partials])?;
        launch(&kernels[1], tile, 1, args![&partials, groups as u32, result])
    }
}
