//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use strum::Display;
use thiserror::Error;

/// A version of OpenCL C. It displays as `1.2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[allow(missing_docs)]
pub enum Version {
    #[strum(to_string = "1.0")]
    V1_0 = 100,
    #[strum(to_string = "1.1")]
    V1_1 = 110,
    #[default]
    #[strum(to_string = "1.2")]
    V1_2 = 120,
    #[strum(to_string = "2.0")]
    V2_0 = 200,
    #[strum(to_string = "3.0")]
    V3_0 = 300,
    #[strum(to_string = "3.1")]
    V3_1 = 310,
}

impl Version {
    /// From the oldest to the newest.
    pub const ALL: [Version; 6] = [Self::V1_0, Self::V1_1, Self::V1_2, Self::V2_0, Self::V3_0, Self::V3_1];
}

/// A maker of compilers that take options of their own. Those only steer its code generator, so they are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Vendor {
    Amd,
    Arm,
    Intel,
    Nvidia,
    Qualcomm,
}

impl Vendor {
    /// Each of them.
    pub const ALL: [Vendor; 5] = [Self::Amd, Self::Arm, Self::Intel, Self::Nvidia, Self::Qualcomm];

    fn has_option(self, flag: &str) -> bool {
        let starts: &[&str] = match self {
            Self::Amd => &["-fbin-", "-fno-bin-", "-save-temps", "-legacy", "-mcumode", "-mwavefrontsize64"],
            Self::Arm => &["-cl-arm-"],
            Self::Intel => &["-cl-intel-", "-ze-"],
            Self::Nvidia => &["-cl-nv-", "-nv-"],
            Self::Qualcomm => &["-qcom-"],
        };
        starts.iter().any(|start| flag.starts_with(start))
    }
}

/// What is wrong with an option string.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum OptionError {
    /// No such option exists.
    #[error("unknown option `{0}`")]
    Unknown(String),
    /// The option came last, and needs a value.
    #[error("option `{0}` needs a value")]
    MissingValue(String),
    /// `-cl-std=` names something else than a version of OpenCL C.
    #[error("`-cl-std={0}` is not supported; use CL1.0, CL1.1, CL1.2, CL2.0, CL3.0 or CL3.1")]
    UnknownVersion(String),
    /// A double quote has no partner.
    #[error("a quote in the options is never closed")]
    UnclosedQuote,
    /// `-enable-link-options` came alone.
    #[error("`-enable-link-options` needs `-create-library`")]
    LinkOptionsWithoutLibrary,
}

/// A `-D` or `-U` option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `-D name=value`.
    Define {
        /// The macro's name, with its parameter list if it has one.
        name: String,
        /// Its body; `1` if the option gave none.
        value: String,
    },
    /// `-U name`.
    Undefine(String),
}

/// How to compile a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildOptions {
    /// `-D` and `-U`, in order.
    pub macros: Vec<MacroOption>,
    /// `-I`, in order.
    pub include_dirs: Vec<String>,
    /// `-cl-std=`.
    pub version: Option<Version>,
    /// `-w`.
    pub no_warnings: bool,
    /// `-Werror`.
    pub warnings_are_errors: bool,
    /// The other `-W` options in order, without their `-W`.
    pub warnings: Vec<String>,
    /// `-cl-single-precision-constant`.
    pub single_precision_constants: bool,
    /// `-cl-denorms-are-zero`.
    pub denorms_are_zero: bool,
    /// `-cl-finite-math-only`, or an option that implies it.
    pub finite_math_only: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed_math: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_work_group_size: bool,
    /// `-cl-kernel-arg-info`.
    pub kernel_arg_info: bool,
}

/// The options that relax arithmetic, which compiling and linking both take.
const MATH_OPTIONS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// Options that only permit something, or ask for what is always done.
const WITHOUT_EFFECT: [&str; 5] = [
    "-cl-opt-disable",
    "-cl-mad-enable",
    "-cl-strict-aliasing",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-g",
];

impl BuildOptions {
    /// Reads an option string. Double quotes keep a value with spaces in one piece, and `\"` is a quote.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        Self::parse_for(text, None)
    }

    /// Reads an option string that may also hold a vendor's own options.
    pub fn parse_for(text: &str, vendor: Option<Vendor>) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter().peekable();
        while let Some(word) = words.next() {
            if vendor.is_some_and(|vendor| vendor.has_option(&word)) {
                // Its value, as in `-cl-nv-arch sm_90`.
                words.next_if(|next| !next.starts_with('-'));
                continue;
            }
            let Some(flag @ ("-D" | "-U" | "-I")) = word.get(..2) else {
                options.set_flag(&word)?;
                continue;
            };
            let value = match &word[2..] {
                "" => words.next().ok_or_else(|| OptionError::MissingValue(flag.into()))?,
                attached => attached.into(),
            };
            match flag {
                "-I" => options.include_dirs.push(value),
                "-U" => options.macros.push(MacroOption::Undefine(value)),
                _ => {
                    let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                    options.macros.push(MacroOption::Define { name: name.into(), value: value.into() });
                }
            }
        }
        Ok(options)
    }

    /// The words of an option string.
    pub fn split(text: &str) -> Result<Vec<String>, OptionError> {
        split(text)
    }

    /// The option string with these words, none of which may be empty or end in a backslash.
    pub fn join(words: &[String]) -> String {
        let escape = |c: char| match c {
            '"' | ' ' => format!("\\{c}"),
            _ if c.is_whitespace() => format!("\"{c}\""),
            _ => c.into(),
        };
        Vec::from_iter(words.iter().map(|word| String::from_iter(word.chars().map(escape)))).join(" ")
    }

    /// The words of an option string that still matter once the source has been preprocessed and checked.
    pub fn for_code_generation(text: &str) -> Result<Vec<String>, OptionError> {
        let (mut words, mut kept) = (split(text)?.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            match word.get(..2) {
                Some("-D" | "-U" | "-I") if word.len() == 2 => _ = words.next(),
                Some("-D" | "-U" | "-I" | "-W" | "-w") => {}
                _ if word == "-cl-single-precision-constant" => {}
                _ => kept.push(word),
            }
        }
        Ok(kept)
    }

    fn set_flag(&mut self, flag: &str) -> Result<(), OptionError> {
        if let Some(name) = flag.strip_prefix("-cl-std=") {
            let named = |version: &Version| name.eq_ignore_ascii_case(&format!("CL{version}"));
            let version = Version::ALL.into_iter().find(named);
            self.version = Some(version.ok_or_else(|| OptionError::UnknownVersion(name.into()))?);
            return Ok(());
        }
        match flag {
            "-w" => self.no_warnings = true,
            "-Werror" => self.warnings_are_errors = true,
            "-Wno-error" => self.warnings_are_errors = false,
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-denorms-are-zero" => self.denorms_are_zero = true,
            "-cl-finite-math-only" => self.finite_math_only = true,
            "-cl-fast-relaxed-math" => (self.fast_relaxed_math, self.finite_math_only) = (true, true),
            "-cl-uniform-work-group-size" => self.uniform_work_group_size = true,
            "-cl-kernel-arg-info" => self.kernel_arg_info = true,
            "-O" | "-O0" | "-O1" | "-O2" | "-O3" | "-O4" | "-O5" | "-Os" | "-Oz" | "-Og" | "-Ofast" => {}
            _ if let Some(warning) = flag.strip_prefix("-W") => self.warnings.push(warning.into()),
            _ if MATH_OPTIONS.contains(&flag) || WITHOUT_EFFECT.contains(&flag) => {}
            _ => return Err(OptionError::Unknown(flag.into())),
        }
        Ok(())
    }
}

/// How to link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// `-create-library`: symbols may stay undefined.
    pub create_library: bool,
}

impl LinkOptions {
    /// Reads an option string.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let (mut create_library, mut enable_link_options) = (false, false);
        for word in split(text)? {
            match word.as_str() {
                "-create-library" => create_library = true,
                "-enable-link-options" => enable_link_options = true,
                flag if MATH_OPTIONS.contains(&flag) => {}
                _ => return Err(OptionError::Unknown(word)),
            }
        }
        if enable_link_options && !create_library {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        Ok(Self { create_library })
    }
}

/// Splits at white space outside double quotes. A shell's rules would be wrong here: they would eat the
/// backslashes of a Windows path and the quotes of `-DSEPARATOR=','`.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_whitespace() && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match c {
            '"' => quoted = !quoted,
            '\\' => word.push(chars.next_if(|&next| next == '"' || next == ' ').unwrap_or('\\')),
            _ => word.push(c),
        }
    }
    words.extend(word);
    if quoted { Err(OptionError::UnclosedQuote) } else { Ok(words) }
}
