//! What a kernel's MIR is specialised for.

use crate::image::FormatSet;

/// The facts about a launch that its MIR depends on, and what is to be compiled into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Specialisation {
    pub dimensions: u32,
    /// The size of the groups that this code runs. It is less than `enqueued` at the edge of a launch whose
    /// groups are not uniform.
    pub local: [u32; 3],
    /// The local size that the host asked for.
    pub enqueued: [u32; 3],
    /// Whether every global id and size fits an `int`.
    pub has_small_ids: bool,
    pub has_offset: bool,
    /// Whether an argument points into the middle of a buffer.
    pub has_interior_pointers: bool,
    pub image_formats: FormatSet,
    /// A power of two.
    pub sub_group_size: u32,
    /// Whether to run the passes that only make it faster.
    pub optimises: bool,
    /// Whether to report [trace points](crate::ssa::TracePoint).
    pub is_traced: bool,
    /// Whether to give each collective the iteration counts of the loops around it.
    pub counts_iterations: bool,
    /// Whether a copy onto itself is made, which only the race checker can notice.
    pub keeps_rewrites: bool,
    /// Whether to check for overflow, and for misuse of built-in functions.
    pub checks_arithmetic: bool,
    /// Whether to track uninitialised values.
    pub tracks_uninit: bool,
    /// One bit for each parameter whose buffer has uninitialised bytes. The last stands for all later ones
    /// too.
    pub uninit_parameters: u64,
    /// Whether a buffer that only pointers from memory lead to has uninitialised bytes.
    pub has_uninit_indirect_buffers: bool,
    /// Whether to check for NaNs and infinities that are made from finite values.
    pub checks_nan: bool,
    /// Along each axis, no global id or size is above two to this power. This and the next field only serve to
    /// remove checks for overflow. They are coarse, since each change compiles the kernel again.
    pub id_bits: [u8; 3],
    /// One bit for each integer parameter whose magnitude is at most [`Self::SMALL_ARGUMENT`].
    pub small_parameters: u64,
}

impl Specialisation {
    /// `y * width + x` fits an `int` if none of the three is larger.
    pub const SMALL_ARGUMENT: u32 = 1 << 15;

    /// An optimised launch of uniform groups with small ids, and no images, offset, tracing or checks.
    pub fn with_local_size(local: [u32; 3]) -> Self {
        Self {
            dimensions: local.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u32 + 1),
            local,
            enqueued: local,
            has_small_ids: true,
            has_offset: false,
            has_interior_pointers: false,
            image_formats: FormatSet::default(),
            sub_group_size: 32,
            optimises: true,
            is_traced: false,
            counts_iterations: false,
            keeps_rewrites: false,
            checks_arithmetic: false,
            tracks_uninit: false,
            uninit_parameters: 0,
            has_uninit_indirect_buffers: false,
            checks_nan: false,
            id_bits: [64; 3],
            small_parameters: 0,
        }
    }

    pub fn parameter_bit(position: usize) -> u64 {
        1 << position.min(63)
    }

    pub fn may_be_uninit(&self, parameter: u32) -> bool {
        self.uninit_parameters & Self::parameter_bit(parameter as usize) != 0
    }

    /// An entry of [`Self::id_bits`], for ids that end here. The steps suit the side of a matrix, and an index
    /// that is scaled by a small constant.
    pub fn id_bits_for(end: u64) -> u8 {
        [15, 26].into_iter().find(|bits| end <= 1 << bits).unwrap_or(64)
    }

    pub fn is_small(&self, parameter: u32) -> bool {
        self.small_parameters.checked_shr(parameter).is_some_and(|bits| bits & 1 != 0)
    }

    pub fn group_size(&self) -> usize {
        self.local.iter().map(|&size| size as usize).product()
    }

    /// The local id of the work-item at a linear position in its group.
    pub fn local_id(&self, linear: usize) -> [u32; 3] {
        let ([x, y, _], linear) = (self.local, linear as u32);
        [linear % x, linear / x % y, linear / x / y]
    }
}
