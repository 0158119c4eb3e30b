//! Contexts. Each has its own settings, and decides where what goes wrong in it is told.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use oclair_report::{Finding, Findings};
use opencl_sys::*;

use crate::api::Answer;
use crate::api::callback::{Callback, ContextFn, Destructors, ObjectFn};
use crate::api::client::Properties;
use crate::device::{self, Device};
use crate::error::Result;
use crate::handle::{self, Handle, Kind, Object};
use crate::memory::svm::Allocations;
use crate::platform::Platform;
use crate::plugins;
use crate::reporter::{self, Reporter};
use crate::schedule::{Hazards, Schedule};
use crate::settings::Settings;
use crate::shared::Shared;

pub(crate) struct Context {
    handle: Handle,
    pub devices: Vec<&'static Device>,
    pub schedule: Schedule,
    pub hazards: Hazards,
    pub allocations: Allocations,
    properties: Properties<cl_context_properties>,
    callback: Option<Callback<ContextFn>>,
    destructors: Destructors,
    pub settings: Shared<Arc<Settings>>,
    /// The findings that the client has not taken yet, if it has asked to get them itself.
    pub captured: Shared<Option<Findings>>,
    /// Whether kernels reach only their arguments and their program's variables.
    pub is_confined: AtomicBool,
}

impl Object for Context {
    fn kind() -> Kind {
        Kind::Context
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<Context> {
        self
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.report_leftovers();
        self.destructors.run(self.handle.raw());
    }
}

impl Context {
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.with(|settings| settings.clone())
    }

    /// Checks that `what`, which belongs to `other`, may be used here.
    pub fn owns(&self, other: &Context, what: &str) -> Result {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{what} belongs to another context");
        Ok(())
    }

    /// Some of its devices, at least one.
    pub fn select(&self, devices: &[cl_device_id]) -> Result<Vec<&'static Device>> {
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "there are no devices");
        devices.iter().map(|&device| Device::among(&self.devices, device, "context")).collect()
    }

    pub fn report(&self, mut findings: Vec<Finding>) {
        if findings.is_empty() {
            return;
        }
        let settings = self.settings();
        findings.retain(|finding| !settings.reports.suppressions.cover(finding));
        findings.iter().for_each(|finding| settings.launch.observers.notify_finding(finding));
        self.captured.with(|captured| {
            if let Some(captured) = captured {
                captured.extend(findings.drain(..));
            }
        });
        Reporter::global().report(&findings);
    }

    /// Reports the findings that the client can no longer wait for or take.
    pub fn report_leftovers(&self) {
        self.settle();
        let untaken = self.captured.with(|captured| captured.as_mut().map(std::mem::take));
        Reporter::global().report(&untaken.unwrap_or_default().into_vec());
    }

    /// Tells the observers of something that the host does with all of a buffer.
    pub fn tell(&self, kind: oclair_observe::Kind, buffer: &oclair_sim::Buffer, flags: u32) {
        self.settings().launch.observers.notify_host_event(kind, buffer.address(), buffer.size(), flags);
    }

    /// Tells the client's callback why something failed.
    pub fn notify(&self, message: &str) {
        if let Some(callback) = &self.callback {
            callback.call(message);
        }
    }

    /// Tells the user of a failure that is the device's doing, and that a bare status would leave a riddle.
    pub fn warn(&self, message: &str) {
        if self.captured.with(|captured| captured.is_none()) {
            reporter::warn(message);
        }
    }
}

pub(crate) fn create(
    properties: Properties<cl_context_properties>,
    devices: &[cl_device_id],
    callback: Option<Callback<ContextFn>>,
) -> Result<cl_context> {
    check_properties(&properties)?;
    ensure!(!devices.is_empty(), CL_INVALID_VALUE, "there are no devices");
    let mut distinct = Vec::new();
    for &device in devices {
        let device = Device::behind(device)?;
        distinct.extend((!distinct.contains(&device)).then_some(device));
    }
    let mut settings = Settings::global().clone();
    settings.launch.observers = plugins::start(&settings.tools.plugins).map_err(|cause| {
        reporter::warn(&cause);
        error!(CL_OUT_OF_RESOURCES, "{cause}")
    })?;
    Ok(handle::publish::<Context>(Context {
        handle: Handle::new(),
        devices: distinct,
        schedule: Schedule::default(),
        hazards: Hazards::default(),
        allocations: Allocations::default(),
        properties,
        callback,
        destructors: Destructors::default(),
        settings: Shared::new(Arc::new(settings)),
        captured: Shared::new(None),
        is_confined: AtomicBool::new(false),
    }))
}

pub(crate) fn create_from_type(
    properties: Properties<cl_context_properties>,
    wanted: cl_device_type,
    callback: Option<Callback<ContextFn>>,
) -> Result<cl_context> {
    check_properties(&properties)?;
    let devices: Vec<_> = Platform::get().devices_of_type(wanted)?.iter().map(Device::raw).collect();
    create(properties, &devices, callback)
}

fn check_properties(properties: &Properties<cl_context_properties>) -> Result {
    ensure!(!properties.repeats_a_name(), CL_INVALID_PROPERTY, "a property is given twice");
    for (name, value) in properties.pairs() {
        match name {
            CL_CONTEXT_PLATFORM => drop(Platform::exactly(std::ptr::without_provenance_mut(value as usize))?),
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ => return Err(error!(CL_INVALID_PROPERTY, "the property {name:#x} cannot be {value:#x}")),
        }
    }
    Ok(())
}

pub(crate) fn set_destructor(context: Arc<Context>, callback: Callback<ObjectFn>) -> Result {
    context.destructors.add(callback);
    Ok(())
}

pub(crate) fn info(context: Arc<Context>, name: cl_context_info, answer: Answer) -> Result {
    match name {
        CL_CONTEXT_REFERENCE_COUNT => answer.uint(context.handle.references()),
        CL_CONTEXT_NUM_DEVICES => answer.uint(context.devices.len() as cl_uint),
        CL_CONTEXT_DEVICES => answer.list(&device::handles(&context.devices)),
        CL_CONTEXT_PROPERTIES => answer.list(context.properties.as_given()),
        _ => answer.unknown(name),
    }
}
