//! Runs a kernel called `test` on the virtual device, as it is and guarded.

use std::num::NonZeroUsize;
use std::sync::Arc;

use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_guard::{self as guard, Device, Launch, LaunchState, Options, Refusal};
use oclair_ir::{Access, ImageShape, Module};
use oclair_launch::{Argument, Outcome};
use oclair_report::{Finding, Findings, Severity};
use oclair_sim::image::{ChannelOrder, ChannelType, Format, Image, Layout};
use oclair_sim::{Buffer, Checks, NdRange};

#[derive(Clone)]
pub enum Given {
    Buffer(Vec<u8>, Access),
    Value(Vec<u8>),
    Local(u64),
    Null,
    /// With one channel of floats.
    Image(ImageShape, [u32; 3]),
    Sampler(u32),
}

/// A buffer of the `int`s from 0 to before `count`.
pub fn ints(count: i32) -> Given {
    Given::Buffer((0..count).flat_map(i32::to_le_bytes).collect(), Access::ReadWrite)
}

pub fn int(value: i32) -> Given {
    Given::Value(value.to_le_bytes().into())
}

pub fn compile(source: &str, options: &str, target: &Target) -> Module {
    let built =
        oclair_clc::build("test.cl", source, &BuildOptions::parse(options).unwrap(), target, &mut NoIncludes);
    built.module.unwrap_or_else(|| panic!("{}", built.log))
}

pub fn buffer_of(bytes: &[u8], access: Access) -> Buffer {
    let buffer = Buffer::new(bytes.len() as u64, access).unwrap();
    buffer.write(0, bytes).unwrap();
    buffer
}

pub fn bytes_of(buffer: &Buffer) -> Vec<u8> {
    let mut bytes = vec![0; buffer.size()];
    buffer.read(0, &mut bytes).unwrap();
    bytes
}

impl Given {
    fn allocate(&self) -> Argument {
        match *self {
            Self::Buffer(ref bytes, access) => Argument::Buffer(buffer_of(bytes, access)),
            Self::Value(ref bytes) => Argument::Value(bytes.clone()),
            Self::Local(size) => Argument::Local(size),
            Self::Null => Argument::Null,
            Self::Image(shape, size @ [width, height, depth]) => {
                let texels: Vec<_> =
                    (0..width * height * depth).flat_map(|it| (it as f32).to_le_bytes()).collect();
                let format = Format::new(ChannelOrder::R, ChannelType::Float).unwrap();
                let layout = Layout { shape, format, size, pitches: [width, width * height] };
                Argument::Image(Image { buffer: buffer_of(&texels, Access::ReadWrite), layout })
            }
            Self::Sampler(bits) => Argument::Value(bits.to_le_bytes().into()),
        }
    }

    pub fn describe(&self) -> guard::Argument<'_> {
        match *self {
            Self::Buffer(ref bytes, access) => {
                guard::Argument::Buffer { size: bytes.len() as u64, access, host_address: None }
            }
            Self::Value(ref bytes) => guard::Argument::Value(bytes),
            Self::Local(size) => guard::Argument::Local(size),
            Self::Null => guard::Argument::Null,
            Self::Image(..) => guard::Argument::Image,
            Self::Sampler(bits) => guard::Argument::Sampler(bits),
        }
    }
}

pub struct Case {
    pub source: String,
    pub range: NdRange,
    pub given: Vec<Given>,
    pub device: Device,
    pub options: Options,
}

/// What a guarded launch did.
pub struct Guarded {
    pub findings: Vec<Finding>,
    pub printed: Vec<u8>,
    pub entry_point: usize,
}

impl Case {
    /// A launch of 8 work-items in groups of 4.
    pub fn new(source: &str, given: &[Given]) -> Self {
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [8, 1, 1], local: [4, 1, 1] };
        let options = Options { build_options: "-cl-std=CL3.0".into(), ..Options::default() };
        Self { source: source.into(), range, given: given.into(), device: Device::default(), options }
    }

    pub fn over(mut self, global: [u64; 2], local: [u64; 2]) -> Self {
        self.range = NdRange {
            dimensions: 2,
            offset: [0; 3],
            global: [global[0], global[1], 1],
            local: [local[0], local[1], 1],
        };
        self
    }

    pub fn strict(mut self) -> Self {
        self.options.is_strict = true;
        self
    }

    pub fn guarded_range(&self) -> guard::NdRange {
        let NdRange { dimensions, offset, global, local } = self.range;
        guard::NdRange { dimensions, offset, global, local: Some(local) }
    }

    fn module(&self) -> Module {
        compile(&self.source, &self.options.build_options, self.device.target())
    }

    pub fn guard(&self) -> Result<guard::Program, Refusal> {
        guard::guard(Arc::new(self.module()), &self.device, &self.options)
    }

    pub fn allocate(&self) -> Vec<Argument> {
        self.given.iter().map(Given::allocate).collect()
    }

    fn launch(&self, module: Module, name: &str, arguments: &[Argument], checks: Checks) -> Outcome {
        let options = oclair_launch::Options { checks, threads: NonZeroUsize::MIN, ..Default::default() };
        let kernel = oclair_launch::Program::new(module).unwrap().kernel(name).unwrap();
        kernel.launch(&self.range, arguments, &options).unwrap()
    }

    /// Runs it guarded, with arguments that the host describes as `launch` does.
    pub fn run_guarded(&self, own: &[Argument], launch: &Launch<'_>) -> Guarded {
        let (program, mut state) = (self.guard().unwrap(), LaunchState::default());
        let kernel = program.kernel("test").unwrap();
        let prepared = kernel.prepare(launch, &mut state).unwrap();
        let faults = buffer_of(&vec![0; guard::FAULT_BUFFER_BYTES], Access::ReadWrite);
        let hidden = [Argument::Buffer(faults.clone()), Argument::Value(prepared.value.unwrap().into())];
        let table = prepared.table.map(|bytes| Argument::Buffer(buffer_of(bytes, Access::ReadOnly)));
        let arguments: Vec<_> = own.iter().cloned().chain(hidden).chain(table).collect();

        let printed = compile(&program.source(), &program.build_options, self.device.target());
        let checks = Checks { memory: true, barriers: true, ..Checks::NONE };
        let outcome = self.launch(printed, &kernel.entry_points()[prepared.entry_point], &arguments, checks);
        // An access against a buffer's flags is carried out.
        let is_allowed =
            |it: &&Finding| it.kind == oclair_report::Kind::AccessFlags && !self.options.is_strict;
        let unguarded = outcome.findings.iter().find(|it| !is_allowed(it));
        assert!(unguarded.is_none(), "the printed source has a fault: {unguarded:#?}");
        let findings =
            Findings::from_iter(guard::decode(&bytes_of(&faults), [(&**kernel, launch.range)])).into_vec();
        Guarded { findings, printed: outcome.printed, entry_point: prepared.entry_point }
    }

    /// Gives what each buffer holds afterwards too.
    pub fn run(&self) -> (Guarded, Vec<Vec<u8>>) {
        let (own, described) = (self.allocate(), Vec::from_iter(self.given.iter().map(Given::describe)));
        let guarded = self
            .run_guarded(&own, &Launch { range: self.guarded_range(), arguments: &described, indirect: &[] });
        (guarded, own.iter().filter_map(Argument::buffer).map(bytes_of).collect())
    }

    /// Runs it both ways, and demands the same findings, bytes and output.
    pub fn agree(&self) -> Guarded {
        let (own, checks) =
            (self.allocate(), Checks { memory: true, nan: self.options.checks_nan, ..Checks::NONE });
        let mut expected = self.launch(self.module(), "test", &own, checks);
        expected.findings.retain(|finding| finding.severity == Severity::Error);
        let (guarded, bytes) = self.run();
        assert_eq!(guarded.findings, expected.findings, "{}", self.source);
        assert_eq!(
            bytes,
            Vec::from_iter(own.iter().filter_map(Argument::buffer).map(bytes_of)),
            "{}",
            self.source
        );
        assert_eq!(String::from_utf8_lossy(&guarded.printed), String::from_utf8_lossy(&expected.printed));
        guarded
    }

    /// The messages of the findings on which both agree.
    pub fn messages(&self) -> Vec<String> {
        self.agree().findings.into_iter().map(|finding| finding.message).collect()
    }
}
