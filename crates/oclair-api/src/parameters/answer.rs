//! The last three parameters of every `clGet...Info` call.

use std::ffi::c_void;

use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_name_version, cl_uint, cl_ulong, cl_version};

use super::Out;
use crate::dispatch::RawHandle;
use crate::error::Result;

/// Where the answer to a query goes. There is a method for each type, so that no literal gets the wrong size.
pub struct Answer {
    capacity: usize,
    value: *mut c_void,
    size: Out<usize>,
}

impl Answer {
    /// The place for one answer.
    ///
    /// # Safety
    /// `value` is null or has room for `capacity` bytes, and `size` is null or has room for one size.
    pub unsafe fn new(capacity: usize, value: *mut c_void, size: *mut usize) -> Self {
        // SAFETY: the caller's promise.
        Self { capacity, value, size: unsafe { Out::one(size) } }
    }

    /// The bytes that the client has room for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Answers with an array.
    pub fn list<T: Copy>(self, values: &[T]) -> Result {
        self.check_and_report_size(size_of_val(values))?;
        // SAFETY: there is room, as promised to `new` and just checked.
        unsafe { Out::many(self.value.cast(), values.len()) }.fill(values);
        Ok(())
    }

    /// Answers with a `cl_uint`.
    pub fn uint(self, value: cl_uint) -> Result {
        self.list(&[value])
    }

    /// Answers with a `cl_ulong` or a bit field.
    pub fn ulong(self, value: cl_ulong) -> Result {
        self.list(&[value])
    }

    /// Answers with a `size_t`.
    pub fn size(self, value: usize) -> Result {
        self.list(&[value])
    }

    /// Answers with a `cl_bool`.
    pub fn boolean(self, value: bool) -> Result {
        self.uint(value.into())
    }

    /// Answers with a pointer.
    pub fn pointer(self, value: *mut c_void) -> Result {
        self.list(&[value])
    }

    /// Answers with a handle.
    pub fn handle(self, value: RawHandle) -> Result {
        self.list(&[value])
    }

    /// Answers with a null pointer or handle.
    pub fn null(self) -> Result {
        self.pointer(std::ptr::null_mut())
    }

    /// Answers with no bytes.
    pub fn nothing(self) -> Result {
        self.list::<u8>(&[])
    }

    /// Answers with a string, to which it adds the zero.
    pub fn text(self, value: impl AsRef<[u8]>) -> Result {
        self.list(&[value.as_ref(), &[0]].concat())
    }

    /// Answers with an array of `cl_name_version`.
    pub fn versioned<'a>(self, items: impl IntoIterator<Item = (&'a str, cl_version)>) -> Result {
        let entry = |(text, version): (&str, cl_version)| {
            let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
            name.iter_mut().rev().skip(1).rev().zip(text.bytes()).for_each(|(to, byte)| *to = byte);
            cl_name_version { version, name }
        };
        self.list(&items.into_iter().map(entry).collect::<Vec<_>>())
    }

    /// Answers `CL_PROGRAM_BINARIES`, whose value is a list of places to write to.
    pub fn binaries(self, binaries: &[Vec<u8>]) -> Result {
        self.check_and_report_size(binaries.len() * size_of::<*mut u8>())?;
        for (index, binary) in binaries.iter().enumerate().filter(|_| !self.value.is_null()) {
            // SAFETY: the list is long enough, as just checked, and the specification has the client size
            // each place by `CL_PROGRAM_BINARY_SIZES` or leave it null.
            unsafe { Out::many(self.value.cast::<*mut u8>().add(index).read_unaligned(), binary.len()) }
                .fill(binary);
        }
        Ok(())
    }

    /// Refuses a `param_name` that the query does not have.
    pub fn unknown(self, name: cl_uint) -> Result {
        Err(error!(CL_INVALID_VALUE, "{name:#x} is not a `param_name` of this query"))
    }

    fn check_and_report_size(&self, size: usize) -> Result {
        let capacity = self.capacity;
        let fits = self.value.is_null() || size <= capacity;
        ensure!(
            fits,
            CL_INVALID_VALUE,
            "the answer takes {size} bytes, but `param_value_size` is {capacity}"
        );
        self.size.set(size);
        Ok(())
    }
}
