//! Each kind of finding, in each kind of memory.

use oclair_ir::{Access, ImageShape, sampler};

use crate::harness::{Case, Given, int, ints};

/// The messages for a kernel with these statements, in which `i` is the global id.
fn messages(statements: &str) -> Vec<String> {
    let source = format!(
        "typedef struct {{ int key[3]; int rest; }} Entry;
        typedef struct {{ int words[40]; }} Large;
        constant int table[4] = {{1, 2, 3, 4}};
        int third(const int *p) {{ return p[2]; }}
        kernel void test(global int *out, constant int *in, local int *scratch, global int *none, int n) {{
            int i = get_global_id(0), own[4] = {{1, 2, 3, 4}};
            local int tile[2][4];
            tile[0][i % 4] = tile[1][i % 4] = scratch[i % 4] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            {statements}
        }}"
    );
    Case::new(&source, &[ints(8), ints(6), Given::Local(16), Given::Null, int(5)]).messages()
}

#[test]
fn an_access_outside_any_kind_of_object_is_dropped() {
    for (statements, message) in [
        ("out[i + 1] = i;", "write of 4 bytes past the end of `out`"),
        ("out[i - 1] = i;", "write of 4 bytes before the start of `out`"),
        ("out[i] = in[i];", "read of 4 bytes past the end of `in`"),
        ("out[i] = table[i];", "read of 4 bytes past the end of `table`"),
        ("out[i] = scratch[i];", "read of 4 bytes past the end of `scratch`"),
        ("own[i] = 9; out[i] = own[3];", "write of 4 bytes past the end of `own`"),
        ("out[i] = third(own + i % 3);", "read of 4 bytes past the end of `own`"),
        ("out[i] = vload3(i % 3, in).z;", "read of 12 bytes past the end of `in`"),
        ("out[(long)i << 40] = 1;", "write of 4 bytes past the end of `out`"),
        ("out[i * 0x40000000] = 1;", "write of 4 bytes past the end of `out`"),
        ("atomic_inc(out + i + 1);", "write of 4 bytes past the end of `out`"),
        ("out[i] = *(i % 2 ? own + n : (int *)out + i);", "read of 4 bytes past the end of `own`"),
        ("fract(0.5f, (global float *)out + i + 1);", "write of 4 bytes past the end of `out`"),
        (
            "if (i == 0) { Large it = *(global Large *)out; out[0] = it.words[n]; }",
            "read of 64 bytes past the end of `out`",
        ),
        (
            "event_t e = async_work_group_copy(scratch, out + n, 4, 0); wait_group_events(1, &e);",
            "read of 4 bytes past the end of `out`",
        ),
    ] {
        assert_eq!(messages(statements), [message], "{statements}");
    }
}

#[test]
fn an_access_outside_a_row_or_a_member_is_carried_out() {
    assert_eq!(messages("out[i] = tile[0][i];"), ["read of 4 bytes past the end of a row of `tile`"]);
    let member = "Entry e = {{1, 2, 3}, 4}; out[i] = third(e.key + i % 2);";
    assert_eq!(messages(member), ["read of 4 bytes past the end of the member `key`"]);
}

#[test]
fn a_pointer_keeps_its_object_in_memory_and_as_an_integer() {
    let stored = "int *both[2] = {own, (int *)out}; both[i / 8][i] = 1;";
    assert_eq!(messages(stored), ["write of 4 bytes past the end of `own`"]);
    assert_eq!(
        messages("*(global int *)((size_t)out + 4 * i + 4) = 1;"),
        ["write of 4 bytes past the end of `out`"]
    );
    assert_eq!(
        messages("*(global int *)(0x123456789000 + 4 * i) = 1;"),
        ["write of 4 bytes outside every object"]
    );
}

#[test]
fn null_pointers_and_misaligned_addresses_are_found() {
    assert_eq!(messages("none[i] = 1;"), ["write of 4 bytes through a null pointer"]);
    assert_eq!(messages("out[i] = *(i < n ? in : 0);"), ["read of 4 bytes through a null pointer"]);
    assert_eq!(
        messages("out[i] = *(constant int *)((constant char *)in + i);"),
        ["read of 4 bytes at a misaligned address"]
    );
    assert_eq!(
        messages("if (i == 1) *(global int4 *)(out + i) = 7;"),
        ["write of 16 bytes at a misaligned address"]
    );
}

#[test]
fn a_null_constant_argument_compares_as_null() {
    let source =
        "kernel void test(global int *out, constant int *c) { out[get_global_id(0)] = c ? c[1] : 7; }";
    for given in [Given::Null, ints(2)] {
        assert_eq!(Case::new(source, &[ints(8), given]).messages(), [""; 0]);
    }
    let stored = "constant int *both[2] = {in, table}; out[i] = both[i % 2][i];";
    assert_eq!(messages(stored), ["read of 4 bytes past the end of `table`"]);
}

#[test]
fn a_division_by_zero_gives_zero_and_the_least_number_wraps() {
    assert_eq!(messages("out[i] = 100 / (i - n);"), ["integer division by zero"]);
    assert_eq!(messages("out[i] = ((char2)9 % (char2)(i, 4)).y;"), ["integer division by zero"]);
    assert_eq!(messages("out[i] = INT_MIN / (i - 8) + INT_MIN % (i - 8);"), [""; 0]);
}

#[test]
fn a_fault_that_another_causes_is_left_out() {
    assert_eq!(messages("out[i] = 12 / table[i];"), ["read of 4 bytes past the end of `table`"]);
    assert_eq!(messages("out[table[i] ? i : 99] = 1;"), ["read of 4 bytes past the end of `table`"]);
}

#[test]
fn a_buffers_flags_are_checked() {
    let buffer = |access| Given::Buffer(vec![1; 32], access);
    let source = "kernel void test(global int *a, global int *b) { a[get_global_id(0)] = 1 + b[0]; }";
    let case = Case::new(source, &[buffer(Access::ReadOnly), buffer(Access::WriteOnly)]);
    let expected =
        ["write of 4 bytes to the read-only buffer `a`", "read of 4 bytes from the write-only buffer `b`"];
    assert_eq!(case.messages(), expected);
}

#[test]
fn a_store_to_some_components_is_no_read() {
    let source = "kernel void test(global int4 *out) { out[get_global_id(0)].zw = 1; }";
    let messages = |bytes| Case::new(source, &[Given::Buffer(vec![1; bytes], Access::WriteOnly)]).messages();
    assert_eq!(messages(128), [""; 0]);
    assert_eq!(messages(112), ["write of 4 bytes past the end of `out`"]);
}

#[test]
fn texels_outside_an_image_are_found() {
    let source = "constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        float at(read_only image2d_t image, sampler_t how, float x) { return read_imagef(image, how, (float2)(x, 0.5f)).x; }
        kernel void test(global float4 *out, read_only image2d_t from, write_only image1d_array_t to, sampler_t given) {
            int i = get_global_id(0);
            out[i] = read_imagef(from, (int2)(i, 1));
            out[i].y = at(from, EDGE, i);
            out[i].z = at(from, given, i / 4.0f);
            write_imagef(to, (int2)(1, i), (float4)i);
        }";
    let images = [Given::Image(ImageShape::D2, [6, 2, 1]), Given::Image(ImageShape::D1Array, [3, 7, 1])];
    for (addressing, count) in [(sampler::ADDRESS_NONE, 3), (sampler::ADDRESS_REPEAT, 2)] {
        let bits = addressing | sampler::NORMALIZED_COORDS | sampler::FILTER_NEAREST;
        let found =
            Case::new(source, &[&[ints(32)][..], &images, &[Given::Sampler(bits)]].concat()).messages();
        assert_eq!(found.len(), count);
        assert_eq!(found[count - 2..], ["read outside the image `from`", "write outside the image `to`"]);
    }
}

#[test]
fn new_nans_are_found_on_request() {
    let source = "kernel void test(global float2 *out) {
            float x = get_global_id(0);
            out[get_global_id(0)] = sqrt((float2)(x - 2, x - 5)) * 2 + 1;
            out[get_global_id(0)].x = 3e38f * x + length((float2)(x, 1));
        }";
    let mut case = Case::new(source, &[ints(16)]);
    assert_eq!(case.messages(), [""; 0]);
    case.options.checks_nan = true;
    let expected =
        ["`sqrt` makes a NaN from finite values", "a multiplication makes an infinity from finite values"];
    assert_eq!(case.messages(), expected);
}
