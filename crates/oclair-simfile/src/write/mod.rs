//! Writes a launch in version 2 of the format, or in version 3 if it has SPIR-V.

mod folder;

use std::io;
use std::path::{Path, PathBuf};

use oclair_ir::{Access, Scalar};

use self::folder::Folder;
use crate::element::Element;
use crate::model::{
    Argument, Code, Contents, ImageFormat, ImageLayout, Launch, NdRange, Program, Source, Value, View,
};

/// Saves a launch in `parent` as `KERNEL.sim`, with its sources and data in the folder `KERNEL` beside it. If
/// that name is taken, it gets a number. Gives the path of the `.sim` file.
pub fn write(launch: &Launch, parent: &Path) -> io::Result<PathBuf> {
    let sources = match &launch.program {
        Program::File(path) => &vec![Source::read(path)?],
        Program::Sources(sources) => sources,
    };
    let version = if sources.iter().all(|source| matches!(source.code, Code::Text(_))) { 2 } else { 3 };
    let mut writer =
        Writer { folder: Folder::create(parent, &launch.kernel)?, lines: vec![format!("version {version}")] };
    if let Some(device) = &launch.device {
        writer.lines.push(format!("like {}", writer.folder.add("device.json", device.as_bytes())?));
    }
    sources.iter().try_for_each(|source| writer.source(source))?;
    writer.kernel_and_options(launch);
    for (name, contents) in &launch.variables {
        let words = writer.contents(name, contents)?;
        writer.lines.push(format!("variable {name} <{words}>"));
    }
    for (number, contents) in launch.allocations.iter().enumerate() {
        let uses_it = |argument: &&Argument| argument.value.view().is_some_and(|it| it.allocation == number);
        let words =
            writer.contents(launch.arguments.iter().find(uses_it).map_or("", |it| &it.name), contents)?;
        writer.lines.push(format!("memory {number} <{words}>"));
    }
    writer.lines.push(String::new());
    writer.lines.extend(launch.arguments.iter().map(|it| format!("{}  # {}", argument(it), it.name)));
    writer.folder.finish(&(writer.lines.join("\n") + "\n"))
}

struct Writer<'a> {
    folder: Folder<'a>,
    lines: Vec<String>,
}

impl Writer<'_> {
    fn source(&mut self, Source { name, code, options, includes }: &Source) -> io::Result<()> {
        let file = match code {
            Code::Text(text) => self.folder.add(name, text.as_bytes())?,
            Code::Spirv(bytes, _) => self.folder.add(name, bytes)?,
        };
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
        self.lines.extend([
            format!("source {file}"),
            format!("    name {}", if is_word { name.clone() } else { quoted(name) }),
            format!("    options {}", quoted(options)),
        ]);
        if let Code::Spirv(_, values) = code {
            self.lines.extend(values.iter().map(|(id, bits)| format!("    specialise {id} {bits}")));
        }
        for (path, text) in includes {
            let file = self.folder.add(path, text.as_bytes())?;
            self.lines.push(format!("    include {} {file}", quoted(path)));
        }
        Ok(())
    }

    fn kernel_and_options(&mut self, Launch { kernel, range, options, .. }: &Launch) {
        let NdRange { dimensions, offset, global, local } = *range;
        self.lines.push(format!("kernel {kernel}"));
        for (word, sizes) in [("global", global), ("local", local), ("offset", offset)] {
            let sizes: Vec<_> = sizes.iter().take(dimensions as usize).map(u64::to_string).collect();
            self.lines.push(format!("{word} {}", sizes.join(" ")));
        }
        self.lines.extend(options.sub_group_size.map(|size| format!("sub-group-size {size}")));
        self.lines.extend(options.uniform_writes.then(|| "uniform-writes".into()));
        self.lines.extend(options.check_nan.then(|| "check-nan".into()));
        self.lines.extend(options.assume_lockstep.then(|| "assume-lockstep".into()));
        self.lines.extend(options.seed.map(|seed| format!("seed {seed}")));
        self.lines.extend(options.explore.map(|schedules| format!("explore {schedules}")));
        self.lines.extend(options.timeout.map(|time| format!("timeout {}", time.as_secs_f64())));
    }

    /// Writes the data files of an allocation, and gives the words of its header.
    fn contents(&mut self, name: &str, Contents { bytes, uninitialised }: &Contents) -> io::Result<String> {
        let all_are = |bytes: &[u8], value| bytes.iter().all(|&byte| byte == value);
        let size = bytes.len();
        if !uninitialised.is_empty() && all_are(uninitialised, u8::MAX) && all_are(bytes, 0) {
            return Ok(format!("size={size} noinit"));
        }
        let mut words = format!("size={size} file={}", self.folder.add(&format!("{name}.bin"), bytes)?);
        if !all_are(uninitialised, 0) {
            words += &format!(" unset={}", self.folder.add(&format!("{name}.unset"), uninitialised)?);
        }
        Ok(words)
    }
}

/// A string as JSON spells it.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn argument(Argument { value, dump, .. }: &Argument) -> String {
    let dump = dump.map(|Element { ty, hex }| format!(" dump {ty}{}", if hex { " hex" } else { "" }));
    let dump = dump.unwrap_or_default();
    match value {
        // As bytes, where numbers of the value's own type would not keep every bit.
        Value::Bytes(bytes, scalar) => {
            numbers(bytes, *scalar).or_else(|| numbers(bytes, Scalar::UChar)).unwrap_or_default()
        }
        Value::Null => "<null>".into(),
        Value::Local(size) => format!("<size={size}>"),
        Value::Buffer(view) => format!("<{}{dump}>", view_words(view)),
        Value::Inside(view, offset) => format!("<{} pointer={offset}{dump}>", view_words(view)),
        Value::Image(view, ImageLayout { format, size: [x, y, z], pitches: [row, slice], .. }) => {
            let ImageFormat { channel_order, channel_type } = format;
            let image =
                format!("image={x}:{y}:{z} pitches={row}:{slice} format={channel_order}:{channel_type}");
            format!("<{} {image}{dump}>", view_words(view))
        }
    }
}

fn view_words(View { allocation, offset, size, access }: &View) -> String {
    let access = match access {
        Access::ReadOnly => " ro",
        Access::WriteOnly => " wo",
        Access::ReadWrite => "",
    };
    format!("size={size} in={allocation}:{offset}{access}")
}

/// A header and its values, if they read back as the same bytes.
fn numbers(bytes: &[u8], ty: Scalar) -> Option<String> {
    let element = Element { ty, hex: false };
    let numbers = bytes.chunks(element.size()).map(|bytes| element.exact_text(bytes));
    Some(format!("<size={} {ty}> {}", bytes.len(), numbers.collect::<Option<Vec<_>>>()?.join(" ")))
}
