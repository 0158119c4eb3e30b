//! The client's memory. Each constructor is `unsafe` and takes the client's word, as the specification does,
//! that a pointer which is not null is good for what the call says. Everything built on them is safe.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use oclair_ir::Access;
use oclair_sim::Buffer;
use opencl_sys::cl_uint;

use crate::context::Context;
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
/// As for [`array`].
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
/// As for [`list`], for both lists, and as for [`array`] or [`text`] for each string.
pub(crate) unsafe fn strings<'a>(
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
/// As for [`array`], for both lists and for each binary.
pub(crate) unsafe fn binaries<'a>(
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
pub(crate) struct Properties<T>(Vec<T>);

impl<T: Copy + Default + PartialEq> Properties<T> {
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

    pub fn pairs(&self) -> impl Iterator<Item = (T, T)> {
        self.0.chunks_exact(2).map(|pair| (pair[0], pair[1]))
    }

    pub fn repeats_a_name(&self) -> bool {
        self.pairs().enumerate().any(|(at, (name, _))| self.pairs().take(at).any(|(other, _)| other == name))
    }

    pub fn as_given(&self) -> &[T] {
        &self.0
    }
}

/// Where to put results that the client may not want.
pub(crate) struct Out<T> {
    start: Option<NonNull<T>>,
    capacity: usize,
}

impl<T: Copy> Out<T> {
    pub const NONE: Self = Self { start: None, capacity: 0 };

    /// # Safety
    /// A pointer that is not null has room for one `T` during the call.
    pub unsafe fn one(at: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::many(at, 1) }
    }

    /// # Safety
    /// A pointer that is not null has room for `capacity` of `T` during the call.
    pub unsafe fn many(start: *mut T, capacity: usize) -> Self {
        Self { start: NonNull::new(start), capacity }
    }

    /// How many results fit, or `None` if the client wants none.
    pub fn capacity(&self) -> Option<usize> {
        self.start.map(|_| self.capacity)
    }

    pub fn set(&self, value: T) {
        self.fill(&[value]);
    }

    /// Stores as many of `values` as fit.
    pub fn fill(&self, values: &[T]) {
        if let Some(start) = self.start {
            let bytes = size_of::<T>() * values.len().min(self.capacity);
            // SAFETY: there is room, as promised. Copying bytes asks for no alignment.
            unsafe { start.as_ptr().cast::<u8>().copy_from(values.as_ptr().cast(), bytes) };
        }
    }

    /// Answers a call that lists platforms or devices.
    pub fn enumerate(&self, values: &[T], count: &Out<cl_uint>) -> Result {
        ensure!(self.capacity() != Some(0), CL_INVALID_VALUE, "`num_entries` is 0, but a list is asked for");
        let asked = self.start.is_some() || count.start.is_some();
        ensure!(asked, CL_INVALID_VALUE, "neither the list nor its length is asked for");
        self.fill(values);
        count.set(values.len() as cl_uint);
        Ok(())
    }
}

/// The host's side of a transfer, or the memory under a buffer.
#[derive(Clone, Copy)]
pub(crate) struct HostMemory(NonNull<u8>);

// SAFETY: the client leaves the memory to the command, whichever thread runs it.
unsafe impl Send for HostMemory {}

impl HostMemory {
    /// # Safety
    /// A pointer that is not null leads to all the bytes that the call's sizes, origins and pitches name, and
    /// the client leaves them alone until the command ends or the buffer is destroyed.
    pub unsafe fn new(start: *const c_void) -> Option<Self> {
        NonNull::new(start.cast_mut().cast()).map(Self)
    }

    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    /// A buffer of these very bytes. If they are shared virtual memory, it is a view of their allocation.
    pub fn into_buffer(self, context: &Context, size: usize, access: Access) -> Result<Buffer> {
        let shared = context.allocations.view(self.address(), size, access)?;
        // SAFETY: promised to `new`.
        Ok(shared.map_or_else(|| unsafe { Buffer::over_host_memory(self.0, size, access) }, Ok)?)
    }

    /// Copies `size` bytes from `offset` in `buffer` to `at` here.
    pub fn receive(self, at: usize, buffer: &Buffer, offset: usize, size: usize) -> Result {
        let start = self.0.as_ptr().wrapping_add(at);
        if is_at(buffer, offset, start) {
            return Ok(());
        }
        if lies_in(buffer, start, size) {
            let mut staged = vec![0; size];
            buffer.read(offset, &mut staged)?;
            // SAFETY: promised to `new`.
            unsafe { start.copy_from(staged.as_ptr(), size) };
            return Ok(());
        }
        // SAFETY: promised to `new`, and the bytes are not the buffer's own.
        Ok(buffer.read(offset, unsafe { std::slice::from_raw_parts_mut(start, size) })?)
    }

    /// Copies `size` bytes from `at` here to `offset` in `buffer`.
    pub fn send(self, at: usize, buffer: &Buffer, offset: usize, size: usize) -> Result {
        let start = self.0.as_ptr().wrapping_add(at);
        if is_at(buffer, offset, start) {
            return Ok(buffer.mark_written(offset, size)?);
        }
        // SAFETY: promised to `new`. If the bytes are the buffer's own, the slice ends before they change.
        let mut bytes = Cow::from(unsafe { std::slice::from_raw_parts(start, size) });
        if lies_in(buffer, start, size) {
            bytes.to_mut();
        }
        Ok(buffer.write(offset, &bytes)?)
    }
}

/// Whether there is nothing to copy, as when a client reads a buffer into the memory that it lent it.
fn is_at(buffer: &Buffer, offset: usize, start: *const u8) -> bool {
    buffer.host_pointer().as_ptr().wrapping_add(offset).cast_const() == start
}

/// Whether some of the host's bytes are also a buffer's.
fn lies_in(buffer: &Buffer, start: *const u8, size: usize) -> bool {
    let own = buffer.host_pointer().addr().get();
    start.addr() < own + buffer.size() && own < start.addr().saturating_add(size)
}
