//! Turns a `.sim` file into a kernel and its arguments, and launches it.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use oclair_device::{Description, Sizes};
use oclair_ir::{AddressSpace, Module};
use oclair_launch::{Argument, Kernel, Options, Outcome, Program};
use oclair_sim::image::{Image, Layout};
use oclair_sim::{Buffer, LaunchError, NdRange};
use oclair_simfile::{self as simfile, Contents, Element, ImageLayout, Reader, Target, Value, View, dump};

use crate::build::{build_file, build_sources};
use crate::target::{Simulator, image_format};

/// A kernel with everything that it needs to run.
pub struct Simulation {
    kernel: Kernel,
    range: NdRange,
    arguments: Vec<Argument>,
    /// For each argument, how to print it after the run.
    dumps: Vec<Option<Element>>,
    file_options: simfile::Options,
    /// What the file says of the program and of the arguments, and the memory that those lie in.
    sources: simfile::Program,
    values: Vec<Value>,
    allocations: Vec<Buffer>,
}

impl Simulation {
    /// Reads a `.sim` file, and builds the program that it names. `log` gets the lines of the compiler's
    /// messages, and of warnings about the file.
    pub fn load(path: &Path, build_options: &str, log: &mut dyn FnMut(&str)) -> Result<Self> {
        Self::load_like(path, build_options, None, Sizes::default(), log)
    }

    /// Loads a file for the device `like`, or else for the one that the file names. The launch must fit that device,
    /// with `sizes` in place of its own. Without a device, only the simulator's limits hold.
    pub fn load_like(
        path: &Path,
        build_options: &str,
        like: Option<&Description>,
        sizes: Sizes,
        log: &mut dyn FnMut(&str),
    ) -> Result<Self> {
        let reader = Reader::open(path)?;
        let named = reader.device().filter(|_| like.is_none()).map(|text| Description::parse(text, None));
        let named = named
            .transpose()
            .map_err(|cause| anyhow!("{}: the file after `like`: {cause}", path.display()))?;
        named.iter().flat_map(|device| &device.notes).for_each(|note| log(&format!("oclair: {note}\n")));
        let device = like.or(named.as_ref()).map(|device| device.resized(sizes, device.sub_group_size()));
        let like = device.as_ref();
        let built = match reader.program() {
            simfile::Program::File(path) => build_file(path, build_options, like, log),
            simfile::Program::Sources(sources) => build_sources(sources, build_options, like, log),
        };
        let program = built.with_context(|| reader.location())?;
        let launch = reader.finish(&Simulator(&program), |warning| log(&format!("warning: {warning}\n")))?;
        let mut simulation = Self::new(&program, launch)?;
        let of_device = named.map(|device| device.sub_group_size());
        simulation.file_options.sub_group_size = simulation.file_options.sub_group_size.or(of_device);
        like.map_or(Ok(()), |device| simulation.check_fits(device))
            .with_context(|| path.display().to_string())?;
        Ok(simulation)
    }

    fn new(program: &Program, launch: simfile::Launch<Buffer>) -> Result<Self> {
        set_variables(program, launch.variables)?;
        let simfile::NdRange { dimensions, offset, global, local } = launch.range;
        let dumps = launch.arguments.iter().map(|it| it.dump).collect();
        let values = Vec::from_iter(launch.arguments.into_iter().map(|it| it.value));
        Ok(Self {
            kernel: program.kernel(&launch.kernel).context("the program lacks the kernel")?,
            range: NdRange { dimensions, offset, global, local },
            arguments: values
                .iter()
                .map(|it| argument(it.clone(), &launch.allocations))
                .collect::<Result<_>>()?,
            dumps,
            file_options: launch.options,
            sources: launch.program,
            values,
            allocations: launch.allocations,
        })
    }

    /// A launch that was copied from another device, of a program that is built already.
    pub fn of_copy(module: Module, launch: &simfile::Launch) -> Result<Self> {
        let program = Program::new(module)?;
        let load = |Contents { bytes, uninitialised }: &Contents| {
            let target = Simulator(&program);
            let mut buffer = target.allocate(bytes.len() as u64)?;
            target.write(&mut buffer, 0, bytes)?;
            if !uninitialised.is_empty() {
                target.write_uninitialised_mask(&mut buffer, 0, uninitialised)?;
            }
            Ok(buffer)
        };
        let launch = simfile::Launch {
            device: None,
            program: launch.program.clone(),
            kernel: launch.kernel.clone(),
            range: launch.range,
            options: launch.options,
            variables: Vec::new(),
            allocations: launch.allocations.iter().map(load).collect::<Result<_>>()?,
            arguments: launch.arguments.clone(),
        };
        Self::new(&program, launch)
    }

    /// The launch as plain data, for another device to run. The program's variables start with the values that they
    /// have here.
    pub fn to_copy(&self) -> Result<(Module, simfile::Launch)> {
        let (program, signature) = (self.kernel.program(), self.kernel.signature());
        let (mut module, mut variables) = (program.module().clone(), program.variables().peekable());
        for global in module.globals.values_mut().filter(|global| global.space == AddressSpace::Global) {
            if let Some((_, buffer)) =
                variables.next_if(|it| it.0 == global.name && global.relocations.is_empty())
            {
                global.bytes = contents(buffer)?;
            }
        }
        let NdRange { dimensions, offset, global, local } = self.range;
        let copy = |buffer| Ok(Contents { bytes: contents(buffer)?, uninitialised: Vec::new() });
        let arguments = signature.parameters.iter().zip(&self.values).zip(&self.dumps);
        let launch = simfile::Launch {
            device: None,
            program: self.sources.clone(),
            kernel: signature.symbol.clone(),
            range: simfile::NdRange { dimensions, offset, global, local },
            options: self.file_options,
            variables: Vec::new(),
            allocations: self.allocations.iter().map(copy).collect::<Result<_>>()?,
            arguments: arguments
                .map(|((parameter, value), &dump)| simfile::Argument {
                    name: parameter.name.clone(),
                    value: value.clone(),
                    dump,
                })
                .collect(),
        };
        Ok((module, launch))
    }

    /// Takes over the memory of [`Self::to_copy`], as the other device left it.
    pub fn set_memory(&self, allocations: &[Contents]) -> Result<()> {
        self.allocations.iter().zip(allocations).try_for_each(|(buffer, it)| Ok(buffer.write(0, &it.bytes)?))
    }

    /// Refuses what the device would refuse of a host program.
    fn check_fits(&self, device: &Description) -> Result<()> {
        let limits = &device.limits;
        for (parameter, argument) in self.kernel.signature().parameters.iter().zip(&self.arguments) {
            let (name, limit) = (&parameter.name, limits.allocation);
            let size = argument.buffer().map_or(0, |buffer| buffer.size() as u64);
            ensure!(size <= limit, "`{name}` has {size} bytes, but the device's largest buffer has {limit}");
            if let Argument::Image(Image { layout: Layout { shape, format, size, .. }, .. }) = *argument {
                let most = limits.image_size(shape);
                let fits = (0..3).all(|axis| size[axis] <= most[axis]);
                ensure!(fits, "the image `{name}` has the size {size:?}, but the device's limit is {most:?}");
                ensure!(
                    device.has_image_format_for_any_use(format),
                    "the device lacks the format of the image `{name}`"
                );
            }
        }
        limits.check_group(self.range.local)?;
        Ok(limits.check_launch(&self.kernel, &self.arguments)?)
    }

    /// Launches the kernel. The file's options fill in those of `options` that are at their defaults.
    pub fn run(&self, options: &Options) -> Result<Outcome, LaunchError> {
        if self.range.global.contains(&0) {
            return Ok(Outcome::default());
        }
        for argument in &self.arguments {
            if let Argument::Buffer(buffer) = argument {
                options.observers.notify_host_event(
                    oclair_observe::Kind::Allocate,
                    buffer.address(),
                    buffer.size(),
                    0,
                );
            }
        }
        self.kernel.launch(&self.range, &self.arguments, &self.with_file_options(options))
    }

    fn with_file_options(&self, options: &Options) -> Options {
        let (mut options, file) = (options.clone(), self.file_options);
        if options.sub_group_size == Options::default().sub_group_size {
            options.sub_group_size = file.sub_group_size.unwrap_or(options.sub_group_size);
        }
        options.uniform_writes |= file.uniform_writes;
        options.checks.nan |= file.check_nan;
        options.assume_lockstep |= file.assume_lockstep;
        // A seed that a finding names must pick that one schedule, so the two go together.
        if (options.seed, options.explore.get()) == (0, 1) {
            options.seed = file.seed.unwrap_or(options.seed);
            options.explore = file.explore.unwrap_or(options.explore);
        }
        options.timeout = options.timeout.or(file.timeout);
        options
    }

    /// Prints the buffers whose headers say `dump`.
    pub fn dump_arguments(&self, out: &mut dyn Write) -> io::Result<()> {
        let parameters = &self.kernel.signature().parameters;
        for ((parameter, argument), element) in parameters.iter().zip(&self.arguments).zip(&self.dumps) {
            if let Some((buffer, element)) = argument.buffer().zip(*element) {
                dump::argument(&parameter.name, element, &contents(buffer)?, out)?;
            }
        }
        Ok(())
    }

    /// Prints the program's constants and then every buffer.
    pub fn dump_global_memory(&self, out: &mut dyn Write) -> io::Result<()> {
        let module = self.kernel.program().module();
        let constants = module.globals.values().filter(|global| global.space == AddressSpace::Constant);
        let constants = constants.map(|global| {
            let mut bytes = global.bytes.clone();
            bytes.resize(module.types.layout(global.ty).size as usize, 0);
            Ok(bytes)
        });
        let buffers = self.arguments.iter().filter_map(Argument::buffer).map(contents);
        dump::global_memory(constants.chain(buffers), out)
    }
}

/// Variables can share a name, so each value goes to the first of that name that has none yet.
fn set_variables(program: &Program, values: Vec<(String, Buffer)>) -> Result<()> {
    let mut left: Vec<_> = program.variables().collect();
    for (name, value) in values {
        let position = left.iter().position(|it| it.0 == name).context("the program lacks a variable")?;
        left.remove(position).1.copy_from(0, &value, 0, value.size())?;
    }
    Ok(())
}

fn argument(value: Value, allocations: &[Buffer]) -> Result<Argument> {
    let buffer = |View { allocation, offset, size, access }| {
        allocations[allocation].view(offset as usize, size as usize, access)
    };
    Ok(match value {
        Value::Bytes(bytes, _) => Argument::Value(bytes),
        Value::Buffer(view) => Argument::Buffer(buffer(view)?),
        Value::Inside(view, offset) => Argument::Inside(buffer(view)?, offset),
        Value::Image(view, ImageLayout { shape, format, size, pitches }) => {
            let format = image_format(&format).context("the device lacks an image's format")?;
            Argument::Image(Image { buffer: buffer(view)?, layout: Layout { shape, format, size, pitches } })
        }
        Value::Null => Argument::Null,
        Value::Local(size) => Argument::Local(size),
    })
}

fn contents(buffer: &Buffer) -> io::Result<Vec<u8>> {
    let mut bytes = oclair_sim::zeros(buffer.size() as u64).map_err(io::Error::other)?;
    buffer.read(0, &mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}
