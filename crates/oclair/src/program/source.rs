//! Source text, with how to build it.

use std::borrow::Cow;
use std::fmt::Display;
use std::marker::PhantomData;
use std::path::PathBuf;

use super::literal;
use crate::typed::ExpectedKernel;
use crate::{DeviceInfo, Element, Error, Program, Quirk, Result};

/// OpenCL C and its build options, for [`Device::build`](crate::Device::build). Plain text converts to one.
///
/// `P` is what building gives: a [`Program`], or for the `source()` of a `kernels!` module, its `Kernels`.
///
/// ```
/// let source = oclair::Source::new("kernel void set(global real *x) { *x = ONE; }")
///     .define("real", "float")
///     .define("ONE", "1.0f")
///     .option("-cl-mad-enable");
/// ```
#[must_use]
pub struct Source<P = Program> {
    pub(super) unit: Unit,
    product: PhantomData<fn() -> P>,
}

pub(super) type Text = Cow<'static, str>;

#[derive(Clone, Debug, Default)]
pub(super) struct Unit {
    pub text: Text,
    /// Names and texts.
    pub headers: Vec<(Text, Text)>,
    /// What findings call `text`, if it was read from a file.
    pub name: Option<String>,
    pub embedded: Embedded,
    pub options: Vec<String>,
    defines: Vec<(String, String)>,
    /// For generic kernels: the name of the type that they are built for.
    element: Option<&'static str>,
    remedies: Vec<Quirk>,
    pub cache: Option<PathBuf>,
    /// Whether the driver is not asked to keep the kernels' parameters.
    omits_parameters: bool,
}

/// What `kernels!` embeds besides the text: names and texts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Embedded {
    /// The files that the text was put together from, the main one first. The virtual device builds from these,
    /// so that its findings name them.
    pub files: &'static [(&'static str, &'static str)],
    /// For other devices: the files that an `#include MACRO` in the text may ask for.
    pub headers: &'static [(&'static str, &'static str)],
}

impl Source {
    /// This text, with the default options.
    pub fn new(text: impl Into<String>) -> Self {
        Self::embedded(text.into(), Embedded::default())
    }
}

impl<P> Source<P> {
    pub(crate) fn embedded(text: impl Into<Text>, embedded: Embedded) -> Self {
        let cache = super::cache::default_folder();
        Self { unit: Unit { text: text.into(), embedded, cache, ..Unit::default() }, product: PhantomData }
    }

    /// Defines a macro, as `-D name=value` does, in place of any earlier value. The value may hold anything
    /// that fits on one line.
    ///
    /// A number keeps its type and its exact value: `2.0f32` is `2.0f`, and `4u32` is `4u`. An `i32`, a `usize` or a
    /// narrower integer is plain digits, which `##` can paste. A `bool` is 1 or 0. Anything else is the text that it
    /// displays as.
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.unit.defines.retain(|(known, _)| known != name);
        self.unit.defines.push((name.into(), literal(&value)));
        self
    }

    /// Defines `name` as the type `T`, and a macro such as `name_IS_FLOAT` to test for it.
    pub(crate) fn generic<T: Element>(mut self, name: &str) -> Self {
        let ty = self.unit.element.insert(T::TYPE.built_in.unwrap_or_default()).to_string();
        self.define(&format!("{name}_IS_{}", ty.to_uppercase()), 1).define(name, ty)
    }

    /// Passes options to the compiler as they are, such as `-cl-std=CL3.0` or `-I kernels`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.unit.options.push(option.into());
        self
    }

    /// Supplies the text for `#include "name"`.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.unit.headers.push((name.into().into(), text.into().into()));
        self
    }

    /// Remedies a quirk on the devices that have it, though that can change the kernels' results.
    pub fn remedy(mut self, quirk: Quirk) -> Self {
        self.unit.remedies.push(quirk);
        self
    }

    /// Keeps built binaries in this folder, and uses them while the source, the options and the driver stay the
    /// same. The default is the variable `OCLAIR_CACHE_DIR`, or no cache.
    ///
    /// Source that has an `#include` left in it is not cached, and neither is anything on the virtual device. A
    /// cache that is damaged or cannot be written only costs time. Nobody untrusted may write to the folder.
    pub fn cache_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.unit.cache = Some(folder.into());
        self
    }
}

impl Unit {
    /// The text that the compiler gets, with the macros that are not safe as options.
    fn with_defines(&self, text: &str) -> Result<String> {
        let mut all = String::new();
        for (name, value) in self.defines.iter().filter(|define| !is_safe_as_option(define)) {
            if name.is_empty()
                || [name, value].iter().any(|text| text.contains(['\n', '\r']) || text.ends_with('\\'))
            {
                return Err(Error::invalid(
                    format!("define the macro {name:?} as {value:?}"),
                    "it is not one whole line",
                ));
            }
            all += &format!("#define {name} {value}\n");
        }
        if self.element.is_some_and(|name| name.starts_with("half")) {
            all += "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n";
        }
        if !all.is_empty() {
            all += "#line 1\n";
        }
        Ok(all + text.strip_prefix('\u{feff}').unwrap_or(text))
    }

    /// The text and the headers for oclair's compiler. As a header, the source keeps its own name and lines in findings.
    pub fn as_separate_files(&self) -> Result<(String, Vec<(&str, &str)>)> {
        let alone = [(self.name.as_deref().unwrap_or("source.cl"), &*self.text)];
        let files = if self.embedded.files.is_empty() { &alone[..] } else { self.embedded.files };
        let text = self.with_defines(&format!("#include \"{}\"\n", files[0].0))?;
        Ok((text, self.own_headers().chain(files.iter().copied()).collect()))
    }

    /// The same for another compiler.
    pub fn as_one_file(&self) -> Result<(String, Vec<(&str, &str)>)> {
        let embedded =
            self.embedded.headers.iter().filter(|(name, _)| self.headers.iter().all(|own| own.0 != *name));
        Ok((self.with_defines(&self.text)?, self.own_headers().chain(embedded.copied()).collect()))
    }

    fn own_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, text)| (&**name, &**text))
    }

    /// Whether its text, a header or an option has these words.
    pub fn mentions(&self, words: &str) -> bool {
        let headers = self.own_headers().chain(self.embedded.headers.iter().copied()).map(|(_, text)| text);
        let options =
            self.options.iter().chain(self.defines.iter().map(|(_, value)| value)).map(String::as_str);
        headers.chain(options).chain([&*self.text]).any(|text| text.contains(words))
    }

    /// Fails if it is generic, and the device cannot compute with its type.
    pub fn require_element(&self, device: &DeviceInfo) -> Result<()> {
        let name = self.element.unwrap_or_default();
        let has_half = device.fp16 || self.remedies.contains(&Quirk::UnlistedHalf);
        let lacks = name.starts_with("half") && !has_half || name.starts_with("double") && !device.fp64;
        device.require(!lacks, &format!("computing with `{name}`"))
    }

    pub fn without_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    pub fn without_parameters(&self) -> Self {
        Self { omits_parameters: true, ..self.clone() }
    }

    pub fn all_options(&self, device: &DeviceInfo) -> String {
        let parameters = (!self.omits_parameters).then(|| "-cl-kernel-arg-info".into());
        let ours = parameters.into_iter().chain(device.remedies(&self.remedies));
        let plain = self.defines.iter().filter(|define| is_safe_as_option(define));
        let defines = plain.map(|(name, value)| format!("-D{name}={value}"));
        ours.chain(self.options.iter().cloned()).chain(defines).collect::<Vec<_>>().join(" ")
    }
}

/// Whether a macro is safe as an option: drivers split those in different ways, and some lose quotes and spaces.
/// An option is still the better place, since NVIDIA's log ignores the `#line` after a `#define` of ours.
fn is_safe_as_option((name, value): &(String, String)) -> bool {
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c));
    [name, value].iter().all(|text| !text.is_empty() && is_word(text))
}

impl<P> Clone for Source<P> {
    fn clone(&self) -> Self {
        Self { unit: self.unit.clone(), product: PhantomData }
    }
}

impl<P> std::fmt::Debug for Source<P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.unit.fmt(f)
    }
}

/// What [`Device::build`](crate::Device::build) takes: a [`Source`], a `&str` or a `String`.
pub trait IntoSource {
    /// What building it gives.
    type Built: Built;

    /// Makes the source.
    fn into_source(self) -> Source<Self::Built>;
}

impl<P: Built> IntoSource for Source<P> {
    type Built = P;

    fn into_source(self) -> Self {
        self
    }
}

macro_rules! text_is_source {
    ($($type:ty),+) => {$(
        impl IntoSource for $type {
            type Built = Program;

            fn into_source(self) -> Source {
                Source::new(self)
            }
        }
    )+};
}

text_is_source!(&str, &String, String);

/// What a [`Source`] builds into: a [`Program`], or the `Kernels` of a `kernels!` module. It is not for
/// implementing by hand.
pub trait Built: Sized {
    /// The kernels as the host expects them.
    #[doc(hidden)]
    const KERNELS: &'static [ExpectedKernel];

    #[doc(hidden)]
    fn from_program(program: Program) -> Result<Self>;
}

impl Built for Program {
    const KERNELS: &'static [ExpectedKernel] = &[];

    fn from_program(program: Program) -> Result<Self> {
        Ok(program)
    }
}
