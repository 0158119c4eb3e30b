//! A device as programs see it.

use std::collections::BTreeMap;

use oclair_clc::Target;
use oclair_launch::Options;
use oclair_queries::{CHANNEL_ORDERS, CHANNEL_TYPES, IMAGE_ACCESSES, Query, name_of};
use oclair_sim::image::Format;
use opencl_sys::*;

use crate::limits::Limits;
use crate::record::{Record, Value};
use crate::{functions, json, language, merge, own};

/// A device and its platform. Its limits and its language are worked out from its answers to queries, so what it
/// enforces is what it reports. The default is the virtual device as itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// What it can hold and run.
    pub limits: Limits,
    /// What it can compile.
    pub target: Target,
    /// What to tell the user about it, once.
    pub notes: Vec<String>,
    record: Record,
    missing_functions: BTreeMap<&'static str, &'static str>,
}

/// Sizes that the user has set, in place of a device's own. None is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    /// The number of compute units.
    pub compute_units: Option<u32>,
    /// Bytes of global memory, which is then also the size of the largest buffer.
    pub global_memory: Option<u64>,
    /// Bytes of the largest constant buffer.
    pub constant_memory: Option<u64>,
    /// Bytes of local memory for each work-group.
    pub local_memory: Option<u64>,
    /// Work-items in the largest work-group.
    pub work_group_size: Option<u64>,
}

impl Default for Description {
    fn default() -> Self {
        Self::like(Record::default())
    }
}

impl Description {
    pub(crate) fn like(Record { answers: given, probed }: Record) -> Self {
        let mut description = Self::of(Record { answers: merge::merge(&given), probed });
        let left_out = merge::left_out(&given, &description.record.answers).join(", ");
        if !left_out.is_empty() {
            let name = description.name();
            description.notes.push(format!("posing as {name}, without what oclair lacks: {left_out}"));
        }
        description
    }

    fn of(record: Record) -> Self {
        Self {
            limits: Limits::new(&record.answers),
            target: language::target(&record),
            notes: Vec::new(),
            missing_functions: functions::missing(&record.answers),
            record,
        }
    }

    /// The same device with other sizes.
    pub fn resized(&self, sizes: Sizes, sub_group_size: u32) -> Self {
        let mut record = self.record.clone();
        let Record { answers, probed } = &mut record;
        for (code, size) in [
            (CL_DEVICE_MAX_COMPUTE_UNITS, sizes.compute_units.map(u64::from)),
            (CL_DEVICE_GLOBAL_MEM_SIZE, sizes.global_memory),
            (CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizes.global_memory),
            (CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizes.constant_memory),
            (CL_DEVICE_LOCAL_MEM_SIZE, sizes.local_memory),
            (CL_DEVICE_MAX_WORK_GROUP_SIZE, sizes.work_group_size),
        ] {
            answers.update(code, |own| size.unwrap_or(own));
        }
        for (code, most) in [
            (CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, sizes.global_memory),
            (CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, sizes.global_memory),
            (CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizes.work_group_size),
        ] {
            answers.update(code, |own| own.min(most.unwrap_or(own)));
        }
        if let Some(size) = sizes.work_group_size {
            // A side that could take a whole group still can.
            let side = |side: u64| if side >= self.limits.work_group_size { size } else { side.min(size) };
            answers.0.insert(
                CL_DEVICE_MAX_WORK_ITEM_SIZES,
                Value::Numbers(self.limits.work_item_sizes.map(side).into()),
            );
            probed.kernel_work_group_size = None;
        }
        if sizes.work_group_size.is_some() || sub_group_size != self.sub_group_size() {
            let count = answers.number(CL_DEVICE_MAX_WORK_GROUP_SIZE).div_ceil(sub_group_size.into());
            answers.update(CL_DEVICE_MAX_NUM_SUB_GROUPS, |own| if own == 0 { 0 } else { count });
            probed.sub_group_size = Some(sub_group_size.into());
            if let Some(Value::Numbers(offered)) = answers.0.get_mut(&CL_DEVICE_SUB_GROUP_SIZES_INTEL)
                && let Err(place) = offered.binary_search(&sub_group_size.into())
            {
                offered.insert(place, sub_group_size.into());
            }
        }
        Self { notes: self.notes.clone(), ..Self::of(record) }
    }

    /// A file for `--like` that gives this device, with nothing more to leave out.
    pub fn to_json(&self) -> String {
        let mut record = self.record.clone();
        record.probed.macros.get_or_insert_default();
        json::write(&record)
    }

    /// What `clGetPlatformInfo` gives, if the platform knows the query.
    pub fn platform_info(&self, code: cl_platform_info) -> Option<Vec<u8>> {
        self.answer(oclair_queries::PLATFORM, code)
    }

    /// What `clGetDeviceInfo` gives, if the device knows the query and the answer is not a handle.
    pub fn device_info(&self, code: cl_device_info) -> Option<Vec<u8>> {
        self.answer(oclair_queries::DEVICE, code)
    }

    fn answer(&self, table: &[Query], code: cl_uint) -> Option<Vec<u8>> {
        let query = table.iter().find(|query| query.code == code)?;
        Some(self.record.answers.0.get(&code)?.encode(query.encoding))
    }

    /// Its `CL_DEVICE_NAME`.
    pub fn name(&self) -> &str {
        self.record.answers.text(CL_DEVICE_NAME)
    }

    /// Its `CL_DEVICE_TYPE`.
    pub fn device_type(&self) -> cl_device_type {
        self.record.answers.number(CL_DEVICE_TYPE)
    }

    /// Its answer to a query for a bit field, or zero if it has none.
    pub fn capabilities(&self, code: cl_device_info) -> cl_bitfield {
        self.record.answers.number(code)
    }

    /// Whether it reports the extension, of the API or of the language.
    pub fn has_extension(&self, name: &str) -> bool {
        self.record.answers.has_extension(name)
    }

    /// The feature that it would need to have this function of the API, if it lacks that.
    #[inline]
    pub fn missing_feature(&self, function: &str) -> Option<&'static str> {
        self.missing_functions.get(function).copied()
    }

    /// The work-items in its sub-groups, warps or wavefronts.
    pub fn sub_group_size(&self) -> u32 {
        let Record { answers, probed } = &self.record;
        let offered = answers.numbers(CL_DEVICE_SUB_GROUP_SIZES_INTEL);
        let clues = [
            probed.sub_group_size,
            Some(answers.number(CL_DEVICE_WARP_SIZE_NV)),
            Some(answers.number(CL_DEVICE_WAVEFRONT_WIDTH_AMD)),
            // Intel's compilers choose for each kernel, and mostly not an extreme.
            offered.get(offered.len() / 2).copied().filter(|_| offered != own::SUB_GROUP_SIZES),
            probed.kernel_work_group_size_multiple,
            Some(answers.number(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)),
        ];
        let is_possible = |size: &u64| size.is_power_of_two() && *size <= Options::MAX_SUB_GROUP_SIZE.into();
        clues.into_iter().flatten().find(is_possible).map_or(32, |size| size as u32)
    }

    /// The `CL_KERNEL_WORK_GROUP_SIZE` of a kernel that requires no size. Launches may exceed it, as NVIDIA's may.
    pub fn kernel_group_size(&self) -> u64 {
        self.record.probed.kernel_work_group_size.unwrap_or(u64::MAX).clamp(1, self.limits.work_group_size)
    }

    /// The `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE` of every kernel.
    pub fn kernel_group_multiple(&self) -> u64 {
        let Record { answers, probed } = &self.record;
        let of_device =
            Some(answers.number(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)).filter(|&it| it != 0);
        let multiple = probed.kernel_work_group_size_multiple.or(of_device);
        multiple.unwrap_or(self.sub_group_size().into()).clamp(1, self.limits.work_group_size)
    }

    /// Whether it has images of this format at all.
    pub fn has_image_format_for_any_use(&self, format: Format) -> bool {
        IMAGE_ACCESSES.iter().any(|&(flags, _)| self.has_image_format(flags, format))
    }

    /// Whether it has images of this format, for the use that `flags` give.
    pub fn has_image_format(&self, flags: cl_mem_flags, format: Format) -> bool {
        let Record { answers, probed } = &self.record;
        let has_images = answers.number(CL_DEVICE_IMAGE_SUPPORT) != 0;
        let Some(formats) = &probed.image_formats else { return has_images };
        let uses = [CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY];
        let access = uses.into_iter().find(|access| flags & access != 0).unwrap_or(CL_MEM_READ_WRITE);
        let is_listed = || {
            let orders = formats.get(name_of(IMAGE_ACCESSES, access)?)?;
            let types = orders.get(name_of(CHANNEL_ORDERS, format.order() as u32)?)?;
            let ty = name_of(CHANNEL_TYPES, format.ty() as u32)?;
            Some(types.iter().any(|known| known == ty))
        };
        has_images && is_listed() == Some(true)
    }
}
