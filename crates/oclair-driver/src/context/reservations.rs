//! The destinations of reads that wait behind a held launch. They must be watched from the time of their call.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use oclair_api::process::Locked;

use super::Context;
use crate::host_memory::{self, HostBytes};

/// With more, launches are not held back any longer.
const MAX_RESERVATIONS: usize = 64;

static ALL: Locked<Vec<Weak<Reservation>>> = Locked::new(Vec::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Reservation {
    context: Weak<Context>,
    bytes: HostBytes,
    /// Of the bytes when the read was enqueued.
    pub checksum: u32,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Reservation {
    /// Reserves bytes, if a launch is held back and no earlier transfer is to change them.
    pub fn new(context: &Arc<Context>, bytes: HostBytes) -> Option<Arc<Self>> {
        let has_room = COUNT.load(Ordering::Relaxed) < MAX_RESERVATIONS;
        if !(has_room
            && context.scheduler.is_any_held()
            && !host_memory::is_in_flight(bytes)
            && bytes.is_mapped())
        {
            return None;
        }
        COUNT.fetch_add(1, Ordering::Relaxed);
        let new = Arc::new(Self { context: Arc::downgrade(context), bytes, checksum: bytes.checksum() });
        ALL.with(|all| {
            all.retain(|other| other.strong_count() > 0);
            all.push(Arc::downgrade(&new));
        });
        Some(new)
    }

    /// Runs the reads that have reserved some of the bytes, in any context, since another transfer is to use them.
    pub fn redeem(bytes: HostBytes) {
        if COUNT.load(Ordering::Relaxed) > 0 {
            let all: Vec<_> = ALL.with(|all| all.iter().filter_map(Weak::upgrade).collect());
            let contexts =
                all.iter().filter(|it| it.bytes.overlaps(bytes)).filter_map(|it| it.context.upgrade());
            contexts.for_each(|context| context.scheduler.release_held());
        }
    }
}
