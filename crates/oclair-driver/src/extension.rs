//! `cl_oclair_findings`: a client sets a context's options, and takes its findings itself.
//! [`oclair_observe::extension`] specifies it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_api::callback::Callback;
use oclair_api::process::exit;
use oclair_api::{FindingsApi, Result, ensure, error};
use oclair_observe::abi::ForeignPlugin;
use oclair_observe::extension::ReceiveFinding;
use oclair_report::{Colors, Findings, json_lines};

use crate::VirtualDriver;
use crate::context::Context;
use crate::settings::{Key, Scope};

impl FindingsApi for VirtualDriver {
    fn set_context_option(context: Arc<Context>, name: &str, value: &str) -> Result {
        let key = Key::named(name).ok_or_else(|| error!(CL_INVALID_VALUE, "there is no option `{name}`"))?;
        let is_per_context = key.spec().scope == Scope::Context;
        ensure!(
            is_per_context,
            CL_INVALID_VALUE,
            "`{name}` holds for the whole process; set {}",
            key.variable()
        );
        let setting =
            key.parse(value.as_ref()).map_err(|cause| error!(CL_INVALID_VALUE, "{name}: {cause}"))?;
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
        let findings: Findings = context
            .client_findings
            .with(|kept| kept.as_mut().map(std::mem::take))
            .ok_or_else(|| error!(CL_INVALID_OPERATION, "the context does not capture its findings"))?;
        for finding in findings.iter() {
            receive.call(&json_lines::render([finding]), &finding.render(Colors::Off));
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
}
