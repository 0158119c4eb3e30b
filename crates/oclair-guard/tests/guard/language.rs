//! Right kernels give the same bytes, whatever they use of the language.

use oclair_guard::{CompilerInfo, Device, DeviceInfo};
use oclair_ir::{Access, ImageShape};

use crate::harness::{Case, Given, ints};

/// A device of OpenCL 1.2 without `half` arithmetic.
pub fn old_device() -> Device {
    let (version, c_version) = ("OpenCL 1.2".into(), "OpenCL C 1.2".into());
    let extensions = "cl_khr_fp64 cl_khr_int64_base_atomics".into();
    let compiler = CompilerInfo { version, c_version, extensions, ..CompilerInfo::default() };
    let (address_bits, max_parameter_size) = (64, 256);
    Device::new(DeviceInfo {
        compiler,
        is_cpu: true,
        address_bits,
        is_little_endian: true,
        max_parameter_size,
        name: "old".into(),
    })
    .unwrap()
}

fn check(source: &str, is_old: bool) {
    for is_strict in [false, true] {
        let mut case = Case::new(source, &[Given::Buffer(vec![0; 4096], Access::ReadWrite), ints(256)]);
        if is_old {
            (case.device, case.options.build_options) = (old_device(), String::new());
        }
        case.options.is_strict = is_strict;
        assert_eq!(case.messages(), [""; 0]);
        assert!(case.run().1[0].iter().any(|&byte| byte != 0));
    }
}

#[test]
fn opencl_c_1_2() {
    check(include_str!("kernels/arithmetic.cl"), true);
    check(include_str!("kernels/memory.cl"), true);
}

#[test]
fn opencl_c_3_0() {
    check(include_str!("kernels/arithmetic.cl"), false);
    check(include_str!("kernels/generic.cl"), false);
}

#[test]
fn extensions() {
    let given = [
        Given::Buffer(vec![0; 4096], Access::ReadWrite),
        ints(256),
        Given::Image(ImageShape::D2, [32, 2, 1]),
    ];
    assert_eq!(
        Case::new(include_str!("kernels/extensions.cl"), &given).over([32, 1], [32, 1]).messages(),
        [""; 0]
    );
}

fn printed(source: &str) -> String {
    Case::new(source, &[]).guard().unwrap().parts.concat()
}

#[test]
fn what_steers_the_vendors_compiler_is_kept() {
    let text = printed(
        "#define FOUR 4
        kernel __attribute__((reqd_work_group_size(8, 1, 1)))
        void test(global float *restrict out, volatile global int *flag, float x) {
            #pragma unroll FOUR
            for (int i = 0; i < 16; i++) out[i] = native_sin(x) + sin(x);
            __attribute__((opencl_unroll_hint)) while (x > 0) x -= 1;
            *flag = 1;
        }",
    );
    let kept = [
        "reqd_work_group_size(8, 1, 1)",
        "*restrict a0",
        "#pragma unroll 4\n",
        "#pragma unroll\n",
        "native_sin(",
        "= sin(",
        "volatile global",
    ];
    kept.iter().for_each(|it| assert!(text.contains(it), "{it} is not in {text}"));
}

#[test]
fn a_hint_is_dropped_where_it_would_copy_too_many_checks() {
    // For the checked kernel, and for the proved one.
    let hints = |outer: &str, index: &str| {
        let text = printed(&format!(
            "kernel void test(global int *out, global int *in, int n) {{
                int sum = 0;
                #pragma unroll {outer}
                    #pragma unroll
                    for (int j = 15; j >= 0; j--) sum += in[{index}];
                *out = sum;
            }}"
        ));
        Vec::from_iter(text.split("\nkernel ").skip(1).map(|it| it.matches("#pragma unroll").count()))
    };
    assert_eq!(hints("\nfor (int i = 0; i < 8; i++)", "i * 16 + j"), [2, 2]);
    assert_eq!(hints("\nfor (int i = 0; i < 9; i++)", "i * 16 + j"), [1, 2]);
    assert_eq!(hints("\nfor (int i = 0; i < 64; i += 8)", "i * 16 + j"), [2, 2]);
    assert_eq!(hints("\nfor (int i = 0; i < 9; i++)", "sum"), [1, 1]);
    assert_eq!(hints("9\nfor (int i = 0; i < n; i++)", "i * 16 + j"), [1, 2]);
    assert_eq!(hints("\nfor (int i = 0; i < n; i++)", "i * 16 + j"), [2, 2]);
}

#[test]
fn a_product_is_in_its_sum_only_where_the_source_lets_them_be_contracted() {
    let is_fused = |statements: &str| {
        printed(&format!("kernel void test(global float *out, float a, float b) {{ {statements} }}"))
            .contains("(a1 * a2)")
    };
    assert!(is_fused("*out += a * b;") && is_fused("*out = -(a * b) - a;"));
    assert!(!is_fused("float product = a * b; *out += product;"));
    assert!(!is_fused("_Pragma(\"OPENCL FP_CONTRACT OFF\") *out += a * b;"));
    assert!(is_fused("{ _Pragma(\"OPENCL FP_CONTRACT OFF\") } *out += a * b;"));
}
