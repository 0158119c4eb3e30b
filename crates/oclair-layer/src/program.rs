//! The client's programs. The vendor builds each as it is, and answers for it. We then repeat each step with our own
//! compiler.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use oclair_clc::LinkOptions;
use oclair_guard::Refusal;
use oclair_runtime::program::{Artifact, Binary, Failure, Headers, Spirv, Toolchain};
use oclair_runtime::reporter::summary;
use oclair_runtime::settings::Settings;
use opencl_sys::*;

use crate::device::{self, Device, first_error, refusal};
use crate::executable::{Executable, Guarded, contained};
use crate::macros;
use crate::registry::Registry;
use crate::vendor::{Handle, functions, lock};

pub(crate) struct Program {
    origin: Origin,
    /// Whether the vendor has only [stubs](crate::stubs) of some of it, so that it cannot run as it is.
    pub has_stubs: bool,
    builds: Mutex<Vec<Build>>,
    /// The kernels that have been reported as unchecked.
    reported: Mutex<BTreeSet<Arc<str>>>,
}

pub(crate) enum Origin {
    Source(Arc<str>),
    Spirv(Mutex<Spirv>),
    /// For each device, what its binary was built from, if we know.
    Binaries(Vec<(Handle, Option<Arc<Binary>>)>),
    Linker,
    /// Anything else, such as built-in kernels.
    Foreign,
}

/// What the program is for one device.
#[derive(Clone)]
pub(crate) struct Build {
    pub device: Handle,
    pub sources: Result<Arc<Binary>, Refusal>,
    pub executable: Option<Arc<Executable>>,
}

/// A step that the vendor has taken.
pub(crate) enum Step<'a> {
    Build,
    Compile(&'a Headers),
    Link(&'a [Option<Arc<Program>>]),
}

/// A kernel counts as a reference to its program.
pub(crate) static PROGRAMS: Registry<Program> = Registry::new();

pub(crate) fn foreign() -> Refusal {
    refusal("its program was not made from source")
}

fn unknown_binary() -> Refusal {
    refusal(
        "its program is a binary whose source oclair has not seen; if that came from a cache, empty the cache",
    )
}

impl Program {
    pub fn new(origin: Origin, has_stubs: bool) -> Self {
        let build = |(device, sources): &(Handle, Option<Arc<Binary>>)| Build {
            device: *device,
            sources: sources.clone().ok_or_else(unknown_binary),
            executable: None,
        };
        let builds = if let Origin::Binaries(binaries) = &origin {
            binaries.iter().map(build).collect()
        } else {
            Vec::new()
        };
        Self { origin, has_stubs, builds: Mutex::new(builds), reported: Mutex::default() }
    }

    pub fn source(&self) -> Option<&Arc<str>> {
        if let Origin::Source(text) = &self.origin { Some(text) } else { None }
    }

    pub fn spirv(&self) -> Option<&Mutex<Spirv>> {
        if let Origin::Spirv(spirv) = &self.origin { Some(spirv) } else { None }
    }

    /// Why its last build for a device has failed, although the vendor has built its stubs.
    pub fn failure(&self, device: Handle) -> Option<Refusal> {
        let build = self.builds().into_iter().find(|build| self.has_stubs && build.device == device)?;
        build.sources.err().or_else(|| {
            build.executable?.guarded.as_ref().map_err(Clone::clone).and_then(Guarded::build_all).err()
        })
    }

    pub fn builds(&self) -> Vec<Build> {
        lock(&self.builds).clone()
    }

    pub fn sources(&self, device: Handle) -> Result<Arc<Binary>, Refusal> {
        let builds = self.builds();
        let build = device::with_parents(device)
            .into_iter()
            .find_map(|device| builds.iter().find(|it| it.device == device));
        build.map_or_else(|| Err(foreign()), |build| build.sources.clone())
    }

    /// Whether this is the first time that it is asked about the kernel.
    pub fn is_first_report(&self, kernel: &Arc<str>) -> bool {
        lock(&self.reported).insert(kernel.clone())
    }

    /// Repeats a step for the devices, of those that the client named, on which it succeeded. Gives whether that
    /// is a [failure](Self::failure) after all.
    pub fn follow(&self, handle: Handle, devices: &[Handle], options: &str, step: &Step) -> bool {
        let query = functions().clGetProgramInfo;
        let Some(context) = handle.related(query, CL_PROGRAM_CONTEXT) else { return false };
        let devices =
            if devices.is_empty() { handle.all_related(query, CL_PROGRAM_DEVICES) } else { devices.into() };
        for &device in &devices {
            let status = device::build_info(handle, device, CL_PROGRAM_BUILD_STATUS);
            let build = (status == CL_BUILD_SUCCESS.to_ne_bytes())
                .then(|| self.repeat(context, device, options, step));
            let mut builds = lock(&self.builds);
            let is_replaced = |build: &mut Build| {
                build.device == device || build.executable.is_none() && is_within(build.device, device)
            };
            let replaced = Vec::from_iter(builds.extract_if(.., is_replaced));
            builds.extend(build);
            drop((builds, replaced));
        }
        match self.builds().into_iter().find_map(|build| build.executable) {
            Some(executable) => summary::built(executable.module.kernels.iter().map(|kernel| &*kernel.name)),
            None if matches!(step, Step::Compile(_)) => {}
            None => summary::built(handle.text(query, CL_PROGRAM_KERNEL_NAMES).split_terminator(';')),
        }
        devices.iter().any(|&device| self.failure(device).is_some())
    }

    fn repeat(&self, context: Handle, device: Handle, options: &str, step: &Step) -> Build {
        let made = contained(|| {
            let real = Device::get(device, context);
            let target = real.guard.as_ref().map_err(Clone::clone)?.target();
            let mut tools = Toolchain::new(target);
            let made = self.make(&mut tools, (context, device), options, step)?;
            made.map_err(|_| {
                refusal(format!("oclair's compiler does not take its source: {}", summarise(&tools.log)))
            })
        });
        let Artifact { binary, executable } = match made {
            Ok(artifact) => artifact,
            Err(why) => return Build { device, sources: Err(why), executable: None },
        };
        let executable = executable.map(|module| {
            let options = common_options(binary.units.iter().map(|unit| &*unit.options));
            let checks_nan = Settings::global().launch.checks.nan;
            Arc::new(Executable::new(module, binary.sources(), &options, checks_nan, (context, device)))
        });
        Build { device, sources: Ok(binary), executable }
    }

    fn make(
        &self,
        tools: &mut Toolchain,
        (context, device): (Handle, Handle),
        options: &str,
        step: &Step,
    ) -> Result<Result<Artifact, Failure>, Refusal> {
        // Our warnings are not the vendor's, which has had its say.
        let lenient = format!("{options} -Wno-error -w");
        Ok(match (step, &self.origin) {
            (Step::Build | Step::Compile(_), Origin::Source(text)) => {
                // Only compiling tells which macros are tested, and an answer can lead to more tests.
                loop {
                    let known = tools.tested_macros.len();
                    let options =
                        macros::options(&tools.tested_macros, options, (context, device))? + &lenient;
                    tools.log.clear();
                    let made = match step {
                        Step::Compile(headers) => tools.compile(text, &options, headers),
                        _ => tools.build(text, &options),
                    };
                    if tools.tested_macros.len() == known {
                        break made;
                    }
                }
            }
            (Step::Build, Origin::Spirv(spirv)) => tools.build_spirv(&lock(spirv), &lenient),
            (Step::Compile(_), Origin::Spirv(spirv)) => tools.compile_spirv(&lock(spirv), &lenient),
            (Step::Build, Origin::Binaries(binaries)) => {
                let exact = binaries.iter().find(|(known, _)| *known == device);
                let found = exact.or_else(|| binaries.iter().find(|(known, _)| is_within(*known, device)));
                let sources = found.and_then(|it| it.1.as_ref());
                tools.rebuild(sources.ok_or_else(unknown_binary)?, "")
            }
            (Step::Link(inputs), _) => {
                let inputs = inputs.iter().map(|input| input.as_ref().ok_or_else(foreign)?.sources(device));
                let mut link = LinkOptions::default();
                link.create_library = options.contains("-create-library");
                tools.link(&inputs.collect::<Result<Vec<_>, _>>()?, &link)
            }
            _ => return Err(foreign()),
        })
    }
}

/// A driver may list the whole device for a program that was made for a part of it.
fn is_within(part: Handle, whole: Handle) -> bool {
    device::with_parents(part).contains(&whole)
}

/// The first error of our compiler's log, with its place.
fn summarise(log: &str) -> String {
    let error = first_error(log);
    let place =
        log.lines().skip_while(|line| line.trim() != error).find_map(|line| line.trim().strip_prefix("--> "));
    error.trim_start_matches("error: ").to_owned()
        + &place.map(|place| format!(", at {place}")).unwrap_or_default()
}

/// The guard makes one source of all units. It gets the newest language of any, and only the freedoms of all.
pub(crate) fn common_options<'a>(units: impl Iterator<Item = &'a str>) -> String {
    let units = Vec::from_iter(units);
    if let [only] = units[..] {
        return only.into();
    }
    let words =
        Vec::from_iter(units.iter().flat_map(|text| oclair_clc::BuildOptions::for_code_generation(text)));
    let is_language = |word: &&String| word.starts_with("-cl-std=");
    let is_demand = |word: &&String| *word == "-cl-fp32-correctly-rounded-divide-sqrt";
    let shared = words
        .iter()
        .take(1)
        .flatten()
        .filter(|word| !is_language(word) && words.iter().all(|unit| unit.contains(word)));
    let all = || words.iter().flatten();
    let chosen = shared
        .chain(all().filter(is_language).max_by_key(|word| word.to_uppercase()))
        .chain(all().find(is_demand));
    Vec::from_iter(chosen.map(String::as_str)).join(" ")
}
