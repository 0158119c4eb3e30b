//! Observers as `include/oclair_plugin.h` declares them, and adapters in both directions.
//!
//! This module is internal to oclair. Both structs grow only at their ends, with a new [`VERSION`].

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use crate::{Event, Kind, Observer, Space};

/// `OCLAIR_PLUGIN_VERSION`.
pub const VERSION: u32 = 1;

/// The name of a library's [`Start`].
pub const START: &str = "oclair_plugin_start";

/// Makes a plugin for one context, or gives null.
pub type Start = unsafe extern "C" fn() -> *mut Plugin;

/// `oclair_plugin`.
#[repr(C)]
pub struct Plugin {
    version: u32,
    kinds: u64,
    observe: Option<unsafe extern "C" fn(*mut Plugin, *const RawEvent)>,
    finish: Option<unsafe extern "C" fn(*mut Plugin)>,
}

/// `oclair_event`.
#[repr(C)]
struct RawEvent {
    kind: u32,
    flags: u32,
    kernel: *const c_char,
    global_size: [u64; 3],
    local_size: [u64; 3],
    group: [u64; 3],
    work_item: [u64; 3],
    file: *const c_char,
    line: u32,
    column: u32,
    name: *const c_char,
    message: *const c_char,
    space: u32,
    address: u64,
    offset: u64,
    size: u64,
    data: *const u8,
}

/// A set of kinds of event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u64);

impl Kinds {
    /// Those that an observer wants.
    pub fn of(observer: &dyn Observer) -> Self {
        let wanted = (0..u64::BITS).filter_map(Kind::from_repr).filter(|&kind| observer.wants(kind));
        Self(wanted.fold(0, |bits, kind| bits | 1 << kind as u32))
    }

    /// Whether it holds a kind.
    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }
}

/// Copies the fields that both forms of an event hold alike.
macro_rules! with_numbers {
    ($from:ident, $form:ident { $($rest:tt)* }) => {
        $form {
            flags: $from.flags,
            global_size: $from.global_size,
            local_size: $from.local_size,
            group: $from.group,
            work_item: $from.work_item,
            line: $from.line,
            column: $from.column,
            address: $from.address,
            offset: $from.offset,
            size: $from.size,
            $($rest)*
        }
    };
}

/// A plugin behind the C interface, as an observer. Dropping it finishes the plugin.
pub struct ForeignPlugin {
    plugin: NonNull<Plugin>,
    kinds: Kinds,
    /// Room for the strings of an event, with their terminators.
    strings: [Vec<u8>; 4],
}

// SAFETY: the header tells plugins that calls come from any thread, one at a time.
unsafe impl Send for ForeignPlugin {}

impl ForeignPlugin {
    /// Takes a plugin over, or says why not.
    ///
    /// # Safety
    /// `plugin` is null, or is as the header describes and stays so until it is finished.
    pub unsafe fn new(plugin: *mut Plugin) -> Result<Self, String> {
        let plugin = NonNull::new(plugin).ok_or("it is NULL")?;
        // SAFETY: every version of the struct starts with its version.
        let version = unsafe { plugin.cast::<u32>().read() };
        if version != VERSION {
            return Err(format!(
                "it is for version {version} of the interface, but this is version {VERSION}"
            ));
        }
        // SAFETY: it is of our version.
        let kinds = Kinds(unsafe { plugin.as_ref() }.kinds);
        Ok(Self { plugin, kinds, strings: Default::default() })
    }
}

impl Observer for ForeignPlugin {
    fn wants(&self, kind: Kind) -> bool {
        self.kinds.contains(kind)
    }

    fn observe(&mut self, event: &Event<'_>) {
        for (room, text) in self.strings.iter_mut().zip([event.kernel, event.file, event.name, event.message])
        {
            room.clear();
            room.extend_from_slice(text.as_bytes());
            room.push(0);
        }
        let [kernel, file, name, message] = self.strings.each_ref().map(|room| room.as_ptr().cast());
        let (kind, space) = (event.kind as u32, event.space.map_or(0, |space| space as u32));
        let data = if event.data.is_empty() { std::ptr::null() } else { event.data.as_ptr() };
        let raw = with_numbers!(event, RawEvent { kind, kernel, file, name, message, space, data });
        // SAFETY: the plugin is not finished, and all that the event points to outlives the call.
        unsafe {
            if let Some(observe) = (*self.plugin.as_ptr()).observe {
                observe(self.plugin.as_ptr(), &raw);
            }
        }
    }
}

impl Drop for ForeignPlugin {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the plugin.
        unsafe {
            if let Some(finish) = (*self.plugin.as_ptr()).finish {
                finish(self.plugin.as_ptr());
            }
        }
    }
}

#[repr(C)]
struct ExportedObserver {
    plugin: Plugin,
    observer: Arc<Mutex<dyn Observer>>,
}

/// An observer, as a plugin that frees itself when it is finished. If the observer panics, that poisons its
/// lock, and it gets no more events.
pub fn export(observer: Arc<Mutex<dyn Observer>>) -> *mut Plugin {
    unsafe extern "C" fn observe(plugin: *mut Plugin, event: *const RawEvent) {
        // SAFETY: the plugin is the start of an `ExportedObserver`, and the event is as the header describes.
        let (exported, event) = unsafe { (&*plugin.cast::<ExportedObserver>(), (*event).read()) };
        let _ = catch_unwind(AssertUnwindSafe(|| {
            if let (Ok(mut observer), Some(event)) = (exported.observer.lock(), event) {
                observer.observe(&event);
            }
        }));
    }
    unsafe extern "C" fn finish(plugin: *mut Plugin) {
        // SAFETY: it came from the box below, and is finished once.
        let exported = unsafe { Box::from_raw(plugin.cast::<ExportedObserver>()) };
        let _ = catch_unwind(AssertUnwindSafe(|| drop(exported)));
    }
    let Kinds(kinds) = observer.lock().map(|observer| Kinds::of(&*observer)).unwrap_or_default();
    let plugin = Plugin { version: VERSION, kinds, observe: Some(observe), finish: Some(finish) };
    Box::into_raw(Box::new(ExportedObserver { plugin, observer })).cast()
}

impl RawEvent {
    /// # Safety
    /// Its pointers are as the header describes.
    unsafe fn read(&self) -> Option<Event<'_>> {
        // SAFETY: no string is null.
        let text = |pointer| unsafe { CStr::from_ptr(pointer) }.to_str().unwrap_or_default();
        let [kernel, file, name, message] = [self.kernel, self.file, self.name, self.message].map(text);
        let data = match self.data.is_null() {
            true => &[],
            // SAFETY: where there are data, there are `size` bytes.
            false => unsafe { std::slice::from_raw_parts(self.data, self.size as usize) },
        };
        let (kind, space) = (Kind::from_repr(self.kind)?, Space::from_repr(self.space));
        Some(with_numbers!(self, Event { kind, kernel, file, name, message, space, data }))
    }
}
