//! What the strict mode adds, and what it refuses.

use oclair_guard::{Launch, LaunchError, LaunchState};
use oclair_ir::{Access, ImageShape, sampler};

use crate::harness::{Case, Given, ints};

fn case(statements: &str) -> Case {
    let source = format!(
        "kernel void test(global int *restrict data) {{ int i = get_global_id(0); local int tile[4]; {statements} }}"
    );
    Case::new(&source, &[ints(8)]).strict()
}

#[test]
fn what_cannot_be_made_safe_is_refused() {
    for (statements, reason) in [
        ("if (i < 3) barrier(CLK_LOCAL_MEM_FENCE);", "a barrier"),
        ("if (data[i]) return; barrier(CLK_LOCAL_MEM_FENCE);", "a barrier"),
        ("int n[2] = {1, 1}; if (i) n[*data] = 2; while (n[0]--) barrier(CLK_LOCAL_MEM_FENCE);", "a barrier"),
        ("int k = 0; while (k < i) k++; if (k) *data = work_group_any(1);", "a barrier"),
        ("if (work_group_broadcast(i, i)) barrier(CLK_LOCAL_MEM_FENCE);", "a barrier"),
        ("printf(\"%.3000d\", i);", "the format"),
        ("printf(\"%lld\", 1l);", "the format"),
        ("printf(\"%v1d\", i);", "the format"),
        ("printf(\"%ls\", \"a\");", "the format"),
        ("printf(\"%s\", i);", "the format"),
        ("printf(\"%d %d\", i);", "the format"),
        ("printf(\"%ld\", i);", "the format"),
        ("printf(\"%n\", data);", "the format"),
        ("printf(i ? \"a\" : \"b\");", "the format"),
    ] {
        let refusal = case(statements).guard().unwrap_err();
        assert!(refusal.reason.starts_with(reason) && refusal.location.is_some(), "{statements}: {refusal}");
    }
}

#[test]
fn a_group_follows_its_first_work_item_where_a_race_could_split_it() {
    let racing = case("if (i == 3) tile[0] = 1; if (tile[0]) barrier(CLK_LOCAL_MEM_FENCE); data[i] = 1;");
    assert!(racing.guard().unwrap().source().contains("_agreed"));
    assert!(racing.run().0.findings.is_empty());
    let counted = case(
        "for (int k = 0; k < get_local_size(0); k++) { if (i < k) data[i]++; barrier(CLK_GLOBAL_MEM_FENCE); }",
    );
    assert!(!counted.guard().unwrap().source().contains("_agreed"));
}

#[test]
fn memory_starts_as_zeros() {
    let (_, buffers) = case("int own[4], one; data[i] = own[i % 4] + tile[i % 4] + one;").run();
    assert_eq!(buffers, [[0; 32]]);
    let source = case("int own[4]; data[i] = own[i % 4] + tile[i % 4];").guard().unwrap().source();
    assert!(source.contains("(4))) = {0};") && source.contains("[i] = 0;"));
}

#[test]
fn only_reads_that_decide_something_are_volatile() {
    let volatile_reads = |statements| {
        let source = case(statements).guard().unwrap().source();
        let kernel = source.split("\nkernel ").nth(1).unwrap();
        assert!(!kernel.contains("restrict a0"));
        kernel.matches("volatile").count()
    };
    assert_eq!(volatile_reads("data[i] += data[0];"), 0);
    assert_eq!(volatile_reads("data[i] = data[0] / (i - 9);"), 1);
    assert_eq!(volatile_reads("data[data[i]] = data[0];"), 1);
    assert_eq!(volatile_reads("int own[4]; own[i] = data[i]; if (own[0]) data[i] = 1 / tile[0];"), 2);
}

#[test]
fn an_input_without_an_alias_is_read_as_usual() {
    let source = "kernel void test(global int *out, const global int *in) { out[in[get_global_id(0)]] = 1; }";
    let case = Case::new(source, &[ints(8), ints(8)]).strict();
    let (program, arguments) =
        (case.guard().unwrap(), Vec::from_iter(case.given.iter().map(Given::describe)));
    assert_eq!(
        Vec::from_iter(program.source().split("\nkernel ").skip(1).map(|it| it.contains("volatile"))),
        [true, false]
    );
    let launch = Launch { range: case.guarded_range(), arguments: &arguments, indirect: &[] };
    let entry_point = |has_aliases| {
        program.kernels[0]
            .prepare_given_aliases(&launch, has_aliases, &mut LaunchState::default())
            .unwrap()
            .entry_point
    };
    assert_eq!([true, false].map(entry_point), [0, 1]);
}

#[test]
fn a_write_to_a_read_only_buffer_is_dropped() {
    let mut case = case("data[i] = 1;");
    case.given = vec![Given::Buffer(vec![7; 32], Access::ReadOnly)];
    let (guarded, buffers) = case.run();
    assert_eq!((guarded.findings.len(), buffers), (1, vec![vec![7; 32]]));
}

fn error(case: &Case) -> LaunchError {
    let arguments = Vec::from_iter(case.given.iter().map(Given::describe));
    let launch = Launch { range: case.guarded_range(), arguments: &arguments, indirect: &[] };
    case.guard().unwrap().kernels[0].prepare(&launch, &mut LaunchState::default()).unwrap_err()
}

#[test]
fn a_launch_that_the_driver_would_not_keep_in_bounds_is_refused() {
    let source =
        "kernel void test(read_only image2d_t from, sampler_t how) { read_imagef(from, how, (float2)0); }";
    let given = [Given::Image(ImageShape::D2, [1; 3]), Given::Sampler(sampler::FILTER_LINEAR)];
    assert_eq!(error(&Case::new(source, &given).strict()), LaunchError::UnboundedSampler("how".into()));
}

#[test]
fn a_driver_gets_only_samplers_and_coordinates_that_are_defined() {
    let source = "kernel void test(global float *out, read_only image2d_t from, sampler_t given) {
            const sampler_t repeating = CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
            out[0] = read_imagef(from, repeating, (float2)(INFINITY, NAN)).x;
            out[(int)read_imagef(from, given, (int2)(9, 0)).x] = 5;
        }";
    let bits = sampler::ADDRESS_REPEAT | sampler::NORMALIZED_COORDS | sampler::FILTER_LINEAR;
    let case =
        Case::new(source, &[ints(3), Given::Image(ImageShape::D2, [3, 2, 1]), Given::Sampler(bits)]).strict();
    assert!(case.guard().unwrap().source().contains("volatile float4 once"));
    assert_eq!(case.run().1[0], [2f32.to_le_bytes(), 1i32.to_le_bytes(), 5f32.to_le_bytes()].concat());
}

#[test]
fn the_stack_holds_padding_and_what_outlives_a_barrier() {
    let bytes = |statements: &str| case(statements).guard().unwrap().kernels[0].private_bytes();
    assert!(bytes("char own[2] __attribute__((aligned(4096))); own[*data] = 1; data[i] = own[i];") >= 8192);
    let kept =
        "long16 a = data[0], b = data[1]; barrier(CLK_LOCAL_MEM_FENCE); *(global long16 *)data = a * b;";
    assert!(bytes(kept) >= 256 && bytes(&kept.replace("barrier", "mem_fence")) == 0);
}
