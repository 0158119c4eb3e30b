//! `cl_oclair_findings`: a client sets a context's options, and takes its findings itself.
//! [`oclair_observe::extension`] specifies it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_api::callback::Callback;
use oclair_api::process::exit;
use oclair_api::{FindingsApi, RawHandle, Result, ensure, error};
use oclair_observe::abi::ForeignPlugin;
use oclair_observe::extension::ReceiveFinding;
use oclair_report::{Colors, json_lines};

use crate::VirtualDriver;
use crate::context::Context;
use crate::kernel::{Kernel, Launcher};
use crate::settings::{Key, Scope, Setting, Settings};

/// An option of a context or, if `is_new_device`, of a device too.
fn parse(name: &str, value: &str, is_new_device: bool) -> Result<Setting> {
    let key = Key::named(name).ok_or_else(|| error!(CL_INVALID_VALUE, "there is no option `{name}`"))?;
    let variable = key.variable();
    match key.spec().scope {
        Scope::Context => {}
        Scope::Device => ensure!(
            is_new_device,
            CL_INVALID_VALUE,
            "`{name}` cannot change once a device exists; set {variable}, or in Rust use `VirtualDevice::with`"
        ),
        Scope::Process => {
            return Err(error!(CL_INVALID_VALUE, "`{name}` holds for the whole process; set {variable}"));
        }
    }
    key.parse(value.as_ref()).map_err(|cause| error!(CL_INVALID_VALUE, "{name}: {cause}"))
}

impl FindingsApi for VirtualDriver {
    fn set_context_option(context: Arc<Context>, name: &str, value: &str) -> Result {
        let setting = parse(name, value, false)?;
        context.settings.with(|settings| Arc::make_mut(settings).set(setting));
        Ok(())
    }

    fn capture_findings(context: Arc<Context>) -> Result {
        context.client_findings.with(|kept| _ = kept.get_or_insert_default());
        exit::enable_handlers();
        Ok(())
    }

    fn take_findings(context: Arc<Context>, receive: Callback<ReceiveFinding>) -> Result {
        context.scheduler.release_held();
        context.report_deferred();
        let findings = context
            .client_findings
            .with(|kept| kept.as_mut().map(std::mem::take))
            .ok_or_else(|| error!(CL_INVALID_OPERATION, "the context does not capture its findings"))?;
        for (tag, findings) in findings {
            for finding in findings.iter() {
                receive.call(&json_lines::render_with_tag(finding, tag), &finding.render(Colors::Off));
            }
        }
        Ok(())
    }

    fn confine_kernels(context: Arc<Context>) -> Result {
        context.is_confined.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn add_plugin(context: Arc<Context>, plugin: ForeignPlugin) -> Result {
        context.settings.with(|settings| Arc::make_mut(settings).launch.observers.add(plugin));
        Ok(())
    }

    fn create_device(options: &str) -> Result<RawHandle> {
        let mut given = Vec::new();
        for line in options.lines() {
            let (name, value) = line.split_once('=').unwrap_or((line, ""));
            given.push((Key::named(name), parse(name, value, true)?));
        }
        given.sort_by_key(|(key, _)| *key);
        let settings = Settings::global().with(given.into_iter().map(|(_, setting)| setting));
        Ok(Self::platform().add_device(settings).raw())
    }

    fn describe_launch(kernel: Arc<Kernel>, tag: u64, thread: Option<&str>, shared: &[u32]) -> Result {
        let launcher = Launcher { tag: Some(tag), thread: thread.map(String::from), shared: shared.into() };
        kernel.launcher.with(|known| *known = Some(launcher));
        Ok(())
    }
}
