//! The calls of `cl_oclair_findings`.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_observe::extension::{
    self, CAPTURE_FINDINGS, CONFINE_KERNELS, CREATE_DEVICE, DESCRIBE_LAUNCH, TAKE_FINDINGS,
};

use crate::findings::{ThreadTag, thread_name};
use crate::sys::{Handle, RawHandle, check, missing};
use crate::{Finding, Platform, Result, system};

thread_local!(static LAST_FAILURE: Cell<String> = const { Cell::new(String::new()) });

/// A callback that keeps the reason why a call of this thread failed.
pub(crate) unsafe extern "C" fn note_failure(
    message: *const c_char,
    _: *const c_void,
    _: usize,
    _: *mut c_void,
) {
    // SAFETY: the driver passes a string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    let reason = message.split_once("CL_INVALID_VALUE: ").map_or(&*message, |(_, reason)| reason);
    let _ = LAST_FAILURE.try_with(|last| last.set(reason.into()));
}

/// Makes a call that takes options, and gives the driver's reason if it refuses them.
fn with_reason(call: impl FnOnce() -> i32) -> Result<(), String> {
    check("", call()).map_err(|_| LAST_FAILURE.try_with(Cell::take).unwrap_or_default())
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|_| "it holds a NUL".into())
}

/// Makes a device from lines of `name=value`.
pub(super) fn create_device(platform: &Platform, options: &str) -> Result<RawHandle, String> {
    // SAFETY: the extension gives the function this type.
    let create = unsafe { function::<extension::CreateDevice>(platform, CREATE_DEVICE) };
    let (create, options, mut device) =
        (create.map_err(|error| error.to_string())?, c_string(options)?, null_mut());
    // SAFETY: the driver reads the string, and calls back, only during the call.
    with_reason(|| unsafe { create(options.as_ptr(), Some(note_failure), null_mut(), &mut device) })?;
    Ok(device)
}

/// The extension's functions, for one context.
pub(crate) struct FindingsExtension {
    set_option: extension::SetContextOption,
    capture: extension::CaptureFindings,
    take: extension::TakeFindings,
    /// An installed driver may be older than these functions.
    pub add_plugin: Option<extension::AddPlugin>,
    confine: Option<extension::ConfineKernels>,
    describe_launch: Option<extension::DescribeLaunch>,
    is_capturing: AtomicBool,
}

impl FindingsExtension {
    /// Under `oclair run` the findings stay with that command, for its reports and its exit status, unless the
    /// program asks for a [`VirtualDevice`](super::VirtualDevice) itself.
    pub fn attach(platform: &Platform, context: &Handle) -> Result<Self> {
        // SAFETY: each field has the type that the extension gives to the function of that name.
        let functions = unsafe {
            Self {
                set_option: function(platform, extension::SET_CONTEXT_OPTION)?,
                capture: function(platform, CAPTURE_FINDINGS)?,
                take: function(platform, TAKE_FINDINGS)?,
                add_plugin: function(platform, extension::ADD_PLUGIN).ok(),
                confine: function(platform, CONFINE_KERNELS).ok(),
                describe_launch: function(platform, DESCRIBE_LAUNCH).ok(),
                is_capturing: AtomicBool::new(false),
            }
        };
        if !system::only_virtual_is_loaded() {
            functions.capture(context)?;
        }
        Ok(functions)
    }

    pub(super) fn capture(&self, context: &Handle) -> Result<()> {
        // SAFETY: the context is alive.
        check(CAPTURE_FINDINGS, unsafe { (self.capture)(context.raw()) })?;
        self.is_capturing.store(true, Ordering::Release);
        Ok(())
    }

    /// Keeps kernels to their arguments. Otherwise a stray pointer could reach memory that the host has borrowed, or
    /// is about to free.
    pub fn confine(&self, context: &Handle) -> Result<()> {
        let confine = self.confine.ok_or_else(|| missing(CONFINE_KERNELS))?;
        // SAFETY: the context is alive.
        check(CONFINE_KERNELS, unsafe { confine(context.raw()) })
    }

    pub(super) fn set_option(&self, context: &Handle, name: &str, value: &str) -> Result<(), String> {
        let (name, value) = (c_string(name)?, c_string(value)?);
        // SAFETY: the context is alive, and the driver copies the strings.
        with_reason(|| unsafe { (self.set_option)(context.raw(), name.as_ptr(), value.as_ptr()) })
    }

    /// Tells the driver that this thread launches a kernel, and which of its arguments are `&`.
    pub fn describe_launch(&self, kernel: &Handle, shared: &[u32]) -> Result<()> {
        let Some(describe) = self.describe_launch else { return Ok(()) };
        let name = thread_name().and_then(|name| CString::new(name).ok());
        let name = name.as_deref().map_or(null(), CStr::as_ptr);
        // SAFETY: the kernel is alive, and the driver copies the name and the list.
        check(DESCRIBE_LAUNCH, unsafe {
            describe(kernel.raw(), ThreadTag::current().0, name, shared.len() as u32, shared.as_ptr())
        })
    }

    /// The findings so far, with the thread that launched each kernel.
    pub fn take(&self, context: &Handle) -> Result<Vec<(ThreadTag, Finding)>> {
        unsafe extern "C" fn receive(json: *const c_char, text: *const c_char, findings: *mut c_void) {
            // SAFETY: the driver passes two strings, and the pointer that `take` gave it.
            let (json, text, findings) = unsafe {
                (
                    CStr::from_ptr(json),
                    CStr::from_ptr(text),
                    &mut *findings.cast::<Vec<(ThreadTag, Finding)>>(),
                )
            };
            findings.push(Finding::parse(json.to_bytes(), text.to_string_lossy().into()));
        }
        let mut findings = Vec::<(ThreadTag, Finding)>::new();
        if self.is_capturing.load(Ordering::Acquire) {
            // SAFETY: the context is alive, and `receive` is only called before this returns.
            check(TAKE_FINDINGS, unsafe {
                (self.take)(context.raw(), Some(receive), (&raw mut findings).cast())
            })?;
        }
        Ok(findings)
    }
}

/// # Safety
/// `F` is the type of a pointer to the function of that name.
unsafe fn function<F>(platform: &Platform, name: &str) -> Result<F> {
    let address = platform.extension_function(name).ok_or_else(|| missing(name))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}
