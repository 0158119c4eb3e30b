//! `--on`: finds the real device that the user names.

use anyhow::{Context, Result};
use oclair::{DeviceKind, Selector};
use oclair_runtime::settings::{Settings, VendorDevice};

/// Where the device of `--on` is, unless that is the virtual one.
pub fn find(settings: &Settings) -> Result<Option<VendorDevice>> {
    let Some(name) = &settings.real.device else { return Ok(None) };
    // Listing the devices starts the virtual one, which must not act on options that are meant for the run.
    Settings::ignore_environment();
    let selector = Selector::from(name.as_str());
    let info = selector.find().context("--on")?;
    if info.kind == DeviceKind::Virtual {
        anyhow::ensure!(
            selector == Selector::Kind(DeviceKind::Virtual),
            "--on: `{name}` is the virtual device, not a real one"
        );
        return Ok(None);
    }
    let is_sibling = |other: &&oclair::DeviceInfo| std::ptr::eq(other.platform, info.platform);
    let position = oclair::devices()[..info.index].iter().filter(is_sibling).count();
    // SAFETY: a loader gave us this platform.
    let found = unsafe { oclair_layer::locate(info.platform.as_raw(), position) };
    found.map(Some).with_context(|| format!("--on: cannot check kernels on {}", info.name))
}
