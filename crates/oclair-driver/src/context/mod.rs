//! Contexts. Each has its own settings, and decides where its findings go.

mod allocations;
mod fine_grained;
mod quarantine;
mod report;
mod reservations;
mod waiting;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use oclair_api::callback::{Callback, ContextFn, Destructors, ObjectFn};
use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::process::Locked;
use oclair_api::{
    Answer, ContextApi, Driver, Error, PlatformApi, Properties, RawHandle, Result, ensure, error,
};
use oclair_device::Description;
use oclair_report::Findings;
use opencl_sys::*;

use self::allocations::Allocations;
use self::fine_grained::DeviceCopies;
use self::quarantine::Quarantine;
pub(crate) use self::report::report_failure;
pub(crate) use self::reservations::Reservation;
use self::waiting::Watch;
use crate::VirtualDriver;
use crate::direct3d;
use crate::opengl::{self, ShareGroup};
use crate::output;
use crate::platform::{self, Device, Platform};
use crate::plugins;
use crate::region::Region;
use crate::schedule::{Hazards, Outstanding, Scheduler, callback_thread};
use crate::settings::Settings;

pub(crate) struct Context {
    handle: Handle,
    pub platform: &'static Platform,
    pub devices: Vec<&'static Device>,
    pub scheduler: Scheduler,
    hazards: Hazards,
    watches: Locked<Vec<Watch>>,
    pub allocations: Allocations,
    pub quarantine: Quarantine,
    pub device_copies: DeviceCopies,
    /// The launches that may use any allocation of some kind of USM.
    pub indirect_users: Locked<Outstanding>,
    pub share_group: Option<ShareGroup>,
    pub direct3d: Option<direct3d::Device>,
    properties: Properties<cl_context_properties>,
    callback: Option<Callback<ContextFn>>,
    destructors: Destructors,
    pub settings: Locked<Arc<Settings>>,
    /// The findings that the client has not taken yet, if it has asked to get them itself, by the tag of
    /// their launch.
    pub client_findings: Locked<Option<BTreeMap<Option<u64>, Findings>>>,
    /// Whether kernels reach only their arguments and their program's variables.
    pub is_confined: AtomicBool,
    /// Whether a memory object has had a destructor callback, which the host may wait for instead of a command.
    pub has_memory_destructors: AtomicBool,
}

impl Object for Context {
    fn kind() -> Kind {
        Kind::Context
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self
    }

    fn released(&self) {
        callback_thread::hurry();
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.destructors.is_empty() {
            self.report(crate::host_memory::complete_all(self.scheduler.context));
        }
        self.report_remaining();
        self.destructors.run(self.handle.raw());
    }
}

impl Context {
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.with(|settings| settings.clone())
    }

    /// What each of its devices is like.
    pub fn description(&self) -> &'static Description {
        &self.devices[0].settings.device
    }

    /// Checks that `what`, which belongs to `other`, may be used here.
    pub fn check_owns(&self, other: &Context, what: &str) -> Result {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{what} belongs to another context");
        Ok(())
    }

    /// The device behind a handle, which must be one of its own.
    pub fn device(&self, raw: RawHandle) -> Result<&'static Device> {
        let device = self.platform.device(raw)?;
        ensure!(self.devices.contains(&device), CL_INVALID_DEVICE, "the device is not one of the context's");
        Ok(device)
    }

    /// Some of its devices, at least one.
    pub fn select(&self, devices: &[RawHandle]) -> Result<Vec<&'static Device>> {
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "there are no devices");
        devices.iter().map(|&device| self.device(device)).collect()
    }

    /// Sends the observers an event for something that the host does with all of a buffer.
    pub fn emit(&self, kind: oclair_observe::Kind, buffer: &oclair_sim::Buffer, flags: u32) {
        self.settings().launch.observers.notify_host_event(kind, buffer.address(), buffer.size(), flags);
    }

    /// The same for each row of a region.
    pub fn emit_rows(
        &self,
        kind: oclair_observe::Kind,
        buffer: &oclair_sim::Buffer,
        region: Region,
        flags: u32,
    ) {
        let observers = &self.settings().launch.observers;
        if observers.want(kind) {
            let start = buffer.address();
            region
                .rows()
                .for_each(|row| observers.notify_host_event(kind, start + row as u64, region.width, flags));
        }
    }
}

pub(crate) fn check_properties(properties: &Properties<cl_context_properties>) -> Result {
    ensure!(!properties.repeats_a_name(), CL_INVALID_PROPERTY, "a property is given twice");
    for (name, value) in properties.pairs() {
        match name {
            CL_CONTEXT_PLATFORM => VirtualDriver::check_platform(RawHandle::from_address(value as usize))?,
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ if opengl::is_property(name)
                && VirtualDriver::missing_feature("clCreateFromGLBuffer").is_none() => {}
            _ if name == cl_d3d11::CL_CONTEXT_D3D11_DEVICE_KHR as isize
                && VirtualDriver::missing_feature("clCreateFromD3D11BufferKHR").is_none() => {}
            _ => return Err(error!(CL_INVALID_PROPERTY, "the property {name:#x} cannot be {value:#x}")),
        }
    }
    Ok(())
}

impl ContextApi for VirtualDriver {
    fn create_context(
        properties: Properties<cl_context_properties>,
        devices: &[RawHandle],
        callback: Option<Callback<ContextFn>>,
    ) -> Result<Arc<Context>> {
        check_properties(&properties)?;
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "there are no devices");
        let mut distinct = Vec::<&Device>::new();
        for &device in devices {
            let device = Self::platform().device(device)?;
            distinct.extend((!distinct.contains(&device)).then_some(device));
        }
        let mut settings = distinct[0].settings.clone();
        let are_alike = distinct.iter().all(|device| device.settings.device == settings.device);
        ensure!(are_alike, CL_INVALID_DEVICE, "the devices were made with different options");
        settings.launch.observers = plugins::start(&settings.tools.plugins).map_err(|cause| {
            output::warn(&cause);
            error!(CL_OUT_OF_RESOURCES, "{cause}")
        })?;
        Ok(Arc::new(Context {
            handle: Handle::new(),
            platform: Self::platform(),
            devices: distinct,
            scheduler: Scheduler::new(),
            hazards: Hazards::default(),
            watches: Locked::default(),
            allocations: Allocations::default(),
            quarantine: Quarantine::default(),
            device_copies: DeviceCopies::default(),
            indirect_users: Locked::default(),
            share_group: ShareGroup::from_properties(&properties)?,
            direct3d: direct3d::Device::from_properties(&properties)?,
            properties,
            callback,
            destructors: Destructors::default(),
            settings: Locked::new(Arc::new(settings)),
            client_findings: Locked::new(None),
            is_confined: AtomicBool::new(false),
            has_memory_destructors: AtomicBool::new(false),
        }))
    }

    fn create_context_from_type(
        properties: Properties<cl_context_properties>,
        wanted: cl_device_type,
        callback: Option<Callback<ContextFn>>,
    ) -> Result<Arc<Context>> {
        check_properties(&properties)?;
        let devices: Vec<_> = Self::platform().devices_of_type(wanted)?.iter().map(Device::raw).collect();
        Self::create_context(properties, &devices, callback)
    }

    fn context_info(context: Arc<Context>, name: cl_context_info, answer: Answer) -> Result {
        match name {
            CL_CONTEXT_REFERENCE_COUNT => answer.uint(context.handle.references()),
            CL_CONTEXT_NUM_DEVICES => answer.uint(context.devices.len() as cl_uint),
            CL_CONTEXT_DEVICES => answer.list(&platform::handles(&context.devices)),
            CL_CONTEXT_PROPERTIES => answer.list(context.properties.as_given()),
            cl_d3d11::CL_CONTEXT_D3D11_PREFER_SHARED_RESOURCES_KHR if context.direct3d.is_some() => {
                answer.boolean(false)
            }
            _ => answer.unknown(name),
        }
    }

    fn set_context_destructor(context: Arc<Context>, callback: Callback<ObjectFn>) -> Result {
        context.destructors.add(callback);
        Ok(())
    }

    fn report_failure(context: Option<Arc<Context>>, message: &str, error: &Error) {
        report_failure(context.as_deref(), message, error);
    }
}
