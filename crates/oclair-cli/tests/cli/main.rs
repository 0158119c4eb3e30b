//! Tests of the `oclair` executable, as users run it.

mod commands;
mod defects;
#[cfg(target_os = "linux")]
mod plugins;
mod profile;
#[cfg(target_os = "linux")]
mod run;
mod sim;
mod support;
