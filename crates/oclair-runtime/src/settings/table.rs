//! The table of options.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use oclair_debug::Frontend;
use oclair_device::Description;
use oclair_launch::Options;
use oclair_report::Suppressions;
use oclair_sim::{Checks, Engine, NdRange};

use super::OnRealDevice::{Never, Works};
use super::Topic::{Build, Device, Host, Identity, Launch, RealDevice, Report, Tool};
use super::ValueKind::{Directory, File, Named, Switch};
use super::parse::Text;
use super::{Settings, Spec, VendorDevice};

const MAX_THREADS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(4095);

/// Makes [`Key`] and [`Setting`] from rows of the form `Variant: spec => field: Type = parser(arguments);`.
/// The field is one of [`Settings`], which holds the type or an `Option` of it, and the parser is a method of
/// [`Text`].
macro_rules! options {
    (
        $($key:ident: $spec:expr => $($field:ident).+: $type:ty = $parser:ident($($argument:expr),*);)*
        @ignored { $($ignored:ident: $ignored_spec:expr;)* }
    ) => {
        /// Names an option. Its [`Spec`] describes it.
        #[allow(missing_docs)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Key {
            $($key,)*
            $($ignored,)*
        }

        /// An option with a valid value.
        #[allow(missing_docs)]
        #[derive(Clone, Debug)]
        pub enum Setting {
            $($key($type),)*
            /// An option that is accepted only for Oclgrind's sake.
            Ignored,
        }

        impl Key {
            /// Every option, in the order in which they are applied and listed.
            pub const ALL: &[Self] = &[$(Self::$key,)* $(Self::$ignored,)*];

            /// How it appears to the user.
            pub fn spec(self) -> Spec {
                match self {
                    $(Self::$key => $spec,)*
                    $(Self::$ignored => $ignored_spec,)*
                }
            }

            /// Parses a value for it, such as `1` for a switch. An error says what is wrong.
            pub fn parse(self, text: &OsStr) -> Result<Setting, String> {
                match self {
                    $(Self::$key => Text(text).$parser($($argument),*).map(Setting::$key),)*
                    $(Self::$ignored => Ok(Setting::Ignored),)*
                }
            }
        }

        impl Settings {
            pub(super) fn store(&mut self, setting: Setting) {
                match setting {
                    $(Setting::$key(value) => self.$($field).+ = value.into(),)*
                    Setting::Ignored => {}
                }
            }
        }
    };
}

options! {
    Like: Spec::new(Identity, "like", Named("DEVICE"))
        .help("Pose as minimum, h100, intel-cpu, pocl, or a device in the JSON of `oclair info --all` or `clinfo`")
        => like: Arc<Description> = device();
    On: Spec::new(RealDevice, "on", Named("DEVICE"))
        .help("Run and check kernels on a real device: gpu, cpu, accelerator, an index or part of a name")
        => real.device: String = name();
    Recheck: Spec::new(RealDevice, "recheck", Named("N"))
        .help("With --on, also run each kernel's first N launches on the virtual device, with every checker")
        => real.recheck: u64 = number(0..=u64::MAX);
    VendorDevice: Spec::new(RealDevice, "vendor-device", Named("JSON")).internal()
        => real.found: VendorDevice = json();
    BuildOptions: Spec::new(Build, "build-options", Named("OPTIONS")).oclgrind()
        .help("Add these options to every build")
        => build_options: String = build_options();
    Checks: Spec::new(Launch, "checks", Named("LIST")).on_real_device(Works)
        .help("Run only these checkers: memory,races,barriers,uninitialized,arithmetic,host [default: all]")
        => launch.checks: Checks = checks();
    DataRaces: Spec::new(Launch, "data-races", Switch).oclgrind()
        => launch.checks.races: bool = switch();
    Uninitialized: Spec::new(Launch, "uninitialized", Switch).oclgrind()
        => launch.checks.uninitialized: bool = switch();
    CheckNan: Spec::new(Launch, "check-nan", Switch).on_real_device(Works)
        .help("Also report where a NaN or an infinity is first made from finite values")
        => launch.checks.nan: bool = switch();
    UniformWrites: Spec::new(Launch, "uniform-writes", Switch).oclgrind()
        .help("Count unordered writes of one value as a race")
        => launch.uniform_writes: bool = switch();
    AssumeLockstep: Spec::new(Launch, "assume-lockstep", Switch)
        .help("Accept races between the work-items of one sub-group")
        => launch.assume_lockstep: bool = switch();
    Seed: Spec::new(Launch, "seed", Named("N"))
        .help("Pick another schedule, where atomics decide who does what [default: 0]")
        => launch.seed: u64 = number(0..=u64::MAX);
    Explore: Spec::new(Launch, "explore", Named("N"))
        .help("Run each such launch under N schedules, from the same memory [default: 1]")
        => launch.explore: NonZeroUsize = number(NonZeroUsize::MIN..=NonZeroUsize::MAX);
    Timeout: Spec::new(Launch, "timeout", Named("TIME"))
        .help("Stop and report a launch that takes longer (seconds, or 200ms, 2min)")
        => launch.timeout: Option<Duration> = time_limit();
    NumThreads: Spec::new(Launch, "num-threads", Named("N")).oclgrind()
        .help("Run kernels on N threads [default: one for each core]")
        => launch.threads: NonZeroUsize = number(NonZeroUsize::MIN..=MAX_THREADS);
    Quick: Spec::new(Launch, "quick", Switch).short('q').oclgrind()
        .help("Run only the first and the last work-group of each launch")
        => launch.quick: bool = switch();
    SubGroupSize: Spec::new(Launch, "sub-group-size", Named("N"))
        .help("Work-items in a sub-group [default: 32]")
        => launch.sub_group_size: u32 = power_of_two(Options::MAX_SUB_GROUP_SIZE);
    Interactive: Spec::new(Launch, "interactive", Switch).short('i').oclgrind().on_real_device(Never)
        .help("Run kernels under the debugger")
        => debugger: Option<Frontend> = console();
    DebugAdapter: Spec::new(Launch, "debug-adapter", Named("ADDRESS")).internal().on_real_device(Never)
        => debugger: Frontend = adapter();
    Engine: Spec::new(Launch, "engine", Named("NAME"))
        => launch.engine: Engine = engine();
    CheckApi: Spec::new(Host, "check-api", Switch).oclgrind().per_context()
        .help("Report each API call that fails, and why")
        => check_api: bool = switch();
    Leaks: Spec::new(Host, "leaks", Switch)
        .help("Report objects that are never released")
        => leaks: bool = switch();
    Summary: Spec::new(Host, "summary", Switch).on_real_device(Works)
        .help("List the kernels that were built and launched, with the time that they took")
        => summary: bool = switch();
    Capture: Spec::new(Host, "capture", Directory).on_real_device(Works)
        .help("Save the first launch that has an error, for `oclair sim` to replay")
        => capture.folder: PathBuf = path();
    CaptureKernel: Spec::new(Host, "capture-kernel", Named("NAME")).on_real_device(Works)
        .help("Make --capture save the first launch of this kernel instead")
        => capture.kernel: String = name();
    Devices: Spec::new(Device, "devices", Named("N")).per_process()
        .help("Offer N devices [default: 1]")
        => devices: usize = number(1..=64);
    ComputeUnits: Spec::new(Device, "compute-units", Named("N")).oclgrind()
        .help("Report N compute units [default: the number of threads]")
        => sizes.compute_units: u32 = number(1..=u32::MAX);
    GlobalMemSize: Spec::new(Device, "global-mem-size", Named("BYTES")).oclgrind()
        .help("Size of global memory [default: 4G]")
        => sizes.global_memory: u64 = bytes();
    ConstantMemSize: Spec::new(Device, "constant-mem-size", Named("BYTES")).oclgrind()
        .help("Size of the largest constant buffer [default: 64M]")
        => sizes.constant_memory: u64 = bytes();
    LocalMemSize: Spec::new(Device, "local-mem-size", Named("BYTES")).oclgrind()
        .help("Size of local memory [default: 64K]")
        => sizes.local_memory: u64 = bytes();
    MaxWorkGroupSize: Spec::new(Device, "max-wgsize", Named("N")).oclgrind()
        .help("Work-items in the largest work-group [default: 1024]")
        => sizes.work_group_size: u64 = number(1..=NdRange::MAX_GROUP_SIZE);
    Log: Spec::new(Report, "log", File).oclgrind()
        .help("Write the text of findings to FILE, not to standard error")
        => reports.log: PathBuf = path();
    Report: Spec::new(Report, "report", File)
        .help("Also write findings as JSON Lines (%p in a file name is the process id)")
        => reports.json_lines: PathBuf = path();
    Sarif: Spec::new(Report, "sarif", File)
        .help("Also write findings as SARIF 2.1.0")
        => reports.sarif: PathBuf = path();
    Suppressions: Spec::new(Report, "suppressions", File).per_context()
        .help("Leave out the findings that FILE lists")
        => reports.suppressions: Suppressions = suppressions();
    DenyWarnings: Spec::new(Report, "deny-warnings", Switch).per_context()
        .help("Fail for warnings, as for errors")
        => reports.deny_warnings: bool = switch();
    MaxErrors: Spec::new(Report, "max-errors", Named("N")).oclgrind()
        .help("Report at most N distinct errors, and N warnings [default: 1000]")
        => reports.max_errors: usize = number(0..=usize::MAX);
    Journal: Spec::new(Report, "journal", File).internal()
        => reports.journal: PathBuf = path();
    TestJournal: Spec::new(Report, "test-journal", File).internal()
        => reports.test_journal: PathBuf = path();
    WorkingFolder: Spec::new(Report, "working-folder", Directory).internal()
        => reports.working_folder: PathBuf = path();
    InstCounts: Spec::new(Tool, "inst-counts", Switch).oclgrind()
        .help("Print how often each operation ran, after each launch")
        => tools.histogram: bool = switch();
    Profile: Spec::new(Tool, "profile", Switch)
        .help("Print each line's operations, traffic, coalescing, bank conflicts and lane use")
        => tools.table: bool = switch();
    ProfileJson: Spec::new(Tool, "profile-json", File)
        .help("Write the profile as JSON")
        => tools.json: PathBuf = path();
    ProfileHtml: Spec::new(Tool, "profile-html", File)
        .help("Write the profile as a page, with the source as a heat map")
        => tools.html: PathBuf = path();
    WarpSize: Spec::new(Tool, "warp-size", Named("N"))
        .help("Work-items in a warp of the profile's model [default: 32]")
        => tools.warp_size: u32 = power_of_two(Options::MAX_SUB_GROUP_SIZE);
    Coverage: Spec::new(Tool, "coverage", File)
        .help("Write line and branch coverage in lcov's format")
        => tools.coverage: PathBuf = path();
    Plugins: Spec::new(Tool, "plugins", Named("LIBRARIES")).oclgrind()
        .help("Load these shared libraries, separated as in PATH")
        => tools.plugins: Vec<PathBuf> = libraries();

    // These steer Oclgrind's use of LLVM, and mean nothing here.
    @ignored {
        DisablePch: Spec::new(Build, "disable-pch", Switch).oclgrind();
        PchDir: Spec::new(Build, "pch-dir", Directory).oclgrind();
        DumpSpir: Spec::new(Build, "dump-spir", Switch).oclgrind();
    }
}
