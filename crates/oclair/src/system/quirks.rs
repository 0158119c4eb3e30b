//! Drivers that break the specification or report wrong values, and the workaround for each.

use opencl_sys::*;

use super::info::InfoQuery;
use super::{DeviceInfo, DeviceKind, Vendor, Version};

/// A known oddity of a driver. [`DeviceInfo::quirks`] lists those of a device.
///
/// Most are remedied without asking. One whose remedy can change a kernel's results is only remedied for a
/// program that asks with [`Source::remedy`](crate::Source::remedy).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Quirk {
    /// An OpenCL 3.0 device names OpenCL C 1.2, though it takes a newer one. [`DeviceInfo::c_version`] is
    /// corrected; on request, programs are built for that version.
    HiddenLanguage,
    /// The largest allocation is said to exceed all memory. It is clamped.
    OverstatedAllocation,
    /// Integer dot products are listed, but are not accelerated. They count as absent.
    SlowDotProduct,
    /// An AMD GPU is named by its chip. The board's name is used.
    ChipName,
    /// An AMD GPU counts a pair of compute units as one. The count is doubled.
    PairedUnits,
    /// A driver limits single allocations unless told otherwise; see [`lift_allocation_limits`].
    CappedAllocation,
    /// A discrete Intel GPU hides a few percent of its memory. The size is corrected.
    UnderstatedMemory,
    /// An Intel GPU needs a flag and a build option for buffers over 4 GiB. Both are given.
    LargeBuffers,
    /// Kernels cannot tell the GPU's generation. They get `cl_nv_compute_capability` (90 for 9.0) or
    /// `cl_intel_compute_capability` (1205500 for 12.55).
    HiddenArchitecture,
    /// An NVIDIA GPU computes with `half` but does not list it. On request, `cl_khr_fp16` is defined.
    /// That is only enough for scalars: code with vectors such as `half4` does not work with NVIDIA's driver 580.
    UnlistedHalf,
    /// An NVIDIA GPU has `dp4a` through inline PTX, but does not list it. It counts as present.
    UnlistedDotProduct,
    /// Memory that the host shares with the device has been seen to be incoherent. Arrays are copied.
    IncoherentSharing,
    /// `fma` is very slow on an Arm GPU. On request, it multiplies and adds, which rounds twice.
    SlowFma,
    /// PoCL takes a parameter whose type is a typedef of `sampler_t` for a buffer, and crashes when it gets a sampler.
    /// Such an argument is refused.
    SamplerTypedef,
    /// PoCL forgets the parameters of a linked program's kernels, unless the linker is asked for them too. It is.
    LinkedParameters,
    /// NVIDIA's driver fails to build a program if it is asked for the kernels' parameters and one kernel has none. The
    /// program is built again without asking, and its parameters come from oclair's compiler, with the `guard` feature.
    EmptyParameterList,
    /// NVIDIA's driver can deadlock in an asynchronous read into memory that is not pinned, if another thread allocates
    /// meanwhile. Such a read goes through pinned memory, of which a context keeps up to 1 GiB for later ones.
    UnpinnedRead,
}

struct QuirkRule {
    quirk: Quirk,
    applies: fn(&DeviceInfo, InfoQuery) -> bool,
    correct: fn(&mut DeviceInfo, InfoQuery),
    remedy: Remedy,
}

/// What a quirk adds to the build options.
enum Remedy {
    None,
    Always(fn(&DeviceInfo) -> String),
    OnRequest(fn(&DeviceInfo) -> String),
    /// An option that also has to reach the step that makes machine code: a link, or a build that has no source.
    EveryStep(&'static str),
    Link(&'static str),
}

const TABLE: &[QuirkRule] = &[
    QuirkRule {
        quirk: Quirk::HiddenLanguage,
        applies: |info, ask| info.version.major >= 3 && newest_language(ask) > info.c_version,
        correct: |info, ask| info.c_version = newest_language(ask),
        remedy: Remedy::OnRequest(|info| format!("-cl-std=CL{}", info.c_version)),
    },
    QuirkRule {
        quirk: Quirk::OverstatedAllocation,
        applies: |info, _| info.max_allocation > info.global_memory,
        correct: |info, _| info.max_allocation = info.global_memory,
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::SlowDotProduct,
        applies: |info, ask| info.dp4a && (is(info, Vendor::Intel, DeviceKind::Cpu) || !has_fast_dot(ask)),
        correct: |info, _| info.dp4a = false,
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::PairedUnits,
        applies: |info, ask| {
            is(info, Vendor::Amd, DeviceKind::Gpu)
                && ["gfx10", "gfx11", "gfx12"].iter().any(|code| info.name.contains(code))
                && ask(CL_DEVICE_PROFILE).text() == "FULL_PROFILE"
        },
        correct: |info, _| info.compute_units *= 2,
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::ChipName,
        applies: |info, ask| {
            is(info, Vendor::Amd, DeviceKind::Gpu) && !ask(CL_DEVICE_BOARD_NAME_AMD).text().is_empty()
        },
        correct: |info, ask| info.name = ask(CL_DEVICE_BOARD_NAME_AMD).text(),
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::CappedAllocation,
        applies: |info, _| {
            info.max_allocation < info.global_memory
                && (is(info, Vendor::Amd, DeviceKind::Gpu)
                    || info.kind == DeviceKind::Cpu && info.platform.vendor.contains("Intel"))
        },
        correct: |_, _| {},
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::UnderstatedMemory,
        applies: |info, _| is(info, Vendor::Intel, DeviceKind::Gpu) && !info.zero_copy,
        correct: |info, _| info.global_memory += info.global_memory / if cfg!(windows) { 49 } else { 19 },
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::LargeBuffers,
        applies: |info, _| {
            is(info, Vendor::Intel, DeviceKind::Gpu)
                && info.architecture.is_some()
                && info.global_memory > 4 << 30
        },
        correct: |info, ask| info.max_allocation = ask(CL_DEVICE_GLOBAL_MEM_SIZE).number(),
        remedy: Remedy::EveryStep("-cl-intel-greater-than-4GB-buffer-required"),
    },
    QuirkRule {
        quirk: Quirk::HiddenArchitecture,
        applies: |info, _| info.architecture.is_some(),
        correct: |_, _| {},
        remedy: Remedy::Always(|info| match (info.vendor, info.architecture.unwrap_or_default()) {
            (Vendor::Nvidia, Version { major, minor }) => {
                format!("-Dcl_nv_compute_capability={}", 10 * major + minor)
            }
            (_, Version { major, minor }) => {
                format!("-Dcl_intel_compute_capability={}", 100_000 * major + 100 * minor)
            }
        }),
    },
    QuirkRule {
        quirk: Quirk::UnlistedHalf,
        applies: |info, _| {
            !info.fp16 && is_nvidia_since(info, 6, 0) && Version::find_in(&info.driver_version).major >= 520
        },
        correct: |_, _| {},
        remedy: Remedy::OnRequest(|_| "-Dcl_khr_fp16".into()),
    },
    QuirkRule {
        quirk: Quirk::UnlistedDotProduct,
        applies: |info, _| !info.dp4a && is_nvidia_since(info, 6, 1),
        correct: |info, _| info.dp4a = true,
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::IncoherentSharing,
        applies: |info, _| {
            info.zero_copy
                && info.kind == DeviceKind::Gpu
                && matches!(info.vendor, Vendor::Nvidia | Vendor::Arm)
        },
        correct: |info, _| info.zero_copy = false,
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::SlowFma,
        applies: |info, _| is(info, Vendor::Arm, DeviceKind::Gpu),
        correct: |_, _| {},
        remedy: Remedy::OnRequest(|_| "-Dfma(a,b,c)=((a)*(b)+(c))".into()),
    },
    QuirkRule {
        quirk: Quirk::SamplerTypedef,
        applies: |info, _| is_pocl(info),
        correct: |_, _| {},
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::LinkedParameters,
        applies: |info, _| is_pocl(info),
        correct: |_, _| {},
        remedy: Remedy::Link("-cl-kernel-arg-info"),
    },
    QuirkRule {
        quirk: Quirk::UnpinnedRead,
        applies: |info, _| is(info, Vendor::Nvidia, DeviceKind::Gpu),
        correct: |_, _| {},
        remedy: Remedy::None,
    },
    QuirkRule {
        quirk: Quirk::EmptyParameterList,
        applies: |info, _| is(info, Vendor::Nvidia, DeviceKind::Gpu),
        correct: |_, _| {},
        remedy: Remedy::None,
    },
];

fn is_pocl(info: &DeviceInfo) -> bool {
    info.kind != DeviceKind::Virtual && info.platform.name == "Portable Computing Language"
}

fn is(info: &DeviceInfo, vendor: Vendor, kind: DeviceKind) -> bool {
    info.vendor == vendor && info.kind == kind
}

fn is_nvidia_since(info: &DeviceInfo, major: u32, minor: u32) -> bool {
    info.vendor == Vendor::Nvidia && info.architecture >= Some(Version::new(major, minor))
}

fn newest_language(ask: InfoQuery) -> Version {
    let versions = ask(CL_DEVICE_OPENCL_C_ALL_VERSIONS).named_versions();
    versions.into_iter().map(|(_, version)| version).max().unwrap_or_default()
}

fn has_fast_dot(ask: InfoQuery) -> bool {
    ask(CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR).number() == 3
        && ask(CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR).list::<u32>()
            == [1; 6]
}

/// Notes the quirks that a device has, and corrects its properties.
pub(super) fn correct(info: &mut DeviceInfo, ask: InfoQuery) {
    for row in TABLE {
        if (row.applies)(info, ask) {
            (row.correct)(info, ask);
            info.quirks.push(row.quirk);
        }
    }
}

impl DeviceInfo {
    /// The build options that remedy this device's quirks.
    pub(crate) fn remedies(&self, requested: &[Quirk]) -> Vec<String> {
        let option = |row: &QuirkRule| match row.remedy {
            Remedy::Always(option) => Some(option(self)),
            Remedy::OnRequest(option) if requested.contains(&row.quirk) => Some(option(self)),
            Remedy::EveryStep(option) => Some(option.into()),
            Remedy::OnRequest(_) | Remedy::Link(_) | Remedy::None => None,
        };
        TABLE.iter().filter(|row| self.quirks.contains(&row.quirk)).filter_map(option).collect()
    }

    /// The same for a link, or else for building a binary or a SPIR-V module.
    pub(crate) fn remedies_without_source(&self, is_link: bool) -> String {
        let option = |row: &QuirkRule| match row.remedy {
            Remedy::EveryStep(option) => Some(option),
            Remedy::Link(option) if is_link => Some(option),
            _ => None,
        };
        Vec::from_iter(TABLE.iter().filter(|row| self.quirks.contains(&row.quirk)).filter_map(option))
            .join(" ")
    }
}

/// Lets one buffer take all of a device's memory on AMD GPUs and Intel's CPU driver, by setting their
/// environment variables. It only works before the process first uses OpenCL.
///
/// # Safety
/// As for [`std::env::set_var`]: no other thread may be using the environment.
pub unsafe fn lift_allocation_limits() {
    // Intel's value is the largest that does not overflow when it is turned into bytes.
    for (name, value) in
        [("GPU_SINGLE_ALLOC_PERCENT", "100"), ("CL_CONFIG_CPU_FORCE_MAX_MEM_ALLOC_SIZE", "17179869183GB")]
    {
        // SAFETY: the caller guarantees this.
        unsafe { std::env::set_var(name, value) };
    }
}

#[cfg(test)]
mod tests;
