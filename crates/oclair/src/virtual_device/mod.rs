//! The virtual device, which is driven like any other but for its `cl_oclair_findings` extension.

mod extension;
mod options;

use std::fmt::Display;
use std::ops::Deref;

pub(crate) use extension::{FindingsExtension, note_failure};
pub use options::VirtualOptions;

use crate::sys::{Api, missing};
use crate::{Device, DeviceKind, Error, IntoSource, Result, Selector};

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
/// [`Queue::finish`](crate::Queue::finish), then gives [`Error::Findings`]. A finding goes to the thread that
/// launched its kernel, so tests can run side by side, even on one device. Warnings are printed once, and give no
/// error unless the [option](Self::set_option) `deny-warnings` is set.
///
/// # Panics
/// If a finding is left when the last object of the device is dropped, that panics, so a test that does not wait
/// still fails. If the device is never dropped, the finding is only printed, as the process exits.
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
        Self::checking(Device::open(Selector::Kind(DeviceKind::Virtual).find()?)?)
    }

    /// Opens a virtual device that has other limits, or that poses as another device.
    pub fn with(options: VirtualOptions) -> Result<Self> {
        Self::together(options).map(|[device]| device)
    }

    /// Opens several virtual devices so that each takes the others' buffers and events, as
    /// [`Device::open_together`] does. They share their findings and their [options](Self::set_option).
    ///
    /// ```
    /// # #[cfg(feature = "sim")] {
    /// let [first, second] = oclair::VirtualDevice::together(oclair::VirtualOptions::new())?;
    /// let buffer = first.buffer_from(&[1, 2])?;
    /// assert_eq!(buffer.on(second.queue()).to_vec()?, [1, 2]);
    /// # }
    /// # oclair::Result::<()>::Ok(())
    /// ```
    pub fn together<const N: usize>(options: VirtualOptions) -> Result<[Self; N]> {
        let devices =
            Device::open_together(&options.devices(Selector::Kind(DeviceKind::Virtual).find()?, N)?)?;
        Self::checking(devices[0].clone())?;
        Ok(std::array::from_fn(|index| Self(devices[index].clone())))
    }

    /// Sets up the context of a device.
    fn checking(device: Device) -> Result<Self> {
        let this = Self(device);
        let (extension, context) = (this.extension()?, &this.queue.context().handle);
        extension.capture(context)?;
        extension.confine(context)?;
        Ok(this)
    }

    fn extension(&self) -> Result<&FindingsExtension> {
        self.queue.context().extension.as_ref().ok_or_else(|| missing(oclair_observe::extension::NAME))
    }

    /// Like [`Device::build`]. It is safe, because this device keeps a faulty kernel from the host's memory.
    pub fn build<S: IntoSource>(&self, source: S) -> Result<S::Built> {
        // SAFETY: the virtual device keeps each access to the launch's arguments, and a program only runs on its own device's queues.
        unsafe { self.0.build(source) }
    }

    /// Sets an option for later builds and launches, named like a flag of `oclair run`: for example `checks` to
    /// `"memory,races"`, `timeout` to `"10s"`, or the switch `uniform-writes` to `1`. The device's sizes are chosen
    /// when it is opened, by [`with`](Self::with).
    pub fn set_option(&self, name: &str, value: impl Display) -> Result<()> {
        let outcome = self.extension()?.set_option(&self.queue.context().handle, name, &value.to_string());
        outcome.map_err(|problem| Error::invalid(format!("set `{name}` to `{value}`"), problem))
    }
}

impl Deref for VirtualDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.0
    }
}
