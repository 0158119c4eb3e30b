//! Watching what the virtual device does, in the terms of the source.
//!
//! ```
//! # #[cfg(feature = "sim")] {
//! use oclair::observe::{Event, Kind, Observer};
//! use oclair::{VirtualDevice, args};
//!
//! struct BytesWritten(u64);
//!
//! impl Observer for BytesWritten {
//!     fn wants(&self, kind: Kind) -> bool {
//!         kind == Kind::Store
//!     }
//!
//!     fn observe(&mut self, event: &Event) {
//!         self.0 += event.size;
//!     }
//! }
//!
//! let device = VirtualDevice::new()?;
//! let written = device.observe(BytesWritten(0))?;
//! let clear = device.build("kernel void clear(global int *x) { x[get_global_id(0)] = 0; }")?.kernel("clear")?;
//! clear.launch(8, args![&mut device.buffer::<i32>(8)?])?;
//! device.queue().finish()?;
//! assert_eq!(written.lock().unwrap().0, 32);
//! # }
//! # oclair::Result::<()>::Ok(())
//! ```

use std::sync::{Arc, Mutex};

use oclair_observe::abi;
use oclair_observe::extension::ADD_PLUGIN;
pub use oclair_observe::{Event, Kind, Observer, Space};

use crate::sys::{check, missing};
use crate::{Result, VirtualDevice};

impl VirtualDevice {
    /// Sends an observer the events of this device from now on, and returns the observer behind a lock.
    ///
    /// The device takes that lock for each event, so do not hold it while you use the device. If the observer
    /// panics, the lock is poisoned and the observer gets no more events.
    pub fn observe<O: Observer + 'static>(&self, observer: O) -> Result<Arc<Mutex<O>>> {
        let extension = self.queue.context().extension.as_ref();
        let add = extension.and_then(|extension| extension.add_plugin).ok_or_else(|| missing(ADD_PLUGIN))?;
        let observer = Arc::new(Mutex::new(observer));
        // SAFETY: the context is alive, and takes the plugin over.
        check(ADD_PLUGIN, unsafe { add(self.as_raw_context(), abi::export(observer.clone())) })?;
        Ok(observer)
    }
}
