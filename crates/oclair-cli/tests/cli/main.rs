//! Tests of the `oclair` executable, as users run it.

#[cfg(target_os = "linux")]
mod capture;
#[cfg(target_os = "linux")]
mod cmake;
mod commands;
#[cfg(target_os = "linux")]
mod debugger;
mod devices;
#[cfg(target_os = "linux")]
mod editors;
mod like;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod places;
#[cfg(target_os = "linux")]
mod plugins;
mod profile;
mod project;
#[cfg(target_os = "linux")]
mod pytest;
#[cfg(target_os = "linux")]
mod real_device;
#[cfg(target_os = "linux")]
mod run;
mod sarif;
mod saved;
mod sim;
#[cfg(target_os = "linux")]
mod spirv;
mod support;
