//! What can be asked about a kernel's sub-groups.

use oclair_api::{Answer, RawHandle, Result, error};
use opencl_sys::*;

use super::Kernel;

pub(super) fn info(
    kernel: &Kernel,
    device: RawHandle,
    name: cl_kernel_sub_group_info,
    input: Option<&[u8]>,
    answer: Answer,
) -> Result {
    let code = kernel.code_for_query(device)?;
    let required = code.signature().required_local_size;
    let settings = kernel.program().context.settings();
    let (width, limit) =
        (code.sub_group_size(&settings.launch) as usize, settings.device.limits.work_group_size as usize);
    let product = |most: usize| {
        let sizes = input.filter(|bytes| (1..=most).any(|count| bytes.len() == count * size_of::<usize>()));
        let sizes = sizes
            .ok_or_else(|| error!(CL_INVALID_VALUE, "`input_value` is not a list of 1 to {most} sizes"))?;
        Result::Ok(
            sizes.chunks(size_of::<usize>()).map(bytemuck::pod_read_unaligned).fold(1, usize::saturating_mul),
        )
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => answer.size(product(3)?.min(width)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer.size(product(3)?.div_ceil(width)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let size = product(1)?.saturating_mul(width);
            let local = required.map_or([size, 1, 1], |sides| sides.map(|side| side as usize));
            let dimensions = (answer.capacity() / size_of::<usize>()).clamp(1, 3);
            let is_possible =
                (1..=limit).contains(&size) && local[..dimensions].iter().product::<usize>() == size;
            answer.list(&if is_possible { local } else { [0; 3] }[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => answer.size(limit.div_ceil(width)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer.size(0),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            answer.size(code.signature().required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => answer.unknown(name),
    }
}
