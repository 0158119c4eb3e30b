//! Calls back into the client. None is made under the global lock, so each may use the API.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{CString, c_char, c_void};
use std::mem::ManuallyDrop;

use oclair_observe::extension::ReceiveFinding;
use opencl_sys::{cl_event, cl_int};

use crate::dispatch::RawHandle;
use crate::error::Result;
use crate::process::Locked;

/// A context's callback, which gets the reason for each failing call.
pub type ContextFn = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);
/// Called when a program is built, or when an object is being destroyed.
pub type ObjectFn = unsafe extern "C" fn(*mut c_void, *mut c_void);
/// Called when an event has reached a status.
pub type EventFn = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);
/// A native kernel.
pub type NativeFn = unsafe extern "C" fn(*mut c_void);
/// Frees shared virtual memory.
pub type SvmFreeFn = unsafe extern "C" fn(*mut c_void, u32, *mut *mut c_void, *mut c_void);

/// A function of the client's, with the `user_data` to pass it.
pub struct Callback<F> {
    function: F,
    user_data: *mut c_void,
}

// SAFETY: the specification lets any thread call a callback, and `user_data` is only handed back.
unsafe impl<F> Send for Callback<F> {}
// SAFETY: as above.
unsafe impl<F> Sync for Callback<F> {}

impl<F> Callback<F> {
    /// The address in its `user_data`.
    pub fn data_address(&self) -> usize {
        self.user_data.addr()
    }

    /// # Safety
    /// The function can be called as the specification says, for as long as the specification says.
    pub(crate) unsafe fn optional(function: Option<F>, user_data: *mut c_void) -> Result<Option<Self>> {
        let consistent = function.is_some() || user_data.is_null();
        ensure!(consistent, CL_INVALID_VALUE, "there is `user_data` but no callback");
        Ok(function.map(|function| Self { function, user_data }))
    }

    /// # Safety
    /// As for [`Self::optional`].
    pub(crate) unsafe fn required(function: Option<F>, user_data: *mut c_void) -> Result<Self> {
        let function = function.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is NULL"))?;
        Ok(Self { function, user_data })
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

impl Callback<ContextFn> {
    /// Passes it a message, unless this thread is inside such a callback: one that makes a failing call would
    /// otherwise recurse without end.
    pub fn call(&self, message: &str) {
        thread_local!(static IS_RUNNING: Cell<bool> = const { Cell::new(false) });
        if !IS_RUNNING.replace(true) {
            // SAFETY: promised to the constructor.
            unsafe { (self.function)(c_string(message).as_ptr(), std::ptr::null(), 0, self.user_data) };
            IS_RUNNING.set(false);
        }
    }
}

impl Callback<ObjectFn> {
    /// Calls it for an object.
    pub fn call(&self, object: RawHandle) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(object.0, self.user_data) }
    }
}

impl Callback<EventFn> {
    /// Calls it for an event and the status that it has reached.
    pub fn call(&self, event: RawHandle, status: cl_int) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(event.0, status, self.user_data) }
    }
}

impl Callback<SvmFreeFn> {
    /// Has it free the allocations at these addresses.
    pub fn call(&self, queue: RawHandle, addresses: &[usize]) {
        let mut pointers: Vec<_> =
            addresses.iter().copied().map(std::ptr::with_exposed_provenance_mut).collect();
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(queue.0, pointers.len() as u32, pointers.as_mut_ptr(), self.user_data) }
    }
}

impl Callback<NativeFn> {
    pub(crate) fn call(&self, arguments: *mut c_void) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(arguments) }
    }
}

impl Callback<ReceiveFinding> {
    /// Passes it one finding, as JSON and as text.
    pub fn call(&self, json: &str, text: &str) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(c_string(json).as_ptr(), c_string(text).as_ptr(), self.user_data) }
    }
}

/// The callbacks to make when an object is destroyed.
#[derive(Default)]
pub struct Destructors(Locked<Vec<Callback<ObjectFn>>>);

impl Destructors {
    /// Adds one.
    pub fn add(&self, callback: Callback<ObjectFn>) {
        self.0.with(|callbacks| callbacks.push(callback));
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.with(|callbacks| callbacks.is_empty())
    }

    /// Calls them, the latest first.
    pub fn run(&mut self, object: RawHandle) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback.call(object));
    }
}

/// A call that may be deferred.
pub type Call = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The calls that wait for the current one to return, if there is a current one. Without a destructor,
    /// it can be reached even while its thread exits.
    static DEFERRED: RefCell<ManuallyDrop<Option<VecDeque<Call>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// Makes a call now or, from inside another, once that returns. A callback that enqueues a command and sets
/// itself on it can then go on for ever without the stack growing.
pub fn without_nesting(call: Call) {
    let outermost = DEFERRED.with_borrow_mut(|deferred| {
        let outermost = deferred.is_none();
        deferred.get_or_insert_default().push_back(call);
        outermost
    });
    if outermost {
        run_deferred();
        DEFERRED.with_borrow_mut(|deferred| deferred.take());
    }
}

/// Whether this thread is inside a call that [`without_nesting`] made.
pub fn is_running() -> bool {
    DEFERRED.with_borrow(|deferred| deferred.is_some())
}

/// Makes the calls that this thread has deferred. It must, before it sleeps: they may be what it waits for.
pub fn run_deferred() {
    while let Some(call) = DEFERRED.with_borrow_mut(|deferred| deferred.as_mut()?.pop_front()) {
        call();
    }
}
