//! Calls back into the client. None is made under the driver's lock, so each may use the API.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{CString, c_char, c_void};
use std::mem::ManuallyDrop;

use opencl_sys::{cl_event, cl_int};

use crate::error::Result;
use crate::shared::Shared;

/// Hears why a call failed.
pub type ContextFn = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);
/// Hears that an object is built, or is being destroyed.
pub type ObjectFn = unsafe extern "C" fn(*mut c_void, *mut c_void);
/// Hears that an event has reached a status.
pub type EventFn = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);
/// A native kernel.
pub type NativeFn = unsafe extern "C" fn(*mut c_void);
/// Frees shared virtual memory.
pub type SvmFreeFn = unsafe extern "C" fn(*mut c_void, u32, *mut *mut c_void, *mut c_void);

/// A function of the client's, with the `user_data` to pass it.
pub(crate) struct Callback<F> {
    function: F,
    user_data: *mut c_void,
}

// SAFETY: the specification lets any thread call a callback, and `user_data` is only handed back.
unsafe impl<F> Send for Callback<F> {}
// SAFETY: as above.
unsafe impl<F> Sync for Callback<F> {}

impl<F> Callback<F> {
    /// # Safety
    /// The function can be called as the specification says, for as long as the specification says.
    pub unsafe fn optional(function: Option<F>, user_data: *mut c_void) -> Result<Option<Self>> {
        let consistent = function.is_some() || user_data.is_null();
        ensure!(consistent, CL_INVALID_VALUE, "there is `user_data` but no callback");
        Ok(function.map(|function| Self { function, user_data }))
    }

    /// # Safety
    /// As for [`Self::optional`].
    pub unsafe fn required(function: Option<F>, user_data: *mut c_void) -> Result<Self> {
        let function = function.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is NULL"))?;
        Ok(Self { function, user_data })
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

impl Callback<ContextFn> {
    /// It does not hear of its own failing calls, since it might then make them again without end.
    pub fn call(&self, message: &str) {
        thread_local!(static IS_HEARING: Cell<bool> = const { Cell::new(false) });
        if !IS_HEARING.replace(true) {
            // SAFETY: promised to the constructor.
            unsafe { (self.function)(c_string(message).as_ptr(), std::ptr::null(), 0, self.user_data) };
            IS_HEARING.set(false);
        }
    }
}

impl Callback<ObjectFn> {
    pub fn call(&self, object: *mut c_void) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(object, self.user_data) }
    }
}

impl Callback<EventFn> {
    pub fn call(&self, event: cl_event, status: cl_int) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(event, status, self.user_data) }
    }
}

impl Callback<SvmFreeFn> {
    pub fn call(&self, queue: *mut c_void, pointers: &mut [*mut c_void]) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(queue, pointers.len() as u32, pointers.as_mut_ptr(), self.user_data) }
    }
}

impl Callback<NativeFn> {
    pub fn call(&self, arguments: *mut c_void) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(arguments) }
    }
}

impl Callback<crate::extension::ReceiveFinding> {
    pub fn call(&self, json: &str, text: &str) {
        // SAFETY: promised to the constructor.
        unsafe { (self.function)(c_string(json).as_ptr(), c_string(text).as_ptr(), self.user_data) }
    }
}

/// The callbacks to make when an object is destroyed.
#[derive(Default)]
pub(crate) struct Destructors(Shared<Vec<Callback<ObjectFn>>>);

impl Destructors {
    pub fn add(&self, callback: Callback<ObjectFn>) {
        self.0.with(|callbacks| callbacks.push(callback));
    }

    /// Calls them, the latest first.
    pub fn run(&mut self, object: *mut c_void) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback.call(object));
    }
}

type Call = Box<dyn FnOnce()>;

thread_local! {
    /// The calls that wait for the current one to return, if there is a current one. Without a destructor,
    /// it can be reached even while its thread exits.
    static BACKLOG: RefCell<ManuallyDrop<Option<VecDeque<Call>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// Makes a call now or, from inside another, once that returns. A callback that enqueues a command and sets
/// itself on it can then go on for ever without the stack growing.
pub(crate) fn without_nesting(call: impl FnOnce() + 'static) {
    let outermost = BACKLOG.with_borrow_mut(|backlog| {
        let outermost = backlog.is_none();
        backlog.get_or_insert_default().push_back(Box::new(call));
        outermost
    });
    if outermost {
        catch_up();
        BACKLOG.with_borrow_mut(|backlog| backlog.take());
    }
}

/// Whether this thread is inside a call that [`without_nesting`] made.
pub(crate) fn is_under_way() -> bool {
    BACKLOG.with_borrow(|backlog| backlog.is_some())
}

/// Makes the calls that this thread has put off. It must, before it sleeps: they may be what it waits for.
pub(crate) fn catch_up() {
    while let Some(call) = BACKLOG.with_borrow_mut(|backlog| backlog.as_mut()?.pop_front()) {
        call();
    }
}
