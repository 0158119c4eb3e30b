//! The limits that a device reports, and the checks against them.

use oclair_ir::{Access, AddressSpace, ImageShape, Module, Type};
use oclair_launch::{Argument, Kernel};
use opencl_sys::*;

use crate::record::Answers;

/// A limit that is exceeded. It displays as what is too large, with the limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exceeded {
    /// A side of a work-group.
    #[error("{0}")]
    WorkItems(String),
    /// The size of a work-group.
    #[error("{0}")]
    WorkGroup(String),
    /// Memory, or the number or size of parameters.
    #[error("{0}")]
    Resources(String),
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The largest buffer, image or SVM allocation.
    pub allocation: u64,
    /// The largest constant buffer.
    pub constant_memory: u64,
    /// The local memory of a work-group.
    pub local_memory: u64,
    /// Work-items in the largest work-group.
    pub work_group_size: u64,
    /// Work-items along each side of a work-group.
    pub work_item_sizes: [u64; 3],
    /// What the origin of a sub-buffer is a multiple of.
    pub base_alignment: usize,
    /// The properties that a queue can have.
    pub queue_properties: cl_command_queue_properties,
    /// In texels, what the row pitch of a 2-D image over a buffer is a multiple of. It is 0 if there are none.
    pub image_pitch_alignment: usize,
    /// All of a kernel's parameters together.
    parameter_size: u64,
    /// The most of each of [`COUNTED`].
    parameter_counts: [u64; COUNTED.len()],
    image_2d: [u64; 2],
    image_3d: [u64; 3],
    image_layers: u64,
    image_buffer: u64,
}

/// The kinds of parameter of which a kernel may only have so many.
const COUNTED: [(&str, cl_device_info); 5] = [
    ("constant buffers", CL_DEVICE_MAX_CONSTANT_ARGS),
    ("read-only images", CL_DEVICE_MAX_READ_IMAGE_ARGS),
    ("write-only images", CL_DEVICE_MAX_WRITE_IMAGE_ARGS),
    ("read-write images", CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS),
    ("samplers", CL_DEVICE_MAX_SAMPLERS),
];

fn counted_as(ty: Type) -> Option<usize> {
    match ty {
        Type::Pointer { space: AddressSpace::Constant, .. } => Some(0),
        Type::Image(_, Access::ReadOnly) => Some(1),
        Type::Image(_, Access::WriteOnly) => Some(2),
        Type::Image(_, Access::ReadWrite) => Some(3),
        Type::Sampler => Some(4),
        _ => None,
    }
}

macro_rules! ensure {
    ($condition:expr, $limit:ident, $($reason:tt)+) => {
        if !$condition {
            return Err(Exceeded::$limit(format!($($reason)+)));
        }
    };
}

/// The most work-items in a group that the driver chooses: one batch of the engine.
const CHOSEN_GROUP_SIZE: u64 = 256;

impl Limits {
    /// The local size for a launch that leaves it open.
    pub fn choose_group(&self, global: [u64; 3]) -> [u64; 3] {
        choose(global, CHOSEN_GROUP_SIZE.min(self.work_group_size), self.work_item_sizes)
    }

    pub(crate) fn new(answers: &Answers) -> Self {
        let number = |code| answers.number(code);
        let sides = answers.numbers(CL_DEVICE_MAX_WORK_ITEM_SIZES);
        Self {
            allocation: number(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            constant_memory: number(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
            local_memory: number(CL_DEVICE_LOCAL_MEM_SIZE),
            work_group_size: number(CL_DEVICE_MAX_WORK_GROUP_SIZE),
            work_item_sizes: std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)),
            base_alignment: (number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(1) as usize,
            queue_properties: number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES),
            image_pitch_alignment: number(CL_DEVICE_IMAGE_PITCH_ALIGNMENT) as usize,
            parameter_size: number(CL_DEVICE_MAX_PARAMETER_SIZE),
            parameter_counts: COUNTED.map(|(_, code)| number(code)),
            image_2d: [CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT].map(number),
            image_3d: [
                CL_DEVICE_IMAGE3D_MAX_WIDTH,
                CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                CL_DEVICE_IMAGE3D_MAX_DEPTH,
            ]
            .map(number),
            image_layers: number(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
            image_buffer: number(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
        }
    }

    /// The largest size of an image along each of its axes, of which an array's layers are the last.
    pub fn image_size(&self, shape: ImageShape) -> [u32; 3] {
        let [width, height] = self.image_2d;
        let size = match shape {
            ImageShape::D1 => [width, 1, 1],
            ImageShape::D1Buffer => [self.image_buffer, 1, 1],
            ImageShape::D1Array => [width, self.image_layers, 1],
            ImageShape::D2 => [width, height, 1],
            ImageShape::D2Array => [width, height, self.image_layers],
            ImageShape::D3 => self.image_3d,
        };
        size.map(|side| side.try_into().unwrap_or(u32::MAX))
    }

    /// Checks the size of a work-group.
    pub fn check_group(&self, local: [u64; 3]) -> Result<(), Exceeded> {
        let (sides, limit) = (self.work_item_sizes, self.work_group_size);
        ensure!(
            (0..3).all(|axis| local[axis] <= sides[axis]),
            WorkItems,
            "the local size {local:?} has a side beyond the device's limits, {sides:?}"
        );
        ensure!(
            (1..=limit).contains(&local.into_iter().fold(1, u64::saturating_mul)),
            WorkGroup,
            "the local size {local:?} is not of 1 to {limit} work-items"
        );
        Ok(())
    }

    /// Checks a program's own constants.
    pub fn check_program(&self, module: &Module) -> Result<(), Exceeded> {
        for global in module.globals.values().filter(|global| global.space == AddressSpace::Constant) {
            let (size, limit) = (module.types.layout(global.ty).size, self.constant_memory);
            ensure!(
                size <= limit,
                Resources,
                "the constant `{}` has {size} bytes, but the device's limit is {limit}",
                global.name
            );
        }
        Ok(())
    }

    /// Checks what a kernel needs of the device when it has these arguments.
    pub fn check_launch(&self, kernel: &Kernel, arguments: &[Argument]) -> Result<(), Exceeded> {
        let (types, signature) = (&kernel.program().module().types, kernel.signature());
        let refusal = format_args!("cannot run the kernel `{}`", signature.name);
        let (mut local_memory, mut size, mut counts) = (kernel.local_memory_size(), 0u64, [0; COUNTED.len()]);
        for (parameter, argument) in signature.parameters.iter().zip(arguments) {
            let ty = types[parameter.ty];
            size = size.saturating_add(types.layout(parameter.ty).size);
            counted_as(ty).into_iter().for_each(|kind| counts[kind] += 1);
            match (ty, argument) {
                (_, &Argument::Local(bytes)) => local_memory = local_memory.saturating_add(bytes),
                (Type::Pointer { space: AddressSpace::Constant, .. }, Argument::Buffer(buffer)) => {
                    let (name, size, limit) = (&parameter.name, buffer.size() as u64, self.constant_memory);
                    ensure!(
                        size <= limit,
                        Resources,
                        "{refusal}: the constant buffer `{name}` has {size} bytes, but the limit is {limit}"
                    );
                }
                _ => {}
            }
        }
        ensure!(
            local_memory <= self.local_memory,
            Resources,
            "{refusal}: it needs {local_memory} bytes of local memory, but there are {}",
            self.local_memory
        );
        ensure!(
            size <= self.parameter_size,
            Resources,
            "{refusal}: its parameters take {size} bytes, but the limit is {}",
            self.parameter_size
        );
        for (((kind, _), count), limit) in COUNTED.into_iter().zip(counts).zip(self.parameter_counts) {
            ensure!(
                count <= limit,
                Resources,
                "{refusal}: it takes {count} {kind}, but the limit is {limit}"
            );
        }
        Ok(())
    }
}

/// The largest divisor that fits in each dimension, the first dimension first.
fn choose(global: [u64; 3], mut room: u64, limits: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|axis| {
        let size = global[axis];
        let side =
            (1..=room.min(size).min(limits[axis])).rev().find(|&side| size.is_multiple_of(side)).unwrap_or(1);
        room /= side;
        side
    })
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn chooses_the_largest_divisors() {
        assert_eq!(choose([1 << 20, 1, 1], 256, [1024; 3]), [256, 1, 1]);
        assert_eq!(choose([1000, 7, 1], 256, [1024; 3]), [250, 1, 1]);
        assert_eq!(choose([257, 512, 2], 256, [1024; 3]), [1, 256, 1]);
        assert_eq!(choose([10, 6, 100], 256, [1024; 3]), [10, 6, 4]);
        assert_eq!(choose([1, 1, 256], 256, [1024, 1024, 64]), [1, 1, 64]);
    }
}
