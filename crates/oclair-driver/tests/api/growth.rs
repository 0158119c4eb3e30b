//! A program that releases what it makes can run for ever.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::child::in_child;
use crate::client::*;

/// Counts the bytes in use.
struct Counting(AtomicUsize);

#[global_allocator]
static HEAP: Counting = Counting(AtomicUsize::new(0));

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[test]
fn memory_stops_growing() {
    static PENDING: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn release(event: Handle, _: cl_int, _: Handle) {
        ok!(clReleaseEvent(event));
        PENDING.fetch_sub(1, Ordering::Relaxed);
    }
    in_child(&[], || {
        let client = Client::new();
        let model = client.kernel("kernel void k(global int *a) { ++*a; }", &[]);
        let round = |_| {
            let (own, buffer) = (client.with_queue(0), client.buffer(&[0]));
            let (gate, kernel) = (client.user_event(), create!(clCloneKernel(model)).unwrap());
            set(kernel, 0, &buffer);
            let event = enqueue!(clEnqueueTask(own.queue, kernel), &[gate]).unwrap();
            PENDING.fetch_add(1, Ordering::Relaxed);
            ok!(clSetEventCallback(event, CL_COMPLETE, Some(release), null_mut()));
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            own.map(buffer, CL_MAP_READ, 0, 4).unwrap();
            [gate, client.user_event()].into_iter().for_each(|event| ok!(clReleaseEvent(event)));
            ok!(clReleaseKernel(kernel));
            ok!(clReleaseMemObject(buffer));
            ok!(clReleaseCommandQueue(own.queue));
        };
        // Released handles are remembered, up to a limit that these rounds pass.
        let [before, after] = [3000, 2000].map(|rounds| {
            for first in (0..rounds).step_by(100) {
                (first..first + 100).for_each(round);
                wait_until(|| PENDING.load(Ordering::Relaxed) == 0);
            }
            HEAP.0.load(Ordering::Relaxed)
        });
        assert!(after < before + 20_000, "{before} bytes became {after}");
    });
}

#[test]
fn a_kept_event_is_small_however_many_queues_or_chains_lead_to_it() {
    const COUNT: usize = 4000;
    in_child(&[], || {
        let client = Client::new();
        let (buffer, unordered) =
            (client.buffer(&[0]), client.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
        let queues = Vec::from_iter((0..COUNT).map(|_| client.with_queue(0)));
        let before = HEAP.0.load(Ordering::Relaxed);
        let mut last = client.store(buffer, 0, &[]);
        for own in queues {
            last = unordered.store(buffer, 2, &[own.store(buffer, 1, &[last])]);
            enqueue!(clEnqueueMigrateMemObjects(unordered.queue, 1, &buffer, 0)).unwrap();
        }
        let each = (HEAP.0.load(Ordering::Relaxed) - before) / (3 * COUNT);
        assert!(each < 1000, "an event takes {each} bytes");
        assert_eq!(client.findings(), []);
    });
}
