//! Counter-based random numbers.

use super::number::{Class, NumberType};
use super::recipe::{Recipe, kernel_file};
use super::{Algorithms, Float, Operation, Scalar};
use crate::{Buffer, Launch, Result, Writable, args};

/// OpenCL C for the generator behind [`Algorithms::random`], for kernels that make their own random numbers. Give
/// it to [`Source::header`](crate::Source::header).
///
/// It defines `uint4 philox(uint4 counter, uint2 key)`, which is Philox4x32-10.
pub const PHILOX: &str = include_str!("kernels/philox.cl");

impl Algorithms {
    /// Fills a buffer with uniform random numbers: any value of an integer type, or a float from 0 to just below 1.
    ///
    /// Each `seed` names a sequence, and the buffer gets the numbers from position `first` on. They are the same on
    /// every device, however the sequence is divided into calls. They are not for cryptography.
    ///
    /// ```
    /// # let device = oclair::Device::fastest()?;
    /// # let algorithms = oclair::algorithms::Algorithms::new(&device);
    /// let (mut all, mut last) = (device.buffer::<f32>(10)?, device.buffer::<f32>(3)?);
    /// algorithms.random(&mut all, 42, 0)?;
    /// algorithms.random(&mut last, 42, 7)?;
    /// assert_eq!(all.to_vec()?[7..], last.to_vec()?);
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn random<T: Scalar>(
        &self,
        output: &mut Buffer<T, impl Writable>,
        seed: u64,
        first: u64,
    ) -> Result<()> {
        self.writing(output, |output| self.generate(output, seed, first, false))
    }

    /// Like [`random`](Self::random), for the normal distribution with mean 0 and standard deviation 1. The last
    /// bits depend on the device's maths functions.
    pub fn random_normal<T: Float>(
        &self,
        output: &mut Buffer<T, impl Writable>,
        seed: u64,
        first: u64,
    ) -> Result<()> {
        self.writing(output, |output| self.generate(output, seed, first, true))
    }

    fn generate<T: Scalar>(
        &self,
        output: &mut Buffer<T, impl Writable>,
        seed: u64,
        first: u64,
        is_normal: bool,
    ) -> Result<()> {
        let number = NumberType::of::<T>();
        // The tails of the distribution need more bits than an `f16` has.
        let bits = NumberType::unsigned(if is_normal { number.bytes.max(4) } else { number.bytes });
        let per_block = 16 / bits.bytes;
        let mut recipe = Recipe::new(self.device.info(), number, Operation::Sum)?
            .define("BITS", bits.scalar())
            .define("PER_BLOCK", per_block)
            .flag("IS_NORMAL", is_normal);
        if number.class == Class::Float {
            let digits = match bits.bytes {
                2 => crate::f16::MANTISSA_DIGITS,
                4 => f32::MANTISSA_DIGITS,
                _ => f64::MANTISSA_DIGITS,
            };
            recipe = recipe.define("DIGITS", digits);
        }
        let kernels = self
            .kernels(recipe.with(kernel_file!("philox.cl")).with(kernel_file!("random.cl")), ["generate"])?;
        let len = output.len();
        let blocks = ((first % per_block as u64) as usize + len).div_ceil(per_block);
        kernels[0].enqueue(&Launch::new(blocks).rounded_up(), args![output, len as u64, seed, first])
    }
}
