//! The functions of sub-groups: their results on every engine, and the findings about them.

use oclair_clc::{BuildOptions, NoIncludes, Target, Version};
use oclair_ir::ImageShape;
use oclair_launch::{Argument, Options, Program};
use oclair_report::Kind;
use oclair_sim::image::{ChannelOrder, ChannelType, Format, Image, Layout};
use oclair_sim::{Buffer, Checks, Counting, Engine};

use crate::{along_x, compile_as, findings, zeros};

fn words(buffer: &Buffer) -> Vec<u32> {
    let mut words = vec![0; buffer.size() / 4];
    buffer.read(0, bytemuck::cast_slice_mut(&mut words)).unwrap();
    words
}

#[test]
fn results_agree_with_a_plain_model() {
    let options = BuildOptions::parse("-cl-std=CL3.0").unwrap();
    let built = oclair_clc::build(
        "model.cl",
        include_str!("sub_groups.cl"),
        &options,
        &Target::default(),
        &mut NoIncludes,
    );
    let program = Program::new(built.module.expect(&built.log)).unwrap();
    let usual = Options::default;
    let ways = [
        ([2, 44], usual()),
        ([3, 6], Options { sub_group_size: 4, engine: Engine::Portable, ..usual() }),
        ([1, 136], Options { sub_group_size: 128, checks: Checks::NONE, ..usual() }),
        ([1, 12], Options { sub_group_size: 8, engine: Engine::Reference, ..usual() }),
        ([2, 24], Options { sub_group_size: 16, seed: 5, counting: Counting::Warps(16), ..usual() }),
        ([1, 2], usual()),
    ];
    for signature in &program.module().kernels {
        for (shape, options) in &ways {
            let (kernel, buffers) = (program.kernel(&signature.name).unwrap(), [zeros(8), zeros(4096)]);
            let arguments = buffers.clone().map(Argument::Buffer);
            let outcome =
                kernel.launch(&along_x(*shape), &arguments[..signature.parameters.len()], options).unwrap();
            let ([comparisons, line], name) = (words(&buffers[0]).try_into().unwrap(), &signature.name);
            assert!(
                comparisons > 0 && line == 0,
                "line {line} of `{name}` fails on {shape:?} with {options:?}"
            );
            assert!(outcome.findings.is_empty(), "{}on {shape:?} with {options:?}", outcome.findings[0]);
        }
    }
}

#[test]
fn mistakes_are_reported_and_their_twins_are_clean() {
    use Kind::*;
    // Each body has a mistake if `M` is 1. Only the odd work-items give `u` a value.
    let cases = [
        (
            "int x = sub_group_shuffle_down(i, 4); if (i < 28 + M) out[i] = x;",
            Uninitialized,
            "from `sub_group_shuffle_down`",
        ),
        ("if (i % 2 >= M) out[i] = sub_group_shuffle_xor(i, 1);", Uninitialized, "inactive"),
        ("out[i] = sub_group_shuffle(u, (i | 1) - M);", Uninitialized, "from `u`"),
        ("int x = sub_group_shuffle(i, u & 31); if (i % 2 || M) out[i] = x;", Uninitialized, "from `u`"),
        ("if (i % 2 || M) out[i] = sub_group_non_uniform_reduce_add(u);", Uninitialized, "from `u`"),
        ("int x = sub_group_scan_exclusive_add(u); if (i <= M) out[i] = x;", Uninitialized, "from `u`"),
        ("if (sub_group_ballot(u > 3).x & 2 >> M) out[i] = 1;", Uninitialized, "from `u`"),
        ("out[i] = sub_group_ballot_find_lsb(sub_group_ballot(i > 30 + M));", Uninitialized, "no bit set"),
        ("if (i >= M) out[i] = sub_group_reduce_add((char)i);", BarrierDivergence, "31 of 32"),
        ("if (i >= M) out[i] = intel_sub_group_block_read(out + 32);", BarrierDivergence, "31 of 32"),
        ("out[i] = sub_group_non_uniform_broadcast(i, i % 2 * M);", BuiltinMisuse, "must be uniform"),
        ("out[i] = sub_group_rotate(i, 1 + i * M);", BuiltinMisuse, "must be uniform"),
        ("out[i] = sub_group_clustered_reduce_add(i, 32 << M);", BuiltinMisuse, "cluster size is 64"),
        ("out[i] = sub_group_clustered_reduce_add(i, 4 - M);", BuiltinMisuse, "cluster size is 3"),
        (
            "out[i] = bitfield_extract_unsigned(i, i, 1 + M);",
            BuiltinMisuse,
            "offset is 31 and the count is 2",
        ),
        ("intel_sub_group_block_write(out + 4 - M, i);", BuiltinMisuse, "misaligned"),
        ("intel_sub_group_block_write2(out + 4 * M, (uint2)i);", OutOfBounds, "index 64"),
        (
            "out[i] = i; sub_group_shuffle(i, 0); if (!M) sub_group_barrier(CLK_GLOBAL_MEM_FENCE); out[32 + i] = out[i ^ 1];",
            DataRace,
            "read-write",
        ),
        (
            "if (i >= M) atomic_fetch_add((global atomic_float *)out, 1.0f); else *out = 1;",
            DataRace,
            "atomic",
        ),
    ];
    for (body, kind, words) in cases {
        let [clean, faulty] = [0, 1].map(|mistake| {
            let source = format!("#define M {mistake}\nkernel void test(global uint *out) {{ int u, i = get_local_id(0); if (i % 2) u = i; {body} }}");
            findings(&compile_as(&source, Version::V3_0), [1, 32], &[256], &Options::default())
        });
        assert!(clean.is_empty(), "{body}\n{}", clean[0]);
        let is_right = matches!(&faulty[..], [only] if only.kind == kind && only.to_string().contains(words));
        assert!(is_right, "{body}\n{}", faulty.iter().map(ToString::to_string).collect::<String>());
    }
}

#[test]
fn blocks_of_an_image_count_bytes_and_clamp_to_its_edge() {
    let source = "__attribute__((intel_reqd_sub_group_size(4)))
        kernel void test(global uint2 *out, read_only image2d_t from, write_only image2d_t to) {
            uint2 rows = intel_sub_group_block_read2(from, (int2)(-4, 1));
            out[get_local_id(0)] = rows;
            intel_sub_group_block_write_us2(to, (int2)(4, 1), convert_ushort2(rows));
        }";
    let image = |buffer: &Buffer, order, ty, width| {
        let layout = Layout {
            shape: ImageShape::D2,
            format: Format::new(order, ty).unwrap(),
            size: [width, 2, 1],
            pitches: [width, 2 * width],
        };
        Argument::Image(Image { buffer: buffer.clone(), layout })
    };
    let [out, from, to] = [32, 16, 24].map(zeros);
    from.write(0, bytemuck::cast_slice(&[1u32, 2, 3, 4])).unwrap();
    let arguments = [
        Argument::Buffer(out.clone()),
        image(&from, ChannelOrder::R, ChannelType::Float, 2),
        image(&to, ChannelOrder::R, ChannelType::Unsigned8, 12),
    ];
    let outcome =
        compile_as(source, Version::V1_2).launch(&along_x([1, 4]), &arguments, &Options::default()).unwrap();
    assert_eq!((words(&out), outcome.findings), (vec![3, 3, 3, 3, 4, 4, 4, 4], vec![]));
    assert_eq!(words(&to), [0, 0, 0, 0, 0x3_0003, 0x4_0004]);
}

#[test]
fn floating_point_atomics_and_wider_reductions_combine_every_value() {
    let source = "kernel void test(global atomic_float *out) {
        local atomic_double total;
        int i = get_local_id(0);
        if (i == 0) atomic_init(&total, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_sub_explicit(&total, 0.25 * i, memory_order_relaxed, memory_scope_work_group);
        atomic_fetch_add(out, 0.5f);
        atomic_fetch_min(out + 1, 3.0f - i);
        atomic_fetch_max(out + 2, i == 5 ? NAN : i);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_store(out + 3, atomic_load(&total));
        atomic_store(out + 4, work_group_reduce_mul(i < 5 ? i + 1 : 1) + work_group_reduce_xor(i + 1));
    }";
    for engine in [Engine::Fast, Engine::Reference] {
        let (out, options) = (zeros(20), Options { engine, ..Options::default() });
        let outcome = compile_as(source, Version::V3_0).launch(
            &along_x([2, 40]),
            &[Argument::Buffer(out.clone())],
            &options,
        );
        assert_eq!(outcome.unwrap().findings, []);
        assert_eq!(words(&out), [40.0, -36.0, 39.0, -195.0, 160.0].map(f32::to_bits));
    }
}

#[test]
fn ptx_fences_order_work_groups_and_other_instructions_are_named() {
    let launch = |fence: &str| {
        let source = format!(
            "kernel void test(global int *data, volatile global int *flag) {{
                if (get_group_id(0) == 0) {{ data[0] = 1; {fence}; atomic_xchg(flag, 1); }}
                else {{ while (!atomic_add(flag, 0)) {{}} {fence}; data[1] = data[0]; }}
            }}"
        );
        let arguments = [8, 4].map(|bytes| Argument::Buffer(zeros(bytes)));
        let outcome =
            compile_as(&source, Version::V1_2).launch(&along_x([2, 1]), &arguments, &Options::default());
        outcome.map(|outcome| outcome.findings.len()).map_err(|error| error.to_string())
    };
    for fence in ["membar.gl;", "{ membar.sys; } // all", "/* ; */ fence.acq_rel.gpu;"] {
        assert_eq!(launch(&format!("asm volatile(\"{fence}\" ::: \"memory\")")), Ok(0));
    }
    for fence in ["membar.cta;", ""] {
        assert_eq!(launch(&format!("asm volatile(\"{fence}\" ::: \"memory\")")), Ok(1));
    }
    let refusal =
        "the virtual device does not support the instruction `mov.u32` in the inline assembly on line ";
    let named = launch(r#"asm("membar.gl; mov.u32 %0, %%laneid;" : "=r"(data[1]))"#).unwrap_err();
    assert!(named.starts_with(refusal), "{named}");
}
