//! Tests of the `oclair` executable, as users run it.

#[cfg(target_os = "linux")]
mod capture;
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
#[cfg(target_os = "linux")]
mod run;
mod sarif;
mod saved;
mod sim;
mod support;
