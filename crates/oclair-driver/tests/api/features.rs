//! The features of OpenCL C 2.0 and 3.0, by the kernels in `tests/features`, which check their own results.
//!
//! A line `// launch GLOBAL / LOCAL` runs the kernel `k`, on each engine and with sub-groups of several sizes.
//! A line `// finding MESSAGE: LABEL` is what every launch must report.

use crate::client::*;

const PRELUDE: &str = "#define CHECK(holds) if (!(holds)) atomic_min(failed, __LINE__)\n#line 1\n";

/// The engine, the language and the size of a sub-group.
const SETUPS: [(&CStr, &CStr, &CStr); 4] = [
    (c"fast", c"-cl-std=CL2.0 -DWIDTH=32", c"32"),
    (c"fast", c"-cl-std=CL3.0 -DWIDTH=64", c"64"),
    (c"portable", c"-cl-std=CL3.0 -DWIDTH=4", c"4"),
    (c"reference", c"-cl-std=CL3.0 -DWIDTH=32", c"32"),
];

fn check(source: &str) {
    let lines = |prefix| source.lines().filter_map(move |line| line.strip_prefix(prefix));
    let sizes =
        |list: &str| Vec::from_iter(list.split_whitespace().map(|size| size.parse::<usize>().unwrap()));
    assert_ne!(lines("// launch ").count(), 0);
    for (engine, options, width) in SETUPS {
        let client = Client::new();
        for (name, value) in [
            (c"engine", engine),
            (c"build-options", options),
            (c"sub-group-size", width),
            (c"timeout", c"60"),
        ] {
            assert_eq!(client.set_option(name, value), CL_SUCCESS);
        }
        for launch in lines("// launch ") {
            let failed = client.buffer(&[i32::MAX]);
            let kernel = client.kernel(&[PRELUDE, source].concat(), &[failed]);
            let (global, local) = launch.split_once('/').unwrap();
            assert_eq!(client.launch(kernel, &sizes(global), &sizes(local)), CL_SUCCESS);
            let setup = format!("{launch} on {engine:?} with {options:?}");
            assert_eq!(client.read::<i32>(failed), [i32::MAX], "the check on this line fails: {setup}");
            assert_eq!(client.labelled_messages(), Vec::from_iter(lines("// finding ")), "{setup}");
        }
    }
}

macro_rules! features {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("../features/", stringify!($name), ".cl")));
        }
    )*};
}

features!(
    atomics,
    broadcast_disagreement,
    broadcast_from_outside,
    generic_addresses,
    program_variables,
    ragged_groups,
    sub_group_progress,
    sub_groups,
    work_groups
);

#[test]
fn a_kernel_gets_the_size_of_sub_group_that_it_requires() {
    let client = Client::new();
    assert_eq!(client.set_option(c"build-options", c"-cl-std=CL3.0"), CL_SUCCESS);
    let source = "__attribute__((intel_reqd_sub_group_size(8)))
        kernel void k(global int *out) { out[get_global_id(0)] = sub_group_reduce_add(1); }";
    let out = client.buffer(&[0; 20]);
    let kernel = client.kernel(source, &[out]);
    assert_eq!(client.launch(kernel, &[20], &[20]), CL_SUCCESS);
    assert_eq!(client.read::<i32>(out), [&[8; 16][..], &[4; 4]].concat());
    for (name, expected) in [
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 8),
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 3),
        (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 8),
    ] {
        let (local, mut answer) = (20usize, 0usize);
        let (input, place) = ((&raw const local).cast(), (&raw mut answer).cast());
        let status = cl!(clGetKernelSubGroupInfo(kernel, null_mut(), name, 8, input, 8, place, null_mut()));
        assert_eq!((status, answer), (CL_SUCCESS, expected));
    }
    let program = client.source(&source.replace("size(8)", "size(24)"));
    assert_eq!(build(program, c""), CL_BUILD_PROGRAM_FAILURE);
    assert!(client.log(program).contains("`intel_reqd_sub_group_size(24)`"));
}

#[test]
fn the_host_is_told_of_sub_groups_as_kernels_see_them() {
    let client = Client::new();
    let kernel = client.kernel("kernel void k() {}", &[]);
    let ask = |name, input: &[usize], room: usize| {
        let mut answer = vec![9usize; room];
        let (input, size, place) = (input.as_ptr().cast(), size_of_val(input), answer.as_mut_ptr().cast());
        let status =
            cl!(clGetKernelSubGroupInfo(kernel, null_mut(), name, size, input, 8 * room, place, null_mut()));
        if status == CL_SUCCESS { Ok(answer) } else { Err(status) }
    };
    assert_eq!(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[10, 10], 1), Ok(vec![32]));
    assert_eq!(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[5], 1), Ok(vec![5]));
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[10, 10], 1), Ok(vec![4]));
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[], 1), Err(CL_INVALID_VALUE));
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[3], 2), Ok(vec![96, 1]));
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[33], 3), Ok(vec![0; 3]));
    assert_eq!(client.set_option(c"sub-group-size", c"48"), CL_INVALID_VALUE);
    assert_eq!(client.set_option(c"sub-group-size", c"64"), CL_SUCCESS);
    assert_eq!(ask(CL_KERNEL_MAX_NUM_SUB_GROUPS, &[], 1), Ok(vec![16]));
}
