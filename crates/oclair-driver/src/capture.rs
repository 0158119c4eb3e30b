//! Copies a launch, with its memory, into the data model of `.sim` files, for `--capture`.

use oclair_launch::{Argument, Kernel};
use oclair_runtime::capture::{self, Trigger};
use oclair_runtime::program::Binary;
use oclair_runtime::settings::Settings;
use oclair_sim::image::Layout;
use oclair_sim::{Buffer, NdRange, OutOfMemory, Snapshot};
use oclair_simfile::{self as simfile, Contents, ImageFormat, ImageLayout, Launch, Value, View};

/// Call this before a launch. The result is for [`capture::save`], if the launch turns out to be faulty.
pub(crate) fn begin(
    binary: &Binary,
    kernel: &Kernel,
    range: &NdRange,
    arguments: &[Argument],
    settings: &Settings,
) -> Option<Launch> {
    let name = &kernel.signature().name;
    let trigger = capture::trigger(settings, name)?;
    let launch = take(binary, kernel, range, arguments, settings);
    let launch = launch.inspect_err(|cause| capture::warn(name, cause)).ok()?;
    if trigger == Trigger::IfFaulty {
        return Some(launch);
    }
    capture::save(settings, &launch);
    None
}

fn take(
    binary: &Binary,
    kernel: &Kernel,
    &NdRange { dimensions, offset, global, local }: &NdRange,
    arguments: &[Argument],
    settings: &Settings,
) -> Result<Launch, OutOfMemory> {
    // Buffers that share an allocation are saved together, so that they still overlap in a replay.
    let mut groups: Vec<Vec<&Buffer>> = Vec::new();
    for buffer in arguments.iter().filter_map(Argument::buffer) {
        match groups.iter_mut().find(|group| group[0].shares_allocation_with(buffer)) {
            Some(group) => group.push(buffer),
            None => groups.push(vec![buffer]),
        }
    }
    let (allocations, addresses): (Vec<_>, Vec<_>) =
        groups.iter().map(|group| copy(group)).collect::<Result<_, _>>()?;
    let view = |buffer: &Buffer| {
        let allocation = groups.iter().take_while(|group| !group[0].shares_allocation_with(buffer)).count();
        let offset = buffer.address() - addresses[allocation];
        View { allocation, offset, size: buffer.size() as u64, access: buffer.access() }
    };
    let (program, signature) = (kernel.program(), kernel.signature());
    let arguments = signature.parameters.iter().zip(arguments).map(|(parameter, argument)| {
        let value = match argument {
            Argument::Value(bytes) => Value::from_bytes(program.module().types[parameter.ty], bytes.clone()),
            Argument::Buffer(buffer) => Value::Buffer(view(buffer)),
            Argument::Inside(buffer, offset) => Value::Inside(view(buffer), *offset),
            Argument::Image(image) => Value::Image(view(&image.buffer), image_layout(image.layout)),
            Argument::Null => Value::Null,
            Argument::Local(size) => Value::Local(*size),
        };
        simfile::Argument { name: parameter.name.clone(), value, dump: None }
    });
    let variables = program.variables().map(|(name, buffer)| Ok((name.into(), copy(&[buffer])?.0)));
    Ok(Launch {
        device: settings.like.as_ref().map(|_| settings.device.to_json()),
        program: binary.sources(),
        kernel: signature.symbol.clone(),
        range: simfile::NdRange { dimensions, offset, global, local },
        options: capture::file_options(&settings.launch),
        variables: variables.collect::<Result<_, OutOfMemory>>()?,
        allocations,
        arguments: arguments.collect(),
    })
}

/// Copies the part of one allocation that `buffers` cover, and gives its address too.
fn copy(buffers: &[&Buffer]) -> Result<(Contents, u64), OutOfMemory> {
    let (snapshot, address) = Snapshot::of(buffers)?;
    Ok((Contents { bytes: snapshot.bytes, uninitialised: snapshot.uninitialised }, address))
}

fn image_layout(Layout { shape, format, size, pitches }: Layout) -> ImageLayout {
    let format =
        ImageFormat { channel_order: format.order().to_string(), channel_type: format.ty().to_string() };
    ImageLayout { shape, format, size, pitches }
}
