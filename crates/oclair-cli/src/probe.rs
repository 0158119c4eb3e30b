//! Finds what `clGetDeviceInfo` does not tell of a device: its image formats, its compiler's macros, and the sizes
//! that it gives a simple kernel. `oclair info --all` records them for `--like`.

use std::collections::BTreeMap;

use oclair::image::D2;
use oclair::{Device, DeviceInfo, Result};
use oclair_queries::{CHANNEL_ORDERS, CHANNEL_TYPES, IMAGE_ACCESSES, name_of};
use serde_json::{Value, json};

/// OpenCL cannot list a compiler's macros, so these are tried: those by which kernels tell devices apart.
const MACROS: &str = "__OPENCL_C_VERSION__ CL_VERSION_1_1 CL_VERSION_1_2 CL_VERSION_2_0
    CL_VERSION_3_0 __EMBEDDED_PROFILE__ FP_FAST_FMA FP_FAST_FMAF FP_FAST_FMA_HALF
    __clang__ __clang_major__ __clang_minor__ __clang_patchlevel__ __llvm__ __GNUC__ __APPLE__
    __NV_CL_C_VERSION __NV_CL_C_VERSION_1_0 __NV_CL_C_VERSION_1_1 __NV_CL_C_VERSION_1_2 __NV_CL_C_VERSION_2_0
    __NVPTX__ __PTX__ __CUDA_ARCH__ __AMD__ __AMDGPU__ __AMDGCN__ __AMDGCN_WAVEFRONT_SIZE __GPU__ __CPU__
    __SPIR__ __SPIR32__ __SPIR64__ __SPIRV__ __SPIRV32__ __SPIRV64__ POCL_DEVICE_ADDRESS_BITS";

/// The most text that the probe kernel writes.
const TEXT_BYTES: usize = 8192;

/// Adds its results to a device's entry.
pub fn add_to(entry: &mut Value, info: &'static DeviceInfo) -> Result<()> {
    let device = Device::open(info)?;
    entry["image_formats"] = image_formats(&device);

    // SAFETY: one work-item writes within its two buffers.
    let kernel = unsafe { device.build(source(info)) }?.kernel("probe")?;
    entry["kernel_work_group_size"] = kernel.info().max_group_size.into();
    entry["kernel_work_group_size_multiple"] = kernel.info().group_size_multiple.into();
    let (mut text, mut width) = (device.buffer_from(&[0u8; TEXT_BYTES])?, device.buffer_from(&[0u32])?);
    // A sub-group is no larger than its work-group.
    let size = kernel.info().max_group_size.min(info.max_local_size[0]).min(128);
    kernel.launch(oclair::Launch::new(size).local(size), &[(&mut text).into(), (&mut width).into()])?;
    entry["macros"] = macros(String::from_utf8_lossy(&text.to_vec()?).trim_end_matches('\0'));
    if let Some(width) = width.to_vec()?.pop().filter(|&width| width != 0) {
        entry["sub_group_size"] = width.into();
    }
    Ok(())
}

/// For each use of a 2-D image, the channel types of each order.
fn image_formats(device: &Device) -> Value {
    let of_access = |&(flags, access)| {
        let mut orders = BTreeMap::<_, Vec<_>>::new();
        // An old driver refuses the flag for reading and writing in one kernel.
        for [order, ty] in device.raw_image_formats::<D2>(flags).unwrap_or_default() {
            if let Some((order, ty)) = name_of(CHANNEL_ORDERS, order).zip(name_of(CHANNEL_TYPES, ty)) {
                orders.entry(order).or_default().push(ty);
            }
        }
        (access, json!(orders))
    };
    IMAGE_ACCESSES.iter().map(of_access).collect()
}

fn source(info: &DeviceInfo) -> String {
    // AMD's compiler names the chip, as in `__gfx1100__`.
    let chip =
        info.properties().into_iter().find(|it| it.name == "CL_DEVICE_NAME").map(|it| it.value.to_string());
    let chip = chip.as_deref().and_then(|name| name.split(|c: char| !c.is_ascii_alphanumeric()).next());
    let chip = chip.filter(|name| name.starts_with("gfx")).map(|name| format!("__{name}__"));
    let line = |name| format!("#ifdef {name}\n\"{name} \" TEXT({name}) \"\\n\"\n#endif\n");
    let lines: String = MACROS.split_whitespace().chain(chip.as_deref()).map(line).collect();
    format!(
        "#define QUOTE(x) #x
        #define TEXT(x) QUOTE(x)
        constant char macros[] = \"\"\n{lines};
        kernel void probe(global uchar *text, global uint *width) {{
            if (get_global_id(0) != 0) return;
            for (int i = 0; i < sizeof macros && i < {TEXT_BYTES}; i++) text[i] = macros[i];
        #if defined cl_khr_subgroups || defined cl_intel_subgroups || defined __opencl_c_subgroups
            *width = get_max_sub_group_size();
        #endif
        }}"
    )
}

/// The body of each macro that is defined. Those for versions are expected, so their absence is recorded too.
fn macros(lines: &str) -> Value {
    let absent =
        MACROS.split_whitespace().filter(|name| name.starts_with("CL_VERSION")).map(|name| (name, None));
    let defined =
        lines.lines().filter_map(|line| line.split_once(' ')).map(|(name, body)| (name, Some(body)));
    let mut macros: BTreeMap<_, _> = absent.collect();
    macros.extend(defined);
    json!(macros)
}
