//! Makes a device's answers those that the virtual device can stand behind.

use oclair_clc::Target;
use oclair_queries::{CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT, Requirement};
use oclair_sim::NdRange;
use opencl_sys::*;

use crate::own;
use crate::record::{Answers, Value, decimal, parse_version, queries};

/// Extensions that only add queries or build options. The device has those that the other device has.
const API_EXTENSIONS: [&str; 5] = [
    "cl_amd_device_attribute_query",
    "cl_intel_device_attribute_query",
    "cl_khr_pci_bus_info",
    "cl_nv_compiler_options",
    "cl_nv_device_attribute_query",
];

/// Whether it is an extension that the device can have, and that kernels cannot see.
pub(crate) fn is_api_extension(name: &str) -> bool {
    API_EXTENSIONS.contains(&name) || own::API_EXTENSIONS.contains(&name)
}

/// Vendors' names for what oclair's compiler takes anyway.
const LANGUAGE_EXTENSIONS: [&str; 3] = ["cl_amd_printf", "cl_intel_printf", "cl_nv_pragma_unroll"];

/// Queries whose answers stay the virtual device's own.
const OWN_ANSWERS: &[cl_uint] = &[
    CL_DEVICE_AVAILABLE,
    CL_DEVICE_COMPILER_AVAILABLE,
    CL_DEVICE_LINKER_AVAILABLE,
    CL_DEVICE_ENDIAN_LITTLE,
    CL_DEVICE_ADDRESS_BITS,
    CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS,
    CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT,
    CL_DEVICE_PIPE_SUPPORT,
    CL_DEVICE_MAX_PIPE_ARGS,
    CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
    CL_DEVICE_PIPE_MAX_PACKET_SIZE,
    CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
    CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES,
    CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
    CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
    CL_DEVICE_MAX_ON_DEVICE_QUEUES,
    CL_DEVICE_MAX_ON_DEVICE_EVENTS,
    CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
    CL_DEVICE_PARTITION_PROPERTIES,
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN,
    CL_DEVICE_BUILT_IN_KERNELS,
    CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
];

/// Bit fields that keep only the bits that the virtual device has.
const OWN_BITS: [cl_uint; 8] = [
    CL_DEVICE_SVM_CAPABILITIES,
    CL_DEVICE_QUEUE_ON_HOST_PROPERTIES,
    CL_DEVICE_EXECUTION_CAPABILITIES,
    CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
    CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
    CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
    CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
    CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL,
];

/// The answers that are zero without an extension.
const OF_EXTENSIONS: [(&str, [cl_uint; 3]); 2] = [
    (
        "cl_khr_fp64",
        [
            CL_DEVICE_DOUBLE_FP_CONFIG,
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
        ],
    ),
    (
        "cl_khr_fp16",
        [CL_DEVICE_HALF_FP_CONFIG, CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF],
    ),
];

/// The answers that are zero without images.
const OF_IMAGES: [cl_uint; 13] = [
    CL_DEVICE_MAX_READ_IMAGE_ARGS,
    CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
    CL_DEVICE_MAX_SAMPLERS,
    CL_DEVICE_IMAGE2D_MAX_WIDTH,
    CL_DEVICE_IMAGE2D_MAX_HEIGHT,
    CL_DEVICE_IMAGE3D_MAX_WIDTH,
    CL_DEVICE_IMAGE3D_MAX_HEIGHT,
    CL_DEVICE_IMAGE3D_MAX_DEPTH,
    CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
    CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT,
    CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT,
];

/// Refuses answers with which no kernel could run.
pub(crate) fn validate(given: &Answers) -> Result<(), String> {
    for query in queries().filter(|query| given.has(query.code)) {
        let fault = match query.code {
            CL_PLATFORM_VERSION | CL_DEVICE_VERSION | CL_DEVICE_OPENCL_C_VERSION => {
                (given.version(query.code) < 100).then_some("has no version such as 1.2")
            }
            CL_DEVICE_TYPE
            | CL_DEVICE_MAX_WORK_GROUP_SIZE
            | CL_DEVICE_MAX_MEM_ALLOC_SIZE
            | CL_DEVICE_MAX_PARAMETER_SIZE
            | CL_DEVICE_MAX_COMPUTE_UNITS => (given.number(query.code) == 0).then_some("is 0"),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => {
                let sizes = given.numbers(query.code);
                (sizes.is_empty() || sizes.contains(&0)).then_some("is not a list of sizes above 0")
            }
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(format!("{} {fault}", query.name));
        }
    }
    Ok(())
}

/// An answer for each query that a device of the given version and extensions knows. The virtual device's own answers
/// stand in for those that are not given, and for what it cannot do.
pub(crate) fn merge(given: &Answers) -> Answers {
    let own = own::answers();
    let mut merged = own.clone();
    merged.0.extend(given.0.clone().into_iter().filter(|(code, _)| !OWN_ANSWERS.contains(code)));
    OWN_BITS.into_iter().for_each(|code| merged.update(code, |bits| bits & own.number(code)));
    keep_supported(&mut merged);
    keep_spirv_versions(&mut merged, &own);

    let mut absent: Vec<_> = OF_EXTENSIONS
        .into_iter()
        .filter(|(name, _)| !merged.has_extension(name))
        .flat_map(|it| it.1)
        .collect();
    absent.extend(OF_IMAGES.into_iter().filter(|_| merged.number(CL_DEVICE_IMAGE_SUPPORT) == 0));
    absent.into_iter().filter(|&code| !given.has(code)).for_each(|code| merged.update(code, |_| 0));

    limit_versions(&mut merged);
    merged.update(CL_DEVICE_MAX_WORK_GROUP_SIZE, |size| size.min(NdRange::MAX_GROUP_SIZE));
    if let Some(Value::Numbers(sides)) = merged.0.get_mut(&CL_DEVICE_MAX_WORK_ITEM_SIZES) {
        sides.resize(3, 1);
    }
    let [platform, device] =
        [(CL_PLATFORM_VERSION, CL_PLATFORM_NUMERIC_VERSION), (CL_DEVICE_VERSION, CL_DEVICE_NUMERIC_VERSION)]
            .map(|(text, numeric)| {
                let version = merged.version(text);
                merged
                    .0
                    .entry(numeric)
                    .or_insert(Value::Number(make_version(version / 100, version / 10 % 10, 0).into()));
                version
            });

    let answer = |query: &oclair_queries::Query| {
        let version = if query.code < CL_DEVICE_TYPE { platform } else { device };
        let is_known = match query.requirement {
            _ if query.code == CL_DEVICE_HALF_FP_CONFIG => {
                given.has(query.code) || merged.has_extension("cl_khr_fp16")
            }
            Requirement::Since(first) => version >= first || given.has(query.code),
            Requirement::Extension(name) => merged.has_extension(name),
        };
        is_known
            .then(|| (query.code, merged.0.get(&query.code).cloned().unwrap_or(Value::empty(query.encoding))))
    };
    Answers(queries().filter_map(answer).collect())
}

/// A program would call the functions of a later OpenCL through entries that the driver's table lacks.
fn limit_versions(answers: &mut Answers) {
    for code in [CL_PLATFORM_VERSION, CL_DEVICE_VERSION, CL_DEVICE_OPENCL_C_VERSION] {
        let is_later = answers.version(code) > 310;
        let mut words = Vec::from_iter(answers.text(code).split(' '));
        let Some(number) = words.iter().position(|word| parse_version(word).is_some()) else { continue };
        if is_later {
            words[number] = "3.1";
        }
        // The specification puts a space after the number, and the host library trims it.
        words.resize(words.len().max(number + 2), "");
        let text = words.join(" ");
        answers.0.insert(code, Value::Text(text));
    }
    for code in [CL_PLATFORM_NUMERIC_VERSION, CL_DEVICE_NUMERIC_VERSION] {
        answers.update(code, |version| {
            if version < make_version(3, 2, 0).into() { version } else { make_version(3, 1, 0).into() }
        });
    }
}

/// Drops the extensions, the features and the versions of OpenCL C that oclair lacks.
fn keep_supported(answers: &mut Answers) {
    let own = Target::default();
    for (list, with_versions) in [
        (CL_PLATFORM_EXTENSIONS, CL_PLATFORM_EXTENSIONS_WITH_VERSION),
        (CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION),
    ] {
        let listed = answers.text(list).split_whitespace();
        let kept = listed
            .filter(|name| own.has(name) || is_api_extension(name) || LANGUAGE_EXTENSIONS.contains(name));
        let kept: Vec<_> = kept.chain(own::EXTENSIONS).map(String::from).collect();
        let with_version = |name: &String| {
            let given = answers.versioned(with_versions).iter().find(|(known, _)| known == name);
            let (major, minor) = match name.as_str() {
                "cl_khr_integer_dot_product" => (2, 0),
                own::USM => (1, 2),
                _ => (1, 0),
            };
            given.cloned().unwrap_or((name.clone(), make_version(major, minor, 0)))
        };
        let versions = Value::Versioned(kept.iter().map(with_version).collect());
        answers.0.extend([(list, Value::Text(kept.join(" "))), (with_versions, versions)]);
    }
    if let Some(Value::Versioned(features)) = answers.0.get_mut(&CL_DEVICE_OPENCL_C_FEATURES) {
        features.retain(|(name, _)| own.has(name));
    }
    let newest = answers.version(CL_DEVICE_VERSION).clamp(300, 310);
    if let Some(Value::Versioned(languages)) = answers.0.get_mut(&CL_DEVICE_OPENCL_C_ALL_VERSIONS) {
        languages.retain(|&(_, version)| decimal(version) <= newest);
    }
}

/// The two lists of intermediate languages keep those of the text that oclair has.
fn keep_spirv_versions(answers: &mut Answers, own: &Answers) {
    let known = own.text(CL_DEVICE_IL_VERSION).split(' ').zip(own.versioned(CL_DEVICE_ILS_WITH_VERSION));
    let is_given =
        |name: &str| answers.text(CL_DEVICE_IL_VERSION).split_whitespace().any(|given| given == name);
    let (names, versions): (Vec<_>, _) =
        known.filter(|it| is_given(it.0)).map(|(name, it)| (name, it.clone())).unzip();
    answers.0.insert(CL_DEVICE_IL_VERSION, Value::Text(names.join(" ")));
    answers.0.insert(CL_DEVICE_ILS_WITH_VERSION, Value::Versioned(versions));
}

/// The names of what the given device has, and the merged one does not.
pub(crate) fn left_out(given: &Answers, merged: &Answers) -> Vec<String> {
    let extensions =
        given.text(CL_DEVICE_EXTENSIONS).split_whitespace().filter(|name| !merged.has_extension(name));
    let kept = merged.versioned(CL_DEVICE_OPENCL_C_FEATURES);
    let features = given
        .versioned(CL_DEVICE_OPENCL_C_FEATURES)
        .iter()
        .filter(|it| !kept.contains(it) && !given.has_extension(&it.0));
    let differs = |code| given.has(code) && given.number(code) != merged.number(code);
    let others = [
        ("OpenCL after 3.1", given.version(CL_DEVICE_VERSION) > 310),
        ("system SVM", given.number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0),
        ("SVM atomics", given.number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_ATOMICS != 0),
        ("system USM", differs(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL)),
        ("pipes", differs(CL_DEVICE_MAX_PIPE_ARGS)),
        ("device-side enqueue", differs(CL_DEVICE_MAX_ON_DEVICE_QUEUES)),
        ("sub-devices", given.number(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 1),
        (
            "later SPIR-V",
            given
                .text(CL_DEVICE_IL_VERSION)
                .split_whitespace()
                .any(|it| !merged.text(CL_DEVICE_IL_VERSION).contains(it)),
        ),
        ("built-in kernels", !given.text(CL_DEVICE_BUILT_IN_KERNELS).is_empty()),
        ("32-bit addresses", differs(CL_DEVICE_ADDRESS_BITS)),
        ("big-endian memory", differs(CL_DEVICE_ENDIAN_LITTLE)),
    ];
    let others = others.into_iter().filter_map(|(name, is_left_out)| is_left_out.then_some(name));
    extensions.chain(features.map(|(name, _)| name.as_str())).chain(others).map(String::from).collect()
}
