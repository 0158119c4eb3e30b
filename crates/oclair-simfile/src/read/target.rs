//! What the reader needs from its caller.

use anyhow::Result;
use oclair_ir::Module;

use crate::model::ImageFormat;

/// The built program, and the device that the launch is read for.
///
/// A file cannot be parsed without them: the types of the kernel's parameters say how to read its values.
pub trait Target {
    /// Holds the bytes of an allocation.
    type Memory;

    /// The program.
    fn module(&self) -> &Module;

    /// The name and the size of each variable that a file may set, in the program's order.
    fn variables(&self) -> impl Iterator<Item = (&str, u64)>;

    /// The bytes in a texel, if the device has the format.
    fn texel_size(&self, format: &ImageFormat) -> Option<u64>;

    /// Allocates `size` bytes, which are zero and uninitialised.
    fn allocate(&self, size: u64) -> Result<Self::Memory>;

    /// Writes bytes, which makes them initialised.
    fn write(&self, memory: &mut Self::Memory, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Makes the bits that are 1 in `mask` uninitialised, and the others initialised.
    fn write_uninitialised_mask(&self, memory: &mut Self::Memory, offset: usize, mask: &[u8]) -> Result<()>;
}
