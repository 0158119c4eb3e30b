//! What a host passes, and gets back.

use oclair_guard::{
    Allocation, Argument, CompilerInfo, Device, DeviceInfo, Launch, LaunchError, LaunchState,
};
use oclair_ir::Access;
use oclair_sim::Buffer;

use crate::harness::{Case, Given, bytes_of, int, ints};
use crate::language::old_device;

#[test]
fn a_launch_that_repeats_the_last_sets_no_argument() {
    let case = Case::new("kernel void test(global int *out, int n) { out[n] = 1; }", &[]);
    let (program, mut state) = (case.guard().unwrap(), LaunchState::default());
    let mut prepare = |given: &[Given]| {
        let arguments = Vec::from_iter(given.iter().map(Given::describe));
        let launch = Launch { range: case.guarded_range(), arguments: &arguments, indirect: &[] };
        program.kernels[0].prepare(&launch, &mut state).map(|it| (it.entry_point, it.value.is_some()))
    };
    assert_eq!(prepare(&[ints(4), int(1)]), Ok((1, true)));
    assert_eq!(prepare(&[ints(4), int(3)]), Ok((1, false)));
    assert_eq!(prepare(&[ints(4), int(4)]), Ok((0, true)));
    assert_eq!(prepare(&[ints(5), int(4)]), Ok((1, true)));
    assert_eq!(prepare(&[ints(5)]), Err(LaunchError::ArgumentCount(2)));
    assert_eq!(prepare(&[int(5), int(4)]), Err(LaunchError::WrongSort("out".into())));
}

#[test]
fn a_large_program_has_parts_unless_it_has_variables() {
    let guarded = |before: &str| {
        let kernel =
            |at| format!("kernel void k{at}(global int *out) {{ out[get_global_id(0)] = value; }}\n");
        let mut case =
            Case::new(&String::from_iter([before.into()].into_iter().chain((0..200).map(kernel))), &[]);
        case.options.build_options = "-cl-std=CL2.0".into();
        case.guard().unwrap()
    };
    let program = guarded("constant int value = 1;");
    assert!((2..20).contains(&program.parts.len()), "{}", program.parts.len());
    for kernel in &program.kernels {
        let is_defined = |name| program.parts[kernel.part()].contains(&format!(" {name}("));
        assert!(kernel.entry_points().iter().all(is_defined));
    }
    assert_eq!(guarded("global int value;").parts.len(), 1);
}

#[test]
fn only_nvidia_gets_a_second_build_and_only_without_variables() {
    let second = |vendor: &str, source| {
        let compiler = CompilerInfo {
            platform_vendor: vendor.into(),
            version: "OpenCL 2.0".into(),
            c_version: "OpenCL C 2.0".into(),
            ..CompilerInfo::default()
        };
        let info = DeviceInfo {
            compiler,
            address_bits: 64,
            is_little_endian: true,
            max_parameter_size: 1024,
            ..DeviceInfo::default()
        };
        let mut case = Case::new(source, &[]);
        (case.device, case.options.build_options) = (Device::new(info).unwrap(), "-cl-std=CL2.0".into());
        case.guard().unwrap().options_for_large_groups
    };
    let (plain, counting) =
        ("kernel void test(void) {}", "global int count; kernel void test(void) { count++; }");
    assert_eq!(second("NVIDIA Corporation", plain).unwrap(), "-cl-std=CL2.0 -w -cl-nv-maxrregcount=64");
    assert_eq!(second("NVIDIA Corporation", counting), None);
    assert_eq!(second("The pocl project", plain), None);
}

#[test]
fn what_does_not_fit_among_the_parameters_goes_in_the_table() {
    let case = |count: usize| {
        let parameters = Vec::from_iter((0..count).map(|at| format!("global int *p{at}"))).join(", ");
        let source = format!("kernel void test({parameters}) {{ p{}[get_global_id(0)] = 1; }}", count - 1);
        let mut case = Case::new(&source, &vec![ints(7); count]);
        (case.device, case.options.build_options) = (old_device(), String::new());
        case
    };
    assert_eq!(case(29).guard().unwrap().kernels[0].hidden_arguments().table, Some(31));
    assert_eq!(case(29).messages(), ["write of 4 bytes past the end of `p28`"]);
    assert!(case(30).guard().unwrap_err().reason.contains("no room"));
}

fn shared(longs: &[u64]) -> (Buffer, Allocation) {
    let buffer = Buffer::shared(longs.len() * 8, 128, Access::ReadWrite).unwrap();
    buffer.write(0, &Vec::from_iter(longs.iter().flat_map(|it| it.to_le_bytes()))).unwrap();
    let allocation =
        Allocation { address: buffer.address(), size: buffer.size() as u64, access: Access::ReadWrite };
    (buffer, allocation)
}

#[test]
fn a_pointer_into_shared_memory_reaches_its_whole_allocation() {
    let case = Case::new("kernel void test(global long *p) { p[(int)get_global_id(0) - 3] += 1; }", &[]);
    let (buffer, allocation) = shared(&[0; 7]);
    let arguments = [Argument::Svm { pointer: allocation.address + 16, allocation }];
    let own = [oclair_launch::Argument::Inside(buffer.clone(), 16)];
    let found =
        case.run_guarded(&own, &Launch { range: case.guarded_range(), arguments: &arguments, indirect: &[] });
    assert_eq!(
        Vec::from_iter(found.findings.iter().map(|it| &it.locations[0].label)),
        ["index -1, but `p` holds 7 longs"]
    );
    assert_eq!(bytes_of(&buffer), [1u64.to_le_bytes(); 7].concat());
}

#[test]
fn a_pointer_in_memory_reaches_the_allocations_that_the_host_lists() {
    // The virtual device gets them as arguments, of which the guard is told nothing.
    let source =
        "kernel void test(global long *global *rows, global long *a, global long *b, global long *c) {
            int i = get_global_id(0);
            if (i < 6) rows[i % 3][i / 3] = i;
        }";
    let (case, mut rows) = (Case::new(source, &[]), vec![shared(&[9; 2]), shared(&[9]), shared(&[9; 2])]);
    let indirect: Vec<_> = rows.iter().rev().map(|it| it.1).collect();
    rows.insert(0, shared(&Vec::from_iter(rows.iter().map(|it| it.1.address))));
    let first = Argument::Svm { pointer: rows[0].1.address, allocation: rows[0].1 };
    let arguments = [first, Argument::Null, Argument::Null, Argument::Null];
    let own: Vec<_> = rows.iter().map(|it| oclair_launch::Argument::Buffer(it.0.clone())).collect();
    let found = case.run_guarded(
        &own,
        &Launch { range: case.guarded_range(), arguments: &arguments, indirect: &indirect },
    );
    let message = format!("write of 8 bytes past the end of the allocation at {:#x}", rows[2].1.address);
    assert_eq!(
        Vec::from_iter(found.findings.into_iter().map(|it| (it.message, it.work_item))),
        [(message, Some([4, 0, 0]))]
    );
    assert_eq!(bytes_of(&rows[3].0), [2u64, 5].map(u64::to_le_bytes).concat());
}

#[test]
fn only_the_options_for_the_code_generator_reach_the_vendor() {
    let mut case = Case::new("kernel void test(void) {}", &[]);
    case.options.build_options =
        "-D N=1 -Ihere -Werror -cl-std=CL1.1 -cl-fast-relaxed-math -cl-denorms-are-zero".into();
    assert_eq!(
        case.guard().unwrap().build_options,
        "-cl-fast-relaxed-math -cl-denorms-are-zero -cl-std=CL1.2 -w"
    );
    let strict = "-cl-denorms-are-zero -cl-unsafe-math-optimizations -cl-std=CL1.2 -w";
    assert_eq!(case.strict().guard().unwrap().build_options, strict);
}

#[test]
fn a_program_sees_the_macros_that_the_probe_found() {
    let mut device = old_device();
    let options = "-D__NV_CL_C_VERSION=120 -D__NVPTX__";
    let probe = crate::harness::compile(&device.macro_probe(), options, device.target());
    device.learn_macros(&Vec::from_iter(probe.kernels.into_iter().map(|kernel| kernel.name)).join(";"));
    let source =
        "#if __NV_CL_C_VERSION == 120 && __NVPTX__ && !defined __AMD__\nkernel void test(void) {}\n#endif";
    assert_eq!(crate::harness::compile(source, "", device.target()).kernels.len(), 1);
}

#[test]
fn any_bytes_can_be_decoded() {
    let case = Case::new("kernel void test(global int *out) { out[*out] /= out[1]; }", &[]);
    let program = case.guard().unwrap();
    for bytes in [vec![], vec![0; 100], vec![0; oclair_guard::FAULT_BUFFER_BYTES]] {
        assert!(oclair_guard::decode(&bytes, [(&*program.kernels[0], case.guarded_range())]).is_empty());
    }
    let full = oclair_guard::decode(
        &vec![0xff; oclair_guard::FAULT_BUFFER_BYTES],
        [(&*program.kernels[0], case.guarded_range())],
    );
    assert_eq!(Vec::from_iter(full.iter().map(|it| it.kind.to_string())), ["unchecked"]);
}
