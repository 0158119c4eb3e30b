//! The texts in a file that could be a program's source, or a part of it.

use std::path::Path;

use super::literals::{self, Syntax};

/// A shorter text, not counting white space, could be in a program by chance.
pub(super) const MIN_LENGTH: usize = 24;

const KERNEL_EXTENSIONS: &[&str] = &["cl", "clh", "clc", "ocl", "opencl", "kernel", "hcl"];
/// These may hold a kernel's source, or the host's.
const HEADER_EXTENSIONS: &[&str] = &["h", "inc", "inl", "cu", "c"];
const C_LIKE_EXTENSIONS: &[&str] = &[
    "cc", "cpp", "cxx", "hh", "hpp", "hxx", "m", "mm", "rs", "go", "java", "kt", "cs", "js", "ts", "swift",
    "d",
];

/// A text without its white space.
#[derive(Default)]
pub(super) struct Squeezed {
    pub bytes: Vec<u8>,
    /// Where each byte was.
    pub offsets: Vec<u32>,
}

impl Squeezed {
    pub fn of(text: &str) -> Self {
        let mut squeezed = Self::default();
        text.bytes().enumerate().for_each(|(offset, byte)| squeezed.push(byte, offset));
        squeezed
    }

    pub fn push(&mut self, byte: u8, offset: usize) {
        if !byte.is_ascii_whitespace() {
            self.bytes.push(byte);
            self.offsets.push(offset as u32);
        }
    }
}

/// What a file may hold, by its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contents {
    Kernel,
    Python,
    CLike,
    KernelOrC,
}

impl Contents {
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        let all = [
            (KERNEL_EXTENSIONS, Self::Kernel),
            (HEADER_EXTENSIONS, Self::KernelOrC),
            (C_LIKE_EXTENSIONS, Self::CLike),
            (&["py", "pyx", "jl", "rb"], Self::Python),
        ];
        all.into_iter()
            .find(|(extensions, _)| extensions.contains(&&*extension))
            .map(|(_, contents)| contents)
    }
}

/// Each fragment, and whether it is the whole file.
pub(super) fn of_file(path: &Path, text: &str) -> Vec<(Squeezed, bool)> {
    let (is_kernel, syntax) = match Contents::of(path) {
        Some(Contents::Kernel) => (true, None),
        Some(Contents::KernelOrC) => (true, Some(Syntax::CLike)),
        Some(Contents::CLike) => (false, Some(Syntax::CLike)),
        Some(Contents::Python) => (false, Some(Syntax::Python)),
        None => (false, None),
    };
    let literals = syntax.filter(|_| text.contains("kernel")).map(|syntax| literals::find(text, syntax));
    // A lone statement or declaration may as well come from a template.
    let literals = literals.into_iter().flatten().filter(|it| it.bytes.contains(&b'{'));
    let all = literals.map(|literal| (literal, false)).chain(is_kernel.then(|| (Squeezed::of(text), true)));
    all.filter(|(fragment, _)| fragment.bytes.len() >= MIN_LENGTH).collect()
}
