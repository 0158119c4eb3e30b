//! The words for a kernel's faults, which are the same on the virtual device and on a real one.

mod access;
mod buffer_size;
mod calculation;

pub use access::{AccessError, BadAccess, access_noun};
pub use calculation::{not_finite, overflow};
use oclair_ir::{FunctionId, ImageShape, Module, PresumedPlace, SourceKind, Sources, Span};

/// The text of a finding.
pub struct Wording {
    /// One line that says what happened.
    pub message: String,
    /// What to show under its place.
    pub label: String,
    /// A likely remedy.
    pub help: Option<String>,
}

/// `count` and a noun, in the plural unless it is one.
pub fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.starts_with(char::is_lowercase) && noun.chars().all(char::is_alphanumeric) => {
            format!("{count} {noun}s")
        }
        _ => format!("{count} elements of type `{noun}`"),
    }
}

/// One value alone, or several in brackets.
pub fn tuple(values: impl Iterator<Item = impl ToString>) -> String {
    match &values.map(|value| value.to_string()).collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        all => format!("({})", all.join(", ")),
    }
}

/// An object's name in a sentence.
pub fn object_name(name: &str) -> String {
    if name.is_empty() { "an unnamed object".into() } else { format!("`{name}`") }
}

/// What to call shared virtual memory that is no argument.
pub fn allocation_name(address: u64) -> String {
    format!("the allocation at {address:#x}")
}

/// `FILE:LINE:COLUMN`, or what is known of a place without a line.
pub fn position(sources: &Sources, span: Span) -> String {
    let PresumedPlace { file, start, .. } = sources[span.file].presumed(span.start..span.end);
    match &sources[span.file].kind {
        SourceKind::WithoutLines(function) => format!("some line of `{function}`"),
        SourceKind::User | SourceKind::Library => format!("{file}:{}:{}", start.line, start.column),
    }
}

/// The note for one of the calls that lead to a fault, unless a library makes the call.
pub fn called_at(module: &Module, callee: FunctionId, caller: FunctionId, call: Span) -> Option<String> {
    let is_librarys = |span: Span| module.sources[span.file].kind == SourceKind::Library;
    (!is_librarys(call) && !is_librarys(module.functions[caller].span)).then(|| {
        format!("in `{}`, called at {}", module.functions[callee].name, position(&module.sources, call))
    })
}

/// The wording for an integer division by zero.
pub fn division_by_zero() -> Wording {
    Wording { message: "integer division by zero".into(), label: "the divisor is zero".into(), help: None }
}

/// The wording for a work-item that gets to where none may.
pub fn unreachable() -> Wording {
    let message = "an assertion fails, or unreachable code is reached".into();
    Wording { message, label: "the work-item ends here".into(), help: None }
}

/// The wording for an access at `coordinates` outside the image `name`, which has a size along each of its axes.
pub fn outside_image(
    name: &str,
    shape: ImageShape,
    sizes: [u32; 3],
    writes: bool,
    coordinates: &[u64],
) -> Wording {
    let (axes, sides) = shape.axes();
    let at = tuple(coordinates[..axes].iter().map(|&bits| bits as i32));
    let mut size = match sides {
        1 => counted(sizes[0].into(), "texel"),
        _ => format!("{} texels", Vec::from_iter(sizes[..sides].iter().map(u32::to_string)).join(" x ")),
    };
    if axes > sides {
        size = format!("{} of {size}", counted(sizes[sides].into(), "layer"));
    }
    let help = "a sampler with `CLK_ADDRESS_CLAMP` or `CLK_ADDRESS_CLAMP_TO_EDGE` may read outside an image";
    Wording {
        message: format!("{} outside the image {name}", if writes { "write" } else { "read" }),
        label: format!("texel {at}, but {name} has {size}"),
        help: (!writes).then(|| help.into()),
    }
}
