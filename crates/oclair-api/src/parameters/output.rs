//! Out-parameters.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use opencl_sys::cl_uint;

use crate::dispatch::{Dispatch, RawHandle};
use crate::error::Result;
use crate::handle::{self, Object};

/// An out-parameter: where to put results, which the client may not want.
pub struct Out<T> {
    start: Option<NonNull<T>>,
    capacity: usize,
}

impl<T: Copy> Out<T> {
    /// A null pointer.
    pub const NONE: Self = Self { start: None, capacity: 0 };

    /// The place for one result.
    ///
    /// # Safety
    /// A pointer that is not null has room for one `T` during the call.
    pub unsafe fn one(at: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::many(at, 1) }
    }

    /// # Safety
    /// A pointer that is not null has room for `capacity` of `T` during the call.
    pub(crate) unsafe fn many(start: *mut T, capacity: usize) -> Self {
        Self { start: NonNull::new(start), capacity }
    }

    /// How many results fit, or `None` if the client wants none.
    pub fn capacity(&self) -> Option<usize> {
        self.start.map(|_| self.capacity)
    }

    /// Stores one result, if it is wanted.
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
    pub(crate) fn enumerate(&self, values: &[T], count: &Out<cl_uint>) -> Result {
        ensure!(self.capacity() != Some(0), CL_INVALID_VALUE, "`num_entries` is 0, but a list is asked for");
        let asked = self.start.is_some() || count.start.is_some();
        ensure!(asked, CL_INVALID_VALUE, "neither the list nor its length is asked for");
        self.fill(values);
        count.set(values.len() as cl_uint);
        Ok(())
    }
}

/// An out-parameter for the handle of a new `T`, such as the event of a command.
pub struct HandleOut<T> {
    out: Out<RawHandle>,
    dispatch: &'static Dispatch,
    object: PhantomData<fn(T)>,
}

impl<T: Object> HandleOut<T> {
    /// The place for a handle that will lead to `dispatch`.
    pub fn new(out: Out<RawHandle>, dispatch: &'static Dispatch) -> Self {
        Self { out, dispatch, object: PhantomData }
    }

    /// Hands an object to the client. `make` is called only if the client wants one.
    pub fn set_with(self, make: impl FnOnce() -> Arc<T>) {
        if self.out.capacity().is_some() {
            self.out.set(handle::publish(make(), self.dispatch));
        }
    }
}
