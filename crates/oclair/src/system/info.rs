//! The properties of a device.

use std::fmt;

use opencl_sys::*;

use super::{Platform, Property, Quirk, estimate, properties, quirks};
use crate::plural::counted;
use crate::sys::{DriverPointer, InfoBytes, RawHandle, query};
use crate::{Error, Result};

/// A version of OpenCL or of OpenCL C. It displays as `1.2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl Version {
    /// The oldest OpenCL that this library drives.
    pub(crate) const OLDEST: Version = Version::new(1, 2);

    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    pub(crate) fn unpack(packed: u32) -> Self {
        Self::new(packed >> 22, packed >> 12 & 0x3ff)
    }

    /// The first `major.minor` in a text such as `OpenCL C 1.2 PoCL`, or else 0.0.
    pub(crate) fn find_in(text: &str) -> Self {
        let parse = |word: &str| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self::new(numbers.next()??, numbers.next()??))
        };
        text.split(' ').find_map(parse).unwrap_or_default()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

/// The type of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// Another kind of card, such as an FPGA.
    Accelerator,
    /// The host's processor, through a driver.
    Cpu,
    /// oclair's own device, which checks kernels as it runs them.
    Virtual,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "GPU",
            Self::Accelerator => "accelerator",
            Self::Cpu => "CPU",
            Self::Virtual => "virtual",
        })
    }
}

/// Who makes a device, where that changes how it is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Vendor {
    Amd,
    Apple,
    Arm,
    Intel,
    Nvidia,
    Other,
}

impl Vendor {
    /// The name counts for more than the id, which PoCL gets wrong.
    fn identify(name: &str, id: u64) -> Self {
        let name = name.to_lowercase();
        match id {
            _ if name.contains("amd") => Self::Amd,
            _ if name.starts_with("arm") => Self::Arm,
            0x1002 | 0x1022 => Self::Amd,
            0x8086 => Self::Intel,
            0x10DE => Self::Nvidia,
            0x13B5 => Self::Arm,
            0x0102_7F00 => Self::Apple,
            _ => Self::Other,
        }
    }
}

/// The properties of a device, corrected for its [`Quirk`]s. It displays as a short table.
///
/// [`devices`](crate::devices) lists them, and [`Device::open`](crate::Device::open) starts using one.
#[derive(Debug)]
pub struct DeviceInfo {
    /// Its place in [`devices`](crate::devices).
    pub index: usize,
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: DeviceKind,
    /// Who makes it.
    pub vendor: Vendor,
    /// The driver that it belongs to.
    pub platform: &'static Platform,
    /// The driver's own version.
    pub driver_version: String,
    /// The version of OpenCL that it implements.
    pub version: Version,
    /// The newest OpenCL C that it compiles.
    pub c_version: Version,
    /// NVIDIA's compute capability or Intel's IP version.
    pub architecture: Option<Version>,
    /// Its extensions.
    pub extensions: Vec<String>,
    /// The intermediate languages that it loads, such as `SPIR-V_1.2`.
    pub intermediate_languages: Vec<String>,
    /// The number of compute units.
    pub compute_units: u32,
    /// An estimate of the number of `float` lanes, which vendors call cores.
    pub cores: u32,
    /// The highest clock rate, in MHz.
    pub clock_mhz: u32,
    /// An estimate of the peak rate of `float` operations per second.
    pub flops: f64,
    /// The size of global memory, in bytes.
    pub global_memory: u64,
    /// The size of the cache in front of global memory, in bytes.
    pub global_cache: u64,
    /// The local memory that a work-group can have, in bytes.
    pub local_memory: u64,
    /// The largest `constant` buffer, in bytes.
    pub constant_memory: u64,
    /// The largest single buffer, in bytes.
    pub max_allocation: u64,
    /// What the start of a view must be a multiple of, in bytes, for a kernel to take it.
    pub view_alignment: usize,
    /// The most work-items in a work-group.
    pub max_group_size: usize,
    /// The most work-items along each dimension of a work-group.
    pub max_local_size: [usize; 3],
    /// Whether an [`Array`](crate::Array) needs no copies, because host and device share memory.
    pub zero_copy: bool,
    /// Whether kernels can compute with `half`.
    pub fp16: bool,
    /// Whether kernels can compute with `double`.
    pub fp64: bool,
    /// Whether it has a fast dot product of four packed 8-bit integers.
    pub dp4a: bool,
    /// Whether it has images and samplers.
    pub images: bool,
    /// Whether it has coarse-grained shared virtual memory.
    pub svm: bool,
    /// Whether it has out-of-order queues.
    pub out_of_order: bool,
    /// The quirks that it has, including those that are only remedied on request.
    pub quirks: Vec<Quirk>,
    id: DriverPointer,
}

/// Calls `clGetDeviceInfo`. The result is empty for a query that the device does not know.
pub(super) type InfoQuery<'a> = &'a dyn Fn(u32) -> InfoBytes;

impl DeviceInfo {
    pub(crate) fn new(platform: &'static Platform, id: RawHandle, index: usize) -> Result<Self> {
        // SAFETY: the device came from this platform.
        let ask = |name| unsafe { query!(platform.api, clGetDeviceInfo(id, name)) };
        if !ask(CL_DEVICE_AVAILABLE)?.is_true() {
            return Err(Error::invalid(
                format!("use {}", ask(CL_DEVICE_NAME)?.text()),
                "it is not available",
            ));
        }
        Ok(Self::from_answers(platform, id, index, &|name| ask(name).unwrap_or_default()))
    }

    pub(super) fn from_answers(
        platform: &'static Platform,
        id: RawHandle,
        index: usize,
        ask: InfoQuery,
    ) -> Self {
        let extensions = ask(CL_DEVICE_EXTENSIONS).words();
        let has = |name: &str| extensions.iter().any(|extension| extension == name);
        let version = Version::find_in(&ask(CL_DEVICE_VERSION).text());
        let local_size = ask(CL_DEVICE_MAX_WORK_ITEM_SIZES).list();
        let kind = kind(platform, ask(CL_DEVICE_TYPE).number());
        let vendor = Vendor::identify(&ask(CL_DEVICE_VENDOR).text(), ask(CL_DEVICE_VENDOR_ID).number());
        let mut info = Self {
            index,
            name: ask(CL_DEVICE_NAME).text(),
            kind,
            vendor,
            platform,
            driver_version: ask(CL_DRIVER_VERSION).text(),
            version,
            c_version: Version::find_in(&ask(CL_DEVICE_OPENCL_C_VERSION).text()),
            architecture: estimate::architecture(vendor, kind, ask),
            intermediate_languages: ask(CL_DEVICE_IL_VERSION).words(),
            compute_units: ask(CL_DEVICE_MAX_COMPUTE_UNITS).number() as u32,
            cores: 0,
            clock_mhz: ask(CL_DEVICE_MAX_CLOCK_FREQUENCY).number() as u32,
            flops: 0.0,
            global_memory: ask(CL_DEVICE_GLOBAL_MEM_SIZE).number(),
            global_cache: ask(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).number(),
            local_memory: ask(CL_DEVICE_LOCAL_MEM_SIZE).number(),
            constant_memory: ask(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).number(),
            max_allocation: ask(CL_DEVICE_MAX_MEM_ALLOC_SIZE).number(),
            view_alignment: (ask(CL_DEVICE_MEM_BASE_ADDR_ALIGN).size() / 8).max(1),
            max_group_size: ask(CL_DEVICE_MAX_WORK_GROUP_SIZE).size(),
            max_local_size: std::array::from_fn(|axis| local_size.get(axis).copied().unwrap_or(1)),
            zero_copy: kind == DeviceKind::Cpu
                || kind != DeviceKind::Virtual && ask(CL_DEVICE_HOST_UNIFIED_MEMORY).is_true(),
            fp16: has("cl_khr_fp16"),
            fp64: has("cl_khr_fp64"),
            dp4a: has("cl_khr_integer_dot_product"),
            images: ask(CL_DEVICE_IMAGE_SUPPORT).is_true(),
            svm: version.major >= 2
                && ask(CL_DEVICE_SVM_CAPABILITIES).number() & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0,
            out_of_order: ask(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES).number()
                & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
                != 0,
            extensions,
            quirks: Vec::new(),
            id: DriverPointer(id),
        };
        quirks::correct(&mut info, ask);
        (info.cores, info.flops) = estimate::cores_and_flops(&info, &ask(CL_DEVICE_NAME).text());
        info
    }

    /// Whether the device has the extension of this name, such as `cl_khr_subgroups`.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// The driver's own answer to every standard query, and to the vendor queries that it knows.
    pub fn properties(&self) -> Vec<Property> {
        properties::collect(oclair_queries::DEVICE, |name| self.ask(name))
    }

    /// The bytes that `clGetDeviceInfo` gives for any query.
    pub fn query(&self, name: u32) -> Result<Vec<u8>> {
        self.ask(name).map(|answer| answer.0)
    }

    /// The `cl_device_id`.
    pub fn as_raw(&self) -> RawHandle {
        self.id.0
    }

    pub(crate) fn ask(&self, name: u32) -> Result<InfoBytes> {
        // SAFETY: a platform's own devices live as long as the process.
        unsafe { query!(self.platform.api, clGetDeviceInfo(self.id.0, name)) }
    }

    pub(crate) fn require(&self, is_there: bool, feature: &str) -> Result<()> {
        if is_there {
            Ok(())
        } else {
            Err(Error::Unsupported { feature: feature.into(), by: self.name.clone() })
        }
    }
}

fn kind(platform: &Platform, bits: cl_device_type) -> DeviceKind {
    match bits {
        _ if platform.is_virtual() => DeviceKind::Virtual,
        _ if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        _ if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Accelerator,
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, kind, platform, driver_version, version, c_version, .. } = self;
        let (units, cores) = (counted(self.compute_units, "unit"), counted(self.cores, "core"));
        let clock_mhz = self.clock_mhz;
        let optional = [
            ("fp16", self.fp16),
            ("fp64", self.fp64),
            ("dp4a", self.dp4a),
            ("images", self.images),
            ("SVM", self.svm),
            ("zero copy", self.zero_copy),
        ];
        let features: Vec<_> = optional.iter().filter(|(_, has)| *has).map(|(name, _)| *name).collect();
        let (teraflops, global, largest) = (self.flops / 1e12, self.global_memory, self.max_allocation);
        writeln!(f, "{name} ({kind})")?;
        writeln!(
            f,
            "  driver    {} {driver_version}, OpenCL {version}, OpenCL C {c_version}",
            platform.name
        )?;
        writeln!(f, "  compute   {units} at {clock_mhz} MHz, about {cores} and {teraflops:.2} TFLOPS")?;
        writeln!(
            f,
            "  memory    {} MiB, {} MiB a buffer, {} KiB local",
            global >> 20,
            largest >> 20,
            self.local_memory >> 10
        )?;
        write!(f, "  features  {}", features.join(", "))
    }
}
