//! A launch allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use oclair::{Launch, Local, args};

use crate::{load_basic, on_real_devices};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The virtual device is left out, because its own allocations would count too.
#[test]
fn a_launch_on_one_queue_allocates_nothing() {
    on_real_devices(|device| {
        let (kernels, mut x, mut y) =
            (load_basic(device)?, device.buffer_from(&[0; 8])?, device.array::<i32>(8)?);
        let untyped = kernels.kernel("increase")?;
        let mut launches = || {
            let before = ALLOCATIONS.get();
            kernels.increase(8, &mut x, 1)?;
            kernels.reverse(Launch::new(8).local(4), &mut x, Local::new(4))?;
            kernels.copy(8, &x, &mut y)?;
            untyped.launch(8, args![&mut x, 1]).map(|()| ALLOCATIONS.get() - before)
        };
        assert_ne!(launches()?, 0, "the first use of a buffer and of an untyped kernel is noted");
        assert_eq!([launches()?, launches()?], [0, 0]);
        Ok(())
    });
}
