//! Arrays, strings and lists of properties that the client passes in.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use opencl_sys::cl_uint;

use crate::error::Result;

/// `length` elements, or `None` for a null pointer.
///
/// # Safety
/// A pointer that is not null leads to that many elements, unchanged for `'a`.
pub(crate) unsafe fn array<'a, T>(start: *const T, length: usize) -> Option<&'a [T]> {
    let possible = !start.is_null() && length <= isize::MAX as usize / size_of::<T>();
    // SAFETY: the caller's promise.
    possible.then(|| unsafe { std::slice::from_raw_parts(start, length) })
}

/// A list that comes as a count and a pointer, and is empty only if they are 0 and null.
///
/// # Safety
/// As for [`array()`].
pub(crate) unsafe fn list<'a, T>(name: &str, count: cl_uint, start: *const T) -> Result<&'a [T]> {
    ensure!(count == 0 || !start.is_null(), CL_INVALID_VALUE, "`{name}` is NULL, but its count is {count}");
    ensure!(count != 0 || start.is_null(), CL_INVALID_VALUE, "`{name}` is not NULL, but its count is 0");
    // SAFETY: the caller's promise.
    Ok(unsafe { array(start, count as usize) }.unwrap_or_default())
}

/// A string, or `None` for a null pointer.
///
/// # Safety
/// A pointer that is not null leads to bytes that end in a zero, unchanged for `'a`.
pub(crate) unsafe fn text<'a>(start: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy())
}

/// A list of strings, each of the given length or, without one, up to its zero.
///
/// # Safety
/// A list that is not null has `count` elements, and a string that is not null ends as said. All stay unchanged for `'a`.
pub unsafe fn strings<'a>(
    name: &str,
    count: cl_uint,
    starts: *const *const c_char,
    lengths: *const usize,
) -> Result<Vec<&'a [u8]>> {
    // SAFETY: the caller's promise.
    let (starts, lengths) = unsafe { (list(name, count, starts)?, array(lengths, count as usize)) };
    let string = |(index, &start): (usize, &*const c_char)| {
        let bytes = match lengths.map_or(0, |lengths| lengths[index]) {
            // SAFETY: the caller's promise.
            0 if !start.is_null() => Some(unsafe { CStr::from_ptr(start) }.to_bytes()),
            // SAFETY: the caller's promise.
            length => unsafe { array(start.cast(), length) },
        };
        bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "`{name}[{index}]` is NULL"))
    };
    starts.iter().enumerate().map(string).collect()
}

/// The binaries of `clCreateProgramWithBinary`. One that is null counts as empty.
///
/// # Safety
/// A list that is not null has `count` elements, and a binary that is not null has its length. All stay unchanged for `'a`.
pub unsafe fn binaries<'a>(
    count: cl_uint,
    starts: *const *const u8,
    lengths: *const usize,
) -> Option<Vec<&'a [u8]>> {
    // SAFETY: the caller's promise.
    unsafe {
        let pairs = array(starts, count as usize)?.iter().zip(array(lengths, count as usize)?);
        Some(pairs.map(|(&start, &length)| array(start, length).unwrap_or_default()).collect())
    }
}

/// A copy of a list of names and values with the zero that ends it, or nothing for a null pointer.
#[derive(Clone, Default)]
pub struct Properties<T>(Vec<T>);

impl<T: Copy + Default + PartialEq> Properties<T> {
    /// Copies the client's list.
    ///
    /// # Safety
    /// A pointer that is not null leads to pairs, and then a zero.
    pub unsafe fn new(start: *const T) -> Self {
        if start.is_null() {
            return Self::default();
        }
        // SAFETY: the caller's promise; nothing past the zero is read.
        unsafe {
            let end = (0..).step_by(2).find(|&at| *start.add(at) == T::default()).unwrap_or_default();
            Self(std::slice::from_raw_parts(start, end + 1).to_vec())
        }
    }

    /// Each name with its value.
    pub fn pairs(&self) -> impl Iterator<Item = (T, T)> {
        self.0.chunks_exact(2).map(|pair| (pair[0], pair[1]))
    }

    /// Whether a name occurs twice.
    pub fn repeats_a_name(&self) -> bool {
        self.pairs().enumerate().any(|(at, (name, _))| self.pairs().take(at).any(|(other, _)| other == name))
    }

    /// The list as the client gave it.
    pub fn as_given(&self) -> &[T] {
        &self.0
    }
}
