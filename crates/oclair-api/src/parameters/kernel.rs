//! The parameters of `clSetKernelArg` and of launches.

use std::ffi::c_void;
use std::marker::PhantomData;

use opencl_sys::cl_uint;

use super::array;
use crate::callback::{Callback, NativeFn};
use crate::dispatch::RawHandle;
use crate::error::Result;

/// The value that `clSetKernelArg` is given. A wrong size is a common mistake, so check it before reading.
#[derive(Clone, Copy)]
pub struct ArgumentValue<'a> {
    start: *const u8,
    size: usize,
    bytes: PhantomData<&'a [u8]>,
}

impl<'a> ArgumentValue<'a> {
    /// # Safety
    /// As for [`array()`].
    pub(crate) unsafe fn new(start: *const c_void, size: usize) -> Self {
        Self { start: start.cast(), size, bytes: PhantomData }
    }

    /// `arg_size`.
    pub fn size(self) -> usize {
        self.size
    }

    /// Whether `arg_value` is null.
    pub fn is_null(self) -> bool {
        self.start.is_null()
    }

    /// Its bytes, or `None` if `arg_value` is null.
    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: promised to `new`.
        unsafe { array(self.start, self.size) }
    }

    /// The handle that it holds. It is null if `arg_value` is, or if the value is too small for one.
    #[inline]
    pub fn handle(self) -> RawHandle {
        let bytes = self.bytes().and_then(<[u8]>::first_chunk);
        RawHandle::from_address(bytes.map_or(0, |bytes| usize::from_ne_bytes(*bytes)))
    }
}

/// The sizes of a launch. Each list is `None` for a null pointer, and empty if there are over three dimensions.
pub struct WorkSizes<'a> {
    /// `work_dim`.
    pub dimensions: cl_uint,
    /// `global_work_offset`.
    pub offset: Option<&'a [usize]>,
    /// `global_work_size`.
    pub global: Option<&'a [usize]>,
    /// `local_work_size`.
    pub local: Option<&'a [usize]>,
}

impl WorkSizes<'_> {
    /// One work-item.
    pub(crate) const TASK: Self = Self { dimensions: 1, offset: None, global: Some(&[1]), local: Some(&[1]) };

    /// # Safety
    /// Each pointer is null or leads to a size for each dimension.
    #[inline]
    pub(crate) unsafe fn new(dimensions: cl_uint, lists: [*const usize; 3]) -> Self {
        let length = if dimensions <= 3 { dimensions as usize } else { 0 };
        // SAFETY: the caller's promise.
        let [offset, global, local] = lists.map(|sizes| unsafe { array(sizes, length) });
        Self { dimensions, offset, global, local }
    }
}

/// A function of the host to run as a command, with a copy of its arguments.
pub struct NativeKernel {
    function: Callback<NativeFn>,
    /// Aligned as `malloc` would have it.
    arguments: Vec<u128>,
    size: usize,
    /// Where the arguments have a pointer to each buffer.
    offsets: Vec<usize>,
}

impl NativeKernel {
    /// `arguments` is `None` for a null pointer, and `places` are the addresses of the buffers within it.
    pub(crate) fn new(
        function: Callback<NativeFn>,
        arguments: Option<&[u8]>,
        size: usize,
        places: &[*const c_void],
    ) -> Result<Self> {
        ensure!(
            arguments.is_some() == (size != 0),
            CL_INVALID_VALUE,
            "`args` must be NULL just if `cb_args` is 0"
        );
        let given = arguments.unwrap_or_default();
        let offsets = places.iter().map(|place| place.addr().wrapping_sub(given.as_ptr().addr())).collect();
        let mut kernel =
            Self { function, arguments: vec![0; size.div_ceil(size_of::<u128>())], size, offsets };
        kernel.bytes().copy_from_slice(given);
        Ok(kernel)
    }

    /// Puts the host address of the buffer at `index` among the arguments.
    pub fn set_buffer_address(&mut self, index: usize, address: usize) -> Result {
        let offset = self.offsets.get(index).copied();
        let place = offset.and_then(|offset| self.bytes().get_mut(offset..)?.first_chunk_mut());
        let outside = || error!(CL_INVALID_VALUE, "an element of `args_mem_loc` does not lie in `args`");
        *place.ok_or_else(outside)? = address.to_ne_bytes();
        Ok(())
    }

    /// Runs the function.
    pub fn run(&mut self) {
        self.function.call(if self.size == 0 {
            std::ptr::null_mut()
        } else {
            self.arguments.as_mut_ptr().cast()
        });
    }

    fn bytes(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.arguments)[..self.size]
    }
}
