//! Reading devices from presets and files, and what their compilers then take.

use oclair_clc::{BuildOptions, NoIncludes};
use oclair_device::{Description, Sizes, presets};
use opencl_sys::*;

/// What `clinfo --json` gave for PoCL and an H100, without what identifies the machine.
const CLINFO: &str = include_str!("clinfo.json");

fn preset(name: &str) -> Description {
    Description::load(name.as_ref()).unwrap()
}

fn with_queries(queries: &str) -> Result<Description, String> {
    Description::parse(&format!(r#"{{"version": 1, "devices": [{{"queries": {{{queries}}}}}]}}"#), None)
}

fn answers(device: &Description) -> Vec<(&'static str, Option<Vec<u8>>)> {
    let platform = oclair_queries::PLATFORM.iter().map(|it| (it.name, device.platform_info(it.code)));
    platform.chain(oclair_queries::DEVICE.iter().map(|it| (it.name, device.device_info(it.code)))).collect()
}

/// The log, if the build fails.
fn failure(device: &Description, options: &str, source: &str) -> Option<String> {
    let options = match BuildOptions::parse_for(options, device.target.vendor) {
        Ok(options) => options,
        Err(error) => return Some(error.to_string()),
    };
    let built = oclair_clc::build("k.cl", source, &options, &device.target, &mut NoIncludes);
    built.module.is_none().then_some(built.log)
}

#[test]
fn both_formats_give_the_same_h100() {
    let (from_clinfo, h100) = (Description::parse(CLINFO, None).unwrap(), preset("h100"));
    for (ours, theirs) in answers(&from_clinfo).into_iter().zip(answers(&h100)) {
        assert!(ours == theirs || ours.0.contains("UUID"), "{ours:?} {theirs:?}");
    }
    assert_eq!(from_clinfo.device_info(CL_DEVICE_UUID_KHR), Some(Vec::from_iter(0..16)));
    assert_eq!((from_clinfo.limits, &from_clinfo.target), (h100.limits, &h100.target));
    assert_eq!((h100.limits.work_item_sizes, h100.limits.base_alignment), ([1024, 1024, 64], 512));
    assert_eq!(h100.device_info(CL_DEVICE_WARP_SIZE_NV), Some(32u32.to_ne_bytes().into()));
    assert!(matches!(&h100.notes[..], [note] if note.contains("cl_khr_semaphore") && !note.contains("fp64")));
}

#[test]
fn a_saved_device_reads_back_with_nothing_more_left_out() {
    let sizes = Sizes { local_memory: Some(100), work_group_size: Some(48), ..Sizes::default() };
    let devices =
        presets().map(preset).chain([Description::default(), Description::parse(CLINFO, Some("0")).unwrap()]);
    for device in devices.flat_map(|device| [device.resized(sizes, 4), device]) {
        let again = Description::parse(&device.to_json(), None).unwrap();
        assert_eq!(answers(&again), answers(&device));
        assert_eq!((again.limits, &again.target), (device.limits, &device.target));
        assert_eq!(
            (again.sub_group_size(), again.notes.len()),
            (device.sub_group_size(), 0),
            "{}",
            device.name()
        );
    }
}

#[test]
fn a_device_is_chosen_by_its_number_or_its_name_and_else_is_the_first_gpu() {
    let name = |choice| Description::parse(CLINFO, choice).map(|device| device.name()[..6].to_owned());
    assert_eq!([None, Some("1"), Some("h100")].map(|choice| name(choice).unwrap()), ["NVIDIA"; 3]);
    assert_eq!([Some("0"), Some("XEON")].map(|choice| name(choice).unwrap()), ["cpu-sk"; 2]);
    assert!(name(Some("2")).unwrap_err().contains("#1 NVIDIA H100"));
    assert!(Description::parse(CLINFO, None).unwrap().notes[0].starts_with("--like takes #1 of #0 cpu-"));
}

#[test]
fn files_are_read_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("\u{feff}{}", CLINFO.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let path = folder.path().join("bug #7.json");
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Description::load(path.as_ref()), Description::parse(CLINFO, None));
        assert_eq!(preset(&format!("{}#0", path.display())), Description::parse(CLINFO, Some("0")).unwrap());
    }
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    for (text, cause) in [
        ("", "not JSON"),
        ("Number of platforms 1", "`clinfo --json`"),
        (&CLINFO[..900], "not JSON"),
        ("7", "does not describe devices"),
        (r#"{"platforms": []}"#, "no devices"),
        (r#"{"version": 1, "devices": [{"name": "x"}]}"#, "without `--all`"),
        (r#"{"version": 2, "devices": []}"#, "not version 2"),
        (
            r#"{"devices": [{"queries": {"CL_DEVICE_NAME": "x"}, "macros": {"A B": "1"}}]}"#,
            "`A B` in `macros`",
        ),
    ] {
        let error = Description::parse(text, None).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    for (queries, cause) in [
        ("", "no answer to any query"),
        (r#""CL_DEVICE_LOCAL_MEM_SIZE": -1"#, "CL_DEVICE_LOCAL_MEM_SIZE is not a whole number"),
        (r#""CL_DEVICE_MAX_WORK_GROUP_SIZE": 0"#, "CL_DEVICE_MAX_WORK_GROUP_SIZE is 0"),
        (r#""CL_DEVICE_VERSION": "new""#, "CL_DEVICE_VERSION has no version"),
    ] {
        let error = with_queries(queries).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Description::load("h1000".as_ref()).unwrap_err().contains("the presets are minimum, h100"));
}

#[test]
fn a_device_knows_only_the_queries_of_its_version_and_its_extensions() {
    let minimum = preset("minimum");
    for code in [
        CL_DEVICE_SVM_CAPABILITIES,
        CL_DEVICE_NUMERIC_VERSION,
        CL_DEVICE_WARP_SIZE_NV,
        CL_DEVICE_HALF_FP_CONFIG,
    ] {
        assert_eq!(minimum.device_info(code), None);
    }
    assert_eq!(minimum.device_info(CL_DEVICE_DOUBLE_FP_CONFIG), Some(vec![0; 8]));
    assert_eq!(minimum.device_info(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE), Some(vec![0; 4]));
}

#[test]
fn no_version_is_later_than_the_driver() {
    let later = r#""CL_DEVICE_VERSION": "OpenCL 3.2 X", "CL_DEVICE_NUMERIC_VERSION": "3.2.0""#;
    let later = with_queries(later).unwrap();
    assert_eq!(later.device_info(CL_DEVICE_VERSION).unwrap(), b"OpenCL 3.1 X\0");
    assert_eq!(later.device_info(CL_DEVICE_NUMERIC_VERSION).unwrap(), make_version(3, 1, 0).to_ne_bytes());
    assert!(later.notes[0].contains("OpenCL after 3.1"));
    assert_eq!(preset("intel-cpu").target.opencl_version, 310);

    let earlier = with_queries(r#""CL_DEVICE_VERSION": "OpenCL 3.0 X""#).unwrap();
    assert!(
        failure(&earlier, "-cl-std=CL3.1", "").is_some() && failure(&later, "-cl-std=CL3.1", "").is_none()
    );
}

#[test]
fn sizes_win_over_the_device() {
    let sizes = Sizes { work_group_size: Some(2048), local_memory: Some(7), ..Sizes::default() };
    let device = preset("h100").resized(sizes, 32);
    assert_eq!((device.limits.work_item_sizes, device.limits.local_memory), ([2048, 2048, 64], 7));
    assert_eq!(device.device_info(CL_DEVICE_LOCAL_MEM_SIZE), Some(7u64.to_ne_bytes().into()));
}

#[test]
fn a_compiler_takes_only_what_its_device_has() {
    let devices = [preset("minimum"), preset("h100"), preset("intel-cpu"), Description::default()];
    let half = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half *p) { *p *= *p; }";
    let plain = "kernel void k() {}";
    for (options, source, takers) in [
        ("", "kernel void k(global double *p) { *p = 1; }", [false, true, true, true]),
        ("", "kernel void k(global float *p) { *p *= 0.5; }", [true; 4]),
        ("", half, [false, false, true, true]),
        ("", "kernel void k(global half *p) { vstore_half(1.0f, 0, p); }", [true; 4]),
        ("", "kernel void k(image2d_t image) {}", [false, true, true, true]),
        ("", "kernel void k(global long *p) { atom_inc(p); }", [false, true, true, true]),
        ("", "kernel void k(global int *p) { atom_max(p, 1); }", [true; 4]),
        ("-cl-std=CL1.1", plain, [true; 4]),
        ("-cl-std=CL2.0", plain, [false, true, true, true]),
        ("-cl-std=CL3.0", plain, [false, true, true, true]),
        (
            "-cl-std=CL3.0",
            "kernel void k(global int *p) { *p = get_sub_group_id(); }",
            [false, false, true, true],
        ),
        (
            "-cl-std=CL2.0",
            "kernel void k(global int *p) { *p = get_sub_group_id(); }",
            [false, false, true, true],
        ),
        (
            "-cl-std=CL3.0",
            "kernel void k(global atomic_int *p) { atomic_load(p); }",
            [false, false, true, true],
        ),
        ("-cl-nv-verbose -cl-nv-arch sm_90 -DA", plain, [false, true, false, false]),
        ("-cl-intel-no-prera-scheduling", plain, [false, false, true, false]),
        ("", "typedef int a[__NV_CL_C_VERSION + cl_nv_pragma_unroll];", [false, true, false, false]),
        ("", "typedef int a[__IMAGE_SUPPORT__ + CL_VERSION_2_0];", [false, true, true, true]),
        ("", "#if __OPENCL_VERSION__ != 120\n#error\n#endif", [true, false, false, false]),
        ("", "#if __OPENCL_C_VERSION__ != 120\n#error\n#endif", [true, false, true, true]),
    ] {
        let failures = devices.each_ref().map(|device| failure(device, options, source));
        assert_eq!(failures.each_ref().map(Option::is_none), takers, "{options} {source}: {failures:#?}");
    }
}

#[test]
fn an_opencl_2_device_has_the_features_of_its_version() {
    let device = with_queries(
        r#""CL_DEVICE_VERSION": "OpenCL 2.0 ", "CL_DEVICE_OPENCL_C_VERSION": "OpenCL C 2.0 ",
        "CL_DEVICE_EXTENSIONS": "cl_amd_device_attribute_query", "CL_DEVICE_WAVEFRONT_WIDTH_AMD": 64"#,
    )
    .unwrap();
    let source = "global int g; kernel void k(global atomic_int *p) { int *q = &g; *q = atomic_load(p); }";
    assert_eq!(failure(&device, "-cl-std=CL2.0", source), None);
    assert!(failure(&device, "-cl-std=CL3.0", source).unwrap().contains("only CL1.0, CL1.1, CL1.2, CL2.0"));
    assert_eq!(device.sub_group_size(), 64);
}
