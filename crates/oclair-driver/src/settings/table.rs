//! The list of options.

use std::num::NonZeroUsize;

use oclair_debug::Frontend;
use oclair_sim::{NdRange, Options};

use super::Topic::{Build, Device, Host, Launch, Report, Tool};
use super::{Apply, Setting, Settings, Topic, Value};

/// Every option, in the order in which they are applied and listed.
pub static TABLE: &[Setting] = &[
    option(Build, "build-options", "OPTIONS", |s, v| set(&mut s.build_options, v.build_options()))
        .help("Add these options to every build")
        .oclgrind(),
    option(Launch, "checks", "LIST", |s, v| set(&mut s.launch.checks, v.checks()))
        .help("Run only these checkers: memory,races,barriers,uninitialized [default: all]"),
    switch(Launch, "data-races", |s, v| set(&mut s.launch.checks.races, v.switch())).oclgrind(),
    switch(Launch, "uninitialized", |s, v| set(&mut s.launch.checks.uninitialized, v.switch())).oclgrind(),
    switch(Launch, "uniform-writes", |s, v| set(&mut s.launch.uniform_writes, v.switch()))
        .help("Count unordered writes of one value as a race")
        .oclgrind(),
    option(Launch, "timeout", "TIME", |s, v| set(&mut s.launch.timeout, v.time_limit()))
        .help("Stop and report a launch that takes longer (seconds, or 200ms, 2min)"),
    option(Launch, "num-threads", "N", |s, v| {
        set(&mut s.launch.threads, v.number(NonZeroUsize::MIN..=NonZeroUsize::MIN.saturating_add(4095)))
    })
    .help("Run kernels on N threads [default: one for each core]")
    .oclgrind(),
    switch(Launch, "quick", |s, v| set(&mut s.launch.quick, v.switch()))
        .help("Run only the first and the last work-group of each launch")
        .short('q')
        .oclgrind(),
    option(Launch, "sub-group-size", "N", |s, v| {
        set(&mut s.launch.sub_group_size, v.power_of_two(Options::MAX_SUB_GROUP_SIZE))
    })
    .help("Work-items in a sub-group [default: 32]"),
    switch(Launch, "interactive", |s, v| {
        set(&mut s.debugger, v.switch().map(|is_on| is_on.then_some(Frontend::Console)))
    })
    .help("Run kernels under the debugger")
    .short('i')
    .oclgrind(),
    option(Launch, "debug-adapter", "ADDRESS", |s, v| set(&mut s.debugger, v.adapter().map(Some))),
    option(Launch, "engine", "NAME", |s, v| set(&mut s.launch.engine, v.engine())),
    switch(Host, "check-api", |s, v| set(&mut s.check_api, v.switch()))
        .help("Report each API call that fails, and why")
        .oclgrind(),
    switch(Host, "leaks", |s, v| set(&mut s.leaks, v.switch()))
        .help("Report objects that are never released"),
    option(Host, "capture", "DIR", |s, v| set(&mut s.capture.folder, v.path()))
        .help("Save the first launch that has a finding, for `oclair sim` to replay"),
    option(Host, "capture-kernel", "NAME", |s, v| set(&mut s.capture.kernel, v.name().map(Some)))
        .help("Make --capture save the first launch of this kernel instead"),
    option(Device, "devices", "N", |s, v| set(&mut s.devices, v.number(1..=64)))
        .help("Offer N devices [default: 1]"),
    option(Device, "compute-units", "N", |s, v| {
        set(&mut s.limits.compute_units, v.number(1..=u32::MAX).map(Some))
    })
    .help("Report N compute units [default: the number of threads]")
    .oclgrind(),
    option(Device, "global-mem-size", "BYTES", |s, v| set(&mut s.limits.global_memory, v.bytes()))
        .help("Size of global memory [default: 4G]")
        .oclgrind(),
    option(Device, "constant-mem-size", "BYTES", |s, v| set(&mut s.limits.constant_memory, v.bytes()))
        .help("Size of the largest constant buffer [default: 64M]")
        .oclgrind(),
    option(Device, "local-mem-size", "BYTES", |s, v| set(&mut s.limits.local_memory, v.bytes()))
        .help("Size of local memory [default: 64K]")
        .oclgrind(),
    option(Device, "max-wgsize", "N", |s, v| {
        set(&mut s.limits.work_group_size, v.number(1..=NdRange::MAX_GROUP_SIZE))
    })
    .help("Work-items in the largest work-group [default: 1024]")
    .oclgrind(),
    option(Report, "log", "FILE", |s, v| set(&mut s.reports.log, v.path()))
        .help("Write the text of findings to FILE, not to standard error")
        .oclgrind(),
    option(Report, "report", "FILE", |s, v| set(&mut s.reports.json_lines, v.path()))
        .help("Also write findings as JSON Lines (%p in a file name is the process id)"),
    option(Report, "sarif", "FILE", |s, v| set(&mut s.reports.sarif, v.path()))
        .help("Also write findings as SARIF 2.1.0"),
    option(Report, "suppressions", "FILE", |s, v| set(&mut s.reports.suppressions, v.suppressions()))
        .help("Leave out the findings that FILE lists"),
    option(Report, "max-errors", "N", |s, v| set(&mut s.reports.max_errors, v.number(0..=usize::MAX)))
        .help("Report at most N distinct findings [default: 1000]")
        .oclgrind(),
    option(Report, "journal", "FILE", |s, v| set(&mut s.reports.journal, v.path())),
    switch(Tool, "inst-counts", |s, v| set(&mut s.tools.histogram, v.switch()))
        .help("Print how often each operation ran, after each launch")
        .oclgrind(),
    switch(Tool, "profile", |s, v| set(&mut s.tools.table, v.switch()))
        .help("Print each line's operations, traffic, coalescing, bank conflicts and lane use"),
    option(Tool, "profile-json", "FILE", |s, v| set(&mut s.tools.json, v.path()))
        .help("Write the profile as JSON"),
    option(Tool, "profile-html", "FILE", |s, v| set(&mut s.tools.html, v.path()))
        .help("Write the profile as a page, with the source as a heat map"),
    option(Tool, "warp-size", "N", |s, v| {
        set(&mut s.tools.warp_size, v.power_of_two(Options::MAX_SUB_GROUP_SIZE))
    })
    .help("Work-items in a warp of the profile's model [default: 32]"),
    option(Tool, "coverage", "FILE", |s, v| set(&mut s.tools.coverage, v.path()))
        .help("Write line and branch coverage in lcov's format"),
    option(Tool, "plugins", "LIBRARIES", |s, v| set(&mut s.tools.plugins, v.libraries()))
        .help("Load these shared libraries, separated as in PATH")
        .oclgrind(),
    // These steer Oclgrind's use of LLVM, and mean nothing here.
    switch(Build, "disable-pch", ignored).oclgrind(),
    option(Build, "pch-dir", "DIR", ignored).oclgrind(),
    switch(Build, "dump-spir", ignored).oclgrind(),
];

fn set<T>(field: &mut T, value: Result<T, String>) -> Result<(), String> {
    *field = value?;
    Ok(())
}

fn ignored(_: &mut Settings, _: Value<'_>) -> Result<(), String> {
    Ok(())
}

const fn switch(topic: Topic, name: &'static str, apply: Apply) -> Setting {
    Setting { name, short: None, value_name: None, help: None, topic, in_oclgrind: false, apply }
}

const fn option(topic: Topic, name: &'static str, value_name: &'static str, apply: Apply) -> Setting {
    Setting { value_name: Some(value_name), ..switch(topic, name, apply) }
}

impl Setting {
    const fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    const fn oclgrind(self) -> Self {
        Self { in_oclgrind: true, ..self }
    }
}
