//! The vendor's driver: its functions as they were before any was hooked, and its objects.

use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use bytemuck::Pod;
pub use opencl_sys::cl_icd::cl_icd_dispatch as Functions;
use opencl_sys::*;

pub(crate) type Any = *mut c_void;

/// A call of ours that the driver refused.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("`{function}` returned {status}")]
pub(crate) struct CallError {
    pub function: &'static str,
    pub status: cl_int,
}

pub(crate) type Result<T = ()> = std::result::Result<T, CallError>;

/// A dispatch table that threads can share.
pub(crate) struct Table(pub Functions);

// SAFETY: its only raw pointers stand for functions.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

// SAFETY: it holds only optional functions and raw pointers, for which zero is none.
pub(crate) static NO_FUNCTIONS: Table = Table(unsafe { std::mem::zeroed() });
static ORIGINAL: OnceLock<Table> = OnceLock::new();
static PLATFORM: OnceLock<Handle> = OnceLock::new();

/// The driver's own functions.
#[inline]
pub(crate) fn functions() -> &'static Functions {
    &ORIGINAL.get().unwrap_or(&NO_FUNCTIONS).0
}

/// The dispatch table that an object of an ICD leads to.
pub(crate) fn table_of(object: Handle) -> *mut Functions {
    // SAFETY: `cl_khr_icd` has every object start with this pointer.
    unsafe { *object.0.cast() }
}

/// The bytes in a platform's table, which may end with the functions of its version.
pub(crate) fn table_size(platform: Handle) -> usize {
    let table = table_of(platform);
    // SAFETY: every version's table has this entry.
    let version = platform.text(unsafe { (*table).clGetPlatformInfo }, CL_PLATFORM_VERSION);
    match version.split_whitespace().nth(1).unwrap_or_default() {
        "1.0" => offset_of!(Functions, clSetEventCallback),
        "1.1" => offset_of!(Functions, clCreateSubDevices),
        "1.2" => offset_of!(Functions, clCreateCommandQueueWithProperties),
        "2.0" => offset_of!(Functions, clCloneKernel),
        "2.1" => offset_of!(Functions, clSetProgramReleaseCallback),
        "2.2" => offset_of!(Functions, clCreateBufferWithProperties),
        _ => offset_of!(Functions, clSetContextDestructorCallback) + size_of::<usize>(),
    }
}

/// Makes the platform's driver the one that [`functions`] gives.
pub(crate) fn adopt(platform: Handle) {
    let (table, size) = (table_of(platform), table_size(platform));
    PLATFORM.get_or_init(|| platform);
    ORIGINAL.get_or_init(|| {
        let mut copy = NO_FUNCTIONS.0;
        // SAFETY: both tables have that many bytes.
        unsafe { (&raw mut copy).cast::<u8>().copy_from(table.cast(), size) };
        Table(copy)
    });
}

/// The platform that was [adopted](adopt).
pub(crate) fn platform() -> Handle {
    PLATFORM.get().copied().unwrap_or(Handle::NULL)
}

/// The driver's own function of an extension.
///
/// # Safety
/// `F` is the type of a pointer to the function of that name.
pub(crate) unsafe fn look_up<F: Copy>(name: &str) -> Option<F> {
    let name = std::ffi::CString::new(name).ok()?;
    // SAFETY: the platform is the driver's, and the type is the caller's promise.
    unsafe {
        let address = functions().clGetExtensionFunctionAddressForPlatform?(platform().0, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// What a function of the API returns.
pub trait Returned: Copy {
    /// For a function that the driver lacks.
    const MISSING: Self;

    /// Whether the call worked.
    fn is_success(self) -> bool;
}

impl Returned for cl_int {
    const MISSING: Self = CL_INVALID_OPERATION;

    fn is_success(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Returned for Any {
    const MISSING: Self = null_mut();

    fn is_success(self) -> bool {
        !self.is_null()
    }
}

impl Returned for () {
    const MISSING: Self = ();

    fn is_success(self) -> bool {
        true
    }
}

/// Calls the driver's own function, and gives what it gives.
macro_rules! forward {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::vendor::functions().$name {
            Some(function) => function($($argument),*),
            None => $crate::vendor::Returned::MISSING,
        }
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($name:ident $arguments:tt) => {
        $crate::vendor::check(stringify!($name), $crate::vendor::forward!($name $arguments))
    };
}

/// Calls a function that makes an object, which `$release` frees, and that takes a place for its status last.
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?), $release:ident) => {{
        let mut status = CL_INVALID_OPERATION;
        let raw = $crate::vendor::forward!($name($($argument,)* &mut status));
        let is_missing = status == CL_SUCCESS && raw.is_null();
        $crate::vendor::check(stringify!($name), if is_missing { CL_OUT_OF_RESOURCES } else { status })
            .map(|()| $crate::vendor::Owned::new(raw, $crate::vendor::functions().$release))
    }};
}

/// Enqueues a command after a slice of events, and gives its own event.
macro_rules! enqueue {
    ($name:ident($queue:expr $(, $argument:expr)*), $after:expr) => {{
        let after: &[$crate::vendor::Handle] = $after;
        let ((count, events), mut event) = ($crate::vendor::raw_list(after), std::ptr::null_mut());
        $crate::vendor::call!($name($queue.raw(), $($argument,)* count, events, &mut event))
            .map(|()| $crate::vendor::Owned::new(event, $crate::vendor::functions().clReleaseEvent))
    }};
}

/// The driver's function of an extension, if it has it, with this type.
macro_rules! extension {
    ($name:ident: $type:ty) => {{
        static FOUND: std::sync::OnceLock<Option<$type>> = std::sync::OnceLock::new();
        *FOUND.get_or_init(|| $crate::vendor::look_up(stringify!($name)))
    }};
}

pub(crate) use {call, create, enqueue, extension, forward};

#[inline]
pub(crate) fn check(function: &'static str, status: cl_int) -> Result {
    if status == CL_SUCCESS { Ok(()) } else { Err(CallError { function, status }) }
}

/// A list as the C API takes it.
pub(crate) fn raw_list(handles: &[Handle]) -> (cl_uint, *const Any) {
    (handles.len() as cl_uint, if handles.is_empty() { null() } else { handles.as_ptr().cast() })
}

/// A `clGet...Info` function.
pub(crate) type Query = Option<unsafe extern "C" fn(Any, cl_uint, usize, Any, *mut usize) -> cl_int>;

/// An object of the driver's. Whoever keeps one, other than as a key, sees to it that the object outlives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Handle(Any);

// SAFETY: OpenCL's objects can be used from any thread, and we lock a kernel to set its arguments.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(null_mut());

    /// # Safety
    /// It is null, or a live object of the driver's.
    pub unsafe fn new(raw: Any) -> Self {
        Self(raw)
    }

    /// # Safety
    /// `start` is null, or leads to `count` such objects.
    pub unsafe fn slice<'a>(count: cl_uint, start: *const Any) -> &'a [Self] {
        if start.is_null() {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(start.cast(), count as usize) }
    }

    #[inline]
    pub fn raw(self) -> Any {
        self.0
    }

    /// The answer to a query of a fixed size, or zero if there is none.
    #[inline]
    pub fn get<T: Pod>(self, query: Query, name: cl_uint) -> T {
        let mut value = T::zeroed();
        // SAFETY: the object is alive, and the value has that size.
        query
            .map(|query| unsafe { query(self.0, name, size_of::<T>(), (&raw mut value).cast(), null_mut()) });
        value
    }

    /// The answer to a query for another object.
    pub fn related(self, query: Query, name: cl_uint) -> Option<Self> {
        Some(self.get(query, name)).filter(|&address| address != 0).map(Self::at)
    }

    pub fn all_related(self, query: Query, name: cl_uint) -> Vec<Self> {
        self.list(query, name).into_iter().map(Self::at).collect()
    }

    fn at(address: usize) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(address))
    }

    pub fn bytes(self, query: Query, name: cl_uint) -> Option<Vec<u8>> {
        let query = query?;
        // SAFETY: the object is alive, and `fetch` passes room for as many bytes as it says.
        fetch(|capacity, value, size| unsafe { query(self.0, name, capacity, value, size) })
    }

    pub fn list<T: Pod>(self, query: Query, name: cl_uint) -> Vec<T> {
        let bytes = self.bytes(query, name).unwrap_or_default();
        bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn text(self, query: Query, name: cl_uint) -> String {
        text(&self.bytes(query, name).unwrap_or_default())
    }
}

/// Asks for the size of an answer, and then for the answer.
pub(crate) fn fetch(ask: impl Fn(usize, Any, *mut usize) -> cl_int) -> Option<Vec<u8>> {
    let mut size = 0;
    (ask(0, null_mut(), &mut size) == CL_SUCCESS).then_some(())?;
    let mut bytes = vec![0u8; size];
    (size == 0 || ask(size, bytes.as_mut_ptr().cast(), null_mut()) == CL_SUCCESS).then_some(bytes)
}

/// The text before the first zero.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into()
}

type Release = Option<unsafe extern "C" fn(Any) -> cl_int>;

/// Our own reference to an object.
pub(crate) struct Owned {
    handle: Handle,
    release: Release,
    /// Its context, and how much it has added to the count of that.
    in_context: Option<(Handle, cl_uint)>,
}

/// For each context, how much of its reference count is due to objects of ours.
static HIDDEN: Mutex<Vec<(Handle, cl_uint)>> = Mutex::new(Vec::new());

pub(crate) fn hidden_references(context: Handle) -> cl_uint {
    lock(&HIDDEN).iter().filter(|known| known.0 == context).map(|known| known.1).sum()
}

impl Owned {
    /// # Safety
    /// The caller gives up a reference to `raw`, and `release` is the function that drops one.
    pub unsafe fn new(raw: Any, release: Release) -> Self {
        Self { handle: Handle(raw), release, in_context: None }
    }

    /// Makes an object that is not to show in the count of its context, as it would on some drivers.
    pub fn hidden(context: Handle, make: impl FnOnce() -> Result<Self>) -> Result<Self> {
        let count = || context.get::<cl_uint>(functions().clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT);
        let (before, mut made) = (count(), make()?);
        made.in_context = Some((context, count().saturating_sub(before))).filter(|added| added.1 > 0);
        lock(&HIDDEN).extend(made.in_context);
        Ok(made)
    }

    /// A further reference to an event.
    pub fn retain_event(event: Handle) -> Result<Self> {
        // SAFETY: the event is alive.
        unsafe { call!(clRetainEvent(event.0)).map(|()| Self::new(event.0, functions().clReleaseEvent)) }
    }
}

impl std::ops::Deref for Owned {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(added) = self.in_context {
            let mut hidden = lock(&HIDDEN);
            hidden.iter().rposition(|known| *known == added).map(|position| hidden.swap_remove(position));
        }
        // SAFETY: the reference is ours. A failure only leaks the object.
        self.release.map(|release| unsafe { release(self.handle.0) });
    }
}

/// Locks a mutex whose data is always consistent.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
