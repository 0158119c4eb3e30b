//! A launch that is written reads back the same.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use oclair_clc::{BuildOptions, NoIncludes};
use oclair_ir::{Access, ImageShape, Module, Scalar};
use oclair_simfile::*;

const KERNEL: &str = "typedef struct { char c; int i; } pair;
global int total;
kernel void k(global int *whole, global const int *part, global int *fresh, global int *none, local int *slot,
              float4 floats, float nan, char2 chars, pair record, read_only image2d_t image, sampler_t sampler) {}
kernel void small(global short *p, int3 n) {}";

/// Keeps the bytes in the host's memory.
struct Host(Module);

impl Target for Host {
    type Memory = Contents;

    fn module(&self) -> &Module {
        &self.0
    }

    fn variables(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.globals.values().map(|it| (it.name.as_str(), self.0.types.layout(it.ty).size))
    }

    fn texel_size(&self, format: &ImageFormat) -> Option<u64> {
        (format.channel_order == "rg" && format.channel_type == "unorm8").then_some(2)
    }

    fn allocate(&self, size: u64) -> Result<Contents> {
        Ok(Contents { bytes: vec![0; size as usize], uninitialised: vec![u8::MAX; size as usize] })
    }

    fn write(&self, memory: &mut Contents, offset: usize, bytes: &[u8]) -> Result<()> {
        memory.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        self.write_uninitialised_mask(memory, offset, &vec![0; bytes.len()])
    }

    fn write_uninitialised_mask(&self, memory: &mut Contents, offset: usize, mask: &[u8]) -> Result<()> {
        memory.uninitialised[offset..][..mask.len()].copy_from_slice(mask);
        Ok(())
    }
}

fn read(path: &Path) -> Launch {
    let options = BuildOptions::parse("-cl-std=CL2.0").unwrap();
    let built = oclair_clc::build("k.cl", KERNEL, &options, &Default::default(), &mut NoIncludes);
    let host = Host(built.module.unwrap_or_else(|| panic!("{}", built.log)));
    Reader::open(path).unwrap().finish(&host, |warning| panic!("{warning}")).unwrap()
}

fn initialised(bytes: Vec<u8>) -> Contents {
    Contents { uninitialised: vec![0; bytes.len()], bytes }
}

#[test]
fn every_kind_of_argument_survives() {
    // Several chunks of the reader's, and a part of one.
    const LARGE: u64 = 200_000;
    let view = |allocation, offset, size, access| View { allocation, offset, size, access };
    let floats = [0.1, -0.0, f32::INFINITY, 1e-45].map(f32::to_le_bytes).concat();
    let layout = ImageLayout {
        shape: ImageShape::D2,
        format: ImageFormat { channel_order: "rg".into(), channel_type: "unorm8".into() },
        size: [2, 2, 1],
        pitches: [3, 6],
    };
    let values = [
        ("whole", Value::Buffer(view(0, 0, LARGE, Access::ReadWrite))),
        ("part", Value::Inside(view(0, 128, 16, Access::ReadOnly), 4)),
        ("fresh", Value::Buffer(view(1, 0, 8, Access::WriteOnly))),
        ("none", Value::Null),
        ("slot", Value::Local(64)),
        ("floats", Value::Bytes(floats, Scalar::Float)),
        ("nan", Value::Bytes(0xffc1_2345u32.to_le_bytes().into(), Scalar::Float)),
        ("chars", Value::Bytes(vec![0x80, 0x7f], Scalar::Char)),
        ("record", Value::Bytes(vec![1, 0xaa, 0xbb, 0xcc, 2, 0, 0, 0], Scalar::UChar)),
        ("image", Value::Image(view(2, 0, 12, Access::ReadOnly), layout)),
        ("sampler", Value::Bytes(vec![18, 0, 0, 0], Scalar::UInt)),
    ];
    let mut arguments =
        Vec::from(values.map(|(name, value)| Argument { name: name.into(), value, dump: None }));
    arguments[0].dump = Some(Element { ty: Scalar::UShort, hex: true });
    let pattern = |period: u64| (0..LARGE).map(|index| (index % period) as u8).collect();
    let launch = Launch {
        device: Some("{}".into()),
        program: Program::Sources(vec![
            Source {
                name: "my \"k\u{e9}rnel\" #1.cl".into(),
                code: Code::Text(KERNEL.into()),
                options: "-cl-std=CL2.0 -I \"a b\"".into(),
                includes: [("a b/n.h".into(), "// one".into()), ("N.h".into(), "// two".into())].into(),
            },
            Source {
                name: "library.spv".into(),
                code: Code::Spirv(vec![3, 2, 0x23, 7], [(4, u64::MAX)].into()),
                options: String::new(),
                includes: [("/src/library.cpp".into(), "// three".into())].into(),
            },
        ]),
        kernel: "k".into(),
        range: NdRange { dimensions: 2, offset: [0, 7, 0], global: [8, 3, 1], local: [4, 1, 1] },
        options: Options {
            sub_group_size: Some(4),
            uniform_writes: true,
            check_nan: true,
            assume_lockstep: true,
            seed: Some(u64::MAX),
            explore: std::num::NonZeroUsize::new(3),
            timeout: Some(Duration::from_millis(1500)),
        },
        variables: vec![("total".into(), initialised(vec![1, 2, 3, 4]))],
        allocations: vec![
            Contents { bytes: pattern(251), uninitialised: pattern(7) },
            Contents { bytes: vec![0; 8], uninitialised: vec![u8::MAX; 8] },
            initialised((1..=12).collect()),
        ],
        arguments,
    };
    let folder = tempfile::tempdir().unwrap();
    for name in ["k.sim", "k-2.sim"] {
        let path = write(&launch, folder.path()).unwrap();
        assert_eq!(path, folder.path().join(name));
        assert!(read(&path) == launch, "{}", std::fs::read_to_string(path).unwrap());
    }
}

#[test]
fn version_1_is_rewritten_as_version_2_with_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let (source, path) = (folder.path().join("k.cl"), folder.path().join("old.sim"));
    std::fs::write(&source, KERNEL).unwrap();
    std::fs::write(&path, "k.cl small 4 1 1 2 1 1 <size=6 range=1:-1:-1 dump> <size=12> 1 2 3").unwrap();
    let old = read(&path);
    assert_eq!(old.program, Program::File(source.clone()));
    assert_eq!(old.allocations, [initialised(vec![1, 0, 0, 0, 0xff, 0xff])]);

    let source = Source::read(&source).unwrap();
    assert_eq!(source.code, Code::Text(KERNEL.into()));
    let new = read(&write(&old, folder.path()).unwrap());
    assert_eq!(new, Launch { program: Program::Sources(vec![source]), ..old });
}
