//! Lets the kernels work on any buffer, through a copy of one that they cannot take as it is.

use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, cl_mem_flags};

use super::Algorithms;
use crate::{Access, Buffer, Element, Result, View, ViewMut, Writable};

/// The widest load of the kernels. The user's own memory may not be aligned for it.
pub(super) const LOAD_BYTES: usize = 16;

impl Algorithms {
    /// Runs `work` on the elements of `input`.
    pub(super) fn reading<T: Element, R>(
        &self,
        input: &Buffer<T, impl Access>,
        work: impl FnOnce(&View<T>) -> Result<R>,
    ) -> Result<R> {
        if self.suits(input, CL_MEM_WRITE_ONLY) {
            return work(&input.view(..)?);
        }
        work(&self.copy_of(input)?.view(..input.len())?)
    }

    /// Runs `work` on the elements of `output`, which it may read and write.
    pub(super) fn writing<T: Element, R>(
        &self,
        output: &mut Buffer<T, impl Writable>,
        work: impl FnOnce(&mut ViewMut<T>) -> Result<R>,
    ) -> Result<R> {
        if self.suits(output, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) {
            return work(&mut output.view_mut(..)?);
        }
        let mut copy = self.copy_of(output)?;
        let mut copy = copy.view_mut(..output.len())?;
        let result = work(&mut copy)?;
        output.copy_from(&copy).map(|()| result)
    }

    fn suits<T: Element>(&self, buffer: &Buffer<T, impl Access>, in_the_way: cl_mem_flags) -> bool {
        let (allocation, offset) = (&buffer.untyped.allocation, buffer.untyped.offset);
        buffer.is_empty()
            || allocation.options.0 & in_the_way == 0
                && offset.is_multiple_of(self.device.info().view_alignment)
                && (allocation.host_address + offset).is_multiple_of(LOAD_BYTES)
    }

    fn copy_of<T: Element>(&self, buffer: &Buffer<T, impl Access>) -> Result<Buffer<T>> {
        let mut copy = self.scratch(buffer.len())?;
        copy.view_mut(..buffer.len())?.copy_from(buffer)?;
        Ok(copy)
    }
}
