//! The text of a captured launch.

use std::io;
use std::path::PathBuf;

use oclair_ir::{Access, KernelParameter, Scalar, Type};
use oclair_sim::image::Layout;
use oclair_sim::{Argument, Buffer, NdRange, Snapshot};

use super::folder::Folder;
use super::{Capture, Subject};

/// The version of the `.sim` format.
const VERSION: u32 = 2;

struct Writer<'a> {
    folder: Folder<'a>,
    lines: Vec<String>,
}

impl Capture<'_> {
    /// Gives the path of the `.sim` file.
    pub(super) fn write(&self) -> io::Result<PathBuf> {
        let kernel = self.subject.kernel.signature();
        let folder = Folder::create(self.folder, &kernel.name)?;
        let mut writer = Writer { folder, lines: vec![format!("version {VERSION}")] };
        writer.sources(self.subject)?;
        writer.launch(self.subject);
        for (name, contents) in &self.variables {
            let contents = writer.contents(name, contents)?;
            writer.lines.push(format!("variable {name} <{contents}>"));
        }
        for (number, stretch) in self.stretches.iter().enumerate() {
            let users = kernel.parameters.iter().zip(self.subject.arguments);
            let mut users = users
                .filter(|(_, it)| it.buffer().is_some_and(|it| it.shares_allocation_with(stretch.views[0])));
            let contents =
                writer.contents(users.next().map_or("", |user| &user.0.name), &stretch.contents)?;
            writer.lines.push(format!("memory {number} <{contents}>"));
        }
        writer.lines.push(String::new());
        for (parameter, argument) in kernel.parameters.iter().zip(self.subject.arguments) {
            writer.lines.push(format!("{}  # {}", self.argument(parameter, argument), parameter.name));
        }
        writer.folder.finish(&(writer.lines.join("\n") + "\n"))
    }

    fn argument(&self, parameter: &KernelParameter, argument: &Argument) -> String {
        match argument {
            Argument::Value(bytes) => {
                value(self.subject.kernel.program().module().types[parameter.ty], bytes)
            }
            Argument::Null => "<null>".into(),
            Argument::Local(size) => format!("<size={size}>"),
            Argument::Buffer(buffer) => format!("<{}>", self.view(buffer)),
            Argument::Inside(buffer, offset) => format!("<{} pointer={offset}>", self.view(buffer)),
            Argument::Image(image) => {
                let Layout { format, size: [x, y, z], pitches: [row, slice], .. } = image.layout;
                let (view, order, ty) = (self.view(&image.buffer), format.order(), format.ty());
                format!("<{view} image={x}:{y}:{z} pitches={row}:{slice} format={order}:{ty}>")
            }
        }
    }

    fn view(&self, buffer: &Buffer) -> String {
        let number =
            self.stretches.iter().take_while(|it| !it.views[0].shares_allocation_with(buffer)).count();
        let offset = buffer.address() - self.stretches[number].address;
        let access = match buffer.access() {
            Access::ReadOnly => " ro",
            Access::WriteOnly => " wo",
            Access::ReadWrite => "",
        };
        format!("size={} in={number}:{offset}{access}", buffer.size())
    }
}

impl Writer<'_> {
    fn sources(&mut self, subject: Subject<'_>) -> io::Result<()> {
        for unit in &subject.recipe.units {
            let name = crate::program::SOURCE_NAME;
            let file = self.folder.add(name, unit.source.as_bytes())?;
            self.lines.extend([
                format!("source {file}"),
                format!("    name {name}"),
                format!("    options {}", quoted(&unit.options)),
            ]);
            for (path, text) in &unit.includes {
                let file = self.folder.add(path, text.as_bytes())?;
                self.lines.push(format!("    include {} {file}", quoted(path)));
            }
        }
        Ok(())
    }

    fn launch(&mut self, Subject { kernel, range, settings, .. }: Subject<'_>) {
        let NdRange { dimensions, offset, global, local } = *range;
        self.lines.push(format!("kernel {}", kernel.signature().name));
        for (word, sizes) in [("global", global), ("local", local), ("offset", offset)] {
            self.lines.push(format!(
                "{word} {}",
                sizes.map(|size| size.to_string())[..dimensions as usize].join(" ")
            ));
        }
        let options = &settings.launch;
        self.lines.push(format!("sub-group-size {}", options.sub_group_size));
        self.lines.extend(options.uniform_writes.then(|| "uniform-writes".into()));
        self.lines.extend(options.timeout.map(|time| format!("timeout {}", time.as_secs_f64())));
    }

    /// Writes the files for some memory, and gives the words of its header.
    fn contents(&mut self, name: &str, Snapshot { bytes, unset }: &Snapshot) -> io::Result<String> {
        let all_are = |bytes: &[u8], value| bytes.iter().all(|&byte| byte == value);
        let size = bytes.len();
        if !unset.is_empty() && all_are(unset, u8::MAX) && all_are(bytes, 0) {
            return Ok(format!("size={size} noinit"));
        }
        let mut words = format!("size={size} file={}", self.folder.add(&format!("{name}.bin"), bytes)?);
        if !all_are(unset, 0) {
            words += &format!(" unset={}", self.folder.add(&format!("{name}.unset"), unset)?);
        }
        Ok(words)
    }
}

/// A string as JSON spells it.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// An argument that is passed by value: as numbers where those keep every bit, and else as bytes.
fn value(ty: Type, bytes: &[u8]) -> String {
    let numbers = |scalar: Scalar| -> Option<String> {
        let numbers = bytes.chunks(scalar.bytes().into()).map(|bytes| number(scalar, bytes));
        Some(format!("<size={} {scalar}> {}", bytes.len(), numbers.collect::<Option<Vec<_>>>()?.join(" ")))
    };
    let own = match ty {
        Type::Numeric(scalar, _) => numbers(scalar),
        Type::Sampler => numbers(Scalar::UInt),
        _ => None,
    };
    own.or_else(|| numbers(Scalar::UChar)).unwrap_or_default()
}

fn number(scalar: Scalar, bytes: &[u8]) -> Option<String> {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unused = u64::BITS - scalar.bits();
    match scalar {
        Scalar::Half => None,
        Scalar::Float => {
            Some(f32::from_bits(bits as u32)).filter(|it| !it.is_nan()).map(|it| format!("{it:?}"))
        }
        Scalar::Double => Some(f64::from_bits(bits)).filter(|it| !it.is_nan()).map(|it| format!("{it:?}")),
        _ if scalar.is_signed() => Some(((bits << unused) as i64 >> unused).to_string()),
        _ => Some(bits.to_string()),
    }
}
