//! A stable radix sort, a byte at a time.

use super::number::{Class, NumberType};
use super::recipe::{Recipe, Tile, kernel_file};
use super::{Algorithms, Operation, Scalar, check_same_length, launch};
use crate::{Arg, Buffer, Element, Result, ViewMut, Writable};

/// As in `sort.cl`.
const RADIX: usize = 256;

impl Algorithms {
    /// Sorts in ascending order. It needs as much memory again.
    ///
    /// Floats are ordered as by [`f32::total_cmp`]: minus zero before zero, and NaNs at the ends by their sign.
    pub fn sort<K: Scalar>(&self, keys: &mut Buffer<K, impl Writable>) -> Result<()> {
        self.writing(keys, |keys| self.radix_sort::<K, u8>(keys.view_mut(..)?, None))
    }

    /// Sorts `keys` as [`sort`](Self::sort) does, and moves each of `values` with its key. Values with equal keys
    /// keep their order.
    ///
    /// ```
    /// # let device = oclair::Device::fastest()?;
    /// # let algorithms = oclair::algorithms::Algorithms::new(&device);
    /// let mut distances = device.buffer_from(&[0.7f32, 0.2, 0.7, 0.1])?;
    /// let mut indices = device.buffer_from(&[0u32, 1, 2, 3])?;
    /// algorithms.sort_by_key(&mut distances, &mut indices)?;
    /// assert_eq!(indices.to_vec()?, [3, 1, 0, 2]);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn sort_by_key<K: Scalar, V: Element>(
        &self,
        keys: &mut Buffer<K, impl Writable>,
        values: &mut Buffer<V, impl Writable>,
    ) -> Result<()> {
        check_same_length("sort", keys.len(), "`values`", values.len())?;
        self.writing(keys, |keys| {
            self.writing(values, |values| self.radix_sort(keys.view_mut(..)?, Some(values.view_mut(..)?)))
        })
    }

    fn radix_sort<K: Scalar, V: Element>(&self, keys: ViewMut<K>, values: Option<ViewMut<V>>) -> Result<()> {
        match keys.len() {
            0 | 1 => Ok(()),
            len if u32::try_from(len).is_ok() => self.passes::<K, V, u32>(keys, values),
            _ => self.passes::<K, V, u64>(keys, values),
        }
    }

    /// `I` holds any index of the keys.
    fn passes<K: Scalar, V: Element, I: Scalar>(
        &self,
        mut keys: ViewMut<K>,
        mut values: Option<ViewMut<V>>,
    ) -> Result<()> {
        let (key, len) = (NumberType::of::<K>(), keys.len());
        let (positive, negative) = match key.class {
            Class::Unsigned => (0, 0),
            Class::Signed => (key.top_bit(), key.top_bit()),
            Class::Float => (key.top_bit(), key.mask()),
        };
        let recipe = Recipe::new(self.device.info(), NumberType::of::<u32>(), Operation::Sum)?
            .define("KEY", NumberType::unsigned(key.bytes).scalar())
            .define("INDEX", NumberType::of::<I>().scalar())
            .define("FLIP_POSITIVE", format!("(KEY){positive}ul"))
            .define("FLIP_NEGATIVE", format!("(KEY){negative}ul"));
        let staged = key.bytes + if values.is_some() { size_of::<u16>() } else { 0 };
        let (tile, kernels) = self.tiled(
            if values.is_some() { recipe.moving::<V>() } else { recipe },
            &[kernel_file!("sort.cl")],
            ["count_digits", "scatter"],
            (4..=28).rev(),
            |tile: Tile| {
                let per_digit = tile.group.div_ceil(16) * size_of::<u32>() + size_of::<I>();
                RADIX * per_digit + tile.len() * staged + tile.scan_bytes(size_of::<u32>())
            },
        )?;
        let share = len.div_ceil(tile.len()).div_ceil(self.groups(12)) * tile.len();
        let groups = len.div_ceil(share);
        let mut counts = self.scratch::<I>(RADIX * groups)?;
        let mut places = self.scratch::<I>(RADIX * groups)?;
        let mut spare_keys = self.scratch::<K>(len)?;
        let mut spare_values = values.as_ref().map(|_| self.scratch::<V>(len)).transpose()?;

        // Each pass moves everything to the other pair of buffers.
        let mut from = (keys.view_mut(..)?, values.as_mut().map(|all| all.view_mut(..)).transpose()?);
        let mut to =
            (spare_keys.view_mut(..)?, spare_values.as_mut().map(|all| all.view_mut(..)).transpose()?);
        for shift in (0..8 * key.bytes as u32).step_by(8) {
            let common =
                || [Arg::from(&from.0), (len as u64).into(), (share as u64).into(), shift.into()].into_iter();
            launch(&kernels[0], tile, groups, &Vec::from_iter(common().chain([(&mut counts).into()])))?;
            self.scan(&counts, &mut places, RADIX * groups, Operation::Sum, false)?;
            let mut args = Vec::from_iter(common().chain([(&places).into(), (&mut to.0).into()]));
            args.extend(from.1.iter().map(Arg::from).chain(to.1.iter_mut().map(Arg::from)));
            launch(&kernels[1], tile, groups, &args)?;
            drop(args);
            std::mem::swap(&mut from, &mut to);
        }
        if key.bytes % 2 == 1 {
            to.0.copy_from(&from.0.view(..len)?)?;
            to.1.iter_mut().zip(&from.1).try_for_each(|(to, from)| to.copy_from(&from.view(..len)?))?;
        }
        Ok(())
    }
}
