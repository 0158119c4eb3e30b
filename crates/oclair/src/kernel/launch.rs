//! The sizes of a launch, and where and when it runs.

use crate::{Event, Queue};

/// A size or a position in 1 to 3 dimensions: a `usize`, `[usize; 2]` or `[usize; 3]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a size",
    note = "use a `usize`, `[usize; 2]` or `[usize; 3]`"
)]
pub trait Dimensions: Copy + sealed::Sealed {
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn padded(self, rest: usize) -> [usize; 3];
    #[doc(hidden)]
    fn from_padded(padded: [usize; 3]) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! dimensions {
    ($($type:ty, $count:literal, $rest:ident: $own:tt <=> [$($padded:tt),+];)+) => {$(
        impl sealed::Sealed for $type {}

        impl Dimensions for $type {
            const COUNT: usize = $count;

            #[inline]
            fn padded(self, $rest: usize) -> [usize; 3] {
                let $own = self;
                [$($padded),+]
            }

            fn from_padded(padded: [usize; 3]) -> Self {
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(&padded[..$count]))
            }
        }
    )+};
}

dimensions! {
    usize, 1, rest: x <=> [x, rest, rest];
    [usize; 2], 2, rest: [x, y] <=> [x, y, rest];
    [usize; 3], 3, _rest: [x, y, z] <=> [x, y, z];
}

/// How many work-items a kernel runs as, and optionally in what groups, on which queue and after what.
///
/// Wherever a launch is wanted, a bare global size will do.
///
/// ```
/// use oclair::Launch;
///
/// let tiles = Launch::new([1000, 600]).local([16, 16]).rounded_up(); // 1008 x 608 work-items
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Launch<'a> {
    pub(super) dimensions: usize,
    pub(super) global: [usize; 3],
    pub(super) local: Option<[usize; 3]>,
    pub(super) offset: Option<[usize; 3]>,
    pub(super) rounds_up: bool,
    pub(super) queue: Option<&'a Queue>,
    pub(super) after: &'a [Event],
}

impl<'a> Launch<'a> {
    /// Exactly this many work-items, in groups of the size that the kernel requires or the driver chooses.
    #[inline]
    pub fn new<D: Dimensions>(global: D) -> Self {
        let global = global.padded(1);
        Self {
            dimensions: D::COUNT,
            global,
            local: None,
            offset: None,
            rounds_up: false,
            queue: None,
            after: &[],
        }
    }

    /// Sets the size of a work-group, which has to divide the global size.
    #[inline]
    pub fn local<D: Dimensions>(self, local: D) -> Self {
        self.local_in(local.padded(1), D::COUNT)
    }

    #[inline]
    pub(crate) fn local_in(self, local: [usize; 3], dimensions: usize) -> Self {
        Self { local: Some(local), dimensions: self.dimensions.max(dimensions), ..self }
    }

    /// Rounds the global size up to whole work-groups, so the kernel has to guard its accesses. Without a local
    /// size, it chooses one.
    pub fn rounded_up(self) -> Self {
        Self { rounds_up: true, ..self }
    }

    /// Sets the first global id.
    pub fn offset<D: Dimensions>(self, offset: D) -> Self {
        Self { offset: Some(offset.padded(0)), dimensions: self.dimensions.max(D::COUNT), ..self }
    }

    /// Runs on another queue of the kernel's device.
    pub fn on(self, queue: &'a Queue) -> Self {
        Self { queue: Some(queue), ..self }
    }

    /// Starts only when these events have completed. The commands that use the same memory need not be named.
    pub fn after(self, events: &'a [Event]) -> Self {
        Self { after: events, ..self }
    }
}

impl<D: Dimensions> From<D> for Launch<'_> {
    #[inline]
    fn from(global: D) -> Self {
        Self::new(global)
    }
}
