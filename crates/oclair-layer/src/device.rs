//! The vendor's devices, and how their compilers see a program.

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, OnceLock};

use oclair_device::Description;
use oclair_guard::{CompilerInfo, DeviceInfo, Refusal};
use oclair_runtime::settings::Settings;
use oclair_spirv::support::VERSIONS;
use opencl_sys::*;

use crate::vendor::{self, Handle, Owned, call, create, functions, lock};

pub(crate) struct Device {
    /// It is no sub-device, so it lasts.
    root: Handle,
    pub guard: Result<oclair_guard::Device, Refusal>,
    /// Whether kernels may use any of the host's memory.
    pub shares_all_memory: bool,
    description: OnceLock<Description>,
}

/// The platform's devices of a type, in the driver's order.
pub(crate) fn list(wanted: cl_device_type) -> Vec<Handle> {
    let (platform, mut count) = (vendor::platform().raw(), 0);
    // SAFETY: there is room for as many as the second call is told.
    unsafe {
        let _ = call!(clGetDeviceIDs(platform, wanted, 0, null_mut(), &mut count));
        let mut devices = vec![Handle::NULL; count as usize];
        let listed = call!(clGetDeviceIDs(platform, wanted, count, devices.as_mut_ptr().cast(), null_mut()));
        listed.map_or(Vec::new(), |()| devices)
    }
}

/// The device, and then those that it is a part of.
pub(crate) fn with_parents(device: Handle) -> Vec<Handle> {
    let parent = |device: &Handle| device.related(functions().clGetDeviceInfo, CL_DEVICE_PARENT_DEVICE);
    std::iter::successors(Some(device), parent).collect()
}

/// The answer to a query, where it is not the vendor's.
pub(crate) fn changed_answer(device: Handle, name: cl_device_info) -> Option<Vec<u8>> {
    let own = || device.bytes(functions().clGetDeviceInfo, name);
    const IL_PROGRAM: &str = "cl_khr_il_program";
    let lacks_extension = || {
        lacks_spirv(device)
            && !device.text(functions().clGetDeviceInfo, CL_DEVICE_EXTENSIONS).contains(IL_PROGRAM)
    };
    match name {
        CL_DRIVER_VERSION => Some(format!("{}{}\0", vendor::text(&own()?), version_suffix()).into()),
        CL_DEVICE_IL_VERSION if lacks_spirv(device) => {
            let names = VERSIONS.iter().map(|(major, minor)| format!("SPIR-V_{major}.{minor}"));
            Some(format!("{}\0", Vec::from_iter(names).join(" ")).into())
        }
        CL_DEVICE_ILS_WITH_VERSION if lacks_spirv(device) => own().map(|_| {
            VERSIONS.iter().flat_map(|&(major, minor)| name_version("SPIR-V", major, minor)).collect()
        }),
        CL_DEVICE_EXTENSIONS if lacks_extension() => {
            Some(format!("{} {IL_PROGRAM}\0", vendor::text(&own()?).trim_end()).into())
        }
        CL_DEVICE_EXTENSIONS_WITH_VERSION if lacks_extension() => {
            Some([own()?, name_version(IL_PROGRAM, 1, 0)].concat())
        }
        _ => None,
    }
}

/// Clients file binaries under the driver's version. With white space added it reads the same, but they find neither
/// those of runs without oclair, whose source we would not know, nor those made with other `--build-options`.
fn version_suffix() -> String {
    let hash = crc32fast::hash(Settings::global().build_options.as_bytes());
    let bits = (0..u32::BITS - hash.leading_zeros()).map(|bit| if hash >> bit & 1 == 0 { ' ' } else { '\t' });
    std::iter::once(' ').chain(bits).collect()
}

fn name_version(name: &str, major: u32, minor: u32) -> Vec<u8> {
    let mut entry = [&make_version(major, minor, 0).to_ne_bytes(), name.as_bytes()].concat();
    entry.resize(size_of::<cl_name_version>(), 0);
    entry
}

pub(crate) fn lacks_spirv(device: Handle) -> bool {
    let query = functions().clGetDeviceInfo;
    device.get::<cl_device_type>(query, CL_DEVICE_TYPE) != 0
        && !device.text(query, CL_DEVICE_IL_VERSION).contains("SPIR-V")
}

impl Device {
    /// The first call for a device asks its compiler, in `context`.
    pub fn get(handle: Handle, context: Handle) -> Arc<Self> {
        static KNOWN: Mutex<Vec<Arc<Device>>> = Mutex::new(Vec::new());
        let root = with_parents(handle).pop().unwrap_or(handle);
        let known = lock(&KNOWN).iter().find(|device| device.root == root).cloned();
        known.unwrap_or_else(|| {
            let query = functions().clGetDeviceInfo;
            let shares_all_memory = root.get::<cl_bitfield>(query, CL_DEVICE_SVM_CAPABILITIES)
                & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                != 0
                || root.get::<cl_bitfield>(query, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0;
            let guard = oclair_guard::Device::new(info(root)).and_then(|mut guard| {
                let probe = build(context, handle, &guard.macro_probe(), "").map_err(|log| {
                    refusal(format!("the device's compiler does not tell its macros: {}", first_error(&log)))
                })?;
                guard.learn_macros(&probe.text(functions().clGetProgramInfo, CL_PROGRAM_KERNEL_NAMES));
                Ok(guard)
            });
            let device = Arc::new(Self { root, guard, shares_all_memory, description: OnceLock::new() });
            lock(&KNOWN).push(device.clone());
            device
        })
    }

    /// The virtual device that is most like it.
    pub fn description(&self) -> &Description {
        self.description.get_or_init(|| {
            let macros = self.guard.iter().map(|guard| guard.target()).flat_map(|target| {
                let version =
                    ("__OPENCL_C_VERSION__".into(), Some((target.default_version as u32).to_string()));
                target.macros.iter().cloned().chain([version])
            });
            Description::ask(
                |name| vendor::platform().bytes(functions().clGetPlatformInfo, name),
                |name| self.root.bytes(functions().clGetDeviceInfo, name),
                macros,
            )
        })
    }
}

fn info(device: Handle) -> DeviceInfo {
    let query = functions().clGetDeviceInfo;
    let (text, is) = (|name| device.text(query, name), |name| device.get::<cl_bool>(query, name) != 0);
    let versioned = |name| {
        let bytes = device.bytes(query, name).unwrap_or_default();
        let entry = |entry: &[u8]| {
            (vendor::text(&entry[4..]), bytemuck::pod_read_unaligned::<cl_version>(&entry[..4]))
        };
        Vec::from_iter(bytes.chunks_exact(size_of::<cl_name_version>()).map(entry)).into_iter()
    };
    DeviceInfo {
        compiler: CompilerInfo {
            platform_vendor: vendor::platform().text(functions().clGetPlatformInfo, CL_PLATFORM_VENDOR),
            version: text(CL_DEVICE_VERSION),
            profile: text(CL_DEVICE_PROFILE),
            c_version: text(CL_DEVICE_OPENCL_C_VERSION),
            c_versions: versioned(CL_DEVICE_OPENCL_C_ALL_VERSIONS).map(|(_, version)| version).collect(),
            features: versioned(CL_DEVICE_OPENCL_C_FEATURES).map(|(name, _)| name).collect(),
            extensions: text(CL_DEVICE_EXTENSIONS),
            has_images: is(CL_DEVICE_IMAGE_SUPPORT),
            has_non_uniform_groups: is(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT),
            macros: Vec::new(),
        },
        name: text(CL_DEVICE_NAME),
        is_cpu: is_cpu(device),
        address_bits: device.get(query, CL_DEVICE_ADDRESS_BITS),
        is_little_endian: is(CL_DEVICE_ENDIAN_LITTLE),
        max_parameter_size: device.get::<usize>(query, CL_DEVICE_MAX_PARAMETER_SIZE) as u64,
    }
}

/// A queue that the client does not see.
pub(crate) fn own_queue(context: Handle, device: Handle) -> vendor::Result<Owned> {
    // SAFETY: both objects are alive.
    Owned::hidden(context, || unsafe {
        create!(clCreateCommandQueue(context.raw(), device.raw(), 0), clReleaseCommandQueue)
    })
}

pub(crate) fn is_cpu(device: Handle) -> bool {
    device.get::<cl_device_type>(functions().clGetDeviceInfo, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0
}

pub(crate) fn refusal(reason: impl Into<String>) -> Refusal {
    Refusal { reason: reason.into(), location: None }
}

/// The line of a compiler's log that says most.
pub(crate) fn first_error(log: &str) -> &str {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.clone().find(|line| line.contains("error")).or_else(|| lines.next()).unwrap_or_default()
}

/// Has the vendor's compiler build a source of ours. An error is its log.
pub(crate) fn build(context: Handle, device: Handle, source: &str, options: &str) -> Result<Owned, String> {
    let text = |text: &str| CString::new(text).map_err(|cause| cause.to_string());
    let (source, options, devices) = (text(source)?, text(options)?, [device.raw()]);
    // SAFETY: the context and the device are alive, and the driver copies the texts.
    unsafe {
        let program = Owned::hidden(context, || {
            create!(
                clCreateProgramWithSource(context.raw(), 1, &mut source.as_ptr(), null()),
                clReleaseProgram
            )
        });
        let program = program.map_err(|cause| cause.to_string())?;
        match call!(clBuildProgram(program.raw(), 1, devices.as_ptr(), options.as_ptr(), None, null_mut())) {
            Ok(()) => Ok(program),
            Err(cause) => {
                Err(format!("{}\n{cause}", vendor::text(&build_info(*program, device, CL_PROGRAM_BUILD_LOG))))
            }
        }
    }
}

pub(crate) fn build_info(program: Handle, device: Handle, name: cl_program_build_info) -> Vec<u8> {
    // SAFETY: both objects are alive, and `fetch` passes room for as many bytes as it says.
    let ask = |capacity, value, size| unsafe {
        vendor::forward!(clGetProgramBuildInfo(program.raw(), device.raw(), name, capacity, value, size))
    };
    vendor::fetch(ask).unwrap_or_default()
}
