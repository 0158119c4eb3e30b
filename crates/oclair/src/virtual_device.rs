//! The virtual device, which is driven like any other but for its `cl_oclair_findings` extension.

use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::Display;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_observe::extension::{self, CAPTURE_FINDINGS, CONFINE_KERNELS, TAKE_FINDINGS};

use crate::sys::{Api, Handle, check, missing};
use crate::{Device, DeviceKind, Error, Finding, IntoSource, Platform, Report, Result, Selector, system};

/// The driver that the `sim` feature links in.
pub(crate) fn linked() -> Option<&'static Api> {
    #[cfg(feature = "sim")]
    return Some(oclair_driver::functions());
    #[cfg(not(feature = "sim"))]
    None
}

/// A device that needs no driver, and checks kernels as it runs them. It dereferences to a [`Device`].
///
/// It finds accesses out of bounds, data races, divergent barriers and uses of uninitialised values. The next
/// call that waits, such as [`Buffer::to_vec`](crate::Buffer::to_vec) or
/// [`Queue::finish`](crate::Queue::finish), then gives [`Error::Findings`]. Each one that is opened has its
/// own findings, so tests can run side by side. Those that no call waits for are printed when the device is
/// gone or the process exits. Warnings are printed once, and give no error unless the [option](Self::set_option)
/// `deny-warnings` is set.
///
/// ```
/// # #[cfg(feature = "sim")] {
/// use oclair::{Error, VirtualDevice, args};
///
/// let device = VirtualDevice::new()?;
/// let clear = device.build("kernel void clear(global int *x) { x[get_global_id(0)] = 0; }")?.kernel("clear")?;
/// clear.launch(9, args![&mut device.buffer::<i32>(8)?])?;
///
/// let Err(Error::Findings(report)) = device.queue().finish() else { panic!("one work-item too many") };
/// assert_eq!(report.findings[0].kind, "out-of-bounds");
/// # }
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct VirtualDevice(Device);

impl VirtualDevice {
    /// Opens the virtual device, whatever `OCLAIR_DEVICE` says.
    pub fn new() -> Result<Self> {
        let wanted = Selector::Kind(DeviceKind::Virtual);
        let device = Device::open(wanted.find()?)?;
        let context = device.queue.context();
        context.extension.as_ref().ok_or_else(|| wanted.no_match())?.capture(&context.handle)?;
        // Otherwise a stray pointer could reach memory that the host has borrowed, or is about to free.
        // SAFETY: the extension gives the function this type, and the context is alive.
        check(CONFINE_KERNELS, unsafe {
            function::<extension::ConfineKernels>(context.platform, CONFINE_KERNELS)?(context.handle.raw())
        })?;
        Ok(Self(device))
    }

    /// Like [`Device::build`]. It is safe, because this device keeps a faulty kernel from the host's memory.
    pub fn build<S: IntoSource>(&self, source: S) -> Result<S::Built> {
        // SAFETY: the virtual device keeps each access to the launch's arguments, and a program only runs on its own device's queues.
        unsafe { self.0.build(source) }
    }

    /// Sets an option for later builds and launches, named like a flag of `oclair run`: for example `checks` to
    /// `"memory,races"`, `timeout` to `"10s"`, or the switch `uniform-writes` to `1`.
    pub fn set_option(&self, name: &str, value: impl Display) -> Result<()> {
        let refuse = || {
            let problem = "a device has no such option or value; `oclair run --help` lists them";
            Error::invalid(format!("set `{name}` to `{value}`"), problem)
        };
        let (name, value) =
            CString::new(name).ok().zip(CString::new(value.to_string()).ok()).ok_or_else(refuse)?;
        let set = self.queue.context().extension.as_ref().ok_or_else(refuse)?.set_option;
        // SAFETY: the context is alive, and the driver copies the strings.
        check("", unsafe { set(self.as_raw_context(), name.as_ptr(), value.as_ptr()) }).map_err(|_| refuse())
    }
}

impl Deref for VirtualDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.0
    }
}

/// The extension's functions, for one context.
pub(crate) struct FindingsExtension {
    set_option: extension::SetContextOption,
    capture: extension::CaptureFindings,
    take: extension::TakeFindings,
    /// An installed driver may be older than this function.
    pub add_plugin: Option<extension::AddPlugin>,
    is_capturing: AtomicBool,
}

impl FindingsExtension {
    /// Under `oclair run` the findings stay with that command, for its reports and its exit status, unless the
    /// program asks for a [`VirtualDevice`] itself.
    pub fn attach(platform: &Platform, context: &Handle) -> Result<Self> {
        // SAFETY: each field has the type that the extension gives to the function of that name.
        let functions = unsafe {
            Self {
                set_option: function(platform, extension::SET_CONTEXT_OPTION)?,
                capture: function(platform, CAPTURE_FINDINGS)?,
                take: function(platform, TAKE_FINDINGS)?,
                add_plugin: function(platform, extension::ADD_PLUGIN).ok(),
                is_capturing: AtomicBool::new(false),
            }
        };
        if !system::only_virtual_is_loaded() {
            functions.capture(context)?;
        }
        Ok(functions)
    }

    fn capture(&self, context: &Handle) -> Result<()> {
        // SAFETY: the context is alive.
        check(CAPTURE_FINDINGS, unsafe { (self.capture)(context.raw()) })?;
        self.is_capturing.store(true, Ordering::Release);
        Ok(())
    }

    /// An error with the findings so far, if there are any.
    pub fn drain(&self, context: &Handle) -> Result<()> {
        unsafe extern "C" fn receive(json: *const c_char, text: *const c_char, findings: *mut c_void) {
            // SAFETY: the driver passes two strings, and the pointer that `drain` gave it.
            let (json, text, findings) = unsafe {
                (CStr::from_ptr(json), CStr::from_ptr(text), &mut *findings.cast::<Vec<Finding>>())
            };
            findings.push(Finding::parse(json.to_bytes(), text.to_string_lossy().into()));
        }
        let mut findings = Vec::<Finding>::new();
        if self.is_capturing.load(Ordering::Acquire) {
            // SAFETY: the context is alive, and `receive` is only called before this returns.
            check(TAKE_FINDINGS, unsafe {
                (self.take)(context.raw(), Some(receive), (&raw mut findings).cast())
            })?;
        }
        if findings.is_empty() { Ok(()) } else { Err(Error::Findings(Report { findings })) }
    }
}

/// # Safety
/// `F` is the type of a pointer to the function of that name.
unsafe fn function<F>(platform: &Platform, name: &str) -> Result<F> {
    let address = platform.extension_function(name).ok_or_else(|| missing(name))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}
