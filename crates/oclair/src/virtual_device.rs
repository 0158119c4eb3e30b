//! The virtual device, which is driven like any other but for its `cl_oclair_findings` extension.

use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;

use crate::observe::{ADD_PLUGIN, AddPlugin};
use crate::sys::{Api, Handle, RawHandle, check, missing};
use crate::{Device, DeviceKind, Error, IntoSource, Platform, Result, Selector, system};

pub(crate) const EXTENSION: &str = "cl_oclair_findings";

/// The driver that the `sim` feature links in.
pub(crate) fn linked() -> Option<&'static Api> {
    #[cfg(feature = "sim")]
    return Some(oclair_driver::functions());
    #[cfg(not(feature = "sim"))]
    None
}

/// A device that needs no driver, and checks kernels as it runs them. It dereferences to a [`Device`].
///
/// It finds accesses out of bounds, data races, divergent barriers and uses of unset values. The next call that
/// waits, such as [`Buffer::to_vec`](crate::Buffer::to_vec) or [`Queue::finish`](crate::Queue::finish), then
/// gives [`Error::Findings`]. Each one that is opened has its own findings, so tests can run side by side.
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
        context.checker.as_ref().ok_or_else(|| wanted.no_match())?.capture(&context.handle)?;
        Ok(Self(device))
    }

    /// Like [`Device::build`]. It is safe, because this device keeps a faulty kernel from the host's memory.
    pub fn build<S: IntoSource>(&self, source: S) -> Result<S::Built> {
        // SAFETY: the virtual device checks every access, and a program only runs on its own device's queues.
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
        let set = self.queue.context().checker.as_ref().ok_or_else(refuse)?.set_option;
        // SAFETY: the context is alive, and the driver copies the strings.
        check("", unsafe { set(self.as_raw(), name.as_ptr(), value.as_ptr()) }).map_err(|_| refuse())
    }
}

impl Deref for VirtualDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.0
    }
}

/// What the virtual device has found since the last call that waited. It displays with the source lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// At least one.
    pub findings: Vec<Finding>,
}

/// A defect. Repeats at one place are one finding. It displays with its source lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind as reports spell it, such as `out-of-bounds`, `data-race` or `uninitialized`.
    pub kind: String,
    /// One line that says what happened.
    pub message: String,
    /// The kernel's name.
    pub kernel: String,
    /// How many times it happened.
    pub count: u64,
    /// Where it happened, the main place first.
    pub locations: Vec<Location>,
    /// The global id of the lowest work-item that it happened to.
    pub work_item: Option<[u64; 3]>,
    #[serde(skip)]
    text: String,
}

/// A place in a kernel's source.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The file's name. For source inside `kernels!` it is the Rust file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.findings.iter().map(|finding| &*finding.text).collect::<Vec<_>>().join("\n\n"))
    }
}

type Receive = unsafe extern "C" fn(json: *const c_char, text: *const c_char, findings: *mut c_void);

/// The extension's functions, for one context.
pub(crate) struct Checker {
    set_option: unsafe extern "C" fn(RawHandle, *const c_char, *const c_char) -> i32,
    capture: unsafe extern "C" fn(RawHandle) -> i32,
    take: unsafe extern "C" fn(RawHandle, Receive, *mut c_void) -> i32,
    /// An installed driver may be older than this function.
    pub add_plugin: Option<AddPlugin>,
    is_capturing: AtomicBool,
}

impl Checker {
    /// Under `oclair run` the findings stay with that command, for its reports and its exit status, unless the
    /// program asks for a [`VirtualDevice`] itself.
    pub fn attach(platform: &Platform, context: &Handle) -> Result<Self> {
        // SAFETY: each field has the type that the extension gives to the function of that name.
        let checker = unsafe {
            Self {
                set_option: function(platform, "clSetContextOptionOCLAIR")?,
                capture: function(platform, "clCaptureFindingsOCLAIR")?,
                take: function(platform, "clTakeFindingsOCLAIR")?,
                add_plugin: function(platform, ADD_PLUGIN).ok(),
                is_capturing: AtomicBool::new(false),
            }
        };
        if !system::only_virtual_is_loaded() {
            checker.capture(context)?;
        }
        Ok(checker)
    }

    fn capture(&self, context: &Handle) -> Result<()> {
        // SAFETY: the context is alive.
        check("clCaptureFindingsOCLAIR", unsafe { (self.capture)(context.raw()) })?;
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
            // A driver of another version may send other fields; its text still shows the finding.
            let fields = serde_json::from_slice(json.to_bytes()).unwrap_or_default();
            findings.push(Finding { text: text.to_string_lossy().into(), ..fields });
        }
        let mut findings = Vec::<Finding>::new();
        if self.is_capturing.load(Ordering::Acquire) {
            // SAFETY: the context is alive, and `receive` is only called before this returns.
            check("clTakeFindingsOCLAIR", unsafe {
                (self.take)(context.raw(), receive, (&raw mut findings).cast())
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
