//! What a real device has, and how its compiler sees a program.

use oclair_clc::{BuildOptions, CompilerInfo, OptionError, TELLING_MACROS, Target};

use crate::Refusal;

/// A device's answers to queries.
#[derive(Clone, Debug, Default)]
pub struct DeviceInfo {
    /// The answers about its compiler. Their `macros` may be left to [`Device::learn_macros`].
    pub compiler: CompilerInfo,
    /// `CL_DEVICE_NAME`.
    pub name: String,
    /// Whether `CL_DEVICE_TYPE` has `CL_DEVICE_TYPE_CPU`.
    pub is_cpu: bool,
    /// `CL_DEVICE_ADDRESS_BITS`.
    pub address_bits: u32,
    /// `CL_DEVICE_ENDIAN_LITTLE`.
    pub is_little_endian: bool,
    /// `CL_DEVICE_MAX_PARAMETER_SIZE`.
    pub max_parameter_size: u64,
}

/// A device to guard programs for. The default has the virtual device's language.
#[derive(Clone, Debug)]
pub struct Device {
    pub(crate) info: DeviceInfo,
    target: Target,
}

impl Default for Device {
    fn default() -> Self {
        Self {
            info: DeviceInfo { max_parameter_size: 1024, ..DeviceInfo::default() },
            target: Target::default(),
        }
    }
}

/// What the names of the probe's kernels start with.
const PROBE_PREFIX: &str = "macro_";

impl Device {
    /// The device that gave these answers, unless it lays data out otherwise than the front end does.
    pub fn new(info: DeviceInfo) -> Result<Self, Refusal> {
        if info.address_bits != 64 || !info.is_little_endian {
            return Err(Refusal::new("the device is not little-endian with 64-bit addresses"));
        }
        Ok(Self { target: info.compiler.target(), info })
    }

    /// A program to build on the device, without options. The names of its kernels spell the macros that the compiler
    /// defines, so nothing need be launched. Without it, a program sees only the macros of the specification.
    pub fn macro_probe(&self) -> String {
        let mut source = format!(
            "#define PASTE(index, value) {PROBE_PREFIX}##index##_##value\n\
             #define NAME(index, value) PASTE(index, value)\n\
             kernel void probe(void) {{}}\n"
        );
        for (index, name) in self.probed_macros().iter().enumerate() {
            source += &format!("#ifdef {name}\nkernel void NAME({index}, {name})(void) {{}}\n#endif\n");
        }
        source
    }

    /// Takes the probe's `CL_PROGRAM_KERNEL_NAMES`.
    pub fn learn_macros(&mut self, kernel_names: &str) {
        let body = |index: usize| {
            let prefix = format!("{PROBE_PREFIX}{index}_");
            kernel_names.split(';').find_map(|name| name.strip_prefix(&prefix)).map(String::from)
        };
        let bodies = self.probed_macros().into_iter().enumerate().map(|(index, name)| (name, body(index)));
        self.info.compiler.macros = bodies.collect();
        self.target = self.info.compiler.target();
    }

    fn probed_macros(&self) -> Vec<String> {
        // AMD's compiler names the chip, as in `__gfx1100__`.
        let chip = self.info.name.split(|c: char| !c.is_ascii_alphanumeric()).next();
        let chip = chip.filter(|name| name.starts_with("gfx")).map(|name| format!("__{name}__"));
        TELLING_MACROS.split_whitespace().map(String::from).chain(chip).collect()
    }

    /// The language, the extensions and the macros to compile a program with.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Reads build options, among which may be those of the device's vendor.
    pub fn parse_options(&self, text: &str) -> Result<BuildOptions, OptionError> {
        BuildOptions::parse_for(text, self.target.vendor)
    }
}
